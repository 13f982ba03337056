"""What a study covers: where, when, and what was skipped."""

import math

import numpy as np
import pandas as pd
import plotly.graph_objects as go
import streamlit as st

from streetsense.dashboard.charts.plotting import show_chart
from streetsense.dashboard.maps import layers
from streetsense.dashboard.maps.drawing import show_map, view_of
from streetsense.dashboard.maps.legends import category_legend
from streetsense.dashboard.shell.downloads import credit, download_table
from streetsense.dashboard.shell.links import open_site
from streetsense.dashboard.shell.loaders import cached
from streetsense.dashboard.shell.text import plain
from streetsense.study.partial import unread_sites
from streetsense.study.store import Study

_MAP_HEIGHT = 380
_SITE = "#0072b2"
_SCREENED = "#e69f00"
_UNREAD = "#c9ced1"
_GAPS = {"No photo": ("#8a9491", ("no imagery", "too close")), "Request failed": ("#882255", ("failed",))}
_MOST_GAPS_DRAWN = 10_000
_MOST_ROWS_SHOWN = 1_000


def show_coverage(study: Study) -> None:
    """A map of the sites and the gaps between them, beside the counts and the dates."""
    credit(study)
    left, right = st.columns([3, 2], gap="medium")
    with left:
        _show_sites(study)
    with right:
        with st.container(horizontal=True):
            st.metric("Sites", f"{len(study.sites):,}")
            if study.has_photos:
                st.metric("Usable photos", f"{study.sites['photos'].sum():,}")
            st.metric("Skipped", f"{len(study.skipped):,}")
        _show_dates(study)
        for line in study.info.settings.get("notes", ()):
            st.caption(plain(line))
        if study.info.credits:
            st.caption(plain(study.info.credits))


def show_skipped(study: Study) -> None:
    """For the owner only, since a manifest's rows can name the server's folders."""
    skipped = study.skipped
    if skipped.empty:
        st.caption("No file or row was skipped.")
        return
    reasons = skipped["reason"].value_counts()
    st.markdown(
        "\n".join(
            f"- {plain(reason[:1].upper() + reason[1:])}: {number:,}"
            for reason, number in reasons.head(8).items()
        )
    )
    shown = skipped[["file", "reason"]].head(_MOST_ROWS_SHOWN)
    st.dataframe(shown.set_axis(["What", "Why"], axis="columns"), hide_index=True)
    download_table(skipped, f"{study.name}_skipped", as_stored=True, label="Download the whole list")


def _show_sites(study: Study) -> None:
    is_empty = study.sites["photos"] == 0 if study.has_photos else np.zeros(len(study.sites), dtype=bool)
    is_unread = unread_sites(study)
    legend = {"Site": _SITE}
    kinds = np.zeros(len(study.sites), int)
    for label, colour, is_kind in (
        ("Every photo screened out", _SCREENED, np.asarray(is_empty) & ~is_unread),
        ("Not read yet", _UNREAD, is_unread),
    ):
        if is_kind.any():
            kinds[is_kind] = len(legend)
            legend[label] = colour
    drawn = [layers.category_layer(study, kinds, [*legend.values()], [*legend])]
    places = [study.sites[["lon", "lat"]]]
    if "lat" in study.skipped:
        for label, (colour, reasons) in _GAPS.items():
            gaps = study.skipped.loc[study.skipped["reason"].str.startswith(reasons), ["lon", "lat"]].dropna()
            if len(gaps):
                legend[label] = colour
                places.append(gaps)
                drawn.insert(0, _gap_layer(gaps, colour))
    view = view_of(pd.concat(places), height=_MAP_HEIGHT)
    show_map(
        [*layers.context_layers(study), *drawn],
        view,
        key="coverage",
        height=_MAP_HEIGHT,
        on_click=open_site(study),
    )
    category_legend(legend)


def _gap_layer(gaps: pd.DataFrame, colour: str) -> layers.MapLayer:
    return layers.dot_layer(gaps.iloc[:: math.ceil(len(gaps) / _MOST_GAPS_DRAWN)], colour, pixels=6)


@cached
def _dates(study: Study) -> pd.Series:
    dates = study.sites.get("date")
    return (
        dates.dropna()
        if dates is not None and dates.dtype.kind == "M"
        else pd.Series([], dtype="datetime64[s]")
    )


def _show_dates(study: Study) -> None:
    dates = _dates(study)
    if dates.empty:
        st.caption("The photos carry no dates." if study.has_photos else "The table has no dates.")
        return
    first, last = dates.min(), dates.max()
    span = f"in {first:%B %Y}" if f"{first:%Y%m}" == f"{last:%Y%m}" else f"from {first:%B %Y} to {last:%B %Y}"
    months = dates.dt.month.value_counts().reindex(range(1, 13), fill_value=0)
    names = pd.date_range("2001-01", periods=12, freq="MS").strftime("%b")
    bars = go.Bar(x=names, y=months, marker_color=_SITE, hovertemplate="Sites in %{x}: %{y:,}<extra></extra>")
    sentence = f"Sites with a date: {len(dates):,}, {span}. The bars show the time of year."
    show_chart(go.Figure(bars, {"yaxis_title": "Sites"}), sentence, key="dates", name="months", height=200)
