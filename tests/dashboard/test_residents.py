"""Asking residents: one walk of the whole job, and the views beside it without a browser."""

import re
import shutil
import sys
import time
from urllib.parse import unquote

import cv2
import numpy as np
import pandas as pd
import pytest

import streetsense as ss
from streetsense.dashboard.residents.poster import poster_html
from streetsense.dashboard.residents.reach import invitation, likely_sites, refusal_of
from streetsense.errors import InputError
from streetsense.perception.anchors import list_anchors, load_anchors
from streetsense.perception.votes.polls import delete_poll, list_polls, open_poll
from streetsense.study.store import open_study
from streetsense.system.jobs import list_jobs
from tests.support.browser import Visit, serving
from tests.support.chat_server import chat_server, completion
from tests.support.made_up_answers import add_answers, grey_poll, ratings_table
from tests.support.views import finished, markup, open_view, words

QUESTION = "Wo gehst du nachts lieber <b>allein</b>?"


def press(visit, name, *, until=None, role="button"):
    visit.page.get_by_role(role, name=name, disabled=False).last.click()
    if until:
        visit.page.get_by_text(until).filter(visible=True).first.wait_for()
    visit.settle()
    assert visit.page.get_by_test_id("stMain").evaluate("main => main.scrollWidth <= main.clientWidth")


def fill(visit, label, text):
    visit.page.get_by_label(label).and_(visit.page.locator("input")).first.fill(text)
    visit.page.keyboard.press("Tab")


def upload(visit, path):
    visit.page.locator("input[type=file]").set_input_files(path)
    visit.page.get_by_text(path.name).first.wait_for()
    visit.settle()


def sign_in(phone, gender):
    phone.page.get_by_label("Nickname").fill("<b>Ana</b>")
    phone.page.get_by_label(gender, exact=True).check()
    phone.page.get_by_role("button", name="Start").click()


def answer(phone, action, *, given):
    phone.page.locator("[data-choice=first]:enabled").wait_for()
    phone.page.wait_for_timeout(300)  # Sooner would count as a double tap.
    phone.page.keyboard.press(action) if action.startswith("Arrow") else phone.page.click(action)
    phone.page.get_by_text(f"<b>Ana</b> ✓ {given}").wait_for()


def ask_and_invite(laptop, phone, shared_data, tmp_path):
    laptop.open("studies?view=new&from=photos")
    photos = shutil.make_archive(tmp_path / "photos", "zip", shared_data / "four_headings" / "hangzhou")
    upload(laptop, tmp_path / photos)
    fill(laptop, "Name of the study", "Hangzhou")
    laptop.settle()
    press(laptop, "Build", until="40 photos at 10 sites")
    press(laptop, "Residents", role="link", until="Your question")
    laptop.choose("Photos from", "Hangzhou")
    fill(laptop, "Your question", QUESTION)
    fill(laptop, "Name of the poll", "Centre")
    fill(laptop, "Number of photos", "6")
    press(laptop, "Make the poll", until="The poll is closed")
    assert "https://maps.example.org/rate?poll=Centre" in laptop.text
    phone.open("rate?poll=Centre")
    assert "This poll is closed" in phone.text

    press(laptop, "Open the poll", until="The poll is open")
    fill(laptop, "The address at which", "https://other.example.org")
    press(laptop, "Use this address", until="add --allow-host other.example.org")
    assert "Poster to print" not in laptop.text
    fill(laptop, "The address at which", "https://maps.example.org/owner#secret")
    press(laptop, "Use this address", until="Poster to print")
    with laptop.page.expect_download() as download:
        press(laptop, "QR code")
    link, *_ = cv2.QRCodeDetector().detectAndDecode(cv2.imread(str(download.value.path())))
    assert link == "https://maps.example.org/rate?poll=Centre"
    laptop.page.get_by_text("Translate the ballot").click()
    fill(laptop, "Woman", "Frau")
    press(laptop, "Save the words")


