"""Convert a column of inferred kind to typed values, a rule, and notes on the conversion."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from scrm_core.arrays import BoolArray, FloatArray
from scrm_core.formatting import format_list
from scrm_core.tables.ambiguity import AmbiguousValues
from scrm_core.tables.categorical import (
    TypedColumn,
    convert_to_category,
    convert_to_flag,
    convert_to_text,
)
from scrm_core.tables.column import RawColumn, is_numeric, match_regex
from scrm_core.tables.dates import mask_placeholder_dates
from scrm_core.tables.locale_inference import (
    FileConventions,
    find_corrupted_numbers,
    resolve_date_format,
    resolve_date_order,
    resolve_decimal_mark,
)
from scrm_core.tables.name_hints import is_unbounded_name
from scrm_core.tables.numbers import ParsedNumbers, find_sentinels
from scrm_core.tables.table import ColumnRule, DateOrder, ParseWarning
from scrm_core.tables.type_inference import TypeInference, infer_label_kind

_MIN_NON_NUMERIC_ROWS = 10  # fewer may be isolated comments in a short file


def convert_column(
    column: RawColumn,
    inference: TypeInference | NDArray[Any],
    rule: ColumnRule | None,
    missing_tokens: tuple[str, ...] | None,
    conventions: FileConventions,
) -> TypedColumn:
    """Convert `column` to its inferred kind.

    Args:
        column: The untyped cells.
        inference: The result of `infer_column_type`, or the array from `try_cast_column`.
        rule: The column's rule from an earlier file, if any.
        missing_tokens: The user's list of missing values; None selects the defaults and sentinel
            detection.
        conventions: The read options and the locale evidence of the whole file.

    Returns:
        The typed values, the rule that reproduces the conversion, and the notes.

    Raises:
        AmbiguousError: The decimal mark, day order or date format cannot be resolved.
        ReadError: A flag column does not reduce to two labels.
    """
    if not isinstance(inference, TypeInference):
        series, new_rule, notes = _convert_cast_values(column, inference)
    elif isinstance(inference.parsed_values, ParsedNumbers):
        series, new_rule, notes = _convert_to_numbers(
            column, inference, inference.parsed_values, rule, conventions
        )
    elif inference.parsed_values:
        series, new_rule, notes = _convert_to_dates(
            column, inference, inference.parsed_values, rule, conventions
        )
    else:
        series, new_rule, notes = convert_to_labels(column, inference, rule)
    if isinstance(inference, TypeInference) and inference.parsed_values and series.isna().all():
        is_non_numeric = (inference.values.is_filled & ~inference.is_missing)[
            inference.values.codes
        ]
        new_rule = replace(new_rule, only_words=bool(is_non_numeric.sum() >= _MIN_NON_NUMERIC_ROWS))
    if new_rule.kind == "number":
        new_rule = replace(new_rule, unit=new_rule.unit or column.unit)
        notes += _compare_units(column.name, new_rule.unit, rule)
        amounts = series.to_numpy()
        sentinels = _resolve_sentinels(column.name, amounts, rule, missing_tokens)
        if sentinels:
            is_sentinel = np.isin(amounts, sentinels)
            sentinel_text = format_list(f"{value:.15g}" for value in sentinels)
            notes += column.build_notes(
                f"Read {sentinel_text} as unknown, not an amount, in {{cells}}.", is_sentinel
            )
            series, new_rule = series.mask(is_sentinel), replace(new_rule, sentinels=sentinels)
    return series, replace(new_rule, missing=missing_tokens), notes


def _compare_units(name: str, unit: str, rule: ColumnRule | None) -> list[ParseWarning]:
    if rule and unit != rule.unit and ("%" in (unit, rule.unit) or (unit and rule.unit)):
        previous_unit, current_unit = (
            unit_name or "plain numbers" for unit_name in (rule.unit, unit)
        )
        text = (
            f"Check the scale: the run's file had {previous_unit} here, "
            f"and this one has {current_unit}."
        )
        return [ParseWarning(text, name)]
    return []


def _resolve_sentinels(
    name: str, amounts: FloatArray, rule: ColumnRule | None, missing_tokens: tuple[str, ...] | None
) -> tuple[float, ...]:
    if missing_tokens is not None:
        numeric_tokens = pd.to_numeric(pd.Series(missing_tokens, dtype="str"), errors="coerce")
        return tuple(map(float, numeric_tokens.dropna()))
    # A file that is read with a rule may have one row, too few to detect sentinels from.
    return rule.sentinels if rule else find_sentinels(amounts, is_unbounded_name(name))


def _convert_cast_values(column: RawColumn, values: NDArray[Any]) -> TypedColumn:
    if values.dtype.kind == "M":
        timestamps = mask_placeholder_dates(values)
        notes = _build_unparsed_notes(column, "date", np.isnan(timestamps) & ~np.isnan(values))
        return pd.Series(timestamps, copy=False), ColumnRule("date"), notes
    is_infinite = np.isinf(values)
    values[is_infinite] = np.nan
    rule = ColumnRule("number", decimal=None if is_numeric(column.cells) else "point")
    return pd.Series(values, copy=False), rule, _build_unparsed_notes(column, "number", is_infinite)


def _build_unparsed_notes(column: RawColumn, kind: str, row_mask: BoolArray) -> list[ParseWarning]:
    return column.build_notes(f"Read {{cells}} holding no real {kind} as missing.", row_mask)


def _expand_to_rows(
    column: RawColumn, inference: TypeInference, distinct_values: NDArray[Any]
) -> tuple[pd.Series, list[ParseWarning]]:
    """Expand `distinct_values` to one value per row, with a note on unparsed non-empty cells."""
    values = inference.values
    distinct_values[inference.is_missing] = None
    is_unparsed = np.isnan(distinct_values) & values.is_filled
    notes = (
        _build_unparsed_notes(column, inference.kind, is_unparsed[values.codes])
        if is_unparsed.any()
        else []
    )
    return pd.Series(distinct_values.take(values.codes), copy=False), notes


def _convert_to_numbers(
    column: RawColumn,
    inference: TypeInference,
    numbers: ParsedNumbers,
    rule: ColumnRule | None,
    conventions: FileConventions,
) -> TypedColumn:
    values = inference.values
    units = _collect_units(numbers)
    quality_notes = column.build_notes(
        "{cells} look damaged by a spreadsheet, which took their decimal mark for a thousands "
        "mark. Export this column again.",
        find_corrupted_numbers(values, numbers, conventions.decimal_evidence)[values.codes],
    )
    if len(units) > 1:
        text = (
            f"The numbers are in different units: {format_list(unit or 'none' for unit in units)}."
        )
        quality_notes.append(ParseWarning(text, column.name))
    if quality_notes and not rule and column.name not in conventions.options.kinds:
        series, new_rule, _ = convert_to_labels(
            column, replace(infer_label_kind(inference), kind="text"), None
        )
        return (
            series,
            new_rule,
            [replace(note, text=f"Kept as text. {note.text}") for note in quality_notes],
        )

    decimal_mark, notes = (
        ("point", [])
        if is_numeric(column.cells)
        else resolve_decimal_mark(column, values, numbers, rule, conventions)
    )
    series, unparsed_notes = _expand_to_rows(
        column, inference, numbers.resolve_values(decimal_mark)
    )
    unit = units[0] if units else ""
    if numbers.units is not None and unit:
        text = f"Left out the '{unit}' beside {{cells}}."
        if unit == "%":
            text = "Read {cells} in percent as fractions: 25% is 0.25."
        notes += column.build_notes(text, (numbers.units == unit)[values.codes])
    if decimal_mark == "comma" and "comma" in numbers.proven_conventions:
        notes.append(ParseWarning("Read with a decimal comma.", column.name))
    return (
        series,
        ColumnRule("number", unit=unit, decimal=decimal_mark),
        quality_notes + notes + unparsed_notes,
    )


def _collect_units(numbers: ParsedNumbers) -> list[str]:
    if numbers.units is None:
        return []
    units = set(numbers.units[numbers.is_parsed]) - {""}
    # In a column with 12%, a unitless 0.15 is a fraction, but a unitless 15 is ambiguous.
    if "%" in units and (abs(numbers.resolve_values(None)[numbers.units == ""]) > 1).any():
        units.add("")
    return sorted(units, reverse=True)


def _convert_to_dates(
    column: RawColumn,
    inference: TypeInference,
    dates: AmbiguousValues,
    rule: ColumnRule | None,
    conventions: FileConventions,
) -> TypedColumn:
    values = inference.values
    formats = inference.formats
    date_format: DateOrder | None = None
    if formats and (
        date_format := resolve_date_format(column, values, formats, dates, rule, conventions)
    ):
        timestamps = formats.dates_by_format[date_format]
        dates = AmbiguousValues(
            {
                order: np.where(formats.is_affected, timestamps, dates.by_convention[order])
                for order in dates.by_convention
            }
        )
    day_order, is_mixed, notes = resolve_date_order(column, values, dates, rule, conventions)
    if formats and date_format:
        notes += column.build_notes(
            f"Read {{cells}} as {date_format}.", formats.is_affected[values.codes]
        )
    series, unparsed_notes = _expand_to_rows(column, inference, dates.resolve_values(day_order))
    if inference.is_serial is not None:
        notes += column.build_notes(
            "Read {cells} with a serial number as dates.", inference.is_serial[values.codes]
        )
    return (
        series,
        ColumnRule("date", dates=date_format or day_order, mixed_dates=is_mixed),
        notes + unparsed_notes,
    )


def convert_to_labels(
    column: RawColumn, inference: TypeInference, rule: ColumnRule | None
) -> TypedColumn:
    """Convert `column` to a flag or category if that is `inference.kind`, and otherwise to text.

    Raises:
        ReadError: A flag column does not reduce to two labels.
    """
    values, is_missing = inference.values, inference.is_missing
    if inference.kind == "flag":
        series, new_rule, notes = convert_to_flag(column, values, is_missing, rule)
    elif inference.kind == "category":
        series, new_rule, notes = convert_to_category(column, values, is_missing, rule)
    else:
        series, new_rule, notes = convert_to_text(values, is_missing)
    is_missing_token = is_missing & values.is_filled
    if is_missing_token.any():
        row_mask = is_missing_token[values.codes] & series.isna().to_numpy()
        notes += column.build_notes("Read {cells} marked unknown as missing.", row_mask)
    is_rounded_code = match_regex(values.texts, r"^\d[.,]\d+E\+\d\d$")
    if is_rounded_code.any():
        notes += column.build_notes(
            "A spreadsheet has rounded the code in {cells}. Export this column again as text.",
            is_rounded_code[values.codes],
        )
    return series, new_rule, notes
