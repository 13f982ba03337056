"""Two photos are a before and after only on evidence, or on the user's word."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from PIL import Image, ImageDraw, ImageEnhance

from streetsense.errors import NotEnoughDataError
from streetsense.imagery.encoding import png_pixels
from streetsense.measures.elements import ELEMENTS
from streetsense.perception.anchors import load_anchors
from streetsense.perception.before_after import Shot, compare_shots
from streetsense.study.store import open_study
from streetsense.vision.matching import details_of, show_one_scene

METRE = 1 / 111_200
BLANK = Image.new("RGB", (400, 300))
BUILDINGS, SKY = (np.full((112, 112), list(ELEMENTS).index(name), np.uint8) for name in ("building", "sky"))


def scene(seed):
    return Image.fromarray(np.random.default_rng(seed).integers(0, 256, (40, 54), np.uint8)).resize(
        (400, 300)
    )


def stamped(image):
    """With a dashcam's writing along its top."""
    pen = ImageDraw.Draw(image)
    pen.rectangle((0, 0, 400, 22), fill="black")
    pen.text((4, 3), "NEXTBASE 2024/05/17 14:32:09 N51.5072 W0.1276 28MPH", fill="white", font_size=13)
    return image


def match(first, second, class_map=BUILDINGS):
    return show_one_scene(details_of(first, class_map), details_of(second, class_map))


@pytest.fixture
def shots():
    """Linz's least safe photo and its safest, with no position and blank pictures."""
    linz = open_study("linz")
    safety = linz.photos.query("included")["safe"]
    return [
        Shot(
            "a.jpg", linz.photos.loc[[row]].drop(columns="lat"), linz.embeddings[[row]], [BLANK], [BUILDINGS]
        )
        for row in (safety.idxmin(), safety.idxmax())
    ]


@pytest.mark.parametrize("seed", range(3))
def test_a_scene_matches_itself_from_nearer_or_repainted_but_no_other_even_with_one_stamp(seed):
    here, repainted = scene(seed), scene(seed)
    repainted.paste(scene(99).crop((0, 0, 150, 300)))
    assert match(here, ImageEnhance.Brightness(here.crop((50, 20, 370, 260))).enhance(0.5))
    assert match(here, repainted)
    assert not match(here, repainted, SKY)
    assert not match(here, scene(seed + 10))
    assert not match(stamped(here), stamped(scene(seed + 10)))


@pytest.mark.parametrize(
    ("metres", "heading", "picture", "evidence"),
    [
        (8, 20, BLANK, "records"),
        (8, 180, BLANK, None),
        (8, np.nan, BLANK, None),
        (40, 0, BLANK, None),
        (40, np.nan, scene(0), "pictures"),
        (np.nan, np.nan, scene(0), "pictures"),
        (np.nan, np.nan, scene(1), None),
        (500, 0, scene(0), None),
    ],
)
def test_records_or_pictures_must_show_one_place(shots, metres, heading, picture, evidence):
    first, second = shots
    first = replace(first, table=first.table.assign(lat=0, lon=0, heading=0), images=[scene(0)])
    second = replace(second, table=second.table.assign(lat=metres * METRE, lon=0, heading=heading))
    assert compare_shots(first, replace(second, images=[picture]), load_anchors()).evidence == evidence


def test_the_users_word_changes_what_the_figures_are_called_and_not_the_figures(shots):
    places, change = (compare_shots(*shots, load_anchors(), is_one_place=said) for said in (False, True))
    assert (places.evidence, change.evidence) == (None, "said")
    pd.testing.assert_frame_equal(places.scores, change.scores)
    assert change.scores.loc["safe", "detectable"]
    assert len(change.shares)


def test_a_screened_photo_and_one_photo_twice_are_refused(shots):
    first, second = shots
    dark = replace(second, table=second.table.assign(screen="too dark"))
    for after, reason in ((dark, "too dark"), (first, "same photo")):
        with pytest.raises(NotEnoughDataError, match=reason):
            compare_shots(first, after, load_anchors())


def test_few_of_bostons_streets_pass_for_each_other(shared_data):
    folder = shared_data / "cities" / "boston"
    boston = open_study("boston")
    details = [
        details_of(Image.open(folder / file), png_pixels(boston.pictures(row)["class_map"]))
        for row, file in boston.photos["file"].sample(20, random_state=0).items()
    ]
    assert (
        np.mean([show_one_scene(one, other) for n, one in enumerate(details) for other in details[:n]]) < 0.05
    )
