"""Counts and lists as they stand in a sentence."""

from collections.abc import Iterable, Sequence

# A longer name is most likely a whole cell of prose, which would bury the message.
_LONGEST_NAME = 40


def listed(names: Iterable[object], *, most: int = 8) -> str:
    """The first few of `names`, for a message."""
    every = list(names)
    shown = ", ".join(" ".join(str(name).split())[:_LONGEST_NAME] for name in every[:most])
    return f"{shown} and {len(every) - most:,} more" if len(every) > most else shown


def in_words(names: Sequence[str]) -> str:
    """All of `names`, as in "safe, lively and boring"; "" for none."""
    return " and ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))


def counted(number: int, noun: str) -> str:
    """Such as "1 row" or "1,200 rows"."""
    return f"1 {noun}" if number == 1 else f"{number:,} {noun}s"
