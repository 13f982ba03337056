"""What the photos of a place hint at. A hint is no finding: it says where to look, and helps with a name."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from streetsense.analysis.candidates import Candidates
from streetsense.inspection.seen import hint_strengths, photo_chances, photo_segments
from streetsense.measures.findings import COMMONPLACE, MISTAKEN_FOR
from streetsense.network.walkways import Rows
from streetsense.study.checklist import ChecklistItem

# An item is worth a look if it is more likely than not in the place's average photo.
_LIKELY = 0.5
# An item that has passed no check is mostly wrong just above its threshold.
_UNCHECKED_MARGIN = 0.1


def hinted_items(candidates: Candidates, rank: Rows, items: Mapping[str, ChecklistItem]) -> pd.DataFrame:
    """The `rank`, `finding` and `label` of each likely item, the most telling first, unless it was dismissed.

    `rank` is each segment's place, or 0 for none.
    """
    study = candidates.study
    if not study.has_findings or not items:
        return pd.DataFrame({"rank": [], "finding": [], "label": []}, dtype="str").astype({"rank": int})
    of_photo = np.append(rank, 0)[photo_segments(study, candidates.network)]
    chances = pd.DataFrame({key: photo_chances(study, item)[of_photo > 0] for key, item in items.items()})
    means = chances.groupby(of_photo[of_photo > 0]).mean().stack()
    dismissed = candidates.findings[candidates.findings["decision"] == "dismissed"]
    means = means[~means.index.isin(list(zip(rank[dismissed["row"]], dismissed["finding"], strict=True)))]
    hints = means.rename_axis(["rank", "finding"]).reset_index(name="chance")
    hints = hints[hints["chance"] >= [_least(items[key]) for key in hints["finding"]]]
    order = np.argsort(-hint_strengths(study, hints["finding"], hints["chance"]).to_numpy(), kind="stable")
    hints = hints[["rank", "finding"]].iloc[order].reset_index(drop=True)
    return hints.assign(label=pd.Series([items[key].label for key in hints["finding"]], dtype="str"))


def _least(item: ChecklistItem) -> float:
    """The mean probability from which the item is hinted at."""
    if item.key in COMMONPLACE:  # Most streets lean towards one of these.
        return item.probe.threshold
    if item.is_finding:
        return _LIKELY
    # What rules another item out must be named in its stead.
    rules_out = any(item.key in look_alikes for look_alikes in MISTAKEN_FOR.values())
    return item.probe.threshold if rules_out else item.probe.threshold + _UNCHECKED_MARGIN
