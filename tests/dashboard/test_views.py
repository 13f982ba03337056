"""What each analysing view says, without a browser."""

import json
import re

import numpy as np
import pytest
from scipy.spatial.distance import cdist, pdist

from streetsense.analysis.likeness.layout import Layout, example_points, neighbour_gaps
from streetsense.dashboard.charts.interval_chart import interval_chart
from streetsense.dashboard.charts.plotting import drawn_values
from streetsense.dashboard.panels.layout_views import PHOTOS_BESIDE, layout_chart
from streetsense.network.segments import study_network
from streetsense.study.store import open_study
from tests.support.demos import bare_demo
from tests.support.planted import HOSTILE, green_city, photo_study, table_study
from tests.support.views import grid_town, markup, open_view, words


@pytest.fixture(autouse=True)
def owner(monkeypatch):
    monkeypatch.setenv("STREETSENSE_ACCESS", "owner")


def check_views(page, key, expected, **address):
    """Each view has a finding, says its words, and names no flag."""
    for view, phrase in expected.items():
        app = open_view(page, **{key: view}, **address)
        assert phrase in words(app)
        assert "ss-finding" in markup(app)
        assert not re.search(r"\s--[a-z]|is not here", words(app))


@pytest.mark.slow
def test_local_effects_read_in_plain_words(home):
    grid_town(home / "studies" / "town")
    expected = {
        "one": "The effect of Greenery varies",
        "all": "Hatched ground is in doubt",
        "overall": "Moran's I",
        "fit": "It has the lowest AICc",
        "maps": "matters most around each site",
        "multiscale": "best estimated from the nearest",
    }
    check_views("local_effects", "effects", expected, study="town")


@pytest.mark.slow
def test_three_studies_are_compared_and_one_is_explained(home):
    one, *_ = (
        photo_study(home / "studies" / name, green_city(150, seed=seed), name=name)
        for seed, name in enumerate(("one", "two", "three"))
    )
    expected = {
        "maps": "95% range",
        "profiles": "Each street index",
        "clustering": "Moran's I =",
        "types": "Chance could explain the differences in the mix",
        "drivers": "that it had not seen",
    }
    check_views("compare", "compared", expected, study="one", third="three", **{"with": "two"})
    expected = {
        "overview": "Trees: where there is more, the “safe” score is higher",
        "feature": "Where the amount of trees raises",
        "pairs": "The two features that",
        "site": f"scores {one.sites['safe'].min():.1f}; what most lowers it is the amount of trees",
    }
    check_views("drivers", "drivers", expected, study="one")
    expected = {
        "map": "How many sites each type holds",
        "profiles": "What each type is made of",
        "matrix": "Each small chart",
        "number": "A good number of types",
    }
    check_views("street_types", "types", expected, study="one", count="3")


@pytest.mark.slow
def test_districts_of_a_column_are_ranked_linked_and_compared(home):
    sites = grid_town(home / "studies" / "town", with_districts=True).sites
    mean = sites.loc[sites["district"] == HOSTILE, "safe"].mean()
    app = open_view("districts", study="town")
    assert f"Safe is lowest in {HOSTILE}, at {mean:.1f}" in words(app)
    assert '"./map?study=town&amp;district=Rest"' in markup(app)
    assert "<script>" not in markup(app)
    sides = {"study": "town", "with": "town", "study_district": "Rest", "with_district": HOSTILE}
    assert f"The Safe score is higher in Rest than in {HOSTILE}" in words(open_view("compare", **sides))


@pytest.mark.slow
def test_a_column_s_name_stays_text_in_a_finding_and_a_chart(home):
    width, other, noise = np.random.default_rng(0).uniform(size=(3, 200))
    columns = {f"@@={HOSTILE}": width, "<b>other</b>": other, "score": 5 * width + 3 * noise}
    table_study(home / "studies" / "table", 200, **columns)
    app = open_view("drivers", study="table")
    assert f"@@={HOSTILE}: where there is more" in words(app)
    assert "<script>" not in markup(app)
    assert (
        "&lt;b&gt;other&lt;/b&gt;"
        in json.loads(app.get("plotly_chart")[0].proto.spec)["layout"]["yaxis"]["ticktext"]
    )


