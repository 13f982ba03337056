"""How far the street model's verdicts and ranges can be trusted.

python -m benchmarks.street_model calibration [--runs 60] [--seed 1000] [--only WORD ...] [--without NAME]
python -m benchmarks.street_model corrections [--runs 60] [--only NAME ...]
python -m benchmarks.street_model revisits [--without NAME]

`corrections` switches each one off in turn, on the city that it is there for.
"""

import argparse
import tempfile
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import Any
from unittest import mock

import numpy as np
import pandas as pd

from benchmarks.measuring import print_rows
from streetsense.estimation import effects, estimator, fitting, mixed_model, passes, priors
from streetsense.estimation.groups import membership
from streetsense.estimation.matrices import Matrix
from streetsense.estimation.summaries import against_average, against_rest
from streetsense.measures import MAIN_DIMENSIONS
from streetsense.network.estimates import estimate_values
from streetsense.network.segments import study_network
from streetsense.perception.anchors import default_anchors
from streetsense.perception.rescoring import seen_by
from streetsense.study.store import open_study
from tests.support.outing_cities import SHOOTS, Shoot
from tests.support.street_cities import TYPICAL

LOWER_BY, RUNS_A_CITY = 1.5, 10
COLUMNS = [
    "Any verdict, flat",
    "Any district, flat",
    "A gap by income, flat",
    "Bad segments found",
    "Verdicts on other segments",
    "80% ranges cover",
    "Districts' 95% ranges cover",
]

# Each correction, and the city that should need it.
CORRECTIONS = {
    "caution": "twice as large",
    "unknown outings": "unknown outings, a quarter",
    "autocorrelation": "One pass, frames much alike",
    "heavy tails": "heavy-tailed",
    "spell": "One pass, frames much alike",
    "drift": "Clouds",
    "twilight": "Dusk over the last sixth",
    "recording": "An unnamed camera a street",
    "camera": "Four named cameras",
    "presumed camera": "cameras unnamed",
    "territory": "straying",
    "street": "One pass, frames much alike",
    "quarter": "each twice over",
}


def trials(shoot: Shoot, folder: Path, seeds: range) -> Iterator[list[float]]:
    """Each is three cities: a flat one, one with two bad streets, and a patchy one."""
    city = shoot.city
    study = city.study(folder / "city")
    network = study_network(study)
    block = city.blocks_of(network.table)
    thirds = (city.middles[block] / (city.across * city.block_metres) * 3).astype(int).clip(max=2)
    districts = Matrix(membership(thirds @ [1, 3]).T)
    is_east = city.middles[block, 0] > city.across * city.block_metres / 2
    for seed in seeds:
        rng = np.random.default_rng(seed)
        is_bad = np.isin(city.street_of_block, rng.choice(2 * city.across + 2, 2, replace=False))
        patchy = city.patchy(rng)
        flat, planted, varied = (
            estimate_values(study, shoot.seen(truth, rng), network=network)
            for truth in (TYPICAL, TYPICAL - LOWER_BY * is_bad, patchy)
        )
        seen = flat.fit.seen.index
        truth, rows = pd.Series(patchy[block])[seen], varied.rows.loc[seen]
        claims = planted.rows["verdict"][seen]
        income = against_rest(flat, is_east.astype(int)).iloc[0]
        found, average = against_average(varied, districts)
        found = found.dropna(subset="estimate")
        true_gaps = truth.groupby((thirds @ [1, 3])[seen]).mean() - truth.mean()
        yield [
            flat.rows["verdict"].isin(["worse", "better"]).any(),
            against_average(flat, districts)[0]["verdict"].isin(["worse", "better"]).any(),
            income["gap_low"] * income["gap_high"] > 0,
            (claims[is_bad[block[seen]]] == "worse").mean(),
            (claims[~is_bad[block[seen]]] != "unclear").sum() / max((claims != "unclear").sum(), 1),
            truth.between(rows["low"], rows["high"]).mean(),
            (true_gaps + average).between(found["low"], found["high"]).mean(),
        ]


