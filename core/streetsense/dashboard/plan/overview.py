"""A whole plan: its map, its table, and what other budgets would buy."""

import pandas as pd
import plotly.graph_objects as go
import shapely

from streetsense.dashboard.charts.plotting import show_chart
from streetsense.dashboard.maps.drawing import show_map, view_of
from streetsense.dashboard.maps.layers import context_layers
from streetsense.dashboard.maps.legends import LineStyle, line_legend
from streetsense.dashboard.maps.lines import backdrop_layers, line_layers
from streetsense.dashboard.maps.markers import rank_layers
from streetsense.dashboard.shell.address import address_of, link
from streetsense.dashboard.shell.links import show_places
from streetsense.estimation.wording import standing_words
from streetsense.measures import colours
from streetsense.planning.plans import Plan
from streetsense.planning.wording import budgets_sentence
from streetsense.study.store import Study

_HEIGHT = 420
_MOST_NUMBERED = 40
_SCHEME = colours.CATEGORIES[5]


def show_plan_map(study: Study, plan: Plan) -> None:
    """Numbered schemes on the study's streets. A click on one opens it."""
    schemes = plan.schemes
    shapes = schemes.geometry.to_numpy()
    places = pd.DataFrame(shapely.get_coordinates(shapely.point_on_surface(shapes)), columns=["lon", "lat"])
    view = view_of(pd.DataFrame(shapely.get_coordinates(shapes), columns=["lon", "lat"]), height=_HEIGHT - 60)
    tips = [f"{row.rank}. {row.name}\n{row.works}" for row in schemes.itertuples()]
    lines = line_layers(shapes, _SCHEME, tooltips=tips)
    show_map(
        [
            *context_layers(study),
            *backdrop_layers(study),
            *lines,
            *rank_layers(places[:_MOST_NUMBERED], view),
        ],
        view,
        key="plan",
        height=_HEIGHT,
        on_click=lambda rows: link(segment=schemes["segments"].iloc[rows[0]][0]),
    )
    keys: dict[str, tuple[str, LineStyle]] = {"A scheme, numbered by its rank": (_SCHEME, "plain")}
    line_legend(keys)


def show_plan_table(study: Study, plan: Plan) -> None:
    """Each row opens its scheme. A column that is empty throughout is left out."""
    schemes, measure = plan.schemes, plan.goal.measure(study)
    pins = schemes["pinned"].map({True: " (pinned)", False: ""})
    columns = {
        "Scheme": schemes["rank"].astype("str") + ". " + schemes["name"] + pins,
        "Metres": schemes["length_m"],
        "Score": schemes["score"].map(measure.format),
        "Verdict": schemes["standing"].map(standing_words(measure)),
        "Works": schemes["works"],
        "Walkers": schemes["walkers"].replace("", None),
        "People": schemes["people"],
        "Cost": schemes["cost"],
        "Built": schemes["built"].replace("", None),
    }
    addresses = [address_of("plan", segment=segments[0]) for segments in schemes["segments"]]
    formats = dict.fromkeys(("Metres", "People", "Cost"), "{:,.0f}")
    show_places(pd.DataFrame(columns).dropna(axis=1, how="all"), addresses, formats=formats, height=_HEIGHT)


def show_budgets(plan: Plan) -> None:
    """The share of the shortfall that each budget takes in."""
    table = plan.budgets
    bars = go.Bar(
        x=table["budget"].map(plan.budget.format),
        y=100 * table["share"],
        text=table["share"].map("{:.0%}".format),
        marker_color=[
            colours.ACCENT if own else colours.MISSING for own in table["budget"] == plan.budget.amount
        ],
        hoverinfo="skip",
    )
    layout = {"xaxis": {"title": "Budget", "type": "category"}, "yaxis_title": "% of the shortfall"}
    show_chart(
        go.Figure(bars, layout),
        budgets_sentence(plan),
        key="budgets",
        name="budgets",
        table=table,
        height=260,
    )
