"""Local effects: how each part of the streetscape relates to a score in each part of the city."""

from collections.abc import Sequence

import numpy as np
import streamlit as st

import streetsense as ss
from streetsense.analysis.clusters import p_text
from streetsense.analysis.local_effects import KERNELS, Effects, Kernel, LocalEffects, variation_sentence
from streetsense.analysis.multiscale import Multiscale, multiscale_effects
from streetsense.analysis.regression.design import (
    MOST_PREDICTORS,
    default_variables,
    paper_predictors,
    remainder_sentence,
)
from streetsense.analysis.regression.effects import EffectMap, step_of
from streetsense.analysis.second_opinion import SecondOpinion
from streetsense.dashboard.panels import regression_views as views
from streetsense.dashboard.panels.surface_views import show_all_surfaces, show_surface
from streetsense.dashboard.shell.access import is_owner
from streetsense.dashboard.shell.address import linked, linked_choice, linked_choices
from streetsense.dashboard.shell.downloads import download_table
from streetsense.dashboard.shell.frame import settings, show_finding, show_method, start_study_page, toolbar
from streetsense.dashboard.shell.loaders import cached
from streetsense.dashboard.shell.pickers import choose_measure
from streetsense.dashboard.shell.remembering import load_ahead, remembered
from streetsense.dashboard.shell.text import plain
from streetsense.measures import INDICES
from streetsense.study.store import Study

# Above this, visitors to a hosted dashboard get the default model: others would take the server's time.
MOST_SITES_FOR_VISITORS = 10_000
# The demo that opens until a study is chosen. London's photos follow a few streets, which says little of
# the ground between them.
FIRST_SURFACE = "boston"
# Shares of the sites: from the first, collinearity is worth a warning, and a bandwidth above the second is
# global.
TANGLED_SHARE = 0.2
NEARLY_ALL = 0.9
VIEWS = {
    "one": "One effect",
    "all": "All effects",
    "overall": "Overall (OLS)",
    "fit": "Fit (GWR)",
    "maps": "More maps",
    "multiscale": "Multiscale",
}


@cached
def usual_variables(study: Study, outcome: str | None = None) -> tuple[str, tuple[str, ...]]:
    return default_variables(study, outcome)


def choose_model(study: Study, *, multiscale: bool) -> tuple[str, list[str], Kernel]:
    outcome, defaults = usual_variables(study)
    if len(study.sites) > MOST_SITES_FOR_VISITORS and not is_owner():
        return outcome, list(defaults), Kernel()
    # A table's first column is a poor guess at its outcome, so its choice does not follow the other pages'.
    key = "measure" if study.describe(outcome).is_score else "outcome"
    with settings():
        outcome = choose_measure(study, label="Outcome", key=key, default=outcome, clears=("on",))
        defaults = usual_variables(study, outcome)[1]
        if {*INDICES} <= {*study.measures} and linked(
            st.toggle,
            "The Wuhan paper's eight indices",
            key="paper",
            default=False,
            clears=("on",),
            help="Adds buildings and roadway. Together the eight fill the view, which blurs each effect.",
        ):
            defaults = paper_predictors(study, outcome)
        labels = {column: study.describe(column).label for column in study.measures}
        chosen = linked_choices(
            "Relate it to", labels, key="on", default=defaults, max_selections=MOST_PREDICTORS
        )
        predictors = [column for column in chosen if column != outcome]
        if multiscale:
            return outcome, predictors, Kernel()
        shape = linked_choice("Kernel", KERNELS, key="kernel", widget=st.radio, horizontal=True)
        units = {"neighbours": "Neighbours", "metres": "Metres"}
        unit = linked_choice(
            "Bandwidth in", units, key="unit", widget=st.radio, horizontal=True, clears=("bandwidth",)
        )
        bandwidth = linked(
            st.number_input, "Bandwidth (0 lets AICc choose)", key="bandwidth", default=0, min_value=0
        )
    kernel = Kernel(shape, unit == "neighbours", bandwidth or None)
    return outcome, predictors, kernel


def choose_predictor(study: Study, effects: EffectMap, varying: Sequence[str]) -> int:
    """At first one that varies, if any does: the one that is firm at most sites, or else the strongest."""
    summary = effects.summary().loc[list(varying or effects.predictors)]
    merit = summary.assign(firm=summary["positive"] + summary["negative"], size=summary["median"].abs())
    first = merit.sort_values(["firm", "size"], ascending=False).index[0]
    column = choose_measure(
        study, label="Effect of", key="effect", among=effects.predictors, default=first, width=160
    )
    return effects.predictors.index(column)


def describe_locally(study: Study, effects: EffectMap, number: int) -> str:
    step = step_of(study, effects, number)
    coefficients = effects.coefficients[:, number]
    low, high = np.nanpercentile(coefficients, [5, 95])
    trusted = effects.trusted[:, number]
    shares = {
        "positive": np.mean(trusted & (coefficients > 0)),
        "negative": np.mean(trusted & (coefficients < 0)),
    }
    parts = [f"firmly {sign} at {share:.0%} of sites" for sign, share in shares.items() if share]
    firm = f"It is {' and '.join(parts)}."
    if not trusted.any():
        firm = "At no site is the evidence nearby strong enough to call it firm."
    if (tangled := effects.collinear[:, number].mean()) >= TANGLED_SHARE:
        firm += f" At {tangled:.0%} of sites it is tangled up with other predictors: try with fewer."
    return (
        f"At nine sites in ten, the local estimate lies between {step.change(low)} and {step.change(high)}. "
        f"{firm}"
    )


