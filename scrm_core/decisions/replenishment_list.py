"""The action list of an order plan, from reorder-point arithmetic."""

from datetime import date

import numpy as np
import pandas as pd

from scrm_core.arrays import BoolArray, FloatArray, IntArray
from scrm_core.decisions.action_list import ActionList, build_base_table
from scrm_core.decisions.actions import (
    build_actions_frame,
    compute_due_dates,
    format_supply_action,
    get_lot_sizes,
    select_cost_unit,
)
from scrm_core.decisions.exposure import compute_exposure, impute_median
from scrm_core.decisions.policy import Policy
from scrm_core.decisions.risk_bands import BANDS
from scrm_core.decisions.row_keys import RowKeys
from scrm_core.erp.stock import build_stock_position
from scrm_core.errors import QuestionError
from scrm_core.formatting import format_count, format_number
from scrm_core.inventory.replenishment import REVIEW_DAYS, compute_replenishment, round_up_to_packs


def build_replenishment_list(
    row_keys: RowKeys,
    policy: Policy,
    today: date,
    notices: list[str],
    review_days: float = REVIEW_DAYS,
) -> ActionList:
    """Build an action list from reorder-point arithmetic.

    An item is in the high band if it runs out within a week or before a new order could arrive, and
    in the medium band if it is due to be reordered.

    Args:
        row_keys: Supplies the rows and their schema.
        policy: Supplies the default pack size and minimum order.
        today: The day from which actions are dated.
        notices: The list's warnings. Notices about missing values are appended in place.
        review_days: The review period.

    Raises:
        QuestionError: The on-hand column or the demand column is missing.
    """
    frame, schema, horizon_days = row_keys.frame, row_keys.schema, row_keys.schema.horizon_days
    if not (stock := build_stock_position(frame, schema.meanings)):
        raise QuestionError(
            "A list without history needs a column of stock on hand, and one of forecast or sales. "
            "Add them to the file, or give them those meanings."
        )
    exposure = compute_exposure(frame, schema, Policy())

    lead_time_days = impute_median(stock.lead_time_days, horizon_days)
    daily_demand = stock.daily_demand
    shortfall = stock.compute_shortfall(lead_time_days)
    pack_size, min_pack_count = get_lot_sizes(frame, schema, policy)
    order = compute_replenishment(
        stock, lead_time_days, pack_size, min_pack_count, horizon_days, review_days
    )
    is_due, days_until_order = order.is_due, order.days_until_order
    # The arrival date of goods in transit is unknown, so stock on hand alone must cover
    # REVIEW_DAYS.
    on_hand_shortfall = np.maximum(daily_demand * REVIEW_DAYS - np.maximum(stock.on_hand, 0), 0)
    shortfall = np.maximum(shortfall, np.minimum(on_hand_shortfall, stock.in_transit))
    band_codes = np.select(
        [(shortfall >= 0.5) & (is_due | (stock.in_transit > 0)), is_due], [2, 1], 0
    )
    required_units = np.where(
        is_due,
        order.quantity,
        np.minimum(round_up_to_packs(shortfall, pack_size) * pack_size, stock.in_transit),
    )
    action_kinds = np.where(is_due | (band_codes == 0), "order", "expedite")
    unit_price = schema.get_amounts(frame, "unit value")
    at_risk = shortfall if unit_price is None else shortfall * unit_price

    def compute_actions(row_indices: IntArray, quantity_overrides: FloatArray) -> pd.DataFrame:
        is_required: BoolArray = band_codes[row_indices] > 0
        planned_units = np.where(is_required, required_units[row_indices], np.nan)
        units = np.where(quantity_overrides > 0, quantity_overrides, planned_units)
        due_dates = compute_due_dates(today, days_until_order[row_indices], horizon_days).where(
            units > 0
        )
        descriptions = [
            format_supply_action(kind, quantity, due_date) if quantity > 0 else "Accept"
            for kind, quantity, due_date in zip(
                action_kinds[row_indices], units, due_dates, strict=True
            )
        ]
        cost = units if unit_price is None else units * unit_price[row_indices]
        kind = np.where(units > 0, action_kinds[row_indices], None)
        return build_actions_frame(
            row_indices,
            {
                "kind": kind,
                "action": descriptions,
                "quantity": units,
                "by": due_dates,
                "cost": cost,
            },
        )

    def describe_reason(row_index: int) -> str:
        supply_text = (
            f"{format_number(stock.on_hand[row_index])} on hand and "
            f"{format_number(stock.in_transit[row_index])} in transit"
        )
        demand_text = (
            f"{format_number(round(daily_demand[row_index] * lead_time_days[row_index]))} "
            f"needed in the {lead_time_days[row_index]:.0f}-day lead time"
        )
        if band_codes[row_index] == 2:
            return (
                f"{supply_text}; {demand_text}; "
                f"{format_number(round(shortfall[row_index]))} short unless expedited"
            )
        return (
            f"{supply_text}; {demand_text}; safety stock "
            f"{format_number(stock.safety_stock[row_index])}"
        )

    if missing_count := int(np.isnan(stock.lead_time_days).sum()):
        imputed_lead_time_days = lead_time_days[np.isnan(stock.lead_time_days)][0]
        notices.append(
            f"With no lead time, {format_count(missing_count, 'item')} "
            f"got {imputed_lead_time_days:.0f} days."
        )
    if missing_count := int(np.isnan(stock.on_hand).sum()):
        notices.append(
            f"With no stock figure, {format_count(missing_count, 'item')} could not be judged."
        )
    bands = pd.Categorical.from_codes(band_codes, pd.Index(BANDS), ordered=True)
    ranked_indices = np.lexsort((days_until_order, -np.nan_to_num(at_risk), -band_codes))
    return ActionList(
        build_base_table(row_keys, exposure, stock, {"band": bands}, at_risk).iloc[ranked_indices],
        row_keys,
        exposure.value_unit,
        select_cost_unit(frame, schema, None, is_stock=True),
        compute_actions,
        lambda row_indices: list(map(describe_reason, row_indices)),
        tuple(notices),
        row_keys.keys.reset_index(drop=True).iloc[ranked_indices],
    )
