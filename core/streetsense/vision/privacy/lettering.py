"""Where on a vehicle there may be a number plate: wherever upright strokes lie close together.

It errs towards blurring, so grilles, wheels and signwriting count too. Bodywork and the ground do not.
"""

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import Image

# Each vehicle is looked at on this scale, which makes a European plate about 44 pixels by 10.
_PIXELS_A_METRE = 85
# Two or three letters, in those pixels, and then the room left round what is found.
_WINDOW = (13, 5)
_MARGIN = (17, 11)
# Contrast is measured in logarithms, so that shade changes nothing. This keeps the noise of black out.
_DARKEST = 24
# The least mean rise from one pixel to the next, and the least mean fall, in a window with letters.
# Dirty plates at dusk pass this, and not twice as much.
_LEAST_STROKES = 0.014
# What is found is covered by level strips this high, since one box round it all would hide half a vehicle.
_STRIP = 4


def lettering(image: Image.Image, part: NDArray[np.float64], pixels_a_metre: float) -> NDArray[np.float64]:
    """Boxes round the lettering in a `part` of a picture. Both are in shares of its width and height."""
    edges = part * (*image.size, *image.size)
    size = (edges[2:] - edges[:2]) * _PIXELS_A_METRE / pixels_a_metre
    width, height = np.ceil(size).astype(int).tolist()
    grey = image.convert("L").resize((width, height), Image.Resampling.LANCZOS, tuple(edges))
    light = np.log(np.asarray(grey, np.float32) + _DARKEST)
    steps = np.diff(light, axis=1, prepend=light[:, :1])
    # One edge only rises or falls. A stroke does both.
    strokes = np.minimum(cv2.blur(steps.clip(min=0), _WINDOW), cv2.blur((-steps).clip(min=0), _WINDOW))
    found = cv2.dilate((strokes >= _LEAST_STROKES).astype(np.uint8), np.ones(_MARGIN[::-1], np.uint8))
    tops = np.arange(0, height, _STRIP)
    changes = np.diff(np.maximum.reduceat(found, tops).astype(int), axis=1, prepend=0, append=0)
    strips, lefts = np.nonzero(changes > 0)
    _, rights = np.nonzero(changes < 0)
    runs = np.column_stack([lefts, tops[strips], rights, np.minimum(tops[strips] + _STRIP, height)])
    return np.tile(part[:2], 2) + runs * np.tile((part[2:] - part[:2]) / (width, height), 2)
