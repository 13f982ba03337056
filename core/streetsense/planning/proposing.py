"""The first draft of a plan: the schemes that take in the most need within a budget."""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from streetsense.analysis.candidates import (
    SHORTEST_METRES,
    Candidates,
    amount_of,
    find_candidates,
    passed_over_notes,
)
from streetsense.analysis.goals import Goal, directed
from streetsense.errors import InputError
from streetsense.grammar import listed
from streetsense.inspection.mapped import LAMP_GAP
from streetsense.network.lamps import SPACING_NOT_BRIGHTNESS
from streetsense.perception.credit import rater_remarks
from streetsense.perception.whose_view import study_viewpoint
from streetsense.planning.allocation import Allocation, other_budgets, selection_frequency
from streetsense.planning.blocks import candidate_blocks, worth_by_the_metre, worth_in_money
from streetsense.planning.eligibility import (
    POOR,
    Mask,
    first_of_place,
    has_telling_cause,
    is_poor_enough,
    pinned_segments,
    poorness,
    with_like_neighbours_joined,
    with_priced_causes,
)
from streetsense.planning.plans import Budget, Plan
from streetsense.planning.quantities import PROVISIONAL_METRES, segment_works
from streetsense.planning.schemes import cost_of_schemes, scheme_ranks
from streetsense.planning.shortlists import with_shortlists, without_scraps
from streetsense.planning.solver import SLACK, UNPROVEN, best_choice
from streetsense.planning.works import UNEXPLAINED, study_works
from streetsense.study.store import Study
from streetsense.system.progress import Progress, part_of, silent


def make_plan(
    study: Study,
    goal: Goal,
    budget: Budget,
    *,
    works: pd.DataFrame | None = None,
    fixed: pd.DataFrame | None = None,
    barred: Sequence[str] = (),
    progress: Progress = silent,
) -> Plan:
    """Choose schemes, keeping to the planner's pins, exclusions and checks. Nothing is saved.

    `works` is a catalogue to use in place of the study's own. `fixed` are schemes of a plan, which are paid
    for first, and `barred` the ids of segments to leave alone. The result has only the new schemes.
    """
    goal = directed(study, goal)
    catalogue = study_works(study) if works is None else works
    _check_budget(budget, catalogue)
    candidates = find_candidates(study, goal, progress=part_of(progress, 0, 0.8))
    if budget.is_money:
        candidates = with_priced_causes(candidates, catalogue)
    progress(0.8, "Choosing schemes")
    rows = candidates.rows
    is_fixed = rows["segment"].isin([] if fixed is None else fixed["segments"].explode()).to_numpy()
    is_free = ~is_fixed & ~(rows["segment"].isin(barred) | rows["is_built"]).to_numpy()
    standing = poorness(candidates)
    is_poor = (standing["gap"] >= POOR).to_numpy()
    pinned = pinned_segments(candidates, is_poor) & is_free
    is_open = ((rows["choice"] == "open") & rows["is_seen"]).to_numpy() & is_free & ~pinned

    place = first_of_place(candidates)
    needs = segment_works(candidates, catalogue, place)
    has_cause = np.isin(place, place[needs["row"]])
    is_clearly_poor = is_open & is_poor & standing["is_clear"].to_numpy()
    is_justified = is_clearly_poor & has_cause & is_poor_enough(candidates, standing["gap"])
    # A rival is a typical street, which could be bought if its estimate turned out to be too kind.
    is_rival = (
        is_open & ~is_poor & (rows["estimate"].notna() & (rows["extent"] >= SHORTEST_METRES)).to_numpy()
    )
    if budget.is_money:
        lacks_price = np.isin(place, place[needs["row"][needs["unit_cost"].isna()]])
        _check_pins_are_priced(needs, pinned & lacks_price)
        has_price = np.isin(place, place[needs["row"][needs["unit_cost"].notna()]])
        is_eligible = is_justified & has_price
        left_out = is_justified & ~has_price
        is_rival &= has_price
        joined = with_like_neighbours_joined(candidates, is_eligible)
    else:
        is_eligible = is_open & is_poor
        left_out = np.zeros(len(rows), bool)
        joined = candidates
    allocation = _allocation(joined, budget, catalogue, is_eligible, pinned, fixed)
    chosen, is_exact = _choose(allocation, catalogue)
    # A plain cause is worth a visit even where the score is too uncertain for money.
    is_worth_a_look = is_clearly_poor | (is_open & is_poor & has_telling_cause(candidates))
    to_look_at = without_scraps(candidates, is_worth_a_look & ~is_eligible & ~left_out)
    tables = with_shortlists(
        allocation, catalogue, chosen, to_look_at, selection_frequency(allocation, is_rival)
    )

    notes = _price_notes(candidates, needs, left_out, tables.works, budget)
    notes += _study_notes(candidates, tables.findings) + allocation.notes()
    if (catalogue["unit_cost"][catalogue["finding"] == UNEXPLAINED] > 0).any():
        notes.append("A place with no known cause takes no money, so the price of a visit was not used.")
    if not is_exact:
        notes.append(UNPROVEN)
    return Plan(
        goal,
        budget,
        tables.schemes,
        tables.findings,
        tables.works,
        other_budgets(allocation, chosen, is_fixed),
        candidates.shortfalls.estimates.typical,
        notes=notes,
        unpriced_m=float(rows["length_m"][left_out].sum()),
        unpriced_sites=int((rows["source"][left_out] == "site").sum()),
        view=study_viewpoint(study),
        to_look_at=tables.to_look_at,
        reserves=tables.reserves,
        catalogue=works,
    )


