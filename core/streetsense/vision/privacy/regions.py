"""Which parts of a picture show a head or may show a number plate, and blurring them."""

import threading
from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageOps

from streetsense.system.progress import Progress, silent
from streetsense.vision.model.compiled import NETWORK_FILE, compiled_folder
from streetsense.vision.model.identity import DETECTOR_SIZE
from streetsense.vision.model.runtime import CpuNetwork
from streetsense.vision.privacy.lettering import lettering

# Rows of left, top, right and bottom, as shares of the picture's width and height.
Boxes = NDArray[np.float64]
# Boxes with one more column: the side of the cells into which each is averaged, as a share of the height.
Regions = NDArray[np.float64]
REGION_COLUMNS = 5

# The longest side of any picture that others get. What is too small to read at this size is not blurred.
SHARED_SIDE = 800

# Classes are COCO's.
_PERSON = 1
# For a car, a motorcycle, a bus and a van or truck: its class, its usual height in metres, and the share
# of that height below which its plates are.
_VEHICLES = ((3, 1.5, 0.3), (4, 1.2, 0.2), (6, 3.3, 0.55), (8, 1.9, 0.3))
# Low, since a blurred bollard costs little. `benchmarks.blurring` names the frames they were chosen on.
_PERSON_FROM = 0.15
_VEHICLE_FROM = 0.5
# A guess under this share of the frame's height is less sure, and costs even less, so it counts sooner
# if it is upright: at most this wide for its height.
_SMALL = 0.25
_SMALL_PERSON_FROM = 0.03
_UPRIGHT = 0.6
# Room for a box that is a little out, as shares of the person's height.
_ABOVE_HEAD = 0.15
_BESIDE_HEAD = 0.02
# A dark head often merges with its background, and the box starts at the shoulders. So this share of the
# frame's height is added above, up to this share of the person's.
_FOR_LOST_HEAD = 0.02
_MOST_FOR_LOST_HEAD = 0.3
# How far down a person's box the head may reach, by the box's width over its height. A narrow box holds
# somebody standing. A squat one holds somebody who sits or stoops, or only their head and shoulders.
_BOX_SHAPES = (0.45, 0.9)
_HEAD_DEPTHS = (0.27, 1.0)
# A less likely guess is taken to stand: its shape says little.
_SHAPE_FROM = 0.5
# A box that reaches this far down is cut off by the frame, and its head may take this much of it.
_FRAME_FOOT = 0.98
_CUT_OFF_DEPTH = 0.5
# A plate's letters are about 8 cm tall, so on a smaller scale than this they are under three pixels.
_LEGIBLE_PIXELS_A_METRE = 36
# One that spans the frame is the camera's own, whose box may take in all that its windscreen shows.
_OWN_WIDTH = 0.95
# Services print their credit below this share of the frame.
_CREDIT_BELOW = 0.96
# What is left of a person's top: this many cells from top to bottom, so about one for a head.
_CELLS = 3
# On a vehicle, a cell is twice as tall as a plate's letters and three of them wide. The vehicle keeps its
# shape.
_VEHICLE_CELL_METRES = 0.16
_SMALLEST_CELL_PIXELS = 4

# A dark picture is lightened until its middle grey is this share of white, by a gamma of at least this.
_MIDDLE_GREY = 0.45
_LEAST_GAMMA = 0.4

_loading = threading.Lock()
_networks: list[CpuNetwork] = []


def load_detector(*, progress: Progress = silent) -> CpuNetwork:
    """The process's detector. The first use on a computer downloads and converts it."""
    with _loading:
        if not _networks:
            folder = compiled_folder("detector", progress=progress)
            _networks.append(CpuNetwork(folder / NETWORK_FILE, aim="LATENCY", may_round=True))
        return _networks[0]


def detect(image: Image.Image, *, progress: Progress = silent) -> tuple[NDArray[np.float32], Boxes]:
    """The detector's guesses about an RGB picture: the probability of each class, and a box."""
    # Its misses are erratic, so a second look, in a mirror and a better light, finds many of them.
    classes, boxes = _look(image, progress)
    more, mirrored = _look(ImageOps.mirror(_lightened(image)), progress)
    mirrored[:, [0, 2]] = 1 - mirrored[:, [2, 0]]
    return np.vstack([classes, more]), np.vstack([boxes, mirrored])


def _lightened(image: Image.Image) -> Image.Image:
    middle = np.clip(np.median(np.asarray(image.convert("L"))) / 255, 0.01, _MIDDLE_GREY)
    gamma = max(np.log(_MIDDLE_GREY) / np.log(middle), _LEAST_GAMMA)
    return image.point(lambda level: 255 * (level / 255) ** gamma)


