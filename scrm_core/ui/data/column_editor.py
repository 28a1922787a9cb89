"""The editor of a table's column types, roles, meanings and units."""

from dataclasses import replace
from functools import partial
from typing import Any, get_args

import pandas as pd
import streamlit as st

from scrm_core.questions.question import Choices, Question, Role
from scrm_core.schema.meanings import (
    DEMAND_TYPES,
    DURATION_TYPES,
    UNIT_PATTERN,
    Meaning,
    SemanticType,
    replace_unit,
)
from scrm_core.tables.table import ColumnKind
from scrm_core.ui.data.read_options import request_reload
from scrm_core.ui.data.target_form import render_choice_errors, save_choices
from scrm_core.ui.state import cache
from scrm_core.workspace.catalog import CatalogEntry
from scrm_core.workspace.serialization import to_json

_NO_MEANING = "–"
_MAX_VISIBLE_ROWS = 50


def render_column_editor(entry: CatalogEntry, choices: Choices, question: Question | None) -> None:
    """Render the editable column list of the table `entry`. Edits are saved immediately.

    Roles and meanings come from `question`, or are inferred from `choices` if it is None.
    """
    if question:
        roles = question.roles
        exclusion_reasons = question.reasons
        meanings = question.meanings
    else:
        roles, exclusion_reasons, meanings = cache.get_column_uses(entry, choices)
    frame = pd.DataFrame(
        {
            "Column": column.name,
            "Kind": column.kind,
            "Role": roles[column.name],
            **_format_meaning(meanings.get(column.name)),
            "Missing": 100 * column.missing_fraction,
            "Distribution": list(column.bin_counts),
            "Why it is not an input": exclusion_reasons.get(column.name, ""),
        }
        for column in cache.get_column_profiles(entry)
    )
    render_choice_errors(entry)
    edit_count = st.session_state.get("column edits", 0)
    key = f"columns {entry.content_id} {to_json(choices)} {edit_count}"
    st.data_editor(
        frame,
        key=key,
        on_change=_apply_edits,
        args=(entry, choices, frame, key),
        disabled=["Column", "Missing", "Distribution", "Why it is not an input"],
        hide_index=True,
        height="content" if len(frame) <= _MAX_VISIBLE_ROWS else 800,
        column_config={
            "Kind": _make_selectbox_column(get_args(ColumnKind), "How its cells are read."),
            "Role": _make_selectbox_column(
                get_args(Role), "Models read inputs. Time and group shape the test."
            ),
            "Meaning": _make_selectbox_column(
                (_NO_MEANING, *get_args(SemanticType)), "Drives cover ratios and wording."
            ),
            "Unit": st.column_config.TextColumn(
                validate=f"^{UNIT_PATTERN}$",
                help="Of a lead time: days or weeks. Of demand: its window, such as 3 months.",
            ),
            "Missing": st.column_config.NumberColumn(format="%.1f%%"),
            "Why it is not an input": st.column_config.TextColumn(width="large"),
            "Distribution": st.column_config.BarChartColumn(y_min=0, color="blue", width="small"),
        },
    )
    with st.container(horizontal=True, vertical_alignment="center"):
        st.caption("Double-click a kind, role, meaning or unit to change it.")
        help_text = "Forget every change to the outcome, roles, meanings and filters."
        reset_choices = partial(cache.get_workspace().tables.save_choices, entry, Choices())
        st.button("Back to the suggestions", help=help_text, on_click=reset_choices)


def _make_selectbox_column(options: tuple[str, ...], help_text: str) -> Any:
    return st.column_config.SelectboxColumn(options=options, required=True, help=help_text)


def _format_meaning(meaning: Meaning | None) -> dict[str, str]:
    unit = meaning and (meaning.window if meaning.sense in DEMAND_TYPES else meaning.unit)
    return {"Meaning": meaning.sense if meaning else _NO_MEANING, "Unit": unit or ""}


def _parse_meaning(cells: dict[str, Any]) -> Meaning | None:
    if cells["Meaning"] == _NO_MEANING:
        return None
    meaning = Meaning(cells["Meaning"])
    if meaning.sense not in (*DEMAND_TYPES, *DURATION_TYPES):
        return meaning
    return replace_unit(
        meaning, cells["Unit"] or ("month" if meaning.sense in DEMAND_TYPES else "days")
    )


def _apply_edits(entry: CatalogEntry, base_choices: Choices, frame: pd.DataFrame, key: str) -> None:
    st.session_state["column edits"] = st.session_state.get("column edits", 0) + 1
    choices = base_choices
    for row_index, edits in st.session_state[key]["edited_rows"].items():
        cells = frame.iloc[row_index].to_dict() | edits
        column_name, role = cells["Column"], edits.get("Role")
        if role == "outcome":
            roles = {
                column: column_role
                for column, column_role in choices.roles.items()
                if column != column_name
            }
            choices = Choices(
                column_name, where=choices.where, roles=roles, meanings=choices.meanings
            )
        elif role:
            # The time, group and id roles are each held by at most one column.
            is_exclusive = role in ("time", "group", "id")
            roles = {
                column: column_role
                for column, column_role in choices.roles.items()
                if not (is_exclusive and column_role == role)
            }
            choices = replace(choices, roles=roles | {column_name: role})
        if edits.keys() & {"Meaning", "Unit"}:
            choices = replace(
                choices, meanings=choices.meanings | {column_name: _parse_meaning(cells)}
            )
        if "Kind" in edits:
            options = cache.get_workspace().tables.get_read_options(entry)
            request_reload(
                entry, replace(options, kinds=options.kinds | {column_name: edits["Kind"]})
            )
    save_choices(entry, base_choices, choices)
