"""The scores among which the map switches in the browser, without waiting for the page."""

from collections.abc import Callable, Sequence

from streetsense.dashboard.maps.drawing import Choice
from streetsense.dashboard.maps.layers import MapLayer
from streetsense.dashboard.workspace import sources
from streetsense.dashboard.workspace.filters import has_ranges
from streetsense.dashboard.workspace.painting import Painting
from streetsense.dashboard.workspace.sources import StreetValues
from streetsense.measures import MAIN_DIMENSIONS, Measure
from streetsense.network.estimates import has_stored_estimates
from streetsense.study.store import Study


def other_scores(
    study: Study,
    style: str,
    paint: Callable[[Measure, StreetValues | None], Painting],
    beneath: Sequence[MapLayer],
) -> dict[str, Choice]:
    """Each of the study's main scores. Those that take no working out come with their layers."""
    measures = [study.describe(column) for column in MAIN_DIMENSIONS if column in study.measures]
    scores = [measure for measure in measures if measure.is_score]
    # Districts are ranked anew for each measure, and a range applies only while its measure is shown.
    can_load = style != "districts" and not has_ranges()
    choices = {}
    for measure in scores if len(scores) > 1 else ():
        is_on_streets = style == "streets"
        if can_load and (not is_on_streets or has_stored_estimates(study, measure.column)):
            painted = paint(measure, sources.street_values(study, measure.column) if is_on_streets else None)
            choices[measure.column] = Choice(measure.label, [*beneath, *painted.layers], painted.legend)
        else:
            choices[measure.column] = Choice(measure.label)
    return choices
