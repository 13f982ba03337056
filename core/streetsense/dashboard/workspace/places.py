"""The panel for the selected street, site or district."""

import math
from html import escape

import numpy as np
import pandas as pd
import streamlit as st
from numpy.typing import NDArray

from streetsense.dashboard.maps.lines import network_of
from streetsense.dashboard.panels.gallery import show_sites
from streetsense.dashboard.panels.readings import show_measures, show_scores
from streetsense.dashboard.panels.site_lists import site_names
from streetsense.dashboard.panels.site_panel import show_similar, show_site
from streetsense.dashboard.shell.address import link
from streetsense.dashboard.shell.links import anchor, show_places
from streetsense.dashboard.shell.pickers import PLACES
from streetsense.dashboard.shell.text import plain
from streetsense.dashboard.teach.findings import findings_line, show_findings
from streetsense.dashboard.workspace import overview, sources
from streetsense.dashboard.workspace.checking import offer_planning
from streetsense.dashboard.workspace.facts import show_facts
from streetsense.dashboard.workspace.left_out import show_segment_standing, show_site_standing
from streetsense.dashboard.workspace.selection import Selection, place_address
from streetsense.dashboard.workspace.sources import StreetValues
from streetsense.dashboard.workspace.strip import show_strip
from streetsense.estimation.wording import standing_words, verdict_sentence
from streetsense.grammar import counted
from streetsense.measures import Measure
from streetsense.study.store import Study

_SAMPLED_PHOTOS = 12
_MOST_AVERAGED = 200


def show_place(study: Study, measure: Measure, place: Selection, streets: StreetValues | None) -> None:
    """`streets` is None for a study whose sites stand alone."""
    if place.kind == "site":
        _show_site(study, measure, place)
    elif place.kind == "district":
        _show_district(study, measure, place, streets)
    elif streets:
        _show_street(study, measure, place, streets)


def _show_heading(name: str, line: str) -> None:
    """`line` is HTML."""
    with st.container(gap=None):
        with st.container(horizontal=True, vertical_alignment="center", wrap=False):
            st.subheader(plain(name), anchor=False)
            st.button(
                "Close", icon=":material/close:", type="tertiary", on_click=link, kwargs=dict.fromkeys(PLACES)
            )
        st.html(f'<div class="ss-table">{line}</div>')


def _show_site(study: Study, measure: Measure, place: Selection) -> None:
    network = network_of(study)
    row = int(network.of_site[place.row])
    is_alone = row >= 0 and network.is_lone[row]
    line = escape(f"{measure.label} {measure.format(study.sites[measure.column].iloc[place.row])}.")
    if row >= 0 and not is_alone:
        address = place_address("segment", network.segments["segment"].iloc[row])
        line += f" {anchor('Its street', address)} has its findings."
    if is_alone:
        line += f" <strong>{escape(findings_line(study, row))}</strong>"
    [name] = site_names(study, [place.row])
    _show_heading(name if is_alone else f"A site: {name}", line)
    if row >= 0:
        offer_planning(
            study, np.array([row]), "Add to the plan" if is_alone else "Add its street to the plan"
        )
    is_left_out = bool(network.site_left_out.iloc[place.row])
    if is_left_out:
        show_site_standing(study, place.row)
    show_site(study, place.row, measure.column)
    if is_alone:
        show_facts(study, row)
        show_findings(study, row)
    if not is_left_out:
        show_site_standing(study, place.row)


def _show_street(study: Study, measure: Measure, place: Selection, streets: StreetValues) -> None:
    network = network_of(study)
    segment = network.segments.iloc[place.row]
    own = streets.rows.iloc[place.row]
    facts = [
        f"{segment['length_m']:,.0f} m" if segment["length_m"] else "",
        segment["road_class"].replace("_", " "),
        counted(int(own["sites"]), "site"),
        counted(int(own["outings"]), "outing") if own.get("outings") else "",
    ]
    if segment["left_out"]:
        answer = f"Left out: {segment['left_out']}."
        line = f"<strong>{escape(answer)}</strong> It counts in no score, plan or report."
        size = " · ".join(filter(None, facts[:2]))
        _show_heading(sources.segment_names_of(study)[place.row], f"{line}<br>{escape(size)}")
        show_segment_standing(study, place.row)
        return
    answer = "No data."
    meaning = "No site counts here."
    if own["sites"]:
        answer = f"{_with_range(measure, *own[['estimate', 'low', 'high']])}."
        meaning = "A plain mean."
    if own["sites"] and own["standing"]:
        meaning = verdict_sentence(own["standing"], own["evidence"], measure)
    typical = f"The typical street has {measure.format(streets.typical)}."
    line = f"<strong>{escape(answer)}</strong> {escape(typical)} {escape(meaning)}"
    if found := findings_line(study, place.row):
        line += f"<br><strong>{escape(found)}</strong>"
    name = sources.segment_names_of(study)[place.row]
    _show_heading(name, f"{line}<br>{escape(' · '.join(filter(None, facts)))}")
    offer_planning(study, np.array([place.row]))
    sites = np.flatnonzero(network.of_site == place.row)
    tab = _choose_tab(study, sites, "This street" if segment["name"] else "")
    if tab == "This street":
        _show_rest_of_street(study, measure, streets, place.row)
    elif tab == "Summary":
        # The findings come first, so that they start in sight on a laptop.
        findings, photos, suggestions = (st.container(gap="xsmall") for _ in range(3))
        with photos:
            show_strip(study, measure, place.row, streets.typical)
            show_facts(study, place.row)
        with findings:
            show_findings(study, place.row, suggestions_in=suggestions)
        scores = {
            f"{column}{suffix}": rows[part].iloc[place.row]
            for column, rows in (sources.street_scores(study) if len(sites) else {}).items()
            for suffix, part in (("", "estimate"), ("_low", "low"), ("_high", "high"))
        }
        show_scores(pd.Series(scores, dtype=float))
        if own["sites"]:
            st.caption("Each range holds the street's true value 8 times in 10.")
        show_segment_standing(study, place.row)
    else:
        _show_other_tab(study, measure, sites, tab)


