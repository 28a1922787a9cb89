import numpy as np
import pandas as pd

from scrm_core import Plan, PlanSettings, Policy, forecast, read_table, supply_of
from tests.forecasting.test_forecast import make_demand


def test_supply_of_applies_dataset_rules():
    stock = pd.DataFrame(
        {
            "Code": [123, 123, 124],
            "Lot": ["L1", "L2", "L3"],
            "Opening stock": 900,
            "Closing stock": [30, 20, 7],
            "Quarantined": [10, 0, 0],
            "Lead time": [14, 14, 5],
        }
    )
    frame = supply_of(["00124", "00123", "00125"], read_table(stock)).frame
    np.testing.assert_array_equal(frame["on hand"], [7, 40, np.nan])
    np.testing.assert_array_equal(frame["lead time"], [5, 14, np.nan])


def test_supply_of_accepts_table_without_stock():
    terms = pd.DataFrame({"Part": ["A", "B"], "Lead time (weeks)": [2, 3]})
    assert supply_of(["B", "A"], read_table(terms)).frame.to_dict("list") == {"lead time": [21, 14]}


def test_plan_orders_no_discontinued_item():
    demand_forecast = forecast(make_demand(np.full((2, 30), 70.0)), 4)
    stock = pd.DataFrame({"Part": ["I0", "I1"], "Stock": 5, "Status": ["Obsolete", "Active"]})
    supply = supply_of(demand_forecast.demand.items, read_table(stock))
    listing = Plan(demand_forecast, supply, PlanSettings(), Policy()).listing
    quantities = listing.get_detailed_rows(np.arange(2)).set_index("Id")["Quantity"]
    assert (quantities > 0).to_dict() == {"I0": False, "I1": True}
