"""How well each scorer agrees with people, on photos that it has not learnt from."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd
from scipy import stats

from streetsense.errors import NotEnoughDataError
from streetsense.perception.anchors import load_anchors
from streetsense.perception.calibration import HIGHEST, LOWEST
from streetsense.perception.features import CLIP, RESNET
from streetsense.perception.fitting.accuracy import CONSTANT, DEFAULT_SET, PEOPLE, Evaluation, score_densities
from streetsense.perception.fitting.local_anchors import build_anchors
from streetsense.perception.fitting.trainers import with_trained
from streetsense.perception.neighbours import knn_scores, unit_rows
from streetsense.perception.scoring import (
    DEFAULT_SCORER,
    LABELS,
    SCORERS,
    TRAINABLE,
    features_needed,
    predict,
)
from streetsense.perception.votes.answers import Sample, among
from streetsense.perception.votes.ranking import rank
from streetsense.system.progress import Progress, part_of, silent

FOLDS = 5
FEWEST_PHOTOS = 30
NEIGHBOUR_COUNTS = (1, 2, 3, 5, 7, 10, 15, 20, 30, 50)
FEATURE_LABELS = {CLIP: "CLIP ViT-B/16", RESNET: "ImageNet ResNet-50"}


def measure(predicted: np.ndarray, observed: np.ndarray) -> dict[str, float]:
    """The papers' measures. Pair accuracy is over all pairs that people scored apart; a tie earns half."""
    errors = np.abs(predicted - observed)
    varies = np.ptp(predicted) > 1e-6
    return {
        "r2": 1 - np.mean(errors**2) / observed.var(),
        "correlation": np.corrcoef(predicted, observed)[0, 1] if varies else np.nan,
        "mae": errors.mean(),
        "error_sd": errors.std(),
        "smallest_error": errors.min(),
        "largest_error": errors.max(),
        "pair_accuracy": (1 + _somers_d(predicted, observed)) / 2 if varies else 0.5,
        "within_one": np.mean(errors <= 1),
    }


def _somers_d(predicted: np.ndarray, observed: np.ndarray) -> float:
    """From Kendall's tau-b, which SciPy computes in n log n; its own Somers' D is far slower."""

    def untied(values: np.ndarray) -> float:
        return float(len(values) ** 2 - (np.unique(values, return_counts=True)[1] ** 2).sum())

    return stats.kendalltau(predicted, observed).statistic * np.sqrt(untied(predicted) / untied(observed))


def summarise(
    predictions: Mapping[str, np.ndarray],
    observed: np.ndarray,
    by_neighbours: Mapping[str, np.ndarray],
    notes: Sequence[str] = (),
) -> Evaluation:
    """Measure each scorer's predictions. `by_neighbours` has a column for each of `NEIGHBOUR_COUNTS`."""
    metrics = pd.DataFrame({name: measure(values, observed) for name, values in predictions.items()}).T
    if CONSTANT in predictions:  # it differs a little between folds, but orders nothing
        metrics.loc[CONSTANT, ["correlation", "pair_accuracy"]] = np.nan, 0.5
    curves = {PEOPLE: observed} | {name: values for name, values in predictions.items() if name != CONSTANT}
    densities = score_densities(curves)
    errors = {name: ((table - observed[:, None]) ** 2).mean(axis=0) for name, table in by_neighbours.items()}
    k_curve = 1 - pd.DataFrame(errors, NEIGHBOUR_COUNTS) / observed.var()
    return Evaluation(len(observed), metrics, densities, k_curve, list(notes))


def knn_by_neighbours(queries: np.ndarray, anchors: np.ndarray, scores: np.ndarray) -> np.ndarray:
    anchors = unit_rows(anchors)
    return np.hstack([knn_scores(queries, anchors, scores[:, None], k) for k in NEIGHBOUR_COUNTS])


def evaluate(
    sample: Sample,
    answers: pd.DataFrame,
    dimension: str,
    *,
    features: Mapping[str, np.ndarray] | None = None,
    train: bool = True,
    seed: int = 0,
    progress: Progress = silent,
) -> Evaluation:
    """Five-fold cross-validation by photo, so that each photo is scored by scorers that never saw it.

    A split learns only from answers that show none of its held-out photos. `train` includes the networks.
    """
    answers = answers[answers["dimension"] == dimension].dropna(subset="value")
    observed = (
        rank(answers, len(sample.files))["score"].clip(LOWEST, HIGHEST) if len(answers) else pd.Series()
    )
    if len(observed) < FEWEST_PHOTOS or not observed.std() > 0:
        raise NotEnoughDataError(
            f"Measuring accuracy needs answers that tell {FEWEST_PHOTOS} photos or more apart on "
            f"{dimension}, and there are {len(observed)}: collect more."
        )
    features = {CLIP: sample.embeddings, **(features or {})}
    notes = []
    trained = [s for s in TRAINABLE if train and (features_needed(s) in features or sample.image_at)]
    if train and len(trained) < len(TRAINABLE):
        notes.append("Gist and ResNet-50 are left out: they need the photos, and only links are stored.")
    for number, kind in enumerate(sorted(set(map(features_needed, trained)) - set(features))):
        features[kind] = sample.features(kind, progress=part_of(progress, 0.15 * number, 0.15 * (number + 1)))

    rows = observed.index.to_numpy()
    default = load_anchors()
    folds = np.random.default_rng(seed).permutation(len(rows)) % FOLDS
    predictions = {
        name: np.zeros(len(rows)) for name in (*(LABELS[s] for s in (*SCORERS, *trained)), CONSTANT)
    }
    curves = {
        kind: np.zeros((len(rows), len(NEIGHBOUR_COUNTS))) for kind in FEATURE_LABELS if kind in features
    }
    for fold in range(FOLDS):
        progress(0.3 + 0.7 * fold / FOLDS, f"Testing on part {fold + 1} of {FOLDS}")
        tested = rows[folds == fold]
        known = among(answers, ~np.isin(np.arange(len(sample.files)), tested))
        # On the scale of `observed`.
        built = build_anchors(sample, known, keep_level=False)
        anchors = built.anchors
        learnt = built.ranking
        for scorer in trained:
            anchors = with_trained(
                anchors, scorer, features[features_needed(scorer)], known, learnt, seed=seed
            )
        for scorer in (*SCORERS, *trained):
            own = features[features_needed(scorer)][tested]
            values = predict(sample.embeddings[tested], anchors, scorer, features=own)
            predictions[LABELS[scorer]][folds == fold] = values[:, 0]
        predictions[CONSTANT][folds == fold] = learnt["score"].mean()
        for kind, curve in curves.items():
            anchor_features = features[kind][learnt["row"]]
            curve[folds == fold] = knn_by_neighbours(
                features[kind][tested], anchor_features, learnt["score"].to_numpy()
            )
    unchanged = predict(sample.embeddings[rows], default, DEFAULT_SCORER)[:, default.rated.index(dimension)]
    by_neighbours = {FEATURE_LABELS[kind]: curve for kind, curve in curves.items()}
    return summarise({DEFAULT_SET: unchanged, **predictions}, observed.to_numpy(), by_neighbours, notes)
