"""Curves that compare models: ROC, precision-recall, calibration and training loss."""

from collections.abc import Mapping, Sequence

import pandas as pd
import plotly.graph_objects as go

from scrm_core.charts.theme import GRAY, LEGEND_BELOW, Trace, get_line_style, make_figure
from scrm_core.models.callbacks import EpochMetrics

_PERCENT_AXIS = {"tickformat": ".0%", "range": [-0.02, 1.02]}
_HEIGHT_PIXELS = 460
_AXIS_TITLES = {
    "fpr": "Non-events flagged (false positive rate)",
    "recall": "Events found (recall)",
    "precision": "Flags that are right (precision)",
}


def plot_ranking_curves(
    curves: Mapping[str, pd.DataFrame], operating_points: pd.DataFrame, x: str, y: str
) -> go.Figure:
    """Plot one ROC or precision-recall curve per model.

    Args:
        curves: Per model name, a frame with the columns `x` and `y`.
        operating_points: One row per model, with its metrics at the decision threshold. Each row
            is drawn as a marker; the frame may have no rows.
        x: Metric on the x axis: "fpr", "recall" or "precision". "fpr" adds the chance diagonal.
        y: Metric on the y axis, from the same three.
    """
    origin = [0.0] if x == "fpr" else []
    traces = [
        _make_line_trace(name, [*origin, *curve[x]], [*origin, *curve[y]])
        for name, curve in curves.items()
    ]
    traces += [
        _make_line_trace(str(name), [point[x]], [point[y]])
        | {"mode": "markers", "marker": {"size": 11}, "showlegend": False}
        for name, point in operating_points.iterrows()
    ]
    traces += [_make_diagonal_trace(1)] if x == "fpr" else []
    axes = {
        "xaxis": _PERCENT_AXIS | {"title": _AXIS_TITLES[x]},
        "yaxis": _PERCENT_AXIS | {"title": _AXIS_TITLES[y]},
    }
    return make_figure(traces, _HEIGHT_PIXELS, showlegend=True, legend=LEGEND_BELOW, **axes)


def plot_calibration_curves(curves: Mapping[str, pd.DataFrame]) -> go.Figure:
    """Plot a reliability diagram from each model's "stated" and "observed" columns in `curves`."""
    traces = [
        _make_line_trace(name, curve["stated"], curve["observed"]) | {"mode": "lines+markers"}
        for name, curve in curves.items()
    ]
    max_value = max(curve[["stated", "observed"]].to_numpy().max() for curve in curves.values())
    return make_figure(
        [*traces, _make_diagonal_trace(max_value)],
        _HEIGHT_PIXELS,
        showlegend=True,
        legend=LEGEND_BELOW,
        xaxis={"title": "Risk stated", "tickformat": ".0%"},
        yaxis={"title": "Share that happened", "tickformat": ".0%"},
    )


def plot_loss_curves(model_name: str, steps: Sequence[EpochMetrics], x_title: str) -> go.Figure:
    """Plot the training and validation log loss of `steps`, in the color of `model_name`."""
    step_numbers = [step.number for step in steps]
    training_trace = _make_line_trace(
        "training rows", step_numbers, [step.training_loss for step in steps]
    )
    validation_trace = _make_line_trace(
        "validation rows", step_numbers, [step.validation_loss for step in steps]
    )
    hover = {"hovertemplate": "%{x}: %{y:.4f}"}
    return make_figure(
        [training_trace | hover, validation_trace | hover | {"line": get_line_style(model_name)}],
        280,
        showlegend=True,
        xaxis={"title": x_title},
        yaxis={"title": "Log loss (lower is better)"},
    )


def _make_line_trace(
    name: str, x: Sequence[float] | pd.Series, y: Sequence[float] | pd.Series
) -> Trace:
    return {
        "type": "scatter",
        "mode": "lines",
        "name": name,
        "legendgroup": name,
        "x": list(x),
        "y": list(y),
        "line": get_line_style(name),
        "hovertemplate": "%{x:.1%}, %{y:.1%}",
    }


def _make_diagonal_trace(max_value: float) -> Trace:
    line_style = {"color": GRAY, "width": 1}
    return _make_line_trace("", [0, max_value], [0, max_value]) | {
        "line": line_style,
        "showlegend": False,
        "hoverinfo": "skip",
    }
