"""The Demand page's forecast: its form, chart, accuracy and study."""

from dataclasses import replace
from typing import Any, get_args

import numpy as np
import pandas as pd
import streamlit as st

from scrm_core.charts import forecasts as charts
from scrm_core.evaluation.statistical_tests import add_normal_quantiles
from scrm_core.forecasting.forecast import BLEND, Forecast
from scrm_core.forecasting.series import MAX_HORIZON, Frequency, SeriesChoices
from scrm_core.reports.csv_export import encode_csv
from scrm_core.research.charts import optimizers
from scrm_core.research.charts.forecasts import plot_study_predictions
from scrm_core.research.forecast_study import ForecastStudy, run_study
from scrm_core.ui.components import job_progress, optimizer_comparison
from scrm_core.ui.components.display import (
    escape_markdown,
    render_chart,
    render_download_button,
    render_section,
)
from scrm_core.ui.state import cache, preload
from scrm_core.workspace.catalog import CatalogEntry
from scrm_core.workspace.jobs.tasks import ForecastTask

_MAX_LISTED_ITEMS, _MAX_PLOTTED_POINTS = 5000, 1500
_GAP_LABELS = {None: "Decide from the file", "zero": "No demand", "unknown": "Unknown"}


@cache.cached(2, "Opening the forecast…")
def load_forecast(entry: CatalogEntry) -> Forecast:
    """Return the stored forecast `entry`."""
    return cache.get_workspace().forecasts.open(entry)


def render_forecast_form(entry: CatalogEntry, defaults: SeriesChoices) -> None:
    """Render the series form, filled from `defaults`, and submit a forecast job for `entry`."""
    table = cache.load_table(entry)

    def select_column(
        label: str, value: str | None, kinds: tuple[str, ...], help_text: str
    ) -> str | None:
        column_names = [
            name for name in table.rules if table.get_kind(name) in kinds or name == value
        ]
        widget_options: dict[str, Any] = {"help": help_text, "placeholder": "None", "width": 190}
        options = [None, *column_names]
        return st.selectbox(
            label, options, options.index(value), lambda name: name or "None", **widget_options
        )

    with st.form(f"series {entry.id} {defaults}", border=False):
        with st.container(horizontal=True):
            if defaults.date:
                date_column = select_column("Date", defaults.date, ("date",), "When it was sold.")
                defaults = replace(
                    defaults,
                    date=date_column,
                    quantity=select_column("Quantity", defaults.quantity, ("number",), "How much."),
                )
            item_column = select_column(
                "Item",
                defaults.item,
                ("category", "text", "number"),
                "With none, the total is forecast.",
            )
            price_column = select_column(
                "Times a price", defaults.price, ("number",), "To forecast revenue, not units."
            )
            frequencies = get_args(Frequency)
            help_text = "Weeks built from days start on Monday."
            frequency = st.selectbox(
                "Every", frequencies, frequencies.index(defaults.every), help=help_text, width=110
            )
            horizon = st.number_input(
                "Periods ahead",
                1,
                MAX_HORIZON,
                defaults.horizon,
                help="The horizon.",
                width=130,
            )
            help_text = "What it means when an item has no row, or a blank, in a period."
            gap_policy = st.selectbox(
                "A gap is",
                list(_GAP_LABELS),
                list(_GAP_LABELS).index(defaults.gaps),
                _GAP_LABELS.__getitem__,
                help=help_text,
                placeholder=_GAP_LABELS[None],
                width=190,
            )
        if not st.form_submit_button(
            "Make the forecast",
            type="primary",
            icon=":material/play_arrow:",
            help="It replaces this table's last forecast.",
        ):
            return
    choices = replace(
        defaults,
        item=item_column,
        price=price_column,
        every=frequency,
        horizon=horizon,
        gaps=gap_policy,  # type: ignore[arg-type]
    )
    job_progress.submit_job(entry, ForecastTask(choices))


