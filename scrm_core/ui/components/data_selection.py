"""The Data page's selection, a table or a dataset, which the URL keeps across a reload."""

import streamlit as st

from scrm_core.ui.components import sidebar
from scrm_core.ui.state import cache
from scrm_core.workspace.catalog import CatalogEntry

_KEY, _LAST_TABLE_KEY = "data", "last data table"


def set_data_selection(entry: CatalogEntry) -> None:
    """Make the Data page show `entry`. A table also becomes the other pages' table."""
    sidebar.set_selection(_KEY, entry.id)
    if entry.kind == "table":
        sidebar.set_selection("table", entry.id)
    st.session_state[_LAST_TABLE_KEY] = st.session_state.get("selected table")


def select_data_entry() -> CatalogEntry | None:
    """Render the selector of tables and datasets, and return its entry, or None if it is empty."""
    workspace = cache.get_workspace()
    dataset_entries = workspace.datasets.list_entries()
    entries = {
        entry.id: entry
        for entry in sorted(
            [*workspace.tables.list_entries(), *dataset_entries],
            key=lambda entry: -entry.created_at,
        )
    }
    if not entries:
        return None
    state = st.session_state
    selected_id = state.get(f"selected {_KEY}") or st.query_params.get(_KEY)
    # Another page's selector has changed the table since this page last ran.
    if state.get("selected table") != state.get(_LAST_TABLE_KEY):
        selected_id = state["selected table"]
    sidebar.set_selection(_KEY, selected_id or "")
    labels = {
        entry.id: entry.name + " (dataset)" * (entry.kind == "dataset")
        for entry in entries.values()
    }
    label = "Table or dataset" if dataset_entries else "Table"
    entry = entries[sidebar.render_selector(label, _KEY, labels, "What you added on this page.")]
    set_data_selection(entry)
    if st.query_params.get(_KEY) != entry.id:
        st.query_params[_KEY] = entry.id
    return entry
