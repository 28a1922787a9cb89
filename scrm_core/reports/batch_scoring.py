"""Streaming of a file of any length through a model into a CSV or a workbook, chunk by chunk."""

import re
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from itertools import chain, islice
from pathlib import Path
from typing import Any

from scrm_core.atomic_files import replace_atomically
from scrm_core.cluster import Cluster, map_tasks
from scrm_core.decisions.input_gaps import InputGaps, count_input_gaps
from scrm_core.decisions.worklist import score_table
from scrm_core.errors import AmbiguousError, ReadError
from scrm_core.reports.predictions import build_scored_frame
from scrm_core.reports.score_formats import ScoreFormat, select_format
from scrm_core.runs.run import Run
from scrm_core.tables.locale_inference import DAY_ORDER_CHOICES
from scrm_core.tables.raw_table import RawTable
from scrm_core.tables.reading import convert_raw_table
from scrm_core.tables.table import ColumnRule, ParseWarning, ReadOptions, Table


@dataclass(frozen=True)
class ScoringResult:
    """The result of scoring a file.

    Attributes:
        band_counts: The number of rows by band.
        notes: Messages about input gaps and about how the file was read.
    """

    band_counts: dict[str, int]
    notes: list[str]

    @property
    def row_count(self) -> int:
        """The number of rows scored."""
        return sum(self.band_counts.values())


@dataclass(frozen=True, eq=False)
class _ScoringTask:
    run: Run
    rules: dict[str, ColumnRule]
    options: ReadOptions
    output_format: ScoreFormat[Any]
    has_multiple_chunks: bool = False


@dataclass(frozen=True, eq=False)
class _ScoredChunk:
    """The result of scoring one chunk.

    Attributes:
        columns: The output column names.
        payload: The scored rows, encoded by the task's output format.
        band_counts: The number of rows by band.
        notes: The chunk's parse warnings.
        gaps: The chunk's unseen labels and blanks.
        row_range_text: The chunk's row numbers; empty if it is the only chunk.
        rule_overrides: New rules for the features whose values contradict the task's date order or
            decimal mark.
        ambiguity_error: Set, instead of all other fields, if the chunk's values are ambiguous.
    """

    columns: tuple[str, ...] = ()
    payload: object = None
    band_counts: dict[str, int] = field(default_factory=dict)
    notes: tuple[ParseWarning, ...] = ()
    gaps: InputGaps = field(default_factory=InputGaps)
    row_range_text: str = ""
    rule_overrides: dict[str, ColumnRule] = field(default_factory=dict)
    ambiguity_error: AmbiguousError | None = None


def write_scores(
    run: Run,
    read_chunks: Callable[[], Iterator[RawTable]],
    output_path: Path,
    model_name: str | None,
    options: ReadOptions,
    cluster: Cluster | None,
) -> ScoringResult:
    """Score every chunk of a file and write the result atomically.

    A late chunk may be the first to determine the date order or the decimal mark, which applies to
    the whole file. Scoring then restarts from the first chunk.

    Args:
        run: Supplies the model and the column rules.
        read_chunks: Returns a new iterator over the file's chunks on each call.
        output_path: Replaced only after every row is scored. Its suffix selects the format.
        model_name: None for the run's default model.
        options: How to parse the values.
        cluster: The workers that score the chunks; None to score locally.

    Raises:
        AmbiguousError: No chunk resolves an ambiguous value, or a column mixes date orders.
        ReadError: A column mixes decimal marks, or the chunks have different columns.
        ScrmError: The suffix is unsupported, or the output exceeds Excel's limits.
    """
    output_format = select_format(output_path)
    task = _ScoringTask(
        _make_portable_run(run, model_name), run.table.rules, options, output_format
    )
    overridden_columns = set[str]()
    with replace_atomically(output_path) as temporary_path:
        output_format.check_size(read_chunks())
        while True:
            with output_format.open_writer(temporary_path) as append_chunk:
                result = _run_scoring_pass(task, read_chunks(), append_chunk, cluster)
            if isinstance(result, tuple):
                break
            task = _apply_rule_overrides(task, result, overridden_columns)
    scoring, gaps = result
    return replace(scoring, notes=[*gaps.format_notes(run), *scoring.notes])


def _make_portable_run(run: Run, model_name: str | None) -> Run:
    """Return `run` with one loaded model and no rows, so that it can be sent to a cluster."""
    trained_model = run.get_model(model_name)
    final_model = trained_model.load_final_model()
    loaded_model = replace(
        trained_model,
        load_tested_model=lambda: final_model,
        load_final_model=lambda: final_model,
        load_networks=list,
    )
    table = replace(run.table, frame=run.table.frame.head(0))
    return replace(run, table=table, models={trained_model.metadata.name: loaded_model})


