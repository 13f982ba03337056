"""Lamps and incidents in words and colours. Lamps are drawn as dots too, and incidents never are."""

from functools import partial

import numpy as np

from streetsense.grammar import counted
from streetsense.measures.incidents import column_of, heading
from streetsense.network import lamps
from streetsense.network.facts import Fact, FactValues, Points
from streetsense.network.incidents import amount, incident_labels, street_incidents
from streetsense.network.segments import study_network
from streetsense.network.walkways import Floats
from streetsense.study.store import Study
from streetsense.system.progress import Progress

# From lamplight to night. A gap of exactly the limit is not yet long.
_GAP_CLASSES = {
    "Up to 40 m": (0.0, "#f6d746"),
    "40 to 60 m": (40.05, "#f3902b"),
    "Long: 60 to 120 m": (lamps.LONG_GAP_METRES + 0.05, "#a52c82"),
    "Long: over 120 m": (2 * lamps.LONG_GAP_METRES + 0.05, "#240b4d"),
}
_INDEX_CLASSES = {
    "Under half": (0.0, "#d9d5e8"),
    "About as expected": (0.5, "#f9c58d"),
    "2 to 5 times": (2.0, "#e2543a"),
    "Over 5 times": (5.0, "#6b0714"),
}


def lamp_facts(study: Study) -> list[Fact]:
    return [Fact("lamps", "Lamps", partial(_lamp_values, study))] if lamps.has_lamps(study) else []


def lamp_points(study: Study) -> list[Points]:
    return (
        [Points("lamps", "Lamps", "#0072b2", 3, partial(_lamps_at, study))] if lamps.has_lamps(study) else []
    )


def incident_facts(study: Study) -> list[Fact]:
    return [
        Fact(column_of(label), heading(label), partial(_incident_values, study, label))
        for label in incident_labels(study)
    ]


def _lamps_at(study: Study) -> Floats:
    layer = study.layer("lamps")
    assert layer is not None
    return np.asarray(layer[layer["weight"] != 0].get_coordinates())


def _lamp_values(study: Study, progress: Progress) -> FactValues:
    lighting = lamps.street_lighting(study, progress=progress)
    rows = lighting.rows.round(1)
    walkable = study_network(study).segments["walkable"]
    columns = rows[["lamps", "longest_gap_m"]].assign(lamps_needed=rows["needed"].where(walkable))
    source = "OpenStreetMap's lamps, which may be incomplete" if lighting.from_osm else "the register"

    def describe(row: int) -> str:
        count, gap, needed = columns.iloc[row]
        if np.isnan(count):
            return "No data: the lamp records do not cover this place, which need not be dark."
        if np.isnan(gap):
            return f"{counted(round(count), 'lamp')} on record here. The gaps between lamps are not known."
        words = f"{counted(round(count), 'lamp')}. The longest gap along the street is {gap:,.0f} m."
        if needed > 0:
            words += f" It needs {counted(round(needed), 'more lamp')}."
        return f"{words} This is spacing, not brightness."

    return FactValues(
        columns,
        rows["longest_gap_m"].where(walkable).to_numpy(),
        "Longest gap between lamps",
        _GAP_CLASSES,
        [f"Lamps: {count:.0f}. Longest gap: {gap:,.0f} m" for count, gap, _ in columns.to_numpy()],
        describe,
        f"Lamps are from {source}. Where it does not reach there is no data, not darkness. "
        f"{lamps.SPACING_NOT_BRIGHTNESS}",
    )


def _incident_values(study: Study, label: str, progress: Progress) -> FactValues:
    incidents = street_incidents(study, label, progress=progress)
    figures = incidents.rows[["count", "index"]]
    return FactValues(
        figures.round(2).add_prefix(f"{label}_"),
        figures["index"].to_numpy(),
        f"{heading(label)}, against the count expected",
        _INDEX_CLASSES,
        [f"{amount(count)} recorded. Index: {index:.1f}" for count, index in figures.to_numpy()],
        lambda row: incidents.sentence([row]),
        incidents.note,
    )
