"""The tables, charts and maps that say how well OLS and GWR fit."""

import numpy as np
import pandas as pd
import plotly.graph_objects as go
import streamlit as st

from streetsense.analysis.clusters import moran_figures, p_text
from streetsense.analysis.local_effects import Effects, Kernel, LocalEffects
from streetsense.analysis.regression.effects import EffectMap, step_of
from streetsense.analysis.regression.ols import VIF_LIMIT
from streetsense.analysis.second_opinion import CLEAR_AICC_GAP
from streetsense.analysis.stats.autocorrelation import ALPHA
from streetsense.dashboard.charts.interval_chart import interval_chart
from streetsense.dashboard.charts.plotting import show_chart
from streetsense.dashboard.maps.drawing import show_map, view_of
from streetsense.dashboard.maps.layers import category_layer, context_layers, measure_layer
from streetsense.dashboard.maps.legends import category_legend, scale_legend
from streetsense.dashboard.shell.links import open_site
from streetsense.dashboard.shell.text import plain
from streetsense.measures import Measure, colours
from streetsense.study.store import Study

# The bandwidth chart reaches above OLS by so many times its gap to GWR, and by so much more AICc.
_CHARTED_GAPS = 3
_CHARTED_AICC = 50
_FIGURES = st.column_config.NumberColumn(format="%.3f")
_SHARE = st.column_config.NumberColumn(format="%.0f%%")


def overall_sentence(study: Study, result: Effects, number: int) -> str:
    """One predictor's OLS effect, in the units of the outcome."""
    step = step_of(study, result.effects, number)
    row = result.table.iloc[number]
    interval = f"(95% range {step.change(row['low'])} to {step.change(row['high'])})"
    doubt = "" if row["p"] <= ALPHA else ", which chance could explain"
    return f"{step.sentence(step.change(row['coefficient']), 'overall')} {interval}{doubt}."


def show_overall(study: Study, result: LocalEffects) -> None:
    """The OLS model."""
    table = result.table
    ols = result.models.loc["ols"]
    labels = _labels(study, result.effects)
    is_clear = (table["p"] <= ALPHA).to_numpy()
    left, right = st.columns(2, gap="medium")
    with left:
        kinds = np.where(is_clear, "Clear", "Could be chance")
        palette = {"Clear": colours.ACCENT, "Could be chance": colours.MISSING}
        figure = interval_chart(
            labels, table["coefficient"], table["low"], table["high"], kinds, palette, line=0
        )
        figure.update_layout(xaxis_title="Standard deviations of the outcome, for each one more")
        sentence = "Each predictor's overall effect, the others held still, with its 95% range."
        show_chart(figure, sentence, key="ols", name="ols", height=130 + 28 * len(labels))
    with right:
        sentences = [overall_sentence(study, result, int(number)) for number in np.flatnonzero(is_clear)]
        st.markdown(
            "\n".join(f"- {plain(text)}" for text in sentences) or "No predictor has a clear overall effect."
        )
        left_over = "still clusters" if ols["moran_p"] <= ALPHA and ols["moran_i"] > 0 else "does not cluster"
        st.caption(
            plain(
                f"The model explains {ols['r2']:.0%} of the differences between sites. What it leaves "
                f"unexplained {left_over} ({moran_figures(ols['moran_i'], ols['moran_p'])}). "
                "The errors allow for neighbours being alike; the textbook ones do not."
            )
        )
        if tangled := [label for label, vif in zip(labels, table["vif"], strict=True) if vif > VIF_LIMIT]:
            advice = "so their separate effects are uncertain. Remove one of them."
            st.warning(
                plain(f"{', '.join(tangled)}: largely set by the others (VIF above {VIF_LIMIT}), {advice}")
            )
    names = {"coefficient": "Coefficient", "error": "Spatial error", "t": "t", "p": "p", "vif": "VIF"}
    names |= {"textbook_error": "Textbook error", "textbook_p": "Textbook p"}
    table = table.assign(p=table["p"].map(_p_figure), textbook_p=table["textbook_p"].map(_p_figure))
    _show_table(table[list(names)].rename(columns=names), labels)


def show_summary(study: Study, effects: EffectMap, extra: dict[str, pd.Series]) -> None:
    """The spread of each predictor's local coefficients, with more columns on the right."""
    shares = {"positive": "Firmly positive", "negative": "Firmly negative", "collinear": "Tangled"}
    names = {"mean": "Mean", "std": "SD", "min": "Lowest", "median": "Median", "max": "Highest"}
    table = effects.summary()
    table[list(shares)] *= 100
    st.caption("Local coefficients in standard deviations, and the share of sites at which each is firm.")
    _show_table(
        table.rename(columns=names | shares).assign(**extra), _labels(study, effects), list(shares.values())
    )


