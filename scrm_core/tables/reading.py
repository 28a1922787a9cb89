"""Provide the single entry point that converts a file or DataFrame to a `Table`."""

from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa
from numpy.typing import NDArray

from scrm_core.errors import AmbiguousError, ReadError
from scrm_core.formatting import format_list
from scrm_core.tables import limits
from scrm_core.tables.categorical import TypedColumn
from scrm_core.tables.column import RawColumn, is_text, to_arrow
from scrm_core.tables.conversion import convert_column, convert_to_labels
from scrm_core.tables.date_formats import DateFormats
from scrm_core.tables.headers import match_names
from scrm_core.tables.locale_inference import (
    DAY_ORDER_CHOICES,
    FileConventions,
    LocaleEvidence,
    find_proven_decimal_marks,
)
from scrm_core.tables.raw_table import Grid, RawTable
from scrm_core.tables.sources import open_source
from scrm_core.tables.table import ColumnRule, ParseWarning, ReadOptions, Table
from scrm_core.tables.table_detection import extract_from_frame, extract_from_grid
from scrm_core.tables.time_zones import align_time_zones, read_time_zones
from scrm_core.tables.type_inference import TypeInference, infer_column_type, try_cast_column

InferenceResult = TypeInference | NDArray[Any]


def read_table(
    source: Path | str | pd.DataFrame,
    options: ReadOptions | None = None,
    *,
    rules: Mapping[str, ColumnRule] | None = None,
    name: str | None = None,
) -> Table:
    """Read a file or DataFrame into typed columns.

    Args:
        source: A DataFrame, or the path of a delimited text, workbook, Parquet or JSON file, which
            may be in a zip or gzip, or of a directory of Parquet files. The format is detected from
            the content.
        options: Overrides for what is otherwise inferred.
        rules: The `rules` of an earlier table. Columns with matching names take its column names
            and kinds, and are converted in the same way.
        name: The table's name; by default the file's name, or "table" for a DataFrame.

    Returns:
        The table, with notes on what was skipped or converted.

    Raises:
        AmbiguousError: The source has several valid interpretations. The error's `option` names the
            field of `ReadOptions` that selects one.
        ReadError: The source cannot be opened or parsed, has no rows or exceeds a size limit, or
            `options` is invalid for it.
    """
    table = convert_raw_table(read_cells(source, options), options, rules=rules)
    pa.default_memory_pool().release_unused()
    return replace(table, name=name or table.name)


@limits.translate_memory_error()
def read_cells(source: Path | str | pd.DataFrame, options: ReadOptions | None = None) -> RawTable:
    """Locate the table in a file or DataFrame, and return its cells without converting them.

    Args:
        source: A DataFrame or a path, as for `read_table`.
        options: Overrides for locating the table. Those for column types have no effect here.

    Returns:
        The same rows and columns as `read_table` returns, with the values as the source stored
        them, in `.frame`. Each row's 1-based number in the source is in `.row_numbers`.

    Raises:
        AmbiguousError: Some rows have too few cells, and `options.short_rows` is not set.
        ReadError: The source cannot be opened or parsed, has no rows, or exceeds a size limit.
    """
    options = options or ReadOptions()
    if isinstance(source, pd.DataFrame):
        return extract_from_frame("table", source, options)
    path = Path(source)
    opened_source = open_source(path, options)
    if isinstance(opened_source.content, Grid):
        raw_table = extract_from_grid(path.name, opened_source.content, options)
        raw_table = replace(raw_table, hidden_sheets=opened_source.content.hidden_sheets)
    else:
        raw_table = extract_from_frame(path.name, opened_source.content, options)
    return replace(
        raw_table, sheets=opened_source.sheets, notes=opened_source.notes + raw_table.notes
    )


