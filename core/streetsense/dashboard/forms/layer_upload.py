"""Giving a study a layer: the file, what its columns mean, and a map of what would be kept."""

from collections.abc import Sequence
from functools import partial

import geopandas as gpd
import numpy as np
import pandas as pd
import shapely
import streamlit as st
from streamlit.typing import UploadedFile

import streetsense as ss
from streetsense.dashboard.forms.new_study import finish, form_key
from streetsense.dashboard.forms.roles import declare, show_questions
from streetsense.dashboard.forms.table_upload import kept_in_session, on_disk, reading_settings, upload_table
from streetsense.dashboard.maps.drawing import show_map, view_of
from streetsense.dashboard.maps.layers import MapLayer, dot_layer
from streetsense.dashboard.maps.legends import category_legend
from streetsense.dashboard.maps.lines import line_layers
from streetsense.dashboard.shell.frame import say_if_demo
from streetsense.dashboard.shell.text import plain
from streetsense.study.backdrop import attach_backdrop
from streetsense.study.intake.layers import LayerFile, open_layer_file
from streetsense.study.layers import (
    has_layer,
    how_it_was_read,
    plan_layer,
    roles_for,
    save_layer,
    what_it_holds,
)
from streetsense.study.osm_lamps import attach_rest_of_extract
from streetsense.study.schema import BACKDROP_KINDS
from streetsense.study.store import Study
from streetsense.tasks.studies import start_fetching_streets

# Each kind of layer, with its name and what it is for.
_KINDS = {
    "": (
        "Streets or districts",
        "Lines become the streets, and areas the districts. An .osm.pbf file also brings water and parks.",
    ),
    "lamps": ("Lamps", "A register of street lamps, with a point for each post."),
    "incidents": (
        "Incidents",
        "Points such as crimes, collisions or complaints. Each layer of them has a label.",
    ),
    "counts": ("Counts of walkers", "Points where people on foot were counted, with a column of the counts."),
    "destinations": ("Shops and other destinations", "Points or areas that people walk to."),
    "schools": ("Schools", "Points or areas. They help to say where people walk."),
    "stations": ("Stations", "Points or areas, with a column of passengers if you have one."),
    "population": ("Population", "Areas or points with a column of residents."),
    "water": ("Water", "Reports draw it, and so do maps that have no basemap."),
    "parks": ("Parks", "Reports draw them, and so do maps that have no basemap."),
}
_LINES = {
    "walkable": ("Walkable", "#0072b2"),
    "not_walkable": ("Not walkable", "#d55e00"),
    "no_street": ("No street: left out", "#828282"),
}
_KEPT = "#0072b2"
_SITES = "#e69f00"
_MOST_DOTS = 20_000
_MOST_LINES = 60_000
_MAP_HEIGHT = 420


def offer_layers(study: Study) -> None:
    """The layers that the study has, and the form for any other."""
    if len(layers := ss.layers(study)):
        st.dataframe(layers.rename(columns=str.capitalize), hide_index=True)
    offer_layer(study, any_kind=True)


def offer_layer(study: Study, *, any_kind: bool = False) -> None:
    """The form for streets or districts, or for `any_kind` of layer."""
    say_if_demo(study)
    _offer_openstreetmap(study)
    kind = ""
    if any_kind:
        kind = st.selectbox("The file holds", _KINDS, format_func=lambda kind: _KINDS[kind][0], width=300)
    st.caption(_KINDS[kind][1])
    files = upload_table("Points, lines or areas", key=form_key("layer"), also=[".pbf"])
    options, placement = reading_settings(key=form_key("layer"))
    if not files:
        for slot in ("layer-file", "layer-plan"):
            st.session_state.pop(slot, None)
        return
    if kind in BACKDROP_KINDS:
        if _is_confirmed(study, kind):
            with on_disk(files) as path, st.spinner("Reading the layer"):
                changed, message = attach_backdrop(
                    study, path, kind, crs=placement.crs, datum=placement.datum, options=options
                )
            finish(message, showing=changed)
        return

    def read() -> LayerFile:
        with on_disk(files) as path:
            return open_layer_file(path, kind or None, placement=placement, options=options)

    source = repr(([file.file_id for file in files], kind, options, placement, study.key))
    _offer_file(study, kept_in_session("layer-file", source, read), files, key=f"layer-{hash(source)}")


