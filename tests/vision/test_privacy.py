import io
import time

import numpy as np
import pandas as pd
import pytest
from PIL import Image, ImageDraw

from benchmarks.blurring import FOOTWAY, cover_of, heads_in
from streetsense.cli import main
from streetsense.errors import InputError, ModelUnavailableError
from streetsense.perception.judge.client import Endpoint
from streetsense.perception.judge.judging import JudgeRun
from streetsense.perception.votes.pairing import next_pair, next_to_rate
from streetsense.perception.votes.polls import PollPhoto, create_poll, list_polls
from streetsense.perception.votes.samples import poll_from_folder, poll_from_study
from streetsense.perception.votes.withdrawing import set_withdrawn
from streetsense.perception.wording import CRITERIA
from streetsense.pipeline import build_study, set_included
from streetsense.report.illustrations import illustration
from streetsense.vision.privacy import regions
from streetsense.vision.privacy.sharing import BEING_BLURRED, NOT_BLURRED, public_photo

# Head and shoulders, so all of it is blurred.
PERSON = [0.2, 0.3, 0.55, 0.75]


@pytest.fixture(autouse=True)
def nobody_to_blur():
    """Here the real way to the detector is taken."""


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    folder = tmp_path_factory.mktemp("own")
    for number, pixels in enumerate(np.random.default_rng(0).integers(0, 256, (5, 120, 160, 3), np.uint8)):
        Image.fromarray(pixels).save(folder / f"{number}.png")
    paths = sorted(folder.iterdir())
    built = build_study(pd.DataFrame({"path": paths, "lat": 48.3, "lon": 14.3}), folder / "study")
    return set_included(built, built.photos["file"], included=True)


@pytest.fixture
def detections(study, tmp_path, monkeypatch):
    """A detector that finds one person in every photo, and notes its calls. Its results are cached apart."""
    calls = []

    def detect(image):
        calls.append(image.size)
        return np.eye(92)[[1]], np.array([PERSON])

    monkeypatch.setattr("streetsense.vision.privacy.sharing.cache", lambda: tmp_path)
    monkeypatch.setattr(regions, "detect", detect)
    return calls


def is_blurred(image):
    """Whether the noise is gone where the person stands, and only there."""
    grey = np.asarray(image.convert("L"), float)
    return grey[30:90, 40:80].std() < 10 and grey[:, 110:].std() > 40


@pytest.mark.model
def test_every_way_out_is_blurred_by_one_look_and_the_original_stays(study, detections):
    original = study.photos["path"][0]
    pictures = [
        illustration(study, 0, "A street").content,
        poll_from_study("a", study, 5).picture(0),
        poll_from_folder("b", study.folder.parent, 5)[0].picture(0),
    ]
    assert all(is_blurred(Image.open(io.BytesIO(picture))) for picture in pictures)
    assert len(detections) == 5
    assert not is_blurred(Image.open(original))


def patiently(study, until):
    deadline = time.monotonic() + 60
    while not until(shown := public_photo(study, 0, shortest_side=100, wait=False)):
        assert shown.image is None
        assert time.monotonic() < deadline
        time.sleep(0.02)
    return shown


@pytest.mark.model
def test_without_a_detector_nothing_leaves_and_a_visitor_never_waits(study, detections, monkeypatch):
    def fail(_):
        raise ModelUnavailableError("Could not download it.")

    assert patiently(study, lambda _: True).withheld == BEING_BLURRED
    assert is_blurred(patiently(study, lambda shown: shown.image).image)
    monkeypatch.setattr(regions, "detect", fail)
    picture = illustration(study, 1, "A street")
    assert picture.kind == "svg"
    assert NOT_BLURRED in picture.caption
    with pytest.raises(ModelUnavailableError, match="download"):
        poll_from_study("a", study, 5)
    assert list_polls() == []


@pytest.mark.model
@pytest.mark.slow
def test_the_detector_covers_camvids_heads_and_not_its_footway(shared_data):
    camvid, stem = shared_data / "segmentation" / "camvid", "0016E5_08001"
    cover = cover_of(Image.open(camvid / "images" / f"{stem}.jpg"))
    mask = np.asarray(Image.open(camvid / "masks" / f"{stem}.png"))
    assert min(cover[head].mean() for head in heads_in(mask)) > 0.9
    assert cover[mask == FOOTWAY].mean() < 0.1
    assert cover.mean() < 0.08


def covered(image, kind, box):
    """The pixels that are blurred for one sure guess, whose box is in pixels."""
    found = regions.private_regions(np.eye(92)[[kind]], np.array([box]) / (*image.size, *image.size), image)
    return regions.cover(found, image.size)


