"""What may be claimed of a street: that light is ruled out, that it stands out, or that income matters."""

import numpy as np
import pandas as pd
import pytest
import shapely

import streetsense as ss
from streetsense.estimation.summaries import against_rest, summarise
from streetsense.network.estimates import estimate_values
from streetsense.network.segments import study_network
from streetsense.study.writing import update_study
from tests.support.street_cities import TYPICAL, site_table, street_city, street_lines, street_study

ROWS, BAD, ALONG = 10, 3, np.arange(5, 600, 12.0)
LINES = [[(0, 120 * row), (600, 120 * row)] for row in range(ROWS)]


def ride(rows, day, *, drop=0.0, along=ALONG):
    """One outing along these streets, on which the bad one looks `drop` lower."""
    row = np.repeat(rows, len(along))
    noise = np.random.default_rng(day).normal(0, 0.4, len(row))
    times = pd.Timestamp(2025, 6, day, 9) + pd.to_timedelta(3 * np.arange(len(row)), "s")
    xy = np.column_stack([np.tile(along, len(rows)), 120.0 * row + day])
    return site_table(xy, date=times, street=row.astype(str), safe=TYPICAL + noise - drop * (row == BAD))


@pytest.mark.parametrize(
    ("second", "evidence"),
    [
        (ride([1, 2, BAD, 4], 2, drop=2.5), "repeated"),
        (ride([BAD], 2, drop=2.5), "repeated"),
        (ride([1, 2, BAD, 4], 2, drop=0.3), "one outing"),
        (ride([BAD], 2), "one outing"),
        (ride([1, 2, BAD, 4], 2, drop=2.5, along=ALONG[:2]), "one outing"),
    ],
    ids=["agrees", "agrees there alone", "hardly lower", "typical there alone", "sees one corner"],
)
def test_only_a_second_outing_that_shows_the_gap_rules_out_the_light(tmp_path, second, evidence):
    sites = pd.concat([ride(np.arange(ROWS), 1, drop=2.5), second], ignore_index=True)
    lines = street_lines([[(x, y), (x + 150, y)] for (_, y), _ in LINES for x in range(0, 600, 150)])
    study = street_study(tmp_path / "town", sites.assign(site=sites.index.astype(str)), lines)
    worst = ss.ranking(study, "safe", kind="streets").table.iloc[0]
    assert worst[["name", "outings", "evidence"]].tolist() == [str(BAD), 2, evidence]


@pytest.fixture
def unordered(tmp_path):
    """Sites that name their street, with no line, order or outing."""
    sites = ride(np.arange(ROWS), 1, drop=2.5, along=ALONG[::2]).drop(columns="date")
    return street_study(tmp_path / "town", sites.sample(frac=1, random_state=0, ignore_index=True))


def test_a_named_street_without_a_line_can_stand_out_in_every_view(unordered):
    ranking = ss.ranking(unordered, "safe", kind="streets")
    assert ranking.table["verdict"].tolist() == ["below average", *["no clear difference"] * (ROWS - 1)]
    assert "clearly worse than typical. 1 of the 10 rated streets" in ranking.summary
    plan = ss.plan(unordered, length=100)
    assert plan.table.iloc[0][["standing", "evidence"]].tolist() == ["worse", "unknown outings"]
    assert "does not say which photos were taken together" in str(plan)


def test_hidden_outings_of_a_street_each_rarely_earn_such_a_street_a_verdict(unordered):
    network, street, found = study_network(unordered), unordered.sites["street"].astype(int), 0
    for rng in map(np.random.default_rng, range(10)):
        values = rng.normal(TYPICAL, 0.5, ROWS)[street] + rng.normal(0, 0.6, len(street))
        estimates = estimate_values(unordered, values, network=network)
        found += (summarise(estimates, network.segments["street"].to_numpy())["verdict"] != "unclear").any()
    assert found <= 1


def test_incomes_dealt_at_random_in_a_patchy_city_rarely_show_a_gap(tmp_path):
    city, rng = street_city(across=8, drives=60), np.random.default_rng(0)
    area = (city.middles // 210) @ [1, 4]
    truth = rng.normal(TYPICAL, 0.8, 16)[area.astype(int)]
    study = city.study(tmp_path / "town", safe=city.seen(truth, rng)[0])
    estimates = ss.streets(study, "safe").details
    of_segment = area.astype(int)[city.blocks_of(study_network(study).table)]
    deals = [rng.permutation(16)[of_segment] % 2 for _ in range(25)]

    def gaps(areas):
        rows = [against_rest(estimates, deal, areas).iloc[0] for deal in deals]
        return np.mean([row["gap_low"] * row["gap_high"] > 0 for row in rows])

    assert gaps(of_segment) <= 0.2
    assert gaps(None) > 0.5

    corners = [(210 * (number % 4), 210 * (number // 4)) for number in range(16)]
    squares = [shapely.box(x - 1, y - 1, x + 209, y + 209) for x, y in corners]
    is_low = pd.Series(truth).groupby(area).mean().rank().to_numpy() <= 8
    for low_income, side in ((is_low, "Lower"), (np.arange(16) % 3 == 0, "No clear difference")):
        homes = street_lines(squares, people=100.0, low_income=0.1 + 0.3 * low_income)
        study = update_study(study, population=homes)
        assert ss.streets_by(study, "income", "safe").details.sides[0] == side


def test_rounding_gives_no_district_a_standing(tmp_path):
    city = street_city(across=4, drives=8, blocks_a_drive=6)
    study = city.study(tmp_path / "flat", safe=5.1, district=np.where(city.block % 2, "Docks", "Mill"))
    assert set(ss.ranking(study, "safe").table["standing"]) == {"unclear"}


def test_a_district_that_is_the_whole_study_keeps_the_range_of_its_own_mean(tmp_path):
    study = street_study(tmp_path / "one", ride([1], 1).assign(district="Docks"))
    district, street = (
        ss.ranking(study, "safe", kind=kind).table.iloc[0] for kind in ("districts", "streets")
    )
    # The same segments, with a 95% range in place of an 80% one.
    widths = [place["high"] - place["low"] for place in (district, street)]
    assert widths[0] == pytest.approx(widths[1] * 1.960 / 1.282, rel=0.01)
