"""The 0-10 scale, and what held-out errors say about a scorer: its interval and its percentiles."""

import numpy as np

from streetsense.perception.neighbours import knn_scores, unit_rows

LOWEST = 0.0
MIDDLE = 5.0
HIGHEST = 10.0
# Scores from votes put the average anchor at 5, and one standard deviation at three points. That is close
# to the anchors' percentiles, but linear, so means and differences keep their meaning.
POINTS_PER_DEVIATION = 3.0
# A best guess stays near the middle, the more so where people agree little, and a map of it is one pale
# colour. The default's scores are spread out from 5 until those of its own anchors have this deviation. More
# would magnify the 8-bit encoder's rounding past a tenth of a point.
SCORE_DEVIATION = 1.75
COVERAGE = 0.8
PERCENTILES = np.linspace(0, 100, 101)
# K-NN is calibrated at these K, and the nearest stands in for any other.
CALIBRATED_NEIGHBOURS = (1, 2, 3, 5, 10, 20, 50)


def on_scale(values: np.ndarray) -> np.ndarray:
    return np.clip(values, LOWEST, HIGHEST)


def rescaled(values: np.ndarray, factor: np.ndarray | float) -> np.ndarray:
    """The values, moved `factor` times as far from the middle of the scale."""
    return MIDDLE + (values - MIDDLE) * factor


def calibrate(held_out: np.ndarray, observed: np.ndarray) -> dict[str, np.ndarray]:
    """`margin` and `quantiles` from predictions for anchors that the scorer had not seen.

    Both tables have a column a dimension. The margin is the conformal quantile of the absolute errors, so a
    score plus or minus it covers what people said of 80% of new places.
    """
    held_out = on_scale(held_out)
    margins = []
    for errors in np.abs(held_out - on_scale(observed)).T:
        known = np.sort(errors[~np.isnan(errors)])
        rank = int(np.ceil(COVERAGE * (len(known) + 1)))
        margins.append(known[rank - 1] if rank <= len(known) else HIGHEST)
    return {"margin": np.array(margins), "quantiles": np.nanpercentile(held_out, PERCENTILES, axis=0)}


def calibrate_knn(
    embeddings: np.ndarray, scores: np.ndarray, observed: np.ndarray
) -> dict[str, dict[str, np.ndarray]]:
    """The calibration of each K, from scoring every anchor by the others."""
    anchors = unit_rows(embeddings)
    return {
        f"knn-{k}": calibrate(knn_scores(anchors, anchors, scores, k, skip_nearest=True), observed)
        for k in CALIBRATED_NEIGHBOURS
    }


def knn_calibration_name(neighbours: int) -> str:
    return f"knn-{min(CALIBRATED_NEIGHBOURS, key=lambda k: abs(np.log(k / neighbours)))}"
