"""The Data page's shortcuts from a table to a worklist, training or a forecast."""

from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import streamlit as st

from scrm_core.decisions.inventory_worklist import has_stock_columns
from scrm_core.decisions.worklist import check_inputs
from scrm_core.errors import QuestionError, WorkspaceError
from scrm_core.models.recipe import make_recipe
from scrm_core.questions.outcomes import has_outcomes
from scrm_core.questions.question import Choices, Question
from scrm_core.questions.target_inference import is_likely_target
from scrm_core.tables.headers import match_names
from scrm_core.ui.components import sidebar
from scrm_core.ui.components.display import display_errors_inline, escape_markdown
from scrm_core.ui.state import cache
from scrm_core.ui.state.run_handle import get_run_handle
from scrm_core.workspace.catalog import CatalogEntry
from scrm_core.workspace.jobs.tasks import TrainTask


@dataclass(frozen=True)
class TablePair:
    """Two tables with the same features: one to train on and one to score.

    Attributes:
        training_entry: The table that has the target.
        scoring_entry: The table to score.
        is_unambiguous: Whether the scoring table lacks the target, and so cannot be trained on.
    """

    training_entry: CatalogEntry
    scoring_entry: CatalogEntry
    is_unambiguous: bool


def find_table_pair(entry: CatalogEntry) -> TablePair | None:
    """Return the pair that `entry` forms with a similar table, on either side, or None."""
    tables = cache.get_workspace().tables
    # Another table that fails to load must not break this table's page.
    with suppress(WorkspaceError):
        if similar_entries := tables.find_similar(entry):
            # The training table includes the target, so it has the most columns.
            widest_entry = max(similar_entries, key=lambda candidate: candidate.metadata["columns"])
            scoring_pair = _build_table_pair(widest_entry, tables.get_choices(widest_entry), entry)
            if scoring_pair and scoring_pair.is_unambiguous:
                return scoring_pair
            training_pair = _build_table_pair(entry, tables.get_choices(entry), similar_entries[0])
            return training_pair if training_pair and training_pair.is_unambiguous else scoring_pair
    return None


def matches_training_table(headers: list[str]) -> bool:
    """Return whether `headers` are the inputs of a stored training table, without its target."""
    tables = cache.get_workspace().tables
    for entry in tables.list_entries():
        if not len(headers) / 2 < entry.metadata["columns"] < 2 * len(headers):
            continue
        with suppress(WorkspaceError, QuestionError):
            table = cache.load_table(entry)
            shared_names = match_names(list(table.rules), headers)
            if table.simulated or 2 * len(shared_names) <= len(table.rules):
                continue
            question = cache.build_draft_run(entry, tables.get_choices(entry), 0, None).question
            target = question.choices.target
            if target and target not in shared_names and set(question.inputs) <= set(shared_names):
                return True
    return False


@cache.cached(8, "Comparing it with your other tables…")
def _build_table_pair(
    training_entry: CatalogEntry, choices: Choices, scoring_entry: CatalogEntry
) -> TablePair | None:
    scoring_table = cache.load_table(scoring_entry)
    if scoring_table.simulated or cache.load_table(training_entry).simulated:
        return None
    try:
        question = cache.build_draft_run(training_entry, choices, 0, None).question
    except QuestionError:
        return None
    has_all_features = len(match_names(question.inputs, scoring_table.rules)) == len(
        question.inputs
    )
    return (
        TablePair(training_entry, scoring_entry, not has_outcomes(scoring_table, question))
        if has_all_features
        else None
    )


def render_shortcuts(
    entry: CatalogEntry, choices: Choices, question: Question | None, table_pair: TablePair | None
) -> None:
    """Render a button for each next step that applies to `entry`, the most likely first.

    Args:
        entry: The selected table.
        choices: Its stored choices.
        question: The question built from `choices`, or None if there is none.
        table_pair: The result of `find_table_pair`.
    """
    shortcuts: list[tuple[str, str, str, Any]] = []
    if question and not (table_pair and table_pair.is_unambiguous):
        help_text = "Learn from this table with the default model, and open the worklist."
        shortcuts.append(
            (
                "Find what is at risk",
                "checklist",
                help_text,
                lambda: _train_and_open_worklist(entry, None),
            )
        )
    if table_pair:
        label = (
            f"Find what is at risk in {table_pair.scoring_entry.name}, "
            f"learning from {table_pair.training_entry.name}"
        )
        help_text = "The two have the same inputs. This trains the default model if it has to."
        shortcuts.append(
            (
                label,
                "checklist",
                help_text,
                lambda: _train_and_open_worklist(
                    table_pair.training_entry, table_pair.scoring_entry
                ),
            )
        )
    if question:
        help_text = "Train other models, or change their settings."
        shortcuts.append(
            ("Choose models", "tune", help_text, lambda: st.switch_page("pages/train.py"))
        )
    table = cache.load_table(entry)
    if has_stock_columns(
        table, question.meanings if question else cache.get_column_uses(entry, choices)[2]
    ):
        help_text = (
            "No history needed: what runs out before an order could arrive, and what to order."
        )
        # A stock table often has a boolean column that only resembles a target.
        inferred_target = question and not choices.target and question.choices.target
        is_target_uncertain = (
            inferred_target and not table_pair and not is_likely_target(table, inferred_target)
        )
        label = "List what to order, from stock alone"
        shortcuts.insert(
            0 if is_target_uncertain else len(shortcuts),
            (label, "calculate", help_text, lambda: open_inventory_worklist(entry)),
        )
    with display_errors_inline():
        if not question and not table_pair and cache.suggest_series_choices(entry):
            help_text = "It has dates and quantities, so it may be a history of sales."
            shortcuts.append(
                (
                    "Forecast its demand",
                    "trending_up",
                    help_text,
                    lambda: st.switch_page("pages/demand.py"),
                )
            )
    for index, (label, icon, help_text, on_click) in enumerate(shortcuts):
        button_type: Any = "secondary" if index else "primary"
        if st.button(
            escape_markdown(label), type=button_type, icon=f":material/{icon}:", help=help_text
        ):
            with display_errors_inline():
                on_click()


def _train_and_open_worklist(
    training_entry: CatalogEntry, scoring_entry: CatalogEntry | None
) -> None:
    workspace, run_handle = cache.get_workspace(), get_run_handle(training_entry)
    with st.spinner("Preparing the rows…"):
        run_entry = run_handle.get_or_create_entry()
        if not run_handle.run.models and not any(
            job.is_active for job in workspace.jobs.list_for_owner(run_entry)
        ):
            workspace.jobs.submit(run_entry, TrainTask((make_recipe(),)))
        record_store = workspace.get_record_store(run_entry)
        if scoring_entry and not any(
            file_entry.name == scoring_entry.name
            and file_entry.created_at > scoring_entry.created_at
            for file_entry in record_store.scoring_files.list_entries()
        ):
            scoring_table = workspace.tables.read_with_rules(
                scoring_entry, run_handle.run.table.rules
            )
            check_inputs(run_handle.run, scoring_table)
            sidebar.set_selection(
                f"rows {run_entry.id}", record_store.scoring_files.add(scoring_table).id
            )
    sidebar.set_selection("run", run_entry.id)
    st.switch_page("pages/worklist.py")


def open_inventory_worklist(entry: CatalogEntry) -> None:
    """Switch to the worklist of the stock table `entry`."""
    cache.get_workspace().tables.enable_worklist(entry)
    sidebar.set_selection("run", entry.id)
    st.switch_page("pages/worklist.py")
