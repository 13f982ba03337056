"""A draft's budget, and solving again within it."""

from dataclasses import asdict, replace
from itertools import chain
from typing import Any

import numpy as np
import pandas as pd

from streetsense.network.spots import Spot, rows_at
from streetsense.planning import stored as forms
from streetsense.planning.draft import listed
from streetsense.planning.draft.contents import Contents, lists_in, schemes_in
from streetsense.planning.draft.extents import holders, spots_of, take_later_checks
from streetsense.planning.draft.lines import reprice
from streetsense.planning.draft.namesakes import keep_ending
from streetsense.planning.proposing import make_plan
from streetsense.planning.stored import PROPOSED, SHORTLISTS
from streetsense.planning.works import currency_of
from streetsense.system.progress import Progress

# What a new solution says of the whole study.
_SOLVED = ("typical", "notes", "unpriced_m", "unpriced_sites", "budgets")


def set_budget(draft: Contents, **terms: Any) -> None:
    """Change some of the fields of its `Budget`. The schemes stay as they are until it is solved again."""
    budget = replace(draft.budget, **terms)
    if "amount" in terms:
        budget.check_size()
    if budget.is_money != draft.budget.is_money:
        draft.facts["budgets"] = draft.facts["budgets"] | {"data": []}
    draft.facts["budget"] = asdict(budget)


def set_catalogue(draft: Contents, works: pd.DataFrame) -> None:
    """Price the draft from these works, in place of the study's own."""
    draft.facts["catalogue"] = forms.stored_table(works)
    draft.settle_currency(currency_of(works), "the prices")


def solve(draft: Contents, progress: Progress) -> None:
    """Choose again for all that the kept schemes leave of the budget, at the catalogue's present prices.

    Nothing is proposed on what was dropped, dismissed or cut from a scheme. A proposal that stays keeps its
    number and its name.
    """
    proposed = [scheme for scheme in draft.live if scheme.row["status"] == PROPOSED]
    earlier = {frozenset(scheme.row["segments"]): scheme for scheme in proposed}
    for scheme in proposed:
        del draft.schemes[scheme.number]
    reprice(draft)
    take_later_checks(draft)
    dropped = spots_of([scheme for scheme in draft.schemes.values() if scheme.is_dropped])
    trimmed = [Spot(**cut) for cut in draft.facts["trimmed"]]
    barred = rows_at(draft.study, draft.network, [*dropped, *trimmed, *listed.dismissed_spots(draft)])
    ids = draft.network.segments["segment"].to_numpy(object)
    holder = holders(draft)
    kept = [scheme.row | {"segments": list(ids[holder == scheme.number])} for scheme in draft.live]
    plan = make_plan(
        draft.as_viewed,
        forms.goal_of(draft.facts),
        draft.budget,
        works=draft.catalogue,
        fixed=forms.frame_of(forms.table_of(kept, ())) if kept else None,
        barred=list(ids[np.concatenate([np.empty(0, np.intp), *barred])]),
        progress=progress,
    )
    solved = forms.stored_plan(draft.study, plan)
    draft.facts |= {part: solved[part] for part in _SOLVED}
    lists = lists_in(solved)
    draft.lists |= {part: lists[part] for part in SHORTLISTS}
    schemes = schemes_in(solved).values()
    for scheme in schemes:
        if same := earlier.get(frozenset(scheme.row["segments"])):
            scheme.row["rank"] = same.number
            draft.schemes[same.number] = scheme
            keep_ending(scheme.row, same.row["name"], [each.row for each in schemes])
        else:
            draft.add(scheme)
    listed.name_again(draft, [*(scheme.row for scheme in schemes), *chain.from_iterable(lists.values())])
