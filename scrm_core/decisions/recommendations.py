"""Recommendations: per row, the smallest feasible change that brings the risk below its target."""

from collections.abc import Callable

import numpy as np
import pandas as pd

from scrm_core.arrays import BoolArray, FloatArray, IntArray
from scrm_core.decisions.actions import (
    build_actions_frame,
    compute_due_dates,
    format_supply_action,
    get_lot_sizes,
    select_cost_unit,
)
from scrm_core.decisions.bisection import bisect_minimum
from scrm_core.decisions.column_actions import find_changes, find_order_lines
from scrm_core.decisions.exposure import ValueUnit, compute_exposed_units, impute_median
from scrm_core.decisions.worklist import Worklist
from scrm_core.inventory.replenishment import round_up_to_packs

RiskPredictor = Callable[[IntArray, FloatArray], FloatArray]

NO_LEVER_MESSAGE = "No lever is enough"

_MAX_ORDER_COVER_DAYS = 90  # beyond the lead time
_ALWAYS_FEASIBLE_UNITS = 10


def recommend(
    worklist: Worklist, positions: IntArray | None = None, quantities: FloatArray | None = None
) -> pd.DataFrame:
    """Recommend an action for each row at `positions`.

    A change to a whole order, such as its shipping mode, is returned for any of its lines, whatever
    their band, with the order's id in `order_id`.

    Args:
        worklist: The scored rows.
        positions: Row indices into `worklist`; by default the high band in rank order.
        quantities: Per position, a quantity in units that overrides the recommended one and is
            scored as given; NaN for no override.

    Returns:
        A frame indexed by `positions`, with the columns in `actions.ACTION_COLUMNS`. Where there is
        no action, `kind` is missing and `action` holds advice such as "Watch".
    """
    positions = worklist.high_risk_indices if positions is None else positions
    quantity_overrides = np.full(len(positions), np.nan) if quantities is None else quantities
    is_overdue = worklist.is_overdue[positions]
    needs_action = worklist.band_assignment.is_high[positions] & ~is_overdue
    target_risk_levels = [worklist.band_assignment.target_risk]
    if worklist.exposure.action_cost is not None:
        # For a high-value row, the break-even risk can be lower than any lever can reach. As a
        # fallback, target half its current risk.
        target_risk_levels.append(np.minimum(worklist.risk / 2, worklist.thresholds.high))
    # Solve whole orders, so that a line's action does not depend on which rows were requested.
    order_codes = find_order_lines(worklist, positions)
    solved_actions = build_actions_frame(positions[:0], {})
    for target_risk in target_risk_levels:
        if worklist.stock:
            is_solved = np.isin(positions, solved_actions.index)
            is_selected = (needs_action | (quantity_overrides > 0)) & ~is_solved
            supply_actions = _find_supply_actions(
                worklist, positions[is_selected], quantity_overrides[is_selected], target_risk
            )
            solved_actions = pd.concat([solved_actions, supply_actions])
        for column in get_lever_columns(worklist):
            changes = find_changes(worklist, column, order_codes, solved_actions.index, target_risk)
            solved_actions = pd.concat([solved_actions, changes])
    actions = solved_actions.reindex(positions)

    risk, exposure = worklist.risk[positions], worklist.exposure
    has_lever = worklist.stock or get_lever_columns(worklist)
    fallback_text = np.select(
        [is_overdue, needs_action, worklist.bands[positions] == "medium"],
        ["Overdue: get a new date", NO_LEVER_MESSAGE if has_lever else "Look into it", "Watch"],
        "Accept",
    )
    return actions.assign(
        action=actions["action"].where(actions["kind"].notna(), fallback_text),
        cost=_compute_costs(worklist, positions, actions).where(actions["kind"].notna()),
        risk=risk,
        saves=_compute_protected_fraction(worklist, positions, actions)
        * exposure.miss_cost[positions],
    )


def sort_by_saving(actions: pd.DataFrame) -> pd.DataFrame:
    """Return the rows of `actions` that have an action, by descending saving."""
    return actions[actions["kind"].notna()].sort_values("saves", ascending=False, kind="stable")


def get_lever_columns(worklist: Worklist) -> list[str]:
    """Return the features that a "change" action may set.

    These are the shipping mode, except for stock, followed by the policy's levers.
    """
    mode_column = (
        None if worklist.stock else worklist.training_statistics.find_feature("shipping mode")
    )
    policy_levers = [name for name in worklist.policy.levers if name in worklist.run.encoder.names]
    return list(dict.fromkeys(filter(None, [mode_column, *policy_levers])))


def get_cost_unit(worklist: Worklist) -> ValueUnit:
    """Return the unit of the `cost` column in the actions for `worklist`."""
    action_cost_unit = (
        None if worklist.exposure.action_cost is None else worklist.exposure.value_unit
    )
    return select_cost_unit(worklist.frame, worklist.schema, action_cost_unit, bool(worklist.stock))


