"""What a poll says to its raters: the organiser's question, and the ballot's few other words."""

from collections.abc import Mapping
from typing import Any

from streetsense.errors import InputError
from streetsense.perception.wording import CRITERIA

LONGEST_TEXT = 160
# Every word on a ballot or a poster, unless the organiser gives another.
WORDS = {
    "invitation": "Scan the code, then tap a photo. It takes two minutes.",
    "nickname": "Nickname",
    "gender": "Gender",
    "woman": "Woman",
    "man": "Man",
    "another gender": "Another gender",
    "age": "Age",
    "lives here": "I live here",
    "yes": "Yes",
    "no": "No",
    "optional": "All of this is optional. The organiser sees it with your answers.",
    "start": "Start",
    "tap": "Tap a photo",
    "enough": "Thank you. Stop here, or carry on.",
    "scale": "1 is least, 10 is most",
    "equal": "About equal",
    "unsure": "Cannot tell",
    "undo": "Undo",
    "leave": "Not you?",
    "missing": "This photo did not load",
    "unsent": "Not sent yet. This phone keeps your answers, and sends them when it can.",
    "offline": "No connection. Trying again.",
    "thanks": "That was the last photo. Thank you.",
    "closed": "This poll is closed. Thank you: any answers that you gave are kept.",
}
# What raters may say of themselves. It is stored in these words, whichever they were shown.
GROUPS = {
    "gender": ("woman", "man", "another gender"),
    "age": ("under 18", "18-29", "30-44", "45-64", "65 or over"),
    "lives here": ("yes", "no"),
}


def question_of(settings: Mapping[str, Any], dimension: str) -> str:
    """The organiser's own question on this dimension, or else the usual one."""
    if own := settings.get("questions", {}).get(dimension):
        return str(own)
    if settings["task"] == "rate":
        return f"How {dimension} does this street look?"
    return f"Which street looks {CRITERIA[dimension].comparative}?"


def words_of(settings: Mapping[str, Any]) -> dict[str, str]:
    """`WORDS`, with the organiser's in place of ours."""
    return {key: settings.get("words", {}).get(key) or usual for key, usual in WORDS.items()}


def checked_texts(texts: Mapping[str, str]) -> dict[str, str]:
    """Questions or words, each on one line, less the empty ones."""
    lines = {key: " ".join(text.split()) for key, text in texts.items()}
    if any(len(line) > LONGEST_TEXT for line in lines.values()):
        raise InputError(f"A phone has room for {LONGEST_TEXT} characters of a question: shorten it.")
    return {key: line for key, line in lines.items() if line}
