"""What a user waits for, on real photos and in a real browser: `python -m benchmarks.first_use`."""

import argparse
import statistics
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path

import pandas as pd
from playwright.sync_api import Browser

from benchmarks.measuring import STREETSENSE, print_rows, timed, watching_memory
from streetsense.vision.analyser import load_analyser
from tests.support.browser import Visit, chromium, serving

Row = tuple[str, str]


def command_line(photos: list[Path], scratch: Path) -> Iterator[Row]:
    for label, arguments in (("`--help`", ["--help"]), ("`score`, one photo", ["score", str(photos[0])])):
        yield label, f"{statistics.median(timed(*STREETSENSE, *arguments).seconds for _ in range(5)):.2f} s"
    (scratch / "images").symlink_to(photos[0].parent.absolute())
    for count in (49, 490):
        files = [f"images/{photo.name}" for photo in photos[:count]]
        manifest = scratch / f"{count}.csv"
        pd.DataFrame({"file": files, "lat": 42.3, "lon": [-71 + n / 1e4 for n in range(count)]}).to_csv(
            manifest
        )
        run = timed(*STREETSENSE, "build", manifest, "--out", scratch / str(count), "--no-analyses")
        yield f"`build`, {count} photos, no analyses", f"{run.seconds:.1f} s, {run.peak_mb:.0f} MB"


def seconds_to_first_map(browser: Browser, home: Path) -> float:
    started = time.perf_counter()
    with serving(home) as server, Visit(browser, server.url) as visit:
        visit.page.goto(server.url)
        visit.page.locator(".ss-map[aria-busy=false]").wait_for()
        return time.perf_counter() - started


def cold_start(browser: Browser, photos: list[Path], home: Path) -> Iterator[Row]:
    starts = (seconds_to_first_map(browser, home) for _ in range(5))
    yield "From `dashboard` to the demo map drawn, five times", ", ".join(f"{s:.1f}" for s in starts) + " s"
    with serving(home) as server, Visit(browser, server.url) as visit:
        visit.open()
        waits = []
        for photo in photos[:6]:
            visit.open("score_a_photo")
            started = time.perf_counter()
            visit.page.locator("input[type=file]").set_input_files(photo)
            visit.page.wait_for_function("document.querySelector('.ss-photo')", polling=20)
            waits.append(time.perf_counter() - started)
        yield (
            "From upload to scores: first, then warm",
            f"{waits[0]:.1f} s, {statistics.median(waits[1:]):.2f} s",
        )


def crowd(browser: Browser, photos: list[Path], home: Path, rounds: int = 5) -> Iterator[Row]:
    """Ten tabs load pages at once, round after round, and two of them upload a photo each time."""
    pages = (
        "map",
        "clusters",
        "local_effects",
        "drivers",
        "street_types",
        "look_alikes",
        "plan",
        "compare",
    )
    cities = ("boston", "new_york", "salzburg", "linz")
    levels, errors = [], 0
    with serving(home) as server, watching_memory(server.process.pid) as memory_mb, ExitStack() as tabs:
        visits = [tabs.enter_context(Visit(browser, server.url, width=900, height=600)) for _ in range(10)]
        for turn in range(rounds):
            for number, (visit, page) in enumerate(zip(visits, ("score_a_photo",) * 2 + pages, strict=True)):
                visit.page.goto(
                    f"{server.url}/{page}?study={cities[(number + turn) % 4]}", wait_until="commit"
                )
            for number, visit in enumerate(visits[:2]):
                visit.page.locator("input[type=file]").set_input_files(photos[2 * turn + number])
            for number, visit in enumerate(visits):
                visit.page.locator(".ss-photo" if number < 2 else "h1").first.wait_for()
                visit.settle()
                errors += visit.page.get_by_test_id("stAlertContentError").count()
            levels.append(f"{memory_mb[-1]:.0f}")
        errors += sum(len(visit.errors) for visit in visits)
    yield "Ten browsers, two uploading: errors; MB after each round", f"{errors}; {', '.join(levels)}"


def main() -> None:
    parts = ("commands", "start", "crowd")
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", default=parts, choices=parts)
    parser.add_argument("--data", type=Path, default=Path("../shared/data"), help="the research data")
    arguments = parser.parse_args()
    photos = sorted((arguments.data / "cities" / "boston" / "images").glob("*.jpg"))
    load_analyser()  # the download and tuning happen once, and are not timed
    with tempfile.TemporaryDirectory() as folder, chromium() as browser:
        scratch = Path(folder)
        measures = {
            "commands": command_line(photos, scratch),
            "start": cold_start(browser, photos, scratch / "start"),
            "crowd": crowd(browser, photos, scratch / "crowd"),
        }
        print_rows(
            "First use", ["What", "Measured"], (row for part in arguments.only for row in measures[part])
        )


if __name__ == "__main__":
    main()
