"""Which sites were photographed from a train or a boat, or at night, judging each run of frames together.

A camera seldom boards a train, and night falls once. So each scene is a hidden Markov chain of two states
along a drive: a frame that shows only a wall goes with the railway around it, and one look at the tracks
from a level crossing stays with its street.
"""

from dataclasses import dataclass
from itertools import accumulate

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from streetsense.network.drives import follows_on, study_drives
from streetsense.study.store import Study
from streetsense.study.stored import stored
from streetsense.vision.scenes import NIGHT_ODDS, PHRASES, scene_odds

TRAIN = "seen from a train"
BOAT = "seen from a boat"
NIGHT = "taken at night"


@dataclass(frozen=True)
class _Thresholds:
    """The log odds that a long run must exceed on average, and those that a photo must exceed alone."""

    reason: str
    in_a_run: float
    alone: float


# Each threshold is set just above what streets reach. Where several scenes hold, the last names the reason.
_THRESHOLDS = {
    "night": _Thresholds(NIGHT, -0.2, NIGHT_ODDS),
    "boat": _Thresholds(BOAT, -1.0, 1.0),
    "train": _Thresholds(TRAIN, -1.8, -0.6),
}
# In log odds. Neighbouring frames err together, so one frame's evidence is capped below the cost of a change
# of scene.
_MOST_EVIDENCE = 3.0
_CHANGE_COST = 5.0
# Words alone take a broad, sunlit road for a river. Water in the class map adds up to this much.
_WATER_ODDS = 2.0
_MUCH_WATER = 0.25
# An express train covers this between two frames of a time lapse.
_LONGEST_STEP_METRES = 600.0
# Photos that failed the quality screen speak only for a site that has no others.
_SCREENED_WEIGHT = 1e-3


@stored(version=1, depends_on=[PHRASES], ignores_scores=True)
def off_street_sites(study: Study) -> pd.Series:
    """For each site, `TRAIN`, `BOAT`, `NIGHT` or "". Without photos nothing can be told."""
    reasons = pd.Series("", study.sites.index, dtype="str")
    if not study.has_findings:
        return reasons
    drives = study_drives(study)
    order = drives.order
    run = np.cumsum(~follows_on(study.xy, drives, longest_step_m=_LONGEST_STEP_METRES), dtype=np.int64)
    odds = _site_odds(study).iloc[order]
    for scene, thresholds in _THRESHOLDS.items():
        evidence = (odds[scene] - thresholds.in_a_run).fillna(0).to_numpy()
        is_in_scene = in_scene(evidence, run, entry_cost=thresholds.alone - thresholds.in_a_run)
        reasons.iloc[order[is_in_scene]] = thresholds.reason
    # A dark photo that counts was put back by hand.
    photos = study.photo_facts.reindex(columns=["screen", "included"])
    put_back = study.photo_sites[(photos["screen"] == "too dark") & photos["included"]]
    return reasons.mask((reasons == NIGHT) & reasons.index.isin(put_back), "")


def _site_odds(study: Study) -> pd.DataFrame:
    """The mean over a site's views, so that a bridge is a street although its side views show the river."""
    odds = scene_odds(study.embeddings)
    weights = np.where(study.photo_facts["included"], 1, _SCREENED_WEIGHT)
    sums = odds.mul(weights, axis="index").assign(weight=weights).groupby(study.photo_sites).sum()
    means = sums.div(sums["weight"], axis="index").reindex(study.sites.index)
    if "share_water" in study.sites:
        water = study.sites["share_water"].fillna(0).clip(upper=_MUCH_WATER)
        means["boat"] += _WATER_ODDS * water / _MUCH_WATER
    return means


def in_scene(evidence: NDArray[np.float64], run: NDArray[np.int64], entry_cost: float) -> NDArray[np.bool_]:
    """The likeliest state of each frame. `evidence` is its log likelihood ratio, and `run` numbers its run.

    The states maximise the evidence of the frames in the scene, less `_CHANGE_COST` for each change within a
    run, and half of `entry_cost` for each end of a run that is in the scene.
    """
    evidence = np.clip(evidence, -_MOST_EVIDENCE, _MOST_EVIDENCE)
    is_in = np.zeros(len(evidence), bool)
    starts = np.flatnonzero(np.r_[True, np.diff(run) != 0])
    ends = np.r_[starts[1:], len(run)]
    could_be = np.add.reduceat(np.maximum(evidence, 0), starts) > entry_cost
    for start, end in zip(starts[could_be], ends[could_be], strict=True):
        frames = evidence[start:end]
        before = _forward_log_odds(frames, entry_cost / 2)
        after = _forward_log_odds(frames[::-1], entry_cost / 2)[::-1]
        is_in[start:end] = before + frames + after > 0
    return is_in


def _forward_log_odds(evidence: NDArray[np.float64], end_cost: float) -> NDArray[np.float64]:
    """Viterbi's recursion for two states: by how much the frames before each one favour the scene."""

    def step(log_odds: float, frame: float) -> float:
        return min(max(log_odds + frame, -_CHANGE_COST), _CHANGE_COST)

    return np.fromiter(accumulate(evidence[:-1].tolist(), step, initial=-end_cost), float)
