"""Where a scheme lies, and what follows from that: growing, shrinking, splitting, merging and adding."""

from collections.abc import Sequence
from copy import deepcopy
from dataclasses import asdict
from typing import get_args

import numpy as np

from streetsense.analysis.place_names import street_names
from streetsense.errors import InputError, check_choice
from streetsense.grammar import listed
from streetsense.inspection.findings import problem_labels
from streetsense.inspection.records import Decision
from streetsense.network.spots import Spot, rows_at, rows_named, spot_of
from streetsense.network.stretches import WIDEST_PLACE_METRES
from streetsense.network.walkways import Rows
from streetsense.planning import stored as forms
from streetsense.planning.draft import checks, lines
from streetsense.planning.draft.contents import Contents, Scheme, schemes_in
from streetsense.planning.draft.listed import listed_place
from streetsense.planning.eligibility import with_priced_causes
from streetsense.planning.photos import MOST_PHOTOS
from streetsense.planning.schemes import describe_schemes
from streetsense.planning.stored import EDITED, LUMP_SUM, PLANNER, SCHEME_DEFAULTS, WORK_DEFAULTS, Row
from streetsense.planning.typed import plain_words, typed_line
from streetsense.planning.works import UNEXPLAINED


def grow(draft: Contents, number: int, segments: Sequence[str]) -> None:
    scheme = draft.to_edit(number)
    own = rows_of_scheme(draft, scheme)
    added = np.setdiff1d(_walkable_rows(draft, segments), own)
    require_free(draft, added)
    _reshape(draft, [(scheme, np.union1d(own, added))])


def shrink(draft: Contents, number: int, segments: Sequence[str]) -> None:
    scheme = draft.to_edit(number)
    rest, cut = _parted(draft, scheme, segments, "drop it instead")
    checks.confine(draft, scheme, np.r_[rest, cut], only_seen=True)
    _reshape(draft, [(scheme, rest)])
    draft.facts["trimmed"] = [*draft.facts["trimmed"], asdict(spot_of(draft.network, cut))]


def split(draft: Contents, number: int, segments: Sequence[str]) -> int:
    """These segments become a new scheme. Nothing is paid for twice.

    A sum for the whole scheme is shared by length, and a work whose amount was typed stays with the rest.
    """
    scheme = draft.to_edit(number)
    rest, cut = _parted(draft, scheme, segments, "leave some in it")
    checks.confine(draft, scheme, np.r_[rest, cut], only_seen=True)
    part = deepcopy(scheme)
    staying = [
        line["work"]
        for line in scheme.works
        if line["work"] != LUMP_SUM
        and (lines.is_fixed(line) or (line["origin"] == PLANNER and line["unit"] == "each"))
    ]
    part.works = [line for line in part.works if line["work"] not in staying]
    part.row.update(status=EDITED, own_name=False, photos=[], declined=[*part.row["declined"], *staying])
    if (whole_sum := lines.scheme_sum(scheme)) is not None:
        extents = draft.candidates.rows["extent"].to_numpy()
        moved = float(round(whole_sum * extents[cut].sum() / extents[np.r_[rest, cut]].sum()))
        lines.line_named(part, LUMP_SUM)["lump_sum"] = min(moved, whole_sum)
        lines.line_named(scheme, LUMP_SUM)["lump_sum"] = max(whole_sum - moved, 0.0)
    draft.add(part)
    quantities = {line["work"]: line["quantity"] for line in scheme.works}
    _reshape(draft, [(scheme, rest), (part, cut)])
    lines.share_out(quantities, scheme, part)
    return part.number


def merge(draft: Contents, number: int, other: int) -> None:
    """The other scheme joins this one, with its works, its words and its checks, each where it was made."""
    if number == other:
        raise InputError(f"Scheme {number} cannot be merged with itself: name another.")
    scheme = draft.to_edit(number)
    joining = draft.scheme(other)
    for each in (scheme, joining):
        checks.confine(draft, each, rows_of_scheme(draft, each), only_seen=False)
    row = scheme.row
    theirs = joining.row
    if theirs["own_name"] and not row["own_name"]:
        row.update(name=theirs["name"], own_name=True)
    works = lines.combined([*scheme.works, *joining.works])
    declined = dict.fromkeys([*row["declined"], *theirs["declined"]])
    for line in works:
        if line["work"] in declined:  # One of the two did without it, so it must not spread over both.
            line["held_quantity"] = True
            del declined[line["work"]]
    for text in ("reason", "delivery"):
        row[text] = "\n".join(dict.fromkeys(filter(None, [row[text], theirs[text]])))
    row.update(
        photos=list(dict.fromkeys([*row["photos"], *theirs["photos"]]))[:MOST_PHOTOS],
        part_checks=[*row["part_checks"], *theirs["part_checks"]],
        declined=list(declined),
    )
    rows = np.union1d(rows_of_scheme(draft, scheme), rows_of_scheme(draft, joining))
    del draft.schemes[other]
    _reshape(draft, [(scheme, rows)])
    usual = {line["work"]: line["quantity"] for line in scheme.works}
    for line in works:
        # Two that now adjoin would be taken for one at the next edit.
        is_bought_once = line["unit"] == "each" or line["provisional"]
        if is_bought_once and line["origin"] != PLANNER and line["finding"] != UNEXPLAINED:
            line["held_quantity"] |= line["quantity"] != usual.get(line["work"])
    scheme.works = works
    lines.recost(scheme)


