"""A page for a scheme: its photo and place, what was found, the works, and who they serve."""

from datetime import date
from typing import Any

import numpy as np
import pandas as pd
import shapely

from streetsense.grammar import counted
from streetsense.inspection.findings import SOURCES
from streetsense.inspection.mapped import LAMP_GAP
from streetsense.inspection.seen import photo_segments
from streetsense.measures.amounts import day, metres, money, people
from streetsense.network.incidents import cite_incidents
from streetsense.network.lamps import SPACING_NOT_BRIGHTNESS
from streetsense.planning.plans import Plan
from streetsense.planning.wording import residents_sentence, score_sentence
from streetsense.report.document import (
    TEXT_WIDTH_MM,
    Block,
    Bullets,
    Column,
    Figures,
    Heading,
    PageBreak,
    Paragraph,
    Pictures,
    Table,
)
from streetsense.report.programme import works_table
from streetsense.report.subject import Subject
from streetsense.study.blurred_photos import is_blurred
from streetsense.study.store import Study

_FURTHER_PHOTOS = 3
_SOURCES = SOURCES | {"planner": "the planner"}
_STANDING = {"confirmed": "Confirmed by the planner", "dismissed": "Dismissed by the planner"}


def scheme_page(subject: Subject, plan: Plan, scheme: Any) -> list[Block]:
    """`scheme` is a row of the plan's schemes."""
    findings, works = (table[table["rank"] == scheme.rank] for table in (plan.findings, plan.works))
    captions = _captions(subject, scheme, findings)
    photos = subject.photos(dict(list(captions.items())[: 1 + _FURTHER_PHOTOS]))
    place = subject.atlas.scheme_map(scheme.geometry, *((66, 66) if photos else (TEXT_WIDTH_MM, 72)))
    middle = shapely.point_on_surface(scheme.geometry)
    facts = [scheme.district, f"{middle.y:.5f}, {middle.x:.5f}"]
    facts += [f"Built on {day(date.fromisoformat(scheme.built))}"] if scheme.built else []
    described = works[works["description"].fillna("") != ""]
    guidance = ", ".join(works["source"].fillna("").loc[lambda source: source != ""].unique())
    # Smaller pictures leave a long list of findings and works its room on the page.
    scale = float(np.clip(1 - 0.06 * (len(findings) + 2 * len(works) - 5), 0.6, 1))
    return [
        PageBreak(),
        Heading(f"{scheme.rank}. {scheme.name}"),
        Paragraph(" · ".join(filter(None, facts)), "small"),
        Figures(_figures(subject, plan, scheme)),
        Pictures([*photos[:1], place], tallest_mm=66 * scale),
        Pictures([picture for picture in photos[1:] if picture.kind == "jpeg"], tallest_mm=34 * scale),
        Paragraph(f"The planner's note: {scheme.note}" if scheme.note else ""),
        Paragraph(residents_sentence(subject.study, scheme)),
        *map(Paragraph, cite_incidents(subject.study, scheme.segments)),
        Heading("What was found", 2),
        Paragraph(_how_sure(subject, plan, scheme)),
        _findings_table(findings),
        Paragraph(SPACING_NOT_BRIGHTNESS if (findings["label"] == LAMP_GAP).any() else "", "small"),
        Paragraph("" if findings["counts"].any() else "No finding explains its score."),
        Heading("Works", 2),
        works_table(works, is_priced=works["cost"].notna().any()),
        Bullets([f"{row.work}: {row.description}" for row in described.itertuples()]),
        Paragraph(f"Guidance: {guidance}" if guidance else "", "small"),
    ]


def _captions(subject: Subject, scheme: Any, findings: pd.DataFrame) -> dict[int, str]:
    """By the photo's row, with the scheme's own first."""
    shown = findings[findings["counts"].astype(bool)].drop_duplicates(["photo", "label"])
    labels = shown.groupby("photo", sort=False)["label"].agg("; ".join)
    captions = {int(scheme.photo): "A typical view"} | {int(row): text for row, text in labels.items()}
    for row in _views_along(subject, scheme):
        captions.setdefault(row, "Also on this scheme")
    dates = subject.study.photo_facts.get("date") if subject.study.has_photos else None
    for row in captions:
        if row >= 0 and dates is not None and isinstance(taken := dates.iloc[row], pd.Timestamp):
            captions[row] += f", {taken:%B %Y}"
    return {row: caption for row, caption in captions.items() if row >= 0}


def _views_along(subject: Subject, scheme: Any) -> list[int]:
    """Photos from along the scheme, whatever they show. Not the owner's own, which take seconds to blur."""
    study, network = subject.study, subject.atlas.network
    segments = np.flatnonzero(network.segments["segment"].isin(scheme.segments))
    rows = np.flatnonzero(np.isin(photo_segments(study, network), segments))
    if not len(rows):
        return []
    xy = study.xy[study.photo_sites[rows]]
    along = rows[np.argsort(xy[:, np.ptp(xy, axis=0).argmax()], kind="stable")]
    spread = along[(np.array([1, 3, 5]) * len(along)) // 6].tolist()
    return [row for row in spread if is_blurred(study.photo_facts, row)]


def _figures(subject: Subject, plan: Plan, scheme: Any) -> list[tuple[str, str]]:
    measure = subject.measure
    walkers = (people(scheme.people), "people walk here, by a model's estimate")
    if pd.isna(scheme.people):
        walkers = (scheme.walkers.capitalize(), "for walkers, by a model with no counts")
    return [
        *([(metres(scheme.length_m), "of street")] if pd.notna(scheme.length_m) else []),
        (measure.format(scheme.score), f"{measure.title}; typical is {measure.format(plan.typical)}"),
        *([walkers] if walkers[0] else []),
        *([(money(scheme.cost), "cost")] if pd.notna(scheme.cost) else []),
    ]


def _how_sure(subject: Subject, plan: Plan, scheme: Any) -> str:
    said = score_sentence(subject.measure, plan, scheme)
    return f"{said} The planner chose this scheme, whatever its score." if scheme.pinned else said


def _findings_table(findings: pd.DataFrame) -> Table:
    rows = []
    for row in findings.itertuples():
        source = (
            counted(int(row.seen_in), "photo") if row.source == "photo" else _SOURCES[row.source].capitalize()
        )
        standing = _STANDING.get(row.decision, "Not yet checked" if row.counts else f"No works: {row.doubt}")
        rows.append([row.label, source, metres(row.length_m), standing])
    columns = [Column("Finding", 2.2), Column("Source", 1.2), Column("Length", 1), Column("Status", 4)]
    return Table(columns, rows)


def accuracy_table(study: Study, plan: Plan) -> Table:
    """How far to trust each finding that the plan takes from photos."""
    used = set(plan.findings.loc[plan.findings["source"] == "photo", "finding"])
    rows = [
        [item.label, item.trust if item.is_finding else "Stated only where the planner saw it in a photo."]
        for key, item in study.checklist.items()
        if key in used
    ]
    return Table([Column("Finding from photos", 1), Column("How far to trust it", 3)], rows)
