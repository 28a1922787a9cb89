"""An action list as a table with filters, pagination and exports."""

from collections.abc import Sequence
from functools import partial
from typing import Any, get_args

import streamlit as st

from scrm_core.arrays import IntArray
from scrm_core.decisions.action_list import ActionList
from scrm_core.decisions.annotations import DONE_DAYS, SNOOZE_DAYS, AnnotationStatus
from scrm_core.decisions.risk_bands import BANDS, RISK_RESPONSES
from scrm_core.formatting import format_count
from scrm_core.reports.worklist_export import export_worklist_csv, export_worklist_workbook
from scrm_core.ui.components.action_editor import render_action_editor
from scrm_core.ui.components.display import render_download_button
from scrm_core.ui.state.worklists import ActionListContext

_PAGE_SIZE = 25
_MAX_FILTER_OPTIONS = 2000


def format_pending_actions(action_list: ActionList) -> str:
    """Return a headline that counts the high-band rows of `action_list` that are still to do."""
    table, row_name = action_list.table, action_list.row_keys.schema.row_name
    pending_rows = table[(table["Band"] == "high") & (table["Status"] == "To do")]
    # Without a model, the medium band holds orders that are due, not rows to monitor.
    due_count = ((table["Band"] == "medium") & (table["Status"] == "To do")).sum() * (
        "Risk" not in table
    )
    reorder_text = (
        f" Also, {format_count(due_count, row_name)} to reorder this week." if due_count else ""
    )
    if pending_rows.empty:
        return f"Nothing at high risk is left to do.{reorder_text}"
    message = f"{format_count(len(pending_rows), row_name)} to act on"
    if (at_risk_column := action_list.value_unit.at_risk_title) in pending_rows:
        message += (
            f", with "
            f"{action_list.value_unit.format_value(pending_rows[at_risk_column].sum())} at risk"
        )
    new_text = f"; {pending_rows['New'].sum():,} new" if "New" in pending_rows else ""
    return f"{message}{new_text}.{reorder_text}"


def render_action_table(
    context: ActionListContext, action_list: ActionList, *, show_open_buttons: bool
) -> None:
    """Render the filters, the downloads and one editable page of an action list.

    Args:
        context: Provides the widget keys and the record store.
        action_list: The context's list with annotations applied.
        show_open_buttons: Whether each row has a button that opens the Order page.
    """
    row_indices = _render_filters(context, action_list)
    if not len(row_indices):
        st.info("No row matches. Widen the filters above.")
        return
    with st.container(horizontal=True, vertical_alignment="center"):
        help_text = "The rows that match the filters, with reasons and actions."
        render_download_button(
            "Excel",
            partial(export_worklist_workbook, action_list, row_indices),
            "worklist.xlsx",
            help_text,
        )
        render_download_button(
            "CSV", partial(export_worklist_csv, action_list, row_indices), "worklist.csv", help_text
        )
        st.caption(
            f"{format_count(len(row_indices), 'row')}. Double-click a status, quantity or note to "
            f"edit."
        )
        page_count = -(-len(row_indices) // _PAGE_SIZE)
        page_number = (
            st.pagination(page_count, key=f"page {context.source_id} {page_count}")
            if page_count > 1
            else 1
        )
    render_action_editor(
        context,
        action_list,
        row_indices[(page_number - 1) * _PAGE_SIZE : page_number * _PAGE_SIZE],
        show_open_buttons,
    )
    if not action_list.row_keys.has_ids:
        st.caption(
            "These rows have no id column, so marks stay with this file and do not carry over."
        )


def _render_filters(context: ActionListContext, action_list: ActionList) -> IntArray:
    def get_widget_options(name: str) -> dict[str, Any]:
        return {"key": f"filter {name} {context.record_store.owner.id}", "persist_state": "session"}

    filters: dict[str, Sequence[object]] = {}
    with st.container(horizontal=True, vertical_alignment="bottom"):
        help_text = "Looks in every band and status."
        query = st.text_input(
            "Find by id or name",
            type="search",
            help=help_text,
            width=190,
            **get_widget_options("find"),
        )
        filters["Band"] = st.pills(
            "Band",
            BANDS[::-1],
            selection_mode="multi",
            default=["high", "medium"],
            format_func=lambda band: f"{band.capitalize()}: {RISK_RESPONSES[band]}",
            help="Act on the high band, watch the medium one, and leave the low one.",
            **get_widget_options("band"),
        )
        filters["Status"] = st.pills(
            "Status",
            get_args(AnnotationStatus),
            selection_mode="multi",
            default=["To do"],
            help=f"A status carries over to later files. Snoozed rows come back after "
            f"{SNOOZE_DAYS} days, and those done after {DONE_DAYS} if they are still at risk.",
            **get_widget_options("status"),
        )
        if "New" in action_list.table:
            help_text = "At high risk now, and not in the last file."
            filters["New"] = (
                [True] if st.toggle("New only", help=help_text, **get_widget_options("new")) else []
            )
    if query.strip():
        filters = {}
    with st.container(horizontal=True):
        for name in action_list.facets:
            label_counts = action_list.table[name].value_counts()
            labels = sorted(label_counts.index[label_counts > 0][:_MAX_FILTER_OPTIONS])
            help_text = "A holds the first 80% of all value, B the next 15%."
            help_text = "X is steady, Y varies and Z is lumpy." if "XYZ" in name else help_text
            filters[name] = st.multiselect(
                name,
                labels,
                placeholder="All",
                help=help_text if "class" in name else "Show only these.",
                select_all=False,
                **get_widget_options(f"{name} {context.source_id}"),
            )
    return action_list.filter_rows(filters, query)
