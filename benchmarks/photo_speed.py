"""From JPEG to row, beside stock open_clip and ZenSVI's networks: python -m benchmarks.photo_speed.

Every contender has all the cores, reads the same files and is timed warm. The contenders take turns, and each
keeps its best turn. The peers keep their best batch size too. Needs the `segmenters` extra.
`agreement` compares the embeddings and scores instead.
"""

import subprocess
import sys
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import open_clip
import pandas as pd
import torch
import torchvision
import transformers
from PIL import Image

from streetsense.appraisal import score_photos
from streetsense.measures import MAIN_DIMENSIONS
from streetsense.perception.anchors import load_anchors
from streetsense.perception.scoring import DEFAULT_SCORER, score_embeddings
from streetsense.vision.analyser import load_analyser
from streetsense.vision.model.download import encoder_folder
from streetsense.vision.model.encoder import load_clip
from streetsense.vision.model.runtime import best_precision
from training.head_features import arguments

TURNS = 2


def _batches(paths: list[Path], size: int, side: int) -> list[torch.Tensor]:
    transform = open_clip.image_transform(side, is_train=False, resize_mode="squash")
    return list(torch.stack([transform(Image.open(path)) for path in paths]).split(size))


@torch.inference_mode()
def stock_embeddings(clip: Any, paths: list[Path], *, batch: int) -> np.ndarray:
    """open_clip in 32-bit floats: the embedding and nothing else."""
    return torch.cat([clip.encode_image(x, normalize=True) for x in _batches(paths, batch, 224)]).numpy()


def zensvi_networks() -> Callable[..., None]:
    """Four ResNet-50 at 224 pixels and Mask2Former Swin-T at 384, with random weights."""
    classifiers = [torchvision.models.resnet50().eval() for _ in range(4)]
    backbone = transformers.AutoConfig.for_model("swin", out_indices=[1, 2, 3, 4])
    config: Any = transformers.AutoConfig.for_model("mask2former", backbone_config=backbone, num_labels=19)
    segmenter = transformers.Mask2FormerForUniversalSegmentation(config).eval()

    @torch.inference_mode()
    def run(paths: list[Path], *, batch: int) -> None:
        for pixels in _batches(paths, batch, 384):
            segmenter(pixel_values=pixels)
        for pixels in _batches(paths, batch, 224):
            for classifier in classifiers:
                classifier(pixels)

    return run


def seconds_each(run: Callable[[list[Path]], object], paths: list[Path]) -> float:
    start = time.perf_counter()
    run(paths)
    return (time.perf_counter() - start) / len(paths)


def speed_table(clip: Any, paths: list[Path]) -> None:
    zensvi = zensvi_networks()
    contenders: dict[str, tuple[list[Callable[[list[Path]], object]], int]] = {
        f"StreetSense ({best_precision()}): scores and every measure": ([score_photos], len(paths)),
        "open_clip: the embedding alone": (
            [partial(stock_embeddings, clip, batch=n) for n in (1, 4, 16)],
            16,
        ),
        "ZenSVI's default networks": ([partial(zensvi, batch=n) for n in (1, 4)], 4),
    }
    best = dict.fromkeys(contenders, np.inf)
    for runs, _ in contenders.values():
        runs[0](paths[:1])
    for _ in range(TURNS):
        for name, (runs, count) in contenders.items():
            best[name] = min(best[name], *(seconds_each(run, paths[:count]) for run in runs))
    ours = next(iter(best.values()))
    print("| From a 640 by 640 JPEG | ms a photo | Photos a second | Time over ours |\n|---|---|---|---|")
    for name, seconds in best.items():
        print(f"| {name} | {1000 * seconds:.0f} | {1 / seconds:.1f} | {seconds / ours:.1f} |")
    command = [sys.executable, "-m", "streetsense", "score"]
    cold = seconds_each(
        lambda one: subprocess.run([*command, *one], check=True, capture_output=True), paths[:1]
    )
    print(f"\nOne photo from the command line, start to finish: {cold:.1f} s")


def agreement_table(clip: Any, paths: list[Path]) -> None:
    exact = stock_embeddings(clip, paths, batch=4)
    readings = load_analyser().read([Image.open(path).convert("RGB") for path in paths])
    ours = np.stack([reading.embedding for reading in readings])
    cosines = (ours * exact).sum(1)
    print(f"\n| Against open_clip in 32 bits, {len(paths)} photos | Mean | Worst |\n|---|---|---|")
    print(f"| Cosine | {cosines.mean():.4f} | {cosines.min():.4f} |")
    anchors = load_anchors()
    for scorer in (DEFAULT_SCORER, "knn"):
        first, second = (score_embeddings(rows, anchors, scorer=scorer) for rows in (ours, exact))
        gaps: pd.DataFrame = (first[list(MAIN_DIMENSIONS)] - second[list(MAIN_DIMENSIONS)]).abs()
        print(f"| Score difference, 0-10, {scorer} | {gaps.mean().mean():.3f} | {gaps.max().max():.2f} |")


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("what", choices=["speed", "agreement"], nargs="?", default="speed")
    given = parser.parse_args()
    data, clip = given.data, load_clip(encoder_folder())
    if given.what == "speed":
        speed_table(clip, sorted((data / "four_headings" / "cambridge").rglob("*.jpg")))
        return
    # Two providers' photos, none of which set the 8-bit ranges.
    folders = (data / "cities", data / "perception" / "streetpsych")
    agreement_table(clip, [path for folder in folders for path in sorted(folder.rglob("*.jpg"))[7::30]])


if __name__ == "__main__":
    main()
