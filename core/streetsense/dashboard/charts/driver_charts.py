"""The charts of a driver model."""

import numpy as np
import pandas as pd
import plotly.graph_objects as go
from numpy.typing import NDArray

from streetsense.analysis.dependence import dependence
from streetsense.analysis.drivers import Drivers
from streetsense.analysis.features import Describe, sample_rows, short_label
from streetsense.dashboard.shell.text import chart_text
from streetsense.measures import colours

FEATURES_SHOWN = 15
LOWERS = colours.NEGATIVE_TO_POSITIVE[0]
RAISES = colours.NEGATIVE_TO_POSITIVE[-2]
_SWARM_SITES = 500
_SCATTER_SITES = 3000
_STEPS_SHOWN = 9


def effect_title(drivers: Drivers, describe: Describe) -> str:
    """What a SHAP value is measured in."""
    measure = describe(drivers.of)
    return chart_text(f"Effect on “{measure.label}”{' (points)' if measure.is_score else ''}")


def importance_chart(drivers: Drivers, describe: Describe) -> go.Figure:
    """Bars of each feature's mean absolute SHAP value, grey where validation did not confirm it."""
    top = drivers.importance.head(FEATURES_SHOWN)
    confirmed = top.index.isin(drivers.confirmed)
    figure = go.Figure()
    kinds = (
        ("Holds in unseen areas", confirmed, colours.ACCENT),
        ("Unconfirmed", ~confirmed, colours.MISSING),
    )
    for name, rows, colour in kinds:
        figure.add_bar(
            x=top[rows],
            y=np.flatnonzero(rows),
            name=name,
            orientation="h",
            width=0.7,
            marker={"color": colour, "pattern_shape": "" if colour == colours.ACCENT else "/"},
            hovertemplate="%{x:.2f}<extra></extra>",
        )
    return figure.update_layout(
        xaxis_title=f"{effect_title(drivers, describe)}, average size",
        yaxis=_feature_axis(top.index, describe),
        barmode="overlay",
        showlegend=True,
    )


def beeswarm_chart(drivers: Drivers, describe: Describe, ids: pd.Series) -> go.Figure:
    """A row a feature and a dot a site, coloured by how much of the feature the site has."""
    top = drivers.importance.head(FEATURES_SHOWN).index
    rows = sample_rows(np.arange(len(drivers.shap)), _SWARM_SITES)
    effects = drivers.shap[top].iloc[rows].to_numpy().T
    heights = [row + _swarm_offsets(values, np.ptp(effects)) for row, values in enumerate(effects)]
    ranks = drivers.values[top].iloc[rows].rank(pct=True, method="min").to_numpy(np.float32).T
    bar = {"tickvals": [0, 1], "ticktext": ["Little", "Much"], "thickness": 10, "title": "Amount"}
    dots = go.Scattergl(
        x=effects.ravel(),
        y=np.concatenate(heights, dtype=np.float32),
        mode="markers",
        marker={"size": 4, "color": ranks.ravel(), "colorscale": colours.LESS_TO_MORE, "cmin": 0, "cmax": 1}
        | {"colorbar": bar},
        customdata=np.tile(ids.to_numpy()[drivers.shap.index[rows]], len(top)),
        hovertemplate="%{x:+.2f}<extra></extra>",
    )
    return go.Figure(dots).update_layout(
        xaxis={"title": effect_title(drivers, describe), "zeroline": True}, yaxis=_feature_axis(top, describe)
    )


