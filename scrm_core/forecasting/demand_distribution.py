"""The distribution of future demand, and its loss functions in closed form."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import betainc

from scrm_core.arrays import FloatArray

# Keeps the negative binomial defined at its Poisson limit, and at a mean of zero.
_MIN_EXCESS_DISPERSION = 1e-7
_MIN_MEAN = 1e-12


@dataclass(frozen=True, eq=False)
class DemandSpread:
    """How total demand X over any run of days varies about its mean m.

    Var X = `dispersion` · m + `level_variance` · m², and X / `unit_size` is negative binomial.
    Every array, in the methods too, has shape (n_positions,).

    Attributes:
        dispersion: The variance-to-mean ratio of the errors that are independent between days.
        level_variance: The squared coefficient of variation of the error that persists.
        unit_size: The step in which demand occurs: above 0, and at most `dispersion`.
    """

    dispersion: FloatArray
    level_variance: FloatArray
    unit_size: FloatArray

    def compute_variance(self, mean: FloatArray) -> FloatArray:
        """Return Var X."""
        return mean * (self.dispersion + self.level_variance * mean)

    def solve_mean(self, variance: FloatArray) -> FloatArray:
        """Return the mean at which Var X equals `variance`."""
        root = np.sqrt(self.dispersion**2 + 4 * self.level_variance * variance)
        return 2 * variance / (self.dispersion + root)

    def compute_survival(self, mean: FloatArray, stock: FloatArray) -> FloatArray:
        """Return P(X > `stock`), interpolated between multiples of `unit_size`."""
        size, odds = self._compute_parameters(mean)
        survival = _compute_tail(size, odds, np.maximum(stock, 0) / self.unit_size)
        return np.where(stock < -1e-9, 1.0, np.where(mean > 0, survival, 0.0))

    def compute_loss(self, mean: FloatArray, stock: FloatArray) -> FloatArray:
        """Return E[max(X − `stock`, 0)], for `stock` ≥ 0."""
        size, odds = self._compute_parameters(mean)
        count = np.floor(stock / self.unit_size)
        tail_mean = mean * _compute_tail(size + 1, odds, count - 1)
        return np.maximum(tail_mean - stock * _compute_tail(size, odds, count), 0)

    def compute_sales_variance(self, mean: FloatArray, stock: FloatArray) -> FloatArray:
        """Return Var min(X, `stock`), for `stock` ≥ 0."""
        size, odds = self._compute_parameters(mean)
        count = np.floor(stock / self.unit_size)
        tail, first_tail, second_tail = (
            _compute_tail(size + order, odds, count - order) for order in range(3)
        )
        head_mean = mean * (1 - first_tail)
        factorial_moment = mean * (mean + odds * self.unit_size) * (1 - second_tail)
        second_moment = factorial_moment + self.unit_size * head_mean + stock**2 * tail
        variance = second_moment - (head_mean + stock * tail) ** 2
        return np.clip(variance, 0, self.compute_variance(mean))

    def _compute_parameters(self, mean: FloatArray) -> tuple[FloatArray, FloatArray]:
        """Return the negative binomial's size r and odds b: mean r·b, variance r·b·(1 + b)."""
        ratio = (self.dispersion + self.level_variance * mean) / self.unit_size
        odds = np.maximum(ratio - 1, _MIN_EXCESS_DISPERSION)
        return np.maximum(mean, _MIN_MEAN) / self.unit_size / odds, odds


def _compute_tail(size: FloatArray, odds: FloatArray, count: FloatArray) -> FloatArray:
    """Return P(N > `count`) for a negative binomial N."""
    tail = betainc(np.maximum(count, 0) + 1, size, odds / (1 + odds))
    return np.asarray(np.where(count < 0, 1.0, tail))


@dataclass(frozen=True, eq=False)
class DemandDistribution:
    """Demand by position and day. Day 0 is the as-of date.

    Attributes:
        forecast: The mean of the uncertain demand, of shape (n_positions, n_days).
        firm: The demand that is already ordered, of the same shape. It adds to `forecast`.
        spread: The variation of the uncertain demand.
    """

    forecast: FloatArray
    firm: FloatArray
    spread: DemandSpread

    @cached_property
    def cumulative_forecast(self) -> FloatArray:
        """The sum of `forecast` before each day, of shape (n_positions, n_days + 1)."""
        return np.cumulative_sum(self.forecast, axis=1, include_initial=True)

    @cached_property
    def cumulative_firm(self) -> FloatArray:
        """The sum of `firm` before each day, of shape (n_positions, n_days + 1)."""
        return np.cumulative_sum(self.firm, axis=1, include_initial=True)
