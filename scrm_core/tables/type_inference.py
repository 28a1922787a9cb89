"""Infer the kind of a column from its values and its name."""

import re
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from scrm_core.arrays import BoolArray
from scrm_core.tables import name_hints
from scrm_core.tables.ambiguity import AmbiguousValues
from scrm_core.tables.categorical import MISSING_TOKENS, is_flag, is_free_text, match_missing_tokens
from scrm_core.tables.column import DistinctValues, RawColumn, is_numeric, is_text, match_regex
from scrm_core.tables.date_formats import DateFormats, detect_periods, detect_year_first
from scrm_core.tables.dates import (
    LETTERED_PERIOD_PATTERN,
    PLACEHOLDER_YEAR_PATTERN,
    looks_like_date,
    parse_dates,
    parse_serial_dates,
)
from scrm_core.tables.numbers import ParsedNumbers, looks_like_number, parse_numbers
from scrm_core.tables.table import ColumnKind

_SAMPLE_SIZE = 200
_INTEGER_PATTERN = r"^\d+([.,]0+)?$"
_UNAMBIGUOUS_FRACTION_PATTERN = r"^-?(0\.\d*[1-9]|\d+\.(\d?[1-9]|\d{3,}[1-9]))0*$"
_ISO_TIMESTAMP_PATTERN = r"^\d{4}-\d\d-\d\d[ T]\d\d:\d\d"


@dataclass(frozen=True, eq=False)
class TypeInference:
    """A column's kind and its parsed values, before ambiguous ones are resolved.

    Attributes:
        kind: The inferred or requested kind.
        values: The distinct values. The masks and arrays below have one element for each.
        is_missing: Mask of the missing-value tokens.
        parsed_values: For numbers and dates, the values under each convention.
        is_serial: For dates, a mask of those that were written as serial numbers.
        formats: For dates, the candidate year-first or period formats, if any.
    """

    kind: ColumnKind
    values: DistinctValues
    is_missing: BoolArray
    parsed_values: AmbiguousValues | None = None
    is_serial: BoolArray | None = None
    formats: DateFormats | None = None


def try_cast_column(column: RawColumn, kind: ColumnKind | None) -> NDArray[Any] | None:
    """Cast an unambiguous `column` directly to floats or timestamps, as a fast path.

    `kind` is the required kind, or None. Returns None if the column needs `infer_column_type`.
    """
    cells, name = column.cells, column.name
    if pa.types.is_timestamp(cells.type):
        return cells.to_numpy().astype("datetime64[us]") if kind in (None, "date") else None
    has_name_hint = name_hints.is_code_name(name) or name_hints.is_possible_date_name(name)
    has_name_hint = has_name_hint or name_hints.is_period_name(name)
    is_number = kind == "number" or (kind is None and not has_name_hint)
    if is_numeric(cells) and is_number:
        amounts: NDArray[np.float64] = cells.to_numpy().astype(np.float64)
        may_be_label = np.fmin.reduce(amounts) >= 0 and not 1 < np.fmax.reduce(amounts) < 1e6
        return (
            amounts if kind or not may_be_label or (amounts[:_SAMPLE_SIZE] % 1 > 0).any() else None
        )
    if not is_text(cells):
        return None
    sample = cells[:_SAMPLE_SIZE].combine_chunks().fill_null("")
    if is_number and _has_unambiguous_fraction(sample):
        return _try_cast(cells, pa.float64())
    if kind in (None, "date") and match_regex(sample, _ISO_TIMESTAMP_PATTERN).any():
        return _try_cast(cells, pa.timestamp("us"))
    return None


def _has_unambiguous_fraction(sample: pa.Array) -> bool:
    is_thousands_lookalike = match_regex(sample, r"^-?[1-9]\d{0,2}\.\d{3}$")
    return bool(
        (match_regex(sample, _UNAMBIGUOUS_FRACTION_PATTERN) & ~is_thousands_lookalike).any()
    )


def _try_cast(cells: pa.ChunkedArray, arrow_type: pa.DataType) -> NDArray[Any] | None:
    is_blank = pc.equal(cells, "")
    nullable_cells = pc.if_else(is_blank, None, cells) if pc.any(is_blank).as_py() else cells
    try:
        return np.array(nullable_cells.cast(arrow_type).to_numpy())
    except pa.ArrowInvalid:
        return None  # `infer_column_type` handles the invalid cell


