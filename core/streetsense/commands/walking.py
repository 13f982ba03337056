"""`streetsense route`."""

import argparse
import re
from pathlib import Path

import streetsense as ss
from streetsense.commands.terminal import Commands, begin_result, given, print_json, progress_bar


def register(commands: Commands) -> None:
    parser = commands.add_parser(
        "route", help="the shortest walk between two points, and one that feels better"
    )
    # Or argparse would take -33.9,151.2 for a flag.
    parser._negative_number_matcher = re.compile(r"-\.?\d")
    parser.add_argument("study")
    parser.add_argument("--from", dest="start", required=True, metavar="LAT,LON")
    parser.add_argument("--to", dest="end", required=True, metavar="LAT,LON")
    parser.add_argument("--of", metavar="COLUMN", help="what should feel better; default: the first score")
    parser.add_argument("--prefer-lit", action="store_true", help="avoid long gaps between lamps")
    parser.add_argument("--json", action="store_true", help="print the result as JSON")
    parser.add_argument("--out", type=Path, metavar="FILE", help="save both lines: .gpkg, .geojson, ...")
    parser.set_defaults(run=_route)


def _route(arguments: argparse.Namespace) -> None:
    with progress_bar() as progress:
        found = ss.route(
            arguments.study, **given(arguments, "start", "end", "of", "prefer_lit"), progress=progress
        )
    begin_result(
        found.whose_view, found.notes, arguments, table=lambda: found.table, in_words=not arguments.json
    )
    if not arguments.json:
        print(found.summary)
        return
    walks = {
        name: {field: value for field, value in vars(walk).items() if field != "line"}
        for name, walk in found.walks.items()
    }
    print_json({"whose_view": found.whose_view, "of": found.of, **walks, "notes": found.notes})
