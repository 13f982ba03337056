"""`streetsense screened` and `mark`."""

import argparse

import streetsense as ss
from streetsense.commands.terminal import Commands, note, print_table, progress_bar
from streetsense.errors import InputError


def register(commands: Commands) -> None:
    screened = commands.add_parser("screened", help="list a study's screened photos, or put some back")
    screened.add_argument("study", metavar="STUDY")
    for flag in ("--put-back", "--leave-out"):
        screened.add_argument(flag, nargs="+", action="extend", default=[], metavar="FILE")
    screened.set_defaults(run=_screened)

    mark = commands.add_parser(
        "mark", help="list what is left out of the streets, put a place back, or mark it as private"
    )
    mark.add_argument("study", metavar="STUDY")
    mark.add_argument(
        "--as",
        dest="mark",
        choices=["street", "private", "no-street", "none"],
        help="street puts a place back, and none takes your mark away",
    )
    for flag, metavar in (("--segment", "ID"), ("--street", "NAME"), ("--site", "ID")):
        mark.add_argument(flag, nargs="+", action="extend", default=[], metavar=metavar)
    mark.set_defaults(run=_mark)


def _screened(arguments: argparse.Namespace) -> None:
    print_table(ss.screened(arguments.study, put_back=arguments.put_back, leave_out=arguments.leave_out))
    _note_if_partial(arguments.study)


def _mark(arguments: argparse.Namespace) -> None:
    import pandas as pd

    chosen = {"segments": arguments.segment, "streets": arguments.street, "sites": arguments.site}
    if arguments.mark:
        ss.mark(arguments.study, arguments.mark.replace("-", "_"), **chosen)
    elif any(chosen.values()):
        raise InputError("Say what the place is: --as street, private, no-street or none.")
    with progress_bar() as progress:
        found = ss.left_out(arguments.study, progress=progress)
    _note_if_partial(arguments.study)
    for line in found.summary.splitlines():
        note(line)
    table = pd.concat([pd.DataFrame(found.segments), pd.DataFrame(found.sites)])
    print_table(table[["segment", "name", "length_m", "site", "lat", "lon", "left_out", "mark"]])


def _note_if_partial(name: str) -> None:
    """More will be left out once the rest of the photos are read."""
    from streetsense.study.partial import partial_note

    if partial := partial_note(ss.open_study(name)):
        note(partial)
