"""Everything that StreetSense reads from a photo, in one pass of the encoder."""

import functools
import os
import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from PIL import Image

from streetsense.errors import InputError
from streetsense.measures.elements import CAMERA_CAR
from streetsense.measures.indices import indices_from_shares
from streetsense.system.progress import Progress, silent
from streetsense.vision.frames import square_frame
from streetsense.vision.low_level import low_level_features
from streetsense.vision.model.child import Arrays, Child
from streetsense.vision.model.compiled import (
    FIRST_SEGMENTATION,
    NETWORK_FILE,
    SEGMENTATION,
    WORDS,
    compiled_folder,
    fingerprint,
)
from streetsense.vision.model.devices import TUNED_CPU, likely_device
from streetsense.vision.model.runtime import CpuNetwork, best_precision
from streetsense.vision.screen import screen_reason
from streetsense.vision.shares import element_shares, enlarged, salient_shares, without_camera_car

# The shortest side, in pixels, that a larger photo may be decoded at. It is over twice the frame's, so that
# a JPEG decoder's own coarse shrinking leaves no trace in the texture measures.
WORKING_SIZE = 512
BUILT_IN = "built-in"


@dataclass(frozen=True)
class Reading:
    """What one photo shows. Both maps are square and cover the whole frame.

    `class_map` holds positions in `ELEMENTS`, or `CAMERA_CAR`. `saliency` peaks at 255. `screen` is the
    reason to leave the photo out, or "".
    """

    embedding: np.ndarray
    measures: dict[str, float]
    screen: str
    class_map: np.ndarray
    saliency: np.ndarray


@dataclass(frozen=True)
class Analyser:
    """Reads photos. To fill the machine, call `read` from `workers` threads, `batch_size` photos at a time.

    `segmenter` names what draws the class maps. Shares from two segmenters cannot be compared.
    """

    network: Callable[[Arrays], Arrays]
    batch_size: int
    workers: int
    segmenter: str
    other_segmenter: Child | None = None

    def read(self, images: Sequence[Image.Image]) -> list[Reading]:
        """A reading of each RGB image."""
        readings = []
        for start in range(0, len(images), self.batch_size):
            batch = images[start : start + self.batch_size]
            frames = np.stack([square_frame(image) for image in batch])
            outputs = self.network({"pixels": frames})
            for row, image in enumerate(batch):
                own = {name: values[row] for name, values in outputs.items()}
                readings.append(_reading(frames[row], own | self._other_elements(image)))
        return readings

    def _other_elements(self, image: Image.Image) -> Arrays:
        if self.other_segmenter is None:
            return {}
        small = image.reduce(max(1, max(image.size) // (2 * WORKING_SIZE)))
        return self.other_segmenter({"pixels": np.asarray(small)})


def _reading(frame: np.ndarray, outputs: Arrays) -> Reading:
    embedding = outputs["embedding"]
    saliency = outputs["saliency"]
    class_map = without_camera_car(outputs["elements"], outputs["camera_car"])
    classes = enlarged(class_map, len(frame))
    shares = element_shares(class_map)
    measures = {name: float(value) for name, value in indices_from_shares(shares).items()}
    measures |= (
        low_level_features(frame, classes != CAMERA_CAR) | shares | salient_shares(class_map, saliency)
    )
    return Reading(
        embedding, measures, screen_reason(frame, classes, embedding, measures), class_map, saliency
    )


@functools.cache
def head_name(head: Path) -> str:
    """What a study calls one of our own segmentation heads."""
    return f"{BUILT_IN} {fingerprint(head, WORDS)}"


def analyser_with(head: Path, device: str = TUNED_CPU, progress: Progress = silent) -> Analyser:
    """A new analyser around one of our own segmentation heads."""
    if device != TUNED_CPU:
        child = Child("accelerate", device, str(head), progress=progress)
        if child.serving:
            return Analyser(child, 16, min(os.cpu_count() or 1, 8) + 1, head_name(head))
        child.close()
    folder = compiled_folder(best_precision(), head=head, progress=progress)
    network = CpuNetwork(folder / NETWORK_FILE, aim="THROUGHPUT")
    # One thread more than the network can serve, so that a photo is being decoded while others are read.
    return Analyser(network, batch_size=4, workers=network.streams + 1, segmenter=head_name(head))


@dataclass
class _Slot:
    """Holds an analyser once it has loaded. A cache alone would let two threads load one each."""

    lock: threading.Lock = field(default_factory=threading.Lock)
    analyser: Analyser | None = None


@functools.cache
def _slot(segmenter: str, device: str) -> _Slot:
    return _Slot()


def load_analyser(*, segmenter: str | None = None, progress: Progress = silent) -> Analyser:
    """The process's analyser. The first use on a computer downloads the encoder and tunes it.

    `segmenter` is the Hugging Face name or the folder of a model that draws the class maps instead of ours,
    or the name of an earlier head of ours.
    """
    heads = {head_name(head): head for head in (SEGMENTATION, FIRST_SEGMENTATION)}
    name = segmenter if segmenter and segmenter != BUILT_IN else head_name(SEGMENTATION)
    if name.startswith(f"{BUILT_IN} ") and name not in heads:
        raise InputError(f"This release has no segmenter “{name}”. Its own are: {', '.join(heads)}.")
    if name not in heads and (folder := Path(name).expanduser()).is_dir():
        name = str(folder.resolve())
    slot = _slot(name, device := likely_device())
    with slot.lock:
        if slot.analyser is None and name in heads:
            slot.analyser = analyser_with(heads[name], device, progress)
        elif slot.analyser is None:
            other = Child("segment", name, device, progress=progress)
            slot.analyser = Analyser(load_analyser(progress=progress).network, 1, 2, name, other)
        return slot.analyser
