"""Charts of one metric over a grid of networks (rows) and classifier heads (columns)."""

import pandas as pd
import plotly.graph_objects as go

from scrm_core.charts.theme import (
    GRAY,
    get_model_color,
    make_figure,
    make_heatmap_trace,
    plot_polar,
)
from scrm_core.evaluation.metrics import METRICS


def plot_heatmap(grid: pd.DataFrame, metric: str) -> go.Figure:
    """Plot the values of `metric` in `grid` as a heatmap in which darker is better."""
    cell_format = "{:,.0f}" if METRICS[metric].is_count else "{:.3f}"
    heatmap_trace = make_heatmap_trace(
        grid.to_numpy(),
        14,
        x=list(grid.columns),
        y=list(grid.index),
        text=grid.map(cell_format.format, na_action="ignore").fillna("").to_numpy(),
        reversescale=not METRICS[metric].higher_is_better,
    )
    axes = {
        "xaxis": {"title": "Classifier", "showgrid": False},
        "yaxis": {"title": "Features from", "autorange": "reversed", "showgrid": False},
    }
    return make_figure([heatmap_trace], 110 + 42 * len(grid), **axes)


def plot_radar(grid: pd.DataFrame) -> go.Figure:
    """Plot `grid` as one polygon per network, with the classifiers as axes."""
    low, high = grid.min().min(), grid.max().max()
    margin = 0.15 * (high - low) or 0.01
    return plot_polar(grid, [low - margin, high + margin / 3])


def plot_boxes(grid: pd.DataFrame, metric: str) -> go.Figure:
    """Plot one box per classifier in `grid`, over the networks' values of `metric`."""
    traces = [
        {
            "type": "box",
            "name": name,
            "y": scores.dropna().to_numpy(),
            "text": list(scores.dropna().index),
            "boxpoints": "all",
            "pointpos": 0,
            "marker": {"color": GRAY if name == "softmax" else get_model_color(str(name))},
        }
        for name, scores in grid.items()
    ]
    return make_figure(traces, 460, yaxis={"title": METRICS[metric].title, "hoverformat": ".3f"})
