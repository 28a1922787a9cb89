import io
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import scrm_core
from scrm_core import Plan, PlanSettings, Policy, ScrmError, forecast, read_table, replay, supply_of
from scrm_core.decisions.order_backtest import BASELINE_POLICY, PLAN_POLICY
from scrm_core.forecasting.sales_lines import suggest_choices
from scrm_core.reports.order_proposal import build_proposal_workbook
from tests.forecasting.test_forecast import demand_of, drifting


@pytest.fixture(scope="module")
def plan():
    demand_forecast = forecast(demand_of(drifting(400, 60, seed=3)), 4)
    return Plan(
        demand_forecast,
        supply_of(demand_forecast.demand.items, None),
        PlanSettings(on_hand=20),
        Policy(),
    )


@pytest.fixture(scope="module")
def constant_demand_plan():
    demand_forecast = forecast(demand_of(np.full((3, 30), 70.0)), 4)
    stock = pd.DataFrame(
        {
            "Part": ["i0", "I0", "I1", "I9"],
            "Vendor": ["=A/B", "=A/B", "Zed", "Zed"],
            "Stock": [100, 70, 2000, 5],
            "Lead time (weeks)": 2,
            "Unit price": 3.5,
            "Pack size": 25,
        }
    )
    return Plan(
        demand_forecast,
        supply_of(demand_forecast.demand.items, read_table(stock)),
        PlanSettings(),
        Policy(),
    )


def test_plan_matches_manual_calculation(constant_demand_plan):
    # With 10 units a day and 170 across two sites, the inventory position is 30 above the reorder
    # point, which is reached in three days.
    actual = constant_demand_plan.listing.get_detailed_rows(np.arange(3)).set_index("Id")
    columns = ["Days of cover", "Safety stock", "Reorder point", "Quantity", "Cost"]
    assert actual.loc["I0", columns].tolist() == pytest.approx([17, 0, 140, 250, 875], abs=1)
    assert actual.loc["I0", "Runs out"] - pd.Timestamp("2025-01-01") in pd.to_timedelta(
        [16, 17], "D"
    )
    assert actual.loc["I0", "Action"] == "Order 250 by Fri 3 Jan"
    assert actual.loc["I1", "Excess"] == pytest.approx(2000 - 140 - 900, abs=5)
    assert actual.loc["I2", "Action"] == "Accept"
    assert set(actual["XYZ class"]) == {"X"}
    assert "1 item could not be judged" in " ".join(constant_demand_plan.listing.notices)


def test_proposal_workbook_has_sheet_per_supplier(constant_demand_plan):
    delayed_plan = replace(constant_demand_plan, settings=PlanSettings(extra_lead_days=200))
    sheets = pd.read_excel(
        io.BytesIO(build_proposal_workbook(delayed_plan.listing)), None, engine="calamine"
    )
    supplier_sheets = [sheet for name, sheet in sheets.items() if name[0].isdigit()]
    assert sorted(sheet["Id"].item() for sheet in supplier_sheets) == ["I0", "I1"]
    assert sheets["All orders"]["Supplier"].tolist() == ["=A/B", "Zed"]


def test_supply_of_rejects_table_without_forecast_items():
    with pytest.raises(ScrmError, match="holds the forecast's items"):
        supply_of(["A"], read_table(pd.DataFrame({"sku": ["B", "C"], "stock": [4, 5]})))


@pytest.mark.parametrize(
    "overrides", [{"service": 0.99}, {"extra_lead_days": 14}, {"demand_factor": 1.3}]
)
def test_reorder_point_increases_with_service_level_lead_time_and_demand(plan, overrides):
    changed_plan = replace(plan, settings=replace(plan.settings, **overrides))
    before, after = (
        variant.listing.table["Reorder point"].sort_index() for variant in (plan, changed_plan)
    )
    assert after.sum() > 1.1 * before.sum()
    assert plan.stock_by_service.is_monotonic_increasing


def test_backtest_of_drifting_demand_saves_stock(plan):
    backtest = replay(plan)
    assert all(
        backtest.curves[name]["fill"].is_monotonic_increasing
        for name in (PLAN_POLICY, BASELINE_POLICY)
    )
    assert backtest.stock_saving > 0.05


def test_backtest_of_constant_demand_has_full_fill_rate(constant_demand_plan):
    assert all(
        curve["fill"].min() == pytest.approx(1)
        for curve in replay(constant_demand_plan).curves.values()
    )


def test_sales_demo_matches_stock_demo_totals():
    sales = scrm_core.demo_table("sales")
    stock = scrm_core.demo_table("stock").frame.set_index("sku")
    demand = scrm_core.build_demand(sales, suggest_choices(sales))
    last_quarter_sales = np.nansum(demand.values[:, -13:], axis=1)
    assert sales.simulated
    assert last_quarter_sales.tolist() == stock.loc[demand.items, "sales_3_months"].tolist()
