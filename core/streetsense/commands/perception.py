"""`streetsense anchors`, `train`, `rescore`, `gap` and `accuracy`."""

import argparse
from pathlib import Path
from typing import TYPE_CHECKING

from streetsense.commands import votes
from streetsense.commands.terminal import (
    Commands,
    confirm_deleting,
    note,
    print_json,
    print_table,
    progress_bar,
)
from streetsense.errors import InputError
from streetsense.measures import DIMENSIONS

if TYPE_CHECKING:
    import pandas as pd

    from streetsense.perception.votes.answers import Sample

_SOURCE_HELP = "a table of votes (left, right, winner) or ratings (file and a column a dimension), or a poll"
_TRAINABLE = ("gist-ranknet", "two-stage-resnet", "two-stage-clip")


def register(commands: Commands) -> None:
    anchors = commands.add_parser(
        "anchors", help="make a rating set from votes or ratings, or list or delete sets"
    )
    anchors.add_argument("source", nargs="?", metavar="VOTES_OR_RATINGS", help=_SOURCE_HELP)
    anchors.add_argument("--delete", metavar="SET", help="delete a set of your own")
    anchors.add_argument("--yes", action="store_true", help="delete without asking")
    anchors.set_defaults(run=_anchors, scorers=[])
    train = commands.add_parser("train", help="make a rating set that also has the papers' trained networks")
    train.add_argument("source", metavar="VOTES_OR_RATINGS", help=_SOURCE_HELP)
    train.add_argument("--scorer", dest="scorers", nargs="+", choices=_TRAINABLE, default=_TRAINABLE)
    train.set_defaults(run=_anchors, delete=None)
    for parser in (anchors, train):
        parser.add_argument("--out", metavar="SET", help="a name, or a file such as ./town.anchors")
        parser.add_argument("--overwrite", action="store_true", help="replace a set of that name")
        parser.add_argument("--method", choices=["bradley-terry", "tally"], default="bradley-terry")
        parser.add_argument("--local-only", action="store_true", help="do not start from the default set")
        _add_source_options(parser)

    rescore = commands.add_parser("rescore", help="score a study again, from its stored embeddings")
    rescore.add_argument("study", metavar="STUDY")
    rescore.add_argument("--anchors", default="default", metavar="SET", help="a rating set's name or file")
    rescore.add_argument("--scorer", default="kernel", metavar="NAME", help="such as knn or gist-ranknet")
    rescore.add_argument("--analyses", action="store_true", help="store the pages' analyses again now")
    rescore.set_defaults(run=_rescore)

    gap = commands.add_parser("gap", help="how two groups' rating sets score a study's sites, as CSV")
    gap.add_argument("study", metavar="STUDY")
    gap.add_argument("sets", nargs=2, metavar="SET", help="the gap is the first less the second")
    gap.add_argument("--of", choices=DIMENSIONS, default="safe")
    gap.set_defaults(run=_gap)

    accuracy = commands.add_parser("accuracy", help="compare the scorers on held-out photos, as CSV")
    accuracy.add_argument(
        "source", nargs="?", metavar="VOTES_OR_RATINGS", help="default: Place Pulse's results"
    )
    accuracy.add_argument("--of", choices=DIMENSIONS, help="default: the dimension with the most answers")
    accuracy.add_argument("--quick", action="store_true", help="leave out the networks, which take minutes")
    accuracy.add_argument("--json", action="store_true", help="also give the densities and the K curve")
    _add_source_options(accuracy)
    accuracy.set_defaults(run=_accuracy)


def _add_source_options(parser: argparse.ArgumentParser) -> None:
    photos = parser.add_mutually_exclusive_group()
    photos.add_argument("--photos", type=Path, metavar="FOLDER", help="the photos that the table names")
    photos.add_argument("--study", metavar="STUDY", help="or the study that holds them")
    parser.add_argument(
        "--where",
        action="append",
        default=[],
        metavar="GROUP=VALUE",
        help="only these raters, as in sex=female",
    )
    votes.add_table_options(parser)


def _group(arguments: argparse.Namespace) -> dict[str, list[str]]:
    group: dict[str, list[str]] = {}
    for condition in arguments.where:
        column, _, values = condition.partition("=")
        if not values.strip():
            raise InputError(f"--where {condition} names no value: write it as in --where sex=female.")
        group.setdefault(column.strip(), []).extend(value.strip() for value in values.split(","))
    return group


