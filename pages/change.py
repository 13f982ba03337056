"""Change: each segment between two surveys, with its photos."""

import streamlit as st

from streetsense.dashboard.change.choosing import start_change_page
from streetsense.dashboard.change.views import (
    show_answer,
    show_change_map,
    show_details,
    show_revisit,
)
from streetsense.dashboard.maps.lines import halo_layer
from streetsense.dashboard.maps.markers import ring_layers
from streetsense.dashboard.shell.address import link, linked_choice
from streetsense.dashboard.shell.text import plain
from streetsense.planning.change import showing

MOST_LISTED = 100

evaluation = start_change_page()[0].details
show_answer(evaluation)
ranked = showing.largest_changes(evaluation)
left, right = st.columns(2)
marks = []
with right:
    if len(ranked):
        listed = ranked[
            (ranked.reset_index().index < MOST_LISTED) | (ranked["segment"] == st.query_params.get("segment"))
        ]
        labels = {row.segment: f"{row.name}: {evaluation.signed(row.change)}" for row in listed.itertuples()}
        segment = linked_choice("Segment, with the clearest changes first", labels, key="segment")
        chosen = listed[listed["segment"] == segment].iloc[0]
        amount = evaluation.ranged(*chosen[["change", "low", "high"]])
        st.markdown(
            f"**{showing.STANDINGS[chosen['standing']]}:** {plain(amount)}. Revisits: {chosen['pairs']:,}."
        )
        if chosen["standing"] != chosen["verdict"]:
            st.caption("One range in twenty misses by chance, and this is one of many. Judge by the photos.")
        show_revisit(evaluation, showing.typical_revisit(evaluation, segment=chosen.name))
        shape = chosen["geometry"]
        marks = [halo_layer([shape])] if shape.length else ring_layers(shape.x, shape.y)
    if len(missed := showing.not_revisited(evaluation)):
        st.caption(plain(evaluation.missed))
        names = {"name": "Not revisited", "segments": "Segments", "length_m": "Metres"}
        st.dataframe(missed.round().rename(columns=names), hide_index=True, height=178)
with left:
    show_change_map(
        evaluation,
        under=marks,
        on_click=lambda row: link(segment=ranked["segment"][row]) if row in ranked.index else None,
        key="change",
    )
show_details(evaluation, evaluation.segments, "change")