def vote(phone, poll):
    phone.open("rate?poll=Centre")
    sign_in(phone, "Frau")
    answer(phone, "ArrowRight", given=1)
    assert QUESTION in phone.text
    for box in (part.bounding_box() for part in phone.page.locator(".ss-ballot :is(button, h1)").all()):
        assert 0 <= box["x"] <= box["x"] + box["width"] <= 360
        assert 0 <= box["y"] <= box["y"] + box["height"] <= 640
    answer(phone, "text=About equal", given=2)
    undone = poll.answers().iloc[-1]
    answer(phone, "text=Undo", given=1)
    answer(phone, ".ss-photos img >> nth=0", given=2)
    assert poll.answers().iloc[-1][["left", "right"]].tolist() == undone[["left", "right"]].tolist()
    phone.page.reload()
    answer(phone, "ArrowUp", given=3)
    phone.page.click("text=Not you?")
    sign_in(phone, "Man")
    answer(phone, "ArrowLeft", given=1)
    answers = poll.answers()
    assert answers["value"].tolist() == [0, 1, 0.5, 1]
    assert answers["gender"].tolist() == ["woman", "woman", "woman", "man"]
    assert pd.factorize(answers["rater"])[0].tolist() == [0, 0, 0, 1]


def count_and_import(laptop, phone, poll, tmp_path):
    press(laptop, "Next: count", role="link", until="Everyone's map needs 56 more votes and 1 more rater.")
    assert "Women's map needs 57 more votes and 2 more raters." in laptop.text
    press(laptop, "Close the poll", until="The poll is closed")
    phone.page.keyboard.press("ArrowLeft")
    phone.page.get_by_text("This poll is closed").wait_for()
    assert len(poll.answers()) == 4

    rng, rows = np.random.default_rng(0), []
    for rater in range(8):
        values = np.arange(6) * 0.6 + 1.3 + 2.4 * (rater % 2) + rng.uniform(-0.3, 0.3, 6)
        rows += [
            (file, rater, ("woman", "man")[rater % 2], v)
            for file, v in zip(poll.photos["file"], values, strict=True)
        ]
    pd.DataFrame(rows, columns=["file", "rater", "gender", "safe"]).to_csv(
        tmp_path / "paper.csv", index=False
    )
    laptop.page.get_by_text("Import, export or remove").click()
    upload(laptop, tmp_path / "paper.csv")
    press(laptop, re.compile("^Import$"), until="give its ends")
    laptop.choose("Scale of ratings", "1 to 7")
    press(laptop, re.compile("^Import$"), until="Added 48 answers")


def see_and_plan(laptop):
    press(laptop, "Next: see", role="link", until="In everyone's view, Hangzhou")
    press(laptop, "Women", role="radio", until="In women's view")
    assert re.search(r"3 votes and 24 ratings from 5 raters.*\n[\s\S]*\d\.\d \(\d\.\d to \d", laptop.text)
    press(laptop, "The gap", role="radio", until="The gap is clear at")
    assert laptop.page.locator(".ss-map").is_visible()
    press(laptop, "Make a plan for women's view", role="link", until=f"Raters were asked: “{QUESTION}”")
    assert "Centre - women" in laptop.text


def rescore_and_take_back(laptop, poll):
    before = open_study("Hangzhou").sites
    laptop.open("residents?step=sets&task=make&study=Hangzhou")
    laptop.choose("Whose answers", "Gender woman")
    fill(laptop, "Name of the new set", "Residents")
    laptop.settle()
    press(laptop, "Make the set", until="from 5 raters (gender woman). To use")
    press(laptop, "Rescore a study", role="radio")
    press(laptop, "Rescore the study", until="Hangzhou is now scored with Residents")
    assert "To use the set" not in laptop.text
    after = open_study("Hangzhou")
    assert after.info.anchors == "Residents"
    assert (after.sites["safe"].equals(before["safe"]), after.sites["gvi"].equals(before["gvi"])) == (
        False,
        True,
    )

    press(laptop, "Delete", role="radio")
    laptop.choose("Set to delete", "Residents")
    press(laptop, "Delete for good")
    press(laptop, "Count", role="radio")
    laptop.page.get_by_text("Import, export or remove").click()
    laptop.choose("Remove an import or a rater", "Import 1: paper.csv (48 answers)")
    press(laptop, "Delete for good")
    assert len(poll.answers()) == 4
    laptop.page.get_by_text("Delete a poll").click()
    laptop.choose("Poll to delete", "Centre")
    press(laptop, "Delete for good")
    assert (list_polls(), "Residents" in list_anchors()) == ([], False)


