"""Starting, describing and removing the items of a study's checklist."""

import unicodedata
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import get_args

import numpy as np
import pandas as pd

from streetsense.errors import InputError, check_choice
from streetsense.grammar import listed
from streetsense.measures.findings import FINDINGS, RESERVED_KEYS
from streetsense.study import schema
from streetsense.study.audit import log_odds, probabilities
from streetsense.study.checklist import (
    Checklist,
    ChecklistItem,
    Kind,
    Probe,
    checklist_text,
    shipped_items,
)
from streetsense.study.rewriting import rewriting
from streetsense.study.store import Study
from streetsense.system.progress import Progress, silent
from streetsense.teaching.checking import measure_item
from streetsense.teaching.fitting import Outcomes, features, fit_probe, with_class, words_probe
from streetsense.teaching.pool import Pool, pool_of
from streetsense.teaching.words import checked_words, class_meant, classes_named, text_direction

# A name becomes a column, and a label in legends and tables.
LONGEST_NAME = 60
# Every item is read for every photo whenever the study is opened.
MOST_ITEMS = 200
# In a small study, one confirmation may double a shipped finding's few flags. This many new ones prove
# nothing.
_FEW_NEW_FLAGS = 5


def item_key(name: str) -> str:
    """The key of the item with this name: "Security fence" and "security-fence" give "security_fence"."""
    key = "_".join("".join(map(_in_key, unicodedata.normalize("NFKC", name).casefold())).split())
    return f"{key}_in_photos" if key in RESERVED_KEYS else key


def _in_key(character: str) -> str:
    """Vowel signs and tone marks are no letters, but tell Hindi or Thai words apart: their codes are kept."""
    if unicodedata.category(character).startswith("M"):
        return f"{ord(character):x}"
    return character if character.isalnum() else " "


def latest_checklist(study: Study) -> Checklist:
    """The checklist as it is stored now. `study.checklist` is as it was when the study first read it."""
    return (pool_of(study).study if study.has_findings else study).latest_checklist()


def find_item(checklist: Checklist, name: str) -> ChecklistItem | None:
    """The item with this key or label, in any case or spacing."""
    key = item_key(name)
    return checklist.get(key) or next((i for i in checklist.values() if item_key(i.label) == key), None)


def item_named(checklist: Checklist, name: str) -> ChecklistItem:
    """As `find_item`, but refuses in words."""
    if item := find_item(checklist, name):
        return item
    own_first = sorted(checklist, key=lambda key: checklist[key].origin == "shipped")
    raise InputError(
        f"There is no item called {name!r}: choose one of {listed(own_first)}, or start it from a few words.",
        option="words",
    )


@contextmanager
def editing(study: Study) -> Iterator[dict[str, ChecklistItem]]:
    """Yield the latest checklist, and store it if the block succeeds."""
    with rewriting(study, schema.CHECKLIST) as draft:
        checklist = dict(latest_checklist(study))
        yield checklist
        if len(checklist) > MOST_ITEMS:
            raise InputError(f"A checklist holds up to {MOST_ITEMS} items: remove some first.")
        draft.write_text(checklist_text(checklist.values()), "utf-8")


def start_item(
    study: Study, name: str, words: str | None = None, *, progress: Progress = silent
) -> ChecklistItem:
    """Put an item on the checklist, from a few words of English: by default its name.

    An item that is there already keeps its answers. If `words` are given it starts from them afresh, unless
    it was taught before it came here, which words would only undo. `progress` follows a first download.
    """
    pool = pool_of(study)
    label = _checked_label(name)
    known = find_item(latest_checklist(study), name)
    if known and (words is None or known.starts_taught or checked_words(words) == known.words):
        return known
    words = checked_words(label if words is None else words)
    prior = prior_from_words(pool, words, progress=progress)
    with editing(study) as checklist:
        item = find_item(checklist, name) or ChecklistItem(
            item_key(name), label, words, "words", prior, prior
        )
        checklist[item.key] = item = refitted(pool, replace(item, words=words, prior=prior))
    return item


def prior_from_words(pool: Pool, words: str, *, progress: Progress = silent) -> Probe:
    """What these words alone say of the pool's photos."""
    probe = words_probe(text_direction(words, progress=progress), pool.readings(pool.sample)[0])
    column = class_meant(words)
    return with_class(probe, pool.space, column) if column else probe


def describe_item(
    study: Study,
    name: str,
    *,
    label: str | None = None,
    kind: Kind | None = None,
    works: Sequence[str] | None = None,
    leaves_out: bool | None = None,
    temporary: bool | None = None,
) -> ChecklistItem:
    """Change what an item is called or means. What is not given stays, and so does its key."""
    with editing(study) as checklist:
        item = item_named(checklist, name)
        if label is not None:
            if find_item(checklist, label) not in (None, item):
                raise InputError(f"Another item is called {label!r}: choose another name.")
            item = replace(item, label=_checked_label(label))
        if kind is not None:
            check_choice(kind, get_args(Kind), "kind of item")
            item = replace(item, kind=kind)
        if works is not None:
            item = replace(item, works=tuple(dict.fromkeys([works] if isinstance(works, str) else works)))
        if leaves_out is not None:
            item = replace(item, leaves_out=bool(leaves_out))
        if temporary is not None:
            item = replace(item, is_temporary=bool(temporary))
        checklist[item.key] = item
    return item


def remove_item(study: Study, name: str) -> None:
    """Forget an item and its answers. A shipped one goes back to how it was shipped."""
    with editing(study) as checklist:
        item = item_named(checklist, name)
        del checklist[item.key]
        if item.key in shipped_items():
            checklist[item.key] = shipped_items()[item.key]


def refitted(pool: Pool, item: ChecklistItem) -> ChecklistItem:
    """The item with the probe that its answers give, and what its checks say of that probe."""
    item = replace(item, probe=taught_probe(pool, item, pool.lessons(item)))
    return replace(
        item, accuracy=measure_item(pool, item), has_outgrown_tests=_has_outgrown_tests(pool, item)
    )


def _has_outgrown_tests(pool: Pool, item: ChecklistItem) -> bool:
    """Whether a shipped finding flags more new, unanswered photos than its tested probe flags in all."""
    if item.origin != "shipped" or item.key not in FINDINGS:
        return False
    odds = log_odds([shipped_items()[item.key].probe, item.probe], *pool.readings(pool.sample))
    was_flagged, is_flagged = (probabilities(odds) >= item.probe.threshold).T
    is_new = is_flagged & ~was_flagged & ~np.isin(pool.sample, pool.answers(item).index)
    return bool(is_new.sum() > max(was_flagged.sum(), _FEW_NEW_FLAGS))


def taught_probe(pool: Pool, item: ChecklistItem, lessons: pd.Series) -> Probe:
    """The probe that the item's prior and these of its `lessons` give."""
    if lessons.empty:
        return item.prior
    rows = lessons.index.to_numpy()
    is_shown = lessons.to_numpy(bool)
    return fit_probe(
        item.prior,
        pool.space,
        features(*pool.readings(rows)),
        Outcomes(is_shown, pool.observation_weights(rows, is_shown)),
        named_classes=classes_named(item.words),
        starts_taught=item.starts_taught,
    )


def _checked_label(name: str) -> str:
    label = " ".join(name.replace("_", " ").split())
    if not item_key(label) or len(label) > LONGEST_NAME or not label.isprintable():
        raise InputError(
            f"{name[:LONGEST_NAME]!r} cannot name an item: use up to {LONGEST_NAME} characters, with a "
            "letter or digit among them."
        )
    return label[0].upper() + label[1:]
