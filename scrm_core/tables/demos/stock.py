"""A simulated distributor whose backorders result from its demand and supply.

Every item is simulated weekly under a reorder-point policy, with lumpy demand, forecast error and
late supplier deliveries. The table is one week's snapshot, and its target is whether the item was
backordered in the following four weeks.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from scrm_core.arrays import FloatArray, IntArray

_DEFAULT_ITEM_COUNT = 24_000
_FIRST_WEEK = pd.Timestamp("2025-01-06")
_HISTORY_WEEKS = 52
_HORIZON_WEEKS = 4
_WEEKS_PER_QUARTER = 13
_UNLABELED_FRACTION = 1 / 8
_MISSING_LEAD_TIME_FRACTION = 0.06

_SITES = ("Rotterdam", "Lyon", "Leeds", "Poznań", "Zaragoza")
_SUPPLIERS = tuple(
    f"{name} {suffix}"
    for name in ("Alder", "Brook", "Cairn", "Dune", "Elm", "Fjord", "Glen", "Heath")
    for suffix in ("Components", "Industrial", "Supply")
)
# Each category's median unit price and product names.
_PRODUCT_CATEGORIES = {
    "Fasteners": (1.5, ("Hex bolt", "Lock nut", "Wall anchor", "Rivet")),
    "Bearings": (14.0, ("Ball bearing", "Roller bearing", "Bushing", "Pillow block")),
    "Electrical": (22.0, ("Contactor", "Relay", "Cable gland", "Fuse holder")),
    "Hydraulics": (60.0, ("Check valve", "Hose", "Gear pump", "Coupling")),
    "Seals": (4.0, ("O-ring", "Gasket", "Shaft seal", "Wiper ring")),
    "Tools": (35.0, ("Drill bit", "End mill", "Torque wrench", "Saw blade")),
}


@dataclass(frozen=True)
class DistributorParameters:
    """The parameters of the simulated distributor.

    Attributes:
        lead_time_weeks: The values from which each supplier's base lead time is drawn.
        on_time_rate: The mean probability that a supplier delivers on time.
        safety_factor_range: The range of safety stocks, in standard deviations of lead time demand.
        order_cover_weeks: The weeks of forecast demand that an order adds above the reorder point.
        demand_shape: The shape of the gamma noise on weekly demand; lower is lumpier.
        forecast_error: The standard deviation of each item's log forecast error.
    """

    lead_time_weeks: tuple[int, ...] = (2, 3, 4, 6, 8, 12)
    on_time_rate: float = 0.8
    safety_factor_range: tuple[float, float] = (1.5, 3.5)
    order_cover_weeks: float = 8
    demand_shape: float = 2
    forecast_error: float = 0.25


@dataclass(frozen=True, eq=False)
class Shock:
    """An intervention immediately after the snapshot; an array gives one value per item.

    It changes only the target, so it gives the ground truth for testing scenarios.

    Attributes:
        delay_weeks: The delay added to every delivery.
        extra_demand: Additional demand, as a fraction of the demand rate.
        extra_stock: Units added to the stock on hand.
    """

    delay_weeks: int | IntArray = 0
    extra_demand: float = 0
    extra_stock: float | FloatArray = 0


@dataclass(frozen=True, eq=False)
class _SimulatedItems:
    """Item parameters and demand: one value per item, unless shaped (weeks, items).

    Attributes:
        supplier: An index into `_SUPPLIERS`.
        lead_time_weeks: The promised lead time.
        on_time_rate: The probability that an order arrives as promised.
        pack_size: The order multiple, in units.
        demand: Units demanded, shaped (weeks, items).
        demand_rate: The Poisson rate of `demand`, shaped (weeks, items).
        forecast: The weekly demand forecast as of each week, shaped (weeks, items).
        safety_stock: The safety stock, in units.
    """

    supplier: IntArray
    lead_time_weeks: IntArray
    on_time_rate: FloatArray
    pack_size: IntArray
    demand: IntArray
    demand_rate: FloatArray
    forecast: FloatArray
    safety_stock: FloatArray


def simulate_stock(
    item_count: int = _DEFAULT_ITEM_COUNT,
    seed: int = 0,
    distributor: DistributorParameters | None = None,
    shock: Shock | None = None,
) -> pd.DataFrame:
    """Simulate a stock snapshot with one row per item.

    Args:
        item_count: The number of rows.
        seed: The random seed.
        distributor: The simulation parameters; None uses the defaults.
        shock: An intervention after the snapshot, if any.

    Returns:
        The snapshot. The target `backorder` is blank in about an eighth of the rows, which serve as
        the rows to score.
    """
    rng = np.random.default_rng(seed)
    distributor = distributor or DistributorParameters()
    items = _draw_items(item_count, distributor, rng)
    snapshot, backorder_labels = _simulate_inventory(items, distributor, shock or Shock(), rng)
    demand_history = items.demand[:_HISTORY_WEEKS]
    weekly_forecast = items.forecast[_HISTORY_WEEKS]
    target_codes = np.where(rng.random(item_count) < _UNLABELED_FRACTION, -1, backorder_labels)
    return pd.DataFrame(
        {
            **_draw_catalog(item_count, rng),
            "supplier": pd.Categorical.from_codes(items.supplier, pd.Index(_SUPPLIERS)),
            "site": pd.Categorical(rng.choice(_SITES, item_count)),
            "pack_size": items.pack_size,
            **snapshot,
            "safety_stock": items.safety_stock,
            "lead_time_weeks": np.where(
                rng.random(item_count) < _MISSING_LEAD_TIME_FRACTION, np.nan, items.lead_time_weeks
            ),
            "forecast_3_months": np.round(_WEEKS_PER_QUARTER * weekly_forecast),
            "forecast_6_months": np.round(
                _WEEKS_PER_QUARTER * weekly_forecast * (1 + rng.lognormal(0, 0.2, item_count))
            ),
            "sales_1_month": demand_history[-_HORIZON_WEEKS:].sum(axis=0),
            "sales_3_months": demand_history[-_WEEKS_PER_QUARTER:].sum(axis=0),
            "supplier_on_time_rate": np.round(items.on_time_rate, 2),
            "backorder": pd.Categorical.from_codes(target_codes, pd.Index(["No", "Yes"])),
        }
    )


def simulate_sales(item_count: int = 600, seed: int = 0) -> pd.DataFrame:
    """Simulate the 52 weeks of sales before the stock demo with the same `seed`.

    Returns:
        One row per item and week with nonzero sales, for the first `item_count` items.
    """
    demand = _draw_items(
        _DEFAULT_ITEM_COUNT, DistributorParameters(), np.random.default_rng(seed)
    ).demand
    week_indices, item_indices = np.nonzero(demand[:_HISTORY_WEEKS, :item_count])
    return pd.DataFrame(
        {
            "week": _FIRST_WEEK + pd.to_timedelta(7 * week_indices, unit="D"),
            "sku": simulate_stock(seed=seed)["sku"].to_numpy()[item_indices],
            "quantity": demand[week_indices, item_indices],
        }
    )


def _draw_catalog(item_count: int, rng: np.random.Generator) -> dict[str, object]:
    products = pd.DataFrame(
        [
            (category, price, name)
            for category, (price, names) in _PRODUCT_CATEGORIES.items()
            for name in names
        ],
        columns=["category", "price", "name"],
    ).sample(item_count, replace=True, random_state=rng, ignore_index=True)
    size = pd.Series(rng.integers(3, 200, item_count)).astype("str")
    series = pd.Series(rng.choice(list("ABCDEFGHJK"), item_count))
    return {
        "sku": "SKU-" + pd.Series(100_000 + rng.permutation(item_count)).astype("str"),
        "item_name": products["name"] + " " + series + size,
        "category": products["category"].astype("category"),
        "unit_price": (products["price"] * rng.lognormal(0, 0.7, item_count)).round(2),
    }


def _draw_items(
    item_count: int, distributor: DistributorParameters, rng: np.random.Generator
) -> _SimulatedItems:
    supplier = rng.integers(len(_SUPPLIERS), size=item_count)
    supplier_lead_weeks = rng.choice(distributor.lead_time_weeks, len(_SUPPLIERS))
    supplier_on_time_rate = rng.beta(
        10 * distributor.on_time_rate, 10 * (1 - distributor.on_time_rate), len(_SUPPLIERS)
    )
    lead_time_weeks = supplier_lead_weeks[supplier] + rng.integers(0, 3, item_count)
    base_rate = rng.lognormal(1.0, 1.5, item_count)
    drift = rng.normal(0, 0.05, (_HISTORY_WEEKS + _HORIZON_WEEKS, item_count)).cumsum(axis=0)
    mean_demand = base_rate * np.exp(drift)
    on_time_rate = np.clip(
        supplier_on_time_rate[supplier] + rng.normal(0, 0.04, item_count), 0.3, 1
    )
    demand_rate = mean_demand * rng.gamma(
        distributor.demand_shape, 1 / distributor.demand_shape, mean_demand.shape
    )
    return _SimulatedItems(
        supplier=supplier,
        lead_time_weeks=lead_time_weeks,
        on_time_rate=on_time_rate,
        pack_size=np.array([1, 5, 10, 50])[np.digitize(base_rate, [3, 15, 80])],
        demand=rng.poisson(demand_rate),
        demand_rate=demand_rate,
        forecast=mean_demand * rng.lognormal(0, distributor.forecast_error, item_count),
        safety_stock=np.ceil(
            rng.uniform(*distributor.safety_factor_range, item_count)
            * np.sqrt((lead_time_weeks + 1) * (base_rate + base_rate**2 / 2))
        ),
    )


def _simulate_inventory(
    items: _SimulatedItems,
    distributor: DistributorParameters,
    shock: Shock,
    rng: np.random.Generator,
) -> tuple[dict[str, FloatArray], IntArray]:
    """Simulate the reorder-point policy week by week.

    Returns:
        The snapshot columns, and per item 1 if it was backordered after the snapshot, else 0.
    """
    week_count, item_count = items.demand.shape
    item_indices = np.arange(item_count)
    # Actual and promised receipts, shaped (weeks + 1, items). The last week accumulates all later
    # receipts.
    receipts, promised_receipts = np.zeros((2, week_count + 1, item_count))
    net_stock = items.safety_stock + np.ceil(items.forecast[0] * (items.lead_time_weeks + 8))
    backorder_labels = np.zeros(item_count, dtype=int)
    snapshot = {}
    extra_demand = rng.spawn(1)[0].poisson(shock.extra_demand * items.demand_rate[_HISTORY_WEEKS:])
    demand = np.vstack(
        [items.demand[:_HISTORY_WEEKS], items.demand[_HISTORY_WEEKS:] + extra_demand]
    )
    for week in range(week_count):
        if week == _HISTORY_WEEKS:
            on_order = receipts[week:].sum(axis=0)
            snapshot = {
                "on_hand": np.maximum(net_stock, 0),
                "in_transit": on_order,
                "past_due": on_order - promised_receipts[week:].sum(axis=0),
            }
            net_stock = net_stock + shock.extra_stock
        net_stock = net_stock + receipts[week] - demand[week]
        if week >= _HISTORY_WEEKS:
            due_weeks = np.arange(_HISTORY_WEEKS, week + 1)
            delayed_units = (
                receipts[due_weeks] * (due_weeks[:, None] + shock.delay_weeks > week)
            ).sum(axis=0)
            backorder_labels |= (net_stock - delayed_units < 0) & (demand[week] > 0)
        inventory_position = net_stock + receipts[week + 1 :].sum(axis=0)
        reorder_point = items.safety_stock + items.forecast[week] * (items.lead_time_weeks + 1)
        required_units = np.where(
            inventory_position < reorder_point, reorder_point - inventory_position, 0
        )
        required_units += np.where(
            required_units > 0, distributor.order_cover_weeks * items.forecast[week], 0
        )
        order_quantity = np.ceil(required_units / items.pack_size) * items.pack_size
        delay_weeks = (rng.random(item_count) > items.on_time_rate) * rng.geometric(
            0.35, item_count
        )
        promised_receipts[np.minimum(week + items.lead_time_weeks, week_count), item_indices] += (
            order_quantity
        )
        receipts[
            np.minimum(week + items.lead_time_weeks + delay_weeks, week_count), item_indices
        ] += order_quantity
    return snapshot, backorder_labels
