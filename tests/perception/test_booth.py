"""What a phone and a poll say to each other."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from streetsense.errors import InputError
from streetsense.perception.votes.booth import exchange
from streetsense.perception.votes.withdrawing import set_withdrawn
from tests.support.made_up_answers import grey_poll

ANA = {"nickname": "\ud800" + "Ana " * 30, "secret": "secret", "groups": {"gender": "woman", "age": ["?"]}}


def answer(number, photos=(0, 1), value=1, **changes):
    question = {"dimension": "safe", "photos": list(photos)}
    return {"receipt": f"receipt-{number}", "rater": ANA, "question": question, "value": value} | changes


def send(poll, *actions, holding=(), rater=None):
    return exchange(poll, {"rater": rater, "actions": list(actions), "holding": list(holding)})


def test_answers_sent_many_times_at_once_are_stored_once_and_an_undone_one_never_returns():
    poll = grey_poll("town", 6, is_open=True)
    actions = [answer(1), answer(2), answer(3, (2, 3), 0), {"receipt": "receipt-4", "undoes": "receipt-2"}]
    with ThreadPoolExecutor(6) as pool:
        list(pool.map(lambda count: send(poll, *actions[:count]), [4, 2, 4, 3, 1, 4]))
    assert send(poll, *actions[:3])["settled"] == ["receipt-1", "receipt-2", "receipt-3"]
    assert poll.answers()[["left", "value", "gender"]].to_numpy().tolist() == [
        [0, 1, "woman"],
        [2, 0, "woman"],
    ]


def test_a_closed_poll_confirms_only_what_it_has_and_a_full_one_nothing(monkeypatch):
    poll = grey_poll("town", 6, is_open=True)
    send(poll, answer(1))
    poll.update_settings(is_open=False)
    assert send(poll, answer(1), answer(2), rater=ANA) == {"isClosed": True, "settled": ["receipt-1"]}
    poll.update_settings(is_open=True)
    with monkeypatch.context() as cramped:
        cramped.setattr("streetsense.perception.votes.answer_rows.MOST_ANSWERS", 1)
        with pytest.raises(InputError, match="holds up to"):
            send(poll, answer(2))
    assert send(poll, answer(2), rater=ANA)["given"] == 2


@pytest.mark.parametrize(
    "bad",
    [
        answer(1, (0, 6)),
        answer(1, (0,), 7),
        answer(1, (1, 1)),
        answer(1, ([], 1)),
        answer(1, value=float("nan")),
        answer(1, value="1"),
        answer(1, rater=None),
        answer(1, question={"dimension": "boring", "photos": [0, 1]}),
    ],
)
def test_an_impossible_answer_is_told_of_and_holds_up_no_other(bad):
    poll = grey_poll("town", 6, is_open=True)
    reply = send(poll, bad, answer(2, (4, 5)), holding=[bad["question"], None], rater=ANA)
    assert (len(reply["settled"]), "not saved" in reply["problem"]) == (2, True)
    assert poll.answers()["left"].tolist() == [4]


def test_each_photo_is_rated_once_and_none_that_is_withdrawn():
    poll = grey_poll("town", 8, task="rate", is_open=True)
    set_withdrawn(poll, ["3.jpg"])
    reply = send(poll, rater=ANA)
    holding = list(reply["questions"])
    while holding:
        (photo,) = holding.pop(0)["photos"]
        reply = send(poll, answer(photo, [photo], 7), holding=holding, rater=ANA)
        holding += reply["questions"]
    assert (reply["hasNoMore"], reply["withdrawn"]) == (True, [3])
    assert sorted(poll.answers()["left"]) == [0, 1, 2, 4, 5, 6, 7]
