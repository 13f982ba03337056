"""A plan: the schemes that take in the most shortfall, for the most people, within a budget."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, replace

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
from streetsense.analysis.named_places import district_list
from streetsense.errors import InputError, check_choice
from streetsense.estimation import verdicts
from streetsense.grammar import counted, listed
from streetsense.inspection.mapped import LAMP_GAP
from streetsense.measures import amounts
from streetsense.network.lamps import SPACING_NOT_BRIGHTNESS
from streetsense.network.stretches import WIDEST_PLACE_METRES
from streetsense.network.walkways import Floats, Rows
from streetsense.perception.credit import rater_remarks
from streetsense.perception.whose_view import Viewpoint, study_viewpoint
from streetsense.planning import schemes
from streetsense.planning.candidates import (
    Costing,
    candidate_blocks,
    cost_works,
    pinned_segments,
    segment_worth,
)
from streetsense.planning.solver import UNPROVEN, Knapsack, best_choice, quick_choice
from streetsense.planning.works import study_works
from streetsense.study.store import Study
from streetsense.system.progress import Progress, part_of, silent

DEFAULT_METRES = 1000.0
# More street than any city has, and more money than any spends, in any currency.
MOST_METRES, MOST_MONEY = 1e8, 1e15
UNMEASURED = (
    f"A place with no street line has no length, so it takes {WIDEST_PLACE_METRES:.0f} m of the budget."
)
_OTHER_BUDGETS = (0.25, 0.5, 0.75, 1, 1.5, 2, 3)
_REDRAWS = 64
_BY_THE_PLACE = 'add streets, or give those works the unit "each" and a price for one place'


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
    A scheme of lone sites has no `length_m`.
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
        taken = (
            self.schemes["cost"]
            if self.budget.is_money
            else self.schemes["length_m"].fillna(WIDEST_PLACE_METRES)
        )
        return float(taken.sum())

    @property
    def extent(self) -> str:
        """Such as "3 schemes on 800 m of street". It gives only lengths that were measured."""
        lengths = self.schemes["length_m"]
        words = counted(len(lengths), "scheme")
        if lengths.isna().all():
            return words
        places = f" and at {counted(int(lengths.isna().sum()), 'other place')}" if lengths.hasnans else ""
        return f"{words} on {amounts.metres(lengths.sum())} of street{places}"

    @property
    def summary(self) -> str:
        """It says how much of the problem the plan reaches, and never how much a score will rise."""
        allowed = self.budget.format(self.budget.amount)
        if self.schemes.empty:
            sentences = [f"No street that falls short of the typical one fits a budget of {allowed}."]
        else:
            cost = f"for {self.budget.format(self.spent)} of" if self.budget.is_money else "within"
            clear = int((self.schemes["standing"] == verdicts.WORSE).sum())
            sentences = [
                f"{self.extent}, {cost} a budget of {allowed}.",
                f"That takes in {self.share:.0%} of the study's shortfall on {self.goal.label}.",
                f"{clear or 'None'} of them {'are' if clear > 1 else 'is'} clearly worse than typical.",
            ]
        if self.schemes["length_m"].hasnans and not self.budget.is_money:
            sentences.insert(1, UNMEASURED)
        if self.unpriced_m:
            sentences.append(f"{amounts.metres(self.unpriced_m)} was left out for want of a price.")
        return " ".join(sentences)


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
    # Not a rule of `Budget`, since a plan may have been saved with more.
    most = MOST_MONEY if budget.is_money else MOST_METRES
    if budget.amount > most:
        raise InputError(f"The budget is {budget.amount:g}: give at most {budget.format(most)}.")
    goal, works = directed(study, goal), study_works(study) if works is None else works
    if budget.is_money and works["unit_cost"].isna().all():
        raise InputError(
            "No work has a price yet: enter unit costs in the catalogue, or set the budget in metres.",
            option="costs length",
        )
    candidates = find_candidates(study, goal, progress=part_of(progress, 0, 0.8))
    progress(0.8, "Choosing schemes")
    rows, costing, pinned = candidates.rows, cost_works(candidates, works), pinned_segments(candidates)
    cost, need = costing.price if budget.is_money else rows["extent"].to_numpy(), rows["need"].to_numpy()
    uncosted = (rows["candidate"] >= 0).to_numpy() & np.isnan(cost)
    is_open = ((rows["choice"] == "open") & rows["is_seen"]).to_numpy() & ~pinned & np.isfinite(cost)
    choice = _BlockChoice(candidates, budget, cost, pinned, candidate_blocks(candidates, is_open))
    _check_costs(choice, costing, uncosted)
    solution = best_choice(choice.knapsack(budget.amount), choice.totals(segment_worth(candidates)))
    chosen = choice.taken(solution.chosen) > 0

    rank = schemes.scheme_ranks(candidates, chosen, pinned)
    findings, needed = schemes.scheme_findings(candidates, rank), schemes.scheme_works(costing, rank)
    table = schemes.scheme_table(candidates, rank, findings, needed, _holds(choice, is_open))
    notes = [*_cost_notes(candidates, costing, uncosted, needed), *passed_over_notes(candidates)]
    if not study.has_findings:
        notes.append("Findings need photos, so only the map and your own checks can name works here.")
    notes += [*choice.notes(), *candidates.shortfalls.notes]
    if (findings["label"] == LAMP_GAP).any():
        notes.append(f"Gaps between lamps come from the lamps on record. {SPACING_NOT_BRIGHTNESS}")
    notes += rater_remarks(study.info)
    if not solution.is_exact:
        notes.append(UNPROVEN)
    share = float(need[chosen].sum() / (need.sum() or 1))
    unpriced_m = float(rows["length_m"][uncosted].sum())
    budgets, typical = _budgets(choice, chosen), candidates.shortfalls.estimates.typical
    view = study_viewpoint(study)
    return Plan(goal, budget, table, findings, needed, budgets, typical, share, notes, unpriced_m, view)


@dataclass(frozen=True)
class _BlockChoice:
    """The knapsack problem over blocks of segments. Pinned segments are paid for first."""

    candidates: Candidates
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
        return [lacking] if len(short) else []

    def _districts(self, amount: float) -> tuple[Rows, pd.Series, Floats]:
        """Each block's district, what each district is owed beyond its pins, and what its blocks cost."""
        of_segment, names = pd.factorize(self.candidates.rows["district"])
        # A block on a boundary counts towards the district of its longest segment.
        order = np.argsort(self.candidates.rows["extent"].to_numpy(), kind="stable")
        district = np.zeros(self.block.max() + 2, np.intp)
        district[self.block[order]] = of_segment[order]
        held = np.bincount(district[:-1], self.totals(self.cost), len(names)).astype(float)
        shares = _shares(self.candidates.study, self.budget, names[held > 0].drop("", errors="ignore"))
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


