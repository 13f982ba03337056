"""The ballot's page. It only starts the script, which then talks to `ballot_box` and needs no session."""

from importlib.resources import files

import streamlit as st

from streetsense.dashboard.residents.ballot_box import ballot_address
from streetsense.dashboard.shell.access import is_owner
from streetsense.dashboard.shell.frame import explaining_errors
from streetsense.dashboard.shell.text import plain
from streetsense.perception.votes.asking import GROUPS, question_of, words_of
from streetsense.perception.votes.booth import AHEAD, LONGEST_NICKNAME
from streetsense.perception.votes.polls import Poll

_FILES = files(__package__)
_SCRIPT = "\n".join(_FILES.joinpath(name).read_text("utf-8") for name in ("outbox.js", "ballot.js"))
_STYLE = _FILES.joinpath("ballot.css").read_text("utf-8")


def show_ballot(poll: Poll) -> None:
    """A closed poll keeps its question to itself, but still tells a phone of answers that it has not sent."""
    with explaining_errors():
        settings = poll.settings()
        words = words_of(settings)
        key = f"ballot-{poll.identity or poll.name.encode().hex()}"
        data: dict[str, object] = {
            "poll": key,
            "address": ballot_address(poll.name, poll.identity),
            "words": words,
        }
        if settings["is_open"] or is_owner():
            notice = "" if settings["is_open"] else "This poll is closed: only you, its organiser, can vote."
            data |= {
                "question": question_of(settings, settings["dimensions"][0]),
                "groups": GROUPS,
                "longest": LONGEST_NICKNAME,
                "ahead": AHEAD,
                "credits": settings["credits"],
                "notice": notice,
            }
        else:
            st.title(plain(words["closed"]), anchor=False)
            st.html("<style>[data-testid=stMain] h1 {white-space: normal; margin-top: 3rem}</style>")
        ballot = st.components.v2.component("ballot", js=_SCRIPT, css=_STYLE, isolate_styles=False)
        ballot(data=data, key=key if "question" in data else f"{key}-closed")
