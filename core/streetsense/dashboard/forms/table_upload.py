"""An uploaded table or map layer, with the settings that its file may leave open."""

import re
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeVar

import pandas as pd
import streamlit as st
from streamlit.typing import UploadedFile

from streetsense.dashboard.maps.drawing import show_map, view_of
from streetsense.dashboard.maps.layers import dot_layer
from streetsense.errors import InputError
from streetsense.geo.datums import DATUMS
from streetsense.grammar import listed
from streetsense.study.intake.coordinates import Placement
from streetsense.study.intake.geometry_cells import Order
from streetsense.study.tables import TABLE_SUFFIXES, ReadOptions
from streetsense.tasks.studies import keep_uploads

Result = TypeVar("Result")

_SIDECARS = (".shx", ".dbf", ".prj", ".cpg", ".mid", ".dat", ".map", ".id", ".ind")
_ORDERS: dict[Order | None, str] = {
    None: "As the table shows",
    "lat,lon": "Latitude first (lat,lon)",
    "lon,lat": "Longitude first (lon,lat)",
}
_MOST_PREVIEWED = 5_000
_DOT_COLOUR = "#0072b2"


def upload_table(label: str, *, key: str, also: Sequence[str] = ()) -> list[UploadedFile]:
    """An upload box for one table. It takes several files, because a shapefile is several."""
    return st.file_uploader(
        label,
        [*TABLE_SUFFIXES, *_SIDECARS, *also],
        accept_multiple_files=True,
        key=key,
        help="CSV, Excel, GeoJSON, GeoPackage, KML, GPX, GML or Parquet. For a shapefile or MapInfo, "
        "choose all its files. Zip a geodatabase.",
    )


def main_file(paths: Sequence[Path]) -> Path:
    """The one file among these that is not a shapefile's or MapInfo's sidecar."""
    mains = [path for path in paths if path.suffix.lower() not in _SIDECARS]
    if not mains:
        raise InputError("These are only side files. Add the .shp, .tab or .mif file of the same name.")
    if len(mains) > 1:
        raise InputError(f"Choose one table at a time, not {listed(path.name for path in mains)}.")
    return mains[0]


@contextmanager
def on_disk(files: Sequence[UploadedFile]) -> Iterator[Path]:
    """The uploaded table as a file, which is gone after the block."""
    with tempfile.TemporaryDirectory() as folder:
        yield main_file(keep_uploads(files, Path(folder)))


def reading_settings(*, key: str) -> tuple[ReadOptions, Placement]:
    """The folded settings for a file that needs help. Messages name them as the command line does."""
    with st.expander("Coordinates and text settings"), st.container(horizontal=True):

        def ask(label: str, example: str) -> str | None:
            return st.text_input(label, key=f"{key}-{label}", placeholder=example, width=210).strip() or None

        crs = ask("Coordinate system (CRS)", "such as EPSG:27700")
        datum = st.selectbox("Datum", DATUMS, format_func=DATUMS.__getitem__, key=f"{key}-datum", width=210)
        lat, lon = ask("Latitude column", "found by its name"), ask("Longitude column", "found by its name")
        layer = ask("Sheet or layer", "the main one")
        encoding = ask("Encoding", "such as cp1250")
        marks = {None: "As the table shows", ".": "Point (1.5)", ",": "Comma (1,5)"}
        decimal = st.selectbox(
            "Decimal mark", marks, format_func=marks.__getitem__, key=f"{key}-decimal", width=210
        )
        order = st.selectbox(
            "Order in one cell", _ORDERS, format_func=_ORDERS.__getitem__, key=f"{key}-order", width=210
        )
        no_data = ask("No-data codes", "such as -1; 99, or none") or ""
    codes = tuple(filter(None, map(str.strip, re.split("[;,]", no_data))))
    options = ReadOptions(encoding=encoding, decimal=decimal, layer=layer, no_data=codes)
    return options, Placement(crs=crs, datum=datum, lat=lat, lon=lon, order=order)


def preview_places(places: pd.DataFrame) -> None:
    """A small map of where a table's rows land."""
    shown = places[["lon", "lat"]].iloc[:: 1 + len(places) // _MOST_PREVIEWED]
    show_map([dot_layer(shown, _DOT_COLOUR, pixels=6)], view_of(shown, height=240), key="preview", height=260)


def kept_in_session(
    slot: str, inputs: Any, compute: Callable[[], Result], *, doing: str = "Reading the table"
) -> Result:
    """The last result in this visitor's own session, for as long as its inputs stay the same."""
    if st.session_state.get(slot, (None,))[0] != inputs:
        st.session_state.pop(slot, None)
        with st.spinner(doing):
            st.session_state[slot] = (inputs, compute())
    result: Result = st.session_state[slot][1]
    return result
