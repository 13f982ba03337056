"""Two surveys on one scale: two studies, or two parts of one."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from streetsense.errors import InputError, NotEnoughDataError
from streetsense.estimation.viewings import viewings
from streetsense.grammar import counted, listed
from streetsense.measures import SEGMENTED
from streetsense.network.drives import study_drives
from streetsense.network.segments import study_network
from streetsense.perception.anchors import find_anchors
from streetsense.perception.footing import common_scale, differing_segmenters, on_one_footing
from streetsense.study.formats.columns import find_column
from streetsense.study.formats.dates import parse_dates
from streetsense.study.intake.manifest import VISIT_NAMES
from streetsense.study.store import Study
from streetsense.system.progress import Progress, silent

Mask = NDArray[np.bool_]

_MOST_PARTS = 12


@dataclass(frozen=True)
class Split:
    """How one study holds two surveys: before a `day` and from it on, or two `parts` of a `column`."""

    column: str | None = None
    parts: tuple[str, ...] = ()
    day: date | str | None = None


@dataclass(frozen=True)
class Survey:
    """`sites` has those with a value: `row` in the study, `lat`, `lon`, `heading`, `date`, `drive`, `value`.

    Drives are numbered across both surveys, and -1 is not known. `viewings` has a row for each of the study's
    own sites.
    """

    name: str
    study: Study
    sites: pd.DataFrame
    viewings: pd.DataFrame


@dataclass(frozen=True)
class Surveys:
    """`floor` is how far the scorer moves on a real revisit of an unchanged street, or 0 if not known."""

    of: str
    before: Survey
    after: Survey
    floor: float
    notes: list[str]


def two_surveys(
    before: Study, after: Study, of: str, split: Split, *, progress: Progress = silent
) -> Surveys:
    """Values that may be subtracted, scored again if need be, or else a refusal that says why."""
    is_one = before.folder == after.folder
    if not is_one and split != Split():
        raise InputError("A column or a date parts one study into two surveys: name only that study.")
    after = before if is_one else after
    studies = [before] if is_one else [before, after]
    tables, notes = _on_one_scale(studies, of, progress)
    if is_one:
        chosen, names, is_blended = _parts(before, split)
        if is_blended.any():
            notes.append(
                f"Left out for blending photos of several surveys: {counted(int(is_blended.sum()), 'site')}."
            )
    else:
        chosen = [np.ones(len(study.sites), bool) for study in studies]
        is_namesake = before.name == after.name
        names = [f"{s.name} ({s.folder.name})" if is_namesake else s.name for s in studies]
    # Two studies may both call a drive "1".
    first_drives = (0, 0 if is_one else len(before.sites))
    first, second = (
        _survey(name, study, table, of, rows, first_drive)
        for name, study, table, rows, first_drive in zip(
            names, (before, after), (tables[0], tables[-1]), chosen, first_drives, strict=True
        )
    )
    if first.sites["date"].min() > second.sites["date"].max():
        notes.append(f"{first.name} is dated later than {second.name}, so the change runs backwards in time.")
    return Surveys(of, first, second, _revisit_floor(studies, of), notes)


def whole_survey(study: Study, of: str) -> Survey:
    """All of a study, as the first survey of a second that is still to come."""
    return _survey(study.name, study, study.sites, of, np.ones(len(study.sites), bool), 0)


def visit_column(study: Study) -> str | None:
    """The column that, by its name, tells a study's surveys apart."""
    return find_column(study.sites, *VISIT_NAMES)


def widest_gap(study: Study) -> date | None:
    """The day that ends the longest pause between the study's photos, if they are of several days."""
    days = _dates(study.sites).dropna().dt.normalize().drop_duplicates().sort_values()
    return days[days.diff().idxmax()].date() if len(days) > 1 else None


def part_columns(study: Study) -> dict[str, list[str]]:
    """The columns that could part a study into surveys, likeliest first, each with its values in order."""
    usual = visit_column(study)
    skipped = {"site", "sequence", "camera", "photos", "date", "district", "street", "road_class"}
    texts = [str(name) for name, cells in study.sites.items() if cells.dtype == "str"]
    columns = [name for name in dict.fromkeys([usual, *texts]) if name and name not in skipped]
    found = {c: _in_order(study, c) for c in columns if study.sites[c].nunique() <= _MOST_PARTS}
    return {column: values for column, values in found.items() if len(values) > 1}


def _on_one_scale(
    studies: Sequence[Study], of: str, progress: Progress
) -> tuple[list[pd.DataFrame], list[str]]:
    tables = [study.sites for study in studies]
    if len(studies) > 1 and not any(study.has_photos for study in studies):
        return tables, [f"These are imported tables: {of} is taken to be measured in one way in both."]
    if of in SEGMENTED and (sources := differing_segmenters(studies)):
        raise InputError(
            f"Shares from different segmenters cannot be subtracted ({sources}): build both with one."
        )
    if not any(study.describe(of).is_score for study in studies):
        return tables, []
    footing = on_one_footing(studies, progress=progress)
    if any(of not in table for table in footing.sites):
        raise InputError(f"The rating set that both would share has no {of} score: rescore them alike.")
    return footing.sites, [footing.note] if footing.note else []


