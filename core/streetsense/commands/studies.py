"""`streetsense studies`, `rename`, `delete` and `remove`."""

import argparse

from streetsense.commands.terminal import Commands, confirm_deleting, is_confirmed, note
from streetsense.errors import InputError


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

    parser = commands.add_parser("remove", help="take columns, layers or photos out of a study")
    parser.add_argument("study")
    parser.add_argument("--columns", nargs="+", default=[], metavar="COLUMN", help="joined or imported ones")
    parser.add_argument(
        "--layers", nargs="+", default=[], metavar="LAYER", help="streets, lamps, incidents:LABEL, ..."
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
    others = f" Your other files are still in {folder}." if files_remain else ""
    note(f"Deleted {folder.name}.{others}")


def _remove(arguments: argparse.Namespace) -> None:
    from streetsense.grammar import listed
    from streetsense.study.removing import remove_from_study
    from streetsense.study.store import open_study

    study = open_study(arguments.study)
    things = [*arguments.columns, *arguments.layers, *arguments.photos]
    if things and not (arguments.yes or is_confirmed(f"Remove {listed(things)} from {study.name} for good?")):
        raise InputError("Nothing was removed, since it cannot be undone: answer y, or pass --yes.")
    remove_from_study(study, columns=arguments.columns, layers=arguments.layers, photos=arguments.photos)
    note(f"Removed {listed(things)} from {study.name}.")
