"""Charts of classification metrics.

A `metrics` parameter is a frame with one row per model and one column per metric.
"""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from scrm_core.arrays import IntArray
from scrm_core.charts.theme import (
    GRAY,
    compute_height,
    format_label,
    get_line_style,
    get_model_color,
    make_figure,
    make_heatmap_trace,
    make_row_axis,
    plot_polar,
)
from scrm_core.evaluation.metrics import METRICS

_UNIT_SCALE_METRICS = ("roc_auc", "pr_auc", "balanced_accuracy", "precision", "recall", "f1", "mcc")
_MAX_CLASSES_WITH_CELL_TEXT = 10


def plot_leaderboard(scores: pd.Series, intervals: Mapping[str, tuple[float, float]]) -> go.Figure:
    """Plot one bar per model, with error bars.

    Args:
        scores: Test scores indexed by model name. The series' name is the metric's key.
        intervals: Lower and upper bound of the 95% interval, by model name.
    """
    low, high = np.array([intervals[name] for name in scores.index]).T
    error_bars = {
        "array": np.maximum(high - scores, 0),
        "arrayminus": np.maximum(scores - low, 0),
        "color": "#6B747E",
    }
    bar_trace = {
        "type": "bar",
        "orientation": "h",
        "x": scores.to_numpy(),
        "error_x": error_bars,
        "marker": {"color": [get_model_color(name) for name in scores.index], "opacity": 0.6},
        "hovertemplate": "%{x:.3f}<extra></extra>",
    }
    x_axis = {"title": f"{METRICS[str(scores.name)].title} on the test rows, with its 95% interval"}
    return make_figure(
        [bar_trace],
        compute_height(len(scores)),
        xaxis=x_axis,
        yaxis=make_row_axis(list(scores.index)),
    )


def plot_confusion_matrix(counts: IntArray, classes: Sequence[str]) -> go.Figure:
    """Plot the confusion matrix `counts` (actual by predicted), shaded by row fraction.

    The row labels give each class's recall, and the column labels its precision.
    """
    actual_totals, predicted_totals, correct_counts = (
        counts.sum(axis=1),
        counts.sum(axis=0),
        counts.diagonal(),
    )

    def format_tick_labels(totals: IntArray) -> list[str]:
        rates = [
            f"{correct_count / total:.1%} right" if total else "none"
            for correct_count, total in zip(correct_counts, totals, strict=True)
        ]
        return [
            f"{format_label(name)}<br>{rate}" for name, rate in zip(classes, rates, strict=True)
        ]

    heatmap_trace = make_heatmap_trace(
        counts / np.maximum(actual_totals, 1)[:, None],
        14,
        zmin=0,
        zmax=1,
        text=[[f"{cell:,}" for cell in row] for row in counts],
        texttemplate="%{text}" if len(classes) <= _MAX_CLASSES_WITH_CELL_TEXT else "",
        hoverinfo="text",
    )
    class_axis = {"tickvals": list(range(len(classes))), "showgrid": False, "zeroline": False}
    return make_figure(
        [heatmap_trace],
        160 + 45 * len(classes),
        xaxis=class_axis | {"title": "Predicted", "ticktext": format_tick_labels(predicted_totals)},
        yaxis=class_axis
        | {
            "title": "Actual",
            "ticktext": format_tick_labels(actual_totals),
            "autorange": "reversed",
        },
    )


def plot_radar(metrics: pd.DataFrame) -> go.Figure:
    """Plot `metrics` as one polygon per model. NaN and negative scores are drawn as 0."""
    scores = metrics[list(_UNIT_SCALE_METRICS)].fillna(0).clip(lower=0)
    return plot_polar(scores.rename(columns=lambda name: METRICS[name].title), [0, 1])


def plot_grouped_bars(metrics: pd.DataFrame) -> go.Figure:
    """Plot `metrics` as one group of bars per metric, with one bar per model."""
    traces = [
        {
            "type": "bar",
            "name": name,
            "x": [METRICS[metric].title for metric in _UNIT_SCALE_METRICS],
            "y": metrics.loc[name, list(_UNIT_SCALE_METRICS)].to_numpy(),
            "marker": {
                "color": get_model_color(name),
                "pattern": {
                    "shape": {"solid": "", "dot": "."}.get(get_line_style(name)["dash"], "/")
                },
            },
            "hovertemplate": "%{x}: %{y:.3f}",
        }
        for name in metrics.index
    ]
    return make_figure(traces, 460, showlegend=True, yaxis={"title": "Score (1 is perfect)"})


def plot_confusion_counts(metrics: pd.DataFrame, metric: str) -> go.Figure:
    """Plot the count `metric` ("tp", "fp", "fn" or "tn") across the models.

    The four counts differ too much in magnitude to share an axis.
    """
    line_trace = {
        "type": "scatter",
        "mode": "lines+markers+text",
        "x": list(metrics.index),
        "y": metrics[metric].to_numpy(),
        "line": {"color": GRAY, "width": 1},
        "marker": {"color": [get_model_color(name) for name in metrics.index], "size": 10},
        "texttemplate": "%{y:,}",
        "textposition": "top center",
        "cliponaxis": False,
        "hoverinfo": "skip",
    }
    return make_figure([line_trace], 260, yaxis={"title": "Test rows", "rangemode": "tozero"})


def plot_boxes(resamples: pd.DataFrame, metric: str) -> go.Figure:
    """Plot one box per model from `resamples`, the bootstrap values of `metric` by model."""
    traces = [
        {
            "type": "box",
            "name": name,
            "y": resamples[name].to_numpy(),
            "marker": {"color": get_model_color(name), "size": 3},
        }
        for name in resamples.columns
    ]
    return make_figure(traces, yaxis={"title": METRICS[metric].title, "hoverformat": ".3f"})
