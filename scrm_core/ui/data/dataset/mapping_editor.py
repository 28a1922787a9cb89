"""The editor of each source's table, and of its columns' fields and units."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import fields, replace
from typing import Any

import pandas as pd
import streamlit as st

from scrm_core.erp.mapping import SourceMapping, split_table_prefix
from scrm_core.erp.options import DatasetOptions
from scrm_core.errors import QuestionError
from scrm_core.formatting import format_count
from scrm_core.schema.fields import FIELDS, UNUSED, TableName
from scrm_core.tables.normalization import normalize_label
from scrm_core.ui.components.display import escape_markdown, render_section
from scrm_core.ui.data.dataset.drafts import report_rejection

TABLE_LABELS: dict[TableName, str] = {
    "items": "Items",
    "stock": "Stock",
    "sales": "Sales",
    "purchase_orders": "Purchase orders",
}
_FIELD_LABELS = {field: field.replace("_", " ").capitalize() for field in FIELDS} | {
    "lead_time_days": "Lead time",
    "unit": "Unit of measure",
    "unit_price": "Selling price",
    "order_id": "Order number",
    UNUSED: "Not used",
}
_FIELDS_BY_LABEL = {label: field for field, label in _FIELD_LABELS.items()}
_ANSWER_LABELS = {
    "duplicates": "Repeated lines",
    "issues": "Sign of demand",
    "past_orders": "Past-due orders",
    "stock_sources": "Stock in several files",
    "decimal": "Decimal mark",
    "dates": "Dates",
    "short_rows": "Rows with too few cells",
}
_VALUE_LABELS: dict[str, Mapping[Any, str]] = {"meanings": _FIELD_LABELS, "tables": TABLE_LABELS}
_TYPES_WITH_UNIT = ("duration", "rate", "money")
_MAX_EXPANDED_SOURCES, _MAX_VISIBLE_ROWS = 6, 25
_EDIT_COUNT_KEY = "mapping edit count"


def render_mapping_editor(
    mappings: Sequence[SourceMapping],
    options: DatasetOptions,
    on_change: Callable[[DatasetOptions], None],
    render_source_actions: Callable[[SourceMapping, str], None],
) -> None:
    """Render one editor per source, and the answers so far. Rerun the page after a change.

    Args:
        mappings: How each source was read.
        options: The options that gave `mappings`.
        on_change: Called with the changed options.
        render_source_actions: Renders a source's buttons, given its mapping and a key prefix.
    """
    st.caption("Check how each column was read. Double-click a field or a unit to change it.")
    changes = [_render_answers(options)]
    edit_count = st.session_state.get(_EDIT_COUNT_KEY, 0)
    for index, mapping in enumerate(mappings):
        key = f"source {index} {mapping.name}"
        label = (
            f"**{TABLE_LABELS[mapping.table]}**: {escape_markdown(mapping.name)}, "
            f"{format_count(mapping.row_count, 'row')}"
        )
        expander = st.expander(label, index < _MAX_EXPANDED_SOURCES, key=key, on_change="rerun")
        if expander.open:
            with expander:
                changes.append(_render_columns(mapping, options, f"{key} columns {edit_count}"))
                with st.container(horizontal=True, vertical_alignment="bottom"):
                    changes.append(_render_table(mapping, options, f"{key} table {edit_count}"))
                    render_source_actions(mapping, key)
    if changed_options := next(filter(None, changes), None):
        # New keys reset the widgets, which would otherwise keep showing a change that fails.
        st.session_state[_EDIT_COUNT_KEY] = edit_count + 1
        if changed_options != options:
            on_change(changed_options)
        st.rerun()


def assign_field(
    options: DatasetOptions, mapping: SourceMapping, header: str, field: str
) -> DatasetOptions:
    """Return `options` with the column `header` of the source `mapping` assigned to `field`.

    This replaces earlier answers for that column, and those that gave `field` to another column.
    """
    headers = [*(column.column for column in mapping.columns), *mapping.unused_columns]
    meanings = {
        key: meaning
        for key, meaning in options.meanings.items()
        if not (meaning == field != UNUSED and _is_column_key(key, mapping.table, headers))
    }
    units = {
        key: unit
        for key, unit in options.units.items()
        if not _is_column_key(key, mapping.table, [header])
    }
    key = f"{mapping.table}:{header}"
    meanings.pop(key, None)  # The last key for a column takes precedence.
    return replace(options, meanings=meanings | {key: field}, units=units)


def apply_edits(
    options: DatasetOptions, mapping: SourceMapping, row: Mapping[str, Any], edits: dict[str, Any]
) -> DatasetOptions:
    """Return `options` with the `edits` to the cells "Field" and "Unit" of an editor's `row`.

    Raises:
        QuestionError: The row is a range of periods, or a unit is given to a field that has none.
    """
    header, field = row["Column"], _FIELDS_BY_LABEL[edits.get("Field", row["Field"])]
    if " … " in header:
        raise QuestionError(f"The periods {header} are read from their headers. Edit the file.")
    if "Field" in edits:
        options = assign_field(options, mapping, header, field)
    if "Unit" not in edits:
        return options
    unit = (edits["Unit"] or "").strip()
    if unit and (field == UNUSED or FIELDS[field].type not in _TYPES_WITH_UNIT):
        raise QuestionError(f"Only a duration, a rate or a price takes a unit, and not {header}.")
    units = {
        key: value
        for key, value in options.units.items()
        if not _is_column_key(key, mapping.table, [header])
    }
    return replace(options, units=units | ({f"{mapping.table}:{header}": unit} if unit else {}))


def list_answers(options: DatasetOptions) -> dict[str, DatasetOptions]:
    """Return each answer's description, with `options` as they would be without it."""
    answers = {}
    for option in fields(options):
        value, changes = getattr(options, option.name), dict[str, Any]()
        if isinstance(value, dict):
            labels = _VALUE_LABELS.get(option.name, {})
            for key, entry in value.items():
                table, name = split_table_prefix(key)
                subject = f"{name} in {TABLE_LABELS[table]}" if table else key
                changes[f"{subject}: {labels.get(entry, entry)}"] = {
                    other_key: value[other_key] for other_key in value if other_key != key
                }
        elif isinstance(value, str):
            changes[f"{_ANSWER_LABELS.get(option.name, option.name)}: {value}"] = None
        for description, remainder in changes.items():
            answers[description] = replace(options, **{option.name: remainder})
    return answers


