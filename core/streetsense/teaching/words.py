"""What a few words say about photos, before any answer."""

import numpy as np
from numpy.typing import NDArray

from streetsense.errors import InputError
from streetsense.system.progress import Progress, silent

MOST_CHARACTERS = 200
_PHRASINGS = ("a photo of {}", "a photo of a street with {}")
# Some photos are near to any sentence about a street. Taking that away leaves what the words add.
_PLAIN_STREET = "a photo of a street"
_PLAIN_WEIGHT = 0.5


def checked_words(words: str) -> str:
    """The words on one line, if there are a few."""
    words = " ".join(words.split())
    if not 0 < len(words) <= MOST_CHARACTERS:
        raise InputError(f"Give a few words, up to {MOST_CHARACTERS} characters, such as “graffiti”.")
    return words


def text_direction(words: str, *, progress: Progress = silent) -> NDArray[np.float32]:
    """The direction among embeddings in which photos show more of what the English words name."""
    from streetsense.vision.text import embed_texts

    *phrased, plain = embed_texts([*(p.format(words) for p in _PHRASINGS), _PLAIN_STREET], progress=progress)
    return np.mean(phrased, axis=0) - _PLAIN_WEIGHT * plain
