"""Fixtures for every test: a private home, the research data, and a dashboard with a browser on it."""

import os
from collections import Counter
from pathlib import Path

import numpy as np
import pytest
from hypothesis import settings

from tests.support.browser import Visit, chromium, serving

settings.register_profile("quick", derandomize=True, database=None, deadline=None, max_examples=40)
settings.load_profile("quick")

RESEARCH_DATA = Path(__file__).parents[2] / "shared" / "data"
# A click can land while Streamlit replaces the element, and the test then waits in vain. It gets one more
# try, which the summary lists as RERUN. A failed assertion gets none.
_RETRY_A_TIMEOUT = pytest.mark.flaky(reruns=1, only_rerun=["TimeoutError"])


def pytest_collection_modifyitems(config, items):
    for item in items:
        if item.get_closest_marker("browser"):
            item.add_marker(_RETRY_A_TIMEOUT)
    # The workers get the heaviest files first, so that neither is left alone with one at the end.
    if hasattr(config, "workerinput"):
        heavy = Counter(item.path for item in items if {"browser", "model", "slow"} & set(item.keywords))
        items.sort(key=lambda item: -heavy[item.path])


@pytest.fixture(autouse=True)
def home(tmp_path_factory, monkeypatch):
    folder = tmp_path_factory.mktemp("home")
    monkeypatch.setenv("STREETSENSE_HOME", str(folder))
    return folder


@pytest.fixture(autouse=True)
def nobody_to_blur(monkeypatch):
    """The detector takes seconds a photo. The tests of blurring replace this fixture, and run it."""
    for name in ("_regions_of", "_known_regions", "_find_regions"):
        monkeypatch.setattr(f"streetsense.vision.privacy.sharing.{name}", lambda *_: np.empty((0, 4)))


@pytest.fixture(scope="session")
def shared_data():
    if not RESEARCH_DATA.is_dir():
        reason = "needs the research data in ../shared/data"
        pytest.fail(reason) if os.environ.get("CI") else pytest.skip(reason)
    return RESEARCH_DATA


@pytest.fixture(scope="session")
def dashboard(tmp_path_factory):
    """One server for all browser tests. `dashboard.home` is its home: give studies there unique names."""
    with serving(tmp_path_factory.mktemp("dashboard")) as server:
        yield server


@pytest.fixture(scope="session")
def browser():
    with chromium() as opened:
        yield opened


@pytest.fixture
def visit(browser, dashboard):
    """A fresh visitor: `visit.open("map?study=linz")`, act on `visit.page`, then `visit.settle()`."""
    with Visit(browser, dashboard.url) as visitor:
        yield visitor
        assert visitor.errors == []


@pytest.fixture
def page(visit):
    return visit.page
