"""How we will know: the baseline, the streets to compare with, and the second survey."""

from collections.abc import Sequence
from datetime import date
from string import ascii_uppercase

import numpy as np
import shapely

from streetsense.grammar import counted
from streetsense.measures import Measure
from streetsense.measures.amounts import day, metres
from streetsense.planning.baseline import Baseline, StartingPoint
from streetsense.planning.change.design import measure_baseline
from streetsense.planning.plans import Plan
from streetsense.report.document import (
    MOST_ROWS,
    Block,
    Bullets,
    Cell,
    Column,
    Heading,
    Paragraph,
    Pictures,
    Table,
)
from streetsense.report.fitting import LEGEND_LINE_MM, PAGE_MM, height_mm, room_left_mm
from streetsense.report.places import located, parts_of, position
from streetsense.report.subject import Subject

# Photos that span more days than this are of no one season.
_DAYS_OF_A_SEASON = 100
_LOWEST_MAP_MM = 55
_HIGHEST_MAP_MM = 170
# Its legend, and the gaps above and below.
_AROUND_THE_MAP_MM = LEGEND_LINE_MM + 7
_LETTERS = [*ascii_uppercase, *(f"A{letter}" for letter in ascii_uppercase)]


def how_we_will_know(subject: Subject, plan: Plan, *, above: list[Block], below: list[Block]) -> list[Block]:
    """From the baseline that was fixed at adoption, or else from the one that adoption would fix today.

    Its map is sized to fill a page, among the blocks `above` and `below` this part.
    """
    baseline = plan.baseline or measure_baseline(subject.study, plan)
    if baseline is None or baseline.column not in subject.study.measures:
        return []
    measure = subject.study.describe(baseline.column)
    blocks: list[Block] = [Heading("How we will know"), Paragraph(_starting_point(plan, baseline, measure))]
    if baseline.smallest_gain is None:
        words = "Too few other streets were surveyed to compare them with, so a gain could not be shown."
        return [*blocks, Paragraph(words)]
    schemes = {str(place.rank): shapely.from_wkt(place.spot.shape) for place in baseline.schemes}
    lettered = dict(zip(_LETTERS, baseline.comparisons, strict=False))
    comparisons = {letter: shapely.from_wkt(place.spot.shape) for letter, place in lettered.items()}
    each = ", ".join(
        f"{measure.format(place.score)} (no. {place.rank})" for place in baseline.schemes[:MOST_ROWS]
    )
    blocks += [
        Paragraph(f"The schemes start from {each}.", "small"),
        Bullets([*_second_survey(subject, baseline), _smallest_gain(baseline, measure)]),
        Heading("The comparison streets", 2),
        Paragraph(
            "These streets get no works in this plan, and are the most like the schemes that could be found. "
            "If one gets works later, it must be left out of the comparison."
        ),
        _comparisons(subject, plan, lettered, measure),
    ]
    height = _map_mm(room_left_mm([*above, *blocks]), height_mm(below))
    drawn = subject.atlas.survey_map(schemes, comparisons, height)
    return [*blocks, Pictures([drawn], height + LEGEND_LINE_MM + 1)]


def _map_mm(room_mm: float, below_mm: float) -> float:
    """A height that ends a page: this one or else the next, and with what follows if that fits too."""
    rooms = np.array([room_mm - below_mm, room_mm, PAGE_MM - below_mm, PAGE_MM]) - _AROUND_THE_MAP_MM
    return float(min(rooms[rooms >= _LOWEST_MAP_MM][0], _HIGHEST_MAP_MM))


