"""What the words for classes of street mean. Each class is said in OpenStreetMap's tags."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field

from streetsense.study.formats.columns import words
from streetsense.study.intake.ways import PATHS


@dataclass(frozen=True)
class WayClass:
    """One of `roles.MEANINGS["class"]`, and the tags that say so."""

    meaning: str
    tags: Mapping[str, str] = field(default_factory=dict)


STREET = WayClass("walkable")
PATH = WayClass("walkable", {"road_class": "path"})
MOTOR_ROAD = WayClass("not_walkable", {"motorroad": "yes"})
TUNNEL = WayClass("not_walkable", {"tunnel": "yes"})
PRIVATE = WayClass("not_walkable", {"access": "private"})
NO_STREET = WayClass("no_street")
# Its class closes a busway, unless it has a sidewalk.
_BUSWAY = WayClass("not_walkable")

_MOTOR = (
    "motorways?|freeways?|fwy|frwy|expressways?|expy|xwy|tollway|interstate|(on|off)?ramps?|slip ?road"
    r"|(limited|controlled) access|autobahn|autoroute|autopista|autovía|autostrada|autosnelweg|高速\w*"
)
# The words that rank streets, and those that end their names.
_RANKS = (
    "local|collector|arterial|distributor|residential|primary|secondary|tertiary|trunk|unclassified|major"
    "|minor|principal|main|service|access|living|pedestrian|urban|rural"
)
_ENDINGS = (
    "street|st|road|rd|avenue|ave?|boulevard|blvd|drive|dr|lane(way)?|ln|place|pl|court|ct|crescent|cres"
    "|terrace|ter|way|close|square|sq|alley|parade|parkway|pkwy|highway|hwy|circle|cir|walk|track|bridge"
    "|grove|mews|promenade|arcade|esplanade|plaza|mall|row|gardens|hill|quay"
)
# The first that is found in a value decides, so a rail trail is a path and a proposed one is nothing.
_WORDS = {
    "proposed|planned|pending|construction|abandoned|disused|razed|paper|unbuilt": NO_STREET,
    "trail|walkway|foot ?(path|way|bridge)|path(way)?|stair(s|way)|steps|cycle ?way|bikeway|bridleway": PATH,
    "river|creek|stream|tributary|canal|drain|ditch|water(way|course)?|(shore|coast)line|ferry": NO_STREET,
    "rail(way|road)?|subway|tram(way)?|monorail|funicular|narrow gauge": NO_STREET,
    "fence|wall|boundary|(hydro|power|utility|geostatistical|property) line|pipeline": NO_STREET,
    f"(?<!non )({_MOTOR})": MOTOR_ROAD,
    "^(busway|bus guideway)$": _BUSWAY,
    "busway|transitway": MOTOR_ROAD,
    "tunnel": TUNNEL,
    "private": PRIVATE,
    f"{_RANKS}|{_ENDINGS}": STREET,
}
_PATTERNS = {re.compile(rf"\b(?:{pattern})\b"): found for pattern, found in _WORDS.items()}
_STREET_NAME = re.compile(
    rf"(.+) (?:{_ENDINGS}|{_MOTOR}|trail)(?: [nsew]| north| south| east| west)?"
    r"|(?:rue|avenue|boulevard|calle|carrer|avenida|rua|via|viale) (.+)"
    r"|(.+)(?:strasse|gasse|weg|platz|straat|laan|gatan|vej|katu|路|街|道)"
)
_MOTOR_NAME = re.compile(
    rf"(?!the ).+ (?:{_MOTOR})(?: [nsew]b?| on| off?)?|(?:i|interstate) ?\d+(?: [nsew]b?)?"
)
_LEVEL = re.compile(r"(?:road |foot )?(?:in |on )?(tunnel|bridge)")


def class_said(value: str) -> WayClass | None:
    """What a class means by its own words, or None if it is a code or another language's word."""
    text = _plain(value)
    if text in PATHS:
        return STREET
    return next((found for pattern, found in _PATTERNS.items() if pattern.search(text)), None)


def ranks_streets(value: str) -> bool:
    """Whether a class is a rank, such as "Collector", and not the end of a name, such as "Avenue"."""
    return bool(re.search(rf"\b({_RANKS})\b", _plain(value)))


def is_street_name(value: str) -> bool:
    """Whether a text is a whole name, as "Alder St" is, and "Alder" and "Minor Road" are not."""
    match = _STREET_NAME.fullmatch(_plain(value))
    own_words = "".join(match.groups("")).split() if match else []
    return any(class_said(word) is None and word not in ("a", "b", "other") for word in own_words)


def names_a_motor_road(name: str) -> bool:
    """Whether a name such as "Eastern Freeway" or "I-95" says that only motors use the road."""
    return bool(_MOTOR_NAME.fullmatch(_plain(name)))


def level_said(value: str) -> str:
    """The tag, "bridge" or "tunnel", that a value such as "Road In Tunnel" stands for; or ""."""
    match = _LEVEL.fullmatch(_plain(value))
    return match[1] if match else ""


def _plain(value: str) -> str:
    return " ".join(words(value))
