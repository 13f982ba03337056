"""Calibrate before and after on London, and test it corridor by corridor: `python -m training.revisit_pairs`.

Every figure printed is for corridors that the scorer and the floor had not seen.
"""

import argparse
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
from safetensors.numpy import save_file

from streetsense.measures import DIMENSIONS
from streetsense.perception.anchors import AnchorSet, default_anchors
from streetsense.perception.retaking import REVISITS_FILE, floor_of
from streetsense.perception.scoring import DEFAULT_SCORER, predict
from training.default_anchors import fit_unsteadied
from training.place_pulse import read_places
from training.revisits import FOLDS, Survey, read_london

SEGMENT_METRES, FEWEST_IN_SEGMENT = 150, 3


def moves(scores: np.ndarray, pairs: np.ndarray) -> np.ndarray:
    return scores[pairs[:, 1]] - scores[pairs[:, 0]]


def report_steadiness(name: str, london: Survey, scores: np.ndarray) -> None:
    pairs, photos = london.revisits(), london.photos
    squares = [photos["corridor"], photos["x"] // SEGMENT_METRES, photos["y"] // SEGMENT_METRES]
    segments = photos.groupby(squares).ngroup().to_numpy()[pairs[:, 0]]
    first, second = (pd.DataFrame(scores[rows], columns=DIMENSIONS) for rows in pairs.T)
    means = [
        v.groupby(segments).mean()[v.groupby(segments).size() >= FEWEST_IN_SEGMENT] for v in (first, second)
    ]
    table = {"photos": first.corrwith(second), "segments": means[0].corrwith(means[1])}
    print(f"{name}: r between visits, {len(pairs):,} revisits", pd.DataFrame(table).T.round(3), sep="\n")


def calibrate_floor(london: Survey, without_fold: Sequence[AnchorSet]) -> dict[str, np.ndarray]:
    folds, pairs, strangers = london.photos["fold"].to_numpy(), london.revisits(), london.strangers()
    by_fold = np.stack([predict(london.embeddings, anchors, DEFAULT_SCORER) for anchors in without_fold])
    held_out = by_fold[folds, np.arange(len(folds))]
    report_steadiness("Version 1", london, predict(london.embeddings, default_anchors(1), DEFAULT_SCORER))
    report_steadiness("Version 2", london, held_out)
    floors = np.stack([floor_of(moves(held_out, pairs[folds[pairs[:, 0]] != f])) for f in range(FOLDS)])
    for name, rows in (("Revisits", pairs), ("Different streets", strangers[np.equal(*folds[strangers].T)])):
        changed = (np.abs(moves(held_out, rows)) > floors[folds[rows[:, 0]]]).any(axis=1)
        print(f"{name} called changed: {changed.mean():.1%} of {len(rows):,}")
    print("Floors:", floor_of(moves(held_out, pairs)).round(1))
    seen = moves(predict(london.embeddings, default_anchors(), DEFAULT_SCORER), pairs)
    optimism = np.sqrt((moves(held_out, pairs) ** 2).mean(axis=0) / (seen**2).mean(axis=0))
    return {"pairs": london.embeddings[pairs.T], "optimism": optimism}


def calibrate(london: Survey, kernels: Sequence[dict[str, np.ndarray]]) -> None:
    sets = [replace(default_anchors(), fitted={DEFAULT_SCORER: kernel}) for kernel in kernels]
    arrays = calibrate_floor(london, sets)
    save_file({name: np.ascontiguousarray(array) for name, array in arrays.items()}, REVISITS_FILE)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=Path("../shared/data"))
    parser.add_argument("--study", default="london", help="a study built from London's manifest")
    arguments = parser.parse_args()
    london = read_london(arguments.data, arguments.study)
    unsteadied = fit_unsteadied(read_places(arguments.data, "train"))
    kernels = [unsteadied.steadied_by(london.split(fold)[0])[0] for fold in range(FOLDS)]
    calibrate(london, kernels)


if __name__ == "__main__":
    main()
