"""Links and searches that must lead where they say."""

import os
import re
from urllib.parse import unquote

import geopandas as gpd
import numpy as np
import pytest
from streamlit.testing.v1 import AppTest

import streetsense as ss
from streetsense.cli import main
from streetsense.dashboard.shell.loaders import latest_own_study
from streetsense.inspection.records import records_stamp
from streetsense.network.segments import study_network
from streetsense.study.schema import INFO
from streetsense.study.store import open_study
from streetsense.teaching import items
from tests.support.demos import bare_demo
from tests.support.views import grid_town, markup, open_view, words

pytestmark = pytest.mark.slow


@pytest.fixture(autouse=True)
def as_owner(monkeypatch):
    monkeypatch.setenv("STREETSENSE_ACCESS", "owner")


@pytest.mark.parametrize(
    ("typed", "expected"),
    [
        ("Euston Rd", "Euston Road"),
        ("Eustonn Road", "similar names"),
        ("nowhere lane", "No street or district"),
    ],
)
def test_a_streets_name_never_becomes_a_search_of_the_photos(typed, expected):
    app = open_view("map", study="london", words=typed)
    assert expected in words(app)
    assert "best match" not in words(app)


def test_a_study_with_no_names_always_searches_its_photos(monkeypatch):
    monkeypatch.setattr(items, "text_direction", lambda *_, **__: np.ones(512, np.float32))
    said = words(open_view("map", study="linz", words="Gated road"))
    assert "best match" in said
    assert "a search of its photos, not for a place" in said
    assert "add a street layer" not in said


def test_a_click_in_the_maps_panel_outlasts_an_edit_in_another_tab():
    def panel():
        import streamlit as st

        import streetsense as ss
        from streetsense.dashboard.workspace import selection

        study = ss.open_study("linz")
        # As on the Map, where only a run of the whole page notes what it was drawn from.
        if not st.session_state.pop("is_panel_alone", False):
            selection.note_page(study)
        with selection.page_kept_current(study):
            if st.button("Teach it"):
                st.session_state["was_heard"] = True

    app = AppTest.from_function(panel, default_timeout=180).run()
    ss.ask("linz", "graffiti", label="Tags")
    app.session_state["is_panel_alone"] = True
    app.button[0].click().run()
    noted = app.session_state["map-records"]
    is_current = noted == records_stamp(open_study("linz"))
    ss.remove_item("linz", "graffiti")
    assert app.session_state["was_heard"]
    assert is_current


def test_the_dashboard_opens_on_the_users_latest_study(tmp_path, monkeypatch):
    monkeypatch.setenv("STREETSENSE_HOME", str(tmp_path))
    assert latest_own_study() is None
    for day, name in enumerate(("older", "newer", "damaged")):
        info = grid_town(tmp_path / "studies" / name).folder / INFO
        os.utime(info, (day, day))
    info.write_text("{")
    assert latest_own_study() == "newer"


def test_photos_are_searched_only_where_the_filters_pass(monkeypatch):
    study = open_study("linz")
    safest = np.asarray(study.embeddings[study.photos["safe"].idxmax()], np.float32)
    monkeypatch.setattr(items, "text_direction", lambda *_, **__: safest)
    limit = round(float(study.sites["safe"].quantile(0.3)), 1)
    app = open_view(
        "map", study="linz", show="points", words="a safe scene", **{"range-safe": ["0.0", str(limit)]}
    )
    sites = list(map(unquote, re.findall(r"site=([^&\"]+)", markup(app))))
    scores = study.sites.set_index("site")["safe"][sites]
    assert (len(scores), bool(scores.max() <= limit + 1e-6)) == (12, True)


def test_each_count_of_segments_is_what_its_link_opens():
    overview = markup(open_view("map", study="london"))
    counts = re.findall(r"(verdict|finding)=(\w+)\"[^>]*>[^\d]*(\d+) (?:walkable )?segment", overview)
    assert counts
    for key, value, count in counts:
        assert f"leave {count} of" in words(open_view("map", study="london", show="streets", **{key: value}))


def test_the_streets_that_the_map_traces_can_be_exported(tmp_path):
    london = bare_demo("london")
    assert main(["export", "bare_london", str(tmp_path / "streets.geojson"), "--what", "streets"]) == 0
    saved = gpd.read_file(tmp_path / "streets.geojson")
    assert saved["segment"].tolist() == study_network(london).segments["segment"].tolist()


def test_changing_the_first_city_keeps_the_second():
    app = open_view("compare")
    second = app.selectbox(key="with").value
    app.selectbox(key="study").set_value("linz").run()
    assert app.selectbox(key="with").value == second


def test_a_measure_that_a_view_does_not_offer_is_not_called_missing():
    said = words(open_view("classes", study="linz", measure="gvi"))
    assert ("is not among this view's choices" in said, "not here" in said) == (True, False)
