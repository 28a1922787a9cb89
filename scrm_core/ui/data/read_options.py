"""A stored table's parse warnings, and parsing it again with other options."""

from dataclasses import replace
from typing import get_args

import streamlit as st

from scrm_core.errors import AmbiguousError
from scrm_core.tables.table import DateOrder, ReadOptions, Table
from scrm_core.ui.components import sidebar
from scrm_core.ui.components.display import (
    display_errors_inline,
    render_parse_warnings,
    render_section,
)
from scrm_core.ui.components.upload import render_ambiguity_prompt, render_read_options_form
from scrm_core.ui.state import cache
from scrm_core.workspace.catalog import CatalogEntry
from scrm_core.workspace.merging import merge_change


def render_read_options(entry: CatalogEntry) -> None:
    """Render the parse warnings of the table `entry`, and the forms that override its options."""
    table, tables = cache.load_table(entry), cache.get_workspace().tables
    render_parse_warnings(table.notes)
    if not table.notes:
        st.markdown("Nothing was skipped or converted.")
    if not tables.get_source_path(entry):
        return
    options = tables.get_read_options(entry)
    render_section("Read the file another way")
    file_options = render_read_options_form(options, table.sheets, entry.id)
    render_section("Read one column another way", "To change its kind, use the Columns tab.")
    if new_options := _render_column_form(table, options) or file_options:
        request_reload(entry, new_options)
        st.rerun()


def request_reload(entry: CatalogEntry, options: ReadOptions) -> None:
    """Schedule parsing the table `entry` with `options` on the next script run.

    The current options are stored with the request, so that only the difference is applied.
    """
    st.session_state[f"read again {entry.id}"] = (
        cache.get_workspace().tables.get_read_options(entry),
        options,
    )


def apply_pending_reload(entry: CatalogEntry) -> None:
    """Parse the table `entry` again if that was requested. On failure it stays unchanged."""
    if not (request := st.session_state.pop(f"read again {entry.id}", None)):
        return
    tables = cache.get_workspace().tables
    options = merge_change(request[0], request[1], tables.get_read_options(entry))
    with display_errors_inline("The table is as it was."):
        try:
            with st.spinner("Reading it again…"):
                sidebar.set_selection("table", tables.reread(entry, options).id)
        except AmbiguousError as error:
            resolved_options = render_ambiguity_prompt(error, options)
            request_reload(entry, resolved_options or options)
            if not resolved_options:
                return
        st.rerun()


def _render_column_form(table: Table, options: ReadOptions) -> ReadOptions | None:
    with st.container(horizontal=True, vertical_alignment="bottom"):
        column = st.selectbox("Column", list(table.rules), help="The one to change.", width=240)
        help_text = "Separate them with semicolons. Leave it empty to keep -99 or N/A as values."
        missing_values_text = st.text_input("Values that mean unknown", help=help_text, width=280)
        if st.button("Use these values", help="Read the table again with them."):
            missing_values = tuple(filter(None, map(str.strip, missing_values_text.split(";"))))
            return replace(options, missing=options.missing | {column: missing_values})
        for date_order in get_args(DateOrder) if table.get_kind(column) == "date" else ():
            if st.button(f"Read {date_order}", help="For its dates that could be either."):
                return replace(options, date_orders=options.date_orders | {column: date_order})
    return None
