"""Marking places as streets, as private or as no street, and listing what is left out and why."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Literal, get_args

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from streetsense.errors import check_choice
from streetsense.network.marks import PlaceMark, PlaceMarks, read_marks
from streetsense.network.network import Network
from streetsense.network.off_street import off_street_sites
from streetsense.network.segments import study_network
from streetsense.network.spots import spot_of
from streetsense.study import schema
from streetsense.study.locations import changing, own_planner_file
from streetsense.study.rewriting import rewriting
from streetsense.study.store import Study

# "none" takes a mark away, so that the map and the photos decide again.
Marking = Literal[PlaceMark, "none"]


def mark_segments(study: Study, rows: ArrayLike, mark: Marking) -> None:
    """Mark the segments in these rows of `study_network`, in place of any marks that they have.

    A private place's sites are marked with it, so that they never move to the public street next door when
    the street layer is replaced.
    """
    check_choice(mark, get_args(Marking), "mark")
    network = study_network(study)
    is_chosen = np.isin(np.arange(len(network.segments)), rows)
    is_on_line, is_alone = (
        np.append(is_chosen & is_kind, False)[network.matched_to]
        for is_kind in (~network.is_lone, network.is_lone)
    )
    with _editing(study) as marks:
        _mark_lines(marks, study, network, np.flatnonzero(is_chosen & ~network.is_lone), mark)
        # Night photos that were put back stay so, whatever becomes of their street.
        follows = is_on_line & (marks.on_sites(study) != "street")
        _mark_sites(marks, study, np.flatnonzero(follows), "none" if mark == "street" else mark)
        _mark_sites(marks, study, np.flatnonzero(is_alone), mark)


def mark_sites(study: Study, rows: ArrayLike, mark: Marking) -> None:
    """Mark the sites in these rows. As "street", they count whatever their photos seem to show."""
    check_choice(mark, get_args(Marking), "mark")
    with _editing(study) as marks:
        _mark_sites(marks, study, np.asarray(rows, dtype=np.intp), mark)


def left_out_segments(study: Study) -> pd.DataFrame:
    """By their rows, the segments that are left out or marked: `left_out` (why), `mark` and `sites`."""
    network = study_network(study)
    table = network.segments[["segment", "name", "road_class", "length_m", "left_out"]].assign(
        mark=pd.array(read_marks(study).on_segments(study, network), dtype="str"),
        sites=np.bincount(network.matched_to[network.matched_to >= 0], minlength=len(network.segments)),
    )
    return table[((table["left_out"] != "") | (table["mark"] != "")) & ~network.is_lone]


def left_out_sites(study: Study) -> pd.DataFrame:
    """By their rows, the sites that are left out or marked: `segment`, `left_out` (why) and `mark`."""
    network = study_network(study)
    table = study.sites[["site", "lat", "lon"]].assign(
        segment=network.segments["segment"].reindex(network.matched_to, fill_value="").array,
        left_out=network.site_left_out,
        mark=pd.array(read_marks(study).on_sites(study), dtype="str"),
    )
    return table[(table["left_out"] != "") | (table["mark"] != "")]


def screened_photos(study: Study) -> pd.DataFrame:
    """By their rows, the photos that a screen caught or the planner left out.

    `screen` is the reason, and `included` whether the photo counts towards its street after all.
    """
    photos = study.photo_facts.reindex(columns=["file", "site", "screen", "included"])
    if not study.has_photos:
        return photos
    scene = off_street_sites(study).to_numpy(object)[study.photo_sites]
    is_off_street = (scene != "") & photos["included"]
    if is_off_street.any():
        is_left_out = study_network(study).site_left_out.to_numpy(object)[study.photo_sites] != ""
        photos = photos.assign(
            screen=photos["screen"].mask(is_off_street, pd.Series(scene, dtype="str")),
            included=photos["included"] & ~(is_off_street & is_left_out),
        )
    return photos[(photos["screen"] != "") | ~photos["included"]]


@contextmanager
def _editing(study: Study) -> Iterator[PlaceMarks]:
    """Yield the latest marks, and store them if the block succeeds."""
    path = own_planner_file(study.folder, schema.MARKS)
    has_shipped_marks = study.is_demo and (study.folder / schema.MARKS).is_file()
    with changing(path.parent):
        with rewriting(study, schema.MARKS) as draft:
            marks = read_marks(study)
            yield marks
            draft.write_text(marks.as_json(), "utf-8")
        # With no file, the results that were stored before the first mark serve again.
        # Marks that came with a demo would return too, though the user has taken them back.
        if marks.segments.empty and marks.sites.empty and not has_shipped_marks:
            path.unlink()


def _mark_lines(marks: PlaceMarks, study: Study, network: Network, rows: np.ndarray, mark: Marking) -> None:
    """An earlier mark that lies on other segments too is kept on those."""
    kept = []
    new = dict.fromkeys(rows.tolist(), mark)
    beside: dict[int, Marking] = {}
    for old, lies_on in zip(marks.segments.to_numpy(), marks.segment_rows(study, network), strict=True):
        if new.keys().isdisjoint(lies_on.tolist()):
            kept.append(list(old))
            beside = {row: value for row, value in beside.items() if row not in lies_on}
        else:
            beside |= dict.fromkeys(lies_on.tolist(), old[-1])
    for row, value in (beside | new).items():
        if value != "none":
            spot = spot_of(network, [row])
            kept.append([spot.segments[0], spot.shape, value])
    marks.segments = pd.DataFrame(kept, columns=marks.segments.columns)


def _mark_sites(marks: PlaceMarks, study: Study, rows: np.ndarray, mark: Marking) -> None:
    marks.sites = marks.sites[~marks.marks_of(study, rows)]
    if mark != "none":
        added = study.sites[["lon", "lat"]].iloc[rows].drop_duplicates().assign(mark=mark)
        marks.sites = pd.concat([marks.sites, added], ignore_index=True)
