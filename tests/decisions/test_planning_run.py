"""Plans of small datasets whose answers are worked out by hand."""

from dataclasses import replace
from datetime import date

import numpy as np
import pandas as pd
import pytest

from scrm_core.decisions import planning_run
from scrm_core.decisions.plan_inputs import resolve_plan_inputs, schedule_receipts
from scrm_core.decisions.plan_policy import PlanPolicy
from scrm_core.decisions.planning_run import plan
from scrm_core.erp.loading import read_dataset
from scrm_core.reports.plan_summary import format_plan_headline, list_plan_assumptions

AS_OF = date(2027, 1, 4)
STATED_ITEMS = {
    "plain": {},
    "priced": {"unit_price": 25},
    "no_cost": {"unit_cost": np.nan},
    "safety": {"on_hand": 200, "safety_stock": 50},
    "safety_days": {"on_hand": 200, "safety_stock_days": 10},
    "below_point": {"on_hand": 300, "reorder_point": 350},
    "above_point": {"on_hand": 360, "reorder_point": 350},
    "packs": {"on_hand": 200, "safety_stock": 50, "pack_size": 25},
    "minimum": {"on_hand": 200, "safety_stock": 50, "pack_size": 25, "minimum_order": 110},
    "kilograms": {"on_hand": 0.5, "demand": 0.03, "safety_stock": 0.25},
    "discontinued": {"is_discontinued": True},
    "unknown_stock": {"on_hand": np.nan},
    "new": {"on_hand": 0, "demand": np.nan, "backorders": 12},
    "negative": {"on_hand": -12, "demand": np.nan, "backorders": 12, "reserved": 3},
    "no_demand": {"on_hand": 5, "demand": 0, "safety_stock": 50},
    "surplus": {"on_hand": 5000, "safety_stock": 90},
    "forecast": {"forecast": 20},
    "late_receipt": {"safety_stock": 50},
    "short_receipt": {"demand": 25, "lead_time_days": 30, "safety_stock": 50},
    "timely_receipt": {},
    "overdue_receipt": {},
    "no_lead_time": {"lead_time_days": np.nan},
}


def to_timestamp(day):
    return pd.Timestamp(AS_OF) + pd.Timedelta(days=day)


def plan_by_item(dataset, **policy):
    return plan(dataset, PlanPolicy(**policy)).frame.set_index("item")


@pytest.fixture(scope="module")
def stated_dataset():
    """Items with 100 on hand, a demand of 10 a day and 14 days of lead time, unless overridden."""
    stock = pd.DataFrame({"item": list(STATED_ITEMS)})
    stock = stock.assign(on_hand=100, daily_demand=10, lead_time_days=14, unit_cost=10)
    lines = [
        ("late_receipt", -5, 170, None),
        ("short_receipt", -5, 20, None),
        ("timely_receipt", -5, 9, None),
        ("overdue_receipt", -300, -200, None),
        ("no_lead_time", -60, -40, -30),
    ]
    orders = pd.DataFrame(
        {
            "order_id": f"PO{index}",
            "item": item,
            "quantity": 600,
            "order_date": to_timestamp(ordered),
            "promised_date": to_timestamp(promised),
            "receipt_date": to_timestamp(received) if received else pd.NaT,
        }
        for index, (item, ordered, promised, received) in enumerate(lines)
    )
    dataset = read_dataset([stock, orders.astype("str")], as_of=AS_OF)
    positions = dataset.positions.copy()
    for item, overrides in STATED_ITEMS.items():
        for name, value in overrides.items():
            positions.loc[positions["item"] == item, name] = value
    return replace(dataset, positions=positions)


@pytest.fixture(scope="module")
def stated_plan(stated_dataset):
    return plan_by_item(stated_dataset)


@pytest.fixture(scope="module")
def sales_dataset():
    """Daily sales of 10 that end 20 days before the as-of date."""
    days_by_position = {
        ("steady", "North"): range(-300, -20),
        ("launched", "North"): range(-30, -20),
        ("dead", "North"): range(-300, -240),
        ("firm", "North"): range(-300, -20),
        ("shared", "North"): range(-300, -20),
        ("shared", "South"): range(-300, -20),
    }
    lines = [
        (*key, to_timestamp(day), 10) for key, days in days_by_position.items() for day in days
    ]
    lines += [("firm", "North", to_timestamp(2), 40), ("firm", "North", to_timestamp(16), 500)]
    sales = pd.DataFrame(lines, columns=["item", "location", "date", "quantity"])
    stock = pd.DataFrame(days_by_position.keys(), columns=["item", "location"])
    stock = stock.assign(on_hand=[0, 0, 0, 0, 0, 9000], lead_time_days=14)
    return read_dataset([sales.astype("str"), stock], as_of=AS_OF)