def calibration(folder: Path, runs: int, seed: int, only: list[str]) -> Iterator[list[object]]:
    for name, make in SHOOTS.items():
        if only and not any(word.casefold() in name.casefold() for word in only):
            continue
        results = [
            trial
            for first in range(seed, seed + runs, RUNS_A_CITY)
            for trial in trials(make(first), folder, range(first, min(first + RUNS_A_CITY, seed + runs)))
        ]
        yield [name, *(f"{share:.0%}" for share in np.nanmean(results, axis=0))]


def corrections(folder: Path, runs: int, seed: int, only: list[str]) -> Iterator[list[object]]:
    for city in dict.fromkeys(CORRECTIONS[name] for name in only or CORRECTIONS):
        for name in (None, *(name for name in only or CORRECTIONS if CORRECTIONS[name] == city)):
            with without(name):
                title, *shares = next(calibration(folder, runs, seed, [city]))
            yield [f"Without {name}" if name else title, *shares]


def revisits() -> Iterator[list[object]]:
    """Each of London's visits is estimated without the other, on segments with three sites from both."""
    # Version 1 of the scorer, since later ones learnt from these very revisits.
    study = seen_by(open_study("london"), default_anchors(1))
    network = study_network(study)
    for column in (*MAIN_DIMENSIONS, "gvi"):
        a, b = (
            estimate_values(study, study.sites[column].where(study.sites["visit"] == v), network=network).rows
            for v in "ab"
        )
        both = (a["sites"] >= 3) & (b["sites"] >= 3)
        a, b = a[both], b[both]
        agreement = [f"{a[kind].corr(b[kind]):.3f}" for kind in ("mean", "estimate")]
        misses = [pd.concat([a[kind] - b["mean"], b[kind] - a["mean"]]) for kind in ("mean", "estimate")]
        yield [column, both.sum(), *agreement, *(f"{(miss**2).mean() ** 0.5:.3f}" for miss in misses)]


def without(name: str | None) -> AbstractContextManager[Any]:
    def dropping(make: Callable[..., dict[str, Matrix]]) -> Callable[..., dict[str, Matrix]]:
        return lambda *given: {key: effect for key, effect in make(*given).items() if key != name}

    switches: dict[str | None, AbstractContextManager[Any]] = {
        None: nullcontext(),
        "caution": mock.patch.object(priors, "FREED_IF_CAUTIOUS", ()),
        "exceptions": mock.patch.object(mixed_model.MixedModel, "allow_exceptions", return_value=None),
        "autocorrelation": mock.patch.object(passes, "_autocorrelation_variance", return_value=0.0),
        "heavy tails": mock.patch.object(passes, "_excess_kurtosis", return_value=0.0),
        "unknown outings": mock.patch.object(fitting, "_variance_between_places", return_value=0.0),
        "presumed camera": mock.patch.object(priors, "LEAST_OVERLAP", np.inf),
        "territory": mock.patch.object(
            estimator, "_balanced_shocks", lambda count, draws, _: np.zeros((count, draws))
        ),
    }
    if name in switches:
        return switches[name]
    if name in priors.VIEWING:
        return mock.patch.object(effects, "viewing_effects", dropping(effects.viewing_effects))
    return mock.patch.object(fitting, "street_effects", dropping(effects.street_effects))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument(
        "what", choices=["calibration", "corrections", "revisits"], nargs="?", default="calibration"
    )
    parser.add_argument("--runs", type=int, default=60)
    parser.add_argument("--seed", type=int, default=1000, help="the model was developed on seeds below 100")
    parser.add_argument("--only", nargs="+", default=[], help="some cities or corrections")
    parser.add_argument("--without", help="an effect, or another of the names in `without`")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder, without(arguments.without):
        if arguments.what == "revisits":
            header = ["Measure", "Segments", "r, means", "r, estimates", "RMSE, means", "RMSE, estimates"]
            print_rows("Two visits", header, revisits())
        else:
            measure = calibration if arguments.what == "calibration" else corrections
            rows = measure(Path(folder), arguments.runs, arguments.seed, arguments.only)
            print_rows("Simulated cities", ["City", *COLUMNS], rows)


if __name__ == "__main__":
    main()
