"""What is known of a scheme's place: its findings, and its lamps, incidents and walkers."""

from typing import Any

import numpy as np
import pandas as pd

from streetsense.estimation import verdicts
from streetsense.grammar import counted
from streetsense.inspection.mapped import LAMP_GAP
from streetsense.measures.amounts import metres, people
from streetsense.measures.incidents import heading
from streetsense.network.lamps import has_lamps
from streetsense.network.walkways import Rows
from streetsense.planning.plans import Plan
from streetsense.planning.stored import LUMP_SUM, PLANNER
from streetsense.planning.wording import range_ends
from streetsense.planning.works import UNEXPLAINED
from streetsense.report.document import Column, Table
from streetsense.report.subject import Subject

# What a finding rests on.
CHECKED = "checked"
MAPPED = "mapped"
TAUGHT = "taught"
MODEL = "model"
_OUTINGS = {
    verdicts.REPEATED: "Photos from more than one outing agree.",
    verdicts.ONE_OUTING: "It was photographed on one outing only, so light or camera may play a part.",
    verdicts.UNKNOWN_OUTINGS: "Light or camera may play a part.",
}


def stated_findings(plan: Plan) -> pd.DataFrame:
    """The findings that count, a row for each scheme, `label` and `basis`. Dismissed ones are left out."""
    found = plan.findings[plan.findings["counts"].astype(bool)]
    is_checked = (found["decision"] == "confirmed") | (found["source"] == "planner")
    is_taught = found.get("taught", pd.Series(False, found.index)).eq(True)
    bases = np.select([is_checked, found["source"] == "map", is_taught], [CHECKED, MAPPED, TAUGHT], MODEL)
    found = found.assign(basis=bases)
    return found.groupby(["rank", "label", "basis"], as_index=False, sort=False).agg(
        length_m=("length_m", "sum"), seen_in=("seen_in", "sum")
    )


def is_poor(standing: Any) -> Any:
    """Whether a place, or each of a column of them, is clearly or probably worse than typical."""
    return np.isin(standing, [verdicts.WORSE, verdicts.LIKELY_WORSE])


def is_chosen(scheme: Any) -> Any:
    """Whether the planner, and not a model, put a scheme in the plan. For a table of them, each one."""
    return (scheme.origin == PLANNER) | scheme.pinned


def priced_works(plan: Plan) -> pd.DataFrame:
    """The plan's works, with each sum for a whole scheme on one line with the works that it pays for."""
    works = plan.works.reset_index(drop=True)
    for row, whole in works[works["work"] == LUMP_SUM].iterrows():
        covered = works[(works["rank"] == whole["rank"]) & works["included"]]
        if len(covered) == 1:
            kept = ["work", "finding", "quantity", "unit", "provisional", "own_quantity"]
            kept = list(works.columns.intersection(kept))
            works.loc[row, kept] = covered.iloc[0][kept]
        else:
            works.loc[row, "work"] = "; ".join(covered["work"]) or "Works to be decided"
            works.loc[row, "quantity"] = np.nan
        works = works.drop(covered.index)
    return works


def uncosted_schemes(plan: Plan) -> set[int]:
    """The numbers of the schemes that have a work with no cost yet."""
    works = plan.works[plan.works["cost"].isna() & (plan.works["finding"] != UNEXPLAINED)]
    return {*works["rank"], *plan.schemes["rank"][plan.schemes["cost"].isna()]}


def findings_table(plan: Plan, rank: int) -> Table:
    """Each finding with its extent, and whether a person or only a model saw it."""
    found = stated_findings(plan).query("rank == @rank")
    cells = {Column("Finding", 2.4): found["label"].tolist()}
    cells[Column("How we know", 5.6)] = [_how_known(row) for row in found.itertuples()]
    if found["length_m"].any():
        cells[Column("Along", 1, "right")] = [
            metres(length) if length else "" for length in found["length_m"]
        ]
    return Table(list(cells), list(zip(*cells.values(), strict=True)))


