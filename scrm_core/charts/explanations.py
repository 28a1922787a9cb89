"""Charts of SHAP and LIME attributions, in percentage points of risk."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from scrm_core.charts.theme import (
    BLUE,
    DIVERGING_COLORSCALE,
    GRAY,
    ORANGE,
    Trace,
    compute_height,
    format_label,
    make_bar_trace,
    make_figure,
    make_row_axis,
)
from scrm_core.explanations.global_importance import GlobalImportance
from scrm_core.explanations.local_lime import LimeExplanation
from scrm_core.explanations.local_shap import ShapExplanation
from scrm_core.formatting import format_count, format_number, format_percent

_EFFECT_AXIS_TITLE = "Effect on risk (percentage points)"
_MAX_WATERFALL_FEATURES = 8
_LOCAL_CHART_HEIGHT_PIXELS = 440
_MAX_CATEGORIES = 15
_HEAVY_TAIL_RATIO = 20
_MAX_POINTS_PER_FEATURE = 110


def plot_importance(mean_effects: pd.Series) -> go.Figure:
    """Plot one bar per feature from `mean_effects`, which are in probability units."""
    percentage_points = 100 * mean_effects.to_numpy()
    x_axis = {
        "title": "Average effect on risk (percentage points)",
        "range": _compute_padded_range(0, percentage_points.max()),
    }
    bar_trace = make_bar_trace(
        percentage_points,
        BLUE,
        [f"{value:.2g}" if value < 10 else f"{value:.0f}" for value in percentage_points],
    )
    return make_figure(
        [bar_trace],
        max(300, compute_height(len(mean_effects))),
        xaxis=x_axis,
        yaxis=make_row_axis(list(mean_effects.index)),
    )


def plot_beeswarm(
    global_importance: GlobalImportance, feature_names: Sequence[str], class_index: int
) -> go.Figure:
    """Plot each feature's effects on `class_index`, colored by the rank of the feature's value.

    The explained rows are subsampled to at most 110 points per feature.
    """
    jitter = np.random.default_rng(0).uniform(-0.32, 0.32, len(global_importance.matrix))
    # A browser takes about a second to render a few thousand points.
    stride = 1 + len(jitter) // _MAX_POINTS_PER_FEATURE
    points = pd.concat(
        _build_points(global_importance, name, class_index).assign(y=row_index + jitter)[::stride]
        for row_index, name in enumerate(feature_names)
    )
    colorbar = {"title": "Value", "tickvals": [0, 1], "ticktext": ["low", "high"], "thickness": 12}
    ranked_points, unranked_points = points.dropna(subset="rank"), points[points["rank"].isna()]
    marker = {
        "color": ranked_points["rank"],
        "colorscale": DIVERGING_COLORSCALE,
        "cmin": 0,
        "cmax": 1,
    }
    traces = [
        _make_scatter_trace(ranked_points, "points", "y", marker | {"colorbar": colorbar})
        | {"showlegend": False},
        _make_scatter_trace(unranked_points, "points", "y", {"color": GRAY})
        | {"name": "A label, or missing"},
    ]
    axes = {
        "xaxis": {"title": _EFFECT_AXIS_TITLE, "zeroline": True},
        "yaxis": make_row_axis(feature_names),
    }
    return make_figure(
        traces, max(300, compute_height(len(feature_names))), showlegend=True, **axes
    )


def plot_dependence(
    global_importance: GlobalImportance, feature_name: str, class_index: int
) -> go.Figure:
    """Plot the value of `feature_name` against its effect on `class_index`.

    Missing values get a separate x axis. A heavy-tailed feature is drawn on an arcsinh scale.
    """
    feature = global_importance.encoder.get_feature(feature_name)
    points = _build_points(global_importance, feature_name, class_index)
    jitter = np.random.default_rng(0).uniform(-0.2, 0.2, len(points))
    is_missing = points["value"].isna()
    x_axis: dict[str, Any] = {
        "title": format_label(f"{feature_name} ({feature.unit})" if feature.unit else feature_name)
    }
    points["x"] = points["value"]
    if feature.is_categorical:
        codes = points["value"].cat.codes
        top_codes = sorted(codes[codes >= 0].value_counts().index[:_MAX_CATEGORIES])
        points["x"] = (
            codes.map({code: index for index, code in enumerate(top_codes)}).fillna(len(top_codes))
            + jitter
        )
        tick_labels = [*(format_label(feature.labels[code]) for code in top_codes), "all others"]
        x_axis |= {"tickvals": list(range(len(tick_labels))), "ticktext": tick_labels}
    elif feature.kind == "number" and _is_heavy_tailed(points["value"].dropna()):
        points["x"] = np.arcsinh(points["value"])
        ticks = np.outer([-1, 1], 10.0 ** np.arange(13)).ravel().tolist()
        x_axis |= {
            "tickvals": np.arcsinh([0, *ticks]),
            "ticktext": list(map(format_number, [0, *ticks])),
        }
    traces = [_make_scatter_trace(points[~is_missing], "x", "points", {"color": BLUE})]
    layout: dict[str, Any] = {
        "xaxis": x_axis,
        "yaxis": {"title": _EFFECT_AXIS_TITLE, "zeroline": True},
    }
    if is_missing.any():
        missing_points = points.assign(x=jitter)[is_missing]
        traces.append(
            _make_scatter_trace(missing_points, "x", "points", {"color": GRAY}) | {"xaxis": "x2"}
        )
        x_axis["domain"] = [0, 0.88]
        missing_axis = {"domain": [0.91, 1], "range": [-0.5, 0.5], "zeroline": False}
        layout["xaxis2"] = missing_axis | {"tickvals": [0], "ticktext": ["missing"]}
    return make_figure(traces, **layout)


def plot_waterfall(explanation: ShapExplanation, formatted_values: Mapping[str, str]) -> go.Figure:
    """Plot the SHAP contributions that lead from the base risk to one row's risk.

    Args:
        explanation: The row's SHAP values. Those after the first eight are summed into one bar.
        formatted_values: The row's value as display text, by feature name.
    """
    feature_names = list(explanation.contributions)
    top_names, other_names = (
        feature_names[:_MAX_WATERFALL_FEATURES],
        feature_names[_MAX_WATERFALL_FEATURES:],
    )
    labels = [f"{name} = {formatted_values[name]}" for name in top_names]
    effects = [100 * explanation.contributions[name] for name in top_names]
    if other_names:
        labels.append(format_count(len(other_names), "other input"))
        effects.append(100 * sum(explanation.contributions[name] for name in other_names))
    cumulative_risk = np.cumsum([100 * explanation.base, *effects])
    bar_trace = make_bar_trace(
        [100 * explanation.base, *effects, 100 * explanation.risk],
        [GRAY, *map(_get_effect_color, effects), GRAY],
        [
            format_percent(explanation.base),
            *map(_format_effect, effects),
            format_percent(explanation.risk),
        ],
    )
    return make_figure(
        [bar_trace | {"base": [0, *cumulative_risk[:-1], 0]}],
        _LOCAL_CHART_HEIGHT_PIXELS,
        xaxis={
            "title": "Risk",
            "ticksuffix": "%",
            "range": _compute_padded_range(cumulative_risk.min(), cumulative_risk.max()),
        },
        yaxis=make_row_axis(["Usual risk", *labels, "This risk"]),
    )


def plot_lime_weights(
    explanation: LimeExplanation, formatted_values: Mapping[str, str]
) -> go.Figure:
    """Plot one row's LIME weights, labeling each feature with its entry in `formatted_values`."""
    effects = [100 * weight for weight in explanation.contributions.values()]
    return make_figure(
        [
            make_bar_trace(
                effects, list(map(_get_effect_color, effects)), list(map(_format_effect, effects))
            )
        ],
        _LOCAL_CHART_HEIGHT_PIXELS,
        xaxis={
            "title": _EFFECT_AXIS_TITLE,
            "range": _compute_padded_range(min(effects), max(effects)),
        },
        yaxis=make_row_axis(
            [f"{name} = {formatted_values[name]}" for name in explanation.contributions]
        ),
    )


