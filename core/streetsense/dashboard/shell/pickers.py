"""The choices that follow the user from view to view: study, scores and measure."""

from collections.abc import Mapping, Sequence
from typing import Any

import streamlit as st

from streetsense.dashboard.shell.address import linked_choice, say_not_offered
from streetsense.dashboard.shell.loaders import BY_SET
from streetsense.dashboard.shell.text import plain
from streetsense.errors import NotEnoughDataError
from streetsense.study.store import PAPER_SCORER, Study

# The demo that opens until another study is chosen.
FIRST_STUDY = "london"
# What an address can select, which means nothing in another study.
PLACES = ("site", "segment", "district", "drawn", "study_district")


def choose_scorer() -> str:
    """The switch between a study's own scores and the paper's. Hand the result to `load_study`."""
    return linked_choice(
        "Scores",
        {"standard": "Standard", PAPER_SCORER: "Paper's K-NN", **_residents_views()},
        key="scores",
        widget=st.segmented_control,
        required=True,
        help="Standard: the scorer that the study was built with, by default the most accurate one. "
        "Paper's K-NN: the mean score of the ten most similar rated photos.",
    )


def _residents_views() -> dict[str, str]:
    """The rating set that the address asks for, with the other views of its survey."""
    wanted = st.query_params.get("scores", "")
    if not wanted.startswith(BY_SET):
        return {}
    from streetsense.perception.anchors import list_anchors
    from streetsense.perception.views import survey_of

    name = wanted.removeprefix(BY_SET)
    related = [n for n in list_anchors() if n == name or survey_of(n) == survey_of(name) != ""]
    return {BY_SET + n: plain(n.rpartition(" - ")[2].capitalize() if survey_of(n) else n) for n in related}


def choose_study_name(names: Mapping[str, str], *, default: str = FIRST_STUDY, **settings: Any) -> str:
    """The study picker. A study that is gone stays chosen, so that nothing meant for it lands on another."""
    wanted = st.query_params.get("study")
    gone = {wanted: f"{wanted} (not found)"} if wanted and wanted not in names else {}
    if not names and not gone:
        raise NotEnoughDataError("There are no studies yet: make one on the Studies page.")
    options = {**names, **gone}
    first = default if default in options else FIRST_STUDY
    return linked_choice("Study", options, key="study", default=first, clears=PLACES, **settings)


def choose_measure(
    study: Study,
    *,
    label: str = "Measure",
    key: str = "measure",
    among: Sequence[str] | None = None,
    **settings: Any,
) -> str:
    """Choose one of the study's measures, or one of those `among` them. Returns its column."""
    columns = [column for column in among or study.measures if column in study.measures]
    if not columns:
        raise NotEnoughDataError(
            f"{study.name} has no values for this page: add photos, or a table of numbers."
        )
    settings.setdefault("default", study.likeliest_outcome(columns))
    wanted = st.query_params.get(key)
    if wanted in study.measures and wanted not in columns:
        asked, shown = (study.describe(column).label for column in (wanted, settings["default"]))
        say_not_offered(key, f"{asked} is not among this view's choices for “{label}”, so it shows {shown}.")
    return linked_choice(
        label, {column: study.describe(column).label for column in columns}, key=key, **settings
    )
