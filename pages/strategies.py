"""What works here: the best streets' mix, the best street types, and advice by region."""

import plotly.graph_objects as go
import streamlit as st

import streetsense as ss
from streetsense.analysis import advice
from streetsense.analysis.features import short_label
from streetsense.api.advising import WhatWorksResult
from streetsense.dashboard.charts.plotting import show_chart
from streetsense.dashboard.panels.gallery import show_sites
from streetsense.dashboard.panels.goal_picker import choose_goal
from streetsense.dashboard.shell.frame import explaining_errors, show_finding, start_study_page
from streetsense.dashboard.shell.remembering import remembered
from streetsense.dashboard.shell.text import chart_text, plain
from streetsense.measures import colours
from streetsense.study.store import Study


def mix_chart(study: Study, mix: advice.BestMix) -> go.Figure:
    table = mix.table.head(10)
    described = [study.describe(column) for column in table.index]
    are_shares = all(measure.shown_factor == 100 for measure in described)
    # Other columns have their own units, so they are drawn against the study's mean.
    table = table[["best", "all", "low", "high"]].div(1 if are_shares else table["all"].abs(), axis=0) * 100
    labels = [chart_text(short_label(measure)) for measure in described]
    figure = go.Figure()
    figure.add_bar(
        y=labels,
        x=table["high"] - table["low"],
        base=table["low"],
        orientation="h",
        name="Middle half of the best",
        marker={"color": colours.ACCENT, "opacity": 0.25},
        hoverinfo="skip",
    )
    for column, name, colour in (
        ("all", "All sites", colours.CATEGORIES[1]),
        ("best", "Best tenth", colours.ACCENT),
    ):
        marker = {"color": colour, "size": 11, "symbol": "circle" if column == "best" else "diamond"}
        figure.add_scatter(
            y=labels, x=table[column], mode="markers", name=name, marker=marker, hovertemplate="%{x:.1f}%"
        )
    title = "% of the view" if are_shares else "% of the study's average"
    return figure.update_layout(xaxis_title=title, yaxis={"autorange": "reversed", "type": "category"})


def show_regions(found: WhatWorksResult) -> None:
    regions = remembered("Comparing the regions", lambda _: found.regions, found.study.key, found.goal)
    measure = found.goal.measure(found.study)
    st.subheader("By what dominates the view", anchor=False)
    for row in regions.itertuples():
        words = f"({row.sites:,} sites, scoring {measure.format(row.score)} on average). {row.advice}"
        st.markdown(f"**{plain(row.region)}** {plain(words)}")


def show_types(found: WhatWorksResult) -> None:
    strategies = remembered("Ranking the types", lambda _: found.types, found.study.key, found.goal)
    st.subheader("The street types that score best", anchor=False)
    for column, strategy in zip(st.columns(2), strategies, strict=False):
        with column:
            st.markdown(plain(strategy.sentence))
            show_sites(found.study, strategy.examples, columns=3)


study = start_study_page("Plan")
with st.container(horizontal=True, vertical_alignment="bottom", gap="medium"):
    goal = choose_goal(study)
found = remembered("Finding the best sites", lambda _: ss.what_works(study, goal=goal), study.key, goal)
mix = found.details
show_finding(mix.sentence(study.describe))
left, right = st.columns(2)
with left:
    sentence = "The average mix of the best tenth of the sites, beside that of all."
    show_chart(mix_chart(study, mix), sentence, key="mix", name="best_mix", height=380)
with right, explaining_errors():
    show_regions(found)
with explaining_errors():
    show_types(found)
st.caption(" ".join(found.notes))
