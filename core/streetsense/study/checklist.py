"""A study's checklist: what to look for in its photos, and all that the planner has taught it.

The shipped items are on every checklist. `checklist.json` holds only the items that the planner has started
or answered for. `streetsense.teaching` writes it.
"""

import functools
import hashlib
import json
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Literal, get_args

import numpy as np
from safetensors import safe_open

from streetsense.errors import InputError
from streetsense.measures import CATALOGUE, SHARES, Measure, finding_measure
from streetsense.measures.findings import ITEMS, TEMPORARY, UNCHECKED
from streetsense.study.item_accuracy import Accuracy, Estimate
from streetsense.study.schema import EMBEDDING_WIDTH
from streetsense.system.digests import current_digest
from streetsense.system.folders import BUNDLED

PROBES = BUNDLED / "audit" / "probes.safetensors"
VERSION = 1
# A photo is recognised by this many of its embedding's values.
LOOK_WIDTH = 32

Answer = Literal["yes", "no", "unsure"]
Kind = Literal["problem", "asset"]
Origin = Literal["shipped", "words", "saved"]


@dataclass(frozen=True)
class Probe:
    """A logistic model of a photo: `weights` on its embedding, `shares` on the roots of its class shares.

    The item is found from a probability of `threshold`.
    """

    weights: tuple[float, ...]
    intercept: float
    threshold: float
    shares: dict[str, float] = field(default_factory=dict)


@dataclass(frozen=True)
class Screen:
    """Answers that were given together, by file, and are undone together. "" takes an answer back.

    `looks` holds `audit.look_of` each photo, since after a rebuild its name may be another photo's.
    Answers `by_model`, as a demo's are, teach and check like any others, but confirm nothing.
    """

    answers: dict[str, Answer | Literal[""]]
    looks: dict[str, list[int]] = field(default_factory=dict)
    by_model: bool = False


@dataclass(frozen=True)
class Draw:
    """A random check, which began among this many `photos`. Its `probe` sorts them into strata.

    When teaching has since changed what is flagged, the check goes on by the last of its `later_probes`.
    """

    probe: Probe
    seed: int
    photos: int
    files: tuple[str, ...]
    later_probes: tuple[Probe, ...] = ()


