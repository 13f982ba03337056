"""How long a plan over 30,000 segments takes: `python -m benchmarks.planning`. The city is simulated."""

import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd

import streetsense as ss
from streetsense.study.store import Study
from tests.support.street_cities import street_city
from tests.support.synthetic import synthetic_photos

COSTS = pd.DataFrame({"work": ["Light the footway"], "unit_cost": [137.0]})


def large_city(folder: Path) -> Study:
    """About 70,000 sites on 30,000 segments, in 16 districts, with the shares that photos give."""
    city, rng = (
        street_city(across=122, drives=1400, blocks_a_drive=50, frames_a_block=1),
        np.random.default_rng(0),
    )
    # Blocks of uneven length, since equal ones would make the choice easy.
    city.streets.geometry = city.streets.geometry.transform(lambda at: at + 2e-4 * np.sin(at * 900 + at**2))
    city.sites[["lon", "lat"]] = city.sites[["lon", "lat"]].transform(
        lambda at: at + 2e-4 * np.sin(at * 900 + at**2)
    )
    city.streets["lit"] = np.where(rng.random(len(city.streets)) < 0.5, "no", "yes")
    wards = np.char.add("Ward ", (city.middles[city.block] // 3100 @ (1, 4)).astype(int).astype(str))
    shown = synthetic_photos(len(city.sites)).filter(regex=r"^(share_|salient_|(gvi|svf|bvi|mvr|fv|sv|rv)$)")
    print(f"{len(city.sites):,} sites, {city.blocks:,} segments")
    return city.study(folder, **shown, safe=city.seen(city.patchy(rng), rng)[0], district=wards)


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        study = large_city(Path(folder, "city"))
        for label, plan in {
            "First plan, with the matching and estimates": lambda: ss.plan(study, length=5_000),
            "5 km": lambda: ss.plan(study, length=5_000),
            "100 km": lambda: ss.plan(study, length=100_000),
            "In money": lambda: ss.plan(study, budget=2e6, costs=COSTS),
            "20 km, 5% for each of 16 districts": lambda: ss.plan(study, length=20_000, shares=0.05),
        }.items():
            began, used = time.perf_counter(), time.process_time()
            schemes = len(plan().table)
            seconds, processor = time.perf_counter() - began, time.process_time() - used
            print(f"{label}: {seconds:.2f} s ({processor:.2f} s of processor), {schemes} schemes", flush=True)


if __name__ == "__main__":
    main()
