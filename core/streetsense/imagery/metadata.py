"""Where, when and facing which way a photo was taken, from EXIF, XMP, a sidecar file or its name."""

import functools
import json
import math
import os
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from defusedxml import ElementTree
from PIL import ExifTags, Image

from streetsense.imagery.sphere import Sphere, declared_sphere
from streetsense.study.bare_photos import LARGEST_SIDECAR
from streetsense.study.cameras import camera_name

NO_POSITION = "it has no GPS position: give its lat and lon in a manifest"
_NO_FIX = "its camera marks its GPS position as invalid: give its lat and lon in a manifest"
_NO_HEMISPHERE = "its GPS position does not say north or south, east or west: give it in a manifest"
_NO_ORDER = "its name does not show which number is the latitude: give its lat and lon in a manifest"

# EXIF's tags, the camera's, Photo Sphere's, and the dates that editors write.
_NAMESPACES = (
    *("http://ns.adobe.com/exif/1.0/", "http://cipa.jp/exif/1.0/"),
    *("http://ns.adobe.com/tiff/1.0/", "http://ns.adobe.com/exif/1.0/aux/"),
    *("http://ns.google.com/photos/1.0/panorama/", "http://ns.adobe.com/photoshop/1.0/"),
)
# After the whole name, as darktable, digiKam and Google Takeout have it. Adobe's replace the ending.
_SIDECAR_ENDINGS = (".xmp", ".XMP", ".json", ".supplemental-metadata.json")
_NUMBER = r"\d+(?:\.\d+)?(?:/\d+)?"
_DEGREES = r"(-?\d{1,3}\.\d{4,})"
# As street-view downloaders name their files: two coordinates, then perhaps a heading and a pitch.
_PLACE_IN_NAME = re.compile(rf"(?:^|_){_DEGREES}[_,]{_DEGREES}(?:_(\d{{1,3}})_-?\d{{1,2}}\.\w+$|[_.])")

# One source's values, under the names of EXIF's tags, which XMP shares.
Tags = Mapping[str, Any]
# Cameras write all sorts into their tags. A bad one counts as absent.
_UNUSABLE = (LookupError, TypeError, ValueError, ArithmeticError, AttributeError)


@dataclass(frozen=True)
class FileContext:
    """What a photo's bytes do not hold: its file's name, and the contents of its sidecars."""

    name: str = ""
    sidecars: tuple[bytes, ...] = ()


@dataclass(frozen=True, kw_only=True)
class Recorded:
    """Unknown numbers are NaN. `heading` is that of the picture's centre, from true north."""

    lat: float = math.nan
    lon: float = math.nan
    heading: float = math.nan
    date: datetime | None = None
    camera: str = ""
    sphere: Sphere | None = None
    # Why there is no position, or "" if there is one.
    unplaced: str = NO_POSITION


def sidecar_names(photo: str) -> list[str]:
    """The paths at which a photo's sidecars may lie."""
    stem = os.path.splitext(photo)[0]  # noqa: PTH122 (strings: a million Paths are slow)
    return [*(photo + ending for ending in _SIDECAR_ENDINGS), stem + ".xmp", stem + ".XMP"]


def context_of(photo: Path) -> FileContext:
    sidecars = []
    for name in filter(os.path.isfile, sidecar_names(str(photo))):
        with suppress(OSError), Path(name).open("rb") as file:
            sidecars.append(file.read(LARGEST_SIDECAR))
    return FileContext(photo.name, tuple(sidecars))


def read_metadata(image: Image.Image, context: FileContext) -> Recorded:
    """Each fact from the first source that has it. A sidecar leads, as it holds its owner's corrections."""
    exif = exif_tags(image)
    sidecars = [_xmp_tags(content) or _json_tags(content) for content in context.sidecars]
    xmp = _xmp_tags(image.info.get("xmp", b""))
    sources = [*sidecars, exif, xmp, _json_tags(exif.get("ImageDescription")), _name_tags(context.name)]
    lat, lon, unplaced = _position(sources)
    date = next(_dates(sources), None)

    packet = {name: value for tags in (xmp, *sidecars) for name, value in tags.items()}
    numbers = {name: number for name, value in packet.items() if math.isfinite(number := _number(value))}
    sphere = declared_sphere(numbers, str(packet.get("ProjectionType", "")).lower(), image.size)
    heading = next(_headings(sources, lat, lon, date), math.nan)
    # Cameras without a compass write a pose of 0, which a direction added later must not lose to.
    if (pose := numbers.get("PoseHeadingDegrees")) is not None and (pose or math.isnan(heading)):
        heading = pose + (sphere.centre if sphere else 0)
    return Recorded(
        lat=lat,
        lon=lon,
        heading=heading % 360,
        date=date,
        camera=_camera(sources),
        sphere=sphere,
        unplaced=unplaced,
    )


