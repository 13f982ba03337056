"""Opening a photo as people's cameras and programs save it: upright, in sRGB, with where and when."""

import functools
import io
import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
import pillow_heif
from PIL import ExifTags, Image, ImageCms, UnidentifiedImageError

from streetsense.errors import InputError
from streetsense.imagery.metadata import FileContext, Recorded, context_of, exif_of, read_metadata
from streetsense.imagery.sphere import PANORAMA_ASPECT, turns_of

MAX_MEGAPIXELS = 250
# Only a plain JPEG can be decoded small. The rest are held whole, some several times over, and these
# limits keep each under about 1 GB.
_MEGAPIXELS_HELD_WHOLE = {"HEIF": 110, "TIFF": 110, "AVIF": 55, "WEBP": 55}
_USUAL_MEGAPIXELS_HELD_WHOLE = 135
_MOST_ELONGATED = 30
FORMATS = ("JPEG", "PNG", "WEBP", "TIFF", "HEIF", "AVIF", "BMP", "GIF")
SUFFIXES = (
    *(".jpg", ".jpeg", ".jpe", ".jfif", ".png", ".webp", ".tif", ".tiff"),
    *(".heic", ".heif", ".hif", ".avif", ".bmp", ".gif"),
)
_UPRIGHT = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}
# Large pictures are decoded one at a time, however many threads read, and converted a band at a time.
_LARGE_PIXELS = 25_000_000
_BAND_PIXELS = 4_000_000
_decoding_large = threading.Lock()

pillow_heif.register_heif_opener()
# Pillow warns above this size and refuses above twice it; `open_photo` refuses both in its own words.
Image.MAX_IMAGE_PIXELS = MAX_MEGAPIXELS * 1_000_000
warnings.filterwarnings("ignore", category=Image.DecompressionBombWarning)
# Its remarks on broken tags name no file, and such a tag simply counts as absent.
warnings.filterwarnings("ignore", module="PIL.TiffImagePlugin")


class UnreadablePhotoError(InputError):
    """The message says what is wrong with the file, without naming it."""


@dataclass(frozen=True)
class Photo:
    """A decoded photo and what its camera recorded."""

    image: Image.Image
    recorded: Recorded = field(default_factory=Recorded)


def open_photo(source: Path | BinaryIO, *, shortest_side: int, context: FileContext | None = None) -> Photo:
    """Decode a photo to RGB, shrunk by a whole factor as far as keeps `shortest_side` pixels.

    A possible panorama keeps that many for each 90 degrees. A path gives its own `context`.
    """
    with (
        _opened(source) as opened,
        _decoding_large
        if opened.width * opened.height > _LARGE_PIXELS and _held_whole(opened)
        else nullcontext(),
    ):
        if opened.format == "PNG":
            opened.load()  # Its tags may come after its pixels.
        # A text chunk of that name gives a string, on which Pillow's own EXIF reader fails.
        if not isinstance(packet := opened.info.get("xmp", b""), bytes):
            opened.info["xmp"] = str(packet).encode()
        context = context or (context_of(source) if isinstance(source, Path) else FileContext())
        recorded = read_metadata(opened, context)
        if (sphere := recorded.sphere) and turns_of(sphere):
            side = max(1, round(shortest_side * sphere.across / 90 * min(opened.size) / opened.width))
        else:
            side = shortest_side * (2 if opened.width >= PANORAMA_ASPECT * opened.height else 1)
        opened.draft(None, (side, side))
        image = _shrunk_to_srgb(opened, side)
        # Asked only now, since some decoders turn the picture themselves and then drop the tag.
        with suppress(KeyError, TypeError):
            image = image.transpose(_UPRIGHT[exif_of(opened)[ExifTags.Base.Orientation]])
    return Photo(image, recorded)


def refusal(source: Path | BinaryIO) -> str:
    """Why a file's header alone rules it out, or ""."""
    try:
        with _opened(source):
            return ""
    except UnreadablePhotoError as error:
        return str(error)


def recorded_in(path: Path) -> Recorded:
    """What a file's header and sidecars say, without decoding it. Of an unreadable file nothing is known."""
    with suppress(UnreadablePhotoError), _opened(path) as opened:
        if opened.format == "PNG":
            opened.info.setdefault("exif", b"")  # Pillow would decode it to look for tags after the pixels.
        return read_metadata(opened, context_of(path))
    return Recorded()


