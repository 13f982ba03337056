"""The few photos that show a scheme's problem, for the page and for the paper."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from streetsense.grammar import in_words
from streetsense.inspection.seen import likely_photos, photo_chances, photo_segments, stated_photos
from streetsense.network.network import Network
from streetsense.network.segments import study_network
from streetsense.network.spots import rows_of_places
from streetsense.network.walkways import Floats, Rows
from streetsense.planning.plans import Plan
from streetsense.study.checklist import ChecklistItem
from streetsense.study.outings import times_of
from streetsense.study.store import Study
from streetsense.study.withdrawn import is_withdrawn
from streetsense.vision.privacy.sharing import blurred_share

MOST_PHOTOS = 4
# Fewer are printed larger, so a fourth must show a finding that these do not.
_USUAL_PHOTOS = 3
# Two frames show one view if the cosine of their embeddings is this high, or this high from one spot.
_SAME_VIEW = 0.97
_SAME_VIEW_FROM_ONE_SPOT = 0.9
_SAME_PLACE_METRES = 15.0
_SAME_WAY_DEGREES = 45.0
# In choosing, a photo that is as like an earlier one as can be loses this much of its merit, which is 0 to 1.
_REPETITION = 0.6
# The part of a photo's merit that is its low score. The rest is its likeness to the place's other photos.
_POORNESS = 2 / 3
# To show a finding for the first time outweighs any merit.
_NEW_FINDING = 100.0
# A photo is as good a witness as a place's surest if its probability is within this much of that one's.
_AS_SURE = 0.05
# What the paper blurs parts of. A photo loses a whole unit of merit when these fill this share of it.
_BLURRED = ["share_person", "share_car", "share_truck_or_bus", "share_two_wheeler"]
_SPOILING_SHARE = 0.15
# A photo of which more than this share is really blurred loses more merit than any photo has.
_SPOILT_FROM = 0.2
_SPOILT = 3.0
_NO_FINDING = "General view"
SEEN_BY_A_MODEL = "seen by a model"
# More are never needed to find four, and a long street may have thousands.
_MOST_CONSIDERED = 400


@dataclass(frozen=True)
class SchemePhoto:
    """A `row` of the study's photos. The caption names the findings that it shows, and its month."""

    row: int
    caption: str


def scheme_photos(
    study: Study, plan: Plan, rank: int, *, network: Network | None = None, wait: bool = False
) -> list[SchemePhoto]:
    """The photos that the planner chose for a scheme, or else those that `place_photos` finds."""
    if not study.has_photos:
        return []
    scheme = plan.schemes[plan.schemes["rank"] == rank]
    findings = plan.findings[(plan.findings["rank"] == rank) & plan.findings["counts"].astype(bool)]
    # What the works answer comes first.
    answered = plan.works["finding"][plan.works["rank"] == rank]
    findings = findings.sort_values("finding", key=lambda keys: ~keys.isin(answered), kind="stable")
    network = network or study_network(study)
    [rows] = rows_of_places(study, network, scheme)
    if "photos" in scheme and len(chosen := [row for row in scheme["photos"].iloc[0] if row >= 0]):
        shows = _shows(study, np.union1d(chosen, _photos_of(study, network, rows)), findings)
        return _captioned(study, chosen[:MOST_PHOTOS], shows, findings)
    return place_photos(study, plan, rows, findings, network=network, wait=wait)


def place_photos(
    study: Study,
    plan: Plan,
    rows: Rows,
    findings: pd.DataFrame,
    *,
    network: Network | None = None,
    wait: bool = False,
) -> list[SchemePhoto]:
    """Photos of these rows of the network: one for each of the `findings`, then other poor views.

    Each is the best that is unlike those before it (maximal marginal relevance), and none repeats a view.
    One that blurring is known to spoil gives way. With `wait` that is found out, which takes a moment each.
    """
    photos = _photos_of(study, network or study_network(study), rows)
    if not len(photos):
        return []
    shows = _shows(study, photos, findings)
    merit = _merit(study, plan, photos) + shows.any(axis=1) - _spoiling(study, photos)
    merit = merit.nlargest(_MOST_CONSIDERED)
    photos = merit.index.to_numpy()
    shows = shows.loc[merit.index]
    vectors = _unit_vectors(study, photos)
    likeness = vectors @ vectors.T
    is_same_view = likeness >= _SAME_VIEW
    is_same_spot = _is_same_place(study, photos) & (likeness >= _SAME_VIEW_FROM_ONE_SPOT)
    repetition = (likeness - likeness.min()) / max(1 - likeness.min(), 1e-9)
    chosen: list[int] = []
    is_open = np.ones(len(photos), bool)
    is_checked = np.zeros(len(photos), bool)
    while len(chosen) < MOST_PHOTOS:
        is_fresh = is_open & ~is_same_spot[:, chosen].any(axis=1)
        unshown = shows.loc[:, ~shows.iloc[chosen].any()]
        # The findings come with the main one first, which so gets the first photo.
        news = (unshown * 2.0 ** -np.arange(unshown.shape[1])).max(axis=1).fillna(0)
        if len(chosen) >= _USUAL_PHOTOS:
            is_allowed = is_open & (news > 0).to_numpy()
        else:
            # A short place has few spots, so a second look from one is better than too few photos.
            is_allowed = is_fresh if is_fresh.any() else is_open
        if not is_allowed.any():
            break
        worth = merit + _NEW_FINDING * news - _REPETITION * repetition[:, chosen].max(axis=1, initial=0)
        best = int(np.argmax(np.where(is_allowed, worth, -np.inf)))
        if not is_checked[best]:
            is_checked[best] = True
            if blurred_share(study, int(photos[best]), wait=wait) > _SPOILT_FROM:
                merit.iloc[best] -= _SPOILT
                continue
        is_open[best] = False
        if not is_withdrawn(study, int(photos[best])):
            chosen.append(best)
            is_open &= ~is_same_view[best]
    return _captioned(study, photos[chosen].tolist(), shows, findings)


