"""Whether two photos show one scene, by the details that both have in the same arrangement.

Streets look alike to CLIP, so likeness is no evidence. This is RootSIFT (Arandjelović and Zisserman 2012)
with geometric verification. `benchmarks.same_place` says how often it is right.
"""

from dataclasses import dataclass

import cv2
import numpy as np
from PIL import Image, ImageOps

from streetsense.measures.elements import ELEMENTS

# Distances below are in pixels of a picture whose longest side is this.
_SIDE = 400
# Half of SIFT's usual contrast, for facades in shade.
_MOST_POINTS = 1200
_LEAST_CONTRAST = 0.02
# Clouds and traffic travel with the camera, and roads all have the same markings. So details are taken
# only from the rest of the class map, widened by a cell for the skyline.
_PASSING = ("sky", "road", "car", "truck_or_bus", "two_wheeler", "person")
_LASTING = [number for number, name in enumerate(ELEMENTS) if name not in _PASSING]
# Below this share of the frame are the camera's own bonnet and a service's logo.
_UPPER_PART = 0.8
# A few metres' walk moves near and far details differently, so one zoom and shift fits them only loosely.
_TOLERANCE = 10
_MOST_LOG_SCALE_ERROR = 0.4
# Matches are counted by the squares that hold any, so that one road sign cannot speak for a street.
_SQUARE = 16
# What has not moved may be a windscreen or a date stamp, so it counts only if it fills much of the frame.
_UNMOVED = 3
_LEAST_MOVED_SQUARES = 10
_LEAST_SQUARES = 50
_FEWEST_TO_FIT = 4


@dataclass(frozen=True)
class Details:
    """A row for each of a photo's SIFT points: its x, y and size, and its descriptor, of unit length."""

    points: np.ndarray
    descriptors: np.ndarray


def details_of(image: Image.Image, class_map: np.ndarray) -> Details:
    small = ImageOps.contain(image.convert("L"), (_SIDE, _SIDE), Image.Resampling.LANCZOS)
    grey = cv2.createCLAHE(clipLimit=2, tileGridSize=(4, 4)).apply(np.asarray(small))
    lasting = cv2.dilate(np.isin(class_map, _LASTING).astype(np.uint8), np.ones((3, 3), np.uint8))
    mask = cv2.resize(lasting, small.size, interpolation=cv2.INTER_NEAREST)
    mask[int(_UPPER_PART * len(mask)) :] = 0
    sift = cv2.SIFT.create(_MOST_POINTS, contrastThreshold=_LEAST_CONTRAST)
    # Street photos are upright, and a descriptor that does not turn with its detail tells more apart.
    upright = {point.pt: point for point in sift.detect(grey, mask)}
    for point in upright.values():
        point.angle = 0
    if not upright:
        return Details(np.empty((0, 3)), np.empty((0, sift.descriptorSize())))
    points, histograms = sift.compute(grey, list(upright.values()))
    return Details(
        np.array([(*point.pt, point.size) for point in points], np.float32),
        np.sqrt(histograms / histograms.sum(axis=1, keepdims=True).clip(min=1)),
    )


def show_one_scene(first: Details, second: Details) -> bool:
    """False means only that the pictures do not prove it."""
    if not (len(first.points) and len(second.points)):
        return False
    likeness = first.descriptors @ second.descriptors.T
    nearest = likeness.argmax(axis=1)
    is_mutual = likeness.argmax(axis=0)[nearest] == np.arange(len(nearest))
    here, there = first.points[is_mutual], second.points[nearest[is_mutual]]
    has_moved = np.linalg.norm((there - here)[:, :2], axis=1) > _UNMOVED
    return (
        _agreeing_squares(here[has_moved], there[has_moved]) >= _LEAST_MOVED_SQUARES
        or _agreeing_squares(here, there) >= _LEAST_SQUARES
    )


def _agreeing_squares(here: np.ndarray, there: np.ndarray) -> int:
    """How many squares hold a match that fits the one zoom, turn and shift that most of them fit."""
    if len(here) < _FEWEST_TO_FIT:
        return 0
    transform, fits = cv2.estimateAffinePartial2D(
        here[:, :2].copy(), there[:, :2].copy(), ransacReprojThreshold=_TOLERANCE
    )
    if transform is None or not (zoom := np.linalg.norm(transform[:, 0])):
        return 0
    has_size = np.abs(np.log(there[:, 2] / here[:, 2] / zoom)) < _MOST_LOG_SCALE_ERROR
    return len(np.unique(here[(fits[:, 0] > 0) & has_size, :2] // _SQUARE, axis=0))
