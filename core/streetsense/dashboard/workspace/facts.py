"""What the council's layers say of the streets: the Map's Layers menu, its colours and the panel's lines."""

from dataclasses import dataclass, replace
from html import escape

import pandas as pd
import streamlit as st

from streetsense.analysis.facts import study_facts, study_points
from streetsense.dashboard.maps import lines
from streetsense.dashboard.maps.layers import STREETS, MapLayer, dot_layer, rgba
from streetsense.dashboard.maps.theme import map_colours
from streetsense.dashboard.shell.address import address_of, linked_choice, linked_choices
from streetsense.dashboard.shell.links import anchor
from streetsense.dashboard.shell.loaders import cached
from streetsense.dashboard.shell.remembering import remembered, wait_for_libraries, when_ready
from streetsense.dashboard.shell.text import plain
from streetsense.dashboard.workspace.left_out import left_out_layers
from streetsense.dashboard.workspace.painting import SEGMENT_COLUMNS, Painting
from streetsense.dashboard.workspace.selection import select
from streetsense.dashboard.workspace.sources import has_streets
from streetsense.measures.colours import rgb
from streetsense.network.facts import Fact, FactValues
from streetsense.report.maps.legends import Key, Legend
from streetsense.study.store import Study

_BY_MEASURE = "measure"
# Smaller dots are all edge if they have one.
_EDGED_FROM_PIXELS = 6


@dataclass(frozen=True)
class Overlay:
    """The fact that colours the streets in place of the measure, and the keys of the layers drawn as dots."""

    fact: Fact | None = None
    points: tuple[str, ...] = ()


def choose_overlay(study: Study, *, on_streets: bool) -> Overlay:
    """The Layers menu, if the study has anything to put in it."""
    facts = study_facts(study) if on_streets else {}
    points = study_points(study)
    if not facts and not points:
        return Overlay()
    with st.popover("Layers"):
        choices = {_BY_MEASURE: "The measure"} | {key: plain(fact.label) for key, fact in facts.items()}
        fact = facts.get(
            linked_choice("Colour the streets by", choices, key="colour", widget=st.radio, clears=["draw"])
        )
        if not points:
            return Overlay(fact)
        labels = {key: plain(layer.label) for key, layer in points.items()}
        own = [key for key in points if fact and key in fact.points]
        drawn = linked_choices(
            "Draw", labels, key="draw", default=own, widget=st.pills, selection_mode="multi"
        )
    return Overlay(fact, tuple(drawn))


def fact_values(study: Study, fact: Fact) -> FactValues:
    """The page waits for them behind a progress bar."""
    return remembered(_step(fact), fact.work, study.key, fact.key)


def paint_fact(study: Study, values: FactValues, painted: Painting) -> Painting:
    """The streets in a fact's colours. Filters apply as they do to the measure that is `painted`."""
    network = lines.network_of(study)
    classes = values.class_of
    shown = painted.shown
    colours = {label: colour for label, (_, colour) in values.classes.items()}
    fills = rgb([*colours.values()])[classes]
    drawn = lines.street_layers(study, fills, values.tips, known=classes >= 0, shown=shown)
    keys = [Key(label, colour, "plain") for label, colour in colours.items()]
    if (classes[network.segments["walkable"]] < 0).any():
        keys.append(Key("No data", map_colours()[STREETS], "hairline"))
    dashes, _, left_out_keys = left_out_layers(study, on_streets=True)
    keys += [key for key in left_out_keys if key.symbol == "dashed"]

    def table() -> pd.DataFrame:
        return network.table[SEGMENT_COLUMNS].join(values.columns)[shown]

    ids = network.segments["segment"]
    return Painting(
        [*drawn, *dashes],
        Legend(values.title, keys=keys),
        lambda found: select("segment", ids.iloc[found[0]]),
        table,
        shown,
        "segments",
    )


def with_points(study: Study, painted: Painting, overlay: Overlay) -> Painting:
    """The same map, with the chosen layers' dots on top and in its legend."""
    chosen = [points for points in study_points(study).values() if points.key in overlay.points]
    legend = replace(painted.legend, keys=[*painted.legend.keys, *(Key(p.label, p.colour) for p in chosen)])
    return replace(painted, layers=[*painted.layers, *(_dots(study, p.key) for p in chosen)], legend=legend)


def show_facts(study: Study, row: int) -> None:
    """A line for each fact of one segment. Its label leads to the map of that fact."""
    for fact in study_facts(study).values():
        values = when_ready(_step(fact), fact.work, study.key, fact.key)
        if values and (sentences := values.describe(row)):
            address = address_of("map", show=None, colour=fact.key, draw=None)
            label = anchor(fact.label, address) if has_streets(study) else escape(fact.label)
            st.html(f'<div class="ss-table"><strong>{label}.</strong> {escape(sentences)}</div>')


def _step(fact: Fact) -> str:
    return f"Working out each street's {fact.label.lower()}"


@cached
def _dots(study: Study, key: str) -> MapLayer:
    wait_for_libraries()
    points = study_points(study)[key]
    layer = dot_layer(points.degrees(), points.colour, pixels=points.pixels)
    if points.pixels < _EDGED_FROM_PIXELS:
        return layer
    return replace(layer, settings=layer.settings | {"edge_colour": rgba(lines.PAPER), "edge_pixels": 1.5})
