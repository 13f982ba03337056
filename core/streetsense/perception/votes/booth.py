"""One exchange between a rater's phone and a poll: its answers are stored, and it gets further questions.

The server remembers nothing between exchanges. The phone holds its coming questions, and sends each answer,
under a receipt of its own making, until it is confirmed. So a cut, a restart or a reload loses no answer and
doubles none.
"""

import hashlib
import re
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
import pandas as pd

from streetsense.perception.votes.answer_rows import answer_under
from streetsense.perception.votes.answers import COLUMNS, NO_PHOTO
from streetsense.perception.votes.asking import GROUPS, question_of
from streetsense.perception.votes.pairing import next_pair, next_to_rate
from streetsense.perception.votes.polls import COMPARE, LONGEST_NAME, InvalidAnswerError, Poll

# A phone holds this many questions, with their photos, which carries a rater through a short cut.
AHEAD = 10
# Choosing a pair fits the ranking, so a new rater gets a few at once and the rest while looking at those.
_MOST_NEW = 4
_TAG_LENGTH = 6
LONGEST_NICKNAME = LONGEST_NAME - _TAG_LENGTH - len(" #")
# The dimension changes after this many answers, since switching at each would slow raters down.
_IN_A_ROW = 20
_RECEIPT = re.compile(r"[0-9a-z-]{8,64}")


@dataclass(frozen=True)
class Question:
    dimension: str
    photos: tuple[int, ...]


@dataclass(frozen=True)
class Rater:
    name: str
    groups: dict[str, str]


def rater_name(nickname: str, secret: str) -> str:
    """A nickname with a tag from the secret that its browser keeps, so that namesakes stay apart."""
    printable = "".join(filter(str.isprintable, " ".join(nickname.split())))
    tag = hashlib.sha256(secret.encode(errors="replace")).hexdigest()[:_TAG_LENGTH]
    return " ".join([*printable[:LONGEST_NICKNAME].split(), f"#{tag}"])


def exchange(poll: Poll, message: Any, *, is_organiser: bool = False) -> dict[str, Any]:
    """The reply to a phone's `actions`, the questions that it is `holding`, and its present `rater`, if any.

    An action has a `receipt`, and either a `rater`, `question` and `value`, or the receipt that it `undoes`.
    The phone may forget those that the reply lists as `settled`. If this raises, it must keep them all.
    """
    match message:
        case {"actions": list(actions), "holding": list(holding)} if all(map(_has_receipt, actions)):
            settings = poll.settings()
        case _:
            raise InvalidAnswerError("This is not a message from a ballot: reload the page.")
    if not (settings["is_open"] or is_organiser):
        receipts = [action["receipt"] for action in actions]
        return {"isClosed": True, "settled": [one for one in receipts if _stored_as(poll, one) is not None]}
    reply: dict[str, Any] = {"settled": [action["receipt"] for action in actions], "problem": ""}
    for action in actions:
        try:
            _carry_out(poll, settings, action)
        except InvalidAnswerError as error:  # Sending it again would not help.
            reply["problem"] = f"An answer was not saved. {error}"
    if rater := _rater_in(message.get("rater")):
        held = [question for said in holding[:AHEAD] if (question := _question_in(said, poll, settings))]
        reply |= _progress(poll, settings, rater.name, held)
    return reply


def _has_receipt(action: Any) -> bool:
    return isinstance(action, dict) and _is_receipt(action.get("receipt"))


def _is_receipt(text: Any) -> bool:
    return isinstance(text, str) and bool(_RECEIPT.fullmatch(text))


def _stored_as(poll: Poll, receipt: str) -> int | None:
    with poll.transaction() as database:
        return answer_under(database, receipt)


def _carry_out(poll: Poll, settings: Mapping[str, Any], action: Mapping[str, Any]) -> None:
    rater = _rater_in(action.get("rater"))
    question = _question_in(action.get("question"), poll, settings)
    match action:
        case {"undoes": receipt} if _is_receipt(receipt):
            if (answer := _stored_as(poll, receipt)) is not None:
                poll.withdraw(answer)
        case {"receipt": receipt, "value": int() | float() | None as value} if rater and question:
            poll.record(
                question.dimension,
                question.photos,
                value,
                rater=rater.name,
                groups=rater.groups,
                receipt=receipt,
            )
        case _:
            raise InvalidAnswerError("This poll did not ask that question.")


def _rater_in(said: Any) -> Rater | None:
    match said:
        case {"nickname": str(nickname), "secret": str(secret), "groups": dict(groups)}:
            known = {name: groups[name] for name, values in GROUPS.items() if groups.get(name) in values}
            return Rater(rater_name(nickname, secret), known)
    return None


def _question_in(said: Any, poll: Poll, settings: Mapping[str, Any]) -> Question | None:
    """The question that a phone describes, if it is one that this poll could have asked."""
    match said:
        case {"dimension": str(dimension), "photos": list(photos)} if dimension in settings["dimensions"]:
            are_known = all(type(photo) is int and 0 <= photo < len(poll.photos) for photo in photos)
            if are_known and len(photos) == (2 if settings["task"] == COMPARE else 1):
                return Question(dimension, tuple(photos))
    return None


def _progress(
    poll: Poll, settings: Mapping[str, Any], rater: str, held: Sequence[Question]
) -> dict[str, Any]:
    """How many answers the rater has ever `given`, their new `questions`, and the `withdrawn` photos."""
    withdrawn = poll.withdrawn()
    coming = [question for question in held if withdrawn.isdisjoint(question.photos)]
    wanted = min(AHEAD - len(coming), _MOST_NEW)
    new: list[Question] = []
    if wanted:
        answers = poll.answers()[list(COLUMNS)]
        while len(new) < wanted and (question := _next(poll, answers, rater, [*coming, *new], withdrawn)):
            new.append(question)
    with poll.transaction() as database:
        (given,) = database.execute("SELECT count(*) FROM answers WHERE rater = ?", [rater]).fetchone()
    return {
        "given": given,
        "questions": [asdict(one) | {"text": question_of(settings, one.dimension)} for one in new],
        "hasNoMore": len(new) < wanted,
        "withdrawn": sorted(withdrawn),
    }


def _next(
    poll: Poll, answers: pd.DataFrame, rater: str, coming: Sequence[Question], withdrawn: set[int]
) -> Question | None:
    # A coming question counts as one that the rater could not decide, so it is not asked twice.
    rows = [(question.dimension, *(*question.photos, NO_PHOTO)[:2], np.nan, rater) for question in coming]
    answers = pd.concat([answers, pd.DataFrame(rows, columns=list(COLUMNS))]) if rows else answers
    settings = poll.settings()
    dimensions = settings["dimensions"]
    choice: dict[str, Any] = {"rater": rater, "rng": np.random.default_rng(), "without": withdrawn}
    # Each rater starts on a different dimension, so that short visits cover them all.
    start = sum(rater.encode()) + int((answers["rater"] == rater).sum()) // _IN_A_ROW
    for step in range(len(dimensions)):
        dimension = dimensions[(start + step) % len(dimensions)]
        own = answers[answers["dimension"] == dimension]
        if settings["task"] == COMPARE:
            if len(poll.photos) - len(withdrawn) < 2:  # Other polls have withdrawn the rest.
                return None
            return Question(dimension, next_pair(own[own["right"] != NO_PHOTO], len(poll.photos), **choice))
        if (photo := next_to_rate(own, len(poll.photos), **choice)) is not None:
            return Question(dimension, (photo,))
    return None
