"""The layouts that survey tools give to answers, each brought to a row an answer with known columns."""

import re
from dataclasses import dataclass, field

import pandas as pd

from streetsense.errors import InputError
from streetsense.grammar import listed
from streetsense.measures import DIMENSIONS
from streetsense.perception.votes.answers import NO_PHOTO
from streetsense.perception.votes.photo_names import PhotoIndex
from streetsense.perception.wording import CRITERIA
from streetsense.study.formats.columns import find_column, plain_name, words

_PHOTO_WORDS = ("image", "photo", "img", "file", "picture")
_PEOPLE = ("rater", "voter", "participant", "respondent", "user", "worker", "subject", "annotator", "person")


def _side(side: str, *marks: str) -> tuple[str, ...]:
    before = (f"{side}_{word}" for word in ("id", *_PHOTO_WORDS))
    return side, *before, *(f"{word}_{mark}" for word in _PHOTO_WORDS for mark in (side, *marks))


_NAMES = {
    "left": _side("left", "1", "a"),
    "right": _side("right", "2", "b"),
    "winner": ("winner", "choice", "vote", "result", "answer", "label", "chosen", "winner_id", "win"),
    "loser": ("loser", "rejected", "not_chosen", "loser_id", "lose"),
    "tie": ("tie", "draw", "is_tie", "equal"),
    "file": ("file", "filename", "photo", "image", "image_id", "photo_id", "path", "image_name", "img"),
    "rating": ("rating", "score", "response", "value"),
    "scale": ("rating_scale",),
    "dimension": ("dimension", "category", "study_question", "question", "study_id"),
    "rater": (
        *(name for who in _PEOPLE for name in (who, f"{who}_id", f"{who}_name")),
        *("voter_uniqueid", "nickname", "email", "email_address", "prolific_pid"),
    ),
}
_DIMENSION_NAMES = {
    **{name: d for d in DIMENSIONS for name in (d, plain_name(CRITERIA[d].comparative))},
    "safety": "safe",
    "beauty": "beautiful",
    "liveliness": "lively",
    "wealth": "wealthy",
    # Place Pulse 2.0's study_id.
    "50a68a51fdc9f05596000002": "safe",
    "5217c351ad93a7d3e7b07a64": "beautiful",
    "50f62c41a84ea7c5fdd2e454": "lively",
    "50f62ccfa84ea7c5fdd2e459": "depressing",
    "50f62c68a84ea7c5fdd2e456": "boring",
    "50f62cb7a84ea7c5fdd2e458": "wealthy",
}
_REVERSING = {"less", "least", "not"}
_RATER_HEADING = re.compile(rf"(?:{'|'.join(_PEOPLE)}|p|r)\d+")
# The columns that reshaping adds. No heading starts with a space.
_FILE = " file"
_RATING = " rating"
_DIMENSION = " dimension"
_RATER = " rater"
_WINNER = " winner"


@dataclass(frozen=True)
class Layout:
    """`frame` keeps the file's row numbers, which may repeat. `found` is the column that has each role."""

    frame: pd.DataFrame
    found: dict[str, str]
    # Columns of ratings that are named for their dimension.
    wide: dict[str, str] = field(default_factory=dict)

    @property
    def has_votes(self) -> bool:
        return self.found.keys() >= {"left", "right", "winner"}

    @property
    def has_ratings(self) -> bool:
        return "file" in self.found and bool(self.wide or "rating" in self.found)


def layout_of(frame: pd.DataFrame, photos: PhotoIndex, *, rater: str | None = None) -> Layout:
    """Tell what the columns hold. `rater` names the column of raters, where its heading does not."""
    found = {role: column for role, names in _NAMES.items() if (column := find_column(frame, *names))}
    wide = {str(c): d for c in frame.columns if (d := _DIMENSION_NAMES.get(plain_name(c)))}
    if rater:
        if (column := find_column(frame, rater)) is None:
            raise InputError(f"No column is called {rater!r}: choose from {listed(frame.columns)}.")
        found["rater"] = column
    elif "rater" not in found and (column := _name_column(frame, found)):
        found["rater"] = column

    has_sides = found.keys() >= {"left", "right"}
    if has_sides and "winner" not in found and "rating" in found:
        found["winner"] = found.pop("rating")
    elif not has_sides and found.keys() >= {"winner", "loser"}:
        return _winners_and_losers(frame, found)
    elif not has_sides and "rating" not in found and "winner" in found:
        found["rating"] = found.pop("winner")
    layout = Layout(frame, found, wide)
    if layout.has_votes or layout.has_ratings:
        return layout
    return _column_a_rater(layout) if "file" in found else _column_a_photo(layout, photos)


