"""How long a council's records take to add, and ten times as many: `python -m benchmarks.layers DATA`."""

import argparse
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

import streetsense as ss
from benchmarks.measuring import STREETSENSE, print_rows, timed

# Each file, with what it holds and its columns of latitude and longitude.
_FILES = {
    "boston_lights.parquet": ("lamps", "Lat", "Long"),
    "london_crime_2022.parquet": ("incidents", "latitude", "longitude"),
}
_SITES = 1000
# About ten metres, so that the copies of a row are not one point.
_JITTER_DEGREES = 1e-4


def timings(records: Path, folder: Path) -> Iterator[tuple[object, ...]]:
    rng = np.random.default_rng(0)
    for name, (kind, lat, lon) in _FILES.items():
        table = pd.read_parquet(records / name)
        sites = table.sample(_SITES, random_state=0)[[lat, lon]].set_axis(["lat", "lon"], axis="columns")
        study = ss.import_table(sites.assign(value=1.0), folder / kind, analyse=False, notify=lambda _: None)
        larger = pd.concat([table] * 10, ignore_index=True)
        larger[[lat, lon]] += rng.normal(0, _JITTER_DEGREES, (len(larger), 2))
        larger.to_parquet(folder / name)
        for file, rows in ((records / name, len(table)), (folder / name, len(larger))):
            run = timed(*STREETSENSE, "layer", study.folder, file, "--as", kind, "--replace")
            yield kind, f"{rows:,}", run.seconds, round(run.peak_mb)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, nargs="?", default=Path("../shared/data"))
    with tempfile.TemporaryDirectory() as folder:
        rows = timings(parser.parse_args().data / "records", Path(folder))
        print_rows("Adding a layer, as a whole command", ["Layer", "Rows", "Seconds", "Peak MB"], rows)


if __name__ == "__main__":
    main()
