"""Periodic-review replenishment: when to order, and how much."""

from dataclasses import dataclass

import numpy as np

from scrm_core.arrays import BoolArray, FloatArray
from scrm_core.erp.stock import StockPosition

REVIEW_DAYS = 7
"""The default review period."""


@dataclass(frozen=True, eq=False)
class ReplenishmentOrder:
    """The next order of each item. Arrays have shape (n_items,).

    Attributes:
        is_due: Whether the inventory position reaches the reorder point before the next review.
        quantity: The units that raise the inventory position to the order-up-to level, in whole
            packs and at least the minimum order. Computed whether or not the order is due.
        days_until_order: The days until the reorder point is reached; negative if it has been
            passed, and 0 if the order is not due or there is no demand.
    """

    is_due: BoolArray
    quantity: FloatArray
    days_until_order: FloatArray


def compute_replenishment(
    stock: StockPosition,
    lead_time_days: FloatArray,
    pack_size: FloatArray,
    min_pack_count: FloatArray,
    cover_days: float,
    review_days: float,
) -> ReplenishmentOrder:
    """Compute which items are due to be ordered, and their order quantities.

    The reorder point is the lead-time demand plus the safety stock. The order-up-to level is the
    reorder point plus the demand over the longer of `cover_days` and `review_days`.

    Args:
        stock: The inventory position, daily demand and safety stock per item.
        lead_time_days: The lead time per item.
        pack_size: The units per pack, per item.
        min_pack_count: The minimum order in packs, per item.
        cover_days: The days of demand that an order covers beyond the reorder point.
        review_days: The review period.
    """
    daily_demand = stock.daily_demand
    surplus = stock.inventory_position - daily_demand * lead_time_days - stock.safety_stock
    required_units = daily_demand * max(cover_days, review_days) - surplus
    # A requirement below half a unit, as from a decayed forecast, does not justify an order.
    is_due = (surplus < daily_demand * review_days) & (required_units >= 0.5)
    days_until_order = np.divide(
        surplus, daily_demand, out=np.zeros(len(surplus)), where=(daily_demand > 0) & is_due
    )
    return ReplenishmentOrder(
        is_due,
        np.maximum(round_up_to_packs(required_units, pack_size), min_pack_count) * pack_size,
        days_until_order,
    )


def round_up_to_packs(units: FloatArray, pack_size: FloatArray) -> FloatArray:
    """Return the number of whole packs that hold `units`, ignoring floating-point noise."""
    return np.ceil(np.round(units / pack_size, 9))
