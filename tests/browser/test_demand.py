"""The Demand page, from a sales history to an order proposal."""

import pandas as pd
import pytest
from playwright.sync_api import expect


@pytest.mark.usefixtures("placeholder_run")
def test_sales_workbook_yields_exported_order_proposal(real_data_directory, dashboard):
    dashboard.open_path("data")
    dashboard.upload_files(real_data_directory / "orders_and_stock.xlsx")
    dashboard.expect_text("33,919 rows")
    dashboard.click("Forecast its demand")
    dashboard.expect_text("Check what orders_and_stock.xlsx holds")
    dashboard.click("Make the forecast")
    dashboard.expect_text("over the next 8 weeks")
    dashboard.click("Orders", "tab")
    dashboard.expect_text("Current Stock Quantity as on hand")
    orders = pd.read_excel(dashboard.download_file("Order proposal"), engine="calamine")
    assert (orders["Quantity"] > 0).all()
    dashboard.expect_text(f"Order {len(orders)} items for")
    dashboard.navigate_to("Summary")
    dashboard.expect_text(f"From the forecast of orders_and_stock.xlsx: Order {len(orders)} items")


@pytest.mark.usefixtures("stored_demo_run")
def test_simulated_sales_render_every_forecast_tab(dashboard):
    dashboard.open_path("demand")
    dashboard.select_option("Table", "Distributor stock")
    dashboard.click("Try it on simulated sales")
    dashboard.expect_text("Check what Distributor sales")
    dashboard.click("Make the forecast")
    for tab_name, chart_description in (
        ("Orders", "Stock against service"),
        ("Replay", "Replay"),
        ("Accuracy", "QQ plot"),
        ("The published models", "Convergence"),
    ):
        dashboard.click(tab_name, "tab")
        expect(dashboard.get_chart(chart_description)).to_be_visible()
    dashboard.expect_text("Simulated data")
