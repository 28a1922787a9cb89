"""The action list of a stock table that has no history and no model."""

from collections.abc import Hashable, Mapping
from dataclasses import replace
from datetime import date
from functools import partial
from typing import Any, get_args

import numpy as np
import pandas as pd

from scrm_core.arrays import FloatArray, IntArray
from scrm_core.decisions.action_list import ActionList, build_base_table
from scrm_core.decisions.actions import build_actions_frame, format_supply_action, select_cost_unit
from scrm_core.decisions.exposure import compute_exposure
from scrm_core.decisions.plan_policy import MAX_POLICY_DAYS, PlanPolicy
from scrm_core.decisions.planning_run import PlanningRun, plan
from scrm_core.decisions.policy import Policy
from scrm_core.decisions.risk_bands import BANDS
from scrm_core.decisions.row_keys import RowKeys
from scrm_core.erp.dataset import Dataset
from scrm_core.erp.loading import read_dataset
from scrm_core.erp.stock import build_stock_position
from scrm_core.erp.stock_table import map_stock_table, to_dataset_options, to_semantic_frame
from scrm_core.formatting import format_count, format_number
from scrm_core.questions.asking import resolve_column_usage
from scrm_core.questions.question import Choices
from scrm_core.runs.notices import SIMULATED_DATA_NOTICE
from scrm_core.schema.meanings import Meaning, SemanticType
from scrm_core.schema.table_schema import TableSchema
from scrm_core.tables.table import ColumnRule, Table

ARITHMETIC_ONLY_NOTICE = (
    "From stock arithmetic alone: no model was trained, and nothing was tested on past outcomes."
)


def has_stock_columns(table: Table, meanings: Mapping[str, Meaning]) -> bool:
    """Return whether `table` has both an on-hand column and a demand column under `meanings`."""
    return build_stock_position(table.frame.head(0), meanings) is not None


def build_stock_action_list(
    table: Table, choices: Choices, policy: Policy, today: date
) -> ActionList:
    """Read `table` as a dataset, plan it, and list the result; see `list_planned_actions`.

    Args:
        table: A stock table.
        choices: The user's meanings, id column and horizon (`within_days`).
        policy: Supplies the default pack size and minimum order.
        today: The day from which actions are dated.

    Raises:
        ReadError: `table` lacks a stock or demand column, or is ambiguous.
    """
    meanings = {name: meaning for name, meaning in choices.meanings.items() if name in table.rules}
    id_columns = (
        name for name, role in choices.roles.items() if role == "id" and name in table.rules
    )
    options = to_dataset_options(meanings, next(id_columns, None))
    if "item" not in map_stock_table(table, options):
        table, item_column = _ensure_id_column(table, choices)
        options = to_dataset_options(meanings, item_column)
    dataset = read_dataset(table, options, today=today)
    return list_planned_actions(dataset, policy, choices.within_days, table.simulated)


def _ensure_id_column(table: Table, choices: Choices) -> tuple[Table, str]:
    """Return `table` and the column whose values look like ids, adding row numbers if none does."""
    roles, _, _ = resolve_column_usage(table, choices)
    if id_column := next((name for name, role in roles.items() if role in ("id", "group")), None):
        return table, id_column
    ids = [f"row {number}" for number in range(1, len(table.frame) + 1)]
    rules = table.rules | {"item": ColumnRule("text")}
    return replace(table, frame=table.frame.assign(item=ids), rules=rules), "item"


def list_planned_actions(
    dataset: Dataset, policy: Policy, within_days: int = 28, is_simulated: bool = False
) -> ActionList:
    """Plan `dataset` at the default costs, with one row of the list per item and location.

    A row that has an order, an expedite or a transfer is in the high band if it runs out within a
    review period or before a new order could arrive, and otherwise in the medium band.

    Args:
        dataset: What to plan.
        policy: Supplies the default pack size and minimum order.
        within_days: The days over which the shortage is counted.
        is_simulated: Adds the notice that the data is simulated.
    """
    defaults = {
        "pack_size": policy.pack if policy.pack != 1 else np.nan,
        "minimum_order": policy.minimum,
    }
    dataset = replace(dataset, positions=dataset.positions.fillna(defaults))
    run = plan(dataset, PlanPolicy(within_days=min(within_days, MAX_POLICY_DAYS)))
    results, row_keys = run.frame, _build_row_keys(run)
    frame, schema = row_keys.frame, row_keys.schema
    days_left = (results["stockout_date"] - pd.Timestamp(dataset.as_of)).dt.days
    has_action = (
        results[["order_quantity", "expedite_quantity", "transfer_quantity"]]
        .gt(0)
        .any(axis="columns")
    )
    is_urgent = days_left < results["lead_time_days"].clip(lower=run.policy.review_days)
    band_codes = np.select([has_action & is_urgent, has_action], [2, 1], 0)
    at_risk = results["money_at_risk" if "unit value" in frame else "expected_shortage"].to_numpy()
    ranked_indices = np.lexsort((days_left, -np.nan_to_num(at_risk), -band_codes))
    exposure = compute_exposure(frame, schema, Policy())
    bands = pd.Categorical.from_codes(band_codes, pd.Index(BANDS), ordered=True)
    stock = build_stock_position(frame, schema.meanings)
    return ActionList(
        build_base_table(row_keys, exposure, stock, {"band": bands}, at_risk).iloc[ranked_indices],
        row_keys,
        exposure.value_unit,
        select_cost_unit(frame, schema, None, is_stock=True),
        partial(_build_actions, run),
        lambda row_indices: list(
            map(_describe_reason, results.iloc[row_indices].to_dict("records"))
        ),
        (ARITHMETIC_ONLY_NOTICE, *[SIMULATED_DATA_NOTICE] * is_simulated, *_list_notices(run)),
        row_keys.keys.iloc[ranked_indices],
    )


