"""From embeddings to scores, with intervals and percentiles. Only NumPy and faiss are needed."""

import functools
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from streetsense.errors import InputError
from streetsense.measures import DIMENSIONS, SCORE_DETAILS
from streetsense.perception.anchors import AnchorSet, Fitted, default_anchors
from streetsense.perception.calibration import PERCENTILES, knn_calibration_name, on_scale, rescaled
from streetsense.perception.familiarity import unfamiliar
from streetsense.perception.features import CLIP, GIST, RESNET, features_of, file_images
from streetsense.perception.neighbours import knn_scores
from streetsense.perception.networks import run_network
from streetsense.perception.retaking import floor_of, stored_revisits
from streetsense.system.progress import Progress, silent

DEFAULT_SCORER = "kernel"
KNN = "knn"
# Every rating set has these.
SCORERS = {
    DEFAULT_SCORER: "Kernel regression (standard)",
    KNN: "Similar rated photos (the paper's K-NN)",
    "text": "Criteria in words (no votes)",
}


@dataclass(frozen=True)
class Trainable:
    """A scorer that a set has once it is trained, and the features that it reads."""

    label: str
    features: str


TRAINABLE = {
    "gist-ranknet": Trainable("Gist and RankNet", GIST),
    "two-stage-resnet": Trainable("Two-stage, on ResNet-50", RESNET),
    "two-stage-clip": Trainable("Two-stage, on CLIP", CLIP),
}
LABELS = SCORERS | {name: scorer.label for name, scorer in TRAINABLE.items()}
MOST_NEIGHBOURS = 500


def scorers_of(anchors: AnchorSet) -> dict[str, str]:
    """The scorers that this set can use, with their labels."""
    return {name: label for name, label in LABELS.items() if name in SCORERS or name in anchors.fitted}


def features_needed(scorer: str) -> str:
    """CLIP for most scorers; the others must see the photos again."""
    return TRAINABLE[scorer].features if scorer in TRAINABLE else CLIP


def scorer_features(scorer: str, photos: pd.DataFrame, *, progress: Progress = silent) -> np.ndarray | None:
    """What a scorer needs besides embeddings, from a table of `path` and `turn`. For most, nothing."""
    if features_needed(scorer) == CLIP:
        return None
    turns = photos["turn"].astype(float).tolist() if "turn" in photos else None
    images = file_images([Path(path) for path in photos["path"]], turns)
    return features_of(features_needed(scorer), images, len(photos), progress=progress)


def score_embeddings(
    embeddings: np.ndarray,
    anchors: AnchorSet,
    *,
    scorer: str = DEFAULT_SCORER,
    neighbours: int = 10,
    features: np.ndarray | None = None,
    by_default: pd.DataFrame | None = None,
) -> pd.DataFrame:
    """A row a photo: each dimension's score, `_low`, `_high` (80%), `_percentile`, `_knn`; and `unfamiliar`.

    The percentile (0-100) ranks the score among the same scorer's scores for the anchors. An unfamiliar photo
    gets NaN. `features` are the photos' Gist or ResNet-50 features, for the scorers that read those.
    `by_default` is what the default set gave the same photos, which saves searching its anchors again.
    """
    embeddings = np.atleast_2d(embeddings)
    if not 1 <= neighbours <= MOST_NEIGHBOURS:
        raise InputError(f"K must be between 1 and {MOST_NEIGHBOURS}: the paper uses 10.")
    check_scorer(anchors, scorer, has_features=features is not None)
    columns: dict[str, Any] = {}
    for part, part_scorer, dimensions in _parts(anchors, scorer):
        if by_default is not None and part.identity == default_anchors(part.version).identity:
            knn = by_default[[f"{dimension}_knn" for dimension in part.rated]].to_numpy()
        else:
            knn = knn_scores(embeddings, part.unit_embeddings, part.scores, neighbours)
        scores = knn if part_scorer == KNN else predict(embeddings, part, part_scorer, features=features)
        fitted = part.fitted[knn_calibration_name(neighbours) if part_scorer == KNN else part_scorer]
        for dimension in dimensions:
            column = part.rated.index(dimension)
            columns |= _described(dimension, scores[:, column], fitted, column)
            columns[f"{dimension}_knn"] = knn[:, column]
    table = pd.DataFrame(columns, dtype=np.float32)[[*DIMENSIONS, *SCORE_DETAILS]]
    flags = unfamiliar(embeddings) if by_default is None else by_default["unfamiliar"].to_numpy(bool)
    table.loc[flags] = np.nan
    return table.assign(unfamiliar=flags)


