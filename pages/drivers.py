"""Drivers: what in the view goes with a higher or lower score."""

import numpy as np
import streamlit as st

import streetsense as ss
from streetsense.analysis import features
from streetsense.analysis.boosting import DEFAULT_PRESET, PRESETS, Preset
from streetsense.analysis.dependence import caveat, dependence_sentence, fit_sentence
from streetsense.analysis.drivers import Drivers
from streetsense.analysis.goals import Goal, scores_to_explain
from streetsense.analysis.what_if import GoalModel
from streetsense.dashboard.charts import driver_charts as charts
from streetsense.dashboard.charts.plotting import show_chart
from streetsense.dashboard.maps.drawing import show_map, view_of
from streetsense.dashboard.maps.layers import context_layers, measure_layer
from streetsense.dashboard.maps.legends import scale_legend
from streetsense.dashboard.maps.markers import ring_layers
from streetsense.dashboard.panels.gallery import show_sites
from streetsense.dashboard.panels.site_lists import site_names
from streetsense.dashboard.panels.what_if import show_what_if
from streetsense.dashboard.shell.access import is_owner
from streetsense.dashboard.shell.address import (
    address_of,
    link,
    linked_choice,
    linked_choices,
    linked_selection,
)
from streetsense.dashboard.shell.downloads import download_table
from streetsense.dashboard.shell.frame import settings, show_finding, show_method, start_study_page, toolbar
from streetsense.dashboard.shell.links import map_address, open_site, point_links, show_link
from streetsense.dashboard.shell.pickers import choose_measure
from streetsense.dashboard.shell.remembering import load_ahead, remembered, wait_for_libraries
from streetsense.dashboard.shell.text import plain
from streetsense.errors import NotEnoughDataError
from streetsense.measures import Measure, colours
from streetsense.network.counting import counted_sites
from streetsense.study.store import Study


def choose_settings(study: Study, of: str) -> tuple[list[str] | None, Preset]:
    """The features and the preset. Visitors to a hosted dashboard get the stored model."""
    if not is_owner():
        return None, DEFAULT_PRESET
    with settings():
        preset = linked_choice("Trees", PRESETS, key="trees", default=DEFAULT_PRESET, widget=st.radio)
        options = {column: study.describe(column).label for column in study.measures if column != of}
        on = linked_choices("Explain with", options, key="on", placeholder="Elements, colour and texture")
    return on or None, preset


def show_overview(study: Study, drivers: Drivers) -> None:
    sentences = [dependence_sentence(drivers, f, describe=study.describe) for f in drivers.leading[:5]]
    show_finding(
        sentences[0]
        if sentences
        else "No single feature clearly held in unseen areas, so these charts are hints."
    )
    left, right = st.columns(2)
    with left:
        sentence = "How far each feature moves the score at an average site, up or down."
        show_chart(
            charts.importance_chart(drivers, study.describe),
            sentence,
            key="importance",
            name="importance",
            height=470,
        )
    with right:
        sentence = "Each dot is a site. To the right of zero, the feature raises its score."
        figure = charts.beeswarm_chart(drivers, study.describe, study.sites["site"])
        figure.update_traces(meta=point_links(study))
        show_chart(figure, sentence, key="beeswarm", name="effects", height=470)
    st.markdown("\n".join(f"- {plain(sentence)}" for sentence in sentences[1:]))


def show_feature(study: Study, drivers: Drivers) -> None:
    with toolbar():
        among = list(drivers.importance.index)
        feature = choose_measure(
            study, label="Feature", key="feature", among=among, default=among[0], width=190
        )
    with settings():
        partner = linked_choice(
            "Colour the dots by",
            {column: study.describe(column).label for column in drivers.partners(feature) or [feature]},
            key="partner",
            help="Listed by how much each changes this feature's effect, strongest first.",
        )
    doubt = "" if feature in drivers.confirmed else " This did not clearly hold in unseen areas."
    show_finding(dependence_sentence(drivers, feature, describe=study.describe) + doubt)
    label = features.in_sentence(study.describe(feature))
    left, right = st.columns(2)
    with left:
        figure = charts.dependence_chart(drivers, feature, partner, study.describe, study.sites["site"])
        figure.update_traces(meta=point_links(study), selector=0)
        show_chart(
            figure,
            "Each dot is a site, and the line is their average.",
            key="dependence",
            name="dependence",
            height=460,
        )
    with right:
        sample = (
            f" A random {len(drivers.shap):,} sites are shown." if len(drivers.shap) < drivers.sites else ""
        )
        st.caption(plain(f"Where the amount of {label} raises the score, and where it lowers it.{sample}"))
        effects = drivers.shap[feature].reindex(range(len(study.sites))).to_numpy()
        unit = "points" if study.describe(drivers.of).is_score else ""
        measure = Measure("effect", f"Effect of {label}", "", "", unit)
        scale = colours.diverging_scale(effects)
        layer = measure_layer(study, effects, measure, scale, shown=~np.isnan(effects))
        view = view_of(study.sites, height=420)
        show_map([*context_layers(study), layer], view, key="effects", height=420, on_click=open_site(study))
        scale_legend(scale, measure)


