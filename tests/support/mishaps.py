"""Kill a study's writer at a random moment, or race two, and say what was lost. It needs `os.fork`."""

import hashlib
import itertools
import os
import random
import signal
import sys
import time
import traceback
from pathlib import Path

import geopandas as gpd
import numpy as np
import pandas as pd
import pyogrio
import shapely
from PIL import Image

from streetsense.errors import InputError
from streetsense.study.archives import read_archive, write_archive
from streetsense.study.export import write_table
from streetsense.study.locations import list_studies, user_studies
from streetsense.study.managing import attach_layer, delete_study, rename_study
from streetsense.study.removing import remove_from_study
from streetsense.study.schema import StudyInfo
from streetsense.study.sites import sites_from_photos
from streetsense.study.soundness import check_study
from streetsense.study.store import open_study
from streetsense.study.stored import stored
from streetsense.study.writing import create_study, update_study

DISTRICT = gpd.GeoDataFrame({"name": ["All"]}, geometry=[shapely.box(14, 48, 15, 49)], crs=4326)
_DONE, _REFUSED = 0, 2


def study_with_copies(scratch, name="town", *, first=0, count=3):
    """A small study that keeps copies of its photos, which are flat colours."""
    numbers = range(first, first + count)
    copies = {f"photos/{number:024x}.jpg": scratch / f"{number}.jpg" for number in numbers}
    for number, path in zip(numbers, copies.values(), strict=True):
        Image.new("RGB", (16, 16), (number * 20, 0, 0)).save(path)
    photos = pd.DataFrame(
        {"file": [f"{n}.jpg" for n in numbers], "site": [f"s{n}" for n in numbers], "path": list(copies)}
    ).assign(lat=48.3 + np.arange(count) / 100, lon=14.3, included=True, screen="", safe=np.float32(numbers))
    parts = {"photos": photos, "embeddings": np.eye(count, 512), "copies": copies}
    return create_study(name, StudyInfo(name=name), overwrite=True, sites=sites_from_photos(photos), **parts)


@stored(version=1)
def _mean_score(study):
    return float(study.sites["safe"].mean())


def _join(column):
    return lambda study, _: update_study(study, sites=study.sites.assign(**{column: 1.0}))


CHANGES = {
    "join": _join("rent"),
    "join another": _join("noise"),
    "layer": lambda study, _: attach_layer(study, DISTRICT),
    "remove a photo": lambda study, _: remove_from_study(study, photos=["1.jpg"]),
    "overwrite": lambda _, scratch: study_with_copies(scratch, first=5),
    "import over": lambda _, scratch: read_archive(scratch.parent / "other.zip", "town", overwrite=True),
    "rename": lambda study, _: rename_study(study.folder, "city"),
    "delete": lambda study, _: delete_study(study.folder),
    "analyse": lambda study, _: _mean_score(study),
    "export": lambda study, scratch: write_table(study.sites, scratch / "city.gpkg"),
}


