"""How right the drivers, priorities, layout and word search are: `python -m benchmarks.explaining`.

Each is set beside what one would do without StreetSense, and judged on data that it did not see.
"""

import argparse
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from PIL import Image
from scipy.spatial import KDTree
from sklearn.linear_model import RidgeCV
from sklearn.manifold import trustworthiness
from sklearn.metrics import average_precision_score, r2_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from xgboost import XGBRegressor

from benchmarks.measuring import print_rows
from streetsense.analysis.boosting import PRESETS
from streetsense.analysis.drivers import fit_drivers
from streetsense.analysis.features import explaining_columns
from streetsense.analysis.goals import Goal
from streetsense.analysis.likeness.layout import study_layout
from streetsense.analysis.priorities import worst_places
from streetsense.estimation.blocks import spatial_blocks
from streetsense.study.importing import plan_import, save_import
from streetsense.study.schema import StudyInfo
from streetsense.study.sites import sites_from_photos
from streetsense.study.store import Study, open_study
from streetsense.study.tables import load_table
from streetsense.study.writing import create_study
from streetsense.teaching.words import text_direction
from streetsense.vision.text import embed_texts
from tests.support.photo_sets import cached_features, photos_in
from tests.support.synthetic import smooth_fields, synthetic_photos

Rows = Iterator[list[object]]
DEMOS = ("boston", "linz")
# Words, and the class of the Stanford Background masks that they should find.
SEARCHES = {
    "water": "water",
    "mountains": "mountain",
    "grass": "grass",
    "trees": "tree",
    "buildings": "building",
}


def imported(data: Path, table: str, scratch: Path) -> Study:
    return save_import(
        plan_import(load_table(data / "tables" / f"{table}.csv")), scratch / table, overwrite=True
    )


def driver_accuracy(data: Path, scratch: Path) -> Rows:
    """R² on outer spatial folds, which none of the models uses for any choice."""
    for study, of in [(imported(data, "barcelona_shares", scratch), "score")] + [
        (open_study(d), "safe") for d in DEMOS
    ]:
        known = study.sites[of].notna().to_numpy()
        sites, xy = study.sites[known], study.xy[known]
        table, folds = sites[explaining_columns(sites, of=of)], spatial_blocks(xy, count=25) % 5
        guesses = np.empty((4, len(sites)))
        for fold in range(5):
            test, train = folds == fold, folds != fold
            for row, preset in enumerate(PRESETS):
                guesses[row, test] = fit_drivers(sites[train], xy[train], of=of, preset=preset).predict(
                    sites[test]
                )
            for row, peer in enumerate(
                (XGBRegressor(), make_pipeline(StandardScaler(), RidgeCV(np.logspace(0, 4, 9)))), 2
            ):
                guesses[row, test] = peer.fit(table[train], sites[of][train]).predict(table[test])
        stated = fit_drivers(sites, xy, of=of)
        yield [study.name, f"{len(sites):,}", stated.r2, *(r2_score(sites[of], guess) for guess in guesses)]


def false_drivers(runs: int = 100) -> Rows:
    """How often anything is claimed when the score and 20 features are unrelated patchy noise."""
    for sites in (400, 4000):
        shown = claimed = 0
        for seed in range(runs):
            rng = np.random.default_rng([sites, seed])
            xy = rng.uniform(0, 5000, (sites, 2))
            # Columns from one call share their waves, and so are truly, if weakly, related.
            noise = pd.DataFrame({str(column): smooth_fields(xy, 1, rng)[:, 0] for column in range(21)})
            drivers = fit_drivers(noise, xy, of="0")
            shown, claimed = shown + drivers.is_valid, claimed + bool(drivers.leading)
        yield [f"{sites:,}", f"{shown / runs:.0%}", f"{claimed / runs:.0%}"]


