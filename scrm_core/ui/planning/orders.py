"""The Demand page's order plan: its stock source and settings, proposal and backtest."""

from dataclasses import replace
from functools import partial
from typing import Any

import streamlit as st

from scrm_core.charts import forecasts as charts
from scrm_core.decisions.order_backtest import OrderBacktest, replay
from scrm_core.decisions.order_plan import SERVICE_LEVELS, PlanSettings
from scrm_core.decisions.policy import Policy
from scrm_core.decisions.supply import Supply, supply_of
from scrm_core.errors import ScrmError
from scrm_core.questions.question import Choices
from scrm_core.reports.order_proposal import build_proposal_workbook
from scrm_core.reports.plan import Plan
from scrm_core.runs.notices import SIMULATED_DATA_NOTICE
from scrm_core.schema.meanings import suggest_meanings
from scrm_core.schema.table_schema import TableSchema
from scrm_core.ui.components.action_table import render_action_table
from scrm_core.ui.components.display import (
    escape_markdown,
    render_chart,
    render_download_button,
    render_section,
)
from scrm_core.ui.components.pack_form import render_pack_form
from scrm_core.ui.planning import forecast
from scrm_core.ui.state import cache, worklists
from scrm_core.ui.state.worklists import ActionListContext, make_key
from scrm_core.workspace.catalog import CatalogEntry
from scrm_core.workspace.records.store import SavedPlanSettings


def list_stock_sources(table_entry: CatalogEntry) -> dict[str, str]:
    """Return labels by source id: the table if it has stock, its sheets, other tables, none."""
    tables = cache.get_workspace().tables
    sheet_names = (
        cache.load_table(table_entry).sheets[1:] if tables.get_source_path(table_entry) else ()
    )
    other_tables = {
        entry.id: entry.name for entry in tables.list_entries() if entry.id != table_entry.id
    }
    meanings = suggest_meanings(cache.load_table(table_entry))
    has_stock = TableSchema(meanings).find_column("on hand") is not None
    return (
        ({table_entry.id: "This table"} if has_stock else {})
        | {f"sheet {name}": f"Sheet {name}" for name in sheet_names}
        | other_tables
        | {"": "None: I will type it"}
    )


def get_plan_settings(table_entry: CatalogEntry) -> SavedPlanSettings:
    """Return the saved plan settings of `table_entry`.

    If none are saved, or their stock source no longer exists, the source is the table itself if
    it has stock, or else its file's second sheet.
    """
    sources = list_stock_sources(table_entry)
    saved_settings = cache.get_workspace().get_record_store(table_entry).plan_settings.load()
    if saved_settings and saved_settings.source in sources:
        return saved_settings
    first_source = next(iter(sources))
    is_same_file = first_source == table_entry.id or first_source.startswith("sheet ")
    return replace(
        saved_settings or SavedPlanSettings(),
        source=first_source if is_same_file else "",
    )


def build_plan_context(
    table_entry: CatalogEntry, forecast_entry: CatalogEntry
) -> tuple[Plan, ActionListContext]:
    """Return the order plan of `forecast_entry` and the context of its action list."""
    record_store = cache.get_workspace().get_record_store(table_entry)
    plan_inputs = _get_plan_inputs(table_entry, forecast_entry)
    plan = _build_plan(*plan_inputs)
    action_list = plan.action_list
    if cache.load_table(table_entry).simulated:
        action_list = replace(action_list, notices=(*action_list.notices, SIMULATED_DATA_NOTICE))
    return plan, ActionListContext(
        record_store, action_list, None, forecast_entry.id, make_key(*plan_inputs)
    )


def render_orders(table_entry: CatalogEntry, forecast_entry: CatalogEntry) -> None:
    """Render the plan's settings, its order proposal and its stock by service level."""
    headline_slot = st.container()
    _render_plan_controls(table_entry)
    plan, context = build_plan_context(table_entry, forecast_entry)
    action_list = worklists.apply_annotations(context)
    verdict = plan.verdict(action_list)
    with headline_slot:
        st.info(escape_markdown(verdict), icon=":material/shopping_cart:")
    st.caption(escape_markdown(" ".join([*plan.supply.notes, *action_list.notices])))
    if plan.frame["on hand"].notna().any():
        help_text = "What is still to do, with a sheet for each supplier."
        render_download_button(
            "Order proposal",
            partial(build_proposal_workbook, action_list),
            "orders.xlsx",
            help_text,
        )
        render_action_table(context, action_list, show_open_buttons=False)
    render_section(
        "What service costs", "The usual stock on the shelf: safety stock, and half an order."
    )
    render_chart(
        charts.plot_stock_by_service_level(
            plan.stock_by_service, plan.settings.service, _get_stock_axis_title(plan)
        ),
        "Stock against service",
    )
    with st.expander("Pack size and minimum order"):
        render_pack_form(context.record_store)


def render_backtest(table_entry: CatalogEntry, forecast_entry: CatalogEntry) -> None:
    """Render the backtest of the order plan against the baseline rule."""
    plan_inputs = _get_plan_inputs(table_entry, forecast_entry)
    plan, backtest = _build_plan(*plan_inputs), _run_backtest(*plan_inputs)
    render_section(
        backtest.verdict(),
        "Both rules order by the same arithmetic, knowing only the past, and unmet demand is lost. "
        "Each dot is a service level; higher and further left is better.",
    )
    render_chart(charts.plot_backtest_curves(backtest, _get_stock_axis_title(plan)), "Replay")


