"""Score a photo: uploads, scored as the chosen study's own photos were."""

from itertools import groupby
from operator import attrgetter

import numpy as np
import pandas as pd
import plotly.graph_objects as go
import streamlit as st

import streetsense as ss
from streetsense.api.photos import PhotosResult
from streetsense.building.reading import PhotoResult
from streetsense.dashboard.charts.plotting import show_chart
from streetsense.dashboard.panels.before_after import shots_of, show_before_and_after
from streetsense.dashboard.panels.gallery import figure, image_tile, show_figures, show_photos
from streetsense.dashboard.panels.readings import (
    ordinal,
    photo_sentence,
    show_class_legend,
    show_elements,
    show_findings,
    show_measures,
    show_pictures,
    show_scores,
)
from streetsense.dashboard.panels.site_lists import site_names
from streetsense.dashboard.panels.site_panel import as_ordinals, explain_scores, ranks_in, show_similar
from streetsense.dashboard.panels.uploads import Upload, offer_to_keep, upload_photos
from streetsense.dashboard.shell.access import is_owner
from streetsense.dashboard.shell.address import linked_choice, linked_tabs
from streetsense.dashboard.shell.downloads import download_table, say_whose_view
from streetsense.dashboard.shell.frame import (
    explaining_errors,
    show_finding,
    show_method,
    start_study_page,
    toolbar,
)
from streetsense.dashboard.shell.text import plain
from streetsense.measures import CATALOGUE, DIMENSIONS, INDICES, LOW_LEVEL, MAIN_DIMENSIONS, STREET_FORM
from streetsense.measures.colours import CATEGORIES
from streetsense.network.counting import left_out_reasons
from streetsense.perception.before_after import Shot
from streetsense.perception.fitting.criteria import MATCH_PERCENTILE
from streetsense.perception.scoring import KNN, SCORERS
from streetsense.study.audit import found_in
from streetsense.study.store import Study

MOST_PICTURED = 12


def read_files(uploads: list[Upload]) -> list[PhotoResult]:
    """A panorama's views come together again, as one file."""
    by_file = groupby(uploads, key=attrgetter("source"))
    return [PhotoResult(source, [upload.view for upload in views]) for source, views in by_file]


def show_verdict(found: PhotosResult, number: int) -> None:
    row = found.table.iloc[number]
    if row["unfamiliar"]:
        st.warning(
            "This does not look like the street photos that people rated, so it gets no score. "
            "Try an outdoor photo that looks along a street.",
            icon=":material/help:",
        )
        return
    if row["screen"]:
        st.warning(
            plain(f"Take these scores with care. A study would screen this photo out: {row['screen']}.")
        )
    if study := found.scoring.study:
        show_scores(row, as_ordinals(found.percentiles.iloc[number]))
        explain_scores(row, study)
    else:
        show_scores(row)
        explain_scores(row, None)
        st.caption("The chosen study was scored another way, so the photo has no rank in it.")
    ranks = ", ".join(f"{d} {ordinal(row[f'{d}_percentile'])}" for d in MAIN_DIMENSIONS)
    st.caption(f"Percentiles among all the rated streets: {ranks}.")
    show_findings(row)


def show_criteria(found: PhotosResult, number: int) -> None:
    matches = found.criteria(number).query("matches")
    st.caption(
        f"The safety criteria that this photo fits better than {MATCH_PERCENTILE:.0f}% of rated streets do. "
        "They describe the photo; the score is not made from them."
    )
    headings = {True: "Signs of a safe street", False: "Signs of an unsafe street"}
    for column, (raises, heading) in zip(st.columns(2), headings.items(), strict=True):
        lines = [f"- {plain(sign)}" for sign in matches["criterion"][matches["raises"] == raises]]
        column.markdown(f"**{heading}**\n\n" + ("\n".join(lines) or "None stands out."))


def show_methods(found: PhotosResult, number: int) -> None:
    rated = found.scoring.anchors.rated
    dimension = linked_choice("Score", {d: d.capitalize() for d in rated}, key="dimension", width=200)
    curves = found.by_method(number, of=dimension)
    lines = [
        go.Scatter(
            x=[str(k) for k in curves.index],
            y=scores.tolist(),
            name=SCORERS[scorer],
            mode="lines+markers" if scorer == KNN else "lines",
            line={"color": colour, "dash": dash},
            hovertemplate="%{y:.1f}",
        )
        for (scorer, scores), colour, dash in zip(
            curves.items(), CATEGORIES, ("solid", "dash", "dot"), strict=False
        )
    ]
    axes = {
        "xaxis": {
            "title": "K, the number of similar rated photos averaged (the paper uses 10)",
            "type": "category",
        },
        "yaxis": {"title": CATALOGUE[dimension].title, "range": (0, 10)},
    }
    sentence = (
        "This photo's score by each method. Only K-NN depends on K; where they agree, trust the score more."
    )
    show_chart(go.Figure(lines, axes), sentence, key="methods", name="methods", height=360)


