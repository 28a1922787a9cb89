"""Worklists and action lists under the user's policy, cached by their inputs."""

from dataclasses import dataclass, replace
from datetime import date
from typing import Any

import pandas as pd

from scrm_core.arrays import IntArray
from scrm_core.decisions.action_list import ActionList
from scrm_core.decisions.annotations import get_latest_annotations
from scrm_core.decisions.drift import ColumnDrift, find_drifted_columns
from scrm_core.decisions.input_gaps import describe_input_gaps
from scrm_core.decisions.inventory_worklist import build_stock_action_list
from scrm_core.decisions.policy import Policy
from scrm_core.decisions.risk_factors import compute_risk_factors
from scrm_core.decisions.scenarios import Scenario, ScenarioResult, play
from scrm_core.decisions.training_statistics import TrainingStatistics
from scrm_core.decisions.worklist import Worklist
from scrm_core.explanations.local_lime import LimeExplanation
from scrm_core.explanations.local_shap import ShapExplanation
from scrm_core.questions.question import Choices
from scrm_core.reports.summary import Summary
from scrm_core.ui.state import cache, preload
from scrm_core.ui.state.cache import StoredRun
from scrm_core.workspace.catalog import CatalogEntry
from scrm_core.workspace.records.scoring_files import get_creation_date
from scrm_core.workspace.records.store import RecordStore

_MAX_SCENARIO_ROWS = 250_000


@dataclass(frozen=True, eq=False)
class ActionListContext:
    """An action list with the store of its annotations.

    Attributes:
        record_store: The records of the run or table that owns the list.
        action_list: The list, without annotations.
        file: The scoring file that was listed, or None for the owner's own data.
        source_id: Identifies the listed rows among the owner's files and row sets.
        key: The cache key, from `make_key`.
    """

    record_store: RecordStore
    action_list: ActionList
    file: CatalogEntry | None
    source_id: str
    key: str


@dataclass(frozen=True, eq=False)
class WorklistContext(ActionListContext):
    """The context of an action list that comes from a run's model.

    Attributes:
        stored_run: The run that scored the rows.
        summary: The summary of the scored rows.
    """

    stored_run: StoredRun
    summary: Summary

    @property
    def worklist(self) -> Worklist:
        """The scored rows."""
        return self.summary.worklist


_HASH_FUNCTIONS: dict[Any, Any] = cache.HASH_FUNCTIONS | {
    ActionListContext: lambda context: context.key,
    WorklistContext: lambda context: context.key,
}


def make_key(*inputs: object) -> str:
    """Return a context's key from all arguments of the cached function that built its list."""
    return repr([value.cache_key if isinstance(value, CatalogEntry) else value for value in inputs])


def apply_annotations(context: ActionListContext) -> ActionList:
    """Return the action list of `context` with its latest annotations, as of today."""
    return context.action_list.with_annotations(
        get_latest_annotations(context.record_store.annotations.list_all()),
        date.today(),
        context.source_id,
    )


def build_worklist_context(
    stored_run: StoredRun, model_name: str, source: str | CatalogEntry, class_name: str
) -> WorklistContext:
    """Score `source` under the stored policy and return its context.

    Args:
        stored_run: The run that holds the model.
        model_name: The model that scores the rows.
        source: A scoring file's entry, `OPEN_ROWS` or `TEST_ROWS`.
        class_name: The class whose probability is the risk.
    """
    record_store = cache.get_workspace().get_record_store(stored_run.entry)
    file_entry, source_id = (
        (source, source.id) if isinstance(source, CatalogEntry) else (None, source)
    )
    previous_entry = file_entry and record_store.scoring_files.find_previous(file_entry)
    policy = record_store.policy.load_or_default()
    today = date.today()
    summary = _build_summary(
        stored_run, model_name, source, previous_entry, class_name, policy, today
    )
    key = make_key(
        stored_run.version, model_name, source, previous_entry, class_name, policy, today
    )
    return WorklistContext(
        record_store,
        summary.statistics.action_list,
        file_entry,
        source_id,
        key,
        stored_run,
        summary,
    )


@cache.cached(6, "Scoring…", hash_functions=_HASH_FUNCTIONS)
def _build_summary(
    stored_run: StoredRun,
    model_name: str,
    source: str | CatalogEntry,
    previous_entry: CatalogEntry | None,
    class_name: str,
    policy: Policy,
    today: date,
) -> Summary:
    def build_worklist(source: str | CatalogEntry) -> Worklist:
        worklist = replace(_score_rows(stored_run, model_name, source, class_name), policy=policy)
        return worklist if isinstance(source, CatalogEntry) else replace(worklist, as_of=today)

    summary = Summary(
        build_worklist(source), build_worklist(previous_entry) if previous_entry else None
    )
    _ = summary.statistics.action_list  # Compute the cached property while the spinner shows.
    return summary