def standing_sentence(subject: Subject, plan: Plan, scheme: Any, photos: int) -> str:
    """How the place stands beside the typical street, and how sure its `photos` can make that."""
    if pd.isna(scheme.score):
        return "The survey did not reach this place, so it has no score."
    looks = subject.looks("worse" if is_poor(scheme.standing) else "better")
    if scheme.standing == verdicts.UNCLEAR:
        verdict = "It does not clearly differ from the typical street."
    elif scheme.standing in (verdicts.WORSE, verdicts.BETTER):
        verdict = f"It clearly {looks} than the typical street."
    else:
        verdict = f"It probably {looks} than the typical street, but that is not proven."
    low, high = range_ends(subject.measure, plan, scheme)
    rests = f" rests on {counted(photos, 'photo')}, and" if photos else ""
    likely = f"Its score{rests} is likely to lie between {low} and {high}."
    # Outings cannot be said to agree on a difference that is not there.
    is_moot = scheme.standing == verdicts.UNCLEAR and scheme.evidence == verdicts.REPEATED
    outings = _OUTINGS.get(scheme.evidence, "") if photos and not is_moot else ""
    return f"{verdict} {likely} {outings}".strip()


def records_table(subject: Subject, rows: Rows) -> Table:
    """Walkers, lamps and incidents on these segments, beside the typical street's. Unknowns have no row."""
    lines = (
        [*_walkers(subject, rows), *_lamps(subject, rows), *_incidents(subject, rows)] if len(rows) else []
    )
    return Table(
        [Column("On record", 4), Column("Here", 1.5, "right"), Column("Typical street", 2.5, "right")], lines
    )


def _how_known(found: Any) -> str:
    if found.basis == CHECKED:
        return "Checked by the planner"
    if found.basis == MAPPED:
        return f"From {'the record of lamps' if found.label == LAMP_GAP else 'the map'}; not checked"
    photos = counted(int(found.seen_in), "photo")
    if found.basis == TAUGHT:
        return f"Found by a model that the planner taught, in {photos}; not checked here"
    return f"Seen only by a model, in {photos}; not checked"


def _walkers(subject: Subject, rows: Rows) -> list[list[str]]:
    """Only where counts give the model a scale."""
    walkers = subject.walkers
    here = walkers.iloc[rows].dropna()
    if here.empty:
        return []
    lengths = subject.atlas.network.segments["length_m"][here.index].clip(lower=1)
    mean = float(np.average(here, weights=lengths))
    return [["People walking, estimated from counts", people(mean), people(walkers.median())]]


def _lamps(subject: Subject, rows: Rows) -> list[list[str]]:
    if not has_lamps(subject.study):
        return []
    known = subject.lighting
    here = known[known.index.isin(rows)]
    if here.empty:
        return []
    part = "" if len(here) == len(rows) else ", where recorded"
    density, usual = (100 * each["lamps"].sum() / each["length_m"].sum() for each in (here, known))
    gaps = here["longest_gap_m"].max(), known["longest_gap_m"].median()
    return [
        [f"Lamps in 100 m of street{part}", f"{density:.1f}", f"{usual:.1f}"],
        [f"Longest gap between lamps{part}", *map(metres, gaps)],
    ]


def _incidents(subject: Subject, rows: Rows) -> list[list[str]]:
    lines = []
    for label, found in subject.incidents.items():
        here = found.rows.iloc[rows].dropna(subset="count")
        if here.empty:
            continue
        name = [heading(label), found.period, "" if len(here) == len(rows) else "where recorded"]
        typical = _count(found.typical_per_100m * here["metres"].sum() / 100, is_exact=False)
        count = _count(here["count"].sum(), is_exact=not found.is_snapped)
        lines.append([", ".join(filter(None, name)), count, f"{typical} on this length"])
    return lines


def _count(count: float, *, is_exact: bool) -> str:
    """A count that was spread over streets, or is an average, is not whole."""
    if is_exact or not count:
        return f"{count:,.0f}"
    return "under 1" if count < 1 else f"about {count:,.0f}"
