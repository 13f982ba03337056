"""The one training loop, and the two recipes built on it: RankNet, and ranking followed by regression."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

HIDDEN_UNITS = 64
LEARNING_RATE = 0.001
# Training stops when this many epochs in a row have not improved on the held-out photos.
_PATIENCE = 3
_FEWEST_STEPS_AN_EPOCH = 16
# Dropout keeps this share of the hidden units, and scales them up to match.
_KEPT_SHARE = 0.5

# From the network's outputs, a column for each photo of an example, and the targets.
Loss = Callable[[Tensor, Tensor], Tensor]


@dataclass(frozen=True)
class Examples:
    """`photos` has a row an example: two rows of the inputs for a vote, or one for a rating."""

    photos: np.ndarray
    targets: np.ndarray

    def within(self, chosen: np.ndarray) -> "Examples":
        rows = chosen[self.photos].all(axis=1)
        return Examples(self.photos[rows], self.targets[rows])

    def touching(self, chosen: np.ndarray) -> "Examples":
        rows = chosen[self.photos].any(axis=1)
        return Examples(self.photos[rows], self.targets[rows])


@dataclass(frozen=True)
class Stage:
    examples: Examples
    loss: Loss
    batch_size: int
    most_epochs: int


def ranknet_loss(outputs: Tensor, targets: Tensor) -> Tensor:
    """Cross-entropy between logistic(left - right) and 1, 0.5 or 0 (Burges and others 2005)."""
    return functional.binary_cross_entropy_with_logits(outputs[:, 0] - outputs[:, 1], targets)


def margin_loss(outputs: Tensor, targets: Tensor) -> Tensor:
    """The winner should lead by one. A tie has no winner, and adds nothing to learn from."""
    return functional.margin_ranking_loss(outputs[:, 0], outputs[:, 1], 2 * targets - 1, margin=1)


def squared_loss(outputs: Tensor, targets: Tensor) -> Tensor:
    return functional.mse_loss(outputs[:, 0], targets)


def ranknet_stages(pairs: Examples) -> list[Stage]:
    return [Stage(pairs, ranknet_loss, batch_size=32, most_epochs=30)]


def two_stages(pairs: Examples, scores: Examples) -> list[Stage]:
    """The Shenzhen paper's batch sizes and epochs."""
    return [
        Stage(pairs, margin_loss, batch_size=32, most_epochs=10),
        Stage(scores, squared_loss, batch_size=4, most_epochs=20),
    ]


def train_network(
    inputs: np.ndarray, stages: Sequence[Stage], held_out: np.ndarray, *, seed: int = 0
) -> list[np.ndarray]:
    """Train a dense head through the stages, and return its weights and biases, layer by layer.

    No example that shows a `held_out` photo is learnt from; those decide which epoch is kept.
    """
    generator = torch.Generator().manual_seed(seed)
    width = inputs.shape[1]
    parameters = [
        nn.Parameter(torch.randn(width, HIDDEN_UNITS, generator=generator) / width**0.5),
        nn.Parameter(torch.zeros(HIDDEN_UNITS)),
        nn.Parameter(torch.zeros(HIDDEN_UNITS, 1)),
        nn.Parameter(torch.zeros(1)),
    ]
    features = torch.from_numpy(np.ascontiguousarray(inputs, np.float32))
    for stage in stages:
        _run_stage(parameters, features, stage, held_out, generator)
    return [parameter.detach().numpy() for parameter in parameters]


def _forward(
    parameters: Sequence[Tensor], features: Tensor, dropout: torch.Generator | None = None
) -> Tensor:
    hidden = torch.relu(features @ parameters[0] + parameters[1])
    if dropout is not None:
        hidden = hidden * (torch.rand(hidden.shape, generator=dropout) < _KEPT_SHARE) / _KEPT_SHARE
    return (hidden @ parameters[2] + parameters[3])[..., 0]


def _run_stage(
    parameters: Sequence[Tensor],
    features: Tensor,
    stage: Stage,
    held_out: np.ndarray,
    generator: torch.Generator,
) -> None:
    learning = stage.examples.within(~held_out)
    checking = stage.examples.touching(held_out)
    if not len(learning.targets):
        return
    checking = checking if len(checking.targets) else learning
    photos = torch.tensor(learning.photos)
    targets = torch.tensor(learning.targets, dtype=torch.float32)
    checked = torch.tensor(checking.photos)
    answers = torch.tensor(checking.targets, dtype=torch.float32)
    optimiser = torch.optim.Adam(parameters, lr=LEARNING_RATE, fused=True)
    # A handful of votes would get one step an epoch, and stop before learning anything.
    passes = -(-_FEWEST_STEPS_AN_EPOCH * stage.batch_size // len(targets))
    best_loss = np.inf
    best_epoch = 0
    best = [p.detach().clone() for p in parameters]
    for epoch in range(stage.most_epochs):
        order = torch.randperm(passes * len(targets), generator=generator) % len(targets)
        for batch in order.split(stage.batch_size):
            optimiser.zero_grad()
            stage.loss(_forward(parameters, features[photos[batch]], generator), targets[batch]).backward()
            optimiser.step()
        with torch.no_grad():
            loss = float(stage.loss(_forward(parameters, features)[checked], answers))
        if loss < best_loss:
            best_loss = loss
            best_epoch = epoch
            best = [p.detach().clone() for p in parameters]
        elif epoch - best_epoch >= _PATIENCE:
            break
    with torch.no_grad():
        for parameter, kept in zip(parameters, best, strict=True):
            parameter.copy_(kept)