def check_scorer(anchors: AnchorSet, scorer: str, *, has_features: bool = True) -> None:
    """Refuse, in words, a scorer that this set cannot use."""
    if scorer not in LABELS:
        raise InputError(f"There is no scorer {scorer!r}: choose one of {', '.join(scorers_of(anchors))}.")
    if scorer not in scorers_of(anchors):
        raise InputError(
            f"The rating set {anchors.name} has no {scorer} scorer: train one on your votes, "
            f"or choose one of {', '.join(scorers_of(anchors))}.",
            command="train",
        )
    if features_needed(scorer) != CLIP and not has_features:
        raise InputError(
            f"The {scorer} scorer reads the photos themselves: build the study with the default scorer, "
            f"then rescore it with {scorer}.",
            command="rescore",
        )


def predict(
    embeddings: np.ndarray,
    anchors: AnchorSet,
    scorer: str,
    *,
    neighbours: int = 10,
    features: np.ndarray | None = None,
) -> np.ndarray:
    """Bare scores, a column for each of the set's `rated` dimensions, whatever the photos show."""
    if scorer == KNN:
        return knn_scores(embeddings, anchors.unit_embeddings, anchors.scores, neighbours)
    if scorer in TRAINABLE:
        inputs = embeddings if features is None else features
        return on_scale(run_network(anchors.fitted[scorer], inputs))
    fitted = anchors.fitted[scorer]
    return on_scale(rescaled(anchors.basis.apply(embeddings, fitted["weights"]), fitted.get("stretch", 1)))


def score_change(
    before: np.ndarray,
    after: np.ndarray,
    anchors: AnchorSet,
    *,
    scorer: str = DEFAULT_SCORER,
    neighbours: int = 10,
) -> pd.DataFrame:
    """A row a dimension: `before`, `after`, `change`, its `low` and `high`, and whether it is `detectable`.

    The range is the noise floor: how far this scorer moves when an unchanged street is photographed again,
    measured on real revisits. Several views of a place are averaged.
    """
    check_scorer(anchors, scorer, has_features=False)
    first, second = (
        score_embeddings(views, anchors, scorer=scorer, neighbours=neighbours)[list(DIMENSIONS)].mean()
        for views in (before, after)
    )
    change = second - first
    floor = noise_floor(anchors, scorer=scorer, neighbours=neighbours)
    table = pd.DataFrame({"before": first, "after": second, "change": change})
    table = table.assign(low=change - floor, high=change + floor, detectable=change.abs() > floor)
    return table.rename_axis("dimension")


@functools.lru_cache(maxsize=8)
def noise_floor(anchors: AnchorSet, *, scorer: str = DEFAULT_SCORER, neighbours: int = 10) -> pd.Series:
    """For each dimension, the largest change that another day, camera and position explain."""
    stored = stored_revisits()
    moves = {}
    for part, part_scorer, dimensions in _parts(anchors, scorer):
        first, second = (predict(side, part, part_scorer, neighbours=neighbours) for side in stored["pairs"])
        # A scorer that learnt from these very revisits moves more on others.
        has_learnt = part_scorer == DEFAULT_SCORER and part.version > 1
        for d in dimensions:
            optimism = stored["optimism"][DIMENSIONS.index(d)] if has_learnt else 1
            moves[d] = (second - first)[:, part.rated.index(d)] * optimism
    return pd.Series(floor_of(np.column_stack([moves[d] for d in DIMENSIONS])), DIMENSIONS)


def _parts(anchors: AnchorSet, scorer: str) -> list[tuple[AnchorSet, str, tuple[str, ...]]]:
    """Which set and scorer give which dimensions: those that nobody rated here come from the default."""
    parts = [(anchors, scorer, anchors.rated)]
    if borrowed := tuple(d for d in DIMENSIONS if d not in anchors.rated):
        default = default_anchors(anchors.version)
        parts.append((default, scorer if scorer in SCORERS else DEFAULT_SCORER, borrowed))
    return parts


def _described(dimension: str, scores: np.ndarray, fitted: Fitted, column: int) -> dict[str, np.ndarray]:
    margin = fitted["margin"][column]
    quantiles = fitted["quantiles"][:, column]
    expected = rescaled(scores, 1 / fitted["stretch"][column]) if "stretch" in fitted else scores
    return {
        dimension: scores,
        f"{dimension}_low": np.minimum(on_scale(expected - margin), scores),
        f"{dimension}_high": np.maximum(on_scale(expected + margin), scores),
        f"{dimension}_percentile": np.interp(scores, quantiles, PERCENTILES),
    }