def render_forecast(forecast: Forecast, unit: str, warnings: list[str]) -> None:
    """Render the forecast of a selected item or of the total, with its download and notes.

    Args:
        forecast: The forecast to plot.
        unit: The unit of its values, for the chart.
        warnings: Notices to include in the CSV download.
    """
    items = forecast.demand.items
    item_indices = np.argsort(-forecast.mean.sum(axis=1), kind="stable")[
        :_MAX_LISTED_ITEMS
    ].tolist()
    with st.container(horizontal=True, vertical_alignment="bottom"):
        item_index = st.selectbox(
            "Item",
            [-1, *item_indices] if len(items) > 1 else item_indices,
            format_func=lambda index: "All items together" if index < 0 else items[index],
            help=f"The {_MAX_LISTED_ITEMS:,} largest at most, in order. The download has them all.",
            width=320,
        )
        help_text = "Every item and period, with its interval, as CSV."
        render_download_button(
            "Forecasts", lambda: encode_csv(forecast.frame(), warnings), "forecast.csv", help_text
        )
    render_chart(
        charts.plot_forecast(forecast, None if item_index < 0 else item_index, unit), "Forecast"
    )
    methods = forecast.methods
    if item_index >= 0 and methods[item_index] != BLEND:
        st.caption(
            "This item has too little history for the blend. "
            f"Its forecast is: {methods[item_index]}."
        )
    render_section("How the series were made")
    st.markdown("\n".join(f"- {escape_markdown(note)}" for note in forecast.demand.notes))


def render_accuracy(forecast: Forecast) -> None:
    """Render each method's backtest accuracy, and the residual plots of the ensemble."""
    if forecast.accuracy.empty:
        st.info("The history is too short to test any method on it.")
        return
    window_count, _, _, step_count = forecast.backtest_forecasts.shape
    render_section(
        f"{window_count} tests on the past, of {step_count} {forecast.demand.frequency}s each",
        "No method saw the periods that it was tested on, and the blend's weights came from "
        "earlier tests. Cases is the share of forecasts that a method had the history to make.",
    )
    table = forecast.accuracy.assign(**{"Weight in the blend": forecast.weights}).rename_axis(
        "Method"
    )
    percent_columns = ("WAPE", "Error in totals", "Cases", "Weight in the blend")
    table[list(percent_columns)] *= 100
    column_config: dict[str, Any] = {
        str(name): st.column_config.NumberColumn(
            format="%.1f%%" if name in percent_columns else "%,.2f"
        )
        for name in table
    }
    st.dataframe(table, column_config=column_config, height="content", placeholder="–")
    backtest = forecast.get_backtest_residuals()
    residuals = pd.DataFrame(
        {
            "fitted": backtest.forecast.ravel(),
            "residual": (backtest.actual - backtest.forecast).ravel(),
        }
    ).dropna()
    plotted_residuals = add_normal_quantiles(residuals.assign(method=BLEND)).iloc[
        :: 1 + len(residuals) // _MAX_PLOTTED_POINTS
    ]
    figures = {
        "Residuals": optimizers.plot_residuals(plotted_residuals, "Forecast"),
        "Histogram of residuals": charts.plot_error_histogram(residuals["residual"]),
        "QQ plot": optimizers.plot_normal_quantiles(plotted_residuals),
    }
    for column, (title, figure) in zip(st.columns(3), figures.items(), strict=True):
        with column:
            render_section(title)
            render_chart(figure, title)


def render_forecast_study(entry: CatalogEntry, unit: str) -> None:
    """Render the study of published forecasters on the forecast `entry`, plotted in `unit`."""
    study = _run_forecast_study(entry)
    table = study.accuracy
    render_section(
        f"On the total of all items, one period ahead, {table.index[0]} does best in the test.",
        "A bidirectional recurrent network (BRNN) and its rivals. Periods are split in time order.",
    )
    left_column, right_column = st.columns([2, 3], gap="large")
    column_config = dict.fromkeys(table.columns, st.column_config.NumberColumn(format="%,.0f"))
    left_column.dataframe(table.rename_axis("Model"), column_config=column_config, height="content")
    with right_column:
        model_names = list(dict.fromkeys([table.index[0], "BRNN", *study.predictions.columns[-2:]]))
        render_chart(plot_study_predictions(study, model_names, unit), "The study's predictions")
    titles = list(study.comparisons)
    help_text = "Both minimise the RMSE on the tuning periods."
    comparison = study.comparisons[
        st.segmented_control(
            "The optimisers at", titles, default=titles[0], required=True, help=help_text
        )
    ]
    render_section(comparison.format_objective_verdict(), comparison.format_holdout_verdict())
    optimizer_comparison.render_comparison(comparison)


@cache.cached(2, "Training the study's models…")
def _run_forecast_study(entry: CatalogEntry) -> ForecastStudy:
    preload.import_modules("torch", "statsmodels.stats.oneway")
    return run_study(load_forecast(entry).demand)