def _show_rest_of_street(study: Study, measure: Measure, streets: StreetValues, row: int) -> None:
    segments = network_of(study).segments
    names = sources.segment_names_of(study)
    is_part = segments["street"] == segments["street"].iloc[row]
    parts = segments[is_part].join(streets.rows[["estimate", "standing"]])
    parts = parts.sort_values("estimate", ascending=measure.good != "low")
    table = {
        "Segment": [f"{names[at]} (this one)" if at == row else names[at] for at in parts.index],
        "Value": parts["estimate"].map(measure.format),
        "Verdict": parts["standing"].map(standing_words(measure)),
    }
    show_places(pd.DataFrame(table), [place_address("segment", name) for name in parts["segment"]])


def _show_district(study: Study, measure: Measure, place: Selection, streets: StreetValues | None) -> None:
    districts = sources.districts_of(study, measure.column)
    network = network_of(study)
    own = districts.table.iloc[place.row]
    is_inside = districts.of_site == place.row
    answer = f"{_with_range(measure, *own[['mean', 'low', 'high']])}. {own['words']}."
    facts = f"{counted(int(own['sites']), 'site')}. The range is a 95% one."
    _show_heading(place.name, f"<strong>{escape(answer)}</strong><br>{facts}")
    # A segment is in the district that holds most of its sites.
    among = sources.group_means(is_inside.astype(float), network.of_site, len(network.segments)) > 0.5
    if streets and measure.good:
        worse = overview.clearly_worse(study, streets, among).index.to_numpy()
        offer_planning(study, worse, f"Add its {counted(len(worse), 'worse segment')} to the plan")
    sites = np.flatnonzero(is_inside)
    if (tab := _choose_tab(study, sites)) != "Summary":
        _show_other_tab(study, measure, sites, tab)
        return
    _show_sample(study, measure, sites, 2)
    lines = overview.worst_streets(study, measure, streets, among) if streets else {}
    found = overview.commonest_findings(study, among, linked=streets is not None)
    overview.show_lines(lines | {"Commonest findings": found})


def _with_range(measure: Measure, value: float, low: float, high: float) -> str:
    span = "" if pd.isna(low) else f" ({measure.format(low)} to {measure.format(high)})"
    return f"{measure.label} {measure.format(value)}{span}"


def _choose_tab(study: Study, sites: NDArray[np.intp], extra: str = "") -> str:
    names = ["Summary"]
    if study.has_photos and len(sites):
        names += ["Photos", "Similar"]
    if extra:
        names.append(extra)
    if not study.has_photos and len(sites):
        names.append("Measures")
    tabs = st.tabs(names, key="place-tab", on_change="rerun")
    return next((name for name, tab in zip(names, tabs, strict=True) if tab.open), names[0])


def _show_other_tab(study: Study, measure: Measure, sites: NDArray[np.intp], tab: str) -> None:
    if tab == "Photos":
        _show_sample(study, measure, sites, _SAMPLED_PHOTOS)
    elif tab == "Measures":
        means = study.sites[study.measures].iloc[sites].mean()
        show_measures(means, [study.describe(name) for name in study.measures])
    elif len(photos := np.flatnonzero(np.isin(study.photo_sites, sites) & study.photo_facts["included"])):
        embeddings = study.embeddings[photos[:: math.ceil(len(photos) / _MOST_AVERAGED)]]
        show_similar(study, embeddings, measure.column, columns=2, besides=sites)


def _show_sample(study: Study, measure: Measure, sites: NDArray[np.intp], count: int) -> None:
    """Photos spread evenly over the place's values, so that neither its worst nor its best speaks for it."""
    values = pd.Series(sources.values_of(study, measure.column)[sites], sites).dropna().sort_values()
    if study.has_photos and len(values):
        chosen = values.iloc[np.unique(((np.arange(count) + 0.5) * len(values) / count).astype(int))]
        captions = [f"{measure.label} {measure.format(value)}" for value in chosen]
        show_sites(study, chosen.index, captions, columns=2)