@dataclass(frozen=True)
class ChecklistItem:
    """Something to look for. `prior` is what was known before any answer here, and `probe` what is known now.

    `works` are names in the catalogue of works. With `leaves_out`, places that show it count nowhere.
    What `is_temporary` may have ended since the photo, so it calls for no works until it is confirmed.
    """

    key: str
    label: str
    words: str
    origin: Origin
    prior: Probe = field(repr=False)
    probe: Probe = field(repr=False)
    kind: Kind = "problem"
    works: tuple[str, ...] = ()
    leaves_out: bool = False
    is_temporary: bool = False
    # Whether `prior` was fitted to answers, elsewhere, and is more than words.
    starts_taught: bool = False
    screens: tuple[Screen, ...] = field(default=(), repr=False)
    draw: Draw | None = field(default=None, repr=False)
    accuracy: Accuracy | None = None
    # Whether answers have moved a shipped finding so far that its tests no longer speak for it.
    has_outgrown_tests: bool = False

    @property
    def column(self) -> str:
        return f"audit_{self.key}"

    @functools.cached_property
    def answers(self) -> dict[str, Answer]:
        """The latest answer for each file."""
        latest = {file: answer for screen in self.screens for file, answer in screen.answers.items()}
        return {file: answer for file, answer in latest.items() if answer != ""}

    @functools.cached_property
    def model_labelled(self) -> frozenset[str]:
        """The files whose latest answer came from a model, and not from a person."""
        by_model = {file: screen.by_model for screen in self.screens for file in screen.answers}
        return frozenset(file for file in self.answers if by_model[file])

    @property
    def labelling_note(self) -> str:
        """A sentence that says how many answers are model-labelled. Empty if none is."""
        if not (count := len(self.model_labelled)):
            return ""
        total = len(self.answers)
        which = "Its answers are" if count == total else f"Of its {total:,} answers, {count:,} are"
        return f"{which} model-labelled: an AI model looked at the photos, not a person."

    @functools.cached_property
    def looks(self) -> dict[str, list[int]]:
        """How each file looked when it was last answered for."""
        return {file: look for screen in self.screens for file, look in screen.looks.items()}

    def with_files_renamed(self, names: Mapping[str, str]) -> "ChecklistItem":
        """The item with these names for its files, and without the answers for any others."""

        def renamed(by_file: dict[str, Any]) -> dict[str, Any]:
            return {names[file]: value for file, value in by_file.items() if file in names}

        screens = [
            replace(screen, answers=renamed(screen.answers), looks=renamed(screen.looks))
            for screen in self.screens
        ]
        draw = self.draw and replace(self.draw, files=tuple(renamed(dict.fromkeys(self.draw.files))))
        return replace(self, screens=tuple(screen for screen in screens if screen.answers), draw=draw)

    @property
    def is_checked(self) -> bool:
        """Whether enough random photos of this study were answered to pass or fail it."""
        return self.accuracy is not None and self.accuracy.is_enough

    @property
    def is_finding(self) -> bool:
        """Whether it may be stated as a fact. Otherwise it is a suggestion, save where a person said yes."""
        if self.accuracy and (self.accuracy.passes or self.accuracy.fails):
            return self.accuracy.passes
        return self.origin == "shipped" and ITEMS[self.key].is_shown and not self.has_outgrown_tests

    @property
    def is_measure(self) -> bool:
        """Whether the study's sites have its column: a tested item, or anything that the planner works on."""
        return self.is_finding or self.starts_taught or bool(self.digest)

    @property
    def phrase(self) -> str:
        """It reads mid-sentence, as in "the photos show a blank wall"."""
        return ITEMS[self.key].phrase if self.origin == "shipped" else self.words

    @property
    def trust(self) -> str:
        """Its accuracy, and whose answers that rests on if they are not a person's."""
        return f"{self._accuracy_in_words} {self.labelling_note}".strip()

    @property
    def _accuracy_in_words(self) -> str:
        accuracy = self.accuracy
        if accuracy and accuracy.is_census:
            return "Every photo of this study has an answer, so the model decides nothing."
        if accuracy and (accuracy.passes or accuracy.fails):
            found = f" With the answers, it finds {accuracy.recall} of the photos that show it."
            return (
                f"Of {accuracy.checks} random photos that were checked in this study, it flags "
                f"{accuracy.flagged_checks}. By those, it is right in {accuracy.precision} of the photos "
                f"that it flags.{found if accuracy.recall else ''}"
            )
        return ITEMS[self.key].trust if self.is_finding else UNCHECKED

    @property
    def measure(self) -> Measure:
        is_taken = any(m.label == self.label and m.column != self.column for m in CATALOGUE.values())
        label = f"{self.label} (taught)" if is_taken and self.is_finding else self.label
        return finding_measure(
            self.column, label, self.phrase, self.trust, self.kind, is_finding=self.is_finding
        )

    @functools.cached_property
    def digest(self) -> str:
        """Names all that a result may read of it. Empty for a shipped item that was never touched."""
        if self == shipped_items().get(self.key):
            return ""
        meaning = (self.label, self.kind, self.works, self.leaves_out, self.is_temporary)
        read = (*meaning, self.is_finding, self.probe, self.answers)
        labelled = "".join(sorted(self.model_labelled))
        return hashlib.sha256((repr((self.key, read)) + labelled).encode()).hexdigest()[:16]


Checklist = Mapping[str, ChecklistItem]


def digest_of(items: Iterable[ChecklistItem]) -> str:
    """Names these items as they now stand, for a key. Empty if none was touched."""
    return "".join(item.digest for item in items)


@functools.cache
def probes_encoder() -> str:
    """The encoder whose embeddings the probes read."""
    with safe_open(PROBES, framework="numpy") as file:
        return str(file.metadata()["encoder"])


@functools.cache
def shipped_items() -> Checklist:
    """The checklist of a study in which nothing was taught."""
    items = {}
    with safe_open(PROBES, framework="numpy") as file:
        for key, item in ITEMS.items():
            *weights, intercept = file.get_tensor(key).tolist()
            probe = Probe(tuple(weights), intercept, item.threshold)
            items[key] = ChecklistItem(
                key,
                item.label,
                item.phrase,
                "shipped",
                probe,
                probe,
                item.kind,
                is_temporary=key in TEMPORARY,
                starts_taught=item.tested > 0,
            )
    return items


