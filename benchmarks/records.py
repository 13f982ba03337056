"""How long lamps and incidents take to add and to count: python -m benchmarks.records SHARED_DATA.

The tenfold files repeat each real row ten times. Each copy of a lamp is moved by a few metres.
"""

import os
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

import streetsense as ss
from benchmarks.measuring import STREETSENSE, print_rows, timed
from streetsense.network.incidents import street_incidents
from streetsense.network.lamps import street_lighting
from streetsense.network.walkers import street_walkers

LAYERS = (("boston", "lamps", "boston_lights"), ("london", "incidents", "london_crime_2022"))
# About 5 m.
MOVED_DEGREES = 5e-5


def timings(data: Path, scratch: Path) -> Iterator[tuple[object, ...]]:
    for city, kind, name in LAYERS:
        street_walkers(ss.add_layer(city, data / "networks" / f"{city}_streets.parquet", replace=True))
        real = pd.read_parquet(data / "records" / f"{name}.parquet")
        for copies in (1, 10):
            table = pd.concat([real] * copies, ignore_index=True)
            if kind == "lamps" and copies > 1:
                table[["Lat", "Long"]] += np.random.default_rng(0).normal(0, MOVED_DEGREES, (len(table), 2))
                table["OBJECTID"] = table.index
            table.to_parquet(file := scratch / f"{name}_{copies}.parquet")
            adding = timed(*STREETSENSE, "layer", city, file, "--as", kind, "--replace")
            study, started = ss.open_study(city), time.perf_counter()
            found = street_lighting(study) if kind == "lamps" else street_incidents(study, kind)
            yield (
                f"{len(table):,} {kind}",
                f"{len(found.rows):,}",
                adding.seconds,
                time.perf_counter() - started,
            )


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["STREETSENSE_HOME"] = scratch
        header = ("Layer", "Segments", "`layer` (s)", "Counting along the segments (s)")
        print_rows("Lamps and incidents", header, timings(Path(sys.argv[1]), Path(scratch)))


if __name__ == "__main__":
    main()
