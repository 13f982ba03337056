"""Each segment's findings, from its photos, the map and the planner, and which of them call for works."""

from typing import get_args

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from streetsense.errors import check_choice
from streetsense.inspection.mapped import map_problems, seen_on_map, with_lamps_needed
from streetsense.inspection.records import (
    CHOICE,
    NOTE,
    Decision,
    Mark,
    add_mark,
    read_records,
    refusing_damage,
)
from streetsense.inspection.seen import COLUMNS, hint_strengths, problem_items, seen_in_photos
from streetsense.measures.findings import ALONG_THE_STREET
from streetsense.network.network import Network
from streetsense.network.segments import study_network
from streetsense.network.spots import rows_at, rows_named, spot_of
from streetsense.study.audit import CERTAIN
from streetsense.study.store import Study

SOURCES = {"photo": "photos", "map": "the map", "planner": "your own check"}
# A quality of the street goes with poorer scores if its correlation with them is at least this large, and at
# least this many standard errors, of 1 / √sites each.
_LEAST_CORRELATION = 0.1
_STANDARD_ERRORS = 2
# More than these at one place would not be looked at.
_MOST_SUGGESTIONS = 3
_KEYS = ["row", "finding"]


def problem_labels(study: Study) -> dict[str, str]:
    """What each problem that works can answer is called, by its key. The planner's own items come first."""
    items = sorted(problem_items(study).values(), key=lambda item: item.origin == "shipped")
    return {item.key: item.label for item in items} | map_problems(study)


def segment_findings(study: Study, merit: NDArray[np.float64], *, suggestions: bool = False) -> pd.DataFrame:
    """A row for each problem on each segment. `merit` is a score a site, of which more is better.

    It has the network's `row`, `finding`, `label`, `source` (a key of `SOURCES`), the `photo` that shows it
    best (or -1) and that photo's `certainty`, the number of photos it is `seen_in`, its `extent_m` (NaN at a
    lone site), any `lamps` that it needs, the planner's `decision`, and whether it `counts` towards works.
    An unchecked one does not while there is a `doubt`, in words.

    It `is_vouched` if a person confirmed it or answered yes to one of its photos. That yes confirms it too,
    unless it was dismissed at the place, or is temporary and so may have ended since the photo. It is
    `taught` if it rests only on a model that the planner taught.

    Only with `suggestions` does it have rows that may not be stated as facts: see `is_suggestion`.
    """
    network = study_network(study)
    labels = problem_labels(study)
    table = seen_in_photos(study, network).assign(source="photo")
    table = table.merge(seen_on_map(study, network).assign(is_mapped=True), on=_KEYS, how="outer")
    table = table.merge(_marks(study, network), on=_KEYS, how="outer")
    is_mapped = table.pop("is_mapped").notna()
    is_confirmed = table["decision"] == "confirmed"
    # The map speaks for the whole segment, as does the planner where no photo gives a length. The photo
    # stays.
    is_hinted = table["is_suggestion"].fillna(True).astype(bool)
    table["source"] = table["source"].mask(is_hinted & is_confirmed, "planner").mask(is_mapped, "map")
    table["is_suggestion"] = is_hinted & ~is_mapped & ~is_confirmed
    whole = network.segments["length_m"].replace(0, np.nan).to_numpy()[table["row"].to_numpy(int)]
    table["extent_m"] = table["extent_m"].mask(is_mapped | (is_hinted & is_confirmed), whole)
    table["is_vouched"] = is_confirmed | (table["certainty"] == CERTAIN["yes"])
    table["decision"] = _decisions(study, table)
    taught = [key for key, item in problem_items(study).items() if item.answers.keys() - item.model_labelled]
    table["taught"] = (table["source"] == "photo") & table["finding"].isin(taught) & ~table["is_vouched"]

    is_kept = (
        table["source"].notna() & table["finding"].isin(labels) & (suggestions | ~table["is_suggestion"])
    )
    table = table[is_kept].fillna({"photo": -1, "seen_in": 0, "certainty": 0}).astype(COLUMNS)
    table = table.reset_index(drop=True)
    doubt = _doubts(study, merit, table).where((table["decision"] == "unchecked") & ~table["is_vouched"], "")
    counts = (table["decision"] != "dismissed") & (doubt == "") & ~table["is_suggestion"]
    table = table.assign(label=table["finding"].map(labels).astype("str"), doubt=doubt, counts=counts)
    return with_lamps_needed(study, table)