class Trials:
    """Each trial starts from the same study, in a home of its own under `root`."""

    def __init__(self, root, seed):
        self.root, self.random, self.count = Path(root), random.Random(seed), 0
        os.environ["STREETSENSE_HOME"] = str(self.root / "first")
        write_archive(study_with_copies(self.root, first=9, count=2), self.root / "other.zip")
        DISTRICT.to_file(self.root / "city.gpkg", layer="parcels")
        self._outcomes = {}

    def kill(self, change):
        """Kill a change, half the time just before one of its steps on disk. Returns the faults found."""
        before, (after, steps, seconds) = self._undisturbed()[0], self._undisturbed(change)
        scratch = self._start()
        at_step = self.random.randrange(steps) if self.random.random() < 0.5 else None
        child = fork(lambda: _counting_steps(change, scratch, die_at=at_step))
        if at_step is None:
            time.sleep(self.random.uniform(0, seconds))
            os.kill(child, signal.SIGKILL)
        self.was_killed = wait(child) == -signal.SIGKILL
        faults = [] if _state(scratch) in (before, after) else [f"{change} left {_state(scratch)}"]
        return faults + _litter_after_deleting()

    def race(self, first, second):
        """Start two changes together, with different caches. Those that succeed must all show."""
        scratch = self._start()
        study = open_study("town")

        def run(change, delay):
            os.environ["STREETSENSE_CACHE"] = str(scratch / change)
            time.sleep(max(0, start + delay - time.monotonic()))
            CHANGES[change](study, scratch)

        start = time.monotonic() + 0.05
        pair = [(change, self.random.uniform(0, 0.03)) for change in (first, second)]
        statuses = list(map(wait, [fork(lambda each=each: run(*each)) for each in pair]))
        done = [change for change, status in zip((first, second), statuses, strict=True) if status == _DONE]
        found, faults = _state(scratch), _litter_after_deleting()
        if not done or set(statuses) - {_DONE, _REFUSED}:
            faults.append(f"{first} and {second} ended with {statuses}")
        if all(found != self._undisturbed(*order)[0] for order in (done, done[::-1])):
            faults.append(f"{first} and {second}, of which {done} succeeded, left {found}")
        return faults

    def _start(self):
        self.count += 1
        scratch = self.root / str(self.count)
        scratch.mkdir()
        os.environ["STREETSENSE_HOME"] = str(scratch / "home")
        (study_with_copies(scratch).folder / "photos" / "mine.txt").write_text("the user's own")
        (scratch / "city.gpkg").write_bytes((self.root / "city.gpkg").read_bytes())
        return scratch

    def _undisturbed(self, *changes):
        """The state after these changes in turn, the last one's steps on disk, and its seconds."""
        if changes not in self._outcomes:
            scratch, began = self._start(), time.monotonic()
            statuses = [wait(fork(lambda c=change: _counting_steps(c, scratch))) for change in changes]
            seconds = time.monotonic() - began
            steps = int((scratch / "steps").read_text()) if (scratch / "steps").exists() else 1
            self._outcomes[changes] = (None if any(statuses) else _state(scratch), steps, seconds)
        return self._outcomes[changes]


def die_at_step(die_at):
    """Count this process's steps on disk, and kill it before one. Call the result to count one more."""
    steps = itertools.count()

    def step():
        if (number := next(steps)) == die_at:
            os.kill(os.getpid(), signal.SIGKILL)
        return number

    events = ("os.rename", "os.remove", "os.rmdir", "os.mkdir", "os.link", "sqlite3.connect")
    sys.addaudithook(lambda event, _: event in events and step())
    return step


def _counting_steps(change, scratch, die_at=None):
    study = None if change in ("overwrite", "import over") else open_study("town")
    step = die_at_step(die_at)
    CHANGES[change](study, scratch)
    (scratch / "steps").write_text(str(step()))


def fork(work):
    if child := os.fork():
        return child
    status = 1
    try:
        work()
        status = _DONE
    except InputError:
        status = _REFUSED
    finally:
        if status == 1:
            traceback.print_exc()
        os._exit(status)


def wait(child):
    return os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])


def _state(scratch):
    """What the user has: each study's folder, values, layer and photos; their own file; their GeoPackage."""
    studies = []
    for name, folder in list_studies().items():
        if not (study := open_study(folder)).is_demo:
            check_study(folder, name)
            photos = [hashlib.sha256((folder / p).read_bytes()).hexdigest()[:8] for p in study.photos["path"]]
            spare = len(list((folder / "photos").glob("*.jpg"))) - len(photos)
            studies.append(
                (name, study.sites.sort_index(axis=1).to_csv(), study.areas is None, photos, spare)
            )
    own = [path.read_text() for path in user_studies().glob("[!.]*/photos/mine.txt")]
    layers = sorted(name for name, _ in pyogrio.list_layers(scratch / "city.gpkg"))
    return studies, own, layers, len(pyogrio.read_dataframe(scratch / "city.gpkg", layer="parcels"))


def _litter_after_deleting():
    for folder in list_studies().values():
        if not open_study(folder).is_demo:
            delete_study(folder)
    # A killed writer's lock is an empty file.
    left = [path.name for path in user_studies().rglob("*") if path.is_file() and path.stat().st_size]
    return [] if left == ["mine.txt"] else [f"deleting left {left}"]
