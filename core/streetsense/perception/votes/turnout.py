"""Who has answered, among everyone, women and men, and how many more answers each view needs."""

from dataclasses import dataclass
from typing import Literal

import pandas as pd

from streetsense.perception.votes.answers import NO_PHOTO, Group, of_group
from streetsense.perception.votes.genders import GENDER, MAN, WOMAN, genders_of
from streetsense.perception.votes.polls import COMPARE, Poll

View = Literal["everyone", "women", "men"]

# The answers that a poll aims for, for each photo and dimension.
VOTES_A_PHOTO = 10
RATINGS_A_PHOTO = 5
# Fewer cannot speak for a group, and could be told from its map.
FEWEST_RATERS = 3
GENDERS: dict[View, str] = {"women": WOMAN, "men": MAN}


@dataclass(frozen=True)
class Turnout:
    """One view's usable answers and named raters, and how many more of each it needs."""

    answers: int
    raters: int
    answers_needed: int
    raters_needed: int


def view_groups(answers: pd.DataFrame) -> dict[View, Group]:
    """Everyone, and each gender that raters have given, as the group that selects it."""
    given = set(genders_of(answers))
    groups: dict[View, Group] = {
        view: {GENDER: [gender]} for view, gender in GENDERS.items() if gender in given
    }
    return {"everyone": {}, **groups}


def named_raters(answers: pd.DataFrame) -> int:
    return len(set(answers["rater"][answers["value"].notna()]) - {""})


def turnout(poll: Poll) -> dict[View, Turnout]:
    """Each dimension must reach its own goal. Cannot tell counts for nothing, and a rating for two votes."""
    settings = poll.settings()
    answers = poll.answers()
    groups = view_groups(answers)
    asked = settings["dimensions"]
    goal = (len(poll.photos) - len(poll.withdrawn())) * VOTES_A_PHOTO
    a_rating = VOTES_A_PHOTO // RATINGS_A_PHOTO
    an_answer = 1 if settings["task"] == COMPARE else a_rating
    counts: dict[View, Turnout] = {}
    for view in ("everyone", *GENDERS):
        own = of_group(answers, groups[view]) if view in groups else answers.iloc[:0]
        own = own[own["value"].notna() & own["dimension"].isin(asked)]
        worth = (own["right"] == NO_PHOTO).map({True: a_rating, False: 1}).groupby(own["dimension"]).sum()
        needed = sum(-(-max(goal - int(worth.get(dimension, 0)), 0) // an_answer) for dimension in asked)
        raters = named_raters(own)
        counts[view] = Turnout(len(own), raters, needed, max(FEWEST_RATERS - raters, 0))
    return counts
