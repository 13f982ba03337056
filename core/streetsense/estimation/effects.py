"""The design matrices of the model's random effects: those of the street, and those of the viewing.

The viewing is whatever light, weather and camera add to a score. `docs/street-model.md` lists every effect.
"""

import numpy as np
import pandas as pd

from streetsense.estimation import priors
from streetsense.estimation.groups import membership
from streetsense.estimation.matrices import (
    Effects,
    Floats,
    Labels,
    Matrix,
    bilinear_spline,
    combined,
    linear_spline,
    scaled_rows,
    side_by_side,
    unit_rows,
    used_columns,
)


def street_effects(segments: pd.DataFrame, rows: Labels, xy: Floats) -> Effects:
    """The design matrix of each street effect, for these `rows` of the segments. `xy` is where each lies.

    Only segments on one level share an effect, so nothing passes between a flyover and the street below. A
    spot shares none. A lone site, which has no length, shares only those of its surroundings.
    """
    level = segments["level"].to_numpy(np.int64)
    street = segments["street"].to_numpy(np.int64)
    street = combined(np.where(street >= 0, street, -1 - np.arange(len(street))), level)
    classes = segments["road_class"].iloc[rows]
    along_streets = {
        "street": membership(street[rows]),
        "road class": membership(pd.factorize(classes.mask(classes == ""))[0]),
    }
    surroundings = surrounding_effects(xy)
    is_line = segments["length_m"].to_numpy()[rows] > 0
    is_spot = segments["spot"].to_numpy(bool)[rows]
    effects = {"segment": scaled_rows(membership(rows), is_line)}
    effects |= {name: scaled_rows(effect, is_line & ~is_spot) for name, effect in along_streets.items()}
    effects |= {name: scaled_rows(e, (level[rows] == 0) & ~is_spot) for name, e in surroundings.items()}
    effects = {name: unit_rows(used_columns(effect)) for name, effect in effects.items()}
    # An effect with one column is the city's own level.
    effects = {name: effect for name, effect in effects.items() if effect.shape[1] > 1}
    if is_spot.any():
        effects["spot"] = used_columns(scaled_rows(membership(rows), is_spot))
    return effects


def surrounding_effects(xy: Floats) -> Effects:
    """Two smooth surfaces, a fine and a coarse one, that make places near each other alike."""
    scales = {"neighbourhood": priors.NEIGHBOURHOOD_METRES, "quarter": _quarter_metres(xy)}
    return {name: unit_rows(bilinear_spline(xy - xy.min(axis=0), metres)) for name, metres in scales.items()}


def viewing_effects(seen: pd.DataFrame) -> Effects:
    """The design matrix of each viewing effect, for some rows of `viewings`. Unknown outings have none."""
    outing = seen["outing"].to_numpy()
    recording = seen["recording"].to_numpy()
    is_known = outing >= 0
    if not is_known.any():
        return {}
    by_outing = seen.groupby("outing")
    has_several_recordings = by_outing["recording"].transform("nunique").to_numpy() > 1
    effects = {
        "spell": unit_rows(linear_spline(seen["metres"].to_numpy() / priors.SPELL_METRES, outing)),
        "drift": unit_rows(linear_spline(seen["drift"].to_numpy(), outing)),
        "twilight": _twilight(seen["drift"] / by_outing["drift"].transform("max").clip(lower=1), outing),
        "recording": membership(np.where(has_several_recordings, recording, -1)),
        "outing": membership(outing),
    }
    if seen["camera"][seen["camera"] >= 0].nunique() > 1:
        effects["camera"] = membership(seen["camera"].to_numpy())
    effects = {name: used_columns(scaled_rows(effect, is_known)) for name, effect in effects.items()}
    return {name: effects[name] for name in priors.VIEWING if name in effects and effects[name].nnz}


def _twilight(progress: pd.Series, outing: Labels) -> Matrix:
    """Ramps from 0 to 1 towards either end of each outing. `progress` runs from 0 to 1 along it."""
    to_end = np.column_stack([progress, 1 - progress])
    ramps = [(1 - to_end[:, end] / share).clip(min=0) for share in priors.TWILIGHT_SHARES for end in (0, 1)]
    return side_by_side(scaled_rows(membership(outing), ramp) for ramp in ramps)


def _quarter_metres(xy: Floats) -> float:
    # Percentiles, so that one stray site does not make the study seem vast.
    corner, far_corner = np.percentile(xy, [1, 99], axis=0)
    return float(max((far_corner - corner).max() / priors.QUARTERS_ACROSS, priors.SMALLEST_QUARTER_METRES))
