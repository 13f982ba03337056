"""Fit the street audit's probes, and record how they test: python -m training.audit_probes."""

import functools
import itertools
import json
from dataclasses import dataclass

import numpy as np
import pandas as pd
from safetensors.numpy import load_file, save_file
from scipy.special import expit
from sklearn.linear_model import LogisticRegression

from streetsense.measures.findings import ALWAYS_SCORED, TESTED
from streetsense.study.checklist import PROBES
from streetsense.vision.model.identity import ENCODER
from streetsense.vision.text import embed_texts
from training.audit_photos import LABELS, RETEST, TEST, Pool, photo_pool
from training.head_features import arguments

ANY_STREET = ("a street", "a city street", "a road")
PROMPTS = {
    "blank_wall": (
        "a long blank windowless wall beside the pavement",
        "a high brick wall along a street",
        "a bare concrete wall beside a road",
    ),
    "dead_frontage": (
        "a street lined with windowless warehouses and garage doors",
        "a long blank wall beside the pavement",
        "a tall fence around a yard beside a street",
        "a back street in an industrial area",
    ),
    "elevated_railway": (
        "a street running beneath an elevated railway on steel columns",
        "under the elevated subway tracks",
        "steel girders of an elevated train line above a shopping street",
    ),
    "poor_light": (
        "a street in blinding sun glare with lens flare",
        "a dark underexposed street",
        "a backlit street in silhouette",
    ),
    "narrow_passage": (
        "a narrow alley between buildings",
        "a narrow back lane between walls",
        "a narrow passageway",
    ),
    "underpass": (
        "a road tunnel",
        "a street passing under a bridge",
        "a dark underpass",
        "a road under an elevated railway",
    ),
    "building_works": (
        "a construction site with hoardings beside a street",
        "scaffolding on a building",
        "roadworks with barriers and cones",
    ),
    "shopfronts": (
        "a street lined with shops",
        "shopfronts with signs and display windows",
        "a high street with stores and cafes",
    ),
    "motor_road": (
        "a motorway",
        "a highway ramp with crash barriers",
        "driving on an interstate expressway",
        "a highway tunnel",
    ),
    "no_footway": ("a road with no sidewalk", "a lane with grass verges and no pavement", "a country road"),
    "crossing": (
        "a zebra crossing",
        "a pedestrian crosswalk painted on the road",
        "a pedestrian crossing with traffic lights",
    ),
    "shuttered_frontage": (
        "shops with closed roller shutters",
        "a derelict boarded-up building",
        "an abandoned building",
    ),
    "vacant_land": ("a vacant lot", "a surface car park", "an empty parking lot behind a fence"),
    "street_lamps": ("a street with lamp posts", "a row of street lights", "a tall street lamp"),
    "graffiti": ("graffiti on a wall", "a street with graffiti tags"),
    "dumping": (
        "rubbish bags piled on the pavement",
        "litter and dumped waste in a street",
        "overflowing bins and dumpsters",
    ),
    "overgrowth": ("overgrown weeds and bushes beside the pavement", "an overgrown neglected verge"),
    "fencing": (
        "a tall metal fence along the pavement",
        "a chain-link fence beside a street",
        "iron railings along a street",
    ),
    "heavy_traffic": ("a traffic jam", "a street congested with cars, buses and trucks", "queuing traffic"),
    "parked_cars": ("cars parked along the kerb of a street", "a street lined with parked cars"),
    "street_trees": ("a tree-lined street", "a leafy avenue with large trees along the pavement"),
    "people": ("many pedestrians walking on the pavement", "a street crowded with people"),
    "wide_road": ("a wide multi-lane city road", "a broad avenue with many traffic lanes"),
}
# CLIP reads "no trees" as "trees", so an absence starts from the opposite of its presence.
OPPOSITES = {"no_greenery": "street_trees"}
FEWEST_EXAMPLES = 20
# Above the bar for showing an item, since a threshold does a little worse in a new city.
WANTED_PRECISION, WANTED_PLACES = 0.88, 35
# These failed a first test. Its photos joined their labels, and their thresholds go by precision alone.
SECOND_TRIES = ("building_works", "crossing", "dead_frontage", "fencing", "no_footway")
# The likeliest photos of these were labelled until hardly any showed the thing, so one photo of every other
# place can stand as an example of its absence. It is worth half a label.
SEARCHED_THROUGH = ("dead_frontage",)
_UNLABELLED_WORTH = 0.5
# These have labels and no test. `training.audit_doubts` fits them.
DOUBTS = ("elevated_railway", "poor_light")
THRESHOLDS = np.arange(50, 96, 5) / 100


@dataclass(frozen=True)
class Probe:
    """`weights` ends with the intercept. `held_out` has `probability` and `flagged` for every photo of the
    pool, from weights and a threshold that were chosen without the photo's source."""

    weights: np.ndarray
    threshold: float
    held_out: pd.DataFrame


def prompt_direction(item: str) -> np.ndarray:
    """What the item's prompts say that "a street" does not."""
    if item in OPPOSITES:
        return meaning_of(ANY_STREET) - meaning_of(PROMPTS[OPPOSITES[item]])
    return meaning_of(PROMPTS[item]) - 0.7 * meaning_of(ANY_STREET)


@functools.cache
def meaning_of(phrases: tuple[str, ...]) -> np.ndarray:
    mean = embed_texts([f"a photo of {phrase}." for phrase in phrases]).mean(0)
    return mean / np.linalg.norm(mean)


