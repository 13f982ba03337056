"""Compare, ranking: a value, a range and a rank for each district or street."""

from typing import Literal

import numpy as np
import pandas as pd
import streamlit as st

import streetsense as ss
from streetsense.analysis import districts
from streetsense.analysis.ranking import Ranking
from streetsense.dashboard.charts.interval_chart import interval_chart
from streetsense.dashboard.charts.plotting import show_chart
from streetsense.dashboard.shell.access import is_owner
from streetsense.dashboard.shell.address import linked_choice
from streetsense.dashboard.shell.downloads import download_table
from streetsense.dashboard.shell.frame import (
    explaining_errors,
    show_finding,
    show_method,
    start_study_page,
    toolbar,
)
from streetsense.dashboard.shell.lacking import say_lacking
from streetsense.dashboard.shell.links import MOST_ROWS, map_address, point_links, show_places
from streetsense.dashboard.shell.pickers import choose_measure
from streetsense.dashboard.shell.remembering import remembered
from streetsense.dashboard.shell.text import chart_text, plain
from streetsense.errors import NotEnoughDataError
from streetsense.estimation.verdicts import BETTER, UNCLEAR, WORSE
from streetsense.estimation.wording import verdict_words
from streetsense.measures import Measure, colours
from streetsense.network.segments import study_network
from streetsense.study.store import Study

MOST_CHARTED = 18
# Of a longer ranking, the chart shows so many of the best, and fills up with the worst.
BEST_CHARTED = 6
# For the low and the high end of a measure that is no score.
NEUTRAL_ENDS = (colours.CATEGORIES[1], colours.CATEGORIES[0])
Opened = Literal["district", "segment", "site"]


def what_opens(study: Study, kind: str, places: districts.Places) -> tuple[Opened, pd.Series]:
    """What the map shows for each name: its district, or of a street the segment with the most sites."""
    if kind == "districts":
        return "district", pd.Series(places.names, places.names)
    network = study_network(study)
    sites = pd.DataFrame({"place": places.of_site, "row": network.of_site}).query("place >= 0 and row >= 0")
    if network.source == "sites" or sites.empty:
        first = study.sites["site"].groupby(places.of_site).first().drop(-1, errors="ignore")
        return "site", first.set_axis(np.take(places.names, first.index))
    fullest = sites.value_counts().reset_index().drop_duplicates("place")
    return "segment", network.segments["segment"].iloc[fullest["row"]].set_axis(
        np.take(places.names, fullest["place"])
    )


def show_ranking(ranking: Ranking, study: Study, opened: Opened, ids: pd.Series) -> None:
    rated = ranking.rated
    measure = ranking.measure
    shown = rated
    if len(rated) > MOST_CHARTED:
        shown = pd.concat([rated.head(MOST_CHARTED - BEST_CHARTED), rated.tail(BEST_CHARTED)])
    scale = colours.scale_for(measure, [0, 1])
    words = verdict_words(measure, ranking.than)
    below, above = (scale.palette[1], scale.palette[-2]) if measure.is_score else NEUTRAL_ENDS
    worse, better = (above, below) if measure.good == "low" else (below, above)
    palette = {words[WORSE]: worse, words[UNCLEAR]: colours.MISSING, words[BETTER]: better}
    means, lows, highs = (shown[name] * measure.shown_factor for name in ("mean", "low", "high"))
    names = [f"{rank}. {name}" for rank, name in zip(shown["rank"], shown["name"], strict=True)]
    figure = interval_chart(
        names,
        means,
        lows,
        highs,
        shown["standing"].map(words).fillna(words[UNCLEAR]),
        palette,
        line=ranking.reference * measure.shown_factor,
        ids=ids.reindex(shown["name"], fill_value=""),
    )
    figure.update_traces(meta=point_links(study, opened)).update_layout(xaxis_title=chart_text(measure.title))
    which = "Each one's" if len(shown) == len(rated) else "The two ends of the ranking: each one's"
    sentence = (
        f"{which} estimate and {ranking.range_words}. The line marks the {ranking.than} street. "
        "Where ranges overlap, the order could be chance."
    )
    show_chart(figure, sentence, key="ranking", name="ranking", table=shown, height=110 + 22 * len(shown))


def show_table(study: Study, table: pd.DataFrame, measure: Measure, opened: Opened, ids: pd.Series) -> None:
    shown = table.assign(**{name: table[name] * measure.shown_factor for name in ("mean", "low", "high")})
    names = {
        "name": "Name",
        "rank": "Rank",
        "mean": "Estimate",
        "low": "From",
        "high": "To",
        "verdict": "Verdict",
    }
    names |= {"sites": "Sites"} | ({"outings": "Outings"} if table["outings"].any() else {})
    number = "{:z.1f}" if measure.is_score or measure.shown_factor == 100 else "{:z.3g}"
    addresses = [
        map_address(study, **{opened: ids[name]}) if name in ids else ""
        for name in table["name"].head(MOST_ROWS)
    ]
    formats = dict.fromkeys(("Estimate", "From", "To"), number)
    show_places(shown[list(names)].rename(columns=names), addresses, formats=formats, height=540)


def show_places_ranked(study: Study, kinds: dict[str, str]) -> None:
    with toolbar():
        measure = study.describe(choose_measure(study, width=190))
        kind = linked_choice("By", kinds, key="places", width=130)
    show_method(
        "Each value is the mean of the map's segments, by their length. A street has the verdict of most of "
        "its length. A district has a test of its own, which allows for outings and for testing so many."
    )
    found = remembered(
        "Summing up the streets",
        lambda progress: ss.ranking(study, measure.column, kind=kind, progress=progress),
        study.key,
        kind,
        measure.column,
    )
    ranking = found.details
    opened, ids = remembered(
        "Finding them on the map", lambda _: what_opens(study, kind, ranking.places), study.key, kind
    )
    if ranking.rated.empty:
        raise NotEnoughDataError(f"{ranking.notes[0]} Add sites, or use larger areas.")
    show_finding(ranking.finding)
    chart_column, table_column = st.columns(2, gap="medium")
    with chart_column:
        show_ranking(ranking, study, opened, ids)
    with table_column:
        show_table(study, ranking.table.assign(verdict=ranking.words), measure, opened, ids)
    st.caption(plain(" ".join(ranking.notes)))
    download_table(lambda: found.table, f"by_{kind}")


study = start_study_page("Compare")
if news := st.session_state.pop("studies-news", None):
    st.success(plain(news))
if kinds := {kind: kind.capitalize() for kind in districts.place_kinds(study)}:
    show_places_ranked(study, kinds)
else:
    say_lacking(
        f"{study.name} has no districts or streets yet. They come from a file of boundaries or street "
        "centrelines, such as a city's open data portal offers."
    )
    if is_owner():
        # Imported here, because it brings every file reader with it.
        from streetsense.dashboard.forms.layer_upload import offer_layer

        with explaining_errors():
            offer_layer(study)
