"""The facts and the point layers that a study has. The Map, its panel and `streets` show them all."""

from collections.abc import Callable

from streetsense.network.facts import Fact, Points
from streetsense.network.record_facts import incident_facts, lamp_facts, lamp_points
from streetsense.network.walker_facts import walker_facts, walker_points
from streetsense.study.store import Study

_FACTS: tuple[Callable[[Study], list[Fact]], ...] = (walker_facts, lamp_facts, incident_facts)
# In the order of drawing, the last on top.
_POINTS: tuple[Callable[[Study], list[Points]], ...] = (lamp_points, walker_points)


def study_facts(study: Study) -> dict[str, Fact]:
    """By their keys."""
    return {fact.key: fact for offer in _FACTS for fact in offer(study)}


def study_points(study: Study) -> dict[str, Points]:
    """By their keys."""
    return {points.key: points for offer in _POINTS for points in offer(study)}
