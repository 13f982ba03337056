"""Naming and dismissing the places on a draft's two lists: those to look at, and the reserve schemes."""

from collections.abc import Sequence
from dataclasses import asdict

from streetsense.errors import InputError
from streetsense.network.spots import Spot, rows_at
from streetsense.planning.draft.contents import Contents
from streetsense.planning.stored import DISMISSED, LISTS, SHORTLISTS, Row
from streetsense.planning.typed import plain_words, typed_line, typed_words


def rename(draft: Contents, segments: Sequence[str], name: str) -> None:
    """An empty name brings back the one that its streets give it."""
    name = typed_line(name, "A place's name")
    _, place = _find(draft, segments, LISTS)
    for earlier in _names(draft):
        if place["own_name"] and earlier["name"] == place["name"]:
            draft.facts["named"] = [named for named in _names(draft) if named is not earlier]
            place.update(name=earlier["usual_name"], own_name=False)
    if not name:
        return
    others = [row for row in [*_shown(draft), *draft.lists[DISMISSED]] if row is not place]
    if any(plain_words(row["name"]) == plain_words(name) for row in others):
        raise InputError(f"Another place of {draft.name} is called {name[:60]!r}: choose another name.")
    named = {"name": name, "usual_name": place["name"], "spot": asdict(_spot(place))}
    draft.facts["named"] = [*(other for other in _names(draft) if other["name"] != name), named]
    place.update(name=name, own_name=True)


def dismiss(draft: Contents, segments: Sequence[str], reason: str) -> None:
    """All that is known of it moves to the dismissed places, in case it is brought back."""
    part, place = _find(draft, segments, SHORTLISTS)
    why = {"reason": typed_words(reason, "A reason"), "list": part, "turn": place["rank"]}
    draft.lists[part].remove(place)
    draft.lists[DISMISSED].append(place | why | {"rank": _next_turn(draft.lists[DISMISSED])})


def restore(draft: Contents, segments: Sequence[str]) -> None:
    """It has its old turn in its list, unless solving again has given that to another."""
    _, place = _find(draft, segments, [DISMISSED])
    draft.lists[DISMISSED].remove(place)
    places = draft.lists[place["list"]]
    is_free = all(other["rank"] != place["turn"] for other in places)
    columns = [*draft.facts[place["list"]]["columns"], "own_name"]
    turn = int(place["turn"]) if is_free else _next_turn(places)
    places.append({column: place.get(column) for column in columns} | {"rank": turn})
    places.sort(key=lambda place: place["rank"])


def dismissed_spots(draft: Contents) -> list[Spot]:
    return [_spot(place) for place in draft.lists[DISMISSED]]


def listed_place(draft: Contents, segments: Sequence[str]) -> Row | None:
    """The place on these very segments, if any list has it."""
    places = (place for places in draft.lists.values() for place in places)
    return next((place for place in places if set(place["segments"]) == set(segments)), None)


def name_again(draft: Contents, fresh: list[Row]) -> None:
    """After solving, give each of the planner's names to that `fresh` place which holds most of its street.

    A reserve scheme that is now proposed takes its name along.
    """
    names = _names(draft)
    ids = draft.network.segments["segment"].to_numpy(object)
    extents = rows_at(draft.study, draft.network, [Spot(**named["spot"]) for named in names])
    taken = {plain_words(row["name"]) for row in _shown(draft) if row["own_name"]}
    for named, rows in zip(names, extents, strict=True):
        own = set(ids[rows])
        holders = (
            place
            for place in fresh
            if not place["own_name"] and 2 * len(own.intersection(place["segments"])) >= len(own) > 0
        )
        if plain_words(named["name"]) not in taken and (place := next(holders, None)):
            place.update(name=named["name"], own_name=True)


def _names(draft: Contents) -> list[Row]:
    """Each `name` that was given to a listed place, with its `spot`. They outlast the lists."""
    return list(draft.facts.get("named", ()))


def _shown(draft: Contents) -> list[Row]:
    """The schemes, and the listed places that have not become schemes."""
    taken = {segment for scheme in draft.schemes.values() for segment in scheme.row["segments"]}
    places = [place for part in SHORTLISTS for place in draft.lists[part]]
    free = [place for place in places if taken.isdisjoint(place["segments"])]
    return [*(scheme.row for scheme in draft.live), *free]


def _find(draft: Contents, segments: Sequence[str], parts: Sequence[str]) -> tuple[str, Row]:
    for part in parts:
        for place in draft.lists[part]:
            if set(place["segments"]) == set(segments):
                return part, place
    kind = "dismissed place" if list(parts) == [DISMISSED] else "place to look at or reserve scheme"
    raise InputError(f"{draft.name} has no {kind} on those segments: take them from its list as it is now.")


def _spot(place: Row) -> Spot:
    return Spot(place["segments"], place["geometry"])


def _next_turn(places: list[Row]) -> int:
    return int(max((place["rank"] for place in places), default=0)) + 1
