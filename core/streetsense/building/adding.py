"""Fitting more photos into a study, so that each photo and each video counts once."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import chain, count
from pathlib import PurePosixPath

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from PIL import Image

from streetsense.building.clips import Clip
from streetsense.building.listing import position_names
from streetsense.building.parts import Read
from streetsense.errors import InputError
from streetsense.grammar import counted
from streetsense.imagery.finding import study_photo
from streetsense.study.outings import texts_of
from streetsense.study.sites import left_out_by_hand, site_names
from streetsense.study.store import Study

Mask = NDArray[np.bool_]

# The cosine between two embeddings of one picture, allowing for another processor's rounding.
_SAME_PICTURE = 0.998
# Two decodings of one frame differ by less than this, out of 255, in a small grey copy.
_SAME_GREYS = 2
_ALREADY_THERE = "the study has it already"
_FRAME = r"@(\d+\.\d\d)s(?:#\d+)?$"


@dataclass(frozen=True)
class Addition:
    """A study after photos were added, and what became of those photos alone."""

    study: Study
    added: int
    # Earlier photos that were taken out, as the same ones came again with other places.
    replaced: int
    skipped: pd.DataFrame
    notes: list[str]

    @property
    def summary(self) -> str:
        sentence = f"Added {counted(self.added, 'photo')}"
        if self.replaced:
            sentence += f", in place of {self.replaced:,} from the same files that lay elsewhere"
        if len(self.skipped):
            sentence += f"; {counted(len(self.skipped), 'file')} could not be used"
        return sentence + "."


def fitted_into(study: Study, read: Read, listing: pd.DataFrame, clips: Sequence[Clip]) -> tuple[Read, Mask]:
    """The photos that are new, under names and sites that fit in, and which of the study's own stay.

    A video or photo that comes again with another place, from a track or a manifest, replaces itself.
    """
    old, new = study.photos, read.photos
    places = position_names(new)
    old_places = position_names(old)
    namesakes = _twins(study, read, _base_names(old), _base_names(new))
    is_moved = (namesakes >= 0) & (places != old_places.to_numpy()[namesakes]).to_numpy()
    is_moved &= new["key"].isin(listing["key"][listing["lat"].notna()]) & (texts_of(new, "recording") == "")
    stays = ~_placed_anew(study, new, clips)
    stays[namesakes[is_moved]] = False

    neighbours = _twins(study, read, old_places.where(stays), places)
    is_known = (neighbours >= 0) | ((namesakes >= 0) & stays[namesakes])
    if is_known.all():
        raise InputError(f"{study.name} has these photos already: nothing was added.")
    known = pd.DataFrame({"file": new["file"][is_known], "reason": _ALREADY_THERE})

    new = _with_sites(new, study.sites[study.sites["site"].isin(old["site"][stays])])
    new = new[~is_known].reset_index(drop=True)
    if (is_refused := _base_names(new).isin(_base_names(old[~stays & left_out_by_hand(old)]))).any():
        new = new.assign(included=new["included"] & ~is_refused, left_out=is_refused)
    taken = set(old["file"][stays])
    new["file"] = [_free_name(file, taken) for file in new["file"]]
    skipped = pd.concat([read.skipped, known], ignore_index=True)
    return replace(read, photos=new, embeddings=read.embeddings[~is_known], skipped=skipped), stays


def still_skipped(skipped: pd.DataFrame, given: pd.Series) -> pd.DataFrame:
    """The study's skipped files, less those that came again, perhaps converted or outside their folder."""

    def parts(file: str) -> tuple[str, ...]:
        path = PurePosixPath(re.sub(r"^.* \(zip\)/", "", file).casefold())
        return (*path.parent.parts, path.stem)

    def endings(names: tuple[str, ...]) -> set[tuple[str, ...]]:
        return {names[start:] for start in range(len(names))}

    exact = set(given)
    again = set(map(parts, given))
    again_or_within = set().union(*map(endings, again))
    earlier = [parts(file) for file in skipped["file"]]
    # A name that two skipped files share could mean either.
    is_shared = pd.Series([names[-1] for names in earlier], dtype="str").duplicated(keep=False)
    is_back = [
        file in exact
        or names in again
        or (not shared and (names in again_or_within or bool(endings(names) & again)))
        for file, names, shared in zip(skipped["file"], earlier, is_shared, strict=True)
    ]
    return skipped[~np.array(is_back, bool)]


