"""Give each untested shipped item a probe from its words alone: python -m training.audit_words.

The words' match is scaled on fixed photos, so that a city without the thing gets few suggestions.
"""

import numpy as np
from safetensors.numpy import load_file, save_file

from streetsense.measures.findings import ITEMS
from streetsense.study.checklist import PROBES
from streetsense.study.store import open_study
from streetsense.vision.model.identity import ENCODER
from training.audit_probes import ANY_STREET, meaning_of

# For each item: the match from which it is suggested, in standard deviations, and its prompts. The match was
# read off contact sheets by a model, at about the point where the photos stopped showing the thing.
WORDS = {
    "graffiti": (
        3.5,
        ("graffiti on a wall", "a street with graffiti tags", "a wall covered in spray paint graffiti"),
    ),
    "shutters": (
        3.5,
        (
            "shops with closed roller shutters",
            "closed metal roll-down security gates on storefronts",
            "a row of closed garage roller doors",
        ),
    ),
    "security_fence": (
        2.6,
        (
            "a tall chain-link fence beside a street",
            "a steel palisade security fence along the pavement",
            "a high metal fence with barbed wire",
        ),
    ),
    "overgrowth": (
        3.0,
        (
            "overgrown weeds and bushes beside the pavement",
            "an overgrown neglected verge",
            "a path hemmed in by dense bushes",
        ),
    ),
    "narrow_passage": (
        3.0,
        ("a narrow alley between buildings", "a narrow back lane between walls", "a narrow passageway"),
    ),
    "undercroft": (
        3.5,
        (
            "a dark space with concrete columns under a building",
            "underneath an elevated highway with pillars",
            "the inside of a parking garage",
        ),
    ),
    "waters_edge": (
        3.7,
        ("a towpath beside a canal", "a path along the edge of a river", "a quay beside the water"),
    ),
    "vacant_land": (
        3.0,
        ("a vacant lot", "an empty plot of waste ground with weeds and gravel", "a cleared demolition site"),
    ),
    "dumping": (
        3.7,
        (
            "rubbish bags piled on the pavement",
            "litter and dumped waste in a street",
            "overflowing bins and dumpsters",
        ),
    ),
    "no_footway": (
        2.2,
        (
            "a road with no sidewalk",
            "a lane with grass verges and no pavement",
            "a country road",
            "a road lined with guard rails",
        ),
    ),
    "hard_crossing": (
        2.0,
        (
            "a huge multi-lane road intersection",
            "a wide busy road junction with traffic lights",
            "a large roundabout with several lanes",
        ),
    ),
    "derelict_building": (
        4.0,
        (
            "a derelict boarded-up building",
            "an abandoned building with broken windows",
            "a run-down decaying building",
        ),
    ),
    "car_park": (3.0, ("a surface car park", "a large parking lot", "rows of cars in an open parking lot")),
    "industrial_frontage": (
        2.5,
        (
            "warehouses along a street in an industrial area",
            "a loading dock with trucks",
            "an industrial estate with sheds and yards",
        ),
    ),
    "broken_paving": (
        3.8,
        ("cracked and broken pavement", "a road with potholes", "patched and crumbling asphalt"),
    ),
}
# Taken from each item's prompts: what any street shows, and what the other problems' prompts share with it.
STREET_WEIGHT, OTHERS_WEIGHT = 0.5, 0.4
# Added to each variance before whitening, in mean variances, so that directions of pure noise stay small.
RIDGE = 3
# Log odds for each standard deviation of the match.
SLOPE = 1.5
# London's photos east of this, like New York's and Salzburg's, are kept aside for tests.
LONDON_EAST_EDGE = -0.10


def reference_photos() -> np.ndarray:
    """The embeddings of Boston, Linz and every third photo of west London, whose frames lie close."""
    parts = []
    for city in ("boston", "linz", "london"):
        study = open_study(city)
        rows = np.flatnonzero(study.photo_facts["included"])
        if city == "london":
            rows = rows[study.photo_facts["lon"].iloc[rows] < LONDON_EAST_EDGE][::3]
        parts.append(study.embeddings[rows])
    return np.concatenate(parts, dtype=np.float32)


def words_weights() -> dict[str, np.ndarray]:
    """Each item's weights, which end with the intercept."""
    photos = reference_photos()
    # Half whitening plays down the directions in which cities and cameras differ.
    variances, axes = np.linalg.eigh(np.cov(photos.T))
    whitening = (axes * (variances + RIDGE * variances.mean()) ** -0.25) @ axes.T
    meanings = {name: meaning_of(prompts) for name, (_, prompts) in WORDS.items()}
    weights = {}
    for name, (suggested_from, _) in WORDS.items():
        others = np.mean([meaning for other, meaning in meanings.items() if other != name], axis=0)
        direction = whitening @ (
            meanings[name] - STREET_WEIGHT * meaning_of(ANY_STREET) - OTHERS_WEIGHT * others
        )
        match = photos @ direction
        intercept = -SLOPE * (suggested_from + match.mean() / match.std())
        weights[name] = np.append(SLOPE * direction / match.std(), intercept).astype(np.float32)
    return weights


if __name__ == "__main__":
    weights = load_file(PROBES) | words_weights()
    save_file({name: weights[name] for name in ITEMS}, PROBES, metadata={"encoder": ENCODER})
