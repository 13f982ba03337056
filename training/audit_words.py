"""Give each shipped item that has no probe one from its words alone: python -m training.audit_words.

The words' match is scaled on the demo studies' photos, so that a city without the thing gets few suggestions.
"""

import numpy as np
from safetensors.numpy import load_file, save_file

from streetsense.measures.findings import ITEMS
from streetsense.study.checklist import PROBES
from streetsense.study.locations import DEMOS
from streetsense.study.schema import EMBEDDINGS
from streetsense.teaching.fitting import words_probe
from streetsense.teaching.words import text_direction
from streetsense.vision.model.identity import ENCODER
from training.audit_probes import PROMPTS, prompt_direction


def words_weights(name: str) -> np.ndarray:
    """An item's weights, which end with the intercept."""
    embeddings = np.concatenate([np.load(file) for file in sorted(DEMOS.glob(f"*/{EMBEDDINGS}"))])
    direction = prompt_direction(name) if name in PROMPTS else text_direction(ITEMS[name].phrase)
    probe = words_probe(direction, embeddings)
    return np.array([*probe.weights, probe.intercept], np.float32)


if __name__ == "__main__":
    known = load_file(PROBES)
    weights = {name: known[name] if item.tested else words_weights(name) for name, item in ITEMS.items()}
    save_file(weights, PROBES, metadata={"encoder": ENCODER})
