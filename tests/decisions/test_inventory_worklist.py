from datetime import date

import pandas as pd
import pytest

import scrm_core
from scrm_core import Choices, Meaning, Policy
from scrm_core.decisions.inventory_worklist import build_stock_action_list

MONDAY = date(2024, 1, 1)
STOCK = pd.DataFrame(
    {
        "SKU": ["A-1", "B-2", "C-3", "D-4", "E-5"],
        "Status": ["Active", "Active", "Active", "Discontinued", "Active"],
        "Opening stock": 900,
        "Closing stock": [20, 170, 900, 0, 10],
        "On order": [0, 0, 0, 0, 500],
        "Weekly demand": 70,
        "Safety stock": 50,
        "Lead time": 14,
        "Unit cost": [2.5, 1, 1, 1, 1],
    }
)


def list_actions(choices, policy):
    action_list = build_stock_action_list(scrm_core.read_table(STOCK), choices, policy, MONDAY)
    return action_list.get_detailed_rows(action_list.filter_rows({})).set_index("id")


def test_stock_action_list_matches_manual_calculation():
    actual = list_actions(Choices(), Policy(pack=25))
    expected_bands = {"A-1": "high", "E-5": "high", "B-2": "medium", "C-3": "low", "D-4": "low"}
    assert actual["band"].to_dict() == expected_bands
    # An order arrives on day 14, and must cover 70 units and the safety stock of 50. By then A-1
    # has none left, and B-2 has 30. Both orders are rounded up to packs of 25.
    assert actual.loc["A-1", ["action", "cost"]].tolist() == ["Order 125 by Mon 1 Jan", 312.5]
    assert actual.loc["B-2", "quantity"] == 100
    # Over 28 days A-1 lacks 260 units, at a margin of 30% of its cost.
    assert actual.loc["A-1", "at_risk"] == pytest.approx(260 * 0.75, rel=0.01)
    assert actual.loc["E-5", "action"].startswith("Expedite")
    assert actual["quantity"][["C-3", "D-4", "E-5"]].isna().all()


def test_stock_action_list_uses_stated_unit():
    choices = Choices(meanings={"Lead time": Meaning("lead time", "weeks")})
    assert "98-day lead time" in list_actions(choices, Policy()).loc["C-3", "reason"]


def test_stock_action_list_has_quantities_of_plan():
    expected = scrm_core.plan(scrm_core.read_dataset(STOCK, today=MONDAY)).frame.set_index("item")
    actual = list_actions(Choices(), Policy())["quantity"].fillna(0)
    assert actual.to_dict() == expected["order_quantity"].to_dict()


def test_stock_action_list_numbers_rows_without_ids():
    table = scrm_core.read_table(STOCK.drop(columns="SKU"))
    action_list = build_stock_action_list(table, Choices(), Policy(), MONDAY)
    assert action_list.get_detailed_rows(action_list.filter_rows({}))["id"].iloc[0] == "row 1"
