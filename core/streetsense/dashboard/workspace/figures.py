"""What is folded away under the map: scores by kind of street, every measure in figures, screened photos."""

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
import streamlit as st

import streetsense as ss
from streetsense.analysis.descriptives import descriptives, score_classes
from streetsense.dashboard.charts.histogram import show_histogram
from streetsense.dashboard.maps.legends import category_legend
from streetsense.dashboard.panels.screened import show_screened
from streetsense.dashboard.shell.downloads import download_table
from streetsense.dashboard.shell.frame import show_finding
from streetsense.dashboard.shell.loaders import cached
from streetsense.dashboard.shell.remembering import remembered
from streetsense.dashboard.shell.text import plain
from streetsense.dashboard.workspace.painting import class_colours, measure_scale
from streetsense.dashboard.workspace.sources import values_of
from streetsense.errors import NotEnoughDataError
from streetsense.measures import Measure
from streetsense.network.counting import counted_sites
from streetsense.study.store import Study

if TYPE_CHECKING:
    from streetsense.network.groups import Grouping


def show_folds(study: Study, measure: Measure) -> None:
    """Each is worked out only while it is open."""
    folds = {
        "By road class": lambda: _show_groups(study, measure, "road_class"),
        "In low-income areas and others": lambda: _show_groups(study, measure, "income"),
        "Every measure in figures": lambda: _show_descriptives(study, measure),
    } | ({"Screened photos": lambda: show_screened(study)} if study.has_photos else {})
    for title, show in folds.items():
        if (fold := st.expander(title, key=f"fold-{title}", on_change="rerun")).open:
            with fold:
                show()


def _show_groups(study: Study, measure: Measure, by: "Grouping") -> None:
    try:
        found = remembered(
            "Summing up the streets",
            lambda progress: ss.streets_by(study, by, measure.column, progress=progress),
            study.key,
            by,
            measure.column,
        )
    except NotEnoughDataError as error:
        st.info(plain(error))
        return
    table = found.table
    show_finding(found.details.finding)
    gaps = table[["gap", "gap_low", "gap_high"]].map(measure.format)
    gap_ranges = gaps["gap"] + " (" + gaps["gap_low"] + " to " + gaps["gap_high"] + ")"
    shown = {
        "Streets": table["group"].str.replace("_", " ").str.capitalize(),
        "Mean": table["mean"].map(measure.format),
        "Gap to the others (95% range)": gap_ranges.where(table["gap"].notna(), ""),
        "Beside the others": found.details.sides,
        "Kilometres": (table["length_m"] / 1000).round(1),
        "Sites": table["sites"],
        "Outings": table["outings"],
    }
    st.dataframe(pd.DataFrame(shown), hide_index=True)
    st.caption(plain(" ".join(found.notes)))
    download_table(table, f"by-{by.replace('_', '-')}", small=True)


def _show_descriptives(study: Study, measure: Measure) -> None:
    values = values_of(study, measure.column)
    scale = measure_scale(study, measure.column)
    if len(values := values[np.isfinite(values)]):
        show_histogram(values, measure, scale)
    if measure.is_score and len(values):
        shares = np.bincount(score_classes(values), minlength=3) / len(values)
        classes = zip(class_colours(measure, scale).items(), shares, strict=True)
        category_legend({f"{name}: {share:.0%}": colour for (name, colour), share in classes})
    st.dataframe(_descriptives(study), hide_index=True)


@cached
def _descriptives(study: Study) -> pd.DataFrame:
    table = descriptives(counted_sites(study), study.measures)
    rows = [
        (measure.title, int(row["count"]), *(measure.format(value) for value in row.iloc[1:]))
        for measure, (_, row) in zip(map(study.describe, table.index), table.iterrows(), strict=True)
    ]
    return pd.DataFrame(rows, columns=["Measure", "Sites", "Mean", "SD", "Lowest", "Median", "Highest"])
