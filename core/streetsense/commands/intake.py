"""`streetsense import`, `join` and `export`."""

import argparse
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING

import streetsense as ss
from streetsense.commands.parsing import once_each
from streetsense.commands.reading import add_reading_options, placement, read_options
from streetsense.commands.terminal import Commands, given, note, progress_bar, save_table
from streetsense.errors import InputError

if TYPE_CHECKING:
    import pandas as pd

    from streetsense.study.store import Study


def register(commands: Commands) -> None:
    parser = commands.add_parser("import", help="make a study from a table of points or an archive")
    parser.add_argument(
        "table", type=Path, help="CSV, TSV, xlsx, GeoJSON, GeoPackage, shapefile, KML, GPX, Parquet, zip, ..."
    )
    parser.add_argument("--out", required=True, metavar="STUDY", help="a name or a folder")
    parser.add_argument("--overwrite", action="store_true", help="replace a study of that name")
    parser.add_argument("--credits", dest="credit", default="", help="who made the data, and its licence")
    parser.add_argument("--classes", choices=["ade20k", "cityscapes"], help="what columns id1, id2, ... are")
    parser.add_argument(
        "--preview",
        action="store_true",
        help="show where the sites land and how columns are read; save nothing",
    )
    _add_table_options(parser)
    parser.set_defaults(run=_import)

    parser = commands.add_parser("join", help="add a table's numbers to a study's sites")
    parser.add_argument("study")
    parser.add_argument("table", type=Path, help="rows with an identifier, points or areas")
    parser.add_argument("--on", metavar="COLUMN", help="the column that names each row's site or photo")
    parser.add_argument("--within", type=float, default=50, metavar="METRES", help="for points; default: 50")
    parser.add_argument(
        "--how",
        choices=["mean", "sum", "median", "min", "max"],
        default="mean",
        help="for rows that share a site",
    )
    parser.add_argument("--count", metavar="NAME", help="add a column with each site's number of rows")
    parser.add_argument("--replace", action="store_true", help="replace your own columns of the same name")
    _add_table_options(parser)
    parser.set_defaults(run=_join)

    parser = commands.add_parser("export", help="save a study's sites or photos, or all of it as an archive")
    parser.add_argument("study")
    parser.add_argument("file", type=Path, help=".csv, .gpkg, .geojson or .parquet; .zip for the whole study")
    parser.add_argument(
        "--what", choices=["sites", "photos", "skipped", "districts", "streets"], default="sites"
    )
    parser.add_argument(
        "--backup",
        action="store_true",
        help="keep original photos, notes and prices; without it, an archive is made for others",
    )
    parser.add_argument("--no-photos", action="store_true", help="leave the pictures out of an archive")
    parser.set_defaults(run=_export, writes=["file"])


def _add_table_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--map",
        action="append",
        default=[],
        metavar="COLUMN=MEASURE",
        help="read a column as one of our measures, such as green=gvi, or with its scale, "
        "such as rating=safe:1-7; COLUMN= keeps it as your own",
    )
    parser.add_argument(
        "--no-analyses", action="store_true", help="leave the pages' analyses until first use"
    )
    add_reading_options(parser)


def _corrections(arguments: argparse.Namespace) -> dict[str, str | None]:
    pairs = [entry.rpartition("=") for entry in arguments.map]
    if not all(column for column, _, _ in pairs):
        raise InputError("Write --map as COLUMN=MEASURE, such as --map green=gvi.")
    return once_each(((column, target or None) for column, _, target in pairs), "--map")


def _store_analyses(study: "Study", arguments: argparse.Namespace) -> None:
    if not arguments.no_analyses:
        from streetsense.building.defaults import store_default_analyses

        with progress_bar() as progress:
            store_default_analyses(study, progress=progress)


def _import(arguments: argparse.Namespace) -> None:
    from streetsense.grammar import counted
    from streetsense.study.additions import rebuild_notes
    from streetsense.study.archives import is_archive, read_archive
    from streetsense.study.importing import column_preview, plan_import
    from streetsense.study.tables import load_table
    from streetsense.study.writing import check_destination

    if not arguments.preview:
        check_destination(arguments.out, overwrite=arguments.overwrite)
    if is_archive(arguments.table):
        if arguments.preview:
            raise InputError(f"{arguments.table.name} is a whole study, so there is no mapping to preview.")
        with progress_bar() as progress:
            study = read_archive(
                arguments.table, arguments.out, overwrite=arguments.overwrite, progress=progress
            )
        for line in rebuild_notes(study.info):
            note(line)
        _store_analyses(study, arguments)
    elif arguments.preview:
        plan = plan_import(
            load_table(arguments.table, read_options(arguments)),
            placement=placement(arguments),
            corrections=_corrections(arguments),
            classes=arguments.classes,
        )
        for line in plan.notes:
            note(line)
        print(plan.whereabouts, column_preview(plan.values).fillna("").to_string(index=False), sep="\n")
        return
    else:
        options = given(arguments, "encoding", "decimal", "layer", "no_data") | asdict(placement(arguments))
        options |= given(arguments, "credit", "overwrite", "classes")
        options |= {"columns": _corrections(arguments), "analyse": not arguments.no_analyses}
        with progress_bar() as progress:
            study = ss.import_table(arguments.table, arguments.out, **options, notify=note, progress=progress)
    sites = counted(len(study.sites), "site")
    measures = counted(len(study.measures), "measure")
    print(f"Imported {study.name}: {sites}, {measures}.")


def _join(arguments: argparse.Namespace) -> None:
    from streetsense.grammar import listed
    from streetsense.study.joining import plan_join, save_join
    from streetsense.study.store import open_study
    from streetsense.study.tables import load_table

    study = open_study(arguments.study)
    join = plan_join(
        study,
        load_table(arguments.table, read_options(arguments)),
        on=arguments.on,
        within_metres=arguments.within,
        how=arguments.how,
        count=arguments.count,
        replace_own=arguments.replace,
        placement=placement(arguments),
        corrections=_corrections(arguments),
    )
    for line in join.notes:
        note(line)
    study = save_join(study, join)
    _store_analyses(study, arguments)
    print(f"Added to {study.name}: {listed(join.columns.columns, most=20)}.")


def _table_to_export(study: "Study", part: str) -> "pd.DataFrame":
    """Without a street layer, a study's streets are those that the map shows: traced from its outings."""
    from streetsense.network.segments import study_network
    from streetsense.study.export import study_table

    if part == "streets" and study.streets is None and (network := study_network(study)).source != "sites":
        return network.table
    return study_table(study, part)


def _export(arguments: argparse.Namespace) -> None:
    from streetsense.study.store import open_study

    study = open_study(arguments.study)
    file = arguments.file.expanduser()
    if file.suffix.lower() == ".zip":
        with progress_bar() as progress:
            remark = ss.write_archive(
                study, file, backup=arguments.backup, with_photos=not arguments.no_photos, progress=progress
            )
        note(f"Saved {file}. {remark}")
    elif arguments.backup:
        raise InputError(f"A backup is a whole study, so it cannot be {file.name}: end its name in .zip.")
    else:
        from streetsense.perception.whose_view import whose_view

        view = whose_view(study) if arguments.what in ("sites", "photos") else ""
        saved = save_table(_table_to_export(study, arguments.what), file, arguments, view)
        note(f"{view}\n{saved}".strip())
