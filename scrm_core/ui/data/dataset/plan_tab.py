"""A dataset's plan: its headline, its inputs, its rows and their downloads."""

from dataclasses import replace
from datetime import date
from types import EllipsisType
from typing import Any, Protocol

import streamlit as st

from scrm_core.decisions.plan_policy import PlanPolicy
from scrm_core.erp.dataset import Dataset
from scrm_core.erp.options import DatasetOptions
from scrm_core.reports.csv_export import encode_csv
from scrm_core.reports.dataset_titles import PLAN_TITLES
from scrm_core.reports.plan_summary import format_plan_headline, list_plan_assumptions
from scrm_core.reports.plan_workbook import build_plan_workbook
from scrm_core.ui.components.display import (
    display_errors_inline,
    escape_markdown,
    render_download_button,
)
from scrm_core.ui.data.dataset.row_table import render_first_rows
from scrm_core.ui.state import cache, datasets
from scrm_core.workspace.catalog import CatalogEntry
from scrm_core.workspace.records.notes import SingleNote

# By field of `PlanPolicy`: the label, the display scale, the placeholder and the tooltip.
_POLICY_INPUTS = {
    "service": ("Service level (%)", 100, "Cost-optimal", "Order cycles with no stockout."),
    "shortage_cost": ("Stockout cost per unit", 1, "The margin", "Of unmet demand."),
    "holding_rate": ("Holding cost (% a year)", 100, "25", "Of the unit cost."),
    "order_cost": ("Cost per order line", 1, "0", "The fixed cost of ordering."),
    "review_days": ("Days between orders", 1, "7", "How often you plan."),
    "lead_days": ("Default lead time (days)", 1, "Automatic", "For items that have none."),
}


class ChangeHandler(Protocol):
    """Starts storing changed `options`, and optionally another as-of date."""

    def __call__(self, options: DatasetOptions, as_of: date | EllipsisType | None = ...) -> None:
        """Start the change."""


def render_plan_tab(entry: CatalogEntry, version: CatalogEntry, on_change: ChangeHandler) -> None:
    """Render the plan of `version`, the latest of the dataset `entry`, under its stored policy."""
    workspace = cache.get_workspace()
    policy_note = workspace.get_record_store(entry).plan_policy
    policy = policy_note.load_or_default()
    headline_slot = st.container()
    control_row = st.container(horizontal=True, vertical_alignment="bottom")
    # The inputs come first, so that they can be corrected if planning fails.
    with control_row:
        stated_as_of = workspace.datasets.get_inputs(version).as_of
        _render_dataset_inputs(datasets.load_dataset(version), stated_as_of, version.id, on_change)
        if st.button("Policy", icon=":material/tune:", help="Costs, service level and review."):
            # A number input can be cleared only if it gets its value from the session state.
            for name, value in _get_input_values(policy).items():
                st.session_state[f"policy {name}"] = value
            _render_policy_dialog(policy_note, policy)
    run = datasets.build_planning_run(version, policy)
    headline, assumptions = format_plan_headline(run), list_plan_assumptions(run)
    headline_slot.info(escape_markdown(headline), icon=":material/shopping_cart:")
    with control_row:
        help_text = "Every item and location, with the columns of scrm plan."
        render_download_button("CSV", lambda: encode_csv(run.frame), "plan.csv", help_text)
        render_download_button(
            "Excel",
            lambda: build_plan_workbook(run, use_titles=True),
            "plan.xlsx",
            "Every item and location, with the mapping, the data quality and the assumptions.",
        )
    with st.expander("Assumptions"):
        st.markdown("\n".join(f"- {escape_markdown(assumption)}" for assumption in assumptions))
    # An order with no unit cost has no value, and must still precede the rows with no order.
    rows = run.frame.assign(has_order=run.frame["order_quantity"] > 0).sort_values(
        ["has_order", "order_value", "money_at_risk", "stockout_probability"], ascending=False
    )
    rows = rows.assign(stockout_probability=100 * rows["stockout_probability"])
    render_first_rows(
        rows[list(PLAN_TITLES)].rename(columns=PLAN_TITLES),
        {
            "Item": st.column_config.TextColumn(pinned=True),
            "Stockout probability": st.column_config.NumberColumn(format="%.0f%%"),
        },
    )


def _render_dataset_inputs(
    dataset: Dataset, stated_as_of: date | None, version_id: str, on_change: ChangeHandler
) -> None:
    # New keys reset the widgets, which would otherwise keep showing a change that fails.
    edit_count = st.session_state.get("plan edit count", 0)
    as_of = st.date_input(
        "As of",
        dataset.as_of,
        min(dataset.as_of, date(1990, 1, 1)),
        max(dataset.as_of, date(2100, 1, 1)),
        key=f"as of {version_id} {edit_count}",
        format="YYYY-MM-DD",
        help="The day of the stock count, on which the plan starts. It lasts until a refresh.",
        width=130,
    )
    is_reset = bool(stated_as_of) and st.button(
        "Reset", help="Go back to the default as-of date.", type="tertiary"
    )
    conditions = st.multiselect(
        "Only rows where",
        dataset.options.where,
        dataset.options.where,
        key=f"where {version_id} {edit_count}",
        accept_new_options=True,
        select_all=False,
        placeholder="Type a condition, such as Warehouse = North",
        help="It filters every source that has the column. To filter one table, start with its "
        "name, as in `sales: Quantity < 5000`.",
    )
    if is_reset or as_of != dataset.as_of:
        on_change(dataset.options, None if is_reset else as_of)
    elif tuple(conditions) != dataset.options.where:
        on_change(replace(dataset.options, where=tuple(conditions)))
    else:
        return
    st.session_state["plan edit count"] = edit_count + 1
    st.rerun()


def _get_input_values(policy: PlanPolicy) -> dict[str, float | None]:
    """Return the value that each policy input shows for `policy`, by field name."""
    return {
        name: None if (value := getattr(policy, name)) is None else round(float(scale * value), 8)
        for name, (_, scale, _, _) in _POLICY_INPUTS.items()
    }


@st.dialog("Policy")
def _render_policy_dialog(policy_note: SingleNote[PlanPolicy], policy: PlanPolicy) -> None:
    changes: dict[str, Any] = {}
    initial_values, default_policy = _get_input_values(policy), PlanPolicy()
    with st.form("plan policy", border=False):
        input_row = st.container(horizontal=True)
        for name, (label, scale, placeholder, help_text) in _POLICY_INPUTS.items():
            number = input_row.number_input(
                label,
                value=None,
                key=f"policy {name}",
                step=1.0,
                format="%g",
                placeholder=placeholder,
                help=help_text,
                width=195,
            )
            if number != initial_values[name]:
                changes[name] = getattr(default_policy, name) if number is None else number / scale
        if not st.form_submit_button("Apply", type="primary", help="It outlasts a refresh."):
            return
    if "holding_rate" in changes:
        changes["holding_cost"] = None  # A stored cost per unit would overrule the new rate.
    if "review_days" in changes:
        changes["review_days"] = round(changes["review_days"])
    with display_errors_inline("Nothing was changed."):
        policy_note.update(policy, replace(policy, **changes))
        st.rerun()
