"""A plan: the schemes that take in the most shortfall, for the most people, within a budget."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field

import geopandas as gpd
import numpy as np
import pandas as pd
from numpy.typing import NDArray

from streetsense.analysis.goals import Goal, directed
from streetsense.errors import InputError, check_choice
from streetsense.measures import amounts
from streetsense.network.walkways import NEARBY_METRES, Floats, Rows
from streetsense.perception.credit import rater_remarks
from streetsense.perception.whose_view import Viewpoint, study_viewpoint
from streetsense.planning import schemes
from streetsense.planning.candidates import (
    SHORTEST_METRES,
    Ground,
    candidate_blocks,
    district_list,
    survey_ground,
)
from streetsense.planning.solver import UNPROVEN, Knapsack, best_choice, quick_choice
from streetsense.planning.works import study_works
from streetsense.study.formats.columns import counted, listed
from streetsense.study.store import Study
from streetsense.system.progress import Progress, part_of, silent

DEFAULT_METRES = 1000.0
# More street than any city has, and more money than any spends, in any currency.
MOST_METRES, MOST_MONEY = 1e8, 1e15
# A scheme that stays in this share of the redrawn plans is called steady.
STEADY = 0.8
_OTHER_BUDGETS = (0.25, 0.5, 0.75, 1, 1.5, 2, 3)
_REDRAWS = 64


@dataclass(frozen=True)
class Budget:
    """An `amount` of metres of street or, if `is_money`, of the catalogue's currency.

    `shares` is the least part of it, from 0 to 1, for each district: one figure for all, or one a name.
    """

    amount: float = DEFAULT_METRES
    is_money: bool = False
    shares: float | dict[str, float] = 0.0

    def __post_init__(self) -> None:
        if not (math.isfinite(self.amount) and self.amount > 0):
            raise InputError(f"The budget is {self.amount:g}: give a number above zero.")
        most = MOST_MONEY if self.is_money else MOST_METRES
        if self.amount > most:
            raise InputError(f"The budget is {self.amount:g}: give at most {self.format(most)}.")
        shares = list(self.shares.values()) if isinstance(self.shares, Mapping) else [self.shares]
        if not all(0 <= share <= 1 for share in shares):
            raise InputError("A district's share is a part of the budget: give one from 0% to 100%.")

    def format(self, amount: float) -> str:
        return amounts.money(amount) if self.is_money else amounts.metres(amount)


@dataclass(frozen=True)
class Plan:
    """The tables and words of a plan. It holds no study, so that it can be saved as it is.

    `schemes` has `schemes.COLUMNS`: `holds` is its share of the plans made from redrawn estimates, `photo` a
    row of the study's photos or -1, and `built` a date or "". `findings` and `works` have rows by `rank`.
    `budgets` has what others would buy, roughly: `budget`, `length_m` and the `share` of all shortfall.
    """

    goal: Goal
    budget: Budget
    schemes: gpd.GeoDataFrame
    findings: pd.DataFrame
    works: pd.DataFrame
    budgets: pd.DataFrame
    typical: float  # the goal's score on the typical street
    share: float  # of the study's shortfall, weighted by who meets it, that lies on these schemes
    notes: list[str] = field(default_factory=list)
    unpriced_m: float = 0.0  # of street that falls short, and was left out for want of a price
    view: Viewpoint = field(default_factory=Viewpoint)  # A saved plan outlives the view that it was made in.

    @property
    def spent(self) -> float:
        return float(self.schemes["cost" if self.budget.is_money else "length_m"].sum())

    @property
    def summary(self) -> str:
        """It says how much of the problem the plan reaches, and never how much a score will rise."""
        allowed = self.budget.format(self.budget.amount)
        unpriced = f" {self.unpriced_m:,.0f} m was left out for want of a price." * (self.unpriced_m > 0)
        if self.schemes.empty:
            return f"No street that falls short of the typical one fits a budget of {allowed}.{unpriced}"
        length = f"{self.schemes['length_m'].sum():,.0f} m of street"
        cost = f"for {self.budget.format(self.spent)} of" if self.budget.is_money else "within"
        steady = int((self.schemes["holds"] >= STEADY).sum())
        return (
            f"{counted(len(self.schemes), 'scheme')} on {length}, {cost} a budget of {allowed}. "
            f"That takes in {self.share:.0%} of the study's shortfall on {self.goal.label}. "
            f"With the estimates redrawn, {steady} of them stayed in at least {STEADY:.0%} of the time."
            f"{unpriced}"
        )


def make_plan(
    study: Study,
    goal: Goal,
    budget: Budget,
    *,
    works: pd.DataFrame | None = None,
    progress: Progress = silent,
) -> Plan:
    """Choose schemes, keeping to the planner's pins, exclusions and checks. Nothing is saved.

    `works` is a catalogue to use in place of the study's own.
    """
    goal, works = directed(study, goal), study_works(study) if works is None else works
    if budget.is_money and works["unit_cost"].isna().all():
        raise InputError(
            "No work has a price yet: enter unit costs in the catalogue, or set the budget in metres.",
            option="costs length",
        )
    ground = survey_ground(study, goal, works, progress=part_of(progress, 0, 0.8))
    progress(0.8, "Choosing schemes")
    rows = ground.rows
    cost, need = rows["price" if budget.is_money else "metres"].to_numpy(), rows["need"].to_numpy()
    pinned = (rows["choice"] == "pinned").to_numpy()
    _check_pins(ground, budget, cost, pinned)
    is_open = ((rows["choice"] == "open") & rows["is_seen"]).to_numpy() & np.isfinite(cost)
    market = _Market(ground, budget, cost, pinned, candidate_blocks(ground, is_open))
    solution = best_choice(market.knapsack(budget.amount), market.totals(need))
    chosen = market.taken(solution.chosen) > 0

    rank = schemes.scheme_ranks(ground, chosen)
    findings, needed = schemes.scheme_findings(ground, rank), schemes.scheme_works(ground, rank)
    table = schemes.scheme_table(ground, rank, findings, needed, _holds(market, is_open))
    notes = [*_notes(ground, budget, needed), *market.notes(), *ground.shortfalls.notes]
    notes += rater_remarks(study.info)
    if not solution.is_exact:
        notes.append(UNPROVEN)
    share = float(need[chosen].sum() / (need.sum() or 1))
    unpriced_m = float(rows["metres"][_uncosted(rows)].sum()) * budget.is_money
    budgets, typical = _budgets(market, chosen), ground.shortfalls.typical
    view = study_viewpoint(study)
    return Plan(goal, budget, table, findings, needed, budgets, typical, share, notes, unpriced_m, view)


@dataclass(frozen=True)
class _Market:
    """Blocks of segments, as the solver's candidates. Pinned segments are paid for first."""

    ground: Ground
    budget: Budget
    cost: Floats
    pinned: NDArray[np.bool_]
    block: Rows

    def totals(self, values: Floats) -> Floats:
        return np.bincount(self.block[self.block >= 0], values[self.block >= 0]).astype(float)

    def taken(self, of_block: NDArray[np.generic]) -> Floats:
        """How much of each segment is in a plan."""
        return np.asarray(np.append(of_block, 0.0)[self.block] + self.pinned)

    def knapsack(self, amount: float) -> Knapsack:
        district, owed, held = self._districts(amount)
        left = max(amount - self.cost[self.pinned].sum(), 0)
        return Knapsack(self.totals(self.cost), district, np.clip(owed.to_numpy(), 0, held), left)

    def notes(self) -> list[str]:
        _, owed, held = self._districts(self.budget.amount)
        short = owed.index[owed > held]
        lacking = f"Too few streets fall short to use the whole share of {listed(short)}: all that do are in."
        return [lacking] * (len(short) > 0)

    def _districts(self, amount: float) -> tuple[Rows, pd.Series, Floats]:
        """Each block's district, what each district is owed beyond its pins, and what its blocks cost."""
        of_segment, names = pd.factorize(self.ground.rows["district"])
        # A block on a boundary counts towards the district of its longest segment.
        order = np.argsort(self.ground.rows["metres"].to_numpy(), kind="stable")
        district = np.zeros(self.block.max() + 2, np.intp)
        district[self.block[order]] = of_segment[order]
        held = np.bincount(district[:-1], self.totals(self.cost), len(names)).astype(float)
        shares = _shares(self.ground.study, self.budget, names[held > 0].drop("", errors="ignore"))
        paid = np.bincount(of_segment[self.pinned], self.cost[self.pinned], len(names))
        return district[:-1], shares.reindex(names, fill_value=0.0) * amount - paid, held