def _compute_protected_fraction(
    worklist: Worklist, row_indices: IntArray, actions: pd.DataFrame
) -> pd.Series:
    """Return the fraction of each row's exposure that its action protects.

    This is the reduction in risk. If the exposure is demand, it is capped so that an action
    protects no more units than it supplies.
    """
    risk_reduction: pd.Series = worklist.risk[row_indices] - actions["new_risk"]
    if not worklist.stock or worklist.policy.miss_cost is not None:
        return risk_reduction
    exposed_units = compute_exposed_units(worklist.stock, worklist.schema.horizon_days)[row_indices]
    return risk_reduction.clip(upper=actions["quantity"] / exposed_units)


def _compute_costs(worklist: Worklist, row_indices: IntArray, actions: pd.DataFrame) -> pd.Series:
    """Return the goods cost plus the action cost; if neither is known, units or 1 per change."""
    units, action_cost = actions["quantity"].fillna(0), worklist.exposure.action_cost
    unit_price = (
        worklist.schema.get_amounts(worklist.frame, "unit value") if worklist.stock else None
    )
    # A line outside the high band changes only with its order, so it adds no action cost.
    is_charged = (actions["kind"] != "change").to_numpy() | worklist.band_assignment.is_high[
        row_indices
    ]
    if unit_price is None and action_cost is None:
        return units if worklist.stock else units + is_charged
    goods_cost = units * (0 if unit_price is None else unit_price[row_indices])
    return goods_cost + (0 if action_cost is None else action_cost[row_indices] * is_charged)


def _find_supply_actions(
    worklist: Worklist,
    row_indices: IntArray,
    quantity_overrides: FloatArray,
    target_risk: FloatArray,
) -> pd.DataFrame:
    """Order if the stock on hand covers the lead time; otherwise, expedite."""
    stock, statistics, schema = worklist.stock, worklist.training_statistics, worklist.schema
    assert stock
    frame, target_risk = worklist.frame.iloc[row_indices], target_risk[row_indices]
    cover_days = stock.days_of_cover[row_indices]
    lead_time_days = impute_median(stock.lead_time_days, schema.horizon_days)[row_indices]
    required_units = (
        stock.backorders - np.minimum(np.nan_to_num(stock.on_hand), 0) + stock.safety_stock
    )
    max_units = required_units[row_indices] + stock.daily_demand[row_indices] * (
        lead_time_days + _MAX_ORDER_COVER_DAYS
    )
    pack_size, min_pack_count = get_lot_sizes(frame, schema, worklist.policy)
    max_pack_count = np.maximum(
        round_up_to_packs(np.maximum(max_units, _ALWAYS_FEASIBLE_UNITS), pack_size), min_pack_count
    )

    matrix, feature_names = worklist.run.encoder.encode(frame), worklist.run.encoder.names
    on_hand_column = str(statistics.find_feature("on hand"))
    action_frames, is_unsolved = [], ~np.isnan(matrix[:, feature_names.index(on_hand_column)])
    for kind, lever, is_feasible, days_until_due in (
        (
            "order",
            statistics.find_feature("in transit") or on_hand_column,
            cover_days >= lead_time_days,
            cover_days - lead_time_days,
        ),
        ("expedite", on_hand_column, True, cover_days),
    ):
        indices = np.flatnonzero(is_unsolved & is_feasible)
        column_index = feature_names.index(lever)
        initial_units = np.nan_to_num(matrix[:, column_index])

        def predict_with_units(
            indices: IntArray,
            units: FloatArray,
            column_index: int = column_index,
            initial_units: FloatArray = initial_units,
        ) -> FloatArray:
            changed_matrix = matrix[indices]
            changed_matrix[:, column_index] = initial_units[indices] + units
            return (
                worklist.load_model().predict_proba_encoded(changed_matrix)[:, worklist.class_index]
                if len(indices)
                else units
            )

        def is_sufficient(
            indices: IntArray,
            pack_counts: FloatArray,
            predict_with_units: RiskPredictor = predict_with_units,
        ) -> BoolArray:
            return (
                predict_with_units(indices, pack_counts * pack_size[indices]) < target_risk[indices]
            )

        indices = indices[
            (quantity_overrides[indices] > 0) | is_sufficient(indices, max_pack_count[indices])
        ]
        units = quantity_overrides[indices].copy()
        search_indices = indices[~(quantity_overrides[indices] > 0)]
        pack_counts = bisect_minimum(
            is_sufficient,
            search_indices,
            min_pack_count[search_indices] - 1,
            max_pack_count[search_indices],
        )
        units[~(quantity_overrides[indices] > 0)] = pack_counts * pack_size[search_indices]
        due_dates = compute_due_dates(worklist.as_of, days_until_due[indices], schema.horizon_days)
        columns = {
            "kind": kind,
            "action": [
                format_supply_action(kind, *quantity_and_date)
                for quantity_and_date in zip(units, due_dates, strict=True)
            ],
            "lever": lever,
            "from": initial_units[indices],
            "to": initial_units[indices] + units,
            "quantity": units,
            "by": due_dates,
            "new_risk": predict_with_units(indices, units),
            "target": target_risk[indices],
        }
        action_frames.append(build_actions_frame(row_indices[indices], columns))
        is_unsolved[indices] = False
    return pd.concat(action_frames)
