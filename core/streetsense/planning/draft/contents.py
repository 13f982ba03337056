"""A draft while it is being changed: its schemes by number, each with its findings and works."""

import json
from copy import copy
from dataclasses import asdict, dataclass, field
from functools import cached_property, lru_cache
from typing import Any

import pandas as pd

from streetsense.analysis.candidates import Candidates, find_candidates
from streetsense.analysis.goals import Goal
from streetsense.errors import InputError
from streetsense.grammar import listed
from streetsense.inspection.records import read_records
from streetsense.network.segments import Network, study_network
from streetsense.perception.whose_view import Viewpoint, seen_from
from streetsense.planning import stored as forms
from streetsense.planning.currencies import one_currency
from streetsense.planning.draft.namesakes import tell_apart
from streetsense.planning.history import Stored
from streetsense.planning.plans import Budget
from streetsense.planning.prices import sign_in
from streetsense.planning.stored import DROPPED, EDITED, PROPOSED, SOLVER, Row
from streetsense.planning.typed import Figure, typed_figure
from streetsense.planning.works import LINKS, currency_of, study_works, without_foreign_prices
from streetsense.study.store import Study


@dataclass
class Scheme:
    """A row of the plan's schemes, and its rows of findings and works, all as they are stored."""

    row: Row
    findings: list[Row]
    works: list[Row]

    @property
    def number(self) -> int:
        return int(self.row["rank"])

    @property
    def is_dropped(self) -> bool:
        return bool(self.row["status"] == DROPPED)

    @property
    def substance(self) -> Row:
        """Where it lies, what is wrong there and what is to be done, without any figure or order."""
        return {
            "segments": sorted(self.row["segments"]),
            "findings": sorted({found["finding"] for found in self.findings if found["counts"]}),
            "works": sorted(line["work"] for line in self.works if line["work"] != forms.LUMP_SUM),
        }

    def sum_up(self) -> None:
        """Bring the row into line with the works. One with no price yet does not hide the others' cost."""
        costs = [line["cost"] for line in self.works if line["cost"] is not None]
        self.row["cost"] = round(sum(costs), 2) if costs else None
        self.row["works"] = "; ".join(line["work"] for line in self.works if line["work"] != forms.LUMP_SUM)


def schemes_in(tables: Stored) -> dict[int, Scheme]:
    """The schemes of some stored tables, by number."""
    schemes = {row["rank"]: Scheme(row, [], []) for row in forms.rows_of(tables["schemes"])}
    for finding in forms.rows_of(tables["findings"]):
        schemes[finding["rank"]].findings.append(finding)
    for line in forms.rows_of(tables["works"]):
        schemes[line["rank"]].works.append(line)
    return schemes


def lists_in(tables: Stored) -> dict[str, list[Row]]:
    """The places to look at, the reserve schemes and the dismissed places of some stored tables."""
    lists = {part: forms.rows_of(tables[part]) if part in tables else [] for part in forms.LISTS}
    for places in lists.values():
        _fill(places, forms.PLACE_DEFAULTS)
    return lists


def _fill(rows: list[Row], defaults: Row) -> None:
    for row in rows:
        row.update({column: copy(value) for column, value in defaults.items() if column not in row})


@dataclass(frozen=True)
class _Question:
    """What the candidates follow: the study, and all that was `decided` of goal, marks and works built."""

    study: Study
    decided: str
    goal: Goal = field(compare=False)


@lru_cache(maxsize=1)
def _candidates(question: _Question) -> Candidates:
    """Finding them is most of an edit's time, and edits come in runs."""
    return find_candidates(question.study, question.goal)


