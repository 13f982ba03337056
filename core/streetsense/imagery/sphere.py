"""Which part of the sphere a panorama shows and how it was held, from Photo Sphere (GPano) metadata."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace

# A frame at least this wide for its height may be a 360 panorama.
PANORAMA_ASPECT = 1.98
VIEW_DEGREES = 90


@dataclass(frozen=True, kw_only=True)
class Sphere:
    """A panorama's frame in degrees, so that it holds for a copy of any size."""

    across: float = 360
    # The frame's edges, above the horizon. A cylinder's are heights on it, in degrees of its circumference.
    top: float = 90
    bottom: float = -90
    # How far the frame's centre lies clockwise of the whole sphere's, which is what the pose describes.
    centre: float = 0
    pitch: float = 0
    roll: float = 0
    is_cylinder: bool = False


def level_band(size: tuple[int, int]) -> Sphere:
    """What a frame that goes all the way round is taken for, if it does not say."""
    half = min(90, 180 * size[1] / size[0])
    return Sphere(top=half, bottom=-half)


def declared_sphere(tags: Mapping[str, float], projection: str, size: tuple[int, int]) -> Sphere | None:
    """The frame that the numeric GPano `tags` describe; None if they are absent or do not fit the picture."""
    is_cylinder = projection == "cylindrical"
    if projection not in ("equirectangular", "cylindrical", ""):
        return None
    aspect = size[0] / size[1]
    width = tags.get("CroppedAreaImageWidthPixels", size[0])
    height = tags.get("CroppedAreaImageHeightPixels", size[1])
    if (full_width := tags.get("FullPanoWidthPixels", 0)) <= 0:
        # Phones declare partial sweeps equirectangular as well, but only a whole sphere is 2:1.
        is_whole = projection == "equirectangular" and PANORAMA_ASPECT <= aspect < 2.02
        return posed(Sphere(), tags) if is_whole else None
    # A scaled copy keeps its shape. One that an editor cropped, leaving the tags as they were, does not.
    if min(width, height) <= 0 or width > 1.01 * full_width or abs(width / height / aspect - 1) > 0.02:
        return None
    if is_cylinder:
        step = 360 / full_width
        top = -tags.get("CroppedAreaTopPixels", -height / 2) * step
    else:
        full_height = max(height, tags.get("FullPanoHeightPixels") or full_width / 2)
        step = 180 / full_height
        top = 90 - tags.get("CroppedAreaTopPixels", (full_height - height) / 2) * step
    left = tags.get("CroppedAreaLeftPixels", (full_width - width) / 2)
    frame = Sphere(
        across=360 if width > 0.99 * full_width else 360 * width / full_width,
        top=top,
        bottom=top - height * step,
        centre=360 * (left + width / 2) / full_width - 180,
        is_cylinder=is_cylinder,
    )
    return posed(frame, tags)


def posed(frame: Sphere, tags: Mapping[str, float]) -> Sphere:
    return replace(frame, pitch=tags.get("PosePitchDegrees", 0), roll=tags.get("PoseRollDegrees", 0))


def turns_of(sphere: Sphere) -> list[int]:
    """The views that fit, in degrees clockwise from the frame's centre; none for a narrow or skyward one."""
    if sphere.across < VIEW_DEGREES or not sphere.bottom < 0 < sphere.top:
        return []
    if sphere.across == 360:
        return list(range(0, 360, VIEW_DEGREES))
    count = round(sphere.across / VIEW_DEGREES)
    room = sphere.across - VIEW_DEGREES
    shares = [number / (count - 1) - 0.5 for number in range(count)] if count > 1 else [0]
    return [math.trunc(room * share) % 360 for share in shares]
