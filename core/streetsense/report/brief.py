"""A plan's paper, from its recommendation to its limits."""

import logging
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from datetime import date
from pathlib import Path

from streetsense.analysis.advice import MOST_PLACES
from streetsense.analysis.goals import Goal, default_goal, directed
from streetsense.errors import InputError, NotEnoughDataError
from streetsense.measures.amounts import day
from streetsense.perception.whose_view import seen_from
from streetsense.planning.plans import Budget, Plan
from streetsense.planning.proposing import make_plan
from streetsense.planning.stored import with_draft_columns
from streetsense.report.beneficiaries import who_gains
from streetsense.report.document import Block, Document, PageBreak
from streetsense.report.files import check_report_path, write_document
from streetsense.report.first_page import first_page
from streetsense.report.fitting import PAGE_MM, height_mm, room_left_mm, title_mm
from streetsense.report.follow_up import how_we_will_know
from streetsense.report.linked_photos import LinkedPhotos
from streetsense.report.maps.tiles import Tiles, may_use_basemap
from streetsense.report.method import method_and_limits
from streetsense.report.programme import background, delivery, not_in_the_plan, programme
from streetsense.report.scheme_pages import scheme_page, with_charts
from streetsense.report.subject import Subject
from streetsense.study.partial import is_partial
from streetsense.study.store import Study
from streetsense.system.progress import Progress, part_of, silent

# More than a committee reads. Later schemes are still listed in the programme.
_SCHEME_PAGES = 40
# A page with no more room than this ends by itself. A break there would strand any map that ran over.
_FULL_PAGE_MM = 10
# Heights are estimated on the high side, by about this much on a full page.
_RUNS_OVER_MM = 10
_TURNED_OFF = "The paper's maps have no street map, since STREETSENSE_BASEMAP is none: unset it to have one."

_log = logging.getLogger("streetsense")


def write_brief(
    study: Study,
    path: str | Path,
    *,
    goal: Goal | None = None,
    plan: Plan | None = None,
    count: int | None = None,
    annex: bool = False,
    fetch_photos: bool = False,
    basemap: bool = False,
    notify: Callable[[str], object] = _log.warning,
    progress: Progress = silent,
) -> None:
    """Save `plan_report` as .docx, .pdf or .html, whole or not at all."""
    check_report_path(Path(path))
    report = plan_report(
        study,
        plan,
        goal=goal,
        count=count,
        annex=annex,
        fetch_photos=fetch_photos,
        basemap=basemap,
        notify=notify,
        progress=part_of(progress, 0, 0.85),
    )
    progress(0.85, "Setting the pages")
    write_document(report, Path(path))


def plan_report(
    study: Study,
    plan: Plan | None = None,
    *,
    goal: Goal | None = None,
    count: int | None = None,
    annex: bool = False,
    fetch_photos: bool = False,
    basemap: bool = False,
    notify: Callable[[str], object] = _log.warning,
    progress: Progress = silent,
) -> Document:
    """The paper of a plan, or else of a default one for the `goal`. The first `count` schemes get a page.

    What the study does not know is left out, and so are the plan's notes, which are advice to its planner.
    The `annex` has the study's statistics. Only `fetch_photos` and `basemap` let it use the network.
    `notify` is told if a map went without the basemap that was asked for.
    """
    if count is not None and not 1 <= count <= MOST_PLACES:
        raise InputError(f"Ask for 1 to {MOST_PLACES} schemes.")
    study = seen_from(study, plan.view) if plan else study
    goal = plan.goal if plan else directed(study, goal or default_goal(study))
    study.require(*goal.shares)  # A saved plan can outlive its goal's column.
    tiles = Tiles() if basemap and may_use_basemap() else None
    subject = Subject(study, goal, LinkedPhotos() if fetch_photos else None, tiles)
    # A study that is too small to plan for still gets a paper, which says so.
    with suppress(NotEnoughDataError):
        plan = _as_printed(plan or make_plan(study, goal, Budget(), progress=part_of(progress, 0, 0.2)))
    head = _head(study, plan)
    pages = count or _SCHEME_PAGES

    progress(0.2, "Drawing the map")
    room = PAGE_MM - title_mm(head.title, head.subtitle)
    blocks = first_page(subject, plan, room)
    # After a recommendation so long that the page runs over, a break would leave the next nearly empty.
    if height_mm(blocks) <= room + _RUNS_OVER_MM:
        blocks.append(PageBreak())
    if plan is None:
        blocks += method_and_limits(subject, plan, pages)
    else:
        blocks += _plan_pages(subject, plan, pages, part_of(progress, 0.25, 0.6 if annex else 1))
    if annex:
        # Its analyses take seconds to import.
        from streetsense.report.annex import statistical_annex

        blocks += [PageBreak(), *statistical_annex(subject, plan, part_of(progress, 0.6, 1))]
    if basemap and (problem := tiles.problem if tiles else _TURNED_OFF):
        notify(problem)
    return replace(head, blocks=blocks)


