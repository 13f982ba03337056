"""Saliency, the camera car and the quality screen on unseen photos: python -m benchmarks.photo_checks."""

from collections import Counter
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import torch
from PIL import Image, ImageFilter

from streetsense.vision.analyser import Reading, load_analyser
from training.head_features import arguments
from training.head_photos import LabelledPhoto, depth_in_camera_car, labelled_photos
from training.saliency_head import correlation, watched_photos
from training.screen_probes import turned

FAULTS: dict[str, Callable[[Image.Image], Image.Image]] = {
    "Unchanged": lambda image: image,
    "Brightness divided by 8": lambda image: image.point(lambda level: level / 8),
    "Brightness times 5": lambda image: image.point(lambda level: level * 5),
    "Blurred by 1% of the width": lambda image: image.filter(ImageFilter.GaussianBlur(image.width / 100)),
    "Shaken by 4% of the width": lambda image: image.filter(ImageFilter.BoxBlur((image.width / 50, 0))),
    "Rolled 5 degrees": lambda image: turned(image, 5, crop_for=5),
    "Rolled 25 degrees": lambda image: turned(image, 25, crop_for=25),
    "On its side": lambda image: image.rotate(90, expand=True),
    "Upside down": lambda image: image.rotate(180),
}


def read_all(images: Iterable[Image.Image]) -> list[Reading]:
    analyser = load_analyser()
    with ThreadPoolExecutor(analyser.workers) as pool:
        return list(pool.map(lambda image: analyser.read([image])[0], images))


def saliency_table(data: Path) -> None:
    outdoor = [photo for photo in watched_photos(data) if photo.outdoor]
    test = [photo for photo in outdoor if photo.split == "test"]
    truth = torch.from_numpy(np.stack([photo.density for photo in test]))
    centre = np.mean([photo.density for photo in outdoor if photo.split == "train"], 0)
    ours = np.stack([reading.saliency for reading in read_all(photo.image() for photo in test)])
    print(f"| Saliency, {len(test)} outdoor photos | Correlation with fixations |\n|---|---|")
    for name, maps in (("Centre bias: the mean training map", centre[None]), ("Saliency head", ours)):
        print(f"| {name} | {correlation(torch.from_numpy(maps).float(), truth).mean():.3f} |")


def camera_car_table(photos: list[LabelledPhoto]) -> None:
    true = np.array([(depth_in_camera_car(p.outline, 200, 200) > 0).mean() * any(p.outline) for p in photos])
    readings = read_all(Image.fromarray(photo.load()[0]) for photo in photos)
    ours = np.array([1 - reading.measures["visible"] for reading in readings])
    print("\n| Camera car | Photos | Mean share outlined | Mean share found | Mean error in points |")
    print("|---|---|---|---|---|")
    for name, rows in (("In view", true > 0), ("Not in view", true == 0)):
        error = 100 * np.abs(ours - true)[rows].mean()
        print(f"| {name} | {rows.sum()} | {true[rows].mean():.1%} | {ours[rows].mean():.1%} | {error:.1f} |")


def screen_table(photos: list[LabelledPhoto]) -> None:
    images = [Image.fromarray(photo.load()[0]) for photo in photos]
    print(f"\n| Quality screen, {len(images)} street photos | Screened | Reasons given |\n|---|---|---|")
    for name, spoil in FAULTS.items():
        reasons = Counter(reading.screen for reading in read_all(map(spoil, images)) if reading.screen)
        given = ", ".join(f"{reason} {count}" for reason, count in reasons.most_common())
        print(f"| {name} | {reasons.total() / len(images):.0%} | {given} |")


def main() -> None:
    data = arguments(__doc__).parse_args().data
    unseen = [photo for photo in labelled_photos(data) if photo.outline and photo.split == "test"]
    saliency_table(data)
    camera_car_table(unseen)
    screen_table(unseen)


if __name__ == "__main__":
    main()
