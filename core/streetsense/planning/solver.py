"""The most value within a budget, with a floor on what each district gets: a knapsack, solved exactly."""

import time
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from streetsense.errors import InputError
from streetsense.system.native_output import native_output_discarded

# The candidates nearest to the margin, which HiGHS weighs first.
_FIRST_CORE = 40
# Thousands of streets of like worth can make the proof take hours, long after the answer is found.
_PROVING_SECONDS = 1.5
_FINDING_SECONDS = 10.0
_LEAST_SECONDS = 0.3
# HiGHS's tolerances are absolute, so the largest cost and value are brought to a scale on which they vanish.
_SCALE = 1e4
# Rounding may not push a plan that fits exactly out of its budget.
SLACK = 1e-9
# The note on a plan whose `Solution` is not exact.
UNPROVEN = "The solver could not prove that this choice is the best, so a slightly better plan may exist."
# SciPy's codes for the two outcomes that are proofs. The others are a time-out or an error.
_OPTIMAL = 0
_INFEASIBLE = 2


@dataclass(frozen=True)
class Knapsack:
    """Candidates with a `cost` and a `district`, which indexes `floors`: the least to spend in each."""

    cost: NDArray[np.float64]
    district: NDArray[np.intp]
    floors: NDArray[np.float64]
    budget: float


@dataclass(frozen=True)
class Solution:
    chosen: NDArray[np.bool_]
    # False if time ran out, or the solver failed, before the choice was proven to be the best.
    is_exact: bool = True


def best_choice(problem: Knapsack, value: NDArray[np.float64]) -> Solution:
    """The choice with the greatest total of `value`, which is above zero for every candidate.

    The prices of the relaxed problem bound what any choice can be worth. A candidate that would cost more of
    that bound than the best choice so far falls short of it is settled, and HiGHS gets only the others.
    """
    from scipy.optimize import linprog

    if problem.cost.sum() <= problem.budget * (1 + SLACK):
        return Solution(np.ones(len(value), bool))
    value = value * _SCALE / value.max()
    rows, limits = _constraints(problem)
    relaxed = linprog(-value, rows, limits, bounds=(0, 1), options={"presolve": False})
    best = None
    is_finished = relaxed.status == _INFEASIBLE
    if relaxed.x is not None:
        prices = np.maximum(-relaxed.ineqlin.marginals, 0)
        gain = value - prices @ rows
        bound = prices @ limits + gain[gain > 0].sum()
        nearest = np.argsort(np.abs(gain), kind="stable")
        size = _FIRST_CORE * (1 + int(np.count_nonzero(problem.floors)) // 4)
        deadline = time.thread_time() + _PROVING_SECONDS
        while True:
            is_last_try = best is None and size >= len(value)
            seconds = _FINDING_SECONDS if is_last_try else max(deadline - time.thread_time(), _LEAST_SECONDS)
            chosen, is_finished = _solved(rows, limits, value, nearest[:size], gain > 0, seconds)
            if chosen is not None and (best is None or value @ chosen > value @ best):
                best = chosen
            gap = np.inf if best is None else bound * (1 - SLACK) - value @ best
            unsettled = int((np.abs(gain) < gap).sum())
            if unsettled <= size or (best is not None and not is_finished):
                break
            size = min(unsettled, size * 4)
    if best is None and not is_finished:
        # The best value for money will do, if it keeps to the floors.
        greedy = quick_choice(problem, value) >= 1 - SLACK
        best = greedy if (rows @ greedy <= limits).all() else None
    if best is None:
        raise InputError(
            "No choice of whole streets was found that gives every district its share: lower the shares, or "
            "raise the budget."
        )
    return Solution(best, is_finished)


def quick_choice(problem: Knapsack, value: NDArray[np.float64]) -> NDArray[np.float64]:
    """How much of each candidate would be taken if streets could be split. For the many redrawn plans.

    Each floor is filled and then the budget, best value for money first.
    """
    is_free = problem.cost == 0
    ratio = np.where(is_free, 0, value / np.where(is_free, 1, problem.cost))
    order = np.argsort(-ratio, kind="stable")[: np.count_nonzero(ratio)]
    cost = problem.cost[order]
    district = problem.district[order]
    spent = np.zeros(len(order))
    for group in np.flatnonzero(problem.floors > 0):
        members = np.flatnonzero(district == group)
        spent[members] = _filled(cost[members], problem.floors[group])
    spent += _filled(cost - spent, problem.budget - spent.sum())
    taken = (is_free & (value > 0)).astype(float)
    taken[order] = spent / cost
    return taken


def _filled(costs: NDArray[np.float64], amount: float) -> NDArray[np.float64]:
    return np.clip(amount - (np.cumsum(costs) - costs), 0, costs)


def _constraints(problem: Knapsack) -> tuple[sparse.csc_array, NDArray[np.float64]]:
    """The budget and the floors, as rows that may not exceed their limits.

    Each is also said as a count of candidates. That adds nothing, but in a grid of equal blocks it is what
    makes the bound tight.
    """
    cost = problem.cost * _SCALE / problem.cost.max()
    budget, floors = (amount * _SCALE / problem.cost.max() for amount in (problem.budget, problem.floors))
    rows = [sparse.csr_array([cost, cost > 0])]
    limits = [budget * (1 + SLACK), (np.cumsum(np.sort(cost[cost > 0])) <= budget * (1 + SLACK)).sum()]
    for group in np.flatnonzero(floors > 0):
        own = np.where(problem.district == group, cost, 0.0)
        least = floors[group] * (1 - SLACK)
        rows.append(-sparse.csr_array([own, own > 0]))
        limits += [-least, -1 - (np.cumsum(-np.sort(-own)) < least).sum()]
    return sparse.vstack(rows, format="csc"), np.array(limits, float)


def _solved(
    rows: sparse.csc_array,
    limits: NDArray[np.float64],
    value: NDArray[np.float64],
    core: NDArray[np.intp],
    settled: NDArray[np.bool_],
    seconds: float,
) -> tuple[NDArray[np.bool_] | None, bool]:
    """The best choice among `core`, if any, with the rest as in `settled`; and whether HiGHS finished."""
    from scipy.optimize import Bounds, LinearConstraint, milp

    chosen = settled.copy()
    chosen[core] = False
    # On a few problems HiGHS prints a line of its own, whatever its options say.
    with native_output_discarded():
        result = milp(
            -value[core],
            constraints=LinearConstraint(rows[:, core], ub=limits - rows @ chosen),
            integrality=np.ones(len(core)),
            bounds=Bounds(0, 1),
            options={"mip_rel_gap": 0, "time_limit": seconds},
        )
    if result.x is not None:
        chosen[core] = result.x > 0.5
    return None if result.x is None else chosen, result.status in (_OPTIMAL, _INFEASIBLE)
