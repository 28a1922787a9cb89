"""The Demand page: demand forecasts, order proposals and their backtest."""

import streamlit as st

from scrm_core.runs.notices import SIMULATED_DATA_NOTICE
from scrm_core.ui.components import job_progress, sidebar
from scrm_core.ui.components.display import render_empty_state, render_heading, render_headline
from scrm_core.ui.planning import forecast, orders
from scrm_core.ui.state import cache
from scrm_core.workspace.demos import get_or_add_demo
from scrm_core.workspace.jobs.tasks import ForecastTask

workspace, table_entry = cache.get_workspace(), sidebar.select_table()
is_simulated = bool(table_entry and cache.load_table(table_entry).simulated)
render_heading("Demand", is_simulated=is_simulated)
forecast_entry = table_entry and workspace.forecasts.find_for_table(table_entry)
choices = (
    workspace.forecasts.get_choices(forecast_entry)
    if forecast_entry
    else table_entry and cache.suggest_series_choices(table_entry)
)

if not (table_entry and choices):
    if st.button(
        "Try it on simulated sales", icon=":material/science:", help="Of the stock demo's items."
    ):
        sidebar.set_selection("table", get_or_add_demo(workspace, "sales").id)
        st.rerun()
    render_empty_state(
        "A forecast needs sales over time: order lines, or a row or a column per period.",
        "Add a table",
        "data",
    )
if not forecast_entry:
    render_headline(f"Check what {table_entry.name} holds, and forecast it.")
active_jobs = job_progress.render_jobs(table_entry, lambda task: isinstance(task, ForecastTask))
if not forecast_entry:
    if not active_jobs:
        forecast.render_forecast_form(table_entry, choices)
    st.stop()

demand_forecast = forecast.load_forecast(forecast_entry)
unit = "in revenue" if choices.price else "units"
render_headline(demand_forecast.verdict(unit))
with st.expander("Change what is forecast", key=f"series {forecast_entry.id}"):
    forecast.render_forecast_form(table_entry, choices)
forecast_tab, orders_tab, backtest_tab, accuracy_tab, study_tab = st.tabs(
    ["Forecast", "Orders", "Replay", "Accuracy", "The published models"],
    on_change="rerun",
    key="demand view",
)
unit = unit.removeprefix("in ")
if forecast_tab.open:
    with forecast_tab:
        forecast.render_forecast(demand_forecast, unit, [SIMULATED_DATA_NOTICE] * is_simulated)
if choices.price and (orders_tab.open or backtest_tab.open):
    st.info("Orders need a forecast in units. Take the price out under Change what is forecast.")
elif orders_tab.open:
    with orders_tab:
        orders.render_orders(table_entry, forecast_entry)
elif backtest_tab.open:
    with backtest_tab:
        orders.render_backtest(table_entry, forecast_entry)
if accuracy_tab.open:
    with accuracy_tab:
        forecast.render_accuracy(demand_forecast)
if study_tab.open:
    with study_tab:
        forecast.render_forecast_study(forecast_entry, unit)
