"""`streetsense score`, `build`, `add`, `preview` and `blur`."""

import argparse
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

import streetsense as ss
from streetsense.commands.cameras import add_camera_options, camera_options, print_question
from streetsense.commands.reading import add_reading_options, placement, read_options
from streetsense.commands.terminal import Commands, note, print_table, progress_bar
from streetsense.grammar import counted

if TYPE_CHECKING:
    import pandas as pd

    from streetsense.building.listing import PhotoSource
    from streetsense.study.store import Study

_SOURCE_HELP = "a folder of photos, videos and GPX tracks; a video; or a table with file, lat and lon"


def register(commands: Commands) -> None:
    score = commands.add_parser("score", help="score and measure photos, as CSV")
    score.add_argument("photos", nargs="+", metavar="PHOTO_OR_FOLDER")
    _add_model_options(score)
    score.set_defaults(run=_score)

    build = commands.add_parser("build", help="make a study from photos or video; run it again to resume")
    build.add_argument("source", metavar="FOLDER_OR_MANIFEST", help=_SOURCE_HELP)
    build.add_argument("--out", required=True, metavar="STUDY", help="a name, or a folder such as ./town")
    build.add_argument("--name", help="the name that pages show")
    build.add_argument("--credits", default="", help="whose photos they are")
    build.add_argument("--overwrite", action="store_true", help="replace a study of that name")
    build.add_argument("--no-analyses", action="store_true", help="leave them until a page needs them")
    build.add_argument("--scheduler", metavar="ADDRESS", help="read the photos on this Dask cluster")
    _add_model_options(build)
    build.set_defaults(run=_build)

    add = commands.add_parser("add", help="add photos to a study")
    add.add_argument("study", metavar="STUDY")
    add.add_argument("source", metavar="FOLDER_OR_MANIFEST", help=_SOURCE_HELP)
    add.set_defaults(run=_add)
    for parser in (build, add):
        parser.add_argument("--keep-copies", action="store_true", help="copy the photos into the study")
        add_reading_options(parser)

    preview = commands.add_parser("preview", help="where a build would put frames and photos on their tracks")
    preview.add_argument("source", metavar="FOLDER_OR_VIDEO")
    preview.set_defaults(run=_preview)
    for parser in (build, add, preview):
        add_camera_options(parser)

    blur = commands.add_parser("blur", help="blur a study's passers-by now, so that visitors need not wait")
    blur.add_argument("study", metavar="STUDY")
    blur.set_defaults(run=_blur)


def _add_model_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--anchors", default="default", metavar="SET", help="a rating set's name or file")
    parser.add_argument("--scorer", metavar="NAME", help="such as knn; default: the most accurate")
    parser.add_argument("--segmenter", metavar="NAME_OR_FOLDER", help="a Hugging Face segmentation model")


def _model_options(arguments: argparse.Namespace) -> dict[str, Any]:
    return {name: value for name in ("anchors", "scorer", "segmenter") if (value := getattr(arguments, name))}


def _score(arguments: argparse.Namespace) -> int:
    from streetsense.appraisal import scoring_photos
    from streetsense.imagery.finding import as_text
    from streetsense.perception.anchors import load_anchors
    from streetsense.perception.whose_view import set_viewpoint

    scored = 0
    skipped: dict[str, str] = {}
    with progress_bar() as progress:
        for part in scoring_photos(arguments.photos, **_model_options(arguments), progress=progress):
            if len(part.table):
                if not scored:
                    note(set_viewpoint(load_anchors(arguments.anchors)).line)
                print_table(part.table, header=not scored)
            scored += len(part.table)
            skipped |= part.skipped
    for file, reason in skipped.items():
        note(f"streetsense: cannot score {file}: {reason}.")
    # A stray bad file in a folder is no failure, but one that was asked for by name is.
    return 2 if not scored or any(as_text(given) in skipped for given in arguments.photos) else 0


def _build(arguments: argparse.Namespace) -> None:
    from streetsense.pipeline import build_study

    mapper = None
    if arguments.scheduler:
        from streetsense.building.cluster import cluster_mapper

        mapper = cluster_mapper(arguments.scheduler)
    with progress_bar() as progress:
        study = build_study(
            _source(arguments),
            arguments.out,
            name=arguments.name,
            credits=arguments.credits,
            overwrite=arguments.overwrite,
            keep_copies=arguments.keep_copies,
            analyse=not arguments.no_analyses,
            mapper=mapper,
            progress=progress,
            **_model_options(arguments),
            **camera_options(arguments),
        )
    summarise(study)


def _add(arguments: argparse.Namespace) -> None:
    from streetsense.pipeline import adding_photos
    from streetsense.study.store import open_study

    study = open_study(arguments.study)
    with progress_bar() as progress:
        addition = adding_photos(
            study,
            _source(arguments),
            keep_copies=arguments.keep_copies,
            progress=progress,
            **camera_options(arguments),
        )
    _print_remarks(addition.skipped, addition.notes)
    print(addition.summary, _contents(addition.study), f"Saved in {addition.study.folder}")


def _preview(arguments: argparse.Namespace) -> int:
    from streetsense.building.listing import list_photos
    from streetsense.building.surveying import plan_survey

    survey = plan_survey(list_photos(arguments.source), **camera_options(arguments))
    places = survey.preview()
    for file, reason in survey.unusable()[["file", "problem"]].to_numpy():
        note(f"Would skip {file}: {reason}.")
    for line in survey.notes:
        note(line)
    for question in survey.questions:
        print_question(question)
    if places.empty:
        if not survey.questions:
            note("streetsense: nothing here is placed on a track: give a GoPro's video, or add a GPX track.")
        return 2
    note(survey.summary(places))
    print_table(
        places.drop(columns=["path", "played", "stream"]).astype({"heading": float}).round({"heading": 1})
    )
    return 0


def _blur(arguments: argparse.Namespace) -> None:
    from streetsense.study.store import open_study
    from streetsense.vision.privacy.sharing import prepare_study

    with progress_bar() as progress:
        count = prepare_study(open_study(arguments.study), progress=progress)
    print(f"{count:,} of your own photos are ready to be shown blurred. The originals are unchanged.")


def _source(arguments: argparse.Namespace) -> "PhotoSource":
    from streetsense.building.listing import list_photos

    return list_photos(arguments.source, options=read_options(arguments), placement=placement(arguments))


def summarise(study: "Study") -> None:
    """Say what a study holds and where it is, and why any photo was skipped."""
    _print_remarks(study.skipped, study.info.settings.get("notes", ()))
    print(_contents(study, f", {counted(len(study.skipped), 'file')} skipped"), f"Saved in {study.folder}")


def _print_remarks(skipped: "pd.DataFrame", notes: Iterable[str]) -> None:
    for file, reason in skipped[["file", "reason"]].to_numpy():
        note(f"Skipped {file}: {reason}.")
    for line in notes:
        note(line)


def _contents(study: "Study", more: str = "") -> str:
    screened = int((~ss.screened(study)["included"]).sum())
    photos = f"{len(study.photos):,} photos ({screened:,} screened out)"
    return f"{study.name}: {len(study.sites):,} sites, {photos}{more}."