def _build_points(
    global_importance: GlobalImportance, feature_name: str, class_index: int
) -> pd.DataFrame:
    """Return one row per explained row. "points" is the effect in percentage points."""
    feature = global_importance.encoder.get_feature(feature_name)
    effects = global_importance.get_effects(feature_name, class_index)
    dense_ranks = pd.Series(
        global_importance.matrix[:, global_importance.encoder.names.index(feature_name)]
    ).rank(method="dense")
    scaled_ranks = (
        (dense_ranks - 1) / max(dense_ranks.max() - 1, 1)
        if feature.kind not in ("category", "text")
        else np.nan
    )
    hover_texts = [
        format_label(f"{feature_name} = {feature.format_value(value)}")
        for value in effects["value"]
    ]
    return effects.assign(points=100 * effects["effect"], rank=scaled_ranks, hover=hover_texts)


def _make_scatter_trace(points: pd.DataFrame, x: str, y: str, marker: Mapping[str, Any]) -> Trace:
    return {
        "type": "scatter",
        "mode": "markers",
        "x": points[x].to_numpy(),
        "y": points[y].to_numpy(),
        "marker": {"size": 6, "opacity": 0.7, **marker},
        "hovertext": points["hover"].to_numpy(),
        "customdata": points["points"].to_numpy(),
        "meta": {"hovertext": "Input", "customdata": _EFFECT_AXIS_TITLE},
        "hovertemplate": "%{hovertext}<br>%{customdata:+.2f} points<extra></extra>",
    }


def _compute_padded_range(low: float, high: float) -> list[float]:
    """Return an axis range that includes zero, with a margin for the bar labels."""
    low, high = min(low, 0), max(high, 0)
    margin = 0.18 * (high - low) or 1
    return [low - margin * (low < 0), high + margin]


def _is_heavy_tailed(values: pd.Series) -> bool:
    return bool(
        len(values) and values.abs().max() > _HEAVY_TAIL_RATIO * max(values.abs().median(), 1)
    )


def _get_effect_color(effect: float) -> str:
    return ORANGE if effect > 0 else BLUE


def _format_effect(percentage_points: float) -> str:
    return (
        f"{percentage_points:+.1f}" if abs(percentage_points) >= 1 else f"{percentage_points:+.2f}"
    )
