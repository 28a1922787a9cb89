"""The editor of statuses, quantities and notes for one page of an action list."""

from dataclasses import replace
from datetime import date
from functools import partial
from typing import Any, get_args

import pandas as pd
import streamlit as st

from scrm_core.arrays import IntArray
from scrm_core.decisions.action_list import ActionList
from scrm_core.decisions.annotations import Annotation, AnnotationStatus, get_latest_annotations
from scrm_core.ui.components.item_table import open_item
from scrm_core.ui.state import worklists
from scrm_core.ui.state.worklists import ActionListContext

_ROW_HEIGHT_PIXELS = 62  # Streamlit wraps cell text above 4 rem.
_EDITABLE_COLUMNS = ("Status", "Quantity", "Note")


def render_action_editor(
    context: ActionListContext,
    action_list: ActionList,
    row_indices: IntArray,
    show_open_buttons: bool,
) -> None:
    """Render rows of an action list, and save edits as annotations.

    Args:
        context: Provides the cache key and the record store.
        action_list: The context's list with annotations applied.
        row_indices: The rows to show, in order.
        show_open_buttons: Whether each row has a button that opens the Order page.
    """
    detailed_rows = replace(
        action_list, describe_reasons=partial(worklists.get_reasons, context)
    ).get_detailed_rows(row_indices)
    titles = pd.Series(
        map(action_list.row_keys.format_title, row_indices), row_indices, dtype="str"
    )
    if "New" in detailed_rows:
        titles = titles.mask(detailed_rows["New"], "NEW · " + titles)
    row_name = action_list.row_keys.schema.row_name.capitalize()
    at_risk_column = action_list.value_unit.at_risk_title
    frame = detailed_rows.assign(**{row_name: titles}, Open="Open").astype(
        dict.fromkeys(action_list.facets, "str")
    )
    frame["Band"] = frame["Band"].astype("str")
    for risk_column in frame.columns.intersection(["Risk", "Risk after"]):
        frame[risk_column] *= 100
    column_order = [
        row_name,
        "Risk",
        "Band",
        at_risk_column,
        "Days of cover",
        "Action",
        "Why",
        "Status",
    ]
    column_order += [
        "Quantity",
        "Refill",
        "Shortfall",
        "Note",
        "Runs out",
        "Safety stock",
        "Reorder point",
        "Excess",
        "Cost",
        "Risk after",
        *action_list.facets,
    ]
    frame = frame[["Open"] * show_open_buttons + [name for name in column_order if name in frame]]

    key = (
        f"list {context.key} {hash(row_indices.tobytes())} {st.session_state.get('list edits', 0)}"
    )
    generic_column = st.column_config.Column
    number_column = partial(st.column_config.NumberColumn, width=68)
    column_config: dict[str, Any] = {
        row_name: generic_column(width=130),
        "Risk": number_column(format="%.0f%%", width=50, help="The chance that it happens."),
        "Risk after": number_column(
            format="%.0f%%", width=80, help="The risk once the action is taken."
        ),
        "Band": generic_column(width=66),
        at_risk_column: number_column(
            "At risk",
            width=80,
            format="%,.0f",
            help=f"{at_risk_column}: what it is expected to lose.",
        ),
        "Days of cover": number_column(
            "Cover", format="%.0f d", width=56, help="Days that stock lasts."
        ),
        "Why": generic_column(width=260),
        "Action": generic_column(width=190),
        "Status": st.column_config.SelectboxColumn(
            options=get_args(AnnotationStatus), required=True, width=82
        ),
        "Quantity": number_column(
            width=88, min_value=0, max_value=1e12, format="%,g", help="Type your own, or clear it."
        ),
        "Shortfall": number_column(
            format="%,.0f",
            width=76,
            help=f"Demand over {action_list.row_keys.schema.horizon_days} days, "
            "less what is on hand "
            "and in transit.",
        ),
        "Refill": number_column(
            format="%,g",
            help="The usual order on top of the action: up to the reorder point, plus "
            f"{action_list.row_keys.schema.horizon_days} days of demand.",
        ),
        "Runs out": st.column_config.DateColumn(help="Without what is in transit."),
        "Excess": number_column(
            format="%,.0f", help="On hand beyond the reorder point and 90 days."
        ),
        "Note": st.column_config.TextColumn(max_chars=500, width=150),
        "Cost": number_column(format="%,.0f", help="The goods, plus the cost of acting."),
        "Open": st.column_config.ButtonColumn(
            "", width=58, pinned=True, type="tertiary", key="open row"
        ),
    }
    st.data_editor(
        frame,
        key=key,
        on_change=_save_edits,
        args=(context, action_list, row_indices, key),
        disabled=[name for name in frame.columns if name not in _EDITABLE_COLUMNS],
        column_config={name: config for name, config in column_config.items() if name in frame},
        hide_index=True,
        row_height=_ROW_HEIGHT_PIXELS,
        height=min(len(frame), 9) * _ROW_HEIGHT_PIXELS + 38,
        placeholder="–",
    )
    if click := st.session_state.get("open row"):
        open_item(row_indices[click.get_row])


def _save_edits(
    context: ActionListContext, action_list: ActionList, row_indices: IntArray, key: str
) -> None:
    st.session_state["list edits"] = st.session_state.get("list edits", 0) + 1
    latest_annotations, annotations = (
        get_latest_annotations(context.record_store.annotations.list_all()),
        [],
    )
    for page_row_index, edits in st.session_state[key]["edited_rows"].items():
        row_key = action_list.keys[row_indices[page_row_index]]
        annotation = latest_annotations.get(row_key, Annotation(row_key))
        if "Status" in edits:
            list_created_at = (context.file or context.record_store.owner).created_at
            annotation = replace(
                annotation, status=edits["Status"], since=date.today(), listed=list_created_at
            )
        if "Note" in edits:
            annotation = replace(annotation, note=edits["Note"] or "")
        if "Quantity" in edits:
            annotation = replace(annotation, quantity=edits["Quantity"] or None)
        annotations.append(annotation)
    context.record_store.annotations.append(*annotations)
