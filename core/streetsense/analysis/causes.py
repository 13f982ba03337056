"""Which findings explain why a place is poor. A finding can be true of a place and still be no cause."""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from streetsense.inspection.seen import FEW_PHOTOS, FEWEST_PHOTOS, photo_segments
from streetsense.measures.findings import COMMONPLACE
from streetsense.network.network import Network
from streetsense.study.store import Study

# One can be under these in a single photo, whereas a wall or a fence is seen all the way along it.
_SOON_PASSED = ("underpass", "undercroft")
# How much a finding says of a place. Dead frontage covers several others, each of which says more.
_TELLING = dict.fromkeys(COMMONPLACE, 0) | {"dead_frontage": 1}
_MOST_TELLING = 2
OUTWEIGHED = "another finding says more about this place"
# Mean shares of the view. Most streets show no bridge at all, less sky than this, and more footway.
_BRIDGE_IN_VIEW = 0.02
_OPEN_SKY = 0.25
_FOOTWAY_IN_VIEW = 0.01
# A mean probability that is more likely than not.
_LIKELY = 0.5
# A mean probability that is too low to leave the place out, and high enough to doubt that anyone walks there.
_PERHAPS_A_MOTOR_ROAD = 0.1


def with_causes_weighed(
    study: Study, network: Network, findings: pd.DataFrame, rows: pd.DataFrame
) -> pd.DataFrame:
    """`segment_findings`, with a `doubt` on each unchecked finding from photos that explains too little.

    Such a finding no longer `counts`. `rows` has each segment's `candidate`, whose segments are judged
    together, and whether that is `in_poor_light`.
    """
    is_temporary = findings["finding"].isin(
        [key for key, item in study.checklist.items() if item.is_temporary]
    )
    is_unchecked = (
        findings["counts"] & (findings["source"] == "photo") & (findings["decision"] == "unchecked")
    )
    if not is_unchecked.any():
        return findings
    # A segment that is judged alone becomes a place, with a number that no other has.
    place = np.where(rows["candidate"] >= 0, rows["candidate"] + len(rows), np.arange(len(rows)))
    finding = findings["finding"]
    its_place = place[findings["row"]]
    shown = _photo_views(study, network, finding[is_unchecked].unique())
    by_place = shown.groupby(place[shown.index])
    view = shown.groupby(level=0).mean().reindex(findings["row"]).set_axis(findings.index)
    mean_chance = by_place.mean().stack().reindex(list(zip(its_place, "audit_" + finding, strict=True)))
    is_seen_once = findings["seen_in"].groupby([its_place, finding]).transform("sum") < FEWEST_PHOTOS
    has_many_photos = by_place.size().reindex(its_place).to_numpy() > FEW_PHOTOS
    is_outvoted = has_many_photos & (mean_chance.to_numpy() < _LIKELY)
    is_bare = finding == "no_greenery"
    is_on_bridge = (view["share_bridge"] >= _BRIDGE_IN_VIEW) & (view["share_sky"] >= _OPEN_SKY)
    reasons = {
        "they may have ended since the photos were taken": is_temporary,
        "the photos here are in glare or gloom, which lowers any street's score": (
            rows["in_poor_light"].to_numpy()[findings["row"]]
        ),
        "only one of the many photos here shows it": is_seen_once & is_outvoted & ~finding.isin(_SOON_PASSED),
        "this may be a road that nobody walks on": (
            (view["audit_motor_road"] >= _PERHAPS_A_MOTOR_ROAD) & (view["share_sidewalk"] < _FOOTWAY_IN_VIEW)
        ),
        "this may be a bridge, where trees do not grow": is_bare & is_on_bridge,
        "a street of shops seldom looks poor for want of trees": (
            is_bare & (view["audit_shopfronts"] >= _LIKELY)
        ),
    }
    first_reason = np.select(list(reasons.values()), list(reasons), "")
    doubt = pd.Series(first_reason, findings.index).where(is_unchecked, "")
    is_outweighed = _is_outweighed(findings, findings["counts"] & (doubt == ""))
    doubt = doubt.mask(is_unchecked & (doubt == "") & is_outweighed, OUTWEIGHED)
    return findings.assign(
        counts=findings["counts"] & (doubt == ""), doubt=findings["doubt"].mask(doubt != "", doubt)
    )


def _photo_views(study: Study, network: Network, items: Iterable[str]) -> pd.DataFrame:
    """A row a photo, indexed by its segment: some shares of its view, and some items' probabilities."""
    rows = photo_segments(study, network)
    columns = [f"audit_{item}" for item in {*items, "motor_road", "shopfronts"}]
    shares = study.photo_shares.reindex(columns=["share_sidewalk", "share_bridge", "share_sky"])
    return shares.join(study.audit.reindex(columns=columns)).set_axis(rows)[rows >= 0]


def _is_outweighed(findings: pd.DataFrame, counts: pd.Series) -> pd.Series:
    """Whether a more telling finding from photos, at least half as long, is on the same segment."""
    telling = findings["finding"].map(_TELLING).fillna(_MOST_TELLING)
    # At a lone site no finding has a length, and all are equal.
    length = findings["extent_m"].fillna(1)
    is_outweighed = pd.Series(False, findings.index)
    for level in set(_TELLING.values()):
        rivals = length.where(counts & (findings["source"] == "photo") & (telling > level))
        is_outweighed |= (telling == level) & (rivals.groupby(findings["row"]).transform("max") >= length / 2)
    # A short wall is a part of the dead frontage that it lies in, and is not paid for twice.
    is_frontage = counts & ~is_outweighed & (findings["finding"] == "dead_frontage")
    is_within = (findings["finding"] == "blank_wall") & findings["row"].isin(findings["row"][is_frontage])
    return is_outweighed | is_within