@cache.cached(12, hash_functions=_HASH_FUNCTIONS)
def _score_rows(
    stored_run: StoredRun, model_name: str, source: str | CatalogEntry, class_name: str
) -> Worklist:
    preload.import_recipe_modules(stored_run.run.get_model(model_name).metadata.recipe)
    worklist = (
        cache.get_workspace()
        .get_record_store(stored_run.entry)
        .scoring_files.score(stored_run.run, source, model_name, class_name)
    )
    return replace(worklist, training_statistics=_get_training_statistics(stored_run.entry))


@cache.cached(3, hash_functions=_HASH_FUNCTIONS)
def _get_training_statistics(run_entry: CatalogEntry) -> TrainingStatistics:
    return TrainingStatistics(cache.load_run_without_models(run_entry))


def build_inventory_context(
    table_entry: CatalogEntry, file_entry: CatalogEntry | None
) -> ActionListContext:
    """Return the model-free action list of `file_entry`, or of `table_entry` if it is None."""
    record_store = cache.get_workspace().get_record_store(table_entry)
    choices = cache.get_workspace().tables.get_choices(table_entry)
    previous_entry = (
        (record_store.scoring_files.find_previous(file_entry) or table_entry)
        if file_entry
        else None
    )
    source_id, policy = (file_entry or table_entry).id, record_store.policy.load_or_default()
    action_list = _build_inventory_action_list(
        table_entry, file_entry, previous_entry, choices, policy
    )
    return ActionListContext(
        record_store,
        action_list,
        file_entry,
        source_id,
        make_key(table_entry, file_entry, previous_entry, choices, policy),
    )


@cache.cached(3, "Working out the list…", hash_functions=_HASH_FUNCTIONS)
def _build_inventory_action_list(
    table_entry: CatalogEntry,
    file_entry: CatalogEntry | None,
    previous_entry: CatalogEntry | None,
    choices: Choices,
    policy: Policy,
) -> ActionList:
    record_store = cache.get_workspace().get_record_store(table_entry)

    def build_entry_list(entry: CatalogEntry) -> ActionList:
        table = (
            cache.load_table(table_entry)
            if entry.id == table_entry.id
            else record_store.scoring_files.open(entry)
        )
        return build_stock_action_list(table, choices, policy, get_creation_date(entry))

    action_list = build_entry_list(file_entry or table_entry)
    return (
        action_list.flag_new_rows(build_entry_list(previous_entry))
        if previous_entry
        else action_list
    )


@cache.cached(20, "Working out why…", hash_functions=_HASH_FUNCTIONS)
def get_reasons(context: ActionListContext, row_indices: IntArray) -> list[str]:
    """Return the reason text of each of `row_indices` in the action list."""
    return context.action_list.describe_reasons(row_indices)


@cache.cached(50, "Working out why…", hash_functions=_HASH_FUNCTIONS)
def get_local_explanations(
    context: WorklistContext, row_index: int, sample_locally: bool
) -> tuple[ShapExplanation, LimeExplanation]:
    """Return the SHAP and LIME explanations of the worklist's row `row_index`.

    LIME samples around the row if `sample_locally`, and otherwise from the whole table.
    """
    preload.import_modules("shap", "lime.lime_tabular")
    explainer = context.worklist.explainer
    row = context.worklist.get_row(row_index)
    class_index = context.worklist.class_index
    return explainer.explain_with_shap(row, class_index), explainer.explain_with_lime(
        row, class_index, sample_nearby=sample_locally
    )


@cache.cached(24, "Playing it out…", hash_functions=_HASH_FUNCTIONS)
def get_scenario_result(context: WorklistContext, scenario: Scenario) -> ScenarioResult:
    """Return the result of `scenario` on the worklist, sampled if it has too many rows."""
    return play(context.worklist, scenario, _MAX_SCENARIO_ROWS)


@cache.cached(6, hash_functions=_HASH_FUNCTIONS)
def get_drifted_columns(context: WorklistContext) -> list[ColumnDrift]:
    """Return the columns that drifted from the training data; none for the run's test rows."""
    return find_drifted_columns(context.worklist) if not context.worklist.is_test_split else []


@cache.cached(6, hash_functions=_HASH_FUNCTIONS)
def get_input_gaps(context: WorklistContext) -> list[str]:
    """Return sentences that describe the gaps in the worklist's feature values."""
    return describe_input_gaps(context.worklist.run, context.worklist.frame)


@cache.cached(3, "Counting…", hash_functions=_HASH_FUNCTIONS)
def get_risk_factors(stored_run: StoredRun, class_index: int) -> pd.DataFrame:
    """Return the risk factors of the class `class_index` in the run's training rows."""
    return compute_risk_factors(_get_training_statistics(stored_run.entry), class_index)