def _run_scoring_pass(
    task: _ScoringTask,
    chunks: Iterator[RawTable],
    append_chunk: Callable[[Any], None],
    cluster: Cluster | None,
) -> tuple[ScoringResult, InputGaps] | dict[str, ColumnRule]:
    """Return the result with its input gaps, or the rule overrides to restart with."""
    first_chunks = list(islice(chunks, 2))
    task = replace(task, has_multiple_chunks=len(first_chunks) > 1)
    chunks = chain(iter(first_chunks), chunks)
    del first_chunks
    band_counts, ambiguity_error, columns = Counter[str](), None, None
    notes: dict[str, str] = {}
    gaps = InputGaps()
    for chunk in map_tasks(_score_chunk, task, chunks, cluster):
        if chunk.rule_overrides:
            return chunk.rule_overrides
        if ambiguity_error := ambiguity_error or chunk.ambiguity_error:
            continue  # a later chunk may resolve the ambiguity
        if columns not in (None, chunk.columns):
            raise ReadError("A column with no name is filled in only some rows. Name or remove it.")
        append_chunk(chunk.payload)
        gaps += chunk.gaps
        columns = chunk.columns
        band_counts.update(chunk.band_counts)
        for note in chunk.notes:
            note_key = f"{note.column} {re.sub(r'[0-9,]+', '', note.text)}"
            notes.setdefault(
                note_key,
                f"First in {chunk.row_range_text}: {note}" if chunk.row_range_text else str(note),
            )
    if ambiguity_error:
        raise ambiguity_error
    return ScoringResult(dict(band_counts), list(notes.values())), gaps


def _score_chunk(task: _ScoringTask, raw_table: RawTable) -> _ScoredChunk:
    try:
        table = convert_raw_table(raw_table, task.options, rules=task.rules)
    except AmbiguousError as ambiguity_error:
        return _ScoredChunk(ambiguity_error=ambiguity_error)
    worklist = score_table(task.run, table, next(iter(task.run.models)))
    scored_frame = build_scored_frame(
        worklist, raw_table.frame, always_include_unseen=task.has_multiple_chunks
    )
    band_counts = {
        str(band): int(row_count) for band, row_count in scored_frame["band"].value_counts().items()
    }
    payload = task.output_format.encode(scored_frame, table)
    gaps = count_input_gaps(task.run, table.frame)
    chunk = _ScoredChunk(tuple(scored_frame.columns), payload, band_counts, table.notes, gaps)
    if not task.has_multiple_chunks:
        return chunk
    row_range_text = f"rows {raw_table.row_numbers[0]:,} to {raw_table.row_numbers[-1]:,}"
    return replace(
        chunk, row_range_text=row_range_text, rule_overrides=_find_rule_overrides(task, table)
    )


def _find_rule_overrides(task: _ScoringTask, table: Table) -> dict[str, ColumnRule]:
    rule_overrides = {}
    for name in task.run.encoder.names:
        task_rule, chunk_rule = task.rules[name], table.rules[name]
        if chunk_rule.dates not in (None, task_rule.dates) and name not in task.options.date_orders:
            rule_overrides[name] = replace(task_rule, dates=chunk_rule.dates)
        # Integers are reported as using a decimal point, which is no evidence of the decimal mark.
        elif chunk_rule.decimal not in (None, task_rule.decimal or "point") and (
            chunk_rule.decimal == "comma" or (table.frame[name] % 1 > 0).any()
        ):
            rule_overrides[name] = replace(task_rule, decimal=chunk_rule.decimal)
    return rule_overrides


def _apply_rule_overrides(
    task: _ScoringTask, rule_overrides: dict[str, ColumnRule], overridden_columns: set[str]
) -> _ScoringTask:
    """Return `task` with `rule_overrides` applied, and add them to `overridden_columns`.

    A column that is overridden twice mixes two conventions. That is an error, except for dates when
    `task.options.dates` states an order.
    """
    date_orders: dict[str, Any] = dict(task.options.date_orders)
    for name in sorted(overridden_columns & set(rule_overrides)):
        if rule_overrides[name].kind != "date":
            raise ReadError(
                f"'{name}' has decimal points in some rows and commas in others. Use one."
            )
        if not task.options.dates:
            raise AmbiguousError(
                f"'{name}' has day-first dates in some rows and month-first in others. Choose how "
                "to read the dates that could be either.",
                "dates",
                DAY_ORDER_CHOICES,
            )
        date_orders[name] = task.options.dates
    overridden_columns.update(rule_overrides)
    return replace(
        task,
        rules=task.rules | rule_overrides,
        options=replace(task.options, date_orders=date_orders),
    )