def summarize_order_plans() -> list[str]:
    """Return a sentence per sales table that has an order proposal, or why it has none yet."""
    workspace, sentences = cache.get_workspace(), []
    for table_entry in workspace.tables.list_entries():
        forecast_entry = workspace.forecasts.find_for_table(table_entry)
        if forecast_entry and not workspace.forecasts.get_choices(forecast_entry).price:
            try:
                plan, context = build_plan_context(table_entry, forecast_entry)
            except ScrmError as error:
                sentences.append(f"The forecast of {table_entry.name} has no orders yet. {error}")
                continue
            if plan.frame["on hand"].notna().any():
                verdict = plan.verdict(worklists.apply_annotations(context))
                sentences.append(f"From the forecast of {table_entry.name}: {verdict}")
    return sentences


def _render_plan_controls(table_entry: CatalogEntry) -> None:
    saved_settings = get_plan_settings(table_entry)
    sources = list_stock_sources(table_entry)
    settings = saved_settings.settings
    record_store = cache.get_workspace().get_record_store(table_entry)

    def bind_field(field: str, help_text: str) -> dict[str, Any]:
        value = getattr(saved_settings if field == "source" else settings, field)
        key = f"plan {table_entry.id} {field} {value}"

        def save_change() -> None:
            change = {field: st.session_state[key]}
            record_store.plan_settings.update(
                saved_settings,
                replace(saved_settings, **change)
                if field == "source"
                else replace(saved_settings, settings=replace(settings, **change)),
            )

        return {"key": key, "on_change": save_change, "help": help_text}

    fallback_help = "For items that the stock table lacks, or with none."
    with st.container(horizontal=True):
        help_text = (
            "Joined by item. Columns named like stock, lead time, price and supplier are read."
        )
        st.selectbox(
            "Stock from",
            list(sources),
            list(sources).index(saved_settings.source),
            sources.__getitem__,
            width=260,
            **bind_field("source", help_text),
        )
        st.number_input(
            "On hand",
            0.0,
            1e12,
            settings.on_hand,
            1.0,
            "%g",
            placeholder="Unknown",
            **bind_field("on_hand", fallback_help),
        )
        st.number_input(
            "Lead time, days",
            0.0,
            3650.0,
            float(settings.lead_days),
            1.0,
            "%g",
            **bind_field("lead_days", fallback_help),
        )
        st.number_input(
            "Price",
            0.0,
            1e12,
            settings.price,
            1.0,
            "%g",
            placeholder="Unknown",
            **bind_field("price", fallback_help),
        )
        st.number_input(
            "An order lasts, days",
            1,
            730,
            settings.cover_days,
            **bind_field("cover_days", "The demand that it buys beyond the reorder point."),
        )
    with st.container(horizontal=True, gap="large"):
        help_text = "The share of order cycles to get through without running out."
        st.select_slider(
            "Service level",
            SERVICE_LEVELS,
            settings.service,
            lambda level: f"{100 * level:g}%",
            **bind_field("service", help_text),
        )
        lead_time_offsets_days = [-14.0, -7.0, 0.0, 3.0, 7.0, 14.0, 21.0, 28.0, 56.0]
        st.select_slider(
            "What if lead times change by",
            lead_time_offsets_days,
            settings.extra_lead_days,
            "{:+g} days".format,
            **bind_field("extra_lead_days", "For every item."),
        )
        demand_factors = [0.5, 0.7, 0.8, 0.9, 1.0, 1.1, 1.2, 1.3, 1.5, 2.0]
        st.select_slider(
            "What if demand changes by",
            demand_factors,
            settings.demand_factor,
            lambda factor: f"{factor - 1:+.0%}",
            **bind_field("demand_factor", "For every item."),
        )


def _get_plan_inputs(
    table_entry: CatalogEntry, forecast_entry: CatalogEntry
) -> tuple[CatalogEntry, CatalogEntry, CatalogEntry | str, Choices, PlanSettings, Policy]:
    """Return the arguments of `_build_plan`: all stored state that the plan depends on."""
    workspace = cache.get_workspace()
    saved_settings = get_plan_settings(table_entry)
    source = next(
        (entry for entry in workspace.tables.list_entries() if entry.id == saved_settings.source),
        None,
    )
    choices = workspace.tables.get_choices(source) if source else Choices()
    policy = workspace.get_record_store(table_entry).policy.load_or_default()
    return (
        table_entry,
        forecast_entry,
        source or saved_settings.source,
        choices,
        saved_settings.settings,
        policy,
    )


def _get_stock_axis_title(plan: Plan) -> str:
    return "Value of stock" if plan.action_list.cost_unit.is_money else "Units in stock"


@cache.cached(6, "Working out the orders…")
def _build_plan(
    table_entry: CatalogEntry,
    forecast_entry: CatalogEntry,
    source: CatalogEntry | str,
    source_choices: Choices,
    settings: PlanSettings,
    policy: Policy,
) -> Plan:
    supply = _build_supply(table_entry, forecast_entry, source, source_choices)
    return Plan(forecast.load_forecast(forecast_entry), supply, settings, policy)


@cache.cached(3)
def _build_supply(
    table_entry: CatalogEntry,
    forecast_entry: CatalogEntry,
    source: CatalogEntry | str,
    source_choices: Choices,
) -> Supply:
    items = forecast.load_forecast(forecast_entry).demand.items
    if isinstance(source, CatalogEntry):
        return supply_of(items, cache.load_table(source), source_choices.meanings)
    return supply_of(
        items, cache.load_sheet(table_entry, source.removeprefix("sheet ")) if source else None
    )


@cache.cached(3, "Replaying…")
def _run_backtest(*plan_inputs: Any) -> OrderBacktest:
    return replay(_build_plan(*plan_inputs))