def photo_counts(study: Study, network: Network, places: pd.DataFrame) -> Rows:
    """How many usable photos there are of each of some of a plan's schemes."""
    segments = photo_segments(study, network)
    counts = np.bincount(segments[segments >= 0], minlength=len(network.segments))
    return np.array([counts[rows].sum() for rows in rows_of_places(study, network, places)], np.intp)


def _photos_of(study: Study, network: Network, rows: Rows) -> Rows:
    return np.flatnonzero(np.isin(photo_segments(study, network), rows))


def _shows(study: Study, photos: Rows, findings: pd.DataFrame) -> pd.DataFrame:
    """Whether each of a place's photos shows each finding, under its label."""
    shows = pd.DataFrame(index=photos)
    for found in findings.itertuples():
        item = study.checklist.get(found.finding) if study.has_findings else None
        is_shown = _surely_shown(study, item, photos) if item else np.zeros(len(photos), bool)
        # A finding from the map may carry a photo that only hints at it.
        is_shown |= (photos == found.photo) & (found.source != "map")
        if item and found.source == "planner" and not is_shown.any():
            # The planner says that it is here, so the photo that suggested it is believed.
            is_shown = np.isin(photos, likely_photos(study, item, photos)[:1])
        shows[found.label] = shows.get(found.label, False) | is_shown
    return shows


def _surely_shown(study: Study, item: ChecklistItem, photos: Rows) -> NDArray[np.bool_]:
    """Flagged photos are often wrong, so only those half-way to certain count, or else the place's surest."""
    chances = photo_chances(study, item)[photos]
    least = min((1 + item.probe.threshold) / 2, chances.max() - _AS_SURE)
    return np.asarray(stated_photos(study, item)[photos] & (chances >= least))


def _spoiling(study: Study, photos: Rows) -> Floats:
    """How much blurring is likely to spoil each photo. It spares most of them a look by the detector."""
    shares = study.photos.reindex(columns=_BLURRED).iloc[photos].sum(axis=1)
    # Squared, since distant figures are hardly touched and near ones take most of the blurring.
    return np.asarray((shares / _SPOILING_SHARE) ** 2)


def _merit(study: Study, plan: Plan, photos: Rows) -> pd.Series:
    """From 0 to 1: poor, and like the place's other photos, since the very worst is often a mishap."""
    vectors = _unit_vectors(study, photos)
    usual = pd.Series(vectors @ vectors.mean(axis=0), photos).rank(pct=True)
    if not set(plan.goal.shares) <= set(study.sites):
        return usual
    scores = plan.goal.direction * plan.goal.score(study.sites.iloc[study.photo_sites[photos]])
    poor = pd.Series(-scores, photos).rank(pct=True).fillna(0)
    return _POORNESS * poor + (1 - _POORNESS) * usual


def _unit_vectors(study: Study, photos: Rows) -> Floats:
    vectors = study.embeddings[photos].astype(float)
    return np.asarray(vectors / np.linalg.norm(vectors, axis=1, keepdims=True).clip(min=1e-9))


def _is_same_place(study: Study, photos: Rows) -> NDArray[np.bool_]:
    xy = study.xy[study.photo_sites[photos]]
    heading = study.photo_facts.reindex(columns=["heading"])["heading"].to_numpy(float)[photos]
    is_near = np.linalg.norm(xy[:, None] - xy, axis=2) < _SAME_PLACE_METRES
    turn = np.abs((heading[:, None] - heading + 180) % 360 - 180)
    return np.asarray(is_near & (turn < _SAME_WAY_DEGREES))


def _captioned(
    study: Study, photos: list[int], shows: pd.DataFrame, findings: pd.DataFrame
) -> list[SchemePhoto]:
    """A caption says if only a model saw what it names, and no finding that the planner checked is omitted.

    One that no photo is known to show is named under the only photo. Among several, it follows the first
    general view's caption, or else the first photo's.
    """
    taken = times_of(study.photo_facts)
    is_confirmed = findings.reindex(columns=["decision"])["decision"] == "confirmed"
    checked = list(findings["label"][is_confirmed | (findings["source"] == "planner")].unique())
    unshown = [label for label in checked if not shows.loc[photos, label].any()]
    if len(shows) == 1:  # The planner had no other photo to go by.
        shows = shows.assign(**dict.fromkeys(unshown, True))
        unshown = []
    bearer = min(photos, key=lambda row: shows.loc[row].any(), default=None)
    found = []
    for row in photos:
        labels = shows.columns[shows.loc[row].to_numpy(bool)]
        seen = in_words([label for label in labels if label not in checked])
        own = labels[labels.isin(checked)].tolist()
        if seen and own:  # The closing words would else seem to speak for all that the caption names.
            own = [f"{in_words(own)}, checked by the planner"]
        what = "; ".join(filter(None, [*own, seen and f"{seen}, {SEEN_BY_A_MODEL}"]))
        when = "" if pd.isna(taken.iloc[row]) else f", {taken.iloc[row]:%B %Y}"
        also = f". Also noted at this place: {'; '.join(unshown)}" if unshown and row == bearer else ""
        found.append(SchemePhoto(int(row), (what or _NO_FINDING) + when + also))
    return found
