"""The order, the expedite and the excess of each position, as queries on its projection.

An order placed now arrives after the lead time. It must last for one review period, the cycle,
until the next order can arrive. Arrays have shape (n_positions,).
"""

from dataclasses import dataclass

import numpy as np

from scrm_core.arrays import BoolArray, FloatArray
from scrm_core.inventory.projection import TOLERANCE, InventoryProjection
from scrm_core.inventory.replenishment import round_up_to_packs

EXCESS_COVER_DAYS = 180
"""Stock is excess if it outlasts the cycle by this many days."""

# Later orders shrink to absorb a leftover unit, so it is charged for at most this many cycles.
_MAX_HOLDING_CYCLES = 4
_BISECTION_STEPS = 36


@dataclass(frozen=True, eq=False)
class OrderRules:
    """Each position's costs, stated targets and order terms. NaN is not stated.

    The first stated of `reorder_point`, `safety_stock` and `service_level` replaces the costs.

    Attributes:
        review_days: The days until the next order can be placed.
        shortage_cost: The cost of a unit of unmet demand.
        holding_cost: The cost of holding a unit for a day.
        order_cost: The fixed cost of an order.
        reorder_point: The inventory position at or below which to order.
        safety_stock: The stock to have left at the end of the cycle if demand equals its mean.
        service_level: The probability of no stockout in the cycle.
        pack_size: Orders are multiples of it.
        minimum_order: The smallest order, or 0.
    """

    review_days: int
    shortage_cost: FloatArray
    holding_cost: FloatArray
    order_cost: FloatArray
    reorder_point: FloatArray
    safety_stock: FloatArray
    service_level: FloatArray
    pack_size: FloatArray
    minimum_order: FloatArray


def compute_expedite(
    projection: InventoryProjection, review_days: int, on_order: FloatArray
) -> FloatArray:
    """Return the units of `on_order` to bring forward, to meet mean demand until the cycle ends."""
    end_days = projection.lead_times + review_days
    after_stockout_days = np.minimum(projection.find_stockout_days() + 1, end_days)
    units_after_stockout = np.maximum(on_order - projection.sum_receipts(after_stockout_days), 0)
    return np.asarray(np.minimum(projection.compute_peak_deficit(end_days), units_after_stockout))