def _offer_file(study: Study, file: LayerFile, uploads: Sequence[UploadedFile], *, key: str) -> None:
    label = ""
    if file.kind == "incidents":
        label = st.text_input("Label", placeholder="such as crime or collisions", width=300)
    declared = declare(file.cells, partial(roles_for, study, file), key=key)
    plan = kept_in_session(
        "layer-plan", (key, declared, label), lambda: plan_layer(study, file, declared, label=label)
    )
    show_questions(plan.reading)
    if plan.layer is None:
        return
    lines = [f"The study would have {what_it_holds(plan)}.", *how_it_was_read(plan.reading)]
    st.info("\n".join(f"- {plain(line)}" for line in lines))
    _show_preview(study, plan.layer, file.kind)
    if _is_confirmed(study, file.kind, plan.record.label):
        with on_disk(uploads) as path, st.spinner("Saving the layer"):
            changed, message = save_layer(study, plan)
            changed, also = attach_rest_of_extract(changed, path)
        finish(f"{message} {also}".strip(), showing=changed)


def _is_confirmed(study: Study, kind: str, label: str = "") -> bool:
    with st.container(horizontal=True, vertical_alignment="center"):
        is_pressed = st.button("Use this layer", type="primary")
        if has_layer(study, kind, label):
            st.caption(f"It replaces the study's {plain(label or kind)}.")
    return is_pressed


def _offer_openstreetmap(study: Study) -> None:
    replaces = " Its streets replace those that the study has." if has_layer(study, "streets") else ""
    with st.container(horizontal=True, vertical_alignment="center"):
        pressed = st.button("Get streets from OpenStreetMap", icon=":material/route:")
        st.caption(f"This sends the study's outline to OpenStreetMap's server.{replaces}")
    if pressed:
        start_fetching_streets(study)
        finish("Started. You can use other pages meanwhile.")


def _show_preview(study: Study, layer: gpd.GeoDataFrame, kind: str) -> None:
    """The layer around the study's sites, by which a wrong meaning or a wrong place shows at once."""
    sites = study.sites[["lon", "lat"]]
    shapes = layer.geometry.to_numpy()
    drawn: list[MapLayer] = []
    keys = {}
    if kind == "streets":
        nearest = np.argsort(shapely.distance(shapes, shapely.Point(sites.median())))[:_MOST_LINES]
        for meaning, rows in pd.Series(nearest).groupby(layer["meaning"].to_numpy()[nearest]):
            words, colour = _LINES[str(meaning)]
            names = layer["name"].iloc[rows].replace("", "No name").tolist()
            lines = line_layers(shapes[rows], colour, pixels=2, dashed=meaning == "no_street", tooltips=names)
            drawn = [*lines, *drawn] if meaning == "walkable" else [*drawn, *lines]
            keys[words] = colour
    else:
        is_area = shapely.get_dimensions(shapes) == 2
        if is_area.any():
            drawn += line_layers(shapely.boundary(shapes[is_area][:_MOST_LINES]), _KEPT, pixels=1.5)
        if not is_area.all():
            drawn.append(dot_layer(_thinned(shapely.get_coordinates(shapes[~is_area])), _KEPT, pixels=4))
        keys[kind.capitalize()] = _KEPT
    drawn.append(dot_layer(_thinned(sites.to_numpy()), _SITES, pixels=3))
    show_map(drawn, view_of(sites, height=_MAP_HEIGHT), key="layer-preview", height=_MAP_HEIGHT)
    category_legend(keys | {"The study's sites": _SITES})


def _thinned(degrees: np.ndarray) -> np.ndarray:
    return degrees[:: 1 + len(degrees) // _MOST_DOTS]
