"""Ensemble weights for the forecasters, selected greedily on backtest errors."""

import numpy as np

from scrm_core.arrays import FloatArray
from scrm_core.forecasting.forecasters import FORECASTERS, NAIVE

_INITIAL_MEMBERS = ("theta", "imapa")
_SELECTION_ROUNDS = 8
_MIN_CASES = 100


def fit_blend_weights(backtest_forecasts: FloatArray, actual: FloatArray) -> FloatArray:
    """Add, in each of eight rounds, the forecaster that most reduces the error in horizon totals.

    The ensemble starts with two robust methods, which count double if there are fewer than 100
    item-windows. The naive baseline is never selected.

    Args:
        backtest_forecasts: Shape (windows, forecasters, items, periods), with no NaN.
        actual: Shape (windows, items, periods). NaN is ignored.

    Returns:
        One weight per entry of `FORECASTERS`. The weights sum to 1.
    """
    is_known = ~np.isnan(actual)
    case_count = int(is_known.any(axis=2).sum())
    selection_counts = np.isin(list(FORECASTERS), _INITIAL_MEMBERS) * (
        1.0 if case_count >= _MIN_CASES else 2.0
    )
    is_baseline = np.isin(list(FORECASTERS), NAIVE)
    forecast_totals, actual_totals = (
        (backtest_forecasts * is_known[:, None]).sum(axis=3),
        np.nansum(actual, axis=2),
    )
    for _ in range(_SELECTION_ROUNDS if case_count else 0):
        weighted_sum = np.einsum("f,wfi->wi", selection_counts, forecast_totals)
        errors = np.abs(
            (weighted_sum[:, None] + forecast_totals) / (selection_counts.sum() + 1)
            - actual_totals[:, None]
        )
        selection_counts[np.where(is_baseline, np.inf, errors.sum(axis=(0, 2))).argmin()] += 1
    return np.asarray(selection_counts / selection_counts.sum())
