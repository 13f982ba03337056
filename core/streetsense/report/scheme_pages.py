"""A page for a scheme: where it is, its photos, what is wrong, who it serves, and the works."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import date
from functools import partial
from string import ascii_uppercase
from typing import Any

import pandas as pd

from streetsense.measures.amounts import day, metres, quantity
from streetsense.planning.photos import photo_counts, scheme_photos
from streetsense.planning.plans import Plan
from streetsense.planning.stored import LUMP_SUM
from streetsense.planning.wording import MEASURED, quantity_basis, what_it_is
from streetsense.planning.works import UNEXPLAINED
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
    Pictures,
    Table,
)
from streetsense.report.fitting import LEAST_PICTURES_MM, LEGEND_LINE_MM, PAGE_MM, height_mm, map_and_photos
from streetsense.report.maps.locators import has_street_map, locality_of, locator_map, overview_map
from streetsense.report.maps.paper_maps import Atlas
from streetsense.report.maps.standing import standing_chart
from streetsense.report.places import parts_of, position
from streetsense.report.scheme_facts import (
    findings_table,
    is_chosen,
    is_poor,
    priced_works,
    records_table,
    standing_sentence,
    uncosted_schemes,
)
from streetsense.report.subject import Subject
from streetsense.study.outings import times_of

# A class map says little, and its legend needs the room.
_MOST_CLASS_MAPS = 2
# A lone photo stands beside a map of the whole study. It takes at most this share of the pictures' room.
_LONE_PHOTO_SHARE = 0.48
_HIGHEST_LONE_PHOTO_MM = 90
_LONE_PHOTO_WIDTH_MM = 100
_NARROWEST_OVERVIEW_MM = 45
# If every page has room, each gets a chart of the scores, whose caption and gaps take so much more.
_LOWEST_CHART_MM = 24
_HIGHEST_CHART_MM = 50
_AROUND_THE_CHART_MM = 12
# Fewer make no shape.
_FEWEST_CHARTED = 20
_MOST_POSITIONS = 4
# By what a quantity rests on, the note under the table. A page's notes take these marks in turn.
_QUANTITY_NOTES = {
    "an allowance": "An allowance, until the length is measured on site.",
    "the planner's figure": "The planner's figure.",
    "the planner's allowance": "The planner's allowance, until the length is measured on site.",
    MEASURED: "Measured on site by the planner.",
}
_MARKS = "*†‡§"
_BLURRED = "People and number plates are blurred."
_UNDATED = "No date is recorded, so the place may have changed."


@dataclass(frozen=True)
class SchemePage:
    """The blocks `above` and `below` the place for a chart, on the page of a row of the plan's schemes."""

    scheme: Any
    above: list[Block]
    below: list[Block]

    @property
    def room_mm(self) -> float:
        return PAGE_MM - height_mm([*self.above, *self.below])


def with_charts(subject: Subject, plan: Plan, pages: Sequence[SchemePage]) -> list[Block]:
    """The pages in turn. They are alike: each has a chart of the same size, or none has."""
    room = min(page.room_mm for page in pages)
    return [
        block
        for page in pages
        for block in (PageBreak(), *page.above, *_chart(subject, plan, page.scheme, room), *page.below)
    ]


def scheme_page(subject: Subject, plan: Plan, scheme: Any) -> SchemePage:
    """`scheme` is a row of the plan's schemes. The pictures take the room that the words leave."""
    place = plan.schemes[plan.schemes["rank"] == scheme.rank]
    findings = findings_table(plan, scheme.rank)
    residents = subject.residents_near(place)
    [photo_count] = photo_counts(subject.study, subject.atlas.network, place)
    standing = standing_sentence(subject, plan, scheme, int(photo_count))
    if not findings.rows and is_poor(scheme.standing):
        standing += " The survey names no cause."
    verdict = Paragraph(standing)
    head: list[Block] = [
        Heading(f"{scheme.rank}. {scheme.name}"),
        Paragraph(_where_and_whose(subject, scheme), "small", keeps_lines=True),
        Figures(_figures(subject, plan, scheme)),
    ]
    body: list[Block] = [
        Paragraph(
            f"The planner's reason: {scheme.reason}" if scheme.reason else "", "noted", keeps_lines=True
        ),
        Heading("What was found", 2),
        verdict,
        findings,
        records_table(subject, subject.rows_of(place)),
        Paragraph(residents.sentence if residents and residents.people >= 1 else ""),
        *_works(plan, scheme),
    ]
    delivery = Paragraph(f"Delivery: {scheme.delivery}" if scheme.delivery else "", keeps_lines=True)
    # On a crowded page the works' descriptions give way, and then the headings, as each table has its own.
    room = PAGE_MM - LEAST_PICTURES_MM - height_mm([*head, delivery])
    described = _descriptions(plan, scheme)
    if height_mm([*body, described]) <= room:
        body.append(described)
    elif height_mm(body) > room:
        body = [block for block in body if not isinstance(block, Heading)]
    body.append(delivery)
    pictures = _pictures(subject, plan, scheme, PAGE_MM - height_mm([*head, *body]))
    after = body.index(verdict) + 1
    return SchemePage(scheme, [*head, *pictures, *body[:after]], body[after:])


