"""The three descriptions of a photo that scorers learn from: CLIP's, ResNet-50's and Gist."""

import math
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
from PIL import Image

from streetsense.errors import InputError
from streetsense.imagery.photos import UnreadablePhotoError, open_photo
from streetsense.perception.neighbours import row_blocks
from streetsense.system.progress import Progress, silent
from streetsense.system.threads import in_threads

CLIP = "clip"
RESNET = "resnet"
GIST = "gist"
SHORTEST_SIDE = 224
_BATCH = 4

# Gives the photo in a row, so that only a few are in memory at once.
ImageAt = Callable[[int], Image.Image]
Describer = Callable[[Sequence[Image.Image]], np.ndarray]


def file_images(paths: Sequence[Path], turns: Sequence[float] | None = None) -> ImageAt:
    """Opens photo files. A turn that is not NaN picks that view of a panorama."""

    def image_at(row: int) -> Image.Image:
        try:
            photo = open_photo(paths[row], shortest_side=SHORTEST_SIDE)
        except UnreadablePhotoError as error:
            raise InputError(f"{paths[row].name} cannot be used, as {error}.") from error
        if turns is None or math.isnan(turns[row]):
            return photo.image
        from streetsense.imagery.panorama import cut_view

        return cut_view(photo, int(turns[row]))

    return image_at


def features_of(kind: str, image_at: ImageAt, count: int, *, progress: Progress = silent) -> np.ndarray:
    """A row of features for each of `count` photos."""
    describe = describer(kind, progress=progress)
    blocks = []
    batches = (range(count)[rows] for rows in row_blocks(count, _BATCH))
    for block in in_threads(lambda rows: describe([image_at(row) for row in rows]), batches):
        blocks.append(block)
        done = min(count, len(blocks) * _BATCH)
        progress(done / count, f"Reading photos, {done:,} of {count:,}")
    return np.concatenate(blocks)


def describer(kind: str, *, progress: Progress = silent) -> Describer:
    """The function from a few RGB images to their features of this kind."""
    if kind == GIST:
        from streetsense.vision.gist import gist

        return lambda images: np.stack([gist(image) for image in images])
    if kind == RESNET:
        from streetsense.vision.resnet import load_resnet

        return load_resnet(progress=progress)
    from streetsense.vision.analyser import load_analyser

    analyser = load_analyser(progress=progress)
    return lambda images: np.stack([reading.embedding for reading in analyser.read(images)]).astype(
        np.float16
    )
