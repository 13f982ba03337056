"""Whether the smallest gain that a paper states is found four times in five.

python -m benchmarks.smallest_gain [--cities 50] [--resurveys 1]

The cities and their surveys come from the tests' simulator, which shares no code with the model. The
first survey's luck stays with a city, so more cities say more than more resurveys.
"""

import argparse
import tempfile
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import streetsense as ss
from benchmarks.measuring import print_rows
from streetsense.planning.change.design import measure_baseline
from streetsense.planning.change.effect import scheme_effect
from streetsense.planning.change.revisited import find_revisits
from streetsense.planning.change.surveys import Split, two_surveys
from streetsense.planning.change.treated import place_schemes, with_comparison_streets
from tests.support.resurveys import on_one_outing
from tests.support.street_cities import street_city

NEW_CAMERA, PLAN_METRES = 0.8, 1000
# How the first survey was driven, and the noise of both.
CITIES: dict[str, tuple[dict[str, Any], dict[str, Any]]] = {
    "Outings that cross": ({"drives": 60}, {}),
    "One outing a street, noise that lingers": ({"drives": None}, {"lingering": 0.5}),
    "Two photos a block, heavy tails": ({"drives": 40, "frames_a_block": 2}, {"tails": 4}),
}


def trials(
    folder: Path, driving: dict[str, Any], noise: dict[str, Any], seed: int, resurveys: int
) -> Iterator[list[float]]:
    """For each resurvey of one city: the stated gain, and whether it, half of it and none of it show."""
    rng, first = np.random.default_rng(seed), street_city(**driving, gps_metres=2.0, seed=seed)
    truth, second = first.patchy(rng), on_one_outing(first)
    before = first.study(folder / "before", safe=first.seen(truth, rng, **noise)[0])
    plan = ss.plan(before, length=PLAN_METRES).details
    baseline = measure_baseline(before, plan)
    assert baseline is not None
    assert baseline.smallest_gain is not None
    after = second.study(folder / "after", safe=truth[second.block])
    revisits = find_revisits(two_surveys(before, after, "safe", Split()))
    treatment = place_schemes(revisits, plan.schemes.assign(built=pd.NaT), before.crs)
    of_pair = with_comparison_streets(treatment, revisits, baseline).of_pair
    for _ in range(resurveys):
        values = second.seen(truth + NEW_CAMERA, rng, **noise)[0][revisits.pairs["row_after"]]
        pairs = revisits.pairs.assign(value_after=values)
        found, gain = scheme_effect(replace(revisits, pairs=pairs), of_pair).estimate, baseline.smallest_gain
        # A gain moves the whole range by just as much, so one fit answers all three.
        yield [gain, found.low + gain > 0, found.low + gain / 2 > 0, found.is_clear]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cities", type=int, default=50)
    parser.add_argument("--resurveys", type=int, default=1)
    arguments, rows = parser.parse_args(), []
    for name, (driving, noise) in CITIES.items():
        found: list[list[float]] = []
        for seed in range(arguments.cities):
            with tempfile.TemporaryDirectory() as folder:
                found += trials(Path(folder), driving, noise, seed, arguments.resurveys)
        gain, *shares = np.mean(found, axis=0).tolist()
        rows.append([name, gain, *(f"{share:.0%}" for share in shares)])
    print_rows(
        "The smallest gain",
        ["First survey", "Stated gain", "It is found", "Half of it is found", "No gain shows"],
        rows,
    )


if __name__ == "__main__":
    main()
