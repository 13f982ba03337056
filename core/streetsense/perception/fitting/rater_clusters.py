"""Which raters stand behind each row of a set's influence, so that two sets can be compared rater by rater.

A set holds no names. It knows a rater by a keyed hash, whose key never leaves the home.
"""

import hashlib
import hmac
import secrets
from collections.abc import Sequence
from dataclasses import dataclass

import filelock
import numpy as np

from streetsense.system.atomic import replacing
from streetsense.system.folders import home

# A set has this many rows of influence: one a rater, or one a pool of raters if there are more.
RATER_CLUSTERS = 40
_TAG_LENGTH = 12


@dataclass(frozen=True)
class Raters:
    """A tag for each rater. Tags can be compared only between sets that have the same `key`."""

    key: str
    tags: list[str]

    @property
    def pools(self) -> list[int]:
        """By the keyed tag: a plain hash of the name would let anyone find a known person's row."""
        return [int(tag or "0", 16) % RATER_CLUSTERS for tag in self.tags]

    @property
    def is_pooled(self) -> bool:
        return len(self.tags) > RATER_CLUSTERS

    @property
    def rows(self) -> np.ndarray:
        """Each rater's row of the influence."""
        return np.array(self.pools) if self.is_pooled else np.arange(len(self.tags))


def tagged(names: Sequence[str]) -> Raters:
    """A name has the same tag in every set of one home. The nameless have the tag "", which is nobody's."""
    key = _home_key()
    encoded = [name.casefold().encode(errors="replace") for name in names]
    tags = [hmac.new(key, name, "sha256").hexdigest()[:_TAG_LENGTH] if name else "" for name in encoded]
    return Raters(hashlib.sha256(key).hexdigest()[:_TAG_LENGTH], tags)


def count_shared(first: Raters, second: Raters) -> int | None:
    """How many raters are in both sets, or None if the sets come from different homes."""
    return len(set(first.tags) & set(second.tags) - {""}) if first.key == second.key else None


def common_clusters(first: Raters, second: Raters) -> list[np.ndarray]:
    """For each set, a cluster for each of its rows, numbered so that a rater has the same one in both."""
    by_tag = {tag: number for number, tag in enumerate(dict.fromkeys([*first.tags, *second.tags]))}
    clusters = []
    for raters in (first, second):
        of_row = np.zeros(RATER_CLUSTERS, int)
        is_by_pool = first.is_pooled or second.is_pooled
        of_row[raters.rows] = raters.pools if is_by_pool else [by_tag[tag] for tag in raters.tags]
        clusters.append(of_row)
    return clusters


def _home_key() -> bytes:
    path = home() / "anchors" / ".rater-key"
    if not path.is_file():
        path.parent.mkdir(parents=True, exist_ok=True)
        with filelock.FileLock(path.with_name(".rater-key.lock")):
            if not path.is_file():
                with replacing(path) as draft:
                    draft.write_bytes(secrets.token_bytes(32))
    return path.read_bytes()
