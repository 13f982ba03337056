"""The streets that the planner has excluded from every plan, as a map shows them."""

from dataclasses import replace

from streetsense.dashboard.maps.layers import MapLayer
from streetsense.dashboard.maps.lines import PAPER, line_layers, network_of, segment_shapes
from streetsense.dashboard.shell.loaders import cached
from streetsense.inspection.choices import segment_choices
from streetsense.inspection.records import CHOICE, read_records, records_stamp
from streetsense.report.maps.legends import Key
from streetsense.study.store import Study

# A grey that is on none of the measures' scales.
_COLOUR = "#6b7280"
# Wide enough to cover a street's own colour.
_PIXELS = 8


def excluded_layers(study: Study) -> tuple[list[MapLayer], list[Key]]:
    """A grey band with a white stripe over each excluded street, and its key. Nothing if there is none."""
    return _layers(study, records_stamp(study))


@cached
def _layers(study: Study, stamp: object) -> tuple[list[MapLayer], list[Key]]:
    if not any(mark.value == "excluded" for mark in read_records(study).marks):
        return [], []
    is_excluded = segment_choices(study, network_of(study))[CHOICE] == "excluded"
    shapes = segment_shapes(study)[is_excluded]
    if not len(shapes):
        return [], []
    (stripe,) = line_layers(shapes, PAPER, pixels=2)
    stripe = replace(stripe, settings=stripe.settings | {"edge_pixels": 0})
    key = Key("Excluded from plans", _COLOUR, "striped")
    return [*line_layers(shapes, _COLOUR, pixels=_PIXELS), stripe], [key]
