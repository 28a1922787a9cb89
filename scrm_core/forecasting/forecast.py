"""Forecasts for all items: rolling-origin backtests, a weighted blend, and prediction intervals."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from scrm_core.arrays import BoolArray, FloatArray, IntArray
from scrm_core.cluster import Cluster, map_tasks
from scrm_core.forecasting.ensemble import fit_blend_weights
from scrm_core.forecasting.forecasters import FORECASTERS, MOVING_AVERAGE, NAIVE
from scrm_core.forecasting.prediction_intervals import (
    BacktestResiduals,
    compute_intervals,
    compute_scales_and_segments,
)
from scrm_core.forecasting.series import SEASON_LENGTHS, Demand
from scrm_core.forecasting.smoothing import compute_nan_mean, compute_seasonal_factors
from scrm_core.formatting import format_amount, format_count, format_percent

BLEND = "blend"
NO_SALES_FALLBACK = "no sale in a whole period"
SHORT_HISTORY_FALLBACK = "mean of its few periods"
MIN_HISTORY_PERIODS = 4
_MAX_HISTORY_PERIODS = 420
_MIN_ITEMS_FOR_FEWER_WINDOWS = 30


@dataclass(frozen=True, eq=False)
class Forecast:
    """Every forecaster's predictions for a demand history, and the blend derived from them.

    Attributes:
        demand: The history.
        backtest_forecasts: Shape (windows, forecasters, items, periods), oldest window first. The
            windows are contiguous and end with the history. NaN where a forecaster does not apply.
        future_forecasts: Shape (forecasters, items, horizon), with the same use of NaN.
    """

    demand: Demand
    backtest_forecasts: FloatArray
    future_forecasts: FloatArray

    @property
    def origins(self) -> list[int]:
        """The index of the first period of each backtest window."""
        window_count, _, _, window_length = self.backtest_forecasts.shape
        return [
            self.demand.values.shape[1] - window_length * offset
            for offset in range(window_count, 0, -1)
        ]

    @cached_property
    def backtest_actuals(self) -> FloatArray:
        """Demand of shape (windows, items, periods); NaN if unknown or the item was too new."""
        y, window_length = self.demand.values, self.backtest_forecasts.shape[3]
        windows = [
            np.where(
                _has_short_history(y[:, :origin])[:, None],
                np.nan,
                y[:, origin : origin + window_length],
            )
            for origin in self.origins
        ]
        return np.reshape(windows, (len(windows), len(y), window_length))

    @cached_property
    def blends(self) -> list[tuple[FloatArray, FloatArray]]:
        """The (weights, blended forecast) at each backtest origin, then for the future.

        Each set of weights is fitted on earlier windows only.
        """
        backtest_forecasts, blends = _fill_missing_forecasts(self.backtest_forecasts), []
        for index, forecasts in enumerate(
            [*backtest_forecasts, _fill_missing_forecasts(self.future_forecasts[None])[0]]
        ):
            window_slice = self._training_windows[index]
            weights = fit_blend_weights(
                backtest_forecasts[window_slice], self.backtest_actuals[window_slice]
            )
            blends.append((weights, np.einsum("f,fip->ip", weights, forecasts)))
        return blends

    @cached_property
    def _training_windows(self) -> list[slice]:
        """The earlier windows to fit on, at each backtest origin and then for the future.

        Once most demand is detectably seasonal, windows with under two seasons of history are
        excluded, because the seasonal methods could not apply seasonality in them.
        """
        y, season_length, window_slices = (
            self.demand.values,
            SEASON_LENGTHS[self.demand.frequency],
            [],
        )
        for window_index, current_origin in enumerate([*self.origins, y.shape[1]]):
            history = y[:, :current_origin][:, -_MAX_HISTORY_PERIODS:]
            if excluded_count := sum(
                origin < 2 * season_length for origin in self.origins[:window_index]
            ):
                is_seasonal = (compute_seasonal_factors(history, season_length, 0) != 1).any(axis=1)
                excluded_count *= int(np.nansum(history[is_seasonal]) > np.nansum(history) / 2)
            window_slices.append(slice(excluded_count, window_index))
        return window_slices

    @cached_property
    def scales_and_segments(self) -> list[tuple[FloatArray, IntArray]]:
        """The items' (error scales, segments) at each backtest origin, then for the future."""
        y = self.demand.values
        pairs = zip([*self.origins, y.shape[1]], self.blends, strict=True)
        return [compute_scales_and_segments(y[:, :origin], blend) for origin, (_, blend) in pairs]

    def get_backtest_residuals(self, window_count: int | None = None) -> BacktestResiduals:
        """Return the blend's results in the first `window_count` windows; by default, in all.

        Windows that are excluded from fitting the blend are omitted, unless none would remain.
        """
        window_indices, window_length = (
            range(len(self.backtest_forecasts))[:window_count],
            self.backtest_forecasts.shape[3],
        )
        selected_indices = (
            window_indices[self._training_windows[len(window_indices)]] or window_indices
        )
        blends = np.reshape(
            [self.blends[index][1] for index in selected_indices], (-1, window_length)
        )
        scales = np.ravel([self.scales_and_segments[index][0] for index in selected_indices])
        segments = np.ravel([self.scales_and_segments[index][1] for index in selected_indices])
        return BacktestResiduals(
            blends,
            self.backtest_actuals[list(selected_indices)].reshape(-1, window_length),
            scales,
            segments,
        )

    @cached_property
    def mean(self) -> FloatArray:
        """The point forecast, shape (items, horizon). A short history gets its mean, or 0."""
        y = self.demand.values
        return np.where(
            _has_short_history(y)[:, None],
            np.nan_to_num(compute_nan_mean(y))[:, None],
            self.blends[-1][1],
        )

    @cached_property
    def bounds(self) -> tuple[FloatArray, FloatArray]:
        """The lower and upper bound of the 80% prediction interval, each shaped like `mean`."""
        return compute_intervals(
            self.get_backtest_residuals(), self.mean, *self.scales_and_segments[-1]
        )

    @property
    def weights(self) -> pd.Series:
        """The weight of each forecaster in the future blend, indexed by name. They sum to 1."""
        return pd.Series(self.blends[-1][0], list(FORECASTERS))

    @property
    def methods(self) -> list[str]:
        """The method of each item's forecast: the blend, or one of the two fallbacks."""
        y = self.demand.values
        return list(
            np.select(
                [np.isnan(y).all(axis=1), _has_short_history(y)],
                [NO_SALES_FALLBACK, SHORT_HISTORY_FALLBACK],
                BLEND,
            )
        )

    def frame(self) -> pd.DataFrame:
        """Return the forecast in long format.

        Returns:
            One row per item and future period, with the columns "item", "date", "forecast", "low",
            "high" and "method". "low" and "high" bound the 80% prediction interval.
        """
        y, horizon = self.demand.values, self.mean.shape[1]
        value_columns = dict(
            zip(("forecast", "low", "high"), (self.mean, *self.bounds), strict=True)
        )
        return pd.DataFrame(
            {
                "item": np.repeat(self.demand.items, horizon),
                "date": np.tile(self.demand.get_dates(horizon)[-horizon:], len(y)),
                **{name: values.ravel().round(4) for name, values in value_columns.items()},
                "method": np.repeat(self.methods, horizon),
            }
        )

    @cached_property
    def accuracy(self) -> pd.DataFrame:
        """Backtest metrics, with one row for the blend and one per applicable forecaster.

        The columns are "RMSE", "MAE" and "Bias" (forecast minus actual) in units of demand; "WAPE";
        "MASE"; "Error in totals" (the WAPE of each item's window total); and "Cases", the fraction
        of known values that the forecaster predicted. The frame is empty if there is no backtest.
        """
        y, metrics_by_name = self.demand.values, {}
        naive_mae = np.array(
            [compute_nan_mean(np.abs(np.diff(y[:, :origin]))) for origin in self.origins]
        )
        blends = np.array([blend for _, blend in self.blends[:-1]])
        forecasts_by_name = {
            BLEND: blends,
            **{name: self.backtest_forecasts[:, index] for index, name in enumerate(FORECASTERS)},
        }
        for name, forecasts in forecasts_by_name.items() if len(self.backtest_forecasts) else ():
            errors = forecasts - self.backtest_actuals
            if not (is_known := ~np.isnan(errors)).any():
                continue
            total_demand = max(float(self.backtest_actuals[is_known].sum()), 1e-12)
            scaled_errors = compute_nan_mean(np.abs(errors)) / np.where(
                naive_mae > 0, naive_mae, np.nan
            )
            metrics_by_name[name] = {
                "RMSE": np.sqrt(np.mean(errors[is_known] ** 2)),
                "MAE": np.abs(errors[is_known]).mean(),
                "Bias": errors[is_known].mean(),
                "WAPE": np.abs(errors[is_known]).sum() / total_demand,
                "MASE": float(compute_nan_mean(scaled_errors.ravel())),
                "Error in totals": np.abs(np.nansum(errors, axis=2)).sum() / total_demand,
                "Cases": is_known.sum() / (~np.isnan(self.backtest_actuals)).sum(),
            }
        return pd.DataFrame.from_dict(metrics_by_name, orient="index")

    def verdict(self, unit: str) -> str:
        """Return a summary of the total forecast in `unit` and of its error against the naive."""
        horizon_text = format_count(self.mean.shape[1], self.demand.frequency)
        items_text = f" of {format_count(len(self.mean), 'item')}" * (len(self.mean) > 1)
        prefix = (
            f"Expect about {format_amount(float(self.mean.sum()))} {unit}{items_text} "
            f"over the next {horizon_text}."
        )
        if self.accuracy.empty:
            return f"{prefix} The history is too short to test that."
        blend_error, naive_error = (
            format_percent(self.accuracy["Error in totals"][name]) for name in (BLEND, NAIVE)
        )
        return (
            f"{prefix} In tests on the past, an item's total was off by {blend_error}; repeating "
            f"the last {self.demand.frequency} was off by {naive_error}."
        )


