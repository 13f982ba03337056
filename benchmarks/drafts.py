"""How long edits take over 30,000 segments: `python -m benchmarks.drafts`. The city is simulated."""

import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import streetsense as ss
from benchmarks.planning import large_city
from streetsense.api.drafting import Draft
from streetsense.study.store import Study


def edits(draft: Draft, workbook: Path) -> dict[str, Callable[[], object]]:
    [beside, *_] = draft.neighbours(1)
    return {
        "Rename": lambda: draft.rename(1, "The way to the station"),
        "Drop": lambda: draft.drop(2, "It is a private road."),
        "Add a work": lambda: draft.add_work(1, "Mural", lump_sum="12,000"),
        "Grow": lambda: draft.grow(1, [beside]),
        "Split": lambda: draft.split(1, [beside]),
        "Merge": lambda: draft.merge(3, 4),
        "Check a finding": lambda: draft.check_finding(1, "unlit", "confirmed"),
        "Undo": draft.undo,
        "Solve again": draft.solve,
        "Write the spreadsheet": lambda: draft.plan.write(workbook),
        "Read it back": lambda: draft.read_spreadsheet(workbook),
    }


def timed(label: str, draft: Draft, edit: Callable[[], object]) -> None:
    """An edit is done once the new totals have been read."""
    began, used = time.perf_counter(), time.process_time()
    edit()
    total = draft.plan.details.totals.total
    seconds, processor = time.perf_counter() - began, time.process_time() - used
    print(f"  {label}: {seconds:.2f} s ({processor:.2f} s of processor), total {total:,.0f}", flush=True)


def time_draft(study: Study, metres: int, folder: Path) -> None:
    name = f"{metres // 1000} km"
    ss.plan(study, length=metres).save(name)
    draft = ss.open_draft(study, name)
    print(f"{name}, {len(draft.plan.table)} schemes")
    timed("The first edit that reads the streets", draft, lambda: draft.refresh(1))
    for label, edit in edits(draft, folder / f"{name}.xlsx").items():
        timed(label, draft, edit)
    ss.remove_plan(study, name)


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        study = large_city(Path(folder, "city"))
        for metres in (5_000, 100_000):
            time_draft(study, metres, Path(folder))


if __name__ == "__main__":
    main()
