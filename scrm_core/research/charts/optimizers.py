"""Charts of repeated optimizer runs.

The optimality gap is the percentage by which a run's final objective exceeds the exact optimum.
A `residuals` parameter is a frame with the columns "method", "fitted", "residual" and "quantile".
"""

from typing import Any

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from scrm_core.arrays import FloatArray
from scrm_core.charts.theme import (
    GRAY,
    LEGEND_BELOW,
    PALETTE,
    Trace,
    compute_height,
    format_label,
    make_figure,
    make_row_axis,
)
from scrm_core.optimizers.registry import DEFAULT_AGENT_COUNT
from scrm_core.research.lab.optimizer_comparison import OptimizerComparison

_MIN_GAP_PERCENT = 1e-6  # a log axis cannot show zero
_GAP_AXIS = {"title": "Above the exact optimum (%)", "type": "log", "exponentformat": "power"}


def plot_convergence(comparison: OptimizerComparison) -> go.Figure:
    """Plot each optimizer's median objective by evaluation count, with its interquartile band."""
    traces: list[Trace] = []
    for (name, result), color in zip(comparison.results.items(), PALETTE, strict=False):
        low, median, high = np.quantile(result.curves, [0.25, 0.5, 0.75], axis=0)
        x = DEFAULT_AGENT_COUNT * np.arange(1, len(median) + 1)
        base_trace: Trace = {"type": "scatter", "mode": "lines", "name": name, "legendgroup": name}
        band_style = {"fill": "toself", "fillcolor": color, "opacity": 0.15, "line": {"width": 0}}
        band_outline = {"x": np.r_[x, x[::-1]], "y": np.r_[low, high[::-1]], "hoverinfo": "skip"}
        traces += [
            base_trace | band_style | band_outline | {"showlegend": False},
            base_trace | {"x": x, "y": median, "line": {"color": color}},
        ]
    optimum_line = {
        "x": x[[0, -1]],
        "y": [comparison.optimal_value] * 2,
        "line": {"color": GRAY, "dash": "dash"},
    }
    traces.append(base_trace | optimum_line | {"name": "Exact optimum", "legendgroup": "floor"})
    axes = {"xaxis": {"title": "Evaluations"}, "yaxis": {"title": "Objective (lower is better)"}}
    return make_figure(traces, 440, showlegend=True, legend=LEGEND_BELOW, **axes)


def plot_member_weights(member_weights: pd.DataFrame) -> go.Figure:
    """Plot `member_weights` (optimizers by ensemble members) as one stacked bar per optimizer."""
    traces = [
        {
            "type": "bar",
            "orientation": "h",
            "name": format_label(name),
            "x": fractions.to_numpy(),
            "marker": {"color": PALETTE[(index + 7) % len(PALETTE)]},
            "texttemplate": "%{x:.0%}",
            "hovertemplate": "%{x:.1%}",
        }
        for index, (name, fractions) in enumerate(member_weights.items())
    ]
    axes = {
        "xaxis": {"title": "Weight", "tickformat": ".0%"},
        "yaxis": make_row_axis(list(member_weights.index)),
    }
    legend = LEGEND_BELOW | {"traceorder": "normal"}
    return make_figure(
        traces,
        max(440, compute_height(len(member_weights))),
        barmode="stack",
        showlegend=True,
        legend=legend,
        **axes,
    )


def plot_gap_boxes(comparison: OptimizerComparison) -> go.Figure:
    """Plot one box of optimality gaps per optimizer, on a log axis."""
    traces = [
        {
            "type": "box",
            "name": name,
            "y": _compute_gap_percent(comparison, name),
            "marker": {"color": color},
        }
        for name, color in zip(comparison.results, PALETTE, strict=False)
    ]
    return make_figure(traces, 420, yaxis=_GAP_AXIS)


def plot_gap_histograms(comparison: OptimizerComparison) -> go.Figure:
    """Plot stacked histograms of each optimizer's log10 optimality gaps."""
    traces = [
        {
            "type": "histogram",
            "name": name,
            "x": np.log10(_compute_gap_percent(comparison, name)),
            "customdata": _compute_gap_percent(comparison, name),
            "hovertext": [name] * len(comparison.final_objectives),
            "meta": {"hovertext": "Optimiser", "customdata": _GAP_AXIS["title"]},
            "xbins": {"start": -6.25, "size": 0.5},
            "marker": {"color": color},
        }
        for name, color in zip(comparison.results, PALETTE, strict=False)
    ]
    powers = list(range(-6, 3))
    ticks = {"tickvals": powers, "ticktext": [f"10<sup>{power}</sup>" for power in powers]}
    axes = {"xaxis": {"title": _GAP_AXIS["title"], **ticks}, "yaxis": {"title": "Runs"}}
    return make_figure(traces, 420, barmode="stack", showlegend=True, legend=LEGEND_BELOW, **axes)


def plot_residuals(residuals: pd.DataFrame, x_title: str = "The optimiser's mean") -> go.Figure:
    """Plot `residuals` against the fitted values."""
    return _plot_scatter(residuals, "fitted", "residual", x_title, "Residual")


def plot_heteroscedasticity(residuals: pd.DataFrame) -> go.Figure:
    """Plot the absolute `residuals` against the fitted values."""
    frame = residuals.assign(size=residuals["residual"].abs())
    return _plot_scatter(frame, "fitted", "size", "The optimiser's mean", "Size of the residual")


def plot_normal_quantiles(residuals: pd.DataFrame) -> go.Figure:
    """Plot a normal Q-Q plot of `residuals`, with a reference line."""
    x_limits = np.array([residuals["quantile"].min(), residuals["quantile"].max()])
    base_trace = {"type": "scatter", "mode": "lines", "line": {"color": GRAY, "width": 1}}
    reference_trace = base_trace | {
        "x": x_limits,
        "y": x_limits * residuals["residual"].std(),
        "hoverinfo": "skip",
    }
    return _plot_scatter(
        residuals, "quantile", "residual", "Normal quantile", "Residual", reference_trace
    )


def _plot_scatter(
    frame: pd.DataFrame, x: str, y: str, x_title: str, y_title: str, *extra_traces: Any
) -> go.Figure:
    traces = [
        {
            "type": "scatter",
            "mode": "markers",
            "name": name,
            "x": group[x],
            "y": group[y],
            "marker": {"color": color},
        }
        for (name, group), color in zip(frame.groupby("method", sort=False), PALETTE, strict=False)
    ]
    axes = {
        "xaxis": {"title": x_title, "nticks": 4},
        "yaxis": {"title": y_title, "tickformat": ",.0f" if frame[y].abs().max() > 10 else ".2~g"},
    }
    return make_figure([*traces, *extra_traces], 330, **axes)


def _compute_gap_percent(comparison: OptimizerComparison, name: str) -> FloatArray:
    relative_gaps = comparison.results[name].values / max(comparison.optimal_value, 1e-300) - 1
    return np.asarray(np.maximum(100 * relative_gaps, _MIN_GAP_PERCENT))