def forecast(
    demand: Demand,
    horizon: int,
    on_progress: Callable[[float], object] = lambda fraction: None,
    cluster: Cluster | None = None,
) -> Forecast:
    """Backtest every forecaster, and forecast every item.

    There are up to 8 backtest windows, or 4 with 30 or more items. A short history gets windows
    shorter than `horizon`, or none.

    Args:
        demand: The history, from `build_demand`. Forecasters read its last 420 periods.
        horizon: Number of periods to forecast.
        on_progress: Called with the completed fraction, from 0 to 1.
        cluster: A connected cluster to run on. By default, the work runs locally.

    Returns:
        The forecasts. None is negative.
    """
    item_count, period_count = demand.values.shape
    available_periods = max(period_count - MIN_HISTORY_PERIODS, 0)
    window_length = min(horizon, max(1, available_periods // 4))
    window_count = min(
        4 if item_count >= _MIN_ITEMS_FOR_FEWER_WINDOWS else 8, available_periods // window_length
    )
    tasks = [
        (name, period_count - window_length * offset, window_length if offset else horizon)
        for offset in range(window_count, -1, -1)
        for name in FORECASTERS
    ]
    results: list[FloatArray] = []
    for result in map_tasks(_run_forecaster, demand, tasks, cluster):
        results.append(result)
        on_progress(len(results) / len(tasks))
    backtest_forecasts = np.reshape(
        results[: -len(FORECASTERS)], (window_count, len(FORECASTERS), item_count, window_length)
    )
    return Forecast(demand, backtest_forecasts, np.array(results[-len(FORECASTERS) :]))


def _run_forecaster(demand: Demand, task: tuple[str, int, int]) -> FloatArray:
    """Run one forecaster from one origin on all items, because some methods pool across items."""
    name, origin, horizon = task
    history = demand.values[:, :origin][:, -_MAX_HISTORY_PERIODS:]
    forecasts = FORECASTERS[name](history, horizon, SEASON_LENGTHS[demand.frequency])
    return np.maximum(forecasts, 0).astype(np.float32)


def _has_short_history(y: FloatArray) -> BoolArray:
    return np.asarray((~np.isnan(y)).sum(axis=1) < MIN_HISTORY_PERIODS)


def _fill_missing_forecasts(forecasts: FloatArray) -> FloatArray:
    """Replace NaN in `forecasts` with the moving average's forecast, for use in the blend."""
    moving_average = np.nan_to_num(forecasts[:, [list(FORECASTERS).index(MOVING_AVERAGE)]])
    return np.where(np.isnan(forecasts), moving_average, forecasts)