def add_scheme(draft: Contents, segments: Sequence[str] | None, street: str | None, name: str) -> int:
    """A scheme on these segments, or on all that is free of the street with this name."""
    if (segments is None) == (street is None):
        raise InputError("Say where the scheme lies: give its segments or a street's name, but not both.")
    name = typed_line(name, "A scheme's name")
    rows = _walkable_rows(draft, segments) if segments is not None else _street_rows(draft, street or "")
    require_free(draft, rows)
    row = deepcopy(SCHEME_DEFAULTS) | {
        "status": EDITED,
        "origin": PLANNER,
        "name": name,
        "own_name": bool(name),
    }
    scheme = Scheme(row, [], [])
    draft.add(scheme)
    _reshape(draft, [(scheme, rows)])
    if not name and (place := listed_place(draft, scheme.row["segments"])):
        is_taken = any(lines.same_words(other.row["name"], place["name"]) for other in draft.live)
        scheme.row.update(name=place["name"], own_name=place["own_name"] and not is_taken)
    return scheme.number


def refresh(draft: Contents, number: int) -> None:
    """Read a scheme's score and findings afresh."""
    read_again(draft, draft.to_edit(number))


def read_again(draft: Contents, scheme: Scheme) -> None:
    """Describe a scheme, which may be a dropped one, on the extent that it has."""
    _reshape(draft, [(scheme, rows_of_scheme(draft, scheme))])


def take_later_checks(draft: Contents) -> None:
    """Give the schemes the findings that a person has since confirmed on the Map or in a photo.

    A check that was since taken back there goes too. Their other findings and their works stay as they are.
    """
    holder = holders(draft)
    findings = draft.candidates.findings
    checked = set(holder[findings["row"][findings["decision"] == "confirmed"]])
    checked |= {scheme.number for scheme in draft.live if _confirmed(scheme.findings)} & set(holder)
    schemes = [scheme for scheme in draft.live if scheme.number in checked]
    if not schemes:
        return
    described = _described(draft, [(scheme, np.flatnonzero(holder == scheme.number)) for scheme in schemes])
    known = set(problem_labels(draft.study))
    for scheme in schemes:
        fresh = described[scheme.number].findings
        differing = {finding for finding, _ in _confirmed(fresh) ^ _confirmed(scheme.findings)}
        if later := differing & known:
            scheme.findings = [found for found in scheme.findings if found["finding"] not in later]
            scheme.findings += [found for found in fresh if found["finding"] in later]
            labels = (found["label"] for found in scheme.findings if found["counts"])
            scheme.row["findings"] = "; ".join(dict.fromkeys(labels))


def _confirmed(findings: list[Row]) -> set[tuple[str, str]]:
    """Each confirmed finding, with each segment on which it is."""
    confirmed = [found for found in findings if found["decision"] == "confirmed"]
    return {(found["finding"], segment) for found in confirmed for segment in found["segments"]}


def check_finding(draft: Contents, number: int, finding: str, decision: Decision) -> None:
    """Confirm or dismiss a finding in this draft. Its works come or go with it."""
    check_choice(finding, problem_labels(draft.study), "finding")
    check_choice(decision, get_args(Decision), "decision")
    checks.record(draft.to_edit(number), finding, decision)
    refresh(draft, number)


def add_work(draft: Contents, number: int, work: str, terms: lines.Terms) -> None:
    """A work for one of the scheme's findings covers that finding. Any other covers the whole scheme."""
    scheme = draft.to_edit(number)
    line = lines.add_line(draft, scheme, work, terms)
    if not line["own_quantity"] and any(found["finding"] == line["finding"] for found in scheme.findings):
        _work_out(draft, scheme, line)


def change_work(draft: Contents, number: int, work: str, terms: lines.Terms) -> None:
    """A quantity that is cleared goes back to what the findings on the scheme's extent call for."""
    scheme = draft.to_edit(number)
    line = lines.line_named(scheme, work)
    lines.set_terms(draft, scheme, line, terms)
    if terms.get("quantity") is not None and not line["own_quantity"]:
        _work_out(draft, scheme, line)


def _work_out(draft: Contents, scheme: Scheme, line: Row) -> None:
    fresh = _described(draft, [(scheme, rows_of_scheme(draft, scheme))])[scheme.number]
    lines.work_out(scheme, line, fresh.works)


def neighbours(draft: Contents, number: int) -> list[str]:
    """The segments that a scheme could grow by: those that meet it, or lone sites near it."""
    own = rows_of_scheme(draft, draft.scheme(number))
    network = draft.network
    segments = network.segments
    nodes = segments[["start", "end"]].to_numpy()
    is_beside = np.isin(nodes, nodes[own[~network.is_lone[own]]]).any(axis=1) & ~network.is_lone
    middles = draft.candidates.middles
    for row in own:
        is_near = np.hypot(*(middles - middles[row]).T) <= WIDEST_PLACE_METRES
        is_beside |= is_near & (network.is_lone | network.is_lone[row])
    return list(segments["segment"][is_beside & segments["walkable"] & (holders(draft) == 0)])