def read_checklist(path: Path) -> Checklist:
    """The shipped items and those in this file, which need not exist, by their keys."""
    return _read_checklist(path, current_digest(path))


@functools.lru_cache(maxsize=8)
def _read_checklist(path: Path, digest: str) -> Checklist:
    try:
        return {**shipped_items(), **items_in(path.read_bytes())}
    except FileNotFoundError:
        return shipped_items()
    except InputError:
        raise
    except ValueError as error:
        raise InputError(
            f"The {path.name} of {path.parent.name} is damaged: restore it, or delete it to start afresh."
        ) from error


def items_in(text: bytes) -> dict[str, ChecklistItem]:
    """The items in a checklist's file. Raises `ValueError` for anything else."""
    try:
        stored = json.loads(text)
        if stored["version"] > VERSION:
            raise InputError("This checklist was saved by a newer StreetSense: upgrade to use it.")
        return {item.key: item for item in map(_item, stored["items"])}
    except (LookupError, TypeError, AttributeError, RecursionError, OverflowError) as error:
        raise ValueError("not a checklist") from error


def checklist_text(items: Iterable[ChecklistItem]) -> str:
    """The file for these items, with a line for each that was touched."""
    lines = [json.dumps(item, default=_as_fields, ensure_ascii=False) for item in items if item.digest]
    return f'{{"version": {VERSION}, "items": [\n' + ",\n".join(lines) + "\n]}\n"


def _as_fields(instance: Any) -> dict[str, Any]:
    """In place of `asdict`, which would copy every weight."""
    return {name: getattr(instance, name) for name in instance.__dataclass_fields__}


def _item(fields: dict[str, Any]) -> ChecklistItem:
    draw = fields["draw"]
    accuracy = fields["accuracy"]
    nested: dict[str, Any] = {
        "prior": _probe(fields["prior"]),
        "probe": _probe(fields["probe"]),
        "works": tuple(fields["works"]),
        "screens": tuple(Screen(**screen) for screen in fields["screens"]),
        "draw": draw and _draw(draw),
        "accuracy": accuracy and _accuracy(**accuracy),
    }
    if fields["origin"] == "shipped" and fields["key"] not in ITEMS:  # Another release shipped it.
        nested["origin"] = "saved"
    item = ChecklistItem(**fields | nested)
    if not (
        all(isinstance(text, str) for text in (item.key, item.label, item.words, *item.works))
        and item.key.replace("_", "").isalnum()
        and all(np.array(look, int).shape == (LOOK_WIDTH,) for look in item.looks.values())
        and item.kind in get_args(Kind)
        and item.origin in get_args(Origin)
        and set(item.answers.values()) <= set(get_args(Answer))
    ):
        raise ValueError("an item has the wrong type")
    return item


def _draw(fields: dict[str, Any]) -> Draw:
    later = tuple(map(_probe, fields.get("later_probes", ())))
    return Draw(
        _probe(fields["probe"]), int(fields["seed"]), int(fields["photos"]), tuple(fields["files"]), later
    )


def _accuracy(
    checks: int, photos: int, flagged_checks: int = 0, **estimates: dict[str, float] | None
) -> Accuracy:
    parsed: dict[str, Any] = {
        name: given and Estimate(**{part: float(number) for part, number in given.items()})
        for name, given in estimates.items()
    }
    return Accuracy(int(checks), int(photos), flagged_checks=int(flagged_checks), **parsed)


def _probe(fields: dict[str, Any]) -> Probe:
    shares = {name: float(weight) for name, weight in fields["shares"].items()}
    weights = tuple(map(float, fields["weights"]))
    probe = Probe(weights, float(fields["intercept"]), float(fields["threshold"]), shares)
    is_finite = np.isfinite([*weights, *shares.values(), probe.intercept]).all()
    if not (is_finite and len(weights) == EMBEDDING_WIDTH and 0 < probe.threshold < 1):
        raise ValueError("a probe is out of shape")
    if not set(shares) <= set(SHARES):
        raise ValueError("a probe reads an unknown class")
    return probe
