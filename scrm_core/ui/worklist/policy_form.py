"""The policy form, the policy's backtest and the allocation of a budget."""

from dataclasses import replace

import streamlit as st

from scrm_core.charts import risks
from scrm_core.decisions.action_list import ActionList
from scrm_core.decisions.budget import compute_loss_by_budget, within_budget
from scrm_core.decisions.exposure import compute_exposure
from scrm_core.decisions.policy import Policy
from scrm_core.decisions.recommendations import sort_by_saving
from scrm_core.errors import QuestionError
from scrm_core.formatting import format_amount, format_count
from scrm_core.reports.worklist_export import export_worklist_workbook
from scrm_core.ui.components.display import (
    display_errors_inline,
    escape_markdown,
    render_chart,
    render_download_button,
    render_section,
)
from scrm_core.ui.components.item_table import render_item_table
from scrm_core.ui.components.pack_form import render_pack_controls
from scrm_core.ui.state.worklists import WorklistContext

_MAX_LISTED_ACTIONS = 15


def render_policy_form(context: WorklistContext) -> None:
    """Render the form of costs, capacity and controllable features, and save it on submit."""
    worklist, policy = context.worklist, context.worklist.policy
    row_name, features = worklist.schema.row_name, worklist.run.encoder.inputs
    numeric_columns = list(worklist.frame.select_dtypes("float").columns)
    default_basis = compute_exposure(worklist.frame.head(0), worklist.schema, Policy()).basis
    with st.form(f"policy {context.stored_run.entry.id}", border=False):
        miss_cost = _render_cost_input(
            "Cost of a miss", policy.miss_cost, numeric_columns, f"If blank: {default_basis}."
        )
        action_cost = _render_cost_input(
            "Cost of acting", policy.action_cost, numeric_columns, f"To chase one {row_name}."
        )
        help_text = "Only this many go in the high band: those with the most to gain."
        capacity = st.number_input(
            f"I can chase this many {row_name}s a week",
            1,
            value=policy.capacity,
            help=help_text,
            placeholder="Any number",
        )
        policy = render_pack_controls(policy) if worklist.stock else policy
        feature_names = [feature.name for feature in features if feature.kind != "date"]
        help_text = "Recommendations may change these too, to values that are in real use."
        controllable_features = st.multiselect(
            "Other things that I can change",
            feature_names,
            [name for name in policy.levers if name in feature_names],
            help=help_text,
            placeholder="None",
            select_all=False,
        )
        if not st.form_submit_button(
            "Apply",
            type="primary",
            help="Work out the bands and actions again. Nothing is retrained.",
        ):
            return
    with display_errors_inline():
        policy = replace(
            policy,
            miss_cost=miss_cost,
            action_cost=action_cost,
            capacity=capacity,
            levers=tuple(controllable_features),
        )
        if (
            action_cost
            and compute_exposure(worklist.frame.head(1), worklist.schema, policy).action_cost
            is None
        ):
            raise QuestionError("No column holds a price, so state the cost of a miss too.")
        context.record_store.policy.save(policy)
        st.rerun()


def render_policy_backtest(context: WorklistContext) -> None:
    """Render the savings of the model and of the baseline rule on the test rows."""
    backtest, row_name = context.summary.backtest, context.worklist.schema.row_name
    format_value = backtest.value_unit.format_value
    render_section(
        f"On {format_count(backtest.row_count, f'past {row_name}')}, acting on "
        f"{backtest.model_result.flagged_count:,} "
        f"would have saved {format_value(backtest.model_result.saving)}; the simple rule saves "
        f"{format_value(backtest.baseline_result.saving)}.",
        f"Doing nothing lost {format_value(backtest.total_loss)}. The model had not seen these "
        f"{row_name}s. The simple rule is {backtest.baseline_name}. Both assume that acting "
        "prevents the miss.",
    )
    render_chart(risks.plot_profit_curve(backtest, row_name), "Profit curve")
    st.caption(escape_markdown(f"{context.summary.band_rule} The dots show where that stops."))


def render_budget(context: WorklistContext, action_list: ActionList) -> None:
    """Render a budget input and the actions that reduce expected loss most within it.

    `action_list` must have annotations applied: only actions with status "To do" are funded.
    """
    summary = context.summary
    cost_unit = action_list.cost_unit
    format_value = action_list.value_unit.format_value
    actions = summary.actions[action_list.table["Status"][summary.actions.index] == "To do"]
    if not (total_cost := float(actions["cost"].sum())):
        st.info("No action is left to pay for. Name what you can change under Costs and savings.")
        return
    budget = st.number_input(
        escape_markdown(f"Budget, in {cost_unit.currency or cost_unit.title.lower()}"),
        0.0,
        value=float(format_amount(total_cost / 4).replace(",", "")),
        step=float(format_amount(total_cost / 20).replace(",", "")) or 1.0,
        format="%.0f",
        key=f"budget {context.stored_run.entry.id} {cost_unit}",
        persist_state="session",
        help="SCRM picks the set of actions that removes the most expected loss within it.",
        width=240,
    )
    selected_actions = sort_by_saving(within_budget(actions, budget))
    selected_cost = selected_actions["cost"].sum()
    selected_saving = selected_actions["saves"].sum()
    selected_cost_text, total_cost_text = (
        f", for {cost_unit.format_value(cost)}" * (cost_unit.unit_name != "change")
        for cost in (selected_cost, total_cost)
    )
    render_section(
        f"{format_count(len(selected_actions), 'action')} take {format_value(selected_saving)} off "
        f"the {format_value(summary.at_risk)} at risk{selected_cost_text}.",
        f"All {len(actions):,} actions still to do would take off "
        f"{format_value(actions['saves'].sum())}{total_cost_text}. {summary.outlay_note}",
    )
    curve = compute_loss_by_budget(actions, summary.at_risk)
    figure = risks.plot_budget_curve(
        curve, selected_cost, summary.at_risk - selected_saving, cost_unit, action_list.value_unit
    )
    render_chart(figure, "Loss against budget")
    if len(selected_actions):
        render_item_table(summary.format_actions(selected_actions.head(_MAX_LISTED_ACTIONS)))
        row_indices = selected_actions.index.to_numpy()
        help_text = "Every chosen action."
        render_download_button(
            "Excel",
            lambda: export_worklist_workbook(action_list, row_indices),
            "budget.xlsx",
            help_text,
        )


def _render_cost_input(
    label: str, value: float | str | None, columns: list[str], help_text: str
) -> float | str | None:
    with st.container(horizontal=True):
        fixed_cost = st.number_input(
            label,
            0.01,
            value=None if isinstance(value, str | None) else float(value),
            step=1.0,
            format="%g",
            placeholder="An amount",
            help=escape_markdown(help_text),
        )
        column = st.selectbox(
            "or its column",
            columns,
            columns.index(value) if value in columns else None,
            key=f"{label} {value}",
            placeholder="None",
            help="Where the cost differs from row to row. It overrules the amount.",
        )
    return column or fixed_cost
