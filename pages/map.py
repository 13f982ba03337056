"""Map: one measure across one study, beside a panel on the city or on what is selected."""

from functools import partial

import numpy as np
import streamlit as st
from numpy.typing import NDArray

from streetsense.dashboard.maps import layers
from streetsense.dashboard.maps.drawing import offer_choices, show_legend, show_map
from streetsense.dashboard.shell.address import link, linked_choice
from streetsense.dashboard.shell.downloads import download_table
from streetsense.dashboard.shell.frame import explaining_errors, show_method, start_study_page, toolbar
from streetsense.dashboard.shell.pickers import PLACES, choose_measure
from streetsense.dashboard.shell.remembering import remembered
from streetsense.dashboard.shell.text import plain
from streetsense.dashboard.workspace import facts, painting, searching, selection, sources, switching, walks
from streetsense.dashboard.workspace.figures import show_folds
from streetsense.dashboard.workspace.filters import choose_filters, clear_filters
from streetsense.dashboard.workspace.overview import show_overview
from streetsense.dashboard.workspace.places import show_place
from streetsense.network.segments import study_network

METHOD = """A street has an estimate that allows for each outing's camera, light and weather, with an 80%
range. A verdict compares it with the typical street, and allows for there being many streets to pick from.
Sites and hexagons show values as they were measured."""
# With more sites, hexagons finer than those that fit would be too many to draw.
MOST_SITES_FOR_FINER_CELLS = 25_000

study = start_study_page("Map")
remembered("Finding the streets", lambda progress: study_network(study, progress=progress).source, study.key)
has_streets = sources.has_streets(study)
is_routing = has_streets and st.query_params.get("route") == "1"
with toolbar():
    measure = study.describe(choose_measure(study, width=180))
    style = "streets"
    resolution = None
    if not is_routing:
        styles = painting.styles(study, measure)
        style = linked_choice("Show", styles, key="show", widget=st.segmented_control, required=True)
    if style == "hexagons":
        fitting = layers.default_resolution(study)
        widths = layers.cell_widths(study, with_finer=len(study.sites) < MOST_SITES_FOR_FINER_CELLS)
        resolution = linked_choice("Size", widths, key="size", default=fitting, width=105)
    with st.popover("Filter", icon=":material/filter_alt:", key="filter"):
        filters = choose_filters(study, measure, on_streets=style == "streets")
show_method(METHOD)

map_column, side_column = st.columns([72, 28])
# Each has a place of its own, so that what comes and goes in one never makes the browser draw a new map.
map_place, legend_place, note_place = (map_column.container() for _ in range(3))
with side_column.container(horizontal=True, wrap=False, vertical_alignment="center", gap="xsmall"):
    words = searching.choose_words(study)
    overlay = facts.choose_overlay(study, on_streets=style == "streets")
    if has_streets:
        change = dict.fromkeys([*PLACES, "words", "from", "to"]) | {"route": None if is_routing else 1}
        st.button("End route" if is_routing else "Route", on_click=link, kwargs=change)
width, height = selection.map_size()
panel = side_column.container(
    height=height if width > height else "content", border=False, gap="xsmall", key="map-side"
)

with note_place:
    streets = sources.street_values(study, measure.column) if has_streets else None
place = matches = route = None
with panel:
    if is_routing:
        ends = walks.choose_ends(study)
        route = walks.find_route(study, measure.column, ends)
    else:
        place = selection.selected_place(study, measure.column)
        with explaining_errors():
            passing = partial(filters.sites, study)
            if streets and style == "streets":
                passing = partial(filters.sites_on_streets, study, measure.column, streets.rows)
            matches = searching.photo_matches(study, words, passing)

if is_routing:
    view = walks.route_view(study, ends, route)
else:
    view = selection.map_view(study, *((place.name, place.shape) if place else ()))
paint = partial(painting.paint, study, filters=filters, style=style, resolution=resolution)
with map_place:
    painted = searching.paint_matches(study, matches, passing(), view) if matches else paint(measure, streets)
    fact = facts.fact_values(study, overlay.fact) if overlay.fact and not matches else None
    painted = facts.with_points(study, facts.paint_fact(study, fact, painted) if fact else painted, overlay)
    context = layers.context_layers(study)
    over = walks.route_layers(ends, route) if is_routing else []

    def click_end(rows: NDArray[np.intp]) -> None:
        walks.click_end(study, rows)
        st.rerun()

    # As a fragment, so that a click does not start the whole page.
    st.fragment(show_map)(
        [*context, *painted.layers, *over],
        view,
        key="map",
        height=height,
        on_click=click_end if is_routing else painted.on_click,
        selected=place.shape if place else None,
        notes=note_place,
    )
with legend_place:
    show_legend(painted.legend, key="map")
    if route:
        walks.show_route_legend(route)
with note_place.container(horizontal=True, vertical_alignment="center"):
    if fact:
        st.caption(plain(fact.note))
    elif streets and streets.caveat and painted.units == "segments":
        st.caption(plain(streets.caveat))
    download_table(painted.table, painted.units, label=f"Download these {painted.units}", small=True)


@st.fragment(key=selection.PANEL)
def show_panel() -> None:
    with selection.page_kept_current(study), explaining_errors():
        if not painted.shown.all():
            with st.container(horizontal=True, vertical_alignment="center", wrap=False):
                st.caption(
                    f"The filters leave {painted.shown.sum():,} of {len(painted.shown):,} {painted.units}."
                )
                st.button("Show all", type="tertiary", on_click=clear_filters)
        if is_routing:
            if route:
                walks.show_walks(study, route)
        elif selected := selection.selected_place(study, measure.column):
            show_place(study, measure, selected, streets)
        elif words:
            searching.show_results(study, words, matches)
        else:
            show_overview(study, measure, streets)


selection.note_page(study)
with panel:
    show_panel()

show_folds(study, measure)
caution = "Scores say how a street looks by day, not how much crime it has." if study.info.scorer else ""
st.caption(plain(f"{caution} {study.info.credits}"))

# Last, so that nothing on the page waits for them.
choices = (
    {}
    if matches or is_routing or overlay != facts.Overlay()
    else switching.other_scores(study, style, paint, context)
)
offer_choices(choices, key="map", chosen=measure.column, on_choice=lambda name: link(measure=name))
