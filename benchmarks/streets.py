"""What streets cost to work out, and how far their priorities can be trusted.

python -m benchmarks.streets speed
python -m benchmarks.streets priorities [--runs 30]
python -m benchmarks.streets walking
"""

import argparse
import platform
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

import streetsense as ss
from benchmarks.measuring import STREETSENSE, print_rows, timed
from streetsense.network.segments import study_network
from streetsense.study.writing import update_study
from tests.support.street_cities import TYPICAL, street_city

# How a city is driven, and how its frames err. None is the model that is fitted.
CITIES: dict[str, tuple[dict[str, Any], dict[str, Any]]] = {
    "Four outings a block": ({}, {}),
    "Frames alike along the street": ({}, {"lingering": 0.7}),
    "Heavy-tailed frames": ({}, {"tails": 4}),
    "Six long drives": ({"drives": 6, "blocks_a_drive": 120}, {"lingering": 0.4}),
    "Each street driven once": ({"drives": None}, {}),
    "Driven once, frames alike": ({"drives": None}, {"lingering": 0.7}),
    "Sparse": ({"across": 16, "drives": 30, "frames_a_block": 1}, {}),
}


def priorities(folder: Path, runs: int, cities: slice) -> Iterator[list[object]]:
    """Each run is a flat city, and the same city with one street 1.5 points lower."""
    for name, (driving, noise) in list(CITIES.items())[cities]:
        alarms, spots, first = [], [], []
        for run in range(runs):
            city, rng = street_city(**driving, seed=run), np.random.default_rng(run)
            bad = rng.choice(np.unique(city.street_of_block[city.block]))
            flat = city.study(folder / "flat", safe=city.seen(TYPICAL, rng, **noise)[0])
            alarms.append((ss.priorities(flat, count=100).table["firmness"] != "Possibly").any())
            spots.append(study_network(flat).segments["spot"].any())
            safe = city.seen(TYPICAL - 1.5 * (city.street_of_block == bad), rng, **noise)[0]
            planted = city.study(folder / "planted", safe=safe)
            top = ss.priorities(planted, count=1).details.ranked[0]
            first.append(
                study_network(planted).segments["name"][top.segments[0]] == city.streets["name"][bad]
            )
        yield [name, *(f"{sum(counts)} of {runs}" for counts in (alarms, spots, first))]


def walking(folder: Path) -> Iterator[list[object]]:
    """In one process, with the segments' estimates and walkers already stored."""
    city, rng = (
        street_city(across=122, drives=700, blocks_a_drive=50, frames_a_block=2),
        np.random.default_rng(0),
    )
    study = city.study(folder / "city", safe=np.clip(city.seen(city.patchy(rng), rng)[0], 0, 10))
    points = ss.streets(study).network.table[["geometry"]].sample(200, random_state=0)
    study = update_study(study, schools=points.set_geometry(points.representative_point()))
    ss.streets(study)
    corners = study.sites[["lat", "lon"]].to_numpy()[[study.xy.sum(1).argmin(), study.xy.sum(1).argmax()]]
    for step, work in {
        "Priorities": lambda: ss.priorities(study),
        "A route across the city": lambda: ss.route(study, *corners),
    }.items():
        start = time.perf_counter()
        work()
        yield [step, f"{city.blocks:,}", time.perf_counter() - start]


def speed(folder: Path, sizes: list[int]) -> Iterator[list[object]]:
    """The whole command, in a new process. The first, small city lets numba compile."""
    for sites in (700, *sizes):
        city = street_city(
            across=round((sites * 3 / 14) ** 0.5), drives=sites // 100, blocks_a_drive=50, frames_a_block=2
        )
        rng = np.random.default_rng(0)
        study = city.study(folder / "city", safe=np.clip(city.seen(city.patchy(rng), rng)[0], 0, 10))
        command = (*STREETSENSE, "streets", study.folder, "--of", "safe", "--out", folder / "streets.parquet")
        first, again = timed(*command), timed(*command)
        if sites in sizes:
            yield [f"{sites:,}", f"{city.blocks:,}", first.seconds, round(first.peak_mb), again.seconds]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    kinds = ["priorities", "speed", "walking"]
    parser.add_argument("what", choices=kinds, nargs="?", default="speed")
    parser.add_argument("--runs", type=int, default=30)
    parser.add_argument("--cities", type=int, nargs=2, default=[0, len(CITIES)], metavar=("FROM", "TO"))
    parser.add_argument("--sites", type=int, nargs="+", default=[70_000, 700_000])
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        if arguments.what == "priorities":
            header = ["City", "Firm or probable on noise", "A spot in noise", "Bad street first"]
            print_rows(
                "Priorities", header, priorities(Path(folder), arguments.runs, slice(*arguments.cities))
            )
        elif arguments.what == "walking":
            machine = platform.processor() or platform.machine()
            print_rows(f"Speed on {machine}", ["Step", "Segments", "Seconds"], walking(Path(folder)))
        else:
            header = ["Sites", "Segments", "Seconds", "Peak MB", "Seconds, stored"]
            print_rows(
                f"Speed on {platform.processor() or platform.machine()}",
                header,
                speed(Path(folder), arguments.sites),
            )


if __name__ == "__main__":
    main()
