"""The first draft of a plan: the schemes that take in the most need within a budget."""

import math
from collections.abc import Sequence
from dataclasses import replace

import geopandas as gpd
import numpy as np
import pandas as pd
from numpy.typing import NDArray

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
from streetsense.network.walkways import Rows
from streetsense.perception.credit import rater_remarks
from streetsense.perception.whose_view import study_viewpoint
from streetsense.planning.allocation import Allocation, other_budgets, selection_frequency
from streetsense.planning.blocks import candidate_blocks, first_of_place, pinned_segments, segment_worth
from streetsense.planning.plans import MOST_METRES, MOST_MONEY, PLACE_COLUMNS, Budget, Plan
from streetsense.planning.quantities import PROVISIONAL_METRES, segment_works
from streetsense.planning.schemes import Schemes, describe_schemes, scheme_ranks
from streetsense.planning.solver import UNPROVEN, best_choice
from streetsense.planning.works import study_works
from streetsense.study.store import Study
from streetsense.system.progress import Progress, part_of, silent

Mask = NDArray[np.bool_]
# As many as a planner can visit in a day or two, and as a committee will read.
MOST_TO_LOOK_AT, MOST_RESERVES = 20, 10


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
    progress(0.8, "Choosing schemes")
    rows = candidates.rows
    is_fixed = rows["segment"].isin([] if fixed is None else fixed["segments"].explode()).to_numpy()
    is_free = ~is_fixed & ~rows["segment"].isin(barred).to_numpy()
    pinned = pinned_segments(candidates) & is_free
    is_open = ((rows["choice"] == "open") & rows["is_seen"]).to_numpy() & is_free & ~pinned
    is_poor = is_open & (rows["candidate"] >= 0).to_numpy()

    place = first_of_place(candidates)
    needs = segment_works(candidates, catalogue, place)
    has_cause = np.isin(place, place[needs["row"]])
    lacks_price = np.isin(place, place[needs["row"][needs["unit_cost"].isna()]]) & budget.is_money
    _check_pins_are_priced(needs, pinned & lacks_price)
    can_be_bought = has_cause & ~lacks_price if budget.is_money else np.ones(len(rows), bool)

    allocation = _allocation(candidates, budget, catalogue, is_poor & can_be_bought, pinned, fixed)
    is_rival = is_open & can_be_bought & (rows["shortfall"] == 0) & (rows["extent"] >= SHORTEST_METRES)
    is_rival &= rows["estimate"].notna()
    chosen, tables, is_exact = _choose(allocation, catalogue, is_rival.to_numpy())

    notes = _price_notes(candidates, needs, is_poor & lacks_price, tables.works)
    notes += _study_notes(candidates, tables.findings) + allocation.notes()
    if not is_exact:
        notes.append(UNPROVEN)
    is_explained = np.isin(rows["candidate"], rows["candidate"][has_cause | chosen])
    return Plan(
        goal,
        budget,
        tables.schemes,
        tables.findings,
        tables.works,
        other_budgets(allocation, chosen, is_fixed),
        candidates.shortfalls.estimates.typical,
        notes=notes,
        unpriced_m=float(rows["length_m"][is_poor & lacks_price].sum()),
        view=study_viewpoint(study),
        to_look_at=_places(allocation, catalogue, is_poor & ~is_explained, MOST_TO_LOOK_AT),
        reserves=_places(allocation, catalogue, (allocation.block >= 0) & ~chosen, MOST_RESERVES),
        catalogue=works,
    )


