"""The options of `streetsense plans` that edit a draft. Those of one command make one step."""

import argparse
from pathlib import Path
from typing import TYPE_CHECKING, Any

from streetsense.commands.plan import percentage
from streetsense.commands.terminal import given, note, progress_bar
from streetsense.errors import InputError
from streetsense.planning.passages import PASSAGES

if TYPE_CHECKING:
    from streetsense.api.drafting import Draft

# Each option's placeholder and help. One with no placeholder is a switch.
_OF_A_SCHEME = {
    "keep": ("", "agree with it, so that solving again leaves it alone"),
    "restore": ("", "bring it back after it was dropped"),
    "drop": ("REASON", "take it out, and say why"),
    "rename": ("TEXT", "its name"),
    "reason": ("TEXT", "why it is in the plan"),
    "delivery": ("TEXT", "what it takes to build it, such as an owner's consent"),
    "grow": ("SEGMENTS", "add these segments, given as ids with commas between"),
    "shrink": ("SEGMENTS", "take these segments out"),
    "split": ("SEGMENTS", "make these segments a new scheme"),
    "merge": ("N", "have scheme N join it"),
    "confirm": ("FINDING", "you checked this finding, such as blank_wall, and it is there"),
    "dismiss": ("FINDING", "this finding is wrong; for a listed place, why it is taken off its list"),
    "add_work": ("TEXT", "a work of the catalogue, or your own words"),
    "remove_work": ("TEXT", "take this work out; with --add-work, swap one for the other"),
    "work": ("TEXT", "the work that --quantity, --unit, --price or --sum changes"),
    "quantity": ("NUMBER", "how much of the work"),
    "unit": ("UNIT", "metre, each or lamp"),
    "measured": ("", "the work's length was measured on site, so it is no longer an allowance"),
    "price": ("AMOUNT", "for one unit of the work"),
    "sum": ("AMOUNT", "a lump sum for the work, or with no work named for the whole scheme"),
}
_NEW_PLACES = {
    "add_street": ("NAME", "the street of this name"),
    "add_segments": ("SEGMENTS", "these segments"),
    "add_reserve": ("N", "place N of --list reserves"),
    "add_look": ("N", "place N of --list look"),
}
_LISTED_PLACES = {
    "look": ("N", "place N of --list look"),
    "reserve_scheme": ("N", "place N of --list reserves"),
    "dismissed": ("N", "place N of --list dismissed"),
}
# For each option that names a listed place, the plan's table and its name after --list.
_LIST_OF = {
    **dict.fromkeys(("add_look", "look"), ("to_look_at", "look")),
    **dict.fromkeys(("add_reserve", "reserve_scheme"), ("reserves", "reserves")),
    "dismissed": ("dismissed", "dismissed"),
}
_OF_THE_DRAFT = {
    "author": ("TEXT", "who the paper is by"),
    "budget": ("SUM", "a budget in money"),
    "length": ("METRES", "a budget in metres of street"),
    "currency": ("CODE", "such as GBP"),
    "fees": ("PERCENT", "of the works"),
    "contingency": ("PERCENT", "of the works"),
    "reserve": ("SUM", "held for the places to look at"),
    "reprice": ("", "take the catalogue's present prices"),
    "costs": ("FILE", "take the prices of this file"),
    "solve": ("", "fill what the kept schemes leave of the budget"),
    "renumber": ("", "close the gaps in the schemes' numbers"),
}
_PASSAGES = {key: ("TEXT", passage.prompt) for key, passage in PASSAGES.items()}
_DETAILS = ("author", "budget", "length", "currency", "fees", "contingency", "reserve")
_TYPES: dict[str, Any] = {"N": int, "METRES": float, "PERCENT": percentage, "FILE": Path}


def add_options(parser: argparse.ArgumentParser) -> None:
    of_a_scheme = parser.add_argument_group("editing one scheme of a draft")
    of_a_scheme.add_argument("--scheme", type=int, metavar="N", help="its number; alone, it lists its works")
    for group, options in (
        (of_a_scheme, _OF_A_SCHEME),
        (parser.add_argument_group("adding a scheme, which the options above then edit"), _NEW_PLACES),
        (parser.add_argument_group("a listed place, to --rename, --dismiss or --restore"), _LISTED_PLACES),
        (parser.add_argument_group("editing the whole draft"), _OF_THE_DRAFT),
        (parser.add_argument_group("your own words for the paper"), _PASSAGES),
    ):
        for name, (placeholder, words) in options.items():
            if placeholder:
                kind: dict[str, Any] = {"metavar": placeholder, "type": _TYPES.get(placeholder, str)}
            else:
                kind = {"action": "store_true", "default": None}
            group.add_argument(_flag(name), help=words, **kind)


def edits_in(arguments: argparse.Namespace) -> dict[str, Any]:
    """The options that were typed and change the draft."""
    return given(arguments, *_NEW_PLACES, *_LISTED_PLACES, *_OF_A_SCHEME, *_OF_THE_DRAFT, *_PASSAGES)


def edits_a_scheme(arguments: argparse.Namespace) -> bool:
    return bool(given(arguments, *_NEW_PLACES, *_LISTED_PLACES, *_OF_A_SCHEME))