def _is_column_key(key: str, table: TableName, headers: Sequence[str]) -> bool:
    key_table, key_header = split_table_prefix(key)
    return key_table in (None, table) and normalize_label(key_header) in map(
        normalize_label, headers
    )


def _render_answers(options: DatasetOptions) -> DatasetOptions | None:
    if not (answers := list_answers(options)):
        return None
    with st.container(horizontal=True, vertical_alignment="center"):
        with st.container(width="content"):
            render_section("Your answers")
        clicked_options = [
            remaining_options
            for description, remaining_options in answers.items()
            if st.button(
                escape_markdown(description),
                key=f"take back {description}",
                icon=":material/undo:",
                help="Take this answer back.",
            )
        ]
    return next(iter(clicked_options), None)


def _render_table(
    mapping: SourceMapping, options: DatasetOptions, key: str
) -> DatasetOptions | None:
    table = st.selectbox(
        "Read as",
        list(TABLE_LABELS),
        list(TABLE_LABELS).index(mapping.table),
        format_func=TABLE_LABELS.__getitem__,
        key=f"{key} {mapping.table}",
        help="The table that this source holds.",
        width=200,
    )
    if table == mapping.table:
        return None
    return replace(options, tables=options.tables | {mapping.name: table})


def _render_columns(
    mapping: SourceMapping, options: DatasetOptions, key: str
) -> DatasetOptions | None:
    rows = [
        (_FIELD_LABELS[column.field], column.column, column.unit, " | ".join(column.samples))
        for column in mapping.columns
    ]
    rows += [
        (_FIELD_LABELS[UNUSED], header, "", " | ".join(mapping.get_samples(header)))
        for header in mapping.unused_columns
    ]
    frame = pd.DataFrame(rows, columns=["Field", "Column", "Unit", "Samples"])
    # An edit is identified by its row index, and another session may have reordered the rows.
    key = f"{key} {hash(tuple(rows))}"
    # Beside periods, the other columns have the fields of the stock table.
    table = "stock" if frame["Column"].str.contains(" … ").any() else mapping.table
    field_labels = {_FIELD_LABELS[name] for name in FIELDS if table in FIELDS[name].tables}
    field_labels = (field_labels | set(frame["Field"])) - {_FIELD_LABELS[UNUSED]}
    st.data_editor(
        frame,
        key=key,
        disabled=["Column", "Samples"],
        hide_index=True,
        row_height=28,
        height="content" if len(frame) <= _MAX_VISIBLE_ROWS else 720,
        column_config={
            "Field": st.column_config.SelectboxColumn(
                options=[_FIELD_LABELS[UNUSED], *sorted(field_labels)], required=True, width=140
            ),
            "Column": st.column_config.TextColumn(width=170),
            "Samples": st.column_config.TextColumn(width=380),
            "Unit": st.column_config.TextColumn(
                width=120,
                help="Of a lead time: days, working days or weeks. Of demand: its period, such as "
                '3 months. Of a price: a currency, or "per 100".',
            ),
        },
    )
    for note in mapping.notes:
        st.caption(escape_markdown(note))
    changed_options = options
    try:
        for row_index, edits in st.session_state[key]["edited_rows"].items():
            row = {str(name): cell for name, cell in frame.iloc[row_index].items()}
            changed_options = apply_edits(changed_options, mapping, row, edits)
    except QuestionError as error:
        report_rejection(error)
        return options
    return None if changed_options == options else changed_options
