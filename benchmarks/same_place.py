"""How many pairs of photos pass as one scene, by their pictures alone: python -m benchmarks.same_place.

The settings were chosen on three fifths of London's corridors, on Linz and on Salzburg. These are the others.
"""

import functools
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
from PIL import Image

from benchmarks.measuring import print_rows
from streetsense.geo.projection import to_metres
from streetsense.vision.analyser import load_analyser
from streetsense.vision.matching import Details, details_of, show_one_scene
from training.revisits import read_london

DATA = Path(__file__).parents[2] / "shared" / "data"
FIRST_TEST_FOLD, MOST_PAIRS, APART_METRES = 3, 200, 200
MOST_PHOTOS = 80


def far_apart(photos: pd.DataFrame) -> np.ndarray:
    """Random pairs of rows, taken out of sight of each other."""
    pairs = np.random.default_rng(0).integers(len(photos), size=(100 * MOST_PAIRS, 2))
    first, second = to_metres(photos["lon"], photos["lat"])[pairs.T]
    return pairs[np.linalg.norm(first - second, axis=1) > APART_METRES]


def kinds_of_pair() -> Iterator[tuple[str, pd.Series, np.ndarray]]:
    """A name, the photos' paths, and pairs of their rows."""
    london = read_london(DATA, "london")
    london = london.only((london.photos["fold"] >= FIRST_TEST_FOLD).to_numpy())
    files, apart = DATA / "cities" / "london" / london.photos["file"], far_apart(london.photos)
    is_one_drive = np.equal(*london.photos["sequence"].to_numpy()[apart].T)
    yield "London, revisits", files, london.revisits()
    yield "London, other streets", files, apart[~is_one_drive]
    yield "London, further along one outing", files, apart[is_one_drive]
    for name, city in (("Boston", "boston"), ("New York", "new_york")):
        photos = pd.read_csv(DATA / "cities" / city / "manifest.csv").sample(MOST_PHOTOS, random_state=0)
        yield f"{name}, other streets", DATA / "cities" / city / photos["file"], far_apart(photos)
    for city in ("cambridge", "hangzhou"):
        photos = pd.read_csv(DATA / "four_headings" / city / "manifest.csv")
        opposite = photos.groupby(["point_id", photos["heading"] % 180]).indices.values()
        files = DATA / "four_headings" / city / photos["file"]
        yield f"{city.title()}, opposite views", files, np.array([*opposite])


@functools.cache
def details(path: Path) -> Details:
    image = Image.open(path).convert("RGB")
    return details_of(image, load_analyser().read([image])[0].class_map)


def main() -> None:
    rows = []
    for name, files, pairs in kinds_of_pair():
        drawn = files.to_numpy()[np.random.default_rng(0).permutation(pairs)[:MOST_PAIRS]]
        passed = [show_one_scene(details(first), details(second)) for first, second in drawn]
        rows.append((name, len(passed), f"{np.mean(passed):.1%}"))
    print_rows("Taken for one scene", ("Pairs", "Number", "Passed"), rows)


if __name__ == "__main__":
    main()
