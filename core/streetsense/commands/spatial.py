"""`streetsense moran`, `gwr`, `streets`, `districts` and `compare`."""

import argparse
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import streetsense as ss
from streetsense.commands.terminal import (
    Commands,
    begin_result,
    given,
    note,
    print_json,
    print_table,
    progress_bar,
)

if TYPE_CHECKING:
    from streetsense.study.store import Study


def register(commands: Commands) -> None:
    parser = commands.add_parser("moran", help="test where a measure's high and low values cluster")
    parser.add_argument("study")
    parser.add_argument("--of", required=True, metavar="COLUMN")
    who = parser.add_mutually_exclusive_group()
    who.add_argument(
        "--neighbours", "--neighbors", type=int, metavar="K", help="the K nearest sites; default: 8"
    )
    who.add_argument("--within", type=float, metavar="METRES", help="all sites within this distance")
    who.add_argument(
        "--among", choices=["hexagons", "districts"], help="test these, as neighbours if they touch"
    )
    _add_shared_options(parser, _moran, seeded=True)

    parser = commands.add_parser("gwr", help="fit OLS and geographically weighted regression")
    parser.add_argument("study")
    parser.add_argument("--of", required=True, metavar="COLUMN", help="the outcome")
    parser.add_argument(
        "--on", metavar="A,B,C", help="the predictors, or paper for all eight indices; default: six of them"
    )
    parser.add_argument(
        "--bandwidth", type=float, metavar="N", help="in neighbours; default: the lowest AICc"
    )
    parser.add_argument("--fixed", action="store_true", help="use one distance everywhere: N is in metres")
    parser.add_argument("--kernel", type=str.lower, choices=["bisquare", "gaussian"])
    parser.add_argument("--multiscale", action="store_true", help="give each predictor its own bandwidth")
    _add_shared_options(parser, _gwr, seeded=True)

    parser = commands.add_parser("streets", help="estimate each street segment, with a range and a verdict")
    parser.add_argument("study")
    parser.add_argument("--of", metavar="COLUMN", help="default: the first score")
    parser.add_argument("--by", choices=["road_class", "income"], help="compare kinds of street instead")
    _add_shared_options(parser, _streets)

    parser = commands.add_parser("districts", help="rank a study's districts or streets")
    parser.add_argument("study")
    parser.add_argument("--of", metavar="COLUMN", help="default: the first score")
    parser.add_argument("--streets", action="store_true", help="rank the streets instead")
    _add_shared_options(parser, _districts)

    parser = commands.add_parser("compare", help="compare two to four studies or districts")
    parser.add_argument("places", nargs="+", metavar="STUDY[:DISTRICT]")
    parser.add_argument("--of", metavar="A,B,C", help="default: the scores and indices")
    parser.add_argument(
        "--mix-segmenters", action="store_true", help="compare shares from different segmenters"
    )
    _add_shared_options(parser, _compare)


def _add_shared_options(parser: argparse.ArgumentParser, run: Any, *, seeded: bool = False) -> None:
    parser.add_argument("--json", action="store_true", help="print the result as JSON")
    parser.add_argument("--out", type=Path, metavar="FILE", help="save the full table: .csv, .gpkg, ...")
    parser.add_argument("--knn", action="store_true", help="use the paper's K-NN scores")
    if seeded:
        parser.add_argument("--seed", type=int)
    parser.set_defaults(run=run)


def _shown(study: "Study", arguments: argparse.Namespace) -> "Study":
    return study.with_scorer("knn") if arguments.knn else study


def _moran(arguments: argparse.Namespace) -> None:
    from streetsense.analysis.stats.autocorrelation import ALPHA

    study = _shown(ss.open_study(arguments.study), arguments)
    with progress_bar() as progress:
        options = given(arguments, "of", "among", "neighbours", "within", "seed")
        found = ss.clusters(study, **options, progress=progress)
    begin_result(
        found.whose_view, found.notes, arguments, table=lambda: found.table, in_words=not arguments.json
    )
    if not arguments.json:
        print(found.summary)
        return
    test = found.details.test
    result = {
        "whose_view": found.whose_view,
        "n": found.details.places,
        "moran_i": test.moran_i,
        "p": test.p,
        "clusters": test.counts(),
    }
    result |= {"clusters_uncorrected": test.counts(below=ALPHA), "islands": test.islands}
    print_json(result | {"permutations": test.permutations, "notes": found.notes})


