"""Fewer tokens for the late blocks: patches that say the same thing, such as sky, go through them as one."""

import torch
from torch import Tensor
from torch.nn import functional


class Pool:
    """Token merging (Bolya et al. 2023), in one step, around the most attended of like patches.

    `features` tell patches apart, and `attention` is the summary token's to each. The summary stays alone.
    """

    def __init__(self, tokens: Tensor, features: Tensor, attention: Tensor, *, kept: int) -> None:
        features = functional.normalize(features[:, 1:], dim=2)
        attention = attention[:, 1:]
        likeness = features @ features.transpose(1, 2)
        # A patch can be spared if it gets little attention, and one that gets more is like it.
        nearest = likeness.masked_fill(attention[:, None] <= attention[:, :, None], -1).amax(2)
        centres = ((1 - nearest) * attention.sqrt()).topk(kept - 1).indices
        order = torch.arange(likeness.shape[1], device=tokens.device)
        to_centres = likeness @ (order[:, None] == centres[:, None]).to(tokens.dtype)
        joined = functional.pad(to_centres.argmax(2) + 1, (1, 0))
        self._members = (joined[..., None] == torch.arange(kept, device=tokens.device)).to(tokens.dtype)
        # Patches that are exactly alike all join the first of their centres, which leaves the others empty.
        sizes = self._members.sum(1).clamp(min=1e-9)
        self.tokens = self._members.transpose(1, 2) @ tokens / sizes[..., None]
        # Added to attention's scores, so that a token counts as often as it has patches.
        self.bias = sizes.log()[:, None, None]
        self._before = tokens

    def spread(self, pooled: Tensor) -> Tensor:
        """A token for every patch again: what it was, plus what has since happened to its pool."""
        return self._before + self._members @ (pooled - self.tokens)
