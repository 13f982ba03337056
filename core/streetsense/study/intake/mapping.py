"""Which of a table's columns stand for our measures, and how to bring them to our units.

A mapping goes from a column to a catalogue measure. The column keeps its name and values either way.
"""

import re
from collections import defaultdict
from collections.abc import Mapping

import pandas as pd

from streetsense.errors import InputError
from streetsense.grammar import listed
from streetsense.measures import CATALOGUE, DIMENSIONS, SHARES, STREET_FORM, Measure
from streetsense.measures.elements import ELEMENTS, element_for_label
from streetsense.measures.indices import indices_from_shares
from streetsense.study.formats.columns import find_column, plain_name, words

# The names in ZenSVI's output and in Global Streetscapes, besides our own.
_OTHER_NAMES = {
    "safe": ("safer", "safety"),
    "lively": ("livelier",),
    "beautiful": ("more beautiful", "beauty"),
    "wealthy": ("wealthier",),
    "boring": ("more boring",),
    "depressing": ("more depressing",),
    "gvi": ("green view index",),
    "svf": ("sky view index", "sky view factor"),
    "bvi": ("building view index",),
}
_MEASURE_OF = {
    plain_name(name): column for column in CATALOGUE for name in (column, *_OTHER_NAMES.get(column, ()))
}

# The classes that are street elements, by number, for tables whose columns are id1, id2 and so on.
CLASS_NUMBERS = {
    "ade20k": "1 wall, 2 building, 3 sky, 5 tree, 7 road, 9 windowpane, 10 grass, 12 sidewalk, 13 person, "
    "14 earth, 15 door, 17 mountain, 18 plant, 21 car, 22 water, 26 house, 27 sea, 30 field, 33 fence, "
    "35 rock, 39 railing, 41 base, 43 column, 44 signboard, 47 sand, 49 skyscraper, 52 grandstand, 53 path, "
    "54 stairs, 55 runway, 60 stairway, 61 river, 62 bridge, 67 flower, 69 hill, 73 palm, 80 hovel, 81 bus, "
    "84 truck, 85 tower, 87 awning, 88 streetlight, 92 dirt track, 94 pole, 95 land, 96 bannister, "
    "101 poster, 103 van, 107 canopy, 110 swimming pool, 114 waterfall, 117 minibike, 122 step, "
    "124 trade name, 128 bicycle, 129 lake, 137 traffic light, 139 ashcan, 145 bulletin board",
    "cityscapes": "1 road, 2 sidewalk, 3 building, 4 wall, 5 fence, 6 pole, 7 traffic light, 8 traffic sign, "
    "9 vegetation, 10 terrain, 11 sky, 12 person, 13 rider, 14 car, 15 truck, 16 bus, "
    "18 motorcycle, 19 bicycle",
}

_AFFIXES = frozenset(
    {"share", "ratio", "ratios", "pixel", "pixels", "pct", "percent", "prop", "seg", "ss", "ade"}
)
_STAPLES = frozenset(f"share_{name}" for name in ("sky", "building", "road", "sidewalk", "tree"))
_ROUNDING = 1.02
# The longest of the usual rating scales, apart from those to 10.
_RATINGS_TOP = 7


def is_our_export(numbers: pd.DataFrame) -> bool:
    """Whether these are the columns of a study of photos, as we export them."""
    return "photos" in numbers and sum(name in CATALOGUE for name in numbers) > len(DIMENSIONS)


def suggest_mapping(numbers: pd.DataFrame, *, classes: str | None = None) -> dict[str, str]:
    """The columns whose name and values both fit one of our measures.

    `classes` says that numbered columns are the classes of "ade20k" or "cityscapes".
    """
    mapping: dict[str, str] = {}
    trusted = is_our_export(numbers)
    # Our own spelling first, so that it wins over a synonym.
    for column in sorted(numbers.columns, key=lambda name: name not in CATALOGUE):
        target = _MEASURE_OF.get(plain_name(column))
        if target is None or target in mapping.values() or (target in numbers and target != column):
            continue
        if _fits(numbers[column], CATALOGUE[target], trusted=trusted):
            mapping[column] = target
    scores = [column for column, target in mapping.items() if CATALOGUE[target].is_score]
    if scores and not trusted and not _are_out_of_ten(numbers[scores]):
        mapping = {column: target for column, target in mapping.items() if column not in scores}
    if not set(mapping.values()) & set(SHARES):
        mapping |= _numbered_classes(numbers, classes) if classes else _named_classes(numbers)
    return mapping


