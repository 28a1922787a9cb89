"""Access to the session's workspace, and the caches that all sessions share."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import streamlit as st
from filelock import FileLock

from scrm_core.decisions.order_plan import PlanSettings
from scrm_core.decisions.policy import Policy
from scrm_core.decisions.scenarios import Scenario
from scrm_core.errors import WorkspaceError
from scrm_core.forecasting.sales_lines import suggest_choices
from scrm_core.forecasting.series import SeriesChoices
from scrm_core.questions.asking import ask, resolve_column_usage
from scrm_core.questions.question import Choices, Role
from scrm_core.runs.comparison import Comparison, compare
from scrm_core.runs.creation import create_run
from scrm_core.runs.run import Run, TrainedModel
from scrm_core.schema.meanings import Meaning
from scrm_core.tables.profile import ColumnProfile, find_correlated_pairs, profile_columns
from scrm_core.tables.reading import read_table
from scrm_core.tables.table import ReadOptions, Table
from scrm_core.ui.server.authentication import VISITOR_COOKIE
from scrm_core.ui.state import preload
from scrm_core.workspace.catalog import CatalogEntry
from scrm_core.workspace.demos import train_demo
from scrm_core.workspace.serialization import to_json
from scrm_core.workspace.server_settings import read_server_settings
from scrm_core.workspace.workshop import MAX_VISITORS, Workshop
from scrm_core.workspace.workspace import Workspace, get_default_workspace_directory


@dataclass(frozen=True, eq=False)
class StoredRun:
    """A loaded run with its catalog entry.

    Attributes:
        entry: The run's catalog entry.
        run: The run, with its models.
        version: The cache key: the ids of the run and its models.
    """

    entry: CatalogEntry
    run: Run
    version: tuple[str, ...]


HASH_FUNCTIONS: dict[Any, Any] = {
    CatalogEntry: lambda entry: entry.cache_key,
    StoredRun: lambda stored_run: stored_run.version,
    # Streamlit would hash only a sample of a large array.
    np.ndarray: lambda array: array.tobytes(),
    **dict.fromkeys([Choices, Policy, Scenario, PlanSettings], to_json),
}
_WORKSHOP_SIZE_FACTOR = 8


def cached[**P, R](
    max_entries: int,
    spinner_text: str | None = None,
    hash_functions: dict[Any, Any] = HASH_FUNCTIONS,
) -> Callable[[Callable[P, R]], Callable[P, R]]:
    """Return a decorator that caches a function's results for all sessions.

    The result must depend on the arguments alone. Visitors share the demos' ids, and an entry's key
    covers its files but not its choices or records, so the caller reads those and passes them in.
    `tests/ui/test_cache_keys.py` enforces this.

    Args:
        max_entries: The cache size, which is multiplied in workshop mode.
        spinner_text: The text shown on a cache miss. None shows no spinner.
        hash_functions: Functions by argument type that return the value to hash.
    """
    max_entries *= _WORKSHOP_SIZE_FACTOR if read_server_settings().is_workshop else 1
    return st.cache_resource(
        max_entries=max_entries, show_spinner=spinner_text or False, hash_funcs=hash_functions
    )


def get_workspace() -> Workspace:
    """Return the server's workspace, or the current visitor's in workshop mode.

    Raises:
        WorkspaceError: If the visitor cookie is missing in workshop mode.
    """
    if not read_server_settings().is_workshop:
        return _open_workspace(get_default_workspace_directory())
    if not (visitor_id := st.context.cookies.get(VISITOR_COOKIE)):
        raise WorkspaceError("A cookie tells which work is yours. Allow cookies here, and reload.")
    return _open_visitor_workspace(get_default_workspace_directory(), visitor_id)


@cached(1)
def _open_workspace(workspace_directory: Path) -> Workspace:
    return Workspace(workspace_directory)


@st.cache_resource(max_entries=MAX_VISITORS, ttl="1h", show_spinner=False)
def _open_visitor_workspace(workspace_directory: Path, visitor_id: str) -> Workspace:
    """Open a visitor's workspace.

    The cache's TTL makes an active visitor reopen it, which keeps it from being deleted as idle.
    """
    return Workshop(workspace_directory).open_workspace(visitor_id)


def ensure_demo() -> None:
    """Train the stock demo if there is no run, unless in workshop mode.

    This gives the first page content on a new installation.
    """
    if get_workspace().runs.list_entries() or read_server_settings().is_workshop:
        return
    with (
        st.spinner("Simulating a distributor and training a first model on it…"),
        FileLock(get_workspace().home / "demo.lock"),
    ):
        if not get_workspace().runs.list_entries():
            preload.import_modules("lightgbm")
            train_demo(get_workspace(), "stock")


@cached(3, "Opening the table…")
def load_table(entry: CatalogEntry) -> Table:
    """Return the stored table `entry`."""
    return get_workspace().tables.open(entry)


@cached(2, "Reading the sheet…")
def load_sheet(entry: CatalogEntry, sheet_name: str) -> Table:
    """Parse the sheet `sheet_name` of the source file of the table `entry`."""
    source = get_workspace().tables.get_source_path(entry)
    options = get_workspace().tables.get_read_options(entry)
    assert source
    sheet_options = ReadOptions(sheet=sheet_name, decimal=options.decimal, dates=options.dates)
    return read_table(source, sheet_options, name=sheet_name)


@cached(8, "Looking at each column…")
def get_column_profiles(entry: CatalogEntry) -> list[ColumnProfile]:
    """Return the profile of each column of the table `entry`."""
    return profile_columns(load_table(entry))


@cached(8, "Comparing columns…")
def get_correlated_pairs(entry: CatalogEntry) -> pd.DataFrame:
    """Return the strongly correlated column pairs of the table `entry`."""
    return find_correlated_pairs(load_table(entry))


@cached(3)
def get_column_uses(
    entry: CatalogEntry, choices: Choices
) -> tuple[dict[str, Role], dict[str, str], dict[str, Meaning]]:
    """Return the roles, exclusion reasons and meanings of the table `entry`, each by column."""
    return resolve_column_usage(load_table(entry), choices)


@cached(8)
def suggest_series_choices(entry: CatalogEntry) -> SeriesChoices | None:
    """Return the inferred series choices of the table `entry`, or None if it is not sales data."""
    return suggest_choices(load_table(entry), get_workspace().tables.get_read_options(entry))


@cached(3, "Checking for leaks…")
def build_draft_run(
    entry: CatalogEntry, choices: Choices, seed: int, test_entry: CatalogEntry | None
) -> Run:
    """Return the untrained, unsaved run that `choices` define on the table `entry`.

    The test rows are the table `test_entry`, or a split of `entry` if it is None.

    Raises:
        QuestionError: If `choices` do not define a valid question.
    """
    tables, table = get_workspace().tables, load_table(entry)
    test_table = tables.read_with_rules(test_entry, table.rules) if test_entry else None
    return create_run(table, ask(table, choices, seed=seed), test=test_table, seed=seed)


def load_run(entry: CatalogEntry) -> StoredRun:
    """Return the run `entry` with all its current models."""
    model_entries = tuple(get_workspace().runs.list_model_entries(entry))
    return StoredRun(
        entry,
        _load_run_with_models(entry, model_entries),
        (entry.id, *(model_entry.id for model_entry in model_entries)),
    )


@cached(3, "Opening the run…")
def _load_run_with_models(entry: CatalogEntry, model_entries: tuple[CatalogEntry, ...]) -> Run:
    return replace(
        load_run_without_models(entry),
        models={model_entry.name: load_model(entry, model_entry) for model_entry in model_entries},
    )


@cached(3)
def load_run_without_models(entry: CatalogEntry) -> Run:
    """Return the run `entry` with no models."""
    return get_workspace().runs.open_without_models(entry)


@cached(40)
def load_model(run_entry: CatalogEntry, model_entry: CatalogEntry) -> TrainedModel:
    """Return a stored model, and start loading its estimators in the background."""
    trained_model = get_workspace().runs.open_model(
        model_entry, load_run_without_models(run_entry).encoder, rebuild_on_error=False
    )
    preload.run_in_background(partial(_load_estimators, trained_model))
    return trained_model


def _load_estimators(trained_model: TrainedModel) -> None:
    preload.import_recipe_modules(trained_model.metadata.recipe)
    trained_model.load_final_model()
    trained_model.load_tested_model()


@cached(3, "Measuring the models…")
def get_comparison(stored_run: StoredRun) -> Comparison:
    """Return the comparison of the models and baselines of `stored_run`."""
    return compare(stored_run.run)


def clear_caches() -> None:
    """Clear every cache, so that deleted data leaves memory. Does nothing in workshop mode."""
    if not read_server_settings().is_workshop:  # In a workshop it would slow down every visitor.
        st.cache_resource.clear()
