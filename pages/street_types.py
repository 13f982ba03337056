"""Street types: the kinds of street that a study holds."""

from typing import cast

import pandas as pd
import streamlit as st

import streetsense as ss
from streetsense.analysis.features import short_label
from streetsense.analysis.goals import GOALS, has_main_scores
from streetsense.analysis.typologies import KINDS, KindName, TypeFit, Typology, available_kinds
from streetsense.api.explaining import StreetTypesResult
from streetsense.dashboard.charts import type_charts as charts
from streetsense.dashboard.charts.plotting import show_chart
from streetsense.dashboard.maps.drawing import show_map, view_of
from streetsense.dashboard.maps.layers import category_layer, context_layers
from streetsense.dashboard.maps.legends import category_legend
from streetsense.dashboard.panels.gallery import show_sites
from streetsense.dashboard.panels.site_lists import list_sites, site_names
from streetsense.dashboard.shell.address import linked, linked_choice
from streetsense.dashboard.shell.downloads import download_table
from streetsense.dashboard.shell.frame import settings, show_finding, show_method, start_study_page, toolbar
from streetsense.dashboard.shell.links import open_site
from streetsense.dashboard.shell.loaders import cached
from streetsense.dashboard.shell.pickers import choose_measure
from streetsense.dashboard.shell.remembering import remembered
from streetsense.dashboard.shell.text import plain
from streetsense.measures import Measure
from streetsense.network.counting import counted_sites
from streetsense.study.store import Study

VIEWS = {
    "map": "Map and photos",
    "profiles": "Profiles",
    "matrix": "Scatter matrix",
    "number": "How many types?",
}
_MOST_SPOKES = 8


@cached
def kinds_of(study: Study) -> list[str]:
    return available_kinds(study.sites)


@cached
def types_of(study: Study, kind: KindName, count: int) -> StreetTypesResult:
    return ss.street_types(study, kind=kind, count=count)


def outcomes(study: Study, types: Typology) -> tuple[pd.DataFrame, list[Measure]]:
    """The sites' scores and goal scores, with how to label them."""
    columns = types.scores[:4]
    table = study.sites[columns]
    shown = [study.describe(column) for column in columns]
    for name, goal in GOALS.items() if has_main_scores(study) else ():
        table = table.assign(**{name: goal.score(study.sites)})
        shown.append(Measure(name, goal.label, "", "Goals"))
    return table, shown


def show_map_and_photos(study: Study, types: Typology) -> None:
    palette = types.colours
    left, right = st.columns([3, 2])
    with right:
        options = {"": "Every type"} | dict(zip(types.names, types.names, strict=True))
        only = linked_choice("On the map", options, key="only")
    shown = types.labels == types.names.index(only) if only else None
    with left:
        layer = category_layer(study, types.labels, list(palette.values()), types.names, shown=shown)
        view = view_of(study.sites, height=440)
        show_map(
            [*context_layers(study), layer], view, key="types-map", height=440, on_click=open_site(study)
        )
        category_legend(palette)
    with right:
        table = pd.DataFrame({"Type": types.names, "Sites": types.sizes})
        for measure in map(study.describe, types.scores[:3]):
            table[measure.label] = types.profile[measure.column].map(measure.format).to_numpy()
        st.caption("How many sites each type holds, and their average scores.")
        st.dataframe(table, hide_index=True)
    if study.has_photos:
        st.subheader("The most typical sites of each type", anchor=False)
        for first in range(0, len(types.names), 2):
            for column, name, rows in zip(
                st.columns(2), types.names[first:], types.typical[first:], strict=False
            ):
                with column:
                    category_legend({name: palette[name]})
                    show_sites(study, rows[:3], site_names(study, rows[:3]), columns=3)
    else:
        st.caption("The most typical site of each type.")
        list_sites(study, [rows[0] for rows in types.typical], {"Type": types.names})


