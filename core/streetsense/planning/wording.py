"""A plan in words, for the page and the report. None of them promises that a score will rise."""

import math
import re
from typing import Any

from streetsense.estimation.wording import verdict_sentence
from streetsense.grammar import counted, listed
from streetsense.measures import Measure
from streetsense.measures.amounts import metres, money, people, quantity
from streetsense.network.residents import residents_near
from streetsense.network.segments import study_network
from streetsense.planning.plans import Plan
from streetsense.planning.stored import LUMP_SUM, PLANNER
from streetsense.study.store import Study

_MOST_NAMED = 3
MEASURED = "measured on site"
# In a work's description, a sentence that begins so is a note for officers.
_OFFICERS_NOTE = "Check "
_BETWEEN_SENTENCES = re.compile(r"(?<=[.!?])\s+")
METHOD = (
    "A street's need is how far it scores below the study's typical street, times its length and how busy it "
    "is. A plan takes in as much need as its budget allows, and never buys a typical street. Money goes only "
    "to clearly poor places with a known cause, and the worst count most. A finding that only a model saw is "
    "a cause if it will last, shows in several photos and lies at a very poor place; confirm any other to "
    "have it bought. Scores say how a street looks by day: they do not measure crime, nor show what works "
    "would change."
)


def plan_in_lines(plan: Plan) -> list[str]:
    """The summary, then the sums, the districts and the two lists, for a terminal."""
    budget = plan.budget
    lines = [plan.summary]
    sums = plan.totals.lines
    has_extras = budget.fees or budget.contingency or budget.reserve
    if has_extras and plan.schemes["cost"].notna().any():
        lines.append(" ".join(f"{label}: {budget.money(amount)}." for label, amount in sums))
    if len(districts := plan.by_district):
        spent = districts["district"] + " " + districts["amount"].map(budget.format)
        lines.append(f"By district: {'; '.join(spent)}.")
    for title, places in (("To look at", plan.to_look_at), ("Reserve schemes", plan.reserves)):
        if len(places):
            more = f"; and {len(places) - _MOST_NAMED} more" if len(places) > _MOST_NAMED else ""
            lines.append(f"{title}: {'; '.join(places['name'][:_MOST_NAMED])}{more}.")
    return lines


def scheme_sentence(study: Study, plan: Plan, scheme: Any) -> str:
    """Where a scheme is and how it scores. `scheme` is a row of `plan.schemes`."""
    length = "" if math.isnan(scheme.length_m) else metres(scheme.length_m)
    parts = []
    if scheme.district:
        parts.append(f"{length} in {scheme.district}." if length else f"In {scheme.district}.")
    elif length:
        parts.append(f"{length}.")
    parts.append(score_sentence(plan.goal.measure(study), plan, scheme))
    if scheme.pinned:
        parts.append("It is pinned.")
    if scheme.built:
        parts.append(f"It was built by {scheme.built}.")
    return " ".join(parts)


def people_sentences(study: Study, scheme: Any) -> list[str]:
    """Who walks along a scheme and who lives near it, as far as that is known."""
    sentences = []
    if scheme.people >= 1:
        sentences.append(f"By the model, about {people(scheme.people)} people walk here.")
    elif scheme.walkers:
        sentences.append(f"For walkers it is {scheme.walkers}, by a model that has no counts.")
    if residents := residents_sentence(study, scheme):
        sentences.append(residents)
    return sentences


def residents_sentence(study: Study, scheme: Any) -> str:
    """Who lives within a walk of a scheme, or "" if no population layer says."""
    network = study_network(study)
    rows = network.segments.index[network.segments["segment"].isin(scheme.segments)]
    residents = residents_near(study, rows, network=network)
    return residents.sentence if residents else ""


def score_sentence(measure: Measure, plan: Plan, scheme: Any) -> str:
    """A scheme's estimate with its range and verdict, in the words that the Map uses."""
    if math.isnan(scheme.score):
        return "It has no score."
    score = measure.format(scheme.score)
    low, high = range_ends(measure, plan, scheme)
    return (
        f"On {measure.label} it scores {score} (80% range {low} to {high}), against "
        f"{measure.format(plan.typical)} on the typical street. "
        f"{verdict_sentence(scheme.standing, scheme.evidence, measure)}"
    )


