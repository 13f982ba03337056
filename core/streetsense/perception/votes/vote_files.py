"""Votes and ratings as tables: reading what survey tools and Place Pulse write, and writing our own."""

import hashlib
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd

from streetsense.errors import InputError
from streetsense.grammar import listed
from streetsense.measures import DIMENSIONS
from streetsense.perception.votes.answers import COLUMNS, EQUAL, LEFT, NO_PHOTO, RIGHT
from streetsense.perception.votes.gender_reading import GenderReading, read_genders, with_genders
from streetsense.perception.votes.layouts import Layout, cell_text, dimension_in, group_values, layout_of
from streetsense.perception.votes.photo_names import PhotoIndex
from streetsense.perception.votes.scales import FULL_SCALE, checked_scale, on_our_scale
from streetsense.study.formats.cells import parse_numbers
from streetsense.study.formats.columns import plain_name
from streetsense.study.tables import ReadOptions, Table, load_table

_WINNERS = {
    **dict.fromkeys(("left", "l", "first", "a"), LEFT),
    **dict.fromkeys(("right", "r", "second", "b"), RIGHT),
    **dict.fromkeys(("equal", "aboutequal", "tie", "draw", "same"), EQUAL),
    **dict.fromkeys(("cannottell", "canttell", "cannotdecide", "undecided", "skip", "skipped"), np.nan),
}
# A column with more values than this, such as a time, describes answers and not groups of raters.
_MOST_GROUP_VALUES = 100
_NOT_GROUPS = re.compile(r"(left|right)?(lat|lon|long|lng|latitude|longitude)|time(stamp)?|date|day|id")
# What an export says of its ratings, so that they are never in doubt when read back.
_OUR_SCALE = "0 to 10"


@dataclass(frozen=True, kw_only=True)
class VoteOptions:
    """What a user can say where the file leaves it open."""

    # For a file that does not name its dimension.
    dimension: str | None = None
    # The numbers that stand for left, equal and right.
    coding: tuple[str, ...] | None = None
    # The lowest and highest possible rating, which become 1 and 10.
    scale: tuple[float, ...] | None = None
    # The column that says who answered, where its heading is not a usual one.
    rater: str | None = None
    # The column that gives raters' gender, and its values that stand for women and for men.
    gender: str | None = None
    women: tuple[str, ...] = ()
    men: tuple[str, ...] = ()
    reading: ReadOptions | None = None


@dataclass(frozen=True)
class Imported:
    """The usable answers; the `row` and `problem` of each that is not; and what was assumed."""

    answers: pd.DataFrame
    problems: pd.DataFrame
    notes: list[str]
    # The file's name, and a digest of its cells that is the same whatever they were taken to mean.
    name: str
    digest: str
    genders: GenderReading

    def problem_lines(self) -> list[str]:
        """Each distinct problem once, with the rows that it left out."""
        by_problem = self.problems.groupby("problem", sort=False)["row"].agg(list)
        return [
            f"Left out {'row' if len(rows) == 1 else 'rows'} {listed(rows)}: {' '.join(problem.split())}."
            for problem, rows in by_problem.items()
        ]


@dataclass(frozen=True)
class RatersPreview:
    """A file's headings, the column taken to name its raters, and each answer's `rater` and groups."""

    headings: list[str]
    rater_column: str | None
    raters: pd.DataFrame


