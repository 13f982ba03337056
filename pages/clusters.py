"""Clusters: where high and low values gather, by more than chance."""

from typing import Any

import numpy as np
import pandas as pd
import streamlit as st
from numpy.typing import NDArray

import streetsense as ss
from streetsense.analysis.clusters import (
    DEFAULT_NEIGHBOURS,
    MAY_BE_DRIVES,
    Clusters,
    cluster_classes,
    moran_sentence,
    p_text,
)
from streetsense.analysis.districts import place_kinds
from streetsense.analysis.stats.weights import usual_radius_m
from streetsense.dashboard.charts.selection import inside_outline, show_drawable
from streetsense.dashboard.maps.drawing import show_map, view_of
from streetsense.dashboard.maps.layers import cell_widths, context_layers, default_resolution
from streetsense.dashboard.maps.legends import category_legend
from streetsense.dashboard.maps.markers import ring_layers
from streetsense.dashboard.panels import cluster_views as views
from streetsense.dashboard.panels.gallery import show_sites
from streetsense.dashboard.panels.site_lists import site_names
from streetsense.dashboard.shell.address import link, linked, linked_choice, linked_selection
from streetsense.dashboard.shell.downloads import download_table
from streetsense.dashboard.shell.frame import settings, show_finding, show_method, start_study_page, toolbar
from streetsense.dashboard.shell.links import map_address, point_links, show_link, show_places
from streetsense.dashboard.shell.loaders import cached
from streetsense.dashboard.shell.pickers import choose_measure
from streetsense.dashboard.shell.remembering import load_ahead, remembered
from streetsense.dashboard.shell.text import plain
from streetsense.measures import Measure
from streetsense.study.store import Study

LISTED_OF_A_KIND = 3
MAP_HEIGHT = 490


@cached
def usual_distance(study: Study) -> int:
    return round(usual_radius_m(study.xy, DEFAULT_NEIGHBOURS))


def choose_neighbourhood(study: Study, among: str) -> dict[str, Any]:
    if among == "districts":
        st.caption("Districts are neighbours when they touch.")
        return {"among": among}
    if among == "hexagons":
        fitting = default_resolution(study)
        size = linked_choice("Hexagon width", cell_widths(study), key="cell")
        return {"among": among, "resolution": None if size == fitting else size}
    rules = {"nearest": "The nearest sites", "within": "All within a distance"}
    if linked_choice("A site's neighbours are", rules, key="rule", widget=st.radio) == "nearest":
        count = linked(
            st.slider,
            "Number of neighbours",
            key="neighbours",
            default=DEFAULT_NEIGHBOURS,
            min_value=1,
            max_value=40,
        )
        return {"neighbours": None if count == DEFAULT_NEIGHBOURS else count}
    metres = linked(
        st.number_input,
        "Distance in metres",
        key="within",
        default=max(usual_distance(study), 1),
        min_value=1,
        step=50,
    )
    return {"within": float(metres)}


def show_legend(classes: dict[str, str], codes: NDArray[np.intp], among: str) -> None:
    counts = np.bincount(codes, minlength=len(classes))
    # The four kinds of cluster always, and the others where they occur.
    entries = {
        f"{label}: {counts[code]:,}": colour
        for code, (label, colour) in enumerate(classes.items())
        if counts[code] or code < views.KINDS
    }
    category_legend(entries, title=among.capitalize())


def say_how_to_read(among: str, *, as_geoda: bool) -> None:
    reading = f"The map colours the {among} whose neighbours are higher or lower than chance would make them."
    if as_geoda:
        st.caption(reading)
        st.warning("GeoDa's default marks about one place in ten even when the values are shuffled.")
    else:
        st.caption(
            f"{reading} Strong colours allow for testing so many at once. Pale ones pass only a test on "
            "their own, as one in twenty would by chance."
        )


def show_place(study: Study, clusters: Clusters, measure: Measure, place: int, label: str) -> None:
    around = views.scatter_points(clusters, measure)[place, 1] / measure.shown_factor
    detail = (
        f"**{plain(label)}.** {plain(measure.label)}: {plain(measure.format(clusters.values[place]))} here"
    )
    if not np.isnan(around):
        detail += (
            f" and {plain(measure.format(around))} around ({plain(p_text(clusters.test.table['p'][place]))})"
        )
    st.markdown(f"{detail}.")
    show_sites(study, np.flatnonzero(clusters.of_site == place)[:3], columns=3)


