"""The third step: how many more votes each view needs, and the answers themselves."""

from typing import Any

import streamlit as st

from streetsense.dashboard.forms.answer_files import import_form
from streetsense.dashboard.forms.removal import offer_deleting_poll, offer_removing_answers
from streetsense.dashboard.residents.inviting import show_state
from streetsense.dashboard.shell.downloads import download_table
from streetsense.dashboard.shell.frame import explaining_errors, show_finding
from streetsense.dashboard.shell.refreshing import show_refreshing
from streetsense.grammar import counted
from streetsense.perception.votes.polls import COMPARE, Poll
from streetsense.perception.votes.ranking import rater_agreement
from streetsense.perception.votes.turnout import FEWEST_RATERS, Turnout, turnout

_LABELS = {"everyone": "Everyone", "women": "Women", "men": "Men, for the gap"}
_LOOK_EVERY_S = 5


def count(poll: Poll) -> None:
    show_refreshing(lambda: _show_turnout(poll), every_s=_LOOK_EVERY_S, key="turnout")
    show_state(poll)
    with st.expander("How far do raters agree?", key="agreement", on_change="rerun") as agreement:
        if agreement.open:
            _show_agreement(poll)
    with st.expander("Import, export or remove answers", key="poll-tools", on_change="rerun") as tools:
        if tools.open:
            from streetsense.perception.votes.vote_files import answers_table

            import_form(poll)
            offer_removing_answers(poll)
            table = answers_table(poll.answers(), poll.sample.files)
            download_table(table, f"{poll.name} answers", label="Export answers")
    offer_deleting_poll()


def _show_turnout(poll: Poll) -> None:
    with explaining_errors():
        counts = turnout(poll)
        unit = "vote" if poll.settings()["task"] == COMPARE else "rating"
        everyone, women = (_needs(counts[view], unit) for view in ("everyone", "women"))
        show_finding(f"Everyone's map {everyone}. Women's map {women}.")
        for view, own in counts.items():
            given = f"{counted(own.answers, unit)} from {counted(own.raters, 'rater')}"
            share = own.answers / (own.answers + own.answers_needed)
            st.progress(share, f"**{_LABELS[view]}:** {given}; {_needs(own, unit)}", width=760)
        st.caption(
            f"The aim is ten votes or five ratings a photo, from at least {FEWEST_RATERS} people. More "
            "people tell more than more votes by the same people. You can look at the map before then."
        )


def _needs(own: Turnout, unit: str) -> str:
    wants = {f"more {unit}": own.answers_needed, "more rater": own.raters_needed}
    lacking = [counted(number, what) for what, number in wants.items() if number]
    return f"needs {' and '.join(lacking)}" if lacking else "has enough"


def _show_agreement(poll: Poll) -> None:
    answers = poll.answers()
    if answers.empty:
        st.caption("There are no answers yet.")
    for dimension, own in answers.groupby("dimension"):
        table = rater_agreement(own, len(poll.photos))
        label = str(dimension).capitalize()
        if not (checked := table["checked"].sum()):
            st.caption(f"{label}: agreement needs two raters who have seen the same photos.")
            continue
        share = (table["agrees"] * table["checked"]).sum() / checked
        st.markdown(
            f"**{label}:** {share:.0%} of {checked:,} choices by {len(table):,} raters agree with the other "
            "raters' ranking."
        )
        st.caption("Guessing gives 50%. The poll seeks out close pairs, on which careful raters differ too.")
        columns: dict[str, Any] = {
            "_index": "Rater",
            "answers": "Answers",
            "checked": "Choices checked",
            "agrees": st.column_config.ProgressColumn(
                "Agree with the others", format="%.0f%%", max_value=100
            ),
        }
        st.dataframe(table.assign(agrees=100 * table["agrees"]), column_config=columns)
