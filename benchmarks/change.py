"""How often a placebo scheme shows an effect, how often a true gain is found, and what it costs.

python -m benchmarks.change london [--runs 100] [--of safe]
python -m benchmarks.change simulated [--runs 100]
python -m benchmarks.change outings [--runs 60]
python -m benchmarks.change speed
"""

import argparse
import tempfile
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import geopandas as gpd
import numpy as np
import pandas as pd
import shapely
from scipy.cluster.hierarchy import fclusterdata

from benchmarks.measuring import STREETSENSE, print_rows, timed
from streetsense.geo.projection import WGS84, to_degrees
from streetsense.perception.anchors import default_anchors
from streetsense.perception.rescoring import seen_by
from streetsense.planning.change.effect import scheme_effect
from streetsense.planning.change.revisited import Revisits, find_revisits, measure_changes
from streetsense.planning.change.surveys import Split, two_surveys
from streetsense.planning.change.treated import UNTREATED, place_schemes
from streetsense.study.store import Study, open_study
from tests.support.outing_cities import SHOOTS, Shoot, equal_parts, labelled, one_pass, timed_days
from tests.support.resurveys import resurvey
from tests.support.street_cities import TYPICAL

SCHEMES, GAIN, NEW_CAMERA = 8, 1.0, 0.8
CHOICES = ("at random", "worst segments", "worst sites", "worst areas")
_CORRIDOR_METRES, _AREA_METRES, _SITE_METRES = 50, 300, 20
MISLEADING = (
    "Four cameras, each twice over its own quarter",
    "Dusk over the last third",
    "Four unknown outings, a quarter each",
    "Four unknown outings, a sequence for each photo",
)
CITIES: dict[str, tuple[dict[str, Any], dict[str, Any], bool]] = {
    "Drives that cross": ({"same_routes": False, "drives": 80}, {"lingering": 0.5}, True),
    "Each street one outing": ({"drives": None}, {"tails": 4}, True),
    "Six long drives": ({"drives": 6, "blocks_a_drive": 60}, {}, True),
    "No streets, drives not named": ({"drives": None}, {}, False),
}


