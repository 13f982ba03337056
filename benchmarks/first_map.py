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

# Twenty machines like the one in docs/benchmarks.md.
CLUSTER_PHOTOS_A_SECOND = 600
_SHARDS_IN_HAND = 80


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
    figures = []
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


def speed(data: Path, folder: Path, count: int) -> None:
    listing = list_photos(data / "cities" / "london")[:count]
    for path in map(Path, listing["path"]):
        shutil.copy(path, folder / path.name)
    table = listing.assign(file=[Path(path).name for path in listing["path"]])
    table[["file", "lat", "lon", "heading", "sequence"]].to_csv(folder / "manifest.csv", index=False)
    command = [*STREETSENSE, "build", str(folder / "manifest.csv"), "--out", str(folder / "study")]
    command += ["--no-analyses", "--overwrite"]
    timed(*STREETSENSE, "score", listing["path"].iloc[0])  # So that neither build starts from a cold disk.
    began = time.perf_counter()
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        while not (folder / "study" / INFO).is_file() and process.poll() is None:
            time.sleep(0.05)
        first_s = time.perf_counter() - began
    whole_s = time.perf_counter() - began
    print_times(len(listing), first_s, whole_s, timed(*command).seconds)


def cluster(data: Path, folder: Path, count: int) -> None:
    """London's photos again and again, each time a few kilometres further on, under names of their own."""
    london = list_photos(data / "cities" / "london")
    views, copy = stored_views(london), np.arange(count) // len(london)
    listing = london.iloc[np.arange(count) % len(london)].reset_index(drop=True)
    paths = [str(folder / f"{number}.jpg") for number in range(count)]
    for number, (original, path) in enumerate(zip(listing["path"], paths, strict=True)):
        # A JPEG may end in anything, and a build counts identical files once.
        Path(path).write_bytes(Path(original).read_bytes() + bytes(1 + copy[number]))
    copied = {path: views[original] for path, original in zip(paths, listing["path"], strict=True)}
    mapper = replaying(copied, CLUSTER_PHOTOS_A_SECOND)
    listing = listing.assign(
        path=paths,
        file=[Path(path).name for path in paths],
        site="",
        lat=listing["lat"] + copy // 5 * 0.05,
        lon=listing["lon"] + copy % 5 * 0.12,
        sequence=listing["sequence"] + pd.Series(copy).astype("str").radd("/"),
    )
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
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        data, folder = arguments.data.resolve(), Path(name)
        if arguments.what == "quality":
            quality(data, folder)
        elif arguments.what == "speed":
            speed(data, folder, arguments.photos or 1000)
        else:
            cluster(data, folder, arguments.photos or 20_000)


if __name__ == "__main__":
    main()
