"""A ballot in a real browser, through what happens to phones and servers."""

import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest
from PIL import Image
from playwright.sync_api import expect

from streetsense.perception.votes.polls import delete_poll
from streetsense.perception.votes.samples import poll_from_study
from streetsense.perception.votes.withdrawing import set_withdrawn
from streetsense.study.store import open_study
from streetsense.study.writing import update_study
from tests.support.browser import Visit, free_port, serving
from tests.support.cut_proxy import cut_proxy
from tests.support.made_up_answers import grey_poll

pytestmark = pytest.mark.browser
VALUES = {"first": 1, "second": 0, "equal": 0.5}
PATIENCE_MS = 180_000


def shown(phone):
    phone.page.locator("[data-choice=first]:enabled").wait_for()
    addresses = phone.page.locator(".ss-photos img").evaluate_all("all => all.map(image => image.src)")
    return [int(address.rpartition("=")[2]) for address in addresses]


def tap(phone, choice):
    """Returns the row that the poll should get."""
    photos = shown(phone)
    phone.page.wait_for_timeout(300)  # Sooner would count as a double tap.
    phone.page.click(f"[data-choice={choice}]")
    return [*photos, VALUES[choice]]


def wait_for_questions(phone):
    """Until the phone holds all that it will, with their photos."""
    phone.page.wait_for_function("""() => {
        const {coming, data} = document.querySelector(".ss-ballot").parentElement.ssBallot;
        const images = coming.flatMap(({images}) => images);
        return coming.length >= data.ahead && images.every((image) => image.naturalWidth);
    }""")


def stored(poll):
    return poll.answers()[["left", "right", "value"]].to_numpy().tolist()


def confirmed(phone, poll, votes):
    expect(phone.page.locator("output")).to_have_text(f"✓ {len(votes)}", timeout=PATIENCE_MS)
    expect(phone.page.locator(".ss-ballot [role=alert]")).to_be_empty(timeout=PATIENCE_MS)
    assert stored(poll) == votes
    wait_for_questions(phone)


def test_every_vote_is_stored_once_through_cuts_a_restart_and_reloads(browser, home):
    poll, port = grey_poll("town", 30, is_open=True), free_port()
    with cut_proxy(port) as signal, Visit(browser, signal.url, width=360, height=640, owner=False) as phone:
        with serving(home, port=port):
            phone.open("rate?poll=town")
            phone.page.get_by_role("button", name="Start").click()
            votes = [tap(phone, "first")]
            confirmed(phone, poll, votes)

            signal.is_cut = True
            votes += [tap(phone, choice) for choice in ("second", "equal", "first", "second")]
            phone.page.click("[data-choice=undo]")
            assert shown(phone) == votes.pop()[:2]
            phone.page.get_by_text("Not sent yet").wait_for()
            phone.page.goto("about:blank")
            assert stored(poll) == votes[:1]
            signal.is_cut = False
            phone.open("rate?poll=town")
            confirmed(phone, poll, votes)

            signal.loses_replies = True
            votes.append(tap(phone, "equal"))
            while stored(poll) != votes:
                phone.page.wait_for_timeout(100)
            phone.page.get_by_text("Not sent yet").wait_for()
            signal.loses_replies = False
            confirmed(phone, poll, votes)
            assert "Traceback" not in (home / "server.log").read_text()

        # Streamlit's own complaint must not get between the rater and the photos.
        phone.page.get_by_text("Connection error").first.wait_for(state="attached")
        votes += [tap(phone, "second"), tap(phone, "first")]
        with serving(home, port=port):
            confirmed(phone, poll, votes)
            votes.append(tap(phone, "equal"))
            confirmed(phone, poll, votes)

            signal.is_cut = True
            votes.append(tap(phone, "first"))
            poll.update_settings(is_open=False)
            signal.is_cut = False
            phone.page.get_by_text("This poll is closed").wait_for()
            phone.open("rate?poll=town")
            phone.page.get_by_text("Not sent yet").wait_for()
            assert stored(poll) == votes[:-1]
            phone.page.goto("about:blank")
            poll.update_settings(is_open=True)
            phone.open("rate?poll=town")
            confirmed(phone, poll, votes)

            stale = {"name": f"streetsense-owner-{port}", "value": "earlier", "url": signal.url}
            phone.context.add_cookies([stale])
            phone.open("residents?step=count&poll=town")
            assert ("was restarted" in phone.text, "deleted" in phone.text) == (True, False)
        assert phone.errors == []


class QuietFiles(SimpleHTTPRequestHandler):
    def log_message(self, *_):
        pass


def test_a_poll_of_linked_photos_shows_them_until_one_is_withdrawn(browser, dashboard, tmp_path, monkeypatch):
    monkeypatch.delenv("STREETSENSE_PHOTOS", raising=False)
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(QuietFiles, directory=tmp_path)) as web:
        threading.Thread(target=web.serve_forever, daemon=True).start()
        study = open_study("linz")
        links = [f"http://127.0.0.1:{web.server_port}/{row}.jpg" for row in study.photos.index]
        study = update_study(study, photos=study.photos.assign(url=links))
        monkeypatch.setenv("STREETSENSE_HOME", str(dashboard.home))
        poll = poll_from_study("linked", study, 12, is_open=True)
        # Each photo is known by its width.
        for photo, link in enumerate(poll.photos["url"]):
            Image.new("RGB", (100 + photo, 80)).save(tmp_path / link.rpartition("/")[2])
        try:
            with Visit(browser, dashboard.url, width=360, height=640, owner=False) as phone:
                phone.open("rate?poll=linked")
                phone.page.get_by_role("button", name="Start").click()
                photos = shown(phone)
                widths = phone.page.locator(".ss-photos img").evaluate_all(
                    "all => all.map(i => i.naturalWidth)"
                )
                assert widths == [100 + photo for photo in photos]
                confirmed(phone, poll, [tap(phone, "second")])

                out = shown(phone)[0]
                address = phone.page.locator(".ss-photos img").first.evaluate("image => image.src")
                set_withdrawn(poll, [poll.photos["file"][out]])
                phone.page.evaluate("dispatchEvent(new Event('online'))")
                phone.page.locator(f".ss-photos img[src$='photo={out}']").wait_for(state="detached")
                assert phone.page.request.get(address).status == 404
                set_withdrawn(poll, [poll.photos["file"][out]], withdrawn=False)
                poll.update_settings(is_open=False)
                assert phone.page.request.get(address).status == 403
        finally:
            delete_poll("linked")
            web.shutdown()
