"""Estimate each position's demand rate, seasonality and spread from its history."""

from dataclasses import dataclass

import numpy as np

from scrm_core.arrays import BoolArray, FloatArray, IntArray
from scrm_core.forecasting.demand_history import DemandHistory
from scrm_core.forecasting.seasonality import fit_seasonal_factors

DEFAULT_LEVEL_VARIANCE = 0.3**2
"""The squared relative error of a demand rate that no history supports."""

_HALF_LIVES_DAYS = (14, 45, 135, 400)
_LIKELIHOOD_POWER = 0.25
_ERROR_HALF_LIFE_DAYS = 365
_MIN_SHIFT_PERIODS = 3
_MIN_SHIFT_T_STATISTIC = 10
_PERSISTENCE_PERIODS = 4
_PERSISTENCE_PRIOR_PERIODS = 50
# Days with no sale, and the largest probability of such a run at which they make an item dead.
_DEAD_RUNS = ((56, 1e-6), (182, 1e-3), (365, 1))
_MAX_STOCKOUT_DAYS = 91
_MAX_STOCKOUT_RUN_PROBABILITY = 1e-3


@dataclass(frozen=True, eq=False)
class DemandModel:
    """What the history says about each position. Arrays have shape (n_positions,) unless stated.

    Attributes:
        rate: The current demand per day before seasonality. NaN if the position has no sale.
        seasonal_factors: Shape (n_positions, periods in a year); see `fit_seasonal_factors`.
        dispersion: See `DemandSpread`.
        level_variance: See `DemandSpread`.
        is_dead: Sales have stopped, and `rate` is 0.
        is_stockout_assumed: Sales stopped recently and there is no stock, so the periods since
            were taken as unobserved.
    """

    rate: FloatArray
    seasonal_factors: FloatArray
    dispersion: FloatArray
    level_variance: FloatArray
    is_dead: BoolArray
    is_stockout_assumed: BoolArray


def fit_demand_model(history: DemandHistory, is_out_of_stock: BoolArray) -> DemandModel:
    """Fit a seasonal level, and the size and persistence of its past errors.

    The level is a ratio of discounted sums, units over observed days, so it is unbiased for
    intermittent demand and skips what was not observed.

    Args:
        history: The sales.
        is_out_of_stock: Whether each position has no usable stock now.
    """
    quantity, period_days = history.quantity, history.period_days
    rates = quantity / np.where(history.exposure > 0, history.exposure, np.nan)
    factors = fit_seasonal_factors(rates, history.season_length)
    exposure = history.exposure * factors[:, np.arange(quantity.shape[1]) % history.season_length]

    has_sale = quantity > 0
    is_after_last_sale = ~np.logical_or.accumulate(has_sale[:, ::-1], axis=1)[:, ::-1]
    idle_days = (exposure * is_after_last_sale).sum(axis=1)
    active_periods = (exposure.sum(axis=1) - idle_days) / period_days
    sale_counts = has_sale.sum(axis=1)
    sale_probability = sale_counts / (np.maximum(active_periods, sale_counts) + 1)
    run_probability = (1 - sale_probability) ** (idle_days / period_days)
    is_stockout_assumed = is_out_of_stock & (run_probability < _MAX_STOCKOUT_RUN_PROBABILITY)
    is_stockout_assumed &= idle_days < _MAX_STOCKOUT_DAYS
    is_dead = np.zeros(len(quantity), dtype=bool)
    for days, limit in _DEAD_RUNS:
        is_dead |= (idle_days >= days) & (run_probability <= limit)
    is_dead &= ~is_stockout_assumed
    exposure[is_after_last_sale & is_stockout_assumed[:, None]] = 0
    exposure[_mask_before_level_shift(quantity, exposure, period_days)] = 0
    quantity = np.where(exposure > 0, quantity, 0)

    levels = _blend_levels(quantity, exposure, period_days)
    rate = np.where(is_dead, 0, np.nan_to_num(levels[:, -1]))
    dispersion, level_variance = _fit_spread(quantity, exposure, levels, rate, period_days)
    rate = np.where(sale_counts > 0, rate, np.nan)
    return DemandModel(rate, factors, dispersion, level_variance, is_dead, is_stockout_assumed)


def _mask_before_level_shift(
    quantity: FloatArray, exposure: FloatArray, period_days: float
) -> BoolArray:
    """Mask the periods before each series' best split, if Welch's t shows two distinct levels."""
    is_observed = exposure > 0
    terms = quantity, exposure, is_observed * 1.0, quantity**2 / np.where(is_observed, exposure, 1)
    units, days, counts, squares = (np.cumsum(term, axis=1) for term in terms)
    total_units: FloatArray = units[:, -1:]
    total_days: FloatArray = days[:, -1:]
    mean_rate = total_units / total_days.clip(min=1e-9)
    is_candidate = (days >= period_days / 2) & (counts[:, -1:] - counts >= _MIN_SHIFT_PERIODS)
    day_products: FloatArray = days * (total_days - days)
    split_days = np.where(is_candidate, day_products, np.inf)
    deviations = units - mean_rate * days
    gains = deviations**2 / np.maximum(split_days, 1e-9)
    splits = gains.argmax(axis=1)
    # From here the sums have shape (2, n_series): up to the split, and after it.
    units, days, counts, squares = (
        _split_sums(sums, splits) for sums in (units, days, counts, squares)
    )
    days = np.maximum(days, 1e-9)
    rates, residuals = units / days, squares - units**2 / days
    pooled_variance = residuals.sum(axis=0) / np.maximum(counts.sum(axis=0) - 2, 1)
    # The variance is at least Poisson, so a constant series does not shift with every unit.
    min_variance = np.maximum(pooled_variance, mean_rate[:, 0])
    variances = np.maximum(residuals / np.maximum(counts - 1, 1), min_variance)
    threshold = _MIN_SHIFT_T_STATISTIC**2 * (variances / days).sum(axis=0)
    series_indices, period_indices = np.arange(len(splits)), np.arange(quantity.shape[1])
    differences = rates[0] - rates[1]
    has_shift = is_candidate[series_indices, splits] & (differences**2 > threshold)
    is_before_shift: BoolArray = (period_indices <= splits[:, None]) & has_shift[:, None]
    return is_before_shift


