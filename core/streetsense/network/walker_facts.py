"""Walkers in words and colours, and the layers that they come from as dots."""

from functools import partial
from itertools import pairwise

import numpy as np
import pandas as pd

from streetsense.measures.amounts import people
from streetsense.network.facts import Fact, FactValues, Points
from streetsense.network.network import Network
from streetsense.network.residents import residents_near
from streetsense.network.segments import study_network
from streetsense.network.walkers import LEVELS, Walkers, level_words, street_walkers
from streetsense.network.walkways import Floats
from streetsense.study import schema
from streetsense.study.store import Study
from streetsense.system.progress import Progress

# Each class's lowest relative level and its colour, from ColorBrewer's YlGnBu, so that more reads as more
# ink. The top level is cut in three, or a whole city centre would be one colour.
_CLASSES = dict(
    zip(
        (*LEVELS.values(), 5.6, 11.2),
        ("#edf8b1", "#c7e9b4", "#7fcdbb", "#41b6c4", "#1d91c0", "#2a47a8", "#081d58"),
        strict=True,
    )
)
# Further than this from any count, little but the layers speaks for a street.
_FAR_FROM_COUNTS_METRES = 1000.0

# Each layer's label, colour and width in pixels. No colour is on the walkers' own scale.
_DOTS: dict[schema.PeopleLayer | schema.RecordLayer, tuple[str, str, float]] = {
    "destinations": ("Destinations", "#cc79a7", 3),
    "schools": ("Schools", "#e69f00", 8),
    "stations": ("Stations", "#d55e00", 12),
    "counts": ("Counts", "#14191b", 8),
}


def walker_facts(study: Study) -> list[Fact]:
    """Every study has walkers, if only to say which layers would tell of them."""
    return [Fact("walkers", "Walkers", partial(_values, study), points=tuple(_DOTS))]


def walker_points(study: Study) -> list[Points]:
    """The layers that say where people walk, of those that the study has."""
    return [
        Points(kind, *look, partial(_degrees, study, kind))
        for kind, look in _DOTS.items()
        if (study.folder / schema.PARTS[kind]).exists()
    ]


def _values(study: Study, progress: Progress) -> FactValues:
    walkers = street_walkers(study, progress=progress)
    levels = walkers.levels
    relative = np.where(walkers.is_known, walkers.relative, np.nan)
    factor = walkers.error.wide_factor if walkers.error else np.nan
    columns = {
        "people": walkers.people.round(),
        "people_low": (walkers.people / factor).round(),
        "people_high": (walkers.people * factor).round(),
        "walkers": pd.array(levels, dtype="str"),
        "walkers_relative": relative.round(3),
    }
    tips = np.char.capitalize(levels).tolist()
    if walkers.error:
        tips = [
            f"{tip}: about {people(count)} people" for tip, count in zip(tips, walkers.people, strict=True)
        ]
    title = (
        "Walkers (people, in the counts' period)" if walkers.error else "Walkers (times the average street)"
    )
    classes = dict(zip(_class_labels(walkers), _CLASSES.items(), strict=True))
    return FactValues(
        pd.DataFrame(columns),
        relative,
        title,
        classes,
        tips,
        partial(_describe, study, study_network(study), walkers),
        walkers.note,
    )


def _class_labels(walkers: Walkers) -> list[str]:
    """Such as "Busy: 1.4 to 2.8", or with counts "Busy: 2,100 to 4,200"."""
    cuts = [f"{lowest:g}" for lowest in _CLASSES][1:]
    if walkers.error:
        average = (walkers.people[walkers.is_known] / walkers.relative[walkers.is_known])[0]
        cuts = [people(lowest * average) for lowest in _CLASSES][1:]
    spans = [f"under {cuts[0]}", *(f"{low} to {high}" for low, high in pairwise(cuts)), f"over {cuts[-1]}"]
    return [
        f"{level.capitalize()}: {span}" for level, span in zip(level_words([*_CLASSES]), spans, strict=True)
    ]


def _describe(study: Study, network: Network, walkers: Walkers, row: int) -> str:
    said = _walker_sentences(walkers, row) if walkers.is_known[row] else []
    if residents := residents_near(study, [row], network=network):
        said.append(residents.sentence)
    return " ".join(said)


def _walker_sentences(walkers: Walkers, row: int) -> list[str]:
    level = level_words(walkers.relative[row]).item().capitalize()
    count = walkers.people[row]
    if not walkers.error:
        source = (
            "the street's place in the network" if walkers.basis == "centrality" else "the study's layers"
        )
        return [f"{level}, judging by {source} and not by counts."]
    low, high = (people(count * walkers.error.wide_factor**power) for power in (-1, 1))
    said = [f"{level}: about {people(count)} people ({low} to {high}), by a model fitted to the counts."]
    if len(own := walkers.counts.loc[walkers.counts["row"] == row, "count"]):
        said.append(f"Counted here: {own.mean():,.0f}.")
    elif walkers.metres_to_count[row] > _FAR_FROM_COUNTS_METRES:
        said.append("Nobody was counted within a kilometre, so it may be further out than that.")
    return said


def _degrees(study: Study, kind: schema.PeopleLayer | schema.RecordLayer) -> Floats:
    layer = study.layer(kind)
    assert layer is not None
    degrees: Floats = layer.representative_point().get_coordinates().drop_duplicates().to_numpy()
    return degrees
