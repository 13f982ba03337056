"""What a source of street photos has to offer, and the words in which all of them answer."""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import date, datetime
from typing import Any, ClassVar, NamedTuple

from streetsense.errors import ServiceError
from streetsense.imagery.providers.web import ThrottledError, Web


class Box(NamedTuple):
    """Degrees in WGS 84."""

    west: float
    south: float
    east: float
    north: float

    @property
    def centre(self) -> tuple[float, float]:
        return (self.west + self.east) / 2, (self.south + self.north) / 2

    def as_text(self) -> str:
        return ",".join(f"{side:.7f}" for side in self)


@dataclass(frozen=True)
class Period:
    """The days, both included, on which photos may have been taken."""

    since: date | None = None
    until: date | None = None


@dataclass(frozen=True, kw_only=True)
class Candidate:
    """A photo on offer. `download` may expire; `url` lasts, where the provider has such an address."""

    id: str
    lat: float
    lon: float
    download: str = ""
    url: str = ""
    # A second lasting address, for when the first fails.
    mirror: str = ""
    heading: float | None = None
    # ISO 8601, without a zone.
    taken: str = ""
    is_panorama: bool = False
    sequence: str = ""
    camera: str = ""
    quality: float | None = None
    credit: str = ""
    licence: str = ""


class Found(NamedTuple):
    """The photos in a box. `is_full` means that the service may have held some back."""

    candidates: list[Candidate]
    is_full: bool = False


class Picture(NamedTuple):
    data: bytes
    heading: float | None
    # Its lasting address, if that is not the candidate's.
    url: str = ""


class Provider(ABC):
    """One service. A subclass says how to ask it and how to read its answer, and nothing else."""

    label: ClassVar[str]
    address: ClassVar[str]
    # The environment variable that holds the user's key, if one is needed.
    key_variable: ClassVar[str] = ""
    # Whether `search` takes a box of many sampling points, or must be asked about each.
    searches_boxes: ClassVar[bool] = True
    has_dates: ClassVar[bool] = True
    # Whether it blurs faces and number plates in all that it publishes.
    blurs: ClassVar[bool] = False

    def __init__(self, web: Web, *, key: str = "") -> None:
        self.web = web
        self._key = key

    @abstractmethod
    def search(self, box: Box, period: Period) -> Found:
        """The photos in `box`. Some may lie outside it, or outside `period`."""

    def pictures(self, candidate: Candidate) -> list[Picture]:
        """The candidate's image files. None at all means that the place has no imagery after all."""
        try:
            return [Picture(self.web.download(candidate.download), candidate.heading)]
        except ServiceError as error:
            if not candidate.mirror or isinstance(error, ThrottledError):
                raise
        return [Picture(self.web.download(candidate.mirror), candidate.heading, candidate.mirror)]


def dig(item: Any, *keys: str | int) -> Any:
    """A nested field of a service's JSON, or None if any step is missing."""
    try:
        for key in keys:
            item = item[key]
    except (KeyError, IndexError, TypeError):
        return None
    return item


def number(*values: Any) -> float | None:
    """The first of `values` that is a finite number, even if it is written as text."""
    for value in values:
        try:
            if math.isfinite(parsed := float(value)):
                return parsed
        except (TypeError, ValueError, OverflowError):
            continue
    return None


def text(*values: Any) -> str:
    """The first of `values` that is text or a whole number."""
    return next((str(value) for value in values if isinstance(value, str | int) and value != ""), "")


def moment(value: Any) -> str:
    """An ISO date and time, as the clock showed it, or ""."""
    try:
        return datetime.fromisoformat(value).replace(tzinfo=None).isoformat(timespec="seconds")
    except (TypeError, ValueError):
        return ""


def usable(offers: Iterable[dict[str, Any]]) -> list[Candidate]:
    """The offers that have a name, a place and a picture. Anything else may be missing."""
    return [
        Candidate(**offer)
        for offer in offers
        if offer["id"] and offer["download"] and offer["lat"] is not None and offer["lon"] is not None
    ]