@pytest.mark.parametrize(
    ("item", "expected_order"),
    [
        ("safety", 60),
        ("safety_days", 110),
        ("below_point", 120),
        ("above_point", 0),
        ("packs", 75),
        ("minimum", 125),
        ("kilograms", 0.38),
        ("discontinued", 0),
        ("unknown_stock", 0),
        ("new", 12),
        ("negative", 15),
        ("no_demand", 0),
        ("late_receipt", 0),
        ("timely_receipt", 0),
        ("overdue_receipt", 0),
    ],
)
def test_order_quantity_follows_stated_rules(stated_plan, item, expected_order):
    assert stated_plan.loc[item, "order_quantity"] == expected_order


def test_money_uses_cost_for_orders_and_margin_for_shortage(stated_plan):
    plain, priced, no_cost = (stated_plan.loc[item] for item in ("plain", "priced", "no_cost"))
    assert priced["order_value"] == 10 * priced["order_quantity"]
    assert [plain["money_at_risk"], priced["money_at_risk"]] == pytest.approx([540, 2700], 0.001)
    assert 70 < no_cost["order_quantity"] == plain["order_quantity"] < priced["order_quantity"]
    assert no_cost[["order_value", "money_at_risk"]].isna().all()


def test_receipt_after_stockout_is_expedited(stated_plan):
    receipts = stated_plan.loc[["late_receipt", "overdue_receipt", "timely_receipt"]]
    assert receipts["stockout_date"].tolist() == [to_timestamp(day) for day in (10, 10, 70)]
    # 110 units are lacking in the 21 days until the cycle ends, and the safety stock is 50.
    assert receipts["expedite_quantity"].tolist() == [160, 40, 0]


def test_order_replaces_units_that_an_expedite_uses_up(stated_plan):
    # At 25 a day, 400 units bridge days 4 to 19, and all 700 are gone before the order arrives.
    actual = stated_plan.loc["short_receipt", ["expedite_quantity", "order_quantity"]]
    assert actual.tolist() == [400, 7 * 25 + 50]


def test_excess_is_stock_beyond_demand_and_safety_stock(stated_plan):
    excess = stated_plan.loc[["surplus", "no_demand", "plain"], "excess_quantity"]
    assert excess.tolist() == [5000 - 2010 - 90, 5, 0]


def test_unknown_stock_has_unknown_risk(stated_plan):
    assert stated_plan.loc["unknown_stock", ["stockout_probability", "stockout_date"]].isna().all()


def test_missing_lead_time_comes_from_policy_or_received_orders(stated_dataset, stated_plan):
    assert stated_plan.loc["no_lead_time", "lead_time_days"] == 30
    lead_times = plan_by_item(stated_dataset, lead_days=3)["lead_time_days"]
    assert lead_times[["no_lead_time", "plain"]].tolist() == [3, 14]


def test_undated_lines_arrive_by_order_date_or_in_half_a_lead_time(stated_dataset):
    orders = stated_dataset.purchase_orders
    orders = orders[(orders["status"] == "open") & (orders["item"] != "short_receipt")].assign(
        promised_date=to_timestamp(0) + pd.to_timedelta([None] * 3),
        order_date=[to_timestamp(-4), to_timestamp(-17), pd.NaT],
    )
    dataset = replace(stated_dataset, purchase_orders=orders)
    lead_times = resolve_plan_inputs(dataset, PlanPolicy())["lead_time_days"]
    assert schedule_receipts(dataset, lead_times)["day"].tolist() == [10, 3, 7]


@pytest.mark.parametrize(
    ("policy", "expected_sign"),
    [
        ({"shortage_cost": 100}, 1),
        ({"holding_rate": 3}, -1),
        ({"holding_cost": 1}, -1),
        ({"order_cost": 200}, 1),
        ({"service": 0.6}, -1),
        ({"review_days": 28}, 1),
    ],
)
def test_policy_moves_the_order(stated_dataset, stated_plan, policy, expected_sign):
    order = plan_by_item(stated_dataset, **policy).loc["plain", "order_quantity"]
    assert np.sign(order - stated_plan.loc["plain", "order_quantity"]) == expected_sign


