"""Selecting one row of a worklist, and describing its recommended action."""

from datetime import date

import numpy as np
import pandas as pd
import streamlit as st

from scrm_core.decisions.annotations import Annotation, get_latest_annotations
from scrm_core.formatting import format_percent
from scrm_core.ui.components.display import escape_markdown
from scrm_core.ui.state.worklists import WorklistContext

_MAX_LISTED_ITEMS = 200


def render_recommended_action(context: WorklistContext, row_index: int) -> None:
    """Render the recommended action of the row `row_index`, its effect and its annotation."""
    worklist, cost_unit = context.worklist, context.action_list.cost_unit
    annotation = get_latest_annotations(context.record_store.annotations.list_all()).get(
        context.action_list.keys[row_index], Annotation("")
    )
    action = context.action_list.compute_actions(
        np.array([row_index]), np.array([annotation.quantity], float)
    ).iloc[0]
    message = f"{action['action']}."
    if pd.notna(action["kind"]):
        subject = "The first step" if pd.notna(action.get("refill")) else "That"
        message += f" {subject} takes the risk to {format_percent(action['new_risk'])}"
        if (
            action["saves"] > 0
            and worklist.exposure.value_unit.unit_name != worklist.schema.row_name
        ):
            message += (
                f", which protects {worklist.exposure.value_unit.format_value(action['saves'])}"
            )
        has_cost = cost_unit.is_money and pd.notna(action["cost"])
        message += (
            f", for an outlay of {cost_unit.format_value(action['cost'])}." if has_cost else "."
        )
    elif worklist.bands[row_index] != "high":
        message += " It is not in the high band, so nothing is urgent."
    if (status := annotation.get_status(date.today())) != "To do" or annotation.note:
        message += f" Your mark: {status}. {annotation.note}"
    with st.container(horizontal=True, vertical_alignment="center"):
        st.success(escape_markdown(message), icon=":material/task_alt:")
        if st.button("Try changes", icon=":material/alt_route:", help="Move its levers yourself."):
            st.session_state["open item tab"] = True
            st.switch_page("pages/what-if.py")


def select_item(context: WorklistContext) -> int | None:
    """Render a search box and a row selector; return the row index, or None if nothing matches."""
    worklist, row_name = context.worklist, context.worklist.schema.row_name
    search_key, item_key = (
        f"{name} {context.stored_run.entry.id} {context.source_id}" for name in ("find", "item")
    )
    if (clicked_index := st.session_state.pop("clicked item", None)) is not None:
        is_unlisted = clicked_index not in worklist.ranked[:_MAX_LISTED_ITEMS]
        st.session_state[search_key] = (
            worklist.row_keys.ids.iloc[clicked_index] if is_unlisted else ""
        )
        st.session_state[item_key] = clicked_index
    search_column, selector_column = st.columns([1, 2])
    query = search_column.text_input(
        "Find by id or name",
        type="search",
        key=search_key,
        persist_state="session",
        help="Type all or part of it. With this empty, the top of the worklist is offered.",
    )
    matching_indices = worklist.find_rows(query) if query.strip() else worklist.ranked
    if not len(matching_indices):
        st.info(
            escape_markdown(
                f"No {row_name} here matches {query}. Check it, or pick other rows at the left."
            )
        )
        return None
    row_indices = matching_indices[:_MAX_LISTED_ITEMS].tolist()
    if st.session_state.get(item_key) not in row_indices:
        st.session_state[item_key] = row_indices[0]
    labels = {
        row_index: (
            f"{rank}. {worklist.row_keys.format_title(row_index)}: "
            f"{format_percent(worklist.risk[row_index])}"
        )
        for rank, row_index in enumerate(row_indices, start=1)
    }
    return selector_column.selectbox(  # type: ignore[no-any-return]
        "Matches" if query.strip() else "Top of the worklist",
        row_indices,
        format_func=labels.__getitem__,
        key=item_key,
        persist_state="session",
        help=f"The first {_MAX_LISTED_ITEMS} are listed; search for any other.",
    )