def describe_reach(result: Multiscale, number: int) -> str:
    row = result.table.iloc[number]
    sites = len(result.effects.rows)
    if row["bandwidth"] > NEARLY_ALL * sites:
        return "It is best estimated from nearly all the sites at once."
    return (
        f"It is best estimated from the nearest {row['bandwidth']:,.0f} of {sites:,} sites, "
        f"typically those within {row['typical_radius_m']:,.0f} m."
    )


def describe_variation(result: Effects, opinion: SecondOpinion, number: int) -> str:
    column = result.effects.predictors[number]
    chance = p_text(result.table["varies_p"].iloc[number])
    if column in result.varying and column in opinion.varying:
        return f"This effect differs from place to place by more than chance would make it ({chance})."
    if column in result.varying:
        return (
            f"This model finds that the effect varies ({chance}), but the other does not bear that out, "
            "so go by the overall figure."
        )
    if column in opinion.varying:
        return (
            f"The differences across this map could be chance ({chance}), but the model that fits better "
            "finds that the effect varies."
        )
    return f"The differences across this map could be chance ({chance}), so go by the overall figure."


def show_one(study: Study, result: Effects, opinion: SecondOpinion) -> None:
    with toolbar():
        number = choose_predictor(study, result.effects, result.varying)
    map_column, side_column = st.columns([2, 1], gap="medium")
    with map_column:
        reading = show_surface(study, result.effects, number)
    with side_column:
        st.markdown(f"**{plain(study.describe(result.effects.predictors[number]).label)}.** {plain(reading)}")
        for text in (
            views.overall_sentence(study, result, number),
            describe_locally(study, result.effects, number),
            describe_variation(result, opinion, number),
        ):
            st.markdown(plain(text))
        if isinstance(result, Multiscale):
            st.markdown(describe_reach(result, number))
        if remainder := remainder_sentence(study, result.effects.predictors):
            st.caption(remainder)
        if opinion.sentence and not opinion.disagrees:
            st.caption(plain(opinion.sentence))
        st.caption("Point at the map to read the effect in one place.")
        if "study" not in st.query_params and study.folder.name == FIRST_SURFACE:
            st.caption(f"This page opens on {plain(study.name)}, whose sites are spread over the whole city.")


def show_more_maps(study: Study, result: LocalEffects) -> None:
    maps = {"strongest": "Strongest local factor", "r2": "Local R²", "residuals": "Residuals"}
    chosen = linked_choice(
        "Map", maps, key="diagnostic", widget=st.radio, horizontal=True, label_visibility="collapsed"
    )
    if chosen == "strongest":
        views.show_strongest(study, result.effects)
    elif chosen == "r2":
        views.show_local_r2(study, result)
    else:
        views.show_residuals(study, result.effects)


def show_multiscale(study: Study, result: Multiscale, opinion: SecondOpinion) -> None:
    show_one(study, result, opinion)
    views.show_summary(study, result.effects, {"Bandwidth": result.table["bandwidth"]})
    own = result.models.loc["mgwr"]
    gwr = result.models.loc["gwr"]
    st.caption(
        f"R² is {own['r2']:.2f} and AICc {own['aicc']:,.1f}, against {gwr['r2']:.2f} and "
        f"{gwr['aicc']:,.1f} with one bandwidth for all. The lower AICc is the better model."
    )
    show_all_surfaces(study, result.effects)


study = start_study_page("Drivers", first=FIRST_SURFACE)
with toolbar():
    view = linked_choice("Show", VIEWS, key="effects", width=160)
multiscale = view == "multiscale"
outcome, predictors, kernel = choose_model(study, multiscale=multiscale)
show_method(
    "OLS fits one model to the whole study. GWR fits one around every site, with nearer sites counting for "
    "more. Multiscale GWR lets each effect have its own reach. An effect is firm where neither chance nor "
    "overlap with other predictors could explain it."
)
has_multiscale = multiscale_effects.is_stored(study, outcome, predictors)
if multiscale and not is_owner() and not has_multiscale:
    st.info("Only the dashboard's owner can fit a multiscale model. Choose another view under Show.")
    st.stop()
found = remembered(
    "Fitting the models",
    lambda progress: ss.local_effects(
        study,
        outcome,
        on=predictors,
        kernel=kernel.shape,
        fixed=not kernel.adaptive,
        bandwidth=kernel.bandwidth,
        multiscale=multiscale,
        progress=progress,
    ),
    study.key,
    outcome,
    predictors,
    kernel,
    multiscale,
    # Once it is there, GWR's view takes it into account.
    multiscale or has_multiscale,
)
result = found.details
opinion = found.opinion
has_side_column = view == "one" or multiscale
# Beside a map, the advice on the other model stands in the side column, unless the two disagree.
is_brief = has_side_column and not opinion.disagrees
show_finding(variation_sentence(study, result) if is_brief else found.verdict)

if isinstance(result, Multiscale):
    show_multiscale(study, result, opinion)
elif view == "one":
    show_one(study, result, opinion)
elif view == "all":
    show_all_surfaces(study, result.effects)
elif view == "overall":
    views.show_overall(study, result)
elif view == "fit":
    views.show_fit(study, result, kernel)
else:
    show_more_maps(study, result)

said = remainder_sentence(study, result.effects.predictors) if has_side_column else ""
if notes := [note for note in result.notes if note != said]:
    st.caption(plain(" ".join(notes)))
same_photos = " Scores and indices are read from the same photos." if study.has_photos else ""
st.caption(
    f"{len(result.effects.rows):,} sites. An effect here is an association, not a proven cause.{same_photos}"
)
download_table(lambda: found.table, "multiscale" if multiscale else "local_effects")
load_ahead("esda", "streetsense.analysis.regression.gwr_variation")
