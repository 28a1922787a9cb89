"""Conversion of a sales table to lines of item, timestamp and amount.

The table may have one row per sale, one row per item and period, or one column per period.
"""

import re
from dataclasses import dataclass
from datetime import date
from functools import cached_property

import numpy as np
import pandas as pd

from scrm_core.arrays import BoolArray, FloatArray, IntArray
from scrm_core.erp.period_columns import find_period_columns
from scrm_core.erp.periods import infer_period, match_reversals
from scrm_core.errors import QuestionError
from scrm_core.forecasting.series import TOTAL_ITEM_NAME, Frequency, SeriesChoices
from scrm_core.formatting import format_count
from scrm_core.schema.keywords import DECISION_DATE, ITEM, matches_keywords
from scrm_core.schema.lookup import find_column
from scrm_core.schema.meanings import suggest_meanings
from scrm_core.tables.arrays import factorize_labels
from scrm_core.tables.table import ReadOptions, Table

_EXTRA_ITEM_KEYWORDS = re.compile(r"\b(stock code|store)\b")


@dataclass(frozen=True, eq=False)
class SalesLines:
    """Sales in long format.

    Attributes:
        frame: The columns "item" (an index into `items`), "timestamp" and "amount". An amount is
            never negative, and is NaN where the cell was blank.
        items: The item names.
        notes: Display text for each exclusion or adjustment.
    """

    frame: pd.DataFrame
    items: list[str]
    notes: list[str]

    @cached_property
    def granularity(self) -> Frequency:
        """The finest period length that the dates support."""
        return infer_period(self.frame["timestamp"])


def _find_dated_columns(table: Table, options: ReadOptions | None) -> dict[str, pd.Timestamp]:
    """Map each column whose name is only a period with its year to the date of that period."""
    groups = find_period_columns(
        list(table.rules), date.today(), options.dates if options else None
    )
    dated_groups = (group.dates for group in groups if group.has_years and not group.measure)
    return max(dated_groups, key=len, default={})


def suggest_choices(table: Table, options: ReadOptions | None = None) -> SeriesChoices | None:
    """Infer the series' columns, frequency and horizon; None if `table` has no time series.

    Raises:
        QuestionError: If the inferred columns yield no sales lines.
    """
    period_columns = _find_dated_columns(table, options)
    names = _get_nonempty_columns(table, period_columns)
    item_candidates = [name for name in names if table.get_kind(name) != "date"]
    item_column = next(
        (
            name
            for name in item_candidates
            if matches_keywords(name, ITEM) or matches_keywords(name, _EXTRA_ITEM_KEYWORDS)
        ),
        None,
    )
    choices = SeriesChoices(item=item_column or next(iter(names), None))
    if not period_columns:
        date_columns = [name for name in names if table.get_kind(name) == "date"]
        numeric_columns = [
            name for name in names if table.get_kind(name) == "number" and name != item_column
        ]
        if not (date_columns and numeric_columns):
            return None
        semantic_types = {name: meaning.sense for name, meaning in suggest_meanings(table).items()}
        quantity_column = min(
            numeric_columns,
            key=lambda name: {"quantity": 0, "sales": 1}.get(semantic_types.get(name, ""), 2),
        )
        item_column = (
            item_column
            if item_column is None
            or table.get_kind(item_column) != "number"
            or semantic_types.get(item_column) is None
            else None
        )
        choices = SeriesChoices(
            max(date_columns, key=lambda name: matches_keywords(name, DECISION_DATE)),
            quantity_column,
            item_column,
        )
    is_monthly = extract_sales_lines(table, choices, options).granularity == "month"
    return SeriesChoices(
        choices.date,
        choices.quantity,
        choices.item,
        None,
        "month" if is_monthly else "week",
        6 if is_monthly else 8,
    )


def extract_sales_lines(
    table: Table, choices: SeriesChoices, options: ReadOptions | None = None
) -> SalesLines:
    """Convert `table` to sales lines, dropping undated and canceled ones and zeroing returns.

    Raises:
        QuestionError: If a column in `choices` is missing or of the wrong type, or no row has both
            a date and a quantity.
    """
    notes: list[str] = []
    period_columns = {} if choices.date or choices.quantity else _find_dated_columns(table, options)
    prices = (
        _get_numeric_values(table, choices.price) if choices.price else np.ones(len(table.frame))
    )
    if period_columns:
        frame, items = _convert_wide_table(table, choices, period_columns, prices)
    else:
        frame, items = _convert_long_table(table, choices, prices, notes)
    if frame["amount"].isna().all():
        raise QuestionError("No row has both a date and a quantity.")
    if return_count := int((frame["amount"] < 0).sum()):
        notes.append(
            f"Did not subtract {format_count(return_count, 'return')}: the demand was there."
        )
    return SalesLines(frame.assign(amount=frame["amount"].clip(lower=0)), items, notes)


