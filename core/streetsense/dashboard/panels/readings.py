"""One photo's or one site's results: its scores, its pictures and its measures."""

from collections.abc import Mapping, Sequence
from html import escape

import numpy as np
import pandas as pd
import streamlit as st
from PIL import Image

from streetsense.analysis.features import short_label
from streetsense.dashboard.maps.legends import category_legend
from streetsense.dashboard.panels.gallery import figure, image_tile, show_figures
from streetsense.grammar import in_words
from streetsense.imagery.encoding import png_pixels
from streetsense.measures import CATALOGUE, DIMENSIONS, Measure
from streetsense.measures.colours import scale_for
from streetsense.measures.elements import ELEMENT_COLOURS
from streetsense.measures.findings import FINDINGS, Item
from streetsense.vision.pictures import class_picture, saliency_overlay

_NEUTRAL = "#7d8b8a"
# Smaller patches are hard to find in a class map, and more keys would take a third line.
_SMALLEST_KEYED_SHARE = 0.01
_MOST_KEYED = 8


def ordinal(number: float) -> str:
    """A percentile as people say it, never the 0th or the 100th."""
    whole = int(np.clip(round(number), 1, 99))
    return f"{whole}{'th' if 10 < whole < 14 else {1: 'st', 2: 'nd', 3: 'rd'}.get(whole % 10, 'th')}"


def show_scores(values: pd.Series, notes: Mapping[str, str] | None = None) -> None:
    """A line a dimension: a dot at the score, a band for its interval, and a note such as its rank."""
    lines = []
    for measure in (CATALOGUE[d] for d in DIMENSIONS if pd.notna(values.get(d))):
        score, low, high = (values.get(measure.column + part, np.nan) for part in ("", "_low", "_high"))
        band = f'<i style="left:{low * 10:.0f}%;width:{(high - low) * 10:.0f}%;background:{_NEUTRAL}66"></i>'
        dot = f'<b style="left:{score * 10:.0f}%;background:{scale_for(measure, score).hex([score])[0]}"></b>'
        details = [f"{low:.1f}–{high:.1f}" if pd.notna(low) else "", (notes or {}).get(measure.column, "")]
        words = f"<strong>{score:.1f}</strong> <small>{escape(' · '.join(filter(None, details)))}</small>"
        lines.append(_line(measure.label, dot if pd.isna(low) else band + dot, words))
    st.html(f'<div class="ss-bars">{"".join(lines)}</div>')


def findings_in(values: pd.Series) -> list[Item]:
    """What a photo with these audit probabilities shows, problems first."""
    return [item for item in FINDINGS.values() if values.get(item.column, 0) >= item.threshold]


def photo_sentence(subject: str, values: pd.Series) -> str:
    """A photo's safety score and its findings."""
    shown = in_words([item.phrase for item in findings_in(values)])
    score = f"{subject} scores {values['safe']:.1f} out of 10 for looking safe"
    return f"{score}, and shows {shown}." if shown else f"{score}."


def show_findings(values: pd.Series) -> None:
    """One photo's findings, each with how far to trust it."""
    lines = [f"- **{item.label}** ({item.kind}). {item.trust}" for item in findings_in(values)]
    st.markdown("\n".join(lines) or "No finding stands out.")
    st.caption("The checklist misses much, so the lack of a finding proves little.")


def show_pictures(pictures: Mapping[str, bytes], photo: Image.Image | None, *, columns: int = 2) -> None:
    """The class map and the saliency overlay, which lies on the class map if the photo is not at hand."""
    class_map, saliency = (png_pixels(pictures[k]) for k in ("class_map", "saliency"))
    classes = class_picture(class_map, size=photo.size if photo else (320, 240))
    tiles = {"What is where": classes, "What draws the eye": saliency_overlay(photo or classes, saliency)}
    show_figures([figure(image_tile(image), caption) for caption, image in tiles.items()], columns=columns)


def show_class_legend(values: pd.Series) -> None:
    """The class map's colours, for the elements that fill most of the view."""
    shares = values.reindex([f"share_{name}" for name in ELEMENT_COLOURS]).astype(float)
    largest = shares[shares >= _SMALLEST_KEYED_SHARE].nlargest(_MOST_KEYED)
    keys = {
        f"{short_label(CATALOGUE[column])} {share:.0%}": ELEMENT_COLOURS[column.removeprefix("share_")]
        for column, share in zip(largest.index, largest, strict=True)
    }
    if keys:
        category_legend(keys, title="In view")


def show_shares(values: pd.Series, measures: Sequence[Measure], *, smallest: float = 0.005) -> None:
    """Bars for shares, largest first. Elements keep their class-map colours, so this is its legend too."""
    present = sorted(
        (m for m in measures if values.get(m.column, 0) >= smallest), key=lambda m: -values[m.column]
    )
    lines = []
    for measure in present:
        share = values[measure.column]
        colour = ELEMENT_COLOURS.get(measure.column.removeprefix("share_"), _NEUTRAL)
        bar = (
            f'<i style="width:max(.6rem,{share:.1%});background:{colour};outline:1px solid {_NEUTRAL}88"></i>'
        )
        lines.append(_line(short_label(measure), bar, measure.format(share)))
    st.html(f'<div class="ss-bars">{"".join(lines)}</div>')


def show_elements(values: pd.Series) -> None:
    """What fills the view, and what fills the part of it that draws the eye."""
    for group, sentence in (
        ("Elements", "Each element's share of the view, in the class map's colours."),
        ("What draws the eye", "The mix within the part of the view that draws the eye."),
    ):
        measures = [m for m in CATALOGUE.values() if m.group == group and pd.notna(values.get(m.column))]
        if measures:
            st.caption(sentence)
            show_shares(values, measures)


def show_measures(values: pd.Series, measures: Sequence[Measure]) -> None:
    """A table of measures with their values and meanings."""
    rows = [(m.label, m.format(values[m.column]), m.meaning) for m in measures]
    st.dataframe(pd.DataFrame(rows, columns=["Measure", "Value", "Meaning"]), hide_index=True)


def _line(label: str, track: str, words: str) -> str:
    return f'<span>{escape(label)}</span><div class="ss-track">{track}</div><span>{words}</span>'
