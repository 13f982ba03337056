"""Time every feature through the library, the command line and the pages: `python -m benchmarks.scale`.

The studies are synthetic, from a fresh seed, and are deleted afterwards.
"""

import argparse
import json
import os
import secrets
import sys
import tempfile
from itertools import pairwise
from pathlib import Path

from benchmarks.browser import serving
from benchmarks.features import FEATURES
from benchmarks.measuring import STREETSENSE, print_rows, timed, watching_memory
from benchmarks.remote import Answer, RemoteVisit
from benchmarks.synthetic import synthetic_study
from streetsense.defaults import store_default_analyses
from streetsense.pages.widgets.navigation import SECTIONS
from streetsense.study.schema import ANALYSES
from streetsense.study.store import Study

PAGES = {name: title for pages in SECTIONS.values() for name, title, _ in pages}


def time_feature(name: str, study: Study, small: Study, computing: dict[str, float]) -> list[object]:
    """The library's and the command's times, each computing and then from what it stored."""
    stored = set(study.folder.glob(f"{ANALYSES}/*"))
    library = timed(sys.executable, "-m", "benchmarks.features", name, study.folder, small.folder)
    computing[name], again = json.loads(library.output)
    if not FEATURES[name].command:
        return [name, computing[name], again, "", "", round(library.peak_mb)]
    for path in set(study.folder.glob(f"{ANALYSES}/*")) - stored:
        path.unlink()
    arguments = [word.format(study=study.folder) for word in FEATURES[name].command.split()]
    cold, warm = timed(*STREETSENSE, *arguments), timed(*STREETSENSE, *arguments)
    return [
        name,
        computing[name],
        again,
        cold.seconds,
        warm.seconds,
        round(max(cold.peak_mb, library.peak_mb)),
    ]


def time_page(page: str, study: Study, home: Path, leave: list[str]) -> list[object]:
    """On a server of its own: open the page and change each of its controls, twice over."""
    with serving(home) as server, watching_memory(server.process.pid) as memory_mb:
        visit = RemoteVisit(server.url, page, study=study.folder.name)
        rounds: list[list[Answer]] = []
        for _ in range(2):
            opened = visit.run()
            rounds.append([opened, *visit.try_every_control(opened, set(leave))])
        visit.close()
    first, again = rounds
    if failed := [answer for answer in first + again if answer.exceptions]:
        raise RuntimeError(f"{page}, {failed[0].change}: {(home / 'server.log').read_text()}")
    slow = [f"{answer.change} ({answer.seconds:.1f} s)" for answer in first[1:] if answer.seconds > 1]
    return [
        PAGES[page],
        first[0].seconds,
        len(first) - 1,
        max(answer.seconds for answer in again),
        max(answer.megabytes for answer in first + again),
        round(max(memory_mb)),
        "; ".join(slow),
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sites", type=int, nargs="+", default=[500, 70_000, 700_000])
    parser.add_argument("--features", nargs="*", default=list(FEATURES), choices=FEATURES, metavar="NAME")
    parser.add_argument("--pages", nargs="*", default=list(PAGES), choices=PAGES, metavar="PAGE")
    parser.add_argument("--leave", nargs="*", default=[], metavar="LABEL", help="controls not to change")
    parser.add_argument("--seed", type=int, default=secrets.randbelow(10**6))
    arguments = parser.parse_args()
    print(f"Seed {arguments.seed}, {os.cpu_count()} cores. Times are in seconds.")

    computing: dict[int, dict[str, float]] = {sites: {} for sites in arguments.sites}
    for sites in arguments.sites:
        with tempfile.TemporaryDirectory() as scratch:
            home = Path(scratch)
            small = synthetic_study(home / "small", 300, seed=arguments.seed + 1, districts=True)
            study = synthetic_study(
                home / "studies" / "synthetic", sites, seed=arguments.seed, districts=True
            )
            print_rows(
                f"Features at {sites:,} sites",
                ["Feature", "Library", "Library, again", "Command", "Command, again", "Peak MB"],
                (time_feature(name, study, small, computing[sites]) for name in arguments.features),
            )
            if arguments.pages:
                store_default_analyses(study)
            print_rows(
                f"Pages at {sites:,} sites",
                [
                    "Page",
                    "Cold open",
                    "Changes",
                    "Slowest, again",
                    "Most MB sent",
                    "Peak MB",
                    "Over 1 s at first",
                ],
                (time_page(page, study, home, arguments.leave) for page in arguments.pages),
            )
    if not (steps := list(pairwise(arguments.sites))):
        return
    print_rows(
        "How the library's time grows",
        ["Feature", *(f"{fewer:,} to {more:,} sites" for fewer, more in steps)],
        (
            [name, *(f"{computing[more][name] / computing[fewer][name]:.1f}x" for fewer, more in steps)]
            for name in arguments.features
        ),
    )


if __name__ == "__main__":
    main()
