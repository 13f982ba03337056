"""CLIP's image tower, rearranged so that one pass yields the embedding and what the heads need."""

from pathlib import Path
from typing import Any

import open_clip
import torch
from torch import Tensor, nn
from torch.nn import functional

from streetsense.vision.model.identity import FRAME_SIZE, GRID
from streetsense.vision.model.pooling import Pool

# The heads read the patch tokens that leave these blocks, counted from one.
TAPPED_BLOCKS = (3, 6, 9, 11)
# Up to this block CLIP is still choosing patches to keep notes in, and pooling them moves the embedding.
POOLING_BLOCK = 7
WIDTH = 768
HEADS = 12


def load_clip(folder: Path) -> Any:
    """Load open_clip's model from the downloaded files, whose configuration sets the right activation."""
    return open_clip.create_model(f"local-dir:{folder}", require_pretrained=True).eval().requires_grad_(False)


def _linear(weight: Tensor, bias: Tensor) -> nn.Linear:
    layer = nn.Linear(weight.shape[1], weight.shape[0], device="meta")
    layer.weight = nn.Parameter(weight, False)
    layer.bias = nn.Parameter(bias, False)
    return layer


def _patch_layer(filters: Tensor) -> nn.Linear:
    """Patches do not overlap, so their convolution and the scaling of colours are one matrix product."""
    weight = filters.permute(0, 2, 3, 1) / (255 * torch.tensor(open_clip.OPENAI_DATASET_STD))
    return _linear(
        weight.flatten(1), -(weight * 255 * torch.tensor(open_clip.OPENAI_DATASET_MEAN)).sum((1, 2, 3))
    )


def _split_heads(tokens: Tensor) -> Tensor:
    return tokens.unflatten(2, (HEADS, WIDTH // HEADS)).transpose(1, 2)


def _attend(query: Tensor, key: Tensor, value: Tensor, bias: Tensor | None = None) -> Tensor:
    # This spelling of the keys' transposition is the one that OpenVINO has a fast routine for.
    turned = key[:, None].permute(0, 3, 1, 2).reshape(-1, HEADS, WIDTH // HEADS, key.shape[1])
    scores = _split_heads(query) @ turned
    weights = (scores if bias is None else scores + bias).softmax(-1)
    return (weights @ _split_heads(value)).transpose(1, 2).flatten(2)


class Block(nn.Module):
    """One of open_clip's blocks, with each projection a layer of its own so that it can be quantised."""

    def __init__(self, source: Any) -> None:
        super().__init__()
        weights = source.attn.in_proj_weight.chunk(3)
        biases = source.attn.in_proj_bias.chunk(3)
        scale = (WIDTH // HEADS) ** -0.5
        self.query = _linear(weights[0] * scale, biases[0] * scale)
        self.key = _linear(weights[1], biases[1])
        self.value = _linear(weights[2], biases[2])
        self.merge = _linear(source.attn.out_proj.weight, source.attn.out_proj.bias)
        self.expand = source.mlp.c_fc
        self.reduce = source.mlp.c_proj
        self.attention_norm = source.ln_1
        self.mlp_norm = source.ln_2
        # Quantisation replaces these four with rounding to bytes.
        self.before_attention: nn.Module = nn.Identity()
        self.before_merge: nn.Module = nn.Identity()
        self.before_expand: nn.Module = nn.Identity()
        self.before_reduce: nn.Module = nn.Identity()

    def add_mlp(self, tokens: Tensor) -> Tensor:
        hidden = self.expand(self.before_expand(self.mlp_norm(tokens)))
        return tokens + self.reduce(self.before_reduce(hidden * torch.sigmoid(1.702 * hidden)))

    def add_attention(self, tokens: Tensor, bias: Tensor | None) -> tuple[Tensor, Tensor]:
        """The tokens, and the summary token's attention to each."""
        normed = self.before_attention(self.attention_norm(tokens))
        queries = self.query(normed)
        keys = self.key(normed)
        attention = (queries[:, :1] * keys).unflatten(2, (HEADS, -1)).sum(3).softmax(1).mean(2)
        attended = _attend(queries, keys, self.value(normed), bias)
        return tokens + self.merge(self.before_merge(attended)), attention


class Encoder(nn.Module):
    """Bytes of shape (photos, 224, 224, 3) to unit embeddings, tapped tokens and an embedding a patch.

    `kept` is how many of the 197 tokens the late blocks work on. Without it the encoder is exact.
    """

    nearness: Tensor

    def __init__(self, clip: Any, *, kept: int | None = None) -> None:
        super().__init__()
        visual = clip.visual
        self.kept = kept
        self.patches = _patch_layer(visual.conv1.weight)
        self.before_patches: nn.Module = nn.Identity()  # Quantisation replaces it.
        self.first_norm = visual.ln_pre
        self.last_norm = visual.ln_post
        self.summary = visual.class_embedding
        self.positions = visual.positional_embedding
        self.projection = visual.proj
        *body, self.last = (Block(block) for block in visual.transformer.resblocks)
        self.blocks: Any = nn.ModuleList(body)
        places = torch.cartesian_prod(torch.arange(GRID), torch.arange(GRID)).float()
        self.register_buffer("nearness", -(torch.cdist(places, places) ** 2) / 4)

    def forward(self, pixels: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        side = FRAME_SIZE // GRID
        cut = pixels.reshape(-1, GRID, side, GRID, side * 3).transpose(2, 3).flatten(3).flatten(1, 2)
        tokens = self.patches(self.before_patches(cut.to(self.positions.dtype)))
        tokens = torch.cat([self.summary.expand(tokens.shape[0], 1, WIDTH), tokens], 1)
        tokens = self.first_norm(tokens + self.positions)
        tapped = []
        pool = None
        for number, block in enumerate(self.blocks, 1):
            tokens, attention = block.add_attention(tokens, pool.bias if pool else None)
            if number == POOLING_BLOCK and self.kept:
                pool = Pool(tokens, block.mlp_norm(tokens), attention, kept=self.kept)
                tokens = pool.tokens
            tokens = block.add_mlp(tokens)
            if number in TAPPED_BLOCKS:
                every = pool.spread(tokens) if pool else tokens
                tapped.append(functional.layer_norm(every[:, 1:], (WIDTH,)))
        # The last of these blocks is tapped, so `every` is its output.
        embedding, patch_embeddings = self._finish(every)
        return embedding, torch.cat(tapped, 2), patch_embeddings

    def _finish(self, tokens: Tensor) -> tuple[Tensor, Tensor]:
        """Run the last block for the summary token alone, and carry the patches into the text's space."""
        last = self.last
        normed = last.before_attention(last.attention_norm(tokens))
        keys = last.key(normed)
        values = last.value(normed)
        summary = _attend(last.query(normed[:, :1]), keys, values)
        # A patch that attends to similar patches nearby, with no residual, says what it shows itself.
        similar = keys[:, 1:]
        local = _attend(similar * (WIDTH // HEADS) ** -0.5, similar, values[:, 1:], self.nearness)
        merged = last.merge(last.before_merge(torch.cat([summary, local], 1)))
        outputs = torch.cat([last.add_mlp(tokens[:, :1] + merged[:, :1]), merged[:, 1:]], 1)
        embeddings = functional.normalize(self.last_norm(outputs) @ self.projection, dim=2)
        return embeddings[:, 0], embeddings[:, 1:]
