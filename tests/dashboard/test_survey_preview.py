import numpy as np
import pytest

from streetsense.study.store import open_study
from tests.support.photo_files import drawn_scene
from tests.support.video_files import metres_from_start, northward, write_gpx, write_video

pytestmark = pytest.mark.browser


def fill(visit, label, text):
    visit.page.get_by_label(label, exact=True).first.fill(text)
    visit.page.keyboard.press("Tab")
    visit.settle()


@pytest.mark.model
def test_a_question_is_answered_on_the_map_and_a_failed_build_is_corrected(visit, dashboard, tmp_path):
    scenes = [np.asarray(drawn_scene(number // 10)) for number in range(50)]
    video = write_video(tmp_path / "ride.mp4", scenes, tags={"creation_time": "2024-06-01T14:00:30Z"})
    track = write_gpx(tmp_path / "log.gpx", northward(range(0, 5000, 5)))
    visit.open("studies?view=new&from=photos")
    page = visit.page
    build = page.get_by_role("button", name="Build").last
    page.locator("input[type=file]").set_input_files([video])
    page.get_by_text("it has no GPS of its own").wait_for()
    visit.settle()
    assert build.is_disabled()

    page.locator("input[type=file]").set_input_files([track])
    page.get_by_text("its time can be read in 3 ways").wait_for()
    visit.settle()
    assert "starting 18,000 m away" in visit.text
    assert build.is_disabled()
    page.get_by_role("button", name="This one is right").click()
    page.get_by_text("3 photos from 1 outing").wait_for()
    fill(visit, "Name of the study", "Ride")
    # A folder that is no study, and so is on no list, is in the way.
    (dashboard.home / "studies" / "Ride").mkdir(parents=True)
    (dashboard.home / "studies" / "Ride" / "notes.txt").write_text("mine")
    build.click()

    page.get_by_text("Correct it").click()
    page.get_by_text("You set ride.mp4: time zone UTC+02:00").wait_for()
    fill(visit, "Camera's clock ahead by (seconds)", "10")
    fill(visit, "Name of the study", "Corrected ride")
    page.get_by_role("button", name="Start again").click()
    page.get_by_text("3 photos at 3 sites").first.wait_for()
    photos = open_study(dashboard.home / "studies" / "Corrected ride").photos
    assert metres_from_start(photos)[1] == pytest.approx([100, 110, 120], abs=1.5)
    assert "Correct it" not in visit.text
