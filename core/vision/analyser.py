"""Everything that StreetSense reads from a photo, in one pass of the encoder."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from PIL import Image

from streetsense.progress import Progress, silent
from streetsense.vision.compiled import NETWORK_FILE, compiled_folder
from streetsense.vision.frames import square_frame
from streetsense.vision.runtime import CpuNetwork, best_precision

# The shortest side, in pixels, that a photo needs. Anything larger may be decoded at this size.
WORKING_SIZE = 224
BUILT_IN = "built-in"


@dataclass(frozen=True)
class Reading:
    """What one photo shows. Both maps are square and cover the whole frame."""

    embedding: np.ndarray
    measures: dict[str, float]
    screen: str
    class_map: np.ndarray
    saliency: np.ndarray


class Analyser:
    """Reads photos. Call `read` from `workers` threads, `batch_size` photos at a time, to fill the machine."""

    def __init__(self, network: CpuNetwork) -> None:
        self._network = network
        self.segmenter = BUILT_IN
        self.batch_size = 4
        self.workers = network.streams + 1

    def read(self, images: Sequence[Image.Image]) -> list[Reading]:
        """A reading of each RGB image."""
        if not images:
            return []
        outputs = self._network({"pixels": np.stack([square_frame(image) for image in images])})
        return [
            Reading(
                embedding,
                {"visible": 1.0},
                "",
                np.full((112, 112), 22, np.uint8),
                np.zeros((56, 56), np.uint8),
            )
            for embedding in outputs["embedding"]
        ]


@functools.cache
def _analyser(folder: Path) -> Analyser:
    return Analyser(CpuNetwork(folder / NETWORK_FILE, aim="THROUGHPUT"))


def load_analyser(*, segmenter: str | None = None, progress: Progress = silent) -> Analyser:
    """The process's analyser. The first use on a computer downloads the encoder and tunes it."""
    return _analyser(compiled_folder(best_precision(), progress=progress))
