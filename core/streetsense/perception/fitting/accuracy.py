"""The result of comparing scorers with people, and the results that ship with the default set."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from streetsense.perception.anchors import ANCHOR_DATA
from streetsense.perception.calibration import HIGHEST, LOWEST

PEOPLE = "People"
CONSTANT = "Constant guess"
DEFAULT_SET = "Default rating set, unchanged"
METRICS = {
    "r2": "R²",
    "correlation": "Correlation",
    "mae": "Mean error",
    "error_sd": "SD of error",
    "smallest_error": "Smallest error",
    "largest_error": "Largest error",
    "pair_accuracy": "Pairs right",
    "within_one": "Within one point",
}
BUNDLED_FILE = ANCHOR_DATA / "accuracy.json"


@dataclass(frozen=True)
class Evaluation:
    """`metrics` has a row a scorer; `densities` a row a score; and `k_curve`, of R², a row a K."""

    photos: int
    metrics: pd.DataFrame
    densities: pd.DataFrame
    k_curve: pd.DataFrame
    notes: list[str] = field(default_factory=list)

    def to_json(self) -> dict[str, Any]:
        tables = {"metrics": self.metrics, "densities": self.densities, "k_curve": self.k_curve}
        plain = {
            name: json.loads(table.to_json(orient="split", double_precision=4))
            for name, table in tables.items()
        }
        return {"photos": self.photos, "notes": self.notes, **plain}

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> "Evaluation":
        metrics, densities, k_curve = (
            pd.DataFrame(**stored[name], dtype=float) for name in ("metrics", "densities", "k_curve")
        )
        return cls(stored["photos"], metrics, densities, k_curve, stored["notes"])


def bundled_evaluations() -> dict[str, dict[str, Evaluation]]:
    """The results on research data that ship with the default set, by data set and dimension."""
    stored = json.loads(BUNDLED_FILE.read_bytes())
    return {
        name: {d: Evaluation.from_json(e) for d, e in results.items()} for name, results in stored.items()
    }


def score_densities(scores: Mapping[str, np.ndarray], *, bandwidth: float = 0.4) -> pd.DataFrame:
    """A Gaussian kernel density for each set of scores, reflected at 0 and 10 so that its area there is 1."""
    grid = np.linspace(LOWEST, HIGHEST, 41)
    curves = {}
    for name, values in scores.items():
        mirrored = np.r_[values, 2 * LOWEST - values, 2 * HIGHEST - values]
        bumps = np.exp(-(((grid[:, None] - mirrored) / bandwidth) ** 2) / 2)
        curves[name] = bumps.sum(axis=1) / (len(values) * bandwidth * np.sqrt(2 * np.pi))
    return pd.DataFrame(curves, grid)
