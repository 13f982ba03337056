"""`streetsense incidents`."""

import argparse
from pathlib import Path

import streetsense as ss
from streetsense.commands.terminal import Commands, begin_result, given, progress_bar


def register(commands: Commands) -> None:
    parser = commands.add_parser(
        "incidents", help="where streets look unsafe, beside where incidents are recorded"
    )
    parser.add_argument("study")
    parser.add_argument("--label", help="which layer of incidents; default: the first")
    parser.add_argument("--of", metavar="COLUMN", help="how streets look; default: the first score")
    parser.add_argument("--out", type=Path, metavar="FILE", help="save a row a segment: .csv, .gpkg, ...")
    parser.set_defaults(run=_incidents)


def _incidents(arguments: argparse.Namespace) -> None:
    with progress_bar() as progress:
        found = ss.incidents(arguments.study, **given(arguments, "label", "of"), progress=progress)
    begin_result(found.whose_view, found.notes, arguments, table=lambda: found.table, in_words=True)
    print(found.summary)
