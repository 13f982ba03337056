"""Whether a photo is the kind of thing that the anchors show. A room or a selfie has no street score."""

import numpy as np

from streetsense.perception.anchors import AnchorSet, load_anchors
from streetsense.perception.neighbours import row_blocks, unit_rows
from streetsense.perception.prompts import embed_phrases
from streetsense.perception.wording import OTHER_SCENES, STREET_SCENES


def unfamiliar(embeddings: np.ndarray, anchors: AnchorSet) -> np.ndarray:
    load_anchors()
    streets, others = embed_phrases(STREET_SCENES), embed_phrases(OTHER_SCENES)
    flags = np.empty(len(embeddings), bool)
    for rows in row_blocks(len(embeddings)):
        points = unit_rows(embeddings[rows])
        flags[rows] = (points @ streets.T).max(axis=1) < (points @ others.T).max(axis=1) - 0.01
    return flags