def _gwr(arguments: argparse.Namespace) -> None:
    from streetsense.analysis.multiscale import Multiscale

    study = _shown(ss.open_study(arguments.study), arguments)
    with progress_bar() as progress:
        options = given(arguments, "of", "on", "kernel", "fixed", "bandwidth", "multiscale", "seed")
        found = ss.local_effects(study, **options, progress=progress)
    begin_result(
        found.whose_view, found.notes, arguments, table=lambda: found.table, in_words=not arguments.json
    )
    if not arguments.json:
        shown = ["coefficient", "error", "p", "vif", "local_min", "local_median", "local_max", "varies_p"]
        print(found.summary, found.predictors[shown].round(3).to_string(), sep="\n")
        return
    fit = found.details
    ols = fit.models.iloc[0]
    gwr = fit.models.iloc[-1]
    fields: dict[str, object] = {"whose_view": found.whose_view, "n": len(fit.effects.rows)}
    if isinstance(fit, Multiscale):
        fields |= {
            "bandwidths": fit.table["bandwidth"].to_dict(),
            "intercept_bandwidth": fit.intercept_bandwidth,
        }
        fields |= {f"gwr_{name}": fit.models.loc["gwr", name] for name in ("aicc", "r2")}
    else:
        fields["bandwidth"] = fit.bandwidth if arguments.fixed else int(fit.bandwidth)
    fields |= {"aicc": gwr["aicc"], "r2": gwr["r2"]}
    fields |= {"ols_r2": ols["r2"], "seconds": fit.seconds, "ols_aicc": ols["aicc"]}
    fields |= {"hat_trace": gwr["parameters"], "varying": fit.varying, "notes": fit.notes}
    fields |= {"verdict": found.verdict}
    print_json(fields | {"predictors": found.predictors.to_dict("index")})


def _streets(arguments: argparse.Namespace) -> None:
    study = _shown(ss.open_study(arguments.study), arguments)
    with progress_bar() as progress:
        ask = partial(ss.streets_by, by=arguments.by) if arguments.by else ss.streets
        found = ask(study, **given(arguments, "of"), progress=progress)
    in_words = bool(arguments.out) and not arguments.json
    begin_result(found.whose_view, found.notes, arguments, table=lambda: found.table, in_words=in_words)
    table = found.table.drop(columns="geometry", errors="ignore")
    if arguments.json:
        print_json(table.to_dict("records"))
    elif arguments.out:
        print(found.summary)
    else:
        note(found.summary)
        print_table(table)


def _districts(arguments: argparse.Namespace) -> None:
    study = _shown(ss.open_study(arguments.study), arguments)
    kind = "streets" if arguments.streets else "districts"
    with progress_bar() as progress:
        found = ss.ranking(study, **given(arguments, "of"), kind=kind, progress=progress)
    begin_result(found.whose_view, found.notes, arguments, table=lambda: found.table)
    if arguments.json:
        print_json(found.details.table.to_dict("records"))
    else:
        print_table(found.details.table)


def _compare(arguments: argparse.Namespace) -> None:
    from streetsense.api.spatial import part_named

    parts = [(_shown(study, arguments), district) for study, district in map(part_named, arguments.places)]
    with progress_bar() as progress:
        found = ss.compare(*parts, **given(arguments, "of", "mix_segmenters"), progress=progress)
    table = found.differences
    begin_result(found.whose_view, found.notes, arguments, table=lambda: table, in_words=not arguments.json)
    if arguments.json:
        print_json(
            {"whose_view": found.whose_view, "differences": table.to_dict("records"), "notes": found.notes}
        )
    else:
        print(found.summary)
