"""What a build costs a worker and its coordinator: `python -m benchmarks.many_machines`."""

import argparse
import os
import tempfile
import time
from collections.abc import Iterable, Iterator
from pathlib import Path

import distributed
import numpy as np
import pandas as pd

from benchmarks.measuring import print_rows, watching_memory
from streetsense.cluster import cluster_mapper
from streetsense.pipeline import build_study
from streetsense.reading import Mapper, PhotoFile, PhotoResult, Shard, ShardReader, read_photos


def photos_a_second(files: list[PhotoFile], mapper: Mapper | None) -> tuple[float, list[PhotoResult]]:
    list(read_photos(files[: len(files) // 4], mapper=mapper))  # Loads the model everywhere.
    started = time.perf_counter()
    results = [result for shard in read_photos(files, mapper=mapper) for result in shard]
    return len(files) / (time.perf_counter() - started), results


def coordinate(count: int, results: list[PhotoResult], folder: Path) -> tuple[object, ...]:
    """Build a study of `count` photos whose workers answer at once, with real photos' results over again."""

    def instant(reader: ShardReader, shards: Iterable[Shard]) -> Iterator[list[PhotoResult]]:
        for shard in shards:
            yield [
                PhotoResult(file.key, results[int(file.key, 16) % len(results)].views) for file in shard.files
            ]

    lat, lon = np.random.default_rng(0).uniform(0, 0.3, (2, count)) + np.array([[48], [16]])
    listing = pd.DataFrame({"path": [f"{folder}/{n}.jpg" for n in range(count)], "lat": lat, "lon": lon})
    started = time.perf_counter()
    with watching_memory(os.getpid()) as memory_mb:
        study = build_study(listing, folder / str(count), mapper=instant, analyse=False)
    rate = count / (time.perf_counter() - started)
    size = sum(file.stat().st_size for file in study.folder.iterdir())
    return f"{count:,}", f"{rate:,.0f}", f"{max(memory_mb):,.0f}", size / count / 1000


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=Path("../shared/data"))
    parser.add_argument(
        "--photos", type=int, nargs="+", default=[10_000, 100_000], help="for the coordinator"
    )
    parser.add_argument("--read", type=int, default=384, help="photos for the workers")
    arguments = parser.parse_args()
    paths = sorted((arguments.data / "cities" / "boston" / "images").resolve().iterdir())[: arguments.read]
    files = [PhotoFile(path.name, path) for path in paths]

    alone, results = photos_a_second(files, None)
    cores = os.cpu_count() or 1
    local = {
        "host": "127.0.0.1",
        "dashboard_address": None,
        "scheduler_kwargs": {"dashboard_address": "127.0.0.1:0"},
    }
    with distributed.LocalCluster(n_workers=1, threads_per_worker=cores, **local) as cluster:
        shared, _ = photos_a_second(files, cluster_mapper(cluster.scheduler_address))
    rates = {"One machine": alone, "One Dask worker, with the scheduler beside it": shared}
    print_rows(
        f"Reading {len(files)} photos on {cores} cores",
        ["Where", "Photos a second", "Hours a million"],
        [(where, rate, 1e6 / rate / 3600) for where, rate in rates.items()],
    )
    with tempfile.TemporaryDirectory() as folder:
        print_rows(
            "The coordinator alone: saving, scoring and writing the study",
            ["Photos", "Photos a second", "Peak memory (MB)", "Study on disk (kB a photo)"],
            (coordinate(count, results, Path(folder)) for count in arguments.photos),
        )


if __name__ == "__main__":
    main()
