"""The commands that explain a study and turn it into action: drivers, types, priorities."""

import argparse

import streetsense as ss
from streetsense.commands.aims import add_goal_options, study_and_goal
from streetsense.commands.terminal import Commands, begin_result, given, print_json, print_table, progress_bar


def register(commands: Commands) -> None:
    drivers = commands.add_parser("drivers", help="what in the view goes with a score (XGBoost and SHAP)")
    types = commands.add_parser("types", help="sort a study's sites into street types")
    priorities = commands.add_parser(
        "priorities", help="the places most in need, in the order that a plan takes them"
    )
    runs = {drivers: _drivers, types: _types, priorities: _priorities}
    for parser, run in runs.items():
        parser.add_argument("study", metavar="STUDY", help="a study's name or folder")
        parser.set_defaults(run=run)

    drivers.add_argument("--of", metavar="COLUMN", help="what to explain (default: the first score)")
    drivers.add_argument("--on", metavar="A,B,C", help="what to explain it with (default: shares and colour)")
    drivers.add_argument("--preset", choices=("auto", "paper"), help="how the trees grow")
    drivers.add_argument("--json", action="store_true", help="print JSON in place of sentences")
    types.add_argument("--kind", choices=("salient", "regions", "safety", "columns"), help="what to group by")
    types.add_argument("--count", type=int, metavar="K", help="how many types (default: the paper's number)")
    types.add_argument("--sites", action="store_true", help="print each site's type, not each type's profile")
    add_goal_options(priorities)
    priorities.add_argument("--top", dest="count", type=int, metavar="N", help="places listed (default: 10)")
    priorities.add_argument("--with-motorways", action="store_true", help="rank them, ramps and tunnels too")


def _drivers(arguments: argparse.Namespace) -> None:
    from streetsense.analysis.dependence import dependence

    with progress_bar() as progress:
        result = ss.drivers(arguments.study, **given(arguments, "of", "on", "preset"), progress=progress)
    begin_result(result.whose_view, result.notes, arguments, in_words=not arguments.json)
    if not arguments.json:
        print(result.summary)
        return
    found = result.details
    ranked = [
        {"column": feature, "mean_abs_shap": float(size), "confirmed": feature in found.confirmed}
        | {"turning_points": dependence(found, str(feature)).turning_points}
        for feature, size in result.importance.items()
    ]
    fit = {"of": found.of, "n": found.sites, "r2": found.r2, "mae": found.mae, "guess_mae": found.guess_mae}
    print_json({"whose_view": result.whose_view} | fit | {"drivers": ranked, "notes": result.notes})


def _types(arguments: argparse.Namespace) -> None:
    with progress_bar() as progress:
        types = ss.street_types(arguments.study, **given(arguments, "kind", "count"), progress=progress)
    begin_result(types.whose_view, types.notes, arguments)
    if arguments.sites:
        print_table(types.table.drop(columns="geometry"))
    else:
        profile = types.profile.round(4).reset_index(names="type", allow_duplicates=True)
        print_table(profile.assign(site_count=types.details.sizes))


def _priorities(arguments: argparse.Namespace) -> None:
    study, goal = study_and_goal(arguments)
    with progress_bar() as progress:
        options = given(arguments, "count", "with_motorways")
        found = ss.priorities(study, goal=goal, **options, progress=progress)
    begin_result(found.whose_view, found.notes, arguments)
    decimals = {"length_m": 0, "people": 0} | dict.fromkeys(("score", "expected", "low", "high"), 3)
    print_table(found.table.drop(columns="geometry").round(decimals))
