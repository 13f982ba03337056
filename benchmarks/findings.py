"""The street audit on sources that it was not fitted on, and its time: python -m benchmarks.findings."""

import tempfile
import timeit
from pathlib import Path

import numpy as np

from benchmarks.measuring import print_rows
from streetsense.appraisal import score_photos
from streetsense.measures.findings import FINDINGS
from streetsense.study.audit import audit_photos, found_in
from streetsense.study.store import open_study
from tests.support.photo_sets import cached_features, photos_in
from tests.support.synthetic import synthetic_study
from training.audit_photos import photo_pool
from training.audit_probes import accuracy_of, fit_probes
from training.head_features import arguments

# Outdoor photos that no probe learnt from or was tested on.
OTHER_COLLECTIONS = (
    "segmentation/labelmefacade",
    "segmentation/stanford_background",
    "segmentation/camvid",
    "saliency/nus_scene",
)


def accuracy_table(data: Path) -> None:
    rows = (
        (
            item,
            found["threshold"],
            f"{found['right']} of {found['flagged']}",
            f"{found['right_again']} of {found['flagged_again']}" if "right_again" in found else "",
            found["recall"],
            item in FINDINGS,
        )
        for item, found in accuracy_of(fit_probes(photo_pool(data))).items()
    )
    print_rows("Held-out accuracy", ("Item", "Flagged from", "Right", "Retest", "Recall", "Shown"), rows)


def fresh_table(data: Path) -> None:
    """Whether other collections hold enough flagged photos for a fresh test."""
    embeddings = np.concatenate([cached_features(photos_in(data / name)) for name in OTHER_COLLECTIONS])
    flagged = found_in(audit_photos(embeddings)).sum()
    print_rows(f"Of {len(embeddings):,} photos from other collections", ("Item", "Flagged"), flagged.items())


def time_table(data: Path) -> None:
    paths = photos_in(data / "cities" / "boston")[:48]
    embeddings = np.array(open_study("boston").embeddings[: len(paths)])
    with tempfile.TemporaryDirectory() as folder:
        large = synthetic_study(Path(folder, "large"), 70_000).folder
        jobs = {
            f"Score {len(paths)} photos": lambda: score_photos(paths),
            f"Audit {len(paths)} photos": lambda: audit_photos(embeddings),
            "Read 70,000 sites": lambda: open_study(large).sites,
            "Audit 70,000 photos": lambda: open_study(large).audit,
        }
        rows = ((name, 1000 * min(timeit.repeat(job, number=1, repeat=2))) for name, job in jobs.items())
        print_rows("Time", ("Job", "Milliseconds"), rows)


def main() -> None:
    data = arguments(__doc__).parse_args().data
    accuracy_table(data)
    fresh_table(data)
    time_table(data)


if __name__ == "__main__":
    main()
