"""Kill a large build at a random moment while a planner adds to its first map, then resume it."""

import os
import random
import signal
import time
from contextlib import suppress
from itertools import count
from pathlib import Path

from streetsense.errors import InputError
from streetsense.pipeline import build_study
from streetsense.study.locations import user_studies
from streetsense.study.partial import is_partial
from streetsense.study.soundness import check_study
from streetsense.study.store import open_study
from streetsense.study.writing import update_study
from tests.support.large_builds import TownMapper, demo_views, write_town
from tests.support.mishaps import die_at_step, fork, wait


class BuildTrials:
    """Only children load the model, since its threads would not survive a fork."""

    def __init__(self, root, seed):
        self.root, self.random, self.count = Path(root), random.Random(seed), 0
        (self.root / "photos").mkdir(parents=True)
        self.photos, self.views = write_town(self.root / "photos"), demo_views()
        scratch = self._start()
        wait(fork(lambda: (scratch / "steps").write_text(str(self._build()))))
        self.steps, self.expected = int((scratch / "steps").read_text()), open_study("town")

    def kill(self):
        """Returns the faults found."""
        scratch, faults = self._start(), []
        planner = fork(lambda: _join_until_told(scratch))
        die_at = self.random.randrange(self.steps)
        self.was_killed = wait(fork(lambda: self._build(die_at))) == -signal.SIGKILL
        with suppress(InputError):  # There is no study yet.
            left = open_study("town")
            if len(left.photos) < len(self.expected.photos) and not is_partial(left.info):
                faults.append("a partial study passed for a whole one")
        # Only a build that had ended may refuse to run again.
        status = wait(fork(self._build))
        (scratch / "stop").touch()
        if wait(planner) or status not in (0, 2):
            faults.append("the planner or the resumed build failed")
        study = open_study("town")
        check_study(study.folder, study.name)
        joined = [path.name for path in scratch.glob("joined_*")]
        if lost := set(joined) - set(study.sites):
            faults.append(f"the planner's {lost} went")
        elif not study.sites.drop(columns=joined).equals(self.expected.sites):
            faults.append("the sites differ from an undisturbed build's")
        if not study.photos.equals(self.expected.photos) or is_partial(study.info):
            faults.append("the photos differ from an undisturbed build's")
        litter = [path.name for path in user_studies().glob(".*") if path.is_dir() or path.stat().st_size]
        return faults + ([f"the build left {litter}"] if litter else [])

    def _start(self):
        self.count += 1
        scratch = self.root / str(self.count)
        scratch.mkdir()
        os.environ["STREETSENSE_HOME"] = str(scratch / "home")
        return scratch

    def _build(self, die_at=None):
        """Returns its number of steps, which are those on disk and each shard."""
        step = die_at_step(die_at)
        build_study(
            self.photos, "town", mapper=TownMapper(self.views), analyse=False, progress=lambda *_: step()
        )
        return step()


def _join_until_told(scratch):
    for number in count():
        if (scratch / "stop").exists():
            return
        with suppress(InputError):
            study = open_study("town")
            update_study(study, sites=study.sites.assign(**{f"joined_{number}": 1.0}))
            (scratch / f"joined_{number}").touch()
        time.sleep(0.2)