def _revisit_floor(studies: Sequence[Study], of: str) -> float:
    from streetsense.perception.scoring import noise_floor

    info = studies[0].info
    if not (all(study.has_photos for study in studies) and studies[0].describe(of).is_score):
        return 0.0
    if not find_anchors(info.anchors_identity, info.anchors):
        return 0.0
    anchors, scorer, _ = common_scale(studies)
    return float(noise_floor(anchors, scorer=scorer).fillna(0).get(of, 0.0))


def _survey(name: str, study: Study, table: pd.DataFrame, of: str, chosen: Mask, first_drive: int) -> Survey:
    drive = study_drives(study).of_site
    # Works may turn a motor road into a street, so its photos count here.
    counts = (study_network(study, with_motorways=True).site_left_out == "").to_numpy()
    sites = table.reindex(columns=["lat", "lon", "heading"]).assign(
        row=np.arange(len(table)),
        date=_dates(study.sites),
        drive=np.where(drive >= 0, drive + first_drive, -1),
        value=table[of].to_numpy(float, na_value=np.nan),
    )
    sites = sites[chosen & counts & np.isfinite(sites["value"])].reset_index(drop=True)
    if sites.empty:
        raise NotEnoughDataError(f"No site of {name} has a value for {of}: choose another survey or measure.")
    return Survey(name, study, sites, viewings(study.sites, study.xy))


def _dates(table: pd.DataFrame) -> pd.Series:
    return pd.to_datetime(table.reindex(columns=["date"])["date"], errors="coerce")


def _parts(study: Study, split: Split) -> tuple[list[Mask], list[str], Mask]:
    """The sites of each survey, its name, and the sites that are in neither for being `_blended`."""
    if split.day is not None:
        if split.column or split.parts:
            raise InputError("Part the study by a column or by a date, not both.")
        return _parts_by_day(study, split.day)
    column = find_column(study.sites, split.column) if split.column else visit_column(study)
    if column is None:
        others = f", such as {listed(part_columns(study))}" if part_columns(study) else ""
        cause = f"has no column {split.column!r}" if split.column else "is only one study"
        raise NotEnoughDataError(
            f"{study.name} {cause}: name a second study, a date between its surveys, "
            f"or a column that tells them apart{others}.",
            option="by",
        )
    is_blended = _blended_in(study, column)
    _refuse_blends(study, is_blended)
    values = _in_order(study, column)
    cells = _texts(study.sites[column]).str.casefold().mask(is_blended, "")
    parts = [part.strip() for part in split.parts] or values
    if len(parts) != 2 or len({part.casefold() for part in parts} & set(cells.unique())) != 2:
        raise NotEnoughDataError(
            f"The column {column} of {study.name} holds {listed(values) or 'nothing'}: "
            "name two of its values, the earlier first.",
            option="parts",
        )
    chosen = [(cells == part.casefold()).to_numpy() for part in parts]
    return chosen, [f"{study.name}, {column} {part}" for part in parts], is_blended


def _parts_by_day(study: Study, given: date | str) -> tuple[list[Mask], list[str], Mask]:
    day = parse_dates(pd.Series([str(given)], [1])).iloc[0]
    dates = _dates(study.sites)
    if pd.isna(day):
        raise InputError(f"{given!r} is not a date: write one such as 2024-06-01.")
    if not dates.count():
        raise NotEnoughDataError(f"{study.name} has no dates: part it by a column.", option="by")
    taken = _dates(study.photo_facts)
    is_blended = _blended(study, (taken >= day).where(taken.notna()))
    _refuse_blends(study, is_blended)
    if not dates.min() < day <= dates.max():
        raise NotEnoughDataError(
            f"The sites of {study.name} date from {dates.min():%Y-%m-%d} to {dates.max():%Y-%m-%d}: "
            "choose a day between its surveys."
        )
    names = [f"{study.name}, {side} {day:%Y-%m-%d}" for side in ("before", "from")]
    return [side.to_numpy() & ~is_blended for side in (dates < day, dates >= day)], names, is_blended


def _blended(study: Study, of_photo: pd.Series) -> Mask:
    """The sites whose photos differ in this. Their values are means over both surveys, and show no change."""
    kinds = of_photo.groupby(study.photo_sites).nunique(dropna=False)
    return np.asarray(kinds.reindex(range(len(study.sites))) > 1)


def _blended_in(study: Study, column: str) -> Mask:
    return _blended(study, _texts(study.photo_facts.reindex(columns=[column])[column]).str.casefold())


def _refuse_blends(study: Study, is_blended: Mask) -> None:
    if is_blended.mean() > 0.5:
        raise NotEnoughDataError(
            f"Most sites of {study.name} blend photos of both surveys, which share a point_id or a position: "
            "build a study of each survey, and compare the two."
        )


def _texts(cells: pd.Series) -> pd.Series:
    return cells.astype("str").str.strip().str.replace(r"^(-?\d+)\.0$", r"\1", regex=True).fillna("")


def _in_order(study: Study, column: str) -> list[str]:
    """A column's values by their dates, or else by name: "before" is first, though the alphabet disagrees."""
    texts = _texts(study.sites[column][~_blended_in(study, column)].sort_values())
    values = texts[(texts != "") & ~texts.str.casefold().duplicated()].tolist()
    days = _dates(study.sites).groupby(texts.str.casefold()).median().dropna()
    if days.is_unique and all(value.casefold() in days for value in values):
        return sorted(values, key=lambda value: days[value.casefold()])
    return sorted(values, key=lambda text: not text.casefold().startswith(("before", "pre", "base", "old")))
