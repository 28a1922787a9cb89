"""Prediction intervals and safety stock, from backtest errors divided by each item's scale."""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri

from scrm_core.arrays import FloatArray, IntArray
from scrm_core.forecasting.smoothing import compute_nan_mean, keep_last_observations

TARGET_COVERAGE = 0.8
_VARIABILITY_PERIODS = 26
_XYZ_THRESHOLDS = (0.35, 1.0)
"""Mean absolute deviation over the mean: class X is below the first, class Z above the second."""
XYZ_CLASS_COUNT, _SIZE_CLASS_COUNT = 3, 5
_MIN_ERROR_COUNT = 60
_DEFAULT_ERROR_SD = 1.25  # a normal distribution's standard deviation in mean absolute deviations
_ERROR_GROWTH_EXPONENT = 0.75
"""Errors are autocorrelated, so their sum grows faster than the square root of time."""


@dataclass(frozen=True, eq=False)
class BacktestResiduals:
    """Backtest forecasts and actual demand, with one row per window and item.

    Attributes:
        forecast: Shape (rows, periods).
        actual: Shape (rows, periods); NaN where unknown.
        scales: Each row's error scale, in units of demand.
        segments: Each row's segment, as defined by `compute_scales_and_segments`.
    """

    forecast: FloatArray
    actual: FloatArray
    scales: FloatArray
    segments: IntArray


def compute_scales_and_segments(y: FloatArray, forecast: FloatArray) -> tuple[FloatArray, IntArray]:
    """Return each item's error scale and segment, from its history `y` and its `forecast`.

    The segment is 3 × the quintile of the scale (0 to 4), plus 0, 1 or 2 for class X, Y or Z. The
    scale uses the whole history, because one recent spike is a poor predictor of the next.
    """
    level, observation_counts = forecast.mean(axis=1), np.maximum((~np.isnan(y)).sum(axis=1), 1)
    overall_deviation = np.fmax(
        compute_nan_mean(np.abs(y - compute_nan_mean(y)[:, None])), level / observation_counts
    )
    scales = (level + overall_deviation / 100) ** 0.2 * overall_deviation**0.8
    y_recent = keep_last_observations(y, _VARIABILITY_PERIODS)
    recent_mean = compute_nan_mean(y_recent)
    recent_deviation = np.nan_to_num(compute_nan_mean(np.abs(y_recent - recent_mean[:, None])))
    variability = np.nan_to_num(
        recent_deviation / np.where(recent_mean > 0, recent_mean, np.nan), nan=np.inf
    )
    size_edges: FloatArray | list[float] = (
        np.quantile(scales[scales > 0], np.arange(1, _SIZE_CLASS_COUNT) / _SIZE_CLASS_COUNT)
        if scales.any()
        else []
    )
    return scales, XYZ_CLASS_COUNT * np.searchsorted(size_edges, scales) + np.searchsorted(
        _XYZ_THRESHOLDS, variability
    )


