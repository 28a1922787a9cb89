"""The forecasting methods.

Each takes a history `y` of shape (items, periods) in which NaN is unknown, a `horizon` and a
`season_length`, both in periods. It returns shape (items, horizon), with NaN where the method does
not apply.
"""

from collections.abc import Callable

import numpy as np

from scrm_core.arrays import FloatArray
from scrm_core.forecasting.gradient_boosting import forecast_gradient_boosting
from scrm_core.forecasting.smoothing import (
    compute_nan_mean,
    compute_seasonal_factors,
    compute_slope,
    deseasonalize,
    fit_exponential_smoothing,
    keep_last_observations,
)

Forecaster = Callable[[FloatArray, int, int], FloatArray]
"""A function of `y`, `horizon` and `season_length`."""

_MOVING_AVERAGE_PERIODS = 8
_IMAPA_ALPHAS = (0.1, 0.15, 0.2, 0.3)


def _repeat_level(level: FloatArray, horizon: int) -> FloatArray:
    return np.repeat(level[:, None], horizon, axis=1)


def forecast_naive(y: FloatArray, horizon: int, season_length: int) -> FloatArray:
    """Repeat the last observation."""
    return _repeat_level(compute_nan_mean(keep_last_observations(y, 1)), horizon)


def forecast_moving_average(y: FloatArray, horizon: int, season_length: int) -> FloatArray:
    """Repeat the mean of the last 8 observations, or of the last 28 for daily data."""
    return _repeat_level(
        compute_nan_mean(
            keep_last_observations(y, 28 if season_length == 7 else _MOVING_AVERAGE_PERIODS)
        ),
        horizon,
    )


def forecast_seasonal_naive(y: FloatArray, horizon: int, season_length: int) -> FloatArray:
    """Repeat the last season. Return NaN if `y` is shorter than one season."""
    if y.shape[1] < season_length:
        return np.full((len(y), horizon), np.nan)
    return y[:, -season_length:][:, np.arange(horizon) % season_length]


