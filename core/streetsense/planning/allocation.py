"""A budget, its districts' shares and blocks of street, set out as a knapsack problem."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from streetsense.analysis.candidates import Candidates
from streetsense.analysis.named_places import district_list
from streetsense.errors import InputError, check_choice
from streetsense.grammar import counted, listed
from streetsense.network.walkways import Floats, Rows
from streetsense.planning.plans import Budget
from streetsense.planning.solver import SLACK, Knapsack, quick_choice

# As multiples of the plan's own budget.
_OTHER_BUDGETS = (0.25, 0.5, 0.75, 1, 1.5, 2, 3)
# Enough draws to give a share to within about a tenth.
_REDRAWS = 64
# The steps by which a budget is raised until the shares can be kept, and the room that is left for rounding.
_RAISE = 1.1
_ROUNDING_ROOM = 1.005


@dataclass(frozen=True)
class Allocation:
    """What there is to choose among. `cost`, `worth`, `pinned` and `block` have a value for each segment.

    `block` numbers the blocks from 0, and is -1 for a segment that cannot be chosen. `committed` is what
    pins and fixed schemes already take, by district. All amounts are in the budget's unit.
    """

    candidates: Candidates
    budget: Budget
    cost: Floats
    worth: Floats
    pinned: NDArray[np.bool_]
    block: Rows
    committed: pd.Series

    def totals(self, values: Floats) -> Floats:
        """The sum of the segments' values in each block."""
        return np.bincount(self.block[self.block >= 0], values[self.block >= 0]).astype(float)

    def taken(self, of_block: NDArray[np.generic]) -> Floats:
        """How much of each segment is in a plan that has this much of each block."""
        return np.asarray(np.append(of_block, 0.0)[self.block] + self.pinned)

    def for_works(self, amount: float) -> float:
        """What a budget of this amount has for schemes, after fees, contingency and the reserve."""
        budget = self.budget
        if not budget.is_money:
            return amount
        return max(amount - budget.reserve, 0) / (1 + budget.fees + budget.contingency)

    def knapsack(self, amount: float) -> Knapsack:
        """The problem for a budget of this amount."""
        district, table = self.districts(amount)
        left = max(self.for_works(amount) - self.committed.sum(), 0)
        floors = np.clip(table["owed"].to_numpy(), 0, table["available"].to_numpy())
        return Knapsack(self.totals(self.cost), district, floors, left)

    def districts(self, amount: float) -> tuple[Rows, pd.DataFrame]:
        """Each block's row in a table of what each district is still `owed`, and has `available`."""
        of_segment, names = pd.factorize(self.candidates.rows["district"])
        district = np.zeros(self.block.max() + 1, np.intp)
        district[self.block[self.block >= 0]] = of_segment[self.block >= 0]
        available = pd.Series(np.bincount(district, self.totals(self.cost), len(names)), names, float)
        shares = self._shares(names[available > 0].drop("", errors="ignore")).reindex(names, fill_value=0.0)
        owed = shares * self.for_works(amount) - self.committed.reindex(names, fill_value=0.0)
        return district, pd.DataFrame({"owed": owed, "available": available})

    def notes(self) -> list[str]:
        _, table = self.districts(self.budget.amount)
        short = table[table["owed"] > table["available"]]
        notes = []
        if len(few := short.index[short["available"] > 0]):
            notes.append(f"Too few schemes are on offer to use the whole share of {listed(few)}: all are in.")
        if len(none := short.index[short["available"] == 0]):
            notes.append(f"No further scheme is on offer in {listed(none)}, so the share there is not met.")
        return notes

    def shares_refusal(self) -> InputError:
        """For shares that no choice of whole blocks can keep: which districts, and what budget would do."""
        budget = self.budget
        amount = budget.amount
        problem = self.knapsack(amount)
        names = self.districts(amount)[1].index
        least = pd.Series(_least_to_meet_floors(problem), names)
        worst = (least - problem.floors).idxmax()
        floor = problem.floors[names.get_loc(worst)]
        is_enough = False
        while not is_enough:
            amount = _up_to_two_figures(amount * _RAISE)
            problem = self.knapsack(amount)
            is_enough = _least_to_meet_floors(problem).sum() * _ROUNDING_ROOM <= problem.budget
        return InputError(
            f"The districts' shares do not fit in {budget.format(budget.amount)}. {worst} is owed "
            f"{budget.format(floor)}, and schemes that give it so much take {budget.format(least[worst])}: "
            f"lower the shares, or raise the budget to {budget.format(amount)}."
        )

    def _shares(self, in_need: pd.Index) -> pd.Series:
        study = self.candidates.study
        asked = self.budget.shares
        if not asked:
            return pd.Series(dtype=float)
        districts = district_list(study)
        if not districts:
            raise InputError(
                f"{study.name} has no districts to share among: add them first.", command="layer"
            )
        shares = pd.Series(asked, None if isinstance(asked, Mapping) else in_need, float)
        for name in shares.index:
            check_choice(name, districts, f"district of {study.name}")
        if shares.sum() > 1 + SLACK:
            raise InputError(
                f"The shares of {counted(len(shares), 'district')} ({listed(shares.index)}) add up to "
                f"{shares.sum():.0%} of the budget: lower them to {100 // len(shares)}% each, or less."
            )
        return shares


