"""The columns of a street layer's names and classes, and what its classes mean, going by their values."""

import re
from collections.abc import Callable, Mapping

import pandas as pd

from streetsense.errors import InputError
from streetsense.grammar import listed
from streetsense.study.formats.columns import find_column, is_identifier, plain_name
from streetsense.study.intake.candidates import MOST_CLASSES, as_texts, hints_at, sample_of, says
from streetsense.study.intake.meanings import check_declared_values, meanings_of, question_on_values
from streetsense.study.intake.roles import Reading, question_on_column
from streetsense.study.intake.way_classes import (
    TUNNEL,
    WayClass,
    class_said,
    is_street_name,
    level_said,
    ranks_streets,
)
from streetsense.study.intake.ways import OSM_TAGS, OTHER_LINES, unlisted

ClassOf = Callable[[str], WayClass | None]

# Many paths and lanes have no name, and many names no word such as "Street".
_LEAST_SHARE_OF_NAMES = 0.3
_LEAST_AGREEMENT = 0.9
# A column that says nothing to us could be a list of classes if it has about this many values.
_USUAL_CLASSES = range(3, 31)
_NAMED_A_CLASS = re.compile("class|cls|klass|func|hierarch|^fc")


def values_of(cells: pd.DataFrame, column: str) -> pd.Series:
    """A column of names or classes as text, with one value where a merged way lists several."""
    return unlisted(as_texts(cells[column]))


def fill_name(cells: pd.DataFrame, reading: Reading, *, file: str) -> None:
    """Find the column of whole names, as "Alder St" and not "Alder". Ask if several differ."""
    likely = [name for name in _without_tags(reading.likely["name"]) if not _holds_codes(cells[name])]
    whole = [name for name in likely if _share(cells[name], is_street_name) >= _LEAST_SHARE_OF_NAMES]
    likely = [name for name in likely if name in whole or not _is_worded(cells[name], class_said)]
    whole.sort(key=lambda name: -cells[name].count())
    varied = [name for name in likely if cells[name].nunique() > min(MOST_CLASSES, len(cells) / 2)]
    exact = find_column(cells.dropna(how="all", axis="columns"), "name")
    found = [exact] if exact else whole or [name for name in likely if hints_at("name", name)] or varied
    # The streets at a segment's two ends are named too, as is one that a few segments are also called.
    found = [name for name in found if says("streets", "name", name)] or [
        name for name in found if 2 * cells[name].count() > cells[found[0]].count()
    ]
    reading.likely["name"] = list(dict.fromkeys([*found, *whole, *likely]))
    if found and all(_agreement(cells, found[0], other) >= _LEAST_AGREEMENT for other in found[1:]):
        reading.columns["name"] = found[0]
    elif found:
        reading.questions.append(question_on_column("name", "names the streets", found, file=file))


def fill_class(
    cells: pd.DataFrame, reading: Reading, class_of: ClassOf, declared: Mapping[str, str], *, file: str
) -> None:
    """Find the column whose words say which lines are not walkable. Ask if only codes could say."""
    likely = [
        name
        for name in _without_tags(reading.likely["class"])
        if not re.search("zip|post", plain_name(name))
        and _share(cells[name], is_street_name) < _LEAST_SHARE_OF_NAMES
    ]
    worded = [name for name in likely if _is_worded(cells[name], class_of)]
    # A column that few lines fill, such as the type of a street's second name, is not their class.
    worded = [name for name in worded if 2 * cells[name].count() >= cells[worded].count().max()]
    ranking = [name for name in worded if any(map(ranks_streets, sample_of(cells[name]).unique()))]
    coded = [name for name in likely if cells[name].nunique() > 1 and not _is_worded(cells[name], class_of)]
    closes = {name: rows for name in worded if (rows := _closed_rows(cells, name, class_of)).any()}
    reading.likely["class"] = list(dict.fromkeys([*closes, *ranking, *likely]))
    holding = [name for name in likely if declared.keys() & set(values_of(cells, name).str.casefold())]
    fullest = [
        name for name, rows in closes.items() if not any((other & ~rows).any() for other in closes.values())
    ]
    settled = [name for name in fullest if name in ranking] or fullest or ([] if closes else ranking)
    if declared and holding:
        settled = [name for name in settled if name in holding] or (holding if len(holding) == 1 else [])
        doubtful = [] if settled else holding
    elif settled:  # Beside the ends of names, a column of coded classes knows more.
        is_rank = settled[0] in ranking
        doubtful = [] if is_rank else [name for name in coded if _NAMED_A_CLASS.search(plain_name(name))]
        doubtful += settled if doubtful else []
    else:
        doubtful = [*closes, *(name for name in coded if hints_at("class", name))]
        if not worded:
            doubtful += [name for name in coded if _could_be_classes(cells[name]) and name not in doubtful]
    if doubtful:
        what = "says which lines are motorways, or no street"
        described = [
            f"{name} ({listed(filter(None, commonest_values(cells, name)), most=3)})" for name in doubtful
        ]
        reading.questions.append(question_on_column("class", what, doubtful, file=file, described=described))
    elif settled:
        reading.columns["class"] = settled[0]


