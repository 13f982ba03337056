"""A plan and its budget, as values. They hold no study, so that they can be saved as they are."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field

import geopandas as gpd
import pandas as pd

from streetsense.analysis.goals import Goal
from streetsense.errors import InputError
from streetsense.estimation import verdicts
from streetsense.geo.projection import WGS84
from streetsense.grammar import counted, in_words
from streetsense.measures import amounts
from streetsense.network.stretches import WIDEST_PLACE_METRES
from streetsense.perception.whose_view import Viewpoint
from streetsense.planning.baseline import Baseline
from streetsense.planning.currencies import currency_code
from streetsense.planning.sums import (
    NO_DISTRICT,
    Totals,
    allowance,
    allowance_label,
    apportioned,
    district_amounts,
    whole,
)
from streetsense.planning.works import UNEXPLAINED

DEFAULT_METRES = 1000.0
# More street than any city has, and more money than any spends, in any currency.
MOST_METRES = 1e8
MOST_MONEY = 1e15
UNMEASURED = (
    f"A place with no street line has no length, so it takes {WIDEST_PLACE_METRES:.0f} m of the budget."
)
# What `to_look_at` and `reserves` say of a place. Its `rank` is its turn in that list.
PLACE_COLUMNS = [
    *("rank", "name", "length_m", "findings", "works", "people", "cost", "district"),
    *("score", "low", "high", "standing", "evidence", "walkers", "photo", "segments", "geometry"),
]


@dataclass(frozen=True)
class Budget:
    """An `amount` of metres of street or, if `is_money`, of money. `currency` is an ISO 4217 code, or "".

    `shares` is the least part of the works, from 0 to 1, for each district: one for all, or one a name.
    `fees` and `contingency` are shares of the works' cost, and `reserve` is one sum that is held for the
    places to look at. A budget in money covers all three.
    """

    amount: float = DEFAULT_METRES
    is_money: bool = False
    shares: float | dict[str, float] = 0.0
    currency: str = ""
    fees: float = 0.0
    contingency: float = 0.0
    reserve: float = 0.0

    def __post_init__(self) -> None:
        if not (math.isfinite(self.amount) and self.amount > 0):
            raise InputError(f"The budget is {self.amount:g}: give a number above zero.")
        shares = list(self.shares.values()) if isinstance(self.shares, Mapping) else [self.shares]
        if not all(0 <= share <= 1 for share in shares):
            raise InputError("A district's share is a part of the budget: give one from 0% to 100%.")
        object.__setattr__(self, "currency", currency_code(self.currency))
        for name, share in (("Fees", self.fees), ("Contingency", self.contingency)):
            if not 0 <= share <= 1:
                raise InputError(f"{name} cannot be {share:.0%} of the works: give from 0% to 100%.")
        if not 0 <= self.reserve <= MOST_MONEY:
            raise InputError(f"The reserve is {self.reserve:g}: give a sum of zero or more.")
        if self.is_money and self.reserve >= self.amount:
            raise InputError(
                f"A reserve of {self.money(self.reserve)} leaves nothing of a budget of "
                f"{self.money(self.amount)}: lower it."
            )

    def check_size(self) -> None:
        """Refuse an amount that is past the limit. A plan that was saved with one must still open."""
        most = MOST_MONEY if self.is_money else MOST_METRES
        if self.amount > most:
            raise InputError(f"The budget is {self.amount:g}: give at most {self.format(most)}.")

    def format(self, amount: float) -> str:
        """An amount in the budget's own unit."""
        return self.money(amount) if self.is_money else amounts.metres(amount)

    def money(self, amount: float) -> str:
        return amounts.money(amount, self.currency)

    def price(self, amount: float) -> str:
        """A price for one unit, with any decimals."""
        return amounts.unit_price(amount, self.currency)

    def with_extras(self, works: float) -> float:
        """What works of this cost take of a budget in money: with fees, contingency and the reserve."""
        extras = allowance(works, self.fees) + allowance(works, self.contingency)
        return works + extras + float(whole(self.reserve))

    def taken_by(self, schemes: pd.DataFrame) -> pd.Series:
        """What each scheme takes, in the budget's own unit."""
        return schemes["cost"] if self.is_money else schemes["length_m"].fillna(WIDEST_PLACE_METRES)


def no_places() -> gpd.GeoDataFrame:
    """An empty list of places."""
    return gpd.GeoDataFrame(columns=[*PLACE_COLUMNS, "perhaps"], geometry="geometry", crs=WGS84)


