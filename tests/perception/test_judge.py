import threading
import time
from collections import Counter
from contextlib import contextmanager
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from streetsense.cli import main
from streetsense.errors import InputError, NotEnoughDataError, ServiceError
from streetsense.perception.anchors import list_anchors, load_anchors
from streetsense.perception.judge.client import OPENAI_URL, Endpoint
from streetsense.perception.judge.judging import JudgeRun, anchors_from_judge, opponent_pairs, run_judge
from streetsense.perception.judge.prompt import criteria_text, read_criteria, read_reply
from streetsense.perception.votes.ranking import components
from streetsense.perception.wording import CRITERIA
from tests.support.chat_server import Response, chat_server, completion
from tests.support.made_up_answers import add_answers, grey_poll, ratings_table, votes_table

SAFE = CRITERIA["safe"]
KEY = "sk-made-up-for-this-test"


def greys(request):
    return tuple(image.getpixel((0, 0))[0] for image in request.images)


def lighter_wins(request):
    first, second = greys(request)
    return completion(f"Answer: {'first' if first > second else 'second'}\nReason: It is better lit.")


@contextmanager
def judged_by(answer, *, photos=10, opponents=4, key=""):
    """A run against a local server. `answer` gets each request and its number, from 0."""
    requests, lock = [], threading.Lock()

    def numbered(request):
        with lock:
            requests.append(request)
            number = len(requests) - 1
        return answer(request, number) or lighter_wins(request)

    with chat_server(numbered) as url:
        yield (
            JudgeRun(grey_poll("town", photos), Endpoint(url, "seer", key), "safe", SAFE, opponents),
            requests,
        )


def error(status, message="Trouble", code=None, **headers):
    return Response({"error": {"message": message, "code": code}}, status, headers)


@pytest.mark.parametrize(
    ("reply", "choice"),
    [
        ("Answer: first\nReason: The second has litter.", "first"),
        ("**Answer:** Second photo\n**Reason:** lit", "second"),
        ("Answer: second, the first has litter.", "second"),
        ('{"answer": "cannot tell", "reason": "dark"}', "cannot tell"),
        ("Choice: B: Second Image. It is tidy.", "second"),
        ("<think>Answer: first? No.</think>Answer: second", "second"),
        ("Answer: first? No.</think>\nAnswer: second", "second"),
        ("[THINK]Answer: first[/THINK]Answer: second", "second"),
        ("The second photo looks safer.", "second"),
        (" First.", "first"),
        ("I can’t tell.", "cannot tell"),
        ("The first photo shows litter, so the other is better.", "unreadable"),
        ("Answer: first, second, cannot tell", "unreadable"),
        ("Answer: first or second", "unreadable"),
        ("Answer: A street with trees is best.", "unreadable"),
        ("Answer: first\nAnswer: second", "unreadable"),
        ("", "unreadable"),
        ("I'm sorry, I can't help with that.", "refused"),
    ],
)
def test_replies_are_read_and_never_guessed(reply, choice):
    assert read_reply(reply, SAFE)[0] == choice


@given(photos=st.integers(5, 60), half=st.integers(1, 25))
def test_every_photo_gets_its_opponents_and_more_only_adds_pairs(photos, half):
    pairs = opponent_pairs(photos, 2 * half)
    (count,) = set(Counter(np.ravel(pairs)).values())
    assert min(2 * half, photos - 1) - (photos % 2 == 0) <= count <= 2 * half
    assert len(set(components(votes_table([(*pair, 1) for pair in pairs]), photos))) == 1
    assert opponent_pairs(photos, 2 * half + 2)[: len(pairs)] == pairs


