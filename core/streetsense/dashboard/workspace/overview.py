"""The panel while nothing is selected: the city in five lines."""

from html import escape

import numpy as np
import pandas as pd
import streamlit as st
from numpy.typing import NDArray

from streetsense.dashboard.maps.lines import network_of
from streetsense.dashboard.panels.site_lists import site_names
from streetsense.dashboard.shell.address import address_of
from streetsense.dashboard.shell.links import anchor
from streetsense.dashboard.shell.text import plain
from streetsense.dashboard.teach.findings import findings_of
from streetsense.dashboard.workspace.left_out import left_out_line
from streetsense.dashboard.workspace.selection import place_address
from streetsense.dashboard.workspace.sources import (
    StreetValues,
    segment_names_of,
    values_of,
    walked_segments,
)
from streetsense.grammar import counted
from streetsense.inspection.findings import problem_labels
from streetsense.measures import Measure
from streetsense.study.partial import is_partial
from streetsense.study.store import Study

_NAMED = 3


def show_overview(study: Study, measure: Measure, streets: StreetValues | None) -> None:
    """`streets` is None for a study whose sites stand alone."""
    values = values_of(study, measure.column)
    everywhere = np.ones(len(network_of(study).segments), bool)
    show_lines(
        {
            "Coverage": _coverage(study, values, streets),
            **left_out_line(study),
            "Typical": _typical(measure, values, streets),
            **(
                worst_streets(study, measure, streets, everywhere)
                if streets
                else _worst_sites(study, measure)
            ),
            "Commonest findings": commonest_findings(study, everywhere, linked=streets is not None),
            **({"Outings": escape(" ".join(streets.notes))} if streets and streets.notes else {}),
            "Next step": _next_step(study, streets),
        }
    )
    wanted = "photos, scores and findings" if study.has_photos else "values"
    st.caption(plain(f"Click the map to see a place's {wanted}. {measure.meaning}"))


def show_lines(lines: dict[str, str]) -> None:
    """Lines of HTML, each under a small heading."""
    items = "".join(
        f'<dt style="font-size:.8rem;font-weight:600;opacity:.75">{escape(term)}</dt>'
        f'<dd style="margin:0 0 .7rem;line-height:1.4">{line}</dd>'
        for term, line in lines.items()
    )
    st.html(f'<dl class="ss-table" style="margin:0;padding:0;font-size:1rem">{items}</dl>')


def clearly_worse(study: Study, streets: StreetValues, among: NDArray[np.bool_]) -> pd.DataFrame:
    """The walkable segments with that verdict: `segment`, `street` and `estimate`."""
    is_worse = among & walked_segments(study) & (streets.rows["verdict"] == "worse").to_numpy()
    return (
        network_of(study).segments[["segment", "street"]].assign(estimate=streets.rows["estimate"])[is_worse]
    )


def worst_streets(
    study: Study, measure: Measure, streets: StreetValues, among: NDArray[np.bool_]
) -> dict[str, str]:
    """A line for `show_lines`. Only a verdict allows for having picked the worst of many."""
    term, word = ("Worst streets", "worse") if measure.good else ("Lowest streets", "lower")
    worse = clearly_worse(study, streets, among).sort_values("estimate", ascending=measure.good != "low")
    if worse.empty:
        return {term: escape(streets.caveat) or f"No walkable street is clearly {word} than typical."}
    named = worse.drop_duplicates("street").head(_NAMED)
    names = segment_names_of(study)
    links = ", ".join(
        f"{anchor(names[row], place_address('segment', segment))}&nbsp;({measure.format(value)})"
        for row, segment, value in named[["segment", "estimate"]].itertuples()
    )
    total = counted(len(worse), "walkable segment")
    if among.all():  # The link opens the whole study's, which would belie a district's count.
        total = anchor(total, address_of("map", show="streets", verdict="worse"))
    return {term: f"{links}. Clearly {word} than typical: {total}."}


