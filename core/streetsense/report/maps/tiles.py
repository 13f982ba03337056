"""OpenFreeMap's vector tiles, for the maps of a paper whose writer asks for a basemap.

Its terms allow other clients and print, with a credit, but no automated collecting. So only the tiles under
a printed map are fetched, and they are used for nothing else. Their layers are those of OpenMapTiles.
"""

import hashlib
import json
import os
import time
from contextlib import suppress
from functools import cached_property
from itertools import product
from pathlib import Path

import geopandas as gpd
import numpy as np
import pandas as pd
import pyogrio
import shapely
from pyogrio.errors import DataLayerError, DataSourceError

from streetsense.errors import ServiceError
from streetsense.geo.projection import WGS84
from streetsense.imagery.providers.web import Patience, Web
from streetsense.system.atomic import replacing
from streetsense.system.folders import cache

CREDIT = "OpenFreeMap © OpenMapTiles Data from OpenStreetMap"
_OPEN_FREE_MAP = "https://tiles.openfreemap.org"
_LAYERS = ("landcover", "water", "transportation", "transportation_name", "place")
_FIELDS = ["class", "brunnel", "name", "rank"]
# The closest has every street's name. A map too wide for the furthest is of several regions.
_ZOOMS = range(14, 6, -1)
_MOST_TILES_A_MAP = 9
_PATIENCE = Patience(largest_bytes=10 * 10**6, silence_s=5, connecting_s=3, attempts=1)
# All the waiting that a slow service may add to one paper.
_LONGEST_FETCHING_S = 30
_KEPT_S = 30 * 24 * 3600

# Zoom, column and row.
Tile = tuple[int, int, int]


def may_use_basemap() -> bool:
    """Whoever turned the dashboard's basemap off wants no tile fetched."""
    return os.environ.get("STREETSENSE_BASEMAP", "").strip().lower() != "none"


class Tiles:
    """For one paper. After one failure it asks no more, so being offline costs seconds."""

    def __init__(self) -> None:
        self._address = os.environ.get("STREETSENSE_OPENFREEMAP_URL", _OPEN_FREE_MAP).rstrip("/")
        self._folder = cache() / "tiles" / hashlib.sha256(self._address.encode()).hexdigest()[:16]
        self._seconds_left: float = _LONGEST_FETCHING_S
        self._read: dict[Tile, gpd.GeoDataFrame] = {}
        self.is_used = False
        self.has_failed = False
        with suppress(OSError):
            for file in self._folder.glob("*.pbf"):
                if time.time() - file.stat().st_mtime > _KEPT_S:
                    file.unlink()

    def features(self, ground: shapely.Geometry) -> gpd.GeoDataFrame | None:
        """What touches this ground, in degrees, with its `layer` and fields. None if a tile is lacking."""
        tiles = tiles_under(ground)
        try:
            for tile in tiles:
                if tile not in self._read:
                    self._read[tile] = self._tile(tile)
        except (ServiceError, OSError, DataSourceError, DataLayerError):
            self.has_failed = True
            return None
        if not tiles:
            return None
        found = pd.concat([self._read[tile] for tile in tiles], ignore_index=True)
        return found[shapely.intersects(found.envelope, ground)]

    @property
    def problem(self) -> str:
        """For whoever asked for the basemap, if a map went without it; else ""."""
        if not self.has_failed:
            return ""
        maps = "some of the paper's maps have" if self.is_used else "the paper's maps have"
        return (
            f"The street map could not be fetched from OpenFreeMap, so {maps} none. Check the internet "
            "connection, and make the paper again."
        )

    def _tile(self, tile: Tile) -> gpd.GeoDataFrame:
        file = self._folder / "{}-{}-{}.pbf".format(*tile)
        if file.exists():
            return _decoded(file, tile)
        if self.has_failed or self._seconds_left <= 0:
            raise ServiceError("OpenFreeMap is not being asked again")
        started = time.monotonic()
        address = self._template
        for part, number in zip(("{z}", "{x}", "{y}"), tile, strict=True):
            address = address.replace(part, str(number))
        content = self._download(address)
        self._seconds_left -= time.monotonic() - started
        # It is kept only if it can be read, which a hotel's sign-in page cannot.
        with replacing(file) as draft:
            draft.write_bytes(content)
            return _decoded(draft, tile)

    def _download(self, address: str) -> bytes:
        with Web("OpenFreeMap", self._address, patience=_PATIENCE) as web:
            return web.download(address)

    @cached_property
    def _template(self) -> str:
        """The tiles' address changes every week, and the service's TileJSON has the latest."""
        with suppress(ValueError, LookupError, TypeError):
            return str(json.loads(self._download(f"{self._address}/planet"))["tiles"][0])
        raise ServiceError("OpenFreeMap did not say where its tiles are")


def tiles_under(ground: shapely.Geometry) -> list[Tile]:
    """The most detailed few tiles that cover this ground, which is in degrees."""
    west, south, east, north = ground.bounds
    across = (np.array([west, east]) + 180) / 360
    down = (1 - np.arcsinh(np.tan(np.radians([north, south]))) / np.pi) / 2
    for zoom in _ZOOMS:
        ends = (np.array([across, down]) * 2**zoom).clip(0, 2**zoom - 1).astype(int).tolist()
        columns, rows = (range(first, last + 1) for first, last in ends)
        if len(columns) * len(rows) <= _MOST_TILES_A_MAP:
            return list(product([zoom], columns, rows))
    return []


def _decoded(file: Path, tile: Tile) -> gpd.GeoDataFrame:
    """A tile with nothing in it is an empty file."""
    source = f"MVT:{file}"
    present = pyogrio.list_layers(source)[:, 0] if file.stat().st_size else []
    place = dict(zip("ZXY", tile, strict=True))
    layers = [
        pyogrio.read_dataframe(source, layer=layer, columns=_FIELDS, **place)
        .to_crs(WGS84)
        .assign(layer=layer)
        for layer in _LAYERS
        if layer in present
    ]
    table = pd.concat(layers) if layers else gpd.GeoDataFrame(geometry=[], crs=WGS84)
    return table.reindex(columns=["layer", *_FIELDS, "geometry"])