def exif_of(image: Image.Image) -> Image.Exif:
    """The picture's EXIF, which is empty if it cannot be parsed."""
    with suppress(Exception):  # Pillow fails on broken tags in many ways, and the picture is still good.
        return image.getexif()
    return Image.Exif()


def exif_tags(image: Image.Image) -> Tags:
    """The picture's GPS and camera tags, by name."""
    exif = exif_of(image)
    tags: dict[str, Any] = {}
    with suppress(Exception):
        tags |= {ExifTags.GPSTAGS.get(tag, ""): v for tag, v in exif.get_ifd(ExifTags.IFD.GPSInfo).items()}
    with suppress(Exception):
        tags |= {ExifTags.TAGS.get(tag, ""): v for tag, v in exif.get_ifd(ExifTags.IFD.Exif).items()}
    for name in ("ImageDescription", "Make", "Model"):
        with suppress(Exception):
            tags[name] = exif[ExifTags.Base[name]]
    return tags


def _xmp_tags(packet: bytes) -> Tags:
    """XMP's simple properties, which may be attributes or elements, under any prefix."""
    try:
        # Writers pad a packet, and some leave bytes after its end.
        root = ElementTree.fromstring(packet[packet.index(b"<") : packet.rindex(b">") + 1])
    except (ElementTree.ParseError, ValueError, LookupError):
        return {}
    tags: dict[str, str] = {}
    for description in root.iter("{http://www.w3.org/1999/02/22-rdf-syntax-ns#}Description"):
        for key, value in (*description.attrib.items(), *((each.tag, each.text) for each in description)):
            namespace, _, name = key[1:].partition("}")
            if namespace in _NAMESPACES and value and value.strip():
                tags.setdefault(name, value.strip())
    return tags


def _json_tags(text: Any) -> Tags:
    """The description that Mapillary's apps embed, or the sidecar that Google Takeout writes."""
    tags: dict[str, Any] = {}
    with suppress(*_UNUSABLE, RecursionError):
        record = json.loads(text)
        if place := record.get("geoData"):
            tags |= _signed(place["latitude"], place["longitude"])
        elif "MAPLatitude" in record:
            tags |= _signed(record["MAPLatitude"], record["MAPLongitude"])
            tags["DateCreated"] = record.get("MAPCaptureTime")
            tags |= {"Make": record.get("MAPDeviceMake"), "Model": record.get("MAPDeviceModel")}
            tags["GPSImgDirection"] = record["MAPCompassHeading"]["TrueHeading"]
    return tags


def _name_tags(name: str) -> Tags:
    if not (found := _PLACE_IN_NAME.search(name)):
        return {}
    lat, lon = sorted((float(found[1]), float(found[2])), key=abs)
    # Tools write either order, so only a number that no latitude can be settles it.
    return (_signed(lat, lon) if abs(lon) > 90 else {"unplaced": _NO_ORDER}) | {"GPSImgDirection": found[3]}


def _signed(lat: Any, lon: Any) -> dict[str, Any]:
    return {"GPSLatitude": lat, "GPSLatitudeRef": "N", "GPSLongitude": lon, "GPSLongitudeRef": "E"}


def _position(sources: list[Tags]) -> tuple[float, float, str]:
    places = [(tags, place) for tags in sources if (place := _place(tags))]
    # Editors copy a position into XMP without the mark that it is void.
    void = [place[:2] for tags, place in places if _letter(tags.get("GPSStatus")) == "V"]
    reasons = []
    for _, (lat, lon, has_hemispheres) in places:
        if any(math.dist((lat, lon), other) < 1e-5 for other in void):
            reasons.append(_NO_FIX)
        elif has_hemispheres:
            return lat, lon, ""
        else:
            reasons.append(_NO_HEMISPHERE)
    return math.nan, math.nan, reasons[0] if reasons else sources[-1].get("unplaced", NO_POSITION)


