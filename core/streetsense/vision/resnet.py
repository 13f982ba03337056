"""ResNet-50 trained on ImageNet, frozen: the Shenzhen paper's backbone and the Chengdu paper's baseline."""

import functools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from PIL import Image

from streetsense.system.progress import Progress, silent
from streetsense.vision.frames import square_frame
from streetsense.vision.model.download import hub_file

REPOSITORY = "timm/resnet50.a1_in1k"
WEIGHTS = "model.safetensors"


def load_resnet(*, progress: Progress = silent) -> Callable[[Sequence[Image.Image]], np.ndarray]:
    """The function from RGB images to the 2,048 pooled features of each. Its first use downloads 100 MB."""
    weights = hub_file(REPOSITORY, WEIGHTS, what="ResNet-50", progress=progress)
    return functools.partial(_features, _network(str(weights)))


@functools.cache
def _network(weights: str) -> Any:
    import timm
    from safetensors.torch import load_file

    network = timm.create_model("resnet50")
    network.load_state_dict(load_file(weights))
    return network.eval()


def _features(network: Any, images: Sequence[Image.Image]) -> np.ndarray:
    import torch

    pixels = np.stack([square_frame(image) for image in images]) / 255
    pixels = (pixels - network.default_cfg["mean"]) / network.default_cfg["std"]
    with torch.inference_mode():
        maps = network.forward_features(torch.from_numpy(pixels).float().permute(0, 3, 1, 2))
        return maps.mean(dim=(2, 3)).numpy()
