"""`streetsense change`."""

import argparse
from pathlib import Path

import streetsense as ss
from streetsense.commands.reading import add_reading_options, read_options
from streetsense.commands.roles import add_role_options, asking_in_flags, role_options
from streetsense.commands.terminal import Commands, begin_result, given, note, print_json, progress_bar
from streetsense.study.intake.roles import ROLES_OF


def register(commands: Commands) -> None:
    parser = commands.add_parser("change", help="change between two surveys, and the effect of schemes")
    parser.add_argument("before", help="a study")
    parser.add_argument("after", nargs="?", help="a later study; leave it out to part the first in two")
    parser.add_argument("--of", metavar="COLUMN", help="default: the first score")
    parser.add_argument("--by", metavar="COLUMN", help="tells one study's surveys apart; default: visit")
    parser.add_argument("--parts", nargs=2, metavar=("BEFORE", "AFTER"), help="two of that column's values")
    parser.add_argument("--split-on", metavar="DATE", help="the first day of one study's second survey")
    parser.add_argument("--schemes", type=Path, metavar="FILE", help="lines or areas where works were built")
    parser.add_argument("--plan", metavar="NAME", help="take the built schemes of this saved plan")
    parser.add_argument("--crs", help="of the schemes, if their file does not say")
    parser.add_argument("--within", type=float, metavar="METRES", help="how near a revisit is; default: 10")
    parser.add_argument("--json", action="store_true", help="print the result as JSON")
    parser.add_argument("--out", type=Path, metavar="FILE", help="save the segments: .gpkg, .csv, ...")
    parser.add_argument("--report", type=Path, metavar="FILE", help="save a report: .docx, .pdf or .html")
    parser.add_argument("--fetch-photos", action="store_true", help="for the report, if the photos are links")
    add_role_options(parser, ROLES_OF["schemes"])
    add_reading_options(parser, coordinates=False)
    parser.set_defaults(run=_change)


def _change(arguments: argparse.Namespace) -> None:
    from streetsense.report.files import check_report_path

    if arguments.report:
        check_report_path(arguments.report)
    settings = given(arguments, "after", "of", "by", "parts", "split_on", "schemes", "plan", "crs", "within")
    settings |= role_options(arguments)
    with asking_in_flags(), progress_bar() as progress:
        found = ss.change(arguments.before, **settings, options=read_options(arguments), progress=progress)
    begin_result(
        found.whose_view, found.notes, arguments, table=lambda: found.table, in_words=not arguments.json
    )
    if arguments.report:
        found.write_report(arguments.report, fetch_photos=arguments.fetch_photos)
        note(f"Saved {arguments.report}.")
    if not arguments.json:
        print(found.summary)
        return
    fields = {name: getattr(found, name) for name in ("pairs", "changed", "effect", "low", "high")}
    schemes = found.schemes.drop(columns=["geometry", "built"], errors="ignore").to_dict("records")
    print_json(
        {
            "whose_view": found.whose_view,
            "of": found.details.surveys.of,
            **fields,
            "schemes": schemes,
            "notes": found.notes,
        }
    )
