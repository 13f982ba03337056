"""Features of the research photos, computed once and kept in the cache for every score benchmark."""

import hashlib
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from streetsense.atomic import replacing
from streetsense.folders import cache
from streetsense.perception.features import CLIP, features_of, file_images


def photos_in(folder: Path) -> list[Path]:
    return sorted((folder / "images").iterdir())


def cached_features(paths: Sequence[Path], kind: str = CLIP) -> np.ndarray:
    """A row a photo. Delete the cache's `benchmarks` folder after changing an encoder."""
    names = "\n".join("/".join(path.parts[-3:]) for path in paths)
    file = cache() / "benchmarks" / f"{kind}-{hashlib.sha256(names.encode()).hexdigest()[:12]}.npy"
    if not file.is_file():
        with replacing(file) as draft:
            np.save(draft, features_of(kind, file_images(paths), len(paths)))
    return np.load(file)