def priority_accuracy(data: Path, scratch: Path, splits: int = 10) -> Rows:
    """Rank with half of the sites, and see how the other half score within 100 m of the ten places."""
    for table in ("boston_streetscore", "place_pulse_1", "barcelona_shares"):
        study = imported(data, table, scratch)
        of = next(
            column for column in study.measures if any(word in column.lower() for word in ("score", "safe"))
        )
        sites = study.sites[[of]].dropna()
        xy, score = study.xy[sites.index], ((sites[of] - sites[of].median()) / sites[of].std()).to_numpy()
        found = []
        for seed in range(splits):
            seen = np.random.default_rng(seed).random(len(sites)) < 0.5
            ours = [place.sites[0] for place in worst_places(sites[seen], xy[seen], Goal(of, {of: 1}))]
            lowest, unseen = np.argsort(score[seen])[: len(ours)], KDTree(xy[~seen])
            around = (np.concatenate(unseen.query_ball_point(xy[seen][rows], 100)) for rows in (ours, lowest))
            found.append([pd.Series(score[~seen][near.astype(int)]).mean() for near in around])
        yield [table, *np.nanmean(found, axis=0).tolist()]


def layout_accuracy(data: Path, scratch: Path) -> Rows:
    """Trustworthiness at 15 neighbours, on 3,000 of the 11,454 Place Pulse embeddings."""
    import umap

    embeddings = np.load(data / "perception" / "place_pulse_2" / "embeddings.npy")
    photos = synthetic_photos(len(embeddings))
    info = StudyInfo("Layout", synthetic=True)
    study = create_study(
        scratch / "layout", info, sites=sites_from_photos(photos), photos=photos, embeddings=embeddings
    )
    vectors = embeddings.astype(np.float32)
    judged = np.random.default_rng(0).choice(len(vectors), 3000, replace=False)
    methods = {
        "StreetSense": lambda: study_layout(study).positions,
        "umap-learn, all photos": lambda: umap.UMAP(metric="cosine", compatibility_layout=True).fit_transform(
            vectors
        ),
    }
    for name, lay_out in methods.items():
        started = time.perf_counter()
        positions = lay_out()
        seconds = time.perf_counter() - started
        kept = trustworthiness(vectors[judged], positions[judged], n_neighbors=15, metric="cosine")
        yield [name, f"{kept:.3f}", f"{seconds:.1f}"]


def search_accuracy(data: Path) -> Rows:
    """A photo is right if people outlined the thing over a tenth of it."""
    folder = data / "segmentation" / "stanford_background"
    paths = photos_in(folder)
    embeddings, classes = cached_features(paths), pd.read_csv(folder / "classes.csv", index_col="name")["id"]
    masks: list[NDArray[np.uint8]] = [
        np.asarray(Image.open(folder / "masks" / f"{p.stem}.png")) for p in paths
    ]
    for words, name in SEARCHES.items():
        right = np.array([(mask == classes[name]).mean() > 0.1 for mask in masks])
        ours, bare = embeddings @ text_direction(words), embeddings @ embed_texts([words])[0]
        precisions = (average_precision_score(right, match) for match in (ours, bare))
        yield [words, right.mean(), *precisions, f"{right[np.argsort(-ours)[:12]].sum()} of 12"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=Path("../shared/data"))
    parser.add_argument("--only", choices=("drivers", "noise", "priorities", "layout", "search"))
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        data, scratch = arguments.data, Path(folder)
        tables = {
            "drivers": (
                "Drivers: R² on unseen blocks",
                ["Study", "Sites", "Stated", "Default", "Paper's preset", "XGBoost as it comes", "Ridge"],
                driver_accuracy(data, scratch),
            ),
            "noise": ("Drivers of pure noise", ["Sites", "Charts shown", "A driver named"], false_drivers()),
            "priorities": (
                "Priorities: unseen sites in the ten places, in standard deviations from the median",
                ["Table", "StreetSense", "Lowest sites"],
                priority_accuracy(data, scratch),
            ),
            "layout": ("Layout", ["Method", "Trustworthiness", "Seconds"], layout_accuracy(data, scratch)),
            "search": (
                "Search: average precision",
                ["Words", "Chance", "StreetSense", "The bare words", "Right on the first page"],
                search_accuracy(data),
            ),
        }
        for name, table in tables.items():
            if arguments.only in (None, name):
                print_rows(*table)


if __name__ == "__main__":
    main()
