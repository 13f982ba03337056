"""Telling a panorama from a wide photo, and cutting it into level, ordinary views."""

import functools

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import Image

from streetsense.imagery.photos import Photo
from streetsense.imagery.sphere import PANORAMA_ASPECT, Sphere, level_band, turns_of

_VIEW_ASPECT = 4 / 3
# A flatter strip does not reach the top and bottom of a view 90 degrees wide.
_FLATTEST = 4.8
# Up to this many degrees of missing sky or road are filled from the frame's edge, so that a view's shares
# compare with a whole sphere's. Beyond that the view is cut short.
_MOST_FILLED = 15
# A panorama's two edges have texture that correlates this well, greys that differ by at most this share of
# what opposite columns do, and this much contrast, as a standard deviation out of 255.
_LEAST_CORRELATION = 0.5
_MOST_SEAM = 0.35
_LEAST_CONTRAST = 4


def is_panorama(photo: Photo) -> bool:
    """Whether the frame is cut into views. Its shape cannot say: many flat photos are 2:1 too."""
    if photo.recorded.sphere:
        return bool(turns_of(photo.recorded.sphere))
    aspect = photo.image.width / photo.image.height
    return PANORAMA_ASPECT <= aspect <= _FLATTEST and _edges_join(photo.image)


def _edges_join(image: Image.Image) -> bool:
    """Whether the left edge continues the right one far better than unrelated columns do."""
    small = np.asarray(image.convert("L").resize((512, 128), Image.Resampling.BOX))
    grey = small.astype(np.float32)
    # Changes down each column, since any two columns of a street share bright sky above dark ground.
    texture = np.diff(grey, axis=0)
    left, right = texture[:, 0], texture[:, -1]
    energy = np.sqrt((left @ left) * (right @ right))
    alike = left @ right > _LEAST_CORRELATION * energy
    seam = np.abs(grey[:, 0] - grey[:, -1]).mean()
    apart = np.abs(grey[:, :256] - grey[:, 256:]).mean()
    # A plain frame round a flat photo joins as well, with nothing in it.
    has_content = min(grey[8:-8, 0].std(), grey[8:-8, -1].std()) > _LEAST_CONTRAST
    return bool(alike and seam < _MOST_SEAM * apart and has_content and not is_fisheye(small))


def is_fisheye(grey: np.ndarray) -> bool:
    """Whether the picture is one lit disc on black, or the two that a 360 camera records before stitching."""
    lit = grey[::4, ::4] > 30
    for rows, columns in ((1, 1), (1, 2), (2, 1)):
        down, right = (
            (np.arange(size) + 0.5) * discs / size % 1 * 2 - 1
            for size, discs in zip(lit.shape, (rows, columns), strict=True)
        )
        radius = np.hypot(down[:, None], right)
        if lit[radius > 1.1].mean() < 0.03 and lit[radius < 0.9].mean() > 0.6:
            return True
    return False


def cut_view(photo: Photo, turn: int) -> Image.Image:
    """The level, 90-degree perspective view that faces `turn` degrees clockwise from the frame's centre.

    An archive for others holds each view as a flat picture, which is returned as it is.
    """
    if not photo.recorded.sphere and photo.image.width / photo.image.height < PANORAMA_ASPECT:
        return photo.image
    sphere = photo.recorded.sphere or level_band(photo.image.size)
    columns, rows = _sampling_grid(photo.image.size, sphere, turn)
    return Image.fromarray(
        cv2.remap(np.asarray(photo.image), columns, rows, cv2.INTER_LINEAR, borderMode=cv2.BORDER_WRAP)
    )


@functools.lru_cache(maxsize=8)
def _sampling_grid(
    size: tuple[int, int], sphere: Sphere, turn: int
) -> tuple[NDArray[np.float32], NDArray[np.float32]]:
    width, height = size
    view_width = round(2 * width / np.radians(sphere.across))
    view_height = round(view_width / _VIEW_ASPECT)
    across, down = (
        (np.arange(n, dtype=np.float32) - (n - 1) / 2) * 2 / view_width for n in (view_width, view_height)
    )
    rise = -np.degrees(np.arctan(down))
    down = down[(rise < max(sphere.top, 0) + _MOST_FILLED) & (rise > min(sphere.bottom, 0) - _MOST_FILLED)]
    # Photo Sphere's axes are right, ahead and up. Its pose is a roll, then a pitch, then a heading.
    to_frame = _rotation(1, -sphere.roll) @ _rotation(0, -sphere.pitch) @ _rotation(2, -sphere.centre - turn)
    right, ahead, up = (x * across + y - z * down[:, None] for x, y, z in to_frame)
    bearing = (np.degrees(np.arctan2(right, ahead)) - sphere.centre + 180) % 360 - 180
    level = np.maximum(np.hypot(right, ahead), 1e-6)
    elevation = np.degrees(up / level if sphere.is_cylinder else np.arctan2(up, level))
    columns = (bearing / sphere.across + 0.5) * width - 0.5
    rows = (sphere.top - elevation) / (sphere.top - sphere.bottom) * height - 0.5
    if sphere.across < 360:
        columns = columns.clip(0, width - 1)
    return columns.astype(np.float32), rows.clip(0, height - 1).astype(np.float32)


def _rotation(axis: int, degrees: float) -> NDArray[np.float32]:
    return cv2.Rodrigues(np.radians(degrees) * np.eye(3)[axis])[0].astype(np.float32)


def views_of(photo: Photo) -> dict[int | None, Image.Image]:
    """A panorama's views by their turn, four if it goes all the way round; an ordinary photo under None."""
    if is_panorama(photo):
        return {turn: cut_view(photo, turn) for turn in turns_of(photo.recorded.sphere or Sphere())}
    return {None: photo.image}
