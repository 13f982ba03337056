"""The first page: the recommendation, the total, the map, and whose view it rests on."""

from dataclasses import replace
from datetime import date

import numpy as np
import pandas as pd

from streetsense.estimation import verdicts
from streetsense.grammar import counted, in_words
from streetsense.measures.amounts import day, metres
from streetsense.perception.credit import rater_remarks
from streetsense.perception.whose_view import Viewpoint, study_viewpoint
from streetsense.planning.photos import photo_counts
from streetsense.planning.plans import Plan
from streetsense.report.document import Block, Bullets, Figures, Heading, Paragraph, Pictures
from streetsense.report.fitting import LEGEND_LINE_MM, height_mm
from streetsense.report.programme import money_left
from streetsense.report.scheme_facts import (
    CHECKED,
    MAPPED,
    MODEL,
    TAUGHT,
    is_chosen,
    is_poor,
    priced_works,
    stated_findings,
    uncosted_schemes,
)
from streetsense.report.subject import Subject

_LOWEST_MAP_MM = 60
_HIGHEST_MAP_MM = 160
_MOST_NAMED = 4
_STANDINGS = (
    *(verdicts.WORSE, verdicts.LIKELY_WORSE, verdicts.UNCLEAR),
    *(verdicts.LIKELY_BETTER, verdicts.BETTER, verdicts.NO_DATA),
)
# The share of a budget that a committee would ask about, were it left unspent.
_WORTH_EXPLAINING = 0.05


def first_page(subject: Subject, plan: Plan | None, room_mm: float) -> list[Block]:
    """It fills `room_mm`. It never says how much a score will rise."""
    above: list[Block] = []
    if subject.study.info.synthetic:
        above.append(Paragraph("This study is synthetic: it describes no real place.", "warning"))
    below = _whose_view(subject, plan)
    if plan is None or plan.schemes.empty:
        own = _own_recommendation(plan) if plan else []
        above += [*own, Paragraph(_why_no_schemes(plan), "plain" if own else "boxed")]
    else:
        above += _recommendation(subject, plan)
        above.append(Figures(_figures(subject, plan)))
        below = [Bullets(_main_points(subject, plan)), *below]
    room_mm -= height_mm([*above, *below])
    if room_mm < _LOWEST_MAP_MM:  # The words fill the page, so the map starts the next.
        return [*above, *below, _main_map(subject, plan, _HIGHEST_MAP_MM)]
    return [*above, _main_map(subject, plan, room_mm), *below]


def _why_no_schemes(plan: Plan | None) -> str:
    if plan is None:
        return "No schemes are proposed. Too few places were surveyed to rank them."
    allowed = plan.budget.format(plan.budget.amount)
    return f"No schemes are proposed for a budget of {allowed}. {plan.totals.why_left}"


def _recommendation(subject: Subject, plan: Plan) -> list[Block]:
    """In the planner's words, with the facts under them, or else in ours. An adopted plan's is a decision."""
    place = f" in {plan.passages['place']}" if "place" in plan.passages else ""
    what = f"{plan.extent}{place}, {subject.aim}. {_cost(plan)}"
    if own := _own_recommendation(plan):
        return [*own, Paragraph(f"The plan has {what}")]
    if plan.adopted:
        decided = f"This plan was adopted on {day(date.fromisoformat(plan.adopted))}. It provides for {what}"
        return [Heading("Decision", 2), Paragraph(decided, "boxed")]
    asked = f"It is recommended that this plan go ahead: {what}"
    return [Heading("Recommendation", 2), Paragraph(asked, "boxed")]


def _own_recommendation(plan: Plan) -> list[Block]:
    if "recommendation" not in plan.passages:
        return []
    heading = Heading("The recommendation that was adopted" if plan.adopted else "Recommendation", 2)
    return [heading, Paragraph(plan.passages["recommendation"], "boxed", keeps_lines=True)]


def _cost(plan: Plan) -> str:
    budget = plan.budget
    totals = plan.totals
    sentences = []
    allowed = f"a budget of {budget.format(budget.amount)}"
    against = f"within {allowed}" if totals.left >= 0 else f"{budget.format(-totals.left)} over {allowed}"
    uncosted = uncosted_schemes(plan)
    cost = f"The {'cost so far' if uncosted else 'total cost'} is {budget.money(totals.total)}"
    if not totals.total:
        sentences.append(f"It is {against}. The works have not been costed.")
    elif budget.is_money:
        sentences.append(f"{cost}, which is {against}.")
    else:
        sentences.append(f"It is {against}. {cost}.")
    if totals.total and uncosted:
        sentences.append(f"Works at {counted(len(uncosted), 'scheme')} are still to be costed.")
    return " ".join(sentences)


