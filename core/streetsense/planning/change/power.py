"""The smallest gain that a second survey would show, found by running Change on simulated ones."""

from dataclasses import replace

import geopandas as gpd
import numpy as np
import pandas as pd
import scipy
from numpy.typing import NDArray

from streetsense.errors import NotEnoughDataError
from streetsense.estimation import priors
from streetsense.estimation.effects import viewing_effects
from streetsense.estimation.estimates import Estimates
from streetsense.estimation.groups import membership
from streetsense.estimation.matrices import Floats, Labels
from streetsense.estimation.viewings import viewings
from streetsense.network.segments import study_network
from streetsense.planning.change.effect import scheme_effect
from streetsense.planning.change.revisited import Revisits, revisits_of
from streetsense.planning.change.surveys import whole_survey
from streetsense.planning.change.treated import UNTREATED
from streetsense.study.store import Study

# The usual power of a trial: a true gain of this size is found four times in five.
POWER = 0.8
# Each survey is run again with its noise reversed, which cancels most of its luck (antithetic variates).
_PAIRS_OF_SURVEYS = 2


def smallest_gains(
    study: Study,
    column: str,
    estimates: Estimates,
    scheme: Labels,
    is_compared: NDArray[np.bool_],
    *,
    direction: int,
) -> tuple[float, float] | tuple[None, None]:
    """The minimum detectable effect of all the schemes together, and of the middle one alone.

    `scheme` numbers each segment's scheme, or is -1. A gain shows once it lifts the near end of the 95% range
    past zero. So it is that end's mean distance from zero where nothing was done, plus 0.84 of its standard
    deviations. The end moves with the estimate, and also with the range's width, which is itself estimated.
    """
    revisits = planned_revisits(study, column, (scheme >= 0) | is_compared)
    segment = revisits.pairs["segment"].to_numpy()
    rng = np.random.default_rng(0)
    of_pair = np.where(scheme[segment] >= 0, scheme[segment], UNTREATED)
    expected = estimates.rows["estimate"].to_numpy()[segment]
    truths = _plausible_truths(estimates)[:, segment]
    ranges = []
    try:
        for truth in truths:
            noise = truth - expected + _survey_noise(revisits, estimates.fit.deviations, rng)
            for values in (expected + noise, expected - noise):
                pairs = revisits.pairs.assign(value_after=values)
                effect = scheme_effect(replace(revisits, pairs=pairs), of_pair)
                ends = effect.schemes[["low", "high"]].to_numpy()
                ranges.append(np.vstack([[effect.estimate.low, effect.estimate.high], ends]))
    except NotEnoughDataError:
        return None, None
    low, high = np.mean(ranges, axis=0).T
    margins = np.ptp(ranges, axis=2) / 2
    error = margins.mean(axis=0) / scipy.stats.t.ppf(0.975, priors.CHANGE_DEGREES_OF_FREEDOM)
    deviation = np.hypot(error, margins.std(axis=0, ddof=1))
    gains = (-low if direction > 0 else high) + scipy.stats.norm.ppf(POWER) * deviation
    return float(gains[0]), float(np.median(gains[1:]))


def _plausible_truths(estimates: Estimates) -> Floats:
    """A row for each pair of surveys, and a column a segment.

    A street that was seen on one outing may owe its score to that day's light. Change is cautious about that,
    so these have the further error of the cautious fit.
    """
    truths = estimates.draws()[:_PAIRS_OF_SURVEYS].astype(float)
    truths[:, estimates.fit.seen.index] += estimates.fit.cautious_errors().T[:_PAIRS_OF_SURVEYS]
    return truths


def planned_revisits(study: Study, column: str, is_visited: NDArray[np.bool_]) -> Revisits:
    """The revisits of one outing that passes once along these segments. Its values repeat the first ones."""
    network = study_network(study)
    first = whole_survey(study, column)
    sites = first.sites.assign(segment=network.of_site[first.sites["row"]])
    sites = sites.join(first.viewings[["outing", "turn"]], on="row")
    sites = sites[np.append(is_visited, False)[sites["segment"]]]
    # One pass takes as many photos as the fullest pass of the first survey.
    passes = sites.value_counts(["segment", "outing"]).reset_index().drop_duplicates("segment")
    sites = sites.reset_index(names="before").merge(passes, on=["segment", "outing"])
    # A space-filling curve stands in for the route, so that streets which are near share their light.
    places = gpd.GeoSeries.from_xy(*study.xy[sites["row"]].T)
    sites["route"] = places.hilbert_distance(places.buffer(1).total_bounds)
    sites["route"] = sites.groupby("segment")["route"].transform("min")
    sites = sites.sort_values(["route", "turn"], ignore_index=True)
    seen = viewings(sites[["lat", "lon"]].assign(date=pd.Timestamp(0)), study.xy[sites["row"]])
    second = replace(first, sites=sites.assign(row=sites.index, drive=len(study.sites)), viewings=seen)
    found = pd.DataFrame({"before": sites["before"], "after": sites.index, "metres": 0.0})
    return revisits_of(first, second, found, study, network)


def _survey_noise(revisits: Revisits, deviations: dict[str, float], rng: np.random.Generator) -> Floats:
    """What light, weather and traffic add to each photo, by the first survey's fit or else by the priors."""
    frame = deviations["frame"]
    segment = revisits.pairs["segment"]
    effects = viewing_effects(revisits.viewings[1]) | {"pass": membership(pd.factorize(segment)[0])}
    noise = rng.normal(0, frame, len(segment))
    for name, effect in effects.items():
        deviation = deviations.get(name, frame * priors.VIEWING[name].median ** 0.5)
        noise += effect @ rng.normal(0, deviation, effect.shape[1])
    return noise
