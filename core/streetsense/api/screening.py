"""What is left out of a study's streets, and the planner's last word on it."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from difflib import get_close_matches

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from streetsense.api.naming import AnyStudy, study_named
from streetsense.api.results import StudyResult, placed
from streetsense.errors import InputError
from streetsense.grammar import counted, listed
from streetsense.inspection import places
from streetsense.network.marks import read_marks
from streetsense.network.network import Network
from streetsense.network.off_street import off_street_sites
from streetsense.network.segments import study_network
from streetsense.network.spots import rows_named
from streetsense.study.store import Study
from streetsense.system.progress import Progress, silent


@dataclass(frozen=True, repr=False, eq=False)
class LeftOutResult(StudyResult):
    """`segments` and `sites` are those that are left out or marked, with `left_out` (why) and `mark`."""

    study: Study
    segments: pd.DataFrame
    sites: pd.DataFrame

    @property
    def reasons(self) -> pd.DataFrame:
        """A row a reason, the one with most sites first: its `sites`, `segments` and their `length_m`."""
        lines = self.segments.groupby("left_out")["length_m"].agg(segments="size", length_m="sum")
        table = self.sites.groupby("left_out").size().to_frame("sites").join(lines, how="outer").fillna(0)
        table = table.drop(index="", errors="ignore").astype({"sites": int, "segments": int})
        return table.sort_values("sites", ascending=False, kind="stable")

    @property
    def summary(self) -> str:
        lines = []
        for reason, sites, segments, metres in self.reasons.itertuples():
            parts = [counted(sites, "site")] if sites else []
            if segments:
                parts.append(f"{counted(segments, 'segment')} ({metres:,.0f} m)")
            lines.append(f"{reason.capitalize()}: {' and '.join(parts)} left out.")
        for table, unit in ((self.segments, "segment"), (self.sites, "site")):
            if count := int((table["mark"] == "street").sum()):
                lines.append(f"Put back by you: {counted(count, unit)}.")
        return "\n".join(lines) or f"Nothing is left out of the streets of {self.study.name}."


def left_out(study: AnyStudy, *, progress: Progress = silent) -> LeftOutResult:
    """The places that count in no street, plan or report, with the reason for each, and those put back."""
    study = study_named(study)
    table = study_network(study, progress=progress).table
    segments = places.left_out_segments(study)
    lines = table[["geometry"]].join(segments, how="right")[[*segments.columns, "geometry"]]
    return LeftOutResult(study, lines.round({"length_m": 1}), placed(places.left_out_sites(study)))


def mark(
    study: AnyStudy,
    as_: places.Marking,
    *,
    segments: str | Sequence[str] = (),
    streets: str | Sequence[str] = (),
    sites: str | Sequence[str] = (),
) -> None:
    """Mark places as "private" or "no_street", put them back as "street", or undo a mark with "none".

    `segments` and `sites` are ids, and `streets` are names. The mark holds in every view from now on.
    """
    study = study_named(study)
    segments, streets, sites = (
        [ids] if isinstance(ids, str) else list(ids) for ids in (segments, streets, sites)
    )
    if not (segments or streets or sites):
        raise InputError("Nothing was chosen to mark: name a segment, a street or a site.")
    network = study_network(study)
    rows = [_street_rows(study, network, name) for name in streets]
    if segments:
        rows.append(rows_named(network, segments))
    site_rows = _rows_of(study, study.sites["site"], sites, "site")
    if rows:
        places.mark_segments(study, np.concatenate(rows), as_)
    if sites:
        places.mark_sites(study, site_rows, as_)


def screened(
    study: AnyStudy, *, put_back: Collection[str] = (), leave_out: Collection[str] = ()
) -> pd.DataFrame:
    """The photos that were screened out, after putting some back or leaving others out, by their `file`.

    The table has `file`, `site`, `screen` (the reason) and `included`, which is True for one put back.
    """
    study = study_named(study)
    wanted = {
        is_included: _rows_of(study, study.photo_facts["file"], files, "photo")
        for files, is_included in ((put_back, True), (leave_out, False))
    }
    for is_included, rows in wanted.items():
        if len(rows):
            study = _set_photos(study, rows, is_included)
    return places.screened_photos(study)


def _set_photos(study: Study, rows: NDArray[np.intp], is_included: bool) -> Study:
    """A view from a train, a boat or the night is left out with its site, and keeps its scores."""
    photos = study.photo_facts.iloc[rows]
    sites = study.photo_sites[rows]
    is_off_street = off_street_sites(study).to_numpy(object)[sites] != ""
    # To leave out one that was put back is to undo that.
    is_marked = (
        is_off_street
        if is_included
        else is_off_street & (read_marks(study).on_sites(study)[sites] == "street")
    )
    if is_marked.any():
        places.mark_sites(study, sites[is_marked], "street" if is_included else "none")
    changes_values = ~photos["included"] if is_included else ~is_marked
    if changes_values.any():
        from streetsense.pipeline import set_included

        return set_included(study, photos["file"][changes_values].tolist(), included=is_included)
    return study


def _rows_of(study: Study, column: pd.Series, names: Collection[str], unit: str) -> NDArray[np.intp]:
    if unknown := set(names).difference(column[column.isin(list(names))]):
        first = min(unknown, key=str)
        raise InputError(f"{study.name} has no {unit} {first}: use the names in its `{column.name}` column.")
    return np.flatnonzero(column.isin(list(names)))


def _street_rows(study: Study, network: Network, name: str) -> NDArray[np.intp]:
    names = network.segments["name"]
    rows = np.flatnonzero((names.str.casefold() == name.strip().casefold()) & (names != ""))
    if not len(rows):
        alike = get_close_matches(name, names.unique().tolist())
        remedy = f"did you mean {listed(alike)}?" if alike else "take a name or a segment from its streets."
        raise InputError(f"{study.name} has no street {name!r}: {remedy}")
    return rows