def _check_costs(choice: _BlockChoice, costing: Costing, uncosted: NDArray[np.bool_]) -> None:
    """Refuse pins that cannot be paid for, and a plan in money where no price can be used."""
    budget, pinned = choice.budget, choice.pinned
    paid = choice.cost[pinned].sum()
    if np.isnan(paid) and (unpriced := _unpriced(costing, pinned)):
        raise InputError(
            f"A pinned street needs works that have no price ({listed(unpriced)}): price them, or unpin it."
        )
    has_nothing = (choice.block < 0).all() and not pinned.any()
    if unmeasured := _unmeasured(costing, uncosted if has_nothing else pinned & np.isnan(choice.cost)):
        raise InputError(
            f"Places with no street line have no length, so works by the metre "
            f"({listed(unmeasured, most=3)}) cannot be costed there: {_BY_THE_PLACE}."
        )
    if paid > budget.amount * (1 + 1e-9):
        raise InputError(
            f"The pinned streets take {budget.format(math.ceil(paid))}, and the budget is "
            f"{budget.format(budget.amount)}: raise it, or unpin some."
        )


def _unpriced(costing: Costing, segments: NDArray[np.bool_]) -> list[str]:
    works = costing.works
    return sorted(set(works.loc[segments[works["row"]] & works["unit_cost"].isna(), "work"]))


def _unmeasured(costing: Costing, segments: NDArray[np.bool_]) -> list[str]:
    works = costing.works
    return sorted(set(works.loc[segments[works["row"]] & works["quantity"].isna(), "work"]))


def _holds(choice: _BlockChoice, is_open: NDArray[np.bool_]) -> Floats:
    """Each segment's share of the plans from the estimates' draws, in which one now at par may get in."""
    rows = choice.candidates.rows
    is_rival = is_open & (rows["shortfall"] == 0) & rows["estimate"].notna()
    is_rival &= rows["extent"] >= SHORTEST_METRES
    block = np.where(is_rival, choice.block.max() + np.cumsum(is_rival), choice.block)
    own, rivals = choice.knapsack(choice.budget.amount), choice.cost[is_rival]
    # Rivals count towards no floor.
    district = np.r_[own.district, np.full(len(rivals), len(own.floors))]
    problem = Knapsack(np.r_[own.cost, rivals], district, np.r_[own.floors, 0], own.budget)
    wider, weight = replace(choice, block=block), rows["weight"].to_numpy()
    draws = choice.candidates.shortfalls.draws()[:_REDRAWS]
    return wider.taken(
        np.mean([quick_choice(problem, wider.totals(draw * weight)) for draw in draws], axis=0)
    )


def _budgets(choice: _BlockChoice, chosen: NDArray[np.bool_]) -> pd.DataFrame:
    need, lengths = (choice.candidates.rows[column].to_numpy() for column in ("need", "length_m"))
    worth, bought = choice.totals(segment_worth(choice.candidates)), []
    for factor in _OTHER_BUDGETS:
        amount = factor * choice.budget.amount
        problem = choice.knapsack(amount)
        if factor == 1 or choice.cost[choice.pinned].sum() + problem.floors.sum() <= amount:
            taken = chosen if factor == 1 else choice.taken(quick_choice(problem, worth))
            length = np.nan if taken[choice.candidates.network.is_lone].any() else taken @ lengths
            bought.append((amount, length, taken @ need / (need.sum() or 1)))
    return pd.DataFrame(bought, columns=["budget", "length_m", "share"])


def _cost_notes(
    candidates: Candidates, costing: Costing, uncosted: NDArray[np.bool_], needed: pd.DataFrame
) -> list[str]:
    notes = []
    if uncosted.any():
        remedies = []
        if unpriced := _unpriced(costing, uncosted):
            remedies.append(f"To let it in, price: {'; '.join(unpriced)}.")
        if _unmeasured(costing, uncosted):
            remedies.append(f"Works by the metre cannot be costed without a street line: {_BY_THE_PLACE}.")
        left_out = amount_of(candidates.rows[uncosted])
        notes.append(
            f"No work is ever taken to be free, so this was left out: {left_out}. {' '.join(remedies)}"
        )
    elif needed["cost"].isna().any() and needed["unit_cost"].notna().any():
        notes.append(
            "A scheme has no cost while one of its works has no price, or is by the metre and has no length."
        )
    return notes