def newly_skipped(skipped: pd.DataFrame, study: Study) -> pd.DataFrame:
    """The files of an addition that were skipped, less those that the study holds under the same name."""
    is_held = (skipped["reason"] == _ALREADY_THERE) & skipped["file"].isin(study.photo_facts["file"])
    return skipped[~is_held]


def still_true(notes: Sequence[str], given: pd.Series) -> list[str]:
    """The study's notes, less those on how files that came again were placed before."""
    files = set(given)
    return [note for note in notes if re.split(r"(?: and [\d,]+ more)?: ", note)[0] not in files]


def _base_names(photos: pd.DataFrame) -> pd.Series:
    return photos["file"].str.replace(r"^.*/", "", regex=True)


def _twins(study: Study, read: Read, old_labels: pd.Series, labels: pd.Series) -> NDArray[np.intp]:
    """For each new photo, the study's row with the same label and the same picture, or -1."""
    candidates = np.flatnonzero(old_labels.isin(labels))
    rows_of = pd.Series(candidates).groupby(old_labels.to_numpy()[candidates]).agg(list).to_dict()
    twins = np.full(len(labels), -1)
    embeddings = study.embeddings
    for number, (label, vector) in enumerate(zip(labels, read.embeddings, strict=True)):
        if rows := rows_of.get(label):
            likeness = embeddings[rows].astype(np.float32) @ vector
            twins[number] = rows[likeness.argmax()] if likeness.max() > _SAME_PICTURE else -1
    return twins


def _placed_anew(study: Study, new: pd.DataFrame, clips: Sequence[Clip]) -> Mask:
    """The study's frames of those videos that have come again with other places, headings or times."""

    def placing(frames: pd.DataFrame) -> set[tuple[str, float, str]]:
        times = frames["date"].dt.round("s").astype("str").fillna("")
        return set(zip(position_names(frames), frames["heading"].round(), times, strict=True))

    old = study.photos
    is_stale = np.zeros(len(study.photos), bool)
    old_recordings = texts_of(old, "recording")
    recordings = texts_of(new, "recording")
    for clip in clips:
        frames = new[recordings == clip.footage.recording]
        earlier = (old_recordings == clip.footage.recording).to_numpy()
        if not earlier.any():
            earlier = _unmarked_frames(study, clip)
        if len(frames) and earlier.any() and not placing(old[earlier]) <= placing(frames):
            is_stale |= earlier
    return is_stale


def _unmarked_frames(study: Study, clip: Clip) -> Mask:
    """Frames in a study from before they named their `recording` are known by their name and pixels."""
    from streetsense.imagery.panorama import cut_view
    from streetsense.imagery.photos import Photo
    from streetsense.imagery.surveys.videos import sharpest_frames

    old = study.photos
    found = np.zeros(len(study.photos), bool)
    name = PurePosixPath(clip.file).name
    is_named = _base_names(old).str.fullmatch(re.escape(name) + _FRAME) & (texts_of(old, "recording") == "")
    for _, frames in old[is_named].groupby("sequence"):
        middle = frames.iloc[len(frames) // 2]
        played = float(re.findall(_FRAME, middle["file"])[0])
        kept = study_photo(study, int(middle.name), shortest_side=64)
        if kept and played <= clip.video.length_s:
            ((_, image),) = sharpest_frames(clip.video, [played], [0])
            image = image if pd.isna(middle["turn"]) else cut_view(Photo(image), int(middle["turn"]))
            found[frames.index] = np.abs(_greys(kept) - _greys(image)).mean() < _SAME_GREYS
    return found


def _greys(image: Image.Image) -> NDArray[np.float64]:
    return np.asarray(image.convert("L").resize((16, 16), Image.Resampling.BOX), float)


def _with_sites(new: pd.DataFrame, sites: pd.DataFrame) -> pd.DataFrame:
    """A photo joins the site of its sequence at its place, and takes no other site's name."""
    site_at = dict(
        zip(site_names(position_names(sites), texts_of(sites, "sequence")), sites["site"], strict=True)
    )
    first_places = site_names(position_names(new), new["sequence"]).groupby(new["site"]).transform("first")
    own_site = new["site"].mask(new["site"].isin(sites["site"]), first_places)
    return new.assign(site=first_places.map(site_at).astype("str").fillna(own_site))


def _free_name(file: str, taken: set[str]) -> str:
    """`file`, or else `2/file` and so on. The name is added to `taken`."""
    name = next(name for name in chain([file], (f"{n}/{file}" for n in count(2))) if name not in taken)
    taken.add(name)
    return name
