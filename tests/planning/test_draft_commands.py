"""Editing a draft from the command line."""

import json

from streetsense.cli import main
from tests.support.draft_towns import schemes_of, stored


def test_the_command_edits_in_one_step_or_not_at_all(draft, capsys):
    def run(*flags):
        return main(["plans", "town", draft.name, *flags])

    assert run("--scheme", "1", "--rename", "Mill Lane", "--add-work", "Mural", "--sum", "£12,000") == 0
    assert run("--scheme", "2", "--sum", "5,000") == 0
    assert run("--add-reserve", "1", "--add-work", "Bench", "--fees", "10%") == 0
    assert schemes_of(draft, "name", "cost") == [
        ["Mill Lane", 52_000],
        ["Street 4", 5_000],
        ["Street 5", 40_000],
    ]
    assert (draft.plan.details.totals.total, len(draft.history.done)) == (106_700, 3)
    before = stored(draft)
    for flags, cause in (
        (["--rename", "X"], "say which"),
        (["--scheme", "9", "--keep"], "choose from 1, 2, 3"),
        (["--scheme", "1", "--rename", "X", "--sum", "dear"], "cannot be read"),
        (["--scheme", "1", "--sum=-5"], "zero or more"),
        (["--scheme", "1", "--sum", "€5k"], "two currencies"),
        (["--scheme", "1", "--price", "5"], "name it"),
        (["--scheme", "1", "--remove", "--yes"], "--drop"),
        (["--add-street", "Nowhere"], "check the spelling"),
        (["--keep", "--undo"], "two things"),
        (["--scheme", "9", "--undo"], "leave out --scheme"),
        (["--scheme", "1", "--rename", "X", "--adopt", "2999-01-01"], "still to come"),
        (["--scheme", "1", "--rename", "X", "--list", "works", "--out", "x.csv"], "whole plan"),
        (["--scheme", "2", "--rename", "mill  lane"], "Schemes 1 and 2 would both be called"),
    ):
        capsys.readouterr()
        assert run(*flags) == 2
        assert cause in capsys.readouterr().err
    assert stored(draft) == before
    assert run("--undo", "--json") == 0
    assert [row["rank"] for row in json.loads(capsys.readouterr().out)] == [1, 2]


def test_a_listed_place_keeps_its_name_and_stays_dismissed_when_solving_again(draft):
    def run(*flags):
        return main(["plans", "town", draft.name, *flags])

    assert run("--reserve-scheme", "1", "--rename", "street 2") == 2
    assert run("--reserve-scheme", "1", "--rename", "Gas Lane") == 0
    draft.solve()
    assert draft.plan.details.reserves["name"].tolist() == ["Gas Lane"]
    assert run("--reserve-scheme", "1", "--dismiss", "Private", "--budget", "200k", "--solve") == 0
    plan = draft.plan.details
    assert (len(plan.schemes), len(plan.reserves)) == (2, 0)
    assert plan.dismissed[["name", "reason"]].to_numpy().tolist() == [["Gas Lane", "Private"]]
    assert run("--dismissed", "1", "--restore") == 0
    assert draft.plan.details.reserves[["rank", "name"]].to_numpy().tolist() == [[1, "Gas Lane"]]
    draft.solve()
    draft.refresh(3)
    assert schemes_of(draft, "name")[2] == ["Gas Lane"]
