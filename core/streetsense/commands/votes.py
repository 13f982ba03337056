"""`streetsense votes`: make a poll, move answers in and out of it, and see how far it has got."""

import argparse
from pathlib import Path
from typing import TYPE_CHECKING

from streetsense.commands.reading import add_reading_options, read_options
from streetsense.commands.terminal import Commands, confirm_deleting, note, print_table, progress_bar
from streetsense.errors import InputError
from streetsense.measures import DIMENSIONS

if TYPE_CHECKING:
    from streetsense.perception.fitting.local_anchors import Built
    from streetsense.perception.votes.vote_files import Imported, VoteOptions


def register(commands: Commands) -> None:
    parser = commands.add_parser("votes", help="make a poll, and import or export its votes and ratings")
    parser.set_defaults(run=_list)
    actions = parser.add_subparsers(
        title="actions", metavar="ACTION", description="Without one, polls are listed."
    )

    def action(name: str, words: str, **defaults: object) -> argparse.ArgumentParser:
        added = actions.add_parser(name, help=words)
        added.add_argument("poll", metavar="POLL")
        added.set_defaults(**defaults)
        return added

    new = action("new", "draw a varied sample of photos for raters or a model judge", run=_new)
    source = new.add_mutually_exclusive_group(required=True)
    source.add_argument("--study", metavar="STUDY")
    source.add_argument("--photos", metavar="FOLDER")
    new.add_argument("--size", type=int, default=200, help="the number of photos; default: 200")
    new.add_argument("--ask", nargs="+", choices=DIMENSIONS, default=["safe"], metavar="DIMENSION")
    new.add_argument("--task", choices=["compare", "rate"], default="compare")
    importing = action("import", "add the votes or ratings in a table", run=_import)
    importing.add_argument("table", type=Path, metavar="FILE")
    importing.add_argument(
        "--changed", choices=["replace", "add"], help="if its raters have answered the same questions before"
    )
    add_table_options(importing)
    action("imports", "the imported files and their numbers, as CSV", run=_imports)
    removing = action("remove", "delete one import's answers, or one rater's", run=_remove)
    what = removing.add_mutually_exclusive_group(required=True)
    what.add_argument("--import", dest="imported", metavar="NUMBER_OR_FILE")
    what.add_argument("--rater", metavar="NAME", help='"" stands for answers without a name')
    for each in (removing, action("delete", "delete a poll with all its answers", run=_delete)):
        each.add_argument("--yes", action="store_true", help="do not ask first")
    action("export", "write every answer to a table", run=_export, writes=["table"]).add_argument(
        "table", type=Path, metavar="FILE"
    )
    action("raters", "each rater's answers and agreement with the others, as CSV", run=_raters)
    photos = action(
        "photos", "list a poll's photos as CSV, save them to look at, or withdraw some", run=_photos
    )
    photos.add_argument("--save", type=Path, metavar="FOLDER", help="write them as raters see them")
    photos.add_argument("--withdraw", nargs="+", default=[], metavar="FILE")
    photos.add_argument("--put-back", nargs="+", default=[], metavar="FILE")
    action("open", "let a hosted dashboard's visitors vote", run=_admit, is_open=True)
    action("close", "stop visitors voting", run=_admit, is_open=False)


def add_table_options(parser: argparse.ArgumentParser) -> None:
    """The options that settle what a table of answers leaves open."""
    parser.add_argument("--dimension", choices=DIMENSIONS, help="of a table that names none; default: safe")
    parser.add_argument("--coding", type=_codes, metavar="LEFT,EQUAL,RIGHT", help="default: 0,1,2")
    parser.add_argument("--scale", type=_ends, metavar="LOW,HIGH", help="of the ratings; default: 1,10")
    parser.add_argument("--rater-column", metavar="COLUMN", help="the column that says who answered")
    parser.add_argument("--gender-column", metavar="COLUMN", help="the column that gives raters' gender")
    for who in ("women", "men"):
        parser.add_argument(
            f"--{who}",
            action="append",
            default=[],
            metavar="VALUE",
            help=f"what stands for {who} there; may be repeated",
        )
    add_reading_options(parser, coordinates=False)


def _codes(text: str) -> tuple[str, ...]:
    return tuple(text.split(","))


def _ends(text: str) -> tuple[float, ...]:
    return tuple(map(float, text.split(",")))


def table_options(arguments: argparse.Namespace) -> "VoteOptions":
    from streetsense.perception.votes.vote_files import VoteOptions

    return VoteOptions(
        dimension=arguments.dimension,
        coding=arguments.coding,
        scale=arguments.scale,
        rater=arguments.rater_column,
        gender=arguments.gender_column,
        women=tuple(arguments.women),
        men=tuple(arguments.men),
        reading=read_options(arguments),
    )


def tell_of(imported: "Imported") -> None:
    """Name everything that was assumed or left out."""
    for line in (*imported.notes, *imported.problem_lines()):
        note(line)
    if imported.genders.is_unclear:
        note(f"{imported.genders.question} Pass --women VALUE and --men VALUE.")
    if imported.genders.sentence:
        note(imported.genders.sentence)


