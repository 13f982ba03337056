"""Whether a photo is blurred is stored by whatever knows it, and older studies come out the same."""

import pytest

from streetsense.cli import main
from streetsense.errors import InputError
from streetsense.study.blurred_photos import are_blurred
from streetsense.study.intake.manifest import read_manifest
from streetsense.study.store import open_study
from streetsense.study.withdrawn import every_withdrawn
from streetsense.study.writing import update_study
from tests.support.fake_services import KEY, Shot, place, serving_town

BOX = "--box={},{},{},{}".format(*place(0, -20), *place(40, 20))


def test_a_damaged_record_of_a_withdrawal_is_named_and_not_passed_over(home):
    (home / "withdrawn").mkdir(parents=True)
    (home / "withdrawn" / "a.json").write_text('{"file": "a.jpg", "embed')
    with pytest.raises(InputError, match=r"withdrawn/a\.json"):
        every_withdrawn()


@pytest.mark.model
@pytest.mark.parametrize(
    ("provider", "blurs"), [("mapillary", True), ("kartaview", True), ("baidu", True), ("panoramax", False)]
)
def test_collected_photos_count_as_blurred_if_their_service_blurs(monkeypatch, provider, blurs):
    with serving_town() as town:
        town.shots = [Shot("a", 20)]
        for name, value in (town.environment | {"MAPILLARY_TOKEN": KEY, "BAIDU_AK": KEY}).items():
            monkeypatch.setenv(name, value)
        assert main(["collect", BOX, "--provider", provider, "--out", "town", "--no-analyses"]) == 0
    photos = open_study("town").photos
    assert set(are_blurred(photos.drop(columns="credit"))) == {blurs}
    assert set(are_blurred(photos.drop(columns="blurred_by"))) == {blurs}


def test_a_demo_stays_blurred_once_it_is_changed_and_photos_added_to_it_are_not():
    linz = open_study("linz")
    changed = update_study(linz, sites=linz.sites.assign(rent=1.0))
    assert not changed.is_demo
    assert are_blurred(changed.photos).all()
    added = changed.photos.drop(columns="blurred_by", errors="ignore").assign(path="/photos/mine.jpg")
    assert not are_blurred(added).any()


def test_a_credit_in_a_users_manifest_spares_no_photo(tmp_path):
    rows = ["a.jpg,1,2,me on Mapillary,", "b.jpg,1,2,,nobody", "c.jpg,1,2,,Panoramax", "d.jpg,1,2,,mapillary"]
    (tmp_path / "list.csv").write_text("\n".join(["file,lat,lon,credit,blurred_by", *rows]))
    assert are_blurred(read_manifest(tmp_path / "list.csv")).tolist() == [False, False, False, True]
