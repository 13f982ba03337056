"""A segment's photos in order along it, so that the eye finds the bad twenty metres."""

from html import escape

import numpy as np
import pandas as pd
import streamlit as st

from streetsense.dashboard.maps.lines import network_of
from streetsense.dashboard.panels.gallery import figure, photo_address, photo_tile
from streetsense.dashboard.teach.findings import findings_at
from streetsense.dashboard.teach.photos import photo_credit
from streetsense.dashboard.workspace.painting import street_scale
from streetsense.dashboard.workspace.sources import values_of
from streetsense.inspection.seen import PHOTO_RADIUS_METRES, metres_along, photo_segments, stated_photos
from streetsense.measures import Measure
from streetsense.study.store import Study

_MOST_PHOTOS = 12
_FINDING_COLOUR = "#5b4a9e"


def show_strip(study: Study, measure: Measure, row: int, typical: float) -> None:
    """The photos of the segment in this row, over a diagram of where its values and findings lie."""
    network = network_of(study)
    rows = np.flatnonzero(photo_segments(study, network) == row)
    if not len(rows):
        return
    values = values_of(study, measure.column)
    photos = pd.DataFrame(
        {
            "metres": np.nan_to_num(metres_along(study, network, rows)),
            "value": values[study.photo_sites[rows]],
        },
        rows,
    ).sort_values("metres", kind="stable")
    found = findings_at(study, np.array([row])).query(
        "photo >= 0 and ~is_suggestion and decision != 'dismissed'"
    )
    shows = {
        finding.label: stated_photos(study, study.checklist[finding.finding])[photos.index]
        for finding in found.itertuples()
    }
    figures = []
    for place in _worth_showing(photos, measure, found["photo"].tolist()):
        photo = int(photos.index[place])
        metres, value = photos.iloc[place]
        lines = [f"{metres:.0f} m · {measure.label} {measure.format(value)}"]
        lines += [label for label, is_shown in shows.items() if is_shown[place]]
        tile = photo_tile(study, photo)
        address = photo_address(study, photo)
        figures.append(figure(tile, "\n".join(lines), photo_credit(study, photo), address=address))
    html = f'<div class="ss-gallery ss-strip" tabindex="0">{"".join(figures)}</div>'
    if (length := network.segments["length_m"].iloc[row]) > 0:
        colours = pd.Series(street_scale(study, measure, typical).hex(photos["value"]), photos.index)
        tracks = [_track(measure.label, photos["metres"], colours, length)]
        for label, is_shown in shows.items():
            marks = pd.Series(_FINDING_COLOUR, photos.index[is_shown])
            tracks.append(_track(label, photos["metres"][is_shown], marks, length))
        ends = f'<span></span><small>0 m<span style="float:right">{length:,.0f} m</span></small>'
        html += f'<div class="ss-along">{"".join(tracks)}{ends}</div>'
    st.html(html)


def _worth_showing(photos: pd.DataFrame, measure: Measure, best_of_findings: list[int]) -> list[int]:
    """Positions in `photos`: each finding's surest, the worst of all, and others spread evenly."""
    merit = photos["value"].fillna(photos["value"].mean()).to_numpy() * (-1 if measure.good == "low" else 1)
    wanted = {*np.flatnonzero(photos.index.isin(best_of_findings)).tolist(), int(np.argmin(merit))}
    spread = np.linspace(0, len(photos) - 1, max(_MOST_PHOTOS - len(wanted), 2)).round().astype(int)
    return list(range(len(photos))) if len(photos) <= _MOST_PHOTOS else sorted(wanted | set(spread.tolist()))


def _track(label: str, metres: pd.Series, colours: pd.Series, length: float) -> str:
    """A line of the diagram. Each photo colours the street half-way to the next, within its reach."""
    starts = np.fmax(metres - PHOTO_RADIUS_METRES, (metres + metres.shift(1)) / 2)
    ends = np.fmin(metres + PHOTO_RADIUS_METRES, (metres + metres.shift(-1)) / 2)
    marks = "".join(
        f'<i style="left:{start / length:.1%};width:{(end - start) / length:.1%};background:{colour}"></i>'
        for start, end, colour in zip(starts, ends, colours, strict=True)
    )
    return f'<span>{escape(label)}</span><div class="ss-track">{marks}</div>'
