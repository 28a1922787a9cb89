"""Exponential smoothing, seasonal factors and linear trends, vectorized over many series.

`y` has shape (items, periods). NaN values are skipped.
"""

import numpy as np

from scrm_core.arrays import FloatArray

DEFAULT_ALPHAS = (0.03, 0.06, 0.1, 0.15, 0.2, 0.3, 0.45, 0.6, 0.8, 1.0)
_INITIAL_LEVEL_PERIODS = 4
_DAYS_PER_WEEK = 7


def compute_nan_mean(y: FloatArray) -> FloatArray:
    """Return the mean over the last axis, skipping NaN. An all-NaN series gives NaN, silently."""
    observation_counts = (~np.isnan(y)).sum(axis=-1)
    return np.asarray(
        np.nansum(y, axis=-1) / np.where(observation_counts, observation_counts, np.nan)
    )


def keep_last_observations(y: FloatArray, count: int) -> FloatArray:
    """Return a copy of `y` with NaN in place of all but each series' last `count` observations."""
    remaining_counts = (~np.isnan(y))[:, ::-1].cumsum(axis=1)[:, ::-1]
    return np.where(remaining_counts <= count, y, np.nan)


def fit_exponential_smoothing(
    y: FloatArray, alphas: tuple[float, ...] = DEFAULT_ALPHAS, beta: float = 0, damping: float = 0.9
) -> tuple[FloatArray, FloatArray, FloatArray]:
    """Smooth each series, with the α in `alphas` that minimizes its one-step squared error.

    e = y − (ℓ + φb); ℓ ← ℓ + φb + αe; b ← φb + αβe, where β is `beta` and φ is `damping`. The
    initial level is the mean of the first four observations.

    Returns:
        Each series' final level ℓ, final trend b, and selected α.
    """
    alpha = np.array(alphas)[:, None]
    level = np.tile(
        compute_nan_mean(keep_last_observations(y[:, ::-1], _INITIAL_LEVEL_PERIODS)),
        (len(alphas), 1),
    )
    trend, squared_error_sum = np.zeros_like(level), np.zeros_like(level)
    for values in y.T:
        trend *= damping
        error = np.nan_to_num(values - level - trend)
        squared_error_sum += error**2
        level += trend + alpha * error
        trend += alpha * beta * error
    best_indices = squared_error_sum.argmin(axis=0), np.arange(len(y))
    return level[best_indices], trend[best_indices], alpha[best_indices[0], 0]


def compute_slope(y: FloatArray) -> FloatArray:
    """Return the least-squares slope of each series, per period."""
    time = np.where(np.isnan(y), np.nan, np.arange(y.shape[1]))
    time = time - compute_nan_mean(time)[:, None]
    return np.asarray(np.nansum(time * y, axis=1) / np.maximum(np.nansum(time**2, axis=1), 1e-9))


def compute_seasonal_factors(y: FloatArray, season_length: int, horizon: int) -> FloatArray:
    """Compute seasonal factors by classical multiplicative decomposition.

    A series is seasonal if it has two full seasons of observations and its autocorrelation at lag
    `season_length` is significant at the 10% level. Otherwise its factors are 1, except that a
    daily series takes the weekly factors of the total of all items, closed days included.

    Returns:
        Shape (items, periods + `horizon`).
    """
    item_count, period_count = y.shape
    factors = np.ones((item_count, period_count + horizon))
    observation_counts = (~np.isnan(y)).sum(axis=1)
    if period_count < 2 * season_length:
        return factors
    if season_length == _DAYS_PER_WEEK and item_count > 1:
        factors[:] = compute_seasonal_factors(
            np.nansum(y, axis=0, keepdims=True), season_length, horizon
        )
    y_centered = np.nan_to_num(y - compute_nan_mean(y)[:, None])
    spectrum = np.abs(np.fft.rfft(y_centered, 2 * period_count)) ** 2
    acf = np.fft.irfft(spectrum)[:, : season_length + 1]
    variances: FloatArray = acf[:, :1]
    acf = acf / variances.clip(min=1e-12)
    critical_value = 1.645 * np.sqrt(
        (1 + 2 * (acf[:, 1:season_length] ** 2).sum(axis=1)) / np.maximum(observation_counts, 1)
    )
    seasonal_items = np.flatnonzero(
        (observation_counts >= 2 * season_length) & (acf[:, season_length] > critical_value)
    )

    y_imputed = y_centered[seasonal_items] + compute_nan_mean(y[seasonal_items])[:, None]
    kernel = (
        np.r_[0.5, np.ones(season_length - 1), 0.5]
        if season_length % 2 == 0
        else np.ones(season_length)
    )
    trend = (
        np.lib.stride_tricks.sliding_window_view(y_imputed, len(kernel), axis=1)
        @ kernel
        / season_length
    )
    trend_periods = np.arange(trend.shape[1]) + season_length // 2
    ratios = y[seasonal_items][:, trend_periods] / np.where(trend > 0, trend, np.nan)
    phase_factors = np.column_stack(
        [
            compute_nan_mean(ratios[:, trend_periods % season_length == phase])
            for phase in range(season_length)
        ]
    )
    mean_factors = compute_nan_mean(phase_factors).clip(min=1e-12)
    phase_factors = np.nan_to_num(phase_factors / mean_factors[:, None], nan=1)
    factors[seasonal_items] = phase_factors[:, np.arange(period_count + horizon) % season_length]
    return factors


def deseasonalize(y: FloatArray, factors: FloatArray) -> FloatArray:
    """Divide `y` by its seasonal `factors`.

    A period with a factor of 0.05 or less becomes NaN, as it is uninformative about the level.
    """
    history_factors = factors[:, : y.shape[1]]
    return y / np.where(history_factors > 0.05, history_factors, np.nan)
