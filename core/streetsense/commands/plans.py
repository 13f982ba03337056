"""`streetsense plans` lists the saved plans, edits a draft, adopts it, and exports the works catalogue."""

import argparse
from datetime import date
from pathlib import Path
from typing import TYPE_CHECKING

import streetsense as ss
from streetsense.commands import plan_edits
from streetsense.commands.parsing import once_each
from streetsense.commands.plan import add_output_options, show_plan
from streetsense.commands.terminal import Commands, confirm_deleting, given, note, print_json, print_table
from streetsense.errors import InputError

if TYPE_CHECKING:
    import pandas as pd

    from streetsense.api.planning import PlanResult
    from streetsense.study.store import Study

# What can be done to a plan as a whole, one at a time.
_ACTS = ("built", "remove", "catalogue", "undo", "redo", "history", "sheet", "copy", "rename_plan", "list")
_LISTS = {name: name for name in ("dropped", "dismissed", "reserves", "works")} | {"look": "to_look_at"}


def register(commands: Commands) -> None:
    """Add the command."""
    parser = commands.add_parser(
        "plans", help="list, edit, adopt, export or remove saved plans; export the works catalogue"
    )
    parser.add_argument("study", metavar="STUDY", help="a study's name or folder")
    parser.add_argument("name", nargs="?", metavar="NAME", help="a saved plan (default: list them)")
    add_output_options(parser)
    parser.add_argument("--yes", action="store_true", help="do not ask first")
    parser.add_argument(
        "--adopt", nargs="?", const="", metavar="DATE", help="freeze the draft, as of today or DATE"
    )
    act = parser.add_mutually_exclusive_group()
    words = "for each finished scheme, as 3=2026-05-31; 3= undoes it. It adopts a draft"
    act.add_argument("--built", action="append", metavar="RANK=DATE", help=words)
    for flag, words in {
        "--remove": "forget the plan",
        "--catalogue": "print the works catalogue, to price it",
        "--undo": "take back the draft's last step",
        "--redo": "make the last undone step again",
        "--history": "list the draft's steps",
    }.items():
        act.add_argument(flag, action="store_true", default=None, help=words)
    act.add_argument("--list", choices=_LISTS, help="print this table of the plan in place of its schemes")
    words = "take in the changes made to the plan's exported spreadsheet"
    act.add_argument("--from", dest="sheet", type=Path, metavar="FILE", help=words)
    act.add_argument("--copy", metavar="NEW_NAME", help="start a new draft from the plan")
    act.add_argument("--rename-plan", metavar="NEW_NAME", help="give the draft another name")
    plan_edits.add_options(parser)
    parser.set_defaults(run=_run)


def _run(arguments: argparse.Namespace) -> None:
    acts = given(arguments, *_ACTS)
    is_editing = bool(plan_edits.edits_in(arguments)) or arguments.adopt is not None
    _check_options(arguments, is_editing=is_editing)
    study = ss.open_study(arguments.study)
    if arguments.catalogue:
        _show_catalogue(study, arguments)
    elif arguments.name is None:
        if acts or is_editing or arguments.out or arguments.scheme is not None:
            raise InputError("Name the plan after the study.")
        names = ss.saved_plans(study)
        print_json(names) if arguments.json else print("\n".join(names) or "There are no saved plans yet.")
    elif arguments.remove:
        confirm_deleting(f"the plan {arguments.name}", arguments)
        ss.remove_plan(study, arguments.name)
    elif arguments.history:
        done = ss.open_draft(study, arguments.name).history.done
        print_json(done) if arguments.json else print("\n".join(done) or "There is no step to undo.")
    else:
        _show(ss.saved_plan(study, _change(study, arguments)), arguments, is_editing=is_editing)


