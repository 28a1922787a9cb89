"""Project uncertain stock through dated receipts, in closed form.

Forecast demand that finds no stock is lost. Backorders and firm demand wait for the next receipt.
Between two receipts, stock is max(s − X, 0) for a number s and negative binomial demand X. At a
receipt, the units sold so far are replaced by the shifted X that has their mean and variance. That
is exact if a stockout before the receipt is either certain or impossible.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from scrm_core.arrays import FloatArray, IntArray
from scrm_core.forecasting.demand_distribution import DemandDistribution

TOLERANCE = 1e-6
"""Quantities below this are floating-point noise."""


@dataclass(frozen=True, eq=False)
class StockState:
    """Stock on a given day, as `supply` − X. Arrays have shape (n_positions,).

    Attributes:
        supply: The units available to X. If negative, the units owed.
        demand_mean: The mean of X.
        shortage: The expected units lost or delivered late on earlier days, apart from those that
            are still owed.
    """

    supply: FloatArray
    demand_mean: FloatArray
    shortage: FloatArray


@dataclass(frozen=True, eq=False)
class InventoryProjection:
    """Stock over time with the open orders and no new one. See `project_inventory`.

    A query's `days` is a number of days from the as-of date, up to the horizon, for all positions
    or for each. Results have shape (n_positions,).
    """

    stock: FloatArray
    receipts: FloatArray
    demand: DemandDistribution
    lead_times: IntArray
    horizon_days: int

    @cached_property
    def _cumulative_receipts(self) -> FloatArray:
        return np.cumulative_sum(self.receipts, axis=1, include_initial=True)

    @cached_property
    def _mean_balance(self) -> FloatArray:
        """The closing stock of each day if demand equals its mean and all of it waits."""
        demand = self.demand
        changes = self._cumulative_receipts - demand.cumulative_firm - demand.cumulative_forecast
        return self.stock[:, None] + changes[:, 1 : self.horizon_days + 1]

    def sum_forecast(self, days: int | IntArray) -> FloatArray:
        """Return the mean of the uncertain demand in the first `days`."""
        return _take_days(self.demand.cumulative_forecast, days)

    def sum_demand(self, days: int | IntArray) -> FloatArray:
        """Return the mean of all demand in the first `days`, firm demand included."""
        return self.sum_forecast(days) + _take_days(self.demand.cumulative_firm, days)

    def sum_receipts(self, days: int | IntArray) -> FloatArray:
        """Return the units received in the first `days`."""
        return _take_days(self._cumulative_receipts, days)

    def sum_supply(self, days: int | IntArray) -> FloatArray:
        """Return the stock plus the receipts less the firm demand of the first `days`."""
        return self.stock + self.sum_receipts(days) - _take_days(self.demand.cumulative_firm, days)

    def find_stockout_days(self) -> IntArray:
        """Return the first day whose mean demand is not met, or `horizon_days` if there is none."""
        is_short = self._mean_balance < -TOLERANCE
        return np.where(is_short.any(axis=1), is_short.argmax(axis=1), self.horizon_days)

    def compute_peak_deficit(self, days: IntArray) -> FloatArray:
        """Return the extra stock that would meet mean demand on each of the first `days`."""
        is_inside = np.arange(self.horizon_days) < days[:, None]
        return np.asarray(np.max(-self._mean_balance, axis=1, where=is_inside, initial=0))

    def advance_receipts(self, units: FloatArray, on_order: FloatArray) -> InventoryProjection:
        """Return the projection in which the last `units` of `on_order` arrive on the stockout day.

        `on_order` includes any units that are due beyond the horizon.
        """
        is_reached = np.arange(self.horizon_days) >= self.find_stockout_days()[:, None]
        original = self._cumulative_receipts[:, 1:]
        advanced = np.minimum(original + units[:, None] * is_reached, on_order[:, None])
        receipts = np.diff(np.maximum(original, advanced), axis=1, prepend=0)
        return replace(self, receipts=np.where(receipts > TOLERANCE, receipts, 0))

    def compute_expected_shortage(self, days: int | IntArray) -> FloatArray:
        """Return the expected units that are lost or late in the first `days`."""
        state = self.compute_state(days)
        return state.shortage + np.maximum(-state.supply, 0)

    def compute_stockout_probability(self, days: int | IntArray) -> FloatArray:
        """Return the probability that any demand is not met in the first `days`.

        A stockout shows just before a receipt or at the end. The probabilities at those times are
        combined between their maximum and independence, by the correlation of demand to date.
        """
        spread = self.demand.spread
        probability, riskiest_mean, max_risk = np.zeros((3, len(self.stock)))
        previous_days = np.zeros(len(self.stock), int)
        for end_days in self._iterate_segment_ends(days):
            mean = self.sum_forecast(end_days)
            risk = spread.compute_survival(mean, self.sum_supply(end_days))
            risk = np.where(end_days > previous_days, risk, 0)
            covariance = riskiest_mean * (spread.dispersion + spread.level_variance * mean)
            variances = spread.compute_variance(riskiest_mean) * spread.compute_variance(mean)
            correlation = np.minimum(covariance / np.sqrt(np.maximum(variances, 1e-300)), 1)
            independence = np.arccos(correlation) / (np.pi / 2)
            nested = np.maximum(probability, risk)
            probability = nested + independence * (probability + risk * (1 - probability) - nested)
            riskiest_mean = np.where(risk >= max_risk / 2, mean, riskiest_mean)
            max_risk, previous_days = np.maximum(max_risk, risk), end_days
        return np.asarray(probability)

    def compute_state(self, days: int | IntArray) -> StockState:
        """Return the stock after the first `days`, before the next day's receipts."""
        spread = self.demand.spread
        supply, start_days = self.stock, np.zeros(len(self.stock), int)
        mean, shortage, owed = np.zeros((3, len(self.stock)))
        for end_days in self._iterate_segment_ends(days):
            is_active = end_days > start_days
            received = self.sum_receipts(end_days) - self.sum_receipts(start_days)
            shortage = shortage + np.minimum(owed, received)
            supply = supply + self.sum_supply(end_days) - self.sum_supply(start_days)
            mean = mean + self.sum_forecast(end_days) - self.sum_forecast(start_days)
            available = np.maximum(supply, 0)
            lost = np.where(is_active, spread.compute_loss(mean, available), 0)
            matched_mean = spread.solve_mean(spread.compute_sales_variance(mean, available))
            matched_mean = np.where(lost > TOLERANCE, np.minimum(matched_mean, mean - lost), mean)
            supply = np.where(lost > TOLERANCE, supply - (mean - lost - matched_mean), supply)
            mean, shortage = np.maximum(matched_mean, 0), shortage + lost
            owed, start_days = np.where(is_active, np.maximum(-supply, 0), 0), end_days
        return StockState(supply, mean, shortage)

    def _iterate_segment_ends(self, days: int | IntArray) -> Iterator[IntArray]:
        """Yield each position's receipt days after day 0 in turn, and then `days` repeatedly."""
        last_days = np.broadcast_to(days, len(self.stock))
        positions, receipt_days = np.nonzero(self.receipts[:, : last_days.max(initial=0)])
        is_inside = (receipt_days > 0) & (receipt_days < last_days[positions])
        positions, receipt_days = positions[is_inside], receipt_days[is_inside]
        ranks = np.arange(len(positions)) - np.searchsorted(positions, positions)
        for rank in range(ranks.max(initial=-1) + 2):
            end_days, has_rank = last_days.copy(), ranks == rank
            end_days[positions[has_rank]] = receipt_days[has_rank]
            yield end_days


