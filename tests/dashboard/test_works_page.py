from contextlib import suppress

import pandas as pd
import pytest
from playwright.sync_api import TimeoutError as TimedOut

import streetsense as ss

# Of the editor's grid, in pixels.
ROW_HEIGHT, PRICES_AT = 35, 660


@pytest.mark.browser
def test_a_price_is_kept_as_it_is_typed_even_on_the_way_to_another_tab(visit, dashboard):
    sites = pd.DataFrame({"lat": [48.3, 48.31], "lon": 14.3, "safe": [4, 6]})
    study = ss.import_table(sites, dashboard.home / "studies" / "priced town", analyse=False)
    visit.open("works?study=priced town")

    def type_price(row, text):
        grid = visit.page.get_by_test_id("stDataFrame").bounding_box()
        cell = visit.page.locator(".gdg-input")
        for _ in range(20):  # One click selects the cell and another opens it, once the grid is drawn.
            visit.page.mouse.click(grid["x"] + PRICES_AT, grid["y"] + ROW_HEIGHT * (row + 1.5), delay=50)
            with suppress(TimedOut):
                cell.wait_for(timeout=1000)
                break
        cell.fill(text)

    for row, text in enumerate(["25,000", "lots"]):
        type_price(row, text)
        visit.page.keyboard.press("Enter")
        visit.page.get_by_text("was not kept" if row else "now costs 25,000").wait_for()
        visit.settle()
    type_price(2, "12,50")
    visit.page.get_by_role("link", name="Schemes", exact=True).click()
    visit.page.get_by_text("Budget in").wait_for()
    visit.follow("Works and prices")
    visit.page.get_by_text("works have a price").wait_for()
    prices = pd.read_csv(study.folder / "works_catalogue.csv")["unit_cost"]
    assert prices.dropna().to_dict() == {0: 25_000, 2: 12.5}


def test_prices_are_set_and_cleared_without_the_page():
    study = ss.import_table(pd.DataFrame({"lat": [48.3, 48.31], "lon": 14.3, "safe": [4, 6]}), "priced")
    work = ss.works_catalogue(study)["work"][0]
    ss.set_works(study, pd.DataFrame({"work": [work], "unit_cost": [120]}))
    assert ss.works_catalogue(study).set_index("work")["unit_cost"].dropna().to_dict() == {work: 120}
    ss.set_works(study, None)
    assert ss.works_catalogue(study)["unit_cost"].isna().all()
