"""What the planner has decided about a study: findings checked, streets pinned or excluded, plans saved."""

import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field
from typing import Any, Literal, get_args

import shapely

from streetsense.errors import InputError
from streetsense.network.spots import Spot
from streetsense.study import schema
from streetsense.study.dependencies import note_reading
from streetsense.study.locations import planner_file
from streetsense.study.rewriting import rewriting
from streetsense.study.store import Study

Decision = Literal["confirmed", "dismissed", "unchecked"]
Choice = Literal["pinned", "excluded", "open"]
# The subjects of marks that are not about a finding.
CHOICE = "choice"
NOTE = "note"
# Version 2 has drafts, which an earlier release would take for adopted plans.
_VERSION = 2


@dataclass(frozen=True)
class Mark:
    """What was said of a spot: a `Choice`, a note, or a `Decision` on the finding named by `subject`."""

    subject: str
    value: str
    spot: Spot


@dataclass
class Records:
    """Of two marks on one subject and segment, the later holds. `saved` reads and writes the plans."""

    marks: list[Mark] = field(default_factory=list)
    plans: dict[str, dict[str, Any]] = field(default_factory=dict)


def read_records(study: Study) -> Records:
    """The study's records, which are empty until something is decided."""
    note_reading("plans")
    path = planner_file(study.folder, schema.PLANS)
    if not path.is_file():
        return Records()
    with refusing_damage(study):
        stored = json.loads(path.read_bytes())
        if stored["version"] > _VERSION:
            raise InputError(f"The plans of {study.name} were saved by a newer StreetSense: upgrade.")
        marks = [Mark(**mark | {"spot": Spot(**mark["spot"])}) for mark in stored["marks"]]
        records = Records(marks, {name: dict(plan) for name, plan in stored["plans"].items()})
        _check(marks)
        return records


@contextmanager
def refusing_damage(study: Study) -> Iterator[None]:
    """Put into words what goes wrong while records are read."""
    try:
        yield
    except InputError:
        raise
    except (
        ValueError,
        LookupError,
        TypeError,
        AttributeError,
        RecursionError,
        shapely.GEOSException,
    ) as error:
        raise InputError(
            f"The {schema.PLANS} of {study.name} is damaged: restore it, or delete it to start afresh."
        ) from error


def records_stamp(
    study: Study, *, files: Sequence[str] = schema.PLANNER_FILES
) -> tuple[tuple[int, int], ...]:
    """Changes whenever the records or the catalogue do, so it can key a cache."""
    paths = [planner_file(study.folder, name) for name in files]
    return tuple((path.stat().st_mtime_ns, path.stat().st_ino) for path in paths if path.is_file())


def findings_stamp(study: Study) -> str:
    """With a study's key, it keys a cache of findings. Editing a draft or a price does not change it."""
    return repr(read_records(study).marks)


@contextmanager
def editing(study: Study) -> Iterator[Records]:
    """Yield the latest records, and store them if the block succeeds."""
    with rewriting(study, schema.PLANS) as draft:
        records = read_records(study)
        yield records
        draft.write_text(records_text(records), "utf-8")


def records_text(records: Records) -> str:
    """On one line, since indenting a large plan takes longer than the edit itself."""
    marks = [asdict(mark) for mark in records.marks]
    return json.dumps({"version": _VERSION, "marks": marks, "plans": records.plans}, ensure_ascii=False)


def add_mark(study: Study, mark: Mark) -> None:
    """Keep a mark, in place of those on its subject that it covers."""
    covered = set(mark.spot.segments)
    with editing(study) as records:
        kept = [m for m in records.marks if m.subject != mark.subject or not covered >= set(m.spot.segments)]
        records.marks = [*kept, mark]


def _check(marks: list[Mark]) -> None:
    for mark in marks:
        allowed = get_args(Choice if mark.subject == CHOICE else Decision)
        texts = (mark.subject, mark.value, mark.spot.shape, *mark.spot.segments)
        if not all(isinstance(text, str) for text in texts) or shapely.from_wkt(mark.spot.shape).is_empty:
            raise TypeError("a mark has the wrong type")
        if mark.subject != NOTE and mark.value not in allowed:
            raise ValueError(mark.value)