def show_fit(study: Study, result: LocalEffects, kernel: Kernel) -> None:
    """GWR beside OLS, the bandwidth curve and the summary table."""
    ols = result.models.loc["ols"]
    gwr = result.models.loc["gwr"]
    left, right = st.columns(2, gap="medium")
    with left:
        reach = f", typically {result.typical_radius_m:,.0f} m" if kernel.adaptive else ""
        sentence = f"The bandwidth is {kernel.words(result.bandwidth)}{reach}."
        if result.curve:
            sentence += " It has the lowest AICc of those tried."
            show_chart(_bandwidth_chart(result, kernel), sentence, key="curve", name="bandwidths", height=300)
        else:
            st.caption(f"{sentence} You set it, so there was no search.")
    with right:
        verdict = "better than" if gwr["aicc"] < ols["aicc"] - CLEAR_AICC_GAP else "no better than"
        st.caption(
            f"Local models fit {verdict} one overall model. A better fit can come from patchiness alone, "
            "so it does not show that effects vary: the last column below tests that."
        )
        names = {"r2": "R²", "aicc": "AICc", "parameters": "Parameters", "moran_i": "Residual Moran's I"}
        models = result.models[list(names)].rename(columns=names).round({"AICc": 1, "Parameters": 1}).round(3)
        st.dataframe(models.set_axis(["Overall (OLS)", "Local (GWR)"]))
    show_summary(study, result.effects, {"p that it varies by chance": result.table["varies_p"]})


def _bandwidth_chart(result: LocalEffects, kernel: Kernel) -> go.Figure:
    """AICc at each bandwidth that was tried, against that of OLS."""
    ols, gwr = result.models.loc[["ols", "gwr"], "aicc"]
    # The smallest bandwidths fit so badly that they would flatten the rest of the curve.
    ceiling = ols + _CHARTED_GAPS * abs(ols - gwr) + _CHARTED_AICC
    curve = {bandwidth: aicc for bandwidth, aicc in result.curve.items() if aicc < ceiling}
    figure = go.Figure()
    figure.add_scatter(x=list(curve), y=list(curve.values()), line_color=colours.ACCENT, mode="lines+markers")
    figure.add_scatter(x=[result.bandwidth], y=[gwr], marker={"size": 14, "color": colours.CATEGORIES[1]})
    figure.add_hline(
        ols, line_dash="dot", line_color=colours.MISSING, annotation_text="One model for all (OLS)"
    )
    figure.update_traces(hovertemplate="Bandwidth %{x:,.0f}: AICc %{y:,.1f}<extra></extra>")
    title = f"Bandwidth ({'neighbours' if kernel.adaptive else 'm'})"
    figure.update_xaxes(type="log", title=title, dtick="D2", minorloglabels="complete")
    return figure.update_layout(yaxis_title="AICc (lower is better)", showlegend=False)


def show_strongest(study: Study, effects: EffectMap) -> None:
    """Which predictor matters most at each site, paler where its effect is not firm."""
    strongest = effects.strongest
    labels = _labels(study, effects)
    counts = np.bincount(strongest, minlength=len(labels))
    named = [int(n) for n in np.argsort(-counts, kind="stable")[: len(colours.CATEGORIES)] if counts[n]]
    # Predictors beyond the palette share one colour.
    code_of = np.full(len(labels), len(named))
    code_of[named] = range(len(named))
    names = [*(labels[number] for number in named), "Another predictor"]
    palette = [*colours.CATEGORIES[: len(named)], "#3c4245"]
    # The paler colours follow the full ones.
    codes = code_of[strongest] + np.where(effects.trusted.any(axis=1), 0, len(names))
    names = [*names, *(f"{name}, perhaps" for name in names)]
    palette = [*palette, *colours.paler(palette)]
    st.caption("The predictor that matters most around each site, up or down. Pale where no effect is firm.")
    layer = category_layer(study, np.nan_to_num(effects.along_sites(study, codes), nan=-1), palette, names)
    show_map(
        [*context_layers(study), layer],
        view_of(study.sites, width=1000),
        key="diagnostic-map",
        on_click=open_site(study),
    )
    entries = zip(names, np.bincount(codes, minlength=len(names)), palette, strict=True)
    category_legend({f"{name}: {count:,}": colour for name, count, colour in entries if count}, title="Sites")


def show_local_r2(study: Study, result: LocalEffects) -> None:
    measure = Measure("local_r2", "Local R²", "", "", "share of the differences explained")
    sentence = "How much of the differences between nearby sites the local model explains."
    _show_values(
        study, result.effects, result.local_r2, measure, colours.scale_for(measure, result.local_r2), sentence
    )


def show_residuals(study: Study, effects: EffectMap) -> None:
    outcome = study.describe(effects.outcome)
    unit = "points" if outcome.is_score or outcome.shown_factor == 100 else ""
    measure = Measure("residual", f"{outcome.label}, less what the model expects", "", "", unit)
    values = effects.residuals * outcome.shown_factor
    sentence = "Purple sites are higher than their predictors suggest, and orange ones lower."
    _show_values(study, effects, values, measure, colours.diverging_scale(values), sentence)


def _show_values(
    study: Study,
    effects: EffectMap,
    values: np.ndarray,
    measure: Measure,
    scale: colours.Scale,
    sentence: str,
) -> None:
    spread = effects.along_sites(study, values)
    st.caption(sentence)
    layer = measure_layer(study, spread, measure, scale, shown=~np.isnan(spread))
    show_map(
        [*context_layers(study), layer],
        view_of(study.sites, width=1000),
        key="diagnostic-map",
        on_click=open_site(study),
    )
    scale_legend(scale, measure)


def _p_figure(p: float) -> str:
    return p_text(p).removeprefix("p ").removeprefix("= ")


def _labels(study: Study, effects: EffectMap) -> list[str]:
    return [study.describe(column).label for column in effects.predictors]


def _show_table(table: pd.DataFrame, labels: list[str], shares: list[str] | None = None) -> None:
    formats = {
        name: _SHARE if name in (shares or []) else _FIGURES for name in table.select_dtypes("floating")
    }
    st.dataframe(table.set_axis(pd.Index(labels, name="Predictor")), column_config=formats)
