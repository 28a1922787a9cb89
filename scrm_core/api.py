"""High-level functions that train a run, and score or explain rows with it."""

import warnings
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Literal

import pandas as pd

from scrm_core.atomic_files import check_not_an_input
from scrm_core.cluster import connect_cluster
from scrm_core.decisions.input_gaps import describe_input_gaps
from scrm_core.decisions.policy import Policy
from scrm_core.decisions.worklist import (
    Worklist,
    build_worklist,
    check_inputs,
    get_single_row,
    score_table,
)
from scrm_core.errors import ModelError
from scrm_core.explanations.local_lime import LimeExplanation
from scrm_core.explanations.local_shap import ShapExplanation
from scrm_core.models.recipe import Recipe, make_recipe
from scrm_core.models.registry import DEFAULT_MODEL
from scrm_core.questions.asking import ask
from scrm_core.questions.question import Choices
from scrm_core.reports.batch_scoring import ScoringResult, write_scores
from scrm_core.reports.predictions import build_scored_frame
from scrm_core.runs.batch_training import train_batch
from scrm_core.runs.creation import create_run
from scrm_core.runs.job_progress import ProgressCallback, ProgressTracker, ignore_progress
from scrm_core.runs.run import Run
from scrm_core.tables.chunks import iterate_chunks
from scrm_core.tables.raw_table import RawTable
from scrm_core.tables.reading import convert_raw_table, read_cells, read_table
from scrm_core.tables.table import ReadOptions, Table

TableSource = Path | str | pd.DataFrame | Table


def train(
    table: TableSource,
    choices: Choices | None = None,
    models: Sequence[str | Recipe] = (DEFAULT_MODEL,),
    *,
    test: TableSource | None = None,
    seed: int = 0,
    on_status: ProgressCallback | None = None,
    cluster: str | None = None,
) -> Run:
    """Train classifiers on a table, and evaluate each once on held-out rows.

    Args:
        table: The training data, as a path, a DataFrame or a `Table`.
        choices: The target, filters, roles and meanings. What is omitted is inferred.
        models: Model names, or recipes from `make_recipe`.
        test: Test rows. By default they are held out of `table`.
        seed: The seed of the split and of every model.
        on_status: Called with the progress after each change. If it is given, a failed model is
            reported to it and causes no warning.
        cluster: The address of a Dask scheduler. By default, models train in this process.

    Returns:
        A run with every model that was trained. A model that fails is named in a warning.

    Raises:
        ReadError: `table` or `test` cannot be read.
        QuestionError: `choices` are invalid for `table`, or no target can be inferred.
        ModelError: A model name is unknown, `models` is empty, or every model fails.
    """
    recipes = [make_recipe(model) if isinstance(model, str) else model for model in models]
    table = table if isinstance(table, Table) else read_table(table)
    test_table = None if test is None else read_table(_unwrap_table(test), rules=table.rules)
    run = create_run(table, ask(table, choices, seed=seed), test=test_table, seed=seed)
    tracker = ProgressTracker(on_status or ignore_progress)
    with connect_cluster(cluster) as dask_cluster:
        for trained_model in train_batch(run, recipes, tracker, dask_cluster):
            run = run.with_model(trained_model)
    failure_message = tracker.latest.failure_message
    if not run.models:
        raise ModelError(failure_message or "Name at least one model to train.")
    if failure_message and not on_status:
        warnings.warn(failure_message, stacklevel=2)
    return run


def score(
    run: Run, rows: TableSource, *, model: str | None = None, options: ReadOptions | None = None
) -> pd.DataFrame:
    """Predict the risk of every row.

    Args:
        run: A trained run.
        rows: The rows to score, as a path, a DataFrame or a `Table`.
        model: The name of a model of `run`. The default is `run.default_model`.
        options: How to read `rows`. What is omitted is inferred.

    Returns:
        The input rows in their order, plus `risk` (a probability), `predicted` (a class) and
        `band` ("high", "medium" or "low"). `attrs["notes"]` lists the rows that were skipped, the
        values that were converted, and the inputs with unseen labels or more blanks than in
        training.

    Raises:
        ReadError: `rows` cannot be read.
        ScrmError: `rows` lacks an input column, or `run` has no such `model`.
    """
    source = _unwrap_table(rows)
    raw_table = read_cells(source, options)
    scored_worklist = score_table(
        run, convert_raw_table(raw_table, options, rules=run.table.rules), model
    )
    # A caller's frame keeps its index, unless rows of it were skipped.
    original_frame = (
        source if isinstance(source, pd.DataFrame) and len(source) == len(raw_table.frame) else None
    )
    predictions = build_scored_frame(
        scored_worklist, raw_table.frame if original_frame is None else original_frame
    )
    notes = (*(rows.notes if isinstance(rows, Table) else ()), *scored_worklist.notes)
    predictions.attrs["notes"] = [
        *describe_input_gaps(run, scored_worklist.frame),
        *dict.fromkeys(map(str, notes)),
    ]
    return predictions


