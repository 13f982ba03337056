"""The report of a plan, from its summary to its limits."""

from contextlib import suppress
from dataclasses import replace
from datetime import date
from pathlib import Path

from streetsense.analysis.advice import MOST_PLACES
from streetsense.analysis.goals import Goal, default_goal, directed
from streetsense.analysis.shortfalls import goal_estimates
from streetsense.errors import InputError, NotEnoughDataError
from streetsense.measures.amounts import day
from streetsense.perception.credit import rater_remarks
from streetsense.perception.whose_view import seen_from, study_viewpoint
from streetsense.planning.plans import Budget, Plan
from streetsense.planning.proposing import make_plan
from streetsense.report.background import background_parts
from streetsense.report.document import Block, Document, Heading, PageBreak, Paragraph, Pictures
from streetsense.report.files import check_report_path, write_document
from streetsense.report.linked_photos import LinkedPhotos
from streetsense.report.method import extent, method_and_limits
from streetsense.report.programme import other_budgets, programme, summary
from streetsense.report.scheme_pages import scheme_page
from streetsense.report.subject import Subject
from streetsense.study.partial import is_partial
from streetsense.study.store import Study
from streetsense.system.progress import Progress, part_of, silent

_SCHEME_PAGES = 40


def write_brief(
    study: Study,
    path: str | Path,
    *,
    goal: Goal | None = None,
    plan: Plan | None = None,
    count: int | None = None,
    fetch_photos: bool = False,
    progress: Progress = silent,
) -> None:
    """Save `plan_report` as .docx, .pdf or .html, whole or not at all."""
    check_report_path(Path(path))
    report = plan_report(
        study, plan, goal=goal, count=count, fetch_photos=fetch_photos, progress=part_of(progress, 0, 0.85)
    )
    progress(0.85, "Setting the pages")
    write_document(report, Path(path))


def plan_report(
    study: Study,
    plan: Plan | None = None,
    *,
    goal: Goal | None = None,
    count: int | None = None,
    fetch_photos: bool = False,
    progress: Progress = silent,
) -> Document:
    """The report of a plan, or else of a default one for the `goal`. The first `count` schemes get a page.

    What the study cannot support is named among the limits. Only `fetch_photos` lets it use the network.
    """
    if count is not None and not 1 <= count <= MOST_PLACES:
        raise InputError(f"Ask for 1 to {MOST_PLACES} schemes.")
    study = seen_from(study, plan.view) if plan else study
    goal = plan.goal if plan else directed(study, goal or default_goal(study))
    study.require(*goal.shares)  # A saved plan can outlive its goal's column.
    subject = Subject(study, goal, LinkedPhotos() if fetch_photos else None)
    try:
        plan = plan or make_plan(study, goal, Budget(), progress=part_of(progress, 0, 0.3))
        no_plan = plan.summary if plan.schemes.empty else ""
    except NotEnoughDataError as error:
        no_plan = str(error)

    blocks: list[Block] = [
        *_whose_view(study, plan),
        Paragraph("This study is synthetic: it describes no real place." * study.info.synthetic, "warning"),
        Paragraph(goal.direction_sentence(study), "small"),
    ]
    if plan is None or no_plan:
        blocks += [Paragraph(f"No schemes are proposed. {no_plan}", "lead"), _main_map(subject, None)]
        lacking = []
    else:
        pages = count or _SCHEME_PAGES
        blocks += _plan_pages(subject, plan, pages, part_of(progress, 0.3, 0.6))
        lacking = [f"Only the first {pages} schemes have a page of their own."] * (len(plan.schemes) > pages)

    blocks += [PageBreak(), Heading("The wider picture")]
    parts = background_parts(study)
    for done, (topic, part) in enumerate(parts.items()):
        progress(0.6 + 0.4 * done / len(parts), topic)
        try:
            blocks += part(subject)
        except NotEnoughDataError as error:
            lacking.append(f"{topic}: left out. {error}")
    blocks += [PageBreak(), *method_and_limits(subject, plan, lacking)]
    subtitle = f"{day(date.today())} · Goal: {goal.label} · {extent(study)} · Made with StreetSense"
    # The title is also at the foot of every page.
    title = "draft from a partial study" if is_partial(study.info) else "plan for the streets"
    return Document(f"{study.name}: {title}", subtitle, blocks)


def _whose_view(study: Study, plan: Plan | None) -> list[Block]:
    """The plan's view, and that of the maps if the study can no longer be shown in it."""
    now = study_viewpoint(study)
    if plan is None or plan.view == now:
        return [Paragraph(now.line), Paragraph(" ".join(rater_remarks(study.info)), "small")]
    is_alike = plan.view.words == now.words or plan.view.identity == now.identity != ""
    other = "" if is_alike else f"The maps and the wider picture show another view: {now.words}"
    return [Paragraph(plan.view.line), Paragraph(other, "warning")]


def _plan_pages(subject: Subject, plan: Plan, pages: int, progress: Progress) -> list[Block]:
    progress(0, "Drawing the map")
    blocks = [
        *summary(subject, plan),
        PageBreak(),
        Heading("Where the schemes are"),
        _main_map(subject, plan),
    ]
    blocks += [*other_budgets(plan), PageBreak(), *programme(plan)]
    first = plan.schemes.head(pages)
    for done, scheme in enumerate(first.itertuples()):
        progress(done / len(first), f"Scheme {done + 1} of {len(first)}")
        blocks += scheme_page(subject, plan, scheme)
    return blocks


def _main_map(subject: Subject, plan: Plan | None) -> Pictures:
    study, verdicts = subject.study, None
    with suppress(NotEnoughDataError):
        verdicts = goal_estimates(study, subject.goal).rows["verdict"]
    scores, schemes = subject.goal.score(study.sites), plan.schemes if plan else None
    drawn = subject.atlas.main_map(scores, subject.measure, verdicts, schemes)
    return Pictures([replace(drawn, credit=study.info.credits)], tallest_mm=170)