def infer_column_type(
    column: RawColumn,
    kind: ColumnKind | None,
    missing_tokens: tuple[str, ...] | None,
    is_categorical: bool,
) -> TypeInference:
    """Infer the kind of `column` and parse its distinct values.

    Args:
        column: The untyped cells.
        kind: The kind that an option or an earlier rule requires, or None to infer it.
        missing_tokens: The user's list of missing values, or None for `MISSING_TOKENS`.
        is_categorical: Whether the source stored the column as a categorical.
    """
    values = column.encode_distinct()
    is_missing = match_missing_tokens(
        values.texts, MISSING_TOKENS if missing_tokens is None else missing_tokens
    )
    inference = TypeInference(kind or "category", values, is_missing)
    if kind == "number":
        return replace(inference, parsed_values=parse_numbers(values))
    if kind == "date":
        return _parse_as_dates(column, inference)
    if kind:
        return inference
    has_only_ones = match_regex(values.texts, r"^1(\.0)?$")[~is_missing].all()
    if is_flag(values, is_missing) and not (
        has_only_ones and name_hints.is_quantity_name(column.name)
    ):
        return replace(inference, kind="flag")
    sample = _sample_values(values, is_missing)
    has_numbers = any(map(looks_like_number, sample))
    if _may_be_dates(column.name, sample):
        date_inference = _parse_as_dates(column, inference)
        if _is_date_column(column.name, date_inference):
            return date_inference
    if has_numbers and not name_hints.is_identifier_name(column.name):
        numbers = parse_numbers(values)
        if not _is_code_column(
            column.name, inference, numbers, is_categorical
        ) and _is_mostly_numeric(inference, numbers):
            return replace(inference, kind="number", parsed_values=numbers)
    if (
        has_numbers
        and missing_tokens is None
        and all(looks_like_number(text) or text == "NA" for text in sample)
    ):
        # Among numeric codes, NA means missing, not North America.
        inference = replace(
            inference, is_missing=is_missing | match_missing_tokens(values.texts, ["NA"])
        )
    return infer_label_kind(inference)


def infer_label_kind(inference: TypeInference) -> TypeInference:
    """Return `inference` reclassified as free text or as a category."""
    kind: ColumnKind = (
        "text" if is_free_text(inference.values, inference.is_missing) else "category"
    )
    return TypeInference(kind, inference.values, inference.is_missing)


