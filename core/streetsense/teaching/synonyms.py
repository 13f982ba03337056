"""What else people call the problems that a checklist starts with."""

import re

from streetsense.study.checklist import Checklist

_SYNONYMS = {
    "blank_wall": ("windowless wall", "blind wall"),
    "dead_frontage": ("inactive frontage", "no doors or windows"),
    "underpass": ("subway", "tunnel"),
    "building_works": ("construction", "scaffolding", "hoarding"),
    "wide_road": ("dual carriageway",),
    "heavy_traffic": ("congestion", "busy road"),
    "parked_cars": ("pavement parking",),
    "no_greenery": ("treeless", "no shade"),
    "graffiti": ("tags", "tagging", "vandalism", "spray paint"),
    "shutters": ("closed shops", "grilles"),
    "security_fence": ("barbed wire", "razor wire", "palisade"),
    "overgrowth": ("weeds", "hedges", "vegetation"),
    "narrow_passage": ("alleyway", "ginnel"),
    "undercroft": ("flyover",),
    "elevated_railway": ("viaduct",),
    "waters_edge": ("towpath", "canal", "riverside"),
    "vacant_land": ("empty lot", "wasteland", "gap site"),
    "dumping": ("litter", "fly-tipping", "waste", "trash", "garbage", "rubble"),
    "no_footway": ("no pavement", "no sidewalk"),
    "hard_crossing": ("no crosswalk", "intersection"),
    "derelict_building": ("abandoned", "empty building", "ruin"),
    "car_park": ("parking lot",),
    "industrial_frontage": ("factory", "depot"),
    "broken_paving": ("potholes", "cracked pavement", "trip hazard"),
    "unlit": ("dark", "no lamps", "poor lighting"),
    "bridge": ("overpass",),
}
# Shorter words, and these, are in too many descriptions to tell one from another.
_SHORTEST_WORD = 4
_VAGUE = frozenset({"street", "road", "with", "that", "along", "beside", "more", "under", "open", "poor"})


def description(checklist: Checklist, key: str, label: str) -> str:
    """A problem's label, with what it means and its other names. It may be one from the map."""
    phrase = checklist[key].phrase if key in checklist else label
    words = [*([] if phrase.casefold().endswith(label.casefold()) else [phrase]), *_SYNONYMS.get(key, ())]
    return f"{label}: {', '.join(words)}" if words else label


def problems_meant(descriptions: dict[str, str], typed: str) -> list[str]:
    """The keys of the `descriptions` that share a word with what was typed, those with the most first."""
    shared = {key: len(_words(typed) & _words(text)) for key, text in descriptions.items()}
    return sorted((key for key in shared if shared[key]), key=lambda key: -shared[key])


def _words(text: str) -> set[str]:
    """The telling words of a text, in the singular."""
    words = {word.removesuffix("s") for word in re.findall(r"\w+", text.casefold())}
    return {word for word in words - _VAGUE if len(word) >= _SHORTEST_WORD}