def _shares(study: Study, budget: Budget, in_need: pd.Index) -> pd.Series:
    if not budget.shares:
        return pd.Series(dtype=float)
    districts = district_list(study)
    if not districts:
        raise InputError(f"{study.name} has no districts to share among: add them first.", command="layer")
    shares = pd.Series(budget.shares, None if isinstance(budget.shares, Mapping) else in_need, float)
    for name in shares.index:
        check_choice(name, districts, f"district of {study.name}")
    if shares.sum() > 1 + 1e-9:
        raise InputError(
            f"The shares of {counted(len(shares), 'district')} add up to {shares.sum():.0%} of the budget: "
            "lower them."
        )
    return shares


def _check_pins(ground: Ground, budget: Budget, cost: Floats, pinned: NDArray[np.bool_]) -> None:
    if np.isnan(cost[pinned]).any():
        raise InputError(
            f"A pinned street needs works that have no price ({listed(_unpriced(ground, pinned))}): "
            "price them, or unpin it."
        )
    if cost[pinned].sum() > budget.amount * (1 + 1e-9):
        raise InputError(
            f"The pinned streets take {budget.format(math.ceil(cost[pinned].sum()))}, and the budget is "
            f"{budget.format(budget.amount)}: raise it, or unpin some."
        )


def _unpriced(ground: Ground, segments: NDArray[np.bool_]) -> list[str]:
    works = ground.works
    return sorted(set(works.loc[segments[works["row"]] & works["cost"].isna(), "work"]))


