"""The headline of a planning run, and the assumptions behind it."""

from collections.abc import Mapping
from typing import SupportsInt

import numpy as np

from scrm_core.decisions.plan_inputs import DEFAULT_LEAD_DAYS, DEFAULT_MARGIN_RATE
from scrm_core.decisions.planning_run import PlanningRun
from scrm_core.forecasting.demand_model import DEFAULT_LEVEL_VARIANCE
from scrm_core.formatting import format_count, format_number


def format_plan_headline(run: PlanningRun) -> str:
    """Say how many items are likely to run out, and what to order, expedite and transfer."""
    frame, dataset = run.frame, run.dataset
    as_of = f"As of {dataset.as_of:%Y-%m-%d}"
    if dataset.is_as_of_inferred:
        as_of += " (inferred: the day after the last activity in the data)"
    at_risk_count = int((frame["stockout_probability"] >= 0.5).sum())
    headline = (
        f"{as_of}, {at_risk_count:,} of {_format_row_count(run, len(frame))} "
        f"{'is' if at_risk_count == 1 else 'are'} likely to run out within "
        f"{format_count(run.policy.within_days, 'day')}"
    )
    if (money_at_risk := frame["money_at_risk"].sum()) >= 0.005:
        headline += f"; {_format_money(run, money_at_risk)} is at risk in all"
    orders = frame[frame["order_quantity"] > 0]
    action = f"Order {_format_row_count(run, len(orders))} now" if len(orders) else "Order nothing"
    if orders["order_value"].notna().any():
        action += f", for {_format_money(run, orders['order_value'].sum())}"
        if unpriced_count := int(orders["order_value"].isna().sum()):
            action += f" plus {unpriced_count:,} with no cost"
    for verb in ("expedite", "transfer"):
        if row_count := int((frame[f"{verb}_quantity"] > 0).sum()):
            action += f"; {verb} {row_count:,}"
    return f"{headline}. {action}."


def list_plan_assumptions(run: PlanningRun) -> list[str]:
    """Return one sentence for each default and rule that shaped `run`."""
    return [
        *_list_cost_assumptions(run),
        *_list_demand_assumptions(run),
        *_list_supply_assumptions(run),
    ]


def _format_row_count(run: PlanningRun, row_count: int) -> str:
    has_locations = run.frame["location"].nunique() > 1
    return format_count(row_count, "item-location" if has_locations else "item")


def _format_money(run: PlanningRun, amount: float) -> str:
    number = f"{amount:,.0f}" if amount >= 100 else f"{amount:.2f}".removesuffix(".00")
    return f"{run.dataset.currency} {number}".strip()


def _format_counted(run: PlanningRun, counts: Mapping[str, SupportsInt]) -> list[str]:
    """Fill each template of `counts` with its row count, and drop those with none."""
    return [
        template.format(_format_row_count(run, int(row_count)))
        for template, row_count in counts.items()
        if int(row_count)
    ]


def _list_cost_assumptions(run: PlanningRun) -> list[str]:
    policy, positions = run.policy, run.dataset.positions
    shortage_cost = (
        f"{format_number(policy.shortage_cost)} a unit"
        if policy.shortage_cost
        else f"the margin, or {DEFAULT_MARGIN_RATE:.0%} of unit cost where there is no margin"
    )
    holding_cost = (
        f"{format_number(policy.holding_cost)} a unit and week"
        if policy.holding_cost
        else f"{100 * policy.holding_rate:g}% of unit cost a year"
    )
    sentences = [
        f"Orders are reviewed every {format_count(policy.review_days, 'day')}.",
        f"Unmet demand is lost, and costs {shortage_cost}. Holding stock costs {holding_cost}.",
        f"Orders aim at a service level of {100 * policy.service:g}%."
        if policy.service
        else "Orders minimize the expected cost.",
    ]
    if policy.order_cost:
        sentences.append(f"Placing an order line costs {_format_money(run, policy.order_cost)}.")
    targets = positions[["reorder_point", "safety_stock", "safety_stock_days", "service_level"]]
    own_costs = positions[["shortage_cost", "holding_cost"]]
    counts = {
        "The reorder point, safety stock or service level in the data overrules that for {}.": (
            (targets > 0).any(axis="columns").sum()
        ),
        "The shortage or holding cost in the data is used for {}.": (
            (own_costs > 0).any(axis="columns").sum()
        ),
        "With no unit cost, orders have no value and use no budget: {}.": (
            positions["unit_cost"].isna().sum()
        ),
    }
    if policy.budget is not None:
        sentences.append(
            f"The budget of {_format_money(run, policy.budget)} buys first what saves the most "
            "per unit of money."
        )
        is_cut = run.frame["order_quantity"] < run.unconstrained_order - 1e-6
        counts = {"It cuts the orders of {}.": is_cut.sum()} | counts
    return sentences + _format_counted(run, counts)


def _list_demand_assumptions(run: PlanningRun) -> list[str]:
    demand, dataset = run.demand, run.dataset
    has_own_forecast = (dataset.positions["forecast"] > 0) | dataset.positions.index.isin(
        dataset.forecasts["position"]
    )
    rate_error = f"{DEFAULT_LEVEL_VARIANCE**0.5:.0%}"
    counts = {
        "Demand is forecast from the sales history for {}.": (
            (demand.has_history & ~has_own_forecast).sum()
        ),
        "Your own forecast is used for {}.": has_own_forecast.sum(),
        f"With no sales history, the stated demand has a standard error of {rate_error}: {{}}.": (
            (~demand.has_history & (demand.rate > 0)).sum()
        ),
        "A yearly season is applied to {}.": (np.ptp(demand.seasonal_factors, axis=1) > 0).sum(),
        "Firm orders consume the forecast of their period for {}.": (
            dataset.firm_demand["position"].nunique()
        ),
        "Recent weeks with no sale and no stock now are taken as a stockout for {}.": (
            demand.is_stockout_assumed.sum()
        ),
        "Sales have stopped, so only what is owed is ordered, for {}.": demand.is_dead.sum(),
    }
    return _format_counted(run, counts)


def _list_supply_assumptions(run: PlanningRun) -> list[str]:
    positions, orders, frame = run.dataset.positions, run.dataset.purchase_orders, run.frame
    orders = orders[(orders["open_quantity"] > 0) & (orders["position"] >= 0)]
    lead_time = (
        f"{format_number(run.policy.lead_days)} days"
        if run.policy.lead_days is not None
        else f"the median of received orders, or else {DEFAULT_LEAD_DAYS} days,"
    )
    counts = {
        f"The lead time is {lead_time} for {{}} with none.": positions["lead_time_days"]
        .isna()
        .sum(),
        "An overdue order takes as long again as it is overdue, up to one lead time: {}.": (
            orders["position"][orders["is_overdue"]].nunique()
        ),
        "An open order with no due date arrives one lead time after its order date, or else "
        "after half a lead time: {}.": orders["position"][orders["promised_date"].isna()].nunique(),
        "Open orders are expedited before anything more is bought: {}.": (
            (frame["expedite_quantity"] > 0).sum()
        ),
        "Another location's excess is transferred before anything more is bought: {}.": (
            (frame["transfer_quantity"] > 0).sum()
        ),
        "Nothing is ordered where the stock is unknown: {}.": positions["on_hand"].isna().sum(),
        "Nothing is ordered for {} marked as discontinued.": positions["is_discontinued"].sum(),
    }
    return _format_counted(run, counts)
