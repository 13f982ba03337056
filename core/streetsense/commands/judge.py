"""`streetsense judge`: a rating set from a multimodal model's comparisons, or from criteria alone."""

import argparse
from pathlib import Path

from streetsense.commands.terminal import Commands, confirm_deleting, is_confirmed, note, progress_bar
from streetsense.commands.votes import tell_of_set
from streetsense.errors import InputError
from streetsense.measures import DIMENSIONS


def register(commands: Commands) -> None:
    parser = commands.add_parser(
        "judge",
        help="let a multimodal model compare a poll's photos",
        epilog="The key comes from STREETSENSE_JUDGE_KEY or, for OpenAI alone, from OPENAI_API_KEY.",
    )
    parser.add_argument("poll", nargs="?", metavar="POLL", help="made with `streetsense votes new`")
    parser.add_argument("--url", help="such as https://api.openai.com/v1 or http://localhost:11434/v1")
    parser.add_argument("--model", help="as the endpoint calls it")
    parser.add_argument("--dimension", choices=DIMENSIONS, help="default: safe")
    parser.add_argument(
        "--criteria", type=Path, metavar="FILE", help="your own, as --print-criteria gives them"
    )
    parser.add_argument("--opponents", type=int, default=40, help="for each photo; default: 40")
    parser.add_argument("--concurrency", type=int, default=4, help="requests at once; default: 4")
    parser.add_argument("--yes", action="store_true", help="start without asking")
    parser.add_argument("--forget", action="store_true", help="delete this model's stored replies, and stop")
    parser.add_argument("--out", metavar="SET", help="save a rating set, if the judge is consistent")
    parser.add_argument("--overwrite", action="store_true", help="replace a set of that name")
    parser.add_argument("--method", choices=["bradley-terry", "tally"], default="bradley-terry")
    parser.add_argument(
        "--reasons", type=Path, metavar="FILE", help="write each reply and its reason to a table"
    )
    parser.add_argument("--print-criteria", action="store_true", help="print the built-in criteria, to edit")
    parser.add_argument(
        "--words-only", action="store_true", help="no model: a set from the criteria and CLIP"
    )
    parser.set_defaults(run=_judge)


def _judge(arguments: argparse.Namespace) -> None:
    from streetsense.perception.anchors import check_destination, save_anchors
    from streetsense.perception.fitting.local_anchors import anchors_from_criteria
    from streetsense.perception.judge.prompt import criteria_text, read_criteria
    from streetsense.perception.wording import CRITERIA

    if arguments.print_criteria:
        print(criteria_text(arguments.dimension or "safe"))
        return
    criteria = read_criteria(arguments.criteria) if arguments.criteria else CRITERIA
    dimension = arguments.dimension or next(iter(criteria))
    if dimension not in criteria:
        raise InputError(
            f"{arguments.criteria.name} has no [{dimension}]: add it, or choose another dimension."
        )
    if arguments.out:
        check_destination(arguments.out, overwrite=arguments.overwrite)
    if arguments.words_only:
        if not arguments.out:
            raise InputError("Name the new set with --out SET.")
        chosen = {dimension: criteria[dimension]} if arguments.dimension else criteria
        saved = save_anchors(anchors_from_criteria(chosen), arguments.out, overwrite=arguments.overwrite)
        note(f"Saved the rating set {saved.name}. {saved.description}")
        return
    if not (arguments.poll and arguments.url and arguments.model):
        raise InputError(
            "Give a poll, the endpoint's --url and its --model; or use --words-only, which needs none."
        )
    _ask_model(arguments, dimension, list(criteria[dimension].raises), list(criteria[dimension].lowers))


def _ask_model(arguments: argparse.Namespace, dimension: str, raises: list[str], lowers: list[str]) -> None:
    from dataclasses import replace

    from streetsense.perception.anchors import save_anchors
    from streetsense.perception.judge.judging import anchors_from_judge, run_judge, verdict_table
    from streetsense.study.export import write_table
    from streetsense.tasks.anchors import judge_run

    run = judge_run(
        arguments.poll, arguments.url, arguments.model, dimension, raises, lowers, arguments.opponents
    )
    if arguments.forget:
        confirm_deleting(f"the replies of {arguments.model}", arguments)
        note(f"Deleted {run.forget():,} replies.")
        return
    if arguments.reasons and len(run.verdicts()):  # they can be read even if the run goes no further
        write_table(verdict_table(run), arguments.reasons)
    note(run.statement())
    if run.pending() and not arguments.yes and not is_confirmed("Start?"):
        raise InputError("Nothing was sent: answer y, or pass --yes, to start.")
    with progress_bar() as progress:
        report = run_judge(run, concurrency=arguments.concurrency, progress=progress)
    print("\n".join(report.sentences()))
    if arguments.reasons:
        write_table(verdict_table(run), arguments.reasons)
    if arguments.out:
        built = anchors_from_judge(run, method=arguments.method)
        tell_of_set(
            replace(built, anchors=save_anchors(built.anchors, arguments.out, overwrite=arguments.overwrite))
        )
    elif report.objection:
        note(report.objection)