def test_actions_do_not_depend_on_within_days_or_batches(sales_dataset, monkeypatch):
    expected = plan(sales_dataset).frame.filter(regex="quantity|safety")
    monkeypatch.setattr(planning_run, "_BATCH_SIZE", 1)
    frame = plan(sales_dataset, PlanPolicy(within_days=700)).frame
    pd.testing.assert_frame_equal(frame[expected.columns], expected)


def test_budget_buys_best_return_first(stated_dataset, stated_plan):
    frame = plan_by_item(stated_dataset, budget=500)
    assert frame["order_value"].sum() == frame.loc["priced", "order_value"] == 500
    assert frame.loc["no_cost", "order_quantity"] == stated_plan.loc["no_cost", "order_quantity"]
    pd.testing.assert_frame_equal(plan_by_item(stated_dataset, budget=1e9), stated_plan)


def test_demand_ignores_time_before_first_and_after_last_sale(sales_dataset):
    frame = plan_by_item(sales_dataset)
    assert frame.loc[["steady", "launched", "dead"], "daily_demand"].tolist() == [10, 10, 0]
    assert frame.loc["dead", "order_quantity"] == 0


@pytest.mark.parametrize("period", ["day", "week"])
def test_unknown_periods_do_not_lower_demand(sales_dataset, period):
    step = 1 if period == "day" else 7
    dates = [to_timestamp(day) for day in range(-280, 0, step)]
    quantities = np.where(np.arange(len(dates)) % 3 == 2, np.nan, 10.0 * step)
    sales = pd.DataFrame({"position": 0, "date": dates, "quantity": quantities})
    frame = plan(replace(sales_dataset, sales=sales, sales_period=period)).frame
    assert frame.loc[0, "daily_demand"] == pytest.approx(10)


def test_missing_weeks_are_unknown_only_in_a_source_that_lists_zeros(sales_dataset):
    dates = [to_timestamp(day) for day in range(-287, 0, 14)]
    sales = pd.DataFrame({"position": 0, "date": dates, "quantity": 70.0})
    for rows, expected_rate in (([sales], 5), ([sales, sales.assign(position=2, quantity=0)], 10)):
        dataset = replace(sales_dataset, sales=pd.concat(rows), sales_period="week")
        assert plan(dataset).frame.loc[0, "daily_demand"] == pytest.approx(expected_rate, rel=0.1)


def test_firm_demand_consumes_the_forecast_of_its_week(sales_dataset):
    firm = plan_by_item(sales_dataset).loc["firm"]
    assert firm["daily_demand"] * 28 == pytest.approx(70 + 70 + 500 + 70)
    assert firm["order_quantity"] == 540


def test_own_forecast_replaces_history_on_its_days(sales_dataset, stated_plan):
    position = sales_dataset.positions["item"].tolist().index("steady")
    forecasts = pd.DataFrame(
        {"position": [position], "date": to_timestamp(-3), "days": 10, "quantity": 300.0}
    )
    frame = plan_by_item(replace(sales_dataset, forecasts=forecasts))
    assert frame.loc["steady", "daily_demand"] * 28 == pytest.approx(7 * 30 + 21 * 10)
    assert stated_plan.loc["forecast", "daily_demand"] == 20


def test_transfer_replaces_the_order(sales_dataset):
    frame = plan_by_item(sales_dataset)
    shared = frame.loc["shared"]
    assert shared["transfer_quantity"].tolist() == [frame.loc["steady", "order_quantity"], 0]
    assert shared["order_quantity"].tolist() == [0, 0]


def test_summary_states_inferred_date_orders_and_defaults(sales_dataset):
    run = plan(replace(sales_dataset, is_as_of_inferred=True))
    headline = format_plan_headline(run)
    assert headline.startswith("As of 2027-01-04 (inferred")
    assert "4 of 6 item-locations" in headline
    assert headline.endswith("Order 3 item-locations now; transfer 1.")
    assumptions = " ".join(list_plan_assumptions(run))
    assert "25% of unit cost a year" in assumptions
    assert "only what is owed is ordered, for 1 item-location." in assumptions


def test_no_order_exceeds_lifetime_sales_on_real_orders(real_data_directory):
    paths = sorted((real_data_directory / "erp_example").iterdir())
    dataset = read_dataset(paths, as_of=date(2027, 1, 6))
    lifetime_sales = dataset.sales.groupby("position")["quantity"].sum()
    orders = plan(dataset).frame["order_quantity"]
    assert orders.any()
    assert (orders <= lifetime_sales.reindex(orders.index, fill_value=0)).all()
