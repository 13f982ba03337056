"""A photo to hand over: its pixels and how to show them, with nothing on its camera or owner."""

import io
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from PIL import ExifTags, Image

LARGEST_SIDECAR = 10_000_000
# JPEG markers, from ITU T.81. Of the application segments, JFIF, ICC and Adobe say how to read the colours.
_START = b"\xff\xd8"
_END = 0xD9
_SCAN = 0xDA
_APP1 = 0xE1
# The sixteen application segments, and the comment.
_METADATA = (*range(0xE0, 0xF0), 0xFE)
_SEGMENT_HEADER_BYTES = 4
_COLOUR_SEGMENTS = (b"JFIF\0", b"ICC_PROFILE\0", b"Adobe")
# In a scan, FF is followed by 00 or a restart marker; anything else ends it.
_MARKER = re.compile(rb"\xff[^\x00\xd0-\xd7\xff]")
_PANORAMA_FIELD = re.compile(
    rb":((?:CroppedArea|FullPano|Projection|PosePitch|PoseRoll)\w+)(?:=[\"']|>)([-\w.]{1,30})"
)
_PANORAMA_XMP = (
    b'<x:xmpmeta xmlns:x="adobe:ns:meta/"><rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#">'
    b'<rdf:Description xmlns:GPano="http://ns.google.com/photos/1.0/panorama/" %s/></rdf:RDF></x:xmpmeta>'
)
WHOLE_SPHERE_XMP = _PANORAMA_XMP % b'GPano:ProjectionType="equirectangular"'
_XMP_HEADER = b"http://ns.adobe.com/xap/1.0/\0"


def declared_panorama(jpeg: bytes) -> bytes:
    """The JPEG, with its pixels unchanged, and the note that says that it goes all the way round."""
    return _START + _metadata_segment(_XMP_HEADER + WHOLE_SPHERE_XMP) + jpeg[len(_START) :]


def panorama_sidecars(path: Path) -> dict[Path, dict[bytes, bytes]]:
    """The XMP files beside a photo that give its crop or pose, with those fields. The last has the say."""
    found = {}
    for name in (f"{stem}.{ending}" for stem in (path.name, path.stem) for ending in ("xmp", "XMP")):
        with suppress(OSError):
            if (sidecar := path.with_name(name)).is_file():
                with sidecar.open("rb") as file:
                    found[sidecar] = dict(_PANORAMA_FIELD.findall(file.read(LARGEST_SIDECAR)))
    return {sidecar: fields for sidecar, fields in found.items() if fields}


def bare_photo(path: Path) -> tuple[bytes, str] | None:
    """The file's content and suffix, or None if it is no picture. A JPEG's or PNG's pixels are unchanged."""
    from pillow_heif import register_heif_opener

    register_heif_opener()
    try:
        with Image.open(path) as image:
            is_jpeg = image.format in ("JPEG", "MPO")
            is_png = image.format == "PNG"
            if not is_jpeg:
                image.load()  # A TIFF is turned upright here, and loses its tag.
            # A PNG's text chunk of that name gives a string, on which Pillow's EXIF reader fails.
            packet = image.info.get("xmp", b"")
            image.info["xmp"] = packet = packet if isinstance(packet, bytes) else str(packet).encode()
            exif = _orientation(image)
            xmp = _panorama_fields(packet, path)
            if is_jpeg:
                return _with_metadata(path.read_bytes(), exif, xmp), ".jpg"
            file = io.BytesIO()
            if is_png or image.mode.startswith("I"):
                from PIL.PngImagePlugin import PngInfo

                texts = PngInfo()
                if xmp:
                    texts.add_itxt("XML:com.adobe.xmp", xmp)
                image.save(file, "PNG", exif=exif, pnginfo=texts)
                return file.getvalue(), ".png"
            image.convert("RGB").save(file, "JPEG", quality=95)
            return _with_metadata(file.getvalue(), exif, xmp), ".jpg"
    except Exception:  # noqa: BLE001 (decoders fail on bad bytes in every way, and the rest must be packed)
        return None


def _orientation(image: Image.Image) -> bytes:
    turn = 1
    with suppress(Exception):  # Pillow fails on broken tags in many ways, and the picture is still good.
        turn = image.getexif()[ExifTags.Base.Orientation]
    if turn not in range(2, 9):
        return b""
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = int(turn)
    return exif.tobytes()


def _panorama_fields(packet: bytes, path: Path) -> bytes:
    fields = dict(_PANORAMA_FIELD.findall(packet))
    for corrections in panorama_sidecars(path).values():
        fields |= corrections
    return _PANORAMA_XMP % b" ".join(b'GPano:%s="%s"' % field for field in fields.items()) if fields else b""


def _with_metadata(jpeg: bytes, exif: bytes, xmp: bytes) -> bytes:
    """The JPEG with only this metadata. Thumbnails, and the video of a motion photo, go too."""
    ours = [_metadata_segment(header + body) for header, body in ((b"", exif), (_XMP_HEADER, xmp)) if body]
    kept = [
        segment
        for segment in _segments(jpeg)
        if segment[1] not in _METADATA or segment.startswith(_COLOUR_SEGMENTS, _SEGMENT_HEADER_BYTES)
    ]
    return b"".join([_START, *ours, *kept, bytes([0xFF, _END])])


def _metadata_segment(body: bytes) -> bytes:
    """A segment's length counts its own two bytes."""
    return bytes([0xFF, _APP1]) + (len(body) + 2).to_bytes(2) + body


def _segments(jpeg: bytes) -> Iterator[bytes]:
    end = len(_START)
    while (marker := _MARKER.search(jpeg, end)) and marker[0][1] != _END:
        end = marker.end() + int.from_bytes(jpeg[marker.end() : marker.end() + 2])
        if marker[0][1] == _SCAN:
            end = following.start() if (following := _MARKER.search(jpeg, end)) else len(jpeg)
        yield jpeg[marker.start() : end]
