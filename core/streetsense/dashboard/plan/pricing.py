"""The catalogue as a table that stores each change as it is made."""

import math
import uuid
from dataclasses import dataclass, field

import pandas as pd
import streamlit as st

import streetsense as ss
from streetsense.dashboard.shell.access import is_owner
from streetsense.dashboard.shell.loaders import cached
from streetsense.dashboard.shell.text import plain
from streetsense.errors import InputError
from streetsense.inspection.records import records_stamp
from streetsense.measures.amounts import unit_price
from streetsense.planning.price_edits import with_edits
from streetsense.planning.works import UNEXPLAINED, UNITS, keep_works, prices_as_text, study_works, work_links
from streetsense.study import schema
from streetsense.study.store import Study

_COLUMNS = {
    "work": st.column_config.TextColumn("Work", required=True, width=320),
    "unit": st.column_config.SelectboxColumn(
        "Unit",
        options=UNITS,
        required=True,
        width=80,
        help="A metre of the finding, once for each segment, or each lamp needed.",
    ),
    # Text, since a column of numbers drops 25,000 and 12,50 without a word.
    "unit_cost": st.column_config.TextColumn("Price a unit", alignment="right", width=120),
    "description": st.column_config.TextColumn("What it means", width="large"),
    "source": st.column_config.TextColumn("Source"),
    "currency": None,
}
_EDITING = "works-editing"


@dataclass
class _Editing:
    """The editor keeps its `key` and `first` table through its own changes, or it would lose the cursor."""

    study_key: str
    stored: pd.DataFrame
    first: pd.DataFrame
    latest: pd.DataFrame
    key: str = field(default_factory=lambda: f"works-{uuid.uuid4().hex}")
    kept: str = ""
    problems: list[str] = field(default_factory=list)


def catalogue_of(study: Study) -> pd.DataFrame:
    """The study's `priceable` works, kept in memory until its catalogue changes."""
    return _catalogue(study, records_stamp(study, files=[schema.WORKS]))


@cached
def _catalogue(study: Study, stamp: object) -> pd.DataFrame:
    return priceable(ss.works_catalogue(study))


def priceable(works: pd.DataFrame) -> pd.DataFrame:
    """Without the visit to a place that has no known cause, which takes no money."""
    return works[works["finding"] != UNEXPLAINED].reset_index(drop=True)


def edit_works(study: Study, works: pd.DataFrame) -> None:
    """Show the study's `works`, for the owner to change."""
    links = {key: key for key in works["finding"]} | work_links(study)
    links.pop(UNEXPLAINED, None)
    answers = st.column_config.SelectboxColumn(
        "Answers", options=list(links.values()), required=True, width=170
    )
    editing: _Editing | None = st.session_state.get(_EDITING)
    is_open = editing is not None and editing.study_key == study.key and editing.key in st.session_state
    # What was refused just as the user left the page is said on their return.
    problems = editing.problems if editing and editing.study_key == study.key else []
    if editing is None or not is_open or not editing.stored.equals(works):
        shown = priceable(works)
        table = shown.assign(
            finding=shown["finding"].map(links), unit_cost=prices_as_text(shown["unit_cost"])
        )
        editing = st.session_state[_EDITING] = _Editing(study.key, works, table, table)
    st.data_editor(
        editing.first,
        column_config=_COLUMNS | {"finding": answers},
        hide_index=True,
        num_rows="dynamic",
        placeholder="",
        height="content",
        key=editing.key,
        # A callback runs even if the click that ends the edit also leaves the page.
        on_change=_store,
        args=(study, editing),
    )
    for problem in problems:
        st.error(plain(problem), icon=":material/error:")
    st.caption(plain(f"Each change is stored as you make it. {editing.kept}"))


def _store(study: Study, editing: _Editing) -> None:
    if not is_owner():
        return
    table = _as_edited(editing)
    try:
        earlier = study_works(study)
        works, editing.problems = with_edits(earlier, editing.latest, table, work_links(study))
        keep_works(study, works)
        editing.stored, editing.latest = study_works(study), table
    except InputError as error:
        editing.problems = [str(error)]
        return
    editing.kept = _new_prices(earlier, works)


def _as_edited(editing: _Editing) -> pd.DataFrame:
    """Streamlit gives a callback only the changes."""
    changes, rows = st.session_state[editing.key], editing.first.to_dict("records")
    for row, cells in changes["edited_rows"].items():
        rows[int(row)] |= cells
    table = pd.DataFrame([*rows, *changes["added_rows"]], columns=editing.first.columns)
    return table.drop(index=changes["deleted_rows"]).astype("str").fillna("")


def _new_prices(earlier: pd.DataFrame, works: pd.DataFrame) -> str:
    """How each changed price was read."""
    was = dict(zip(earlier["work"], earlier["unit_cost"], strict=True))
    return " ".join(
        f"{row.work} now costs {unit_price(row.unit_cost)} {'a metre' if row.unit == 'metre' else 'each'}."
        for row in works.drop_duplicates("work").itertuples()
        if not math.isnan(row.unit_cost) and row.unit_cost != was.get(row.work)
    )
