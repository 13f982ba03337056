"""The edits that leave a scheme's extent and works as they are."""

from collections.abc import Mapping, Sequence

from streetsense.errors import InputError, check_choice
from streetsense.planning.draft.contents import Contents
from streetsense.planning.draft.extents import read_again, require_free, rows_of_scheme
from streetsense.planning.passages import PASSAGES
from streetsense.planning.photos import MOST_PHOTOS
from streetsense.planning.stored import DROPPED, KEPT
from streetsense.planning.typed import typed_line, typed_words


def keep(draft: Contents, number: int) -> None:
    draft.scheme(number).row["status"] = KEPT


def drop(draft: Contents, number: int, reason: str) -> None:
    """All that was typed of it stays, in case it is restored. Dropping it again changes the reason."""
    row = draft.scheme(number, may_be_dropped=True).row
    row["why_dropped"] = typed_words(reason, "A reason") or row["why_dropped"]
    row["status"] = DROPPED


def restore(draft: Contents, number: int) -> None:
    scheme = draft.scheme(number, may_be_dropped=True)
    if not scheme.is_dropped:
        raise InputError(f"Scheme {number} of {draft.name} was not dropped, so there is nothing to restore.")
    require_free(draft, rows_of_scheme(draft, scheme))
    scheme.row.update(status=KEPT, why_dropped="")


def rename(draft: Contents, number: int, name: str) -> None:
    """An empty name brings back the one that its streets give it. The paper names dropped schemes too."""
    name = typed_line(name, "A scheme's name")
    scheme = draft.scheme(number, may_be_dropped=True)
    if not scheme.is_dropped:
        draft.to_edit(number)
    scheme.row["own_name"] = bool(name)
    if name:
        scheme.row["name"] = name
    else:
        read_again(draft, scheme)


def set_reason(draft: Contents, number: int, reason: str) -> None:
    draft.to_edit(number).row["reason"] = typed_words(reason, "A reason")


def set_delivery(draft: Contents, number: int, notes: str) -> None:
    draft.to_edit(number).row["delivery"] = typed_words(notes, "A scheme's delivery notes")


def write(draft: Contents, passages: Mapping[str, str]) -> None:
    """An empty text takes a passage out."""
    written = dict(draft.facts.get("passages", {}))
    for key, text in passages.items():
        check_choice(key, PASSAGES, "passage")
        read = typed_line if PASSAGES[key].is_one_line else typed_words
        written[key] = read(text, f"The text under “{PASSAGES[key].heading}”")
    draft.facts["passages"] = {key: text for key, text in written.items() if text}


def choose_photos(draft: Contents, number: int, rows: Sequence[int]) -> None:
    chosen = list(dict.fromkeys(int(row) for row in rows))
    if len(chosen) > MOST_PHOTOS:
        raise InputError(f"A scheme's page has room for {MOST_PHOTOS} photos: take one out first.")
    count = len(draft.study.photo_facts) if draft.study.has_photos else 0
    for row in chosen:
        if not 0 <= row < count:
            raise InputError(f"{draft.study.name} has no photo in row {row}: choose one of the scheme's.")
    draft.to_edit(number).row["photos"] = chosen


def renumber(draft: Contents) -> None:
    """Number the schemes from 1 in the order that they have, and the dropped ones after them."""
    in_order = sorted(draft.schemes.values(), key=lambda scheme: (scheme.is_dropped, scheme.number))
    draft.schemes = dict(enumerate(in_order, 1))
    for number, scheme in draft.schemes.items():
        scheme.row["rank"] = number
    draft.facts["last_number"] = len(in_order)
