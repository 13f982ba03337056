"""Studies to teach in: any embeddings and class shares, laid out along one street."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from streetsense.geo.projection import local_crs, to_degrees
from streetsense.study.checklist import ChecklistItem
from streetsense.study.locations import DEMOS
from streetsense.study.schema import read_info
from streetsense.study.sites import sites_from_photos
from streetsense.study.store import Study
from streetsense.study.writing import create_study
from streetsense.teaching.answer_files import Said
from streetsense.teaching.loop import answer_photos, next_photos
from tests.support.synthetic import synthetic_photos


def study_of(
    out: Path, columns: pd.DataFrame, embeddings: NDArray[np.floating], *, metres_apart: float
) -> Study:
    """A photo a site, in order. What `columns` does not give is synthetic, as are the positions."""
    along = np.arange(len(columns)) * float(metres_apart)
    lon, lat = to_degrees(np.column_stack([np.zeros(len(along)), along]), local_crs([114.3], [30.6])).T
    photos = synthetic_photos(len(columns)).assign(lon=lon, lat=lat, **columns.reset_index(drop=True))
    info = replace(read_info(DEMOS / "boston"), name=out.name, credits="", synthetic=True)
    parts = {
        "sites": sites_from_photos(photos),
        "photos": photos,
        "embeddings": embeddings.astype(np.float16),
    }
    return create_study(out, info, overwrite=True, **parts)


@dataclass(frozen=True)
class Town:
    """A study in which the photos that `shows` lie along a hidden direction, which `words` is near."""

    study: Study
    shows: NDArray[np.bool_]
    words: NDArray[np.float32]

    def answers(self, rows: NDArray[np.intp]) -> dict[str, Said]:
        return answers_for(self.study, rows, self.shows)


def answers_for(study: Study, rows: NDArray[np.intp], shows: NDArray[np.bool_]) -> dict[str, Said]:
    """What a planner who is always right would say of these photos."""
    said = np.where(shows[rows], "yes", "no").tolist()
    return dict(zip(study.photo_facts["file"].iloc[rows], said, strict=True))


def teach(town: Town, screens: int, **options: Any) -> ChecklistItem:
    """The item "murals" after this many more screens. `options` are those of `next_photos`."""
    for _ in range(screens):
        item = answer_photos(town.study, "murals", town.answers(next_photos(town.study, "murals", **options)))
    return item


def town_to_teach(out: Path, *, photos: int = 900, frames: int = 1, seed: int = 0, **columns: object) -> Town:
    """One place in seven shows the thing, and has `frames` nearly equal photos. All towns share the thing."""
    axes = np.linalg.qr(np.random.default_rng(0).normal(size=(512, 21)))[0].T
    random = np.random.default_rng(seed + 1)
    factors = random.normal(size=(photos // frames, 20))
    shows = random.random(len(factors)) < 1 / 7
    factors[:, 0] = 0.5 * factors[:, 0] + 3 * shows
    vectors = np.repeat(factors @ axes[:20] + 4 * axes[20], frames, axis=0)
    vectors += random.normal(0, 0.02, vectors.shape)
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    table = pd.DataFrame({"url": "https://example.org/photo.jpg"} | columns, index=range(len(vectors)))
    study = study_of(out, table, vectors, metres_apart=5 if frames > 1 else 50)
    return Town(study, np.repeat(shows, frames), axes[:5].sum(axis=0).astype(np.float32))