@pytest.mark.slow
def test_a_sound_judge_is_asked_both_orders_once_and_yields_its_ranking(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    monkeypatch.setenv("OPENAI_ORG_ID", KEY)
    with judged_by(lambda *_: None, photos=11) as (run, requests):
        add_answers(run.poll, ratings_table(np.arange(11), np.arange(11), rater="ana"))
        assert "44 requests" in run.statement()
        assert "on this computer" in run.statement()
        report = run_judge(run)
        run_judge(run)
        assert len(replace(run, criteria=CRITERIA["lively"]).pending()) == 44
    asked = [greys(request) for request in requests]
    assert sorted(asked) == sorted({pair[::-1] for pair in asked})
    assert (len(asked), report.consistency, report.first_share) == (44, 1, 0.5)
    assert report.people_agreement > 0.8
    assert set(run.verdicts()["reason"]) == {"It is better lit."}
    assert (
        anchors_from_judge(run).ranking["score"].corr(run.poll.answers()["value"].reset_index(drop=True))
        > 0.8
    )
    first = requests[0]
    assert (first.path, first.body["temperature"], "max_tokens" in first.body) == (
        "/v1/chat/completions",
        0.05,
        True,
    )
    assert SAFE.lowers[0] in first.parts[-1]["text"]
    assert KEY not in str(first.headers)


def test_a_judge_that_favours_a_position_is_stopped_early_and_yields_no_set():
    with judged_by(lambda *_: completion("Answer: second"), photos=30, opponents=10) as (run, requests):
        report = run_judge(run)
        with pytest.raises(NotEnoughDataError, match="Nothing more is sent"):
            run_judge(run)
    assert (len(requests), report.first_share, report.consistency) == (80, 0, 0)
    with pytest.raises(NotEnoughDataError, match="0 of 40 pairs"):
        anchors_from_judge(run)
    assert (run.forget(), len(run.verdicts())) == (80, 0)


def cut_off(text):
    reply = completion(text)
    reply.body["choices"][0]["finish_reason"] = "length"
    return reply


@pytest.mark.parametrize("text", ["", None, "<think>Hm", "Let me see.\nAnswer: first? But"])
def test_a_model_that_thinks_long_gets_more_room_and_no_empty_reply_is_kept(text):
    needs = [10**6]
    with judged_by(lambda r, _: cut_off(text) if r.body["max_tokens"] < needs[0] else None, photos=5) as (
        run,
        _,
    ):
        with pytest.raises(ServiceError, match="ran out of tokens"):
            run_judge(run)
        assert run.verdicts().empty
        needs[0] = 3000
        assert run_judge(run).consistency == 1


def test_empty_replies_that_the_first_release_stored_are_asked_again():
    with judged_by(lambda *_: None, photos=5) as (run, _):
        with run.poll.transaction() as database:
            rows = [(run.question, *pair) for pair in run.pending()]
            database.executemany("INSERT INTO verdicts VALUES (?,?,?,'unreadable','','seer','safe')", rows)
        assert run_judge(run).pairs == 10


@pytest.mark.parametrize("status", [400, 403, 422])
def test_photos_that_a_filter_rejects_do_not_stop_the_rest(status):
    def answer(request, _):
        return error(status, "Inspection failed", "its_own_code") if min(greys(request)) < 20 else None

    with judged_by(answer, photos=5) as (run, _):
        report = run_judge(run)
    assert (report.choices["refused"], report.pairs, run.pending()) == (8, 6, [])


def test_refusals_and_nonsense_are_counted_and_give_no_vote():
    odd = {
        0: completion(None, refusal="No."),
        2: completion("Lovely weather"),
        4: error(400, code="content_policy_violation"),
        6: completion("Answer: cannot tell"),
    }
    with judged_by(lambda _, number: odd.get(number), photos=11) as (run, _):
        report = run_judge(run, concurrency=1)
    assert [report.choices[choice] for choice in ("refused", "unreadable", "cannot tell")] == [2, 1, 1]
    assert (len(report.votes), run.pending()) == (18, [])


@pytest.mark.slow
def test_retry_after_is_honoured_and_passing_faults_are_ridden_out():
    times, faults = [], {0: error(429, **{"Retry-After": "1"}), 3: error(503), 6: Response("", 0)}

    def answer(_, number):
        times.append(time.monotonic())
        return faults.get(number)

    with judged_by(answer, photos=5, opponents=2) as (run, requests):
        run_judge(run, concurrency=1)
    assert times[1] - times[0] >= 1
    assert (len(requests), len(run.verdicts())) == (13, 10)


def test_requests_overlap_up_to_the_cap():
    barrier, places = threading.Barrier(3, timeout=20), threading.Semaphore(3)

    def answer(*_):
        if not places.acquire(blocking=False):
            return error(400, "over the cap")
        barrier.wait()
        places.release()
        return None

    with judged_by(answer, photos=9, opponents=2) as (run, _):
        assert run_judge(run, concurrency=3).choices.total() == 18


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        (error(401, f"Incorrect key {KEY}"), "refused the key"),
        (error(400, f"One image only, {KEY}"), "takes two images"),
        (error(429, code="insufficient_quota"), "add credit"),
        (error(500), "try again later"),
        (Response("<html>Sign in</html>"), "other than a chat completion"),
        (Response({}, 307, {"Location": "/elsewhere"}), "HTTP 307"),
    ],
)
def test_a_failure_is_explained_without_the_key_and_resuming_pays_nothing_twice(fault, message, home):
    broken, served = threading.Event(), []
    broken.set()

    def answer(request, number):
        if number >= 7 and broken.is_set():
            return fault
        served.append(greys(request))
        return completion(f"Answer: first\nReason: I was sent {KEY}")

    with judged_by(answer, photos=11, key=KEY) as (run, requests):
        with pytest.raises(ServiceError, match=message) as raised:
            run_judge(run, retries=0)
        assert len(requests) < 20
        broken.clear()
        run_judge(run)
    assert len(served) == len(set(served)) == 44
    assert {request.headers["authorization"] for request in requests} == {f"Bearer {KEY}"}
    assert KEY not in f"{raised.value}{raised.value.__cause__}{run}"
    assert not any(KEY.encode() in path.read_bytes() for path in home.rglob("*") if path.is_file())