def placebos(revisits: Revisits, study: Study, choice: str, rng: np.random.Generator) -> gpd.GeoDataFrame:
    """Schemes chosen on the first survey alone."""
    first = revisits.first.assign(is_revisited=revisits.first.index.isin(revisits.pairs["before"]))
    first["area"] = pd.factorize((first[["x", "y"]] + rng.uniform(0, 1e3, 2)) // _AREA_METRES @ (1e5, 1))[0]
    key = {"worst sites": first.index, "worst areas": "area"}.get(choice, "block")
    places = first.groupby(key).agg(value=("value", "mean"), seen=("is_revisited", "any")).query("seen")
    count = 3 if choice == "worst areas" else SCHEMES
    chosen = (
        places.sample(count, random_state=rng) if choice == "at random" else places.nsmallest(count, "value")
    )
    members = [first.groupby(key).get_group(place) for place in chosen.index]
    if key is not first.index and key == "block" and revisits.network.source != "sites":
        shapes = [revisits.network.table.geometry.get(sites["segment"].iloc[0]) for sites in members]
    else:
        grounds = [shapely.multipoints(sites[["x", "y"]]).buffer(_SITE_METRES) for sites in members]
        shapes = shapely.transform(grounds, lambda xy: to_degrees(xy, study.crs))
    return gpd.GeoDataFrame({"name": chosen.index, "built": pd.NaT}, geometry=list(shapes), crs=WGS84).dropna(
        subset="geometry"
    )


def trial(revisits: Revisits, study: Study, choice: str, rng: np.random.Generator) -> list[float]:
    """A gain moves the whole range by just as much, as the tests show, so one fit answers both questions."""
    schemes = placebos(revisits, study, choice, rng).reset_index(drop=True)
    of_pair = place_schemes(revisits, schemes, study.crs).of_pair
    after = revisits.pairs["value_after"] + NEW_CAMERA + GAIN * (of_pair >= 0)
    effect = scheme_effect(replace(revisits, pairs=revisits.pairs.assign(value_after=after)), of_pair)
    found, plain = effect.estimate, effect.treated - effect.untreated
    is_false_alarm = not found.low <= GAIN <= found.high
    return [is_false_alarm, found.low > 0, found.value - GAIN, plain - GAIN, found.high - found.low]


def row(name: str, choice: str, trials: list[list[float]]) -> list[object]:
    alarms, found, *means = np.mean(trials, axis=0).tolist()
    return [name, choice, f"{alarms:.0%}", f"{found:.0%}", *means]


def london(runs: int, of: str, halves: list[str]) -> Iterator[list[object]]:
    """There is only one worst eight, so each run drops a fifth of the corridors, and half swap visits."""
    # Version 1 of the scorer, since later ones learnt from these very revisits.
    study = seen_by(open_study("london"), default_anchors(1))
    middles = study.sites.assign(x=study.xy[:, 0], y=study.xy[:, 1])[["x", "y"]]
    corridor = fclusterdata(middles, _CORRIDOR_METRES, "distance")
    is_first_half = np.argsort(np.argsort(-np.bincount(corridor), kind="stable"))[corridor] % 2 == 0
    parts = {"first half": is_first_half, "other half": ~is_first_half, "all": np.ones(len(corridor), bool)}
    ways = [two_surveys(study, study, "safe", Split("visit", order)) for order in (("a", "b"), ("b", "a"))]
    values = study.sites[of].to_numpy(float)
    for name in halves:
        rng, trials = np.random.default_rng(0), {choice: [] for choice in CHOICES}  # type: ignore[var-annotated]
        for run in range(runs):
            is_kept = parts[name] & (rng.random(corridor.max() + 1) > 0.2)[corridor]
            before, after = (
                replace(s, sites=s.sites.assign(value=values[s.sites["row"]])[is_kept[s.sites["row"]]])
                for s in (ways[run % 2].before, ways[run % 2].after)
            )
            before = replace(before, sites=before.sites.reset_index(drop=True))
            revisits = find_revisits(replace(ways[0], before=before, after=after))
            for choice in CHOICES:
                trials[choice].append(trial(revisits, study, choice, rng))
        yield from (row(f"London, {name}", choice, found) for choice, found in trials.items())


def simulated(folder: Path, runs: int) -> Iterator[list[object]]:
    for name, (driving, noise, is_known) in CITIES.items():
        rng, trials = np.random.default_rng(0), {choice: [] for choice in CHOICES}  # type: ignore[var-annotated]
        city, verdicts, covered = resurvey(**driving), [], []
        scores = [city.scores(rng, **noise) for _ in range(runs)]
        gains = 1.5 * (np.arange(city.first.blocks) % 23 == 0)
        studies = [
            side.study(
                folder / f"survey {number}",
                with_streets=is_known,
                **{f"run_{run}": both[number] for run, both in enumerate(scores)},
                **({} if is_known else {"sequence": ""}),
            )
            for number, side in enumerate((city.first, city.second))
        ]
        for run in range(runs):
            revisits = find_revisits(two_surveys(studies[0], studies[1], f"run_{run}", Split()))
            for choice in CHOICES:
                trials[choice].append(trial(revisits, studies[0], choice, rng))
            verdicts.append(measure_changes(revisits).segments["verdict"].isin(["rose", "fell"]).any())
            gain = gains[city.second.block[revisits.pairs["row_after"]]]
            pairs = revisits.pairs.assign(value_after=revisits.pairs["value_after"] + gain)
            rows = measure_changes(replace(revisits, pairs=pairs)).segments.query("pairs > 0")
            truth = pd.Series(gain).groupby(pairs["segment"]).mean()[rows.index]
            covered.append(truth.between(rows["low"], rows["high"]).mean())
        yield from (row(name, choice, found) for choice, found in trials.items())
        yield [
            name,
            "any segment flagged; ranges that cover",
            f"{np.mean(verdicts):.0%}",
            f"{np.mean(covered):.0%}",
        ]


def outings(folder: Path, runs: int) -> Iterator[list[object]]:
    """A flat city, seen first in one steady pass, and then in each of the ways that could mislead."""
    first = one_pass(0)
    on_own_day = np.isin(first.city.street_of_block[first.city.block], [3, 15])
    own_day = labelled(
        first.city, sequence=equal_parts(first.city, 6), date=timed_days(on_own_day.astype(int))
    )
    seconds = {
        "Schemes on a day of their own, in clips": (Shoot(own_day, on_own_day.astype(int)), on_own_day),
        **{name: (SHOOTS[name](0), None) for name in MISLEADING},
    }
    for name, (second, is_scheme) in seconds.items():
        rng = np.random.default_rng(1000)
        before, after = (
            shoot.city.study(folder / side, **{f"run_{run}": shoot.seen(TYPICAL, rng) for run in range(runs)})
            for side, shoot in (("before", first), ("after", second))
        )
        trials = []
        for run in range(runs):
            revisits = find_revisits(two_surveys(before, after, f"run_{run}", Split()))
            rows = revisits.pairs["row_after"].to_numpy()
            # The last blocks to be photographed lie together, in one camera's quarter and in the dusk.
            treated = is_scheme[rows] if is_scheme is not None else rows > 0.92 * rows.max()
            effect = scheme_effect(revisits, np.where(treated, 0, UNTREATED)).estimate
            verdicts = measure_changes(revisits).segments["verdict"]
            trials.append([effect.is_clear, verdicts.isin(["rose", "fell"]).any()])
        yield [name, *(f"{share:.0%}" for share in np.mean(trials, axis=0))]


def speed(folder: Path) -> Iterator[list[object]]:
    """The whole command, in a new process: first with nothing stored, then with the streets matched."""
    city = resurvey(across=122, drives=700, blocks_a_drive=50, frames_a_block=2)
    rng = np.random.default_rng(0)
    blocks = rng.choice(city.revisited_blocks(), 50, replace=False)
    city.lines(blocks).to_file(folder / "schemes.gpkg")
    before, after = city.scores(rng, gains=np.isin(np.arange(city.first.blocks), blocks), camera=NEW_CAMERA)
    for with_streets in (True, False):
        studies = [
            side.study(folder / f"{name} {with_streets}", with_streets=with_streets, score=values).folder
            for name, side, values in (("before", city.first, before), ("after", city.second, after))
        ]
        for more in ([], ["--schemes", str(folder / "schemes.gpkg")]):
            run = timed(*STREETSENSE, "change", *studies, "--json", *more)
            kind = "again, with 50 schemes" if more else "first run"
            yield [
                len(before),
                "a layer" if with_streets else "traced",
                kind,
                run.seconds,
                round(run.peak_mb),
            ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("part", choices=["london", "simulated", "outings", "speed"])
    parser.add_argument("--runs", type=int, default=100)
    parser.add_argument("--of", default="safe", help="safe_knn has the noise of the paper's scorer")
    parser.add_argument("--halves", nargs="+", default=["first half", "other half", "all"])
    arguments = parser.parse_args()
    header = [
        "Data",
        "Schemes",
        "Placebo shows",
        "Gain found",
        "Placebo's effect",
        "Plain gap",
        "Range's width",
    ]
    with tempfile.TemporaryDirectory() as scratch:
        if arguments.part == "speed":
            print_rows("Speed", ["Sites a survey", "Streets", "Run", "Seconds", "MB"], speed(Path(scratch)))
        elif arguments.part == "outings":
            header = ["Second survey", "A placebo shows", "Any segment changed"]
            print_rows("Flat cities", header, outings(Path(scratch), arguments.runs))
        elif arguments.part == "london":
            print_rows("Real revisits", header, london(arguments.runs, arguments.of, arguments.halves))
        else:
            print_rows("Simulated cities", header, simulated(Path(scratch), arguments.runs))


if __name__ == "__main__":
    main()