def tell_of_set(built: "Built") -> None:
    for line in built.notes:
        note(line)
    note(f"Saved the rating set {built.anchors.name}. {built.anchors.description}")


def _list(arguments: argparse.Namespace) -> None:
    from streetsense.perception.votes.polls import list_polls, open_poll

    for name in list_polls():
        try:
            poll = open_poll(name)
            state = "open to" if poll.settings()["is_open"] else "closed to"
            print(f"{name}: {len(poll.photos):,} photos, {len(poll.answers()):,} answers, {state} visitors")
        except InputError as error:
            note(str(error))
    if not list_polls():
        note("There are no polls yet: make one with `streetsense votes new`.")


def _new(arguments: argparse.Namespace) -> None:
    from streetsense.tasks.anchors import new_poll

    source = {"study": arguments.study, "folder": arguments.photos or ""}
    with progress_bar() as progress:
        lines = new_poll(
            arguments.poll,
            arguments.size,
            **source,
            dimensions=arguments.ask,
            task=arguments.task,
            progress=progress,
        )
    print(lines[0])
    for line in lines[1:]:
        note(line)


def _import(arguments: argparse.Namespace) -> None:
    from streetsense.perception.votes.imports import ChangedAnswersError, import_answers
    from streetsense.perception.votes.polls import open_poll
    from streetsense.perception.votes.vote_files import read_answers

    poll = open_poll(arguments.poll)
    imported = read_answers(arguments.table, poll.sample.files, table_options(arguments))
    tell_of(imported)
    try:
        print(import_answers(poll, imported, changed=arguments.changed or "ask"))
    except ChangedAnswersError as error:
        raise InputError(f"{error} Pass --changed replace or --changed add.") from error


def _imports(arguments: argparse.Namespace) -> None:
    from streetsense.perception.votes.imports import list_imports
    from streetsense.perception.votes.polls import open_poll

    print_table(list_imports(open_poll(arguments.poll)))


def _remove(arguments: argparse.Namespace) -> None:
    from streetsense.grammar import counted
    from streetsense.perception.votes.imports import remove_import
    from streetsense.perception.votes.polls import open_poll

    poll = open_poll(arguments.poll)
    rater = arguments.rater
    whose = f"the import {arguments.imported}" if rater is None else f"the rater {rater!r}"
    confirm_deleting(f"the answers of {whose}", arguments)
    removed = remove_import(poll, arguments.imported) if rater is None else poll.remove_rater(rater)
    print(
        f"Removed {counted(removed, 'answer')} from {poll.name}. Rating sets made earlier still reflect them."
    )


def _delete(arguments: argparse.Namespace) -> None:
    from streetsense.perception.votes.polls import delete_poll

    confirm_deleting(f"the poll {arguments.poll} and its answers", arguments)
    delete_poll(arguments.poll)
    note(f"Deleted the poll {arguments.poll}.")


def _export(arguments: argparse.Namespace) -> None:
    from streetsense.perception.votes.polls import open_poll
    from streetsense.perception.votes.vote_files import answers_table
    from streetsense.study.export import write_table

    poll = open_poll(arguments.poll)
    table = answers_table(poll.answers(), poll.sample.files)
    write_table(table, arguments.table)
    print(f"Wrote {len(table):,} answers to {arguments.table}.")


def _raters(arguments: argparse.Namespace) -> None:
    import pandas as pd

    from streetsense.errors import NotEnoughDataError
    from streetsense.perception.votes.polls import open_poll
    from streetsense.perception.votes.ranking import rater_agreement

    poll = open_poll(arguments.poll)
    tables = {d: rater_agreement(own, len(poll.photos)) for d, own in poll.answers().groupby("dimension")}
    if not tables:
        raise NotEnoughDataError(
            f"The poll {poll.name} has no answers yet: invite raters on the Residents page."
        )
    print_table(pd.concat(tables, names=["dimension", "rater"]).round(3).reset_index())


def _photos(arguments: argparse.Namespace) -> None:
    from streetsense.perception.votes.polls import open_poll
    from streetsense.perception.votes.withdrawing import save_pictures, set_withdrawn

    poll = open_poll(arguments.poll)
    for files, withdrawn in ((arguments.put_back, False), (arguments.withdraw, True)):
        if files:
            set_withdrawn(poll, files, withdrawn=withdrawn)
    table = poll.photos.assign(withdrawn=poll.photos.index.isin(poll.withdrawn()))
    table["url"] = table["url"].mask(table["withdrawn"], "")
    print_table(table.assign(saved_as=save_pictures(poll, arguments.save)) if arguments.save else table)


def _admit(arguments: argparse.Namespace) -> None:
    from streetsense.perception.votes.polls import open_poll

    open_poll(arguments.poll).update_settings(is_open=arguments.is_open)
    print(f"The poll {arguments.poll} is {'open' if arguments.is_open else 'closed'} to visitors.")
