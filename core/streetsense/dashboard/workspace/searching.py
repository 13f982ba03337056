"""One box that finds a street or district by its name, or photos by words."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd
import streamlit as st
from numpy.typing import NDArray

from streetsense.analysis.name_search import NameIndex, NameMatches, looks_like_a_name
from streetsense.dashboard.maps.drawing import MapView
from streetsense.dashboard.maps.layers import measure_layer
from streetsense.dashboard.maps.lines import backdrop_layers, network_of
from streetsense.dashboard.maps.markers import rank_layers
from streetsense.dashboard.panels.gallery import show_photos
from streetsense.dashboard.panels.site_lists import site_names
from streetsense.dashboard.shell.access import is_owner
from streetsense.dashboard.shell.address import address_of, link, linked
from streetsense.dashboard.shell.links import show_link, show_places
from streetsense.dashboard.shell.loaders import cached
from streetsense.dashboard.shell.pickers import PLACES
from streetsense.dashboard.shell.remembering import remembered
from streetsense.dashboard.shell.text import plain
from streetsense.dashboard.teach.checklist_view import open_item
from streetsense.dashboard.workspace.painting import Painting, select_typical
from streetsense.dashboard.workspace.selection import place_address
from streetsense.dashboard.workspace.sources import district_names
from streetsense.measures import Measure, colours
from streetsense.report.maps.legends import measure_legend
from streetsense.study.store import Study
from streetsense.teaching.items import find_item
from streetsense.teaching.searching import Matches, search_photos
from streetsense.teaching.words import MOST_CHARACTERS

_MATCH = Measure("match", "Likeness to the words", "", "", "0 is an ordinary photo, and 3 stands out")
_MATCH_SCALE = colours.Scale(0, 3, colours.LESS_TO_MORE)
_PHOTOS_SHOWN = 12
_PLACES_SHOWN = 30


def choose_words(study: Study) -> str:
    """The box. Typing the whole name of one place selects it at once."""

    def write() -> None:
        words = st.session_state["words"]
        exact = places_named(study, words).query("is_exact")
        wanted: dict[str, object] = dict.fromkeys([*PLACES, "photos", "route"]) | {"words": words or None}
        link(
            **wanted
            | ({exact["kind"].iloc[0]: exact["id"].iloc[0], "words": None} if len(exact) == 1 else {})
        )

    def box(label: str, **settings: object) -> object:
        return st.text_input(label, **settings | {"on_change": write})  # type: ignore[call-overload]

    hint = "A place, or any words" if study.has_photos else "Street or district"
    look = {"placeholder": hint, "icon": ":material/search:", "label_visibility": "collapsed"}
    return linked(box, "Find", key="words", default="", max_chars=MOST_CHARACTERS, **look).strip()


def places_named(study: Study, words: str) -> pd.DataFrame:
    """The `name`, `kind` and `id` of the places whose names hold these words, and whether each `is_exact`."""
    names = _names_like(study, words)
    places = _gazetteer(study).iloc[names.found]
    return places.assign(is_exact=places.index.isin(names.same))


def photo_matches(study: Study, words: str, passing: Callable[[], NDArray[np.bool_]]) -> Matches | None:
    """The matches at the sites that pass the filters, unless the words seem to be a place's name.

    Some photos match any words, so pins for a misspelt or absent street would pass for its position.
    A study with no names has no place to find, so there the photos are always searched.
    """
    if not (words and study.has_photos):
        return None
    names = _names_like(study, words)
    is_item = study.has_findings and find_item(study.checklist, words) is not None
    is_name = not is_item and (names.found or names.alike or looks_like_a_name(words))
    if is_name and not _gazetteer(study).empty and st.query_params.get("photos") != "1":
        return None
    matches = remembered(
        "Searching", lambda progress: search_photos(study, words, progress=progress), study.key, words
    )
    return replace(matches, photos=np.where(passing()[study.photo_sites], matches.photos, np.float32("nan")))


def paint_matches(study: Study, matches: Matches, shown: NDArray[np.bool_], view: MapView) -> Painting:
    layer = measure_layer(study, matches.sites, _MATCH, _MATCH_SCALE, shown=shown & ~np.isnan(matches.sites))
    ranks = rank_layers(study.photo_facts.iloc[_best_photos(study, matches)], view)
    return Painting(
        [*backdrop_layers(study), layer, *ranks],
        measure_legend(_MATCH_SCALE, _MATCH),
        partial(select_typical, study, matches.sites),
        lambda: study.sites[["site", "lat", "lon"]].assign(match=matches.sites)[shown],
        shown,
        "sites",
    )


def show_results(study: Study, words: str, matches: Matches | None) -> None:
    """The photos that match, or else the places."""
    if matches:
        _show_photos_found(study, matches)
        return
    names = _names_like(study, words)
    places = _gazetteer(study).iloc[names.found or names.alike]
    if not names.found:
        reason = " These have similar names." if names.alike else ""
        if _gazetteer(study).empty:
            reason = " Its streets have no names: add a street layer on the Studies page."
        st.info(plain(f"No street or district of {study.name} is called “{words}”.{reason}"))
    if len(first := places.head(_PLACES_SHOWN)):
        kinds = first["kind"].map({"segment": "Street", "district": "District"})
        show_places(
            pd.DataFrame({"Place": first["name"], "Kind": kinds}),
            list(map(place_address, first["kind"], first["id"])),
        )
    if len(places) > len(first):
        st.caption(f"{len(places):,} places match. Type more of the name.")
    if study.has_photos:
        show_link("Look for these words in the photos instead", address_of("map", photos=1))


def _show_photos_found(study: Study, matches: Matches) -> None:
    best = _best_photos(study, matches)
    if not len(best):
        st.info("The filters leave no photo to search.")
        return
    if _gazetteer(study).empty and looks_like_a_name(matches.words):
        st.caption(
            plain(f"{study.name} has no street names, so this is a search of its photos, not for a place.")
        )
    st.markdown(plain(f"The photos that best match “{matches.words}”"))
    with st.container(horizontal=True, wrap=False, vertical_alignment="center"):
        if is_owner() and st.button(
            "Teach it", type="primary", help="Answer yes or no on screens of twelve."
        ):
            open_item(study, matches.words)
        st.caption("Some come first even when none shows it, so look before you rely on the map.")
    captions = [f"{rank}. {name}" for rank, name in enumerate(site_names(study, study.photo_sites[best]), 1)]
    show_photos(study, best, captions, columns=2)


def _best_photos(study: Study, matches: Matches) -> NDArray[np.intp]:
    """One a segment, or a dozen frames of one outing would fill the list."""
    best = matches.best(len(matches.photos))
    segments = pd.Series(network_of(study).of_site[study.photo_sites[best]])
    return best[~segments.duplicated().to_numpy() | (segments < 0).to_numpy()][:_PHOTOS_SHOWN]


@cached
def _gazetteer(study: Study) -> pd.DataFrame:
    """Each name once. A street opens on its segment with the most sites."""
    network = network_of(study)
    districts = district_names(study)
    sites = np.bincount(network.of_site + 1, minlength=len(network.segments) + 1)[1:]
    streets = network.segments[["name", "segment"]].iloc[np.argsort(-sites, kind="stable")]
    streets = streets[streets["name"] != ""].drop_duplicates("name").sort_values("name")
    rows = [(name, "district", name) for name in districts]
    rows += [(name, "segment", segment) for name, segment in streets.to_numpy()]
    return pd.DataFrame(rows, columns=["name", "kind", "id"], dtype="str")


@cached
def _name_index(study: Study) -> NameIndex:
    return NameIndex(_gazetteer(study)["name"].tolist())


@cached
def _names_like(study: Study, words: str) -> NameMatches:
    return _name_index(study).search(words)