def _look(image: Image.Image, progress: Progress) -> tuple[NDArray[np.float32], Boxes]:
    fitted = ImageOps.contain(image, DETECTOR_SIZE)
    frame = Image.new("RGB", DETECTOR_SIZE, (124, 116, 104))  # zero, to the network
    frame.paste(fitted)
    outputs = load_detector(progress=progress)({"pixels": np.asarray(frame)[None]})
    centres, sizes = outputs["boxes"][0].reshape(-1, 2, 2).swapaxes(0, 1) * DETECTOR_SIZE / fitted.size
    return outputs["classes"][0], np.hstack([centres - sizes / 2, centres + sizes / 2])


def private_regions(classes: NDArray[np.float32], boxes: Boxes, image: Image.Image) -> Regions:
    """What to blur in a picture, given the guesses of `detect`."""
    return np.vstack([_heads(classes, boxes, image.size), *_plates(classes, boxes, image)]).clip(0, 1)


def _heads(classes: NDArray[np.float32], boxes: Boxes, size: tuple[int, int]) -> Regions:
    left, top, right, bottom = boxes.T
    heights = bottom - top
    aspect = size[0] / size[1]
    shapes = aspect * (right - left) / heights
    is_small_figure = (heights < _SMALL) & (shapes <= _UPRIGHT)
    is_person = classes[:, _PERSON] >= np.where(is_small_figure, _SMALL_PERSON_FROM, _PERSON_FROM)
    depths = np.interp(np.where(classes[:, _PERSON] >= _SHAPE_FROM, shapes, 0), _BOX_SHAPES, _HEAD_DEPTHS)
    depths = np.where(bottom > _FRAME_FOOT, depths.clip(min=_CUT_OFF_DEPTH), depths)
    above = _ABOVE_HEAD * heights + np.minimum(_FOR_LOST_HEAD, _MOST_FOR_LOST_HEAD * heights)
    beside = _BESIDE_HEAD * heights / aspect
    chins = top + depths * heights
    cells = (chins - top + above) / _CELLS
    return np.column_stack([left - beside, top - above, right + beside, chins, cells])[is_person]


def _plates(classes: NDArray[np.float32], boxes: Boxes, image: Image.Image) -> Iterator[Regions]:
    chances = classes[:, [kind for kind, _, _ in _VEHICLES]]
    shrinking = SHARED_SIDE / max(image.size)
    for guess in np.flatnonzero(chances.sum(axis=1) >= _VEHICLE_FROM):
        left, top, right, bottom = boxes[guess].clip(0, 1)
        _, metres, plates_below = _VEHICLES[chances[guess].argmax()]
        pixels_a_metre = (bottom - top) * image.height / metres
        waist = top + plates_below * (bottom - top)
        foot = min(bottom, _CREDIT_BELOW)
        is_legible = pixels_a_metre * shrinking >= _LEGIBLE_PIXELS_A_METRE
        if is_legible and waist < foot and 0 < right - left < _OWN_WIDTH:
            found = lettering(image, np.array([left, waist, right, foot]), pixels_a_metre)
            cell = _VEHICLE_CELL_METRES * pixels_a_metre / image.height
            yield np.column_stack([found, np.full(len(found), cell)])


def cover(regions: Regions, size: tuple[int, int]) -> NDArray[np.bool_]:
    """Which pixels of a picture of this width and height the regions take in, even in part."""
    edges = regions[:, :4] * (*size, *size)
    whole = np.hstack([np.floor(edges[:, :2]), np.ceil(edges[:, 2:])]).astype(int)
    covered = np.zeros(size[::-1], bool)
    for left, top, right, bottom in whole.tolist():
        covered[top:bottom, left:right] = True
    return covered


def blurred(image: Image.Image, regions: Regions) -> Image.Image:
    """A copy within `SHARED_SIDE`, each region averaged into its cells, which no sharpening can undo."""
    result = image.copy()
    result.thumbnail((SHARED_SIDE, SHARED_SIDE))
    # The strips on one vehicle share a size of cell, and are averaged together.
    for side in np.unique(regions[:, -1]):
        mask = Image.fromarray(cover(regions[regions[:, -1] == side], result.size))
        if box := mask.getbbox():
            part = result.crop(box)
            cell = max(_SMALLEST_CELL_PIXELS, side * result.height)
            cells = part.resize([max(1, round(edge / cell)) for edge in part.size], Image.Resampling.BOX)
            result.paste(cells.resize(part.size, Image.Resampling.BICUBIC), box, mask.crop(box))
    return result
