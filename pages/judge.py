"""Model judge: a multimodal model compares a poll's photos, or criteria in words stand in for it."""

import streamlit as st

from streetsense.dashboard.charts.densities import show_densities
from streetsense.dashboard.forms.poll_tools import choose_poll, show_jobs
from streetsense.dashboard.forms.removal import offer_deleting
from streetsense.dashboard.shell.access import is_owner
from streetsense.dashboard.shell.address import address_of, linked, linked_choice
from streetsense.dashboard.shell.downloads import download_table
from streetsense.dashboard.shell.frame import explaining_errors, start_page
from streetsense.dashboard.shell.links import show_link
from streetsense.dashboard.shell.text import plain
from streetsense.errors import InputError, NotEnoughDataError
from streetsense.measures import DIMENSIONS
from streetsense.perception.anchors import anchors_path, save_anchors
from streetsense.perception.fitting.accuracy import score_densities
from streetsense.perception.judge.client import OPENAI_URL, Endpoint
from streetsense.perception.judge.judging import (
    CONCURRENCY,
    MOST_CONCURRENT,
    OPPONENTS,
    JudgeRun,
    anchors_from_judge,
    report_on,
    verdict_table,
)
from streetsense.perception.judge.prompt import edited_criteria
from streetsense.perception.votes.polls import Poll, list_polls
from streetsense.perception.wording import CRITERIA, Criteria
from streetsense.system.folders import checked_name
from streetsense.system.jobs import start_job

JUDGE = "streetsense.tasks.anchors:judge"
FROM_WORDS = "streetsense.tasks.anchors:anchors_from_words"
ENDPOINTS = {"Ollama": "http://localhost:11434/v1", "vLLM": "http://localhost:8000/v1", "OpenAI": OPENAI_URL}
_SHOWN_REPLIES = 200


def edit_criteria(dimension: str, *, expanded: bool) -> Criteria:
    built_in = CRITERIA[dimension]
    with st.expander("Criteria, one a line", expanded=expanded):
        lists = [
            column.text_area(
                label, "\n".join(signs), height=260, key=f"{dimension}-{label}", persist_state="session"
            ).splitlines()
            for column, label, signs in zip(
                st.columns(2),
                (f"What makes a street look {built_in.comparative}", "What does the opposite"),
                (built_in.raises, built_in.lowers),
                strict=True,
            )
        ]
    return edited_criteria(dimension, *lists)


def name_for_new_set(button: str) -> str:
    """The name, once the button is pressed."""
    with st.form("new-set", border=False), st.container(horizontal=True, vertical_alignment="bottom"):
        name = st.text_input("Name of the new set", max_chars=60, width=320).strip()
        if not st.form_submit_button(button, type="primary"):
            return ""
    if not name or anchors_path(checked_name(name)).exists():
        raise InputError("Give the new set a name that no other set has.")
    return name


def from_words(dimension: str) -> None:
    st.caption(
        "CLIP matches your criteria to the photos on this computer: no key, no votes and nothing sent. It is "
        "less accurate than a set from people, and CLIP reads English best."
    )
    criteria = edit_criteria(dimension, expanded=True)
    if name := name_for_new_set("Make the set"):
        arguments = {
            "out": name,
            "dimension": dimension,
            "raises": criteria.raises,
            "lowers": criteria.lowers,
        }
        start_job(FROM_WORDS, title=f"Making {name}", arguments=arguments)
        st.rerun()


def choose_address(poll: Poll, service: str) -> str:
    """Kept with the poll, and not in the page's address: a link must not say where photos and keys go."""
    known = poll.settings().get("judges", {})
    key = f"judge-url-{poll.name}-{service}"
    st.session_state.setdefault(key, known.get(service, ENDPOINTS[service]))

    def keep() -> None:
        if not set("@?#") & set(url := st.session_state[key].strip()):  # These could hold a key.
            poll.update_settings(judges=known | {service: url})

    return str(st.text_input("Address", key=key, on_change=keep)).strip()


