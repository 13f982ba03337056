"""The programme: every scheme, sums that add up by hand, and the places that are not in it."""

from typing import Literal

import pandas as pd

from streetsense.grammar import counted
from streetsense.measures.amounts import metres, quantity
from streetsense.planning.naming import is_named
from streetsense.planning.passages import DELIVERY, PASSAGES
from streetsense.planning.plans import UNMEASURED, Plan
from streetsense.report.document import Block, Column, Heading, Paragraph, Table
from streetsense.report.places import position
from streetsense.report.scheme_facts import priced_works, uncosted_schemes
from streetsense.report.scheme_pages import cost_words
from streetsense.report.subject import Subject

_POSITIONS = "Each position is a latitude and longitude, and links to that spot on OpenStreetMap."
_GUESSED = "A problem in a place's name is only a model's guess, unless the planner checked it."
# A row that has only a position tells a committee little.
_MOST_UNNAMED = 5


def programme(subject: Subject, plan: Plan) -> list[Block]:
    """Every sum is the plan's own, or is made of the figures that stand above it."""
    is_unmeasured = plan.schemes["length_m"].hasnans and not plan.budget.is_money
    has_positions = subject.needs_positions(plan.schemes["name"], plan.schemes.geometry)
    return [
        *background(plan),
        Heading("The programme"),
        _schemes(subject, plan),
        Paragraph(_POSITIONS if has_positions else "", "small"),
        Paragraph(UNMEASURED if is_unmeasured else "", "small"),
        *_sums(plan),
        Heading("By kind of work", 2),
        _works(plan),
        Heading("By district", 2),
        *_districts(plan),
    ]


def background(plan: Plan) -> list[Block]:
    """Why the plan is needed, if the planner wrote that."""
    return _passage(plan, "background", 1)


def delivery(plan: Plan) -> list[Block]:
    """What the planner wrote of it, if anything."""
    blocks = [block for key in DELIVERY for block in _passage(plan, key, 2)]
    return [Heading("Delivery"), *blocks] if blocks else []


def _passage(plan: Plan, key: str, level: Literal[1, 2]) -> list[Block]:
    if key not in plan.passages:
        return []
    return [Heading(PASSAGES[key].heading, level), Paragraph(plan.passages[key], keeps_lines=True)]


def _schemes(subject: Subject, plan: Plan) -> Table:
    schemes = plan.schemes
    # Each column's cells, and its total.
    parts = {
        Column("No.", 0.65): (schemes["rank"].map(str), ""),
        Column("Scheme", 3.7): (schemes["name"], "All schemes"),
        Column("Works", 4): (schemes["works"].replace("", "To be decided"), ""),
    }
    if subject.needs_positions(schemes["name"], schemes.geometry):
        parts[Column("Position", 2.7)] = (_positions(schemes), "")
    if schemes["length_m"].notna().any():
        parts[Column("Length", 1.2, "right")] = (_lengths(schemes), metres(schemes["length_m"].sum()))
    if plan.totals.works:
        costs = schemes["cost"].map(lambda cost: cost_words(plan, cost))
        costs = costs.mask(
            schemes["rank"].isin(uncosted_schemes(plan)) & (schemes["cost"] > 0), costs + " so far"
        )
        parts[Column("Cost", 1.6, "right")] = (costs, plan.budget.money(plan.totals.works))
    cells, totals = zip(*parts.values(), strict=True)
    rows = [*zip(*cells, strict=True)]
    has_total = len(schemes) > 1 and any(totals[2:])
    return Table(list(parts), [*rows, totals] if has_total else rows, has_total)


def _sums(plan: Plan) -> list[Block]:
    budget = plan.budget
    totals = plan.totals
    if not totals.total:
        return [Paragraph(money_left(plan))]
    rows = [[label, budget.money(amount)] for label, amount in totals.lines]
    said = ["Costs are estimates from the planner's prices, and not quotations."]
    if budget.is_money:
        left = f"{budget.money(abs(totals.left))} is {'left' if totals.left >= 0 else 'still to be found'}"
        said.insert(0, f"The budget is {budget.money(budget.amount)}, so {left}.{_pending(plan)}")
    return [
        Heading("What it costs", 2),
        Table([Column("Item", 4), Column("Sum", 1, "right")], rows if len(rows) > 2 else [], has_total=True),
        Paragraph(" ".join(said)),
    ]


def money_left(plan: Plan) -> str:
    """What is left of the budget and why, and whether works that have no cost yet will take some of it."""
    return plan.totals.why_left + _pending(plan)


def _pending(plan: Plan) -> str:
    is_pending = plan.budget.is_money and plan.totals.left > 0 and uncosted_schemes(plan)
    return " The works that are still to be costed must come out of what is left." if is_pending else ""


def _works(plan: Plan) -> Table:
    """A scheme that is still to be costed adds nothing to the sums, as in the programme."""
    works = priced_works(plan)
    is_costed = works["rank"].map(plan.schemes.set_index("rank")["cost"].notna()).astype(bool)
    works = works.assign(cost=works["cost"].where(is_costed))
    rows = []
    for (work, unit), lines in works.groupby(["work", "unit"], sort=False):
        is_measured = lines["quantity"].notna().all()
        amount = quantity(lines["quantity"].round(2).sum(), unit) if is_measured else ""
        cost = cost_words(plan, lines["cost"].sum(min_count=1))
        rows.append([work, f"{lines['rank'].nunique():,}", amount, cost])
    columns = [Column("Work", 6), Column("Schemes", 1.1, "right"), Column("Quantity", 1.3, "right")]
    if not plan.totals.works:
        return Table(columns, [row[:-1] for row in rows])
    total = ["All works", "", "", plan.budget.money(plan.totals.works)]
    return Table([*columns, Column("Cost", 1.5, "right")], [*rows, total], has_total=True)


