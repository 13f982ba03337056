"""What a committee needs to read and only the planner can know. Every passage is optional."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Passage:
    """Its `heading` on the page and in the paper, and a `prompt` that says what to write."""

    heading: str
    prompt: str
    is_one_line: bool = False


PASSAGES = {
    "place": Passage("Place", "The town or area, as it reads after the word “in”.", is_one_line=True),
    "recommendation": Passage(
        "Recommendation", "What the committee is asked to decide. If empty, to go ahead with the plan."
    ),
    "background": Passage("Background", "Why the plan is needed now, such as a policy or a petition."),
    "lead": Passage("Who leads", "The officer or team that will deliver the plan."),
    "timetable": Passage("Timetable", "When the schemes will be designed, consulted on and built."),
    "consents": Passage("Consents and land ownership", "Who owns the land, and whose permission is needed."),
    "upkeep": Passage("Upkeep", "Who will maintain the works, and from which budget."),
    "risks": Passage("Risks", "What could delay the schemes or raise their cost, and what you will do."),
}
DELIVERY = ("lead", "timetable", "consents", "upkeep", "risks")
