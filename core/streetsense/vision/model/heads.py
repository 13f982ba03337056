"""The small networks that turn the encoder's patch tokens into a class map and a saliency map."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from streetsense.vision.model.encoder import TAPPED_BLOCKS, WIDTH
from streetsense.vision.model.identity import GRID

TOKEN_SIZE = WIDTH * len(TAPPED_BLOCKS)

# What people's masks tell apart. CLIP's text side then splits these kinds into the elements.
KINDS = (
    *("sky", "building", "fence", "road", "sidewalk", "tree", "grass", "pole", "sign", "vehicle"),
    *("person", "cyclist", "water", "mountain", "other", "camera_car"),
)


def _convolution(inputs: int, outputs: int, *, size: int = 3, stride: int = 1) -> nn.Sequential:
    padding = (size - stride + 1) // 2
    return nn.Sequential(
        nn.Conv2d(inputs, outputs, size, stride, padding, bias=False), nn.BatchNorm2d(outputs), nn.ReLU()
    )


def _doubling(inputs: int, outputs: int) -> nn.Sequential:
    return nn.Sequential(nn.Conv2d(inputs, 4 * outputs, 1), nn.PixelShuffle(2))


def as_grid(tokens: Tensor) -> Tensor:
    """From (photos, 196, channels) to (photos, channels, 14, 14)."""
    return tokens.unflatten(1, (GRID, GRID)).permute(0, 3, 1, 2)


class SegmentationHead(nn.Module):
    """Scores of each kind at 112 by 112. Tokens say what is there, and the pixels say where its edges are."""

    def __init__(self) -> None:
        super().__init__()
        self.tokens = nn.Linear(TOKEN_SIZE, 192)
        self.context = nn.Sequential(nn.BatchNorm2d(192), nn.ReLU(), _convolution(192, 192))
        self.edges_56 = nn.Sequential(_convolution(3, 32, size=6, stride=4), _convolution(32, 32))
        self.edges_28 = _convolution(32, 64, stride=2)
        self.to_28 = _doubling(192, 64)
        self.blend_28 = _convolution(64, 64)
        self.to_56 = _doubling(64, 32)
        self.blend_56 = _convolution(32, 32)
        self.coarse = nn.Conv2d(192, len(KINDS), 1)
        self.detail = _doubling(32, len(KINDS))

    def forward(self, tokens: Tensor, pixels: Tensor) -> Tensor:
        grid = as_grid(self.tokens(tokens))
        grid = grid + self.context(grid)
        edges = self.edges_56(pixels.permute(0, 3, 1, 2).to(tokens.dtype) / 64 - 2)
        middle = self.blend_28(self.to_28(grid) + self.edges_28(edges))
        fine = self.blend_56(self.to_56(middle) + edges)
        return self.detail(fine) + functional.interpolate(self.coarse(grid), scale_factor=8, mode="bilinear")


class SaliencyHead(nn.Module):
    """The logarithm of where people look, up to a constant, at 56 by 56."""

    def __init__(self) -> None:
        super().__init__()
        self.tokens = nn.Linear(TOKEN_SIZE, 64)
        self.layers = nn.Sequential(nn.ReLU(), nn.Dropout2d(0.1), _convolution(64, 64), _doubling(64, 1))
        self.habit = nn.Parameter(torch.zeros(2 * GRID, 2 * GRID))

    def forward(self, tokens: Tensor) -> Tensor:
        logits = self.layers(as_grid(self.tokens(tokens))).float() + self.habit
        smooth = functional.avg_pool2d(logits, 3, 1, 1, count_include_pad=False)
        return functional.interpolate(smooth, scale_factor=2, mode="bilinear")[:, 0]
