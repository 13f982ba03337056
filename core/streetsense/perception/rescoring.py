"""Scoring a study again, with other anchors or another scorer, from the embeddings that it has stored."""

from dataclasses import replace

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from streetsense.errors import InputError, NotEnoughDataError
from streetsense.imagery.finding import photo_path
from streetsense.measures import DIMENSIONS, SCORE_DETAILS
from streetsense.perception.anchors import SCORER_VERSION, AnchorSet, default_anchors
from streetsense.perception.credit import credited
from streetsense.perception.features import CLIP
from streetsense.perception.fitting.group_gap import Gap, group_gap
from streetsense.perception.neighbours import row_blocks
from streetsense.perception.scoring import (
    DEFAULT_SCORER,
    KNN,
    check_scorer,
    features_needed,
    score_embeddings,
    scorer_features,
)
from streetsense.study.partial import require_whole
from streetsense.study.sites import sites_from_photos
from streetsense.study.store import Study
from streetsense.study.writing import update_study
from streetsense.system.progress import Progress, part_of, silent

_SCORED_TOGETHER = 8192


def rescore_study(
    study: Study, anchors: AnchorSet, *, scorer: str = DEFAULT_SCORER, progress: Progress = silent
) -> Study:
    """Replace the study's scores and keep all else. For a demo, the user gets a rescored copy."""
    study = study.with_scorer("")
    require_whole(study, "rescore it")
    photos = rescored_photos(study, anchors, scorer, part_of(progress, 0, 0.95))
    info = credited(study.info, anchors, scorer)
    progress(0.95, "Saving")
    return update_study(study, info=info, photos=photos, sites=sites_from_photos(photos, keeping=study.sites))


def seen_by(study: Study, anchors: AnchorSet, *, progress: Progress = silent) -> Study:
    """The study with these anchors' scores, for any analysis or plan, with nothing written."""
    stored = study.with_scorer("")
    photos = rescored_photos(stored, anchors, DEFAULT_SCORER, progress)
    info = credited(stored.info, anchors, DEFAULT_SCORER)
    key = f"{stored.key}-{anchors.identity}"
    return Study(
        stored.folder, info, key, stored, {"sites": sites_scored_as(stored, photos), "photos": photos}
    )


def sites_scored_as(study: Study, photos: pd.DataFrame) -> pd.DataFrame:
    """The study's site table with the scores of these rescored photos, and all else as it is."""
    again = sites_from_photos(photos).set_index("site").filter([*DIMENSIONS, *SCORE_DETAILS])
    return study.sites.assign(**again.reindex(study.sites["site"]).set_axis(study.sites.index))


def rescored_sites(
    study: Study, anchors: AnchorSet, *, scorer: str | None = None, progress: Progress = silent
) -> pd.DataFrame:
    """The site table that rescoring would give, with nothing written. A K-NN view stays one."""
    scorer = scorer or (KNN if study.shows_knn else DEFAULT_SCORER)
    study = study.with_scorer("")
    return sites_scored_as(study, rescored_photos(study, anchors, scorer, progress))


def study_gap(
    study: Study, first: AnchorSet, second: AnchorSet, dimension: str, *, left_out: ArrayLike
) -> Gap:
    """How two groups' sets score each site, but for those in the rows `left_out`.

    `places` follows `study.sites`, and has NaN where no photo counts.
    """
    embeddings = _stored_embeddings(study, first)
    counted = (study.photos["included"] & study.photos[dimension].notna()).to_numpy(bool)
    counted = counted & ~np.isin(study.photo_sites, left_out)
    if not counted.any():
        raise NotEnoughDataError(f"None of {study.name}'s photos has a score: choose another study.")
    gap = group_gap(first, second, dimension, embeddings[counted], study.photo_sites[counted])
    places = study.sites[["site", "lat", "lon"]].join(gap.places)
    return replace(gap, places=places.assign(clear=places["clear"].eq(True)))


def _stored_embeddings(study: Study, anchors: AnchorSet) -> np.ndarray:
    """The study's embeddings, if they can be compared with these anchors'."""
    study.require_photos()
    if study.info.encoder != anchors.encoder:
        raise InputError(f"{study.name} was read with another encoder than {anchors.name}: build it again.")
    return study.embeddings


def rescored_photos(study: Study, anchors: AnchorSet, scorer: str, progress: Progress) -> pd.DataFrame:
    """The photo table that rescoring would give, with nothing written."""
    check_scorer(anchors, scorer)
    embeddings = _stored_embeddings(study, anchors)
    photos = study.photos
    files = _photo_files(study, scorer) if features_needed(scorer) != CLIP else None
    defaults = map(default_anchors, range(SCORER_VERSION, 0, -1))
    is_default = any(study.info.anchors_identity == default.identity for default in defaults)
    tables = []
    for rows in row_blocks(len(embeddings), _SCORED_TOGETHER):
        step = part_of(progress, rows.start / len(embeddings), rows.stop / len(embeddings))
        step(0, f"Scoring photos, {rows.start:,} of {len(embeddings):,}")
        features = None if files is None else scorer_features(scorer, files.iloc[rows], progress=step)
        known = photos.iloc[rows] if is_default else None
        tables.append(
            score_embeddings(embeddings[rows], anchors, scorer=scorer, features=features, by_default=known)
        )
    return photos.assign(**pd.concat(tables).set_axis(photos.index))


def _photo_files(study: Study, scorer: str) -> pd.DataFrame:
    photos = study.photos.filter(["file", "path", "turn"])
    files = photos.assign(path=[photo_path(study, photo) for photo in photos.to_dict("records")])
    if len(missing := files["file"][files["path"].isna()]):
        raise NotEnoughDataError(
            f"The {scorer} scorer reads photos, and {len(missing):,} of {study.name}'s are not "
            f"on this computer ({missing.iloc[0]}, for one): set STREETSENSE_PHOTOS to their folder."
        )
    return files
