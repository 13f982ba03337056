"""Where a survey's photos would go, and where each answer to a question would put them."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

import pandas as pd
import shapely
import streamlit as st

from streetsense.dashboard.maps.drawing import show_map, view_of
from streetsense.dashboard.maps.layers import MapLayer, dot_layer
from streetsense.dashboard.maps.legends import category_legend
from streetsense.dashboard.maps.lines import line_layers
from streetsense.dashboard.panels.gallery import figure, image_tile, show_figures
from streetsense.dashboard.shell.text import plain

if TYPE_CHECKING:
    from streetsense.building.questions import Answer, Question
    from streetsense.imagery.surveys.tracks import TrackSpan

# About a metre.
_FINEST_DEGREES = 1e-5
_PLACED = "#0072b2"
_CHOSEN = "#e69f00"
_TRACK = "#828282"


def show_placed(places: pd.DataFrame, spans: Sequence["TrackSpan"], *, key: str) -> None:
    """The places on their tracks, beside any one of the photos."""
    from streetsense.building.surveying import picture_at

    left, right = st.columns(2)
    with right:
        count = len(places)
        number = st.slider("Check a photo", 1, count, key=f"{key}-photo-{count}") if count > 1 else 1
        place = places.iloc[number - 1]
        caption = f"{place['file']}. Was it taken at the orange mark? Corners are the best test."
        show_figures([figure(image_tile(picture_at(place)), caption)], columns=1)
    with left:
        layers = [*_tracks(spans), _dots(places, _PLACED, 6), _dots(place.to_frame().T, _CHOSEN, 14)]
        show_map(layers, view_of(places, height=360), key=f"{key}-map", height=380)
        category_legend({"A photo would go here": _PLACED, "The photo shown": _CHOSEN})


def show_question(question: "Question", choose: Callable[["Answer"], None], *, key: str) -> None:
    """One answer at a time on the track, since a street is told by its shape and its photos."""
    st.markdown(f"**{plain(question.subject)}: {plain(question.cause)}.** Which is right?")
    labels = [plain(words[0].upper() + words[1:]) for words in question.options().values()]
    number = st.radio(
        "Look at each answer",
        range(len(labels)),
        format_func=labels.__getitem__,
        key=f"{key}-answer",
        label_visibility="collapsed",
    )
    answer = question.answers[number]
    if len(answer.places):
        show_placed(answer.places, question.spans, key=key)
    st.button("This one is right", key=f"{key}-right", on_click=choose, args=(answer,), type="primary")


def _tracks(spans: Sequence["TrackSpan"]) -> list[MapLayer]:
    lines = [shapely.linestrings((each.lon + 180) % 360 - 180, each.lat) for each in spans]
    return line_layers(shapely.simplify(lines, _FINEST_DEGREES), _TRACK, pixels=2)


def _dots(places: pd.DataFrame, colour: str, pixels: int) -> MapLayer:
    return dot_layer(places[["lon", "lat"]].to_numpy(float), colour, pixels=pixels)