@pytest.mark.browser
@pytest.mark.model
def test_an_organiser_on_a_laptop_and_raters_on_a_phone(browser, home, shared_data, tmp_path):
    command = [
        sys.executable,
        *["-m", "streetsense", "dashboard", "--no-browser", "--allow-host", "maps.example.org", "--port"],
    ]
    with (
        serving(home, command=command) as server,
        Visit(browser, server.url, width=1280, height=800) as laptop,
    ):
        with Visit(browser, server.url, width=360, height=640, owner=False) as phone:
            ask_and_invite(laptop, phone, shared_data, tmp_path)
            poll = open_poll("Centre")
            vote(phone, poll)
            count_and_import(laptop, phone, poll, tmp_path)
            rated = grey_poll("rated", 6, is_open=True, task="rate")
            phone.open("rate")
            sign_in(phone, "Man")
            phone.page.locator("[data-choice=rating-7]:enabled").press("7")
            phone.page.get_by_text("✓ 1").wait_for()
            assert rated.answers()["value"].tolist() == [7]
            delete_poll("rated")
        see_and_plan(laptop)
        rescore_and_take_back(laptop, poll)
        assert laptop.errors == phone.errors == []


@pytest.mark.parametrize(
    ("site", "link", "reach"),
    [
        ("http://127.0.0.1:8501/owner#secret", "http://127.0.0.1:8501/rate", "this computer"),
        ("http://[::1]:8501/residents?step=invite", "http://[::1]:8501/rate", "this computer"),
        ("http://192.168.1.20:8080", "http://192.168.1.20:8080/rate", "this network"),
        ("https://me:secret@example.org/streets/", "https://example.org/streets/rate", "anywhere"),
    ],
)
def test_a_link_holds_no_secret_and_says_how_far_it_reaches(site, link, reach):
    invited = invitation(site, "Süd & Ost")
    assert (invited.link, invited.reach) == (f"{link}?poll=S%C3%BCd+%26+Ost", reach)
    assert "<b>" not in poster_html(invited.link, question=QUESTION, invitation=QUESTION)
    with pytest.raises(InputError, match="starts with https"):
        invitation(site.replace("http", "ftp"), "poll")


def test_the_network_is_offered_only_if_the_server_listens_to_it(monkeypatch):
    monkeypatch.setattr("streetsense.dashboard.residents.reach._own_numbers", lambda: ["192.168.1.20"])
    page = "http://127.0.0.1:8080/residents"
    assert likely_sites(page, listening="127.0.0.1", allowed=["*"]) == [page]
    assert likely_sites(page, listening="0.0.0.0", allowed=["*"])[0] == "http://192.168.1.20:8080/residents"
    assert (
        likely_sites(page, listening="127.0.0.1", allowed=["example.org"])[0]
        == "https://example.org/residents"
    )


@pytest.mark.parametrize(
    ("link", "is_accepted", "listening", "remedy"),
    [
        ("http://192.168.1.20:8080/rate", True, "0.0.0.0", ""),
        ("http://192.168.1.20:8080/rate", True, "127.0.0.1", "add --address 0.0.0.0 to"),
        ("http://192.168.1.20:8080/rate", False, "127.0.0.1", "0.0.0.0 --allow-host 192.168.1.20 to"),
        ("http://192.168.1.20/rate", True, "127.0.0.1", ""),
        ("https://example.org/rate", False, "0.0.0.0", "add --allow-host example.org to"),
    ],
)
def test_an_address_that_the_server_would_refuse_gets_a_remedy(
    monkeypatch, link, is_accepted, listening, remedy
):
    monkeypatch.setattr("streetsense.dashboard.residents.reach._own_numbers", lambda: ["192.168.1.20"])
    refusal = refusal_of(link, is_accepted=is_accepted, listening=listening, port=8080)
    assert remedy in refusal if remedy else not refusal


@pytest.mark.parametrize("step", ["invite", "count", "see"])
def test_an_organiser_who_has_become_a_visitor_is_not_told_that_the_poll_is_gone(monkeypatch, step):
    monkeypatch.setenv("STREETSENSE_ACCESS", "visitor")
    grey_poll("town", 6)
    said = words(open_view("residents", step=step, poll="town"))
    assert ("not been mapped yet" if step == "see" else "you are a visitor") in said
    assert not re.search("deleted|removed", said)


