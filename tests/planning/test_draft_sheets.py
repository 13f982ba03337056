from datetime import date

import openpyxl
import pandas as pd
import pytest

import streetsense as ss
from streetsense.cli import main
from streetsense.errors import InputError
from tests.support.draft_towns import FOOTWAY, LIGHT, schemes_of, segments_of, works_of
from tests.support.planted import HOSTILE


class Workbook:
    """The draft's workbook, open in another program."""

    def __init__(self, draft, path):
        path.write_bytes(draft.spreadsheet())
        self.path, self.book = path, openpyxl.load_workbook(path)

    def type(self, sheet, row, **cells):
        headings = [cell.value for cell in self.book[sheet][1]]
        for column, value in cells.items():
            self.book[sheet].cell(row, headings.index(column) + 1).value = value
        return self.save()

    def save(self):
        self.book.save(self.path)
        return self.path


def test_sorted_deleted_added_and_typed_rows_come_back_as_one_step(draft, tmp_path):
    draft.set_reason(2, f"={HOSTILE}\nSecond line")
    draft.add_work(2, "Mural", price=1.234, quantity=1000)
    sheet = Workbook(draft, tmp_path / "draft.xlsx")
    assert draft.read_spreadsheet(sheet.save()) == ["draft.xlsx has no change that 2027/28 lacks."]
    sheet.book["Schemes"].move_range("A2:AZ2", rows=2)
    sheet.type("Schemes", 3, name="Mill Lane", segments="; ".join(segments_of(draft.study, "Street 4")[1:]))
    sheet.type("Schemes", 4, status="Dropped", reason="Private")
    sheet.type("Schemes", 5, name="Avenue 1", cost="£9,500", district="Docks")
    sheet.type("Works", 3, unit_cost="£120")
    sheet.book["Works"].delete_rows(4)
    sheet.type("Works", 5, rank=2, work=FOOTWAY, quantity=10, unit="m")
    sheet.type("Works", 6, rank=2, work="Benches", cost=700)
    said = draft.read_spreadsheet(sheet.path)
    assert "typed under district is not read" in said[-1]
    assert schemes_of(draft, "rank", "name", "cost") == [[2, "Mill Lane", 39_200], [3, "Avenue 1", 9_500]]
    assert works_of(draft, 2) == {LIGHT: 36_000, FOOTWAY: 2_500, "Benches": 700}
    assert draft.plan.details.schemes["reason"][0] == f"={HOSTILE}\nSecond line"
    assert draft.plan.details.dropped["reason"].tolist() == ["Private"]
    assert "no change" in draft.read_spreadsheet(sheet.path)[0]
    assert draft.undo() == "Read the spreadsheet"
    assert schemes_of(draft, "name") == [["Street 2"], ["Street 4"]]


def test_the_planners_own_words_go_out_and_come_back_and_are_copied(draft, tmp_path):
    flags = ["--place", " Mill  Town", "--risks", "Floods", "--scheme", "1", "--delivery", "Ask the railway"]
    assert main(["plans", "town", draft.name, *flags]) == 0
    sheet = Workbook(draft, tmp_path / "draft.xlsx")
    draft.write(lead="Written later")
    sheet.type("Passages", 3, text=f"{HOSTILE}\nSecond line")
    sheet.book["Passages"].delete_rows(9)
    draft.read_spreadsheet(sheet.type("Schemes", 3, delivery="Ask the school"))
    ss.copy_plan(draft.study, draft.name, "Copy")
    copy = ss.saved_plan(draft.study, "Copy").details
    written = {"place": "Mill Town", "recommendation": f"{HOSTILE}\nSecond line", "lead": "Written later"}
    assert (copy.passages, copy.schemes["delivery"].tolist()) == (
        written,
        ["Ask the railway", "Ask the school"],
    )
    with pytest.raises(InputError, match="Row 9 of Passages"):
        draft.read_spreadsheet(sheet.type("Passages", 9, passage="weather", text="Wet"))
    draft.undo()
    assert draft.plan.details.passages == {"place": "Mill Town", "risks": "Floods", "lead": "Written later"}


def test_an_older_workbook_undoes_no_later_edit(draft, tmp_path):
    sheet = Workbook(draft, tmp_path / "old.xlsx")
    pd.read_excel(sheet.path, engine="openpyxl").to_csv(tmp_path / "old.csv", index=False)
    draft.rename(1, "Named later")
    draft.add_scheme(street="Avenue 1")
    draft.read_spreadsheet(sheet.type("Schemes", 3, name="Named in the sheet"))
    assert schemes_of(draft, "name") == [["Named later"], ["Named in the sheet"], ["Avenue 1"]]
    with pytest.raises(InputError, match="has changed since"):
        draft.read_spreadsheet(tmp_path / "old.csv")
    with pytest.raises(InputError, match="since been changed in the draft, to 'Named later'"):
        draft.read_spreadsheet(sheet.type("Schemes", 2, name="Another"))
    draft.drop(1)
    draft.renumber()
    with pytest.raises(InputError, match="dropped, merged or replaced"):
        draft.read_spreadsheet(sheet.path)


def test_a_bad_workbook_is_refused_by_its_row_and_changes_nothing(draft, tmp_path, capsys):
    before = (draft.study.folder / "plans.json").read_bytes()
    for name, row, cells, cause in (
        ("Works", 3, {"unit_cost": "dear"}, "Row 3 of Works: The price cannot be read"),
        ("Works", 4, {"rank": 9, "work": "Mural"}, "Row 4 of Works: 2027/28 has no scheme 9"),
        ("Schemes", 3, {"rank": 1}, "It repeats row 2"),
        ("Schemes", 3, {"rank": 7}, "Numbers cannot be changed"),
        ("Schemes", 3, {"status": "maybe"}, "not a status"),
        ("Schemes", 3, {"built": "soon"}, "not a day"),
        ("Schemes", 1, {"rank": "Position"}, "no column rank"),
    ):
        sheet = Workbook(draft, tmp_path / "bad.xlsx")
        sheet.type("Schemes", 2, name="A good change")
        assert main(["plans", "town", draft.name, "--from", str(sheet.type(name, row, **cells))]) == 2
        assert cause in capsys.readouterr().err
    (tmp_path / "cut.xlsx").write_bytes(draft.spreadsheet()[:900])
    with pytest.raises(InputError, match="damaged"):
        draft.read_spreadsheet(tmp_path / "cut.xlsx")
    assert (draft.study.folder / "plans.json").read_bytes() == before


def test_changes_are_not_exported_over_and_an_adopted_plan_takes_only_dates(draft, tmp_path):
    sheet = Workbook(draft, tmp_path / "draft.xlsx")
    with pytest.raises(InputError, match="holds changes"):
        draft.plan.write(sheet.type("Schemes", 2, cost=5_000))
    draft.read_spreadsheet(sheet.path)
    draft.plan.write(sheet.path)
    draft.adopt()
    sheet = Workbook(draft, sheet.path)
    draft.read_spreadsheet(sheet.type("Schemes", 3, built=date(2020, 5, 31)))
    assert schemes_of(draft, "cost", "built") == [[5_000, ""], [40_000, "2020-05-31"]]
    with pytest.raises(InputError, match="only its dates"):
        draft.read_spreadsheet(sheet.type("Schemes", 2, name="Too late"))