def range_ends(measure: Measure, plan: Plan, scheme: Any) -> list[str]:
    """The ends of a scheme's range. One that rounds to the typical score says which side of that it is on.

    The verdict turns on that side, so without it two ranges that print alike could have different verdicts.
    """
    ends = []
    for end in (scheme.low, scheme.high):
        is_hidden = end != plan.typical and measure.format(end) == measure.format(plan.typical)
        side = "just under " if end < plan.typical else "just over "
        ends.append((side if is_hidden else "") + measure.format(end))
    return ends


def what_it_is(description: str) -> str:
    """A work's description without its notes for officers."""
    sentences = _BETWEEN_SENTENCES.split(description.strip())
    return " ".join(sentence for sentence in sentences if not sentence.startswith(_OFFICERS_NOTE))


def work_sentence(plan: Plan, work: Any) -> str:
    """A row of `plan.works`, with its quantity and any cost."""
    currency = plan.budget.currency
    if work.work == LUMP_SUM:
        return f"{work.work}: {money(work.cost, currency)}."
    if math.isnan(work.quantity):
        return f"{work.work}: the length is to be measured."
    cost = "" if math.isnan(work.cost) else f", costing {money(work.cost, currency)}"
    if work.included:
        cost = ", within the lump sum"
    basis = f" ({words})" if (words := quantity_basis(plan, work)) else ""
    return f"{work.work}: {quantity(work.quantity, work.unit)}{basis}{cost}."


def quantity_basis(plan: Plan, work: Any) -> str:
    """What a work's quantity rests on, or "" if it was worked out from the map and the findings.

    With no street line, a length stops being an allowance only when the planner says that it was measured.
    """
    if work.own_quantity and work.provisional:
        return "the planner's allowance"
    if work.own_quantity:
        has_street_line = plan.schemes["length_m"][plan.schemes["rank"] == work.rank].notna().all()
        return "the planner's figure" if has_street_line or work.unit == "each" else MEASURED
    return "an allowance" if work.provisional else ""


def cost_change(before: Plan, after: Plan) -> str:
    """What an edit did to the sums, with the old and the new. Empty if it changed none."""
    show = after.budget.money
    costs = [plan.schemes.set_index("rank")["cost"].fillna(0) for plan in (before, after)]
    old, new = costs[0].align(costs[1], join="inner")
    is_renumbered = before.totals.works == after.totals.works and sorted(costs[0]) == sorted(costs[1])
    changed = [] if is_renumbered else old.index[old != new]
    sentences = [
        f"Scheme {rank} went from {show(old[rank])} to {show(new[rank])}." for rank in changed[:_MOST_NAMED]
    ]
    if len(changed) > _MOST_NAMED:
        sentences = [f"The costs of {len(changed)} schemes changed."]
    if before.totals.total != after.totals.total:
        sentences.append(f"The total went from {show(before.totals.total)} to {show(after.totals.total)}.")
    return " ".join(sentences)


def schemes_added(before: Plan, after: Plan) -> str:
    """The scheme that the planner has just added, with its works. Empty for any other edit."""
    new = after.schemes[~after.schemes["rank"].isin(before.schemes["rank"])]
    if len(after.schemes) != len(before.schemes) + 1 or list(new["origin"]) != [PLANNER]:
        return ""
    return f"Added scheme {new['rank'].item()}: {new['works'].item() or 'no works yet'}."


def schemes_change(before: Plan, after: Plan) -> str:
    """What solving a draft again did to its schemes and to its list of places to look at."""
    old, new = (set(plan.schemes["rank"]) for plan in (before, after))
    changes = [
        f"{verb} {'scheme' if len(ranks) == 1 else 'schemes'} {listed(sorted(ranks))}"
        for verb, ranks in (("added", new - old), ("took out", old - new))
        if ranks
    ]
    sentence = f"Solving again {' and '.join(changes) or 'found no other scheme'}."
    known = set(before.to_look_at["segments"].explode())
    joined = sum(known.isdisjoint(segments) for segments in after.to_look_at["segments"])
    return f"{sentence} {counted(joined, 'place')} joined the list to look at." if joined else sentence


def budgets_sentence(plan: Plan) -> str:
    """What half and twice the budget would take in."""
    shares = plan.budgets.set_index("budget")["share"]
    others = [
        f"{words} about {shares[plan.budget.amount * factor]:.0%}"
        for factor, words in ((0.5, "half of it"), (2, "twice as much"))
        if plan.budget.amount * factor in shares.index
    ]
    rest = f"; {', and '.join(others)}" if others else ""
    return f"This budget takes in {plan.share:.0%} of the problem{rest}."