def forecast_rescaled_seasonal_naive(y: FloatArray, horizon: int, season_length: int) -> FloatArray:
    """Scale the last season by recent demand over that of one season earlier, by at most 2."""
    window_length = min(max(season_length // 4, 7), y.shape[1] - season_length)
    if window_length < 3:
        return np.full((len(y), horizon), np.nan)
    recent_demand, lagged_demand = (
        y[:, -window_length:],
        y[:, -window_length - season_length : -season_length],
    )
    is_known = ~np.isnan(recent_demand + lagged_demand)
    recent_demand, lagged_demand = (
        np.where(is_known, window, 0).sum(axis=1) for window in (recent_demand, lagged_demand)
    )
    ratio = np.clip(recent_demand / np.where(lagged_demand > 0, lagged_demand, np.nan), 0, 2)
    return np.asarray(forecast_seasonal_naive(y, horizon, season_length) * ratio[:, None])


def forecast_exponential_smoothing(y: FloatArray, horizon: int, season_length: int) -> FloatArray:
    """Repeat the final level of simple exponential smoothing."""
    return _repeat_level(fit_exponential_smoothing(y)[0], horizon)


def forecast_damped_trend(y: FloatArray, horizon: int, season_length: int) -> FloatArray:
    """Extrapolate Holt's damped trend, with β = 0.15 and φ = 0.9."""
    level, trend, _ = fit_exponential_smoothing(y, beta=0.15)
    return np.asarray(level[:, None] + trend[:, None] * np.cumsum(0.9 ** np.arange(1, horizon + 1)))


def forecast_theta(y: FloatArray, horizon: int, season_length: int) -> FloatArray:
    """Apply the theta method: exponential smoothing plus half the linear trend's slope b.

    In the form of Hyndman and Billah (2003): ℓ + b/2 · (h − 1 + (1 − (1 − α)ⁿ)/α).
    """
    level, _, alpha = fit_exponential_smoothing(y)
    lag = (1 - (1 - alpha) ** (~np.isnan(y)).sum(axis=1)) / alpha
    return np.asarray(
        level[:, None] + compute_slope(y)[:, None] / 2 * (np.arange(horizon) + lag[:, None])
    )


def forecast_croston(y: FloatArray, horizon: int, season_length: int) -> FloatArray:
    """Divide smoothed demand sizes by smoothed intervals between sales, with α = 0.1.

    Applies the bias correction of Syntetos and Boylan, 1 − α/2.
    """
    has_sale, observation_counts = y > 0, (~np.isnan(y)).cumsum(axis=1)
    last_sale_time = np.maximum.accumulate(np.where(has_sale, observation_counts, 0), axis=1)
    intervals = observation_counts - np.c_[np.zeros(len(y)), last_sale_time[:, :-1]]
    size, interval = (
        fit_exponential_smoothing(np.where(has_sale, series, np.nan), (0.1,))[0]
        for series in (y, intervals)
    )
    return _repeat_level(0.95 * size / interval, horizon)


def forecast_tsb(y: FloatArray, horizon: int, season_length: int) -> FloatArray:
    """Multiply the smoothed probability and size of a sale (Teunter, Syntetos and Babai).

    The forecast decays during periods with no sales.
    """
    probability, size = (
        fit_exponential_smoothing(np.sign(y), (0.15,))[0],
        fit_exponential_smoothing(np.where(y > 0, y, np.nan), (0.2,))[0],
    )
    return _repeat_level(probability * np.nan_to_num(size), horizon)


def forecast_imapa(y: FloatArray, horizon: int, season_length: int) -> FloatArray:
    """Average the smoothed levels over blocks of 1, 2, … periods (IMAPA).

    The largest block is the item's mean interval between sales, up to 12 periods.
    """
    mean_interval = np.round(1 / np.maximum(compute_nan_mean(np.sign(y)), 1e-9)).clip(
        1, min(12, y.shape[1])
    )
    levels = np.full((len(y), int(np.nanmax(mean_interval, initial=1))), np.nan)
    for block_size in range(1, levels.shape[1] + 1):
        item_indices = np.flatnonzero(mean_interval >= block_size)
        blocks = y[item_indices, y.shape[1] % block_size :].reshape(
            len(item_indices), y.shape[1] // block_size, block_size
        )
        levels[item_indices, block_size - 1] = fit_exponential_smoothing(
            compute_nan_mean(blocks), _IMAPA_ALPHAS
        )[0]
    return _repeat_level(compute_nan_mean(levels), horizon)


def _add_seasonality(forecaster: Forecaster) -> Forecaster:
    """Wrap `forecaster` to deseasonalize the history and reseasonalize the forecast."""

    def forecast_seasonal(y: FloatArray, horizon: int, season_length: int) -> FloatArray:
        factors = compute_seasonal_factors(y, season_length, horizon)
        return forecaster(deseasonalize(y, factors), horizon, season_length) * factors[:, -horizon:]

    return forecast_seasonal


NAIVE, MOVING_AVERAGE = "naive", "moving average"
# The keys are stored with each saved forecast, so renaming one requires a migration.
FORECASTERS: dict[str, Forecaster] = {
    NAIVE: forecast_naive,
    "seasonal naive": forecast_seasonal_naive,
    "last season, rescaled": forecast_rescaled_seasonal_naive,
    MOVING_AVERAGE: _add_seasonality(forecast_moving_average),
    "exponential smoothing": _add_seasonality(forecast_exponential_smoothing),
    "damped trend": _add_seasonality(forecast_damped_trend),
    "theta": _add_seasonality(forecast_theta),
    "croston": _add_seasonality(forecast_croston),
    "tsb": _add_seasonality(forecast_tsb),
    "imapa": _add_seasonality(forecast_imapa),
    "boosting": forecast_gradient_boosting,
}
