"""How many of CamVid's heads are blurred, and how much else: python -m benchmarks.blurring.

A person is a patch of pedestrian or cyclist in the masks, taller than a tenth of the frame, so people who
overlap count once. Their head is the patch's top fifth, and is hidden if nine tenths of it are blurred. The
settings were chosen on the drive 0016E5 and the first half of 0001TP (--tuning), and the rest are the test.
"""

import argparse
import time
from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np
import pandas as pd
from PIL import Image

from benchmarks.measuring import print_rows
from streetsense.vision.privacy.regions import cover, detect, load_detector, private_regions

CAMVID = Path(__file__).parents[2] / "shared" / "data" / "segmentation" / "camvid"
FOOTWAY, PEOPLE = 4, (9, 10)
HIDDEN_FROM = 0.9


def heads_in(mask: np.ndarray) -> Iterator[np.ndarray]:
    count, patches, boxes, _ = cv2.connectedComponentsWithStats(np.isin(mask, PEOPLE).astype(np.uint8))
    for patch in range(1, count):
        top, height = boxes[patch, [cv2.CC_STAT_TOP, cv2.CC_STAT_HEIGHT]]
        if height > len(mask) / 10:
            head = patches == patch
            head[top + height // 5 :] = False
            yield head


def cover_of(image: Image.Image) -> np.ndarray:
    return cover(private_regions(*detect(image), image), image.size)


def measured(*, tuning: bool) -> Iterator[dict[str, object]]:
    """A row for each frame with a person in it."""
    table = pd.read_csv(CAMVID / "splits.csv")
    is_tuning = table.eval("sequence == '0016E5' or (sequence == '0001TP' and split == 'train')")
    for drive, stem in table.loc[is_tuning == tuning, ["sequence", "stem"]].to_numpy():
        mask = np.asarray(Image.open(CAMVID / "masks" / f"{stem}.png"))
        if heads := list(heads_in(mask)):
            started = time.process_time()
            covered = cover_of(Image.open(CAMVID / "images" / f"{stem}.jpg").convert("RGB"))
            yield {
                "drive": drive,
                "seconds": time.process_time() - started,
                "heads": len(heads),
                "hidden": sum(covered[head].mean() >= HIDDEN_FROM for head in heads),
                "frame": covered.mean(),
                "footway": covered[mask == FOOTWAY].mean() if FOOTWAY in mask else np.nan,
            }


def summary(name: str, frames: pd.DataFrame) -> tuple[object, ...]:
    heads, frame = frames["heads"].sum(), frames["frame"]
    shares = (frames["hidden"].sum() / heads, frame.median(), frame.max(), frames["footway"].median())
    return (name, len(frames), heads, *(f"{share:.1%}" for share in shares), frames["seconds"].mean())


def main() -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("--tuning", action="store_true")
    arguments = parser.parse_args()
    load_detector()
    frames = pd.DataFrame(measured(tuning=arguments.tuning))
    rows = [summary(str(name), each) for name, each in (*frames.groupby("drive"), ("All", frames))]
    header = ("Drive", "Frames", "Heads", "Hidden", "Median frame", "Most", "Median footway", "CPU s a photo")
    print_rows("Blurring", header, rows)


if __name__ == "__main__":
    main()
