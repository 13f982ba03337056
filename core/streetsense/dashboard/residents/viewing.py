"""The last step: the city as everyone sees it, as women do, and the gap; and the way to a plan."""

from dataclasses import replace

import pandas as pd
import streamlit as st

from streetsense.dashboard.forms.poll_tools import choose_study_with_photos
from streetsense.dashboard.maps.drawing import show_map, view_of
from streetsense.dashboard.maps.layers import context_layers, measure_layer
from streetsense.dashboard.maps.legends import scale_legend
from streetsense.dashboard.panels.gallery import show_sites
from streetsense.dashboard.panels.site_lists import site_names
from streetsense.dashboard.shell.access import is_owner
from streetsense.dashboard.shell.address import address_of, linked, linked_choice
from streetsense.dashboard.shell.downloads import credit, download_table, say_whose_view
from streetsense.dashboard.shell.frame import progress_bar, show_finding
from streetsense.dashboard.shell.links import map_address, open_site, show_link
from streetsense.dashboard.shell.loaders import BY_SET, load_study, photo_studies
from streetsense.dashboard.shell.pickers import FIRST_STUDY
from streetsense.dashboard.shell.remembering import remembered, wait_for_libraries
from streetsense.dashboard.shell.text import plain
from streetsense.errors import NotEnoughDataError
from streetsense.measures import Measure, describe
from streetsense.measures.colours import NEGATIVE_TO_POSITIVE, Scale, scale_for
from streetsense.network.counting import left_out_notes, left_out_reasons
from streetsense.perception.anchors import AnchorSet
from streetsense.perception.views import load_views, make_views, study_of, why_lacking
from streetsense.perception.votes.polls import list_polls, open_poll
from streetsense.perception.votes.turnout import View
from streetsense.perception.whose_view import whose_sets
from streetsense.study.store import Study

_CHOICES = {"everyone": "Everyone", "women": "Women", "gap": "The gap"}
# In points. A scale fitted to the gaps themselves would paint mere noise in full colour.
_WIDE_GAP = 2.0
_MAP_HEIGHT = 440
_PHOTOS = 4
# Enough of the lowest sites for them to lie on that many different streets.
_LOWEST_LOOKED_AT = 200


def see(survey: str) -> None:
    views = _current_views(survey)
    with st.container(horizontal=True, vertical_alignment="bottom"):
        # The study that other pages share would open every poll on whichever city was last looked at.
        own = study_of(next(iter(views.values())), photo_studies())
        study = choose_study_with_photos(
            key="on", default=own or st.query_params.get("study", FIRST_STUDY), width=170
        )
        choice = linked_choice("Whose view", _CHOICES, key="view", widget=st.segmented_control, required=True)
        needed: dict[str, list[View]] = {
            "everyone": ["everyone"],
            "women": ["women"],
            "gap": ["women", "men"],
        }
        sets = [views[view] for view in needed[choice] if view in views]
        if is_ready := len(sets) == len(needed[choice]):
            dimension = choose_dimension(*sets)
            _offer_plan(study, sets[0], dimension, whose="everyone's" if choice == "everyone" else "women's")
    if not is_ready:
        missing = next(view for view in needed[choice] if view not in views)
        st.info(plain(why_lacking(missing, next(iter(views.values())))))
    elif choice == "gap":
        show_gap(study, sets[0], sets[1], dimension, names=("women", "men"))
    else:
        _show_view(study, sets[0], dimension, whose=f"{choice}'s")


def choose_dimension(*sets: AnchorSet) -> str:
    shared = {d: d.capitalize() for d in sets[0].rated if all(d in other.rated for other in sets)}
    if not shared:
        raise NotEnoughDataError("These raters judged different things, so they cannot be compared.")
    return linked_choice("Score", shared, key="dimension", width=140) if len(shared) > 1 else min(shared)


def _current_views(survey: str) -> dict[View, AnchorSet]:
    """A poll's sets are made at the first look. Renewing them is a choice, as plans may rest on them."""
    views = load_views(survey)
    if is_owner() and survey in list_polls():
        poll = open_poll(survey)
        state = poll.state
        is_behind = "everyone" in views and views["everyone"].about.get("poll_state") != state
        if "everyone" not in views or (
            is_behind and st.button("The answers have changed: update the maps", icon=":material/refresh:")
        ):
            wait_for_libraries()
            with progress_bar() as progress:
                make_views(survey, poll.sample, poll.answers(), state=state, progress=progress)
            st.rerun()
    if not views:
        raise NotEnoughDataError("This poll has no results yet.")
    return views


def _offer_plan(study: Study, anchors: AnchorSet, dimension: str, *, whose: str) -> None:
    scores = BY_SET + anchors.name
    plan = address_of("plan", resume=False, study=study.folder.name, scores=scores, goal=dimension)
    st.space("stretch")
    show_link("Open on the full map", map_address(study, scores=scores, measure=dimension))
    show_link(f"Make a plan for {whose} view", plan)


