"""Time and memory of other processes, and the tables that report them."""

import subprocess
import sys
import threading
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import psutil

STREETSENSE = (sys.executable, "-m", "streetsense")


@dataclass(frozen=True)
class Run:
    seconds: float
    peak_mb: float
    output: str


@contextmanager
def watching_memory(pid: int) -> Iterator[list[float]]:
    """A growing list of the megabytes that a process and its children hold, ten times a second."""
    samples, stop = [0.0], threading.Event()

    def watch() -> None:
        while not stop.wait(0.1):
            with suppress(psutil.Error):
                process = psutil.Process(pid)
                family = [process, *process.children(recursive=True)]
                samples.append(sum(member.memory_info().rss for member in family) / 1e6)

    threading.Thread(target=watch, daemon=True).start()
    try:
        yield samples
    finally:
        stop.set()


def timed(*command: str | Path) -> Run:
    """Run a command that must succeed."""
    started = time.perf_counter()
    with (
        subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process,
        watching_memory(process.pid) as memory_mb,
    ):
        output, errors = process.communicate()
    if process.returncode:
        raise RuntimeError(f"{command} failed: {errors}")
    return Run(time.perf_counter() - started, max(memory_mb), output)


def print_rows(title: str, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """A Markdown table, a row as it is measured."""
    print(f"\n### {title}\n\n| {' | '.join(header)} |\n|{'---|' * len(header)}")
    for row in rows:
        cells = (f"{cell:.2f}" if isinstance(cell, float) else str(cell) for cell in row)
        print(f"| {' | '.join(cells)} |", flush=True)
