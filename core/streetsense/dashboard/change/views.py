"""The map of change, a revisit's two photos, and what goes under both."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd
import streamlit as st

from streetsense.dashboard.maps.drawing import show_map, view_of
from streetsense.dashboard.maps.layers import STREETS, MapLayer, context_layers, measure_layer
from streetsense.dashboard.maps.legends import line_legend, scale_legend
from streetsense.dashboard.maps.lines import line_layers, segment_shapes, street_layers
from streetsense.dashboard.maps.theme import map_colours
from streetsense.dashboard.panels.gallery import show_photos
from streetsense.dashboard.panels.report_downloads import offer_document
from streetsense.dashboard.shell.downloads import download_table
from streetsense.dashboard.shell.frame import show_finding
from streetsense.dashboard.shell.text import plain
from streetsense.measures import Measure
from streetsense.planning.change import showing
from streetsense.planning.change.evaluation import Evaluation
from streetsense.report.document import Document
from streetsense.report.linked_photos import are_only_linked
from streetsense.report.maps.legends import LINE_EDGE

_MAP_WIDTH = 600
_MAP_HEIGHT = 420
_RIM_PIXELS = 7.5


def show_answer(evaluation: Evaluation) -> None:
    """The finding, and under it what must not be missed."""
    show_finding(evaluation.finding)
    if evaluation.warning:
        st.info(plain(evaluation.warning), icon=":material/science:")


def show_change_map(
    evaluation: Evaluation, *, under: Sequence[MapLayer], on_click: Callable[[int], None], key: str
) -> None:
    """Segments by their change. A click gives a segment's row in the network."""
    study = evaluation.revisits.street_study
    network = evaluation.revisits.network
    scale = showing.change_scale(evaluation)
    rows = evaluation.changes.segments.reindex(range(len(network.segments)))
    measure = Measure("change", evaluation.change_title, "", "")
    factor = evaluation.measure.shown_factor
    changes = rows["change"] * factor
    scale = replace(scale, low=scale.low * factor, high=scale.high * factor)
    if network.source == "sites":
        layers = [measure_layer(study, changes, measure, scale)]
    else:
        words = rows["standing"].map(showing.STANDINGS).fillna("")
        tips = [
            f"{evaluation.ranged(*numbers)}\n{said}" if said else ""
            for numbers, said in zip(rows[["change", "low", "high"]].to_numpy().tolist(), words, strict=True)
        ]
        edges = np.where(rows["verdict"].isin(["rose", "fell"]), "worse", "")
        is_known = rows["change"].notna().to_numpy()
        # No change is nearly white, and without a rim would be lost among the streets that have no data.
        rims = line_layers(segment_shapes(study)[is_known], LINE_EDGE, pixels=_RIM_PIXELS)
        layers = [*rims, *street_layers(study, scale.rgb(changes), tips, known=is_known, verdicts=edges)]
    view = view_of(evaluation.pairs, width=_MAP_WIDTH, height=_MAP_HEIGHT)
    drawn = [*context_layers(study), *under, *layers]
    show_map(drawn, view, key=key, height=_MAP_HEIGHT, on_click=lambda found: on_click(int(found[0])))
    scale_legend(scale, measure, missing="Not revisited" if network.source == "sites" else "")
    if network.source != "sites":
        line_legend(
            {
                "Clear change": (scale.palette[3], "edged"),
                "Not revisited": (map_colours()[STREETS], "hairline"),
            }
        )


def show_revisit(evaluation: Evaluation, pair: int) -> None:
    """Its two photos side by side, if both surveys have photos."""
    surveys = (evaluation.surveys.before, evaluation.surveys.after)
    if photos := showing.revisit_photos(evaluation, pair):
        for column, survey, (row, caption) in zip(st.columns(2, gap="xsmall"), surveys, photos, strict=True):
            with column:
                show_photos(survey.study, [row], [caption], columns=1)


def show_details(evaluation: Evaluation, table: pd.DataFrame, name: str) -> None:
    """The downloads, the figures behind the finding, and its limits."""

    def report(fetch_photos: bool) -> Document:
        from streetsense.report.evaluation import evaluation_report

        return evaluation_report(evaluation, fetch_photos=fetch_photos)

    study = evaluation.surveys.before.study
    photos = showing.revisit_photos(evaluation, 0)
    with st.container(horizontal=True):
        offer_document(
            report, "evaluation", has_linked_photos=are_only_linked(study, [row for row, _ in photos[:1]])
        )
        download_table(table, name, label="Map layer")
    for line in evaluation.account:
        st.markdown(plain(line))
    for note in evaluation.notes:
        st.caption(plain(note))