def _build_row_keys(run: PlanningRun) -> RowKeys:
    frame = to_semantic_frame(run.dataset).drop(columns="sales", errors="ignore")
    frame["on hand"] = run.dataset.positions["on_hand"]
    frame["forecast"] = run.frame["daily_demand"]
    meanings = {name: Meaning(name, "days") for name in get_args(SemanticType) if name in frame}
    rules = {"unit value": ColumnRule("number", unit=run.dataset.currency)}
    return RowKeys(frame, TableSchema(meanings, rules, "item", run.policy.within_days), "item")


def _build_actions(
    run: PlanningRun, row_indices: IntArray, quantity_overrides: FloatArray
) -> pd.DataFrame:
    """Describe each row's actions. Its quantity and cost are the order's alone."""
    results, as_of = run.frame.iloc[row_indices], pd.Timestamp(run.dataset.as_of)
    quantities = {
        "order": np.where(quantity_overrides > 0, quantity_overrides, results["order_quantity"]),
        "expedite": results["expedite_quantity"].to_numpy(),
        "transfer": results["transfer_quantity"].to_numpy(),
    }
    row_actions = [
        {kind: units for kind, units in zip(quantities, row, strict=True) if units > 0}
        for row in zip(*quantities.values(), strict=True)
    ]
    descriptions = [
        "; ".join(format_supply_action(kind, units, as_of) for kind, units in actions.items())
        for actions in row_actions
    ]
    order_units = np.where(quantities["order"] > 0, quantities["order"], np.nan)
    unit_costs = run.dataset.positions["unit_cost"].to_numpy()
    return build_actions_frame(
        row_indices,
        {
            "kind": [next(iter(actions), None) for actions in row_actions],
            "action": [description or "Accept" for description in descriptions],
            "quantity": order_units,
            "by": [as_of if actions else None for actions in row_actions],
            "cost": order_units * (1 if np.isnan(unit_costs).all() else unit_costs[row_indices]),
        },
    )


def _describe_reason(row: Mapping[Hashable, Any]) -> str:
    if np.isnan(row["on_hand"]):
        return "Its stock is unknown"
    supply_text = (
        f"{format_number(row['on_hand'])} on hand and {format_number(row['on_order'])} on order"
    )
    if row["backorders"]:
        supply_text += f", less {format_number(row['backorders'])} owed"
    parts = [
        supply_text,
        f"{format_number(round(row['daily_demand'] * row['lead_time_days']))} needed in the "
        f"{row['lead_time_days']:.0f}-day lead time",
    ]
    if pd.notna(day := row["stockout_date"]):
        parts.append(f"runs out {day.day} {day:%b}")
    if row["order_quantity"]:
        parts.append("the order lasts from its arrival until next week's")
    return "; ".join(parts)


def _list_notices(run: PlanningRun) -> list[str]:
    positions, notices = run.dataset.positions, []
    if run.dataset.is_as_of_inferred:
        notices.append(f"It is as of {run.dataset.as_of}, the day after the last date in the file.")
    if missing_count := int((is_missing := positions["lead_time_days"].isna()).sum()):
        notices.append(
            f"With no lead time, {format_count(missing_count, 'item')} "
            f"got {run.frame['lead_time_days'][is_missing].median():.0f} days."
        )
    if missing_count := int(positions["on_hand"].isna().sum()):
        notices.append(
            f"With no stock figure, {format_count(missing_count, 'item')} could not be judged."
        )
    return notices
