"""The layouts of well-known publishers' files: which column has which role, and what their classes mean."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

import pandas as pd

from streetsense.study.formats.columns import find_column
from streetsense.study.intake.candidates import sample_of
from streetsense.study.intake.roles import Reading
from streetsense.study.intake.way_classes import NO_STREET, STREET, WayClass, class_said
from streetsense.study.intake.ways import unlisted


@dataclass(frozen=True)
class Layout:
    """A file has this layout if it has all the columns of one of its `signatures`."""

    publisher: str
    kind: str
    signatures: tuple[tuple[str, ...], ...]
    # For each role, what its column is called in each of the publisher's formats. With no name, it has none.
    columns: Mapping[str, tuple[str, ...]]
    # By a pattern for the whole value, in any case. The first that matches decides.
    classes: Mapping[str, WayClass] = field(default_factory=dict)

    def class_of(self, value: str) -> WayClass | None:
        """What the specification says of a class; failing that, what its words say."""
        matches = (
            found for pattern, found in self.classes.items() if re.fullmatch(pattern, value, re.IGNORECASE)
        )
        return next(matches, None) or class_said(value)


def _as(road_class: str, meaning: str = "walkable", **tags: str) -> WayClass:
    return WayClass(meaning, {"road_class": road_class, **tags})


_OPENSTREETMAP = Layout(
    # Key:highway in the wiki. Geofabrik's shapefiles call it `fclass`.
    "OpenStreetMap",
    "streets",
    signatures=(("highway",), ("fclass",)),
    # Ways end wherever a mapper stopped, so their ids would cut streets to no purpose.
    columns={"name": ("name",), "class": ("highway", "fclass"), "id": ()},
    classes={
        "no|raceway|platform|bus_stop|elevator|corridor|rest_area|services|street_lamp": NO_STREET,
        "unknown": STREET,
    },
)
OVERTURE = Layout(
    # schema/transportation/segment.yaml. `overture.py` first turns its records into columns.
    "Overture",
    "streets",
    signatures=tuple(
        ("subtype", "class", other) for other in ("names", "names.primary", "connectors", "road_flags")
    ),
    columns={"name": ("names", "names.primary"), "class": ("class",), "id": ("id",)},
    classes={
        "parking_aisle|driveway|alley": _as("service"),
        "sidewalk|crosswalk": _as("footway"),
        "unknown": STREET,
    },
)
LAYOUTS = (
    OVERTURE,
    Layout(
        # The MAF/TIGER Feature Class Codes. The file of all edges also holds water, rails and boundaries.
        "the US Census Bureau's TIGER/Line",
        "streets",
        signatures=(("MTFCC",),),
        columns={"name": ("FULLNAME",), "class": ("MTFCC",), "id": ("TLID", "LINEARID")},
        classes={
            "S1100": _as("motorway", "not_walkable"),
            "S1200": _as("primary"),
            "S1400": _as("residential"),
            "S1500": _as("track"),
            "S1630": _as("motorway_link", "not_walkable"),
            "S1640|S1730|S1780": _as("service"),
            "S1710": _as("footway"),
            "S1720": _as("steps"),
            "S1740|S1750": _as("service", "not_walkable", access="private"),
            "S1810": _as("track", "not_walkable", foot="no"),  # a winter trail, marked in snow
            "S1820": _as("cycleway"),
            "S1830": _as("bridleway"),
            r"S2000|[CHKLPR]\d{4}": NO_STREET,
        },
    ),
    Layout(
        # Open Roads, Highways, OpenMap Local and VectorMap District, as a shapefile, GML or a GeoPackage.
        "Ordnance Survey",
        "streets",
        signatures=(
            *(("formOfWay", function) for function in ("function", "roadFunction", "routeHierarchy")),
            ("CLASSIFICA", "FEATCODE"),
            ("classification", "featureCode", "distinctiveName"),
        ),
        columns={
            "name": ("name1", "roadName", "DISTNAME", "distinctiveName"),
            "class": ("function", "roadFunction", "routeHierarchy", "CLASSIFICA", "classification"),
            "id": ("TOID", "id", "gml_id", "identifier"),
        },
        classes={
            "Motorway.*": _as("motorway", "not_walkable"),
            "(A|Primary) Road.*": _as("primary"),
            "B Road.*": _as("secondary"),
            "Minor Road.*": _as("tertiary"),
            "Local (Road|Street)": _as("residential"),
            "Pedestrianised Street": _as("pedestrian"),
            "Shared Use .*": _as("living_street"),
            "Restricted .*": _as("service", "not_walkable", access="private"),
            "(Local|Secondary) Access Road|Private Road,? Publicly Accessible": _as("service"),
        },
    ),
    _OPENSTREETMAP,
    Layout(
        "the EPA's EJScreen",
        "population",
        signatures=(("ACSTOTPOP",),),
        columns={"people": ("ACSTOTPOP",), "low_income": ("LOWINCPCT",)},
    ),
)


def has_columns_of(layout: Layout, cells: pd.DataFrame) -> bool:
    return any(all(find_column(cells, name) for name in names) for names in layout.signatures)


def layout_of(cells: pd.DataFrame, kind: str) -> Layout | None:
    """The known layout that these cells have, if any."""
    fitting = (each for each in LAYOUTS if each.kind == kind and has_columns_of(each, cells))
    return next((layout for layout in fitting if _has_classes_of(layout, cells)), None)


def _has_classes_of(layout: Layout, cells: pd.DataFrame) -> bool:
    """A council's `FCLASS` of numbers is not Geofabrik's."""
    column = find_column(cells, *layout.columns.get("class", ()))
    if column is None:
        return True
    values = unlisted(sample_of(cells[column]))
    return values.empty or bool(values.map(layout.class_of).notna().mean() >= 0.5)


def class_reader(cells: pd.DataFrame, reading: Reading) -> Callable[[str], WayClass | None]:
    """What says the meaning of a class: the file's layout, unless the user chose another column."""
    layout = next((each for each in LAYOUTS if each.publisher == reading.layout), None)
    if layout and reading.columns.get("class") == find_column(cells, *layout.columns["class"]):
        return layout.class_of
    return class_said
