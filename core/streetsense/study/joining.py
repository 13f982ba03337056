"""Adding a table's numbers, such as crashes or income, to the sites of a study."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import PurePosixPath
from typing import Literal, get_args

import numpy as np
import pandas as pd

from streetsense.errors import InputError, NotEnoughDataError
from streetsense.grammar import counted, listed
from streetsense.measures import CATALOGUE, SCORE_DETAILS
from streetsense.study.formats.columns import unique_names
from streetsense.study.importing import read_values
from streetsense.study.intake.coordinates import Placement
from streetsense.study.intake.long_layouts import widen
from streetsense.study.intake.matching import match_rows
from streetsense.study.intake.merging import site_means
from streetsense.study.partial import require_whole, unread_sites
from streetsense.study.schema import BOOKKEEPING
from streetsense.study.store import Study
from streetsense.study.tables import Table
from streetsense.study.writing import update_study

How = Literal["mean", "sum", "median", "min", "max"]

DEFAULT_WITHIN_METRES = 50.0
# Wider than any city.
MOST_WITHIN_METRES = 100_000.0


@dataclass(frozen=True)
class Join:
    """New columns, a row a site, to be looked over before they are saved."""

    columns: pd.DataFrame
    own_columns: list[str]
    notes: list[str]
    source: str
    # The sites that the rows of `columns` stand for.
    sites: pd.Series


def plan_join(
    study: Study,
    table: Table,
    *,
    on: str | None = None,
    within_metres: float = DEFAULT_WITHIN_METRES,
    how: How = "mean",
    count: str | None = None,
    replace_own: bool = False,
    placement: Placement | None = None,
    corrections: Mapping[str, str | None] | None = None,
) -> Join:
    """Match rows to sites: by a shared identifier, by the area that holds a site, or to the nearest site.

    `how` combines the rows that share a site. `count` names a column for their number, which a
    table without numbers gets unasked. A column that the study has is kept, unless `replace_own` is set.
    """
    if not 0 < within_metres <= MOST_WITHIN_METRES:
        raise InputError(
            f"The distance to the nearest site must be above 0 metres, and at most {MOST_WITHIN_METRES:,.0f}."
        )
    if how not in get_args(How):
        raise InputError(f"{how!r} is not a way to combine rows. Choose from {', '.join(get_args(How))}.")
    table = widen(table)
    matches = match_rows(study, table, on=on, within_metres=within_metres, placement=placement or Placement())
    if not len(matches.rows):
        raise NotEnoughDataError(
            f"No row of {table.name} matches a site of {study.name} {matches.method}. "
            + " ".join([*matches.notes, "Check that both cover the same places."])
        )
    attributes = pd.DataFrame(table.frame).drop(
        columns=[*matches.used_columns, "site", "lat", "lon"], errors="ignore"
    )
    values = read_values(replace(table, frame=attributes), corrections=corrections)
    # What was measured from a study's photos is never mixed with another model's figures.
    numbers = values.numbers if study.has_photos else values.frame
    numbers = numbers.select_dtypes("number").dropna(how="all", axis="columns")
    matched = numbers.iloc[matches.rows]
    every_site = pd.RangeIndex(len(study.sites))
    # Sites at one spot share an event, so that a total counts it once.
    sharers = np.bincount(matches.rows)[matches.rows]
    shares = 1 / sharers if matches.are_events and sharers.max() > 1 else None
    if how == "sum":
        matched = matched if shares is None else matched.mul(shares, axis="index")
        joined = matched.groupby(matches.sites).sum(min_count=1)
    else:
        joined = (
            site_means(matched, matches.sites) if how == "mean" else matched.groupby(matches.sites).agg(how)
        )
    joined = joined.reindex(every_site, fill_value=0 if matches.are_events and how == "sum" else np.nan)
    if count or numbers.shape[1] == 0:
        joined[count or f"{PurePosixPath(table.name).stem}_count"] = np.bincount(
            matches.sites, shares, minlength=len(every_site)
        )

    joined, renamings = _beside(study, joined, replace_own=replace_own)
    if joined.shape[1] == 0:
        raise NotEnoughDataError(f"{study.name} has every number in {table.name} already: nothing was added.")
    summary = (
        f"Matched {len(np.unique(matches.rows)):,} of {counted(len(table.frame), 'row')} to "
        f"{len(np.unique(matches.sites)):,} of {counted(len(every_site), 'site')} {matches.method}."
    )
    if numbers.shape[1] and len(np.unique(matches.sites)) < len(matches.sites):
        summary += f" A site with several rows takes their {how}."
    if shares is not None and (how == "sum" or count or not numbers.shape[1]):
        summary += " In sums and counts, sites at one spot take equal parts of a row."
    unmatched = table.frame.index.delete(np.unique(matches.rows))
    left_out = [f"No site was found for row {listed(unmatched, most=5)}."] if len(unmatched) else []
    own = [name for name in values.own_columns if name in joined]
    value_notes = values.cell_notes if study.has_photos else values.notes
    notes = [summary, *matches.notes, *left_out, *table.notes, *value_notes, *renamings]
    return Join(joined, own, notes, table.name, study.sites["site"])


def save_join(study: Study, join: Join) -> Study:
    """Write the study with the new columns."""
    study = study.view_of or study
    if not unread_sites(study).any():  # A first map of video lacks the sites that are still to come.
        require_whole(study, "join a table")
    if not study.sites["site"].equals(join.sites):
        raise InputError(f"The table was matched to other sites than those of {study.name}. Join it again.")
    settings = study.info.settings
    earlier = [name for name in settings.get("own_columns", []) if name not in join.columns]
    # Which table each column came from, so that it can be removed again.
    sources = settings.get("joined", {}) | dict.fromkeys(join.columns.columns, join.source)
    info = replace(
        study.info, settings=settings | {"own_columns": earlier + join.own_columns, "joined": sources}
    )
    kept = study.sites.drop(columns=join.columns.columns, errors="ignore")
    return update_study(study, info=info, sites=pd.concat([kept, join.columns], axis="columns"))


def _beside(study: Study, joined: pd.DataFrame, *, replace_own: bool) -> tuple[pd.DataFrame, list[str]]:
    """Drop what the study has already, and rename what would clash with it."""
    sites = study.sites
    known = [
        name
        for name in joined.columns.intersection(sites.select_dtypes("number").columns)
        if (np.isclose(joined[name], sites[name], rtol=1e-6) | joined[name].isna()).all()
    ]
    joined = joined.drop(columns=known)
    taken = {*BOOKKEEPING, "geometry", "date", "sequence", "camera", *(() if replace_own else sites.columns)}
    if study.has_photos:
        taken |= {*CATALOGUE, *SCORE_DETAILS}
    names = unique_names(joined.columns, taken=taken)
    renamed = [f"{old} as {new}" for old, new in zip(joined.columns, names, strict=True) if old != new]
    notes = [f"Since the name is taken, added {listed(renamed)}."] if renamed else []
    return joined.set_axis(names, axis="columns"), notes