def from_model(dimension: str) -> None:
    if not list_polls():
        show_link("Make a poll", address_of("residents", resume=False))
        raise NotEnoughDataError("The judge compares a poll's photos: make a poll first.")
    with st.container(horizontal=True):
        poll = choose_poll()
        service = linked_choice("Service", {name: name for name in ENDPOINTS}, key="service")
        url = choose_address(poll, service)
        hint = "One that takes two images"
        model = linked(st.text_input, "Model", key="model", default="", placeholder=hint).strip()
        # A key typed for one address is never offered to another.
        key = st.text_input(
            "Key", type="password", placeholder="If needed; never stored", key=f"judge-key-{url}", live=True
        )
    criteria = edit_criteria(dimension, expanded=False)
    with st.expander("Expert settings"), st.container(horizontal=True):
        opponents = linked(
            st.number_input,
            "Opponents for each photo",
            key="opponents",
            default=OPPONENTS,
            min_value=2,
            max_value=200,
            step=2,
        )
        concurrency = linked(
            st.number_input,
            "Requests at once",
            key="at_once",
            default=CONCURRENCY,
            min_value=1,
            max_value=MOST_CONCURRENT,
        )
    if not model:
        raise NotEnoughDataError(
            "Name a model to see how many requests it takes. Nothing is sent until you start."
        )
    run = JudgeRun(poll, Endpoint(url, model, key.strip()), dimension, criteria, opponents)
    with explaining_errors():
        offer_sending(run, concurrency)
    if len(run.verdicts()):
        show_report(run)


def offer_sending(run: JudgeRun, concurrency: int) -> None:
    if not (pending := len(run.pending())):
        return
    st.info(plain(run.statement()), icon=":material/outbox:")
    if st.button(f"Send {pending:,} requests", type="primary"):
        arguments = {
            "poll": run.poll.name,
            "url": run.endpoint.url,
            "model": run.endpoint.model,
            "dimension": run.dimension,
            "opponents": run.opponents,
            "raises": run.criteria.raises,
            "lowers": run.criteria.lowers,
            "concurrency": concurrency,
        }
        secrets = {"key": run.endpoint.secret} if run.endpoint.secret else None
        title = f"{run.endpoint.model} is judging {run.poll.name}"
        start_job(JUDGE, title=title, arguments=arguments, secrets=secrets)
        st.rerun()


def show_report(run: JudgeRun) -> None:
    report = report_on(run)
    replies = verdict_table(run)
    st.subheader("Can this judge be trusted?", anchor=False)
    st.markdown("\n".join(f"- {plain(sentence)}" for sentence in report.sentences()))
    if len(report.shared_scores) >= 5 and not report.objection:
        densities = score_densities(
            {str(name): scores.to_numpy() for name, scores in report.shared_scores.items()}
        )
        show_densities(
            densities, "How the judge's scores and people's spread, on the photos that both judged."
        )
    with st.expander("Its replies and reasons"):
        labels = {"first": "First photo", "second": "Second photo", "choice": "Choice", "reason": "Reason"}
        st.dataframe(replies.tail(_SHOWN_REPLIES), hide_index=True, column_config=labels)
        download_table(replies, f"{run.poll.name} replies", label="Download all")
        offer_deleting(
            "Forget replies",
            {f"All replies of {run.endpoint.model} to this question": run.forget},
            key=f"forget-{run.poll.name}-{run.question}",
            effect="The model is asked afresh when you next send.",
        )
    if report.objection:
        st.warning(plain(f"It yields no rating set. {report.objection}"), icon=":material/block:")
    elif name := name_for_new_set("Save as a rating set"):
        with st.spinner("Ranking the photos"):
            saved = save_anchors(anchors_from_judge(run).anchors, name)
        st.success(plain(f"Saved {saved.name}. Score a study with it under Files and rating sets."))


pickers = start_page(
    "Residents", "Where residents cannot vote, a model can compare the photos by your criteria."
)
if not is_owner():
    raise NotEnoughDataError(
        "Only the owner of this dashboard can run a judge, since it uses their keys and computer."
    )
with pickers:
    ways = {"model": "A multimodal model", "words": "Criteria alone"}
    way = linked_choice("Judged by", ways, key="judge", widget=st.segmented_control, required=True)
    dimension = linked_choice("Score", {d: d.capitalize() for d in DIMENSIONS}, key="dimension", width=160)
show_jobs(JUDGE, FROM_WORDS)
if way == "model":
    from_model(dimension)
else:
    from_words(dimension)