def _least_to_meet_floors(problem: Knapsack) -> Floats:
    """A cheap way to give each district its floor: by one block alone, or by its cheapest together."""
    least = np.zeros(len(problem.floors))
    for district in np.flatnonzero(problem.floors > 0):
        costs = np.sort(problem.cost[problem.district == district])
        ways = np.r_[costs, np.cumsum(costs)]
        least[district] = ways[ways >= problem.floors[district]].min(initial=costs.sum())
    return least


def _up_to_two_figures(amount: float) -> float:
    step = 10 ** max(math.floor(math.log10(amount)) - 1, 0)
    return float(math.ceil(round(amount / step, 9)) * step)


def selection_frequency(allocation: Allocation, is_rival: NDArray[np.bool_]) -> Floats:
    """Each segment's share of the plans that are made from draws of the estimates.

    A rival is a segment in no block, which a draw may put below typical. It counts towards no district.
    """
    block = np.where(is_rival, allocation.block.max() + np.cumsum(is_rival), allocation.block)
    own = allocation.knapsack(allocation.budget.amount)
    rival_costs = allocation.cost[is_rival]
    district = np.r_[own.district, np.full(len(rival_costs), len(own.floors))]
    problem = Knapsack(np.r_[own.cost, rival_costs], district, np.r_[own.floors, 0], own.budget)
    wider = replace(allocation, block=block)
    weight = allocation.candidates.rows["weight"].to_numpy()
    draws = allocation.candidates.shortfalls.draws()[:_REDRAWS]
    choices = [quick_choice(problem, wider.totals(draw * weight)) for draw in draws]
    return wider.taken(np.mean(choices, axis=0))


def other_budgets(
    allocation: Allocation, chosen: NDArray[np.bool_], fixed: NDArray[np.bool_]
) -> pd.DataFrame:
    """What smaller and larger budgets would buy, roughly: `budget`, `length_m` and the `share` of need."""
    rows = allocation.candidates.rows
    is_lone = allocation.candidates.network.is_lone
    need = rows["need"].to_numpy()
    lengths = rows["length_m"].to_numpy()
    worth = allocation.totals(allocation.worth)
    bought = []
    for factor in _OTHER_BUDGETS:
        amount = factor * allocation.budget.amount
        problem = allocation.knapsack(amount)
        if factor == 1 or allocation.committed.sum() + problem.floors.sum() <= allocation.for_works(amount):
            taken = fixed + (chosen if factor == 1 else allocation.taken(quick_choice(problem, worth)))
            length = np.nan if taken[is_lone].any() else taken @ lengths
            bought.append((amount, length, taken @ need / (need.sum() or 1)))
    return pd.DataFrame(bought, columns=["budget", "length_m", "share"])
