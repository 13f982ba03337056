"""`streetsense collect`."""

import argparse
from dataclasses import asdict
from pathlib import Path

from streetsense.commands.roles import add_role_options, asking_in_flags, role_options
from streetsense.commands.terminal import Commands, note, progress_bar
from streetsense.errors import InputError
from streetsense.study.intake.roles import ROLES_OF, Declaration


def register(commands: Commands) -> None:
    parser = commands.add_parser(
        "collect",
        help="fetch street photos for an area and make a study; run it again to resume",
        epilog="Keys are read from the environment: MAPILLARY_TOKEN and BAIDU_AK.",
    )
    parser.add_argument("--box", metavar="W,S,E,N", help="degrees; write --box=-71.1,... if west is negative")
    parser.add_argument("--boundary", metavar="FILE", help="one or more areas")
    parser.add_argument("--streets", metavar="FILE", help="your own street lines; default: OpenStreetMap's")
    parser.add_argument("--crs", help="of those files, if they do not say")
    parser.add_argument("--out", metavar="STUDY", help="the study to build")
    parser.add_argument(
        "--folder", type=Path, help="keep the photos and their manifest here; enough without --out"
    )
    parser.add_argument(
        "--provider", default="panoramax", choices=["panoramax", "mapillary", "kartaview", "baidu"]
    )
    parser.add_argument("--spacing", type=float, default=40, metavar="METRES", help="default: %(default)s")
    parser.add_argument("--season", choices=["spring", "summer", "autumn", "winter"])
    parser.add_argument("--since", metavar="YYYY-MM-DD")
    parser.add_argument("--until", metavar="YYYY-MM-DD")
    parser.add_argument("--overwrite", action="store_true", help="replace a study of that name")
    parser.add_argument(
        "--no-analyses", action="store_true", help="leave the pages' analyses until first use"
    )
    add_role_options(parser, ROLES_OF["streets"])
    parser.set_defaults(run=_collect)


def _collect(arguments: argparse.Namespace) -> None:
    from streetsense.imagery.providers.collecting import FAILED
    from streetsense.tasks.gathering import Request, collect_study, gather, parse_box

    if not (arguments.out or arguments.folder):
        raise InputError("Say where the photos go: --out STUDY, --folder FOLDER or both.")
    request = Request(
        box=parse_box(arguments.box) if arguments.box else None,
        boundary=arguments.boundary,
        streets=arguments.streets,
        crs=arguments.crs,
        street_roles=asdict(Declaration.from_options(role_options(arguments))),
        provider=arguments.provider,
        spacing_metres=arguments.spacing,
        season=arguments.season,
        since=arguments.since,
        until=arguments.until,
    )
    folder = arguments.folder and arguments.folder.expanduser()
    with asking_in_flags(), progress_bar() as progress:
        if arguments.out:
            study, collection = collect_study(
                request,
                arguments.out,
                folder=folder,
                overwrite=arguments.overwrite,
                analyse=not arguments.no_analyses,
                progress=progress,
            )
            saved = study.folder
        else:
            collection = gather(request, folder, progress=progress).collection
            saved = collection.manifest
    print(f"{collection.summary} Saved in {saved}")
    if collection.count(FAILED):
        note("To try the failed points again, repeat the command.")