def _starting_point(plan: Plan, baseline: Baseline, measure: Measure) -> str:
    if plan.baseline:
        fixed = "That baseline was fixed when the plan was adopted."
    elif plan.adopted:
        fixed = "The plan was adopted without a baseline, so these figures are today's."
    else:
        fixed = "Adopting the plan fixes that baseline."
    others = ""
    if baseline.comparisons:
        count = counted(len(baseline.comparisons), "comparison street")
        others = f", against {measure.format(_mean(baseline.comparisons))} on {count}"
    unseen = len(plan.schemes) - len(baseline.schemes)
    return (
        f"Before any works, the schemes average {measure.format(_mean(baseline.schemes))} for "
        f"{measure.label}{others} and {measure.format(baseline.typical)} on the typical street. {fixed} "
        + (f"It leaves out {counted(unseen, 'scheme')} that the survey cannot measure." if unseen else "")
    )


def _second_survey(subject: Subject, baseline: Baseline) -> list[str]:
    places = [*baseline.schemes, *baseline.comparisons]
    length = sum(round(place.length_m) for place in places)
    amount = (
        f"{length / 1000:.1f} km of street"
        if all(place.length_m for place in places)
        else counted(sum(len(parts_of(shapely.from_wkt(place.spot.shape))) for place in places), "place")
    )
    what = f"What: the schemes and the comparison streets, {amount} in all"
    if subject.study.has_photos:
        what += (
            ". Photograph them from the same spots and facing the same way as before, by day, with one "
            "camera on one outing that mixes the two."
        )
    else:
        what += ". Measure them at the same spots and in the same way as before."
    return [
        f"When: once the last scheme is finished and its building site is cleared{_season(baseline)}.",
        what,
        "The test: the works succeed if the schemes improve by more than the comparison streets do. Weather "
        "or a new camera would change both alike. Places that were chosen for a low score tend to rise again "
        "by chance, and the test allows for that.",
    ]


def _season(baseline: Baseline) -> str:
    if not baseline.seen:
        return ". The first survey's dates are not recorded, so its season cannot be matched"
    first, last = map(date.fromisoformat, baseline.seen)
    if (last - first).days > _DAYS_OF_A_SEASON:
        return f", at any time of year, as the first survey ran from {day(first)} to {day(last)}"
    return f", in {' to '.join(dict.fromkeys([f'{first:%B}', f'{last:%B}']))}, like the first survey"


def _smallest_gain(baseline: Baseline, measure: Measure) -> str:
    together = baseline.smallest_gain or 0
    gap = abs(baseline.typical - _mean(baseline.schemes))
    points = " points" if measure.is_score else ""
    sentences = [
        f"What it can show: an average gain of about {measure.format(together)}{points} or more would "
        "be detected four times in five. A smaller gain could be real and still be missed."
    ]
    if together > gap:
        sentences.append(
            "The schemes start closer than that to the typical street, so a second survey "
            "may well be inconclusive, even if the works succeed. That would not mean that they had failed."
        )
    if len(baseline.schemes) > 1:
        alone = measure.format(baseline.smallest_gain_of_one or 0)
        sentences.append(f"To be judged alone, a scheme must gain about {alone}.")
    return " ".join(sentences)


def _comparisons(subject: Subject, plan: Plan, lettered: dict[str, StartingPoint], measure: Measure) -> Table:
    places = list(lettered.values())
    shapes = shapely.from_wkt([place.spot.shape for place in places])
    names = [
        located(subject, place.name, shape, plan.schemes) for place, shape in zip(places, shapes, strict=True)
    ]
    cells: dict[Column, Sequence[Cell]] = {Column("", 0.45): list(lettered), Column("Street", 5): names}
    if subject.needs_positions(shapes):
        cells[Column("Position", 2.5)] = [position(shape) for shape in shapes]
    if any(place.length_m for place in places):
        lengths = [metres(place.length_m) if place.length_m else "" for place in places]
        cells[Column("Length", 1, "right")] = lengths
    cells[Column("Score", 1.3, "right")] = [measure.format(place.score) for place in places]
    return Table(list(cells), list(zip(*cells.values(), strict=True)))


def _mean(places: list[StartingPoint]) -> float:
    """The plain mean, which a reader can check."""
    return float(np.mean([place.score for place in places]))
