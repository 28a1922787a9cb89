"""A dataset's demand by day: its history, stated rates, own forecasts and firm orders combined."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from scrm_core.arrays import BoolArray, FloatArray, IntArray
from scrm_core.erp.dataset import Dataset
from scrm_core.forecasting.demand_distribution import DemandDistribution, DemandSpread
from scrm_core.forecasting.demand_history import build_demand_history, compute_period_indices
from scrm_core.forecasting.demand_model import DEFAULT_LEVEL_VARIANCE, fit_demand_model
from scrm_core.forecasting.series import Frequency

_FRACTIONAL_UNIT_SIZE = 0.01
_MIN_DISPERSION = 1e-3
# Demand that is slow, or only slightly steadier than Poisson, is taken as Poisson.
_MIN_POISSON_DISPERSION = 0.5


@dataclass(frozen=True, eq=False)
class DatasetDemand:
    """The demand of every position, in a form whose size does not grow with the horizon.

    Arrays have shape (n_positions,) unless stated.

    Attributes:
        dataset: The source, for its firm demand and its forecasts by period.
        rate: The mean demand per day, before seasonality.
        seasonal_factors: Shape (n_positions, periods in a year).
        start_date: A day on which the period of `seasonal_factors`' column 0 starts.
        frequency: The length of that period.
        spread: The variation about the mean.
        is_fractional: The item is counted in fractions of a unit.
        has_history: The position has a sale in the history.
        is_dead: Its sales have stopped, and no forecast is stated.
        is_stockout_assumed: See `DemandModel`.
    """

    dataset: Dataset
    rate: FloatArray
    seasonal_factors: FloatArray
    start_date: pd.Timestamp
    frequency: Frequency
    spread: DemandSpread
    is_fractional: BoolArray
    has_history: BoolArray
    is_dead: BoolArray
    is_stockout_assumed: BoolArray

    def build_distribution(self, rows: slice, day_count: int) -> DemandDistribution:
        """Return the demand of the positions `rows` on the `day_count` days from the as-of date.

        The planner's forecast replaces the rate on the days that it covers. Firm demand consumes
        the forecast of its week, or of its month if sales or forecasts are monthly.
        """
        dataset, as_of = self.dataset, pd.Timestamp(self.dataset.as_of)
        # The extra month completes the last period, so no value depends on `day_count`.
        dates = pd.date_range(as_of, periods=day_count + 31)
        periods = compute_period_indices(dates, self.start_date, self.frequency)
        factors = self.seasonal_factors[rows]
        forecast = self.rate[rows, None] * factors[:, periods % factors.shape[1]]

        lines = select_positions(dataset.forecasts, rows)
        if len(lines):
            lines = lines.loc[lines.index.repeat(lines["days"])]
            day_offsets = pd.to_timedelta(lines.groupby(level=0).cumcount().to_numpy(), unit="D")
            days = ((lines["date"] - as_of) + day_offsets).dt.days.to_numpy()
            daily_units = (lines["quantity"].clip(lower=0) / lines["days"]).to_numpy()
            positions = lines["position"].to_numpy()
            is_covered = sum_by_day(positions, days, np.ones(len(days)), forecast.shape) > 0
            own_forecast = sum_by_day(positions, days, daily_units, forecast.shape)
            forecast = np.where(is_covered, own_forecast, forecast)

        lines = select_positions(dataset.firm_demand, rows)
        days = (lines["date"] - as_of).dt.days.to_numpy()
        firm = sum_by_day(
            lines["position"].to_numpy(), days, lines["quantity"].to_numpy(), forecast.shape
        )
        if len(lines):
            is_monthly = self.frequency == "month" or bool((dataset.forecasts["days"] > 7).any())
            buckets = compute_period_indices(dates, as_of, "month" if is_monthly else "week")
            starts = np.flatnonzero(np.diff(buckets, prepend=-1))
            firm_totals, totals = (np.add.reduceat(v, starts, axis=1) for v in (firm, forecast))
            unconsumed = np.maximum(totals - firm_totals, 0) / np.maximum(totals, 1e-12)
            forecast *= unconsumed[:, buckets]
        spread = DemandSpread(
            self.spread.dispersion[rows],
            self.spread.level_variance[rows],
            self.spread.unit_size[rows],
        )
        return DemandDistribution(forecast[:, :day_count], firm[:, :day_count], spread)


def select_positions(lines: pd.DataFrame, rows: slice) -> pd.DataFrame:
    """Return the `lines` whose `position` is in `rows`, with it counted from `rows.start`."""
    lines = lines[lines["position"].between(rows.start, rows.stop - 1)]
    return lines.assign(position=lines["position"] - rows.start)


def sum_by_day(
    positions: IntArray, days: IntArray, quantities: FloatArray, shape: tuple[int, ...]
) -> FloatArray:
    """Sum `quantities` to `shape`, (n_positions, n_days). Days outside it are left out."""
    is_inside = (days >= 0) & (days < shape[1])
    cell_indices = (positions.astype(np.int64) * shape[1] + days)[is_inside]
    totals = np.bincount(cell_indices, quantities[is_inside], shape[0] * shape[1])
    return totals.reshape(shape).astype(float)


def forecast_dataset(dataset: Dataset) -> DatasetDemand:
    """Forecast every position of `dataset`.

    The rate is the first that exists of: a stated `forecast` above 0, the history's, a stated
    `demand`, and the mean of the planner's forecast by period. With none it is 0.
    """
    positions, history = dataset.positions, build_demand_history(dataset)
    model = fit_demand_model(history, (positions["on_hand"] <= 0).to_numpy())
    has_history = ~np.isnan(model.rate)
    has_stated_forecast = (positions["forecast"] > 0).to_numpy()
    totals = dataset.forecasts.groupby("position")[["quantity", "days"]].sum()
    period_rates = (totals["quantity"] / totals["days"]).reindex(positions.index).astype(float)
    stated_rates = positions["demand"].fillna(period_rates).fillna(0).clip(lower=0).to_numpy(float)
    rate = np.where(has_history, model.rate, stated_rates)
    rate = np.where(has_stated_forecast, positions["forecast"].to_numpy(float), rate)
    uses_history = has_history & ~has_stated_forecast
    has_own_forecast = has_stated_forecast | (period_rates > 0).to_numpy()

    is_fractional = _find_fractional_positions(dataset)
    sales = dataset.sales[dataset.sales["quantity"] > 0]
    smallest_sales = sales.groupby("position")["quantity"].min().reindex(positions.index)
    fractional_unit = smallest_sales.fillna(_FRACTIONAL_UNIT_SIZE).clip(_MIN_DISPERSION, 1)
    unit_size = np.where(is_fractional, fractional_unit.to_numpy(float), 1.0)
    has_spread = has_history & (model.rate > 0)
    dispersion = np.maximum(np.where(has_spread, model.dispersion, unit_size), _MIN_DISPERSION)
    is_poisson = dispersion >= _MIN_POISSON_DISPERSION * unit_size
    is_poisson |= rate * history.period_days < unit_size
    dispersion = np.where(is_poisson, np.maximum(dispersion, unit_size), dispersion)
    level_variance = np.where(has_spread, model.level_variance, DEFAULT_LEVEL_VARIANCE)
    # The relative error of a small past rate does not carry over to a larger stated one.
    own_rates = np.fmax(rate, period_rates.to_numpy())
    rate_ratio = np.where(has_spread, model.rate / np.maximum(own_rates, 1e-12), 1)
    level_variance = np.maximum(
        level_variance * np.minimum(rate_ratio, 1),
        np.minimum(level_variance, DEFAULT_LEVEL_VARIANCE),
    )
    return DatasetDemand(
        dataset=dataset,
        rate=rate,
        seasonal_factors=np.where(uses_history[:, None], model.seasonal_factors, 1),
        start_date=history.start_date,
        frequency=history.frequency,
        spread=DemandSpread(dispersion, level_variance, np.minimum(unit_size, dispersion)),
        is_fractional=is_fractional,
        has_history=has_history,
        is_dead=model.is_dead & ~has_own_forecast,
        is_stockout_assumed=model.is_stockout_assumed,
    )


def _find_fractional_positions(dataset: Dataset) -> BoolArray:
    """Mask the positions of items with a fraction in their stock, sales or order terms."""
    positions = dataset.positions
    columns = ["on_hand", "reserved", "backorders", "on_order", "pack_size", "minimum_order"]
    is_fractional = (positions[columns].round(6) % 1 > 0).any(axis="columns")
    for lines in (dataset.sales, dataset.firm_demand):
        is_fractional |= positions.index.isin(lines["position"][lines["quantity"].round(6) % 1 > 0])
    return is_fractional.groupby(positions["item"]).transform("any").to_numpy(bool)