def _holds(market: _Market, is_open: NDArray[np.bool_]) -> Floats:
    """Each segment's share of the plans from redrawn estimates, in which a street now at par may get in."""
    rows = market.ground.rows
    is_rival = is_open & (rows["shortfall"] == 0) & rows["estimate"].notna()
    if market.ground.network.source != "sites":
        is_rival &= rows["metres"] >= SHORTEST_METRES
    block = np.where(is_rival, market.block.max() + np.cumsum(is_rival), market.block)
    own, rivals = market.knapsack(market.budget.amount), market.cost[is_rival]
    # Rivals count towards no floor.
    district = np.r_[own.district, np.full(len(rivals), len(own.floors))]
    problem = Knapsack(np.r_[own.cost, rivals], district, np.r_[own.floors, 0], own.budget)
    wider = _Market(market.ground, market.budget, market.cost, market.pinned, block)
    draws = market.ground.shortfalls.draws()[:_REDRAWS] * rows["weight"].to_numpy()
    return wider.taken(np.mean([quick_choice(problem, wider.totals(need)) for need in draws], axis=0))


def _budgets(market: _Market, chosen: NDArray[np.bool_]) -> pd.DataFrame:
    need, metres = (market.ground.rows[column].to_numpy() for column in ("need", "metres"))
    bought = []
    for factor in _OTHER_BUDGETS:
        amount = factor * market.budget.amount
        problem = market.knapsack(amount)
        if factor == 1 or market.cost[market.pinned].sum() + problem.floors.sum() <= amount:
            taken = chosen if factor == 1 else market.taken(quick_choice(problem, market.totals(need)))
            bought.append((amount, taken @ metres, taken @ need / (need.sum() or 1)))
    return pd.DataFrame(bought, columns=["budget", "length_m", "share"])


def _uncosted(rows: pd.DataFrame) -> NDArray[np.bool_]:
    return np.asarray((rows["shortfall"] > 0) & (rows["choice"] == "open") & rows["price"].isna())


def _notes(ground: Ground, budget: Budget, needed: pd.DataFrame) -> list[str]:
    rows, notes, uncosted = ground.rows, [], _uncosted(ground.rows)
    if budget.is_money and uncosted.any():
        metres, works = rows["metres"][uncosted].sum(), "; ".join(_unpriced(ground, uncosted))
        notes.append(
            f"A work without a price is never taken to be free, so {metres:,.0f} m of street that falls "
            f"short was left out. To let it in, price: {works}."
        )
    elif needed["cost"].isna().any() and needed["cost"].notna().any():
        notes.append("A scheme has no cost while one of its works has no price.")
    if (unseen := rows["metres"][(rows["shortfall"] > 0) & ~rows["is_seen"]].sum()) > 0:
        notes.append(f"{unseen:,.0f} m of street was passed over, as its photos hardly show road or footway.")
    if (excluded := rows["metres"][rows["choice"] == "excluded"].sum()) > 0:
        notes.append(f"You excluded {excluded:,.0f} m of street.")
    if ground.network.source == "sites":
        notes.append(f"A site stands for {NEARBY_METRES:.0f} m of street, shared with those that near to it.")
    if not ground.study.has_findings:
        notes.append("Findings need photos, so only the map and your own checks can name works here.")
    return notes
