"""Charts of a worklist, its scenarios and its actions."""

from collections.abc import Mapping, Sequence

import pandas as pd
import plotly.graph_objects as go

from scrm_core.charts.theme import (
    BLUE,
    GRAY,
    ORANGE,
    Trace,
    compute_height,
    format_label,
    make_bar_trace,
    make_figure,
    make_heatmap_trace,
    make_row_axis,
)
from scrm_core.decisions.exposure import ValueUnit
from scrm_core.decisions.policy_backtest import PolicyBacktest, PolicyResult
from scrm_core.decisions.sensitivity import Lever, LeverValue
from scrm_core.formatting import format_count

_PANEL_HEIGHT_PIXELS = 250


def plot_losses(
    losses: pd.Series, value_unit: ValueUnit, colors: str | list[str] = BLUE
) -> go.Figure:
    """Plot the expected `losses` per supplier, site or scenario as bars, in `value_unit`."""
    bar_trace = make_bar_trace(
        losses.to_numpy(), colors, [format_label(value_unit.format_value(loss)) for loss in losses]
    )
    x_axis = {
        "title": _format_axis_title(value_unit, value_unit.at_risk_title),
        "range": [0, 1.25 * losses.max() or 1],
    }
    height = max(_PANEL_HEIGHT_PIXELS, compute_height(len(losses)) - 20)
    return make_figure([bar_trace], height, xaxis=x_axis, yaxis=make_row_axis(list(losses.index)))


def plot_scenario_losses(losses: pd.Series, value_unit: ValueUnit) -> go.Figure:
    """Plot the expected `losses` per scenario, colored against the first, which is the baseline."""
    baseline_loss = losses.iloc[0]
    colors = [
        GRAY if loss == baseline_loss else ORANGE if loss > baseline_loss else BLUE
        for loss in losses
    ]
    return plot_losses(losses, value_unit, colors)


def plot_risk_matrix(
    row_counts: pd.DataFrame, losses: pd.DataFrame, value_unit: ValueUnit, row_name: str
) -> go.Figure:
    """Plot the risk matrix, shaded by expected loss.

    Args:
        row_counts: Worklist rows per impact band (index) and likelihood band (columns).
        losses: Expected loss in the same cells.
        value_unit: Unit of `losses`.
        row_name: Singular display name of a worklist row, such as "item".
    """
    format_loss = (
        "{:,.1f} expected".format if value_unit.unit_name == row_name else value_unit.format_value
    )
    cell_texts = [
        [
            f"<b>{format_label(format_loss(loss))}</b><br>"
            f"{format_count(int(row_count), row_name.split()[-1])}"
            if row_count
            else ""
            for row_count, loss in zip(row_counts.loc[impact], losses.loc[impact], strict=True)
        ]
        for impact in row_counts.index
    ]
    colorscale = [[0, "#FBF3EC"], [1, "#EE9A57"]]
    heatmap_trace = make_heatmap_trace(
        losses.to_numpy(),
        11,
        x=list(row_counts.columns),
        y=list(row_counts.index),
        text=cell_texts,
        colorscale=colorscale,
        zmin=0,
    )
    axes = {
        "xaxis": {"title": "Likelihood", "showgrid": False},
        "yaxis": {"title": "Impact", "autorange": "reversed", "showgrid": False},
    }
    return make_figure([heatmap_trace], _PANEL_HEIGHT_PIXELS + 40, **axes)


def plot_profit_curve(backtest: PolicyBacktest, row_name: str) -> go.Figure:
    """Plot the saving against the number of rows acted on, for the model and the baseline rule."""

    def make_traces(
        name: str, result: PolicyResult, line_style: Mapping[str, object]
    ) -> list[Trace]:
        base_trace = {"type": "scatter", "name": name, "hovertemplate": "%{x:,}: %{y:,.0f}"}
        point = {"x": [result.flagged_count], "y": [result.saving], "showlegend": False}
        return [
            base_trace
            | {
                "x": result.saving_curve.index,
                "y": result.saving_curve,
                "mode": "lines",
                "line": line_style,
            },
            base_trace
            | point
            | {"mode": "markers", "marker": {"size": 11, "color": line_style["color"]}},
        ]

    return make_figure(
        [
            *make_traces("SCRM", backtest.model_result, {"color": BLUE, "width": 2.5}),
            *make_traces(
                "The simple rule", backtest.baseline_result, {"color": GRAY, "dash": "dash"}
            ),
        ],
        showlegend=True,
        xaxis={"title": f"Past {row_name}s acted on, from the top of the list"},
        yaxis={
            "title": _format_axis_title(backtest.value_unit, f"{backtest.value_unit.title} saved"),
            "zeroline": True,
        },
    )


