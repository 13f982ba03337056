"""The report of an evaluation: did the schemes work, and what changed where."""

from datetime import date

import numpy as np
import pandas as pd

from streetsense.measures.amounts import day, metres
from streetsense.perception.whose_view import whose_shared_view
from streetsense.planning.change import showing
from streetsense.planning.change.evaluation import Evaluation
from streetsense.report.document import (
    INK,
    TEXT_WIDTH_MM,
    Block,
    Bullets,
    Column,
    Document,
    Figures,
    Heading,
    Paragraph,
    Picture,
    Pictures,
    Table,
)
from streetsense.report.illustrations import illustration
from streetsense.report.linked_photos import LinkedPhotos
from streetsense.report.maps.legends import Legend, Ramp, dot_legend
from streetsense.report.maps.sheets import Sheet

_MOST_ROWS = 12
_MOST_SCHEMES = 60
_MOST_PHOTO_PAIRS = 8
_COLOUR_STEPS = 12
_MISSED = "#5d676b"


def evaluation_report(evaluation: Evaluation, *, fetch_photos: bool = False) -> Document:
    """Only `fetch_photos` lets it use the network."""
    before = evaluation.surveys.before
    after = evaluation.surveys.after
    found = evaluation.estimate
    studies = (before.study, after.study)
    pairs = evaluation.pairs
    is_synthetic = any(study.info.synthetic for study in studies)
    figures = [
        (evaluation.signed(found.value), "effect of the schemes" if evaluation.effect else "overall change"),
        (f"{len(pairs):,}", "revisits"),
        (f"{pairs['changed'].sum():,}", "changed beyond the noise"),
    ]
    blocks: list[Block] = [
        Paragraph(whose_shared_view(*studies)),
        Paragraph("This study is synthetic: it describes no real place." if is_synthetic else "", "warning"),
        Paragraph(evaluation.warning, "warning"),
        Paragraph(evaluation.finding, "lead"),
        Figures(figures),
        *map(Paragraph, evaluation.account),
        Pictures([_map(evaluation)], 150),
        *_schemes(evaluation),
        *_segments(evaluation),
        *_photos(evaluation, LinkedPhotos() if fetch_photos else None),
        Heading("Method and limits"),
        Bullets([*showing.METHOD, *evaluation.notes]),
        Paragraph(" ".join(dict.fromkeys(study.info.credits for study in studies)), "small"),
    ]
    title = "Did the schemes work?" if evaluation.effect else "What changed between two surveys"
    return Document(title, f"From {before.name} to {after.name}. {day(date.today())}.", blocks)


def _map(evaluation: Evaluation) -> Picture:
    plane = evaluation.surveys.before.study.crs
    segments = evaluation.segments
    shapes = plane.shapes_in_metres(segments.geometry)
    scale = showing.change_scale(evaluation)
    sheet = Sheet(evaluation.pairs[["x", "y"]].to_numpy(), TEXT_WIDTH_MM, 125)
    sheet.lines(shapes[segments["pairs"] == 0], _MISSED, 0.7)
    schemes = evaluation.schemes.head(_MOST_SCHEMES)
    outlines = plane.shapes_in_metres(schemes.geometry)
    sheet.lines(outlines, INK, 8)
    width = float(np.clip(200 / np.sqrt(len(shapes)), 1, 4))
    sheet.lines(shapes[segments["pairs"] > 0], "#8d9699", 1.3 * width)
    steps = np.rint(scale.position(segments["change"]) * _COLOUR_STEPS)
    for step, colour in enumerate(scale.hex(np.linspace(scale.low, scale.high, _COLOUR_STEPS + 1))):
        sheet.lines(shapes[steps == step], colour, width)
    sheet.markers(outlines, [str(rank) for rank in schemes.get("rank", ())])
    sheet.street_names(shapes, segments["name"].to_numpy(object))
    low, high = (evaluation.signed(end).split()[0] for end in (scale.low, scale.high))
    swatches = {"Not revisited": _MISSED} | ({"Scheme": INK} if len(schemes) else {})
    return sheet.picture(
        f"{evaluation.change_title}, beyond the overall change and the outings' light and camera.",
        Legend(ramp=Ramp(scale.palette, (low, "0", high))),
        dot_legend(swatches),
    )


def _table(evaluation: Evaluation, rows: pd.DataFrame, first: str, column: str) -> Table:
    sides = [side for side in ("baseline", "before", "after") if side in rows and rows[side].notna().any()]
    headings = ("Revisits", *map(str.capitalize, sides))
    columns = [Column(first, 4), *(Column(heading, 1.3, "right") for heading in headings)]
    cells = [
        [
            str(row["name"]),
            f"{row['pairs']:,}",
            *(evaluation.measure.format(row[side]) for side in sides),
            evaluation.ranged(row[column], row["low"], row["high"]) if row["pairs"] else "Left out",
        ]
        for row in rows.to_dict("records")
    ]
    return Table([*columns, Column(column.capitalize(), 5, "right")], cells)


def _schemes(evaluation: Evaluation) -> list[Block]:
    schemes = evaluation.schemes
    if schemes.empty:
        return []
    names = [
        f"{number}. {name}" + ("" if pd.isna(built) else f", built {day(built)}")
        for number, name, built in zip(schemes["rank"], schemes["name"], schemes["built"], strict=True)
    ]
    return [
        Heading("Scheme by scheme"),
        Paragraph(
            "One scheme is measured less surely than all together. One range in twenty misses by chance."
        ),
        _table(evaluation, schemes.assign(name=names), "Scheme", "effect"),
    ]


def _segments(evaluation: Evaluation) -> list[Block]:
    largest = showing.largest_changes(evaluation).head(_MOST_ROWS)
    missed = showing.not_revisited(evaluation)
    names = largest["name"] + ": " + largest["standing"].map(showing.STANDINGS).str.lower()
    blocks: list[Block] = [
        Heading("The largest changes"),
        Paragraph("These are the largest of many, so one that is not marked as clear may well be chance."),
        _table(evaluation, largest.assign(name=names), "Segment", "change"),
    ]
    if len(missed):
        listed = missed.head(_MOST_ROWS).to_numpy()
        blocks += [
            Heading("Not revisited"),
            Paragraph(f"{evaluation.missed} The longest come first."),
            Table(
                [Column("Street", 4), Column("Segments", 1, "right"), Column("Length", 1, "right")],
                [[name, f"{count:,}", metres(length)] for name, count, length in listed],
            ),
        ]
    return blocks


def _photos(evaluation: Evaluation, linked: LinkedPhotos | None) -> list[Block]:
    studies = (evaluation.surveys.before.study, evaluation.surveys.after.study)
    blocks = list[Block]()
    places = (
        evaluation.schemes.query("pairs > 0") if evaluation.effect else showing.largest_changes(evaluation)
    )
    kind = "scheme" if evaluation.effect else "segment"
    for row, name in places["name"].head(_MOST_PHOTO_PAIRS).items():
        photos = showing.revisit_photos(evaluation, showing.typical_revisit(evaluation, **{kind: row}))
        found = [
            illustration(study, *photo, linked=linked) for study, photo in zip(studies, photos, strict=False)
        ]
        if pictures := [picture for picture in found if picture]:
            blocks += [Heading(name, 2), Pictures(pictures, 60)]
    words = "Each pair is the revisit nearest to its place's mean change, not the most striking one."
    return [Heading("Before and after"), Paragraph(words), *blocks] if blocks else []
