import numpy as np
import pytest

from streetsense.imagery.surveys.hdr import HLG, PQ, tone_mapped
from streetsense.imagery.surveys.videos import open_video, sharpest_frames
from tests.support.photo_files import drawn_scene
from tests.support.video_files import write_hdr_video


def greys(signals, transfer):
    pixels = np.repeat(np.round(65_535 * np.array(signals)), 4)[None, :, None].repeat(4, 0).repeat(3, 2)
    return tone_mapped(pixels.astype(np.uint16), transfer)[0, ::4, 0].astype(int)


@pytest.mark.parametrize(("transfer", "white"), [(HLG, 0.75), (PQ, 0.58)])
def test_the_reference_levels_of_bt_2408_keep_their_brightness(transfer, white):
    # Its grey card is at 38% under both, which is 26 of white's 203 cd/m2, and so 100 in sRGB.
    assert greys([0, 0.38, white], transfer) == pytest.approx([0, 100, 255], abs=2)


def test_highlights_keep_their_order_and_leave_the_midtones_alone():
    levels = greys([0.38, 0.75, 0.85, 1], HLG)
    assert levels[0] == pytest.approx(100, abs=2)
    assert (np.diff(levels) > 5).all()


@pytest.mark.parametrize("transfer", [HLG, PQ])
def test_a_frame_of_hdr_video_looks_like_the_photo_of_its_scene(tmp_path, transfer):
    scene = np.asarray(drawn_scene(size=(128, 96)))
    video = open_video(write_hdr_video(tmp_path / "a.mov", scene, transfer))
    ((_, frame),) = sharpest_frames(video, [0], [0])
    assert np.abs(np.asarray(frame, float) - scene).mean() < 3
