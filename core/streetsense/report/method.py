"""The last page of the paper: its method, limits, dates and credits, in plain words."""

import re
from datetime import date

import pandas as pd

from streetsense.estimation.wording import UNNAMED_CAMERAS_NOTE
from streetsense.grammar import counted, in_words
from streetsense.measures.amounts import day
from streetsense.network.counting import left_out_reasons
from streetsense.network.incidents import incident_labels
from streetsense.network.lamps import has_lamps
from streetsense.network.network import counted_reasons
from streetsense.planning.photos import SEEN_BY_A_MODEL
from streetsense.planning.plans import Plan
from streetsense.report.document import Block, Bullets, Cell, Column, Heading, Link, Paragraph, Table
from streetsense.report.maps.locators import locality_of
from streetsense.report.subject import Subject
from streetsense.study.outings import UNKNOWN, outings_of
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
_TOWNS = "The names and positions of towns are from GeoNames (geonames.org), under CC BY 4.0."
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
        Paragraph(_TOWNS if plan and _goes_by_towns(subject, plan) else ""),
        *([_guidance(plan)] if plan else ()),
        Paragraph("The maps, scores and sums were made with StreetSense.", "small"),
    ]


def _goes_by_towns(subject: Subject, plan: Plan) -> bool:
    """Whether a scheme's page, or the name of a listed place, gives a town. A map has its own credit."""
    schemes = plan.schemes[~plan.schemes["districts"].map(any).astype(bool)]
    if any(locality_of(subject.atlas, shape) for shape in schemes.geometry):
        return True
    lists = (plan.reserves, plan.to_look_at, plan.dropped, plan.dismissed)
    return any(
        (locality := locality_of(subject.atlas, place.geometry)) and locality.town in place.name
        for places in lists
        for place in places.itertuples()
    )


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
    is_usable = study.photo_facts["included"].to_numpy(bool)
    has = f"The survey has {counted(int(is_usable.sum()), 'usable photo')}."
    if reasons := counted_reasons(left_out_reasons(study)):
        has += f" The scores leave out {reasons}."
    has_outings = (outings_of(study.photo_facts[is_usable]) != UNKNOWN).any()
    allowance = ", with an allowance for each outing's light and camera" if has_outings else ""
    return (
        f"{has} A computer model gave each photo scores from 0 to 10, having learnt from photos that people "
        "had judged. The first page says who those people were. A street's score comes from its "
        f"photos{allowance}."
    )


def _choosing(study: Study, plan: Plan) -> list[Block]:
    seen = plan.findings.query("source == 'photo' and decision != 'confirmed'")
    used = set(seen.loc[seen["counts"].astype(bool), "finding"])
    rows = [[item.label, item.trust] for key, item in study.checklist.items() if key in used]
    has = {"long": plan.schemes["length_m"].notna().any(), "busy": plan.schemes["walkers"].any()}
    weighty = in_words([kind for kind, is_known in has.items() if is_known])
    counting = f", counting {weighty} streets for more" if weighty else ""
    return [
        Heading("How the schemes were chosen", 2),
        Paragraph(
            "A computer proposed the places that lie furthest below the typical street for what they take of "
            f"the budget{counting}. The planner could then keep, change, drop or add schemes. Each scheme's "
            "page says who chose it."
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
    if any(shown and SEEN_BY_A_MODEL in shown.caption for shown in subject.shown.values()):
        limits.append(f"A caption that says “{SEEN_BY_A_MODEL}” has not been checked, and may be wrong.")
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
