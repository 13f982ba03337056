"""Made-up raters and polls over real embeddings, so that no test needs the image model."""

import io

import numpy as np
import pandas as pd
from PIL import Image

from streetsense.perception.anchors import load_anchors
from streetsense.perception.votes.answer_rows import insert_answers, stored_answers
from streetsense.perception.votes.answers import NO_PHOTO, Sample
from streetsense.perception.votes.polls import PollPhoto, create_poll
from streetsense.perception.votes.repeats import NO_ANSWER, repeated


def sample_of(count):
    embeddings = load_anchors().embeddings[:: 8000 // count][:count]
    return Sample([f"{row}.jpg" for row in range(count)], embeddings)


def votes_table(rows, **columns):
    table = pd.DataFrame(rows, columns=["left", "right", "value"]).astype({"left": int, "right": int})
    return table.assign(**{"dimension": "safe", "rater": "", **columns})


def ratings_table(photos, values, **columns):
    return votes_table(np.column_stack([photos, np.full(len(photos), NO_PHOTO), values]), **columns)


def add_answers(poll, answers):
    """Put a table of answers into a poll, and return how many of them were new."""
    with poll.transaction() as database:
        new = answers[repeated(stored_answers(database), answers) == NO_ANSWER]
        return len(insert_answers(database, new))


def simulated_votes(truth, count, *, seed=0, tie_margin=0.3):
    rng = np.random.default_rng(seed)
    left = rng.integers(len(truth), size=count)
    right = (left + rng.integers(1, len(truth), size=count)) % len(truth)
    seen = truth[left] - truth[right] + rng.logistic(size=count)
    value = np.where(np.abs(seen) < tie_margin, 0.5, seen > 0)
    return votes_table(np.column_stack([left, right, value]), rater=rng.integers(10, size=count).astype(str))


def grey_poll(name, count, **settings):
    """A poll whose photos are plain greys, each lighter than the last."""

    def jpeg(row):
        saved = io.BytesIO()
        Image.new("RGB", (64, 48), (10 + 240 * row // count,) * 3).save(saved, "JPEG")
        return saved.getvalue()

    sample = sample_of(count)
    photos = (PollPhoto(sample.files[row], sample.embeddings[row], jpeg(row)) for row in range(count))
    return create_poll(name, photos, **settings)


def two_groups_votes(embeddings, truth, sizes, *, each=40, tastes=0.7, planted=0.0, seed=0):
    """Votes by groups "a" and "b", whose raters have tastes, care and stamina of their own.

    `planted` is what group a adds to each photo's worth. Otherwise the groups differ in size alone.
    """
    rng, tables = np.random.default_rng(seed), []
    for number, group in enumerate(np.repeat(["a", "b"], sizes)):
        seen = truth + tastes * smooth_taste(embeddings, rng) + planted * (group == "a")
        count = 5 + int(each * rng.gamma(3, 1 / 3))
        votes = simulated_votes(seen * rng.uniform(0.5, 1.5), count, seed=rng.integers(2**32))
        tables.append(votes.assign(rater=str(number), group=group))
    return pd.concat(tables, ignore_index=True)


def ratings_by_many(embeddings, truth, raters, *, seed=0):
    """Each rater has a strictness and a taste of their own, and rates some of the photos."""
    rng, tables = np.random.default_rng(seed), []
    for rater in range(raters):
        seen = truth + rng.normal(0, 0.8) + 0.7 * smooth_taste(embeddings, rng) + rng.normal(size=len(truth))
        photos = rng.permutation(len(truth))[: int(len(truth) * rng.uniform(0.3, 0.9))]
        tables.append(ratings_table(photos, seen[photos].clip(0, 10), rater=str(rater)))
    return pd.concat(tables, ignore_index=True)


def smooth_taste(embeddings, rng):
    """A liking, of deviation one, that like photos share."""
    centred = embeddings - embeddings.astype(float).mean(axis=0)
    taste = centred @ (centred.T @ rng.normal(size=len(centred)))
    return taste / taste.std()
