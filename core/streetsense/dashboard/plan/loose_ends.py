"""What a committee would ask about a draft, with links to where each is put right."""

from html import escape

import pandas as pd
import streamlit as st

from streetsense.dashboard.maps.lines import network_of
from streetsense.dashboard.plan.desk import Desk
from streetsense.dashboard.plan.plan_maps import is_nameless
from streetsense.dashboard.shell.address import address_of
from streetsense.dashboard.shell.links import anchor
from streetsense.estimation import verdicts
from streetsense.grammar import counted, in_words
from streetsense.planning.naming import is_named
from streetsense.planning.passages import DELIVERY
from streetsense.planning.photos import photo_counts
from streetsense.planning.stored import KEPT
from streetsense.planning.works import UNEXPLAINED

_MOST_LINKED = 20


def show_loose_ends(desk: Desk) -> None:
    lines = [*_of_the_plan(desk), *_of_schemes(desk), *_of_the_lists(desk)]
    if lines:
        items = "".join(f"<li>{line}</li>" for line in lines)
        st.html(f'<div class="ss-table"><strong>Loose ends</strong><ul style="margin:0">{items}</ul></div>')
    elif len(desk.plan.schemes):
        st.success("You have kept every scheme, checked its findings and given your reason.")


def _of_the_plan(desk: Desk) -> list[str]:
    plan = desk.plan
    lines = []
    if plan.totals.left < 0:
        lines.append(f"<strong>{escape(plan.totals.why_left)}</strong>")
    if plan.budget.is_money and not plan.budget.currency:
        budget = anchor("Budget", address_of("plan", step="budget"))
        lines.append(f"The sums have no currency: choose one under {budget}.")
    said = {
        "a name of your own": not desk.is_unnamed,
        "an author": bool(plan.author),
        "a place": "place" in plan.passages,
        "a word on delivery": not plan.passages.keys().isdisjoint(DELIVERY),
    }
    if lacking := [words for words, is_said in said.items() if not is_said]:
        lines.append(f"The paper still lacks {in_words(lacking)}.")
    return lines


def _of_the_lists(desk: Desk) -> list[str]:
    """The paper prints these places by name, beside the schemes."""
    plan = desk.plan
    lists = [
        (plan.to_look_at, "to look at", address_of("plan", step="places", places="look")),
        (plan.reserves, "in reserve", address_of("plan", step="places", places="reserves")),
        (plan.dropped, "that you dropped", address_of("plan", step="overview")),
        (plan.dismissed, "that you dismissed", address_of("plan", step="places", places="look")),
    ]
    links = [
        anchor(f"{counted(count, 'place')} {kind}", address)
        for places, kind, address in lists
        if len(places) and (count := int(_gives_no_street(desk, places).sum()))
    ]
    return [f"Listed with a name that gives no street: {in_words(links)}."] if links else []


def _gives_no_street(desk: Desk, places: pd.DataFrame) -> pd.Series:
    """Whether each place is only described, as "Street in the north of the area" is."""
    is_described = ~places["name"].map(is_named).astype(bool)
    return ~places["own_name"].astype(bool) & (is_described | is_nameless(desk.study))


def _of_schemes(desk: Desk) -> list[str]:
    plan = desk.plan
    schemes = plan.schemes.set_index("rank")
    findings = plan.findings
    unchecked = findings["rank"][findings["counts"] & (findings["decision"] == "unchecked")]
    works = plan.works[plan.works["finding"] != UNEXPLAINED]
    is_priced = plan.budget.is_money or works["cost"].notna().any()
    each = schemes.index.to_series()
    is_seen_once = (schemes["evidence"] == verdicts.ONE_OUTING) & desk.study.has_photos
    photos = pd.Series(photo_counts(desk.study, network_of(desk.study), plan.schemes), schemes.index)
    ends = {
        "Not yet kept or dropped": schemes["status"] != KEPT,
        "With a finding that you have not checked": each.isin(unchecked),
        "Seen on one outing only, so worth photographing again": is_seen_once & (photos != 1),
        "Seen in one photo only, so worth a visit": photos == 1,
        "With a length still to be measured": each.isin(works["rank"][works["provisional"].astype(bool)]),
        "With a name that gives no street": _gives_no_street(desk, schemes),
        "With no work yet": ~each.isin(works["rank"]),
        "With a finding that you confirmed, but no work for it": each.isin(_unanswered(findings, works)),
        "With a work that has no cost": each.isin(works["rank"][works["cost"].isna()]) & is_priced,
        "Without your reason": schemes["reason"] == "",
    }
    return [
        f"{words}: {_links(schemes.index[is_so].tolist())}." for words, is_so in ends.items() if is_so.any()
    ]


def _unanswered(findings: pd.DataFrame, works: pd.DataFrame) -> set[int]:
    """The schemes whose works pass over a confirmed finding. A work in the planner's words may answer any."""
    answered = set(zip(works["rank"], works["finding"], strict=True))
    confirmed = findings[(findings["decision"] == "confirmed") & findings["rank"].isin(works["rank"])]
    return {
        rank
        for rank, finding in zip(confirmed["rank"], confirmed["finding"], strict=True)
        if answered.isdisjoint({(rank, finding), (rank, "")})
    }


def _links(ranks: list[int]) -> str:
    links = [
        anchor(rank, address_of("plan", step="scheme", scheme=rank, pane=None))
        for rank in ranks[:_MOST_LINKED]
    ]
    more = f" and {len(ranks) - len(links)} more" if len(ranks) > len(links) else ""
    return f"{'scheme' if len(ranks) == 1 else 'schemes'} {', '.join(links)}{more}"
