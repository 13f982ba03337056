"""Reading a listing's files into a build's journal, in one go or in rounds."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pandas as pd

from streetsense.building.assembling import assembled
from streetsense.building.journal import Journal
from streetsense.building.parts import Read
from streetsense.building.reading import Mapper, PhotoFile, read_in_order
from streetsense.building.rounds import Rounds
from streetsense.building.saving import Destination
from streetsense.errors import InputError
from streetsense.perception.anchors import AnchorSet
from streetsense.system.progress import Progress


@dataclass
class Reader:
    """Files that the journal holds already are not read again."""

    listing: pd.DataFrame
    journal: Journal
    anchors: AnchorSet
    scorer: str
    segmenter: str | None
    mapper: Mapper | None = None
    # Why a file could not be read, by its key.
    _problems: dict[str, str] = field(default_factory=dict, init=False)

    def __post_init__(self) -> None:
        self._usable = self.listing[self.listing["problem"] == ""].reset_index(drop=True)
        self._was_read = self._usable["key"].isin(self.journal.done()).to_numpy()

    def read(self, *, progress: Progress) -> Read:
        """Every file, in the listing's order."""
        for done in self._reading(np.flatnonzero(~self._was_read).tolist()):
            self._report(progress, done)
        return self._assembled()

    def read_in_rounds(self, destination: Destination, *, shown: int, progress: Progress) -> Read:
        """Every file, saving first maps on the way. One of `shown` files may be there from an earlier run."""
        rounds = Rounds(self._usable, shown=shown)
        for done in self._reading(rounds.order(self._was_read)):
            if rounds.is_due(done):
                # A first map that cannot be saved, perhaps as every file so far was refused, ends no build.
                with rounds.ending_round(done), suppress(InputError):
                    self._save(destination, rounds.located)
            self._report(progress, done)
        return self._assembled()

    def _save(self, destination: Destination, located: pd.DataFrame | None) -> None:
        read = self._assembled()
        if located is None:  # On a slow disk, the time can be up before every header is read.
            destination.save_sample(read, self.journal, len(self._usable))
        else:
            unread = located[~located["key"].isin([*read.photos["key"], *self._problems])]
            destination.save_first_map(read, self.journal, unread, self.listing)

    def _reading(self, rows: Iterable[int]) -> Iterator[int]:
        """Read these rows into the journal. After each shard, yield how many files have been read in all."""
        keys = self._usable["key"].tolist()
        paths = self._usable["path"].tolist()
        is_unplaced = self._usable["lat"].isna().tolist()
        files = (PhotoFile(keys[row], Path(paths[row]), needs_position=is_unplaced[row]) for row in rows)
        done = int(self._was_read.sum())
        for results in read_in_order(files, len(keys) - done, segmenter=self.segmenter, mapper=self.mapper):
            self.journal.add(results)
            self._problems |= {result.key: result.problem for result in results if result.problem}
            done += len(results)
            yield done

    def _report(self, progress: Progress, done: int) -> None:
        # The fraction is of this run's work, from which the time left is worked out.
        before = int(self._was_read.sum())
        count = len(self._usable)
        progress((done - before) / (count - before), f"Reading photos, {done:,} of {count:,}")

    def _assembled(self) -> Read:
        return assembled(self.listing, self.journal, self._problems, self.anchors, self.scorer)
