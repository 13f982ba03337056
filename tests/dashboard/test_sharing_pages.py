"""What the pages give away, and what they claim of two photos."""

import zipfile

import pytest

from tests.dashboard.test_studies_page import press, upload

pytestmark = pytest.mark.browser


def test_the_page_offers_a_copy_for_others_and_a_backup_when_asked(visit):
    def downloaded(button):
        with visit.page.expect_download() as download:
            press(visit, button)
        with zipfile.ZipFile(download.value.path()) as archive:
            return download.value.suggested_filename.lower(), b"for others" in archive.comment

    visit.open("studies?study=linz")
    assert downloaded("Download the copy") == ("linz.zip", True)
    visit.page.get_by_text("A backup for me").click()
    visit.settle()
    assert downloaded("Download the backup") == ("linz_backup.zip", False)


@pytest.mark.model
def test_two_streets_are_two_places_until_the_user_says_otherwise(visit, shared_data):
    photos = shared_data / "cities" / "boston" / "images"
    visit.open("score_a_photo?study=linz")
    upload(visit, photos / "img1.jpg", photos / "img113.jpg")
    visit.page.get_by_text("A comparison of two places.").wait_for()
    visit.page.get_by_text("They are one place").click()
    visit.page.get_by_text("You say that these show one place.").wait_for()
    visit.settle()
    assert "two places" not in visit.text
