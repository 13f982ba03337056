"""The roads, paths and other features of an OpenStreetMap extract (`.osm.pbf`)."""

from array import array
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING

import geopandas as gpd
import numpy as np
import pandas as pd
import shapely
from numpy.typing import NDArray

from streetsense.errors import InputError
from streetsense.geo.projection import WGS84
from streetsense.study.formats.limits import check_size

if TYPE_CHECKING:
    import osmium

MAX_WAYS = 3_000_000
# Osmium keeps degrees as whole numbers, and gives this one to a node that the extract lacks.
_STEPS_A_DEGREE = 10**7
_NOWHERE = 2**31 - 1


def is_extract(path: Path | str) -> bool:
    return Path(path).suffix.lower() == ".pbf"


def read_highways(path: Path, tags: Sequence[str]) -> gpd.GeoDataFrame:
    """Every way that has a `highway` tag, with a column for each of `tags`.

    A way that leaves the extract and comes back gives a row for each part inside.
    """
    import osmium

    ways = _Ways(path, tags)
    with _opened(path) as file:
        for way in (
            osmium.FileProcessor(file, osmium.osm.NODE | osmium.osm.WAY)
            .with_locations()
            .with_filter(osmium.filter.EntityFilter(osmium.osm.WAY))
            .with_filter(osmium.filter.KeyFilter("highway"))
        ):
            assert isinstance(way, osmium.osm.Way)
            ways.add(way)
    lines = ways.lines()
    if lines.empty:
        raise InputError(f"{path.name} holds no roads or paths. Download an extract that has them.")
    return lines


def read_features(
    path: Path, wanted: Mapping[str, Sequence[str]], tags: Sequence[str]
) -> tuple[gpd.GeoDataFrame, shapely.Geometry]:
    """The lines and areas that have a `wanted` key and value, with their `tags`; and the extract's box.

    A closed way comes both as a line and as an area. An area of which the extract lacks a part is left out.
    """
    import osmium

    is_wanted = osmium.filter.TagFilter(*((key, value) for key in wanted for value in wanted[key]))
    ways = _Ways(path, tags)
    rows = []
    areas = []
    factory = osmium.geom.WKBFactory()
    with _opened(path) as file:
        features = (
            osmium.FileProcessor(file)
            .with_areas(is_wanted)
            .with_filter(osmium.filter.EntityFilter(osmium.osm.WAY | osmium.osm.AREA))
            .with_filter(is_wanted)
        )
        box = features.header.box()
        for feature in features:
            if isinstance(feature, osmium.osm.Way):
                ways.add(feature)
            elif isinstance(feature, osmium.osm.Area):
                with suppress(RuntimeError):  # Its rings do not close, or cross each other.
                    areas.append(shapely.from_wkb(factory.create_multipolygon(feature)))
                    rows.append([feature.tags.get(tag) for tag in tags])
    table = gpd.GeoDataFrame(pd.DataFrame(rows, columns=list(tags), dtype="str"), geometry=areas, crs=WGS84)
    found = pd.concat([ways.lines(), table], ignore_index=True)
    if box.valid():
        return found, shapely.box(
            box.bottom_left.lon, box.bottom_left.lat, box.top_right.lon, box.top_right.lat
        )
    return found, shapely.GeometryCollection(list(found.geometry)).envelope


def read_nodes(path: Path, key: str, value: str) -> NDArray[np.float64]:
    """The longitude and latitude of each node that has this tag."""
    import osmium

    with _opened(path) as file:
        nodes = osmium.FileProcessor(file, osmium.osm.NODE).with_filter(osmium.filter.TagFilter((key, value)))
        degrees = [(node.lon, node.lat) for node in nodes if isinstance(node, osmium.osm.Node)]
    return np.array(degrees, float).reshape(-1, 2)


@contextmanager
def _opened(path: Path) -> "Iterator[osmium.io.File]":
    import osmium

    if not path.is_file():
        raise InputError(f"There is no file called {path.name!r} there. Check the path.")
    check_size(path.name, path.stat().st_size)
    try:
        yield osmium.io.File(str(path.resolve()), "pbf")
    except (RuntimeError, UnicodeDecodeError) as error:
        raise InputError(
            f"{path.name} is damaged or is not an OpenStreetMap extract. Download it again."
        ) from error


class _Ways:
    """Gathers ways, which Osmium lends only until the next one is read."""

    def __init__(self, path: Path, tags: Sequence[str]) -> None:
        self._path = path
        self._tags = list(tags)
        self._rows: list[list[str | None]] = []
        self._counts: list[int] = []
        self._steps = array("i")

    def add(self, way: "osmium.osm.Way") -> None:
        self._rows.append([way.tags.get(tag) for tag in self._tags])
        self._counts.append(len(way.nodes))
        for node in way.nodes:
            self._steps.extend((node.x, node.y))
        if len(self._rows) > MAX_WAYS:
            raise InputError(
                f"{self._path.name} has more than the limit of {MAX_WAYS:,} ways. "
                "Use an extract of your city."
            )

    def lines(self) -> gpd.GeoDataFrame:
        """A row for each part of a way that the extract holds."""
        points = np.asarray(self._steps).reshape(-1, 2)
        row = np.repeat(np.arange(len(self._rows)), np.asarray(self._counts, int))
        known = points[:, 0] != _NOWHERE
        part = row + np.cumsum(~known)
        kept = known & (np.bincount(part, known)[part] > 1)
        _, first, line = np.unique(part[kept], return_index=True, return_inverse=True)
        table = pd.DataFrame(self._rows, columns=self._tags, dtype="str").iloc[row[kept][first]]
        lines = shapely.linestrings(points[kept] / _STEPS_A_DEGREE, indices=line) if kept.any() else []
        return gpd.GeoDataFrame(table.reset_index(drop=True), geometry=lines, crs=WGS84)
