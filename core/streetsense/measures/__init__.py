"""The catalogue of measures: what each column is called, what it means and how to read it."""

import math
import re
from dataclasses import dataclass
from typing import Literal

from streetsense.measures import incidents
from streetsense.measures.elements import ELEMENTS, SALIENT_GROUPS
from streetsense.measures.findings import TESTED

# Which end of a measure is the good one.
Better = Literal["high", "low"]

OWN_GROUP = "Your columns"
SCORE_UNIT = "0–10"
SHARE_UNIT = "% of the view"

# The Chengdu paper's classes: below the first bound, between the two, above the second.
CLASS_BOUNDS = (3.0, 6.0)
# Names such as "q-score" and "safety_rating", in which no word could mean that more is worse.
_PLAINLY_GOOD = re.compile(
    r"(qs?|street|mean|perceived|[\W_\d])*"
    r"((score|rating|quality|safe(r|ty)?|beaut(y|iful)|livel(y|ier)|wealth(y|ier)|walk(ability)?)[\W_\d]*)+"
)


@dataclass(frozen=True)
class Measure:
    """One numeric column of a study, in the words that pages, exports and docs use."""

    column: str
    label: str
    meaning: str
    group: str
    unit: str = ""
    bounds: tuple[float, float] | None = None
    good: Better | None = None
    low_word: str = "low"
    high_word: str = "high"

    @property
    def is_score(self) -> bool:
        return self.unit == SCORE_UNIT

    @property
    def shown_factor(self) -> int:
        """What a stored value is multiplied by on screen: fractions read as percentages."""
        return 100 if self.unit.startswith("%") else 1

    @property
    def title(self) -> str:
        """The label with its unit, for an axis or a legend."""
        return f"{self.label} ({self.unit})" if self.unit else self.label

    def is_trace(self, value: float) -> bool:
        """Whether a share is too small to read as anything but none."""
        return self.shown_factor == 100 and abs(value) < 0.0005

    def format(self, value: float) -> str:
        """A stored value as people read it."""
        if math.isnan(value):
            return "–"
        if self.is_trace(value):
            return "<0.1%" if value > 0 else "0%"
        if self.shown_factor == 100:
            return f"{value:.1%}" if abs(value) < 0.1 else f"{value:.0%}"
        if self.is_score or self.group == incidents.GROUP:
            return f"{value:z.1f}"
        return f"{value:,.0f}" if 999.5 <= abs(value) < 1e15 else f"{value:z.3g}"


def _score(column: str, low_word: str, good: Better) -> Measure:
    meaning = f"How {column} the street looks to people, from 0 to 10, on one scale for each rating set."
    return Measure(
        column, column.capitalize(), meaning, "Perception", SCORE_UNIT, (0, 10), good, low_word, column
    )


def _share(column: str, label: str, meaning: str, group: str = "Street indices") -> Measure:
    return Measure(column, label, meaning, group, SHARE_UNIT, (0, 1))


def _fraction(column: str, label: str, meaning: str, group: str) -> Measure:
    return Measure(column, label, meaning, group, "0–1", (0, 1))


