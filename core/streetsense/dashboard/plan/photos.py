"""The photos of a scheme or of a place that could become one."""

from collections.abc import Iterable, Sequence
from functools import partial

import numpy as np
import pandas as pd
import streamlit as st

from streetsense.api.drafting import Draft
from streetsense.dashboard.maps.lines import network_of
from streetsense.dashboard.panels.gallery import show_photos
from streetsense.dashboard.plan.desk import Desk
from streetsense.dashboard.plan.plan_maps import rows_of
from streetsense.dashboard.shell.access import is_owner
from streetsense.inspection.seen import metres_along, photo_segments
from streetsense.planning.photos import MOST_PHOTOS, scheme_photos
from streetsense.study.store import Study
from streetsense.vision.privacy.sharing import start_blurring

_ACROSS, _MOST_SHOWN = 3, 24
_NO_PHOTOS = "There is no photo of this place, so judge it from the map or from a visit."


def show_scheme_photos(desk: Desk, rank: int) -> None:
    """Those that the paper prints, and others if they are few: one view is little to judge by."""
    photos = scheme_photos(desk.study, desk.plan, rank)
    if not photos:
        st.caption(_NO_PHOTOS)
        return
    rows = [photo.row for photo in photos]
    others = [row for row in _photos_along(desk.study, desk.scheme(rank).segments) if row not in rows]
    more = _spread(others, MOST_PHOTOS - len(rows))
    captions = [*(photo.caption for photo in photos), *("Not in the paper" for _ in more)]
    show_photos(desk.study, [*rows, *more], captions, columns=min(len(captions), 2))
    if is_owner():
        start_blurring(desk.study, rows)


def show_all_photos(desk: Desk, rank: int) -> None:
    """Photos in order along the scheme, from which the planner may choose those of the paper."""
    study, segments = desk.study, desk.scheme(rank).segments
    printed = [photo.row for photo in scheme_photos(study, desk.plan, rank)]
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
    with st.container(height=560 if len(rows) > 2 * _ACROSS else "content", border=False):
        for first in range(0, len(rows), _ACROSS):
            for row, column in zip(rows[first : first + _ACROSS], st.columns(_ACROSS), strict=False):
                with column.container(gap=None):
                    show_photos(study, [row], columns=1)
                    if desk.can_edit:
                        key = f"printed-{rank}-{row}"
                        desk.field(st.checkbox, "In the paper", row in printed, partial(choose, row), key=key)


def show_place_photos(study: Study, segments: Iterable[str], *, count: int, columns: int) -> None:
    """A few photos, spread along these segments."""
    if rows := _spread(_photos_along(study, segments), count):
        show_photos(study, rows, columns=columns)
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
