"""The pages that a committee reads: the summary, and the programme with its costs."""

import numpy as np
import pandas as pd

from streetsense.estimation import verdicts
from streetsense.grammar import counted
from streetsense.measures.amounts import metres, money, people, quantity, unit_price
from streetsense.network.walkers import BUSY_LEVELS
from streetsense.planning.plans import UNMEASURED, Plan
from streetsense.planning.wording import budgets_sentence
from streetsense.planning.works import UNEXPLAINED
from streetsense.report.document import Block, Bullets, Column, Figures, Heading, Paragraph, Pictures, Table
from streetsense.report.subject import Subject

_SCHEMES_IN_SUMMARY, _PHOTOS_IN_SUMMARY = 5, 3
# Beside photos, the page has room for about this much of the schemes' names. Long ones leave fewer rows.
_LETTERS_OF_NAMES = 250
NO_PRICES = "No prices have been entered, so the programme has no costs."


def summary(subject: Subject, plan: Plan) -> list[Block]:
    """One page. It says how much of the problem the plan reaches, and never how much a score will rise."""
    schemes, budget = plan.schemes, plan.budget
    length, cost = schemes["length_m"].sum(), schemes["cost"].sum(skipna=False)
    firm = int((schemes["standing"] == verdicts.WORSE).sum())
    lead = f"This report proposes {plan.extent}, within a budget of {budget.format(budget.amount)}."
    if (plan.goal.direction * (plan.typical - schemes["score"]) > 0).all():
        lead += f" By the estimates, each {_falls_short(subject)}."
    figures = [
        (f"{len(schemes):,}", "schemes" if len(schemes) > 1 else "scheme"),
        *([(metres(length), "of street")] if length else []),
        *([(money(cost), "estimated cost")] if np.isfinite(cost) else []),
        (f"{plan.share:.0%}", "of the shortfall is here"),
        (f"{firm:,} of {len(schemes):,}", "clearly worse than typical"),
    ]
    fitting = int((schemes["name"].str.len().cumsum() <= _LETTERS_OF_NAMES).sum())
    first = schemes.head(np.clip(fitting, 2, _SCHEMES_IN_SUMMARY))
    captions = {row.photo: f"{row.rank}. {row.name}" for row in first.head(_PHOTOS_IN_SUMMARY).itertuples()}
    # Class maps need their legends, and those need room.
    photos = [picture for picture in subject.photos(captions) if picture.kind == "jpeg"]
    return [
        Paragraph(lead, "lead"),
        Figures(figures),
        Bullets(_main_points(subject, plan)),
        Pictures(photos, tallest_mm=44),
        Heading("The schemes" if len(first) == len(schemes) else f"The first {len(first)} schemes", 2),
        _scheme_table(plan, first, is_whole=False),
    ]


def programme(plan: Plan) -> list[Block]:
    """Every scheme, and the works added up."""
    is_priced = plan.works["unit_cost"].notna().any()
    prices = (
        "Costs are quantities times the unit prices entered, in their currency: estimates, not quotations."
    )
    return [
        Heading("The programme"),
        Paragraph(
            "Schemes are in order of need: how far they fall short, and for how many people where that is "
            f"known. {prices if is_priced else NO_PRICES}"
        ),
        _scheme_table(plan, plan.schemes, is_whole=True),
        Heading("The works, added up", 2),
        works_table(plan.works, is_priced=is_priced),
        Paragraph(_provisional(plan), "small"),
    ]


def works_table(works: pd.DataFrame, *, is_priced: bool) -> Table:
    """A row for each kind of work."""
    sums = works.groupby(["work", "unit"], as_index=False, sort=False).agg(
        quantity=("quantity", "sum"), unit_cost=("unit_cost", "first")
    )
    is_unmeasured = works["quantity"].isna().groupby([works["work"], works["unit"]], sort=False).any()
    sums["quantity"] = sums["quantity"].mask(is_unmeasured.to_numpy())
    columns = [Column("Work", 5), Column("Quantity", 1.3, "right")]
    rows = [[row.work, quantity(row.quantity, row.unit)] for row in sums.itertuples()]
    if not is_priced:
        return Table(columns, rows)
    costs = sums["quantity"] * sums["unit_cost"]
    rows = [
        [*row, unit_price(price), "Not known" if np.isnan(cost) else money(cost)]
        for row, price, cost in zip(rows, sums["unit_cost"], costs, strict=True)
    ]
    total = [
        "Total" if costs.notna().all() else "Total of the works with a cost",
        "",
        "",
        money(costs.sum()),
    ]
    columns += [Column("Unit price", 1.4, "right"), Column("Cost", 1.6, "right")]
    return Table(columns, [*rows, total] if len(rows) > 1 else rows, has_total=len(rows) > 1)


def _falls_short(subject: Subject) -> str:
    measure = subject.measure
    if measure.is_score and measure.high_word != "high":
        return (
            f"looks {'less' if measure.good == 'high' else 'more'} {measure.high_word} than is typical here"
        )
    return f"does worse on {subject.goal.label} than is typical here"


