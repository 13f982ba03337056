"""Fit the two probes that cast doubt on a finding, and print how they do: python -m training.audit_doubts.

One tells an elevated railway from an underpass, and the other knows a photo in glare or gloom. Neither has
had the audit's random test, so they only ever hold money back.
"""

import numpy as np
import pandas as pd
from safetensors.numpy import load_file, save_file
from scipy.special import expit

from streetsense.measures.findings import ITEMS
from streetsense.study.checklist import PROBES
from streetsense.vision.light import LIGHT_PROBE, POOR_LIGHT
from streetsense.vision.model.identity import ENCODER
from training.audit_photos import LABELS, Pool, photo_pool
from training.audit_probes import DOUBTS, fit_weights, prompt_direction
from training.head_features import arguments

THRESHOLDS = {"elevated_railway": ITEMS["elevated_railway"].threshold, "poor_light": POOR_LIGHT}


def labels_of(pool: Pool, name: str) -> np.ndarray:
    """1, 0 or NaN for each photo of the pool."""
    labels = pd.read_csv(LABELS, index_col="file").query("item == @name")
    return labels["present"].reindex(pool.photos.index).to_numpy(float)


def weights_of(pool: Pool, name: str, *, without: str = "") -> np.ndarray:
    """The probe that all sources give, but for the one that it is `without`."""
    kept = (pool.photos["source"] != without).to_numpy()
    weights = fit_weights(pool.embeddings[kept], labels_of(pool, name)[kept], prompt_direction(name))
    return weights.astype(np.float32)


def held_out_counts(pool: Pool, name: str) -> pd.DataFrame:
    """By source and label, the labelled photos, and how many a probe from the other sources flags."""
    photos = pool.photos.assign(present=labels_of(pool, name), flagged=False)
    for source, rows in photos.groupby("source").indices.items():
        weights = weights_of(pool, name, without=source)
        chances = expit(pool.embeddings[rows] @ weights[:-1] + weights[-1])
        photos.loc[photos.index[rows], "flagged"] = chances >= THRESHOLDS[name]
    return photos.groupby(["present", "source"])["flagged"].agg(photos="size", flagged="sum")


def main() -> None:
    pool = photo_pool(arguments(__doc__).parse_args().data)
    for name in DOUBTS:
        print(name, held_out_counts(pool, name), sep="\n")
    metadata = {"encoder": ENCODER}
    railway = {"elevated_railway": weights_of(pool, "elevated_railway")}
    save_file(load_file(PROBES) | railway, PROBES, metadata=metadata)
    save_file({"poor_light": weights_of(pool, "poor_light")}, LIGHT_PROBE, metadata=metadata)


if __name__ == "__main__":
    main()