@contextmanager
def _opened(source: Path | BinaryIO) -> Iterator[Image.Image]:
    """A picture of a usable size, not yet decoded. Whatever goes wrong with it is put into words."""
    try:
        # Opening a pipe or a device would wait for ever.
        if isinstance(source, Path) and source.exists() and not source.is_file():
            raise FileNotFoundError(source)
        with Image.open(source, formats=FORMATS) as opened:
            _check_size(opened)
            yield opened
    except UnreadablePhotoError:
        raise
    except Image.DecompressionBombError:
        raise UnreadablePhotoError(f"it is over {MAX_MEGAPIXELS} megapixels: save a smaller copy") from None
    except MemoryError:
        raise UnreadablePhotoError("it is too large for the free memory: save a smaller copy") from None
    except UnidentifiedImageError:
        size = source.stat().st_size if isinstance(source, Path) else source.seek(0, io.SEEK_END)
        reason = (
            "it is damaged, or not a JPEG, PNG, WebP, TIFF or HEIC photo" if size else "the file is empty"
        )
        raise UnreadablePhotoError(f"{reason}: copy or export it again") from None
    except FileNotFoundError:
        raise UnreadablePhotoError("there is no such file: check its name and folder") from None
    except PermissionError:
        raise UnreadablePhotoError("it may not be read: check its permissions") from None
    except Exception as error:  # Decoders fail on bad bytes in every way, and one file must not end a build.
        raise UnreadablePhotoError("the file is cut short or damaged: copy or export it again") from error


def _held_whole(image: Image.Image) -> bool:
    return image.format not in ("JPEG", "MPO") or "progressive" in image.info


def _check_size(image: Image.Image) -> None:
    megapixels = image.width * image.height / 1e6
    limit = MAX_MEGAPIXELS
    if megapixels <= limit and _held_whole(image):
        limit = _MEGAPIXELS_HELD_WHOLE.get(str(image.format), _USUAL_MEGAPIXELS_HELD_WHOLE)
    if megapixels > limit:
        raise UnreadablePhotoError(f"it is over {limit} megapixels: save a smaller copy")
    if min(image.size) < 32:
        raise UnreadablePhotoError("it is under 32 pixels a side: use the full-size photo")
    if max(image.size) > _MOST_ELONGATED * min(image.size):
        raise UnreadablePhotoError("it is a thin strip: use the whole photo")


def _shrunk_to_srgb(image: Image.Image, side: int) -> Image.Image:
    image.load()
    factor = max(1, min(image.size) // side)
    brightest: Any = image.getextrema()[1] if image.mode == "F" else None
    white = 65535 if brightest is None else 1 if brightest <= 1 else 255
    rows = factor * max(1, _BAND_PIXELS // (image.width * factor))
    # A new picture, so that metadata stays behind and a thumbnail never carries the photo's position.
    small = Image.new("RGB", (-(-image.width // factor), -(-image.height // factor)))
    for top in range(0, image.height, rows):
        band = image.crop((0, top, image.width, min(top + rows, image.height)))
        band = _shrunk_band(band, factor, white)
        if (profile := image.info.get("icc_profile")) and (transform := _to_srgb(profile, band.mode)):
            band = transform.apply(band)
        small.paste(band.convert("RGB"), (0, top // factor))
    return small


def _shrunk_band(band: Image.Image, factor: int, white: int) -> Image.Image:
    if band.mode.startswith(("I", "F")):
        # Pillow's own conversion clips deep greys at 255, which turns them white.
        pixels = np.asarray(band) * np.float32(255 / white)
        band = Image.fromarray(pixels.round().clip(0, 255).astype(np.uint8))
    elif band.has_transparency_data:
        band = band.convert("RGBA")
    elif band.mode not in {"RGB", "L", "CMYK"}:
        band = band.convert("RGB")
    band = band.reduce(factor)
    if band.mode == "RGBA":
        band = Image.alpha_composite(Image.new("RGBA", band.size, "white"), band).convert("RGB")
    return band


@functools.lru_cache(maxsize=16)
def _to_srgb(profile: bytes, mode: str) -> ImageCms.ImageCmsTransform | None:
    """The transform for an embedded colour profile; None if it is unusable, as viewers then assume sRGB."""
    with suppress(ImageCms.PyCMSError):
        srgb = ImageCms.createProfile("sRGB")
        # Without the one-pixel cache a transform can be shared between threads.
        return ImageCms.buildTransform(io.BytesIO(profile), srgb, mode, "RGB", flags=ImageCms.Flags.NOCACHE)
    return None
