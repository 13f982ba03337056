"""Putting studies on one footing: one rating set and scorer for scores, one segmenter for shares."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from streetsense import measures
from streetsense.analysis.comparison import Comparison, Side
from streetsense.analysis.districts import study_places
from streetsense.errors import InputError, NotEnoughDataError
from streetsense.grammar import listed
from streetsense.network.counting import counted_sites, left_out_notes
from streetsense.perception.anchors import find_anchors
from streetsense.perception.footing import (
    common_scale,
    differing_segmenters,
    rescoring_note,
    why_scales_differ,
)
from streetsense.study.store import Study
from streetsense.study.stored import stored
from streetsense.system.progress import Progress, silent

MOST_SIDES = 4


def compare(
    parts: Sequence[tuple[Study, str]], *, mix_segmenters: bool = False, progress: Progress = silent
) -> Comparison:
    """Line up studies, each whole ("") or as one named district. No study is changed.

    Scores on other anchors are made again from the stored embeddings, or else withheld. Shares from different
    segmenters are withheld unless `mix_segmenters` is set. Either way a note says so.
    """
    keys = [(study.key, district) for study, district in parts]
    if not 2 <= len(parts) <= MOST_SIDES:
        raise InputError(f"A comparison takes 2 to {MOST_SIDES} studies or districts, not {len(parts)}.")
    if len(set(keys)) < len(keys):
        raise NotEnoughDataError("The same place is chosen twice: choose another study or district.")
    studies = list({study.key: study for study, _ in parts}.values())
    shared = {
        column: studies[0].describe(column)
        for column in studies[0].measures
        if all(column in study.measures and _is_alike(study, studies[0], column) for study in studies)
    }
    notes: list[str] = []
    rescored: dict[str, pd.DataFrame] = {}
    scores = [column for column, measure in shared.items() if measure.is_score]
    if scores and any(why_scales_differ(studies[0], study) for study in studies):
        try:
            rescored, note = _rescored_alike(studies, progress)
            withheld = [
                column for column in scores if any(column not in table for table in rescored.values())
            ]
        except InputError as error:
            note = f"The scores are not compared, because they are not known to be on one scale. {error}"
            withheld = scores
        shared = {column: measure for column, measure in shared.items() if column not in withheld}
        notes.append(note)
    if (sources := differing_segmenters(studies)) and measures.SEGMENTED & set(shared):
        if mix_segmenters:
            notes.append(f"The shares come from different segmenters ({sources}), which may explain any gap.")
        else:
            notes.append(
                f"Shares and indices are not compared: they come from different segmenters ({sources})."
            )
            shared = {
                column: measure for column, measure in shared.items() if column not in measures.SEGMENTED
            }
    if not shared:
        advice = "Build both from photos, or give the columns of both tables the same names."
        raise NotEnoughDataError(" ".join(["These studies have no measure in common.", *notes, advice]))
    if len(studies) > 1 and not any(study.has_photos for study in studies):
        notes.append("These are imported tables: columns of one name are taken to be measured in one way.")
    sides = [
        _side(study, district, name, rescored.get(study.key))
        for (study, district), name in zip(parts, _names(parts), strict=True)
    ]
    for study in {study.key: study for study, _ in parts}.values():
        notes += left_out_notes(study)
    if any((key, "") in keys for key, district in keys if district):
        notes.append(
            "A district is part of its own study, so the intervals between the two are on the wide side."
        )
    if alone := [side.name for side in sides if side.drives.min() == side.drives.max() >= 0]:
        notes.append(
            f"One outing took all the photos of {' and of '.join(alone)}. A gap cannot be told from an "
            "outing's own camera, light and weather unless that outing saw both sides: add photos from "
            "other days."
        )
    return Comparison(tuple(sides), shared, tuple(notes), repr((keys, notes)))


def _is_alike(first: Study, second: Study, column: str) -> bool:
    """A direction that only one study has been told does not make its column another measure."""
    return replace(first.describe(column), good=None) == replace(second.describe(column), good=None)


def _rescored_alike(studies: list[Study], progress: Progress) -> tuple[dict[str, pd.DataFrame], str]:
    """New scores for the studies that need them, and a note that says so."""
    anchors, scorer, others = common_scale(studies)
    tables = {s.key: _scores(s, anchors.name, anchors.identity, scorer, progress=progress) for s in others}
    return tables, rescoring_note(others, anchors)


@stored(version=2)
def _scores(
    study: Study, name: str, identity: str, scorer: str, *, progress: Progress = silent
) -> pd.DataFrame:
    from streetsense.perception.rescoring import rescored_sites

    if not (anchor_set := find_anchors(identity, name)):
        raise InputError(f"The rating set {name} has just been changed: try again.")
    sites = rescored_sites(study, anchor_set, scorer=scorer, progress=progress).set_index("site")
    return sites.loc[study.sites["site"], list(anchor_set.dimensions)].reset_index(drop=True)


def _names(parts: Sequence[tuple[Study, str]]) -> list[str]:
    """Short names where they tell the sides apart, and longer ones where they do not."""
    short = [district or study.name for study, district in parts]
    return [
        name if short.count(name) == 1 else f"{name} ({number + 1}: {study.folder.name})"
        for number, (name, (study, _)) in enumerate(zip(short, parts, strict=True))
    ]


def _side(study: Study, district: str, name: str, scores: pd.DataFrame | None) -> Side:
    sites = counted_sites(study, None if scores is None else study.sites.assign(**scores))
    if not district:
        return Side(name, study, np.arange(len(sites)), sites, scores is not None)
    places = study_places(study.view_of or study)  # Which sites lie where is the same for both scorers.
    if district not in places.names:
        choices = listed(places.names, most=30)
        raise InputError(f"{study.name} has no district {district!r}: choose from {choices}.")
    rows = np.flatnonzero(places.of_site == places.names.index(district))
    if not len(rows):
        raise NotEnoughDataError(f"No site of {study.name} lies in {district}: choose another district.")
    return Side(name, study, rows, sites.iloc[rows], scores is not None)
