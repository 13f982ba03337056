"""Growing, shrinking, splitting and merging a scheme, on the map."""

from collections.abc import Callable, Sequence
from typing import Any

import streamlit as st

from streetsense.api.drafting import Draft
from streetsense.dashboard.maps.drawing import MapView
from streetsense.dashboard.plan.desk import Desk, open_scheme
from streetsense.dashboard.plan.photos import show_place_photos
from streetsense.dashboard.plan.plan_maps import shapes_near, show_streets, view_round
from streetsense.grammar import counted
from streetsense.measures.amounts import metres
from streetsense.network.stretches import WIDEST_PLACE_METRES

_HEIGHT = 380
_VIEW, _PICKED, _CLICKED = "reshaping-view", "reshaping-picked", "reshaping-clicked"


def ways_open(desk: Desk, scheme: Any) -> list[str]:
    """Those of "resize", "split" and "merge" that could change this scheme."""
    has_parts = len(scheme.segments) > 1
    has_neighbours = len(shapes_near(desk.study, scheme.geometry, metres=WIDEST_PLACE_METRES)) > 1
    ways = {"resize": has_parts or has_neighbours, "split": has_parts, "merge": len(desk.plan.schemes) > 1}
    return [way for way, is_open in ways.items() if is_open]


def _what_to_click(scheme: Any) -> tuple[str, str]:
    """The word for a part of the scheme, and how the map shows one."""
    return ("segment", " White dots mark the ends of segments.") if scheme.geometry.length else ("site", "")


def offer_to_resize(desk: Desk, scheme: Any) -> None:
    """A click takes a segment in, or leaves it out."""

    def toggle(segment: str) -> None:
        st.session_state[_CLICKED] = (scheme.rank, segment)
        if segment in scheme.segments:
            desk.edit(lambda draft: draft.shrink(scheme.rank, [segment]))
        else:
            desk.edit(lambda draft: draft.grow(scheme.rank, [segment]))

    part, hint = _what_to_click(scheme)
    st.caption(
        f"The scheme glows. Click a {part} beside it to take it in, or one of its own to leave it out.{hint}"
    )
    _show_map(desk, scheme, toggle)
    rank, segment = st.session_state.get(_CLICKED, (None, ""))
    if rank == scheme.rank:
        fate = "is in the scheme" if segment in scheme.segments else "is not in the scheme"
        st.caption(f"The {part} that you clicked last {fate}:")
        show_place_photos(desk.study, [segment], count=3, columns=3)


def offer_to_split(desk: Desk, scheme: Any) -> None:
    """The segments that are clicked become a scheme of their own."""
    picked = [segment for segment in st.session_state.get(_PICKED, []) if segment in scheme.segments]

    def pick(segment: str) -> None:
        others = [other for other in picked if other != segment]
        st.session_state[_PICKED] = others if segment in picked else [*others, segment]

    def split(draft: Draft) -> None:
        open_scheme(draft.split(scheme.rank, picked))
        del st.session_state[_PICKED]

    part, hint = _what_to_click(scheme)
    with st.container(horizontal=True, vertical_alignment="center"):
        st.caption(f"Click the {part}s of the glowing scheme that are to become a scheme of their own.{hint}")
        label = f"Split off {counted(len(picked), part)}" if picked else "Split off"
        desk.button(label, split, key="split", type="primary", disabled=not picked)
    _show_map(desk, scheme, pick, picked)


def offer_to_merge(desk: Desk, scheme: Any) -> None:
    """With another scheme, of which the nearest is offered first."""
    schemes = desk.plan.schemes.set_index("rank")
    shapes = schemes.geometry.to_crs(schemes.estimate_utm_crs())
    apart = shapes.distance(shapes[scheme.rank]).drop(scheme.rank).sort_values(kind="stable")
    labels = {
        rank: f"{rank}. {schemes['name'][rank]} ({metres(gap) + ' away' if gap >= 1 else 'adjoining'})"
        for rank, gap in apart.items()
    }
    key = f"merge-{scheme.rank}"

    def choose(segment: str) -> None:
        for rank in labels:
            if segment in schemes["segments"][rank]:
                st.session_state[key] = rank

    def merge(draft: Draft) -> None:
        draft.merge(scheme.rank, st.session_state[key])
        open_scheme(scheme.rank)

    with st.container(horizontal=True, vertical_alignment="bottom"):
        other = st.selectbox("Take in this scheme", list(labels), format_func=labels.__getitem__, key=key)
        desk.button("Merge them", merge, type="primary")
    _show_map(desk, scheme, choose, schemes["segments"][other])


def _show_map(desk: Desk, scheme: Any, on_click: Callable[[str], None], picked: Sequence[str] = ()) -> None:
    show_streets(desk, _steady_view(desk, scheme), on_click, rank=scheme.rank, picked=picked, height=_HEIGHT)


def _steady_view(desk: Desk, scheme: Any) -> MapView:
    """The map must not move under the pointer while the scheme grows."""
    shown, shape, view = st.session_state.get(_VIEW, (None, None, None))
    if shown != (desk.study.folder, scheme.rank) or not shape.intersects(scheme.geometry):
        shape, view = scheme.geometry, view_round([scheme.geometry], width=420, height=_HEIGHT // 3)
        st.session_state[_VIEW] = (desk.study.folder, scheme.rank), shape, view
    return view
