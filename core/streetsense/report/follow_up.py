"""How we will know: the baseline, the streets to compare with, and the second survey."""

import math
from collections.abc import Sequence
from datetime import date
from itertools import zip_longest
from string import ascii_uppercase

import numpy as np
import pandas as pd
import shapely

from streetsense.grammar import counted
from streetsense.measures import Measure
from streetsense.measures.amounts import day, metres
from streetsense.network.spots import rows_at
from streetsense.planning.baseline import Baseline, StartingPoint
from streetsense.planning.change.design import measure_baseline
from streetsense.planning.naming import is_named
from streetsense.planning.plans import Plan
from streetsense.report.document import (
    MOST_ROWS,
    Block,
    Bullets,
    Cell,
    Column,
    Heading,
    PageBreak,
    Paragraph,
    Pictures,
    Table,
)
from streetsense.report.fitting import LEGEND_LINE_MM, height_mm, room_left_mm
from streetsense.report.places import parts_of, position
from streetsense.report.subject import Subject

# Photos that span more days than this are of no one season.
_DAYS_OF_A_SEASON = 100
# A gap between the two groups of more than this share of the schemes' own to typical needs explaining.
_NOTICEABLE_GAP = 0.2
_LOWEST_MAP_MM = 55
_HIGHEST_MAP_MM = 170
# Its legend, and the gaps above and below.
_AROUND_THE_MAP_MM = LEGEND_LINE_MM + 7
_LETTERS = [*ascii_uppercase, *(f"A{letter}" for letter in ascii_uppercase)]


def how_we_will_know(subject: Subject, plan: Plan, *, above: list[Block]) -> list[Block]:
    """From the baseline that was fixed at adoption, or else from the one that adoption would fix today.

    Its map is sized to fill a page, after the blocks that stand `above` this part.
    """
    baseline = plan.baseline or measure_baseline(subject.study, plan)
    if baseline is None or baseline.column not in subject.study.measures:
        return []
    measure = subject.study.describe(baseline.column)
    blocks: list[Block] = [Heading("How we will know"), Paragraph(_starting_point(plan, baseline, measure))]
    if baseline.smallest_gain is None:
        words = "Too few other streets were surveyed to compare them with, so a gain could not be shown."
        return [*blocks, Paragraph(words)]
    schemes = {str(place.rank): shapely.from_wkt(place.spot.shape) for place in baseline.schemes}
    lettered = dict(zip(_LETTERS, baseline.comparisons, strict=False))
    comparisons = {letter: shapely.from_wkt(place.spot.shape) for letter, place in lettered.items()}
    each = ", ".join(
        f"{measure.format(place.score)} (no. {place.rank})" for place in baseline.schemes[:MOST_ROWS]
    )
    blocks += [
        Paragraph(f"The schemes start from {each}." if len(baseline.schemes) > 1 else "", "small"),
        Bullets([*_second_survey(subject, baseline), _smallest_gain(baseline, measure)]),
    ]
    opening: list[Block] = [Heading("The comparison streets", 2), Paragraph(_how_alike(baseline, measure))]
    table = _comparisons(subject, plan, lettered, measure)
    if room_left_mm([*above, *blocks]) < height_mm(opening) + _LOWEST_MAP_MM + _AROUND_THE_MAP_MM:
        blocks.append(PageBreak())
    blocks += opening
    # The map ends its page: with the table under it if that fits, and else alone.
    room = room_left_mm([*above, *blocks]) - _AROUND_THE_MAP_MM
    with_table = room - height_mm(table)
    height = min(with_table if with_table >= _LOWEST_MAP_MM else room, _HIGHEST_MAP_MM)
    drawn = subject.atlas.survey_map(schemes, comparisons, height)
    return [*blocks, Pictures([drawn], height + LEGEND_LINE_MM + 1), *table]


def _starting_point(plan: Plan, baseline: Baseline, measure: Measure) -> str:
    if plan.baseline:
        fixed = "That baseline was fixed when the plan was adopted."
    elif plan.adopted:
        fixed = "The plan was adopted without a baseline, so these figures are today's."
    else:
        fixed = "Adopting the plan fixes that baseline."
    others = ""
    if baseline.comparisons:
        count = counted(len(baseline.comparisons), "comparison street")
        others = f", against {measure.format(_mean(baseline.comparisons))} on {count}"
    unseen = len(plan.schemes) - len(baseline.schemes)
    scores = _by_number(baseline, "the scheme scores", "the schemes average")
    return (
        f"Before any works, {scores} {measure.format(_mean(baseline.schemes))} for "
        f"{measure.label}{others} and {measure.format(baseline.typical)} on the typical street. {fixed} "
        + (f"It leaves out {counted(unseen, 'scheme')} that the survey cannot measure." if unseen else "")
    )


def _second_survey(subject: Subject, baseline: Baseline) -> list[str]:
    places = [*baseline.schemes, *baseline.comparisons]
    length = sum(round(place.length_m) for place in places)
    groups = (
        f"{_by_number(baseline, 'the scheme', f'the {len(baseline.schemes):,} schemes')} and "
        f"{counted(len(baseline.comparisons), 'comparison street')}"
    )
    sites = sum(len(parts_of(shapely.from_wkt(place.spot.shape))) for place in places)
    what = f"What: {groups}"
    if all(place.length_m for place in places):
        what += f", {length / 1000:.1f} km of street in all"
    elif sites > len(places):
        what += f". Some have more than one site, so there are {sites:,} sites to visit"
    if subject.study.has_photos:
        what += (
            ". Photograph them from the same spots and facing the same way as before, by day, with one "
            "camera on one outing that mixes the two."
        )
    else:
        what += ". Measure them at the same spots and in the same way as before."
    last = _by_number(baseline, "the scheme", "the last scheme")
    improve = _by_number(baseline, "the scheme improves", "the schemes improve")
    return [
        f"When: once {last} is finished and its building site is cleared{_season(baseline)}.",
        what,
        f"The test: the works succeed if {improve} by more than the comparison streets do. Weather or a new "
        "camera would change both alike.",
    ]


