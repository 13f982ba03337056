"""How good and how early a build's first map is: `python -m benchmarks.first_map quality|speed|cluster`.

`quality` builds London's photos from the readings that its demo stores, so it runs in seconds. `speed` reads
them, in rounds and then in one go. `cluster` does the same with stand-ins for many machines, which only wait.
"""

import argparse
import shutil
import subprocess
import tempfile
import time
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np
import pandas as pd

import streetsense as ss
from benchmarks.measuring import STREETSENSE, print_rows, timed
from streetsense.building.listing import list_photos
from streetsense.building.reading import Mapper, PhotoResult, Shard, ShardReader, View
from streetsense.measures import MAIN_DIMENSIONS
from streetsense.pipeline import build_study
from streetsense.study.intake.layers import read_layer
from streetsense.study.managing import attach_layer
from streetsense.study.schema import INFO
from streetsense.study.store import Study, open_study
from tests.support.large_builds import demo_views

# About twenty machines of two cores, with two shards in hand for each core.
CLUSTER_PHOTOS_A_SECOND = 600
_SHARDS_IN_HAND = 80
MANIFEST = "manifest.csv"


def stored_views(listing: pd.DataFrame) -> dict[str, View]:
    """What the demo holds of each photo, by its path."""
    views = demo_views()
    return {path: views[Path(path).name] for path in listing["path"]}


def replaying(views: dict[str, View], photos_a_second: float = np.inf) -> Mapper:
    """Workers that cost the coordinator nothing, and stand idle once it stops handing out shards."""

    def mapper(_: ShardReader, shards: Iterable[Shard]) -> Iterator[list[PhotoResult]]:
        due = 0.0
        for shard in shards:
            takes_s = len(shard.files) / photos_a_second
            due = max(due, time.monotonic() - _SHARDS_IN_HAND * takes_s) + takes_s
            time.sleep(max(0, due - time.monotonic()))
            yield [PhotoResult(file.key, [views[str(file.source)]]) for file in shard.files]

    return mapper


def built(listing: pd.DataFrame, out: Path, mapper: Mapper) -> tuple[float, float]:
    """The seconds to the first map, which is copied beside `out`, and to the end."""
    began, first_s = time.perf_counter(), np.nan

    def watch(_: float, step: str) -> None:
        nonlocal first_s
        if "first map" in step and np.isnan(first_s):
            first_s = time.perf_counter() - began
            shutil.copytree(out, out.with_suffix(".first"), copy_function=lambda a, b: Path(b).hardlink_to(a))

    build_study(listing, out, mapper=mapper, analyse=False, overwrite=True, progress=watch)
    return first_s, time.perf_counter() - began


def agreement(first: Study, whole: Study) -> list[float]:
    """The share of the finally scored segments, and of their length, that has a score; then correlations."""
    figures: list[float] = []
    for column in MAIN_DIMENSIONS:
        early, late = (ss.streets(study, of=column).table.set_index("segment") for study in (first, whole))
        late = late[late["estimate"].notna()]
        estimates = early["estimate"].reindex(late.index)
        if not figures:
            figures += [estimates.notna().mean(), np.average(estimates.notna(), weights=late["length_m"])]
        figures.append(estimates.corr(late["estimate"]))
    return figures


def quality(data: Path, folder: Path) -> None:
    listing = list_photos(data / "cities" / "london")
    views, lines = stored_views(listing), read_layer(data / "networks" / "london_streets.parquet")
    parts = {"All": listing, "First": listing[:1000], "Middle": listing[1000:2000], "Last": listing[-1000:]}

    def rows() -> Iterator[list[object]]:
        for name, part in parts.items():
            built(part, folder / name, replaying(views))
            pair = [open_study(folder / f"{name}.first"), open_study(folder / name)]
            counts = f"{name} {len(part):,}", len(pair[0].photos)
            yield [*counts, "traced", *(f"{figure:.3f}" for figure in agreement(*pair))]
            pair = [attach_layer(study, lines)[0] for study in pair]
            yield [*counts, "a layer", *(f"{figure:.3f}" for figure in agreement(*pair))]

    header = ["Photos", "Read", "Streets", "Segments covered", "Length covered", *MAIN_DIMENSIONS]
    print_rows("A first map of London, against the whole study", header, rows())


