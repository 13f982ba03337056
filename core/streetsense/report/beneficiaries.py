"""Who gains: the residents near the schemes, by group, by district and by income."""

import numpy as np
import pandas as pd

from streetsense.analysis.place_names import segment_districts
from streetsense.errors import NotEnoughDataError
from streetsense.measures.amounts import people
from streetsense.network.groups import LOW_INCOME, income_groups
from streetsense.network.network import Network
from streetsense.network.residents import GROUP_WORDS, Residents, residents_near
from streetsense.network.stretches import WIDEST_PLACE_METRES
from streetsense.network.walkers import BUSY_LEVELS
from streetsense.planning.plans import Plan
from streetsense.report.document import Block, Column, Heading, Paragraph, Table
from streetsense.report.subject import Subject

# Shares of a few thousand people that differ by so few percentage points are not worth a remark.
_ALIKE_WITHIN_POINTS = 2
_MOST_DISTRICTS = 25


def who_gains(subject: Subject, plan: Plan) -> list[Block]:
    """Only what the study's layers can say. With none, it is empty."""
    residents = subject.residents_near(plan.schemes)
    if residents and residents.people < 1:
        residents = None
    blocks = [*(_groups(residents) if residents else ()), *_income(subject, plan), *_walkers(plan)]
    blocks += _districts(subject, plan, has_residents=residents is not None)
    return [Heading("Who gains"), *blocks] if blocks else []


def _groups(residents: Residents) -> list[Block]:
    rows = []
    for group, share in residents.shares.items():
        usual = residents.usual_shares[group]
        verdict = _beside(share, usual)
        name = GROUP_WORDS[group].capitalize()
        rows.append([name, people(share * residents.people), f"{share:.0%}", f"{usual:.0%}", verdict])
    columns = [Column("Residents near the schemes", 2.6), Column("About", 1, "right")]
    columns += [Column("Share", 1, "right"), Column("In the wider area", 1.7, "right")]
    return [
        Paragraph(
            f"About {residents.rounded} people live within {residents.reach} of a scheme, each counted once. "
            "Living near a street is not the same as using it."
        ),
        Table([*columns, Column("Near the schemes it is", 2.1, "right")], rows),
    ]


def _beside(share: float, usual: float) -> str:
    """It goes by the whole percentages that are printed."""
    gap = round(100 * share) - round(100 * usual)
    if abs(gap) <= _ALIKE_WITHIN_POINTS:
        return "About the same"
    return "Higher" if gap > 0 else "Lower"


def _metres(network: Network) -> pd.Series:
    """Each segment's length. A lone site counts for what it takes of a budget."""
    return network.segments["length_m"].mask(network.is_lone, WIDEST_PLACE_METRES)


def _income(subject: Subject, plan: Plan) -> list[Block]:
    network = subject.atlas.network
    try:
        groups, _, _ = income_groups(subject.study, network)
    except NotEnoughDataError:
        return []
    metres = _metres(network)
    is_known = groups != ""
    in_plan = is_known & groups.index.isin(subject.rows_of(plan.schemes))
    surveyed = is_known & groups.index.isin(network.of_site)
    if not (in_plan.any() and surveyed.any()):
        return []
    here, usual = (
        np.average(groups[part] == LOW_INCOME, weights=metres[part]) for part in (in_plan, surveyed)
    )
    return [
        Paragraph(
            f"By length, {here:.0%} of the plan lies in low-income areas, and so does {usual:.0%} of the "
            "street surveyed. In those areas, the share of residents on low incomes is above average."
        )
    ]


def _walkers(plan: Plan) -> list[Block]:
    schemes = plan.schemes
    if (schemes["walkers"] == "").all():
        return []
    busy = int(schemes["walkers"].isin(BUSY_LEVELS).sum())
    said = f"A model of walking puts {busy or 'none'} of the schemes on streets that are busier than average."
    if pd.isna(busiest := schemes["people"].max()):
        return [Paragraph(f"{said} It has no counts to go on.")]
    return [Paragraph(f"{said} An estimated {people(busiest)} people walk along the busiest.")]


def _districts(subject: Subject, plan: Plan, *, has_residents: bool) -> list[Block]:
    """Each district's part of the plan, beside its part of the survey."""
    districts = plan.by_district.head(_MOST_DISTRICTS)
    network = subject.atlas.network
    if not districts["amount"].any():
        return []
    of_segment = segment_districts(subject.study, network)
    metres = _metres(network).where(network.segments.index.isin(network.of_site), 0)
    surveyed = metres.groupby(of_segment).sum() / metres.sum()
    rows = subject.rows_of(plan.schemes)
    table = []
    for district in districts.itertuples():
        name = district.district if district.district in surveyed else ""
        line = [district.district, _share(district.share), _share(surveyed.get(name, 0))]
        if has_residents:
            near = residents_near(subject.study, rows[of_segment[rows] == name], network=network)
            line.append(near.rounded if near else "")
        table.append(line)
    columns = [
        Column("District", 2.4),
        Column(f"Share of the {'cost' if plan.budget.is_money else 'plan'}", 1.7, "right"),
    ]
    columns.append(Column("Share of street surveyed", 2.1, "right"))
    notes = ["Shares are rounded. Only streets that were surveyed could be chosen."]
    if has_residents:
        columns.append(Column("Residents near its schemes", 2.3, "right"))
        notes.append("Someone who lives near the schemes of two districts is counted in both.")
    if len(plan.by_district) > _MOST_DISTRICTS:
        notes.append(f"These are the {_MOST_DISTRICTS} districts with the largest shares.")
    return [Table(columns, table), Paragraph(" ".join(notes), "small")]


def _share(share: float) -> str:
    return "under 1%" if 0 < share < 0.005 else f"{share:.0%}"
