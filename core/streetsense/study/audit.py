"""What each photo shows of a checklist. It is read from what a study stores, so old studies have it too."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from streetsense.measures.findings import FINDINGS, ITEMS, MOTOR_ROAD_DOUBT
from streetsense.study.checklist import LOOK_WIDTH, ChecklistItem, Probe, probes_encoder, shipped_items
from streetsense.study.schema import EMBEDDING_WIDTH

# Few enough to stay in the processor's cache while they are widened to 32 bits and multiplied.
_ROWS_AT_A_TIME = 256
# Only a person's answer is certain, so it ranks above or below anything that a probe says.
_LEAST_DOUBT = 1e-6
# The median gap between two looks, in thousandths, up to which they are of one photo. Reading a file again
# on another machine moves it by about 4, and different photos of a city are about 18 apart.
_SAME_LOOK = 10
# A study that has grown by more than a tenth holds too many photos that its check could not have drawn.
_MOST_GROWTH = 1.1
CERTAIN = {"yes": 1.0, "no": 0.0}
# A probability of 1 means that a person confirmed it, so a model's yes stops just short of that.
_MODELS_YES = 0.99


def can_audit(encoder: str) -> bool:
    """Whether the probes can read this encoder's embeddings."""
    return encoder == probes_encoder()


def log_odds(
    probes: Sequence[Probe], embeddings: NDArray[np.floating], shares: pd.DataFrame | None = None
) -> NDArray[np.float32]:
    """A row a photo and a column a probe. `shares` is needed only by probes that weigh class shares."""
    weights = np.array([probe.weights for probe in probes], np.float32).T
    odds = np.empty((len(embeddings), len(probes)), np.float32)
    for start in range(0, len(odds), _ROWS_AT_A_TIME):
        rows = slice(start, start + _ROWS_AT_A_TIME)
        odds[rows] = embeddings[rows].astype(np.float32) @ weights
    odds += np.array([probe.intercept for probe in probes], np.float32)
    if shares is not None:
        for column, probe in enumerate(probes):
            if probe.shares:
                roots = root_shares(shares, list(probe.shares))
                odds[:, column] += roots @ np.array(list(probe.shares.values()), np.float32)
    return odds


def root_shares(shares: pd.DataFrame, columns: Sequence[str]) -> NDArray[np.float32]:
    """Square roots, since the first few percent of a class say the most. A share that is unknown is 0."""
    return np.sqrt(np.fmax(shares.reindex(columns=columns).to_numpy(np.float32), 0))


def probabilities(odds: NDArray[np.float32]) -> NDArray[np.float32]:
    """The logistic function, in a form that cannot overflow."""
    return np.clip(0.5 + 0.5 * np.tanh(odds / 2), _LEAST_DOUBT, 1 - _LEAST_DOUBT)


def audit_photos(
    embeddings: NDArray[np.floating],
    items: Iterable[ChecklistItem] | None = None,
    photos: pd.DataFrame | None = None,
) -> pd.DataFrame:
    """A row a photo, with the probability of each item, by default the shipped ones, as `audit_KEY`.

    Items that were taught need `photos`, with `file` and the class shares. A person's answer gives 1 or 0.
    """
    items = list(shipped_items().values() if items is None else items)
    chances = probabilities(log_odds([item.probe for item in items], embeddings, photos))
    for column, item in enumerate(items):
        if photos is not None and item.answers:
            answers = answers_by_row(item, photos["file"], embeddings).map(CERTAIN).dropna()
            is_models = photos["file"].iloc[answers.index].isin(item.model_labelled).to_numpy()
            chances[answers.index, column] = np.where(is_models, answers * _MODELS_YES, answers)
    return pd.DataFrame(chances, columns=[item.column for item in items])


def look_of(embeddings: NDArray[np.floating]) -> NDArray[np.int64]:
    """For each photo a few values of its embedding, in thousandths, by which to know it again."""
    return np.rint(1000 * embeddings[:, :: EMBEDDING_WIDTH // LOOK_WIDTH].astype(float)).astype(np.int64)


def answers_by_row(item: ChecklistItem, files: pd.Series, embeddings: NDArray[np.floating]) -> pd.Series:
    """The item's answers for those of these photos that have one, by their row."""
    named = files[files.isin(list(item.answers))]
    now = look_of(embeddings[named.index.to_numpy()])
    then = np.array([item.looks.get(file, look) for file, look in zip(named, now, strict=True)])
    is_same = np.median(np.abs(now - then.reshape(now.shape)), axis=1) <= _SAME_LOOK
    return named[is_same].map(item.answers).astype("str")


def without_lapsed_check(
    item: ChecklistItem, files: pd.Series, embeddings: NDArray[np.floating]
) -> ChecklistItem:
    """A check speaks for the photos that it was drawn from. Once they are others, its answers only teach."""
    if item.draw is None:
        is_current = item.accuracy is None or len(files) <= _MOST_GROWTH * item.accuracy.photos
    else:
        present = set(files[answers_by_row(item, files, embeddings).index])
        kept = [file in present for file in item.draw.files if file in item.answers]
        is_current = len(files) <= _MOST_GROWTH * item.draw.photos and 2 * sum(kept) >= len(kept)
    return item if is_current else replace(item, draw=None, accuracy=None)


def found_in(audit: pd.DataFrame, items: Iterable[ChecklistItem] | None = None) -> pd.DataFrame:
    """For each row of probabilities, whether it shows each item, by its key: by default, `FINDINGS`."""
    items = [shipped_items()[key] for key in FINDINGS] if items is None else items
    return pd.DataFrame({item.key: audit[item.column] >= item.probe.threshold for item in items})


def on_motor_road(audit: pd.DataFrame) -> NDArray[np.bool_]:
    """Whether each row was likely taken on a motorway, on a ramp or in a road tunnel. In doubt, it was.

    A street that passes under a bridge is an `underpass`, and is not counted: people walk there.
    """
    return audit[ITEMS["motor_road"].column].to_numpy() >= MOTOR_ROAD_DOUBT


def site_findings(audit: pd.DataFrame, counted_at: NDArray[np.intp], sites: int) -> pd.DataFrame:
    """A row a site: the mean of each probability. `counted_at` is each photo's site, or -1."""
    return audit.groupby(counted_at).mean().reindex(pd.RangeIndex(sites))
