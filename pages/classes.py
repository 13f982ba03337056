"""Street types, score classes: what dangerous, neutral and safe streets look like."""

import numpy as np
import streamlit as st

from streetsense.analysis.descriptives import score_classes
from streetsense.dashboard.panels.gallery import show_sites
from streetsense.dashboard.panels.site_lists import list_sites, site_names
from streetsense.dashboard.shell.address import linked
from streetsense.dashboard.shell.downloads import download_table, page_credits
from streetsense.dashboard.shell.frame import settings, show_finding, show_method, start_study_page, toolbar
from streetsense.dashboard.shell.pickers import choose_measure
from streetsense.dashboard.shell.text import plain
from streetsense.errors import NotEnoughDataError
from streetsense.grammar import counted
from streetsense.measures import CLASS_BOUNDS
from streetsense.network.counting import counted_sites, left_out_notes

ACROSS = 6

study = start_study_page("Street types")
scores = [column for column in study.measures if study.describe(column).is_score]
if not scores:
    raise NotEnoughDataError(f"{study.name} has no scores from 0 to 10: they come from photos.")
with toolbar():
    measure = study.describe(choose_measure(study, label="Score", among=scores, width=150))
with settings():
    count = linked(
        st.slider,
        "Sites of each class",
        key="each",
        default=ACROSS,
        min_value=ACROSS,
        max_value=4 * ACROSS,
        step=ACROSS,
    )
show_method(
    "The classes are the Chengdu paper's. Examples are taken at even steps through each class, from its "
    "lowest score to its highest, and not picked by eye."
)

values = counted_sites(study)[measure.column].to_numpy(dtype=float)
classes = score_classes(values)
lower, upper = CLASS_BOUNDS
words = ["dangerous" if measure.column == "safe" else measure.low_word, "neutral", measure.high_word]
ranges = [f"below {lower:g}", f"{lower:g} to {upper:g}", f"above {upper:g}"]
sizes = np.bincount(classes[classes >= 0], minlength=3)
low, middle, high = (f"{size:,} {word}" for size, word in zip(sizes, words, strict=True))
show_finding(f"By their look, the sites of {study.name} class as {low}, {middle} and {high}.")

for code, (word, span, size) in enumerate(zip(words, ranges, sizes, strict=True)):
    st.markdown(f"**{word.capitalize()}**, {span}: {counted(int(size), 'site')}")
    if not size:
        continue
    members = np.flatnonzero(classes == code)
    rows = members[np.argsort(values[members])][
        np.linspace(0, size - 1, min(count, size)).round().astype(int)
    ]
    figures = [f"{value:.2f}" for value in values[rows]]
    if study.has_photos:
        captions = [
            f"{figure} · {name}" for figure, name in zip(figures, site_names(study, rows), strict=True)
        ]
        show_sites(study, rows, captions, columns=ACROSS)
    else:
        list_sites(study, rows, {measure.label: figures})
st.caption(plain(" ".join([*left_out_notes(study), page_credits()])))
table = study.sites[["site", "lat", "lon", measure.column]]
download_table(lambda: table.assign(score_class=np.take([*words, ""], classes)), "score_classes")