@dataclass(frozen=True)
class Plan:
    """The tables and words of a plan. Its totals are worked out from the tables, whenever they are read.

    - `schemes` has `schemes.COLUMNS`: `holds` is its share of the plans made from redrawn estimates, `photo`
      a row of the study's photos or -1, and `built` a date or "". It also has its `share` of the study's
      need, and `districts`, the part of it in each. A scheme of lone sites has no `length_m`.
    - `findings` and `works` have rows by `rank`. A work costs its `lump_sum`, or else `quantity` times
      `unit_cost`, and is `provisional` if its length is an allowance.
    - `to_look_at` lists poor places whose cause or score is in doubt, with what the cause `perhaps` is.
    - `reserves` are the schemes that would come next. Both lists name the findings that were `checked`.
    - `dismissed` are the places that the planner took off those two lists, each with a `reason`.
    - `budgets` has what others would buy, roughly: `budget`, `length_m` and the `share` of all need.
    """

    goal: Goal
    budget: Budget
    schemes: gpd.GeoDataFrame
    findings: pd.DataFrame
    works: pd.DataFrame
    budgets: pd.DataFrame
    typical: float  # the goal's score on the typical street
    share: float = 0.0  # of the study's need that lies on the schemes; worked out from their own
    notes: list[str] = field(default_factory=list)
    unpriced_m: float = 0.0  # of poor street that was left out for want of a price
    unpriced_sites: int = 0  # left out likewise, and with no length
    view: Viewpoint = field(default_factory=Viewpoint)  # A saved plan outlives the view that it was made in.
    to_look_at: gpd.GeoDataFrame = field(default_factory=no_places)
    reserves: gpd.GeoDataFrame = field(default_factory=no_places)
    name: str = ""
    author: str = ""
    passages: dict[str, str] = field(default_factory=dict)  # the planner's own words, by key of `PASSAGES`
    adopted: str = ""  # a date, or "" for a draft
    dropped: pd.DataFrame = field(default_factory=pd.DataFrame)
    dismissed: gpd.GeoDataFrame = field(default_factory=lambda: no_places().assign(reason=""))
    catalogue: pd.DataFrame | None = None  # the works that priced it, if they were not the study's own
    baseline: Baseline | None = None  # measured on the day that it is adopted

    def __post_init__(self) -> None:
        # Earlier releases kept one share for a plan and one district for a scheme, and had no lump sums.
        schemes = self.schemes
        works = self.works
        if "share" not in schemes:
            lengths = schemes["length_m"].fillna(WIDEST_PLACE_METRES)
            schemes = schemes.assign(share=self.share * lengths / lengths.sum())
        if "districts" not in schemes:
            schemes = schemes.assign(districts=[{name: 1.0} for name in schemes["district"]])
        works = works.assign(
            lump_sum=works.get("lump_sum", math.nan), provisional=works.get("provisional", False)
        )
        object.__setattr__(self, "schemes", schemes)
        object.__setattr__(self, "works", works)
        is_taught = self.findings.reindex(columns=["taught"])["taught"].eq(True)
        object.__setattr__(self, "findings", self.findings.assign(taught=is_taught))
        reached = schemes["share"][~self._awaits_works]
        object.__setattr__(self, "share", float(reached.sum()))

    @property
    def _awaits_works(self) -> pd.Series:
        """For each scheme, whether it has neither a work nor a sum, in a budget of money."""
        with_works = self.works["rank"][self.works["finding"] != UNEXPLAINED]
        is_provided_for = self.schemes["rank"].isin(with_works) | (self.schemes["cost"] > 0)
        return ~is_provided_for & self.budget.is_money

    @property
    def whole_lengths(self) -> pd.Series:
        """Each scheme's length in whole metres, so that the lengths add up as they are printed."""
        lengths = self.schemes["length_m"]
        rounded = lengths.round()
        room = whole(self.budget.amount) - WIDEST_PLACE_METRES * lengths.isna().sum()
        # Rounding alone must not break the budget.
        if not self.budget.is_money and whole(lengths.sum()) <= room < rounded.sum():
            return apportioned(lengths.dropna()).reindex(lengths.index)
        return rounded

    @property
    def _taken(self) -> pd.Series:
        return self.budget.taken_by(self.schemes.assign(length_m=self.whole_lengths))

    @property
    def spent(self) -> float:
        """What it takes of the budget, in the budget's own unit."""
        taken = float(self._taken.sum())
        return self.budget.with_extras(float(whole(taken))) if self.budget.is_money else taken

    @property
    def totals(self) -> Totals:
        budget = self.budget
        costs = self.schemes["cost"]
        works = float(whole(costs.sum()))
        reserve = float(whole(budget.reserve))
        fees = allowance(works, budget.fees)
        contingency = allowance(works, budget.contingency)
        total = budget.with_extras(works)
        uncosted = int(costs.isna().sum())
        without = f", without {counted(uncosted, 'scheme')} still to be priced" if uncosted else ""
        lines = [(f"Works{without}", works)]
        if budget.fees:
            lines.append((allowance_label("Fees", works, budget.fees), fees))
        if budget.contingency:
            lines.append((allowance_label("Contingency", works, budget.contingency), contingency))
        if reserve:
            lines.append(("Reserve for the places to look at", reserve))
        left = float(whole(budget.amount) - whole(self.spent))
        unpriced = int(self.works["cost"].isna().sum())
        lines.append(("Total", total))
        return Totals(works, fees, contingency, reserve, total, left, self._why_left(left), unpriced, lines)

    @property
    def by_district(self) -> pd.DataFrame:
        """A row a `district`: its `schemes`, their `amount` in the budget's unit, and its `share` of all.

        A scheme that crosses a boundary is split, and counts on both sides. In money, the amounts add up to
        the works. It is empty for a study without districts.
        """
        table = district_amounts(self._taken, self.schemes["districts"])
        table["share"] = table["amount"] / (table["amount"].sum() or 1)
        return table.head(0) if (table["district"] == NO_DISTRICT).all() else table

    @property
    def extent(self) -> str:
        """Such as "3 schemes on 800 m of street". It gives only lengths that were measured."""
        lengths = self.whole_lengths
        words = counted(len(lengths), "scheme")
        if lengths.isna().all():
            return words
        places = f" and at {counted(int(lengths.isna().sum()), 'other place')}" if lengths.hasnans else ""
        return f"{words} on {amounts.metres(lengths.sum())} of street{places}"

    @property
    def summary(self) -> str:
        """It says how much of the problem the plan reaches, and never how much a score will rise."""
        budget = self.budget
        totals = self.totals
        allowed = budget.format(budget.amount)
        if self.schemes.empty:
            return f"There is no scheme for a budget of {allowed}. {totals.why_left}"
        cost = f"for {budget.format(self.spent)} of" if budget.is_money else "for"
        sentences = [f"{self.extent}, {cost} a budget of {allowed}.", self._how_many_are_worse]
        if self.schemes["length_m"].hasnans and not budget.is_money:
            sentences.append(UNMEASURED)
        if budget.is_money and totals.unpriced:
            sentences.append(f"That leaves out {counted(totals.unpriced, 'work')} with no price yet.")
        if waiting := int(self._awaits_works.sum()):
            sentences.append(f"No works are chosen yet for {counted(waiting, 'scheme')}.")
        sentences.append(
            f"The plan covers {self.share:.0%} of the problem, which is all the street that scores below "
            f"typical on {self.goal.label}, with worse and busier places counting for more."
        )
        return " ".join([*sentences, totals.why_left]).strip()

    @property
    def _how_many_are_worse(self) -> str:
        standings = self.schemes["standing"]
        clear = int((standings == verdicts.WORSE).sum())
        likely = int((standings == verdicts.LIKELY_WORSE).sum())
        counts = {
            "clearly worse": clear,
            "probably worse": likely,
            "not shown to be worse": len(standings) - clear - likely,
        }
        said = {how: count for how, count in counts.items() if count}
        if len(said) == 1:
            return f"{'It is' if len(standings) == 1 else 'Each is'} {next(iter(said))} than typical."
        parts = [f"{count} {'is' if count == 1 else 'are'} {how}" for how, count in said.items()]
        return f"Against the typical street, {in_words(parts)}."

    @property
    def _unpriced(self) -> str:
        """Such as "400 m and 2 poor places", or "" if nothing lacked a price."""
        length = [amounts.metres(self.unpriced_m)] if self.unpriced_m else []
        sites = [counted(self.unpriced_sites, "poor place")] if self.unpriced_sites else []
        return in_words([*length, *sites])

    def _why_left(self, left: float) -> str:
        budget = self.budget
        if left < 0:
            return f"The plan is {budget.format(-left)} over its budget."
        if left == 0:
            return ""
        taken = float(self._taken.sum())
        with_one_more = [taken + more for more in budget.taken_by(self.reserves).dropna()]
        if budget.is_money:
            with_one_more = [budget.with_extras(works) for works in with_one_more]
        unpriced = self._unpriced
        more_is_on_offer = self.budgets["share"][self.budgets["budget"] >= budget.amount].nunique() > 1
        if not with_one_more and more_is_on_offer:  # A plan of an earlier release has no reserves.
            sentences = [f"{budget.format(left)} is left."]
        elif not with_one_more:
            lacks = "poor enough"
            if budget.is_money:
                lacks += ", with a known cause and a price" if unpriced else ", with a known cause"
            start = f"{budget.format(left)} is left, as no other" if len(self.schemes) else "No"
            ruled_out = {"dropped": self.dropped, "dismissed": self.dismissed}
            how = " or ".join(word for word, places in ruled_out.items() if len(places))
            apart = f", apart from what was {how}" if how else ""
            sentences = [f"{start} place is {lacks}{apart}."]
        elif min(with_one_more) > budget.amount:
            sentences = [f"{budget.format(left)} is left, which is too little for any reserve scheme."]
        else:
            sentences = [f"{budget.format(left)} is left, which is enough for a reserve scheme."]
        if unpriced:
            were = "were" if self.unpriced_sites + bool(self.unpriced_m) > 1 else "was"
            sentences.append(f"{unpriced} {were} left out for want of a price.")
        if len(self.to_look_at) and budget.is_money:
            places = counted(len(self.to_look_at), "poor place")
            sentences.append(f"No works are chosen for {places} whose cause or score is in doubt.")
        return " ".join(sentences)
