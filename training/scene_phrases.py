"""Embed the phrases that tell trains, boats and night from streets: python -m training.scene_phrases.

Nothing is fitted. Each scene is set against the streets that are most easily taken for it.
"""

import numpy as np
from safetensors.numpy import save_file

from streetsense.vision.scenes import PHRASES, SCENES
from training.element_words import phrase_vectors

TEMPLATES = ("a photo of {}.", "{}", "a Mapillary photo of {}.")
STREETS = (
    *("a city street", "a residential street", "a road seen from a car", "a street seen from a bicycle"),
    *("a street seen from the top deck of a bus", "a street seen through a bus window", "a highway"),
    *("a country road", "a sidewalk", "an alley", "a town square", "a path in a park", "a car park"),
    *("a building facade", "a shop front", "a house seen from the street", "a wall beside a road"),
    *("a fence beside a road", "trees beside a road", "an industrial estate road", "a building site"),
    *("a cycle path", "a dirt road", "a snowy street", "fields beside a country road"),
)
TRAIN = (
    *("railway tracks seen from a train", "the view from a train window"),
    *("the view from a train driver's cab", "railway lines with ballast and sleepers"),
    *("a railway yard seen from a passing train", "a railway cutting seen from a train"),
    "a station platform seen from a train",
    "a railway embankment and overhead wires seen from a train",
    "a metro line seen from the front of the train",
    "a town seen through the window of a moving train",
    *("fields seen through the window of a moving train", "a railway tunnel seen from a train"),
)
LIKE_TRAIN = (
    *("a street with tram tracks", "a tram in a city street", "a road under a railway bridge"),
    *("a street under an elevated railway", "a road beside a railway line"),
    *("a footpath beside a railway fence", "a road at a level crossing", "a road bridge", "a footbridge"),
    *("a street outside a railway station", "a pedestrian underpass", "a road tunnel"),
    "a motorway with crash barriers",
)
BOAT = (
    *("a river seen from a boat", "the view from a boat on the water", "a city seen from a ferry"),
    *("a canal seen from a boat", "a river bank seen from the middle of the river"),
    *("a bridge seen from a boat on the river", "a harbour seen from the water"),
    *("the bow of a boat on a river", "open water and a distant shore", "a lake seen from a boat"),
)
LIKE_BOAT = (
    *("a riverside promenade", "a towpath beside a canal", "a road along a river"),
    *("a road bridge over a river", "the pavement and railing of a bridge over a river", "a footbridge"),
    *("a quay with a paved walkway", "a seafront road", "a path beside a lake", "a wet road in the rain"),
    "a road tunnel",
)
NIGHT = (
    *("a street at night", "a road at night with street lights on", "a dashcam view at night"),
    *("a dark night sky over a city road", "a residential street after dark"),
    *("a brightly lit shopping street at night", "a park path at night", "a building at night"),
    "a highway at night",
)
LIKE_NIGHT = (
    *("a street in the daytime", "a road on a cloudy day", "a dashcam view in daylight"),
    *("a grey overcast sky over a city road", "a residential street by day", "a shopping street by day"),
    *("a park path on a gloomy winter day", "a building by day", "a highway by day"),
    *("an underexposed street by day", "a street in deep shade", "a street against a low sun"),
    *("a street on a rainy day", "the inside of a road tunnel", "a pedestrian underpass"),
    *("a road under a bridge", "a covered passage", "a subway corridor", "a shop front"),
)
SIDES = {
    "for": {"train": TRAIN, "boat": BOAT, "night": NIGHT},
    "against": {"train": (*STREETS, *LIKE_TRAIN), "boat": (*STREETS, *LIKE_BOAT), "night": LIKE_NIGHT},
}


def main() -> None:
    phrases = tuple(sorted({phrase for side in SIDES.values() for some in side.values() for phrase in some}))
    arrays = {
        name: np.array([[phrase in side[scene] for scene in SCENES] for phrase in phrases], np.uint8)
        for name, side in SIDES.items()
    }
    save_file({"vectors": phrase_vectors(phrases, TEMPLATES).astype(np.float16), **arrays}, PHRASES)


if __name__ == "__main__":
    main()