def tiled(data: Path, folder: Path, count: int) -> pd.DataFrame:
    """A manifest of London's photos over and over, each time a few kilometres on. `original` is the path."""
    london = list_photos(data / "cities" / "london")
    tile, row = np.divmod(np.arange(count), len(london))
    table = london.iloc[row].reset_index(drop=True)
    table = table[["path", "heading"]].assign(
        file=[f"{number}.jpg" for number in range(count)],
        lat=table["lat"] + tile // 5 * 0.05,
        lon=table["lon"] + tile % 5 * 0.12,
        sequence=table["sequence"] + "/" + pd.Series(tile).astype("str"),
    )
    for file, original in zip(table["file"], table["path"], strict=True):
        shutil.copyfile(original, folder / file)
    table.drop(columns="path").to_csv(folder / MANIFEST, index=False)
    return table.rename(columns={"path": "original"})


def speed(data: Path, folder: Path, count: int, *, to_the_end: bool) -> None:
    tiled(data, folder, count)
    study = folder / "study"
    command = [
        *STREETSENSE,
        "build",
        str(folder / MANIFEST),
        "--out",
        str(study),
        "--no-analyses",
        "--overwrite",
    ]
    timed(*STREETSENSE, "score", folder / "0.jpg")  # So that neither build starts from a cold disk.
    began = time.perf_counter()
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        while not (study / INFO).is_file() and process.poll() is None:
            time.sleep(0.05)
        first_s = time.perf_counter() - began
        if not to_the_end:
            streets_s = timed(*STREETSENSE, "streets", study).seconds
            process.kill()
            row = [f"{count:,}", len(open_study(study).photos), first_s, streets_s]
            print_rows("Until the first map", ["Photos", "Read", "Saved (s)", "Then its streets (s)"], [row])
            return
    whole_s = time.perf_counter() - began
    print_times(count, first_s, whole_s, timed(*command).seconds)


def cluster(data: Path, folder: Path, count: int) -> None:
    table, views = tiled(data, folder, count), demo_views()
    listing = list_photos(folder / MANIFEST)
    copied = {
        path: views[Path(original).name]
        for path, original in zip(listing["path"], table["original"], strict=True)
    }
    mapper = replaying(copied, CLUSTER_PHOTOS_A_SECOND)
    first_s, whole_s = built(listing, folder / "study", mapper)
    print_times(count, first_s, whole_s, built(listing, folder / "study", mapper)[1])


def print_times(count: int, first_s: float, whole_s: float, one_go_s: float) -> None:
    """Over a study that exists, a build goes in one go."""
    header = ["Photos", "First map (s)", "Whole (s)", "Share", "In one go (s)", "Ratio"]
    row = [f"{count:,}", first_s, whole_s, first_s / whole_s, one_go_s, whole_s / one_go_s]
    print_rows("A build without analyses", header, [row])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("what", choices=["quality", "speed", "cluster"], nargs="?", default="speed")
    parser.add_argument("--data", type=Path, default=Path("../shared/data"))
    parser.add_argument("--photos", type=int, help="default: 1,000 for speed, 20,000 for cluster")
    parser.add_argument("--first-only", action="store_true", help="stop `speed` at the first map")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        data, folder = arguments.data.resolve(), Path(name)
        if arguments.what == "quality":
            quality(data, folder)
        elif arguments.what == "speed":
            speed(data, folder, arguments.photos or 1000, to_the_end=not arguments.first_only)
        else:
            cluster(data, folder, arguments.photos or 20_000)


if __name__ == "__main__":
    main()
