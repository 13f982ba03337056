"""Outings: the photos that share a camera, a day and its weather, however many files they came in."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from streetsense.geo.projection import to_metres
from streetsense.study.formats.columns import find_column
from streetsense.study.intake.manifest import VISIT_NAMES

UNKNOWN = -1
# Clocks are often set to UTC, where midnight falls in another continent's morning.
_LONGEST_PAUSE_OVER_MIDNIGHT = pd.Timedelta(hours=3)
# An undated clip continues the one before if it starts where that one's next frame would have been, to
# within this share of the usual step between frames.
_STEPS_OFF_COURSE = 0.6


def outings_of(table: pd.DataFrame) -> NDArray[np.intp]:
    """Number each row's outing from 0, by its `date` and `camera`, or else by its `sequence`.

    Rows with neither, and an undated sequence of one row, are `UNKNOWN`.
    """
    times = times_of(table)
    sequences = texts_of(table, "sequence")
    is_dated = times.notna().to_numpy()
    outing = np.full(len(table), UNKNOWN)
    outing[is_dated] = _by_day(times[is_dated], texts_of(table, "camera")[is_dated])

    # A frame that lost its date belongs with the rest of its sequence.
    is_named = (sequences != "").to_numpy()
    of_sequence = pd.Series(outing).groupby(sequences.to_numpy()).transform("max").to_numpy()
    outing = np.where(is_named & ~is_dated, of_sequence, outing)

    is_clip = is_named & (outing == UNKNOWN) & sequences.duplicated(keep=False).to_numpy()
    if is_clip.any():
        outing[is_clip] = outing.max() + 1 + _by_clip(table[is_clip])
    return outing


def times_of(table: pd.DataFrame) -> pd.Series:
    """The `date` column, or missing values where there is none."""
    if "date" in table and pd.api.types.is_datetime64_any_dtype(table["date"]):
        return table["date"]
    return pd.Series(pd.NaT, table.index, "datetime64[ms]")


def texts_of(table: pd.DataFrame, column: str) -> pd.Series:
    """A column as text, which is "" where it or its value is missing."""
    if column not in table:
        return pd.Series("", table.index, "str")
    return table[column].astype("str").fillna("")


def _by_day(times: pd.Series, cameras: pd.Series) -> NDArray[np.intp]:
    """Cameras that are not named count as one, since only a difference in days shows a second outing."""
    rows = pd.DataFrame({"camera": pd.factorize(cameras, sort=True)[0], "time": times.array})
    rows = rows.sort_values(["camera", "time"])
    is_new_day = rows["time"].dt.normalize().diff() > pd.Timedelta(0)
    is_after_pause = rows["time"].diff() > _LONGEST_PAUSE_OVER_MIDNIGHT
    starts = (rows["camera"].diff() != 0) | (is_new_day & is_after_pause)
    return np.asarray((starts.cumsum() - 1).sort_index(), np.intp)


def _by_clip(table: pd.DataFrame) -> NDArray[np.intp]:
    """Each sequence is an outing, unless it starts where the one before ends, in one camera's one visit."""
    clip = pd.factorize(texts_of(table, "sequence"))[0]
    xy = pd.DataFrame(to_metres(table["lon"], table["lat"])).groupby(clip)
    steps = xy.diff()
    next_frames = xy.last().to_numpy() + steps.groupby(clip).last().to_numpy()
    off_course = np.hypot(*(xy.first().to_numpy()[1:] - next_frames[:-1]).T)
    continues = off_course <= _STEPS_OFF_COURSE * np.nanmedian(np.hypot(*steps.to_numpy().T))
    for column in filter(None, ("camera", find_column(table, *VISIT_NAMES))):
        label = texts_of(table, column).groupby(clip).first().to_numpy()
        continues &= label[1:] == label[:-1]
    return np.cumsum(np.r_[0, ~continues])[clip]
