"""The options that say what a video or a track leaves open, and the questions that call for them."""

import argparse
import shlex
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from streetsense.commands.parsing import once_each
from streetsense.commands.terminal import note
from streetsense.errors import InputError

if TYPE_CHECKING:
    from streetsense.building.questions import Question

# For each of a camera's settings: its flag, how its value is read, the value's name, and the help.
_OPTIONS: dict[str, tuple[str, Callable[[str], object], str, str]] = {
    "time_zone": ("--time-zone", str, "ZONE", "of the camera's clock, such as Europe/Vienna"),
    "clock_offset_s": ("--clock-offset", float, "SECONDS", "how far that clock ran ahead"),
    "time_from": (
        "--time-from",
        str,
        "name|start|end",
        "the time in its name, or the one inside as either end",
    ),
    "speed": ("--speed", float, "TIMES", "how much faster than life a time-lapse plays"),
    "facing": ("--facing", float, "DEGREES", "clockwise from the way of travel: 180 is backwards"),
    "track_zone": ("--track-zone", str, "ZONE", "of a GPX track whose times name none"),
}
# The verbs take these two for all files as arguments of their own, which a file's format can overrule.
_OF_ALL = ("time_zone", "clock_offset_s")


def add_camera_options(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group(
        "video and tracks", "Each holds for all files, or after FILE= for a file, a folder or a pattern."
    )
    for setting, (flag, _, value, text) in _OPTIONS.items():
        group.add_argument(
            flag, dest=setting, action="append", default=[], metavar=f"[FILE=]{value}", help=text
        )


def camera_options(arguments: argparse.Namespace) -> dict[str, Any]:
    """The arguments `time_zone`, `clock_offset_s` and `per_file` of a build."""
    options: dict[str, Any] = {}
    per_file: dict[str, dict[str, object]] = {}
    for setting, (flag, parse, _, _) in _OPTIONS.items():
        pairs = (given.rpartition("=")[::2] for given in getattr(arguments, setting))
        for file, text in once_each(pairs, flag).items():
            try:
                value = parse(text)
            except ValueError:
                raise InputError(f"{flag} takes a number, not {text!r}: give one such as 10.") from None
            if not file and setting in _OF_ALL:
                options[setting] = value
            else:
                per_file.setdefault(file or "*", {})[setting] = value
    return options | {"per_file": per_file}


def print_question(question: "Question") -> None:
    """Each answer with where it would put the photos, and the options that choose it."""
    note(f"{question.subject}: {question.cause}. Which is right? Run this again with its option.")
    for (letter, words), answer in zip(question.options().items(), question.answers, strict=False):
        options = [
            f"{_OPTIONS[setting][0]} {shlex.quote(f'{question.files[0]}={value}')}"
            for setting, value in answer.settings.given().items()
        ]
        note(f"  ({letter}) {words[0].upper()}{words[1:]}.")
        note(f"      {' '.join(options)}")
