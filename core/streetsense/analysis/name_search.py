"""Finding a street or district by its name, as people type one."""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher

# Kinds of street, each with its usual abbreviations. "St" is also a saint, so the two are one word here.
_KINDS = (
    "street st str strasse straat saint sankt",
    "road rd",
    "avenue ave av avenida avda",
    "boulevard blvd bd",
    "lane ln",
    "drive dr",
    "place pl platz plaza",
    "square sq",
    "court ct",
    "crescent cres",
    "terrace ter terr tce",
    "gardens gdns",
    "close cl",
    "highway hwy",
    "parkway pkwy",
    "circle cir",
    "embankment emb",
    "rue",
    "rua",
    "calle",
    "via",
    "way",
    "row",
    "mews",
    "gasse",
    "weg",
    "gatan",
    "katu",
)
_OTHER_WORDS = ("north n", "south s", "east e", "west w", "great gt", "upper upr", "lower lwr", "mount mt")
_KIND_OF = {word: line.split()[0] for line in _KINDS for word in line.split()}
_IN_FULL = _KIND_OF | {word: line.split()[0] for line in _OTHER_WORDS for word in line.split()}
# Some languages join the kind to the name, as in Landstraße or Landstr.
_JOINED_KIND = re.compile(r"(?<=\w{3})(strasse|straat|str|gasse|platz|weg|gatan|katu)$")
# With one of these, "street" or "road" is part of a description, as in "a narrow street".
_DESCRIBING = re.compile(
    r"\b(a|an|with|without|on|in|along|over|under|across|beside|near|behind|"
    r"no|lined|dark|narrow|wide|busy|quiet|empty|crowded|dirty|leafy|cobbled|"
    r"pedestrian|residential|shopping|cycle|bike|bus|art|trees?|lights?|lamps?|works|signs?|parking|market)\b"
)
# A name seldom has more words than this, or speaks of "the street".
_MOST_WORDS_IN_A_NAME = 4
_ANY_STREET = re.compile(r"\s(the|every|any) (street|road|lane|avenue|square|way|highway)\b")
# The share of letters in common at which one name may be a misspelling of another.
_ALIKE = 0.84
_MOST_ALIKE = 5


@dataclass(frozen=True)
class NameMatches:
    """Rows of the names that are the `same` as the words, are `holding` them, or else are `alike`."""

    same: list[int]
    holding: list[int]
    alike: list[int]

    @property
    def found(self) -> list[int]:
        return [*self.same, *self.holding]


class NameIndex:
    """Case, accents, punctuation and abbreviations make no difference to it."""

    def __init__(self, names: Sequence[str]) -> None:
        self._typed = [_spaced(_words(name)) for name in names]
        self._full = [_spaced(_in_full(name)) for name in names]
        self._own_parts = [_own_part(name) for name in names]

    def search(self, text: str) -> NameMatches:
        """An address is tried whole, and then without its house number and its town."""
        street = re.sub(r"^\s*\d+\w?\b[\s,]*", "", text).partition(",")[0]
        for wanted in (text, street):
            if (matches := self._containing(wanted)).found:
                return matches
        return NameMatches([], [], self._alike(street))

    def _containing(self, text: str) -> NameMatches:
        typed = _spaced(_words(text))
        full = _spaced(_in_full(text))
        if not typed:
            return NameMatches([], [], [])
        same = [row for row, name in enumerate(self._full) if name.replace(" ", "") == full.replace(" ", "")]
        holding = [row for row, name in enumerate(self._typed) if typed in name or full in self._full[row]]
        return NameMatches(same, sorted(set(holding) - set(same)), [])

    def _alike(self, text: str) -> list[int]:
        matcher = SequenceMatcher(b=_own_part(text), autojunk=False)
        likeness = {}
        for row, name in enumerate(self._own_parts):
            matcher.set_seq1(name)
            if name and matcher.quick_ratio() >= _ALIKE and matcher.ratio() >= _ALIKE:
                likeness[row] = matcher.ratio()
        return sorted(likeness, key=likeness.__getitem__, reverse=True)[:_MOST_ALIKE]


def looks_like_a_name(text: str) -> bool:
    """Whether this reads as a place's name, by a capital, a number or a kind of street, not as a scene."""
    words = _in_full(text)
    is_a_scene = _DESCRIBING.search(text.casefold()) or len(words) > _MOST_WORDS_IN_A_NAME
    # A phone puts a capital on the first letter of anything, and "CCTV" is no name.
    has_capitals = any(word.istitle() for word in text.split()[1:])
    if _ANY_STREET.search(text.casefold()) or (is_a_scene and not has_capitals):
        return False
    has_kind = len(words) > 1 and any(word in _KIND_OF for word in words)
    return has_kind or any(letter.isupper() or letter.isdigit() for letter in text)


def _words(text: str) -> list[str]:
    letters = unicodedata.normalize("NFKD", re.sub(r"[-.,/]", " ", text.casefold()))
    return "".join(letter for letter in letters if letter.isalnum() or letter.isspace()).split()


def _in_full(text: str) -> list[str]:
    apart = " ".join(_JOINED_KIND.sub(r" \1", word) for word in _words(text))
    return [_IN_FULL.get(word, word) for word in apart.split()]


def _own_part(text: str) -> str:
    """A name without its kind, which would make every "Street" look like every other."""
    return "".join(word for word in _in_full(text) if word not in _KIND_OF)


def _spaced(words: list[str]) -> str:
    """With a space before each word, so that a match begins where a word does."""
    return "".join(f" {word}" for word in words)
