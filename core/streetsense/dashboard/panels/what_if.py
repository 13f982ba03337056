"""Sliders on what is in view at one site, and what the driver models expect of the change."""

import streamlit as st

from streetsense.analysis.features import short_label
from streetsense.analysis.what_if import GoalModel, adjustable, what_if
from streetsense.dashboard.shell.remembering import wait_for_libraries
from streetsense.dashboard.shell.text import plain
from streetsense.study.store import Study

_SLIDERS = 6


def show_what_if(study: Study, model: GoalModel, row: int) -> None:
    """Sliders that start at the values of the site in this row."""
    site = study.sites.iloc[row]
    ranges = adjustable(model)
    ranges = ranges[site[ranges.index].notna()].head(_SLIDERS)
    if ranges.empty:
        st.info("This site has no element shares or other numbers to change.", icon=":material/info:")
        return
    sliders, outcome = st.columns([3, 2], gap="large")
    columns = sliders.columns(2, gap="medium")
    wanted = {}
    for position, (column, low, high) in enumerate(ranges.itertuples()):
        measure = study.describe(column)
        now, low, high = (float(value) * measure.shown_factor for value in (site[column], low, high))
        chosen = columns[position % 2].slider(
            plain(short_label(measure)),
            min(low, now),
            max(high, now),
            now,
            (max(high, now) - min(low, now)) / 100,
            format="%.1f%%" if measure.shown_factor == 100 else "%.3g",
            key=f"what-if-{study.key}-{row}-{column}",
        )
        if abs(chosen - now) > (high - low) * 1e-4:
            wanted[column] = chosen / measure.shown_factor

    if wanted:
        wait_for_libraries()
    result = what_if(model, site, wanted)
    goal = model.goal
    measure = model.goal.measure(study)
    score = model.goal.score(study.sites.iloc[[row]])[0]
    with outcome:
        st.metric(
            plain(f"Expected {measure.label.lower()}" if wanted else f"{measure.label} now"),
            measure.format(score + result.goal_change),
            f"{result.goal_change:+.2f}" if wanted else None,
            delta_color="off",
        )
        if wanted and len(result.changes) > 1:
            st.text(
                " · ".join(f"{study.describe(c).label} {change:+.2f}" for c, change in result.changes.items())
            )
        if result.reached < 1:
            st.warning(
                f"No street in this study looks like that, so this is the result {result.reached:.0%} of the "
                "way there.",
                icon=":material/straighten:",
            )
        error = sum(abs(goal.coefficients[column]) * part.mae for column, part in model.parts.items())
        st.caption(
            "The sliders span what this study has seen, and other elements give or take room in the view. "
            f"For a single site the model is out by about {error:.2g}, so read the result as a direction."
        )