def _as_printed(plan: Plan) -> Plan:
    """With lengths in whole metres, so that they add up as they are printed."""
    return with_draft_columns(replace(plan, schemes=plan.schemes.assign(length_m=plan.whole_lengths)))


def _head(study: Study, plan: Plan | None) -> Document:
    """The paper's title, author and date, with no blocks yet."""
    name, author, adopted = (plan.name, plan.author, plan.adopted) if plan else ("", "", "")
    if adopted:
        status = dated = f"Adopted on {day(date.fromisoformat(adopted))}"
    else:
        status = "Draft from a partial study" if is_partial(study.info) else "Draft"
        dated = f"{status} of {day(date.today())}"
    # A study's name need not be a place's.
    place = plan.passages.get("place") if plan else None
    facts = [place or f"From the survey “{study.name}”", author, dated]
    return Document(name or "A plan for better streets", " · ".join(filter(None, facts)), [], author, status)


def _plan_pages(subject: Subject, plan: Plan, pages: int, progress: Progress) -> list[Block]:
    """From the programme to the method, in an order that leaves no page nearly empty."""
    others = not_in_the_plan(subject, plan)
    if plan.schemes.empty:
        written = [*background(plan), *delivery(plan)]
        return _with_method([*written, *others], method_and_limits(subject, plan, pages))
    blocks = programme(subject, plan)
    # What would run over the programme's page waits until after the schemes.
    later = delivery(plan)
    if height_mm(later) <= room_left_mm(blocks):
        blocks += later
        later = []
    room = room_left_mm(blocks)
    if not later and room_left_mm([*blocks, *others]) <= max(room, PAGE_MM / 2):
        fills_a_page = room < height_mm(others) <= PAGE_MM and room < PAGE_MM / 2
        blocks += [PageBreak(), *others] if fills_a_page else others
        others = []
    first = plan.schemes.head(pages)
    scheme_pages = []
    for done, scheme in enumerate(first.itertuples()):
        progress(0.9 * done / len(first), f"Scheme {done + 1} of {len(first)}")
        scheme_pages.append(scheme_page(subject, plan, scheme))
    blocks += with_charts(subject, plan, scheme_pages)
    progress(0.9, "Planning the second survey")
    closing = [*later, *others, *who_gains(subject, plan)]
    closing += how_we_will_know(subject, plan, above=closing)
    return [*blocks, PageBreak(), *_with_method(closing, method_and_limits(subject, plan, pages))]


def _with_method(blocks: list[Block], method: list[Block]) -> list[Block]:
    """The method is kept on one page, unless that would leave half of the one before it empty."""
    room = room_left_mm(blocks)
    starts_a_page = _FULL_PAGE_MM < room < min(height_mm(method), PAGE_MM / 2)
    return [*blocks, PageBreak(), *method] if starts_a_page else [*blocks, *method]
