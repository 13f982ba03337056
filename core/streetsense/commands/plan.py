"""`streetsense plan` makes a programme of works, and `report` writes it up."""

import argparse
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import streetsense as ss
from streetsense.commands.aims import add_goal_options, study_and_goal
from streetsense.commands.parsing import once_each
from streetsense.commands.reading import add_reading_options, read_options
from streetsense.commands.terminal import (
    Commands,
    begin_result,
    given,
    note,
    print_json,
    print_table,
    progress_bar,
)
from streetsense.errors import InputError, NotEnoughDataError

if TYPE_CHECKING:
    from streetsense.analysis.goals import Goal
    from streetsense.api.planning import PlanResult
    from streetsense.study.store import Study

_TERMS = ("length", "budget", "costs", "currency", "fees", "contingency", "reserve")


def register(commands: Commands) -> None:
    """Add the two commands."""
    plan = commands.add_parser("plan", help="choose schemes and their works within a budget")
    plan.add_argument("study", metavar="STUDY", help="a study's name or folder")
    add_output_options(plan)
    plan.set_defaults(run=_plan)
    _add_budget_options(plan, is_required=True)
    plan.add_argument("--save", metavar="NAME", help="keep the plan with the study, as a draft")
    plan.add_argument("--overwrite", action="store_true", help="replace a saved plan of that name")

    report = commands.add_parser("report", help="write a plan's paper for Word, as a PDF or as a web page")
    report.add_argument("study", metavar="STUDY", help="a study's name or folder")
    report.add_argument("file", type=Path, metavar="FILE", help=".docx, .pdf or .html")
    report.add_argument("--plan", metavar="NAME", help="a saved plan (default: a new one, of 1,000 m)")
    report.add_argument(
        "--top", dest="count", type=int, metavar="N", help="how many schemes get a page (default: 40)"
    )
    report.add_argument("--annex", action="store_true", help="add the study's statistics at the end")
    report.add_argument(
        "--fetch-photos", action="store_true", help="download the linked photos that it shows"
    )
    report.add_argument("--basemap", action="store_true", help="draw its maps on streets from OpenFreeMap")
    _add_budget_options(report, is_required=False)
    report.set_defaults(run=_report, writes=["file"])


def add_output_options(parser: argparse.ArgumentParser) -> None:
    """Those that `show_plan` reads."""
    parser.add_argument("--out", type=Path, metavar="FILE", help=".gpkg, .xlsx, .csv, .geojson or .parquet")
    parser.add_argument("--json", action="store_true", help="print JSON in place of CSV")


def _add_budget_options(parser: argparse.ArgumentParser, *, is_required: bool) -> None:
    limit = parser.add_mutually_exclusive_group(required=is_required)
    limit.add_argument("--length", type=float, metavar="METRES", help="a budget in metres of street")
    limit.add_argument("--budget", metavar="SUM", help="a budget in money, such as 400000 or '£400,000'")
    parser.add_argument("--currency", metavar="CODE", help="such as GBP (default: by the signs, if any)")
    for extra in ("fees", "contingency"):
        words = "a percentage of the works, paid from the budget"
        parser.add_argument(f"--{extra}", type=percentage, metavar="PERCENT", help=words)
    parser.add_argument("--reserve", metavar="SUM", help="a sum to hold for the places to look at")
    parser.add_argument(
        "--costs", type=Path, metavar="FILE", help="columns work and unit_cost, or a catalogue"
    )
    words = "the least for every district; or for one, as Docks=25, once for each"
    parser.add_argument("--share", action="append", default=[], metavar="PERCENT", help=words)
    add_goal_options(parser)
    add_reading_options(parser, coordinates=False)


def _new_plan(study: "Study", goal: "Goal", arguments: argparse.Namespace) -> "PlanResult":
    shares = _shares(arguments.share)
    limits = given(arguments, *_TERMS)
    with progress_bar() as progress:
        options = read_options(arguments)
        return ss.plan(study, **limits, goal=goal, shares=shares, options=options, progress=progress)


def _report(arguments: argparse.Namespace) -> None:
    from streetsense.perception.whose_view import whose_view
    from streetsense.report.files import check_report_path
    from streetsense.report.linked_photos import are_only_linked

    check_report_path(arguments.file)
    has_budget = given(arguments, *_TERMS) or arguments.share
    if arguments.plan is None:
        study, goal = study_and_goal(arguments)
        chosen: dict[str, Any] = {"goal": goal}
        # A study too small to plan for still gets a report, which says so.
        with suppress(NotEnoughDataError):
            chosen = {"plan": _new_plan(study, goal, arguments)} if has_budget else chosen
    elif has_budget or given(arguments, "goal", "weights", "better"):
        raise InputError("A saved plan has its own goal and budget: give --plan alone, or leave it out.")
    else:
        study = ss.open_study(arguments.study)
        chosen = {"plan": arguments.plan}
    with progress_bar() as progress:
        options = given(arguments, "count", "annex", "fetch_photos", "basemap")
        written = ss.write_report(study, arguments.file, **chosen, **options, notify=note, progress=progress)
    note(whose_view(study) if arguments.plan is None else ss.saved_plan(study, arguments.plan).whose_view)
    print(written)
    if study.has_photos and not arguments.fetch_photos and are_only_linked(study, [0]):
        note("Class maps stand in for photos that are only linked: --fetch-photos downloads them.")


def _plan(arguments: argparse.Namespace) -> None:
    from streetsense.planning.exporting import check_plan_path

    if arguments.out:
        check_plan_path(arguments.out)
    found = _new_plan(*study_and_goal(arguments), arguments)
    if arguments.save is not None:
        found.save(arguments.save, overwrite=arguments.overwrite)
        found = replace(ss.saved_plan(found.study, " ".join(arguments.save.split())), inputs=found.inputs)
        if ss.open_draft(found.study, found.name).history.done:
            note("The draft that this replaced had edits: `plans --undo` brings it back.")
    show_plan(found, arguments)


def show_plan(found: "PlanResult", arguments: argparse.Namespace) -> None:
    from streetsense.planning.wording import plan_in_lines

    layer = found.write(arguments.out) if arguments.out else None
    notes = [*found.notes, f"Wrote the layer {layer}."] if layer else found.notes
    begin_result(found.whose_view, notes, arguments, in_words=bool(arguments.out) and not arguments.json)
    if arguments.json:
        print_json(found.table.drop(columns="geometry").to_dict("records"))
    elif arguments.out:
        print("\n".join(plan_in_lines(found.details)))
    else:
        for line in plan_in_lines(found.details):
            note(line)
        print_table(found.table.drop(columns="geometry"))


def percentage(text: str) -> float:
    """A share from 0 to 1, for one that was typed as 12.5 or 12.5%."""
    return round(float(text.strip(" %").replace(",", ".")) / 100, 12)


def _shares(texts: list[str]) -> float | dict[str, float]:
    try:
        parts = [text.rpartition("=") for text in texts]
        typed = [(name.strip(), percentage(share)) for name, _, share in parts]
    except ValueError:
        raise InputError("A share cannot be read: write it as 10, or as Docks=25.") from None
    shares = once_each(typed, "--share")
    if "" in shares and len(shares) > 1:
        raise InputError("Give one share for every district, or name each district, but not both.")
    return shares.get("", shares)
