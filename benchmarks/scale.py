"""Time every feature through the library, the command line and the pages: `python -m benchmarks.scale`.

The studies are synthetic, from a fresh seed, or imported from real tables. All are deleted afterwards.
"""

import argparse
import json
import os
import secrets
import sys
import tempfile
import time
from itertools import pairwise
from pathlib import Path

from benchmarks.features import FEATURES
from benchmarks.measuring import STREETSENSE, print_rows, timed, watching_memory
from benchmarks.remote import Answer, RemoteVisit
from streetsense.building.defaults import store_default_analyses
from streetsense.dashboard.shell.navigation import MENU
from streetsense.study.importing import plan_import, save_import
from streetsense.study.intake.layers import read_layer
from streetsense.study.managing import attach_layer
from streetsense.study.schema import ANALYSES
from streetsense.study.store import Study
from streetsense.study.tables import load_table
from tests.support.browser import serving
from tests.support.synthetic import synthetic_study

PAGES = {name: entry for entry, views in MENU.items() for name in views}
# Real tables, each with its districts.
TABLES = {
    "barcelona": ("barcelona_shares.csv", "barcelona_barris.geojson"),
    "streetscore": ("boston_streetscore.csv", "boston_neighbourhoods.geojson"),
}
# A visitor looks at a page before changing it, and the server loads libraries meanwhile.
_FIRST_LOOK_S = 2


def real_study(out: Path, table: str, data: Path) -> Study:
    points, districts = TABLES[table]
    study = save_import(plan_import(load_table(data / "tables" / points)), out)
    return attach_layer(study, read_layer(data / "layers" / districts))[0]


def time_feature(name: str, study: Study, small: Study, computing: dict[str, float]) -> list[object]:
    """The library's and the command's times, each computing and then from what it stored, and the peer's."""
    feature, stored = FEATURES[name], set(study.folder.glob(f"{ANALYSES}/*"))
    script = (sys.executable, "-m", "benchmarks.features", name, study.folder, small.folder)
    runs = [timed(*script)]
    computing[name], again = json.loads(runs[0].output)
    if feature.command:
        for path in set(study.folder.glob(f"{ANALYSES}/*")) - stored:
            path.unlink()
        words = [w.format(study=study.folder, of=study.likeliest_outcome()) for w in feature.command.split()]
        runs += [timed(*STREETSENSE, *words), timed(*STREETSENSE, *words)]
    peer = ""
    if feature.peer and len(study.sites) <= feature.peer_most_sites:
        (seconds,) = json.loads(timed(*script, "peer").output)
        peer = f"{seconds:.2f} ({feature.peer.__name__.partition('_')[0]})"
    commands: list[object] = [run.seconds for run in runs[1:]] or ["", ""]
    return [name, computing[name], again, *commands, round(max(run.peak_mb for run in runs)), peer]


def time_page(page: str, study: Study, home: Path, leave: list[str]) -> list[object]:
    """On a server of its own: open the page, change each of its controls, and open it again."""
    with serving(home) as server, watching_memory(server.process.pid) as memory_mb:
        visit = RemoteVisit(server.url, page, study=study.folder.name)
        opened = visit.run()
        time.sleep(_FIRST_LOOK_S)
        changes = list(visit.try_every_control(opened, set(leave)))
        visit.close()
        visit = RemoteVisit(server.url, page, study=study.folder.name)
        again = visit.run()
        visit.close()
    answers: list[Answer] = [opened, *changes, again]
    if failed := [answer for answer in answers if answer.exceptions]:
        raise RuntimeError(f"{page}, {failed[0].change}: {(home / 'server.log').read_text()}")
    return [
        PAGES[page],
        opened.ready_seconds,
        again.ready_seconds,
        len(changes),
        max((answer.seconds for answer in changes), default=""),
        max(answer.megabytes for answer in answers),
        round(max(memory_mb)),
        "; ".join(f"{a.change} ({a.ready_seconds:.1f})" for a in changes if a.ready_seconds > 1),
    ]


def time_study(study: Study, title: str, arguments: argparse.Namespace) -> dict[str, float]:
    """Print the study's two tables, and return the library's time for each feature."""
    home, computing = study.folder.parents[1], dict[str, float]()
    small = synthetic_study(home / "small", 300, seed=arguments.seed + 1, districts=True)
    features = [name for name in arguments.features if FEATURES[name].suits(study)]
    print_rows(
        f"Features: {title}",
        ["Feature", "Library", "Library, again", "Command", "Command, again", "Peak MB", "Peer"],
        (time_feature(name, study, small, computing) for name in features),
    )
    if arguments.pages:
        store_default_analyses(study)
        header = ["Page", "Cold open", "Warm open", "Changes", "Slowest answer", "Most MB sent", "Peak MB"]
        print_rows(
            f"Pages: {title}",
            [*header, "Results that take over 1 s"],
            (time_page(page, study, home, arguments.leave) for page in arguments.pages),
        )
    return computing


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sites", type=int, nargs="*", default=[500, 70_000, 700_000])
    parser.add_argument("--tables", nargs="*", default=list(TABLES), choices=TABLES)
    parser.add_argument("--features", nargs="*", default=list(FEATURES), choices=FEATURES, metavar="NAME")
    parser.add_argument("--pages", nargs="*", default=list(PAGES), choices=PAGES, metavar="PAGE")
    parser.add_argument("--leave", nargs="*", default=[], metavar="LABEL", help="controls not to change")
    parser.add_argument("--data", type=Path, default=Path("../shared/data"), help="the research data")
    parser.add_argument("--seed", type=int, default=secrets.randbelow(10**6))
    arguments = parser.parse_args()
    print(f"Seed {arguments.seed}, {os.cpu_count()} cores. Times are in seconds.")

    for table in arguments.tables:
        with tempfile.TemporaryDirectory() as home:
            study = real_study(Path(home, "studies", table), table, arguments.data)
            time_study(study, f"{TABLES[table][0]}, {len(study.sites):,} sites", arguments)
    computing = {}
    for sites in arguments.sites:
        with tempfile.TemporaryDirectory() as home:
            folder = Path(home, "studies", "synthetic")
            study = synthetic_study(folder, sites, seed=arguments.seed, districts=True)
            computing[sites] = time_study(study, f"{sites:,} synthetic sites", arguments)
    if steps := list(pairwise(arguments.sites)):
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
