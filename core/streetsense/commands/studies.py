"""`streetsense studies`, `rename`, `delete`, `layer` and `remove`."""

import argparse
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING

import streetsense as ss
from streetsense.commands.reading import add_reading_options, placement, read_options
from streetsense.commands.roles import add_role_options, asking_in_flags, role_options
from streetsense.commands.terminal import Commands, confirm_deleting, is_confirmed, note, progress_bar
from streetsense.errors import InputError, NotEnoughDataError
from streetsense.study.schema import BACKDROP_KINDS, POINT_LAYERS

if TYPE_CHECKING:
    from streetsense.study.store import Study


def register(commands: Commands) -> None:
    commands.add_parser("studies", help="list the studies").set_defaults(run=_list)

    parser = commands.add_parser("rename", help="rename a study")
    parser.add_argument("study")
    parser.add_argument("name")
    parser.set_defaults(run=_rename)

    parser = commands.add_parser("delete", help="delete a study; photos that it points to are left alone")
    parser.add_argument("study")
    parser.add_argument("--yes", action="store_true", help="do not ask first")
    parser.set_defaults(run=_delete)

    parser = commands.add_parser(
        "layer", help="give a study streets, districts, lamps, incidents, counts or other layers"
    )
    parser.add_argument("study")
    parser.add_argument(
        "file",
        type=Path,
        nargs="?",
        help="areas or lines: GeoJSON, GeoPackage, shapefile, Parquet or .osm.pbf",
    )
    parser.add_argument(
        "--osm", action="store_true", help="fetch streets, water and parks from OpenStreetMap instead"
    )
    parser.add_argument(
        "--as",
        dest="kind",
        type=str.lower,
        choices=[*POINT_LAYERS, *BACKDROP_KINDS],
        help="what the file holds: where people walk, or what maps draw beneath the data",
    )
    parser.add_argument("--label", default="", help="names a layer of incidents, such as crime")
    parser.add_argument("--replace", action="store_true", help="replace the study's layer of that kind")
    add_role_options(parser)
    add_reading_options(parser)
    parser.set_defaults(run=_layer)

    parser = commands.add_parser("remove", help="take columns, layers or photos out of a study")
    parser.add_argument("study")
    parser.add_argument("--columns", nargs="+", default=[], metavar="COLUMN", help="joined or imported ones")
    parser.add_argument(
        "--layers", nargs="+", default=[], metavar="LAYER", help="districts, streets, schools, ..."
    )
    parser.add_argument("--photos", nargs="+", default=[], metavar="FILE", help="as in the `file` column")
    parser.add_argument("--yes", action="store_true", help="do not ask first")
    parser.set_defaults(run=_remove)


def _list(arguments: argparse.Namespace) -> None:
    from streetsense.study.managing import study_overview

    overview = study_overview().drop(columns="name")
    print(overview.to_string(index=False) if len(overview) else "There are no studies yet.")


def _rename(arguments: argparse.Namespace) -> None:
    from streetsense.study.managing import rename_study

    note(f"Renamed to {rename_study(arguments.study, arguments.name).name}.")


def _delete(arguments: argparse.Namespace) -> None:
    from streetsense.study.managing import delete_study, folder_to_delete

    folder = folder_to_delete(arguments.study)
    confirm_deleting(str(folder), arguments)
    files_remain = delete_study(folder)
    note(f"Deleted {folder.name}." + f" Your other files are still in {folder}." * files_remain)


def _remove(arguments: argparse.Namespace) -> None:
    from streetsense.study.formats.columns import listed
    from streetsense.study.removing import remove_from_study
    from streetsense.study.store import open_study

    study = open_study(arguments.study)
    things = [*arguments.columns, *arguments.layers, *arguments.photos]
    if things and not (arguments.yes or is_confirmed(f"Remove {listed(things)} from {study.name} for good?")):
        raise InputError("Nothing was removed, since it cannot be undone: answer y, or pass --yes.")
    remove_from_study(study, columns=arguments.columns, layers=arguments.layers, photos=arguments.photos)
    note(f"Removed {listed(things)} from {study.name}.")


def _layer(arguments: argparse.Namespace) -> None:
    from streetsense.analysis.districts import study_places
    from streetsense.network.fetching import fetch_streets
    from streetsense.network.segments import study_network
    from streetsense.study.backdrop import attach_backdrop, attach_extract_backdrop
    from streetsense.study.intake.layers import read_layer
    from streetsense.study.managing import attach_layer
    from streetsense.study.store import open_study

    if arguments.osm == (arguments.file is not None):
        raise InputError("Give either a file, or --osm for the streets of OpenStreetMap.")
    study = open_study(arguments.study)
    if arguments.kind in BACKDROP_KINDS:
        if arguments.osm:
            raise InputError("--osm brings water and parks with the streets: leave out --as.")
        _, message = attach_backdrop(
            study,
            arguments.file,
            arguments.kind,
            crs=arguments.crs,
            datum=arguments.datum,
            options=read_options(arguments),
            overwrite=arguments.replace,
        )
        print(message)
        return
    if arguments.kind or arguments.people_column or arguments.low_income_column:
        _people_layer(study, arguments)
        return
    with progress_bar() as progress:
        if arguments.osm:
            study, message = fetch_streets(study, overwrite=arguments.replace, progress=progress)
        else:
            layer = read_layer(
                arguments.file,
                crs=arguments.crs,
                datum=arguments.datum,
                name_column=arguments.name_column,
                options=read_options(arguments),
            )
            study, message = attach_layer(study, layer, overwrite=arguments.replace)
            study, also = attach_extract_backdrop(study, arguments.file)
            message = f"{message} {also}".strip()
        for kind, shapes in (("districts", study.areas), ("streets", study.streets)):
            with suppress(NotEnoughDataError):
                if shapes is not None:
                    study_places(study, kind, progress=progress)
    if study.streets is not None:
        for line in study_network(study).notes:
            note(line)
    print(message)


def _people_layer(study: "Study", arguments: argparse.Namespace) -> None:
    if arguments.osm or not arguments.kind:
        raise InputError("To say where people walk, give a file, with --as schools, stations or population.")
    options = role_options(arguments) | asdict(placement(arguments))
    options |= {
        name: getattr(arguments, name)
        for name in ("kind", "label", "replace", "encoding", "decimal", "no_data")
    }
    with asking_in_flags():
        ss.add_layer(study, arguments.file, sheet=arguments.layer, **options, notify=print)