def _split_sums(cumulative_sums: FloatArray, splits: IntArray) -> FloatArray:
    """Return each series' sums up to and after its split, with shape (2, n_series)."""
    series_indices = np.arange(len(splits))
    before: FloatArray = cumulative_sums[series_indices, splits]
    after: FloatArray = cumulative_sums[:, -1] - before
    return np.stack([before, after])


def _smooth_levels(quantity: FloatArray, exposure: FloatArray, decay: FloatArray) -> FloatArray:
    """Return the level before each period and after the last: NaN until a day is observed."""
    levels = np.full((quantity.shape[1] + 1, len(quantity)), np.nan)
    units, days = np.zeros(len(quantity)), np.zeros(len(quantity))
    for period, (new_units, new_days) in enumerate(zip(quantity.T, exposure.T, strict=True)):
        discount = np.where(new_days > 0, decay, 1)
        units, days = discount * units + new_units, discount * days + new_days
        np.divide(units, days, out=levels[period + 1], where=days > 0)
    return levels.T


def _blend_levels(quantity: FloatArray, exposure: FloatArray, period_days: float) -> FloatArray:
    """Average the levels of several half-lives, by a tempered likelihood of their errors.

    Half-lives grow with the root of the periods per sale, so that one order sets no level.
    """
    observed_counts = (exposure > 0).sum(axis=1)
    intervals = np.maximum(observed_counts, 1) / np.maximum((quantity > 0).sum(axis=1), 1)
    candidates = [
        _smooth_levels(quantity, exposure, 0.5 ** (period_days / half_life / np.sqrt(intervals)))
        for half_life in _HALF_LIVES_DAYS
    ]
    losses = np.full((len(candidates), len(quantity)), 1e-12)
    for index, levels in enumerate(candidates):
        errors: FloatArray = quantity - levels[:, :-1] * exposure
        losses[index] += np.nansum(errors**2, axis=1)
    weights = (losses.min(axis=0) / losses) ** (_LIKELIHOOD_POWER * observed_counts)
    weights /= weights.sum(axis=0)
    blend = np.zeros(candidates[0].shape)
    for weight, levels in zip(weights, candidates, strict=True):
        blend += weight[:, None] * levels
    return blend


def _fit_spread(
    quantity: FloatArray,
    exposure: FloatArray,
    levels: FloatArray,
    rate: FloatArray,
    period_days: float,
) -> tuple[FloatArray, FloatArray]:
    """Split the variance of one-period errors into an independent and a persistent part.

    The persistent share is the correlation between a forecast's errors in the first and in later
    periods, shrunk towards that of all series. The default spread counts as one observed error.
    """
    period_count = quantity.shape[1]
    past_levels = levels[:, :-1]
    # A level that rests on under half a period, or on no sale yet, is no forecast.
    is_scored = (past_levels > 0) & (exposure.cumsum(axis=1) - exposure >= period_days / 2)
    is_scored &= exposure > 0
    decay = 0.5 ** (period_days / _ERROR_HALF_LIFE_DAYS)
    weights = is_scored * decay ** np.arange(period_count)[::-1]
    past_levels = np.nan_to_num(past_levels)
    errors = quantity - past_levels * exposure
    squared_errors = (weights * errors**2).sum(axis=1)
    sizes = (quantity + past_levels * exposure) / 2
    scales = (weights * sizes).sum(axis=1)
    error_counts = weights.sum(axis=1)

    covariances, weighted_errors = np.zeros(len(quantity)), weights * errors
    for lag in range(1, _PERSISTENCE_PERIODS):
        later_errors = quantity[:, lag:] - past_levels[:, :-lag] * exposure[:, lag:]
        products = weighted_errors[:, :-lag] * later_errors
        covariances += products.sum(axis=1)
    correlations = covariances / (_PERSISTENCE_PERIODS - 1) / np.maximum(squared_errors, 1e-12)
    correlations = np.clip(correlations, -1, 1)
    pooled = (correlations * error_counts).sum() / max(error_counts.sum(), 1)
    own_weights = error_counts / (error_counts + _PERSISTENCE_PRIOR_PERIODS)
    persistence = np.maximum(pooled + own_weights * (correlations - pooled), 1 / (error_counts + 2))

    period_mean = np.maximum(rate * period_days, 1e-9)
    mean_sale = quantity.sum(axis=1) / np.maximum((quantity > 0).sum(axis=1), 1)
    mean_quantity = quantity.sum(axis=1) / np.maximum(exposure.sum(axis=1) / period_days, 1e-9)
    min_ratio: FloatArray = mean_sale.clip(max=1)
    lumpiness: FloatArray = mean_sale - mean_quantity
    prior_ratio = np.maximum(lumpiness, min_ratio)
    prior_ratio += DEFAULT_LEVEL_VARIANCE * period_mean
    own_ratio = squared_errors / np.maximum(scales, 1e-12)
    variance_ratio = (error_counts * own_ratio + prior_ratio) / (error_counts + 1)
    return variance_ratio * (1 - persistence), variance_ratio * persistence / period_mean
