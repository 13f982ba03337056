"""Walkers against real counts, and what they cost to work out.

python -m benchmarks.walkers accuracy
python -m benchmarks.walkers speed

The model's form was chosen on the first, third, fifth... rows of each file of counts. "The other half"
predicts the remaining rows from those.
"""

import argparse
import platform
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import geopandas as gpd
import numpy as np
import pandas as pd
import scipy
import shapely

import streetsense as ss
from benchmarks.measuring import print_rows
from streetsense.network.segments import study_network
from streetsense.network.walker_fit import held_out_error
from streetsense.network.walkers import log_counts, model_inputs, street_walkers
from streetsense.study.store import Study
from streetsense.study.writing import update_study
from tests.support.street_cities import TYPICAL, street_city, street_lines
from tests.support.walked_cities import CITIES, counted_city


def accuracy(folder: Path, data: Path) -> Iterator[list[object]]:
    for number, name in enumerate(CITIES):
        study, counts = counted_city(name, data, folder / str(number))
        yield [name, "No counts", *_compared(study, counts, street_walkers(study).relative)[:2], ""]
        half = ss.add_layer(study, counts.iloc[::2], kind="counts", people_column="count", notify=len)
        yield [name, "The other half", *_compared(half, counts.iloc[1::2], street_walkers(half).people)]
        whole = ss.add_layer(half, counts, kind="counts", people_column="count", replace=True, notify=len)
        _, places, rows, _ = model_inputs(whole, study_network(whole))
        for blocks in (5, 10, 20):
            error = held_out_error(places, log_counts(rows), blocks=blocks)
            yield [name, f"{blocks} blocks", error.places, error.rank_correlation, error.typical_factor]


def _compared(study: Study, counts: gpd.GeoDataFrame, values: np.ndarray) -> list[object]:
    """Each count against the nearest walkable segment's value: places, correlation and typical factor."""
    segments = study_network(study).table.assign(value=values).query("walkable")
    lines, points = (study.crs.shapes_in_metres(table.geometry) for table in (segments, counts))
    predicted = segments["value"].to_numpy()[shapely.STRtree(lines).nearest(points)]
    factor = np.exp(np.median(np.abs(np.log(predicted / counts["count"]))))
    return [len(counts), float(scipy.stats.spearmanr(predicted, counts["count"]).statistic), float(factor)]


def speed(folder: Path, sizes: list[int]) -> Iterator[list[object]]:
    """With all five layers, and the segments already cut. The first, small city lets numba compile."""
    for segments in (200, *sizes):
        across, rng = round((segments / 2) ** 0.5), np.random.default_rng(0)
        study = street_city(across=across, drives=20).study(folder / "city", safe=TYPICAL)
        rows = {"destinations": segments // 2, "stations": segments // 200, "schools": segments // 100}
        layers = {
            kind: street_lines(
                shapely.points(rng.uniform(0, across * 100, (n, 2))), weight=rng.lognormal(7, 1, n)
            )
            for kind, n in (rows | {"counts": 100}).items()
        }
        x, y = pd.MultiIndex.from_product([range(0, across * 100, 400)] * 2).to_frame().to_numpy().T
        homes = street_lines(shapely.box(x, y, x + 400, y + 400), people=rng.uniform(0, 2000, len(x)))
        study = update_study(study, population=homes.assign(low_income=np.nan), **layers)
        count, start = len(study_network(study).segments), time.perf_counter()
        street_walkers(study)
        if segments in sizes:
            yield [f"{count:,}", time.perf_counter() - start]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("what", choices=["accuracy", "speed"], nargs="?", default="accuracy")
    parser.add_argument("--data", type=Path, default=Path("../shared/data"))
    parser.add_argument("--segments", type=int, nargs="+", default=[30_000, 300_000])
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        if arguments.what == "accuracy":
            header = ["City", "Test", "Places", "Rank correlation", "Typical factor"]
            print_rows("Walkers against counts", header, accuracy(Path(folder), arguments.data))
        else:
            title = f"Speed on {platform.processor() or platform.machine()}"
            print_rows(title, ["Segments", "Seconds"], speed(Path(folder), arguments.segments))


if __name__ == "__main__":
    main()
