"""Fit the screens for "tilted" and "not a street": python -m training.screen_probes."""

import numpy as np
from PIL import Image
from safetensors.numpy import save_file
from sklearn.linear_model import LogisticRegression

from streetsense.vision.frames import square_frame
from streetsense.vision.screen import PROBES
from training.augmenting import relit
from training.element_words import phrase_vectors
from training.head_features import arguments, encode
from training.head_photos import labelled_photos

STREETS = (
    *("a city street", "a residential street", "a road seen from a car", "a street at night", "a highway"),
    *("a building facade", "a house seen from the street", "a sidewalk", "a town square", "an alley"),
    *("a path in a park", "a country road", "a road tunnel", "a car park", "a snowy street", "a shop front"),
    *("a wall beside a road", "trees beside a road", "a Google Street View scene", "cars parked on a street"),
    *("a pedestrian street with people", "a bridge", "a building site", "a waterfront promenade"),
)
ELSEWHERE = (
    *("a living room", "a kitchen", "a bedroom", "an office", "a bathroom", "a restaurant interior"),
    *("a document", "a screenshot", "a map", "a chart", "a drawing", "a selfie", "a portrait of a person"),
    *("people indoors", "food on a table", "a pet", "an animal", "a close-up of an object", "a flower"),
    *("a blank surface", "random noise", "people playing sport", "the open sea", "a wild mountain landscape"),
    *("a sandy beach", "a satellite view", "toys", "a desk with a computer"),
)


def turned(image: Image.Image, degrees: float, *, crop_for: float) -> Image.Image:
    """The photo rotated, and cropped as closely as a turn of `crop_for` degrees needs to hide the corners."""
    width, height = image.size
    sine, cosine = abs(np.sin(np.radians(crop_for))), abs(np.cos(np.radians(crop_for)))
    keep = 1 / (cosine + sine * max(width / height, height / width))
    left, top = width * (1 - keep) / 2, height * (1 - keep) / 2
    return image.rotate(degrees, Image.Resampling.BICUBIC).crop((left, top, width - left, height - top))


def main() -> None:
    photos = [
        photo for photo in labelled_photos(arguments(__doc__).parse_args().data) if photo.split == "train"
    ]
    photos = [photo for row, photo in enumerate(photos) if photo.outline or row % 4 == 0]
    random = np.random.default_rng(0)
    embeddings, poses = [], []
    for photo in photos:
        image = Image.fromarray(relit(*photo.load(), random))
        pose = random.choice([1, 2, 3], p=[0.45, 0.35, 0.2])
        angle = random.choice([-1, 1]) * {1: random.uniform(15, 45), 2: 90, 3: 180}[pose]
        # The level copy is cropped alike, or the probe would learn the crop.
        level = turned(image, random.normal(0, 2), crop_for=angle) if random.random() < 0.5 else image
        tilted = turned(image, angle, crop_for=angle) if angle % 90 else image.rotate(angle, expand=True)
        embeddings += [encode(square_frame(view))["embedding"] for view in (level, tilted)]
        poses += [0, pose]
    probe = LogisticRegression(C=300, max_iter=1000).fit(embeddings, poses)
    weights = np.column_stack([probe.coef_, probe.intercept_])
    arrays = {
        # A row each for rolled, on its side and upside down, against level.
        "tilt": weights[1:] - weights[0],
        "streets": phrase_vectors(STREETS, ("a photo of {}.",)),
        "elsewhere": phrase_vectors(ELSEWHERE, ("a photo of {}.",)),
    }
    save_file({name: np.ascontiguousarray(array, np.float32) for name, array in arrays.items()}, PROBES)


if __name__ == "__main__":
    main()
