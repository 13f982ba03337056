"""`streetsense search`, `ask` and `checklist`: looking for anything in a study's photos."""

import argparse
from pathlib import Path

import streetsense as ss
from streetsense.commands.terminal import (
    Commands,
    begin_result,
    confirm_deleting,
    given,
    note,
    print_json,
    print_table,
    progress_bar,
    save_table,
)
from streetsense.errors import InputError

# The options that change an item, and those that read one.
_CHANGES = ("words", "answers", "undo", "label", "kind", "works", "leaves_out", "temporary", "encoding")
_READINGS = ("next", "json", "out", "export")


def register(commands: Commands) -> None:
    search = commands.add_parser("search", help="rank a study's photos by a few words")
    ask = commands.add_parser(
        "ask", help="teach a study to find something in its photos, by answering for a few"
    )
    checklist = commands.add_parser(
        "checklist", help="list what a study looks for, save that, or use another's"
    )
    for parser in (search, ask, checklist):
        parser.add_argument("study", metavar="STUDY", help="a study's name or folder")

    search.add_argument("words", nargs="+", metavar="WORD", help="what to look for, in English")
    search.add_argument("--top", type=int, default=20, metavar="N", help="photos listed (default: 20)")
    search.set_defaults(run=_search)

    ask.add_argument("item", metavar="ITEM", help="a name, such as graffiti")
    ask.add_argument("--words", metavar="TEXT", help="start the item from a few words of English")
    ask.add_argument("--next", type=int, metavar="N", help="print the files to answer next, as CSV")
    ask.add_argument("--check", action="store_true", help="with --next, draw at random to measure the item")
    ask.add_argument(
        "--seed", type=int, metavar="N", help="with the first --check, makes the draw repeatable"
    )
    ask.add_argument("--answers", type=Path, metavar="FILE", help="take file and answer: yes, no or unsure")
    ask.add_argument("--encoding", metavar="NAME", help="that of the answers' file, if it cannot be told")
    ask.add_argument("--undo", action="store_true", default=None, help="take back the last answers given")
    ask.add_argument(
        "--out", type=Path, metavar="FILE", help="write each photo's probability, and whether found"
    )
    ask.add_argument("--json", action="store_true", help="print its answers, precision, recall and share")
    ask.add_argument("--export", type=Path, metavar="FILE", help="write the answers, to keep or correct them")
    ask.add_argument("--label", metavar="TEXT", help="what maps and reports call it")
    ask.add_argument("--kind", choices=("problem", "asset"), help="whether it is bad (the default) or good")
    ask.add_argument("--works", nargs="*", metavar="WORK", help="the works that answer it")
    ask.add_argument(
        "--leaves-out",
        action=argparse.BooleanOptionalAction,
        help="leave the places that show it out of the streets",
    )
    ask.add_argument(
        "--temporary",
        action=argparse.BooleanOptionalAction,
        help="it may have ended since the photos, so plan no works until it is confirmed",
    )
    ask.add_argument("--remove", action="store_true", help="forget the item and its answers")
    ask.add_argument("--yes", action="store_true", help="with --remove, do not ask first")
    ask.set_defaults(run=_ask, writes=["out", "export"])

    checklist.add_argument("--save", type=Path, metavar="FILE", help="write what was taught, as JSON")
    checklist.add_argument("--use", type=Path, metavar="FILE", help="add the items of a saved checklist")
    checklist.set_defaults(run=_checklist, writes=["save"])


def _search(arguments: argparse.Namespace) -> None:
    with progress_bar() as progress:
        found = ss.search(arguments.study, " ".join(arguments.words), count=arguments.top, progress=progress)
    begin_result(found.whose_view, found.notes, arguments)
    print_table(found.table.drop(columns="geometry").round({"match": 2}))


def _ask(arguments: argparse.Namespace) -> None:
    from streetsense.study.partial import partial_note

    _check_options(arguments)
    if arguments.remove:
        item = ss.ask(arguments.study, arguments.item).details
        if item.answers:
            confirm_deleting(f"{item.label} and its {len(item.answers):,} answers", arguments)
        ss.remove_item(arguments.study, item.key)
        note(f"Removed what was taught of {item.label}.")
        return
    with progress_bar() as progress:
        asked = ss.ask(arguments.study, arguments.item, **given(arguments, *_CHANGES), progress=progress)
    # What a photo shows is nobody's view, so of a result's heading only this part applies.
    if partial := partial_note(asked.study):
        note(partial)
    if arguments.out:
        note(save_table(asked.table.drop(columns="answer"), arguments.out, arguments, partial))
    if arguments.export:
        note(save_table(asked.answers, arguments.export, arguments))
    if arguments.next is not None:
        files = asked.next(arguments.next, check=arguments.check, seed=arguments.seed)
        print_table(files)
        if len(files) < arguments.next:
            note(f"Only {len(files):,} of the photos that can be shown are left to ask about.")
    elif arguments.json:
        print_json(asked.figures)
    else:
        print(asked.summary)
    for line in asked.notes:
        note(line)


def _check_options(arguments: argparse.Namespace) -> None:
    from streetsense.teaching.loop import check_count

    if arguments.next is not None:
        check_count(arguments.next)
    if arguments.check and arguments.next is None:
        raise InputError("Say how many photos to draw for the check, as in --next 60 --check.")
    if arguments.seed is not None and (arguments.seed < 0 or not arguments.check):
        raise InputError("--seed goes with --check, and is 0 or more.")
    if arguments.json and arguments.next is not None:
        raise InputError("--next prints CSV and --json prints JSON: ask for one at a time.")
    if arguments.out and arguments.export and arguments.out.resolve() == arguments.export.resolve():
        raise InputError("--out and --export write different tables: give each its own file.")
    others = given(arguments, *_CHANGES) or any(getattr(arguments, name) for name in _READINGS)
    if arguments.remove and others:
        raise InputError("--remove goes alone: use the other options first.")


def _checklist(arguments: argparse.Namespace) -> None:
    print_table(ss.checklist(arguments.study, use=arguments.use, save=arguments.save))
    if arguments.use:
        note("The items that were added are unchecked in this study, until they are checked here.")
    if arguments.save:
        note(f"Saved {arguments.save}.")