def _chart(subject: Subject, plan: Plan, scheme: Any, room_mm: float) -> list[Block]:
    height = min(room_mm - _AROUND_THE_CHART_MM, _HIGHEST_CHART_MM)
    own = (scheme.low, scheme.score, scheme.high)
    if height < _LOWEST_CHART_MM or subject.estimates is None or pd.isna(list(own)).any():
        return []
    scores = subject.estimates.query("sites > 0")["estimate"].dropna()
    if len(scores) < _FEWEST_CHARTED:
        return []
    return [Pictures([standing_chart(scores, subject.measure, plan.typical, own, height)])]


def _where_and_whose(subject: Subject, scheme: Any) -> str:
    if is_chosen(scheme):
        whose = "Chosen by the planner"
    elif scheme.changed:
        whose = "Proposed by a model, then changed by the planner"
    elif scheme.status in ("kept", "edited"):
        whose = "Proposed by a model, then reviewed by the planner"
    else:
        whose = "Proposed by a model from the survey"
    parts = parts_of(scheme.geometry)
    at = [position(part).text for part in (parts if len(parts) <= _MOST_POSITIONS else [scheme.geometry])]
    districts = ", ".join(filter(None, scheme.districts))
    locality = None if districts else locality_of(subject.atlas, scheme.geometry)
    facts = [districts, whose, f"Position {' and '.join(at)}"]
    if scheme.built:
        facts.append(f"Built on {day(date.fromisoformat(scheme.built))}")
    line = " · ".join(filter(None, facts))
    return f"{locality.in_full}\n{line}" if locality and locality.words not in scheme.name else line


def _figures(subject: Subject, plan: Plan, scheme: Any) -> list[tuple[str, str]]:
    measure = subject.measure
    figures = []
    if scheme.cost > 0:
        label = "cost so far" if scheme.rank in uncosted_schemes(plan) else "cost of the works"
        figures.append((plan.budget.money(scheme.cost), label))
    if pd.notna(scheme.length_m):
        figures.append((metres(scheme.length_m), "of street"))
    if pd.notna(scheme.score):
        typical = f"for {subject.scored_for}; typical is {measure.format(plan.typical)}"
        scale = " / 10" if measure.is_score else ""
        figures.append((measure.format(scheme.score) + scale, typical))
    if scheme.walkers:
        figures.append((scheme.walkers.capitalize(), "for walkers, by a model"))
    return figures


def _pictures(subject: Subject, plan: Plan, scheme: Any, room_mm: float) -> list[Block]:
    study = subject.study
    atlas = subject.atlas
    chosen = scheme_photos(study, plan, scheme.rank, network=atlas.network, wait=True)
    found = {photo.row: picture for photo in chosen for picture in subject.photos({photo.row: photo.caption})}
    real = {row: picture for row, picture in found.items() if picture.kind == "jpeg"}
    shown = real or dict(list(found.items())[:_MOST_CLASS_MAPS])
    viewpoints = {
        letter: study.xy[study.photo_sites[row]] for letter, row in zip(ascii_uppercase, shown, strict=False)
    }
    photos: list[Picture] = list(shown.values())
    credits_ = {picture.credit for picture in real.values()}
    notes = [_BLURRED] if real else []
    if real and times_of(study.photo_facts).iloc[list(real)].isna().all():
        notes.append(_UNDATED)
    if len(real) > 1 and len(credits_) == 1 and not any(picture.address for picture in photos):
        # One credit serves them all.
        notes = [f"Photos: {credit.rstrip('.')}." for credit in credits_ if credit] + notes
        photos = [replace(picture, credit="") for picture in photos]
    note = Paragraph(" ".join(notes), "small")
    room_mm -= height_mm([note]) + LEGEND_LINE_MM  # The line is for the map's link.
    link = position(scheme.geometry).address

    def linked(map_: Picture) -> Picture:
        return replace(map_, credit="See it on OpenStreetMap", address=link)

    is_bare = not has_street_map(atlas, scheme.geometry)
    others = plan.schemes[plan.schemes["rank"] != scheme.rank]
    draw = partial(
        locator_map,
        atlas,
        scheme.geometry,
        number=str(scheme.rank),
        viewpoints=viewpoints,
        others=dict(zip(others["rank"].map(str), others.geometry, strict=True)),
        may_inset=len(shown) != 1 or is_bare,
    )
    if len(photos) == 1 and is_bare:  # One map says all that is known of where it lies.
        height = min(_LONE_PHOTO_WIDTH_MM / photos[0].aspect, _HIGHEST_LONE_PHOTO_MM)
        height = min(height, max(room_mm - 2 * LEGEND_LINE_MM, _NARROWEST_OVERVIEW_MM))
        drawn = draw(TEXT_WIDTH_MM - GAP_MM - height * photos[0].aspect, height - LEGEND_LINE_MM)
        return [Pictures([*photos, linked(drawn)], height), note]
    if len(photos) > 1:
        photos = [photo.lettered(letter) for letter, photo in zip(viewpoints, photos, strict=True)]
    elif photos:
        height = _LONE_PHOTO_SHARE * max(room_mm, LEAST_PICTURES_MM)
        photos.append(_overview_beside(atlas, scheme, photos[0], height))
    return [*map_and_photos(lambda width, height: linked(draw(width, height)), photos, room_mm), note]


