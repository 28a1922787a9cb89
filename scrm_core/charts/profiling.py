"""Charts that profile a table's columns."""

from collections.abc import Sequence

import pandas as pd
import plotly.graph_objects as go

from scrm_core.charts.theme import (
    BLUE,
    ORANGE,
    PALETTE,
    compute_height,
    format_label,
    make_figure,
    make_row_axis,
)
from scrm_core.formatting import format_percent


def plot_class_balance(classes: Sequence[str], row_counts: Sequence[int]) -> go.Figure:
    """Plot the `row_counts` of `classes` as a donut chart."""
    pie_trace = {
        "type": "pie",
        "hole": 0.55,
        "sort": False,
        "labels": [
            f"{format_label(name)}: {row_count:,} ({format_percent(row_count / sum(row_counts))})"
            for name, row_count in zip(classes, row_counts, strict=True)
        ],
        "values": list(row_counts),
        "marker": {"colors": (BLUE, ORANGE) if len(classes) == 2 else PALETTE},
        "textinfo": "none",
        "hovertemplate": "%{label}<extra></extra>",
    }
    legend = {"orientation": "v", "y": 0.5, "title": {"text": "Rows"}}
    return make_figure([pie_trace], 220, showlegend=True, legend=legend)


def plot_distribution(row_counts: pd.Series) -> go.Figure:
    """Plot `row_counts` as horizontal bars, labeled by its index."""
    bar_trace = {
        "type": "bar",
        "orientation": "h",
        "x": row_counts.to_numpy(),
        "marker": {"color": BLUE},
        "texttemplate": "%{x:,}",
        "hoverinfo": "skip",
    }
    axes = {"xaxis": {"title": "Rows"}, "yaxis": make_row_axis(list(row_counts.index))}
    return make_figure([bar_trace], compute_height(len(row_counts)), **axes)