def read_answers(path: Path | str, files: Sequence[str], options: VoteOptions | None = None) -> Imported:
    """Read votes or ratings about `files`, in any of the layouts that `layout_of` knows."""
    options = options or VoteOptions()
    photos = PhotoIndex(files)
    if options.dimension and not dimension_in(options.dimension):
        raise InputError(
            f"There is no dimension {options.dimension!r}: choose one of {', '.join(DIMENSIONS)}."
        )
    table = load_table(path, options.reading)
    cells = table.frame.to_csv(index=False, lineterminator="\n").encode(errors="replace")
    layout = layout_of(table.frame, photos, rater=options.rater)
    found = layout.found
    row_numbers = layout.frame.index
    table = replace(table, frame=layout.frame.reset_index(drop=True))
    parts = []
    notes = list(table.notes)
    if layout.has_votes:
        parts.append(_votes(table, found, options))
    if layout.has_ratings:
        parts.append(_ratings(table, found, layout.wide, options))
    if not parts:
        raise InputError(
            f"{table.name} has neither votes (columns left, right and winner, or winner and loser) nor "
            f"ratings (file and one or more of {', '.join(DIMENSIONS)}; or a column a photo): rename its "
            f"columns, which are {listed(table.frame.columns)}."
        )
    if "dimension" not in found and not layout.wide and not options.dimension:
        notes.append(f"{table.name} names no dimension, so its answers count for safe.")
    if "rater" not in found:
        notes.append(f"{table.name} names no raters, so a gap between groups will have no interval.")
    rows = _located(pd.concat(parts).sort_index(kind="stable"), photos)
    for column, values in _about_raters(table.frame, layout).items():
        rows[column] = values.loc[rows.index].to_numpy()
    rows = rows.set_axis(row_numbers[rows.index]).sort_index(kind="stable")
    usable = rows["problem"] == ""
    problems = rows.loc[~usable, ["problem"]].rename_axis("row").reset_index().drop_duplicates()
    if not usable.any():
        example = (
            f" Row {problems['row'].iloc[0]}, for one: {problems['problem'].iloc[0]}." if len(rows) else ""
        )
        raise InputError(f"None of the answers in {table.name} can be used.{example}")
    answers = rows[usable].drop(columns="problem").reset_index(drop=True)
    answers = answers[[*COLUMNS, *answers.columns.difference(COLUMNS, sort=False)]]
    genders = read_genders(answers, column=options.gender, women=options.women, men=options.men)
    digest = hashlib.sha256(cells).hexdigest()
    return Imported(with_genders(answers, genders), problems, notes, table.name, digest, genders)


def preview_raters(path: Path | str, files: Sequence[str], *, rater: str | None = None) -> RatersPreview:
    """What a file says of its raters, for a form to offer before any answer is read."""
    frame = load_table(path).frame
    layout = layout_of(frame, PhotoIndex(files), rater=rater)
    about = pd.DataFrame(_about_raters(layout.frame.reset_index(drop=True), layout))
    return RatersPreview(list(map(str, frame.columns)), layout.found.get("rater"), about)


def answers_table(answers: pd.DataFrame, files: Sequence[str]) -> pd.DataFrame:
    """Answers with their photos' names, in the columns that `read_answers` reads back."""
    names = np.asarray(files, object)
    is_vote = answers["right"] != NO_PHOTO
    left, right = (pd.Series(names[answers[side]], answers.index) for side in ("left", "right"))
    winner = answers["value"].map({LEFT: "left", EQUAL: "equal", RIGHT: "right"}).fillna("cannot tell")
    votes = {"left": left.where(is_vote), "right": right.where(is_vote), "winner": winner.where(is_vote)}
    ratings = {"file": left.mask(is_vote), "rating": answers["value"].mask(is_vote)}
    ratings["rating_scale"] = pd.Series(_OUR_SCALE, answers.index).mask(is_vote)
    table = pd.DataFrame((votes if is_vote.any() else {}) | ({} if is_vote.all() else ratings))
    table = pd.concat([table, answers.drop(columns=["left", "right", "value"])], axis="columns")
    return table[is_vote | answers["value"].notna()].reset_index(drop=True)


def _dimensions(frame: pd.DataFrame, found: dict[str, str], options: VoteOptions) -> pd.DataFrame:
    """Each row's `dimension`, and a `problem` where it is not one of ours."""
    given = cell_text(frame[found["dimension"]]) if "dimension" in found else pd.Series("", frame.index)
    given = given.mask(given == "", options.dimension or ("" if "dimension" in found else "safe"))
    known = given.map({name: dimension_in(name) for name in given.unique()})
    problem = ("the dimension '" + given + f"' is none of {', '.join(DIMENSIONS)}").where(known == "", "")
    return pd.DataFrame({"dimension": known, "problem": problem})


def _votes(table: Table, found: dict[str, str], options: VoteOptions) -> pd.DataFrame:
    frame = table.frame.dropna(subset=[found["left"], found["right"], found["winner"]], how="all")
    left, right, winner = (cell_text(frame[found[role]]) for role in ("left", "right", "winner"))
    words = winner.map({text: text if _is_number(text) else plain_name(text) for text in winner.unique()})
    rows = _dimensions(frame, found, options).assign(left=left, right=right)
    names_photo = (winner != "") & ((winner == left) | (winner == right))
    # Photos called 0, 1 and 2 can match a coded winner by accident, but not in every row.
    is_number = words.isin(list(filter(_is_number, words.unique())))
    is_coded = words[is_number].nunique() <= 3 and (is_number & ~names_photo).any()
    meanings = _WINNERS
    if is_coded or options.coding:
        meanings = _WINNERS | _coding(set(words), table.name, options)
        names_photo &= ~is_number
    words = words.mask(names_photo, np.where(winner == left, "left", "right"))
    unread = "the winner '" + winner + "' is not left, right, equal or cannot tell"
    return rows.assign(value=words.map(meanings), problem=rows["problem"].where(words.isin(meanings), unread))