def _main_points(subject: Subject, plan: Plan) -> list[str]:
    schemes, counting = plan.schemes, plan.findings[plan.findings["counts"].astype(bool)]
    common = counting.groupby("label")["rank"].nunique().sort_values(ascending=False, kind="stable").head(4)
    problems = ", ".join(f"{str(name).lower()} ({count})" for name, count in common.items())
    unexplained = len(schemes) - plan.works.loc[plan.works["finding"] != UNEXPLAINED, "rank"].nunique()
    visits = f"At {counted(unexplained, 'scheme')}, no finding explains the score, so a visit comes first."
    unpriced = (
        f"{metres(plan.unpriced_m)} of street that falls short was left out, as its works have no price."
    )
    basis = "Scores say how streets look in daytime photos, not how much crime they have. "
    found = [f"What was found, with the number of schemes: {problems}."] if problems else []
    points = [
        " ".join([*found, visits] if unexplained else found),
        "The shortfall adds up how far each street in the study is behind the typical one, over its length. "
        f"{budgets_sentence(plan)}",
        _who_walks(schemes),
        _how_sure(plan),
        _provisional(plan),
        *([unpriced] if plan.unpriced_m else []),
        *([NO_PRICES] if plan.works["unit_cost"].isna().all() else []),
        (basis if subject.study.has_photos else "")
        + "No gain in score is promised: visit each site, and ask its residents, before spending money.",
    ]
    return list(filter(None, points))


def _who_walks(schemes: pd.DataFrame) -> str:
    if pd.notna(busiest := schemes["people"].max()):
        return f"An estimated {people(busiest)} people walk along the busiest scheme."
    unknown = "How many people use these streets is not known."
    if busy := int(schemes["walkers"].isin(BUSY_LEVELS).sum()):
        return f"{unknown} A model puts {counted(busy, 'scheme')} on busier streets than average."
    return unknown


def _how_sure(plan: Plan) -> str:
    schemes, sentences = plan.schemes, []
    is_clear = schemes["standing"] == verdicts.WORSE
    if repeated := int((is_clear & (schemes["evidence"] == verdicts.REPEATED)).sum()):
        sentences.append(f"At {counted(repeated, 'scheme')}, a second outing rules out light and camera.")
    if recorded := int((is_clear & (schemes["evidence"] == verdicts.RECORDS)).sum()):
        sentences.append(
            f"At {counted(recorded, 'scheme')}, the records clearly exceed the typical street's."
        )
    if once := int(is_clear.sum()) - repeated - recorded:
        sentences.append(
            f"At {counted(once, 'scheme')}, the score is clearly poor, but light or camera may play a part."
        )
    if unproven := int((~is_clear & ~schemes["pinned"]).sum()):
        sentences.append(f"At {counted(unproven, 'scheme')}, the poor score is not proven.")
    if pinned := int(schemes["pinned"].sum()):
        sentences.append(f"The planner chose {counted(pinned, 'scheme')}, whatever the score.")
    if schemes["length_m"].hasnans and not plan.budget.is_money:
        sentences.append(UNMEASURED)
    return " ".join(sentences)


def _provisional(plan: Plan) -> str:
    """A visit's price stands for works yet to be chosen, and would mislead as the cost of a walk."""
    held = plan.works.loc[plan.works["finding"] == UNEXPLAINED, "cost"].sum()
    return f"Of the cost, {money(held)} is held for works to be decided after site visits." if held else ""


def _scheme_table(plan: Plan, schemes: pd.DataFrame, *, is_whole: bool) -> Table:
    length, cost = schemes["length_m"], schemes["cost"]
    # Each column's cells, and its total.
    parts = {
        Column("No.", 0.55): (schemes["rank"].map(str), ""),
        Column("Scheme", 3.4): (schemes["name"], "Total"),
        Column("What was found", 2.1): (schemes["findings"].replace("", "Nothing clear"), ""),
        Column("Works", 3.3): (schemes["works"], ""),
    }
    if plan.schemes["length_m"].notna().any():
        parts[Column("Length", 1.05, "right")] = (length.map(metres), metres(length.sum()))
    if plan.schemes["people"].notna().any():
        parts[Column("People", 1.05, "right")] = (schemes["people"].map(people), "")
    elif (plan.schemes["walkers"] != "").any():
        parts[Column("Walkers", 1.15)] = (schemes["walkers"].str.capitalize(), "")
    if plan.schemes["cost"].notna().any():
        total = money(cost.sum()) if cost.notna().all() else "Not known"
        parts[Column("Cost", 1.45, "right")] = (cost.map(money), total)
    cells, totals = zip(*parts.values(), strict=True)
    rows = [*zip(*cells, strict=True)]
    has_total = is_whole and any(totals[2:])
    return Table(list(parts), [*rows, totals] if has_total else rows, has_total=has_total)


def other_budgets(plan: Plan) -> list[Block]:
    """What less and more would buy."""
    budgets, has_lengths = plan.budgets, plan.schemes["length_m"].notna().all()
    is_own = np.isclose(budgets["budget"], plan.budget.amount)
    about = np.where(is_own, "", "about ")
    cells = {
        Column("Budget"): budgets["budget"].map(plan.budget.format) + np.where(is_own, " (this plan)", "")
    }
    if has_lengths:
        cells[Column("Street", 1, "right")] = np.where(budgets["length_m"].isna(), "", about) + budgets[
            "length_m"
        ].map(metres)
    cells[Column("Share of the shortfall reached", 1, "right")] = about + budgets["share"].map(
        "{:.0%}".format
    )
    return [
        Heading("What another budget would buy", 2),
        Table(list(cells), [*zip(*cells.values(), strict=True)]),
    ]
