"""Embed pairs of photos of unchanged streets, to judge before and after: `python -m training.retakes`.

Two thirds are a street photo and a copy as another camera might have taken it. The rest are real frames of a
drive through Cambridge, a second apart, between which the traffic has moved too.
"""

import argparse
import io
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd
from PIL import Image, ImageEnhance

from streetsense.perception.features import CLIP, features_of, file_images
from streetsense.perception.scoring import RETAKES_FILE

ALTERED_PAIRS, DRIVE_PAIRS = 200, 100


def retaken(image: Image.Image, rng: np.random.Generator) -> Image.Image:
    """Tilted, framed, exposed and compressed a little differently."""
    kept = rng.uniform(0.78, 0.95)
    left, top = rng.uniform(0.2, 0.8, 2) * (1 - kept) * image.size
    box = (left, top, left + kept * image.width, top + kept * image.height)
    image = image.rotate(rng.uniform(-2, 2), Image.Resampling.BICUBIC).crop(box)
    for enhancer in (ImageEnhance.Brightness, ImageEnhance.Color, ImageEnhance.Contrast):
        image = enhancer(image).enhance(rng.uniform(0.8, 1.2))
    saved = io.BytesIO()
    image.save(saved, "JPEG", quality=int(rng.integers(40, 95)))
    return Image.open(saved).convert("RGB")


def drive_pairs(data: Path, sequences: Sequence[str]) -> list[tuple[Path, Path]]:
    """CamVid's neighbouring frames, 30 frames (a second) apart."""
    folder = data / "segmentation" / "camvid"
    frames = pd.read_csv(folder / "splits.csv").query("sequence in @sequences")
    numbered = {
        (row.sequence, int(row.stem.rpartition("_")[2].lstrip("f"))): row.stem for row in frames.itertuples()
    }
    paths = {path.stem: path for path in (folder / "images").iterdir()}
    return [
        (paths[stem], paths[numbered[sequence, number + 30]])
        for (sequence, number), stem in sorted(numbered.items())
        if (sequence, number + 30) in numbered
    ]


def embed_pairs(pairs: Sequence[tuple[Image.Image, Image.Image]]) -> np.ndarray:
    """An array of shape (2, pairs, 512)."""
    return np.stack([features_of(CLIP, side.__getitem__, len(side)) for side in zip(*pairs, strict=True)])


def opened(path: Path) -> Image.Image:
    return file_images([path])(0)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=Path("../shared/data"))
    data, rng = parser.parse_args().data, np.random.default_rng(0)
    # New York, Linz and the other drives are left for the benchmark.
    streets = sorted(
        path for city in ("boston", "salzburg") for path in (data / "cities" / city / "images").iterdir()
    )
    originals = [opened(streets[row]) for row in rng.choice(len(streets), ALTERED_PAIRS, replace=False)]
    drives = drive_pairs(data, ("0001TP", "0016E5"))
    pairs = [(image, retaken(image, rng)) for image in originals]
    pairs += [
        (opened(drives[row][0]), opened(drives[row][1]))
        for row in rng.choice(len(drives), DRIVE_PAIRS, replace=False)
    ]
    np.save(RETAKES_FILE, embed_pairs(pairs))


if __name__ == "__main__":
    main()
