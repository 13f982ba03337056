"""What a few words say about photos, before any answer."""

import re

import numpy as np
from numpy.typing import NDArray

from streetsense.errors import InputError
from streetsense.system.progress import Progress, silent

MOST_CHARACTERS = 200
_PHRASINGS = ("a photo of {}", "a photo of a street with {}")
# Some photos are near to any sentence about a street. Taking that away leaves what the words add.
_PLAIN_STREET = "a photo of a street"
_PLAIN_WEIGHT = 0.8
# What people call the classes of a class map, in the singular.
_CLASS_WORDS = {
    "sky": "sky",
    "building": "building, house, facade",
    "wall": "wall",
    "fence": "fence, fencing, railing, guard rail, guardrail",
    "road": "road, carriageway, roadway",
    "sidewalk": "sidewalk, pavement, footway, footpath",
    "tree": "tree, vegetation, greenery",
    "grass": "grass, lawn, verge",
    "plant": "plant, shrub, bush, hedge, flower",
    "pole": "pole, post",
    "sign": "sign, signage, billboard, road sign, traffic sign",
    "traffic_light": "traffic light, traffic signal",
    "car": "car, vehicle",
    "truck_or_bus": "truck, bus, lorry, lorries",
    "two_wheeler": "bicycle, bike, motorcycle, motorbike, scooter, cyclist, bicyclist",
    "person": "person, people, pedestrian",
    "bridge": "bridge, overpass, flyover, viaduct",
    "awning": "awning",
    "bin": "bin, trash can, dumpster",
    "water": "water, river, canal, lake",
    "earth": "bare earth, soil, dirt",
    "mountain": "mountain, hill",
}
_CLASS_PATTERNS = {
    f"share_{name}": rf"\b(?:{words.replace(', ', '|')})(?:e?s)?\b" for name, words in _CLASS_WORDS.items()
}


def checked_words(words: str) -> str:
    """The words on one line, if there are a few."""
    words = " ".join(words.split())
    if not 0 < len(words) <= MOST_CHARACTERS:
        raise InputError(f"Give a few words, up to {MOST_CHARACTERS} characters, such as “graffiti”.")
    return words


def classes_named(words: str) -> list[str]:
    """The columns of the classes that the words mention, as "graffiti on a wall" does the walls'."""
    return [column for column, pattern in _CLASS_PATTERNS.items() if re.search(pattern, words.casefold())]


def class_meant(words: str) -> str | None:
    """The column of the class that the words mean as a whole, as "a fence" does, if there is one."""
    bare = re.sub(r"^(?:an?|the|some|many) ", "", words.casefold())
    return next((column for column, pattern in _CLASS_PATTERNS.items() if re.fullmatch(pattern, bare)), None)


def text_direction(words: str, *, progress: Progress = silent) -> NDArray[np.float32]:
    """The direction among embeddings in which photos show more of what the English words name."""
    from streetsense.vision.text import embed_texts

    *phrased, plain = embed_texts([*(p.format(words) for p in _PHRASINGS), _PLAIN_STREET], progress=progress)
    return np.mean(phrased, axis=0) - _PLAIN_WEIGHT * plain
