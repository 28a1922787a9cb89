"""Charts of demand forecasts and order plans."""

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from scrm_core.arrays import FloatArray
from scrm_core.charts.theme import BLUE, GRAY, ORANGE, Trace, make_figure
from scrm_core.decisions.order_backtest import OrderBacktest
from scrm_core.forecasting.forecast import Forecast

_MAX_HISTORY_PERIODS = 160


def plot_forecast(forecast: Forecast, item_index: int | None, unit: str) -> go.Figure:
    """Plot the last 160 periods of demand and the forecast.

    Args:
        forecast: The forecast of all items.
        item_index: The item to plot with its prediction interval, or None for the total. The
            total has no interval, because the items' intervals are not additive.
        unit: Unit of demand, for the y axis title.
    """
    horizon, y = forecast.mean.shape[1], forecast.demand.values
    dates = forecast.demand.get_dates(horizon)
    item_selector = slice(None) if item_index is None else [item_index]
    history, forecast_total = y[item_selector], forecast.mean[item_selector].sum(axis=0)
    history_total = np.where(np.isnan(history).all(axis=0), np.nan, np.nansum(history, axis=0))
    traces = [
        make_line_trace(
            "Sold",
            dates[:-horizon][-_MAX_HISTORY_PERIODS:],
            history_total[-_MAX_HISTORY_PERIODS:],
            BLUE,
        ),
        make_line_trace("Forecast", dates[-horizon:], forecast_total, ORANGE)
        | {"mode": "lines+markers"},
    ]
    if item_index is not None:
        low, high = (bound[item_index] for bound in forecast.bounds)
        interval_trace = make_line_trace(
            "8 times in 10",
            dates[-horizon:].append(dates[-horizon:][::-1]),
            np.r_[low, high[::-1]],
            ORANGE,
        )
        traces.append(
            interval_trace
            | {"fill": "toself", "opacity": 0.2, "line": {"width": 0}, "fillcolor": ORANGE}
        )
    y_axis = {"title": f"{unit.capitalize()} a {forecast.demand.frequency}", "rangemode": "tozero"}
    return make_figure(traces, showlegend=True, yaxis=y_axis)


def plot_error_histogram(errors: pd.Series) -> go.Figure:
    """Plot a histogram of the forecast `errors` between their 1st and 99th percentiles."""
    counts, edges = np.histogram(
        errors, 40, (float(errors.quantile(0.01)), float(errors.quantile(0.99)))
    )
    bar_trace = {
        "type": "bar",
        "x": (edges[1:] + edges[:-1]) / 2,
        "y": counts,
        "marker": {"color": BLUE},
    }
    return make_figure(
        [bar_trace],
        330,
        xaxis={"title": "Residual, without the outer 2%"},
        yaxis={"title": "Forecasts"},
    )


def plot_stock_by_service_level(stock: pd.Series, service_level: float, y_title: str) -> go.Figure:
    """Plot `stock`, which is indexed by service level, with a marker at `service_level`."""
    marker_trace = make_line_trace("", [service_level], [stock[service_level]], ORANGE) | {
        "mode": "markers",
        "marker": {"size": 12},
    }
    axes = {
        "xaxis": {"title": "Service level", "tickformat": ".0%"},
        "yaxis": {"title": y_title, "rangemode": "tozero"},
    }
    return make_figure([make_line_trace("", stock.index, stock, BLUE), marker_trace], 300, **axes)


def plot_backtest_curves(backtest: OrderBacktest, x_title: str) -> go.Figure:
    """Plot fill rate against mean stock per rule, with large markers at the set service level."""
    traces = []
    for (name, curve), color in zip(backtest.curves.items(), (BLUE, GRAY), strict=True):
        marker = {"size": np.where(curve.index == backtest.service_level, 14, 5), "opacity": 1}
        style = {"mode": "lines+markers", "marker": marker, "hovertemplate": "%{x:,.0f}: %{y:.1%}"}
        traces.append(make_line_trace(name, curve["stock"], curve["fill"], color) | style)
    axes = {
        "xaxis": {"title": x_title},
        "yaxis": {"title": "Demand met from stock", "tickformat": ".0%"},
    }
    return make_figure(traces, 380, showlegend=True, **axes)


def make_line_trace(
    name: str,
    x: pd.Index | pd.Series | list[float],
    y: pd.Series | FloatArray | list[float],
    color: str,
) -> Trace:
    """Return a line trace of `y` against `x` whose hover text shows `y` to one decimal place."""
    trace = {"type": "scatter", "mode": "lines", "name": name, "line": {"color": color}}
    return trace | {"x": x, "y": y, "hovertemplate": "%{x}: %{y:,.1f}"}