def works_needed(study: Study, goal: Goal, *, progress: Progress = silent) -> pd.DataFrame:
    """The works that a budget in money could buy, with those for the worst places first.

    It has `work`, `unit`, the number of `places`, the `quantity` and any `unit_cost`.
    """
    candidates = find_candidates(study, directed(study, goal), progress=progress)
    standing = poorness(candidates)
    candidate = candidates.rows["candidate"].to_numpy()
    is_poor = (standing["gap"] >= POOR).to_numpy()
    is_justified = is_poor & standing["is_clear"].to_numpy() & is_poor_enough(candidates, standing["gap"])
    is_wanted = is_justified | pinned_segments(candidates, is_poor)
    place = np.where(is_wanted, np.where(candidate >= 0, candidate, len(candidate)), -1)
    needs = segment_works(candidates, study_works(study), place)
    needs = needs.assign(place=place[needs["row"]], worth=worth_in_money(candidates)[needs["row"]])
    table = needs.groupby(["work", "unit"], as_index=False).agg(
        places=("place", "nunique"),
        quantity=("quantity", "sum"),
        unit_cost=("unit_cost", "first"),
        worth=("worth", "sum"),
    )
    table = table.sort_values("worth", ascending=False, kind="stable", ignore_index=True)
    return table.drop(columns="worth").round({"quantity": 0})


def _check_budget(budget: Budget, catalogue: pd.DataFrame) -> None:
    budget.check_size()
    if budget.is_money and catalogue["unit_cost"].isna().all():
        raise InputError(
            "No work has a price yet: enter unit costs in the catalogue, or set the budget in metres.",
            option="costs length",
        )


def _check_pins_are_priced(needs: pd.DataFrame, is_unpriced_pin: Mask) -> None:
    if is_unpriced_pin.any():
        works = listed(_unpriced_works(needs, is_unpriced_pin))
        raise InputError(
            f"A pinned street needs works that have no price ({works}): price them, or unpin it."
        )


def _unpriced_works(needs: pd.DataFrame, among: Mask) -> list[str]:
    return sorted(set(needs.loc[among[needs["row"]] & needs["unit_cost"].isna(), "work"]))