def plot_budget_curve(
    losses: pd.Series,
    total_cost: float,
    remaining_loss: float,
    cost_unit: ValueUnit,
    value_unit: ValueUnit,
) -> go.Figure:
    """Plot the expected `losses` by budget, with a marker at (`total_cost`, `remaining_loss`)."""
    base_trace: Trace = {"type": "scatter", "hovertemplate": "%{x:,.0f}: %{y:,.0f}<extra></extra>"}
    line = {"x": losses.index, "y": losses, "mode": "lines", "line": {"color": BLUE}}
    point = {
        "x": [total_cost],
        "y": [remaining_loss],
        "mode": "markers",
        "marker": {"size": 12, "color": ORANGE},
    }
    axes = {
        "xaxis": {"title": _format_axis_title(cost_unit, f"{cost_unit.title} spent")},
        "yaxis": {"title": _format_axis_title(value_unit, value_unit.at_risk_title)},
    }
    return make_figure([base_trace | line, base_trace | point], 320, **axes)


def plot_response_curves(
    controls: Sequence[Lever],
    curves: Mapping[str, pd.Series],
    current_values: Mapping[str, LeverValue | None],
    threshold: float,
) -> go.Figure:
    """Plot one row's risk against each adjustable feature, in panels with a shared y axis.

    Args:
        controls: The adjustable features, one per panel.
        curves: Per feature name, the risk indexed by the feature's value.
        current_values: Per feature name, the value to highlight.
        threshold: Risk at which a horizontal reference line is drawn.
    """
    traces: list[Trace] = []
    layout: dict[str, object] = {}
    for index, control in enumerate(controls):
        name, unit, suffix = (
            control.feature.name,
            control.feature.unit,
            str(index + 1 if index else ""),
        )
        curve = curves[name]
        x = (
            list(map(format_label, curve.index))
            if control.feature.is_categorical
            else list(curve.index)
        )
        current_mask = [value == current_values[name] for value in curve.index]
        marker: Trace = {"color": [ORANGE if is_current else BLUE for is_current in current_mask]}
        trace: Trace = {"x": x, "y": curve.to_numpy(), "xaxis": f"x{suffix}"}
        trace["hovertemplate"] = "%{x}: %{y:.1%}<extra></extra>"
        if control.feature.is_categorical:
            traces.append(trace | {"type": "bar", "marker": marker})
        else:
            marker["size"] = [12 * is_current for is_current in current_mask]
            line = {"mode": "lines+markers", "line": {"color": BLUE}}
            traces.append(trace | line | {"type": "scatter", "marker": marker | {"opacity": 1}})
        layout[f"xaxis{suffix}"] = {
            "domain": [index / len(controls) + 0.02, (index + 1) / len(controls) - 0.02],
            "title": format_label(
                f"{name} ({unit})" if unit and unit not in name.lower() else name
            ),
            "anchor": "y",
            "type": "category" if control.feature.is_categorical else "linear",
        }
    dotted_style = {"color": GRAY, "dash": "dot", "width": 1.5}
    threshold_line = {
        "type": "line",
        "xref": "paper",
        "x0": 0,
        "x1": 1,
        "y0": threshold,
        "y1": threshold,
    }
    y_axis = {"title": "Risk", "tickformat": ".0%", "rangemode": "tozero"}
    return make_figure(
        traces, 330, yaxis=y_axis, shapes=[threshold_line | {"line": dotted_style}], **layout
    )


def _format_axis_title(value_unit: ValueUnit, title: str) -> str:
    return f"{title} ({format_label(value_unit.currency)})" if value_unit.currency else title
