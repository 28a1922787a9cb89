"""Plan a dataset: one row of risk and actions per item and location."""

import math
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd

from scrm_core.arrays import FloatArray
from scrm_core.decisions.plan_inputs import resolve_plan_inputs, schedule_receipts
from scrm_core.decisions.plan_policy import PlanPolicy
from scrm_core.erp.dataset import Dataset
from scrm_core.forecasting.dataset_demand import (
    DatasetDemand,
    forecast_dataset,
    select_positions,
    sum_by_day,
)
from scrm_core.inventory.allocation import (
    Tranches,
    allocate_budget,
    allocate_transfers,
    split_orders,
)
from scrm_core.inventory.ordering import EXCESS_COVER_DAYS, OrderCycle, OrderRules, compute_expedite
from scrm_core.inventory.projection import InventoryProjection, project_inventory
from scrm_core.inventory.replenishment import round_up_to_packs

PLAN_COLUMNS = (
    *("item", "location", "supplier", "on_hand", "on_order", "backorders", "daily_demand"),
    *("lead_time_days", "safety_stock", "stockout_probability", "stockout_date"),
    *("expected_shortage", "money_at_risk", "order_quantity", "order_value", "expedite_quantity"),
    *("transfer_quantity", "excess_quantity"),
)
_STOCKOUT_DATE_DAYS = 365
_BATCH_SIZE = 2000
_FRACTIONAL_STEP = 0.01


@dataclass(frozen=True, eq=False)
class PlanningRun:
    """A dataset's plan under a policy.

    Attributes:
        dataset: What was planned.
        policy: The costs and rules.
        frame: One row per row of `dataset.positions`, with `PLAN_COLUMNS`. NaN is unknown.
        demand: The forecast behind it.
        unconstrained_order: Each row's order before the budget, of shape (n_positions,).
    """

    dataset: Dataset
    policy: PlanPolicy
    frame: pd.DataFrame
    demand: DatasetDemand
    unconstrained_order: FloatArray


def plan(dataset: Dataset, policy: PlanPolicy | None = None) -> PlanningRun:
    """Forecast demand, project stock, and decide what to order, expedite and transfer now.

    Args:
        dataset: The result of `read_dataset`.
        policy: The costs and rules. The default is `PlanPolicy()`.

    Returns:
        The plan. A requirement is met from open orders first, then from another location's excess,
        and only then by a new order.
    """
    policy = policy or PlanPolicy()
    demand, inputs = forecast_dataset(dataset), resolve_plan_inputs(dataset, policy)
    inputs["step"] = np.where(demand.is_fractional, _FRACTIONAL_STEP, 1.0)
    inputs["pack_size"] = inputs["pack_size"].where(inputs["pack_size"] > 0, inputs["step"])
    receipts = schedule_receipts(dataset, inputs["lead_time_days"])
    frames, batch_tranches = [], []
    for rows in _split_batches(inputs["item"]):
        batch = inputs.iloc[rows]
        projection = _project_batch(batch, demand, select_positions(receipts, rows), rows, policy)
        # Expedited units are sold before the cycle, so the order is decided on what they leave.
        on_order = batch["on_order"].to_numpy(float)
        expedite = compute_expedite(projection, policy.review_days, on_order)
        expedite = np.minimum(_round_up(expedite, batch), on_order)
        rules = _build_rules(batch, projection, policy)
        cycle = OrderCycle.from_projection(projection.advance_receipts(expedite, on_order), rules)
        actions, other_supply = _decide_actions(batch, cycle, expedite)
        frames.append(batch.assign(**actions, **_assess_risk(batch, projection, policy)))
        if policy.budget is not None:
            batch_tranches.append(split_orders(cycle, actions["order_quantity"], other_supply))
    frame = pd.concat(frames)
    unconstrained_order = frame["order_quantity"].to_numpy().round(9)
    if policy.budget is not None:
        tranches = Tranches(
            np.vstack([tranches.quantity for tranches in batch_tranches]),
            np.vstack([tranches.saving for tranches in batch_tranches]),
        )
        frame["order_quantity"] = allocate_budget(
            tranches, frame["unit_cost"].to_numpy(), frame["pack_size"].to_numpy(), policy.budget
        )
    return PlanningRun(
        dataset, policy, _complete_frame(frame, dataset), demand, unconstrained_order
    )