def test_the_classes_count_their_sites_and_link_each_example(home):
    photos = green_city(5).assign(safe=[2.99, 3, 6, 6.01, 9], credit=HOSTILE)
    study = photo_study(home / "studies" / "town", photos)
    app = open_view("classes", study="town")
    assert "1 dangerous, 2 neutral and 2 safe" in words(app)
    linked = re.findall(r'href="./map\?study=town&amp;site=(.*?)"', markup(app))
    assert linked == study.sites.sort_values("safe")["site"].tolist()
    assert words(app).count(HOSTILE) == 5


@pytest.mark.parametrize(
    ("page", "lack"),
    [
        ("look_alikes", "made from a table, so it has no photos"),
        ("classes", "has no scores"),
        ("districts", "no districts or streets yet"),
    ],
)
def test_a_bare_table_is_told_what_it_lacks_and_offered_london(home, page, lack):
    table_study(home / "studies" / "table", 30, noise=np.arange(30.0))
    app = open_view(page, study="table")
    assert lack in words(app)
    assert f'href="./{page}?study=london"' in markup(app)


def test_a_chart_s_data_has_its_names_and_intervals():
    figure = interval_chart(["a", "b"], [1, 5], [0, 3], [4, 6], ["y", "x"], {"x": "#000000", "y": "#ffffff"})
    assert drawn_values(figure).to_numpy().tolist() == [[5, "b", 3, 6, "x"], [1, "a", 0, 4, "y"]]


def test_the_layout_s_figures_agree_with_every_pair():
    rng = np.random.default_rng(0)
    positions, values = rng.normal(size=(200, 2)).astype(np.float32), rng.integers(4, size=200).astype(float)
    layout = Layout(np.zeros(200, np.int8), np.arange(200, dtype=np.int32), positions, np.arange(200))
    near, pairs = np.abs(values - values[cdist(positions, positions).argsort()[:, 1]]), pdist(values[:, None])
    assert neighbour_gaps(layout, values, as_classes=False) == pytest.approx((near.mean(), pairs.mean()))
    assert neighbour_gaps(layout, values, as_classes=True) == pytest.approx(
        ((near > 0).mean(), (pairs > 0).mean())
    )


def test_the_layout_s_photos_stand_for_every_group_and_hide_no_dot():
    linz = open_study("linz")
    rng = np.random.default_rng(0)
    group = np.arange(200) % PHOTOS_BESIDE
    positions = np.column_stack([group % 4, group // 4]) + rng.normal(0, 0.02, (200, 2))
    layout = Layout(np.zeros(200, np.int8), np.arange(200, dtype=np.int32), positions, np.arange(200))
    assert sorted(group[example_points(layout, PHOTOS_BESIDE)]) == list(range(PHOTOS_BESIDE))
    values = linz.photos["safe"].to_numpy()[:200]
    chart = layout_chart([linz], layout, values, linz.describe("safe"), with_photos=True)
    assert sum(len(trace.x) for trace in chart.data if trace.type == "scattergl") == 200
    assert len(chart.layout.images) == PHOTOS_BESIDE
    for image in chart.layout.images:
        assert (np.abs(positions[:, 0] - image.x) > image.sizex / 2).all()


@pytest.mark.slow
def test_the_map_names_the_worst_sites_and_switches_to_the_papers_scores():
    boston = bare_demo("boston")
    sites = boston.sites[study_network(boston).site_left_out == ""]
    usual, paper = (
        words(open_view("map", study="bare_boston", scores=scores)) for scores in ("standard", "knn")
    )
    assert f"Safe {sites['safe'].median():.1f} out of 10" in usual
    assert f"Safe {sites['safe_knn'].median():.1f} out of 10" in paper
    assert re.search(r"Worst sites\s*[A-Z][a-z]+", usual)


@pytest.mark.model
@pytest.mark.slow
def test_words_searched_for_stay_text():
    app = open_view("map", study="linz", words=HOSTILE, photos="1")
    assert "best match" in words(app)
    assert HOSTILE not in markup(app) + "".join(element.value for element in app.markdown)
