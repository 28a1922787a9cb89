"""Yearly seasonal factors that are kept only as far as they repeat from year to year."""

import numpy as np
from scipy.special import fdtrc

from scrm_core.arrays import FloatArray
from scrm_core.forecasting.smoothing import compute_nan_mean

_SIGNIFICANCE_LEVEL = 0.001
_MIN_REPEATED_SHARE = 0.7
_MIN_POOLED_SERIES = 30
_MIN_FACTOR = 0.01


def fit_seasonal_factors(rates: FloatArray, season_length: int) -> FloatArray:
    """Estimate multiplicative factors: those common to all series, times each series' own.

    Args:
        rates: Demand per day, of shape (n_series, n_periods). NaN is unknown.
        season_length: The periods in a year.

    Returns:
        Shape (n_series, `season_length`), with a mean of 1 per series. Period t has the factor in
        column t mod `season_length`. A series with under two years of history has only the common
        factors, and those need 30 series with two years.
    """
    factors = np.ones((len(rates), season_length))
    period_count = rates.shape[1]
    first_periods = (~np.isnan(rates)).argmax(axis=1)
    is_long = (period_count - first_periods >= 2 * season_length) & (rates > 0).any(axis=1)
    if not is_long.any():
        return factors
    ratios = _compute_trend_ratios(rates[is_long], season_length)
    if is_long.sum() >= _MIN_POOLED_SERIES:
        factors[:] = _shrink_phase_means(compute_nan_mean(ratios.T)[None], season_length)
        ratios /= factors[0, np.arange(period_count) % season_length]
    factors[is_long] *= _shrink_phase_means(ratios, season_length)
    return np.asarray(factors / factors.mean(axis=1, keepdims=True))


def _compute_trend_ratios(rates: FloatArray, season_length: int) -> FloatArray:
    """Divide `rates` by their centered one-year mean, which is extended linearly at both ends."""
    is_known, period_count = ~np.isnan(rates), rates.shape[1]
    sums, counts = (
        np.cumulative_sum(values, axis=1, include_initial=True)
        for values in (np.nan_to_num(rates), is_known * 1.0)
    )
    year_sums: FloatArray = sums[:, season_length:] - sums[:, :-season_length]
    year_counts: FloatArray = counts[:, season_length:] - counts[:, :-season_length]
    year_means = year_sums / year_counts.clip(min=1)
    first_windows, last_window = is_known.argmax(axis=1)[:, None], period_count - season_length
    first_means = np.take_along_axis(year_means, first_windows, axis=1)
    slopes = (year_means[:, -1:] - first_means) / (last_window - first_windows)
    centered_windows = np.arange(period_count) - season_length // 2
    windows = np.clip(centered_windows, first_windows, last_window)
    means = np.take_along_axis(year_means, windows, axis=1)
    trend = np.maximum(means + slopes * (centered_windows - windows), means / 2)
    return np.asarray(rates / np.where(trend > 1e-9, trend, np.nan))


def _shrink_phase_means(ratios: FloatArray, season_length: int) -> FloatArray:
    """Average `ratios` by period of the year, and shrink towards 1 by an analysis of variance.

    The weight of the means is 1 − 1/F, or 0 if F is not significant. So that two large orders a
    year apart make no season, F is computed on square roots, and most sales must fall in periods
    that have a sale in another year too.
    """
    padding = (0, 0), (0, -ratios.shape[1] % season_length)
    by_year = np.pad(ratios, padding, constant_values=np.nan)
    by_phase = by_year.reshape(len(ratios), -1, season_length).swapaxes(1, 2)
    roots = np.sqrt(by_phase)
    counts, root_means = (~np.isnan(roots)).sum(axis=2), compute_nan_mean(roots)
    grand_means = compute_nan_mean(np.sqrt(ratios))[:, None]
    phase_counts = (counts > 0).sum(axis=1)
    between_dof, within_dof = np.maximum(phase_counts - 1, 1), counts.sum(axis=1) - phase_counts
    between = np.nansum(counts * (root_means - grand_means) ** 2, axis=1) / between_dof
    within = np.nansum((roots - root_means[..., None]) ** 2, axis=(1, 2))
    f_statistic = np.maximum(between * within_dof / np.maximum(within, 1e-9), 1)
    p_values = fdtrc(between_dof, np.maximum(within_dof, 1), f_statistic)
    sale_counts = (by_phase > 0).sum(axis=2)
    repeat_counts = sale_counts.sum(axis=1, where=sale_counts > 1)
    is_repeated = repeat_counts >= _MIN_REPEATED_SHARE * sale_counts.sum(axis=1)
    weights = np.where(is_repeated & (p_values < _SIGNIFICANCE_LEVEL), 1 - 1 / f_statistic, 0)
    means = compute_nan_mean(by_phase)
    means = np.nan_to_num(means / np.maximum(compute_nan_mean(means), 1e-9)[:, None], nan=1)
    return np.asarray(np.maximum(1 + weights[:, None] * (means - 1), _MIN_FACTOR))