def _figures(subject: Subject, plan: Plan) -> list[tuple[str, str]]:
    schemes = plan.schemes
    totals = plan.totals
    figures = []
    if totals.total:
        figures.append(
            (plan.budget.money(totals.total), "cost so far" if uncosted_schemes(plan) else "total cost")
        )
    figures.append((f"{len(schemes):,}", "schemes" if len(schemes) > 1 else "scheme"))
    if length := schemes["length_m"].sum():
        figures.append((metres(length), "of street"))
    if (residents := subject.residents_near(schemes)) and residents.people >= 1:
        figures.append((residents.rounded, "people live nearby"))
    return figures


def _main_points(subject: Subject, plan: Plan) -> list[str]:
    places = f"{_how_poor(subject, plan)} {_who_chose(plan)}".strip()
    points = [places, _thin_evidence(subject, plan), _problems(plan), _who_checked(plan)]
    if plan.totals.left > _WORTH_EXPLAINING * plan.budget.amount:
        points.append(money_left(plan))
    if subject.study.has_photos:
        points.append(
            "Scores say how streets look in daytime photos, not how much crime they have. No gain in score "
            "is promised."
        )
    return [point for point in points if point]


def _how_poor(subject: Subject, plan: Plan) -> str:
    """The schemes counted by standing, in the words of their own pages."""
    schemes = plan.schemes
    standings = schemes["standing"].mask(schemes["score"].isna(), verdicts.NO_DATA).value_counts()
    sentences: list[str] = []
    for standing in _STANDINGS:
        if not (count := int(standings.get(standing, 0))):
            continue
        if count < len(schemes):
            who = f"{count:,} of the {len(schemes):,} schemes" if not sentences else f"Another {count:,}"
        else:
            who = {1: "The scheme", 2: "Both schemes"}.get(count, f"All {count:,} schemes")
        where = "are at places that" if count > 1 else "is at a place that"
        sentences.append(f"{who} {where} {_standing_words(subject, standing, many=count > 1)}.")
    return " ".join(sentences)


def _who_chose(plan: Plan) -> str:
    """As the schemes' own pages say. Why the planner chose one is known only from its reason."""
    chosen = int(is_chosen(plan.schemes).sum())
    others = len(plan.schemes) - chosen
    if not chosen:
        return ""
    if not others:
        return f"The planner chose {'every' if chosen > 1 else 'the'} scheme."
    rest = "the other" if others == 1 else f"the other {others:,}"
    return f"The planner chose {counted(chosen, 'scheme')}, and a model proposed {rest}."


def _standing_words(subject: Subject, standing: str, *, many: bool) -> str:
    if standing == verdicts.NO_DATA:
        return "the survey did not reach"
    if standing == verdicts.UNCLEAR:
        return f"{'do' if many else 'does'} not clearly differ from the typical street"
    looks = subject.looks("worse" if is_poor(standing) else "better", many=many)
    if standing in (verdicts.WORSE, verdicts.BETTER):
        return f"clearly {looks} than the typical street"
    return f"probably {looks} than the typical street, though that is not proven"


def _thin_evidence(subject: Subject, plan: Plan) -> str:
    """The schemes whose scores rest on one photo, or else on one outing."""
    if not subject.study.has_photos:
        return ""
    schemes = plan.schemes
    is_single = photo_counts(subject.study, subject.atlas.network, schemes) == 1
    is_one_outing = (schemes["evidence"] == verdicts.ONE_OUTING) & ~is_single
    thin = {"a single photo": int(is_single.sum()), "one outing's photos": int(is_one_outing.sum())}
    every = {len(schemes): "every scheme"} if len(schemes) > 1 else {}
    parts = [
        f"at {every.get(count, counted(count, 'scheme'))} the score rests on {what}"
        for what, count in thin.items()
        if count
    ]
    return f"Light or camera may play a part, since {in_words(parts)}." if parts else ""


