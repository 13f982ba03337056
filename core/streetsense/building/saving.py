"""Writing a build's study: as a first map, as a fuller one, and whole."""

import hashlib
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

import pandas as pd

from streetsense.building.journal import Journal
from streetsense.building.parts import Read, own_columns, picture_tables, with_copies, with_records
from streetsense.errors import InputError
from streetsense.imagery.photos import recorded_in
from streetsense.perception.anchors import AnchorSet
from streetsense.perception.credit import credited
from streetsense.study import schema
from streetsense.study.locations import changing, current_info, demo_hidden_by
from streetsense.study.partial import is_partial, with_progress
from streetsense.study.removing import photo_files
from streetsense.study.sites import left_out_by_hand, sites_from_photos, stacked, with_own_columns
from streetsense.study.store import Study, open_study
from streetsense.study.writing import Parts, create_study, update_study
from streetsense.system.progress import Progress

# The setting that names the files and the scores of the build that wrote a study.
BUILD = "build"
_PHOTOS_COMPARED = 20


@dataclass
class Destination:
    """Where a build's study goes. `info` has the name, credits and models."""

    folder: Path
    info: schema.StudyInfo
    anchors: AnchorSet
    notes: list[str]
    overwrite: bool
    keep_copies: bool
    # The `created` of the partial study that this build is filling in, by which it is told from any other.
    begun: str | None = None

    def set_work(self, listing: pd.DataFrame, segmenter: str) -> None:
        """Record which files are to be read, and with what."""
        work = listing[listing["problem"] == ""].reset_index(drop=True).to_csv()
        job = hashlib.sha256(
            (work + self.anchors.identity + self.info.scorer).encode(errors="backslashreplace")
        )
        self.info = replace(self.info, segmenter=segmenter, settings={BUILD: job.hexdigest()})

    def announcing(self, progress: Progress) -> Progress:
        """Progress that says when there is a first map."""
        return lambda fraction, step: progress(
            fraction, f"A first map is ready. {step}" if self.begun else step
        )

    def resume(self, journal: Journal, listing: pd.DataFrame) -> schema.StudyInfo | None:
        """The study that an earlier run of this build left, if any. A few files may have changed since."""
        there = current_info(self.folder)
        if there is None:
            return None
        is_same = there.settings.get(BUILD) == self.info.settings[BUILD]
        if not is_partial(there):
            return there if is_same and not journal.is_new else None
        done = journal.done()
        is_mostly_read = 2 * listing["key"].isin(done).sum() > len(done)
        if is_same or there.created == self.begun or is_mostly_read or _has_photos_of(listing, self.folder):
            self.begun = there.created
            return there
        return None

    @property
    def can_show_first_map(self) -> bool:
        """Another study of this name stays until the new one is whole."""
        there = current_info(self.folder)
        return there.created == self.begun if there else not demo_hidden_by(self.folder)

    def save_first_map(
        self, read: Read, journal: Journal, unread: pd.DataFrame, listing: pd.DataFrame
    ) -> None:
        """Save what has been read, with empty sites for the `unread` files, which `described` gave.

        With every site there, the streets, and whatever a planner joins or marks, are those of the end.
        """
        by_key = listing[listing["problem"] == ""].set_index("key")
        own = own_columns(by_key.loc[unread["key"]], taken=()).set_axis(read.own, axis="columns")
        waiting = unread.reset_index(drop=True).join(own).assign(included=False)
        counts = read.photos["key"].nunique(), len(listing) - len(read.skipped)
        with changing(self.folder):
            if self.can_show_first_map:
                self.begun = self._save(read, journal, counts, waiting, by_key.index).info.created

    def save_sample(self, read: Read, journal: Journal, files_in_all: int) -> None:
        """Save a first map with only the sites that were read, as the others' places are not known yet."""
        with changing(self.folder):
            if self.can_show_first_map:
                counts = read.photos["key"].nunique(), files_in_all
                self.begun = self._save(read, journal, counts).info.created

    def save_whole(self, read: Read, journal: Journal) -> Study:
        with changing(self.folder):
            study = self._save(read, journal)
        self.begun = None
        return study

    def _save(
        self,
        read: Read,
        journal: Journal,
        counts: tuple[int, int] = (0, 0),
        waiting: pd.DataFrame | None = None,
        order: pd.Index | None = None,
    ) -> Study:
        """The caller is `changing` the study, so that nothing a planner adds can come between."""
        earlier = None
        with suppress(InputError):  # A damaged study can still be replaced.
            earlier = open_study(self.folder)
        partial = earlier if earlier and earlier.info.created == self.begun else None
        photos, copies = with_copies(
            _with_choices(read.photos, earlier), self.folder, of_all=self.keep_copies
        )
        listed = photos
        if waiting is not None and order is not None:
            listed = stacked(photos, waiting)
            listed = listed.iloc[order.get_indexer(listed["key"]).argsort(kind="stable")].reset_index(
                drop=True
            )
        sites = sites_from_photos(listed, keeping=_planners_columns(partial) if partial else None)
        parts = Parts(
            sites=with_own_columns(sites, listed, read.own),
            photos=photos.drop(columns="key"),
            embeddings=read.embeddings,
            pictures=picture_tables(photos, journal),
            skipped=read.skipped,
            copies=copies,
        )
        info = self._merged_with(partial.info) if partial else self.info
        settings = with_progress(with_records(info.settings, self.notes, read), *counts)
        info = credited(replace(info, settings=settings), self.anchors, self.info.scorer)
        if partial is None:
            return create_study(self.folder, info, overwrite=self.overwrite, **parts)
        # A copy is named for its file's contents, so one that an earlier round made is still right.
        parts["copies"] = {name: path for name, path in copies.items() if not (self.folder / name).is_file()}
        return update_study(partial, info=info, **parts)

    def _merged_with(self, partial: schema.StudyInfo) -> schema.StudyInfo:
        """A layer or a join may have added to the partial study's credits and settings.

        The models are this run's, which need not be those of the run that was stopped.
        """
        credit = "" if self.info.credits in partial.credits else self.info.credits
        return replace(
            partial,
            name=partial.name if self.info.name == self.folder.name else self.info.name,
            credits=f"{credit} {partial.credits}".strip(),
            encoder=self.info.encoder,
            segmenter=self.info.segmenter,
            settings=partial.settings | self.info.settings,
        )


