"""Selection of the run to train: that of a table's current question, or an earlier one."""

import streamlit as st

from scrm_core.errors import QuestionError
from scrm_core.ui.components import sidebar
from scrm_core.ui.components.display import render_empty_state, render_heading
from scrm_core.ui.state import cache
from scrm_core.ui.state.run_handle import RunHandle, get_run_handle
from scrm_core.workspace.catalog import CatalogEntry

_CURRENT_TABLE_OPTION = ""
_MAX_SEED = 2**31 - 1


def select_run() -> RunHandle:
    """Render the table, run and split selectors and return the run to add models to.

    Stops the script if there is no table or run, or if the table has no valid question.
    """
    run_entries = {entry.id: entry for entry in cache.get_workspace().runs.list_entries()}
    table_entry = sidebar.select_table()
    options = {_CURRENT_TABLE_OPTION: "This table's question"} if table_entry else {}
    options |= {entry_id: entry.name for entry_id, entry in run_entries.items()}
    if not options:
        render_heading("Train")
        render_empty_state("There is no table to learn from yet.", "Go to Data", "data")
    help_text = "A changed question starts a new run. Or add models to an earlier run."
    selected = sidebar.render_selector(
        "Add models to", f"training run {table_entry and table_entry.id}", options, help_text
    )
    if selected in run_entries or table_entry is None:
        stored_run = cache.load_run(run_entries[selected])
        return RunHandle(stored_run.run, stored_run)

    seed, test_entry = _select_split(table_entry)
    try:
        return get_run_handle(table_entry, seed, test_entry)
    except QuestionError as error:
        render_heading("Train")
        render_empty_state(str(error), "Go to Data", "data")


def _select_split(table_entry: CatalogEntry) -> tuple[int, CatalogEntry | None]:
    other_entries = {
        entry.id: entry
        for entry in cache.get_workspace().tables.list_entries()
        if entry.id != table_entry.id
    }
    options = {_CURRENT_TABLE_OPTION: "A fifth of this table"} | {
        entry_id: entry.name for entry_id, entry in other_entries.items()
    }
    help_text = (
        "Rows that no model learns from. Another table needs the same columns and the outcome."
    )
    test_id = sidebar.render_selector("Test on", f"test {table_entry.id}", options, help_text)
    help_text = "The same seed gives the same split and the same models."
    seed = st.sidebar.number_input(
        "Seed", 0, _MAX_SEED, key="seed", persist_state="session", help=help_text
    )
    return seed, other_entries.get(test_id)