def score_to_file(
    run: Run,
    rows: TableSource,
    out: Path | str,
    *,
    model: str | None = None,
    options: ReadOptions | None = None,
    cluster: str | None = None,
) -> ScoringResult:
    """Write the result of `score` to a file, reading a large input in chunks.

    Args:
        run: A trained run.
        rows: The rows to score, as in `score`, or a directory of Parquet files.
        out: The output path: a workbook if its suffix is .xlsx, otherwise CSV. An existing file is
            replaced only on success.
        model: The name of a model of `run`. The default is `run.default_model`.
        options: How to read `rows`. What is omitted is inferred.
        cluster: The address of a Dask scheduler. By default, chunks are scored in this process.

    Returns:
        The row count per band, and the notes that `score` gives.

    Raises:
        ScrmError: `rows` cannot be scored, or `out` names another format, is the input, cannot
            be written, or is a workbook that would exceed Excel's limits.
    """
    source, options = _unwrap_table(rows), options or ReadOptions()
    if not isinstance(source, pd.DataFrame):
        check_not_an_input(Path(out), [source])

    def read_chunks() -> Iterator[RawTable]:
        if isinstance(source, pd.DataFrame):
            return iter([read_cells(source, options)])
        return iterate_chunks(Path(source), options)

    with connect_cluster(cluster) as dask_cluster:
        result = write_scores(run, read_chunks, Path(out), model, options, dask_cluster)
    table_notes = map(str, rows.notes) if isinstance(rows, Table) else ()
    return replace(result, notes=list(dict.fromkeys([*table_notes, *result.notes])))


def explain(
    run: Run,
    rows: TableSource,
    row: int,
    method: Literal["shap", "lime"] = "shap",
    *,
    model: str | None = None,
    watch: str | None = None,
    options: ReadOptions | None = None,
) -> ShapExplanation | LimeExplanation:
    """Attribute one row's risk to its input columns.

    Args:
        run: A trained run.
        rows: A path, a DataFrame or a `Table`.
        row: The zero-based index of the row in `rows`.
        method: "shap" for additive contributions, or "lime" for a local linear surrogate.
        model: The name of a model of `run`. The default is `run.default_model`.
        watch: The class to explain. The default is the run's positive class.
        options: How to read `rows`. What is omitted is inferred.

    Returns:
        An explanation with `risk`, `base` and `contributions` by column, all in probability.

    Raises:
        ReadError: `rows` cannot be read.
        ScrmError: `method`, `model` or `watch` is unknown, `row` is out of range, or `rows` lacks
            an input column.
    """
    if method not in ("shap", "lime"):
        raise ModelError(f"The method is shap or lime, not {method}.")
    check_inputs(run, table := _read_with_run_rules(run, rows, options))
    row_frame = get_single_row(table.frame, row)
    explainer = run.build_explainer(run.get_model(model).load_final_model())
    return (explainer.explain_with_shap if method == "shap" else explainer.explain_with_lime)(
        row_frame, run.get_class_index(watch)
    )


def worklist(
    run: Run,
    rows: TableSource,
    policy: Policy | None = None,
    *,
    model: str | None = None,
    watch: str | None = None,
    options: ReadOptions | None = None,
) -> Worklist:
    """Score the open rows under a policy, for `recommend`, `play` and `Summary`.

    Rows outside the run's filter, cancelled rows and closed rows are excluded, and counted in
    `scope_notes`. If no row is open, the closed rows are listed.

    Args:
        run: A trained run.
        rows: A path, a DataFrame or a `Table`.
        policy: Costs, capacity and the columns that actions may change.
        model: The name of a model of `run`. The default is `run.default_model`.
        watch: The class whose probability is the risk. The default is the run's positive class.
        options: How to read `rows`. What is omitted is inferred.

    Returns:
        A worklist with `risk`, `at_risk` and `bands` per row, and `ranked`, the row indices in
        order of priority.

    Raises:
        ReadError: `rows` cannot be read.
        ScrmError: `model` or `watch` is unknown, or `rows` lacks an input column.
    """
    default_worklist = build_worklist(run, _read_with_run_rules(run, rows, options), model, watch)
    return replace(default_worklist, policy=policy or Policy())


def _read_with_run_rules(run: Run, rows: TableSource, options: ReadOptions | None) -> Table:
    return read_table(_unwrap_table(rows), options, rules=run.table.rules)


def _unwrap_table(source: TableSource) -> Path | str | pd.DataFrame:
    return source.frame if isinstance(source, Table) else source