_SCORES = (
    _score("safe", "unsafe", "high"),
    _score("beautiful", "unattractive", "high"),
    _score("lively", "quiet", "high"),
    _score("depressing", "cheerful", "low"),
    _score("boring", "interesting", "low"),
    _score("wealthy", "modest", "high"),
)
_INDICES = (
    _share("gvi", "Greenery", "Green view index: trees, shrubs and grass."),
    _share("svf", "Sky", "Sky view: the share of the photo that is sky."),
    _share("bvi", "Buildings and walls", "Building view index: buildings and walls."),
    _share("mvr", "Motor vehicles", "Cars, trucks and buses."),
    _share("fv", "Street facilities", "Poles, signs, lights and other street furniture."),
    _share("sv", "Footway", "The share of the photo that is footway."),
    _share("rv", "Roadway", "The share of the photo that is carriageway."),
    _fraction("ve", "Visual variety", "Entropy of the grey levels: 0 is a blank view.", "Street indices"),
)
_FORM = (
    _fraction("enclosure", "Enclosure", "How far buildings and trees wall the street in.", "Street form"),
    _fraction("mobility", "Mobility", "How much of the view is given to traffic.", "Street form"),
    _fraction("walkability", "Walkability", "How much of the street is given to walking.", "Street form"),
    _fraction("openness", "Openness", "How open the street is to the sky.", "Street form"),
)
_PICTURE = "Colour and texture"
_LOW_LEVEL = (
    Measure("fractal_dimension", "Fine detail", "Fractal dimension of the edges.", _PICTURE, "0–2", (0, 2)),
    _fraction("symmetry", "Symmetry", "How alike the left and right of the view are.", _PICTURE),
    _fraction("contrast", "Contrast", "The spread of light and dark.", _PICTURE),
    _fraction("colour_diversity", "Colour diversity", "How many different colours the view holds.", _PICTURE),
    Measure("warmth", "Warmth", "How far warm colours outweigh cool ones.", _PICTURE, "−1 to 1", (-1, 1)),
)
_SHARES = tuple(
    _share(
        f"share_{name}", f"{label} in view", f"The share of the photo that is {label.lower()}.", "Elements"
    )
    for name, label in ELEMENTS.items()
)
_SALIENT = tuple(
    Measure(
        f"salient_{name}",
        f"Eye-catching {label.lower()}",
        f"{label} as a share of the part of the photo that draws the eye.",
        "What draws the eye",
        "% of what draws the eye",
        (0, 1),
    )
    for name, label in SALIENT_GROUPS.items()
)


def finding_measure(
    column: str, label: str, phrase: str, trust: str, kind: str, *, is_finding: bool
) -> Measure:
    """The measure of a checklist's item. Labels are printed with no caveat, so a suggestion's holds one."""
    if not is_finding:
        label = f"Possible {label[0].lower() + label[1:] if label[1:].islower() else label}"
    return Measure(
        column,
        label,
        f"How likely it is that a photo here shows {phrase}. {trust}",
        "Findings",
        "% likely",
        (0, 1),
        "low" if kind == "problem" else "high",
    )


_FINDINGS = tuple(
    finding_measure(item.column, item.label, item.phrase, item.trust, item.kind, is_finding=item.is_shown)
    for item in TESTED.values()
)

CATALOGUE = {m.column: m for m in (*_SCORES, *_INDICES, *_FORM, *_LOW_LEVEL, *_SHARES, *_SALIENT, *_FINDINGS)}
DIMENSIONS = tuple(m.column for m in _SCORES)
MAIN_DIMENSIONS = DIMENSIONS[:4]
INDICES = tuple(m.column for m in _INDICES)
STREET_FORM = tuple(m.column for m in _FORM)
LOW_LEVEL = tuple(m.column for m in _LOW_LEVEL)
SHARES = tuple(m.column for m in _SHARES)
SALIENT_SHARES = tuple(m.column for m in _SALIENT)
# Entropy comes from the grey levels, so it is the one index that no segmenter touches.
SEGMENTED = {*INDICES, *STREET_FORM, *SHARES, *SALIENT_SHARES} - {"ve"}

# Columns that accompany a score. They are shown beside it and never offered as measures.
SCORE_DETAILS = tuple(f"{d}_{part}" for d in DIMENSIONS for part in ("low", "high", "percentile", "knn"))


def own_measure(column: str) -> Measure:
    """A column that the user brought, about which nothing is known but its name."""
    good = describe(column).good if column in CATALOGUE else None
    good = good or ("high" if _PLAINLY_GOOD.fullmatch(column.casefold()) else None)
    return Measure(column, column, "A column of your own table.", OWN_GROUP, good=good)


def is_named_a_score(column: str) -> bool:
    """Whether a user's column is likely an outcome, to judge by its name."""
    return "score" in column.casefold()


def describe(column: str) -> Measure:
    """The catalogue's entry for a column. `Study.describe` also checks that the values fit it."""
    if label := incidents.label_of(column):
        meaning = f"The street's count of {label} over that expected for its length and how busy it is."
        name = f"{incidents.heading(label)} index"
        return Measure(column, name, meaning, incidents.GROUP, "1 is as expected", good="low")
    return CATALOGUE.get(column) or own_measure(column)