def make_edits(draft: "Draft", arguments: argparse.Namespace) -> None:
    """All of them, or none if one is refused."""
    from streetsense.planning.wording import cost_change

    edits = edits_in(arguments)
    lists = given(arguments, "grow", "shrink", "split", "add_segments")
    ids = {name: _segment_ids(draft, text) for name, text in lists.items()}
    arguments = argparse.Namespace(**vars(arguments) | ids)
    number = arguments.scheme
    of_a_scheme = [name for name in edits if name in _OF_A_SCHEME]
    places = [name for name in edits if name in _NEW_PLACES]
    listed = [name for name in edits if name in _LISTED_PLACES]
    if len(places) + len(listed) + (number is not None) > 1:
        raise InputError("One command edits one scheme: give --scheme, or add or name one place.")
    if of_a_scheme and number is None and not places and not listed:
        raise InputError(f"{_flag(of_a_scheme[0])} edits one scheme: say which, such as --scheme 3.")
    words = ", ".join(name.replace("_", " ") for name in edits)
    said = []
    before = draft.plan.details
    with draft.step(words.capitalize() if number is None else f"Scheme {number}: {words}"):
        draft.set_details(**given(arguments, *_DETAILS))
        draft.write(**given(arguments, *_PASSAGES))
        if arguments.reprice or arguments.costs:
            draft.reprice(arguments.costs)
        if places:
            number = _add_place(draft, arguments)
            said.append(f"The new scheme is number {number}.")
        if listed:
            _edit_listed(draft, listed[0], arguments)
        elif of_a_scheme:
            said += _edit_scheme(draft, number, arguments)
        if arguments.solve:
            with progress_bar() as progress:
                draft.solve(progress=progress)
        if arguments.renumber:
            draft.renumber()
            said.clear()
    for sentence in filter(None, [*said, cost_change(before, draft.plan.details)]):
        note(sentence)


def _segment_ids(draft: "Draft", text: str) -> list[str]:
    """With commas or semicolons between. A site's id can hold a comma itself, as 42.3307,-71.0632 does."""
    from streetsense.network.segments import study_network

    known = set(study_network(draft.study).segments["segment"])
    ids = []
    for part in text.split(";"):
        pieces = part.split(",")
        while pieces:
            runs = (count for count in range(len(pieces), 1, -1) if ",".join(pieces[:count]).strip() in known)
            count = next(runs, 1)
            ids.append(",".join(pieces[:count]).strip())
            pieces = pieces[count:]
    return [name for name in ids if name]


def _add_place(draft: "Draft", arguments: argparse.Namespace) -> int:
    segments = arguments.add_segments
    for option, turn in given(arguments, "add_reserve", "add_look").items():
        segments = _listed_segments(draft, option, turn)
    return draft.add_scheme(segments, street=arguments.add_street)


def _listed_segments(draft: "Draft", option: str, turn: int) -> list[str]:
    part, words = _LIST_OF[option]
    places = getattr(draft.plan.details, part).set_index("rank")["segments"]
    if turn not in places.index:
        raise InputError(f"That list has no place {turn}: see it with --list {words}.")
    return list(places[turn])


def _edit_listed(draft: "Draft", option: str, arguments: argparse.Namespace) -> None:
    edits = given(arguments, *_OF_A_SCHEME).keys()
    if option == "dismissed" and (not edits or edits - {"rename", "restore"}):
        raise InputError("A dismissed place takes --rename TEXT or --restore.")
    if option != "dismissed" and (not edits or edits - {"rename", "dismiss"}):
        raise InputError("A listed place takes --rename TEXT or --dismiss REASON. For more, add it first.")
    segments = _listed_segments(draft, option, getattr(arguments, option))
    if arguments.restore:
        draft.restore_place(segments)
    if arguments.rename is not None:
        draft.rename_place(segments, arguments.rename)
    if arguments.dismiss is not None:
        draft.dismiss_place(segments, arguments.dismiss)


def _edit_scheme(draft: "Draft", number: int, arguments: argparse.Namespace) -> list[str]:
    if arguments.drop is not None and (arguments.keep or arguments.restore):
        raise InputError("Keep the scheme or drop it, not both.")
    if arguments.restore:
        draft.restore(number)
    if arguments.keep:
        draft.keep(number)
    verbs: dict[str, Any] = {
        "merge": draft.merge,
        "grow": draft.grow,
        "shrink": draft.shrink,
        "rename": draft.rename,
        "reason": draft.set_reason,
        "delivery": draft.set_delivery,
    }
    for name, value in given(arguments, *verbs).items():
        verbs[name](number, value)
    said = []
    if arguments.split is not None:
        said.append(f"The new scheme is number {draft.split(number, arguments.split)}.")
    if arguments.confirm is not None:
        draft.check_finding(number, arguments.confirm, "confirmed")
    if arguments.dismiss is not None:
        draft.check_finding(number, arguments.dismiss, "dismissed")
    _edit_works(draft, number, arguments)
    if arguments.drop is not None:
        draft.drop(number, arguments.drop)
    return said


def _edit_works(draft: "Draft", number: int, arguments: argparse.Namespace) -> None:
    terms = given(arguments, "quantity", "unit", "price", "measured")
    if arguments.work is not None and arguments.add_work is not None:
        raise InputError("Change a work or add one: use one command for each.")
    if arguments.remove_work is not None and arguments.add_work is not None:
        draft.swap_work(number, arguments.remove_work, arguments.add_work, **terms, lump_sum=arguments.sum)
        return
    if arguments.remove_work is not None:
        draft.remove_work(number, arguments.remove_work)
    if arguments.add_work is not None:
        draft.add_work(number, arguments.add_work, **terms, lump_sum=arguments.sum)
    elif arguments.work is not None:
        if not terms and arguments.sum is None:
            raise InputError("Say what changes in that work: give --quantity, --unit, --price or --sum.")
        draft.change_work(number, arguments.work, **terms, lump_sum=arguments.sum)
    elif terms:
        raise InputError(f"--{next(iter(terms))} belongs to one work: name it with --work or --add-work.")
    elif arguments.sum is not None:
        draft.set_sum(number, arguments.sum)


def _flag(name: str) -> str:
    return f"--{name.replace('_', '-')}"
