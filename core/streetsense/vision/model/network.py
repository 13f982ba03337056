"""The whole photo network: the encoder, both heads, and the words that split kinds into elements."""

from pathlib import Path

import torch
from safetensors.torch import load_file
from torch import Tensor, nn
from torch.nn import functional

from streetsense.vision.model.compiled import SALIENCY, WORDS
from streetsense.vision.model.encoder import Encoder
from streetsense.vision.model.heads import SaliencyHead, SegmentationHead, as_grid
from streetsense.vision.model.identity import MAP_SIZE

OUTPUTS = ("embedding", "elements", "camera_car", "saliency")


class PhotoNetwork(nn.Module):
    """Frames to `OUTPUTS`. The same module runs on a GPU and, once converted, through OpenVINO."""

    phrases: Tensor
    margins: Tensor

    def __init__(self, encoder: Encoder, *, segmentation: Path) -> None:
        super().__init__()
        self.encoder = encoder
        self.segmentation = SegmentationHead()
        self.saliency = SaliencyHead()
        self.segmentation.load_state_dict(load_file(segmentation))
        self.saliency.load_state_dict(load_file(SALIENCY))
        for name, values in load_file(WORDS).items():
            self.register_buffer(name, values.float())
        self.before_heads: nn.Module = nn.Identity()  # Quantisation replaces it.
        self.eval()

    def forward(self, pixels: Tensor) -> tuple[Tensor, Tensor, Tensor, Tensor]:
        embedding, tokens, patches = self.encoder(pixels)
        tokens = self.before_heads(tokens)
        scores = self.segmentation(tokens, pixels)
        best, kinds = scores[:, :-1].max(1)
        attention = self.saliency(tokens)
        saliency = 255 * (attention - attention.amax((1, 2), keepdim=True)).exp()
        elements = self._elements(kinds, patches)
        camera_car = scores[:, -1] > best
        return embedding, *(values.to(torch.uint8) for values in (elements, camera_car, saliency.round()))  # type: ignore[return-value]

    def _elements(self, kinds: Tensor, patches: Tensor) -> Tensor:
        """Within each pixel's kind, the element whose phrases its patch is most like."""
        matches = (patches @ self.phrases.flatten(0, 1).T).unflatten(2, self.phrases.shape[:2]).amax(3)
        likeness = functional.interpolate(as_grid(matches), size=MAP_SIZE, mode="bilinear")
        return (likeness.permute(0, 2, 3, 1) - functional.embedding(kinds, self.margins)).argmax(3)
