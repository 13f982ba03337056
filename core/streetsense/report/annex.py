"""The annex: the study's statistics. Each part turns one analysis into a few sentences, a table or a map."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial

import numpy as np

from streetsense import measures
from streetsense.analysis import clusters, dependence, districts
from streetsense.analysis.drivers import study_drivers
from streetsense.analysis.features import in_sentence
from streetsense.analysis.ranking import rank_places
from streetsense.analysis.typologies import study_types
from streetsense.errors import NotEnoughDataError
from streetsense.estimation.wording import UNKNOWN_OUTINGS_NOTE
from streetsense.grammar import listed
from streetsense.measures import colours
from streetsense.measures.amounts import metres
from streetsense.network.groups import Grouping, scores_by_group
from streetsense.planning.plans import Plan
from streetsense.planning.strategies import region_advice, type_strategies
from streetsense.report.document import Block, Bullets, Column, Heading, Paragraph, Pictures, Table
from streetsense.report.subject import Subject
from streetsense.study.store import Study
from streetsense.system.progress import Progress

_ROWS_LISTED = 5
# High or low, among high or low. The classes after these are unproven.
_CLEAR_CLUSTER_KINDS = 4
_METHODS = (
    "Clusters are local Moran statistics, corrected for the false discovery rate. Drivers are SHAP values of "
    "boosted trees, tested on parts of the study held out from fitting. Street types and regions are K-means "
    "clusters, and each region's advice is from a regression of its own."
)
Part = Callable[[Subject], list[Block]]


def statistical_annex(subject: Subject, plan: Plan | None, progress: Progress) -> list[Block]:
    """Each part that the study can support. It names the others, and leaves the remedy to the dashboard."""
    blocks: list[Block] = [Heading("Annex: the statistics of the survey"), Paragraph(_METHODS)]
    parts = _parts(subject.study)
    lacking = []
    for done, (topic, part) in enumerate(parts.items()):
        progress(done / len(parts), topic)
        try:
            blocks += part(subject)
        except NotEnoughDataError:
            lacking.append(topic)
    if plan is not None and len(plan.schemes):
        blocks += _other_budgets(plan)
    if lacking:
        blocks.append(
            Paragraph(f"The survey has too little data for these parts: {listed(lacking)}.", "small")
        )
    return blocks


def _other_budgets(plan: Plan) -> list[Block]:
    rows = [[plan.budget.format(row.budget), f"{row.share:.0%}"] for row in plan.budgets.itertuples()]
    return [
        Heading("What another budget would reach", 2),
        Paragraph(
            "The need is how far each street lies below the typical one, added up over its length and its "
            "walkers. These rough figures are for the computer's proposals, before the planner's changes."
        ),
        Table([Column("Budget"), Column("Share of the need reached", 1, "right")], rows),
    ]


def _parts(study: Study) -> dict[str, Part]:
    """By topic. One that the study cannot support raises `NotEnoughDataError`."""
    has_incomes = study.layer("population") is not None
    return {
        "Scores": _scores,
        **({"Districts": district_part} if "districts" in districts.place_kinds(study) else {}),
        "Road classes": partial(_groups, by="road_class", heading="By class of road"),
        **({"Income": partial(_groups, by="income", heading="By income")} if has_incomes else {}),
        "Drivers": _drivers,
        "Street types": _strategies,
        "Regions": _regions,
    }


def _scores(subject: Subject) -> list[Block]:
    study = subject.study
    measure = subject.main_part
    others = [
        study.describe(d) for d in measures.MAIN_DIMENSIONS if d in study.measures and d != measure.column
    ]
    middles = ", ".join(
        f"{m.format(study.sites[m.column].astype(float).median())} for “{in_sentence(m)}”"
        for m in (measure, *others)
    )
    said = [f"The middle site scores {middles}."]
    if measure.is_score:
        said.append("From 0 to 10, higher means more so.")
    maps = [subject.atlas.score_map(study.sites[measure.column], measure)]
    notes: Sequence[str] = []
    try:
        found = clusters.find_clusters(study, measure.column)
    except NotEnoughDataError:
        said.append("There are too few data to look for clusters.")
    else:
        codes = clusters.cluster_codes(found, measure)
        firm = list(clusters.cluster_classes(measure).items())[:_CLEAR_CLUSTER_KINDS]
        swatches = {f"{label} ({np.sum(codes == code):,})": shade for code, (label, shade) in enumerate(firm)}
        swatches["No clear cluster"] = colours.NO_CLUSTER
        of_sites = np.append(codes.clip(max=len(firm)), -1)[found.of_site]
        maps.append(subject.atlas.category_map(of_sites, swatches, "Clusters that stand out from chance"))
        said.append(clusters.moran_sentence(found.test.moran_i, found.test.p, measure))
        notes = found.notes
    return [
        Heading("Scores and clusters", 2),
        Paragraph(" ".join(said)),
        Pictures(maps, tallest_mm=80),
        Paragraph(_without_advice(" ".join(notes)), "small"),
    ]


def district_part(subject: Subject) -> list[Block]:
    """The districts that do worst."""
    study = subject.study
    measure = subject.main_part
    ranking = rank_places(study, "districts", measure.column)
    ranked = ranking.rated.assign(words=ranking.words)
    coverage = " ".join(ranking.notes)
    if ranked.empty:
        raise NotEnoughDataError(coverage)
    ranked = ranked.sort_values("mean", ascending=measure.good == "high").head(_ROWS_LISTED)
    rows = [
        [
            row.name,
            f"{row.sites:,}",
            measure.format(row.mean),
            _between(measure, row.low, row.high),
            row.words,
        ]
        for row in ranked.itertuples()
    ]
    columns = [Column("District", 2), Column("Sites", 0.7, "right"), *_score_columns(measure)]
    table = Table([*columns, Column("Against the study", 1.8, "right")], rows)
    return [Heading("The districts that do worst", 2), table, Paragraph(_without_advice(coverage), "small")]


def _groups(subject: Subject, *, by: Grouping, heading: str) -> list[Block]:
    measure = subject.main_part
    found = scores_by_group(subject.study, measure.column, by)
    groups = (
        found.table.assign(side=found.sides)
        .nlargest(_ROWS_LISTED + 2, "length_m")
        .sort_values("mean", ascending=measure.good == "high")
    )
    rows = [
        [
            row.group.replace("_", " ").capitalize(),
            metres(row.length_m),
            measure.format(row.mean),
            _between(measure, row.gap_low, row.gap_high),
            row.side,
        ]
        for row in groups.itertuples()
    ]
    columns = [Column("Streets", 2), Column("Length", 1, "right"), Column(measure.title, 1.2, "right")]
    columns += [
        Column("Gap to the others, 95% range", 1.4, "right"),
        Column("Beside the others", 1.6, "right"),
    ]
    return [
        Heading(heading, 2),
        Paragraph(found.finding),
        Table(columns, rows),
        Paragraph(_without_advice(found.note), "small"),
    ]


def _drivers(subject: Subject) -> list[Block]:
    study = subject.study
    drivers = study_drivers(study, subject.main_part.column)
    fit = dependence.fit_sentence(drivers)
    if not drivers.is_valid:
        raise NotEnoughDataError(fit)
    if not (leading := drivers.leading[:_ROWS_LISTED]):
        raise NotEnoughDataError(f"{fit} No single feature clearly held there.")
    return [
        Heading("What goes with the score, strongest first", 2),
        Bullets([dependence.dependence_sentence(drivers, name, describe=study.describe) for name in leading]),
        Paragraph(" ".join([fit, *drivers.notes, dependence.caveat(study)]), "small"),
    ]


def _strategies(subject: Subject) -> list[Block]:
    study = subject.study
    strategies = type_strategies(subject.study, subject.goal)
    examples = {
        int(study.photos_at(site)[0]): strategy.name
        for strategy, count in zip(strategies if study.has_photos else (), (2, 1), strict=False)
        for site in strategy.examples[:count]
    }
    return [
        Heading("The types of street that do best here", 2),
        Bullets([strategy.sentence for strategy in strategies]),
        Pictures([picture for picture in subject.photos(examples) if picture.kind == "jpeg"], tallest_mm=42),
    ]


def _regions(subject: Subject) -> list[Block]:
    measure = subject.measure
    advice = region_advice(subject.study, subject.goal)
    rows = [[r.region, f"{r.sites:,}", measure.format(r.score), r.advice] for r in advice.itertuples()]
    columns = [Column("Region", 2), Column("Sites", 0.7, "right"), Column(measure.label, 1, "right")]
    blocks: list[Block] = [Heading("What suits each region", 2), Table([*columns, Column("Advice", 4)], rows)]
    with suppress(NotEnoughDataError):
        regions = study_types(subject.study, "regions")
        drawn = subject.atlas.category_map(regions.labels, regions.colours, "Regions, by what fills the view")
        blocks.append(Pictures([drawn], tallest_mm=72))
    return blocks


def _without_advice(note: str) -> str:
    """A note that was written for the dashboard, for a reader who has never seen that."""
    note = note.replace(", as on the Map", "")
    return note.replace(UNKNOWN_OUTINGS_NOTE, "Ranges are widened for unknown light and cameras.")


def _score_columns(measure: measures.Measure) -> list[Column]:
    return [Column(measure.title, 1.2, "right"), Column("95% range", 1.2, "right")]


def _between(measure: measures.Measure, low: float, high: float) -> str:
    return f"{measure.format(low)} to {measure.format(high)}" if np.isfinite([low, high]).all() else "–"
