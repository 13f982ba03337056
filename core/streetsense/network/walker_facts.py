"""Walkers in words and colours, and the layers that they come from as dots."""

from functools import partial

from streetsense.network.facts import Points
from streetsense.network.walkways import Floats
from streetsense.study import schema
from streetsense.study.store import Study

# Each layer's label, colour and width in pixels. No colour is on the walkers' own scale.
_DOTS: dict[schema.PeopleLayer | schema.RecordLayer, tuple[str, str, float]] = {
    "destinations": ("Destinations", "#cc79a7", 3),
    "schools": ("Schools", "#e69f00", 8),
    "stations": ("Stations", "#d55e00", 12),
    "counts": ("Counts", "#14191b", 8),
}


def walker_points(study: Study) -> list[Points]:
    """The layers that say where people walk, of those that the study has."""
    return [
        Points(kind, *look, partial(_degrees, study, kind))
        for kind, look in _DOTS.items()
        if (study.folder / schema.PARTS[kind]).exists()
    ]


def _degrees(study: Study, kind: schema.PeopleLayer | schema.RecordLayer) -> Floats:
    layer = study.layer(kind)
    assert layer is not None
    degrees: Floats = layer.representative_point().get_coordinates().drop_duplicates().to_numpy()
    return degrees
