"""Adapting the default with few ratings, and the gap between groups: `python -m benchmarks.few_votes`."""

import argparse
from collections.abc import Iterator
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.measuring import print_rows
from streetsense.measures import DIMENSIONS
from streetsense.perception.anchors import load_anchors
from streetsense.perception.fitting.group_gap import Gap, group_gap
from streetsense.perception.fitting.local_anchors import build_anchors
from streetsense.perception.scoring import DEFAULT_SCORER, predict
from streetsense.perception.votes.answers import Sample, among
from tests.support.made_up_answers import ratings_by_many, sample_of, smooth_taste, two_groups_votes
from tests.support.photo_sets import research_sample

REPEATS, SHUFFLES, POLLS = 20, 60, 40


def compared(sample: Sample, answers: pd.DataFrame, ratings: int) -> list[str]:
    """Correlation and root mean square error on the held-out third: default, local alone, adapted."""
    people = answers.groupby("left")["value"].mean().to_numpy()
    default = predict(sample.embeddings, load_anchors(), DEFAULT_SCORER)[
        :, DIMENSIONS.index(answers["dimension"][0])
    ]
    results = []
    for seed in range(REPEATS):
        tested = np.random.default_rng(seed).permutation(len(people)) % 3 == 0
        given = among(answers, ~tested).sample(ratings, random_state=seed)
        sets = (build_anchors(sample, given, adapt=adapt).anchors for adapt in (False, True))
        scores = [
            default[tested],
            *(predict(sample.embeddings[tested], s, DEFAULT_SCORER)[:, 0] for s in sets),
        ]
        truth = people[tested]
        results.append([(np.corrcoef(s, truth)[0, 1], np.sqrt(np.mean((s - truth) ** 2))) for s in scores])
    return [f"{correlation:.3f} / {error:.2f}" for correlation, error in np.mean(results, axis=0)]


def adaptation_rows(data: Path) -> Iterator[list[object]]:
    rio, safety, _ = research_sample(data, "rio")
    streets, preference, _ = research_sample(data, "streetpsych")
    labels = pd.read_csv(data / "perception" / "streetpsych" / "labels.csv")
    cases = {
        "Rio": (rio, safety),
        "StreetPsych": (streets, preference),
        "Rio, every rating reversed": (rio, safety.assign(value=11 - safety["value"])),
        "StreetPsych, if beauty meant enclosure": (
            streets,
            preference.assign(value=10 * labels["enclosure"]),
        ),
    }
    for name, (sample, answers) in cases.items():
        for ratings in (100, 300):
            yield [name, ratings, *compared(sample, answers, ratings)]


def gap_rows(data: Path) -> Iterator[list[object]]:
    sample, answers, _ = research_sample(data, "rio")

    def gap_of(table: pd.DataFrame) -> Gap:
        women, men = (
            build_anchors(sample, table, group={"sex": [sex]}).anchors for sex in ("female", "male")
        )
        return group_gap(women, men, "safe", sample.embeddings, np.arange(len(sample.files)))

    def row(name: str, gap: Gap) -> list[object]:
        overall = "{gap:+.2f} ({low:+.2f} to {high:+.2f})".format(**gap.overall)
        return [name, overall, f"{gap.places['clear'].mean():.1%}"]

    yield row("9 women less 21 men", gap_of(answers))
    lowered = answers["value"] - 1.5 * (answers["sex"] == "female")
    yield row("With 1.5 taken off each woman's rating", gap_of(answers.assign(value=lowered.clip(0))))
    sexes = answers.groupby("rater")["sex"].first()
    shuffled = (sexes.sample(frac=1, random_state=seed).set_axis(sexes.index) for seed in range(SHUFFLES))
    gaps = [gap_of(answers.assign(sex=answers["rater"].map(labels))) for labels in shuffled]
    clear = sum(bool(gap.overall["clear"]) for gap in gaps)
    anywhere = sum(gap.places["clear"].any() for gap in gaps)
    yield ["Raters shuffled between groups", f"clear in {clear} of {SHUFFLES}", f"any in {anywhere}"]


def voting_rows() -> Iterator[list[object]]:
    """Made-up voters with tastes of their own, on real embeddings. The first 100 photos are judged."""
    sample = sample_of(400)
    worth = predict(sample.embeddings, load_anchors(), DEFAULT_SCORER)[:100, 0]
    for sizes, difference in (((4, 30), 0), ((9, 21), 0), ((30, 30), 0), ((30, 30), 1)):
        found = 0
        for seed in range(1000, 1000 + POLLS):
            planted = difference * smooth_taste(sample.embeddings[:100], np.random.default_rng([1, seed]))
            votes = two_groups_votes(sample.embeddings[:100], worth, sizes, planted=planted, seed=seed)
            sets = [build_anchors(sample, votes, group={"group": [name]}).anchors for name in "ab"]
            found += (
                group_gap(sets[0], sets[1], "safe", sample.embeddings, np.arange(400)).places["clear"].any()
            )
        yield ["{} and {}".format(*sizes), difference, f"{found} of {POLLS}"]


def sharing_rows() -> Iterator[list[object]]:
    """Two sets from one pool of made-up raters, so with no true gap. The first 50 photos are judged."""
    sample = sample_of(200)
    judged = sample.embeddings[:50]
    worth = predict(judged, load_anchors(), DEFAULT_SCORER)[:, 0]
    designs = [(range(9), range(30)), (range(20), range(10, 30)), (range(30), range(80))]
    for kind, (first, second) in product(("Ratings", "Votes"), designs):
        anywhere = on_average = 0
        for seed in range(1000, 1000 + POLLS):
            truth = worth + 0.7 * smooth_taste(judged, np.random.default_rng([1, seed]))
            if kind == "Ratings":
                answers = ratings_by_many(judged, truth, second.stop, seed=seed)
            else:
                answers = two_groups_votes(judged, truth, (second.stop, 0), seed=seed)
            raters = answers["rater"].astype(int)
            sets = [build_anchors(sample, answers[raters.isin(own)]).anchors for own in (first, second)]
            gap = group_gap(sets[0], sets[1], "safe", sample.embeddings, np.arange(200))
            anywhere += gap.places["clear"].any()
            on_average += bool(gap.overall["clear"])
        # Votes say nothing of the average.
        average = f"{on_average} of {POLLS}" if kind == "Ratings" else ""
        yield [kind, f"{len(first)} and {len(second)}", gap.shared, f"{anywhere} of {POLLS}", average]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=Path("../shared/data"))
    data = parser.parse_args().data
    header = ["Raters", "Ratings", "Default alone", "Local alone", "Adapted"]
    print_rows("Few ratings: correlation / error on held-out photos", header, adaptation_rows(data))
    print_rows("The gap on Rio", ["Groups", "Average gap (95%)", "Places with a clear gap"], gap_rows(data))
    print_rows(
        "The gap from votes", ["Voters", "True gap's deviation", "Polls with a clear site"], voting_rows()
    )
    header = ["Answers", "Raters", "Shared", "Polls with a clear site", "With a clear average"]
    print_rows("Sets that share raters, and have no true gap", header, sharing_rows())


if __name__ == "__main__":
    main()
