"""The last page of the paper: its method, limits, dates and credits, in plain words."""

import re
from datetime import date

import pandas as pd

from streetsense.estimation.wording import UNNAMED_CAMERAS_NOTE
from streetsense.grammar import counted
from streetsense.measures.amounts import day
from streetsense.network.incidents import incident_labels
from streetsense.network.lamps import has_lamps
from streetsense.planning.plans import Plan
from streetsense.report.document import Block, Bullets, Cell, Column, Heading, Link, Paragraph, Table
from streetsense.report.subject import Subject
from streetsense.study.store import Study

_UNNAMED_CAMERAS = (
    "The survey does not record its cameras. The usual difference between cameras is allowed for, but a "
    "larger one could make one part of town look worse than it is."
)
_CLEARLY = (
    "“Clearly” means that a difference is too large to put down to chance, even among so many streets. A "
    "score lies within its stated range four times in five."
)
_MAY_BE_WRONG = (
    "A finding that only a model saw may be wrong, and the model misses much of what is there. Its record is "
    "below. “Model-labelled” photos were judged by another computer model, and not by a person."
)
_BASEMAP = (
    "The basemap is from OpenFreeMap, © OpenMapTiles, with data © OpenStreetMap contributors under the Open "
    "Database License: see openstreetmap.org/copyright."
)
_WEB_ADDRESS = re.compile(r"https?://(?:www\.)?(?P<site>[\w.-]+)\S{0,2000}")
# Those whom the catalogue of works cites, by their sites.
_PUBLISHERS = {
    "activetravelengland.gov.uk": "Active Travel England",
    "fhwa.dot.gov": "US Federal Highway Administration",
    "safety.fhwa.dot.gov": "US Federal Highway Administration",
    "pedbikesafe.org": "PEDSAFE (US)",
}


def method_and_limits(subject: Subject, plan: Plan | None, pages: int) -> list[Block]:
    """`pages` is how many schemes may have a page of their own."""
    study = subject.study
    goal = subject.goal
    recipe = f"The goal, {goal.label}, is {goal.recipe(study)}." if len(goal.shares) > 1 else ""
    limits = _limits(subject)
    if plan and UNNAMED_CAMERAS_NOTE in plan.notes:
        limits.append(_UNNAMED_CAMERAS)
    if plan and len(plan.schemes) > pages:
        limits.append(f"Only the first {counted(pages, 'scheme')} of {len(plan.schemes):,} have a page here.")
    return [
        Heading("Method and limits"),
        Heading("How the streets were scored", 2),
        Paragraph(f"{_scoring(study)} {recipe} {goal.direction_sentence(study)}"),
        Paragraph(f"The typical street is the middle one of those surveyed. {_CLEARLY}"),
        *(_choosing(study, plan) if plan and len(plan.schemes) else ()),
        Heading("What this paper cannot tell", 2),
        Bullets(limits),
        Heading("Dates and credits", 2),
        Paragraph(f"{_dates(study)} {study.info.credits.rstrip('.')}{'.' if study.info.credits else ''}"),
        Paragraph(_BASEMAP if subject.tiles and subject.tiles.is_used else ""),
        *([_guidance(plan)] if plan else ()),
        Paragraph("The maps, scores and sums were made with StreetSense.", "small"),
    ]


def _guidance(plan: Plan) -> Table:
    cited = plan.works[plan.works["source"].fillna("") != ""].drop_duplicates(["work", "source"])
    rows = [[row.work, _cited(row.source)] for row in cited.itertuples()]
    return Table([Column("Work", 3), Column("Guidance from", 2)], rows)


def _cited(source: str) -> Cell:
    """A web address becomes a link that names its publisher, or else its site."""
    if not (address := _WEB_ADDRESS.fullmatch(source)):
        return source
    return Link(_PUBLISHERS.get(address["site"], address["site"]), source)


def _scoring(study: Study) -> str:
    if not study.has_photos:
        return f"The values come from a table of {counted(len(study.sites), 'place')}, and were not checked."
    photos = counted(int(study.photo_facts["included"].sum()), "usable photo")
    return (
        f"The survey has {photos}. A computer model gave each one scores from 0 to 10, having learnt from "
        "photos that people had judged. The first page says who those people were. A street's score comes "
        "from its photos, with an allowance for each outing's light and camera."
    )


def _choosing(study: Study, plan: Plan) -> list[Block]:
    seen = plan.findings.query("source == 'photo' and decision != 'confirmed'")
    used = set(seen.loc[seen["counts"].astype(bool), "finding"])
    rows = [[item.label, item.trust] for key, item in study.checklist.items() if key in used]
    return [
        Heading("How the schemes were chosen", 2),
        Paragraph(
            "A computer proposed the places that lie furthest below the typical street for what they take of "
            "the budget, counting long streets and, where that is known, busy ones for more. The planner "
            "could then keep, change, drop or add schemes. Each scheme's page says who chose it."
        ),
        Paragraph(_MAY_BE_WRONG if rows else ""),
        Table([Column("Finding", 1), Column("How often the model is right", 3.2)], rows),
    ]


def _limits(subject: Subject) -> list[str]:
    study = subject.study
    limits = [
        "It covers only the streets that were surveyed. Others may be as poor.",
        "It does not say how much the works will change a score. Only a second survey can show that.",
    ]
    if study.has_photos:
        limits.append(
            "A score is how a street looks by day. It is not how the street feels after dark, nor how much "
            "crime it has, and those who live there may see it differently."
        )
    if any(shown and shown.kind == "jpeg" for shown in subject.shown.values()):
        limits.append("A photo's caption is mostly a model's reading of it, and may be wrong.")
    if has_lamps(study):
        limits.append("The record of lamps gives their spacing, and not how bright they are or if they work.")
    if incident_labels(study):
        limits.append(
            "Incidents are those that were recorded, and their positions may be rough. Busy streets have "
            "more of everything, so a high count need not mean a high risk to each person."
        )
    if any(not shown or shown.kind != "jpeg" for shown in subject.shown.values()):
        limits.append(
            "Some photos could not be reproduced here. Where one is online, its credit links to it."
        )
    return limits


def _dates(study: Study) -> str:
    """When the photos were taken, as far as is known, and when the study was made."""
    made = f"The survey was analysed on {day(date.fromisoformat(study.info.created[:10]))}."
    table = study.photo_facts[study.photo_facts["included"]] if study.has_photos else study.sites
    known = table["date"].dropna() if "date" in table else pd.Series()
    if known.empty or not pd.api.types.is_datetime64_any_dtype(known):
        return f"{made} When the streets were seen is not recorded, so they may have changed since."
    first, last = day(known.min()), day(known.max())
    span = f"on {first}" if first == last else f"between {first} and {last}"
    undated = f"; {len(table) - len(known):,} records have no date" if len(known) < len(table) else ""
    return f"{made} The streets were seen {span}{undated}."
