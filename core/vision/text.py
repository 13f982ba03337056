"""Words in the same space as the photos."""

import functools
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from tokenizers import Tokenizer

from streetsense.progress import Progress, silent
from streetsense.vision.compiled import NETWORK_FILE, compiled_folder
from streetsense.vision.identity import EMBEDDING_SIZE
from streetsense.vision.runtime import CpuNetwork

# CLIP reads this many word pieces, about fifty words, and ignores the rest.
CONTEXT_LENGTH = 77


@functools.cache
def _text_tower(folder: Path) -> tuple[Tokenizer, CpuNetwork]:
    tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
    tokenizer.enable_truncation(CONTEXT_LENGTH)
    tokenizer.enable_padding(length=CONTEXT_LENGTH)
    return tokenizer, CpuNetwork(folder / NETWORK_FILE, aim="LATENCY")


def embed_texts(texts: Sequence[str], *, progress: Progress = silent) -> np.ndarray:
    """A unit vector of 512 values for each text. `progress` follows the download at first use."""
    if not len(texts):
        return np.empty((0, EMBEDDING_SIZE), np.float32)
    tokenizer, network = _text_tower(compiled_folder("text", progress=progress))
    return network({"tokens": np.array([tokenizer.encode(text).ids for text in texts], np.int64)})[
        "embedding"
    ]