def dimension_in(text: str) -> str:
    """The dimension that a name or a question, such as "Which looks safer?", is about; else ""."""
    named = {_DIMENSION_NAMES[word] for word in words(text) if word in _DIMENSION_NAMES}
    is_plain = len(named) == 1 and not _REVERSING & set(words(text))
    return _DIMENSION_NAMES.get(plain_name(text)) or (named.pop() if is_plain else "")


def cell_text(column: pd.Series) -> pd.Series:
    """Cells as text, with whole numbers written without a decimal point and empty cells as ""."""
    return column.astype("str").fillna("").str.replace(r"^(-?\d+)\.0$", r"\1", regex=True)


def group_values(column: pd.Series) -> pd.Series:
    """Cells as a group's values, in which "Female" and "female." are one."""
    return cell_text(column).str.normalize("NFKC").str.lower().str.rstrip(".")


def _name_column(frame: pd.DataFrame, found: dict[str, str]) -> str | None:
    """A column of names holds the raters', unless each photo has just one, as a street's name would."""
    column = find_column(frame, "name", "full_name", "your_name")
    photo = found.get("file", found.get("left"))
    if column is None or photo is None:
        return column
    return column if frame.groupby(photo)[column].nunique().gt(1).any() else None


def _winners_and_losers(frame: pd.DataFrame, found: dict[str, str]) -> Layout:
    ties = cell_text(frame[found["tie"]]) if "tie" in found else pd.Series("", frame.index)
    is_tie = ties.str.lower().isin(["1", "true", "yes", "y", "x"])
    roles = {"left": found["winner"], "right": found["loser"], "winner": _WINNER}
    return Layout(frame.assign(**{_WINNER: is_tie.map({True: "equal", False: "left"})}), found | roles)


def _column_a_rater(layout: Layout) -> Layout:
    columns = [c for c in layout.frame.columns if _RATER_HEADING.fullmatch(plain_name(c))]
    if not columns:
        return layout
    # The other columns describe photos, so none of them is a group of raters.
    kept = [layout.found[role] for role in ("file", "dimension") if role in layout.found]
    long = layout.frame.melt(kept, columns, var_name=_RATER, value_name=_RATING, ignore_index=False)
    found = {role: column for role, column in layout.found.items() if column in kept}
    return Layout(long, found | {"rater": _RATER, "rating": _RATING})


def _column_a_photo(layout: Layout, photos: PhotoIndex) -> Layout:
    """A form's responses: a row a person, under headings such as "1.jpg" or "How safe? [1.jpg]"."""
    frame = layout.frame
    found = dict(layout.found)
    asked = {c: parts for c in frame.columns if (parts := _photo_and_question(str(c), photos))}
    if len(asked) < 2:
        return layout
    if "rater" not in found:
        # Known by what they answered and when, so that sorting or extending the file changes nobody.
        marks = pd.util.hash_pandas_object(frame.apply(cell_text), index=False)
        marks += marks.groupby(marks).cumcount().astype("uint64")
        frame = frame.assign(**{_RATER: marks.map(lambda mark: f"respondent {mark % 16**10:010x}")})
        found["rater"] = _RATER
    long = frame.melt(
        [c for c in frame if c not in asked],
        list(asked),
        var_name=_FILE,
        value_name=_RATING,
        ignore_index=False,
    )
    questions = {column: question for column, (_, question) in asked.items()}
    # One question that names no dimension is as good as none. Several must not be taken for one.
    if len(set(questions.values())) > 1 or any(map(dimension_in, map(_affirmed, questions.values()))):
        long[_DIMENSION] = long[_FILE].map(questions)
        found["dimension"] = _DIMENSION
    long[_FILE] = long[_FILE].map({column: photo for column, (photo, _) in asked.items()})
    return Layout(long, found | {"file": _FILE, "rating": _RATING})


def _affirmed(question: str) -> str:
    return " ".join(word for word in words(question) if word not in _REVERSING)


def _photo_and_question(heading: str, photos: PhotoIndex) -> tuple[str, str] | None:
    """Google Forms puts a grid's item in brackets after the question, and Qualtrics after a dash."""
    grid = re.fullmatch(r"(.*)\[(.+)\]", heading) or re.fullmatch(r"(.*) - (.+)", heading)
    readings = [(heading, ""), *([(grid[2].strip(), grid[1].strip())] if grid else [])]
    known = (reading for reading in readings if photos.find(reading[0])[0] != NO_PHOTO)
    # A photo that is missing is still a photo, so that its ratings are listed as left out.
    is_file = re.search(r"\.(jpe?g|png|webp|heic|tiff?)$", readings[-1][0], re.IGNORECASE)
    return next(known, readings[-1] if is_file else None)
