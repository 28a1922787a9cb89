"""The Workspace page: open, rename or delete stored datasets, runs, scoring files and tables."""

from datetime import datetime

import streamlit as st

from scrm_core.formatting import format_count, format_list
from scrm_core.ui.components import sidebar
from scrm_core.ui.components.data_selection import set_data_selection
from scrm_core.ui.components.display import (
    display_errors_inline,
    escape_markdown,
    render_heading,
    render_section,
)
from scrm_core.ui.state import cache
from scrm_core.workspace.catalog import CatalogEntry
from scrm_core.workspace.dependents import describe_dependents
from scrm_core.workspace.server_settings import read_server_settings
from scrm_core.workspace.workshop import RETENTION_HOURS

workspace = cache.get_workspace()
run_entries, table_entries = workspace.runs.list_entries(), workspace.tables.list_entries()
dataset_entries = workspace.datasets.list_entries()
counts = [format_count(len(dataset_entries), "dataset")] if dataset_entries else []
counts += [format_count(len(run_entries), "run"), format_count(len(table_entries), "table")]
render_heading("Workspace", f"{format_list(counts)} are stored.")
if read_server_settings().is_workshop:
    st.caption(
        f"Only this browser sees them. They are kept for {RETENTION_HOURS} hours after your last "
        f"visit."
    )
elif read_server_settings().is_shared:
    st.caption("Everybody who has the password sees them.")
else:
    st.caption(escape_markdown(f"They are in {workspace.home}. Copy that folder to back them up."))


@st.dialog("Rename")
def render_rename_dialog(entry: CatalogEntry) -> None:
    """Open a dialog that renames `entry`."""
    with st.form("rename", border=False):
        name = st.text_input("New name", entry.name, help="Commands use this name too.")
        if not st.form_submit_button("Save", type="primary", help="Keep the new name."):
            return
    with display_errors_inline():
        workspace.rename_entry(entry, name)
        st.rerun()


@st.dialog("Delete")
def render_delete_dialog(entry: CatalogEntry) -> None:
    """Open a dialog that lists the dependents of `entry` and deletes it on confirmation."""
    st.markdown(escape_markdown(f"Delete {entry.name}? This cannot be undone."))
    st.markdown(
        "\n".join(
            f"- {escape_markdown(description)}"
            for description in describe_dependents(workspace, entry)
        )
    )
    if st.button("Delete for good", type="primary", help="It cannot be brought back."):
        workspace.delete_entry(entry)
        cache.clear_caches()
        st.rerun()


def render_entry_card(entry: CatalogEntry, details: str) -> bool:
    """Render `entry` with `details` and its buttons, and return whether Open was clicked."""
    with st.container(border=True, horizontal=True, vertical_alignment="center"):
        created_text = datetime.fromtimestamp(entry.created_at).strftime("%Y-%m-%d %H:%M")
        st.markdown(
            f"**{escape_markdown(entry.name)}**  \n{escape_markdown(f'{details}; {created_text}')}",
            width="stretch",
        )
        is_open_clicked = st.button(
            "Open", key=f"open {entry.id}", help="Make it the one that the pages show."
        )
        if st.button("Rename", key=f"rename {entry.id}", help="Give it another name."):
            render_rename_dialog(entry)
        if st.button("Delete", key=f"delete {entry.id}", help="You are asked once more first."):
            render_delete_dialog(entry)
    return is_open_clicked


if dataset_entries:
    render_section("Datasets")
for dataset_entry in dataset_entries:
    metadata = dataset_entry.metadata
    details = (
        f"{format_count(metadata['rows'], 'item-location')} as of {metadata['as_of']}, "
        f"{format_count(metadata['version'], 'version')}"
    )
    if render_entry_card(dataset_entry, details):
        set_data_selection(dataset_entry)
        st.switch_page("pages/data.py")

render_section("Runs")
for run_entry in run_entries:
    model_names = (
        format_list(model.name for model in workspace.runs.list_model_entries(run_entry))
        or "no model yet"
    )
    details = f"Predicts {run_entry.metadata['outcome']} with {model_names}"
    if render_entry_card(run_entry, details):
        sidebar.set_selection("run", run_entry.id)
        st.switch_page("pages/summary.py")
    for file_entry in workspace.get_record_store(run_entry).scoring_files.list_entries():
        if render_entry_card(
            file_entry,
            f"{format_count(file_entry.metadata['rows'], 'row')} scored by {run_entry.name}",
        ):
            sidebar.set_selection("run", run_entry.id)
            sidebar.set_selection(f"rows {run_entry.id}", file_entry.id)
            st.switch_page("pages/summary.py")

render_section("Tables")
for table_entry in table_entries:
    details = (
        f"{format_count(table_entry.metadata['rows'], 'row')}, "
        f"{format_count(table_entry.metadata['columns'], 'column')}"
    )
    if render_entry_card(table_entry, details):
        set_data_selection(table_entry)
        st.switch_page("pages/data.py")
st.page_link("pages/data.py", label="Add a table", icon=":material/add:")