@dataclass(frozen=True, eq=False)
class OrderCycle:
    """The days that an order placed now must cover. Open orders due in them count from the start.

    Attributes:
        projection: The stock without the order.
        rules: The costs and terms.
        forecast: The mean of the uncertain demand in the cycle.
        supply: As in `StockState`, at the end of the cycle.
        certain_supply: The supply if no stock is left when the cycle starts.
        demand_mean: As in `StockState`, at the end of the cycle.
    """

    projection: InventoryProjection
    rules: OrderRules
    forecast: FloatArray
    supply: FloatArray
    certain_supply: FloatArray
    demand_mean: FloatArray

    @classmethod
    def from_projection(cls, projection: InventoryProjection, rules: OrderRules) -> OrderCycle:
        """Build the cycle. The horizon must cover lead time, review and `EXCESS_COVER_DAYS`."""
        start_days, end_days = projection.lead_times, projection.lead_times + rules.review_days
        state = projection.compute_state(start_days)
        forecast = projection.sum_forecast(end_days) - projection.sum_forecast(start_days)
        inflow = projection.sum_supply(end_days) - projection.sum_supply(start_days)
        supply, certain_supply = state.supply + inflow, np.minimum(state.supply, 0) + inflow
        return cls(
            projection, rules, forecast, supply, certain_supply, state.demand_mean + forecast
        )

    def compute_shortage(self, quantity: FloatArray | float) -> FloatArray:
        """Return the expected units short in the cycle if `quantity` arrives at its start."""
        spread, shortages = self.projection.demand.spread, []
        for mean, supply in ((self.demand_mean, self.supply), (self.forecast, self.certain_supply)):
            owed = np.maximum(-supply - quantity, 0)
            shortages.append(owed + spread.compute_loss(mean, np.maximum(supply + quantity, 0)))
        return np.asarray(np.minimum(*shortages))

    def compute_requirement(self) -> tuple[FloatArray, FloatArray]:
        """Return the units needed at the start of the cycle, unrounded, and the safety stock."""
        projection, rules = self.projection, self.rules
        end_days = projection.lead_times + rules.review_days
        total_forecast = projection.sum_forecast(end_days)
        order_up_to_level = self._solve_stock_level(total_forecast)
        # The last two are upper bounds that hold exactly: no sale is lost, or no stock is left.
        requirement = np.minimum.reduce(
            [
                self._solve_stock_level(self.demand_mean) - self.supply,
                order_up_to_level - projection.sum_supply(end_days),
                self._solve_stock_level(self.forecast) - self.certain_supply,
            ]
        )
        safety_stock = np.maximum(order_up_to_level - total_forecast, 0)

        has_safety_stock = ~np.isnan(rules.safety_stock)
        lead_time_deficit = projection.compute_peak_deficit(projection.lead_times)
        start_supply = projection.sum_supply(projection.lead_times)
        lost_sales = np.minimum(
            lead_time_deficit - np.maximum(-start_supply, 0),
            projection.sum_forecast(projection.lead_times),
        )
        closing_stock = projection.sum_supply(end_days) - total_forecast + lost_sales
        requirement = np.where(has_safety_stock, rules.safety_stock - closing_stock, requirement)

        has_reorder_point = ~np.isnan(rules.reorder_point)
        firm_demand = projection.sum_demand(end_days) - total_forecast
        position = projection.stock + projection.sum_receipts(end_days)
        refill = np.where(
            position <= rules.reorder_point, rules.reorder_point + self.forecast - position, 0
        )
        refill = np.maximum(refill, firm_demand - position)
        requirement = np.where(has_reorder_point, refill, requirement)
        implied_stock = rules.reorder_point - projection.sum_demand(projection.lead_times)
        safety_stock = np.where(has_reorder_point, np.maximum(implied_stock, 0), safety_stock)
        safety_stock = np.where(has_safety_stock, rules.safety_stock, safety_stock)
        return np.where(requirement > TOLERANCE, requirement, 0), safety_stock

    def sum_late_receipts(self, on_order: FloatArray) -> FloatArray:
        """Return the part of `on_order` that is due after the cycle."""
        end_days = self.projection.lead_times + self.rules.review_days
        return np.maximum(on_order - self.projection.sum_receipts(end_days), 0)

    def compute_excess(self, safety_stock: FloatArray) -> FloatArray:
        """Return the stock beyond `safety_stock` and the demand until long after the cycle."""
        projection = self.projection
        days = projection.lead_times + self.rules.review_days + EXCESS_COVER_DAYS
        return np.maximum(projection.stock - projection.sum_demand(days) - safety_stock, 0)

    def compute_order(self, requirement: FloatArray, other_supply: FloatArray) -> FloatArray:
        """Round `requirement` to a lot, and drop a lot that costs more now than it saves.

        Args:
            requirement: The units still needed.
            other_supply: The units that expedites and transfers add to the cycle.
        """
        rules = self.rules
        cycle_holding_cost = rules.holding_cost * rules.review_days
        economic_lot = np.sqrt(2 * rules.order_cost * self.forecast / cycle_holding_cost)
        lot = np.maximum.reduce([requirement, economic_lot, rules.minimum_order])
        lot = round_up_to_packs(lot, rules.pack_size) * rules.pack_size
        avoided = self.compute_shortage(other_supply) - self.compute_shortage(other_supply + lot)
        # Ordering a cycle early holds the whole lot for that cycle. With no stock left to wait on,
        # the alternative is never to order, and the lot's average cost per cycle decides.
        served_share = np.minimum(avoided / np.maximum(self.forecast, TOLERANCE), 1)
        cost = cycle_holding_cost * np.maximum(lot - avoided, 0) * (1 - served_share / 2)
        cost += rules.order_cost * avoided / np.maximum(lot, TOLERANCE)
        is_owed = self.supply + other_supply < -TOLERANCE
        is_justified = self._has_stated_target() | is_owed | (rules.shortage_cost * avoided >= cost)
        return np.where((requirement > TOLERANCE) & is_justified, lot, 0)

    def _has_stated_target(self) -> BoolArray:
        rules = self.rules
        targets = rules.reorder_point, rules.safety_stock, rules.service_level
        return np.asarray(~np.isnan(np.stack(targets)).all(axis=0))

    def _solve_stock_level(self, mean: FloatArray) -> FloatArray:
        """Return the least stock at which one more unit is not worth having, for demand `mean`.

        That is the newsvendor condition, with the holding cost charged for the cycles that the
        expected leftover takes to sell.
        """
        rules, spread = self.rules, self.projection.demand.spread
        lower = np.zeros(len(mean))
        upper = mean + 100 * np.sqrt(spread.compute_variance(mean))
        for _ in range(_BISECTION_STEPS):
            level = (lower + upper) / 2
            leftover_cycles = np.maximum(level - mean, 0) / np.maximum(self.forecast, TOLERANCE)
            holding_cycles = np.minimum(1 + leftover_cycles, _MAX_HOLDING_CYCLES)
            overage_cost = rules.holding_cost * rules.review_days * holding_cycles
            max_risk = np.where(
                np.isnan(rules.service_level),
                overage_cost / (overage_cost + rules.shortage_cost),
                1 - rules.service_level,
            )
            is_enough = spread.compute_survival(mean, level) <= max_risk
            lower, upper = np.where(is_enough, lower, level), np.where(is_enough, level, upper)
        return lower
