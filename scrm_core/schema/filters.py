"""Row filters from conditions such as "Status != Cancelled" or "qty >= 10"."""

import operator
import re
from collections.abc import Callable, Sequence
from datetime import datetime
from typing import Any

import numpy as np
import pandas as pd

from scrm_core.arrays import BoolArray
from scrm_core.errors import QuestionError
from scrm_core.schema.lookup import find_column, find_name
from scrm_core.tables.arrays import factorize_labels
from scrm_core.tables.normalization import normalize_label
from scrm_core.tables.table import Table

Comparison = Callable[[pd.Series, Any], pd.Series]

_OPERATOR_PATTERN = re.compile(r"!=|<>|<=|>=|==|=|<|>")
_ORDERING_OPERATORS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
_LIST_ITEM_PATTERN = re.compile(r"""\s*(?:"([^"]*)"|'([^']*)'|([^,]+))\s*(?:,|$)""")
_GROUPED_NUMBER_PATTERN = re.compile(r"-?\d{1,3}(,\d{3})+(\.\d+)?")


def compute_filter_mask(
    table: Table, conditions: Sequence[str], *, strict: bool = True
) -> BoolArray:
    """Return the mask of the rows of `table` that meet every condition.

    Args:
        table: The table to filter.
        conditions: Each is a column, an operator and a value. "=" and "!=" take a comma-separated
            list, and with no value they test for blanks.
        strict: Whether to reject a label that its column never holds, as a likely typo. Disable it
            for scoring files, which may have no cancelled orders, for example.

    Raises:
        QuestionError: A condition is malformed, names an absent column, does not suit its column's
            type, or with `strict` names an absent label.
    """
    is_selected = np.ones(len(table.frame), dtype=bool)
    for condition in conditions:
        column, symbol, value = _parse_condition(table, condition)
        if symbol in _ORDERING_OPERATORS:
            is_selected &= _compare_column(table, column, _ORDERING_OPERATORS[symbol], value)
        else:
            is_selected &= _match_values(table, column, value, strict) == (symbol in ("=", "=="))
    return is_selected


def get_condition_column(table: Table, condition: str) -> str:
    """Return the column of `table` that `condition` tests.

    Raises:
        QuestionError: `condition` is malformed, or `table` has no such column.
    """
    return _parse_condition(table, condition)[0]


def _parse_condition(table: Table, condition: str) -> tuple[str, str, str]:
    parses = [
        (condition[: match.start()].strip(), match[0], condition[match.end() :].strip())
        for match in _OPERATOR_PATTERN.finditer(condition)
    ]
    if not parses:
        raise QuestionError(
            f'"{condition}" is not a condition. Write a column, a sign and a value, '
            'as in "Status != Cancelled" or "Quantity >= 10".'
        )
    # A column name can contain an operator, as in "weight > 5 kg", so use the longest one that
    # exists.
    column_keys = {normalize_label(column) for column in table.rules}
    name, symbol, value = next(
        (parse for parse in parses[::-1] if normalize_label(parse[0]) in column_keys), parses[0]
    )
    return (
        find_column(table, name if normalize_label(name) in column_keys else name.strip("\"'")),
        symbol,
        value,
    )


def _compare_column(table: Table, column: str, comparison: Comparison, value: str) -> BoolArray:
    series = table.frame[column]
    kind = table.get_kind(column)
    if kind not in ("number", "date"):
        raise QuestionError(f"{column} holds labels, which have no order. Compare it with = or !=.")
    try:
        if kind == "number":
            bound = float(
                value.replace(",", "") if _GROUPED_NUMBER_PATTERN.fullmatch(value) else value
            )
            return comparison(series, bound).to_numpy()
        timestamp = datetime.fromisoformat(value)
    except ValueError as error:
        example = "1250.5" if kind == "number" else "2017-01-31"
        raise QuestionError(
            f'{column} holds {kind}s, and "{value}" is not one. Write it like {example}.'
        ) from error
    # A date without a time of day denotes the whole day.
    series = series if ":" in value else series.dt.normalize()
    return comparison(series, timestamp.replace(tzinfo=None)).to_numpy()


def _match_values(table: Table, column: str, list_text: str, strict: bool) -> BoolArray:
    if not list_text:
        return table.frame[column].isna().to_numpy()
    values = ["".join(groups).strip() for groups in _LIST_ITEM_PATTERN.findall(list_text)]
    if table.get_kind(column) in ("number", "date"):
        values = [list_text] if _GROUPED_NUMBER_PATTERN.fullmatch(list_text) else values
        return np.asarray(
            np.any([_compare_column(table, column, operator.eq, value) for value in values], axis=0)
        )
    label_codes, labels = factorize_labels(table.frame[column])
    keys = [normalize_label(label) for label in labels]
    if normalize_label(list_text) in keys:  # a single label that contains a comma
        values = [list_text]
    if strict:
        values = [find_name(value, labels, f"{column} never holds") for value in values]
    selected_keys = {normalize_label(value) for value in values}
    return np.array([*(key in selected_keys for key in keys), False])[label_codes]