def _is_number(text: str) -> bool:
    return bool(re.fullmatch(r"-?\d+(\.\d+)?", text))


def _coding(words: set[str], name: str, options: VoteOptions) -> dict[str, float]:
    numbers = set(filter(_is_number, words))
    if options.coding is None and numbers and not numbers >= {"0", "2"}:
        raise InputError(
            f"The winners in {name} are coded {listed(sorted(numbers))}, which could mean either side: say "
            "which numbers mean left, equal and right, such as 0,1,2 or 1,,0.",
            option="coding",
        )
    codes = options.coding or ("0", "1", "2")
    if len(codes) != 3 or len(set(codes)) != 3:
        raise InputError("The coding needs three different codes, for left, equal and right, such as 0,1,2.")
    plain = (code if _is_number(code) else plain_name(code) for code in map(str.strip, codes))
    return {code: value for code, value in zip(plain, (LEFT, EQUAL, RIGHT), strict=True) if code}


def _ratings(table: Table, found: dict[str, str], wide: dict[str, str], options: VoteOptions) -> pd.DataFrame:
    parts = []
    for column, dimension in (wide or {found["rating"]: ""}).items():
        frame = table.frame.dropna(subset=column)
        rows = _dimensions(frame, found, options)
        rows = rows.assign(dimension=dimension, problem="") if dimension else rows
        value = parse_numbers(frame[column], decimal=table.decimal)
        parts.append(
            rows.assign(left=cell_text(frame[found["file"]]), value=value, written=cell_text(frame[column]))
        )
    rows = pd.concat(parts)
    is_ours = "scale" in found and set(table.frame[found["scale"]].dropna()) == {_OUR_SCALE}
    low, high = checked_scale(rows, options.scale or (FULL_SCALE if is_ours else None), table.name)
    inside = rows["value"].between(low, high)
    value = on_our_scale(rows["value"], (low, high))
    outside = "the rating '" + rows["written"] + f"' is not a number from {low:g} to {high:g}"
    return rows.drop(columns="written").assign(
        value=value, problem=rows["problem"].where(inside, outside), right=None
    )


def _about_raters(frame: pd.DataFrame, layout: Layout) -> dict[str, pd.Series]:
    found = layout.found
    wide = layout.wide
    raters = cell_text(frame[found["rater"]]) if "rater" in found else pd.Series("", frame.index)
    # Ana and ana are one person, who must not count as two.
    columns = {"rater": raters.groupby(raters.str.casefold()).transform("first")}
    for column in frame.columns.difference([*found.values(), *wide, *COLUMNS, "problem"], sort=False):
        if frame[column].nunique() <= _MOST_GROUP_VALUES and not _NOT_GROUPS.fullmatch(plain_name(column)):
            values = group_values(frame[column])
            columns[column.lower() if column.lower() not in COLUMNS else column] = values
    return columns


def _located(rows: pd.DataFrame, index: PhotoIndex) -> pd.DataFrame:
    """Replace photo names by their rows, and note unknown photos and self-comparisons."""
    is_vote = rows["right"].notna().to_numpy()
    problem = rows["problem"].to_numpy(object, copy=True)
    located = {}
    for side, concerned in (("right", is_vote), ("left", np.ones(len(rows), bool))):
        codes, names = pd.factorize(rows[side].fillna(""))
        results = [index.find(name) for name in names]
        located[side] = np.where(concerned, np.array([row for row, _ in results], int)[codes], NO_PHOTO)
        reasons = np.array([reason for _, reason in results], object)[codes]
        problem = np.where(concerned & (reasons != ""), reasons, problem)
    same = is_vote & (located["left"] == located["right"]) & (problem == "")
    problem[same] = [f"{name} is compared with itself" for name in rows["left"][same]]
    return rows.assign(**located, problem=problem)
