"""The sidebar's selectors, whose selections persist across pages."""

from collections.abc import Mapping

import streamlit as st

from scrm_core.decisions.open_rows import select_run_rows
from scrm_core.runs.run import Run
from scrm_core.ui.components import job_progress
from scrm_core.ui.components.display import render_empty_state, render_heading
from scrm_core.ui.state import cache, worklists
from scrm_core.ui.state.cache import StoredRun
from scrm_core.ui.state.worklists import ActionListContext, WorklistContext
from scrm_core.workspace.catalog import CatalogEntry
from scrm_core.workspace.jobs.tasks import TrainTask
from scrm_core.workspace.records.scoring_files import OPEN_ROWS, TEST_ROWS


def set_selection(key: str, value: str) -> None:
    """Set the selector `key` to `value`, as after an upload."""
    st.session_state[f"selected {key}"] = value


def render_selector(label: str, key: str, options: Mapping[str, str], help_text: str) -> str:
    """Render a sidebar select box and return the selected value.

    Args:
        label: The widget's label.
        key: The widget key, under which the selection persists.
        options: Display labels by value; not empty. The first value is the default.
        help_text: The tooltip.
    """
    selected = st.session_state.get(f"selected {key}")
    st.session_state[key] = selected if selected in options else next(iter(options))
    return st.sidebar.selectbox(
        label,
        list(options),
        format_func=options.__getitem__,
        key=key,
        help=help_text,
        on_change=lambda: set_selection(key, st.session_state[key]),
    )


def select_table() -> CatalogEntry | None:
    """Render the table selector and return its entry, or None if there are no tables."""
    entries = {entry.id: entry for entry in cache.get_workspace().tables.list_entries()}
    if not entries:
        return None
    options = {entry_id: entry.name for entry_id, entry in entries.items()}
    return entries[
        render_selector("Table", "table", options, "A table that you added on the Data page.")
    ]


def select_trained_run(page_title: str) -> StoredRun:
    """Render the run selector and return its run.

    If there is no run, or it has no model, render `page_title` and stop the script.
    """
    return _open_trained_run(_select_owner(page_title, []), page_title)


def select_worklist(page_title: str) -> WorklistContext:
    """Render the run, rows, model and class selectors and return their worklist.

    Stops the script under the same conditions as `select_trained_run`.
    """
    return _select_worklist_context(select_trained_run(page_title))


def select_action_list(page_title: str) -> ActionListContext:
    """Render the selectors and return a run's worklist, or a stock table's action list.

    A run gives a `WorklistContext`. If there is nothing to select, or the run has no model, render
    `page_title` and stop the script.
    """
    owner = _select_owner(page_title, cache.get_workspace().tables.list_entries_with_worklist())
    if owner.kind == "run":
        return _select_worklist_context(_open_trained_run(owner, page_title))
    source = _select_source(owner, {owner.id: owner.name})
    return worklists.build_inventory_context(
        owner, source if isinstance(source, CatalogEntry) else None
    )


def _select_owner(page_title: str, table_entries: list[CatalogEntry]) -> CatalogEntry:
    runs = cache.get_workspace().runs
    run_entries = sorted(runs.list_entries(), key=lambda entry: not runs.list_model_entries(entry))
    entries = {entry.id: entry for entry in [*run_entries, *table_entries]}
    if not entries:
        render_heading(page_title)
        render_empty_state(
            "There is no run yet. Add a table or a demo, then train.", "Go to Data", "data"
        )
    options = {
        entry_id: entry.name + " (stock alone)" * (entry.kind == "table")
        for entry_id, entry in entries.items()
    }
    return entries[
        render_selector("Run", "run", options, "A question about one table, and its models.")
    ]


def _open_trained_run(entry: CatalogEntry, page_title: str) -> StoredRun:
    stored_run = cache.load_run(entry)
    if not stored_run.run.models:
        render_heading(page_title, run=stored_run.run)
        if job_progress.render_jobs(
            entry, lambda task: isinstance(task, TrainTask), show_loss_curve=False
        ):
            st.caption("This page fills in as soon as the first model is ready.")
            st.stop()
        render_empty_state("This run has no model yet.", "Go to Train", "train")
    return stored_run


def select_model(stored_run: StoredRun) -> str:
    """Render the model selector for `stored_run` and return the model's name."""
    default_model, ranking = stored_run.run.default_model_name, stored_run.run.ranking
    options = {name: name for name in (default_model, *ranking)}
    if len(options) > 1:
        options[ranking[0]] += " (best)"
    help_text = (
        "Compare shows how they differ. For stock, the first is the best of those under which "
        "more stock never adds risk."
    )
    return render_selector("Model", f"model {stored_run.entry.id}", options, help_text)


def select_class(stored_run: StoredRun) -> str:
    """Return the class whose risk is shown, rendering a selector if there are more than two."""
    question = stored_run.run.question
    if stored_run.run.has_two_classes:
        return question.positive
    options = {name: name for name in (question.positive, *question.classes)}
    help_text = "Risks and reasons are those of this class."
    return render_selector("Class to watch", f"class {stored_run.entry.id}", options, help_text)


def _select_worklist_context(stored_run: StoredRun) -> WorklistContext:
    source = _select_source(stored_run.entry, _get_run_sources(stored_run.run))
    return worklists.build_worklist_context(
        stored_run, select_model(stored_run), source, select_class(stored_run)
    )


def _select_source(owner: CatalogEntry, base_options: dict[str, str]) -> CatalogEntry | str:
    file_entries = {
        entry.id: entry
        for entry in cache.get_workspace().get_record_store(owner).scoring_files.list_entries()
    }
    options = {entry_id: entry.name for entry_id, entry in file_entries.items()} | base_options
    help_text = "A file that you added, the rows with no outcome yet, or the rows kept for testing."
    source_id = render_selector("Rows", f"rows {owner.id}", options, help_text)
    return file_entries.get(source_id, source_id)


def _get_run_sources(run: Run) -> dict[str, str]:
    unlabeled_count = len(select_run_rows(run).indices)
    unlabeled_option = (
        {OPEN_ROWS: f"No outcome yet ({unlabeled_count:,})"} if unlabeled_count else {}
    )
    return unlabeled_option | {TEST_ROWS: f"Test rows ({len(run.split.test):,})"}
