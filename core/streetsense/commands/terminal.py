"""What commands share: tables on stdout, and the progress bar and notes on stderr."""

import argparse
import json
import re
import sys
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from streetsense.errors import InputError
from streetsense.system.progress import Progress

if TYPE_CHECKING:
    import pandas as pd

# The options that say what a table is of. Tables that differ in one are different layers of a GeoPackage.
_SUBJECT_OPTIONS = (
    *("study", "before", "after", "places", "poll", "what", "streets"),
    *("of", "by", "plan", "knn", "multiscale", "start", "end"),
)


class Commands:
    """What `register` is handed. A command sets `run`, a function of its arguments, with `set_defaults`."""

    def __init__(self, parser: argparse.ArgumentParser) -> None:
        words = "one of those below; `streetsense COMMAND --help` lists its options"
        self._parsers = parser.add_subparsers(dest="command", metavar="COMMAND", required=True, help=words)
        self.summaries: dict[str, str] = {}

    def add_parser(self, name: str, *, help: str, epilog: str | None = None) -> argparse.ArgumentParser:  # noqa: A002
        self.summaries[name] = help
        return self._parsers.add_parser(name, description=f"{help[0].upper()}{help[1:]}.", epilog=epilog)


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

        def keep_time() -> None:
            while not ended.wait(1):
                if bar.desc:
                    bar.update(0)

        # A step may be silent for long, as when the image model is converted, and should show all the same.
        ended = threading.Event()
        clock = threading.Thread(target=keep_time, daemon=True)
        clock.start()
        try:
            yield report
        finally:
            ended.set()
            clock.join()


def note(message: str) -> None:
    """Tell the user something that is not the command's result."""
    print(_harmless(message), file=sys.stderr)


def _harmless(message: str) -> str:
    """File names come from anywhere, and a terminal obeys control characters."""
    return re.sub(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]", "?", message)


def begin_result(
    whose_view: str,
    notes: Iterable[str],
    arguments: argparse.Namespace,
    *,
    table: "Callable[[], pd.DataFrame] | None" = None,
    in_words: bool = False,
) -> None:
    """Head a result with whose view it is, give its notes, and write its table if a file was named.

    The heading stays with a result `in_words`, on stdout, and out of CSV and JSON, which programs read.
    """
    saved = []
    if table and arguments.out:
        saved.append(save_table(table(), arguments.out, arguments, whose_view))
    print(_harmless(whose_view), file=sys.stdout if in_words else sys.stderr, flush=True)
    for line in (*notes, *saved):
        note(line)


def save_table(table: "pd.DataFrame", path: Path, arguments: argparse.Namespace, whose_view: str = "") -> str:
    """Write a command's table, and return the sentence that says where it is."""
    from streetsense.study.export import write_table
    from streetsense.study.partial import split_note, with_note

    # Without the note, the whole study's layer later takes the place of the partial one's.
    whose_view, partial = split_note(whose_view)
    about = [arguments.command]
    for name in _SUBJECT_OPTIONS:
        value = getattr(arguments, name, None) or []
        # A study's folder stays on this computer.
        about += [
            f"{name} {Path(str(each)).name}" for each in (value if isinstance(value, list) else [value])
        ]
    layer = write_table(with_note(table, partial), path, about=[*about, whose_view] if whose_view else about)
    return f"Saved {path}. Its layer is {layer}." if layer else f"Saved {path}."


def is_confirmed(question: str) -> bool:
    """Ask at the terminal. Where there is none, the answer is no."""
    if not sys.stdin.isatty():
        return False
    note(f"{question} [y/N]")
    return sys.stdin.readline().strip().lower() in ("y", "yes")


def confirm_deleting(what: str, arguments: argparse.Namespace) -> None:
    """Go on only after --yes, or a yes at the terminal."""
    if not (arguments.yes or is_confirmed(f"Delete {what} for good?")):
        raise InputError("Nothing was deleted, since it cannot be undone: answer y, or pass --yes.")


def given(arguments: argparse.Namespace, *names: str) -> dict[str, Any]:
    """Those of these options that were typed. The rest are left to the function's own defaults."""
    return {name: value for name in names if (value := getattr(arguments, name)) is not None}


def print_json(result: object) -> None:
    """Print a result as strict JSON, in which a number that is undefined or infinite is null."""
    print(json.dumps(json.loads(json.dumps(result), parse_constant=lambda _: None)))


def print_table(table: "pd.DataFrame", *, header: bool = True) -> None:
    """Print a result as UTF-8 CSV, without its index, in which no text can run as a formula."""
    from streetsense.study.export import formula_safe

    table = table.infer_objects()
    texts = {name: formula_safe(column) for name, column in table.items() if column.dtype == "str"}
    names = list(formula_safe(table.columns.to_series().astype("str")))
    text = table.assign(**texts).to_csv(index=False, header=header and names, lineterminator="\n")
    sys.stdout.flush()
    sys.stdout.buffer.write(text.encode())
