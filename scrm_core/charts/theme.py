"""Colors, layout defaults and trace builders for all charts.

The colors are colorblind-safe, and legible in both the light and the dark theme.
"""

import html
from collections.abc import Sequence
from typing import Any

import pandas as pd
import plotly.graph_objects as go

from scrm_core.models.registry import HEAD_NAMES, STANDALONE_SPECS
from scrm_core.runs.baselines import MAJORITY_CLASS

Trace = dict[str, Any]

# Where a value has a direction, orange is an increase in risk and blue a decrease.
ORANGE, BLUE, GRAY = "#D55E00", "#2A84C7", "#8A929B"
DIVERGING_COLORSCALE = [[0, BLUE], [0.5, "#B9A6B4"], [1, ORANGE]]
PALETTE = (
    "#2A84C7", "#EE7733", "#009988", "#AA4499", "#B8A33A",
    "#33BBEE", "#CC3311", "#7B68D9", "#EE6699", "#66A61E",
    "#A6761D", "#9970AB", "#5C7FA3", "#D45087", "#44AA77", "#E6A817", "#1F9BCF",
)  # fmt: skip
LEGEND_BELOW = {"orientation": "h", "y": -0.24, "yanchor": "top", "x": 0}
_DASH_STYLES = ("solid", "dash", "dashdot", "longdash", "dot", "longdashdot")
_MAX_LABEL_LENGTH = 44


def format_label(value: object) -> str:
    """Truncate `value` to 44 characters and escape it, because Plotly renders HTML tags."""
    label = str(value)
    if len(label) > _MAX_LABEL_LENGTH:
        label = f"{label[: _MAX_LABEL_LENGTH - 15]}…{label[-14:]}"
    return html.escape(label, quote=False)


def get_line_style(model_name: str) -> dict[str, Any]:
    """Return the Plotly line style that `model_name` has on every page.

    The base estimator sets the color. A variant number ("forest-2") or a head ("gru+knn") sets the
    dash style. Baselines and other names are gray.
    """
    spec_name, _, variant = model_name.rpartition("-")
    if not variant.isdigit():
        spec_name, variant = model_name, "0"
    base_name, _, head = spec_name.partition("+")
    if base_name not in STANDALONE_SPECS:
        return {
            "color": GRAY,
            "dash": "dot" if model_name == MAJORITY_CLASS else "dash",
            "width": 2,
        }
    dash = _DASH_STYLES[
        (int(variant) + (HEAD_NAMES.index(head) + 1 if head else 0)) % len(_DASH_STYLES)
    ]
    return {
        "color": PALETTE[list(STANDALONE_SPECS).index(base_name) % len(PALETTE)],
        "dash": dash,
        "width": 2.5,
    }


def get_model_color(model_name: str) -> str:
    """Return the color that `model_name` has on every page."""
    return str(get_line_style(model_name)["color"])


def make_row_axis(labels: Sequence[object]) -> dict[str, Any]:
    """Return a y axis with one row per label, the first on top. Traces use the row index as y."""
    return {
        "tickvals": list(range(len(labels))),
        "ticktext": [format_label(label) for label in labels],
        "range": [len(labels) - 0.4, -0.6],
        "showgrid": False,
        "zeroline": False,
    }


def make_figure(traces: Sequence[Trace], height: int = 380, **layout: Any) -> go.Figure:
    """Return a figure of `traces`, `height` pixels high. `layout` overrides the default layout."""
    default_layout = {
        "height": height,
        "margin": {"l": 8, "r": 8, "t": 24, "b": 8},
        "legend": {"orientation": "h", "y": 1.02, "yanchor": "bottom", "x": 0},
        "showlegend": False,
    }
    return go.Figure(list(traces), default_layout | layout)


def make_bar_trace(lengths: Any, colors: str | list[str], labels: list[str]) -> Trace:
    """Return a trace of horizontal bars with `labels` at their ends."""
    return {
        "type": "bar",
        "orientation": "h",
        "x": lengths,
        "marker": {"color": colors},
        "text": labels,
        "textposition": "outside",
        "cliponaxis": False,
        "hoverinfo": "skip",
    }


def make_heatmap_trace(values: Any, font_size: int, **overrides: Any) -> Trace:
    """Return a heatmap trace of `values`, light enough for dark cell text in either theme."""
    return {
        "type": "heatmap",
        "z": values,
        "texttemplate": "%{text}",
        "textfont": {"color": "#10202E", "size": font_size},
        "colorscale": [[0, "#EEF4FA"], [1, "#5CA6DE"]],
        "showscale": False,
        "xgap": 2,
        "ygap": 2,
        "hoverinfo": "skip",
    } | overrides


def plot_polar(scores: pd.DataFrame, radial_range: Sequence[float]) -> go.Figure:
    """Plot one polygon per row (model) of `scores`, with the columns as axes."""
    # Repeating the first column closes the polygon.
    polygon_columns = [*scores.columns, scores.columns[0]]
    traces = [
        {
            "type": "scatterpolar",
            "mode": "lines+markers",
            "name": name,
            "r": row[polygon_columns].to_numpy(),
            "theta": polygon_columns,
            "connectgaps": True,
            "line": get_line_style(str(name)),
            "hovertemplate": "%{theta}: %{r:.3f}",
        }
        for name, row in scores.iterrows()
    ]
    grid_style = {"gridcolor": "rgba(138,146,155,0.4)", "linecolor": "rgba(138,146,155,0.4)"}
    axes = {
        "radialaxis": grid_style | {"range": list(radial_range), "nticks": 5},
        "angularaxis": grid_style,
    }
    legend = {"orientation": "h", "y": -0.1, "yanchor": "top"}
    margin = {"l": 70, "r": 70, "t": 30, "b": 8}
    polar = axes | {"bgcolor": "rgba(0,0,0,0)"}
    return make_figure(traces, 460, polar=polar, showlegend=True, legend=legend, margin=margin)


def compute_height(row_count: int) -> int:
    """Return the height in pixels of a chart with `row_count` horizontal bars."""
    return 90 + 30 * row_count