def _show_view(study: Study, anchors: AnchorSet, dimension: str, *, whose: str) -> None:
    seen = load_study(study.folder.name, scorer=BY_SET + anchors.name)
    measure = describe(dimension)
    places = seen.sites[["site", "lat", "lon", dimension, f"{dimension}_low", f"{dimension}_high"]]
    places = places.drop(index=left_out_reasons(study).index)
    values, low, high = (places[column].reindex(seen.sites.index) for column in places.columns[3:])
    show_finding(
        f"In {whose} view, {study.name}'s typical site scores {values.median():.1f} of 10 for {dimension}, "
        f"and eight in ten lie between {values.quantile(0.1):.1f} and {values.quantile(0.9):.1f}."
    )
    _say_whose(study, dimension, anchors)
    worst = _lowest(seen, values if measure.good == "high" else -values)
    left, right = st.columns([3, 2])
    with left:
        titled = replace(measure, label=f"{measure.label}, in {whose} view")
        _show_values(seen, values, titled, scale_for(measure, values), missing="No score")
    with right:
        st.markdown("**The worst places**, with 80% ranges")
        _show_photos(seen, worst, [f"{values[r]:.1f} ({low[r]:.1f} to {high[r]:.1f})" for r in worst])
        download_table(
            places.assign(**_record(anchors, dimension)), f"{whose} view", label="Scores and ranges"
        )


def show_gap(
    study: Study, first: AnchorSet, second: AnchorSet, dimension: str, *, names: tuple[str, str]
) -> None:
    """Where the first set scores higher or lower than the second, and where that is clear."""
    from streetsense.perception.rescoring import study_gap

    key = (study.key, first.identity, second.identity, dimension)
    gap = remembered(
        "Scoring for both groups",
        lambda _: study_gap(study, first, second, dimension, left_out=left_out_reasons(study).index),
        key,
    )
    places = gap.places
    clear = places["gap"][places["clear"]]
    show_finding(
        f"At nine sites in ten, {names[0]} and {names[1]} differ by "
        f"{places['gap'].abs().quantile(0.9):.1f} points or less. "
        f"Beyond chance, {names[0]} score {(clear < 0).sum():,} of "
        f"{places['gap'].count():,} sites lower, and {(clear > 0).sum():,} higher."
        if places["high"].notna().any()
        else gap.sentence(*names)
    )
    _say_whose(study, dimension, first, second)
    left, right = st.columns([3, 2])
    with right:
        # Ranked by the end of the interval, so that the least certain do not come first.
        lowest = _lowest(study, places["high"].fillna(places["gap"]))
        st.markdown(f"**Lowest for {plain(names[0])} against {plain(names[1])}**, with 95% ranges")
        _show_photos(study, lowest, [_gap_words(row) for _, row in places.loc[lowest].iterrows()])
        with st.container(horizontal=True, vertical_alignment="center"):
            clear_only = linked(st.toggle, "Map clear gaps only", key="clear", default=False)
            download_table(places.assign(**_record(first, dimension)), "gap", label="Gaps and ranges")
    with left:
        measure = Measure("gap", f"{dimension.capitalize()}: {names[0]} less {names[1]}", "", "", "points")
        values = places["gap"].where(places["clear"] | (not clear_only))
        scale = Scale(-_WIDE_GAP, _WIDE_GAP, NEGATIVE_TO_POSITIVE)
        _show_values(study, values, measure, scale, missing="No clear gap" if clear_only else "No score")
    if places["high"].notna().any():
        st.caption(
            f"{plain(gap.sentence(*names))} A site's gap is typically uncertain by "
            f"{(places['high'] - places['gap']).median():.1f} points either way, since other raters would "
            "answer differently. The ranges hold for all sites at once: if the groups did not differ, about "
            "one poll in twenty would show any clear site."
        )


def _lowest(study: Study, values: pd.Series) -> pd.Index:
    """The rows of the lowest sites, one for each street, since neighbours look alike."""
    rows = values.dropna().nsmallest(_LOWEST_LOOKED_AT).index
    return rows[~pd.Index(site_names(study, rows)).duplicated()][:_PHOTOS]


def _gap_words(place: pd.Series) -> str:
    if pd.isna(place["low"]):
        return f"{place['gap']:+.1f}"
    verdict = "clear" if place["clear"] else "could be chance"
    return f"{place['gap']:+.1f} ({place['low']:+.1f} to {place['high']:+.1f}), {verdict}"


def _record(anchors: AnchorSet, dimension: str) -> dict[str, str]:
    question = anchors.about.get("questions", {}).get(dimension)
    return {"question": question} if question else {}


def _say_whose(study: Study, dimension: str, *sets: AnchorSet) -> None:
    credit(study)
    say_whose_view(whose_sets(*sets))
    asked = dict.fromkeys(f"Asked: “{text}”" for each in sets for text in _record(each, dimension).values())
    st.caption(plain(" ".join([*asked, *(each.description for each in sets)])))
    if cautions := [caution for each in sets for caution in each.cautions]:
        st.warning(plain(" ".join(cautions)))


def _show_values(study: Study, values: pd.Series, measure: Measure, scale: Scale, *, missing: str) -> None:
    counts = ~values.index.isin(left_out_reasons(study).index)
    layer = measure_layer(study, values, measure, scale, shown=counts)
    view = view_of(study.sites, height=_MAP_HEIGHT)
    drawn = [*context_layers(study), layer]
    show_map(drawn, view, key="residents-map", height=_MAP_HEIGHT, on_click=open_site(study))
    scale_legend(scale, measure, missing=missing if values[counts].isna().any() else "")
    st.caption(plain(" ".join(left_out_notes(study))))


def _show_photos(study: Study, rows: pd.Index, figures: list[str]) -> None:
    captions = [f"{name}\n{figure}" for name, figure in zip(site_names(study, rows), figures, strict=True)]
    show_sites(study, rows, captions, columns=2)