def likeliest_suggestions(study: Study, found: pd.DataFrame) -> pd.DataFrame:
    """The few suggestions to show, of one place's rows of `segment_findings`."""
    is_settled = found["finding"].isin(found["finding"][~found["is_suggestion"]])
    suggested = found[~is_settled & (found["decision"] != "dismissed")]
    strengths = hint_strengths(study, suggested["finding"], suggested["certainty"])
    order = np.argsort(-strengths.to_numpy(), kind="stable")
    return suggested.iloc[order].drop_duplicates("finding").head(_MOST_SUGGESTIONS)


def decide_finding(study: Study, segments: ArrayLike, finding: str, decision: Decision) -> None:
    """Confirm or dismiss a finding on the segments with these ids, from the map or from a visit.

    It is kept with the place, and teaches nothing. What is seen in a photo is an answer on that photo.
    """
    check_choice(finding, problem_labels(study), "finding")
    check_choice(decision, get_args(Decision), "decision")
    network = study_network(study)
    add_mark(study, Mark(finding, decision, spot_of(network, rows_named(network, segments))))


def findings_in_use(study: Study) -> set[str]:
    """The keys of the findings that a mark or a saved plan names."""
    records = read_records(study)
    with refusing_damage(study):
        tables = [plan["findings"] for plan in records.plans.values()]
        planned = {row[table["columns"].index("finding")] for table in tables for row in table["data"]}
    return planned | {mark.subject for mark in records.marks}


def _marks(study: Study, network: Network) -> pd.DataFrame:
    marks = [mark for mark in read_records(study).marks if mark.subject not in (CHOICE, NOTE)]
    found = rows_at(study, network, [mark.spot for mark in marks])
    said = [(row, mark.subject, mark.value) for mark, rows in zip(marks, found, strict=True) for row in rows]
    types = {"row": int, "finding": "str", "decision": "str"}
    return pd.DataFrame(said, columns=list(types)).astype(types).drop_duplicates(_KEYS, keep="last")


def _decisions(study: Study, table: pd.DataFrame) -> pd.Series:
    """What was marked at each row's place or, failing that, what a person's yes to its photo says."""
    marked = table["decision"].fillna("unchecked")
    temporary = [key for key, item in study.checklist.items() if item.is_temporary]
    is_answered = table["is_vouched"] & ~table["finding"].isin(temporary)
    return marked.mask((marked == "unchecked") & is_answered, "confirmed")


def _doubts(study: Study, merit: NDArray[np.float64], table: pd.DataFrame) -> pd.Series:
    """Why the photos' word is not enough for each row, or ""."""
    finding = table["finding"]
    doubts = pd.Series("", table.index, dtype="str")
    is_from_photos = (table["source"] == "photo") & ~table["is_suggestion"]
    # Greenery helps in one city and hurts in another: ask the study's data. A spot matters by being there.
    for name in finding[is_from_photos & finding.isin(ALONG_THE_STREET)].unique():
        pairs = pd.DataFrame({"merit": merit, "shown": study.sites[study.checklist[name].column]}).dropna()
        least = max(_LEAST_CORRELATION, _STANDARD_ERRORS / np.sqrt(max(len(pairs), 1)))
        if not pairs.corr().iloc[0, 1] <= -least:
            doubts[finding == name] = "in this study it does not go with poorer scores"
    is_built_over = finding.isin(("bridge", "underpass")) & (table["decision"] != "dismissed")
    is_built_over &= ~table["is_suggestion"]
    has_no_soil = table["row"].isin(table["row"][is_built_over])
    doubts[has_no_soil & (finding == "no_greenery")] = "trees do not grow on a bridge or under one"
    return doubts.where(is_from_photos, "")