def _districts(plan: Plan) -> list[Block]:
    districts = plan.by_district
    show = plan.budget.format
    if not districts["amount"].any():
        return []
    numbers = plan.schemes[["rank"]].assign(district=plan.schemes["districts"].map(list)).explode("district")
    numbers = numbers["rank"].astype("str").groupby(numbers["district"]).agg(", ".join)
    # Only the place outside every district has a name here that the schemes do not give it.
    rows = [
        [row.district, numbers.get(row.district, numbers.get("", "")), show(row.amount)]
        for row in districts.itertuples()
    ]
    heading = "Cost of works" if plan.budget.is_money else "Budget taken"
    columns = [Column("District", 4), Column("Scheme numbers", 4.4), Column(heading, 1.7, "right")]
    is_shared = (plan.schemes["districts"].map(len) > 1).any()
    return [
        Table(columns, [*rows, ["All districts", "", show(districts["amount"].sum())]], has_total=True),
        Paragraph(
            "A scheme that crosses a boundary is shared between its districts." if is_shared else "", "small"
        ),
    ]


def not_in_the_plan(subject: Subject, plan: Plan) -> list[Block]:
    """The schemes in reserve, the places to look at, and the dropped schemes."""
    blocks: list[Block] = [Heading("Not in the plan")]
    if len(plan.reserves):
        blocks += [
            Heading("Reserve schemes", 2),
            Paragraph(
                "These come next, in this order, if a scheme falls through or more can be afforded. A model "
                "proposed them, and each needs checking first."
            ),
            *_places(subject, plan, plan.reserves, has_works=True),
        ]
    if len(plan.to_look_at):
        guess = "" if plan.to_look_at["own_name"].all() else _GUESSED
        held = plan.totals.reserve
        money = (
            f"The reserve of {plan.budget.money(held)} is held for them." if held else "They take no money."
        )
        blocks += [
            Heading("Places to look at", 2),
            Paragraph(
                "These places score poorly, but their cause or their score is in doubt. Each needs a visit "
                f"before any works are chosen. {guess} {money} The typical street scores "
                f"{subject.measure.format(plan.typical)}."
            ),
            *_places(subject, plan, plan.to_look_at, has_works=False),
        ]
    if len(plan.dropped) or len(plan.dismissed):
        blocks += [Heading("Considered and dropped", 2), _dropped(subject, plan)]
    return blocks


def _dropped(subject: Subject, plan: Plan) -> Table:
    """Only a draft gives their numbers, which explain the gaps in its own."""
    numbered = plan.dropped.assign(number=plan.dropped["rank"].map(str)) if len(plan.dropped) else None
    dropped = pd.concat([numbered, plan.dismissed.assign(number="")], ignore_index=True)
    cells = {} if plan.adopted or numbered is None else {Column("No.", 0.6): dropped["number"]}
    cells[Column("Proposed as", 3.4)] = dropped["name"]
    if subject.needs_positions(dropped["name"], dropped.geometry):
        cells[Column("Position", 2.4)] = _positions(dropped)
    cells[Column("The planner's reason", 5)] = dropped["reason"]
    return Table(list(cells), list(zip(*cells.values(), strict=True)))


def _positions(places: pd.DataFrame) -> pd.Series:
    return pd.Series([position(shape) for shape in places.geometry], dtype=object)


def _places(subject: Subject, plan: Plan, places: pd.DataFrame, *, has_works: bool) -> list[Block]:
    """All that have names, and the first few of the others."""
    is_unnamed = ~(places["own_name"].astype(bool) | places["name"].map(is_named))
    is_listed = ~is_unnamed | (is_unnamed.cumsum() <= _MOST_UNNAMED)
    rest = places["score"][~is_listed]
    scores = " to ".join(dict.fromkeys(map(subject.measure.format, (rest.min(), rest.max()))))
    more = f"The plan's spreadsheet lists {counted(len(rest), 'more place')}, scoring {scores}."
    table = _place_table(subject, plan, places[is_listed], has_works=has_works)
    return [table, Paragraph(more if len(rest) else "", "small")]


def _place_table(subject: Subject, plan: Plan, places: pd.DataFrame, *, has_works: bool) -> Table:
    names = places["name"]
    cells = {Column("Place", 4.6 if has_works else 6): names}
    if has_works and ((places["findings"] != "") & (places["findings"] != names)).any():
        cells[Column("What was found", 2.8)] = places["findings"]
    elif (checked := places.get("checked", pd.Series(dtype="str")).fillna("")).ne("").any():
        cells[Column("Checked by the planner", 2.8)] = checked
    elif (places["district"] != "").any():
        cells[Column("District", 2.2)] = places["district"]
    if subject.needs_positions(places["name"], places.geometry):
        cells[Column("Position", 2.7)] = _positions(places)
    cells[Column("Score", 0.8, "right")] = places["score"].map(subject.measure.format)
    if places["length_m"].notna().any():
        cells[Column("Length", 1, "right")] = _lengths(places)
    if has_works and (places["cost"] > 0).any():
        cells[Column("Cost", 1.4, "right")] = places["cost"].map(lambda cost: cost_words(plan, cost))
    return Table(list(cells), list(zip(*cells.values(), strict=True)))


def _lengths(places: pd.DataFrame) -> pd.Series:
    return places["length_m"].map(metres).where(places["length_m"].notna(), "")