def _check_options(arguments: argparse.Namespace, *, is_editing: bool) -> None:
    """Before anything is done, since a command that is refused must change nothing."""
    from streetsense.planning.exporting import check_plan_path

    acts = given(arguments, *_ACTS).keys() - {"list"}
    if is_editing and acts:
        raise InputError("That is two things at once: edit or adopt the draft in a command of its own.")
    if arguments.scheme is not None and not plan_edits.edits_a_scheme(arguments):
        if arguments.remove:
            raise InputError("--remove forgets the whole plan: use --drop to take out one scheme.")
        if acts or is_editing:
            raise InputError("That acts on the whole plan, and not on one scheme: leave out --scheme.")
    if arguments.out:
        check_plan_path(arguments.out)
        if arguments.list or (arguments.scheme is not None and not is_editing):
            raise InputError("A file holds the whole plan, so leave out --list and --scheme, or else --out.")


def _change(study: "Study", arguments: argparse.Namespace) -> str:
    """Do what was asked to the plan, and return the name of the one to show."""
    from streetsense.planning.adopting import check_adoption_day, mark_built
    from streetsense.planning.draft.taking_in import check_replaceable

    draft = ss.open_draft(study, arguments.name)
    if day := _adoption_day(arguments.adopt):
        check_adoption_day(day)
    if arguments.out and not arguments.sheet:
        check_replaceable(study, arguments.out)
    if plan_edits.edits_in(arguments):
        plan_edits.make_edits(draft, arguments)
    if day:
        draft.adopt(day)
        note(f"{draft.name} is adopted, and can no longer be changed.")
    if arguments.built:
        was_draft = not draft.plan.details.adopted
        mark_built(study, arguments.name, _built(arguments.built))
        if was_draft and draft.plan.details.adopted:
            note(f"Since a scheme of it was built, {draft.name} is now adopted.")
    elif arguments.undo:
        note(f"Undone: {draft.undo()}.")
    elif arguments.redo:
        note(f"Redone: {draft.redo()}.")
    elif arguments.sheet:
        for sentence in draft.read_spreadsheet(arguments.sheet):
            note(sentence)
    for verb, new_name in ((ss.copy_plan, arguments.copy), (ss.rename_plan, arguments.rename_plan)):
        if new_name is not None:
            verb(study, arguments.name, new_name)
            return " ".join(new_name.split())
    return str(arguments.name)


def _show(found: "PlanResult", arguments: argparse.Namespace, *, is_editing: bool) -> None:
    """The schemes, or the table that was asked for. A scheme's number alone asks for its works."""
    from streetsense.planning.exporting import WORK_FIGURES, places_table, works_table

    is_of_one = arguments.scheme is not None and not is_editing
    if not arguments.list and not is_of_one:
        show_plan(found, arguments)
        return
    plan = found.details
    part = _LISTS[arguments.list or "works"]
    is_of_works = part == "works"
    table = works_table(plan)[["rank", *WORK_FIGURES]] if is_of_works else places_table(getattr(plan, part))
    if is_of_one and is_of_works:
        if arguments.scheme not in set(plan.schemes["rank"]):
            raise InputError(f"{found.name} has no scheme {arguments.scheme}: leave it out to list them.")
        table = table[table["rank"] == arguments.scheme]
    note(found.summary)
    _print(table, arguments)


def _show_catalogue(study: "Study", arguments: argparse.Namespace) -> None:
    from streetsense.planning.exporting import write_catalogue

    if arguments.out:
        write_catalogue(ss.works_catalogue(study), arguments.out)
    else:
        _print(ss.works_catalogue(study), arguments)


def _print(table: "pd.DataFrame", arguments: argparse.Namespace) -> None:
    print_json(table.to_dict("records")) if arguments.json else print_table(table)


def _adoption_day(text: str | None) -> date | None:
    if text is None:
        return None
    try:
        return date.fromisoformat(text) if text else date.today()
    except ValueError:
        raise InputError("Write the day of adoption with the year first, such as 2026-05-31.") from None


def _built(texts: list[str]) -> dict[int, date | None]:
    try:
        pairs = [text.split("=") for text in texts]
        typed = [(int(rank), date.fromisoformat(day) if day else None) for rank, day in pairs]
    except ValueError:
        raise InputError("Write a built scheme as its rank and date, such as 3=2026-05-31.") from None
    return once_each(typed, "--built")
