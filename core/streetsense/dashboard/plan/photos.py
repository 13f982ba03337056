"""The photos of a scheme or of a place that could become one."""

from collections.abc import Iterable, Sequence
from contextlib import nullcontext
from functools import partial
from html import escape

import numpy as np
import pandas as pd
import streamlit as st
from PIL import ImageOps
from PIL.Image import Image

from streetsense.api.drafting import Draft
from streetsense.dashboard.maps.lines import network_of
from streetsense.dashboard.panels.gallery import show_photos, shown_photo
from streetsense.dashboard.plan.desk import Desk
from streetsense.dashboard.plan.plan_maps import rows_of
from streetsense.dashboard.shell.access import is_owner
from streetsense.dashboard.shell.address import address_of
from streetsense.dashboard.shell.frame import progress_bar
from streetsense.dashboard.shell.links import anchor
from streetsense.grammar import counted
from streetsense.inspection.seen import metres_along, photo_segments
from streetsense.planning.photos import MOST_PHOTOS, scheme_photos
from streetsense.study.store import Study
from streetsense.system.progress import silent
from streetsense.vision.privacy.sharing import BEING_BLURRED, NOT_BLURRED, public_photo, start_blurring

_ACROSS = 3
_MOST_SHOWN = 24
# The height of a photo among many, and of one to judge a scheme by.
_SMALL_PX = 240
_LARGE_PX = 480
_NO_PHOTOS = "There is no photo of this place, so judge it from the map or from a visit."


def show_scheme_photos(desk: Desk, rank: int) -> None:
    """Those that the paper prints, and others if they are few: one view is little to judge by."""
    photos = scheme_photos(desk.study, desk.plan, rank, network=network_of(desk.study))
    if not photos:
        st.caption(_NO_PHOTOS)
        return
    rows = [photo.row for photo in photos]
    others = [row for row in _photos_along(desk.study, desk.scheme(rank).segments) if row not in rows]
    more = _spread(others, MOST_PHOTOS - len(rows))
    captions = [*(photo.caption for photo in photos), *("Not in the paper" for _ in more)]
    _blur_ahead(desk, after=rank)
    shown = st.container()
    images = _as_printed(desk.study, [*rows, *more], side=_LARGE_PX)
    with shown:
        show_photos(desk.study, [*rows, *more], captions, columns=min(len(captions), 2), images=images)


def offer_printed_photos(desk: Desk) -> None:
    """Every scheme's photos as the paper has them. They are asked for, as each takes a second to blur."""
    if not st.toggle("Look over the paper's photos, with people and number plates blurred"):
        return
    for scheme in desk.plan.schemes.itertuples():
        photos = scheme_photos(desk.study, desk.plan, scheme.rank, network=network_of(desk.study), wait=True)
        if photos:
            others = anchor(
                "choose others", address_of("plan", step="scheme", scheme=scheme.rank, pane="all")
            )
            st.html(f'<div class="ss-table">{scheme.rank}. {escape(scheme.name)}: {others}</div>')
            rows = [photo.row for photo in photos]
            images = _as_printed(desk.study, rows, side=_SMALL_PX, is_asked=True)
            show_photos(desk.study, rows, [photo.caption for photo in photos], columns=2, images=images)


def _as_printed(study: Study, rows: list[int], *, side: int, is_asked: bool = False) -> dict[int, Image]:
    """The owner's photos, blurred as the paper blurs them. A visitor sees no others anyway.

    Unless that `is_asked` for, the page does not wait: one that is not blurred yet comes as it is.
    """
    if not is_owner():
        return {}
    key = f"wait-for-blurring-{rows[0]}"
    wait = is_asked or bool(st.session_state.get(key))
    images = {}
    clear = []
    with progress_bar() if wait else nullcontext(silent) as progress:
        # The last that is asked for is blurred first.
        for done, row in enumerate(reversed(rows)):
            progress(done / len(rows), "Blurring people and number plates")
            public = public_photo(study, row, shortest_side=side, wait=wait)
            if public.withheld in (BEING_BLURRED, NOT_BLURRED):
                clear.append(public.withheld)
            if image := public.image or shown_photo(study, row, shortest_side=side).image:
                images[row] = ImageOps.contain(image, (2 * side, side)) if image.height > side else image
    if NOT_BLURRED in clear:
        st.caption("People could not be blurred in these photos, so the paper will leave them out.")
    elif clear:
        with st.container(horizontal=True, vertical_alignment="center"):
            are = "is" if len(clear) == 1 else "are"
            still = f"{counted(len(clear), 'photo')} here {are} still clear."
            st.caption(f"The paper blurs people and number plates. {still}")
            st.button("Show them blurred", key=key, icon=":material/blur_on:")
    elif images and not is_asked:
        st.caption("People and number plates are blurred here as the paper will print them.")
    return images


