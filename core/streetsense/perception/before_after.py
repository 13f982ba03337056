"""How two photos differ, and whether that is a change at one place or a gap between two."""

import functools
from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd
from PIL import Image

from streetsense.errors import NotEnoughDataError
from streetsense.geo.revisits import pair_revisits
from streetsense.measures import SHARES
from streetsense.measures.findings import FINDING_COLUMNS, FINDINGS
from streetsense.perception.anchors import AnchorSet
from streetsense.perception.retaking import floor_of, stored_revisits
from streetsense.perception.scoring import DEFAULT_SCORER, score_change
from streetsense.study.audit import audit_photos
from streetsense.vision.matching import details_of, show_one_scene

LEAST_SHARE_CHANGE = 0.03
# Why two shots count as one place: the user says so, or their cameras' records or their pictures show it.
Evidence = Literal["said", "records", "pictures"]
# Records this near, and turned this little, are of one view.
_SAME_METRES = 15.0
_SAME_DEGREES = 30.0
# Well beyond what a phone's GPS is out by. Identical houses or shopfronts do not outweigh that.
_ELSEWHERE_METRES = 100.0


@dataclass(frozen=True)
class Shot:
    """One file. `table` has its shares and `screen`, a row for the photo or for each view of a panorama."""

    name: str
    table: pd.DataFrame
    embeddings: np.ndarray
    images: list[Image.Image]
    class_maps: list[np.ndarray]


@dataclass(frozen=True)
class PhotoChange:
    """`scores` is as `score_change` gives it. `shares` has `before` and `after` for those that moved most.

    Without `evidence` the shots are of two places, and nothing here may be called a change.
    """

    scores: pd.DataFrame
    shares: pd.DataFrame
    appeared: list[str]
    gone: list[str]
    evidence: Evidence | None


def compare_shots(
    before: Shot, after: Shot, anchors: AnchorSet, *, scorer: str = DEFAULT_SCORER, is_one_place: bool = False
) -> PhotoChange:
    """`is_one_place` is the user's word, for a redesign or a street that has changed past recognition."""
    _check_comparable(before, after)
    shots = {"before": before, "after": after}
    shares = pd.DataFrame({when: s.table.filter(SHARES).astype(float).mean() for when, s in shots.items()})
    moved = (shares["after"] - shares["before"]).abs().sort_values(ascending=False)
    first, second = (_findings(shot.embeddings).max() for shot in shots.values())
    clear = [item for item in FINDINGS.values() if abs(second - first)[item.column] > _floors()[item.column]]
    return PhotoChange(
        score_change(before.embeddings, after.embeddings, anchors, scorer=scorer),
        shares.loc[moved.index[moved >= LEAST_SHARE_CHANGE]],
        [item.label for item in clear if first[item.column] < item.threshold <= second[item.column]],
        [item.label for item in clear if second[item.column] < item.threshold <= first[item.column]],
        _evidence(before, after) or ("said" if is_one_place else None),
    )


def _check_comparable(before: Shot, after: Shot) -> None:
    if np.array_equal(before.embeddings, after.embeddings):
        raise NotEnoughDataError("These are the same photo: choose two different ones.")
    if len(before.table) != len(after.table):
        raise NotEnoughDataError("Only one of these is a panorama: compare two panoramas, or two photos.")
    for shot in (before, after):
        if reasons := [reason for reason in shot.table["screen"] if reason]:
            raise NotEnoughDataError(
                f"{shot.name} fails the quality screen ({reasons[0]}), which alone would move its scores: "
                "take it again."
            )


def _evidence(before: Shot, after: Shot) -> Evidence | None:
    one, other = (shot.table.reindex(columns=["lat", "lon", "heading"]).head(1) for shot in (before, after))
    if pd.concat([one, other])[["lat", "lon"]].notna().all(axis=None):
        near = pair_revisits(one, other, within_metres=_ELSEWHERE_METRES, within_degrees=180)
        if near.empty:
            return None
        # A panorama faces every way. An unknown heading is NaN, which proves nothing.
        faces_one_way = len(before.table) > 1 or near["degrees"][0] <= _SAME_DEGREES
        if near["metres"][0] <= _SAME_METRES and faces_one_way:
            return "records"
    # Panoramas may be turned differently, so half of the views must each find a match.
    first, second = (list(map(details_of, shot.images, shot.class_maps)) for shot in (before, after))
    found = [any(show_one_scene(view, other_view) for other_view in second) for view in first]
    return "pictures" if 2 * sum(found) >= len(found) else None


def _findings(embeddings: np.ndarray) -> pd.DataFrame:
    return audit_photos(embeddings)[list(FINDING_COLUMNS)]


@functools.cache
def _floors() -> pd.Series:
    first, second = map(_findings, stored_revisits()["pairs"])
    return pd.Series(floor_of((second - first).to_numpy()), first.columns)
