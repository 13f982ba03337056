"""A page for a scheme: where it is, its photos, what is wrong, who it serves, and the works."""

from dataclasses import replace
from datetime import date
from functools import partial
from string import ascii_uppercase
from typing import Any

import pandas as pd
import shapely

from streetsense.measures.amounts import day, metres, quantity
from streetsense.planning.photos import scheme_photos
from streetsense.planning.plans import Plan
from streetsense.planning.stored import LUMP_SUM
from streetsense.report.document import (
    GAP_MM,
    TEXT_WIDTH_MM,
    Block,
    Column,
    Figures,
    Heading,
    PageBreak,
    Paragraph,
    Picture,
    Table,
)
from streetsense.report.fitting import LEAST_PICTURES_MM, PAGE_MM, height_mm, map_and_photos
from streetsense.report.maps.locators import locator_map, overview_map
from streetsense.report.scheme_facts import findings_table, records_table, standing_sentence, uncosted_schemes
from streetsense.report.subject import Subject

# A class map says little, and its legend needs the room.
_MOST_CLASS_MAPS = 2
_LONE_PHOTO_MM, _NARROWEST_OVERVIEW_MM = 84, 45


def scheme_page(subject: Subject, plan: Plan, scheme: Any) -> list[Block]:
    """`scheme` is a row of the plan's schemes. The pictures take the room that the words leave."""
    place = plan.schemes[plan.schemes["rank"] == scheme.rank]
    findings, residents = findings_table(plan, scheme.rank), subject.residents_near(place)
    standing = standing_sentence(subject, scheme)
    if not findings.rows and standing:
        standing += " The survey names no cause."
    head: list[Block] = [
        Heading(f"{scheme.rank}. {scheme.name}"),
        Paragraph(_where_and_whose(scheme), "small"),
        Figures(_figures(subject, plan, scheme)),
    ]
    body: list[Block] = [
        Paragraph(f"The planner's reason: {scheme.reason}" if scheme.reason else "", "noted"),
        Heading("What was found", 2),
        Paragraph(standing),
        findings,
        records_table(subject, subject.rows_of(place)),
        Paragraph(residents.sentence if residents and residents.people >= 1 else ""),
        *_works(plan, scheme),
    ]
    # On a crowded page the works' descriptions give way, and then the headings, as each table has its own.
    room, described = PAGE_MM - LEAST_PICTURES_MM - height_mm(head), _descriptions(plan, scheme)
    if height_mm([*body, described]) <= room:
        body.append(described)
    elif height_mm(body) > room:
        body = [block for block in body if not isinstance(block, Heading)]
    pictures = _pictures(subject, plan, scheme, PAGE_MM - height_mm([*head, *body]))
    return [PageBreak(), *head, *pictures, *body]


def _where_and_whose(scheme: Any) -> str:
    middle = shapely.point_on_surface(scheme.geometry)
    if scheme.origin == "planner" or scheme.pinned:
        whose = "Chosen by the planner"
    elif scheme.status == "kept":
        whose = "Reviewed and kept by the planner"
    else:
        whose = "Proposed by a model from the survey"
    facts = [", ".join(filter(None, scheme.districts)), whose, f"Position {middle.y:.5f}, {middle.x:.5f}"]
    if scheme.built:
        facts.append(f"Built on {day(date.fromisoformat(scheme.built))}")
    return " · ".join(filter(None, facts))


def _figures(subject: Subject, plan: Plan, scheme: Any) -> list[tuple[str, str]]:
    measure, figures = subject.measure, []
    if scheme.cost > 0:
        figures.append(
            (
                plan.budget.money(scheme.cost),
                "cost so far" if scheme.rank in uncosted_schemes(plan) else "cost of the works",
            )
        )
    if pd.notna(scheme.length_m):
        figures.append((metres(scheme.length_m), "of street"))
    if pd.notna(scheme.score):
        typical = f"{measure.label}; typical is {measure.format(plan.typical)}"
        scale = " / 10" if measure.is_score else ""
        figures.append((measure.format(scheme.score) + scale, typical))
    if scheme.walkers:
        figures.append((scheme.walkers.capitalize(), "for walkers, by a model"))
    return figures