def show_pairs(study: Study, drivers: Drivers) -> None:
    pairs = drivers.interactions.stack().rename_axis(["feature", "with"]).reset_index(name="joint_effect")
    pairs = pairs[pairs["feature"] != pairs["with"]].sort_values("joint_effect", ascending=False)
    if pairs.empty:
        raise NotEnoughDataError("The model has one feature, so there are no pairs.")
    one, other = (features.in_sentence(study.describe(column)) for column in pairs.iloc[0, :2])
    show_finding(f"The two features that most change each other's effect are {one} and {other}.")
    sentence = (
        "How much two features matter together, beyond what each does alone: the average size of their SHAP "
        f"interaction value at {min(drivers.boosting.interaction_sites, drivers.fitted)} random sites."
    )
    show_chart(
        charts.interaction_chart(drivers, study.describe),
        sentence,
        key="pairs",
        name="pairs",
        table=pairs,
        height=480,
    )


def show_site(study: Study, drivers: Drivers) -> None:
    measure = study.describe(drivers.of)
    scores = counted_sites(study)[drivers.of].to_numpy(float)
    ids = study.sites["site"].where(~np.isnan(scores))
    chosen = linked_selection("site", lambda site: bool((ids == site).any()), what="Site")
    row = int(
        (ids == chosen).argmax() if chosen else np.nanargmax(scores if measure.good == "low" else -scores)
    )
    site = study.sites.iloc[[row]]
    wait_for_libraries()
    effects = drivers.explain(site).iloc[0]
    strongest = effects.abs().idxmax()
    name = site_names(study, [row])[0]
    show_finding(
        f"The site at {name} scores {measure.format(scores[row])}; what most "
        f"{'raises' if effects[strongest] > 0 else 'lowers'} it is the amount of "
        f"{features.in_sentence(study.describe(strongest))}."
    )
    left, right = st.columns(2)
    with left:
        st.caption("Click a site to see why it scores as it does.")
        scale = colours.scale_for(measure, scores)
        sites = measure_layer(study, scores, measure, scale, shown=~np.isnan(scores), most_points=60_000)
        show_map(
            [*context_layers(study), sites, *ring_layers(site["lon"], site["lat"])],
            view_of(study.sites),
            key="sites",
            on_click=lambda rows: link(site=study.sites["site"].iloc[rows[0]]),
        )
        scale_legend(scale, measure)
        in_order = np.argsort(scores)[: ids.count()]
        with st.container(horizontal=True):
            for words, place in (
                ("The lowest", 0),
                ("A typical site", len(in_order) // 2),
                ("The highest", -1),
            ):
                show_link(words, address_of("drivers", site=ids.iloc[in_order[place]]))
    with right:
        sentence = (
            f"The model starts from the average, "
            f"{measure.format(drivers.base)}, and these effects add up to its estimate of "
            f"{measure.format(drivers.predict(site)[0])}."
        )
        show_chart(
            charts.site_chart(drivers, site, study.describe),
            sentence,
            key="waterfall",
            name="site_effects",
            height=340,
        )
        show_link("Open this site on the map", map_address(study, site=ids.iloc[row]))
        show_sites(study, [row], columns=2)
    st.subheader("What if this site changed?", anchor=False)
    model = GoalModel(Goal(measure.label, {drivers.of: 1.0}), {drivers.of: drivers})
    st.fragment(show_what_if)(study, model, row)


VIEWS = {
    "overview": ("What matters most", show_overview),
    "feature": ("One feature", show_feature),
    "pairs": ("Pairs of features", show_pairs),
    "site": ("One site", show_site),
}

study = start_study_page("Drivers")
with toolbar():
    of = choose_measure(study, label="Explain", among=scores_to_explain(study), width=140)
    view = linked_choice(
        "Show", {name: title for name, (title, _) in VIEWS.items()}, key="drivers", width=180
    )
on, preset = choose_settings(study, of)
show_method(
    "Boosted trees predict the score from what is in view, and are tested on parts of the city that they did "
    "not see. SHAP values share each prediction among the features."
)
found = remembered(
    "Finding the drivers",
    lambda progress: ss.drivers(study, of, on=on, preset=preset, progress=progress),
    study.key,
    of,
    on,
    preset,
)
drivers = found.details
if not drivers.is_valid:
    raise NotEnoughDataError(
        " ".join([fit_sentence(drivers), *found.notes, "More sites, or other features, may help."])
    )
VIEWS[view][1](study, drivers)
for note in found.notes:
    st.info(plain(note), icon=":material/info:")
st.caption(plain(f"{fit_sentence(drivers)} {caveat(study)}"))
download_table(lambda: found.table, "effects")
load_ahead("xgboost")
