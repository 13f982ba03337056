"""DETR (Carion et al. 2020), which finds people and vehicles. Its parts have the published weights' names.

It is written out here so that blurring needs no package beyond those of the encoder.
"""

import math
from pathlib import Path

import timm
import torch
from safetensors.torch import load_file
from timm.data import IMAGENET_DEFAULT_MEAN, IMAGENET_DEFAULT_STD
from torch import Tensor, nn
from torch.nn import functional

_WIDTH = 256
_HIDDEN = 2048
_HEADS = 8
_DEPTH = 6
_QUERIES = 100
_CLASSES = 92
_RENAMED = {
    "model.backbone.conv_encoder.model.": "backbone.",
    "model.decoder.layernorm.": "norm.",
    "model.": "",
    ".layers.": ".",
}


class _Attention(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.q_proj, self.k_proj, self.v_proj, self.out_proj = (nn.Linear(_WIDTH, _WIDTH) for _ in range(4))

    def forward(self, queries: Tensor, keys: Tensor, values: Tensor) -> Tensor:
        q, k, v = (
            tokens.reshape(1, -1, _HEADS, _WIDTH // _HEADS).transpose(1, 2)
            for tokens in (self.q_proj(queries), self.k_proj(keys), self.v_proj(values))
        )
        mixed = functional.scaled_dot_product_attention(q, k, v)
        return self.out_proj(mixed.transpose(1, 2).reshape(1, -1, _WIDTH))


class _Layer(nn.Module):
    """A layer of the encoder, or of the decoder, which also attends to what the encoder saw."""

    def __init__(self, *, decodes: bool) -> None:
        super().__init__()
        self.self_attn = _Attention()
        self.self_attn_layer_norm = nn.LayerNorm(_WIDTH)
        if decodes:
            self.encoder_attn = _Attention()
            self.encoder_attn_layer_norm = nn.LayerNorm(_WIDTH)
        self.fc1 = nn.Linear(_WIDTH, _HIDDEN)
        self.fc2 = nn.Linear(_HIDDEN, _WIDTH)
        self.final_layer_norm = nn.LayerNorm(_WIDTH)

    def forward(self, tokens: Tensor, positions: Tensor, *memory: Tensor) -> Tensor:
        placed = tokens + positions
        tokens = self.self_attn_layer_norm(tokens + self.self_attn(placed, placed, tokens))
        if memory:
            tokens = self.encoder_attn_layer_norm(tokens + self.encoder_attn(tokens + positions, *memory))
        return self.final_layer_norm(tokens + self.fc2(self.fc1(tokens).relu()))


class Detr(nn.Module):
    """One frame of bytes to 100 guesses: COCO's class probabilities, and a box as centre and size."""

    def __init__(self, weights: Path, size: tuple[int, int]) -> None:
        super().__init__()
        self.backbone = timm.create_model("resnet50", num_classes=0, global_pool="")
        self.input_projection = nn.Conv2d(2048, _WIDTH, 1)
        self.query_position_embeddings = nn.Embedding(_QUERIES, _WIDTH)
        self.encoder = nn.ModuleList(_Layer(decodes=False) for _ in range(_DEPTH))
        self.decoder = nn.ModuleList(_Layer(decodes=True) for _ in range(_DEPTH))
        self.norm = nn.LayerNorm(_WIDTH)
        self.class_labels_classifier = nn.Linear(_WIDTH, _CLASSES)
        self.bbox_predictor = nn.ModuleList(nn.Linear(_WIDTH, out) for out in (_WIDTH, _WIDTH, 4))
        self.load_state_dict({_our_name(name): values for name, values in load_file(weights).items()})
        self.positions = _sine_positions(size[1] // 32, size[0] // 32)
        self.mean, self.spread = (
            255 * torch.tensor(v) for v in (IMAGENET_DEFAULT_MEAN, IMAGENET_DEFAULT_STD)
        )

    def forward(self, pixels: Tensor) -> tuple[Tensor, Tensor]:
        frame = ((pixels.float() - self.mean) / self.spread).permute(0, 3, 1, 2)
        memory = self.input_projection(self.backbone(frame)).flatten(2).transpose(1, 2)
        for layer in self.encoder:
            memory = layer(memory, self.positions)
        queries = self.query_position_embeddings.weight[None]
        guesses = torch.zeros_like(queries)
        for layer in self.decoder:
            guesses = layer(guesses, queries, memory + self.positions, memory)
        guesses = self.norm(guesses)
        first, second, last = self.bbox_predictor
        boxes = last(second(first(guesses).relu()).relu()).sigmoid()
        return self.class_labels_classifier(guesses).softmax(-1), boxes


def _our_name(name: str) -> str:
    for theirs, ours in _RENAMED.items():
        name = name.replace(theirs, ours)
    return name


def _sine_positions(rows: int, columns: int) -> Tensor:
    """Each cell's row and then its column, as sines and cosines in turn."""
    periods = 10_000 ** (torch.arange(_WIDTH // 4) / (_WIDTH // 4))
    cells = torch.cartesian_prod(torch.arange(1, rows + 1) / rows, torch.arange(1, columns + 1) / columns)
    angles = 2 * math.pi * cells[..., None] / periods
    return torch.stack([angles.sin(), angles.cos()], -1).reshape(1, -1, _WIDTH)
