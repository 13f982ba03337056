import sqlite3
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import PurePosixPath, PureWindowsPath

import pytest

from streetsense.cli import main
from streetsense.errors import InputError
from streetsense.perception.votes.imports import list_imports, remove_import
from streetsense.perception.votes.polls import delete_poll, list_polls, open_poll, open_polls
from streetsense.perception.votes.samples import poll_from_study
from streetsense.study.store import open_study
from streetsense.system.sqlite_files import sqlite_address
from tests.support.made_up_answers import add_answers, grey_poll, ratings_table, votes_table


@pytest.mark.slow
def test_twenty_raters_at_once_lose_nothing():
    grey_poll("town", 30)

    def rate(rater):
        poll = open_poll("town")
        for photo in range(15):
            poll.record("safe", (photo, photo + 1), 1.0, rater=f"rater {rater}", groups={"gender": "woman"})
            poll.answers()

    with ThreadPoolExecutor(20) as pool:
        list(pool.map(rate, range(20)))
    answers = open_poll("town").answers()
    assert answers.groupby("rater")["left"].agg(list).tolist() == [list(range(15))] * 20
    assert set(answers["gender"]) == {"woman"}


def test_a_killed_server_keeps_every_vote_that_it_had_accepted():
    poll = grey_poll("town", 6)
    code = (
        "from streetsense.perception.votes.polls import open_poll\npoll = open_poll('town')\n"
        "while True: print(poll.record('safe', (0, 1), 1.0, rater='ana'), flush=True)"
    )
    with subprocess.Popen([sys.executable, "-c", code], stdout=subprocess.PIPE) as server:
        accepted = [int(server.stdout.readline()) for _ in range(25)]
        server.kill()
        accepted += map(int, server.stdout.read().split())
    assert set(accepted) <= set(poll.answers().index)


def test_undo_takes_back_one_answer_and_its_id_is_not_used_again():
    poll = grey_poll("town", 6)
    kept, undone = (poll.record("safe", (photo,), 7, rater="'); DROP TABLE answers;--") for photo in (0, 1))
    poll.withdraw(undone)
    later = poll.record("safe", (2, 3), None, rater="bo")
    poll.withdraw(undone)
    assert poll.answers().index.tolist() == [kept, later]


@pytest.mark.parametrize(
    ("photos", "value", "rater"),
    [((1, 1), 1.0, "ana"), ((0, 6), 1.0, "ana"), ((0, 1), 7, "ana"), ((0,), 11, "ana"), ((0, 1), 1.0, " ")],
)
def test_impossible_answers_are_refused(photos, value, rater):
    with pytest.raises(InputError):
        grey_poll("town", 6).record("safe", photos, value, rater=rater)


def test_importing_again_adds_only_what_is_new():
    poll, votes = grey_poll("town", 6), votes_table([(0, 1, 1), (0, 1, 1), (2, 3, None), (4, 5, 0)], sex="f")
    assert [add_answers(poll, table) for table in (votes[:3], votes[:3], votes)] == [3, 0, 1]
    assert poll.answers()["sex"].tolist() == ["f"] * 4
    assert add_answers(poll, votes_table([(0, 1, 1), (1, 2, 0)], sex="f")) == 2
    assert add_answers(poll, votes.assign(sex="m")) == 4


def test_a_poll_is_never_replaced_and_a_newer_or_damaged_one_is_refused():
    poll = grey_poll("town", 6)
    with pytest.raises(InputError, match="exists"):
        grey_poll("town", 8)
    with poll.transaction() as database:
        database.execute("PRAGMA user_version = 2")
    with pytest.raises(InputError, match="newer"):
        open_poll("town")
    poll.path.write_bytes(b"not a database" * 100)
    with pytest.raises(InputError, match="restore"):
        open_poll("town")


def test_a_demos_poll_has_its_photos_or_links_to_them(shared_data, monkeypatch):
    study = open_study("linz")
    monkeypatch.delenv("STREETSENSE_PHOTOS", raising=False)
    linked = poll_from_study("linked", study, 12)
    monkeypatch.setenv("STREETSENSE_PHOTOS", str(shared_data / "cities"))
    copied = poll_from_study("copied", study, 12)
    assert list_polls() == ["copied", "linked"]
    assert linked.sample.image_at is None
    assert linked.photos["url"].str.startswith("https://").all()
    assert copied.sample.image_at(11).width == 320
    assert study.photos.set_index("file").loc[copied.sample.files, "included"].all()


@pytest.fixture
def import_table(tmp_path):
    def run(text, *options, name="ratings.csv"):
        (tmp_path / name).write_text(text)
        return main(["votes", "import", "town", str(tmp_path / name), *options])

    return run


