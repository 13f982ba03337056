"""What was taught stays with the study, and reaches all that reads it."""

import io
import json
import zipfile

import numpy as np
import pandas as pd
import pytest

import streetsense as ss
from streetsense.cli import main
from streetsense.errors import InputError
from streetsense.network.segments import study_network
from streetsense.study import schema
from streetsense.study.archives import read_archive
from streetsense.study.checklist import digest_of
from streetsense.study.removing import remove_from_study
from streetsense.study.store import open_study
from streetsense.study.stored import stored
from streetsense.tasks.archiving import save_archive
from streetsense.teaching.items import start_item
from streetsense.teaching.loop import answer_photos, next_photos, undo_answers
from tests.support.teaching import town_to_teach


def taught_and_checked(town):
    for check in (False, False, False, True):
        rows = next_photos(town.study, "murals", 40 if check else 24, check=check, seed=0)
        item = answer_photos(town.study, "murals", town.answers(rows))
    assert item.is_finding
    return item


def test_answers_outlast_a_rebuild_but_never_pass_to_other_photos_of_the_same_name(town):
    item = taught_and_checked(town)
    assert town_to_teach(town.study.folder).study.checklist["murals"] == item

    other = ss.ask(town_to_teach(town.study.folder, seed=5).study, "murals")
    assert (other.table["answer"] == "").all()
    assert not other.details.is_checked
    assert "Kept, but unused: 112 answers" in " ".join(other.notes)
    assert town_to_teach(town.study.folder).study.checklist["murals"] == item


@pytest.mark.parametrize("backup", [True, False])
def test_an_archive_has_the_answers_under_its_own_names_for_the_photos(town, tmp_path, backup):
    files = [f"/home/ada/{number}.jpg" for number in range(30)]
    study = town_to_teach(tmp_path / "rooted", photos=30, file=files).study
    start_item(study, "murals")
    answer_photos(study, "murals", {files[3]: "yes", files[4]: "no"})
    save_archive(study, tmp_path / "study.zip", backup=backup)
    with zipfile.ZipFile(tmp_path / "study.zip") as archive:
        assert b"/home/ada" not in archive.read(schema.CHECKLIST)
    copy = read_archive(tmp_path / "study.zip", tmp_path / "copy")
    assert copy.audit["audit_murals"][[3, 4]].tolist() == [1, 0]

    undo_answers(copy, "murals")
    answer_photos(copy, "murals", {"3.jpg": "no", "5.jpg": "yes"})
    merged = read_archive(tmp_path / "study.zip", tmp_path / "copy", overwrite=True)
    assert merged.checklist["murals"].answers == {"3.jpg": "no", "4.jpg": "no", "5.jpg": "yes"}


def test_a_saved_checklist_finds_the_thing_elsewhere_where_it_is_unchecked(town, tmp_path):
    taught_and_checked(town)
    ss.ask(town.study, "murals", works=["Clean the wall"], kind="asset")
    ss.checklist(town.study, save=tmp_path / "ours.json")
    assert ".jpg" not in (tmp_path / "ours.json").read_text()
    other = town_to_teach(tmp_path / "other", seed=3)
    row = ss.checklist(other.study, use=tmp_path / "ours.json").set_index("item").loc["murals"]
    assert row[["answers", "checked", "finding", "works"]].tolist() == [0, False, False, "Clean the wall"]
    assert np.mean(ss.ask(other.study, "murals").table["found"] == other.shows) > 0.95


def test_an_item_can_leave_photos_out_and_teaching_others_redraws_no_street(town):
    row = int(np.flatnonzero(study_network(town.study).of_site >= 0)[0])
    answer_photos(town.study, "murals", {f"{row}.jpg": "yes"})
    assert study_network.is_stored(open_study(town.study.folder))
    ss.ask(town.study, "murals", leaves_out=True)
    assert study_network(open_study(town.study.folder)).site_left_out[row] == "murals in the photos"
    ss.mark(town.study, "street", sites=[str(row)])
    assert str(row) not in ss.left_out(town.study).sites.query("left_out != ''")["site"].tolist()


def test_stored_results_follow_the_answers(town):
    @stored(version=1)
    def first_value(study, column):
        return float(study.sites[column][0])

    @stored(version=1, depends_on=[lambda study: digest_of(study.checklist.values())])
    def answers_in_all(study):
        return sum(len(item.answers) for item in study.checklist.values())

    for answers, expected in (({"0.jpg": "yes"}, (1, 1)), ({"0.jpg": "no", "1.jpg": "no"}, (0, 2))):
        answer_photos(town.study, "murals", answers)
        study = open_study(town.study.folder)
        assert (first_value(study, "audit_murals"), answers_in_all(study)) == expected


def test_changing_a_study_does_not_freeze_an_item_into_its_sites(town):
    changed = remove_from_study(open_study(town.study.folder), photos=["7.jpg"])
    answer_photos(changed, "murals", {"0.jpg": "yes"})
    assert open_study(changed.folder).sites["audit_murals"][0] == 1


def test_a_damaged_checklist_is_named_and_left_alone(town):
    path = town.study.folder / schema.CHECKLIST
    path.write_text(damaged := path.read_text()[:-200])
    with pytest.raises(InputError, match=r"checklist\.json of town is damaged"):
        ss.ask(town.study, "bins", words="bins")
    assert path.read_text() == damaged


def test_the_command_teaches_checks_exports_and_removes(town, tmp_path, capsys):
    def ask(*options, status=0):
        assert main(["ask", str(town.study.folder), "wall art", *map(str, options)]) == status
        return capsys.readouterr()

    assert "(--words)" in ask("--next", 12, status=2).err
    ask("--words", "a mural")
    assert json.loads(ask("--json").out)["share"] is None
    for options in (["--next", 36], ["--next", 36], ["--next", 60, "--check", "--seed", 0]):
        files = pd.read_csv(io.StringIO(ask(*options).out))
        shows = town.shows[files["file"].str.removesuffix(".jpg").astype(int)]
        files.assign(answer=np.where(shows, "Yes", "No")).to_csv(tmp_path / "answers.csv", sep=";")
        ask("--answers", tmp_path / "answers.csv")
    figures = json.loads(ask("--json", "--out", tmp_path / "out.csv", "--export", tmp_path / "kept.csv").out)
    found = pd.read_csv(tmp_path / "out.csv")["found"]
    assert (figures["answers"], figures["checks"], figures["found"]) == (132, 60, found.sum())
    assert figures["low"] <= town.shows.mean() <= figures["high"]
    assert figures["precision"] == pytest.approx(town.shows[found].mean(), abs=0.1)
    assert figures["recall"] == pytest.approx(found[town.shows].mean(), abs=0.1)

    kept = pd.read_csv(tmp_path / "kept.csv")
    kept.loc[0, "answer"] = "remove"
    kept.to_csv(tmp_path / "kept.csv", index=False)
    assert "left as it is" in ask("--export", tmp_path / "kept.csv", status=2).err
    assert json.loads(ask("--answers", tmp_path / "kept.csv", "--json").out)["answers"] == 131
    assert json.loads(ask("--undo", "--json").out) == figures
    ask("--remove", "--yes")
    assert "wall_art" not in town.study.latest_checklist()
