"""Decide what the blank cells and the unused columns among period columns mean."""

from datetime import date

import pandas as pd

from scrm_core.erp.period_columns import PeriodColumns, find_period_columns
from scrm_core.formatting import format_count

_MIN_PIVOT_BLANKS = 3
_MIN_SELLING_ITEMS = 5


def date_period_values(
    values: pd.DataFrame, group: PeriodColumns, is_history: bool, today: date
) -> tuple[pd.DataFrame, list[str]]:
    """Replace the headers of period columns with their dates.

    Args:
        values: The numbers under the headers of `group`.
        group: The period columns.
        is_history: They hold sales, and not a forecast.
        today: The date by which periods with no year are dated.

    Returns:
        The columns in order of date, and notes on how sales were read.
    """
    dates, notes = group.dates, []
    values = values[sorted(dates, key=dates.__getitem__)]
    if is_history:
        if unused_count := _count_unused_periods(values):
            values = values.iloc[:, :-unused_count]
            notes.append(f"Skipped the last {format_count(unused_count, 'period')}: nothing sold.")
            # "Jan" to "Dec", filled until July, is this year and not the last.
            if not group.has_years and (groups := find_period_columns(list(values.columns), today)):
                dates = dates | groups[0].dates
        is_gap = values.isna() & values.notna().cummax(axis="columns")
        gap_count = int(is_gap.to_numpy().sum())
        # A pivot table leaves a period with no sale blank. A table with zeros means "unknown".
        if gap_count >= _MIN_PIVOT_BLANKS and not (values == 0).to_numpy().any():
            values = values.mask(is_gap, 0)
            notes.append(f"Read {format_count(gap_count, 'blank period')} as zero: no cell is 0.")
    columns = pd.DatetimeIndex([dates[header] for header in values.columns])
    return values.set_axis(columns, axis="columns"), notes


def _count_unused_periods(values: pd.DataFrame) -> int:
    """Count the last columns that are blank, or all zero where many items usually sell."""
    selling_counts = (values.abs() > 0).sum()
    if not selling_counts.any():
        return 0
    is_trailing = selling_counts.iloc[::-1].cumsum().iloc[::-1] == 0
    is_busy = selling_counts[~is_trailing].median() >= _MIN_SELLING_ITEMS
    is_unused = is_trailing & (is_busy | values.isna().all())
    return int(is_unused.iloc[::-1].cummin().sum())
