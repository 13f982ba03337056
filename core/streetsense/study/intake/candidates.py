"""Which columns could fill a role, going by what they hold. A column's name only ranks or confirms them."""

import re
from collections.abc import Callable

import pandas as pd

from streetsense.errors import InputError
from streetsense.study.formats.cells import number_share
from streetsense.study.formats.columns import is_coordinate, is_identifier, numbers_rows, plain_name, words
from streetsense.study.formats.dates import parse_dates

# Words that leave a column's name saying the same, as in "Total population" or "Road name".
_FILLER = re.compile(
    r"total|tot|all|ages?|aged|years?|persons|number|num|no|of|on|full|street|road|(19|20)\d\d"
)
# What a name says when it says a role and nothing else. A kind of layer may have a word of its own.
_SAYS = {
    "name": "name|nom|nombre|nome|naam|名称",
    "id": "(source )?id",
    "class": "class",
    "date": "date",
    "status": "status|statut|estado|[eé]tat|stato|life ?cycle( status)?|状态",
    "low_income": r"((pct|percent|share) )?(low income|poverty)( (pct|percent|share|rate|count|pop))?|低收入",
    "women": "women|females?",
    "children": "children|(under|0|0 to) 1[4-8]",
    "older": "older( people)?|(over )?65( plus| (and )?over)?",
    "population people": "population|pop|residents|people|persons|inhabitants|einwohner|人口",
    "counts people": "people|pedestrians?( count)?|footfall|count",
    "lamps people": "lamps|lanterns|luminaires",
    "streets name": "name|street|nom|nombre|nome|naam|名称",
    "districts name": "name|nom|nombre|nome|naam|名称|(district|neighbou?rhood|ward)( name)?",
    "schemes id": "(scheme|project) id",
    "schemes name": "name|scheme( name)?",
    "schemes date": "(date )?(built|completed|completion|finished|installed)( date)?|date",
    "incidents class": "(crime )?(class|type|category)",
    "destinations class": "class|type|category",
}
# A name that holds one of these is offered first.
_HINTS = {
    "name": "nam|nom|naam|nm$|label|名",
    "id": "id$|fi$|ref|key",
    "class": "class|cls|klass|typ|tipo|kind|categ|func|hierarch|^fc|code",
    "people": "pop|total|people|person|resident|ped|count|pax|passenger|entries|jobs|pupil|人口",
    "date": "date|datum|fecha|year|yr|month|time|built|complet|install|日期",
    "status": "status|closed?|active|statut|estado|^[eé]tat|^stato|zustand|lifecycle|状态",
    "low_income": "lowinc|poverty|低收入",
}
# These date the record, as a GIS stamps its edits, and not what it records.
_BOOKKEEPING = re.compile("edit|creat|updat|upload|modif|extract")
_FRACTION = re.compile("pct|percent|share|rate|fraction|proportion")
_SAMPLE = 300
# Nearly all of a column's cells fit its role, since a few are always mistyped.
_NEARLY_ALL = 0.8
_RECENT_YEARS = (1950, 2100)
# More different values than this make a list of things, and not of their kinds.
MOST_CLASSES = 100


def as_texts(cells: pd.Series) -> pd.Series:
    """Each cell as it would be typed: "" if it is empty, and 12 where a file stores 12.0."""
    if cells.dtype.kind == "f" and (cells.dropna() % 1 == 0).all() and not (cells.abs() > 2**62).any():
        cells = cells.astype("Int64")
    return cells.astype("str").fillna("")


def says(kind: str, role: str, column: str) -> bool:
    """Whether a column's name says the role, and nothing else."""
    pattern = _SAYS.get(f"{kind} {role}", _SAYS.get(role))
    parts = words(column)
    parts = [re.sub(r"(?<=\D)(19|20)\d\d$", "", word) for word in parts]
    spellings = (parts, [word for word in parts if not _FILLER.fullmatch(word)])
    if role == "people":  # In "Persons, all ages" a word that is otherwise a filler carries the sense.
        spellings = (parts, [word for word in parts if word == "persons" or not _FILLER.fullmatch(word)])
    return pattern is not None and any(re.fullmatch(pattern, " ".join(each)) for each in spellings)


def hints_at(role: str, column: str) -> bool:
    """Whether a column's name has anything to do with the role."""
    return role in _HINTS and bool(re.search(_HINTS[role], plain_name(column)))


def is_fraction(column: str) -> bool:
    """Whether a column's name says that it holds shares or percentages."""
    return "%" in column or bool(_FRACTION.search(plain_name(column)))


def likely_columns(cells: pd.DataFrame, kind: str, role: str) -> list[str]:
    """The columns whose values could fill the role, the likeliest first."""
    fits = _FITS.get(role, _holds_amounts)
    samples = {str(name): sample_of(column) for name, column in cells.items() if not is_coordinate(str(name))}
    found = [name for name, sample in samples.items() if len(sample) and fits(sample)]
    if role == "id":
        found = [name for name in found if cells[name].nunique() >= _NEARLY_ALL * len(cells)]
        found = [name for name in found if not numbers_rows(name)]
    if role == "class":
        found = [name for name in found if cells[name].nunique() <= MOST_CLASSES]
    return sorted(found, key=lambda name: (not says(kind, role, name), not hints_at(role, name)))


def sample_of(cells: pd.Series) -> pd.Series:
    """A few hundred of a column's filled cells, as text, from all through the file."""
    filled = cells.dropna()
    return as_texts(filled.iloc[:: max(1, len(filled) // _SAMPLE)])


def _holds_amounts(sample: pd.Series) -> bool:
    return not is_identifier(str(sample.name)) and number_share(sample) > 0.5


def _holds_names(sample: pd.Series) -> bool:
    return number_share(sample) < 0.5 and not sample.str.match(r"\[?\{|https?:|\d{4}-\d\d").any()


def _holds_ids(sample: pd.Series) -> bool:
    return sample.nunique() >= _NEARLY_ALL * len(sample) and not sample.str.contains(r" |\.\d{3}").any()


def _holds_classes(sample: pd.Series) -> bool:
    return not sample.str.match(r"-?\d+\.\d{3}|\d{4}-\d\d").any()


def _holds_dates(sample: pd.Series) -> bool:
    name = str(sample.name)
    if _BOOKKEEPING.search(plain_name(name)) or is_identifier(name):
        return False
    if sample.str.fullmatch(r"[\d.]+").all() and not hints_at("date", name):
        if pd.to_numeric(sample, errors="coerce").between(*_RECENT_YEARS).all():
            return True
        sample = sample.where(sample.str.count(r"\.") == 2, "")
    if sample.str.contains(r"\d{4}|\d[-./ ]\w+[-./ ]\d\d").mean() < _NEARLY_ALL:
        return False
    try:
        return bool(parse_dates(sample.head(_SAMPLE // 10)).notna().mean() >= _NEARLY_ALL)
    except InputError:  # They are dates, though the day or the month could be first.
        return True


_FITS: dict[str, Callable[[pd.Series], bool]] = {
    "name": _holds_names,
    "id": _holds_ids,
    "class": _holds_classes,
    "status": lambda sample: hints_at("status", str(sample.name)) or _holds_names(sample),
    "date": _holds_dates,
}