def unscaled_scores(numbers: pd.DataFrame, mapping: Mapping[str, str]) -> list[str]:
    """The columns that are named as one of our scores, but were left out for their unknown scale."""
    wanting = set(DIMENSIONS) - set(mapping.values())
    return [name for name in numbers if name not in mapping and _MEASURE_OF.get(plain_name(name)) in wanting]


def split_scale(target: str) -> tuple[str, tuple[float, float] | None]:
    """A measure and the ends of the column's scale, from a spelling such as `safe:1-7` or `safe:-3 to 3`."""
    measure, colon, scale = target.partition(":")
    found = re.fullmatch(r"\s*(-?\d+(?:\.\d+)?)\s*(?:-|–|to)\s*(-?\d+(?:\.\d+)?)\s*", scale)
    if colon and (not found or float(found[1]) == float(found[2])):
        raise InputError(f"{scale!r} is not a scale. Write its two ends, such as 1-7.")
    return measure, (float(found[1]), float(found[2])) if found else None


def are_numbered(numbers: pd.DataFrame) -> bool:
    """Whether many columns are called id1, id2 and so on, as a segmenter's classes are."""
    return len(_numbers_of(numbers)) >= 10


def likely_classes(numbers: pd.DataFrame) -> str | None:
    """The list of classes by which the numbered columns would describe streets, if just one does.

    In a street, sky, buildings, road, sidewalk and trees each take some of the view, and together most of it.
    """
    means = numbers[list(_numbers_of(numbers))].mean()
    fitting = []
    for classes in CLASS_NUMBERS:
        shares = (
            means.groupby(_numbered_classes(numbers, classes)).sum().reindex(list(_STAPLES)) / means.sum()
        )
        if (shares > 0.01).all() and shares.sum() > 0.8:
            fitting.append(classes)
    return fitting[0] if len(fitting) == 1 else None


def mapped_measures(
    numbers: pd.DataFrame, mapping: Mapping[str, str], scales: Mapping[str, tuple[float, float]]
) -> pd.DataFrame:
    """Our measures in our units, with the indices that follow from any element shares.

    `scales` has the two ends of a column's scale, where the user gave them.
    """
    for column, target in mapping.items():
        if column not in numbers:
            raise InputError(
                f"There is no column of numbers called {column!r}. Choose from {listed(numbers)}."
            )
        if target not in CATALOGUE:
            raise InputError(
                f"{target!r} is not one of our measures, which include {listed(CATALOGUE, most=14)}."
            )
    if scales:
        numbers = numbers.assign(
            **{
                name: _rescaled(numbers[name], ends, CATALOGUE[mapping[name]])
                for name, ends in scales.items()
            }
        )
    classes = [column for column, target in mapping.items() if target in SHARES]
    whole = _whole_view(numbers, classes) if classes else 1.0
    if whole is None:
        raise InputError(
            f"The columns {listed(classes)} add up to more than 100%. "
            "Give shares as fractions or percentages, or pixel counts with a column called Total."
        )
    measures: dict[str, pd.Series] = {}
    for column, target in mapping.items():
        if target in SHARES:
            measures[target] = numbers[column] / whole + measures.get(target, 0.0)
        elif target in measures:
            raise InputError(
                f"Two columns stand for {CATALOGUE[target].label}. Keep one of them as your own."
            )
        else:
            measures[target] = _in_our_unit(numbers[column], CATALOGUE[target])
    shares = {name: values for name, values in measures.items() if name in SHARES}
    for name, values in indices_from_shares(shares).items() if shares else ():
        # An index with none of its elements comes back as a bare number. Ratios need the whole street.
        complete = isinstance(values, pd.Series) and (name not in STREET_FORM or shares.keys() >= _STAPLES)
        if complete and name not in measures and name not in numbers:
            measures[name] = values.clip(upper=1)
    return pd.DataFrame(measures, index=numbers.index)


def _fits(values: pd.Series, measure: Measure, *, trusted: bool) -> bool:
    if measure.bounds is None:
        return trusted  # Nothing but the name would say that "contrast" is our contrast.
    low, high = values.min(), values.max()
    if not (low >= measure.bounds[0] - 1e-3 and high <= measure.bounds[1] + 1e-3):
        return False
    # Probabilities and ratings from 1 to 5, 7 or 9 also lie between 0 and 10.
    is_rating = (values.dropna() % 1 == 0).all() and (high <= _RATINGS_TOP or (low, high) == (1, 9))
    return trusted or not measure.is_score or not (high <= 1 or (low >= 1 and high <= 5) or is_rating)


