"""An organiser's look through a poll's photos, as raters see them, to withdraw any."""

import streamlit as st

from streetsense.dashboard.shell.access import is_owner
from streetsense.dashboard.shell.frame import explaining_errors
from streetsense.dashboard.shell.text import plain
from streetsense.perception.votes.polls import Poll
from streetsense.perception.votes.withdrawing import set_withdrawn

_ACROSS = 3
_A_PAGE = 12


def review_photos(poll: Poll) -> None:
    """A page of photos at a time, each with a button. Visitors get nothing."""
    if not is_owner():
        return
    withdrawn = poll.withdrawn()
    count = len(poll.photos)
    key = f"review-{poll.name}-{poll.identity}"
    st.caption(
        "Blurring can miss people, and leaves house numbers, windows and signs. A withdrawn photo is shown "
        "nowhere but here: not on a ballot, a map or a report, nor in an archive for others. Answers about "
        f"it still help to rank the other photos. Withdrawn: {len(withdrawn):,}."
    )
    start = st.selectbox(
        "Photos",
        range(0, count, _A_PAGE),
        format_func=lambda first: f"{first + 1:,} to {min(first + _A_PAGE, count):,} of {count:,}",
        key=key,
        width=240,
    )
    for first in range(start, min(start + _A_PAGE, count), _ACROSS):
        for column, photo in zip(st.columns(_ACROSS), range(first, count), strict=False):
            file = poll.photos["file"][photo]
            is_out = photo in withdrawn
            with column, explaining_errors():
                st.image(poll.public_picture(photo) or poll.photos["url"][photo], width="stretch")
                with st.container(horizontal=True, vertical_alignment="center"):
                    is_pressed = st.button("Put back" if is_out else "Withdraw", f"{key}-{photo}-{is_out}")
                    st.caption(f":red[**Withdrawn**] {plain(file)}" if is_out else plain(file))
                if is_pressed:
                    set_withdrawn(poll, [file], withdrawn=not is_out)
                    st.rerun()
