"""Gathering the best photo at each sampling point into a folder with a manifest, resumably."""

import hashlib
import io
import json
import math
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
import pandas as pd
from PIL import Image

from streetsense.errors import InputError, ServiceError
from streetsense.geo.projection import METRES_A_DEGREE
from streetsense.imagery.photos import UnreadablePhotoError, open_photo
from streetsense.imagery.providers.baidu import Baidu
from streetsense.imagery.providers.choosing import Chooser, Wanted
from streetsense.imagery.providers.kartaview import KartaView
from streetsense.imagery.providers.mapillary import Mapillary
from streetsense.imagery.providers.panoramax import Panoramax
from streetsense.imagery.providers.provider import Box, Candidate, Picture, Provider
from streetsense.imagery.providers.web import ThrottledError, TooMuchAskedError, UnreachableError
from streetsense.study.bare_photos import declared_panorama
from streetsense.study.blurred_photos import BLURRED_BY
from streetsense.study.export import write_table
from streetsense.system.atomic import replacing
from streetsense.system.progress import Progress, part_of, silent

PROVIDERS: dict[str, type[Provider]] = {
    "panoramax": Panoramax,
    "mapillary": Mapillary,
    "kartaview": KartaView,
    "baidu": Baidu,
}
MANIFEST = "manifest.csv"
COVERAGE = "coverage.csv"
COLLECTED = "collected"
NO_IMAGERY = "no imagery"
THINNED = "too close to a neighbour"
FAILED = "failed"

_THREADS = 4
# With its margin, a box stays under Mapillary's 0.01 degrees a side as far north as people live.
_TILE_DEGREES = 0.004
_MOST_FAILURES_IN_A_ROW = 25
_MOST_SILENCES_IN_A_ROW = 4
_MANIFEST_COLUMNS = [
    "file",
    "point_id",
    "lat",
    "lon",
    "heading",
    "date",
    "sequence",
    "camera",
    "credit",
    "licence",
    "url",
    "source_id",
]

Task = TypeVar("Task")
Result = TypeVar("Result")


@dataclass(frozen=True)
class Collection:
    """`coverage` has a row a point: `point_id`, `lat`, `lon`, `outcome` and a failure's `reason`."""

    manifest: Path
    coverage: pd.DataFrame

    def count(self, outcome: str) -> int:
        return int((self.coverage["outcome"] == outcome).sum())

    @property
    def summary(self) -> str:
        counts = f"{self.count(COLLECTED):,} of {len(self.coverage):,} points have a photo"
        rest = [f"{key}: {self.count(key):,}" for key in (NO_IMAGERY, THINNED, FAILED) if self.count(key)]
        return "; ".join([counts, *rest]) + "."


@dataclass
class _Searched:
    shortlists: dict[int, list[Candidate]] = field(default_factory=dict)
    failures: dict[int, ServiceError] = field(default_factory=dict)
    # Parts of the box that must be asked about in turn.
    parts: list[np.ndarray] = field(default_factory=list)


def collect_photos(
    provider: Provider,
    points: pd.DataFrame,
    folder: Path,
    *,
    spacing_metres: float,
    wanted: Wanted | None = None,
    progress: Progress = silent,
) -> Collection:
    """Fetch a photo for each of `points` (`lon`, `lat`). A second run takes up what failed or is left."""
    wanted = wanted or Wanted()
    if wanted.filters_dates and not provider.has_dates:
        raise InputError(
            f"{provider.label} does not say when its photos were taken. Leave out the dates and season."
        )
    check_folder(folder)
    request = repr((provider.label, provider.web.address, spacing_metres, wanted)).encode()
    identity = hashlib.sha256(request + points[["lon", "lat"]].round(7).to_numpy().tobytes()).hexdigest()[:16]
    folder.mkdir(parents=True, exist_ok=True)
    run = _Run(provider, points, Chooser(points, spacing_metres, wanted), wanted, folder, identity)
    run.search(part_of(progress, 0, 0.3))
    run.download(part_of(progress, 0.3, 1))
    return run.write()


def check_folder(folder: Path) -> None:
    """Refuse a folder that holds anything but an earlier collection."""
    if folder.exists() and any(folder.iterdir()) and not any(folder.glob(".collecting-*")):
        raise InputError(f"The folder {folder.name} holds other files. Collect into a new or an empty one.")