@pytest.mark.parametrize("column", ["rater", "note"])
def test_importing_with_a_corrected_option_or_cell_never_counts_twice(import_table, column):
    poll, text = grey_poll("town", 6), f"file,{column},rating\n0,ana,1\n1,ana,7\n2,bo,4\n"
    assert import_table(text, "--scale", "1,10") == import_table(text, "--scale", "1,7") == 0
    assert poll.answers()["value"].tolist() == [1, 10, 5.5]
    assert import_table(text, "--scale", "1,7", "--dimension", "lively", name="copy.csv") == 0
    assert poll.answers()["dimension"].tolist() == ["lively"] * 3
    edited = [text.replace("bo,4", "bo,7"), "--scale", "1,7", "--dimension", "lively"]
    assert import_table(*edited, name="copy.csv") == 2
    assert import_table(*edited, "--changed", "replace", name="copy.csv") == 0
    assert poll.answers()["value"].tolist() == [1, 10, 10]


def test_a_second_round_can_be_added(import_table):
    poll = grey_poll("town", 6)
    import_table("file,rater,safe\n0,1,9\n1,1,2\n")
    assert import_table("file,rater,safe\n0,1,8\n1,1,3\n", "--changed", "add") == 0
    assert poll.answers()["value"].tolist() == [9, 2, 8, 3]


def test_removing_takes_only_what_an_import_or_a_rater_alone_gave(import_table, tmp_path):
    poll, text = grey_poll("town", 6), "file,rater,safe\n0,ana,9\n1,bo,2\n"
    poll.record("safe", (5,), 6, rater="cy")
    main(["votes", "export", "town", str(tmp_path / "export.csv")])
    assert main(["votes", "import", "town", str(tmp_path / "export.csv")]) == 0
    import_table(text)
    import_table(text + "2,bo,3\n", name="longer.csv")
    assert list_imports(poll)[["file", "answers"]].to_numpy().tolist() == [
        ["ratings.csv", 2],
        ["longer.csv", 3],
    ]
    assert remove_import(poll, "ratings.csv") == 0
    assert main(["votes", "remove", "town", "--rater", "bo"]) == 2
    assert main(["votes", "remove", "town", "--rater", "nobody", "--yes"]) == 2
    assert main(["votes", "remove", "town", "--rater", "bo", "--yes"]) == 0
    assert poll.answers()["rater"].tolist() == ["cy", "ana"]
    assert main(["votes", "remove", "town", "--import", "longer.csv", "--yes"]) == 0
    assert poll.answers()["rater"].tolist() == ["cy"]


def test_an_import_by_the_first_release_can_be_removed():
    poll = grey_poll("town", 6)
    poll.record("safe", (5,), 6, rater="cy")
    with poll.transaction() as database:
        database.execute("UPDATE answers SET time = '2020-01-01T00:00:00+00:00'")
        database.execute("DELETE FROM settings WHERE name = 'identity'")
    poll = open_poll("town")
    add_answers(poll, ratings_table(range(6), range(6), rater="ana"))
    assert (remove_import(poll, 1), poll.answers()["rater"].tolist()) == (6, ["cy"])


def test_an_answer_never_lands_in_a_later_poll_of_the_same_name():
    poll = grey_poll("town", 6)
    poll.record("safe", (0, 1), 1.0, rater="ana")
    delete_poll("town")
    with pytest.raises(InputError, match="was deleted"):
        poll.answers()
    later = grey_poll("town", 8)
    with pytest.raises(InputError, match="was deleted"):
        poll.record("safe", (0, 1), 1.0, rater="ana")
    assert later.answers().empty


def test_a_damaged_poll_hides_no_other_and_can_be_deleted(capsys):
    grey_poll("broken", 6).path.write_bytes(b"not a database" * 100)
    grey_poll("town", 6, is_open=True)
    assert [poll.name for poll in open_polls()] == ["town"]
    assert (main(["votes"]), capsys.readouterr().out[:5]) == (0, "town:")
    assert (main(["votes", "delete", "broken", "--yes"]), list_polls()) == (0, ["town"])


def test_a_full_disk_leaves_no_poll_and_says_why(home, monkeypatch):
    def cramped(path, connect=sqlite3.connect):
        database = connect(path)
        database.execute("PRAGMA max_page_count = 12")
        return database

    monkeypatch.setattr(sqlite3, "connect", cramped)
    with pytest.raises(InputError, match=r"disk is full.*free space"):
        grey_poll("town", 100)
    assert not list(home.rglob("*.sqlite*"))


def test_the_address_of_a_poll_has_no_host():
    paths = PureWindowsPath(r"\\nas\team\a b.sqlite"), PureWindowsPath(r"C:\a.sqlite"), PurePosixPath("/a#?%")
    assert [sqlite_address(path).removesuffix("?mode=rw") for path in paths] == [
        "file:////nas/team/a%20b.sqlite",
        "file:///C:/a.sqlite",
        "file:///a%23%3F%25",
    ]