def _split_batches(items: pd.Series) -> list[slice]:
    """Split the rows to bound the memory of daily arrays. An item's locations stay together."""
    item_starts = np.flatnonzero(~items.duplicated())
    starts = item_starts[np.diff(item_starts // _BATCH_SIZE, prepend=-1) > 0].tolist() or [0]
    return [slice(*bounds) for bounds in zip(starts, [*starts[1:], len(items)], strict=True)]


def _project_batch(
    batch: pd.DataFrame,
    demand: DatasetDemand,
    receipts: pd.DataFrame,
    rows: slice,
    policy: PlanPolicy,
) -> InventoryProjection:
    lead_times = batch["lead_time_days"].to_numpy(float)
    cover_days = math.ceil(lead_times.max(initial=0)) + policy.review_days + EXCESS_COVER_DAYS
    horizon_days = max(cover_days, policy.within_days, _STOCKOUT_DATE_DAYS)
    positions, days, quantities = (receipts[n].to_numpy() for n in ("position", "day", "quantity"))
    return project_inventory(
        (batch["on_hand"].fillna(0) - batch["backorders"]).to_numpy(float),
        sum_by_day(positions, days, quantities, (len(batch), horizon_days)),
        demand.build_distribution(rows, horizon_days),
        lead_times,
        horizon_days=horizon_days,
    )


def _build_rules(
    batch: pd.DataFrame, projection: InventoryProjection, policy: PlanPolicy
) -> OrderRules:
    end_days = projection.lead_times + policy.review_days
    daily_demand = projection.sum_demand(end_days) / end_days
    # A safety stock in units and one in days are both minimums.
    safety_stock = np.fmax(batch["safety_stock"], batch["safety_stock_days"] * daily_demand)
    levels = batch[["reorder_point"]].assign(safety_stock=safety_stock)
    # With no demand in sight, a stated level would restock a dead item.
    levels.loc[projection.sum_forecast(_STOCKOUT_DATE_DAYS) == 0] = np.nan
    return OrderRules(
        review_days=policy.review_days,
        shortage_cost=batch["shortage_cost"].to_numpy(float),
        holding_cost=batch["holding_cost"].to_numpy(float) / 7,
        order_cost=batch["order_cost"].to_numpy(float),
        reorder_point=levels["reorder_point"].to_numpy(float),
        safety_stock=levels["safety_stock"].to_numpy(float),
        service_level=batch["service_level"].to_numpy(float),
        pack_size=batch["pack_size"].to_numpy(float),
        minimum_order=batch["minimum_order"].fillna(0).to_numpy(float),
    )


def _round_up(units: FloatArray, batch: pd.DataFrame) -> FloatArray:
    step = batch["step"].to_numpy(float)
    return np.asarray(round_up_to_packs(units.round(6), step) * step)


def _decide_actions(
    batch: pd.DataFrame, cycle: OrderCycle, expedite: FloatArray
) -> tuple[dict[str, FloatArray], FloatArray]:
    """Return the action columns, and the units that transfers and late orders add to `cycle`.

    `cycle` already includes the `expedite` units.
    """
    on_order = batch["on_order"].to_numpy(float)
    has_stock = batch["on_hand"].notna().to_numpy()
    round_up = partial(_round_up, batch=batch)
    requirement, safety_stock = cycle.compute_requirement()
    requirement = round_up(requirement) * (has_stock & ~batch["is_discontinued"].to_numpy(bool))
    safety_stock = np.where(
        np.isnan(cycle.rules.safety_stock), round_up(safety_stock), safety_stock
    )
    brought_forward = np.minimum(requirement, cycle.sum_late_receipts(on_order))
    excess = -round_up(-cycle.compute_excess(safety_stock))
    transfer = allocate_transfers(
        pd.factorize(batch["item"])[0], requirement - brought_forward, excess
    )
    other_supply = brought_forward + transfer
    return {
        "safety_stock": safety_stock,
        "order_quantity": cycle.compute_order(requirement - other_supply, other_supply),
        "expedite_quantity": (expedite + brought_forward) * has_stock,
        "transfer_quantity": transfer,
        "excess_quantity": np.abs(excess),
    }, other_supply


def _assess_risk(
    batch: pd.DataFrame, projection: InventoryProjection, policy: PlanPolicy
) -> dict[str, FloatArray]:
    days = policy.within_days
    stockout_days = projection.find_stockout_days()
    is_dated = stockout_days < max(_STOCKOUT_DATE_DAYS, days)
    risks = {
        "stockout_probability": projection.compute_stockout_probability(days),
        "stockout_day": np.where(is_dated, stockout_days, np.nan),
        "expected_shortage": projection.compute_expected_shortage(days),
    }
    has_stock = batch["on_hand"].notna().to_numpy()
    risks = {name: np.where(has_stock, values, np.nan) for name, values in risks.items()}
    return risks | {"daily_demand": projection.sum_demand(days) / days}


def _complete_frame(frame: pd.DataFrame, dataset: Dataset) -> pd.DataFrame:
    order, shortage = frame["order_quantity"].round(9), frame["expected_shortage"].round(6)
    shortage_cost = frame["shortage_cost"].where(frame["has_shortage_cost"])
    frame = frame.assign(
        stockout_date=pd.Timestamp(dataset.as_of)
        + pd.to_timedelta(frame["stockout_day"], unit="D"),
        stockout_probability=frame["stockout_probability"].round(6),
        expected_shortage=shortage,
        money_at_risk=shortage * shortage_cost,
        order_value=(order * frame["unit_cost"]).mask(order == 0, 0),
    )
    decimals = {name: 9 for name in PLAN_COLUMNS if frame[name].dtype == float}
    return frame[list(PLAN_COLUMNS)].round(decimals)
