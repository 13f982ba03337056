"""Look-alikes: photos laid out so that similar ones lie together (UMAP)."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import streamlit as st
from numpy.typing import NDArray

import streetsense as ss
from streetsense.analysis.features import sample_rows
from streetsense.analysis.likeness.layout import Layout, example_points
from streetsense.analysis.typologies import KINDS, available_kinds
from streetsense.api.likeness import MOST_OTHERS, LookAlikesResult
from streetsense.dashboard.charts.selection import inside_outline, show_drawable
from streetsense.dashboard.maps.drawing import show_map, view_of
from streetsense.dashboard.maps.layers import MapLayer, category_layer, context_layers, measure_layer
from streetsense.dashboard.maps.legends import category_legend
from streetsense.dashboard.panels.gallery import figure, image_tile, photo_address, photo_tile, show_figures
from streetsense.dashboard.panels.layout_views import CHART_HEIGHT, POINTS_DRAWN, layout_chart
from streetsense.dashboard.panels.uploads import upload_photos
from streetsense.dashboard.shell.address import linked, linked_choice, linked_choices
from streetsense.dashboard.shell.downloads import credit
from streetsense.dashboard.shell.frame import (
    explaining_errors,
    settings,
    show_finding,
    show_method,
    start_study_page,
    toolbar,
)
from streetsense.dashboard.shell.links import open_site
from streetsense.dashboard.shell.loaders import load_alike, study_names
from streetsense.dashboard.shell.remembering import remembered, wait_for_libraries
from streetsense.dashboard.shell.text import plain
from streetsense.dashboard.teach.photos import photo_credit
from streetsense.grammar import counted
from streetsense.measures import Measure, colours
from streetsense.report.linked_photos import are_only_linked
from streetsense.study.store import Study

PHOTOS_SHOWN = 12
_MOST_PLACED = 4
# Each map's width and height in pixels, by the number of studies that share the column.
_MAP_SIZES = {1: (400, 480), 2: (200, 470), 3: (200, 210), 4: (200, 210)}
# So many of the measures, which start with the scores, are offered before the street types.
_LEADING_MEASURES = 4
_LABEL = {"arrowhead": 2, "arrowwidth": 2, "bgcolor": colours.ACCENT, "font_color": "white", "borderpad": 4}


def choose_others(study: Study) -> list[Study]:
    names = {key: name for key, name in study_names().items() if key != study.folder.name}
    chosen = linked_choices(
        "Lay out together with",
        names,
        key="together",
        max_selections=MOST_OTHERS,
        placeholder="No other study",
        clears=("drawn",),
    )
    return [load_alike(name, study) for name in sorted(chosen)]


def colour_options(studies: list[Study]) -> dict[str, str]:
    shared = [c for c in studies[0].measures if all(c in study.photos for study in studies)]
    # Safety types rest on a model of one city, so they cannot be pooled.
    kinds = [k for k in available_kinds(studies[0].sites) if k != "safety" or len(studies) == 1]
    kinds = [kind for kind in kinds if all(kind in available_kinds(study.sites) for study in studies[1:])]
    options = {"city": "City"} if len(studies) > 1 else {}
    labels = {column: studies[0].describe(column).label for column in shared}
    options |= {column: labels[column] for column in shared[:_LEADING_MEASURES]}
    options |= {
        f"type-{kind}": f"Street type: {KINDS[kind].label.lower()}" for kind in kinds if kind != "columns"
    }
    return (options | labels) or {"city": "City"}


@dataclass(frozen=True)
class Colouring:
    """How the dots are coloured: a value for each of the layout's points, and a study's sites to match."""

    values: NDArray[Any]
    key: Measure | dict[str, str]
    site_layer: Callable[[int, NDArray[np.bool_]], MapLayer]
    # How far look-alikes agree in it.
    sentence: str


def by_measure(found: LookAlikesResult, column: str) -> Colouring:
    studies = found.studies
    values = found.by_point([study.photos[column] for study in studies])
    measure = studies[0].describe(column)
    scale = colours.scale_for(measure, values)
    wait_for_libraries()
    return Colouring(
        values,
        measure,
        lambda i, shown: measure_layer(studies[i], studies[i].sites[column], measure, scale, shown=shown),
        found.agreement(column),
    )


def by_category(found: LookAlikesResult, colour: str) -> Colouring:
    """By city or by a kind of street type."""
    studies = found.studies
    codes = [np.full(len(study.sites), number) for number, study in enumerate(studies)]
    names = [study.name for study in studies]
    palette = list(colours.CATEGORIES[: len(studies)])
    if colour != "city":
        kind = colour.removeprefix("type-")
        keys = [study.key for study in studies]
        types = remembered("Sorting the sites into types", lambda _: found.types(kind), keys, kind)
        codes = np.split(types.labels, np.cumsum([len(study.sites) for study in studies[:-1]]))
        names = types.names
        palette = list(types.colours.values())
    groups = found.by_point([own[study.photo_sites] for own, study in zip(codes, studies, strict=True)])
    wait_for_libraries()
    return Colouring(
        groups,
        dict(zip(names, palette, strict=True)),
        lambda i, shown: category_layer(studies[i], codes[i], palette, names, shown=shown),
        found.group_agreement(groups),
    )


def closest(layout: Layout, spot: Any) -> NDArray[np.intp]:
    return pd.Series(np.hypot(*(layout.positions - spot).T)).nsmallest(PHOTOS_SHOWN).index.to_numpy()


def sites_of(study: Study, photos: NDArray[np.int32]) -> NDArray[np.bool_]:
    """Which of the study's sites have one of the photos in these rows."""
    return np.isin(np.arange(len(study.sites)), study.photo_sites[photos])