def _allocation(
    candidates: Candidates,
    budget: Budget,
    catalogue: pd.DataFrame,
    is_eligible: Mask,
    pinned: Mask,
    fixed: pd.DataFrame | None,
) -> Allocation:
    rows = candidates.rows
    block = candidate_blocks(candidates, is_eligible, by_district=bool(budget.shares))
    if budget.is_money:
        # Each block is costed as if it were bought alone, and so is each segment outside them.
        group = np.where(block >= 0, len(rows) + block, rows.index)
        group[pinned] = 2 * len(rows) + scheme_ranks(candidates, pinned, pinned)[pinned]
        needs = segment_works(candidates, catalogue, group)
        cost = np.bincount(needs["row"], needs["cost"].fillna(0), len(rows)).astype(float)
        worth = worth_in_money(candidates)
    else:
        cost = rows["extent"].to_numpy()
        worth = worth_by_the_metre(candidates)
    committed: dict[str, float] = defaultdict(float)
    for district, amount in zip(rows["district"][pinned], cost[pinned], strict=True):
        committed[district] += amount
    if fixed is not None:
        for amount, parts in zip(budget.taken_by(fixed).fillna(0), fixed["districts"], strict=True):
            for district, part in parts.items():
                committed[district] += amount * part
    return Allocation(candidates, budget, cost, worth, pinned, block, pd.Series(committed, dtype=float))


def _choose(allocation: Allocation, catalogue: pd.DataFrame) -> tuple[Mask, bool]:
    """The segments of the best plan, and whether it was proven to be the best."""
    candidates = allocation.candidates
    budget = allocation.budget
    pinned = allocation.pinned
    problem = allocation.knapsack(budget.amount)
    taken_by_fixed = allocation.committed.sum() - allocation.cost[pinned].sum()

    def taken_with(chosen: Mask) -> float:
        """All that a plan of these segments would take of the budget, as it will be printed."""
        if not budget.is_money:
            return float(taken_by_fixed + allocation.cost[chosen].sum())
        works = cost_of_schemes(candidates, scheme_ranks(candidates, chosen, pinned), catalogue)
        return budget.with_extras(round(taken_by_fixed) + works)

    if pinned.any() and (needed := taken_with(pinned)) > budget.amount * (1 + SLACK):
        raise InputError(
            f"The pinned streets take {budget.format(math.ceil(needed))}, and the budget is "
            f"{budget.format(budget.amount)}: raise it, or unpin some."
        )
    while True:
        try:
            solution = best_choice(problem, allocation.totals(allocation.worth))
        except InputError:
            raise allocation.shares_refusal() from None
        chosen = allocation.taken(solution.chosen) > 0
        excess = taken_with(chosen) - budget.amount
        spent = problem.cost[solution.chosen].sum()
        if not budget.is_money or excess <= 0 or spent == 0:
            return chosen, solution.is_exact
        # Rounding has taken the printed total over the budget.
        problem = replace(problem, budget=max(spent - max(excess, 2 * SLACK * spent), 0))


def _price_notes(
    candidates: Candidates, needs: pd.DataFrame, left_out: Mask, works: pd.DataFrame, budget: Budget
) -> list[str]:
    notes = []
    if amount := amount_of(candidates.rows[left_out]):
        notes.append(
            f"No work is ever taken to be free, so this was left out: {amount}. "
            f"To let it in, price: {'; '.join(_unpriced_works(needs, left_out))}."
        )
    unpriced = sorted(set(works["work"][works["cost"].isna()]))
    if unpriced and budget.is_money:
        notes.append(f"The sums will rise once these works have a price: {'; '.join(unpriced)}.")
    elif unpriced and works["cost"].notna().any():
        notes.append("A scheme has no cost while one of its works has no price.")
    if works["provisional"].any():
        notes.append(
            f"A place with no street line is allowed {PROVISIONAL_METRES:.0f} m of each work by the metre. "
            "That length is provisional until it is measured on site."
        )
    return notes


def _study_notes(candidates: Candidates, findings: pd.DataFrame) -> list[str]:
    study = candidates.study
    notes = passed_over_notes(candidates)
    if not study.has_findings:
        notes.append("Findings need photos, so only the map and your own checks can name works here.")
    notes += candidates.shortfalls.notes
    if (findings["label"] == LAMP_GAP).any():
        notes.append(f"Gaps between lamps come from the lamps on record. {SPACING_NOT_BRIGHTNESS}")
    return notes + rater_remarks(study.info)