def dependence_chart(
    drivers: Drivers, feature: str, partner: str, describe: Describe, ids: pd.Series
) -> go.Figure:
    """A feature's SHAP values along its range, coloured by a second feature, with the turning points."""
    measure = describe(feature)
    other = describe(partner)
    rows = sample_rows(np.arange(len(drivers.shap)), _SCATTER_SITES)
    values = drivers.values.iloc[rows]
    scale = colours.scale_for(other, values[partner])
    marker = {
        "size": 5,
        "color": values[partner].to_numpy() * other.shown_factor,
        "colorscale": scale.palette,
        "cmin": scale.low * other.shown_factor,
        "cmax": scale.high * other.shown_factor,
        "colorbar": {"title": {"text": chart_text(other.title), "side": "right"}, "thickness": 10},
    }
    found = dependence(drivers, feature)
    figure = go.Figure()
    figure.add_scatter(
        x=values[feature].to_numpy() * measure.shown_factor,
        y=drivers.shap[feature].to_numpy()[rows],
        mode="markers",
        marker=marker,
        customdata=ids.to_numpy()[drivers.shap.index[rows]],
        hovertemplate="%{x:.3g}: %{y:+.2f}<extra></extra>",
    )
    figure.add_scatter(
        x=found.curve["value"] * measure.shown_factor,
        y=found.curve["effect"],
        mode="lines",
        line={"color": colours.CATEGORIES[5], "width": 2.5},
        hoverinfo="skip",
    )
    for (name, value), corner in zip(
        found.turning_points.items(), ("top right", "bottom right"), strict=False
    ):
        figure.add_vline(
            value * measure.shown_factor,
            line={"dash": "dot", "color": "grey"},
            annotation_text=f"{name} at {measure.format(value)}",
            annotation_position=corner,
        )
    return figure.update_layout(
        xaxis_title=chart_text(measure.title), yaxis_title=effect_title(drivers, describe), showlegend=False
    )


def interaction_chart(drivers: Drivers, describe: Describe) -> go.Figure:
    """How much each pair of the main features matters beyond what each does alone."""
    top = drivers.importance.head(8).index
    strengths = drivers.interactions.loc[top, top].mask(np.eye(len(top), dtype=bool))
    squares = go.Heatmap(
        z=strengths.to_numpy(),
        colorscale=colours.LESS_TO_MORE,
        colorbar={"title": {"text": "Joint effect", "side": "right"}, "thickness": 10},
        hovertemplate="%{z:.3f}<extra></extra>",
        texttemplate="%{z:.3f}",
        xgap=2,
        ygap=2,
    )
    axis = _feature_axis(top, describe)
    return go.Figure(squares).update_layout(yaxis=axis, xaxis=axis | {"range": axis["range"][::-1]})


def site_chart(drivers: Drivers, site: pd.DataFrame, describe: Describe) -> go.Figure:
    """A waterfall from the average site to the model's score for one site, given as a table of one row."""
    effects = drivers.explain(site).iloc[0]
    largest = effects[effects.abs().nlargest(_STEPS_SHOWN).index]
    labels = [f"{short_label(describe(f))}: {describe(f).format(site[f].iloc[0])}" for f in largest.index]
    steps = [*largest, effects.sum() - largest.sum()]
    waterfall = go.Waterfall(
        orientation="h",
        base=drivers.base,
        x=steps,
        y=[chart_text(label) for label in (*labels, "Everything else")],
        text=[f"{step:+.2f}" for step in steps],
        textposition="outside",
        cliponaxis=False,
        decreasing={"marker": {"color": LOWERS}},
        increasing={"marker": {"color": RAISES}},
        connector={"line": {"color": "grey", "width": 1}},
        hoverinfo="skip",
    )
    reached = drivers.base + np.cumsum([0, *steps])
    margin = 0.2 * np.ptp(reached)
    figure = go.Figure(waterfall).update_layout(
        xaxis={"title": chart_text(describe(drivers.of).title)}
        | {"range": [reached.min() - margin, reached.max() + margin]},
        yaxis={"autorange": "reversed"},
    )
    return figure.add_vline(
        drivers.base,
        line={"dash": "dot", "color": "grey"},
        annotation_text="average site",
        annotation_position="top",
    )


def _feature_axis(features: pd.Index, describe: Describe) -> dict:
    return {
        "tickvals": list(range(len(features))),
        "ticktext": [chart_text(short_label(describe(feature))) for feature in features],
        "range": [len(features) - 0.5, -0.5],
        "zeroline": False,
        "showgrid": False,
    }


def _swarm_offsets(effects: NDArray[np.float32], width: float) -> NDArray[np.float64]:
    """Spread dots with about the same effect evenly above and below their row."""
    bins = pd.Series(np.rint(effects / (width or 1) * 120))
    crowd = bins.groupby(bins).transform("size").to_numpy()
    place = bins.groupby(bins).cumcount().to_numpy() - (crowd - 1) / 2
    return place * 0.8 / np.maximum(crowd, 30)