def compute_intervals(
    residuals: BacktestResiduals, forecast: FloatArray, scales: FloatArray, segments: IntArray
) -> tuple[FloatArray, FloatArray]:
    """Compute 80% prediction intervals from quantiles of the scaled backtest errors.

    The tail probability is tuned so that coverage in the backtests is closest to 80%. Zero is both
    a frequent value and the lower limit, so the 10% and 90% quantiles would cover too much.

    Args:
        residuals: The backtest results.
        forecast: The point forecast, shape (items, horizon).
        scales: Each item's error scale.
        segments: Each item's segment.

    Returns:
        The lower and upper bound, each shaped like `forecast`. Neither is negative.
    """
    errors = (residuals.actual - residuals.forecast) / _mask_nonpositive(residuals.scales)[:, None]

    def compute_bounds(
        tail_probability: float, center: FloatArray, row_scales: FloatArray, row_segments: IntArray
    ) -> tuple[FloatArray, FloatArray]:
        low, high = np.array(
            [
                _compute_error_quantiles(errors, residuals.segments, segment, tail_probability)
                for segment in range(XYZ_CLASS_COUNT * _SIZE_CLASS_COUNT)
            ]
        )[row_segments].T
        lower_offset, upper_offset = (
            (row_scales * np.minimum(low, 0))[:, None],
            (row_scales * np.maximum(high, 0))[:, None],
        )
        return np.maximum(center + lower_offset, 0), center + upper_offset

    def compute_coverage(tail_probability: float) -> float:
        low, high = compute_bounds(
            tail_probability, residuals.forecast, residuals.scales, residuals.segments
        )
        return float(
            ((low <= residuals.actual) & (residuals.actual <= high))[
                ~np.isnan(residuals.actual)
            ].mean()
        )

    tail_probability = (1 - TARGET_COVERAGE) / 2
    if np.isfinite(errors).sum() >= _MIN_ERROR_COUNT:
        tail_probability = min(
            np.arange(0.06, 0.31, 0.02),
            key=lambda candidate: abs(compute_coverage(candidate) - TARGET_COVERAGE),
        )
    low, high = compute_bounds(tail_probability, forecast, scales, segments)
    # Beyond the backtested horizon, the width grows with the square root of time.
    width_factors = np.sqrt(
        np.maximum(np.arange(1, forecast.shape[1] + 1) / residuals.forecast.shape[1], 1)
    )
    return np.maximum(forecast + (low - forecast) * width_factors, 0), forecast + (
        high - forecast
    ) * width_factors


def compute_safety_stock(
    residuals: BacktestResiduals,
    scales: FloatArray,
    segments: IntArray,
    protection_periods: FloatArray,
    service_level: float,
) -> FloatArray:
    """Compute each item's safety stock as a quantile of its cumulative forecast error.

    Args:
        residuals: The backtest results.
        scales: Each item's error scale.
        segments: Each item's segment.
        protection_periods: Per item, the number of periods over which the error accumulates.
        service_level: Fraction of order cycles in which the stock must cover that error.

    Returns:
        Safety stock in units of demand, never negative.
    """
    errors = (
        (residuals.actual - residuals.forecast) / _mask_nonpositive(residuals.scales)[:, None]
    ).cumsum(axis=1)
    window_length = errors.shape[1]
    quantiles = np.array(
        [
            [
                _compute_error_quantiles(
                    errors[:, step], residuals.segments, segment, 1 - service_level
                )[1]
                for step in range(window_length)
            ]
            for segment in range(XYZ_CLASS_COUNT * _SIZE_CLASS_COUNT)
        ]
    )
    backtested_periods = np.clip(np.round(protection_periods), 1, window_length).astype(int)
    if np.isfinite(errors[:, 0]).sum() < _MIN_ERROR_COUNT:
        backtested_periods = np.ones(len(protection_periods), dtype=int)
    return np.asarray(
        np.maximum(quantiles[segments, backtested_periods - 1], 0)
        * scales
        * (protection_periods / backtested_periods) ** _ERROR_GROWTH_EXPONENT
    )


def _compute_error_quantiles(
    errors: FloatArray, segments: IntArray, segment: int, tail_probability: float
) -> tuple[float, float]:
    """Return the lower and upper error quantile of `segment`.

    With too few errors, fall back to its size class, then to all rows, then to a normal fit.
    """
    for row_selector in (
        segments == segment,
        segments // XYZ_CLASS_COUNT == segment // XYZ_CLASS_COUNT,
        slice(None),
    ):
        sample = errors[row_selector][np.isfinite(errors[row_selector])]
        if len(sample) >= _MIN_ERROR_COUNT:
            break
    if len(sample) >= _MIN_ERROR_COUNT:
        low, high = np.quantile(sample, [tail_probability, 1 - tail_probability])
        return low, high
    error_sd = np.sqrt(np.mean(sample**2)) if len(sample) >= 3 else _DEFAULT_ERROR_SD
    return error_sd * ndtri(tail_probability), error_sd * ndtri(1 - tail_probability)


def _mask_nonpositive(scales: FloatArray) -> FloatArray:
    return np.where(scales > 0, scales, np.nan)