def _sample_values(values: DistinctValues, is_missing: BoolArray) -> list[str]:
    present_indices = np.flatnonzero(~is_missing)
    return list(
        values.texts.take(present_indices[:: len(present_indices) // _SAMPLE_SIZE + 1]).to_pylist()
    )


def _may_be_dates(name: str, sample: list[str]) -> bool:
    if name_hints.is_period_name(name) or name_hints.is_date_name(name):
        return any(re.search(r"\d", text) for text in sample)
    if name_hints.is_possible_date_name(name):
        return any(looks_like_date(text) or looks_like_number(text) for text in sample)
    return sum(map(looks_like_date, sample)) > len(sample) / 4


def _parse_as_dates(column: RawColumn, inference: TypeInference) -> TypeInference:
    dates = parse_dates(inference.values)
    serials = parse_serial_dates(
        parse_numbers(inference.values).resolve_values("point"), column.is_1904
    )
    is_serial = ~np.isnan(serials) & ~dates.is_parsed
    by_convention = {
        convention: np.where(is_serial, serials, timestamps)
        for convention, timestamps in dates.by_convention.items()
    }
    texts = inference.values.texts
    formats = detect_year_first(texts, dates) or detect_periods(column.name, texts)
    return replace(
        inference,
        kind="date",
        parsed_values=AmbiguousValues(by_convention),
        is_serial=is_serial,
        formats=formats,
    )


def _is_date_column(name: str, inference: TypeInference) -> bool:
    assert inference.parsed_values is not None
    values, is_parsed = inference.values, inference.parsed_values.is_parsed
    if _is_period_column(name, inference):
        return True
    if name_hints.is_identifier_name(name):
        return False
    if name_hints.is_code_name(name) and match_regex(values.texts, LETTERED_PERIOD_PATTERN).any():
        return False
    if inference.formats and "year-first" in inference.formats.dates_by_format:
        is_parsed = is_parsed | inference.formats.is_parsed
    is_unparsed = ~is_parsed & ~inference.is_missing & match_regex(values.texts, "[1-9]")
    is_unparsed &= ~match_regex(values.texts, f"{PLACEHOLDER_YEAR_PATTERN}|^(9{{8}}|99991231)$")
    has_formatted_dates = (is_parsed & ~match_regex(values.texts, r"^[\d]+([.,]\d+)?$")).any()
    if not has_formatted_dates and not name_hints.is_date_name(name):
        # Without a date keyword in the name, plain numbers are dates only if all are recent.
        years = (
            inference.parsed_values.resolve_values(None)[is_parsed]
            .astype("datetime64[Y]")
            .astype(int)
            + 1970
        )
        is_recent = len(years) and years.min() >= 2000 and years.max() < 2040
        has_zero = match_regex(values.texts, r"^0(\.0)?$").any()
        is_amount = name_hints.is_period_name(name) and not name_hints.is_possible_date_name(name)
        if (
            not is_recent
            or is_unparsed.any()
            or has_zero
            or is_amount
            or name_hints.is_code_name(name)
        ):
            return False
    # A few invalid dates become missing; many indicate that the column is not a date.
    max_unparsed_rows = max(
        0.1 * values.count_rows(is_parsed), float(has_formatted_dates and is_parsed.sum() > 1)
    )
    return values.count_rows(is_unparsed) <= max_unparsed_rows and _is_mostly_parsed(
        inference, is_parsed
    )


def _is_period_column(name: str, inference: TypeInference) -> bool:
    """Require both the name and nearly every value to fit, since 202605 may be an ID or amount."""
    has_period_name = name_hints.is_period_name(name)
    if inference.parsed_values is None or not (has_period_name or name_hints.is_date_name(name)):
        return False
    values = inference.values
    is_period = inference.parsed_values.is_parsed & match_regex(
        values.texts, LETTERED_PERIOD_PATTERN
    )
    if inference.formats and "year-week" in inference.formats.dates_by_format:
        is_period |= inference.formats.is_parsed
    is_unparsed = ~is_period & ~inference.is_missing & match_regex(values.texts, "[1-8]")
    is_consistent = values.count_rows(is_unparsed) <= 0.05 * values.count_rows(is_period)
    return is_consistent and _is_mostly_parsed(inference, is_period)


def _is_mostly_numeric(inference: TypeInference, numbers: ParsedNumbers) -> bool:
    """Return whether numbers dominate; many values such as 85123A or 5+ indicate labels instead."""
    values = inference.values
    is_code_like = (
        ~numbers.is_parsed & ~inference.is_missing & match_regex(values.texts, r"^[^\s#]*\d\S*$")
    )
    if values.count_rows(is_code_like) > max(1, 0.05 * values.count_rows(~inference.is_missing)):
        return False
    return _is_mostly_parsed(inference, numbers.is_parsed)


def _is_mostly_parsed(inference: TypeInference, is_parsed: BoolArray) -> bool:
    is_unparsed_text = (
        ~is_parsed
        & ~inference.is_missing
        & ~match_regex(inference.values.texts, "(?i)^(na|none|unknown|tbd)$")
    )
    if not is_parsed.any() or not is_unparsed_text.any():
        return bool(is_parsed.any())
    parsed_fraction = inference.values.count_rows(is_parsed) / inference.values.count_rows(
        is_parsed | is_unparsed_text
    )
    distinct_ratio = is_parsed.sum() / is_unparsed_text.sum()
    return bool(
        parsed_fraction >= 0.9
        or distinct_ratio >= 10
        or (parsed_fraction >= 0.5 and distinct_ratio > 1)
    )


def _is_code_column(
    name: str, inference: TypeInference, numbers: ParsedNumbers, is_categorical: bool
) -> bool:
    if numbers.units is not None:
        return False
    texts = inference.values.texts.filter(numbers.is_parsed)
    if not len(texts) or not match_regex(texts, rf"{_INTEGER_PATTERN}|^-1$|^-9+$").all():
        return False
    if is_categorical or name_hints.is_code_name(name):
        return True
    if name_hints.is_quantity_name(name):
        return False
    amounts = numbers.resolve_values("point")[numbers.is_parsed]
    if match_regex(texts, r"^0\d").any() or amounts.max() >= 1e15:
        return True
    # Long, unique numbers of equal width are identifiers, not measurements.
    is_unique = len(texts) == inference.values.count_rows(numbers.is_parsed) >= 20
    width = len(f"{amounts.max():.0f}")
    return bool(is_unique and width >= 7 and amounts.min() >= 10 ** (width - 1))