def fit_weights(
    embeddings: np.ndarray, present: np.ndarray, direction: np.ndarray, is_absent: np.ndarray | None = None
) -> np.ndarray:
    """A logistic probe that pays little for following the prompts. `present` is NaN where unknown.

    `is_absent` marks photos with no label that may be taken not to show the item.
    """
    match = embeddings @ direction
    labelled = np.flatnonzero(~np.isnan(present))
    # Labels went to likely photos. Some of the unlikely half stand in for the rest, together worth thirty.
    unlikely = np.setdiff1d(np.flatnonzero(match < np.median(match)), labelled)
    unlikely = unlikely[:: max(1, len(unlikely) // 200)]
    rows = np.concatenate([labelled, unlikely])
    worth = np.where(np.isnan(present[rows]), 30 / len(unlikely), 1)
    if is_absent is not None and is_absent.any():
        rows = np.concatenate([labelled, np.flatnonzero(is_absent)])
        worth = np.where(is_absent[rows], _UNLABELLED_WORTH, 1)
    centre, prompt = embeddings.mean(0), 0.25 * direction / match.std()
    centred = embeddings[rows] - centre
    model = LogisticRegression(C=30, max_iter=300)
    model.fit(np.column_stack([centred, centred @ prompt]), present[rows] == 1, sample_weight=worth)
    weights = model.coef_[0, :-1] + model.coef_[0, -1] * prompt
    return np.append(weights, model.intercept_[0] - weights @ centre)


def choose_threshold(probability: np.ndarray, right: np.ndarray, places: np.ndarray, fewest: int) -> float:
    """The lowest threshold that is right often enough, or the highest that flags `fewest` places."""
    for threshold, following in itertools.pairwise(THRESHOLDS):
        answers = right[(probability >= threshold) & ~np.isnan(right)]
        is_precise = answers.sum() >= WANTED_PRECISION * len(answers)
        if is_precise or len(set(places[probability >= following])) < fewest:
            return float(threshold)
    return float(THRESHOLDS[-1])


def fit_probe(pool: Pool, labels: pd.DataFrame, item: str) -> Probe:
    """Fit on every source, and again without each source, and without each pair to choose thresholds."""
    answers = labels[labels["item"] == item].set_index("file")["present"]
    present = answers.reindex(pool.photos.index).to_numpy(float)
    # A photo that left doubt is half right.
    right = answers.fillna(0.5).reindex(pool.photos.index).to_numpy(float)
    sources, direction = pool.photos["source"].to_numpy(), prompt_direction(item)
    names = sorted(set(sources))
    is_unlabelled = ~pool.photos.index.isin(answers.index)
    is_absent = is_unlabelled & ~pool.photos["place"].duplicated().to_numpy() & (item in SEARCHED_THROUGH)

    @functools.cache
    def weights_without(left_out: frozenset[str]) -> np.ndarray:
        kept = ~pool.photos["source"].isin(left_out).to_numpy()
        return fit_weights(pool.embeddings[kept], present[kept], direction, is_absent[kept])

    def unseen(*left_out: str) -> np.ndarray:
        probability = np.full(len(sources), np.nan)
        for source in set(names).difference(left_out):
            weights, rows = weights_without(frozenset([source, *left_out])), sources == source
            probability[rows] = expit(pool.embeddings[rows] @ weights[:-1] + weights[-1])
        return probability

    places, fewest = pool.photos["place"].to_numpy(), 0 if item in SECOND_TRIES else WANTED_PLACES
    thresholds = {source: choose_threshold(unseen(source), right, places, fewest) for source in names}
    probability = unseen()
    flagged = probability >= pool.photos["source"].map(thresholds).to_numpy()
    held_out = pool.photos.assign(probability=probability, flagged=flagged)
    return Probe(weights_without(frozenset()), choose_threshold(probability, right, places, fewest), held_out)


def fit_probes(pool: Pool) -> dict[str, Probe]:
    """A probe for each item with enough examples, and for those that are always scored."""
    labels = pd.read_csv(LABELS)
    examples = labels.groupby("item")["present"].sum()
    items = [item for item, count in examples.items() if count >= FEWEST_EXAMPLES or item in ALWAYS_SCORED]
    return {item: fit_probe(pool, labels, item) for item in items if item not in DOUBTS}


def accuracy_of(probes: dict[str, Probe]) -> dict[str, dict[str, float]]:
    """For each item, how many test photos it flagged, how many rightly, and its share of all true photos."""
    accuracy = {}
    for item, test in pd.read_csv(TEST, index_col="file").groupby("item"):
        flagged = probes[item].held_out["flagged"][test.index]
        true_photos = test["photos"] * test["present"]
        accuracy[item] = {
            "threshold": probes[item].threshold,
            "flagged": int(flagged.sum()),
            "right": int(test["present"][flagged].sum()),
            "precision": round(test["present"][flagged].mean(), 2),
            "recall": round(true_photos[flagged].sum() / true_photos.sum(), 2),
        }
    for item, retest in pd.read_csv(RETEST, index_col="file").groupby("item"):
        flagged = probes[item].held_out["flagged"][retest.index]
        accuracy[item]["flagged_again"] = int(flagged.sum())
        accuracy[item]["right_again"] = int(retest["present"][flagged].sum())
    return accuracy


def save(probes: dict[str, Probe]) -> None:
    """The weights of the tested items, and the accuracy of all that were tried."""
    weights = {name: probes[name].weights.astype(np.float32) for name in TESTED}
    save_file(load_file(PROBES) | weights, PROBES, metadata={"encoder": ENCODER})
    PROBES.with_name("accuracy.json").write_text(json.dumps(accuracy_of(probes), indent=1) + "\n")


if __name__ == "__main__":
    save(fit_probes(photo_pool(arguments(__doc__).parse_args().data)))
