"""The planner's marks overrule the map and the photos, in every view, until they are undone."""

import io

import pandas as pd
import pytest

import streetsense as ss
from streetsense.cli import main
from streetsense.errors import InputError
from streetsense.network.off_street import NIGHT, TRAIN
from streetsense.network.segments import study_network
from streetsense.study import schema
from streetsense.study.writing import update_study
from tests.support.railway_town import FRAMES, railway_town
from tests.support.street_cities import street_lines


def counted_by_drive(study):
    study = ss.open_study(study.folder)
    return pd.Series(study_network(study).of_site >= 0).groupby(study.sites["sequence"]).sum().to_dict()


def run(capsys, *arguments):
    assert main(arguments) == 0
    return pd.read_csv(io.StringIO(capsys.readouterr().out), dtype={"site": str})


def test_a_private_street_leaves_every_view_until_the_mark_is_undone():
    town = railway_town()
    before = ss.streets(town, of="safe").table
    ss.mark(town, "private", streets="mill lane")
    lane = ss.streets(town, of="safe").table.query("name == 'Mill Lane'")
    assert not lane["walkable"].any()
    assert lane["estimate"].isna().all()
    assert "Marked as private: 30 sites and 3 segments (580 m) left out." in ss.left_out(town).summary
    assert ss.open_study("town").key != town.key
    ss.mark(town, "none", streets="Mill Lane")
    assert ss.open_study("town").key == town.key
    assert ss.streets(town, of="safe").table.equals(before)


def test_a_railway_can_be_put_back_and_night_photos_only_as_sites():
    town = railway_town()
    ss.mark(town, "street", segments=study_network(town).segments["segment"])
    assert counted_by_drive(town) == {
        "High Street": FRAMES,
        "Mill Lane": FRAMES,
        "railway": FRAMES,
        "night": 0,
    }
    ss.mark(town, "street", sites=town.sites.query("sequence == 'night'")["site"])
    assert counted_by_drive(town)["night"] == FRAMES
    assert ss.streets(town, of="safe").table["estimate"].min() < 5


def test_a_mark_outlasts_a_rebuild_and_a_new_layer_and_spares_the_street_next_door():
    ss.mark(railway_town(), "private", streets="Mill Lane")
    town = railway_town()
    assert counted_by_drive(town)["Mill Lane"] == 0
    for north, is_walkable in ((206, False), (235, True)):
        town = update_study(town, streets=street_lines([[(0, north), (580, north)]], name=["Mapped"]))
        assert set(study_network(town).segments.query("name == 'Mapped'")["walkable"]) == {is_walkable}
        assert counted_by_drive(town)["Mill Lane"] == 0


def test_undoing_part_of_an_old_mark_keeps_the_rest():
    town = railway_town(streets=street_lines([[(0, 0), (180, 0)]], name=["Court"]))
    ss.mark(town, "private", streets="Court")
    town = update_study(town, streets=street_lines([[(0, 2), (90, 2)], [(90, 2), (180, 2)]], name=["A", "B"]))
    ss.mark(town, "none", streets="A")
    assert ss.left_out(town).segments.query("mark == 'private'")["name"].tolist() == ["B"]


def test_a_demo_is_marked_without_a_copy_and_its_lone_sites_too():
    boston = ss.open_study("boston")
    night = ss.left_out(boston).sites.query("left_out == @NIGHT")["site"].iloc[0]
    network = study_network(boston)
    ordinary = boston.sites["site"][(network.of_site >= 0) & network.is_lone[network.of_site]].iloc[0]
    ss.mark(boston, "street", sites=night)
    ss.mark(boston, "no_street", segments=ordinary)
    marked = ss.left_out("boston").sites.set_index("site")
    assert marked["left_out"][[night, ordinary]].tolist() == ["", "marked as no street"]
    assert not study_network(boston).segments.set_index("segment")["walkable"][ordinary]
    assert ss.open_study("boston").is_demo


def test_screened_lists_the_railway_and_puts_a_photo_back_without_changing_scores(capsys):
    town = railway_town()
    listed = run(capsys, "screened", "town")
    assert listed["screen"].value_counts().to_dict() == {TRAIN: FRAMES, NIGHT: FRAMES}
    assert not listed["included"].any()
    file = listed.query("screen == @NIGHT")["file"].iloc[0]
    assert run(capsys, "screened", "town", "--put-back", file).query("included")["file"].tolist() == [file]
    assert counted_by_drive(town)["night"] == 1
    assert run(capsys, "screened", "town", "--leave-out", file).equals(listed)
    assert ss.open_study("town").key == town.key


def test_the_command_marks_and_lists(capsys):
    railway_town()
    listed = run(capsys, "mark", "town", "--as", "no-street", "--street", "High Street", "--site", "31")
    assert set(listed.query("mark == 'no_street'")["site"].dropna()) == {*map(str, range(FRAMES)), "31"}
    assert run(capsys, "mark", "town").equals(listed)


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["--as", "private"], "Nothing was chosen"),
        (["--street", "Mill Lane"], "Say what the place is"),
        (["--as", "private", "--street", "Mil Lane"], "Mill Lane"),
        (["--as", "private", "--street", ""], "has no street"),
        (["--as", "private", "--street", "Mill Lane", "--site", "x"], "has no site x"),
        (["--as", "private", "--segment", "x"], "no segment 'x'"),
    ],
)
def test_bad_input_is_refused_and_marks_nothing(arguments, words, capsys):
    town = railway_town()
    assert main(["mark", "town", *arguments]) == 2
    assert words in capsys.readouterr().err
    assert not (town.folder / schema.MARKS).exists()


@pytest.mark.parametrize(
    "text",
    [
        "{",
        "[]",
        '{"version": 1, "segments": [{"segment": "a", "shape": "LINE", "mark": "private"}], "sites": []}',
        '{"version": 1, "segments": [], "sites": [{"lon": 1, "mark": "private"}]}',
        '{"version": 1, "segments": [], "sites": [{"lon": 1, "lat": 2, "mark": "secret"}]}',
    ],
)
def test_damaged_marks_are_named(text):
    town = railway_town()
    (town.folder / schema.MARKS).write_text(text)
    with pytest.raises(InputError, match=r"marks\.json of town is damaged"):
        study_network(town)


def test_an_archive_keeps_its_marks_beside_those_of_the_study_that_it_replaces(tmp_path):
    town = railway_town()
    ss.mark(town, "private", streets=["Mill Lane", "High Street"])
    ss.write_archive(town, tmp_path / "town.zip", backup=True)
    ss.mark(town, "none", streets="Mill Lane")
    ss.mark(town, "no_street", streets="High Street")
    assert main(["import", str(tmp_path / "town.zip"), "--out", "town", "--overwrite", "--no-analyses"]) == 0
    marks = ss.left_out("town").segments.query("name != ''").groupby("name")["mark"].unique().map(list)
    assert marks.to_dict() == {"High Street": ["no_street"], "Mill Lane": ["private"]}


def test_a_study_with_nothing_left_says_why():
    town = railway_town()
    ss.mark(town, "private", streets=["Mill Lane", "High Street"])
    with pytest.raises(InputError, match=r"30 sites \(seen from a train\).* Put some back"):
        ss.streets(town, of="safe")
