"""What a visitor to a hosted dashboard can and cannot do."""

from types import SimpleNamespace

import pytest

from streetsense.commands.dashboard import hosting_options
from streetsense.dashboard.shell import access
from tests.support.browser import Visit

OPTIONS = {"server.port": 8501, "server.corsAllowedOrigins": ["https://listed.example.org"]}
LOCAL_HEADERS = {"Host": "127.0.0.1:8501", "Origin": "http://127.0.0.1:8501"}
SIGNED_IN = {"streetsense-owner-8501": access.TOKEN}


@pytest.mark.parametrize(
    ("cookies", "headers", "declared", "expected"),
    [
        (SIGNED_IN, {}, "", True),
        ({}, {}, "", False),
        ({"streetsense-owner-8501": ""}, {}, "", False),
        ({"streetsense-owner-8501": "schlüssel"}, {}, "", False),
        ({"streetsense-owner-8502": access.TOKEN}, {}, "", False),
        (SIGNED_IN, {"Origin": "http://127.0.0.1:3000"}, "", False),
        (SIGNED_IN, {"Origin": "null"}, "", False),
        (SIGNED_IN, {"Origin": "https://listed.example.org"}, "", True),
        (SIGNED_IN, {"Origin": "https://maps.example.org", "X-Forwarded-Host": "maps.example.org"}, "", True),
        (SIGNED_IN, {}, "visitor", False),
        (SIGNED_IN, {}, "ownre", False),
        ({}, {}, " Owner", True),
        ({}, {"Origin": "http://127.0.0.1:3000"}, "owner", False),
    ],
)
def test_who_is_the_owner(monkeypatch, cookies, headers, declared, expected):
    context = SimpleNamespace(headers=LOCAL_HEADERS | headers, cookies=cookies)
    monkeypatch.setattr(access, "st", SimpleNamespace(get_option=OPTIONS.get, context=context))
    monkeypatch.setenv("STREETSENSE_ACCESS", declared)
    assert access.is_owner() is expected


@pytest.mark.parametrize(
    ("address", "names", "declared", "expected"),
    [
        ("127.0.0.1", [], "", []),
        ("0.0.0.0", [], "", ["*"]),
        ("127.0.0.1", [], "visitor", ["*"]),
        ("0.0.0.0", [], "owner", ["127.0.0.1", "localhost", "::1"]),
        ("127.0.0.1", ["maps.example.org"], "owner", ["127.0.0.1", "localhost", "::1", "maps.example.org"]),
    ],
)
def test_any_name_is_accepted_only_where_it_gives_no_rights(monkeypatch, address, names, declared, expected):
    monkeypatch.setenv("STREETSENSE_ACCESS", declared)
    options = [option.split("=") for option in hosting_options(address, names)]
    assert [value for name, value in options if name == "--server.allowedHosts"] == expected


@pytest.fixture
def server_environment():
    return {"STREETSENSE_ACCESS": "visitor"}


@pytest.mark.browser
@pytest.mark.parametrize(
    "address",
    ["studies?view=new&from=folder", "judge", "residents?step=sets&task=make", "residents?step=ask", "rate"],
)
def test_a_visitor_gets_nowhere_to_type_a_path_or_start_work(visit, dashboard, address):
    visit.open(address)
    main = visit.page.get_by_test_id("stMain")
    assert main.locator("[data-testid=stTextInput], [data-testid=stFileUploader]").count() == 0
    assert main.locator("[data-testid^=stBaseButton-primary]").count() == 0
    assert str(dashboard.home) not in visit.text


@pytest.mark.browser
def test_an_upload_is_scored_but_neither_kept_nor_shared(browser, visit, dashboard, shared_data):
    photo = shared_data / "cities" / "boston" / "images" / "img1.jpg"
    before = set(dashboard.home.rglob("*"))
    visit.open("score_a_photo")
    empty = visit.text
    visit.page.locator("input[type=file]").first.set_input_files(photo)
    visit.page.get_by_role("tab", name="Similar places").wait_for()
    visit.settle()
    assert visit.page.get_by_role("tab", name="Keep it").count() == 0
    assert set(dashboard.home.rglob("*")) == before
    with Visit(browser, dashboard.url) as other:
        other.open(visit.page.url.removeprefix(dashboard.url + "/"))
        assert other.text == empty
