"""Training the papers' networks on a user's answers, so that a rating set can score with them.

Five heads are trained, each without a fifth of the photos, and averaged. Splitting by photo and not by pair
matters: a network that has met both photos of a new pair can answer from memory.
"""

from dataclasses import replace

import numpy as np
import pandas as pd

from streetsense.errors import InputError, NotEnoughDataError
from streetsense.perception.anchors import AnchorSet, load_anchors
from streetsense.perception.calibration import calibrate
from streetsense.perception.features import CLIP, GIST
from streetsense.perception.networks import network_inputs
from streetsense.perception.scoring import TRAINABLE
from streetsense.perception.votes.answers import NO_PHOTO, votes_in
from streetsense.perception.votes.ranking import choices_in
from streetsense.system.progress import Progress, part_of, silent

FOLDS = 5
GIST_COMPONENTS = 50
FEWEST_PHOTOS = 20
# However many features there are, the inputs are scaled to the total variance of this many.
_REFERENCE_FEATURES = 128
# A RankNet that predicts nothing is flattened to this slope, and never turned round.
_LEAST_SLOPE = 0.05


def with_trained(
    anchors: AnchorSet,
    scorer: str,
    features: np.ndarray,
    answers: pd.DataFrame,
    ranking: pd.DataFrame,
    *,
    seed: int = 0,
    progress: Progress = silent,
) -> AnchorSet:
    """The set with one more scorer. `features` has a row for each photo of the set's sample."""
    if scorer not in TRAINABLE:
        raise InputError(f"{scorer!r} is not a scorer to train: choose one of {', '.join(TRAINABLE)}.")
    fitted = _input_scaling(features[ranking["row"].unique()], TRAINABLE[scorer].features)
    inputs = network_inputs(fitted, features)
    columns = []
    for number, dimension in enumerate(anchors.rated):
        scores = ranking[ranking["dimension"] == dimension].set_index("row")["anchor_score"]
        if len(scores) < FEWEST_PHOTOS:
            raise NotEnoughDataError(
                f"Training needs answers about {FEWEST_PHOTOS} photos or more, and {dimension} has "
                f"{len(scores)}."
            )
        own = answers[answers["dimension"] == dimension]
        pairs = choices_in(own, seed=seed)
        all_inputs = inputs
        if TRAINABLE[scorer].features == CLIP and votes_in(own).empty:
            # As in the paper, Place Pulse teaches the first stage. Only CLIP's features of it are at hand.
            world_inputs, pairs = _world_pairs(dimension, first_row=len(inputs), seed=seed)
            all_inputs = np.vstack([inputs, network_inputs(fitted, world_inputs)])
        step = part_of(progress, number / len(anchors.rated), (number + 1) / len(anchors.rated))
        columns.append(_train_dimension(scorer, all_inputs, pairs, scores, seed, step))
    fitted |= {name: np.stack([column[name] for column in columns], axis=-1) for name in columns[0]}
    return replace(anchors, fitted={**anchors.fitted, scorer: fitted})


def _input_scaling(features: np.ndarray, kind: str) -> dict[str, np.ndarray]:
    features = features.astype(np.float32)
    centre = features.mean(axis=0)
    if kind == GIST:
        _, sizes, directions = np.linalg.svd(features - centre, full_matrices=False)
        typical = np.sqrt(np.mean(sizes[:GIST_COMPONENTS] ** 2) / len(features))
        return {"centre": centre, "components": directions[:GIST_COMPONENTS].T / typical}
    spread = features.std(axis=0)
    # The floor tames features that are nearly always zero; the factor keeps Adam's fixed steps small.
    return {
        "centre": centre,
        "spread": (spread + spread.mean()) * np.sqrt(features.shape[1] / _REFERENCE_FEATURES),
    }


def _world_pairs(dimension: str, *, first_row: int, seed: int) -> tuple[np.ndarray, pd.DataFrame]:
    default = load_anchors()
    scores = default.scores[:, default.rated.index(dimension)]
    rated = np.flatnonzero(~np.isnan(scores))
    ratings = {
        "left": first_row + np.arange(len(rated)),
        "right": NO_PHOTO,
        "value": scores[rated],
        "rater": "",
    }
    return default.embeddings[rated], choices_in(pd.DataFrame(ratings), partners=1, seed=seed)


def _train_dimension(
    scorer: str, inputs: np.ndarray, pairs: pd.DataFrame, scores: pd.Series, seed: int, progress: Progress
) -> dict[str, np.ndarray]:
    from streetsense.perception.fitting import pair_training as training

    rows = scores.index.to_numpy()
    level = scores.mean()
    deviation = scores.std()
    votes = training.Examples(pairs[["left", "right"]].to_numpy(int), pairs["value"].to_numpy(float))
    ratings = training.Examples(rows[:, None], ((scores - level) / deviation).to_numpy())
    is_ranknet = TRAINABLE[scorer].features == GIST
    stages = training.ranknet_stages(votes) if is_ranknet else training.two_stages(votes, ratings)
    rng = np.random.default_rng(seed)
    folds = rng.permutation(len(inputs)) % FOLDS
    folds[rows] = rng.permutation(len(rows)) % FOLDS
    heads = []
    held_out = np.zeros(len(rows))
    for fold in range(FOLDS):
        progress(fold / FOLDS, f"Training {TRAINABLE[scorer].label}, part {fold + 1} of {FOLDS}")
        weight0, bias0, weight1, bias1 = training.train_network(
            inputs, stages, folds == fold, seed=seed + fold
        )
        outputs = (np.maximum(inputs[rows] @ weight0 + bias0, 0) @ weight1 + bias1)[:, 0]
        if is_ranknet:  # votes fix differences only, so each head gets the same level
            bias1 = bias1 - outputs.mean()
            outputs = outputs - outputs.mean()
        held_out[folds[rows] == fold] = outputs[folds[rows] == fold]
        heads.append((weight0, bias0, weight1, bias1))
    slope = deviation
    if is_ranknet:
        # A rank has no unit: it takes the slope that best predicts the held-out photos' scores.
        slope = max(np.cov(held_out, scores)[0, 1] / (held_out.var() + 1e-9), _LEAST_SLOPE)
    weight0s, bias0s, weight1s, bias1s = zip(*heads, strict=True)
    calibration = calibrate((level + slope * held_out)[:, None], scores.to_numpy()[:, None])
    # The mean of networks with one hidden layer is one such network, as wide as all of them.
    return {
        "weight0": np.hstack(weight0s),
        "bias0": np.concatenate(bias0s),
        "weight1": slope * np.vstack(weight1s) / FOLDS,
        "bias1": level + slope * np.mean(bias1s, axis=0),
        **{name: values[..., 0] for name, values in calibration.items()},
    }
