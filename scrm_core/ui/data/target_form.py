"""The controls that define the target. Each change is saved with the table immediately."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import streamlit as st

from scrm_core.errors import ScrmError
from scrm_core.questions.applicability import OUTCOME_FIELDS, filter_choices
from scrm_core.questions.question import Choices, Question
from scrm_core.tables.table import ColumnKind, Table
from scrm_core.ui.components.display import escape_markdown, render_section
from scrm_core.ui.state import cache
from scrm_core.workspace.catalog import CatalogEntry

_COLUMN_MODE = "A column"
_LATE_DELIVERY_MODE = "Late against a promise"
_STOCKOUT_MODE = "Stock running out"
_EMPTY_TARGET_FIELDS: dict[str, Any] = dict.fromkeys(OUTCOME_FIELDS)
_REJECTED_CHOICES_KEY = "rejected choices"


def save_choices(entry: CatalogEntry, base_choices: Choices, new_choices: Choices) -> None:
    """Save the change from `base_choices` to `new_choices`, unless it is invalid for the table.

    The reasons for a rejection are kept in the session state for `render_choice_errors`.
    """
    try:
        problems = filter_choices(new_choices, cache.load_table(entry).rules)[1]
        if not problems:
            cache.get_workspace().tables.update_choices(entry, base_choices, new_choices)
    except ScrmError as error:
        problems = [str(error)]
    st.session_state[_REJECTED_CHOICES_KEY] = problems


def render_choice_errors(entry: CatalogEntry) -> None:
    """Render the last rejected change, and the stored choices that do not apply to `entry`."""
    for problem in st.session_state.pop(_REJECTED_CHOICES_KEY, ()):
        st.error(escape_markdown(f"{problem} Nothing was changed."), icon=":material/error:")
    stored_choices = cache.get_workspace().tables.get_stored_choices(entry)
    for problem in filter_choices(stored_choices, cache.load_table(entry).rules)[1]:
        message = f"{problem} That choice is not used until you change the column's kind."
        st.warning(escape_markdown(message), icon=":material/warning:")


def render_target_controls(
    entry: CatalogEntry, choices: Choices, question: Question | None
) -> None:
    """Render the target and row filter controls of the table `entry`.

    `choices` are the stored choices. `question` is built from them, or None if that failed.
    """
    table = cache.load_table(entry)
    effective_choices = question.choices if question else choices
    current_mode = (
        _STOCKOUT_MODE
        if effective_choices.stock
        else _LATE_DELIVERY_MODE
        if effective_choices.actual or effective_choices.promised
        else _COLUMN_MODE
    )
    mode = st.segmented_control(
        "What to predict",
        [_COLUMN_MODE, _LATE_DELIVERY_MODE, _STOCKOUT_MODE],
        default=current_mode,
        required=True,
        key=f"target mode {entry.id} {current_mode}",
        help="A column that records the outcome, or an outcome that SCRM works out for you.",
    )
    base_choices = (
        effective_choices
        if mode == current_mode
        else replace(effective_choices, **_EMPTY_TARGET_FIELDS)
    )

    def bind_field(field: str, value: Any, **overrides: Any) -> dict[str, Any]:
        """Return a widget's key and callback. The key includes `value`, so the widget tracks it."""
        key = f"{field} {entry.id} {value}"

        def save_change() -> None:
            save_choices(
                entry, choices, replace(base_choices, **overrides, **{field: st.session_state[key]})
            )

        return {"key": key, "on_change": save_change}

    with st.container(horizontal=True):
        if mode == _COLUMN_MODE:
            help_text = "Rows where it is blank are scored, not learnt from."
            column_names = _list_columns(table, "flag", "category", "number")
            roles = {name: role for name, role in base_choices.roles.items() if role != "outcome"}
            _render_selectbox(
                "Outcome",
                column_names,
                base_choices.target,
                help_text,
                bind_field("target", base_choices.target, positive=None, roles=roles),
            )
            if question and mode == current_mode:
                help_text = "The outcome that you want to be warned of."
                class_binding = bind_field("positive", question.positive)
                _render_selectbox(
                    "Class to watch", question.classes, question.positive, help_text, class_binding
                )
        elif mode == _LATE_DELIVERY_MODE:
            column_names = _list_columns(table, "date", "number")
            help_text = "Late means actual is past promised."
            _render_selectbox(
                "Actual",
                column_names,
                base_choices.actual,
                help_text,
                bind_field("actual", base_choices.actual),
            )
            _render_selectbox(
                "Promised",
                column_names,
                base_choices.promised,
                help_text,
                bind_field("promised", base_choices.promised),
            )
        else:
            help_text = "Needs one row per item and date."
            _render_selectbox(
                "Stock",
                _list_columns(table, "number"),
                base_choices.stock,
                help_text,
                bind_field("stock", base_choices.stock),
            )
            horizon_binding = bind_field("within_days", base_choices.within_days)
            help_text = "How far ahead to look."
            max_days = max(3650, base_choices.within_days)  # A larger stored value must still open.
            st.number_input(
                "Within days",
                1,
                max_days,
                base_choices.within_days,
                help=help_text,
                **horizon_binding,
            )
    _render_row_filters(entry, choices)


def render_leakage_controls(entry: CatalogEntry, choices: Choices, question: Question) -> None:
    """Render a checkbox per leaking column of `question`, which restores it as a feature."""
    if not question.leaks:
        return
    render_section(
        "Known only after the outcome",
        "These columns are left out, because they would flatter the score and be blank or wrong "
        "when you need a forecast. Tick one only if you do know it in advance.",
    )
    for name, evidence in question.leaks.items():
        is_feature = name in question.inputs
        label = f"**{escape_markdown(name)}**: {escape_markdown(evidence)}"
        roles = {column: role for column, role in choices.roles.items() if column != name}
        toggled_choices = replace(choices, roles=roles if is_feature else roles | {name: "input"})
        key = f"leak {entry.id} {name} {is_feature}"
        st.checkbox(
            label,
            is_feature,
            key=key,
            on_change=save_choices,
            args=(entry, choices, toggled_choices),
            help="Tick it only if it is known before the outcome.",
        )


def _render_row_filters(entry: CatalogEntry, choices: Choices) -> None:
    key = f"where {entry.id} {choices.where}"
    st.multiselect(
        "Only rows where",
        choices.where,
        choices.where,
        accept_new_options=True,
        select_all=False,
        placeholder="All rows. Type a condition, such as Status != Cancelled",
        help="Such as `Site = Lyon, Leeds`, `Quantity >= 10` or `Date < 2024-01-01`.",
        key=key,
        on_change=lambda: save_choices(
            entry, choices, replace(choices, where=tuple(st.session_state[key]))
        ),
    )


def _list_columns(table: Table, *kinds: ColumnKind) -> list[str]:
    """Return the columns of the given `kinds`, ordered by kind so the most likely come first."""
    return [name for kind in kinds for name in table.rules if table.get_kind(name) == kind]


def _render_selectbox(
    label: str, options: Sequence[str], value: str | None, help_text: str, binding: dict[str, Any]
) -> None:
    index = options.index(value) if value in options else None
    st.selectbox(label, options, index, help=help_text, placeholder="Choose a column", **binding)
