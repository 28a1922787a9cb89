"""A dataset's sales as a matrix of positions by weeks or months, with the days observed."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from scrm_core.arrays import FloatArray, IntArray
from scrm_core.erp.dataset import Dataset
from scrm_core.forecasting.series import PERIOD_DAYS, SEASON_LENGTHS, Frequency

_MAX_PERIOD_COUNTS: dict[Frequency, int] = {"week": 160, "month": 60}
# A period with no rows counts as closed only if a typical period has at least this many.
_MIN_ROWS_PER_PERIOD = 20
# A source that lists zeros this often, relative to its gaps, would have listed a zero in a gap.
_MIN_ZEROS_PER_GAP = 0.5
_MIN_SINGLE_SALE_DAYS = 91


@dataclass(frozen=True, eq=False)
class DemandHistory:
    """Sales by position and period, up to the last period in which the dataset has any.

    Attributes:
        quantity: The units sold, of shape (n_positions, n_periods). 0 where unobserved.
        exposure: The days on which demand was observed, of the same shape.
        frequency: "week" or "month".
        start_date: The first day of period 0.
    """

    quantity: FloatArray
    exposure: FloatArray
    frequency: Frequency
    start_date: pd.Timestamp

    @property
    def period_days(self) -> float:
        """The mean length of a period."""
        return PERIOD_DAYS[self.frequency]

    @property
    def season_length(self) -> int:
        """The periods in a year."""
        return SEASON_LENGTHS[self.frequency]


def compute_period_indices(
    dates: pd.DatetimeIndex, start_date: pd.Timestamp, frequency: Frequency
) -> IntArray:
    """Return the week or month of each of `dates`, counted from the one at `start_date`."""
    if frequency == "month":
        return np.asarray((dates.year - start_date.year) * 12 + dates.month - start_date.month, int)
    return np.asarray((dates - start_date).days // 7, int)


def build_demand_history(dataset: Dataset) -> DemandHistory:
    """Aggregate `dataset.sales`. Daily sales become weeks that end on the last day with a row.

    A position's history starts one mean interval between sales before its first sale: starting at
    the sale itself would overstate intermittent demand. Days out of stock, blank cells, periods in
    which the business was closed and the unfinished as-of date are unobserved.
    """
    sales, as_of = dataset.sales, pd.Timestamp(dataset.as_of)
    if (sales["date"] < as_of).any():
        sales = sales[sales["date"] < as_of]
    frequency: Frequency = "month" if dataset.sales_period == "month" else "week"
    is_daily = dataset.sales_period == "day"
    first_date, last_date = sales["date"].agg(["min", "max"]) if len(sales) else (as_of, as_of)
    if frequency == "month":
        start_date = last_date - pd.DateOffset(months=_MAX_PERIOD_COUNTS["month"] - 1)
        start_date = max(start_date, first_date).replace(day=1)
    else:
        week_count = min((last_date - first_date).days // 7 + 1, _MAX_PERIOD_COUNTS["week"])
        start_date = last_date - pd.Timedelta(days=7 * week_count - (1 if is_daily else 7))
    sales = sales[sales["date"] >= start_date]
    dates = pd.DatetimeIndex(sales["date"])
    periods = compute_period_indices(dates, start_date, frequency)
    shape = len(dataset.positions), int(periods.max(initial=0)) + 1
    positions, quantities = sales["position"].to_numpy(np.int64), sales["quantity"].to_numpy(float)
    cell_indices = positions * shape[1] + periods

    def sum_by_cell(weights: FloatArray | None) -> FloatArray:
        return np.bincount(cell_indices, weights, shape[0] * shape[1]).reshape(shape).astype(float)

    # A step is the resolution of the source: a day, or a whole period.
    steps_per_period = 7 if is_daily else 1
    steps = np.asarray((dates - start_date).days) if is_daily else periods
    is_sale = quantities > 0
    min_steps = _MIN_SINGLE_SALE_DAYS / PERIOD_DAYS[dataset.sales_period]
    first_steps = _find_first_steps(positions[is_sale], steps[is_sale], shape[0], steps, min_steps)
    period_ends = np.arange(1, shape[1] + 1) * steps_per_period
    observed_steps = np.clip(period_ends - first_steps[:, None], 0, steps_per_period)
    is_blank = np.isnan(quantities) & (steps + 1 > first_steps[positions])
    observed_steps = np.maximum(observed_steps - sum_by_cell(is_blank * 1.0), 0)

    row_counts = sum_by_cell(None)
    period_row_counts = row_counts.sum(axis=0)
    if np.median(period_row_counts) >= _MIN_ROWS_PER_PERIOD:
        observed_steps[:, period_row_counts == 0] = 0
    if not is_daily:
        has_later_row = np.logical_or.accumulate(row_counts[:, ::-1] > 0, axis=1)[:, ::-1]
        is_gap = (row_counts == 0) & has_later_row & (observed_steps > 0)
        if (quantities == 0).sum() >= max(_MIN_ZEROS_PER_GAP * is_gap.sum(), 3):
            observed_steps[is_gap] = 0
    step_days = (
        np.asarray(pd.date_range(start_date, periods=shape[1], freq="MS").days_in_month)
        if frequency == "month"
        else 7 / steps_per_period
    )
    quantity = sum_by_cell(np.nan_to_num(quantities))
    return DemandHistory(quantity, observed_steps * step_days, frequency, start_date)


def _find_first_steps(
    sale_positions: IntArray,
    sale_steps: IntArray,
    position_count: int,
    all_steps: IntArray,
    min_single_sale_steps: float,
) -> FloatArray:
    """Return the step at which each position's history starts, or infinity if it has no sale."""
    first_steps = np.full(position_count, np.inf)
    if not len(sale_steps):
        return first_steps
    np.minimum.at(first_steps, sale_positions, sale_steps.astype(float))
    sale_counts = np.bincount(sale_positions, minlength=position_count)
    ages = np.maximum(all_steps.max() - first_steps, 0)
    mean_intervals: FloatArray = ages / (sale_counts - 1).clip(min=1)
    single_sale_intervals: FloatArray = np.maximum(ages, min_single_sale_steps)
    intervals = np.where(sale_counts > 1, mean_intervals, single_sale_intervals)
    lead_in_steps = np.maximum(intervals - 1, 0)
    start_steps: FloatArray = np.maximum(first_steps - lead_in_steps, all_steps.min())
    return start_steps
