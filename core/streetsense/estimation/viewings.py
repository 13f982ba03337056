"""How each site was seen: on which outing, with which camera, and how far into it."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from streetsense.estimation import priors
from streetsense.estimation.matrices import Floats, Labels, combined
from streetsense.study.outings import outings_of, texts_of, times_of

# A longer gap between two frames is a jump, and says nothing of the time between them.
_LONGEST_STEP_METRES = 150.0
# A file that starts within these minutes of the end of another continues its recording.
_OVERLAP_MINUTES = 0.1
_PAUSE_MINUTES = 20.0


def viewings(sites: pd.DataFrame, xy: Floats) -> pd.DataFrame:
    """A row a site: its `outing`, `camera` and `recording` (each -1 if unknown), `x` and `y`.

    `turn` is its position in the order taken. `metres` is how far along its outing it lies. `drift` is the
    same position in knots of the drift spline, which are `DRIFT_METRES` or `DRIFT_MINUTES` apart.
    """
    outing = outings_of(sites)
    times = times_of(sites)
    cameras = texts_of(sites, "camera")
    clip = combined(outing, pd.factorize(texts_of(sites, "sequence"))[0])
    minutes = ((times - times.min()) / pd.Timedelta(minutes=1)).groupby(clip).ffill().fillna(0)
    clips = pd.DataFrame({"outing": outing, "minutes": minutes.to_numpy()}).groupby(clip)
    clips = clips.agg(outing=("outing", "first"), start=("minutes", "min"), end=("minutes", "max"))
    recording = _recordings(clips)[clip]
    order = np.lexsort((minutes, recording, outing))

    is_known = outing >= 0
    return _progress(outing, minutes.to_numpy(), xy, order).assign(
        outing=outing,
        camera=np.where(is_known, pd.factorize(cameras.mask(cameras == ""))[0], -1),
        recording=np.where(is_known, recording, -1),
        x=xy[:, 0],
        y=xy[:, 1],
    )


def _recordings(clips: pd.DataFrame) -> NDArray[np.intp]:
    """Number the clips, so that those which a camera cut from one recording share a number.

    Clips that overlap in time are of different lenses, and those without times cannot be joined.
    """
    recording = np.zeros(len(clips), np.intp)
    count = 0
    ends: dict[tuple[int, int], float] = {}  # when each outing's recordings last ended
    for clip, outing, start, end in clips.sort_values(["outing", "start"], kind="stable").itertuples():
        ends = {key: at for key, at in ends.items() if key[0] == outing and start - at <= _PAUSE_MINUTES}
        ended = [number for (_, number), at in ends.items() if start >= at - _OVERLAP_MINUTES]
        recording[clip] = ended[0] if ended else count
        if not ended:
            count += 1
        if ended or end > start:
            ends[outing, int(recording[clip])] = end
    return recording


def _progress(outing: Labels, minutes: Floats, xy: Floats, order: Labels) -> pd.DataFrame:
    in_turn = outing[order]
    step_metres = np.r_[0, np.hypot(*np.diff(xy[order], axis=0).T)].clip(max=_LONGEST_STEP_METRES)
    step_minutes = np.r_[0, np.diff(minutes[order])].clip(0, priors.DRIFT_MINUTES)
    step_drift = np.maximum(step_metres / priors.DRIFT_METRES, step_minutes / priors.DRIFT_MINUTES)
    steps = pd.DataFrame({"metres": step_metres, "drift": step_drift}, index=order)
    steps[np.r_[True, np.diff(in_turn) != 0]] = 0.0
    along = steps.groupby(in_turn).cumsum()
    whole = along["drift"].groupby(in_turn).transform("max")
    along["drift"] *= np.ceil(whole).clip(lower=priors.FEWEST_DRIFT_PIECES) / whole.where(whole > 0, 1)
    return along.assign(turn=np.arange(len(order))).sort_index()