def _check_budget(budget: Budget, catalogue: pd.DataFrame) -> None:
    # Not a rule of `Budget`, since a plan may have been saved with more.
    most = MOST_MONEY if budget.is_money else MOST_METRES
    if budget.amount > most:
        raise InputError(f"The budget is {budget.amount:g}: give at most {budget.format(most)}.")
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
    block = candidate_blocks(candidates, is_eligible)
    cost = rows["extent"].to_numpy()
    if budget.is_money:
        # Each block is costed as if it were bought alone, and so is each segment outside them.
        group = np.where(block >= 0, len(rows) + block, np.where(pinned, 2 * len(rows), rows.index))
        needs = segment_works(candidates, catalogue, group)
        cost = np.bincount(needs["row"], needs["cost"], len(rows)).astype(float)
    committed: dict[str, float] = (
        pd.Series(cost[pinned]).groupby(rows["district"][pinned].to_numpy()).sum().to_dict()
    )
    if fixed is not None:
        for amount, parts in zip(budget.taken_by(fixed).fillna(0), fixed["districts"], strict=True):
            for district, part in parts.items():
                committed[district] = committed.get(district, 0) + amount * part
    worth = segment_worth(candidates)
    allocation = Allocation(candidates, budget, cost, worth, pinned, block, pd.Series(committed, dtype=float))
    taken = allocation.committed.sum()
    if pinned.any() and taken > allocation.for_works(budget.amount) * (1 + 1e-9):
        needed = budget.with_extras(math.ceil(taken)) if budget.is_money else math.ceil(taken)
        raise InputError(
            f"The pinned streets take {budget.format(needed)}, and the budget is "
            f"{budget.format(budget.amount)}: raise it, or unpin some."
        )
    return allocation


def _choose(allocation: Allocation, catalogue: pd.DataFrame, is_rival: Mask) -> tuple[Mask, Schemes, bool]:
    """The segments of the best plan, its tables, and whether it was proven to be the best."""
    candidates, budget = allocation.candidates, allocation.budget
    problem = allocation.knapsack(budget.amount)
    fixed_cost = allocation.committed.sum() - allocation.cost[allocation.pinned].sum()
    holds = selection_frequency(allocation, is_rival)
    while True:
        solution = best_choice(problem, allocation.totals(allocation.worth))
        chosen = allocation.taken(solution.chosen) > 0
        rank: Rows = scheme_ranks(candidates, chosen, allocation.pinned)
        tables = describe_schemes(candidates, rank, catalogue, budget, holds)
        excess = budget.with_extras(round(fixed_cost) + tables.schemes["cost"].sum()) - budget.amount
        if not budget.is_money or excess <= 0 or not solution.chosen.any():
            return chosen, tables, solution.is_exact
        # Rounding has taken the printed total over the budget.
        problem = replace(problem, budget=max(problem.cost[solution.chosen].sum() - excess, 0))


def _places(allocation: Allocation, catalogue: pd.DataFrame, among: Mask, most: int) -> gpd.GeoDataFrame:
    """The first few places that these segments make, in the candidates' order."""
    rank = scheme_ranks(allocation.candidates, among, np.zeros_like(among))
    rank[rank > most] = 0
    return describe_schemes(allocation.candidates, rank, catalogue, allocation.budget).schemes[PLACE_COLUMNS]


def _price_notes(
    candidates: Candidates, needs: pd.DataFrame, left_out: Mask, works: pd.DataFrame
) -> list[str]:
    notes = []
    if amount := amount_of(candidates.rows[left_out]):
        notes.append(
            f"No work is ever taken to be free, so this was left out: {amount}. "
            f"To let it in, price: {'; '.join(_unpriced_works(needs, left_out))}."
        )
    elif works["cost"].isna().any() and works["cost"].notna().any():
        notes.append("A scheme has no cost while one of its works has no price.")
    if works["provisional"].any():
        notes.append(
            f"A place with no street line is allowed {PROVISIONAL_METRES:.0f} m of each work by the metre. "
            "That length is provisional until it is measured on site."
        )
    return notes


def _study_notes(candidates: Candidates, findings: pd.DataFrame) -> list[str]:
    study, notes = candidates.study, passed_over_notes(candidates)
    if not study.has_findings:
        notes.append("Findings need photos, so only the map and your own checks can name works here.")
    notes += candidates.shortfalls.notes
    if (findings["label"] == LAMP_GAP).any():
        notes.append(f"Gaps between lamps come from the lamps on record. {SPACING_NOT_BRIGHTNESS}")
    return notes + rater_remarks(study.info)