def read_classes(
    cells: pd.DataFrame,
    reading: Reading,
    class_of: ClassOf,
    *,
    declared: Mapping[str, str],
    known: Mapping[str, str],
    file: str,
) -> None:
    """Give each class its meaning. What was declared of a value that is no class is taken for a name."""
    column = reading.columns.get("class")
    name_column = reading.columns.get("name")
    if column and not (declared or known or _is_worded(cells[column], class_of)):
        column = reading.columns["class"] = _spelt_out(cells, column, class_of) or column
    values = commonest_values(cells, column) if column else []
    names = commonest_values(cells, name_column) if name_column else []
    classes = {value.casefold() for value in values}
    of_names = {value: meaning for value, meaning in {**known, **declared}.items() if value not in classes}
    reading.meanings["name"] = {
        name: of_names[name.casefold()] for name in names if name.casefold() in of_names and name
    }
    unmatched = declared.keys() - classes - {name.casefold() for name in names}
    if column is None:
        if unmatched:
            raise InputError(
                f"No street of {file} has the class or name {min(unmatched)!r}: check the spelling, or name "
                "the column of classes.",
                option="class_column",
            )
        return
    check_declared_values(unmatched, values, column)
    reading.meanings["class"] = meanings_of(
        "class",
        values,
        declared={value: meaning for value, meaning in declared.items() if value in classes},
        said=lambda value: (
            known.get(value.casefold()) or (found.meaning if (found := class_of(value)) else None)
        ),
        others_count=_is_worded(cells[column], class_of),
    )
    if unknown := [value for value in values if value not in reading.meanings["class"]]:
        reading.questions.append(question_on_values("class", column, unknown))
    elif silent := [value for value in values if value and not class_of(value) and not (declared or known)]:
        reading.notes.append(f"Classes that do not say, and count as walkable: {listed(silent)}.")


def _spelt_out(cells: pd.DataFrame, column: str, class_of: ClassOf) -> str | None:
    """A column that says these codes in words."""
    codes = cells[column].nunique()
    for other in cells.columns.drop(column):
        is_one_to_one = (
            cells[other].nunique() == codes == len(cells[[column, other]].dropna().drop_duplicates())
        )
        if is_one_to_one and _is_worded(cells[other], class_of) and not _share(cells[other], is_street_name):
            return str(other)
    return None


def _without_tags(columns: list[str]) -> list[str]:
    tags = {plain_name(tag) for tag in (*OSM_TAGS, *OTHER_LINES, "other_tags")} - {"name", "highway"}
    return [name for name in columns if plain_name(name) not in tags]


def commonest_values(cells: pd.DataFrame, column: str) -> list[str]:
    """A column's different values as text, the commonest first."""
    return values_of(cells, column).value_counts().index.tolist()


def _share(cells: pd.Series, holds: Callable[[str], object]) -> float:
    """Of the filled cells."""
    counts = unlisted(sample_of(cells)).value_counts(normalize=True)
    return float(sum(share for value, share in counts.items() if holds(str(value))))


def _is_worded(cells: pd.Series, class_of: ClassOf) -> bool:
    return _share(cells, class_of) >= 0.5


def _holds_codes(cells: pd.Series) -> bool:
    return (is_identifier(str(cells.name)) and not hints_at("name", str(cells.name))) or (
        _share(cells, lambda text: " " not in text and re.search(r"\d", text)) > 0.5
    )


def _could_be_classes(cells: pd.Series) -> bool:
    return cells.nunique() in _USUAL_CLASSES and cells.count() >= 2 * cells.nunique()


def _closed_rows(cells: pd.DataFrame, column: str, class_of: ClassOf) -> pd.Series:
    """Tunnels are left aside, as any column that says "tunnel" is heard."""
    values = values_of(cells, column)
    found = {value: class_of(value) for value in values.unique() if not level_said(value)}
    return values.isin(
        [value for value, each in found.items() if each and each.meaning != "walkable" and each != TUNNEL]
    )


def _agreement(cells: pd.DataFrame, one: str, other: str) -> float:
    return float((values_of(cells, one).str.lower() == values_of(cells, other).str.lower()).mean())