def thinned(mask: NDArray[np.bool_], most: int) -> NDArray[np.bool_]:
    """The mask, with a random `most` of its sites if it has more."""
    return np.isin(np.arange(len(mask)), sample_rows(np.flatnonzero(mask), most))


def show_maps(studies: list[Study], layout: Layout, points: NDArray[np.intp], colouring: Colouring) -> None:
    """The chosen sites over the rest. With none chosen, all have the colours of their dots."""
    legend = {"Not chosen": colours.MISSING, "Chosen": colours.CATEGORIES[5]}
    if len(points):
        category_legend(legend)
    else:
        st.caption("Where the photos were taken, in the same colours.")
    columns = st.columns(2) if len(studies) > 1 else [st.container()]
    width, height = _MAP_SIZES[len(studies)]
    most = POINTS_DRAWN // len(studies)
    for index, study in enumerate(studies):
        is_own = layout.study == index
        laid_out = sites_of(study, layout.photo[is_own])
        chosen = sites_of(study, layout.photo[points[is_own[points]]]) if len(points) else laid_out
        picked = thinned(chosen, most)
        if len(points):
            layers = [
                category_layer(study, chosen, [*legend.values()], [*legend], shown=shown)
                for shown in (thinned(laid_out & ~chosen, most), picked)
            ]
        else:
            layers = [colouring.site_layer(index, picked)]
        with columns[index % 2]:
            view = view_of(study.sites, width=width, height=height)
            show_map(
                [*context_layers(study), *layers],
                view,
                key=f"chosen-{index}",
                height=height,
                on_click=open_site(study),
            )
            sites = counted(int(chosen.sum()), "site") + (" chosen" if len(points) else "")
            sampled = f", of which {picked.sum():,} are drawn" if picked.sum() < chosen.sum() else ""
            st.text(f"{study.name}: {sites}{sampled}")


def show_chosen(studies: list[Study], layout: Layout, points: NDArray[np.intp], first: list[str]) -> None:
    """The chosen photos, or with none chosen, some from across the layout."""
    words = f"of the {len(points):,} chosen photos" if len(points) else "photos from across the layout"
    points = points if len(points) else example_points(layout, PHOTOS_SHOWN)
    shown = points if len(points) <= PHOTOS_SHOWN else sample_rows(points, PHOTOS_SHOWN)
    figures = list(first)
    for point in shown[: PHOTOS_SHOWN - len(first)]:
        study = studies[layout.study[point]]
        row = int(layout.photo[point])
        caption = study.name if len(studies) > 1 else ""
        address = photo_address(study, row)
        figures.append(figure(photo_tile(study, row), caption, photo_credit(study, row), address=address))
    if figures:
        st.caption(f"{len(figures) - len(first)} {words}.")
        show_figures(figures, columns=6)


study = start_study_page("Street types")
study.require_photos()  # Says what the study lacks before offering choices.
with settings():
    studies = [study, *choose_others(study)]
    with_photos = linked(st.toggle, "Photos beside the layout", key="photos", default=True)
credit(*studies)
show_method("UMAP lays the photos out so that those that look alike lie together. Its axes mean nothing.")
uploads = []
with toolbar():
    colour = linked_choice("Colour by", colour_options(studies), key="colour", width=170)
    with st.popover("Your photo"), explaining_errors():
        uploads = upload_photos("A street photo to place", key="placed")[-_MOST_PLACED:]
found = remembered(
    "Laying out the photos",
    lambda progress: ss.look_alikes(study, together_with=studies[1:], progress=progress),
    [one.key for one in studies],
)
layout = found.details

own_photos = []
points = np.empty(0, dtype=np.intp)
is_category = colour == "city" or colour.startswith("type-")
colouring = (by_category if is_category else by_measure)(found, colour)
show_finding(colouring.sentence)
left, right = st.columns([2, 1])
with left:
    chart = layout_chart(studies, layout, colouring.values, colouring.key, with_photos=with_photos)
    for number, upload in enumerate(uploads, 1):
        name = "Your photo" if len(uploads) == 1 else f"Your photo {number}"
        x, y = found.place(upload.view.embedding)[0]
        chart.add_annotation(x=x, y=y, text=name, **_LABEL)
        own_photos.append(figure(image_tile(upload.image), name))
        points = closest(layout, (x, y))
    sentence = "Each dot is a photo, and look-alikes lie together. Click one to open it, or draw round some."
    if with_photos and are_only_linked(study, layout.photo[:1]):
        sentence += " These photos are only links, so class maps stand in for them."
    if len(layout.photo) > POINTS_DRAWN:
        sentence += f" {POINTS_DRAWN:,} of {len(layout.photo):,} photos are drawn; the lasso takes in all."
    key = "-".join(["layout", *(one.key for one in studies)])
    show_drawable(
        chart,
        sentence,
        key=key,
        name="look_alikes",
        table=lambda: found.table.drop(columns=["photo", "geometry"]),
        height=CHART_HEIGHT,
    )
if (inside := inside_outline(layout.positions)) is not None:
    points = np.flatnonzero(inside)
with right:
    show_maps(studies, layout, points, colouring)
show_chosen(studies, layout, points, own_photos)
st.caption(plain(" ".join(found.notes)))
