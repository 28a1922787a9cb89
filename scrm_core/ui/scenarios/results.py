"""The result of a scenario over many rows, and the comparison of saved scenarios."""

from dataclasses import replace
from functools import partial
from typing import Any

import pandas as pd
import streamlit as st

from scrm_core.charts import risks
from scrm_core.decisions.scenarios import Scenario, ScenarioResult, compare_scenarios, run_scenarios
from scrm_core.errors import ScrmError
from scrm_core.formatting import format_count, format_percent
from scrm_core.ui.components.display import escape_markdown, render_chart, render_section
from scrm_core.ui.components.item_table import render_item_table
from scrm_core.ui.state import worklists
from scrm_core.ui.state.worklists import WorklistContext


def render_result(result: ScenarioResult) -> None:
    """Render a scenario's KPIs, its most affected rows and its band transitions."""
    before, after, worklist = result.before, result.after, result.worklist
    value_unit, row_name = worklist.exposure.value_unit, worklist.schema.row_name
    for warning in result.warnings:
        st.warning(escape_markdown(warning), icon=":material/warning:")
    kpis: list[tuple[str, Any, float, float]] = [
        (
            f"Expected {worklist.event_name}",
            "{:,}".format,
            round(before.expected),
            round(after.expected),
        ),
        (value_unit.at_risk_title, value_unit.format_value, before.at_risk, after.at_risk),
        (
            "Service level",
            lambda fraction: f"{fraction:.1%}",
            before.service_level,
            after.service_level,
        ),
        (
            f"{row_name.capitalize()}s at high risk",
            lambda row_count: f"{row_count:,}",
            before.high,
            after.high,
        ),
    ]
    if value_unit.unit_name == row_name:
        del kpis[1]
    kpi_row = st.container(horizontal=True)
    for title, format_value, value_before, value_after in kpis:
        is_service_level = title == "Service level"
        sign = "+" if value_after > value_before else "-"
        kpi_row.metric(
            escape_markdown(title),
            escape_markdown(format_value(value_after)),
            None
            if format_value(value_after) == format_value(value_before)
            else f"{sign}{escape_markdown(format_value(abs(value_after - value_before)))}",
            "normal" if is_service_level else "inverse",
            delta_description=escape_markdown(f"from {format_value(value_before)}"),
            border=True,
            help=f"The share of {row_name}s expected to go without a miss."
            if is_service_level
            else None,
        )
    affected_text = (
        f"It touches {format_count(int(result.is_affected.sum()), row_name)} "
        f"of {len(worklist.frame):,}."
    )
    st.caption(escape_markdown(" ".join([affected_text, result.sampling_note, *result.notes])))

    left_column, right_column = st.columns([3, 2], gap="large")
    with left_column:
        render_section(f"The {row_name}s most affected", "Click one to see it.")
        most_affected = result.get_most_affected(8)
        display_columns = {
            row_name.capitalize(): map(worklist.row_keys.format_title, most_affected.index),
            "Risk now": map(format_percent, most_affected["Risk now"]),
            "Risk then": map(format_percent, most_affected["Risk then"]),
            "Change at risk": (
                "+" * (change > 0) + value_unit.format_value(change)
                for change in most_affected["Change"]
            ),
        }
        render_item_table(
            pd.DataFrame(
                {title: list(cells) for title, cells in display_columns.items()},
                most_affected.index,
            )
        )
    with right_column:
        render_section(
            "Changes of band", f"{row_name.capitalize()}s by their band now, and their band then."
        )
        band_transitions = result.band_moves.map("{:,}".format)
        st.dataframe(band_transitions.rename(index="now {}".format, columns="then {}".format))


def render_save_form(context: WorklistContext, scenario: Scenario) -> None:
    """Render a form that saves `scenario` under a name."""
    default_name = str(scenario)[:1].upper() + str(scenario)[1:80]

    # A callback runs even if the user has already navigated to another page.
    def save_scenario() -> None:
        name = st.session_state["scenario name"].strip() or default_name
        try:
            context.record_store.scenarios.save(replace(scenario, name=name))
        except ScrmError as error:
            st.toast(escape_markdown(error), icon=":material/error:")

    with st.form("save", border=False), st.container(horizontal=True, vertical_alignment="bottom"):
        help_text = (
            "Saved scenarios are compared below, and appear on the Summary and in the report."
        )
        st.text_input(
            "Name",
            placeholder=default_name,
            max_chars=80,
            key="scenario name",
            help=help_text,
            width=420,
        )
        st.form_submit_button(
            "Save this scenario",
            icon=":material/bookmark:",
            on_click=save_scenario,
            help="To compare it with others, and to show it on the Summary.",
        )


def evaluate_saved_scenarios(context: WorklistContext) -> list[ScenarioResult]:
    """Return the results of the saved scenarios, and render a caption for any that are skipped."""
    results, skip_messages = run_scenarios(
        context.worklist,
        context.record_store.scenarios.list_all(),
        partial(_get_cached_result, context),
    )
    if skip_messages:
        st.caption(escape_markdown(" ".join(skip_messages)))
    return results


def render_scenario_chart(results: list[ScenarioResult]) -> None:
    """Render the amount at risk under each of `results`, which must not be empty."""
    value_unit = results[0].worklist.exposure.value_unit
    at_risk = compare_scenarios(results).set_index("Scenario")[value_unit.at_risk_title]
    render_chart(risks.plot_scenario_losses(at_risk, value_unit), "Saved scenarios")


def render_saved_scenarios(context: WorklistContext) -> None:
    """Render the saved scenarios side by side, with a control that deletes one."""
    if not (names := [scenario.name for scenario in context.record_store.scenarios.list_all()]):
        return
    render_section("Saved scenarios, side by side")
    if results := evaluate_saved_scenarios(context):
        render_scenario_chart(results)
        st.dataframe(compare_scenarios(results, as_text=True), hide_index=True, height="content")
    with st.container(horizontal=True, vertical_alignment="bottom"):
        name = st.selectbox(
            "Remove a scenario", names, None, help="This cannot be undone.", width=320
        )
        if st.button("Remove", disabled=name is None, help="Delete that saved scenario.") and name:
            context.record_store.scenarios.delete(name)
            st.rerun()


def _get_cached_result(context: WorklistContext, _: object, scenario: Scenario) -> ScenarioResult:
    return replace(
        worklists.get_scenario_result(context, replace(scenario, name="")), scenario=scenario
    )