def _convert_wide_table(
    table: Table,
    choices: SeriesChoices,
    period_columns: dict[str, pd.Timestamp],
    prices: FloatArray,
) -> tuple[pd.DataFrame, list[str]]:
    item_column = choices.item or next(iter(_get_nonempty_columns(table, period_columns)), None)
    item_indices, items = _factorize_items(
        table, item_column, np.ones(len(table.frame), dtype=bool)
    )
    amounts = np.column_stack(
        [_get_numeric_values(table, name) * prices for name in period_columns]
    ).ravel()
    timestamps = np.tile(pd.DatetimeIndex(list(period_columns.values())), len(item_indices))
    columns = {
        "item": item_indices.repeat(len(period_columns)),
        "timestamp": timestamps,
        "amount": amounts,
    }
    return pd.DataFrame(columns), items


def _convert_long_table(
    table: Table, choices: SeriesChoices, prices: FloatArray, notes: list[str]
) -> tuple[pd.DataFrame, list[str]]:
    if not (choices.date and choices.quantity):
        raise QuestionError(
            "Name a column of dates and one of quantities, or put months across the columns."
        )
    if table.get_kind(date_column := find_column(table, choices.date)) != "date":
        raise QuestionError(
            f"{date_column} does not hold dates. Choose another column, or change its kind."
        )
    # An undated row, such as a row of units or totals, must not become an item.
    has_date = table.frame[date_column].notna().to_numpy()
    if undated_count := int((~has_date).sum()):
        notes.append(f"Left out {format_count(undated_count, 'row')} with no date.")
    item_indices, items = _factorize_items(table, choices.item, has_date)
    amounts = _get_numeric_values(table, choices.quantity) * prices
    frame = pd.DataFrame(
        {"item": item_indices, "timestamp": table.frame[date_column], "amount": amounts}
    )
    return _drop_canceled_lines(frame[has_date], notes), items


def _factorize_items(
    table: Table, column: str | None, row_mask: BoolArray
) -> tuple[IntArray, list[str]]:
    """Return each row's item index, and the names of the items that occur in `row_mask`."""
    item_indices = np.zeros(len(row_mask), dtype=int)
    if not column:
        return item_indices, [TOTAL_ITEM_NAME]
    codes, labels = factorize_labels(table.frame[find_column(table, column)])
    item_indices[row_mask], unique_codes = pd.factorize(codes[row_mask])
    return item_indices, [labels[code] if code >= 0 else "(blank)" for code in unique_codes]


def _get_nonempty_columns(table: Table, period_columns: dict[str, pd.Timestamp]) -> list[str]:
    """List the nonempty columns outside `period_columns`. An empty one would merge all items."""
    return [
        name
        for name in table.rules
        if name not in period_columns and table.frame[name].notna().any()
    ]


def _get_numeric_values(table: Table, name: str) -> FloatArray:
    """Return the column `name` as floats. A column of only 0 and 1 has the kind "flag"."""
    values = table.frame[column := find_column(table, name)]
    if table.get_kind(column) == "number":
        return values.to_numpy()
    numbers = pd.to_numeric(values.astype("str"), errors="coerce")
    if table.get_kind(column) == "date" or numbers.count() < values.count() / 2:
        raise QuestionError(f"{column} does not hold numbers. Choose another column.")
    return numbers.to_numpy(float)


def _drop_canceled_lines(frame: pd.DataFrame, notes: list[str]) -> pd.DataFrame:
    """Drop each sale that is reversed within a day by an equal return, and that return."""
    lines = frame.rename(columns={"timestamp": "date", "amount": "quantity"})
    sale_indices, reversal_indices = match_reversals(lines, ["item"])
    if len(sale_indices):
        notes.append(
            f"Left out {format_count(len(sale_indices), 'line')} cancelled within a day, the "
            f"largest of {frame['amount'].loc[sale_indices].max():,.0f}."
        )
    return frame.drop(index=sale_indices.append(reversal_indices))
