"""Colour and texture. Every photo is measured on the same 224 by 224 frame, so its resolution does not count.

Each function takes the frame, in grey or RGB bytes, and a boolean mask of the pixels that show the street.
"""

import cv2
import numpy as np

BOX_SIZES = (2, 4, 8, 16, 32)


def _entropy_bits(values: np.ndarray) -> float:
    counts = np.bincount(values)
    chances = counts[counts > 0] / len(values)
    return float((chances * np.log2(1 / chances)).sum())


def ve(grey: np.ndarray, visible: np.ndarray) -> float:
    """Visual entropy, -sum(p log2 p) / 8 over the 256 grey levels: 0 for one level, 1 for all alike."""
    return _entropy_bits(grey[visible]) / 8


def contrast(grey: np.ndarray, visible: np.ndarray) -> float:
    """The standard deviation of grey over its largest possible value, 127.5: 1 for half black, half white."""
    return float(grey[visible].std() / 127.5)


def fractal_dimension(grey: np.ndarray, visible: np.ndarray) -> float:
    """The slope of log(boxes that hold a Canny edge) on log(1 / box size): 1 for a line, 2 for dense texture.

    NaN where there is no edge.
    """
    boxes = (cv2.Canny(grey, 50, 150) > 0) & visible
    if not boxes.any():
        return np.nan
    counts = []
    for _ in BOX_SIZES:
        boxes = boxes[::2, ::2] | boxes[::2, 1::2] | boxes[1::2, ::2] | boxes[1::2, 1::2]
        counts.append(np.count_nonzero(boxes))
    return float(np.clip(-np.polyfit(np.log(BOX_SIZES), np.log(counts), 1)[0], 0, 2))


def symmetry(grey: np.ndarray, visible: np.ndarray) -> float:
    """The most that 1 - sqrt(1 - sum(sqrt(p q))) reaches over splits from W/4 to 3W/4, from 0 to 1.

    p and q are the grey histograms left and right of the split, and the root is Bhattacharyya's distance.
    """
    width = grey.shape[1]
    cells = (np.arange(0, width * 256, 256) + grey)[visible]
    columns = np.bincount(cells, minlength=width * 256).reshape(width, 256).astype(np.float64)
    # An integral image sums down the rows many times as fast as `cumsum`.
    sums = np.diff(cv2.integral(columns), axis=1)
    left = sums[width // 4 : 3 * width // 4 + 1]
    right = sums[-1] - left
    overlap = np.sqrt(left * right).sum(1) / np.sqrt(np.maximum(left.sum(1) * right.sum(1), 1))
    return float(1 - np.sqrt(max(1 - overlap.max(), 0)))


def colour_diversity(frame: np.ndarray, visible: np.ndarray) -> float:
    """The entropy of 512 colours, eight levels a channel, over its largest possible value of 9 bits."""
    levels = (frame >> 5).astype(np.uint16)
    return _entropy_bits((levels[..., 0] << 6 | levels[..., 1] << 3 | levels[..., 2])[visible]) / 9


def warmth(frame: np.ndarray, visible: np.ndarray) -> float:
    """The share of warm pixels less the share of cool ones, from -1 to 1.

    Warm hues run from 330 through red to 75 degrees, and cool ones from 150 to 270. Greens, purples and
    pixels whose channels differ by under 16 levels are neither.
    """
    red, green, blue = cv2.split(frame)
    chroma = np.maximum(np.maximum(red, green), blue) - np.minimum(np.minimum(red, green), blue)
    hues = 2 * cv2.cvtColor(frame, cv2.COLOR_RGB2HSV)[..., 0][visible & (chroma >= 16)].astype(int)
    warm = (hues >= 330) | (hues <= 75)
    cool = (hues >= 150) & (hues <= 270)
    return float((warm.sum() - cool.sum()) / visible.sum())


def low_level_features(frame: np.ndarray, visible: np.ndarray) -> dict[str, float]:
    """All of the above by column name; NaN if nothing is visible."""
    grey = cv2.cvtColor(frame, cv2.COLOR_RGB2GRAY)
    inputs = dict.fromkeys((ve, fractal_dimension, symmetry, contrast), grey) | {
        colour_diversity: frame,
        warmth: frame,
    }
    return {f.__name__: f(pixels, visible) if visible.any() else np.nan for f, pixels in inputs.items()}