@limits.translate_memory_error()
def convert_raw_table(
    raw_table: RawTable,
    options: ReadOptions | None = None,
    *,
    rules: Mapping[str, ColumnRule] | None = None,
) -> Table:
    """Infer each column's kind and convert its values, keeping the row and column order.

    See `read_table` for `options`, `rules` and the errors.
    """
    renames = match_names(list(raw_table.frame.columns), rules or {})
    frame = raw_table.frame.rename(columns=renames)
    names = list(frame.columns)
    options = _resolve_option_columns(options or ReadOptions(), names, is_strict=rules is None)
    applicable_rules = {
        name: rule
        for name, rule in (rules or {}).items()
        if name in frame and options.kinds.get(name, rule.kind) == rule.kind
    }
    kinds = {name: rule.kind for name, rule in applicable_rules.items()} | options.kinds
    missing_tokens_by_column = {
        name: rule.missing for name, rule in applicable_rules.items()
    } | options.missing
    units = {renames.get(name, name): unit for name, unit in raw_table.units.items()}
    columns = [
        RawColumn(
            name,
            to_arrow(frame[name]),
            raw_table.row_numbers,
            units.get(name, ""),
            raw_table.is_1904,
        )
        for name in names
    ]
    categorical_names = set(frame.select_dtypes("category"))

    def infer_type(column: RawColumn) -> InferenceResult:
        kind, missing_tokens = kinds.get(column.name), missing_tokens_by_column.get(column.name)
        cast_values = None if missing_tokens else try_cast_column(column, kind)
        return (
            infer_column_type(column, kind, missing_tokens, column.name in categorical_names)
            if cast_values is None
            else cast_values
        )

    def convert_values(column: RawColumn, inference: InferenceResult) -> TypedColumn:
        rule = applicable_rules.get(column.name)
        try:
            return convert_column(
                column, inference, rule, missing_tokens_by_column.get(column.name), conventions
            )
        except AmbiguousError as error:
            if rules is None or column.name in kinds or not isinstance(inference, TypeInference):
                raise
            # The run does not use this column, so its ambiguity must not block scoring.
            values, new_rule, _ = convert_to_labels(column, replace(inference, kind="text"), None)
            return values, new_rule, [ParseWarning(f"Kept as text. {error}", column.name)]

    with ThreadPoolExecutor(min(pa.cpu_count(), 8)) as pool:
        inferences = list(pool.map(infer_type, columns))
        conventions = _collect_conventions(
            raw_table, columns, inferences, applicable_rules, options
        )
        typed_columns = dict(zip(names, pool.map(convert_values, columns, inferences), strict=True))
    zoned_columns = {}
    for column, inference in zip(columns, inferences, strict=True):
        dates, rule, _ = typed_columns[column.name]
        if rule.kind == "date":
            distinct_values = inference.values if isinstance(inference, TypeInference) else None
            if zoned_column := read_time_zones(column, frame[column.name], distinct_values, dates):
                zoned_columns[column.name] = zoned_column
    # The earlier file's column order breaks ties, whatever the order in this file.
    ordered_names = [
        name for name in dict.fromkeys([*applicable_rules, *names]) if name in zoned_columns
    ]
    typed_columns |= align_time_zones(
        [zoned_columns[name] for name in ordered_names], typed_columns
    )
    return Table(
        raw_table.name,
        pd.DataFrame({name: values for name, (values, _, _) in typed_columns.items()}, copy=False),
        {name: rule for name, (_, rule, _) in typed_columns.items()},
        (*raw_table.notes, *(note for _, _, notes in typed_columns.values() for note in notes)),
        raw_table.sheets,
    )


def _resolve_option_columns(options: ReadOptions, names: list[str], is_strict: bool) -> ReadOptions:
    """Match the column names in `options` to `names`; if `is_strict`, reject unknown ones."""
    resolved_options: dict[str, Any] = {}
    for field_name in ("kinds", "missing", "date_orders"):
        overrides = getattr(options, field_name)
        matched_names = match_names(list(overrides), names)
        if is_strict and (
            unknown_names := [f"'{name}'" for name in overrides if name not in matched_names]
        ):
            raise ReadError(
                f"There is no column {format_list(unknown_names)}. There are {format_list(names)}."
            )
        resolved_options[field_name] = {
            matched_names[name]: overrides[name] for name in matched_names
        }
    return replace(options, **resolved_options)


def _collect_conventions(
    raw_table: RawTable,
    columns: list[RawColumn],
    inferences: list[InferenceResult],
    rules: dict[str, ColumnRule],
    options: ReadOptions,
) -> FileConventions:
    """Pool the locale evidence of all columns, for the columns that have none of their own."""
    decimal_evidence: list[tuple[set[Any], Any]] = []
    day_order_evidence: list[tuple[set[Any], Any]] = []
    proven_formats: set[Any] = set()
    for column, inference in zip(columns, inferences, strict=True):
        rule = rules.get(column.name, ColumnRule("text"))
        date_formats = inference.formats if isinstance(inference, TypeInference) else None
        if date_formats and date_formats.proven_format:
            proven_formats.add(date_formats.proven_format)
        if not is_text(column.cells):
            continue
        if not isinstance(inference, TypeInference):
            decimal_evidence.append(
                ({"point"} if inference.dtype.kind == "f" else set(), rule.decimal)
            )
        elif inference.parsed_values and inference.kind == "number":
            decimal_evidence.append(
                (find_proven_decimal_marks(inference.values, inference.parsed_values), rule.decimal)
            )
        elif inference.parsed_values and (not date_formats or _is_year_last(date_formats)):
            day_order_evidence.append((inference.parsed_values.proven_conventions, rule.dates))
    return FileConventions(
        options,
        LocaleEvidence.from_columns(decimal_evidence),
        LocaleEvidence.from_columns(day_order_evidence),
        raw_table.default_decimal_mark,
        frozenset(proven_formats),
    )


def _is_year_last(formats: DateFormats) -> bool:
    return (formats.proven_format or formats.likely_format) in DAY_ORDER_CHOICES
