import pandas as pd

from scrm_core import demo_table
from scrm_core.tables.demos.stock import simulate_stock


def test_simulate_stock_respects_seed():
    pd.testing.assert_frame_equal(simulate_stock(500, 3), simulate_stock(500, 3))
    assert not simulate_stock(500, 3).equals(simulate_stock(500, 4))


def test_stock_demo_has_realistic_distributions(stock_table):
    frame = stock_table.frame
    assert 0.005 < (frame["backorder"].dropna() == "Yes").mean() < 0.05
    assert frame["on_hand"].max() > 50 * frame["on_hand"].median()
    assert 0.02 < frame["lead_time_weeks"].isna().mean() < 0.1
    assert frame["sku"].is_unique
    assert (frame["past_due"] <= frame["in_transit"]).all()


def test_backorder_rate_is_higher_with_low_cover(stock_table):
    labeled_frame = stock_table.frame.dropna(subset="backorder")
    rate_by_low_cover = (
        (labeled_frame["backorder"] == "Yes")
        .groupby(labeled_frame["on_hand"] < labeled_frame["sales_1_month"])
        .mean()
    )
    assert rate_by_low_cover[True] > 10 * rate_by_low_cover[False]


def test_demo_table_is_flagged_as_simulated():
    for name in ("stock", "deliveries", "shipments"):
        table = demo_table(name, rows=300)
        assert table.simulated
        assert table.name.endswith("(simulated)")