def commonest_findings(study: Study, among: NDArray[np.bool_], *, linked: bool) -> str:
    """A line for `show_lines`. A whole study's finding leads to its sites, or streets if `linked`."""
    found = findings_of(study)
    labels = problem_labels(study)
    counts = found["finding"][found["counts"] & (among & walked_segments(study))[found["row"]]].value_counts()
    if counts.empty:
        return "None." if study.has_findings else "Findings need photos, and this study has none to read."
    parts = [
        (
            anchor(labels[name], address_of("map", show="streets" if linked else None, finding=name))
            if among.all()
            else escape(labels[name])
        )
        + f" ({counted(int(count), 'segment' if linked else 'site')})"
        for name, count in counts.head(_NAMED).items()
    ]
    return f"{', '.join(parts)}."


def _coverage(study: Study, values: NDArray[np.float64], streets: StreetValues | None) -> str:
    sites = counted(int(np.isfinite(values).sum()), "site")
    network = network_of(study)
    if streets is None:
        return f"{sites} with a value, and no streets to put them on."
    metres = network.segments["length_m"] * network.segments["walkable"]
    seen = metres[streets.rows["sites"] > 0].sum()
    alone = int(streets.rows["sites"][network.is_lone].sum())
    on_lines = counted(int(streets.rows["sites"].sum()) - alone, "site")
    rest = f" {counted(alone, 'site')} {'stands' if alone == 1 else 'stand'} alone." if alone else ""
    if network.source == "traced":
        return f"{on_lines} along {seen / 1000:,.1f} km of walkable street, traced from the photos.{rest}"
    share = seen / (metres.sum() or 1)
    return f"{on_lines} cover {share:.0%} of {metres.sum() / 1000:,.1f} km of walkable street.{rest}"


def _typical(measure: Measure, values: NDArray[np.float64], streets: StreetValues | None) -> str:
    unit, values = ("segments", streets.rows["estimate"].to_numpy()) if streets else ("sites", values)
    if not np.isfinite(values).any():
        return "Nothing here has a value."
    low, middle, high = np.percentile(values[np.isfinite(values)], [10, 50, 90])
    typical = escape(f"{measure.label} {measure.format(streets.typical if streets else middle)}")
    spread = escape(f"Eight {unit} in ten lie between {measure.format(low)} and {measure.format(high)}.")
    scale = " out of 10" if measure.is_score else ""
    return f"<strong>{typical}{scale}.</strong> {spread}"


def _worst_sites(study: Study, measure: Measure) -> dict[str, str]:
    values = pd.Series(values_of(study, measure.column)).dropna()
    worst = values.nlargest(_NAMED) if measure.good == "low" else values.nsmallest(_NAMED)
    names = site_names(study, worst.index)
    links = "; ".join(
        f"{anchor(name, place_address('site', site))} ({escape(measure.format(value))})"
        for name, site, value in zip(names, study.sites["site"].iloc[worst.index], worst, strict=True)
    )
    clusters = anchor("Clusters", address_of("clusters"))
    line = f"{links}. One site is weak evidence: {clusters} shows where many agree." if links else "None."
    return {"Worst sites" if measure.good else "Lowest sites": line}


def _next_step(study: Study, streets: StreetValues | None) -> str:
    if is_partial(study.info):
        build = anchor("its build", address_of("studies", resume=False))
        return f"Look around, but draw no conclusions from this first map until {build} has ended."
    if streets is None:
        add = anchor("Add streets", address_of("studies", resume=False))
        return f"{add} from OpenStreetMap or a file, to see each street's score with its range."
    plan = anchor("make a plan", address_of("plan"))
    if (streets.rows["verdict"] == "worse").any() or streets.caveat:
        how = " against their photos" if study.has_photos else ""
        return f"Check the worst streets{how}, then {plan}."
    return f"Photograph the lowest streets again on another day, or {plan} from the estimates."
