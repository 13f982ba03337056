"""How often the default tests fire with no true effect, and with a planted one."""

import argparse
import tempfile
from functools import partial
from pathlib import Path

import pandas as pd

from benchmarks.measuring import print_rows
from streetsense.estimation.offsets import drives_of
from streetsense.geo.projection import to_metres
from tests.support import driven_cities
from tests.support.driven_cities import LAYOUTS, effect_findings, place_findings
from tests.support.patchy_cities import CITIES, PREDICTORS, multiscale_claims, multiscale_run, one_run


def rates_on_drives(layout: str, seeds: range, **options: bool) -> pd.Series:
    with tempfile.TemporaryDirectory() as folder:
        runs = [
            place_findings(Path(folder), layout, seed, **options) | effect_findings(layout, seed, **options)
            for seed in seeds
        ]
    return pd.DataFrame(runs).astype(float).mean()


def print_drives(seeds: range) -> None:
    """Planted effects are found or missed clearly enough that a quarter of the runs will do."""
    few = seeds[: max(1, len(seeds) // 4)]
    cells = {}
    for layout in LAYOUTS:
        false, found = rates_on_drives(layout, seeds), rates_on_drives(layout, few, planted=True)
        cells[layout] = false.map("{:.0%}".format) + found.map(" ({:.0%})".format)
    cells["Crossing, drives ignored"] = rates_on_drives("Crossing", few, with_drives=False).map(
        "{:.0%}".format
    )
    print(f"Findings in {len(seeds)} runs with no true pattern (and in {len(few)} with a planted one).\n")
    print(f"| | {' | '.join(cells)} |\n|---|{'---|' * len(cells)}")
    for test, row in pd.DataFrame(cells).fillna("").iterrows():
        print(f"| {test} | {' | '.join(row)} |")


def multiscale_on_drives(layout: str, seed: int, *, planted: bool) -> dict[str, float]:
    sites = driven_cities.driven_city(layout, seed, planted=planted)
    xy, predictors = to_metres(sites["lon"], sites["lat"]), sites[driven_cities.PREDICTORS].to_numpy()
    outcome = sites["sloped"].to_numpy()
    varies, firm, _ = multiscale_claims(xy, outcome, predictors, drives=drives_of(sites), seed=seed)
    if planted:
        return {"Planted slope found to vary": varies[0], "And firm somewhere": firm[:, 0].any()}
    return {
        "No effect: **some local coefficient**": firm.any(),
        "No effect: **some effect varies**": varies.any(),
    }


def print_multiscale(seeds: range, sites: int, *, drives: bool) -> None:
    def rates(kind: str, planted: bool) -> pd.Series:
        run = partial(multiscale_on_drives, kind) if drives else partial(multiscale_run, kind, sites)
        used = seeds[: max(1, len(seeds) // 4)] if planted else seeds
        return pd.DataFrame(run(seed, planted=planted) for seed in used).mean()

    kinds = list(LAYOUTS if drives else CITIES)
    table = pd.DataFrame({kind: pd.concat([rates(kind, False), rates(kind, True)]) for kind in kinds})
    title = f"Multiscale GWR in {len(seeds)} runs with no effect, and a quarter as many with a planted one"
    print_rows(title, ["", *kinds], table.map("{:.1%}".format).itertuples())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=200, help="simulated cities of each kind")
    parser.add_argument("--sites", type=int, default=400)
    parser.add_argument("--seed", type=int, default=100_000)
    parser.add_argument("--drives", action="store_true", help="cities whose drives have offsets instead")
    parser.add_argument("--multiscale", action="store_true", help="test multiscale GWR instead")
    arguments = parser.parse_args()
    seeds = range(arguments.seed, arguments.seed + arguments.runs)
    if arguments.multiscale:
        print_multiscale(seeds, arguments.sites, drives=arguments.drives)
        return
    if arguments.drives:
        print_drives(seeds)
        return
    rates = pd.DataFrame(
        {city: pd.DataFrame(one_run(city, arguments.sites, seed) for seed in seeds).mean() for city in CITIES}
    )
    print(f"{arguments.runs} runs of {arguments.sites} sites and {PREDICTORS} predictors, at a nominal 5%.\n")
    print(f"| | {' | '.join(CITIES)} |\n|---|{'---|' * len(CITIES)}")
    for number, (test, row) in enumerate(rates.iterrows()):
        print(f"| {test} | {' | '.join(format(rate, '.1%' if number else '.2f') for rate in row)} |")


if __name__ == "__main__":
    main()
