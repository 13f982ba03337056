"""Whether studies' scores and shares are on one scale, and putting scores on one. No study is changed."""

from collections.abc import Sequence
from dataclasses import dataclass

import pandas as pd

from streetsense.errors import InputError
from streetsense.perception.anchors import AnchorSet, find_anchors, load_anchors
from streetsense.perception.credit import scorer_version
from streetsense.perception.scoring import DEFAULT_SCORER
from streetsense.study.store import PAPER_SCORER, Study
from streetsense.system.progress import Progress, part_of, silent


@dataclass(frozen=True)
class Footing:
    """Each study's photos and sites, in their own order, on one scale. `note` says what was scored again.

    An imported table has no photos, so its entry there is None.
    """

    photos: list[pd.DataFrame | None]
    sites: list[pd.DataFrame]
    note: str


def why_scales_differ(first: Study, second: Study) -> str:
    """Why one study's scores may not be subtracted from the other's, as a sentence; "" if they may.

    Two imported tables pass: their columns of one name are taken to be measured in one way.
    """
    if _scale(first) == _scale(second):
        return ""
    if first.has_photos != second.has_photos:
        table = second if first.has_photos else first
        return f"{table.name} is an imported table, so its scores are not known to be on the photos' scale."
    if scorer_version(first.info) != scorer_version(second.info):
        means = "different versions of the scorer"
    else:
        means = "different scorers" if _scale(first)[0] == _scale(second)[0] else "different rating sets"
    return f"{first.name} and {second.name} were scored by {means}."


def differing_segmenters(studies: Sequence[Study]) -> str:
    """Each study with what measured its shares, or "" if that was the same for all."""
    if len({study.info.segmenter for study in studies}) < 2:
        return ""
    return "; ".join(f"{study.name}: {study.info.segmenter or 'an imported table'}" for study in studies)


def on_one_footing(studies: Sequence[Study], *, progress: Progress = silent) -> Footing:
    """Scores that may be subtracted, made again from stored embeddings where needed, or else a refusal."""
    from streetsense.perception.rescoring import rescored_photos, sites_scored_as

    photos = [study.photos if study.has_photos else None for study in studies]
    sites = [study.sites for study in studies]
    reasons = [reason for study in studies if (reason := why_scales_differ(studies[0], study))]
    if not reasons:
        return Footing(photos, sites, "")
    if tables := [study for study in studies if not study.has_photos]:
        other = next(study for study in studies if _scale(study) != _scale(tables[0]))
        raise InputError(f"{why_scales_differ(other, tables[0])} Build both from photos, or import both.")
    anchors, scorer, others = common_scale(studies)
    for number, study in enumerate(studies):
        if study in others:
            step = part_of(progress, number / len(studies), (number + 1) / len(studies))
            photos[number] = table = rescored_photos(study.with_scorer(""), anchors, scorer, step)
            sites[number] = sites_scored_as(study, table)
    return Footing(photos, sites, rescoring_note(others, anchors))


def common_scale(studies: Sequence[Study]) -> tuple[AnchorSet, str, list[Study]]:
    """The anchors and scorer to share, and the studies that are not on them.

    They are the first study's, among those of the latest version whose set is at hand, or else the default.
    """
    for study in sorted(studies, key=lambda study: -scorer_version(study.info)):
        if anchors := find_anchors(study.info.anchors_identity, study.info.anchors):
            scorer = _scale(study)[1]
            break
    else:
        anchors = load_anchors()
        scorer = next((_scale(study)[1] for study in studies if study.shows_knn), DEFAULT_SCORER)
    return anchors, scorer, [study for study in studies if _scale(study) != (anchors.identity, scorer)]


def rescoring_note(rescored: Sequence[Study], anchors: AnchorSet) -> str:
    return (
        f"So that all scores share one scale, {' and '.join(study.name for study in rescored)} "
        f"{'was' if len(rescored) == 1 else 'were'} scored again with the rating set “{anchors.name}” "
        f"(scorer version {anchors.version}), for this comparison only."
    )


def _scale(study: Study) -> tuple[str, str]:
    return study.info.anchors_identity, PAPER_SCORER if study.shows_knn else study.info.scorer
