"""Fixtures for every test: a private home, the research data, and a dashboard with a browser on it."""

import os
from collections import Counter
from contextlib import ExitStack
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
def server_with(tmp_path_factory):
    """Starts a server with these variables, and keeps it for the later tests that ask for the same."""
    started = {}
    with ExitStack() as running:

        def server(environment, *, anew):
            key = frozenset(environment.items())
            if anew or key not in started:
                folder = tmp_path_factory.mktemp("dashboard")
                started[key] = running.enter_context(serving(folder, environment=environment))
            return started[key]

        yield server


@pytest.fixture
def server_environment():
    return {}


@pytest.fixture
def dashboard(request, server_with, server_environment):
    """The server that browser tests share. `dashboard.home` is its home: give studies there unique names.

    A second try gets a new server, as the first try's studies and jobs are still in the old one's home.
    """
    return server_with(server_environment, anew=getattr(request.node, "execution_count", 1) > 1)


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