def _by_number(baseline: Baseline, one: str, many: str) -> str:
    return many if len(baseline.schemes) > 1 else one


def _season(baseline: Baseline) -> str:
    if not baseline.seen:
        return ". The first survey's dates are not recorded, so its season cannot be matched"
    first, last = map(date.fromisoformat, baseline.seen)
    if (last - first).days > _DAYS_OF_A_SEASON:
        return f", at any time of year, as the first survey ran from {day(first)} to {day(last)}"
    return f", in {' to '.join(dict.fromkeys([f'{first:%B}', f'{last:%B}']))}, like the first survey"


def _smallest_gain(baseline: Baseline, measure: Measure) -> str:
    together = baseline.smallest_gain or 0
    gap = abs(baseline.typical - _mean(baseline.schemes))
    points = " points" if measure.is_score else ""
    gain = _by_number(baseline, "a gain", "an average gain")
    sentences = [
        f"What it can show: {gain} of about {measure.format(together)}{points} or more would "
        "be detected four times in five. A smaller gain could be real and still be missed."
    ]
    if together > gap:
        start = _by_number(baseline, "The scheme starts", "The schemes start")
        sentences.append(
            f"{start} closer than that to the typical street, so a second survey "
            "may well be inconclusive, even if the works succeed. That would not mean that they had failed."
        )
    if len(baseline.schemes) > 1:
        alone = measure.format(baseline.smallest_gain_of_one or 0)
        sentences.append(f"To be judged alone, a scheme must gain about {alone}.")
    return " ".join(sentences)


def _how_alike(baseline: Baseline, measure: Measure) -> str:
    """Schemes take the worst places, so no others can be quite like them."""
    schemes = _mean(baseline.schemes)
    gap = abs(_mean(baseline.comparisons) - schemes)
    theirs, ours = measure.format(_mean(baseline.comparisons)), measure.format(schemes)
    them = _by_number(baseline, "the scheme", "the schemes")
    said = f"These get no works in this plan, and are the nearest to {them} in score and in place."
    chance = "A place that was chosen for a poor score tends to look better next time by chance alone"
    if theirs == ours or gap <= _NOTICEABLE_GAP * abs(baseline.typical - schemes):
        return f"{said} {chance}, and the test allows for that."
    return (
        f"{said} They are not a perfect match: they average {theirs}, against {ours} for {them}. "
        f"{chance}. The test estimates that rise and takes it off, so its result is good evidence, but not "
        "the proof that a trial with streets drawn by lot would give."
    )


def _comparisons(
    subject: Subject, plan: Plan, lettered: dict[str, StartingPoint], measure: Measure
) -> list[Block]:
    places = list(lettered.values())
    shapes = shapely.from_wkt([place.spot.shape for place in places])
    is_listed = _are_listed(subject, plan, places)
    letters = [f"{letter}*" if marked else letter for letter, marked in zip(lettered, is_listed, strict=True)]
    cells: dict[Column, Sequence[Cell]] = {Column("", 0.6): letters}
    names = [place.name for place in places]
    has_names = any(map(is_named, names))
    if has_names:
        cells[Column("Street", 6)] = names
    if subject.needs_positions(names, shapes):
        cells[Column("Position", 2.8)] = [position(shape) for shape in shapes]
    if any(place.length_m for place in places):
        lengths = [metres(place.length_m) if place.length_m else "" for place in places]
        cells[Column("Length", 1.2, "right")] = lengths
    cells[Column("Score", 1, "right")] = [measure.format(place.score) for place in places]
    table = Table(list(cells), list(zip(*cells.values(), strict=True)))
    note = "Any that gets works before the second survey must be left out of the comparison."
    if any(is_listed):
        note = f"* Also a reserve scheme or a place to look at. {note}"
    key = Paragraph("The letters on the map stand for these comparison streets.")
    return [key, table if has_names else _in_two_halves(table), Paragraph(note, "small")]


def _are_listed(subject: Subject, plan: Plan, places: list[StartingPoint]) -> list[bool]:
    """Whether each is, even in part, a reserve scheme or a place to look at."""
    lists = pd.concat([plan.reserves, plan.to_look_at])
    listed = subject.rows_of(lists) if len(lists) else np.empty(0, np.intp)
    each = rows_at(subject.study, subject.atlas.network, [place.spot for place in places])
    return [bool(np.isin(rows, listed).any()) for rows in each]


def _in_two_halves(table: Table) -> Table:
    """A narrow table, with its second half beside its first."""
    half = math.ceil(len(table.rows) / 2)
    pairs = zip_longest(table.rows[:half], table.rows[half:], fillvalue=[""] * len(table.columns))
    columns = [*table.columns, Column("", 0.5), *table.columns]
    return Table(columns, [[*left, "", *right] for left, right in pairs])


def _mean(places: list[StartingPoint]) -> float:
    """The plain mean, which a reader can check."""
    return float(np.mean([place.score for place in places]))
