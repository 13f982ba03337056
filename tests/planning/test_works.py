import numpy as np
import pandas as pd
import pytest

import streetsense as ss
from streetsense.errors import InputError
from streetsense.planning.exporting import write_catalogue
from streetsense.planning.wording import what_it_is
from streetsense.planning.works import LINKS, bundled_works, keep_works, read_works, study_works
from streetsense.study.tables import ReadOptions


def prices(tmp_path, text):
    (tmp_path / "costs.csv").write_text(text, "utf-8")
    works = read_works(tmp_path / "costs.csv", bundled_works())
    return works.set_index("finding")["unit_cost"].dropna().to_dict()


def test_every_finding_has_a_work_and_no_price_ships():
    works = bundled_works()
    assert set(works["finding"]) == set(LINKS)
    assert works["unit_cost"].isna().all()


def test_only_one_work_lights_a_length_of_street_and_each_says_what_it_is():
    works = bundled_works().set_index("finding")
    said = works["description"].map(what_it_is)
    lights = (works["work"] + " " + said).str.contains(r"(?i)\b(?:light|lit\b)")
    assert works["work"][lights & (works["unit"] == "metre")].tolist() == ["Light the footway"]
    assert (said != "").all()
    assert said["dumping"] == "Clear the rubbish, and give bins a store that is off the footway."


def test_a_price_list_may_give_a_work_its_former_name(tmp_path):
    assert prices(tmp_path, "work,unit_cost\nShield and light the bridge's footway,90") == {"bridge": 90}


@pytest.mark.parametrize(
    "text",
    [
        "work,unit_cost\nVisit the site,9999\nLight the footway,1200.5\nBuild a footway,\n",
        "Our rates\n\nWork;Price (€)\n visit the SITE ;9.999,00 €\n\nLight the footway;1.200,50 €\n",
        'finding,cost\nunexplained,"£9,999"\nNo street lighting,"£1,200.50"\n',
        'work,cost,currency\nunexplained,"9,999",GBP\nunlit,1200.5,£\nbridge,,EUR\n',
        "work\tUnit cost\nVisit the site\tCHF 9'999\nunlit\tCHF 1'200.50\n",
    ],
)
def test_prices_are_read_as_people_write_them(tmp_path, text):
    assert prices(tmp_path, text) == {"unexplained": 9999, "unlit": 1200.5}


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("work,unit_cost\nVisit the site,-5\n", "row 2 .* not a price"),
        ("work,unit_cost\nVisit the site,about 5k\n", "row 2 .* not a price"),
        ("work,unit_cost\nPaint it,5\n", "'Paint it' .* not a work"),
        ("work,unit_cost\nunlit,5\nLight the footway,6\n", "earlier row"),
        ("work,unit,unit_cost\nunlit,m2,5\n", "metre or each"),
        ("work,unit_cost\nunlit,USD 5\nbridge,6 EUR\n", "one currency"),
        ("work;unit_cost\nunlit;1.200\nbridge;300\n", "could be 1.2 or 1200"),
        ("street,budget\nHigh Street,5\n", "needs the columns"),
    ],
)
def test_a_bad_cost_file_is_refused_with_its_cause(tmp_path, text, cause):
    with pytest.raises(InputError, match=cause):
        prices(tmp_path, text)


def test_an_edited_catalogue_comes_back_from_a_workbook_and_from_the_study(tmp_path):
    works = bundled_works().assign(unit_cost=[1.234, *range(len(bundled_works()) - 2), np.nan])
    works.loc[0, "work"], works.loc[1, "work"] = "=1+1", "{=A1}"
    write_catalogue(works, tmp_path / "works.xlsx")
    keep_works(ss.open_study("linz"), read_works(tmp_path / "works.xlsx", bundled_works()))
    pd.testing.assert_frame_equal(study_works(ss.open_study("linz")), works)


def test_a_workbook_is_priced_from_its_one_sheet_of_prices_and_two_are_a_question(tmp_path):
    def read(sheets, **options):
        with pd.ExcelWriter(tmp_path / "rates.xlsx") as writer:
            for name, table in sheets.items():
                table.to_excel(writer, sheet_name=name, index=False)
        works = read_works(tmp_path / "rates.xlsx", bundled_works(), ReadOptions(**options))
        return works["unit_cost"].dropna().tolist()

    old = pd.DataFrame({"work": ["Visit the site", "Light the footway"], "unit_cost": [10, 20]})
    new = pd.DataFrame({"work": ["Visit the site"], "unit_cost": [15]})
    staff = pd.DataFrame({"who": list("abcdef"), "room": range(6)})
    assert read({"Staff": staff, "Empty": pd.DataFrame(), "2026": new}) == [15]
    with pytest.raises(InputError, match="on the sheets 2025, 2026"):
        read({"2025": old, "2026": new})
    assert read({"2025": old, "2026": new}, layer="2026") == [15]
