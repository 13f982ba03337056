"""Importing and exporting tables, beside pandas and GeoPandas: `python -m benchmarks.tables`."""

import argparse
import tempfile
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import geopandas as gpd
import numpy as np
import pandas as pd
import pyogrio

from benchmarks.measuring import STREETSENSE, print_rows, timed
from streetsense.study.export import FORMATS, write_table
from streetsense.study.importing import plan_import, save_import
from streetsense.study.tables import load_table

_MEASURES = 12
# Writing a workbook or GeoJSON through the peers takes minutes beyond this.
_MOST_ROWS_IN_SLOW_FORMATS = 100_000


def made_up_table(rows: int) -> pd.DataFrame:
    rng = np.random.default_rng(0)
    places = {
        "id": pd.Series(np.arange(rows)).astype("str").str.zfill(7),
        "street": rng.choice(["Währinger Straße", "Rue de l'Église", "High Street"], rows),
        "lat": rng.uniform(48, 48.4, rows).round(7),
        "lon": rng.uniform(16, 16.6, rows).round(7),
    }
    return pd.DataFrame(places | {f"m{n}": rng.normal(size=rows).round(5) for n in range(_MEASURES)})


def seconds(work: Callable[[], object]) -> float:
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


def as_points(table: pd.DataFrame) -> gpd.GeoDataFrame:
    return gpd.GeoDataFrame(table, geometry=gpd.points_from_xy(table["lon"], table["lat"], crs=4326))


def peer_export(table: pd.DataFrame, path: Path) -> None:
    if path.suffix == ".csv":
        table.to_csv(path, index=False)
    elif path.suffix == ".parquet":
        as_points(table).to_parquet(path)
    else:
        as_points(table).to_file(path, use_arrow=True)


def our_import(path: Path) -> None:
    save_import(plan_import(load_table(path)), path.with_name("study"), overwrite=True)


def peer_import(path: Path) -> None:
    """The same job with each library's quickest reader, told the file's dialect, and with no checks."""
    if path.name == "windows.csv":
        table = pd.read_csv(path, sep=";", decimal=",", encoding="cp1252", dtype={"id": str})
    elif path.suffix == ".csv":
        table = pd.read_csv(path, engine="pyarrow")
    elif path.suffix == ".xlsx":
        table = pd.read_excel(path, engine="calamine")
    else:
        table = gpd.read_parquet(path) if path.suffix == ".parquet" else gpd.read_file(path, use_arrow=True)
    (table if "geometry" in table else as_points(table)).to_parquet(path.with_name("saved.parquet"))


def measure(rows: int, folder: Path) -> Iterator[tuple[object, ...]]:
    table, is_small = made_up_table(rows), rows <= _MOST_ROWS_IN_SLOW_FORMATS
    files = {}
    for suffix, name in FORMATS.items():
        files[name] = folder / f"ours{suffix}"
        ours = seconds(partial(write_table, table, files[name]))
        has_peer = is_small or suffix != ".geojson"
        peer = seconds(partial(peer_export, table, folder / f"peer{suffix}")) if has_peer else "not run"
        yield f"Export {name}", f"{rows:,}", ours, peer
    if pyogrio.read_info(files["GeoPackage"])["features"] != rows:
        raise RuntimeError("The GeoPackage lost rows.")
    files["CSV, semicolons, decimal commas, cp1252"] = folder / "windows.csv"
    table.to_csv(folder / "windows.csv", sep=";", decimal=",", encoding="cp1252", index=False)
    if is_small:
        files["xlsx"] = folder / "book.xlsx"
        table.to_excel(files["xlsx"], index=False)
    else:
        del files["GeoJSON"]
    for name, path in files.items():
        yield (
            f"Import {name}",
            f"{rows:,}",
            seconds(partial(our_import, path)),
            seconds(partial(peer_import, path)),
        )
    run = timed(*STREETSENSE, "import", files["CSV"], "--out", folder / "command", "--no-analyses")
    yield f"`import` of the CSV, from a cold start ({run.peak_mb:,.0f} MB)", f"{rows:,}", run.seconds, ""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, nargs="+", default=[70_000, 700_000])
    for rows in parser.parse_args().rows:
        with tempfile.TemporaryDirectory() as folder:
            header = ["Job", "Rows", "StreetSense (s)", "pandas and GeoPandas (s)"]
            print_rows(f"Made-up points with {_MEASURES + 4} columns", header, measure(rows, Path(folder)))


if __name__ == "__main__":
    main()
