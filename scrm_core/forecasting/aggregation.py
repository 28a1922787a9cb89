"""Aggregation of sales lines into complete periods.

Every exclusion, and every value treated as unknown, is recorded in the notes.
"""

from datetime import timedelta

import numpy as np
import pandas as pd

from scrm_core.arrays import BoolArray, FloatArray, IntArray
from scrm_core.errors import QuestionError
from scrm_core.forecasting.sales_lines import SalesLines, extract_sales_lines
from scrm_core.forecasting.series import PERIOD_DAYS, Demand, Frequency, SeriesChoices
from scrm_core.formatting import format_count, format_list
from scrm_core.tables.table import ReadOptions, Table

MAX_CELLS = 50_000_000
# A period with no lines counts as closed only if a typical period has at least this many.
_MIN_LINES_PER_PERIOD = 10
_INACTIVE_AFTER_DAYS = 182


def build_demand(
    table: Table, choices: SeriesChoices, options: ReadOptions | None = None
) -> Demand:
    """Aggregate a sales table into one demand series per item.

    Args:
        table: One row per sale or per item and period, or one column per period.
        choices: The columns to read, the period length and the meaning of gaps.
        options: Read options. Only the date order is used, to parse dates in column names.

    Returns:
        Demand by item and period, without a partial first or last period. Its `notes` list every
        assumption made.

    Raises:
        QuestionError: If a column is missing or of the wrong type, no row has both a date and a
            quantity, `choices.every` is finer than the data, or there would be more than
            `MAX_CELLS` item-periods.
    """
    lines, frequency = extract_sales_lines(table, choices, options), choices.every
    frame, notes, granularity = lines.frame, lines.notes, lines.granularity
    if PERIOD_DAYS[frequency] < PERIOD_DAYS[granularity]:
        raise QuestionError(
            f"The file has one figure a {granularity}, so it cannot be forecast by the {frequency}."
        )
    dates = frame["timestamp"].dt.normalize()
    start_date = _get_period_start(dates.min(), frequency, granularity)
    period_indices = _compute_period_indices(dates, start_date, frequency)
    shape = (len(lines.items), int(period_indices.max()) + 1)
    if shape[0] * shape[1] > MAX_CELLS:
        raise QuestionError(
            f"{shape[0]:,} items over {shape[1]:,} {frequency}s, from {dates.min():%Y-%m-%d}, are "
            f"over the limit of {MAX_CELLS:,} figures. Check the dates, or use longer periods."
        )
    values = _aggregate_by_period(lines, period_indices, shape, choices)
    has_sales = (values > 0).any(axis=1)
    start, stop = _find_complete_periods(lines, frequency, start_date, shape[1], notes)
    start_date += (
        pd.DateOffset(months=start)
        if frequency == "month"
        else pd.Timedelta(days=start * PERIOD_DAYS[frequency])
    )
    values = values[:, start:stop]
    recent_period_count = max(1, round(_INACTIVE_AFTER_DAYS / PERIOD_DAYS[frequency]))
    if inactive_count := int(
        (has_sales & ~(values[:, -recent_period_count:] > 0).any(axis=1)).sum()
    ) * (stop - start > recent_period_count):
        notes.append(
            f"No known sale in half a year for {format_count(inactive_count, 'item')}. "
            "Zeros fade a forecast; blanks do not."
        )
    if (granularity, frequency) == ("week", "month"):
        notes.append("Each week counts in the month of its date, so a month holds four or five.")
    notes.append("Each series starts at the item's first sale.")
    as_of = (
        dates.max() + pd.offsets.MonthBegin()
        if granularity == "month"
        else dates.max() + timedelta(1)
    ).date()
    return Demand(lines.items, start_date.date(), frequency, values, as_of, tuple(notes))


