"""The regular replenishment order that an item still needs after its recommended action."""

from dataclasses import replace

import pandas as pd

from scrm_core.decisions.actions import get_lot_sizes
from scrm_core.decisions.exposure import impute_median
from scrm_core.decisions.worklist import Worklist
from scrm_core.erp.stock import build_stock_position
from scrm_core.inventory.replenishment import REVIEW_DAYS, compute_replenishment


def add_refills(worklist: Worklist, actions: pd.DataFrame) -> pd.DataFrame:
    """Add a `refill` column to `actions`, and append each refill to the action's text.

    An action only lowers the risk below its target, which a few units can do. The refill is the
    order that reorder-point arithmetic still requires once the action's quantity is in transit.

    Args:
        worklist: The scored rows.
        actions: A frame from `recommend`, indexed by row index in `worklist`.

    Returns:
        A copy of `actions` with `refill` in units; NaN if no order is due or the action is
        "Accept". `actions` itself if the risk is not that of a shortage.
    """
    frame, schema = worklist.frame.iloc[actions.index], worklist.schema
    if not (worklist.stock and (stock := build_stock_position(frame, schema.meanings))):
        return actions
    stock = replace(stock, in_transit=stock.in_transit + actions["quantity"].fillna(0).to_numpy())
    lead_time_days = impute_median(worklist.stock.lead_time_days, schema.horizon_days)[
        actions.index
    ]
    lot_sizes = get_lot_sizes(frame, schema, worklist.policy)
    order = compute_replenishment(
        stock, lead_time_days, *lot_sizes, schema.horizon_days, REVIEW_DAYS
    )
    refill = pd.Series(order.quantity, actions.index).where(
        order.is_due & (actions["action"] != "Accept")
    )
    suffix = refill.map("; order {:,.10g} more to refill".format, na_action="ignore").astype("str")
    suffix = suffix.where(actions["kind"].notna(), suffix.str.replace(" more", ""))
    return actions.assign(action=actions["action"].astype("str") + suffix.fillna(""), refill=refill)
