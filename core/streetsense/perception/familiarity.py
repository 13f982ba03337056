"""Whether a photo is the kind of thing that anchors show. A room or a selfie has no street score.

Distance to the anchors will not do alone: a dashboard camera's street is as far from them as a library is.
So the words decide first, and the anchors settle the doubtful cases.
"""

import numpy as np

from streetsense.perception.anchors import load_anchors
from streetsense.perception.neighbours import nearest, row_blocks, unit_rows
from streetsense.perception.prompts import embed_phrases
from streetsense.perception.wording import OTHER_SCENES, STREET_SCENES

# All in cosine similarity. A photo whose best street phrase leads by this much is a street.
_CLEAR_LEAD = 0.025
# Otherwise nearness to the default anchors, above or below this, is added to the lead at this weight.
_USUAL_NEARNESS = 0.64
_NEARNESS_WEIGHT = 0.25
# Nearness is the mean similarity to this many of them.
_NEAREST_ANCHORS = 10


def unfamiliar(embeddings: np.ndarray) -> np.ndarray:
    """A flag for each photo. It is the same for every rating set, so rescoring never changes what counts."""
    streets = embed_phrases(STREET_SCENES)
    others = embed_phrases(OTHER_SCENES)
    flags = np.zeros(len(embeddings), bool)
    for rows in row_blocks(len(embeddings)):
        points = unit_rows(embeddings[rows])
        lead = (points @ streets.T).max(axis=1) - (points @ others.T).max(axis=1)
        doubtful = np.flatnonzero(lead < _CLEAR_LEAD)
        if len(doubtful):
            nearness = nearest(points[doubtful], load_anchors().unit_embeddings, _NEAREST_ANCHORS)[0].mean(
                axis=1
            )
            flags[rows.start + doubtful] = (
                lead[doubtful] + _NEARNESS_WEIGHT * (nearness - _USUAL_NEARNESS) < 0
            )
    return flags