def test_a_late_answer_from_before_an_outage_does_not_prolong_it():
    is_down = threading.Event()

    def answer(_, number):
        if number == 0:
            is_down.wait(20)
            return None
        if number == 5:
            is_down.set()
            time.sleep(0.5)  # so that the first request is answered before this fifth failure
        return error(500)

    with judged_by(answer, photos=11) as (run, requests), pytest.raises(ServiceError):
        run_judge(run, concurrency=2, retries=0)
    assert len(requests) <= 8


def test_settings_that_a_reasoning_model_rejects_are_dropped():
    def answer(request, _):
        if "max_tokens" in request.body:
            return error(400, "Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens' instead.")
        return error(400, "Unsupported value: 'temperature'") if "temperature" in request.body else None

    with judged_by(answer, photos=5, opponents=2) as (run, requests):
        assert run_judge(run, concurrency=1).choices.total() == 10
    assert len(requests) == 12


def test_addresses_are_checked_and_described(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    monkeypatch.delenv("STREETSENSE_JUDGE_KEY", raising=False)
    assert (Endpoint(OPENAI_URL, "m").secret, Endpoint("https://example.org/v1", "m").secret) == (KEY, "")
    assert (
        Endpoint("http://example.org/v1", "m").destination
        == "example.org, outside this computer and unencrypted"
    )
    for url in (
        "localhost:11434",
        "https://me:pw@example.org",
        "https://example.org/?key=1",
        "http://[",
        "http://a:b",
    ):
        with pytest.raises(InputError):
            Endpoint(url, "m")


def test_the_command_asks_first_and_uses_edited_criteria(tmp_path, capsys):
    criteria = tmp_path / "criteria.toml"
    criteria.write_text(criteria_text("safe"))
    assert read_criteria(criteria) == {"safe": SAFE}
    criteria.write_text(criteria_text("safe").replace("empty wasteland", "stray dogs"))
    with judged_by(lambda *_: None, photos=7) as (run, requests):
        command = ["judge", "town", "--url", run.endpoint.url, "--model", "seer", "--criteria", str(criteria)]
        assert (main(command), requests) == (2, [])
        assert "42 requests" in capsys.readouterr().err
        assert main([*command, "--yes", "--out", "seen", "--reasons", str(tmp_path / "why.csv")]) == 0
    assert "stray dogs" in requests[0].parts[-1]["text"]
    assert "better lit" in (tmp_path / "why.csv").read_text()
    assert list_anchors() == ["default", "seen"]
    assert load_anchors("seen").description.startswith("Model-labelled")
