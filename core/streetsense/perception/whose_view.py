"""The line at the head of every result: whose judgement its scores are, and of how many people."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, replace

from streetsense.errors import InputError
from streetsense.grammar import in_words
from streetsense.measures import DIMENSIONS
from streetsense.perception.anchors import DEFAULT_NAME, AnchorSet, find_anchors, list_anchors, load_anchors
from streetsense.perception.credit import RATERS, raters_of, set_name_in
from streetsense.study.partial import partial_note
from streetsense.study.store import Study

# Dubey et al. 2016. The votes that the default set was fitted to do not say who cast them.
_WORLDWIDE = (
    "online volunteers worldwide (the default), from a part of Place Pulse, a survey of 81,630 people."
)
_IMPORTED = "not known. The values came from an imported table, which does not say how many people gave them."


@dataclass(frozen=True)
class Viewpoint:
    """Whose scores a result rests on, in `words`, with the name and identity of their rating set."""

    words: str = _IMPORTED
    anchors: str = ""
    identity: str = ""
    # The note on a study that is still being built. It heads every result too.
    partial: str = ""

    @property
    def line(self) -> str:
        return f"Whose view: {self.words} {self.partial}".strip()


def whose_view(*studies: Study) -> str:
    """The line for a result of these studies. Where their views differ, it gives each."""
    names: dict[str, dict[str, None]] = {}
    for study in studies:
        names.setdefault(study_viewpoint(study).words, {})[study.name] = None
    if len(names) == 1:
        return Viewpoint(next(iter(names)), partial=partial_note(*studies)).line
    lines = [f"Whose view in {in_words(list(sharing))}: {words}" for words, sharing in names.items()]
    return " ".join([*lines, partial_note(*studies)]).strip()


def whose_shared_view(*studies: Study) -> str:
    """The line for studies whose scores are compared, and so are first put on one scale where they can be."""
    from streetsense.perception.footing import common_scale, why_scales_differ

    if all(study.has_photos for study in studies) and any(why_scales_differ(studies[0], s) for s in studies):
        return replace(set_viewpoint(common_scale(studies)[0]), partial=partial_note(*studies)).line
    return whose_view(*studies)


def study_viewpoint(study: Study) -> Viewpoint:
    """The view of the scores that the study shows. It holds where their rating set is not at hand."""
    info = study.info
    name = set_name_in(study.info)
    if not name:
        return Viewpoint()
    raters = info.settings.get(RATERS)
    rated = info.settings.get("anchors_rated", ())
    # Earlier releases did not record the raters with the study.
    if name != DEFAULT_NAME and not raters and (anchors := find_anchors(info.anchors_identity, info.anchors)):
        raters = raters_of(anchors)
        rated = anchors.rated
    words = _words(name, raters or raters_of(name), rated)
    return Viewpoint(words, name, info.anchors_identity, partial_note(study))


def set_viewpoint(anchors: AnchorSet) -> Viewpoint:
    """The view of whatever this set scores."""
    return Viewpoint(_words(anchors.name, raters_of(anchors), anchors.rated), anchors.name, anchors.identity)


def whose_sets(*sets: AnchorSet) -> str:
    """The line for a result that sets these views against each other, on a dimension that all have rated."""
    each = [_words(anchors.name, raters_of(anchors), ()).removesuffix(".") for anchors in sets]
    return Viewpoint(f"{', against '.join(each)}.").line


def named_viewpoint(name: str, rated: Iterable[str], *, is_at_hand: bool) -> Viewpoint:
    """The view of a plan that recorded only its set's name. A poll's set may have grown since."""
    if name == DEFAULT_NAME:
        return Viewpoint(_WORLDWIDE, name)
    if is_at_hand and (anchors := _own_set(name)):
        words = f"{set_viewpoint(anchors).words} The people are counted as of today, not as of the plan."
        return Viewpoint(words, name, anchors.identity)
    return Viewpoint(_words(name, raters_of(name), rated), name)


def seen_from(study: Study, viewpoint: Viewpoint) -> Study:
    """The study with the scores of that view, if its set is at hand, and else as it is."""
    from streetsense.perception.rescoring import seen_by

    if not study.has_photos or study_viewpoint(study).words == viewpoint.words:
        return study
    anchors = find_anchors(viewpoint.identity, viewpoint.anchors) or _own_set(viewpoint.anchors)
    if anchors is None or anchors.encoder != study.info.encoder:
        return study
    stored = study.with_scorer("")
    return stored if stored.info.anchors_identity == anchors.identity else seen_by(stored, anchors)


def _own_set(name: str) -> AnchorSet | None:
    with suppress(InputError):
        return load_anchors(name) if name in list_anchors() else None
    return None


def _words(name: str, raters: str, rated: Iterable[str]) -> str:
    if name == DEFAULT_NAME:
        return _WORLDWIDE
    own = [dimension for dimension in DIMENSIONS if dimension in rated]
    if 0 < len(own) < len(DIMENSIONS):
        return f"{raters}, from “{name}”, for {in_words(own)}. Other scores follow the worldwide default."
    return f"{raters}, from “{name}”."
