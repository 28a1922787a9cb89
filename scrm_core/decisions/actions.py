"""The actions frame, which has one row per action, and the helpers that fill it."""

from collections.abc import Mapping
from datetime import date

import numpy as np
import pandas as pd

from scrm_core.arrays import FloatArray, IntArray
from scrm_core.decisions.exposure import TableSchema, ValueUnit
from scrm_core.decisions.policy import Policy
from scrm_core.inventory.replenishment import round_up_to_packs

ACTION_COLUMNS = (
    "kind",  # "order", "expedite" or "change"; missing if there is no action
    "action",  # display text
    "lever",  # the column that the action changes
    "from",
    "to",
    "also",  # dependent columns that change with the lever
    "quantity",
    "by",
    "cost",
    "risk",
    "new_risk",
    "target",  # the threshold that new_risk should be below
    "saves",  # the reduction in expected loss
)
_NUMERIC_COLUMNS = ("quantity", "cost", "risk", "new_risk", "target", "saves")


def build_actions_frame(row_indices: IntArray, columns: Mapping[str, object]) -> pd.DataFrame:
    """Build an actions frame indexed by `row_indices`; columns not in `columns` are missing."""
    empty_columns: dict[str, object] = {
        name: np.nan if name in _NUMERIC_COLUMNS else None for name in ACTION_COLUMNS
    }
    frame = pd.DataFrame(empty_columns | dict(columns), index=pd.Index(row_indices, name="row"))
    return frame.astype({"by": "datetime64[s]", "from": object, "to": object})


def get_lot_sizes(
    frame: pd.DataFrame, schema: TableSchema, policy: Policy
) -> tuple[FloatArray, FloatArray]:
    """Return each item's pack size in units, and its minimum order in packs (at least 1).

    `policy` supplies the default for a value that is missing from `frame` or not positive.
    """

    def fill_default(values: FloatArray | None, default: float) -> FloatArray:
        return (
            np.full(len(frame), default)
            if values is None
            else np.where(values > 0, values, default)
        )

    pack_size = fill_default(schema.get_amounts(frame, "pack size"), policy.pack)
    min_order_units = fill_default(schema.get_amounts(frame, "minimum order"), policy.minimum)
    return pack_size, np.maximum(round_up_to_packs(min_order_units, pack_size), 1)


def compute_due_dates(today: date, offset_days: FloatArray, horizon_days: int) -> pd.DatetimeIndex:
    """Return the dates `offset_days` after `today`, with offsets clipped to [0, `horizon_days`].

    NaN counts as 0. A date on a weekend moves to the preceding Friday, but never before `today`.
    """
    offsets = (
        np.clip(np.nan_to_num(offset_days), 0, horizon_days).astype(int).astype("timedelta64[D]")
    )
    business_days = np.busday_offset(offsets + np.datetime64(today), 0, roll="backward")
    return pd.DatetimeIndex(np.maximum(business_days, np.datetime64(today)))


def format_supply_action(kind: str, quantity: float, due_date: pd.Timestamp) -> str:
    """Format an order or an expedite request, as in "Order 375 by Mon 1 Jan"."""
    return f"{kind.capitalize()} {quantity:,.10g} by {due_date:%a} {due_date.day} {due_date:%b}"


def select_cost_unit(
    frame: pd.DataFrame, schema: TableSchema, action_cost_unit: ValueUnit | None, is_stock: bool
) -> ValueUnit:
    """Return the unit of action costs.

    This is the currency of the price column for stock, else `action_cost_unit` if given, else
    "unit" for stock and "change" otherwise.
    """
    price_column = schema.find_column(frame, "unit value") if is_stock else None
    return (
        schema.get_currency_unit(price_column)
        if price_column
        else action_cost_unit or ValueUnit("unit" if is_stock else "change")
    )
