"""What a page and a report both show of an evaluation: its colours, its photos, its tables and its method."""

import numpy as np
import pandas as pd

from streetsense.analysis.place_names import UNNAMED, segment_names, street_names
from streetsense.measures import colours
from streetsense.planning.change.evaluation import Evaluation
from streetsense.planning.change.revisited import NOT_REVISITED

METHOD = (
    "A revisit is a site of the second survey with the nearest site of the first that is within 10 m, unless "
    "you chose another distance, and faces within 30 degrees of it.",
    "Each outing's light and camera shift its photos, and the light drifts as it goes on. That is taken off "
    "as far as the outing's length and its overlap with others show it, and so is the change that the whole "
    "city shares. A segment clearly rose or fell only if it stands out from the noise of all segments, with "
    "false discoveries held to 3%.",
    "Schemes are compared with untreated streets that looked alike in the first survey, block by block and "
    "in their surroundings. So a new camera cancels, and so does the rebound of places that were chosen for "
    "scoring low. The 95% range allows for outings, for like neighbours and for there being few schemes.",
    "This measures how streets look in photos, not crime, crashes or use. Anything else that changed on the "
    "schemes' streets alone is counted as theirs.",
)
# A range that misses zero proves nothing among many segments, but is never called "no change".
STANDINGS = {
    "rose": "Clearly rose",
    "likely rose": "Probably rose, not proven",
    "unclear": "No clear change",
    "likely fell": "Probably fell, not proven",
    "fell": "Clearly fell",
}
# The most views of one site that are compared for the pair that faces most alike.
_MOST_VIEWS = 8


def change_scale(evaluation: Evaluation) -> colours.Scale:
    """It ends at the noise floor, so that noise stays pale. Red is worse, where a measure has a worse end."""
    limit = float(f"{evaluation.changes.floor:.1g}")
    good = evaluation.measure.good
    palette = colours.BAD_TO_GOOD[:: -1 if good == "low" else 1] if good else colours.NEGATIVE_TO_POSITIVE
    return colours.Scale(-limit, limit, (*palette[:3], colours.NEGATIVE_TO_POSITIVE[3], *palette[4:]))


def largest_changes(evaluation: Evaluation) -> pd.DataFrame:
    """The revisited segments, those that stand furthest out of their noise first."""
    seen = evaluation.segments.query("pairs > 0")
    order = (seen["change"].abs() / (seen["high"] - seen["low"])).sort_values(ascending=False).index
    revisits = evaluation.revisits
    return seen.loc[order].assign(name=segment_names(revisits.street_study, revisits.network, order))


def not_revisited(evaluation: Evaluation) -> pd.DataFrame:
    """A row a street that the second survey missed, wholly or in part: `name`, `segments` and `length_m`."""
    missed = evaluation.segments[evaluation.segments["verdict"] == NOT_REVISITED]
    study = evaluation.revisits.street_study
    network = evaluation.revisits.network
    names = np.array([*street_names(study, network), UNNAMED], object)
    streets = missed.assign(name=names[network.segments["street"][missed.index]]).groupby("name")["length_m"]
    table = streets.agg(segments="size", length_m="sum").reset_index()
    return table.sort_values("length_m", ascending=False, kind="stable")


def typical_revisit(evaluation: Evaluation, *, segment: int | None = None, scheme: int | None = None) -> int:
    """The row in `pairs` whose change is nearest to the mean of a segment's or a scheme's."""
    pairs = evaluation.pairs
    treatment = evaluation.treatment
    chosen = treatment.of_pair == scheme if treatment and scheme is not None else pairs["segment"] == segment
    change = pairs["change"][chosen]
    return int((change - change.mean()).abs().idxmin())


def scheme_on(evaluation: Evaluation, segment: int) -> int | None:
    """The row of a scheme that has revisits on this row of the network, if any has."""
    if evaluation.treatment is None:
        return None
    scheme = evaluation.treatment.of_pair[evaluation.pairs["segment"] == segment].max(initial=-1)
    return int(scheme) if scheme >= 0 else None


def revisit_photos(evaluation: Evaluation, pair: int) -> list[tuple[int, str]]:
    """The rows of a revisit's two photos that face most alike, each with a caption. Tables have none."""
    surveys = (evaluation.surveys.before, evaluation.surveys.after)
    row = evaluation.pairs.loc[pair]
    if not all(survey.study.has_photos for survey in surveys):
        return []
    views = []
    captions = []
    for survey, side in zip(surveys, ("before", "after"), strict=True):
        photos = survey.study.photo_facts.iloc[survey.study.photos_at(int(row[f"row_{side}"]))[:_MOST_VIEWS]]
        views.append(photos[photos["included"] | ~photos["included"].any()].reindex(columns=["heading"]))
        day = "" if pd.isna(row[f"date_{side}"]) else f", {row[f'date_{side}']:%Y-%m-%d}"
        value = evaluation.measure.format(row[f"value_{side}"])
        captions.append(f"{side.capitalize()} ({survey.name}{day}): {evaluation.measure.label} {value}")
    turns = np.subtract.outer(*(view["heading"].to_numpy(float) for view in views))
    best = np.unravel_index(np.nan_to_num(np.cos(np.radians(turns))).argmax(), turns.shape)
    return [(int(view.index[at]), caption) for view, at, caption in zip(views, best, captions, strict=True)]