def _blur_ahead(desk: Desk, *, after: int) -> None:
    """Have the next scheme's photos ready by the time that the planner comes to it."""
    later = desk.plan.schemes["rank"][desk.plan.schemes["rank"] > after]
    if is_owner() and len(later):
        photos = scheme_photos(desk.study, desk.plan, later.iloc[0], network=network_of(desk.study))
        start_blurring(desk.study, [photo.row for photo in photos])


def show_all_photos(desk: Desk, rank: int) -> None:
    """Photos in order along the scheme, from which the planner may choose those of the paper."""
    study, segments = desk.study, desk.scheme(rank).segments
    printed = [photo.row for photo in scheme_photos(study, desk.plan, rank, network=network_of(study))]
    along = _photos_along(study, segments)
    wanted = {*_spread(along, _MOST_SHOWN), *printed}
    rows = [row for row in dict.fromkeys([*along, *printed]) if row in wanted]
    if not rows:
        st.caption(_NO_PHOTOS)
        return

    def choose(row: int, draft: Draft, is_printed: bool) -> None:
        others = [other for other in printed if other != row]
        draft.choose_photos(rank, [*others, row] if is_printed else others)

    tick = " The paper prints those that are ticked, up to four." if desk.can_edit else ""
    st.caption(f"{len(rows)} of its {max(len(along), len(rows)):,} photos.{tick}")
    shown = st.container(height=520 if len(rows) > 2 * _ACROSS else "content", border=False)
    images = _as_printed(study, rows, side=_SMALL_PX)
    with shown:
        for first in range(0, len(rows), _ACROSS):
            for row, column in zip(rows[first : first + _ACROSS], st.columns(_ACROSS), strict=False):
                with column.container(gap=None):
                    show_photos(study, [row], columns=1, images=images)
                    if desk.can_edit:
                        key = f"printed-{rank}-{row}"
                        desk.field(st.checkbox, "In the paper", row in printed, partial(choose, row), key=key)


def show_place_photos(
    study: Study, segments: Iterable[str], causes: pd.DataFrame | None = None, *, count: int, columns: int
) -> None:
    """The `photo` of each of these findings or hints, and then others spread along the segments."""
    labels = pd.Series(dtype="str")
    if causes is not None:
        labels = causes[causes["photo"] >= 0].groupby("photo", sort=False)["label"].agg("; ".join)
    others = [row for row in _photos_along(study, segments) if row not in labels.index]
    if rows := [*labels.index, *_spread(others, count - len(labels))]:
        captions = [f"Look for: {labels[row]}" if row in labels.index else "" for row in rows]
        show_photos(study, rows, captions, columns=min(columns, max(len(rows), 2)))
    else:
        st.caption(_NO_PHOTOS)


def _photos_along(study: Study, segments: Iterable[str]) -> list[int]:
    network = network_of(study)
    of_photo = photo_segments(study, network)
    rows = np.flatnonzero(np.isin(of_photo, rows_of(study, segments)))
    if not len(rows):
        return []
    order = pd.DataFrame({"segment": of_photo[rows], "metres": metres_along(study, network, rows)}, rows)
    return list(order.sort_values(["segment", "metres"]).index.tolist())


def _spread(rows: Sequence[int], count: int) -> list[int]:
    if len(rows) <= count:
        return list(rows)
    return [rows[int((place + 0.5) * len(rows) / count)] for place in range(count)]