class _Run:
    """One collection. Its log has a line for each point searched, fetched or to be searched again."""

    def __init__(
        self,
        provider: Provider,
        points: pd.DataFrame,
        chooser: Chooser,
        wanted: Wanted,
        folder: Path,
        identity: str,
    ) -> None:
        self.provider = provider
        self.chooser = chooser
        self.wanted = wanted
        self.folder = folder
        self.places = points[["lon", "lat"]].to_numpy()
        self.log = folder / f".collecting-{identity}.jsonl"
        self.shortlists: dict[int, list[Candidate]] = {}
        self.rows: dict[int, list[dict[str, Any]]] = {}
        self.failures: dict[int, str] = {}
        self.thinned: set[int] = set()
        self.streak: list[ServiceError] = []
        self._replay()

    def search(self, progress: Progress) -> None:
        left = np.setdiff1d(np.arange(len(self.places)), list(self.shortlists))
        if self.provider.searches_boxes:
            tiles = pd.DataFrame(self.places[left] // _TILE_DEGREES).groupby([0, 1]).indices
            waiting = [left[rows] for rows in tiles.values()]
        else:
            waiting = list(left[:, None])
        # Taken from the end, so that a box's parts come next and a dead service is soon found out.
        for searched in _as_they_finish(self._search_box, waiting):
            waiting += searched.parts
            self.shortlists |= searched.shortlists
            self._note(
                {"point": point, "offers": list(map(asdict, each))}
                for point, each in searched.shortlists.items()
            )
            self.failures |= {point: str(error) for point, error in searched.failures.items()}
            if not searched.parts:
                self._watch(next(iter(searched.failures.values()), None))
            done = len(self.shortlists) + len(self.failures)
            progress(
                done / len(self.places),
                f"Searching {self.provider.label}, {done:,} of {len(self.places):,} points",
            )

    def download(self, progress: Progress) -> None:
        choices = self.chooser.thinned(self.shortlists)
        self.thinned = {point for point, offers in choices.items() if self.shortlists[point] and not offers}
        waiting = [(point, offers) for point, offers in choices.items() if offers and point not in self.rows]
        total = len(waiting)
        self.streak = []
        for done, (point, rows) in enumerate(_as_they_finish(self._fetch, waiting), 1):
            if isinstance(rows, ServiceError):
                self.failures[point] = str(rows)
                # The addresses may have expired, so the next run searches afresh.
                self._note([{"point": point}])
            else:
                self.rows[point] = rows
                self._note([{"point": point, "rows": rows}])
            self._watch(rows if isinstance(rows, UnreachableError) else None)
            progress(done / total, f"Downloading photos, {done:,} of {total:,}")

    def write(self) -> Collection:
        rows = pd.DataFrame(
            [row for _, each in sorted(self.rows.items()) for row in each], columns=_MANIFEST_COLUMNS
        )
        # Files are named by their contents, and a service may answer two points with one picture.
        kept = rows.drop_duplicates("file")
        coverage = pd.DataFrame({"lat": self.places[:, 1], "lon": self.places[:, 0], "outcome": NO_IMAGERY})
        coverage.loc[[*self.thinned, *rows["point_id"]], "outcome"] = THINNED
        coverage.loc[list(self.failures), "outcome"] = FAILED
        coverage.loc[list(kept["point_id"]), "outcome"] = COLLECTED
        coverage = coverage.assign(reason=pd.Series(self.failures, dtype="str")).fillna({"reason": ""})
        coverage = coverage.reset_index(names="point_id")
        kept = kept.assign(**{BLURRED_BY: self.provider.label if self.provider.blurs else ""})
        write_table(kept, self.folder / MANIFEST)
        write_table(coverage, self.folder / COVERAGE)
        return Collection(self.folder / MANIFEST, coverage)

    def _search_box(self, points: np.ndarray) -> _Searched:
        places = self.places[points]
        north = self.chooser.reach_metres / METRES_A_DEGREE
        margin = np.array([north / max(0.2, math.cos(math.radians(places[0, 1]))), north])
        corners = np.clip([places.min(axis=0) - margin, places.max(axis=0) + margin], [-180, -90], [180, 90])
        try:
            found = self.provider.search(Box(*corners.ravel().tolist()), self.wanted.period)
        except ThrottledError:
            raise
        except ServiceError as error:
            if isinstance(error, TooMuchAskedError) and len(points) > 1:
                return _Searched(parts=_quarters(points, places))
            return _Searched(failures=dict.fromkeys(points.tolist(), error))
        # Round a single point, a full answer holds more than enough to choose from.
        if found.is_full and len(points) > 1:
            return _Searched(parts=_quarters(points, places))
        shortlists = self.chooser.shortlists(found.candidates)
        return _Searched({point: shortlists.get(point, []) for point in points.tolist()})

    def _fetch(self, task: tuple[int, list[Candidate]]) -> tuple[int, list[dict[str, Any]] | ServiceError]:
        point, offers = task
        for candidate in offers:
            try:
                return point, [
                    self._save(point, candidate, each) for each in self.provider.pictures(candidate)
                ]
            except ThrottledError:
                raise
            except ServiceError as error:
                failure = error
        return point, failure

    def _save(self, point: int, candidate: Candidate, picture: Picture) -> dict[str, Any]:
        try:
            open_photo(io.BytesIO(picture.data), shortest_side=32)
        except UnreadablePhotoError:
            raise ServiceError(f"{self.provider.label} sent a file that is not a whole photo") from None
        with Image.open(io.BytesIO(picture.data)) as image:
            kind = {"JPEG": "jpg", "MPO": "jpg"}.get(str(image.format), str(image.format).lower())
        # Services strip the note that says that a picture is a panorama.
        data = declared_panorama(picture.data) if candidate.is_panorama and kind == "jpg" else picture.data
        digest = hashlib.sha256(data).hexdigest()
        file = f"photos/{digest[:2]}/{digest[:20]}.{kind}"
        with replacing(self.folder / file) as draft:
            draft.write_bytes(data)
        facts = (candidate.lat, candidate.lon, picture.heading, candidate.taken)
        outing = (candidate.sequence, candidate.camera)
        rights = (candidate.credit, candidate.licence, picture.url or candidate.url, candidate.id)
        return dict(zip(_MANIFEST_COLUMNS, (file, point, *facts, *outing, *rights), strict=True))

    def _watch(self, failure: ServiceError | None) -> None:
        """Give up on a service that is down, rather than fail at every point in turn."""
        self.streak = [*self.streak, failure] if failure else []
        silences = sum(isinstance(error, UnreachableError) for error in self.streak)
        if len(self.streak) >= _MOST_FAILURES_IN_A_ROW or silences >= _MOST_SILENCES_IN_A_ROW:
            raise ServiceError(
                f"{failure}, time after time. Run the collection again later: it will carry on."
            )

    def _note(self, entries: Iterable[dict[str, Any]]) -> None:
        with self.log.open("a", encoding="utf-8") as log:
            log.writelines(json.dumps(entry) + "\n" for entry in entries)

    def _replay(self) -> None:
        with self.log.open("a+", encoding="utf-8") as log:
            log.write("\n")  # A kill may have left half a line.
            log.seek(0)
            for line in log:
                with suppress(json.JSONDecodeError):
                    entry = json.loads(line)
                    if "offers" in entry:
                        self.shortlists[entry["point"]] = [Candidate(**offer) for offer in entry["offers"]]
                    elif "rows" not in entry:
                        self.shortlists.pop(entry["point"], None)
                    elif all((self.folder / row["file"]).is_file() for row in entry["rows"]):
                        self.rows[entry["point"]] = entry["rows"]


def _quarters(points: np.ndarray, places: np.ndarray) -> list[np.ndarray]:
    """Up to four groups of neighbours, each smaller than the whole."""
    sides = (places > (places.min(axis=0) + places.max(axis=0)) / 2) @ (1, 2)
    return [points[sides == side] for side in np.unique(sides)] if sides.any() else np.array_split(points, 2)


def _as_they_finish(work: Callable[[Task], Result], waiting: list[Task]) -> Iterator[Result]:
    """Results as they finish. The caller may add to `waiting` meanwhile; the last added goes first."""
    running: set[Future[Result]] = set()
    with ThreadPoolExecutor(_THREADS) as pool:
        while waiting or running:
            starts = min(len(waiting), _THREADS - len(running))
            running |= {pool.submit(work, waiting.pop()) for _ in range(starts)}
            finished, running = wait(running, return_when=FIRST_COMPLETED)
            yield from (future.result() for future in finished)