def _pictures(subject: Subject, plan: Plan, scheme: Any, room_mm: float) -> list[Block]:
    study, atlas = subject.study, subject.atlas
    chosen = scheme_photos(study, plan, scheme.rank, network=atlas.network)
    found = {photo.row: picture for photo in chosen for picture in subject.photos({photo.row: photo.caption})}
    real = {row: picture for row, picture in found.items() if picture.kind == "jpeg"}
    shown = real or dict(list(found.items())[:_MOST_CLASS_MAPS])
    viewpoints = {
        letter: study.xy[study.photo_sites[row]] for letter, row in zip(ascii_uppercase, shown, strict=False)
    }
    photos: list[Picture] = list(shown.values())
    if len(photos) > 1:
        photos = [photo.lettered(letter) for letter, photo in zip(viewpoints, photos, strict=True)]
    elif photos:
        width = max(TEXT_WIDTH_MM - GAP_MM - _LONE_PHOTO_MM * photos[0].aspect, _NARROWEST_OVERVIEW_MM)
        photos.append(overview_map(atlas, scheme.geometry, width, _LONE_PHOTO_MM))
    # Without street names, only the whole study can say where this is.
    has_inset = len(shown) != 1 and not (atlas.has_streets and subject.has_street_names)
    draw = partial(locator_map, atlas, scheme.geometry, viewpoints=viewpoints, has_inset=has_inset)
    credits_ = {picture.credit for picture in real.values()}
    if len(real) < 2 or len(credits_) > 1 or any(picture.address for picture in photos):
        return map_and_photos(draw, photos, room_mm)
    # One credit serves them all.
    credit = Paragraph(f"Photos: {credits_.pop()}" if any(credits_) else "", "small")
    photos = [replace(picture, credit="") for picture in photos]
    return [*map_and_photos(draw, photos, room_mm - height_mm([credit])), credit]


def _works(plan: Plan, scheme: Any) -> list[Block]:
    works, budget = plan.works[plan.works["rank"] == scheme.rank], plan.budget
    if works.empty:
        return []
    rows = list(works.itertuples())
    cells = {
        Column("Work", 5): [work.work for work in rows],
        Column("Quantity", 1.1, "right"): [_quantity(work) for work in rows],
    }
    if (works["cost"] > 0).any():
        cells[Column("Price", 1.1, "right")] = [_price(plan, work) for work in rows]
        cells[Column("Cost", 1.2, "right")] = [
            "Included" if work.included else cost_words(plan, work.cost) for work in rows
        ]
    lines = [list(line) for line in zip(*cells.values(), strict=True)]
    has_total = len(rows) > 1 and scheme.cost > 0
    if has_total:
        lines.append(
            [
                "Total so far" if scheme.rank in uncosted_schemes(plan) else "Total",
                "",
                "",
                budget.money(scheme.cost),
            ]
        )
    allowance = "* An allowance, until the length is measured on site." if works["provisional"].any() else ""
    return [Heading("The works", 2), Table(list(cells), lines, has_total), Paragraph(allowance, "small")]


def cost_words(plan: Plan, cost: float) -> str:
    """A sum in a table."""
    if pd.isna(cost):
        return "To be costed"
    return plan.budget.money(cost) if cost else "–"


def _descriptions(plan: Plan, scheme: Any) -> Paragraph:
    works = plan.works[(plan.works["rank"] == scheme.rank) & (plan.works["description"].fillna("") != "")]
    if len(works) == 1 == (plan.works["rank"] == scheme.rank).sum():
        return Paragraph(works["description"].iloc[0], "small")
    return Paragraph(" ".join(works["work"] + ": " + works["description"]) if len(works) else "", "small")


def _quantity(work: Any) -> str:
    if pd.isna(work.quantity) or work.work == LUMP_SUM:
        return ""
    return quantity(work.quantity, work.unit) + ("*" if work.provisional else "")


def _price(plan: Plan, work: Any) -> str:
    if work.included or not work.cost > 0:
        return ""
    return "Lump sum" if pd.notna(work.lump_sum) else plan.budget.price(work.unit_cost)