def _problems(plan: Plan) -> str:
    found = stated_findings(plan)
    said = _what_the_money_buys(plan) if plan.totals.works else _commonest(found)
    poor = plan.schemes[is_poor(plan.schemes["standing"])]
    if unexplained := int((~poor["rank"].isin(found["rank"])).sum()):
        said += f" The survey names no cause at {counted(unexplained, 'scheme')}."
    return said.strip()


def _what_the_money_buys(plan: Plan) -> str:
    """The works that cost most, and what takes the rest of the total."""
    money = plan.budget.money
    totals = plan.totals
    works = priced_works(plan)
    works = works[works["rank"].isin(plan.schemes["rank"][plan.schemes["cost"] > 0])]
    sums = works.groupby("work")["cost"].sum().loc[lambda cost: cost > 0]
    sums = sums.sort_values(ascending=False, kind="stable")
    named = [f"“{work}” ({money(cost)})" for work, cost in sums.head(_MOST_NAMED).items()]
    if rest := sums.iloc[_MOST_NAMED:].sum():
        named.append(f"other works ({money(rest)})")
    parts = f", all for “{sums.index[0]}”" if len(sums) == 1 else f": {in_words(named)}"
    sentences = [f"The works cost {money(totals.works)}{parts}."]
    extras = {"fees": totals.fees, "contingency": totals.contingency, "the reserve": totals.reserve}
    if paid := [name for name, amount in extras.items() if amount]:
        sentences.append(f"The other {money(totals.total - totals.works)} is for {in_words(paid)}.")
    if allowed := works["cost"][works["provisional"].astype(bool)].sum():
        sentences.append(f"Works of {money(allowed)} rest on lengths that are still to be measured on site.")
    return " ".join(sentences)


def _commonest(found: pd.DataFrame) -> str:
    schemes = found.groupby("label")["rank"].nunique().sort_values(ascending=False, kind="stable")
    named = [f"“{label}” ({counted(count, 'scheme')})" for label, count in schemes.head(_MOST_NAMED).items()]
    opening = "The commonest problems are" if len(schemes) > _MOST_NAMED else "What was found:"
    return f"{opening} {in_words(named)}." if named else ""


def _who_checked(plan: Plan) -> str:
    bases = stated_findings(plan)["basis"].value_counts()
    words = {
        CHECKED: "checked by the planner",
        MAPPED: "taken from maps or records",
        TAUGHT: "found by a model that the planner taught",
        MODEL: "seen only by a model",
    }
    opening = f"The plan rests on {counted(int(bases.sum()), 'finding')}"
    if len(bases) == 1:
        return f"{opening}, {'all ' if bases.sum() > 1 else ''}{words[bases.index[0]]}."
    parts = [f"{bases[basis]:,} {said}" for basis, said in words.items() if basis in bases]
    return f"{opening}: {in_words(parts)}." if parts else ""


def _whose_view(subject: Subject, plan: Plan | None) -> list[Block]:
    """The plan's view, and that of the maps if the study can no longer be shown in it."""
    study = subject.study
    now = study_viewpoint(subject.study)
    if plan is None or plan.view == now:
        return [Paragraph(_view_line(now)), Paragraph(" ".join(rater_remarks(study.info)), "small")]
    is_alike = plan.view.words == now.words or plan.view.identity == now.identity != ""
    other = "" if is_alike else f"The map shows another view: {now.words}"
    return [Paragraph(_view_line(plan.view)), Paragraph(other, "warning")]


def _view_line(view: Viewpoint) -> str:
    """That it is the program's default means nothing to a committee."""
    return view.line.replace(" (the default)", "")


def _main_map(subject: Subject, plan: Plan | None, room_mm: float) -> Pictures:
    study = subject.study
    standing = None if subject.estimates is None else subject.estimates["verdict"]
    # A map of sites with no schemes has a ramp of colours under it, and a caption.
    has_ramp = not subject.atlas.has_streets and (plan is None or plan.schemes.empty)
    under = LEGEND_LINE_MM * (5 if has_ramp else 2)
    height = float(np.clip(room_mm - under, _LOWEST_MAP_MM, _HIGHEST_MAP_MM))
    schemes = plan.schemes if plan else None
    drawn = subject.atlas.main_map(
        subject.goal.score(study.sites), subject.measure, standing, schemes, height
    )
    return Pictures([replace(drawn, credit=study.info.credits)], height + under)