def show_photo(upload: Upload, found: PhotosResult, number: int, study: Study) -> None:
    row = found.table.iloc[number]
    if not row["unfamiliar"]:
        show_finding(photo_sentence("This photo", row))
    pictures, verdict = st.columns(2, gap="medium")
    photo, readings = pictures.columns([7, 3], gap="xsmall")
    with photo:
        show_figures([figure(image_tile(upload.image), upload.name)], columns=1)
    with verdict:
        show_verdict(found, number)
    if row["unfamiliar"]:
        return
    with readings:
        show_pictures(
            {"class_map": upload.view.class_map, "saliency": upload.view.saliency}, upload.image, columns=1
        )
    with pictures:
        show_class_legend(row)
    names = ["Elements", "Safety criteria", "Similar places", "Scoring methods"]
    if is_owner():
        names.append("Keep it")
    elements, criteria, similar, methods, *keep = linked_tabs(names, key="detail")
    if elements.open:
        indices, shares = elements.columns([3, 2], gap="medium")
        with indices:
            show_measures(
                row, [CATALOGUE[name] for name in (*INDICES, *STREET_FORM, *LOW_LEVEL) if name in row]
            )
        with shares:
            show_elements(row)
    elif criteria.open:
        with criteria:
            show_criteria(found, number)
    elif similar.open:
        with similar, explaining_errors():
            show_similar(study, upload.view.embedding, study.measures[0], columns=4)
    elif methods.open:
        with methods:
            show_methods(found, number)
    else:
        with keep[0], explaining_errors():
            offer_to_keep(upload)


def show_panoramas(shots: list[Shot]) -> None:
    for shot in (shot for shot in shots if len(shot.table) > 1):
        usable = shot.table[shot.table["screen"] == ""]
        means = ", ".join(f"{d} **{usable[d].mean():.1f}**" for d in MAIN_DIMENSIONS)
        overall = f"{means} (the mean of {len(usable)} views)" if len(usable) else "no view passes the screen"
        st.markdown(f"{plain(shot.name)}, all round: {overall}.")


def show_all(uploads: list[Upload], table: pd.DataFrame) -> None:
    if len(scored := table.dropna(subset="safe").sort_values("safe")) > 1:
        low, high = (f"{row['file']} ({row['safe']:.1f})" for _, row in scored.iloc[[0, -1]].iterrows())
        show_finding(f"Of {len(scored)} scored photos, {low} looks least safe and {high} safest.")
    shown = table[["file", *DIMENSIONS, "screen"]]
    headings = {"file": "Photo", "screen": "Quality screen"} | {
        d: st.column_config.NumberColumn(CATALOGUE[d].title, format="%.1f") for d in DIMENSIONS
    }
    st.dataframe(shown, hide_index=True, column_config=headings, placeholder="–")
    show_figures(
        [figure(image_tile(upload.image), upload.name) for upload in uploads[:MOST_PICTURED]], columns=6
    )


def show_example(study: Study) -> None:
    """Until there is an upload: of the study's photos, the one with the most findings."""
    photos = study.photos
    is_left_out = np.isin(study.photo_sites, left_out_reasons(study).index)
    usable = np.flatnonzero(photos["included"] & photos["safe"].notna() & ~is_left_out)
    if not len(usable):
        return
    audit = study.audit.iloc[usable] if study.has_findings else None
    number = 0 if audit is None else int(found_in(audit).sum(axis=1).argmax())
    row = int(usable[number])
    values = photos.iloc[row] if audit is None else pd.concat([photos.iloc[row], audit.iloc[number]])
    show_finding(photo_sentence(f"For example, this photo of {study.name}", values))
    picture, verdict = st.columns([2, 3], gap="medium")
    with picture:
        show_photos(study, [row], site_names(study, study.photo_sites[[row]]), columns=1)
        show_class_legend(values)
    with verdict:
        show_scores(values, ranks_in(study, values))
        explain_scores(values, study)
        if audit is not None:
            show_findings(values)


study = start_study_page("Score a photo")
show_method("A photo is scored as the chosen study's own were, and ranked among its sites.")
uploads = upload_photos(
    "A photo taken along a street by day, or two to compare, such as a before and after", key="uploads"
)
if not uploads:
    st.caption("Photos are not kept unless you add one to a study. The first use downloads a 600 MB model.")
    if study.has_photos:
        show_example(study)
    st.stop()

found = ss.score_photos(read_files(uploads), like=study)
say_whose_view(found.whose_view, *found.scoring.anchors.cautions)
table = found.table.drop(columns="geometry").assign(file=[upload.name for upload in uploads])
shots = shots_of(uploads, table)
number = 0
for note in found.notes:
    st.caption(plain(note))
with toolbar():
    download_table(table, "scores", key="scores-download", placed=False)
show_panoramas(shots)
if len(uploads) > 1:
    views = ["All photos", "Compare two", "One by one"] if len(shots) > 1 else ["All photos", "One by one"]
    # Uploads are in no address, so neither is the choice among them.
    view = st.segmented_control(
        "Show",
        views,
        default="Compare two" if len(shots) == 2 else "All photos",
        required=True,
        key=f"uploads-as-{len(shots)}",
        persist_state="session",
    )
    if view == "All photos":
        show_all(uploads, table)
        st.stop()
    if view == "Compare two":
        show_before_and_after(shots, study)
        st.stop()
    number = st.selectbox("Photo", range(len(uploads)), format_func=lambda i: uploads[i].name, width=360)
show_photo(uploads[number], found, number, study)
