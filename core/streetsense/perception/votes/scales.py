"""The scale that ratings were given on: stated, or else plainly 1 to 10. It is never guessed."""

import pandas as pd

from streetsense.errors import InputError

FULL_SCALE = (0.0, 10.0)
# Scales of five and seven points are as common as ours, and read as ours they make every street look poor.
_SHORT_SCALE_TOP = 7
# So many ratings at one value, and none above it, mark the end of a scale.
_PILE = 20
# Ratings on our scale have at least this share inside it. The rest are typing errors, and are listed.
_LEAST_INSIDE_SHARE = 0.8


def checked_scale(ratings: pd.DataFrame, stated: tuple[float, ...] | None, name: str) -> tuple[float, float]:
    """The ends of the scale of `ratings`, a table of `dimension` and `value` from the file `name`."""
    if stated:
        if not (len(stated) == 2 and stated[0] < stated[1]):
            raise InputError("The scale needs the lowest and then the highest possible rating, such as 1,5.")
        return stated[0], stated[1]
    values = ratings["value"].dropna()
    # Each question of a survey may have a scale of its own.
    questions = {d: own.dropna() for d, own in ratings.groupby("dimension")["value"] if own.count() >= _PILE}
    for about, own in (("", values), *((f" of {d}", own) for d, own in questions.items())):
        if len(own) and _is_in_doubt(own):
            remedy = "put those in a file of their own, and give its" if about else "give its"
            raise InputError(
                f"The ratings{about} in {name} run from {own.min():g} to {own.max():g}, which may not be a "
                f"scale of 1 to 10: {remedy} ends, as in 1,7 or 1,10.",
                option="scale",
            )
    return FULL_SCALE


def _is_in_doubt(values: pd.Series) -> bool:
    inside = values[values.between(*FULL_SCALE)]
    top = inside.max()
    is_cut_short = top <= _SHORT_SCALE_TOP or (top < FULL_SCALE[1] and (inside == top).sum() >= _PILE)
    return bool(is_cut_short or len(inside) < _LEAST_INSIDE_SHARE * len(values))


def on_our_scale(values: pd.Series, scale: tuple[float, float]) -> pd.Series:
    """The ends become 1 and 10, except that 0 to 10 stays as it is."""
    low, high = scale
    return values if scale == FULL_SCALE else 1 + 9 * (values - low) / (high - low)