def holders(draft: Contents) -> Rows:
    """For each segment of the streets as they are now, the number of its scheme, or 0.

    After the streets were replaced, one segment may lie along two schemes. It is then the first one's.
    """
    number = np.zeros(len(draft.network.segments), np.intp)
    schemes = draft.live[::-1]
    for scheme, rows in zip(schemes, rows_at(draft.study, draft.network, spots_of(schemes)), strict=True):
        number[rows] = scheme.number
    return number


def spots_of(schemes: Sequence[Scheme]) -> list[Spot]:
    return [Spot(scheme.row["segments"], scheme.row["geometry"]) for scheme in schemes]


def rows_of_scheme(draft: Contents, scheme: Scheme) -> Rows:
    if scheme.is_dropped:
        return rows_at(draft.study, draft.network, spots_of([scheme]))[0]
    return np.flatnonzero(holders(draft) == scheme.number)


def require_free(draft: Contents, rows: Rows) -> None:
    if taken := sorted(set(holders(draft)[rows].tolist()) - {0}):
        raise InputError(
            f"That takes in street of scheme {listed(taken)}, and a segment can be in one scheme only: "
            "merge with that scheme, or shrink or drop it first."
        )


def _walkable_rows(draft: Contents, segments: Sequence[str]) -> Rows:
    rows = rows_named(draft.network, segments)
    if not draft.network.segments["walkable"].iloc[rows].all():
        raise InputError("That street is closed to people on foot, so it cannot be in a plan.")
    return rows


def _street_rows(draft: Contents, name: str) -> Rows:
    segments = draft.network.segments
    # Streets of one name in two parts of town go by names that tell them apart.
    names = street_names(draft.study, draft.network)
    streets = [number for number, each in enumerate(names) if each and lines.same_words(each, name)]
    if not streets:
        is_namesake = segments["name"].str.casefold() == plain_words(name)
        streets = [] if not name.strip() else sorted(set(segments["street"][is_namesake]) - {-1})
    if len(streets) > 1:
        choices = listed(names[number] for number in streets)
        raise InputError(f"{draft.study.name} has several streets called {name!r}: choose from {choices}.")
    rows = np.flatnonzero(segments["street"].isin(streets) & segments["walkable"])
    if not len(rows):
        raise InputError(
            f"{draft.study.name} has no street for people on foot called {name[:60]!r}: check the spelling, "
            "or give the segments."
        )
    free = rows[holders(draft)[rows] == 0]
    return free if len(free) else rows


def _parted(draft: Contents, scheme: Scheme, segments: Sequence[str], remedy: str) -> tuple[Rows, Rows]:
    """The rows that stay in a scheme, and those of these segments."""
    own = rows_of_scheme(draft, scheme)
    cut = rows_named(draft.network, segments)
    if len(strangers := np.setdiff1d(cut, own)):
        stranger = draft.network.segments["segment"].iloc[strangers[0]]
        raise InputError(f"Segment {stranger} is not in scheme {scheme.number}: choose among its own.")
    if len(cut) == len(own):
        raise InputError(f"That is the whole of scheme {scheme.number}: {remedy}.")
    return np.setdiff1d(own, cut), cut


def _reshape(draft: Contents, extents: list[tuple[Scheme, Rows]]) -> None:
    """Describe schemes on these rows, and keep what the planner has said of them."""
    described = _described(draft, extents)
    for scheme, _ in extents:
        fresh = described[scheme.number]
        own_name = {"name": scheme.row["name"]} if scheme.row["own_name"] else {}
        scheme.row |= fresh.row | own_name
        scheme.findings = fresh.findings
        lines.follow(scheme, fresh.works)


def _described(draft: Contents, extents: list[tuple[Scheme, Rows]]) -> dict[int, Scheme]:
    """By number, the schemes that the solver would make of these rows, given the planner's checks."""
    candidates = draft.candidates
    if draft.budget.is_money:
        candidates = with_priced_causes(candidates, draft.catalogue)
    rank = np.zeros(len(candidates.rows), np.intp)
    for scheme, rows in extents:
        if not len(rows):
            raise InputError(
                f"The study's streets no longer run along scheme {scheme.number}: add segments to it, or "
                "drop it."
            )
        rank[rows] = scheme.number
        candidates = checks.applied(candidates, scheme, rows)
        if scheme.row["origin"] == PLANNER:  # It was added for the cause that the planner saw.
            candidates = checks.with_commonplace_outweighed(candidates, rows, draft.catalogue)
    tables = describe_schemes(candidates, rank, draft.catalogue, draft.budget)
    described = schemes_in({part: forms.stored_table(table) for part, table in vars(tables).items()})
    for scheme in described.values():
        scheme.works = [WORK_DEFAULTS | line for line in scheme.works]
    return described
