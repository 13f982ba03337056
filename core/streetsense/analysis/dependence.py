"""The shape of one feature's effect, its turning points, and the same in words."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd

from streetsense import measures
from streetsense.analysis.drivers import MOST_FEATURES, Drivers
from streetsense.analysis.features import Describe, in_sentence, short_label
from streetsense.study.store import Study

Shape = Literal["rises", "falls", "peaks", "dips", "flat"]

_MOST_STEPS = 60
_SITES_A_STEP = 15
# Fractions of the curve's height. A smaller reversal is noise, and a smaller remainder is a plateau.
_REVERSAL = 0.3
_LEVEL = 0.1
# A plateau must begin within this share of the curve, or it is only the curve's end.
_LATEST_PLATEAU = 0.8


@dataclass(frozen=True)
class Dependence:
    """How the effect of a feature changes with its value. A turning point that does not exist is None."""

    feature: str
    # `value` and `effect`, averaged over groups of sites with neighbouring values.
    curve: pd.DataFrame
    shape: Shape
    # Where a rising or falling effect changes sign.
    crossing: float | None = None
    # Where it peaks or dips.
    extreme: float | None = None
    # Beyond this, more of the feature changes little.
    plateau: float | None = None

    @property
    def turning_points(self) -> dict[str, float]:
        """The points that exist, by a name fit for a chart."""
        named = {"changes sign": self.crossing, self.shape: self.extreme, "levels off": self.plateau}
        return {name: value for name, value in named.items() if value is not None}


def dependence(drivers: Drivers, feature: str) -> Dependence:
    """Trace a feature's SHAP values along its range."""
    points = pd.DataFrame({"value": drivers.values[feature], "effect": drivers.shap[feature]}).dropna()
    steps = int(np.clip(len(points) // _SITES_A_STEP, 2, _MOST_STEPS))
    # Equal values share a step, which matters for an element that most photos lack.
    groups = points.groupby((points["value"].rank(method="min") - 1) * steps // max(len(points), 1))
    curve = groups.agg(value=("value", "median"), effect=("effect", "mean")).reset_index(drop=True)
    value = curve["value"].to_numpy(float)
    effect = curve["effect"].to_numpy(float)
    if len(curve) < 2 or np.ptp(effect) == 0:
        return Dependence(feature, curve, "flat")

    height = np.ptp(effect)
    peak = effect.max() - max(effect[0], effect[-1])
    dip = min(effect[0], effect[-1]) - effect.min()
    if max(peak, dip) > _REVERSAL * height:
        if peak >= dip:
            return Dependence(feature, curve, "peaks", extreme=float(value[effect.argmax()]))
        return Dependence(feature, curve, "dips", extreme=float(value[effect.argmin()]))

    rises = effect[-1] > effect[0]
    rising = effect if rises else -effect
    # The running total is lowest where the effect turns positive for good, whatever it wobbles before.
    last_below = int(np.cumsum(rising).argmin())
    around = slice(last_below, last_below + 2)
    crosses = rising[last_below] < 0 and last_below + 1 < len(curve)
    level_from = int(np.flatnonzero(rising < rising.max() - _LEVEL * height)[-1]) + 1
    return Dependence(
        feature,
        curve,
        "rises" if rises else "falls",
        crossing=float(np.interp(0, rising[around], value[around])) if crosses else None,
        plateau=float(value[level_from]) if level_from <= _LATEST_PLATEAU * len(curve) - 1 else None,
    )


def dependence_sentence(drivers: Drivers, feature: str, *, describe: Describe = measures.describe) -> str:
    """One feature's effect in plain words, with its turning points."""
    found = dependence(drivers, feature)
    measure = describe(feature)
    label = short_label(measure)
    score = _score_phrase(describe(drivers.of))
    # "1.66" of fine detail tells nobody anything, so our own indices are given by their rank among the sites.
    is_bare_index = feature in (*measures.LOW_LEVEL, *measures.STREET_FORM, "ve")
    values = drivers.values[feature].dropna()
    if found.shape == "flat":
        return f"{label}: no link with {score}."
    if found.extreme is not None:
        end = "highest" if found.shape == "peaks" else "lowest"
        if measure.is_trace(found.extreme):
            where = "where there is almost none"
        elif is_bare_index:
            where = f"where there is more of it than at {(values < found.extreme).mean():.0%} of sites"
        else:
            where = f"at about {measure.format(found.extreme)}"
        return f"{label}: {score} is {end} {where}."

    def beyond(point: float, preposition: str) -> str:
        if is_bare_index:
            return f"at the {(values > point).mean():.0%} of sites that have the most"
        return f"{preposition} {measure.format(point)}"

    side, sign = ("higher", "positive") if found.shape == "rises" else ("lower", "negative")
    turns = []
    crossing = found.crossing
    plateau = found.plateau
    if crossing is not None:
        when = "as soon as there is any" if measure.is_trace(crossing) else beyond(crossing, "above about")
        turns.append(f"turns {sign} {when}")
    if plateau is not None and not measure.is_trace(plateau):
        is_at_crossing = crossing is not None and beyond(plateau, "") == beyond(crossing, "")
        if not is_at_crossing:
            turns.append(f"levels off {beyond(plateau, 'near')}")
    detail = f" The effect {' and '.join(turns)}." if turns else ""
    return f"{label}: where there is more, {score} is {side}.{detail}"


def _score_phrase(measure: measures.Measure) -> str:
    """What is being explained, as it reads mid-sentence."""
    return f"the “{in_sentence(measure)}” {'score' if measure.is_score else 'value'}"


def fit_sentence(drivers: Drivers) -> str:
    """How far to trust the model."""
    if drivers.r2 > 0 and not drivers.holds_within_drives:
        return (
            "The model tells outings apart, but not the sites of one outing. It may only have learnt their "
            "cameras and weather, so no drivers are shown."
        )
    if not drivers.is_valid:
        return (
            f"On parts of the city that it had not seen, the model did no better than a constant guess "
            f"(R² {drivers.r2:z.2f}), so no drivers are shown."
        )
    return (
        f"On parts of the city that it had not seen, the model explains {drivers.r2:.0%} of the differences "
        f"between sites (R² {drivers.r2:z.2f}) and is out by {drivers.mae:.2g} on average, against "
        f"{drivers.guess_mae:.2g} for a constant guess."
    ) + (
        f" It uses {MOST_FEATURES} columns, the most that it can."
        if len(drivers.features) == MOST_FEATURES
        else ""
    )


def caveat(study: Study) -> str:
    """What a driver is not."""
    if not study.has_photos:
        return "A driver is associated with the score, and is not shown to cause it."
    return (
        "Scores and elements are read from the same photos, so a driver is associated with the predicted "
        "score and is not shown to cause it. Scores say how a street looks by day, not how much crime it has."
    )