def _overview_beside(atlas: Atlas, scheme: Any, photo: Picture, tallest_mm: float) -> Picture:
    """As wide as makes the two fill the page's width."""
    height = min(tallest_mm, _HIGHEST_LONE_PHOTO_MM)
    width = max(TEXT_WIDTH_MM - GAP_MM - height * photo.aspect, _NARROWEST_OVERVIEW_MM)
    return overview_map(atlas, scheme.geometry, width, height)


def _works(plan: Plan, scheme: Any) -> list[Block]:
    works = plan.works[plan.works["rank"] == scheme.rank]
    budget = plan.budget
    if works.empty:
        return []
    if works["included"].sum() == 1:  # A sum for the scheme is then that work's own.
        works = priced_works(plan).query("rank == @scheme.rank")
    rows = list(works.itertuples())
    bases = [quantity_basis(plan, work) if _quantity(work) else "" for work in rows]
    marks = dict(zip(dict.fromkeys(filter(None, bases)), _MARKS, strict=False))
    cells = {
        Column("Work", 5): [work.work for work in rows],
        Column("Quantity", 1.1, "right"): [
            _quantity(work) + marks.get(basis, "") for work, basis in zip(rows, bases, strict=True)
        ],
    }
    if (works["cost"] > 0).any():
        cells[Column("Price", 1.5, "right")] = [_price(plan, work) for work in rows]
        cells[Column("Cost", 1.2, "right")] = [
            "Included" if work.included else cost_words(plan, work.cost) for work in rows
        ]
    lines = [list(line) for line in zip(*cells.values(), strict=True)]
    has_total = len(rows) > 1 and scheme.cost > 0
    if has_total:
        label = "These works so far" if scheme.rank in uncosted_schemes(plan) else "All these works"
        lines.append([label, "", "", budget.money(scheme.cost)])
    notes = " ".join(f"{mark} {_QUANTITY_NOTES[basis]}" for basis, mark in marks.items())
    return [Heading("The works", 2), Table(list(cells), lines, has_total), Paragraph(notes, "small")]


def cost_words(plan: Plan, cost: float) -> str:
    """A sum in a table."""
    if pd.isna(cost):
        return "To be costed"
    return plan.budget.money(cost) if cost else "–"


def _descriptions(plan: Plan, scheme: Any) -> Paragraph:
    """What each work is, on a line of its own."""
    works = plan.works[plan.works["rank"] == scheme.rank]
    is_alone = (works["work"] != LUMP_SUM).sum() == 1
    if not is_poor(scheme.standing):  # A visit's description speaks of a poor score.
        works = works[works["finding"] != UNEXPLAINED]
    described = zip(works["work"], works["description"].fillna("").map(what_it_is), strict=True)
    lines = [text if is_alone else f"{work}: {text}" for work, text in described if text]
    return Paragraph("\n".join(lines), "small", keeps_lines=True)


def _quantity(work: Any) -> str:
    return "" if pd.isna(work.quantity) or work.work == LUMP_SUM else quantity(work.quantity, work.unit)


def _price(plan: Plan, work: Any) -> str:
    if work.included or not work.cost > 0:
        return ""
    if pd.notna(work.lump_sum):
        return "Lump sum"
    return f"{plan.budget.price(work.unit_cost)} {'a metre' if work.unit == 'metre' else 'each'}"
