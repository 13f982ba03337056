"""Change: schemes against similar untreated streets."""

import numpy as np
import streamlit as st

from streetsense.dashboard.change.choosing import choose_schemes, start_change_page
from streetsense.dashboard.change.views import show_answer, show_change_map, show_details, show_revisit
from streetsense.dashboard.charts.interval_chart import interval_chart
from streetsense.dashboard.charts.plotting import show_chart
from streetsense.dashboard.maps.lines import halo_layer
from streetsense.dashboard.shell.address import link, linked_choice
from streetsense.dashboard.shell.text import chart_text
from streetsense.measures import colours
from streetsense.planning.change import showing

MOST_CHARTED = 30
KINDS = {"All together": colours.ACCENT, "One scheme": colours.MISSING}

evaluation = choose_schemes(*start_change_page()).details
show_answer(evaluation)
schemes = evaluation.schemes
found = evaluation.estimate
measured = schemes.query("pairs > 0")
labels = {int(scheme.Index): f"{scheme.rank}. {scheme.name}" for scheme in measured.itertuples()}


def open_scheme(segment: int) -> None:
    if (scheme := showing.scheme_on(evaluation, segment)) is not None:
        link(scheme=scheme)


left, right = st.columns(2)
with left:
    drawn = schemes.geometry[schemes.geom_type.str.contains("Line|Polygon")]
    show_change_map(
        evaluation, under=[halo_layer(drawn)] if len(drawn) else [], on_click=open_scheme, key="schemes"
    )
    st.caption("The schemes glow green.")
with right:
    charted = measured.head(MOST_CHARTED)
    numbers = np.vstack([(found.value, found.low, found.high), charted[["effect", "low", "high"]]])
    kinds = ["All together", *["One scheme"] * len(charted)]
    names = ["All together", *(labels[row] for row in charted.index)]
    values, lows, highs = numbers.T * evaluation.measure.shown_factor
    figure = interval_chart(names, values, lows, highs, kinds, KINDS, line=0)
    figure.update_layout(showlegend=False, xaxis_title=chart_text(evaluation.change_title))
    sentence = "Each effect against untreated streets, with its 95% range. One that crosses 0 may be chance."
    show_chart(figure, sentence, key="effects", height=90 + 22 * len(names), name="effects", table=schemes)
    if evaluation.surveys.before.study.has_photos and evaluation.surveys.after.study.has_photos:
        scheme = linked_choice("Photos of", labels, key="scheme")
        show_revisit(evaluation, showing.typical_revisit(evaluation, scheme=scheme))
show_details(evaluation, schemes, "schemes")
