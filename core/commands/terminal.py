"""What commands share: the progress bar and notes on stderr."""

import argparse
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TypeAlias

from streetsense.progress import Progress

# What `register` is handed. A command sets `run`, a function of the parsed arguments, with `set_defaults`.
Commands: TypeAlias = "argparse._SubParsersAction[argparse.ArgumentParser]"


@contextmanager
def progress_bar() -> Iterator[Progress]:
    """A bar on stderr, with the time left. Work that takes under a second shows none."""
    from tqdm import tqdm

    layout = "{desc} {percentage:3.0f}%|{bar}| {elapsed} gone, {remaining} left"
    pause_s = 0.1 if sys.stderr.isatty() else 5
    with tqdm(total=1, bar_format=layout, leave=False, delay=1, mininterval=pause_s, miniters=0) as bar:

        def report(fraction: float, step: str) -> None:
            bar.set_description_str(step, refresh=False)
            bar.update(min(fraction, 1) - bar.n)

        yield report


def note(message: str) -> None:
    """Tell the user something that is not the command's result."""
    print(message, file=sys.stderr)
