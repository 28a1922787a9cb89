"""The figures that a plan needs, from a dataset where it has them and from defaults elsewhere."""

import numpy as np
import pandas as pd

from scrm_core.decisions.plan_policy import PlanPolicy
from scrm_core.erp.dataset import Dataset

DEFAULT_LEAD_DAYS = 14
DEFAULT_MARGIN_RATE = 0.3
"""The shortage cost of an item with no margin, as a fraction of its unit cost."""

_MAX_LEAD_DAYS = 1095
_MAX_SERVICE_LEVEL = 0.9999
_WEEKS_PER_YEAR = 365 / 7


def resolve_plan_inputs(dataset: Dataset, policy: PlanPolicy) -> pd.DataFrame:
    """Return `dataset.positions` with its gaps filled from `policy` and the defaults.

    Returns:
        The same rows. `on_hand` is not negative, and `backorders` is all that is owed at once.
        `lead_time_days`, `shortage_cost`, `holding_cost` (per week) and `order_cost` are never NaN.
        `has_shortage_cost` is False where `shortage_cost` is not money but only keeps the default
        ratio to `holding_cost`.
    """
    positions = dataset.positions
    # An ERP that lets stock go negative may list the same units as backorders.
    owed = np.maximum(positions["backorders"], (-positions["on_hand"]).clip(lower=0).fillna(0))
    return positions.assign(
        on_hand=positions["on_hand"].clip(lower=0),
        backorders=owed + positions["reserved"],
        lead_time_days=_resolve_lead_times(dataset, policy),
        **_resolve_targets(positions, policy),
        **_resolve_costs(positions, policy),
    )


def _keep_positive(values: pd.Series) -> pd.Series:
    return values.where(values > 0)


def _resolve_targets(positions: pd.DataFrame, policy: PlanPolicy) -> dict[str, pd.Series]:
    """ERPs export 0 for a target that is not set. A safety stock of 0 counts if others are set."""
    service_level = _keep_positive(positions["service_level"]).fillna(policy.service or np.nan)
    return {
        "reorder_point": _keep_positive(positions["reorder_point"]),
        "service_level": service_level.clip(upper=_MAX_SERVICE_LEVEL),
    } | {
        name: positions[name].where(
            (positions[name] > 0) | (service_level.isna() & bool((positions[name] > 0).any()))
        )
        for name in ("safety_stock", "safety_stock_days")
    }


def _resolve_lead_times(dataset: Dataset, policy: PlanPolicy) -> pd.Series:
    positions, orders = dataset.positions, dataset.purchase_orders
    lead_times = positions["lead_time_days"]
    if policy.lead_days is not None:
        lead_times = lead_times.fillna(policy.lead_days)
    days = (orders["receipt_date"].dt.normalize() - orders["order_date"].dt.normalize()).dt.days
    days = days[(days >= 0) & orders["status"].isin(["open", "closed"])]
    observed = positions["item"].map(days.groupby(orders["item"]).median()).astype(float)
    return lead_times.fillna(observed).fillna(DEFAULT_LEAD_DAYS).clip(0, _MAX_LEAD_DAYS)


def _resolve_costs(positions: pd.DataFrame, policy: PlanPolicy) -> dict[str, pd.Series]:
    unit_cost = _keep_positive(positions["unit_cost"])
    weekly_rate = policy.holding_rate / _WEEKS_PER_YEAR
    shortage_cost = (
        _keep_positive(positions["shortage_cost"])
        .fillna(policy.shortage_cost or np.nan)
        .fillna(_keep_positive(positions["unit_price"] - positions["unit_cost"]))
        .fillna(DEFAULT_MARGIN_RATE * unit_cost)
    )
    holding_cost = _keep_positive(positions["holding_cost"]).fillna(policy.holding_cost or np.nan)
    # With no unit cost, use the one that a stated cost implies, so that their ratio is the default.
    implied_cost = unit_cost.fillna(shortage_cost / DEFAULT_MARGIN_RATE).fillna(
        holding_cost / weekly_rate
    )
    order_cost = implied_cost.notna() * float(policy.order_cost)
    implied_cost = implied_cost.fillna(1)
    return {
        "has_shortage_cost": shortage_cost.notna(),
        "shortage_cost": shortage_cost.fillna(DEFAULT_MARGIN_RATE * implied_cost),
        "holding_cost": holding_cost.fillna(weekly_rate * implied_cost),
        "order_cost": order_cost,
    }


def schedule_receipts(dataset: Dataset, lead_time_days: pd.Series) -> pd.DataFrame:
    """Return the `position`, `quantity` and arrival `day`, from the as-of date, of each open line.

    A line is due on its promised date, or else one lead time after its order date, or else after
    half a lead time. An overdue line takes as long again as it is overdue, up to one lead time.
    """
    orders, as_of = dataset.purchase_orders, pd.Timestamp(dataset.as_of)
    orders = orders[(orders["open_quantity"] > 0) & (orders["position"] >= 0)]
    lead_days = orders["position"].map(lead_time_days).astype(float)
    promised_days, ordered_days = (
        (orders[name].dt.normalize() - as_of).dt.days for name in ("promised_date", "order_date")
    )
    days = promised_days.fillna(ordered_days + lead_days).fillna(lead_days / 2)
    days = days.mask(days < 0, np.minimum(-days, lead_days))
    receipts = pd.DataFrame(
        {"position": orders["position"], "day": np.ceil(days), "quantity": orders["open_quantity"]}
    )
    return receipts.astype({"position": int, "day": int, "quantity": float})