def show_strongest(
    study: Study,
    clusters: Clusters,
    measure: Measure,
    codes: NDArray[np.intp],
    names: list[str] | None,
    rows: NDArray[np.intp],
) -> None:
    """The clustered places in words, the most marked of each kind. `rows` holds a site of each place."""
    table = clusters.test.table.reset_index(drop=True)
    strength = (table["z"] * table["lag"]).abs()[codes < views.KINDS].sort_values(ascending=False)
    places = strength.groupby(codes[strength.index]).head(LISTED_OF_A_KIND).index.to_numpy()
    if not len(places):
        return
    places = places[np.argsort(codes[places], kind="stable")]
    labels = list(cluster_classes(measure))
    listed = {
        "Place": [names[place] for place in places] if names else site_names(study, rows[places]),
        "Cluster": [labels[code] for code in codes[places]],
        measure.label: [measure.format(value) for value in clusters.values[places]],
    }
    addresses = [
        map_address(study, district=names[place])
        if names
        else map_address(study, site=study.sites["site"].iloc[rows[place]])
        for place in places
    ]
    st.caption("The most marked places of each kind.")
    show_places(pd.DataFrame(listed), addresses, height=480)


study = start_study_page("Clusters")
with toolbar():
    measure = study.describe(choose_measure(study, width=190, clears=("drawn",)))
    units = {"sites": "Sites", "hexagons": "Hexagons"} | (
        {"districts": "Districts"} if "districts" in place_kinds(study) else {}
    )
    among = linked_choice("Among", units, key="among", width=140, clears=("drawn",))
with settings():
    neighbourhood = choose_neighbourhood(study, among)
    as_geoda = linked(
        st.toggle,
        "GeoDa's convention",
        key="geoda",
        default=False,
        help="One-sided p below 0.05, with no correction.",
    )

choice = (study.key, measure.column, *neighbourhood.items())
found = remembered(
    "Finding clusters",
    lambda progress: ss.clusters(study, measure.column, **neighbourhood, geoda=as_geoda, progress=progress),
    choice,
    as_geoda,
)
clusters = found.details
show_finding(moran_sentence(clusters.test.moran_i, clusters.test.p, measure))
show_method(
    f"Moran's I says how alike neighbours are overall, and LISA where. {clusters.places:,} {among} are "
    f"each set against {clusters.neighbours}, and tested with {clusters.test.permutations:,} seeded shuffles."
)
if clusters.test.may_be_drives:
    st.markdown(MAY_BE_DRIVES)

classes = cluster_classes(measure)
codes = found.codes
ids = study.sites["site"]
members = np.flatnonzero(clusters.of_site >= 0)
site_of_place = np.zeros(len(codes), dtype=np.intp)
site_of_place[clusters.of_site[members]] = members
districts = clusters.names.tolist() if among == "districts" else None
clicked = linked_selection("site", lambda site: bool((ids.iloc[members] == site).any()), what="Site")
place = None if clicked is None else int(clusters.of_site[(ids == clicked).argmax()])
map_column, side_column = st.columns([3, 2], gap="medium")

with side_column:
    sample = f" A random {views.MOST_DOTS:,} are drawn." if len(codes) > views.MOST_DOTS else ""
    links = point_links(study, "district" if districts else "site")
    opened = np.asarray(districts or ids.iloc[site_of_place], dtype=object)
    show_drawable(
        views.moran_scatter(clusters, measure, codes, place, links, opened),
        f"Each place against {clusters.neighbours}. Drag over dots to pick them, or click one.{sample}",
        key=f"scatter-{choice}",
        name="clusters",
        table=lambda: found.table,
        height=420,
    )
    say_how_to_read(among, as_geoda=as_geoda)
    if place is not None:
        show_place(study, clusters, measure, place, list(classes)[codes[place]])
        address = (
            map_address(study, district=districts[place]) if districts else map_address(study, site=clicked)
        )
        show_link("Open on the map", address)

with map_column:
    drawn_round = inside_outline(views.scatter_points(clusters, measure))
    selected = np.ones(len(codes), dtype=bool) if drawn_round is None else drawn_round
    layers = context_layers(study)
    if selected.any():
        layers = [
            *layers,
            views.cluster_layer(study, clusters, among, np.where(selected, codes, -1), classes),
        ]
    if place is not None:
        layers = [*layers, *ring_layers(*study.sites[["lon", "lat"]][clusters.of_site == place].mean())]
    show_map(
        layers,
        view_of(study.sites, width=700, height=MAP_HEIGHT),
        key="clusters",
        height=MAP_HEIGHT,
        on_click=lambda rows: link(site=ids.iloc[rows[0]]),
    )
    if not selected.all():
        st.caption(f"The map shows the {selected.sum():,} {among} selected in the plot.")
    show_legend(classes, codes, among)

show_strongest(study, clusters, measure, codes, districts, site_of_place)
st.caption(plain(" ".join(note for note in clusters.notes if note != MAY_BE_DRIVES)))
download_table(lambda: found.table, "clusters")
load_ahead("esda", "streetsense.analysis.stats.permutation")