def _place(tags: Tags) -> tuple[float, float, bool] | None:
    """Latitude, longitude and whether their signs are known."""
    with suppress(*_UNUSABLE):
        (lat, has_north), (lon, has_east) = (
            _degrees(tags[name], tags.get(f"{name}Ref"), letters)
            for name, letters in (("GPSLatitude", "NS"), ("GPSLongitude", "EW"))
        )
        # A phone without a fix writes zeros.
        if abs(lat) <= 90 and abs(lon) <= 180 and (lat or lon):
            # A writer that signs one number and names no hemisphere has signed both.
            is_signed = min(lat, lon) < 0 and not (has_north or has_east)
            return lat, lon, is_signed or ((has_north or lat <= 0) and (has_east or lon <= 0))
    return None


def _degrees(value: Any, reference: Any, letters: str) -> tuple[float, bool]:
    """EXIF's three fractions or XMP's `48,18.5N` as signed degrees, and whether a hemisphere was named."""
    letter = _letter(reference)
    if isinstance(value, str):
        text = value.strip().upper()
        letter = next((each for each in letters if each in (text[0], text[-1])), letter)
        parts = [_number(part) for part in re.findall(_NUMBER, text)]
        is_negative = text.startswith("-")
    else:
        parts = [float(part) for part in (value if isinstance(value, tuple) else [value])]
        is_negative = any(part < 0 for part in parts)
    # 0/0 stands for a part that is not used, as seconds are after decimal minutes.
    rest = sum(abs(part) / 60**place for place, part in enumerate(parts[1:3], 1) if not math.isnan(part))
    size = abs(parts[0]) + rest
    return -size if is_negative or letter == letters[1] else size, letter in tuple(letters)


def _headings(sources: list[Tags], lat: float, lon: float, date: datetime | None) -> Iterator[float]:
    """GPSTrack is left alone: it is where the camera was going, not where it faced."""
    for tags in sources:
        # Outside the range lie the codes for "unknown", such as -1.
        if 0 <= (heading := _number(tags.get("GPSImgDirection"))) <= 360:
            if _letter(tags.get("GPSImgDirectionRef")) == "M" and not math.isnan(lat):
                heading += _declination(round(lat, 1), round(lon, 1), (date or datetime.now(UTC)).year)
            yield heading


@functools.lru_cache(maxsize=256)
def _declination(lat: float, lon: float, year: int) -> float:
    """How far east of true north a compass points, by the World Magnetic Model."""
    from pygeomag import GeoMag

    # A camera whose clock was never set must not carry the model's trend over a century.
    when = min(max(year, 2005), 2040) + 0.5
    return float(GeoMag().calculate(lat, lon, 0, when, allow_date_outside_lifespan=True).d)


def _dates(sources: list[Tags]) -> Iterator[datetime]:
    """The clock time as written, in EXIF's spelling, ISO's or Mapillary's."""
    for name in ("DateTimeOriginal", "DateCreated", "DateTimeDigitized"):
        for tags in sources:
            with suppress(*_UNUSABLE):
                clock = re.sub(r"(:\d\d)(\.\d+)?(Z|[-+]\d\d:?\d\d)$", r"\1", _text(tags[name]))
                year, month, day, *time = map(int, re.findall(r"\d+", clock)[:6])
                hour, minute, second = [*time, 0, 0, 0][:3]
                if 1900 <= year < 2200:
                    yield datetime(year, month, day, hour, minute, second)


def _camera(sources: list[Tags]) -> str:
    def first(*names: str) -> str:
        return next(filter(None, (_text(tags.get(name)) for tags in sources for name in names)), "")

    return camera_name(first("Make"), first("Model"), serial=first("BodySerialNumber", "SerialNumber"))


def _number(value: Any) -> float:
    """A number, or XMP's fraction such as `1763/10`; NaN for anything else."""
    with suppress(*_UNUSABLE):
        above, _, below = value.partition("/") if isinstance(value, str) else (value, "", "")
        return float(above) / float(below or 1)
    return math.nan


def _text(value: Any) -> str:
    return (value.decode("latin-1") if isinstance(value, bytes) else str(value or "")).strip("\0 ")


def _letter(value: Any) -> str:
    return _text(value)[:1].upper()
