"""Incidents: where streets look unsafe, where incidents are recorded, and where the two differ."""

import numpy as np
import pandas as pd
import streamlit as st

import streetsense as ss
from streetsense.analysis import looks_and_records as flags
from streetsense.dashboard.maps import lines
from streetsense.dashboard.maps.drawing import show_map, view_of
from streetsense.dashboard.maps.layers import MapLayer, context_layers
from streetsense.dashboard.maps.legends import category_legend
from streetsense.dashboard.panels.gallery import show_sites
from streetsense.dashboard.shell.address import link, linked_choice, linked_selection
from streetsense.dashboard.shell.downloads import download_table
from streetsense.dashboard.shell.frame import show_finding, show_method, start_study_page, toolbar
from streetsense.dashboard.shell.links import map_address, show_link, show_places
from streetsense.dashboard.shell.pickers import choose_measure
from streetsense.dashboard.shell.remembering import remembered
from streetsense.dashboard.shell.text import plain
from streetsense.dashboard.workspace.sources import segment_names_of
from streetsense.measures.colours import rgb
from streetsense.measures.incidents import column_of, heading, label_of
from streetsense.network.incidents import amount, incident_labels
from streetsense.study.store import Study

COLOURS = {
    flags.BOTH: "#3b0f50",
    flags.LOOKS_ONLY: "#e69f00",
    flags.RECORDS_ONLY: "#2b8fd0",
    flags.NEITHER: "#9aa3a3",
}
MOST_LISTED = 8
MOST_PHOTOS = 3
MAP_WIDTH = 720
MAP_HEIGHT = 500


def flag_layers(study: Study, found: flags.LooksAndRecords) -> list[MapLayer]:
    rows = found.rows
    measure = found.measure
    codes = pd.Index(list(COLOURS)).get_indexer(rows["flagged_by"])
    tips = [
        f"{measure.label} {measure.format(estimate)}\n{amount(count)} recorded, {amount(expected)} expected"
        for estimate, count, expected in rows[["estimate", "count", "expected"]].to_numpy()
    ]
    return lines.street_layers(study, rgb([*COLOURS.values()])[codes], tips, known=codes >= 0)


def show_segment(study: Study, found: flags.LooksAndRecords, row: int) -> None:
    network = lines.network_of(study)
    measure = found.measure
    looks = f"{measure.label}: {measure.format(found.rows['estimate'].iloc[row])}."
    st.markdown(
        f"**{plain(segment_names_of(study)[row])}.** {plain(looks)} {plain(found.incidents.sentence([row]))}"
    )
    sites = np.flatnonzero(network.of_site == row)
    show_sites(study, sites[:: len(sites) // MOST_PHOTOS or 1][:MOST_PHOTOS], columns=MOST_PHOTOS)
    show_link("Open on the map", map_address(study, segment=network.segments["segment"].iloc[row]))


def show_list(study: Study, found: flags.LooksAndRecords, flag: str) -> None:
    """Those that look worst, or else those with the most records beyond the expected."""
    rows = found.rows[found.rows["flagged_by"] == flag]
    measure = found.measure
    if rows.empty:
        st.caption("No segment is of this kind.")
        return
    looks = rows["estimate"] if measure.good == "high" else -rows["estimate"]
    order = looks if flag == flags.LOOKS_ONLY else rows["expected"] - rows["count"]
    rows = rows.loc[order.nsmallest(MOST_LISTED).index]
    table = {
        "Place": [segment_names_of(study)[row] for row in rows.index],
        measure.label: rows["estimate"].map(measure.format),
        "Recorded": rows["count"].map(amount),
        "Expected": rows["expected"].map(amount),
    }
    ids = lines.network_of(study).segments["segment"][rows.index]
    show_places(pd.DataFrame(table), [map_address(study, segment=segment) for segment in ids])


study = start_study_page("Compare")
labels = {label: heading(label) for label in incident_labels(study)}
label = None
with toolbar():
    directed = [c for c in study.measures if study.describe(c).good and not label_of(c)]
    column = choose_measure(study, among=directed, width=170)
    if labels:
        label = linked_choice("Incidents", labels, key="incidents", width=170)
result = remembered(
    "Counting incidents along the streets",
    lambda progress: ss.incidents(study, column, label=label, progress=progress),
    study.key,
    label,
    column,
)
found = result.details
ids = lines.network_of(study).segments["segment"]
show_finding(found.finding)
show_method(
    f"A segment looks poor if its estimate is among the worst {flags.POOR_SHARE:.0%} of those on this map. "
    "It has many records if its count is above that expected for its length and how busy it is, by more than "
    "chance would usually give. Neither is shown to cause the other."
)
chosen = linked_selection("segment", lambda segment: bool((ids == segment).any()), what="Segment")
row = None if chosen is None else int((ids == chosen).argmax())
map_column, side_column = st.columns([3, 2], gap="medium")
with map_column:
    show_map(
        [*context_layers(study), *flag_layers(study, found)],
        view_of(study.sites, width=MAP_WIDTH, height=MAP_HEIGHT),
        key="incidents",
        height=MAP_HEIGHT,
        on_click=lambda rows: link(segment=ids.iloc[rows[0]]),
        selected=None if row is None else lines.segment_shapes(study)[row],
    )
    counts = found.rows["flagged_by"].value_counts()
    category_legend(
        {f"{found.classes[flag]}: {counts.get(flag, 0):,}": colour for flag, colour in COLOURS.items()},
        title="Segments with photos",
    )
    if lines.network_of(study).source == "layer":
        show_link("See the counts on every street", map_address(study, colour=column_of(result.label)))
with side_column:
    if row is not None:
        show_segment(study, found, row)
    kinds = {flags.RECORDS_ONLY: "Records only", flags.LOOKS_ONLY: "Looks only", flags.BOTH: "Both"}
    flag = linked_choice("List", kinds, key="list", widget=st.segmented_control, required=True)
    st.caption(plain(f"{found.classes[flag]}. The most marked come first."))
    show_list(study, found, flag)
st.caption(plain(" ".join(result.notes)))
download_table(lambda: result.table, "incidents")