class Contents:
    """`schemes` has the dropped ones too, `lists` the listed places, and `facts` all else that is stored."""

    def __init__(self, study: Study, name: str, stored: Stored) -> None:
        self.study = study
        self.name = name
        self.facts = forms.with_photos_found(study, stored)
        self.schemes = schemes_in(self.facts)
        self.lists = lists_in(self.facts)
        # A plan from an archive has only its public columns.
        for scheme in self.schemes.values():
            _fill([scheme.row], forms.SCHEME_DEFAULTS)
            _fill(scheme.works, forms.WORK_DEFAULTS)

    def stored(self) -> Stored:
        """The draft at the end of a step. Names are told apart only now, so that two can be swapped."""
        tell_apart(self.study, [scheme.row for scheme in self.live])
        in_order = sorted(self.schemes.items())
        for scheme in self.live:
            if scheme.row["as_proposed"]:
                scheme.row["changed"] = scheme.row["as_proposed"] != scheme.substance
        parts = {
            "schemes": [scheme.row for _, scheme in in_order],
            "findings": [row | {"rank": number} for number, scheme in in_order for row in scheme.findings],
            "works": [row | {"rank": number} for number, scheme in in_order for row in scheme.works],
        }
        tables = {part: forms.table_of(rows, self.facts[part]["columns"]) for part, rows in parts.items()}
        for part, places in self.lists.items():
            if places or part in self.facts:
                tables[part] = forms.table_of(places, self.facts.get(part, {}).get("columns", ()))
        return forms.with_photos_named(self.study, self.facts | tables)

    @property
    def live(self) -> list[Scheme]:
        """The schemes that were not dropped, in order."""
        return [scheme for _, scheme in sorted(self.schemes.items()) if not scheme.is_dropped]

    @property
    def budget(self) -> Budget:
        return Budget(**self.facts["budget"])

    @cached_property
    def as_viewed(self) -> Study:
        """The study with the scores that the draft was made with, whichever view a page shows."""
        return seen_from(self.study, Viewpoint(**self.facts["view"]))

    @cached_property
    def network(self) -> Network:
        return study_network(self.study)

    @cached_property
    def candidates(self) -> Candidates:
        records = read_records(self.study)
        adopted = [plan["schemes"] for plan in records.plans.values() if forms.adoption_day(plan)]
        decided = json.dumps([self.facts["goal"], list(map(asdict, records.marks)), adopted])
        return _candidates(_Question(self.as_viewed, decided, forms.goal_of(self.facts)))

    @cached_property
    def _study_works(self) -> pd.DataFrame:
        return study_works(self.study)

    @property
    def price_sign(self) -> str:
        """The currency of the prices that the draft follows: its own catalogue's, or else the study's."""
        own = forms.catalogue_in(self.facts)
        return currency_of(self._study_works if own is None else own)

    @property
    def catalogue(self) -> pd.DataFrame:
        """The study's works, with any prices of the draft's own first, and none in another currency."""
        sign = self.budget.currency or self.price_sign
        works = without_foreign_prices(self._study_works, sign)
        own = forms.catalogue_in(self.facts)
        if own is None:
            return works
        own = without_foreign_prices(own, sign)
        prices = works.drop_duplicates("work")[["work", "unit", "unit_cost"]]
        offered = own[["work", "unit"]].merge(prices, how="left")["unit_cost"]
        own = own.assign(unit_cost=own["unit_cost"].fillna(offered))
        is_taught_since = ~works["finding"].isin([*LINKS, *own["finding"]])
        return pd.concat([own, works[is_taught_since]], ignore_index=True)

    def prices(self) -> dict[tuple[str, str], float]:
        """The catalogue's price for each work and unit that has one."""
        priced = self.catalogue.dropna(subset="unit_cost")
        return {(row.work, row.unit): float(row.unit_cost) for row in priced.itertuples()}

    def money(self, figure: Figure | None, what: str, *, is_price: bool = False) -> float | None:
        """A typed sum or price. It must be in the draft's currency, and gives it one if it has none."""
        amount = typed_figure(figure, what, is_sum=not is_price)
        if amount is not None and isinstance(figure, str):
            self.settle_currency(sign_in(figure), what.lower())
        return amount

    def settle_currency(self, sign: str, what: str) -> None:
        """Refuse a sign of another currency than the draft's. One that has none goes by its prices."""
        code = self.budget.currency
        settled = {"the plan": code} if code else {"the prices": self.price_sign}
        code = one_currency(settled | {what: sign})
        self.facts["budget"] = self.facts["budget"] | {"currency": code}

    def scheme(self, number: int, *, may_be_dropped: bool = False) -> Scheme:
        if number not in self.schemes:
            numbers = [scheme.number for scheme in self.live]
            remedy = f"choose from {listed(numbers, most=20)}" if numbers else "add one first"
            raise InputError(f"{self.name} has no scheme {number}: {remedy}.")
        if self.schemes[number].is_dropped and not may_be_dropped:
            raise InputError(f"Scheme {number} of {self.name} was dropped: restore it first.")
        return self.schemes[number]

    def to_edit(self, number: int) -> Scheme:
        """Solving again leaves alone a scheme that the planner has touched."""
        scheme = self.scheme(number)
        if scheme.row["status"] == PROPOSED:
            scheme.row["status"] = EDITED
        if scheme.row["origin"] == SOLVER and not (scheme.row["as_proposed"] or scheme.row["changed"]):
            scheme.row["as_proposed"] = scheme.substance
        return scheme

    def add(self, scheme: Scheme) -> int:
        """Give a scheme a number that no other has had, so an old tab or spreadsheet cannot mistake it."""
        number = max([self.facts["last_number"], *self.schemes]) + 1
        self.facts["last_number"] = scheme.row["rank"] = number
        self.schemes[number] = scheme
        return number


def optional(value: Any) -> float | None:
    """A figure as it is stored, where one that is not known is None."""
    return None if pd.isna(value) else float(value)