def _has_photos_of(listing: pd.DataFrame, folder: Path) -> bool:
    """Whether a sample of a study's photos is listed by the same names and places, as after moving them."""
    study = open_study(folder)
    listed = listing.drop_duplicates("file").set_index("file")
    photos = study.photo_facts.assign(file=photo_files(study))
    sample = photos.iloc[:: -(-len(photos) // _PHOTOS_COMPARED)]
    same = 0
    for file, lat, lon in sample.loc[sample["file"].isin(listed.index), ["file", "lat", "lon"]].to_numpy():
        given = listed.loc[file]
        place = recorded_in(Path(given["path"])) if pd.isna(given["lat"]) else given
        same += (place.lat, place.lon) == (lat, lon)
    return 2 * same > len(sample)


def _planners_columns(partial: Study) -> pd.DataFrame:
    """The site table without the manifest's columns, which are worked out afresh unless they were joined."""
    settings = partial.info.settings
    from_manifest = set(settings.get(schema.MANIFEST_COLUMNS, ())) - set(settings.get("joined", ()))
    return partial.sites.drop(columns=list(from_manifest), errors="ignore")


def _with_choices(photos: pd.DataFrame, earlier: Study | None) -> pd.DataFrame:
    """The photos, with those that a person left out or put back in the earlier study still so."""
    if earlier is None or not earlier.has_photos:
        return photos
    try:
        before = earlier.photo_facts
    except InputError:
        return photos

    def among(chosen: pd.Series) -> pd.Series:
        # Another town's photos may have the same names.
        places = pd.MultiIndex.from_frame(before.loc[chosen, ["file", "site"]])
        return pd.Series(pd.MultiIndex.from_frame(photos[["file", "site"]]).isin(places), photos.index)

    left_out = among(left_out_by_hand(before))
    put_back = among(before["included"] & (before.get("screen", "") != ""))
    if not (left_out | put_back).any():
        return photos
    return photos.assign(included=(photos["included"] | put_back) & ~left_out, left_out=left_out)
