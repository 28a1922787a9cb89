"""Simulated order lines of a distributor, as exported after delivery.

An order is late if picking plus transit exceeds the promised days. Like a real export, the table
has several lines per order, undelivered orders, and columns that leak the outcome.
"""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from scrm_core.arrays import IntArray

_FIRST_DAY, _ONE_DAY = np.datetime64("2024-01-01"), np.timedelta64(1, "D")
_HISTORY_DAYS = 730
# Fraction of orders, promised days, and typical transit days
_MODES = {
    "Express": (0.14, 3, 1.3),
    "Parcel": (0.40, 5, 2.3),
    "Road freight": (0.36, 8, 3.8),
    "Rail": (0.10, 12, 6.6),
}
# Transit time multiplier
_CARRIERS = {"Arrowline": 0.85, "Bluehaul": 1.0, "Cartway": 1.05, "Dunmore": 1.35}
# Mean picking days outside the peak season
_WAREHOUSES = {"Central": 0.5, "Coastal": 0.8, "Northern": 1.3}
# Median distance in km
_REGIONS = {"Metro": 90, "Lowlands": 260, "Coast": 420, "Highlands": 600, "Islands": 900}
# Median unit price, and the base probability that a line is out of stock
_CATEGORIES = {
    "Fasteners": (2, 0.01),
    "Packaging": (5, 0.02),
    "Electrical": (35, 0.06),
    "Tools": (60, 0.03),
    "Machine parts": (140, 0.16),
}
_SEGMENTS = ("Retail", "Trade", "Industry")
_DELAY_REASONS = ("Carrier delay", "Warehouse backlog", "Waited for stock")


def simulate_deliveries(
    rows: int = 12_000, seed: int = 0, *, ship_by: str | None = None, delay_days: int = 0
) -> pd.DataFrame:
    """Simulate order lines over two years.

    `ship_by` and `delay_days` simulate the same orders under an intervention, which gives the
    ground truth for a scenario.

    Args:
        rows: The number of order lines.
        seed: The random seed.
        ship_by: The shipping mode of every order: "Express", "Parcel", "Road freight" or "Rail". By
            default each order's mode is random.
        delay_days: Days added to every delivery.

    Returns:
        One row per line, oldest first. The target `Late` is blank for undelivered orders.

    Raises:
        ValueError: `ship_by` is not one of the shipping modes.
    """
    rng = np.random.default_rng(seed)
    order_indices = np.cumsum(np.r_[False, rng.random(rows - 1) < 0.45])
    order_count = int(order_indices[-1]) + 1

    category = rng.integers(len(_CATEGORIES), size=rows)
    median_price, shortage_rate = np.array(list(_CATEGORIES.values()))[category].T
    quantity = np.ceil(rng.lognormal(1.8, 1.0, rows))
    is_short = rng.random(rows) < shortage_rate * np.sqrt(quantity / 6)
    stock_wait_days = (np.bincount(order_indices, is_short) > 0) * rng.gamma(3, 0.8, order_count)

    order_dates = _FIRST_DAY + np.sort(rng.integers(_HISTORY_DAYS, size=order_count)) * _ONE_DAY
    calendar = pd.DatetimeIndex(order_dates)
    warehouse = rng.integers(len(_WAREHOUSES), size=order_count)
    is_peak_season, is_weekend = calendar.month >= 11, calendar.day_of_week >= 4
    picking_days = rng.gamma(
        4, np.array(list(_WAREHOUSES.values()))[warehouse] * (1 + is_peak_season) / 4
    )

    mode_probabilities, mode_promised_days, mode_transit_days = np.array(list(_MODES.values())).T
    mode = rng.choice(len(_MODES), order_count, p=mode_probabilities)
    if ship_by:
        mode[:] = list(_MODES).index(ship_by)
    carrier = rng.integers(len(_CARRIERS), size=order_count)
    region = rng.integers(len(_REGIONS), size=order_count)
    distance_km = np.array(list(_REGIONS.values()))[region] * rng.lognormal(0, 0.3, order_count)
    transit_factor = np.array(list(_CARRIERS.values()))[carrier] * (distance_km / 400) ** 0.3
    transit_noise = rng.lognormal(0, 0.28, order_count)

    dispatch_days = picking_days + stock_wait_days + 0.8 * is_weekend
    actual_days = (
        np.ceil(dispatch_days + mode_transit_days[mode] * transit_factor * transit_noise).astype(
            int
        )
        + delay_days
    )
    promised_days = mode_promised_days[mode].astype(int)
    is_late = actual_days > promised_days
    ship_dates, delivery_dates = (
        order_dates + dispatch_days.astype(int) * _ONE_DAY,
        order_dates + actual_days * _ONE_DAY,
    )
    export_date = _FIRST_DAY + _HISTORY_DAYS * _ONE_DAY
    is_delivered = delivery_dates <= export_date
    reason = np.select([stock_wait_days > 0, picking_days > 1.5], [2, 1], 0)
    customer = rng.integers(max(order_count // 6, 1), size=order_count)

    order_frame = pd.DataFrame(
        {
            "Order number": "SO-" + pd.Series(100_001 + np.arange(order_count)).astype("str"),
            "Order date": order_dates,
            "Customer id": "C" + pd.Series(10_001 + customer).astype("str"),
            "Customer segment": _make_categorical(customer % len(_SEGMENTS), _SEGMENTS),
            "Region": _make_categorical(region, _REGIONS),
            "Distance km": distance_km.round(),
            "Warehouse": _make_categorical(warehouse, _WAREHOUSES),
            "Shipping mode": _make_categorical(mode, _MODES),
            "Carrier": _make_categorical(carrier, _CARRIERS),
            "Promised days": promised_days.astype(float),
            "Promised date": order_dates + promised_days * _ONE_DAY,
            "Ship date": pd.Series(ship_dates).where(ship_dates <= export_date),
            "Delivered date": pd.Series(delivery_dates).where(is_delivered),
            "Actual days": np.where(is_delivered, actual_days, np.nan),
            "Delivery status": _make_categorical(
                np.where(is_delivered, is_late, 2), ("Delivered", "Delivered late", "On its way")
            ),
            "Delay reason": _make_categorical(
                np.where(is_delivered & is_late, reason, -1), _DELAY_REASONS
            ),
            "Late": _make_categorical(np.where(is_delivered, is_late, -1), ("No", "Yes")),
        }
    )
    line_frame = order_frame.iloc[order_indices].reset_index(drop=True)
    line_frame.insert(4, "Product category", _make_categorical(category, _CATEGORIES))
    line_frame.insert(5, "Quantity", quantity)
    line_frame.insert(6, "Unit price", (median_price * rng.lognormal(0, 0.5, rows)).round(2))
    return line_frame


def _make_categorical(codes: IntArray, labels: Iterable[str]) -> pd.Series:
    return pd.Series(pd.Categorical.from_codes(codes, pd.Index(list(labels))))
