"""The last pages of a report: its method, dates, credits and limits."""

from datetime import date

import pandas as pd

from streetsense.analysis.dependence import caveat
from streetsense.grammar import counted
from streetsense.measures.amounts import day
from streetsense.perception.credit import whose_scores
from streetsense.planning.plans import Plan
from streetsense.planning.solver import was_proven
from streetsense.report.document import Block, Bullets, Heading, Paragraph
from streetsense.report.scheme_pages import accuracy_table
from streetsense.report.subject import Subject
from streetsense.study.store import Study

_PLAN = (
    "A street's shortfall is how far its estimated score is worse than the typical street's, times its "
    "length and, where known, how busy it is. {choice} "
    "A scheme is adjoining segments of one street that fall short alike. A score's range is an 80% one. "
    "“Clearly worse” allows for having tested many streets. Only a second outing, on another day or with "
    "another camera, can rule out light and camera."
)
_PROVEN = "An exact solver chose the streets that hold most shortfall within the budget."
_UNPROVEN = (
    "A solver chose streets that hold much shortfall within the budget, but could not prove them best."
)
_FINDINGS = (
    "Findings come from the photos, the map's tags, or the planner. Those from photos were checked by the "
    "planner, or tested in other cities on model-labelled photos. Many cases are missed, so the absence of a "
    "finding proves little."
)
_STATISTICS = (
    "Clusters are local Moran statistics, corrected for the false discovery rate. Drivers are SHAP values of "
    "boosted trees, tested on parts of the study held out from fitting. Street types and regions are K-means "
    "clusters, and each region's advice is from a regression of its own."
)


def method_and_limits(subject: Subject, plan: Plan | None, lacking: list[str]) -> list[Block]:
    """`lacking` says what was left out of the report, and why."""
    study, goal = subject.study, subject.goal
    recipe = f"The goal, {goal.label}, is {goal.recipe(study)}." if len(goal.shares) > 1 else ""
    accuracy = [accuracy_table(study, plan)] if plan else []
    return [
        Heading("Method and limits"),
        Paragraph(f"{_scoring(study)} {recipe}"),
        Paragraph(_PLAN.format(choice=_PROVEN if was_proven(plan.notes) else _UNPROVEN) if plan else ""),
        Paragraph(_FINDINGS if any(table.rows for table in accuracy) else ""),
        *accuracy,
        Paragraph(_STATISTICS),
        Heading("Dates and credits", 2),
        Paragraph(_dates(study)),
        Paragraph(study.info.credits or "No credit is recorded for the study as a whole."),
        Heading("Limits", 2),
        Bullets([*_limits(subject), *(plan.notes if plan else ()), *lacking]),
    ]


def extent(study: Study) -> str:
    """What the study rests on, in a few words."""
    sites = counted(len(study.sites), "site")
    if not study.has_photos:
        return f"{sites} from a table"
    return f"{counted(int(study.photo_facts['included'].sum()), 'photo')} at {sites}"


def _scoring(study: Study) -> str:
    if not study.has_photos:
        return "The values come from an imported table. StreetSense did not measure or check them."
    by_knn = ", by the mean of the most similar" if study.shows_knn or study.info.scorer == "knn" else ""
    return (
        f"An image model (CLIP ViT-B/16) predicted each photo's scores from anchor photos{by_knn}. "
        f"{whose_scores(study.info) or 'They follow the worldwide default set.'} The same model measured how "
        "much of the view each element takes. Photos that failed the quality screen are left out."
    )


def _limits(subject: Subject) -> list[str]:
    study = subject.study
    limits = [
        "The report says where streets fall short, not how much works would change their scores. Only the "
        "streets in the study are covered.",
        caveat(study),
    ]
    if study.has_photos:
        limits.append(
            "The scale is that of the anchor set's raters, who may see a street differently from those who "
            "live there. Weather, light and camera also move a score."
        )
    if missing := {row for (row, _), shown in subject.shown.items() if not shown or shown.kind != "jpeg"}:
        limits.append(
            f"{counted(len(missing), 'photo')} could not be shown, being linked, missing or not yet blurred. "
            "Where a scheme's photo has an address, its credit links to it."
        )
    return limits


def _dates(study: Study) -> str:
    """When the photos were taken, as far as is known, and when the study was made."""
    made = f"The study was made on {day(date.fromisoformat(study.info.created[:10]))}."
    table = study.photo_facts[study.photo_facts["included"]] if study.has_photos else study.sites
    known = table["date"].dropna() if "date" in table else pd.Series()
    if known.empty or not pd.api.types.is_datetime64_any_dtype(known):
        return f"{made} When the streets were seen is not recorded, so they may have changed since."
    first, last = day(known.min()), day(known.max())
    span = f"on {first}" if first == last else f"between {first} and {last}"
    undated = f"; {len(table) - len(known):,} records have no date" if len(known) < len(table) else ""
    return f"{made} The streets were seen {span}{undated}."
