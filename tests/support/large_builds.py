"""Builds large enough for a first map. The files are real, and their readings come from London's demo."""

import numpy as np
import pandas as pd
from PIL import Image

from streetsense.building.reading import PhotoResult, View
from streetsense.measures import CATALOGUE, DIMENSIONS
from streetsense.study.store import open_study
from tests.support.fake_services import place

STREETS, FRAMES = 20, 41


def demo_views():
    """What a worker would send back for each of London's photos, by the name of its file."""
    demo = open_study("london")
    measured = demo.photos.filter(
        [*(name for name in CATALOGUE if name not in DIMENSIONS), "visible", "screen"]
    )
    recorded = {"turn": None, "lat": np.nan, "lon": np.nan, "heading": np.nan, "date": None, "camera": ""}
    pictures = demo.pictures(0)
    return {
        file.rpartition("/")[2]: View(recorded | facts, np.array(embedding), **pictures)
        for file, facts, embedding in zip(
            demo.photos["file"], measured.to_dict("records"), demo.embeddings, strict=True
        )
    }


def write_town(folder):
    """Twenty parallel streets, each driven once with a frame every 10 m. The first file is damaged."""
    count = STREETS * FRAMES
    for number in range(count):
        Image.new("RGB", (32 + number % FRAMES, 32 + number // FRAMES)).save(folder / f"{number}.jpg")
    (folder / "0.jpg").write_bytes(b"no photo")
    street, frame = np.divmod(np.arange(count), FRAMES)
    lon, lat = np.array([place(10 * x, 100 * y) for x, y in zip(frame, street, strict=True)]).T
    table = {"file": [f"{n}.jpg" for n in range(count)], "lat": lat, "lon": lon, "width": frame % 7}
    pd.DataFrame(table | {"sequence": street}).to_csv(folder / "manifest.csv", index=False)
    return folder


class TownMapper:
    """Answers at once for the files of `write_town`. `read` lists the numbers of those that it was given."""

    def __init__(self, views):
        self.views, self.read = list(views.values()), []

    def __call__(self, _, shards):
        return ([self._result(file) for file in shard.files] for shard in shards)

    def _result(self, file):
        number = int(file.source.stem)
        self.read.append(number)
        return (
            PhotoResult(file.key, [self.views[number]])
            if number
            else PhotoResult(file.key, problem="damaged")
        )