def _judged(arguments: argparse.Namespace) -> "tuple[Sample, pd.DataFrame]":
    from streetsense.perception.votes.polls import list_polls, open_poll
    from streetsense.perception.votes.samples import answers_on_folder, answers_on_study
    from streetsense.study.store import open_study

    source = arguments.source
    options = votes.table_options(arguments)
    if arguments.study:
        sample, imported = answers_on_study(Path(source), open_study(arguments.study), options)
    elif arguments.photos:
        with progress_bar() as progress:
            sample, imported = answers_on_folder(
                Path(source), arguments.photos.expanduser(), options, progress=progress
            )
    elif Path(source).suffix and source not in list_polls():
        raise InputError(
            f"Say where the photos of {Path(source).name} are, with --photos FOLDER or --study STUDY."
        )
    else:
        poll = open_poll(source)
        return poll.sample, poll.answers()
    votes.tell_of(imported)
    return sample, imported.answers


def _list_sets() -> None:
    from streetsense.perception.anchors import list_anchors, load_anchors

    for name in list_anchors():
        try:
            anchors = load_anchors(name)
            print(f"{name}: {', '.join(anchors.rated)}. {anchors.description}")
        except InputError as error:
            note(str(error))


def _anchors(arguments: argparse.Namespace) -> None:
    from streetsense.perception.anchors import check_destination, delete_anchors

    if arguments.delete:
        if arguments.source or arguments.out:
            raise InputError("Delete a set or make one, but not both at once.")
        confirm_deleting(f"the rating set {arguments.delete}", arguments)
        delete_anchors(arguments.delete)
        note(f"Deleted the rating set {arguments.delete}. Studies keep their scores until they are rescored.")
        return
    if arguments.source is None and not arguments.out:
        _list_sets()
        return
    if not (arguments.source and arguments.out):
        raise InputError("Give the votes or ratings, and a name for the new set with --out SET.")
    from streetsense.tasks.anchors import make_anchors

    check_destination(arguments.out, overwrite=arguments.overwrite)
    group = _group(arguments)
    sample, answers = _judged(arguments)
    with progress_bar() as progress:
        built = make_anchors(
            sample,
            answers,
            arguments.out,
            method=arguments.method,
            adapt=not arguments.local_only,
            group=group,
            train=arguments.scorers,
            overwrite=arguments.overwrite,
            progress=progress,
        )
    print_table(built.ranking.drop(columns="row").round(3))
    votes.tell_of_set(built)


def _rescore(arguments: argparse.Namespace) -> None:
    from streetsense.tasks.anchors import rescore

    with progress_bar() as progress:
        options = {"analyse": arguments.analyses, "progress": progress}
        print(rescore(arguments.study, arguments.anchors, arguments.scorer, **options))


def _gap(arguments: argparse.Namespace) -> None:
    from streetsense.network.counting import left_out_notes, left_out_reasons
    from streetsense.perception.anchors import load_anchors
    from streetsense.perception.rescoring import study_gap
    from streetsense.perception.whose_view import whose_sets
    from streetsense.study.partial import partial_note
    from streetsense.study.store import open_study

    first, second = map(load_anchors, arguments.sets)
    study = open_study(arguments.study)
    gap = study_gap(study, first, second, arguments.of, left_out=left_out_reasons(study).index)
    note(f"{whose_sets(first, second)} {partial_note(study)}".strip())
    print_table(gap.places.round(dict.fromkeys(["first", "second", "gap", "low", "high"], 3)))
    for line in (*left_out_notes(study), gap.sentence(first.name, second.name)):
        note(line)


def _accuracy(arguments: argparse.Namespace) -> None:
    from streetsense.perception.fitting.accuracy import bundled_evaluations
    from streetsense.perception.fitting.evaluation import evaluate
    from streetsense.perception.votes.answers import of_group

    if arguments.source is None:
        name, results = next(iter(bundled_evaluations().items()))
        result = results[arguments.of or "safe"]
        note(f"The default set's stored results on {name}.")
    else:
        group = _group(arguments)
        sample, answers = _judged(arguments)
        answers = of_group(answers, group)
        dimension = arguments.of or next(iter(answers["dimension"].mode()), "safe")
        with progress_bar() as progress:
            result = evaluate(sample, answers, dimension, train=not arguments.quick, progress=progress)
    if arguments.json:
        print_json(result.to_json())
    else:
        print_table(result.metrics.round(3).rename_axis("scorer").reset_index())
    note(" ".join([f"Measured on {result.photos:,} held-out photos.", *result.notes]))