def _take_days(cumulative: FloatArray, days: int | IntArray) -> FloatArray:
    return np.asarray(cumulative[np.arange(len(cumulative)), days])


def project_inventory(
    stock: FloatArray,
    receipts: FloatArray,
    demand: DemandDistribution,
    lead_times: FloatArray,
    *,
    horizon_days: int,
    seed: int = 0,
) -> InventoryProjection:
    """Project each position's stock over `horizon_days`.

    Args:
        stock: Usable stock less what is owed at once, of shape (n_positions,). May be negative.
        receipts: The units due on each day, of shape (n_positions, `horizon_days`). A receipt
            serves the demand of its day.
        demand: The demand on the same days.
        lead_times: The days until a new order arrives, of shape (n_positions,). Rounded up.
        horizon_days: The days to project. No query's result within them depends on it.
        seed: Has no effect, since every query is in closed form.

    Raises:
        ValueError: `receipts` or `demand` has another shape.
    """
    shape = len(stock), horizon_days
    if not receipts.shape == demand.forecast.shape == demand.firm.shape == shape:
        raise ValueError(
            f"receipts and demand must have shape {shape}, not {receipts.shape} and "
            f"{demand.forecast.shape}."
        )
    lead_days = np.ceil(lead_times - TOLERANCE).astype(int)
    return InventoryProjection(stock, receipts, demand, lead_days, horizon_days)
