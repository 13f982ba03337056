"""The analyser on real photos, against open_clip and people's masks."""

import os
import platform
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageFilter

from streetsense.measures import INDICES, LOW_LEVEL, SALIENT_SHARES, SHARES
from streetsense.measures.elements import CAMERA_CAR
from streetsense.vision.analyser import load_analyser
from streetsense.vision.text import embed_texts

pytestmark = pytest.mark.model

TEXTS = ["a quiet street with trees", "Straße, café & bins!", "a very long sentence " * 40]
# torch stays out of the test process too, where faiss is loaded.
REFERENCE = """
import sys, numpy, open_clip
from PIL import Image
from streetsense.vision.model.download import encoder_folder
from streetsense.vision.model.encoder import load_clip
clip, transform = load_clip(encoder_folder()), open_clip.image_transform(224, False, resize_mode="squash")
photos = [clip.encode_image(transform(Image.open(path))[None], normalize=True)[0] for path in {paths!r}]
numpy.savez(sys.argv[1], photos=photos, texts=clip.encode_text(open_clip.tokenize({texts!r}), normalize=True))
"""


def run_python(code, *arguments, **environment):
    command = [sys.executable, "-c", code, *map(str, arguments)]
    done = subprocess.run(command, env=os.environ | environment, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def paths(shared_data):
    return [
        str(path) for path in sorted((shared_data / "segmentation/camvid/images").glob("Seq05VD*"))[::45]
    ] + [str(path) for path in sorted((shared_data / "four_headings/cambridge").rglob("*.jpg"))[::50]]


@pytest.fixture(scope="module")
def photos(paths):
    return [Image.open(path).convert("RGB") for path in paths]


@pytest.fixture(scope="module")
def readings(photos):
    return load_analyser().read(photos)


@pytest.fixture(scope="module")
def reference(paths, tmp_path_factory):
    file = tmp_path_factory.mktemp("reference") / "embeddings.npz"
    run_python(REFERENCE.format(paths=paths, texts=TEXTS), file)
    return dict(np.load(file))


def read(image):
    return load_analyser().read([image])[0]


def cosines(readings, expected):
    return (np.stack([reading.embedding for reading in readings]) * expected).sum(1)


@pytest.mark.slow
def test_embeddings_agree_with_open_clip(readings, reference):
    assert cosines(readings, reference["photos"]).mean() > 0.99
    assert embed_texts(TEXTS) == pytest.approx(reference["texts"], abs=1e-3)
    assert embed_texts([]).shape == (0, 512)


@pytest.mark.slow
def test_the_path_for_gpus_agrees_when_torch_runs_it_on_the_processor(
    photos, readings, reference, monkeypatch
):
    monkeypatch.setenv("STREETSENSE_DEVICE", "cpu:0")
    exact = load_analyser().read(photos[:3])
    assert cosines(exact, reference["photos"][:3]).min() > 0.9999
    for first, second in zip(exact, readings, strict=False):
        assert (first.class_map == second.class_map).mean() > 0.95


@pytest.mark.slow
@pytest.mark.skipif(platform.machine() not in ("x86_64", "AMD64"), reason="limits x86 instructions")
def test_a_processor_without_vnni_gets_arithmetic_that_cannot_overflow(paths, reference, tmp_path):
    code = f"""
import sys, numpy
from PIL import Image
from streetsense.vision.analyser import best_precision, load_analyser
from streetsense.vision.privacy.regions import load_detector
load_detector()
numpy.save(sys.argv[1], [r.embedding for r in load_analyser().read([Image.open(path) for path in {paths!r}])])
print(best_precision())
"""
    assert (
        run_python(code, tmp_path / "old.npy", ONEDNN_MAX_CPU_ISA="AVX2", STREETSENSE_DEVICE="cpu")
        == "paired8\n"
    )
    assert (np.load(tmp_path / "old.npy") * reference["photos"]).sum(1).mean() > 0.99


@pytest.mark.slow
def test_once_prepared_nothing_loads_torch_reports_usage_or_writes_in_the_home_folder(readings, tmp_path):
    from streetsense.system.folders import cache

    embed_texts(["prepare"])
    code = """
import sys
from PIL import Image
from streetsense.vision.analyser import load_analyser
from streetsense.vision.text import embed_texts

sys.addaudithook(lambda event, _: event in ("socket.connect", "socket.getaddrinfo") and print(event))
load_analyser().read([Image.new("RGB", (64, 48))]), embed_texts(["a street"])
print([name for name in ("torch", "huggingface_hub", "openvino_telemetry") if sys.modules.get(name)])
"""
    settings = {
        "HOME": str(tmp_path),
        "STREETSENSE_CACHE": str(cache()),
        "STREETSENSE_DEVICE": "cpu",
        "CI": "",
    }
    assert run_python(code, **settings) == "[]\n"
    assert list(tmp_path.iterdir()) == []


def test_a_reading_depends_on_neither_its_batch_nor_its_thread(photos, readings):
    with ThreadPoolExecutor(4) as pool:
        for alone, together in zip(pool.map(read, photos), readings, strict=True):
            assert alone.embedding == pytest.approx(together.embedding, abs=1e-5)
            assert alone.measures == pytest.approx(together.measures, abs=1e-3, nan_ok=True)


def test_a_reading_has_every_measure_of_the_catalogue(readings):
    assert {*INDICES, *LOW_LEVEL, *SHARES, *SALIENT_SHARES} <= set(readings[0].measures)
    assert (readings[0].class_map.dtype, readings[0].saliency.max()) == (np.uint8, 255)
    assert [reading.screen for reading in readings] == [""] * len(readings)


def test_shares_are_near_those_of_peoples_masks_on_an_unseen_drive(paths, readings):
    errors = []
    for path, reading in zip(paths[:4], readings, strict=False):
        mask = np.asarray(Image.open(path.replace("images", "masks").replace(".jpg", ".png")))
        for index, label in {"svf": 0, "bvi": 1, "rv": 3, "sv": 4, "gvi": 5}.items():
            errors.append(abs(reading.measures[index] - (mask[mask != 11] == label).mean()))
    assert np.mean(errors) < 0.03


def test_resolution_does_not_drive_the_measures(photos, readings):
    for side in (448, 2400):
        resized = read(photos[-1].resize((side, side), Image.Resampling.LANCZOS))
        for name in (*INDICES, *LOW_LEVEL):
            assert resized.measures[name] == pytest.approx(readings[-1].measures[name], abs=0.02), name


def test_a_dashboard_leaves_the_denominator(shared_data, readings):
    reading = read(Image.open(shared_data / "cities/boston/images/img2200.jpg").convert("RGB"))
    assert 0.72 < reading.measures["visible"] < 0.86
    assert (reading.class_map[-8:] == CAMERA_CAR).mean() > 0.95
    assert sum(reading.measures[name] for name in SHARES) == pytest.approx(1)
    assert min(reading.measures["visible"] for reading in readings) > 0.98


def document(_):
    page = Image.new("RGB", (500, 700), (225, 225, 220))
    ImageDraw.Draw(page).text(
        (30, 30), "Minutes of the planning committee, item four\n" * 28, "black", font_size=20
    )
    return page


@pytest.mark.parametrize(
    ("spoil", "reason"),
    [
        (lambda photo: photo.point(lambda level: level / 10), "too dark"),
        (lambda photo: photo.point(lambda level: level * 6), "overexposed"),
        (lambda photo: photo.filter(ImageFilter.GaussianBlur(8)), "blurred"),
        (lambda photo: photo.rotate(30, Image.Resampling.BICUBIC).crop((95, 95, 545, 545)), "tilted"),
        (lambda photo: photo.rotate(180), "tilted"),
        (document, "not a street"),
    ],
)
def test_the_screen_names_what_is_wrong(photos, spoil, reason):
    assert read(spoil(photos[-1])).screen == reason


def test_a_photo_filled_by_a_bus_is_mostly_vehicle(shared_data):
    assert (
        read(Image.open(shared_data / "cities/new_york/images/img1325.jpg").convert("RGB")).screen
        == "mostly vehicle"
    )
