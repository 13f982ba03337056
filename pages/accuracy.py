"""Accuracy: how well each scorer agrees with people, on photos that it has not learnt from."""

import pandas as pd
import plotly.graph_objects as go
import streamlit as st

from streetsense.dashboard.charts.densities import show_densities
from streetsense.dashboard.charts.plotting import show_chart
from streetsense.dashboard.shell.access import is_owner
from streetsense.dashboard.shell.address import linked_choice
from streetsense.dashboard.shell.downloads import download_table
from streetsense.dashboard.shell.frame import show_finding, start_page
from streetsense.dashboard.shell.jobs import show_job
from streetsense.dashboard.shell.loaders import BY_SET, load_study, study_names
from streetsense.dashboard.shell.pickers import FIRST_STUDY
from streetsense.dashboard.shell.text import plain
from streetsense.errors import NotEnoughDataError
from streetsense.measures.colours import CATEGORIES
from streetsense.perception.anchors import DEFAULT_NAME
from streetsense.perception.fitting.accuracy import (
    CONSTANT,
    DEFAULT_SET,
    METRICS,
    Evaluation,
    bundled_evaluations,
)
from streetsense.perception.scoring import DEFAULT_SCORER, KNN, LABELS
from streetsense.perception.votes.polls import list_polls, open_poll
from streetsense.system.jobs import find_job, start_job

EVALUATE = "streetsense.tasks.anchors:evaluate_poll"
_MEANINGS = {
    "r2": "The share of the differences between photos that is explained. A constant guess explains none.",
    "correlation": "1 if the scores rise and fall exactly with people's, 0 if they are unrelated.",
    "mae": "The average distance from people's score, in points on the 0–10 scale.",
    "pair_accuracy": "How often two photos are put in the same order as people put them. Guessing gives 50%.",
    "within_one": "How often the score is within one point of people's.",
}


def scorer_in_use(tested: pd.Index) -> tuple[str, str]:
    """The row for the scores that the other views show, and words for it. The best row may be nobody's."""
    chosen = st.query_params.get("study", FIRST_STUDY)
    scores = st.query_params.get("scores", "")
    info = load_study(chosen).info if chosen in study_names() else None
    if info and info.scorer:
        is_by_set = scores.startswith(BY_SET)
        scorer = DEFAULT_SCORER if is_by_set else info.scorer
        if scores == KNN:
            scorer = KNN
        is_default = scorer == DEFAULT_SCORER and info.anchors == DEFAULT_NAME and not is_by_set
        name = DEFAULT_SET if is_default and DEFAULT_SET in tested else LABELS.get(scorer)
        if name and name in tested:
            return name, f"the scorer that {info.name} uses"
    return LABELS[DEFAULT_SCORER], "the standard scorer"


def show_metrics(result: Evaluation) -> None:
    table = result.metrics.sort_values("correlation", ascending=False)
    name, whose = scorer_in_use(table.index)
    show_finding(
        f"On {result.photos:,} photos that no scorer had learnt from, {whose}, “{name}”, orders "
        f"{table.loc[name, 'pair_accuracy']:.0%} of pairs as people do. Its mean error is "
        f"{table.loc[name, 'mae']:.1f} points, against {table.loc[CONSTANT, 'mae']:.1f} for a constant guess."
    )
    shares = ["pair_accuracy", "within_one"]
    columns = {
        name: st.column_config.NumberColumn(
            label, help=_MEANINGS.get(name), format="%.0f%%" if name in shares else "%.2f"
        )
        for name, label in METRICS.items()
    }
    shown = table.assign(**{name: 100 * table[name] for name in shares})
    order = [*_MEANINGS, *(name for name in METRICS if name not in _MEANINGS)]
    st.dataframe(shown[order], column_config={"_index": "Scorer", **columns}, placeholder="–")
    st.caption(
        plain(" ".join(["People's own scores are noisy, so no scorer can come near 100%.", *result.notes]))
    )
    download_table(table.rename(columns=METRICS).rename_axis("Scorer"), "accuracy")


def show_k_curve(result: Evaluation) -> None:
    figure = go.Figure(layout={"xaxis_title": "K, the number of similar rated photos", "yaxis_title": "R²"})
    for colour, (name, curve) in zip(CATEGORIES, result.k_curve.items(), strict=False):
        figure.add_scatter(x=curve.index, y=curve, name=name, mode="lines+markers", line_color=colour)
    ticks = {"type": "log", "tickvals": list(result.k_curve.index)}
    figure.update_layout(xaxis=ticks, showlegend=True, legend={"orientation": "h", "y": -0.25})
    best = result.k_curve.iloc[:, 0].idxmax()
    show_chart(
        figure,
        f"K-NN by the number of neighbours: with CLIP, {best} does best here; the paper uses 10.",
        key="k",
        height=440,
    )


def of_poll(name: str, dimension: str) -> Evaluation | None:
    train = st.checkbox("Include the trained networks, which takes a few minutes")
    arguments = {"poll": name, "dimension": dimension, "train": train}
    job = find_job(EVALUATE, arguments)
    is_done = job is not None and job.state == "done"
    if job and not is_done:
        show_job(job)
    elif (job is None or job.result["answers"] != open_poll(name).state) and st.button(
        "Measure again, with the answers as they are now" if job else "Measure accuracy", type="primary"
    ):
        start_job(EVALUATE, title=f"Testing the scorers on {name}", arguments=arguments)
        st.rerun()
    return Evaluation.from_json(job.result) if job and is_done else None


pickers = start_page("Residents", "How well does each way of scoring agree with people?")
bundled = bundled_evaluations()
polls = {f"poll:{name}": f"Your poll {name}" for name in list_polls() if is_owner()}
with pickers:
    source = linked_choice("Tested on", {name: name for name in bundled} | polls, key="tested_on", width=280)
    poll = source.removeprefix("poll:")
    given = open_poll(poll).answers()["dimension"] if source in polls else None
    dimensions = bundled[source] if given is None else given.unique()
    if len(dimensions):
        dimension = linked_choice(
            "Score", {d: d.capitalize() for d in dimensions}, key="dimension", width=160
        )
if not len(dimensions):
    raise NotEnoughDataError("This poll has no answers yet: invite residents first.")
result = bundled[source][dimension] if given is None else of_poll(poll, dimension)
if result:
    show_metrics(result)
    left, right = st.columns(2)
    with left:
        show_densities(result.densities, "How the scores spread, for people and for each scorer.")
    with right:
        show_k_curve(result)
