"""From the journal to a study's table of photos, in the listing's order, however they were read."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from streetsense.building.journal import Journal
from streetsense.building.listing import position_names
from streetsense.building.parts import CHUNK, Read, own_columns
from streetsense.building.questions import ASK_FOR_PREVIEW
from streetsense.building.reading import tabulate, view_names
from streetsense.building.scores import view_headings, with_scores
from streetsense.errors import InputError
from streetsense.imagery.finding import VIDEO_SUFFIXES, as_text
from streetsense.imagery.photos import SUFFIXES
from streetsense.perception.anchors import AnchorSet
from streetsense.study.sites import site_names


def assembled(
    listing: pd.DataFrame, journal: Journal, problems: Mapping[str, str], anchors: AnchorSet, scorer: str
) -> Read:
    """The listing's files that the journal holds, scored. `problems` says why others were refused."""
    reason = listing["problem"].where(
        listing["problem"] != "", [problems.get(key, "") for key in listing["key"]]
    )
    skipped = pd.DataFrame({"file": listing["file"], "reason": reason})[reason != ""].reset_index(drop=True)
    usable = listing[(reason == "") & listing["key"].isin(journal.done())]
    if usable.empty:
        raise nothing_usable(listing, reason)
    tables = []
    embeddings = []
    for start in range(0, len(usable), CHUNK):
        rows = usable.iloc[start : start + CHUNK]
        views, vectors = tabulate(journal.result(key) for key in rows["key"])
        tables.append(with_scores(described(views, rows), vectors, anchors, scorer))
        embeddings.append(vectors)
    photos = pd.concat(tables, ignore_index=True)
    photos["included"] = photos["screen"] == ""
    own = own_columns(usable.set_index("key").loc[photos["key"]], taken=photos.columns)
    return Read(photos.join(own), np.concatenate(embeddings), skipped, list(own.columns))


def nothing_usable(listing: pd.DataFrame, reasons: pd.Series) -> InputError:
    if listing.empty:
        return InputError("There are no photos: give at least one.")
    # A photo's or a video's problem tells more than that of a stray file.
    is_meant = listing["file"].str.lower().str.endswith((*SUFFIXES, *VIDEO_SUFFIXES))
    # The most telling file is one that was listed without a problem, and then one that looks like a photo.
    row = (2 * (listing["problem"] == "") + is_meant).idxmax()
    return InputError(
        f"None of the {len(listing):,} files can be used. {listing['file'][row]}, for one: {reasons[row]}."
        if len(listing) > 1
        else f"{listing['file'][row]} cannot be used: {reasons[row]}.",
        command="preview" if ASK_FOR_PREVIEW in reasons[row] else "",
    )


def described(views: pd.DataFrame, listing: pd.DataFrame) -> pd.DataFrame:
    """Join each view to its line of the listing, whose word counts for more than the camera's."""
    listed = listing.set_index("key").loc[views["key"]].reset_index()
    views = views.assign(
        lat=listed["lat"].fillna(views["lat"]),
        lon=listed["lon"].fillna(views["lon"]),
        heading=listed["heading"].fillna(views["heading"]),
        # A manifest's dates may carry a zone; a camera's are local, so the clock time is what compares.
        date=pd.to_datetime(listed["date"])
        .dt.tz_localize(None)
        .astype(views["date"].dtype)
        .fillna(views["date"]),
    )
    return views.assign(
        file=view_names(listed["file"], views["turn"]),
        site=listed["site"].where(
            listed["site"] != "", site_names(position_names(views), listed["sequence"])
        ),
        heading=view_headings(views),
        camera=listed["camera"].where(listed["camera"].fillna("") != "", views["camera"]),
        path=[as_text(path) for path in listed["path"]],
        **{column: listed[column] for column in ("url", "sequence", "credit", "blurred_by")},
        **listed.filter(["recording"]).fillna(""),
    )
