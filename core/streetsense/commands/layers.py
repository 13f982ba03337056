"""`streetsense layer`."""

import argparse
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any

import streetsense as ss
from streetsense.commands.reading import add_reading_options, placement
from streetsense.commands.roles import add_role_options, asking_in_flags, role_options
from streetsense.commands.terminal import Commands, note, progress_bar
from streetsense.errors import InputError, NotEnoughDataError
from streetsense.study.schema import REMOVABLE
from streetsense.system.progress import Progress

if TYPE_CHECKING:
    from streetsense.study.store import Study


def register(commands: Commands) -> None:
    parser = commands.add_parser(
        "layer", help="give a study streets, districts, lamps, incidents or other layers"
    )
    parser.add_argument("study", help="alone, it lists the study's layers")
    parser.add_argument(
        "file", type=Path, nargs="?", help="CSV, Excel, GeoJSON, GeoPackage, shapefile, Parquet or .osm.pbf"
    )
    parser.add_argument(
        "--osm", action="store_true", help="fetch streets, water, parks and lamps from OpenStreetMap instead"
    )
    parser.add_argument(
        "--as",
        type=str.lower,
        choices=list(REMOVABLE),
        metavar="KIND",
        help=f"{', '.join(REMOVABLE)}; without it, lines are streets and areas are districts",
    )
    parser.add_argument("--label", default="", help="names a layer of incidents, such as crime")
    parser.add_argument("--replace", action="store_true", help="replace the study's layer of that kind")
    add_role_options(parser)
    add_reading_options(parser)
    parser.set_defaults(run=_layer)


def _layer(arguments: argparse.Namespace) -> None:
    from streetsense.study.store import open_study

    study = open_study(arguments.study)
    declared = role_options(arguments)
    kind = getattr(arguments, "as")
    describes_a_file = kind or arguments.label or any(declared.values())
    if arguments.file is None and describes_a_file:
        raise InputError("Give the file that those options describe. --osm needs none of them.")
    if arguments.file is None and not arguments.osm:
        layers = ss.layers(study)
        print(
            layers.to_string(index=False)
            if len(layers)
            else f"{study.name} has no layers: give a file, or --osm."
        )
        return
    if arguments.file is not None and arguments.osm:
        raise InputError("Give either a file, or --osm for the streets of OpenStreetMap.")
    messages: list[str] = []
    with asking_in_flags(), progress_bar() as progress:
        if arguments.osm:
            from streetsense.network.fetching import fetch_streets

            study, message = fetch_streets(study, overwrite=arguments.replace, progress=progress)
            messages.append(message)
        else:
            study = ss.add_layer(
                study, arguments.file, kind=kind, **declared, **_reading(arguments), notify=messages.append
            )
        notes = _prepare_places(study, progress) if kind in (None, "districts", "streets") else []
    for line in notes:
        note(line)
    print(*messages)


def _reading(arguments: argparse.Namespace) -> dict[str, Any]:
    names = ("label", "replace", "encoding", "decimal", "no_data")
    return (
        {name: getattr(arguments, name) for name in names}
        | asdict(placement(arguments))
        | {"sheet": arguments.layer}
    )


def _prepare_places(study: "Study", progress: Progress) -> list[str]:
    """Match the sites to the new streets or districts now, and say how that went."""
    from streetsense.analysis.districts import study_places
    from streetsense.network.segments import study_network

    for kind, shapes in (("districts", study.areas), ("streets", study.streets)):
        with suppress(NotEnoughDataError):
            if shapes is not None:
                study_places(study, kind, progress=progress)
    return [] if study.streets is None else study_network(study).notes