def _aggregate_by_period(
    lines: SalesLines, period_indices: IntArray, shape: tuple[int, int], choices: SeriesChoices
) -> FloatArray:
    """Sum `lines` to shape (items, periods). Each gap or blank becomes 0 or NaN (unknown)."""
    frame, notes, frequency = lines.frame, lines.notes, choices.every
    cell_indices, has_amount = (
        frame["item"].to_numpy() * shape[1] + period_indices,
        frame["amount"].notna().to_numpy(),
    )

    def sum_by_cell(weights: FloatArray | IntArray) -> FloatArray:
        return np.bincount(cell_indices, weights, shape[0] * shape[1]).reshape(shape).astype(float)

    values, line_counts = (
        sum_by_cell(frame["amount"].fillna(0).to_numpy()),
        sum_by_cell(has_amount * 1),
    )
    is_blank = (sum_by_cell(~has_amount * 1) > 0) & (line_counts == 0)
    has_started = np.maximum.accumulate(values > 0, axis=1)
    is_gap = (line_counts == 0) & ~is_blank & has_started
    # With one row per period, a gap is unknown if zeros are explicit or there are almost no gaps.
    is_dense = (frame["amount"] == 0).any() or is_gap.sum() < 0.02 * has_started.sum()
    are_gaps_unknown = (
        choices.gaps or ("unknown" if line_counts.max() <= 1 and is_dense else "zero")
    ) == "unknown"
    is_closed = (
        _find_closed_periods(line_counts.sum(axis=0), frequency, notes)
        if not (are_gaps_unknown or choices.gaps)
        else False
    )
    if is_gap.any():
        interpretation = "unknown" if are_gaps_unknown else "no demand"
        notes.append(
            f"Took {format_count(int(is_gap.sum()), f'item-{frequency}')} with no row as "
            f"{interpretation}."
        )
    if is_blank.any():
        is_blank &= choices.gaps != "zero"
        interpretation = "unknown" if is_blank.any() else "no demand"
        notes.append(f"Took blank quantities as {interpretation}.")
    values[~has_started | is_blank | (is_gap & are_gaps_unknown) | is_closed] = np.nan
    return values


def _get_period_start(
    day: pd.Timestamp, frequency: Frequency, granularity: Frequency
) -> pd.Timestamp:
    """Return the start of `day`'s period. Weeks start on Monday unless the data is weekly."""
    if frequency == "month":
        return day.replace(day=1)
    return day - timedelta(day.day_of_week) if (frequency, granularity) == ("week", "day") else day


def _compute_period_indices(
    dates: pd.Series, start_date: pd.Timestamp, frequency: Frequency
) -> IntArray:
    if frequency == "month":
        return np.asarray(
            (dates.dt.year - start_date.year) * 12 + dates.dt.month - start_date.month, dtype=int
        )
    return np.asarray((dates - start_date).dt.days // int(PERIOD_DAYS[frequency]), dtype=int)


def _find_closed_periods(
    line_counts: FloatArray, frequency: Frequency, notes: list[str]
) -> BoolArray:
    """Mask the periods with no lines, such as holidays, whose demand is unobserved.

    A weekday that is always closed is not masked: its demand is zero.
    """
    is_closed = (line_counts == 0) & (np.median(line_counts) >= _MIN_LINES_PER_PERIOD)
    if frequency == "day":
        for weekday in range(min(7, len(is_closed))):
            is_closed[weekday::7] &= is_closed[weekday::7].mean() < 0.9
    if is_closed.any():
        notes.append(
            f"Took {format_count(int(is_closed.sum()), frequency)} with no sale at all as closed."
        )
    return np.asarray(is_closed)


def _find_complete_periods(
    lines: SalesLines,
    frequency: Frequency,
    start_date: pd.Timestamp,
    period_count: int,
    notes: list[str],
) -> tuple[int, int]:
    """Return the start and stop index of the periods to keep.

    The first or last period is partial if the data lacks some of its trading days.
    """
    timestamps, granularity = lines.frame["timestamp"], lines.granularity
    if frequency == "day":
        last_sale_times = (
            (timestamps - timestamps.dt.normalize()).groupby(timestamps.dt.normalize()).max()
        )
        ends_early = len(timestamps) >= _MIN_LINES_PER_PERIOD * len(
            last_sale_times
        ) and last_sale_times.iloc[-1] < last_sale_times.quantile(0.1)
        partial_flags = [False, bool(ends_early)]
    elif frequency == granularity:
        return 0, period_count
    else:
        min_date, max_date = timestamps.min().normalize(), timestamps.max().normalize()
        trading_weekdays = timestamps.dt.day_of_week.unique()
        # A few lines are not evidence that a weekday is always closed.
        are_weekdays_reliable = granularity == "week" or len(timestamps) >= 50
        uncovered_ranges = (
            pd.date_range(start_date, min_date, inclusive="left"),
            pd.date_range(max_date, periods=32)[1:],
        )
        partial_flags = []
        for dates, period_index in zip(uncovered_ranges, (0, period_count - 1), strict=True):
            dates = dates[
                (_compute_period_indices(dates.to_series(), start_date, frequency) == period_index)
                & (dates != min_date)
            ]
            partial_flags.append(
                bool(
                    dates.day_of_week.isin(trading_weekdays).any()
                    if are_weekdays_reliable
                    else len(dates)
                )
            )
    if period_count - sum(partial_flags) < 1:
        return 0, period_count
    if any(partial_flags):
        partial_ends = format_list(
            end
            for end, is_partial in zip(("first", "last"), partial_flags, strict=True)
            if is_partial
        )
        notes.append(
            f"Left out the {partial_ends} {frequency}, which the file covers only in part."
        )
    return int(partial_flags[0]), period_count - partial_flags[1]