def test_a_link_that_no_phone_can_follow_gets_no_poster(monkeypatch):
    monkeypatch.setenv("STREETSENSE_ACCESS", "owner")
    grey_poll("town", 6, site="http://localhost:8501")
    app = open_view("residents", step="invite")
    assert ("no phone can open it yet" in words(app), list(app.get("download_button"))) == (True, [])


def test_a_link_to_a_poll_that_is_closed_or_gone_opens_no_other(monkeypatch):
    monkeypatch.setenv("STREETSENSE_ACCESS", "visitor")
    grey_poll("private", 6, words={"closed": "Vorbei"})
    grey_poll("public", 6, is_open=True)
    assert open_view("rate", poll="private").title[0].value == "Vorbei"
    assert "no poll called “gone”" in words(open_view("rate", poll="gone"))
    assert "Only the owner" in words(open_view("judge"))
    assert not open_view("residents", step="sets", task="make").button


@pytest.mark.slow
def test_a_file_makes_sets_from_every_photo_that_it_names(monkeypatch):
    monkeypatch.setenv("STREETSENSE_ACCESS", "owner")
    photos, rng = open_study("linz").photos["file"][:150], np.random.default_rng(0)
    rows = [
        f"{file},{rater},{'21'[rater % 2]},{number / 30 + 1 + 3 * (rater % 2) + rng.uniform():.1f}"
        for rater in range(8)
        for number, file in enumerate(photos)
    ]
    app = open_view("residents", step="sets", study="linz")
    app.file_uploader[0].set_value(
        ("ratings.csv", "\n".join(["file,rater,What is your gender?,safe", *rows]).encode(), "text/csv")
    )
    app.text_input[0].set_value("Paper").run()
    app.button[-1].click().run()
    assert ("say what 1, 2 stand for" in words(app), list_anchors()) == (True, ["default"])
    app.multiselect[0].set_value(["2"])
    app.multiselect[1].set_value(["1"])
    app.button[-1].click().run()
    assert load_anchors("Paper - everyone").description == "1,200 ratings from 8 raters."
    assert "points lower than men" in words(open_view("residents", step="see", study="london", view="gap"))
    assert "Linz's typical site" in words(open_view("residents", step="see", study="london"))

    def worst_sites(view):
        return re.findall(r'site=([^"&]+)"', markup(open_view("residents", step="see", view=view)))

    private = [worst_sites("everyone")[0], worst_sites("gap")[0]]
    ss.mark("linz", "private", sites=[unquote(site) for site in private])
    assert not {*private} & {*worst_sites("everyone"), *worst_sites("gap")}


@pytest.mark.slow
def test_the_judge_says_what_it_will_send_keeps_its_settings_and_reports(monkeypatch):
    monkeypatch.setenv("STREETSENSE_ACCESS", "owner")
    poll, requests = grey_poll("judged", 6, questions={"safe": QUESTION}), []
    add_answers(poll, ratings_table(np.arange(6), np.arange(6), rater="ana"))

    def reply(request):
        requests.append(request)
        first, second = (image.getpixel((0, 0)) for image in request.images)
        return completion(f"Answer: {'first' if first > second else 'second'}\nReason: lighter")

    with chat_server(reply) as url:
        open_view("judge").text_input[0].set_value(url).run()
        app = open_view("judge", model="seer")
        assert ("sends 30 requests" in words(app), "on this computer" in words(app), requests) == (
            True,
            True,
            [],
        )
        app.button[0].click().run()
        while list_jobs()[0].state == "running":
            time.sleep(0.1)
    said = words(finished(app))
    assert ("in 100% of 15 pairs" in said, "fits 100% of 15 choices by people" in said) == (True, True)
    app.text_input[-1].set_value("seen")
    app.button[-1].click().run()
    assert load_anchors("seen").description.startswith("Model-labelled")
    assert not load_anchors("seen").about["questions"]


def test_accuracy_opens_on_the_scorer_that_the_study_uses():
    app = open_view("accuracy")
    assert re.search("On 2,873 photos.*London uses, “Kernel regression \\(standard\\)”", words(app))
    assert len(app.get("plotly_chart")) == 2
    assert "London uses, “Similar rated photos" in words(open_view("accuracy", scores="knn"))