def _are_out_of_ten(scores: pd.DataFrame) -> bool:
    """Means of ratings from 1 to 7 have decimals too. One column that leaves that range speaks for all."""
    is_zensvi = any(words(name)[0] in ("safer", "livelier", "wealthier", "more") for name in scores)
    low, high = scores.min().min(), scores.max().max()
    return bool(
        high > _RATINGS_TOP or (low < 1 and high > 5) or (is_zensvi and low > 1 and high < _RATINGS_TOP)
    )


def _rescaled(values: pd.Series, ends: tuple[float, float], measure: Measure) -> pd.Series:
    if measure.bounds is None:
        raise InputError(f"{measure.label} has no fixed scale to convert to. Leave the scale out.")
    if values.min() < min(ends) or values.max() > max(ends):
        raise InputError(
            f"The column {values.name!r} runs from {values.min():g} to {values.max():g}, beyond the scale "
            f"{ends[0]:g} to {ends[1]:g}. Correct the scale, or declare the other values as no data."
        )
    low, high = measure.bounds
    return low + (values - ends[0]) / (ends[1] - ends[0]) * (high - low)


def _in_our_unit(values: pd.Series, measure: Measure) -> pd.Series:
    if measure.bounds is None or _fits(values, measure, trusted=True):
        return values.astype("float64")
    if values.min() >= 0 and values.max() <= 100:
        return values * (measure.bounds[1] / 100)
    raise InputError(
        f"The column {values.name!r} runs from {values.min():g} to {values.max():g}, so it cannot stand for "
        f"{measure.title}. Rescale it to 0–{measure.bounds[1]:g} or 0–100, or keep it as your own column."
    )


def _whole_view(numbers: pd.DataFrame, classes: list[str]) -> float | pd.Series | None:
    """What the classes of a whole photo add up to: 1, 100 or its number of pixels. None if nothing fits."""
    sums = numbers[classes].sum(axis="columns")
    if (numbers[classes] < 0).any(axis=None):
        return None
    if sums.max() <= _ROUNDING:
        return 1.0
    total = find_column(numbers, "total", "total_pixels")
    if total and sums.max() > 100 * _ROUNDING and not (sums > numbers[total] * _ROUNDING).any():
        return numbers[total].where(numbers[total] > 0)
    return 100.0 if sums.max() <= 100 * _ROUNDING else None


def _named_classes(numbers: pd.DataFrame) -> dict[str, str]:
    """The largest family of columns, such as road_ss and sky_ss, that looks like one segmentation."""
    families: dict[tuple[str, ...], dict[str, str]] = defaultdict(dict)
    for column in numbers.columns:
        affixes = tuple(word for word in words(column) if word in _AFFIXES)
        label = " ".join(word for word in words(column) if word not in _AFFIXES) if affixes else column
        if (element := element_for_label(label)) in ELEMENTS and element != "other":
            families[affixes][column] = f"share_{element}"
    family = max(families.values(), key=len, default={})
    # A lone "water" or "car" could be anything, and counts of objects add up to no whole view.
    if len(_STAPLES & set(family.values())) < 3 or (whole := _whole_view(numbers, list(family))) is None:
        return {}
    return family if (numbers[list(family)].sum(axis="columns") / whole).median() > 0.3 else {}


def _numbers_of(numbers: pd.DataFrame) -> dict[str, int]:
    found = {column: re.fullmatch(r"(?:id|class|label|c)?(\d+)", plain_name(column)) for column in numbers}
    return {column: int(match[1]) for column, match in found.items() if match}


def _numbered_classes(numbers: pd.DataFrame, classes: str) -> dict[str, str]:
    labels = dict(entry.split(" ", 1) for entry in CLASS_NUMBERS[classes].split(", "))
    numbered = _numbers_of(numbers)
    if not numbered:
        raise InputError("No columns are numbered like id1 or class_1. Leave out the list of classes.")
    shift = 1 if 0 in numbered.values() else 0
    return {
        column: f"share_{element_for_label(labels[str(number + shift)])}"
        for column, number in numbered.items()
        if str(number + shift) in labels
    }