@pytest.mark.parametrize(
    ("box", "chin", "clear_from"),
    [
        pytest.param((100, 100, 200, 400), 150, 200, id="standing"),
        pytest.param((100, 100, 300, 300), 250, 310, id="head and shoulders"),
        pytest.param((100, 300, 200, 600), 430, 470, id="cut off by the frame"),
    ],
)
def test_a_head_is_blurred_and_the_ground_below_is_not(box, chin, clear_from):
    cover = covered(Image.new("RGB", (800, 600)), 1, box)
    assert cover[box[1] : chin, box[0] : box[2]].all()
    assert not cover[clear_from:].any()


@pytest.mark.parametrize("seed", range(20))
def test_a_plate_is_blurred_at_any_size_place_and_light_but_bodywork_and_the_credit_are_not(seed):
    rng = np.random.default_rng(seed)
    height, light = int(rng.uniform(70, 400)), rng.uniform(0.15, 1)
    car = (100, 600 - height, 100 + int(1.3 * height), 600)
    plate = Image.new("L", (52, 11), int(230 * light))
    ImageDraw.Draw(plate).text((3, 0), "KX51 BDE", fill=int(40 * light))
    plate = plate.resize((round(0.35 * height), round(0.074 * height)), Image.Resampling.LANCZOS)
    left, top = car[0] + int(rng.uniform(0, 0.9) * height), car[1] + int(rng.uniform(0.35, 0.55) * height)
    image = Image.new("RGB", (800, 600), (int(120 * light),) * 3)
    image.paste(plate, (left, top))
    ImageDraw.Draw(image).text((110, 582), "Photo by the city", fill="white")
    cover = covered(image, 3, car)
    letters = cover[top : top + plate.height, left + plate.width // 10 : left + plate.width * 9 // 10]
    assert letters.all()
    assert cover.sum() < 0.2 * 1.3 * height**2
    assert not cover[580:].any()


@pytest.mark.parametrize("metres_in_view", [1.5, 0.75])
def test_a_vehicle_keeps_its_shape_and_loses_its_letters_even_if_half_of_it_is_hidden(metres_in_view):
    """It is striped all over, like a trailer, and its left half is dark. A stripe is as wide as a letter."""
    pixels_a_metre = 200
    across = np.arange(800)
    stripes = 30 * np.sign(np.sin(2 * np.pi * across / (0.06 * pixels_a_metre)))
    grey = np.tile(np.where(across < 400, 70, 190) + stripes, (600, 1))
    image = Image.fromarray(grey.astype(np.uint8)).convert("RGB")
    box = np.array([[200 / 800, 1 / 3, 600 / 800, 1 / 3 + metres_in_view * pixels_a_metre / 600]])
    row = np.asarray(regions.blurred(image, regions.private_regions(np.eye(92)[[3]], box, image)))[320, :, 0]
    assert np.ptp(row[240:350]) < 20
    assert row[430:440].mean() - row[360:370].mean() > 100


def test_others_never_get_a_picture_large_enough_to_read_what_was_too_small_to_blur():
    assert regions.blurred(Image.new("RGB", (4000, 3000)), np.empty((0, 4))).size == (800, 600)


def test_a_withdrawn_photo_reaches_no_rater_or_judge_until_it_is_put_back(tmp_path, capsys):
    poll = create_poll("town", [PollPhoto(f"{n}.jpg", np.ones(512), b"jpeg") for n in range(5)])
    poll.record("safe", (0, 1), 1, rater="anna")
    main(["votes", "photos", "town", "--withdraw", "0.jpg", "3.jpg", "--save", str(tmp_path)])
    assert pd.read_csv(io.StringIO(capsys.readouterr().out)).query("withdrawn").index.tolist() == [0, 3]
    assert (len(list(tmp_path.iterdir())), poll.picture(0), len(poll.answers())) == (3, None, 1)

    asking = {"rater": "ben", "rng": np.random.default_rng(0), "without": poll.withdrawn()}
    assert {photo for _ in range(20) for photo in next_pair(poll.answers(), 5, **asking)} <= {1, 2, 4}
    assert {next_to_rate(poll.answers(), 5, **asking) for _ in range(20)} == {1, 2, 4}
    assert set(
        np.ravel(JudgeRun(poll, Endpoint("http://localhost/v1", "any"), "safe", CRITERIA["safe"]).pending())
    ) == {1, 2, 4}
    with pytest.raises(InputError, match="needs 2 photos"):
        set_withdrawn(poll, ["1.jpg", "2.jpg"])
    set_withdrawn(poll, ["0.jpg"], withdrawn=False)
    assert (poll.withdrawn(), poll.picture(0)) == ({3}, b"jpeg")
