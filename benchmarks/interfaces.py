"""The same tasks through the library, the command line and the page: `python -m benchmarks.interfaces`.

The small input is a copy of the London demo. The large one is a simulated city with lamps and incidents.
Each task is done once before it is timed, so that the analyses that it stores are there for all three.
"""

import argparse
import itertools
import os
import shutil
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

import streetsense as ss
from benchmarks.measuring import print_rows, timed
from benchmarks.planning import large_city
from streetsense.study.locations import DEMOS
from tests.support.browser import QUIET_S, Visit, chromium, serving

_STREETSENSE = (sys.executable, "-m", "streetsense")
_POINTS = {"lamps": 70_000, "incidents": 150_000}
_PLAN = "Timed"
_PLAN_METRES = 5000
_FOLLOW = """(address) => {
    const link = Object.assign(document.createElement("a"), {href: `./${address}`});
    document.body.append(link);
    link.click();
    link.remove();
}"""


@dataclass(frozen=True)
class Task:
    """`act` is what the user does on the page at `address`. Without one, opening the page is the task."""

    call: Callable[[], object]
    command: tuple[str | Path, ...]
    address: str
    act: Callable[[Visit], None] | None = None


def make_studies(folder: Path) -> None:
    shutil.copytree(DEMOS / "london", folder / "small")
    study = large_city(folder / "large")
    rng = np.random.default_rng(0)
    for kind, count in _POINTS.items():
        places = study.sites[["lon", "lat"]].sample(count, replace=True, random_state=rng)
        places = places + rng.normal(0, 1e-4, places.shape)
        study = ss.add_layer(study, pd.DataFrame(places).reset_index(drop=True), kind=kind)


def tasks(name: str, scratch: Path) -> dict[str, Task]:
    study = ss.open_study(name)
    ss.plan(study, length=_PLAN_METRES).save(_PLAN, overwrite=True)
    names = (f"Scheme {number}" for number in itertools.count())
    table = scratch / "table.csv"
    paper = scratch / "paper.pdf"

    def rename(visit: Visit) -> None:
        visit.page.get_by_label("Name of the scheme").fill(next(names))
        visit.page.keyboard.press("Enter")
        visit.settle()

    def download(visit: Visit) -> None:
        with visit.page.expect_download():
            visit.page.get_by_role("button", name="PDF, to print").click()
        # No page is redrawn, so this stands for the quiet that is taken off every page's time.
        time.sleep(QUIET_S)

    return {
        "Streets, with their walkers and lamps": Task(
            lambda: ss.streets(name, "safe").table, ("streets", name, "--out", table), "map?measure=safe"
        ),
        "Incidents beside the scores": Task(
            lambda: ss.incidents(name).table, ("incidents", name, "--out", table), "incidents?"
        ),
        "Propose a plan of 5 km": Task(
            lambda: ss.plan(name, length=_PLAN_METRES).table,
            ("plan", name, "--length", str(_PLAN_METRES)),
            f"plan?plan=&step=overview&length={_PLAN_METRES}",
        ),
        "Rename a scheme": Task(
            lambda: ss.open_draft(name, _PLAN).rename(1, next(names)),
            ("plans", name, _PLAN, "--scheme", "1", "--rename", "From the command line"),
            f"plan?plan={_PLAN}&step=scheme",
            rename,
        ),
        "Write the paper as a PDF": Task(
            lambda: ss.write_report(name, paper, plan=ss.saved_plan(name, _PLAN)),
            ("report", name, paper, "--plan", _PLAN),
            f"plan?plan={_PLAN}&step=paper",
            download,
        ),
    }


def seconds_of(action: Callable[[], object]) -> float:
    started = time.perf_counter()
    action()
    return time.perf_counter() - started


def follow(visit: Visit, address: str) -> None:
    """Change the view within the session, as the menu does."""
    visit.page.evaluate(_FOLLOW, address)
    visit.settle()


def on_the_page(visit: Visit, task: Task, name: str) -> float:
    opening = partial(follow, visit, f"{task.address}&study={name}")
    follow(visit, "score_a_photo")
    if not task.act:
        return seconds_of(opening) - QUIET_S
    opening()
    return seconds_of(partial(task.act, visit)) - QUIET_S


def timings(visit: Visit, name: str, scratch: Path) -> Iterator[tuple[object, ...]]:
    for label, task in tasks(name, scratch).items():
        task.call()
        library = seconds_of(task.call)
        command = timed(*_STREETSENSE, *task.command).seconds
        yield label, library, command, on_the_page(visit, task, name), on_the_page(visit, task, name)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--home", type=Path, help="a folder that keeps the two studies between runs")
    kept = parser.parse_args().home
    with tempfile.TemporaryDirectory() as scratch:
        home = kept or Path(scratch, "home")
        os.environ["STREETSENSE_HOME"] = str(home)
        if not (home / "studies").exists():
            make_studies(home / "studies")
        header = ("Task", "Library (s)", "Command (s)", "Page, first time (s)", "Page, again (s)")
        with serving(home) as server, chromium() as browser, Visit(browser, server.url) as visit:
            visit.open("score_a_photo")
            for name in ("small", "large"):
                print_rows(f"The {name} study", header, timings(visit, name, Path(scratch)))


if __name__ == "__main__":
    main()