def show_profiles(study: Study, types: Typology) -> None:
    columns = types.columns[:_MOST_SPOKES]
    values = types.profile[columns] * 100
    suffix = "%"
    sentence = "What each type is made of, on average."
    if any(study.describe(column).shown_factor != 100 for column in columns):
        sites = counted_sites(study)[columns]
        values = (types.profile[columns] - sites.mean()) / sites.std()
        suffix = ""
        sentence = "How far each type lies from the study's average, in standard deviations."
    left, right = st.columns(2)
    with left:
        values = values.rename(columns=lambda column: short_label(study.describe(column)))
        show_chart(
            charts.radar_chart(types, values, suffix=suffix),
            sentence,
            key="radar",
            name="type_profiles",
            height=440,
        )
    table, shown = outcomes(study, types)
    if len(shown) >= 3:
        with right:
            means = table.groupby(types.site_types, observed=True).mean()
            figure = charts.radar_chart(types, means.set_axis([m.label for m in shown], axis="columns"))
            show_chart(
                figure,
                "Each type's average scores, zoomed in from the 0–10 scale.",
                key="scores-radar",
                name="type_scores",
                height=440,
            )
    column = choose_measure(
        study, label="Spread of", key="spread", among=types.columns + types.scores, width=280
    )
    figure = charts.density_chart(types, study.sites[column], study.describe(column))
    show_chart(
        figure,
        "Where two curves overlap, this measure does not tell those types apart.",
        key="density",
        name="type_spread",
    )


def show_matrix(study: Study, types: Typology) -> None:
    table, shown = outcomes(study, types)
    if len(shown) < 2 or not linked(st.toggle, "Plot the scores and goals", key="goals", default=False):
        table = study.sites
        shown = [study.describe(column) for column in types.columns[:_MOST_SPOKES]]
    sentence = (
        "Each small chart plots two measures against each other, with a dot for each of up to 1,200 sites."
    )
    values = table[[measure.column for measure in shown]].assign(type=types.site_types)
    figure = charts.matrix_chart(types, table, shown)
    show_chart(figure, sentence, key="matrix", name="type_matrix", table=values, height=760)


def show_number(fit: TypeFit, count: int) -> None:
    left, right = st.columns(2)
    with left:
        sentence = "A good number of types is where the line stops falling steeply."
        show_chart(charts.elbow_chart(fit, count), sentence, key="elbow", name="elbow", height=400)
    if fit.dendrogram:
        with right:
            sentence = "Groups that join low down are alike. Each branch that the dotted line cuts is a type."
            show_chart(
                charts.dendrogram_chart(fit.dendrogram, count),
                sentence,
                key="dendrogram",
                name="dendrogram",
                height=400,
            )


def finding(study: Study, types: Typology) -> str:
    largest = int(types.sizes.argmax())
    share = types.sizes[largest] / types.sizes.sum()
    sentence = (
        f"Of {len(types.names)} types, the commonest is “{types.names[largest]}”, at {share:.0%} of sites"
    )
    if not types.scores or (means := types.profile[types.scores[0]].dropna()).empty:
        return f"{sentence}."
    measure = study.describe(types.scores[0])
    high, low = (f"“{name}” ({measure.format(means[name])})" for name in (means.idxmax(), means.idxmin()))
    return f"{sentence}; the {measure.label} score is highest in {high} and lowest in {low}."


study = start_study_page("Street types")
with toolbar():
    view = linked_choice("Show", VIEWS, key="types", width=170)
with settings():
    # With no kind to offer, asking for the first says what the study lacks.
    kinds = {kind: KINDS[kind].label for kind in kinds_of(study) or ["salient"]}
    kind = cast(KindName, linked_choice("Group sites by", kinds, key="kind", clears=("count", "only")))
found = remembered(
    "Grouping the sites",
    lambda progress: ss.street_types(study, kind=kind, progress=progress),
    study.key,
    kind,
)
fit = found.fit
count = usual = len(found.details.names)
if fit.most_types > 2:
    count = linked(
        settings().slider,
        "Number of types",
        key="count",
        default=count,
        min_value=2,
        max_value=fit.most_types,
    )
found = found if count == usual else types_of(study, kind, count)
types = found.details
show_finding(finding(study, types))
show_method(
    "Types are found by k-means, or for safety by Ward's method on SHAP values. "
    "Each is named for what stands out in it."
)
st.caption(plain(" ".join([KINDS[kind].meaning, *found.notes])))
if view == "number":
    show_number(fit, count)
else:
    {"map": show_map_and_photos, "profiles": show_profiles, "matrix": show_matrix}[view](study, types)
download_table(lambda: found.table, "street_types")
