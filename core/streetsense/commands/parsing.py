"""Rules for every command's options: none is dropped, numbers are sane, and no output lands on an input."""

import argparse
import math
import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any, NoReturn, TypeVar

from streetsense.errors import InputError

Name = TypeVar("Name")
Value = TypeVar("Value")

# Floats still count in whole units up to here, and no sum, length or count comes near it.
LARGEST_NUMBER = 10**15
# The options that name a file to write. A command that has others lists them as its default for `writes`.
_WRITES = ("out", "report", "reasons")


class Parser(argparse.ArgumentParser):
    """Its errors are one line. The parsers of the commands are of this class too."""

    def __init__(self, **settings: Any) -> None:
        super().__init__(**settings)
        self.register("action", None, _Store)

    def error(self, message: str) -> NoReturn:
        self.exit(2, f"streetsense: {message}. See `{self.prog} --help`.\n")


class _Store(argparse.Action):
    """In place of argparse's own, which takes any number, and keeps only the last of a repeated option."""

    def __call__(
        self,
        parser: argparse.ArgumentParser,
        namespace: argparse.Namespace,
        values: Any,
        option_string: str | None = None,
    ) -> None:
        for number in values if isinstance(values, list | tuple) else [values]:
            if isinstance(number, int | float) and not (
                abs(number) <= LARGEST_NUMBER and math.isfinite(number)
            ):
                raise argparse.ArgumentError(self, f"give an ordinary number, of at most {LARGEST_NUMBER:,}")
        typed: set[str] = vars(namespace).setdefault("typed_options", set())
        earlier = getattr(namespace, self.dest)
        if self.dest in typed and self.nargs in ("+", "*"):
            values = [*earlier, *values]
        elif self.dest in typed and values != earlier:
            shape = f", as in {option_string} {self.metavar}" if "," in str(self.metavar) else ""
            raise argparse.ArgumentError(self, f"it was given twice: give it once{shape}")
        typed.add(self.dest)
        setattr(namespace, self.dest, values)


def once_each(pairs: Iterable[tuple[Name, Value]], option: str) -> dict[Name, Value]:
    """The NAME=VALUE pairs of an option, of which none may contradict another."""
    found: dict[Name, Value] = {}
    for name, value in pairs:
        if name in found and found[name] != value:
            raise InputError(f"{option} gives {name or 'all'} two values: keep one.")
        found[name] = value
    return found


def check_outputs(arguments: argparse.Namespace) -> None:
    """Put each file that the command will write before the guard, with all else that it was given."""
    given = vars(arguments)
    writes = given.get("writes", _WRITES)
    # A study or a rating set may go by a bare name, which is no file here.
    outputs = [value for name in writes if isinstance(value := given.get(name), Path) or _has_folder(value)]
    if not outputs:
        return
    from streetsense.study.outputs import check_output

    others = [value for name, value in given.items() if name not in writes]
    values = [each for value in others for each in (value if isinstance(value, list) else [value])]
    for output in outputs:
        check_output(
            Path(str(output)), inputs=[Path(value) for value in values if isinstance(value, str | Path)]
        )


def _has_folder(value: object) -> bool:
    return isinstance(value, str) and ("/" in value or os.sep in value)
