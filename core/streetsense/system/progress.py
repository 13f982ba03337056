"""How long work reports its progress, whoever is watching."""

from collections.abc import Callable

# Called with the fraction done (0 to 1) and a few plain words on the current step.
Progress = Callable[[float, str], None]


def silent(fraction: float, step: str) -> None:
    """Ignore progress."""


def part_of(progress: Progress, start: float, end: float) -> Progress:
    """Report a step's own 0 to 1 as the part from `start` to `end` of a longer job."""
    return lambda fraction, step: progress(start + fraction * (end - start), step)
