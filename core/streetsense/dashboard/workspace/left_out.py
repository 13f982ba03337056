"""What is left out of the streets, on the map and in its panel, and the owner's way to overrule it."""

from html import escape

import numpy as np
import pandas as pd
import streamlit as st
from numpy.typing import NDArray

import streetsense as ss
from streetsense.dashboard.maps.layers import MapLayer, dot_layer
from streetsense.dashboard.maps.lines import line_layers, network_of, segment_shapes
from streetsense.dashboard.panels.gallery import show_photos
from streetsense.dashboard.shell.access import is_owner
from streetsense.dashboard.shell.links import anchor
from streetsense.dashboard.shell.loaders import cached
from streetsense.dashboard.shell.remembering import wait_for_libraries
from streetsense.dashboard.shell.text import plain
from streetsense.dashboard.workspace.selection import place_address
from streetsense.grammar import counted
from streetsense.inspection.places import Marking, left_out_segments, left_out_sites
from streetsense.network.drives import drive_names
from streetsense.report.maps.legends import Key
from streetsense.study.store import Study

# A dark slate, which is on none of the measures' scales.
_COLOUR = "#4a4f63"
_MARKS: dict[str, Marking] = {"Private": "private", "Not a street": "no_street"}


@cached
def left_out_layers(study: Study, *, on_streets: bool) -> tuple[list[MapLayer], list[MapLayer], list[Key]]:
    """Dashes for the segments that are not walkable, and dots for the sites that do not count."""
    network = network_of(study)
    dashes = []
    dots = []
    keys = []
    is_dashed = ~network.segments["walkable"].to_numpy(bool) & ~network.is_lone & on_streets
    if is_dashed.any():
        dashes = line_layers(segment_shapes(study)[is_dashed], _COLOUR, pixels=2, dashed=True)
        keys.append(Key("Left out", _COLOUR, "dashed"))
    sites = network.left_out_sites
    dotted = sites.index[~np.append(is_dashed, False)[sites["row"]]]
    if len(dotted):
        dots.append(dot_layer(study.sites[["lon", "lat"]].to_numpy()[dotted], _COLOUR, pixels=4))
        keys.append(Key("Site left out", _COLOUR))
    return dashes, dots, keys


def left_out_line(study: Study) -> dict[str, str]:
    """A line for the overview, if any site is left out. Each reason leads to a place that shows it."""
    parts = []
    for reason, sites in network_of(study).left_out_sites.groupby("reason"):
        example = study.sites["site"].iloc[sites.index[len(sites) // 2]]
        link = anchor(counted(len(sites), "site"), place_address("site", example))
        parts.append((len(sites), f"{link} ({escape(str(reason))})"))
    line = "; ".join(part for _, part in sorted(parts, reverse=True))
    return {"Left out": f"{line}."} if parts else {}


def show_segment_standing(study: Study, row: int) -> None:
    """The sites that a segment has lost, or photos of one that is left out, and the owner's marks."""
    network = network_of(study)
    segments = network.segments
    lost = network.left_out_sites.query("row == @row")
    mark = _segments(study)["mark"].get(row, "")
    if reason := segments["left_out"].iloc[row]:
        _show_some(study, lost.index.to_numpy())
    else:
        for why, sites in lost.groupby("reason"):
            example = place_address("site", study.sites["site"].iloc[sites.index[0]])
            link = anchor(counted(len(sites), "more site"), example)
            st.html(f'<div class="ss-table">Left out here: {link} ({escape(str(why))}).</div>')
    # A railway and the street that it was traced into are put back, or marked, apart.
    is_alike = (segments["street"] == segments["street"].iloc[row]) & (segments["left_out"] == reason)
    scopes = {"This segment": [row]}
    if segments["street"].iloc[row] >= 0 and is_alike.sum() > 1:
        scopes[f"All {is_alike.sum():,} along it"] = np.flatnonzero(is_alike).tolist()
    ids = {label: segments["segment"].iloc[rows].tolist() for label, rows in scopes.items()}
    _offer_marks(study, "segments", ids, mark=mark, is_left_out=bool(reason))


def show_site_standing(study: Study, row: int) -> None:
    """Why a site is left out, and the owner's marks. One that goes with its street leads there."""
    network = network_of(study)
    sites = _sites(study)
    reason = network.site_left_out.iloc[row]
    segment = network.matched_to[row]
    if reason:
        st.caption(plain(f"Left out of every street, plan and report: {reason}."))
    if segment >= 0 and not network.is_lone[segment] and not network.segments["walkable"].iloc[segment]:
        address = place_address("segment", network.segments["segment"].iloc[segment])
        st.html(f'<div class="ss-table">{anchor("Its whole segment", address)} is left out.</div>')
        return
    mark = sites["mark"].get(row, "")
    scopes = {"This site": [row]}
    if reason or mark:
        drives = drive_names(study.sites)
        alike = sites.index[(sites["left_out"] == reason) & (sites["mark"] == mark)]
        alike = alike[drives[alike] == drives[row]]
        if len(alike) > 1:
            scopes[f"All {len(alike):,} like it in this recording"] = alike.tolist()
    ids = {label: study.sites["site"].iloc[rows].tolist() for label, rows in scopes.items()}
    _offer_marks(study, "sites", ids, mark=mark, is_left_out=bool(reason))


def _offer_marks(
    study: Study, kind: str, scopes: dict[str, list[str]], *, mark: str, is_left_out: bool
) -> None:
    """`scopes` has the ids of the `kind` of place for each choice of how much to mark."""
    if mark == "street":
        st.caption("It was put back by hand.")
    if not is_owner():
        return
    choices: dict[str, Marking] = _MARKS
    title = "Not a public street?"
    if mark:
        title = "Undo the mark"
        choices = {"Undo": "none"}
    elif is_left_out:
        title = "Should it count?"
        choices = {"Put it back": "street"}
    place = next(iter(scopes.values()))[0]
    with st.popover(title, type="tertiary", key=f"marking-{place}-{mark}"):
        st.caption("This holds for every map of streets, ranking, plan and report. You can undo it here.")
        scope = next(iter(scopes))
        if len(scopes) > 1:
            scope = st.radio("How much", list(scopes), label_visibility="collapsed")
        with st.container(horizontal=True):
            pressed = [value for label, value in choices.items() if st.button(label)]
    if pressed:
        wait_for_libraries()
        ss.mark(study, pressed[0], **{kind: scopes[scope]})
        st.rerun()


def _show_some(study: Study, sites: NDArray[np.intp]) -> None:
    if study.has_photos and len(sites):
        chosen = np.unique(sites[[len(sites) // 3, 2 * len(sites) // 3]])
        show_photos(study, [photo for site in chosen for photo in study.photos_at(site)[:1]], columns=2)


@cached
def _segments(study: Study) -> pd.DataFrame:
    return left_out_segments(study)


@cached
def _sites(study: Study) -> pd.DataFrame:
    return left_out_sites(study)
