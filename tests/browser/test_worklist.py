"""The worklist across weekly files, its exports, and the Summary page on a tablet."""

import pandas as pd
import pytest
from playwright.sync_api import expect

from scrm_core.tables.demos.stock import simulate_stock
from tests.conftest import wait_until


@pytest.mark.usefixtures("stored_demo_run")
def test_worklist_tracks_annotations_drift_and_outcomes_across_weeks(dashboard, tmp_path):
    labeled_frame = simulate_stock(3000, seed=0)
    weekly_frame = labeled_frame.drop(columns="backorder")
    weekly_frame.to_csv(tmp_path / "week 1.csv", index=False)
    weekly_frame.assign(lead_time_weeks=7 * weekly_frame["lead_time_weeks"]).to_csv(
        tmp_path / "week 2.csv"
    )
    labeled_frame[["sku", "site", "backorder"]].to_csv(tmp_path / "outcomes.csv", index=False)

    dashboard.open_path("worklist")
    dashboard.upload_scoring_file(tmp_path / "week 1.csv")
    expect(dashboard.sidebar.get_by_role("combobox", name="Rows")).to_have_value("week 1.csv")
    dashboard.click("Costs and savings", "tab")
    dashboard.main.get_by_role("spinbutton", name="I can chase").fill("12")
    dashboard.click("Apply")
    dashboard.expect_text("12 items to act on")
    expect(dashboard.get_chart("Profit curve")).to_be_visible()
    dashboard.click("Budget", "tab")
    expect(dashboard.get_chart("Loss against budget")).to_be_visible()
    dashboard.click("To do", "tab")
    first_item_id = pd.read_csv(dashboard.download_file("CSV"))["Id"][0]
    dashboard.edit_cell(first_item_id, "Status", "Done")
    dashboard.expect_text("11 items to act on")

    dashboard.upload_scoring_file(tmp_path / "week 2.csv")
    dashboard.expect_text("differ from those that the model learnt from, in lead_time_weeks")
    dashboard.expect_text(" new.")
    dashboard.search_for(first_item_id)
    expect(dashboard.get_cell("Done")).to_be_attached()
    dashboard.click("How the last list did", "tab")
    dashboard.expect_text("What happened: a file with")
    dashboard.main.locator("input[type=file]").last.set_input_files(tmp_path / "outcomes.csv")
    dashboard.expect_text("at high risk that were left alone")
    dashboard.navigate_to("Summary")
    dashboard.expect_text("Since week 1.csv")


@pytest.mark.usefixtures("placeholder_run")
def test_stock_without_history_gets_worklist(dashboard, tmp_path):
    simulate_stock(500).drop(columns="backorder").to_excel(tmp_path / "today.xlsx", index=False)
    dashboard.open_path("data")
    dashboard.upload_files(tmp_path / "today.xlsx")
    dashboard.expect_text("today.xlsx has")
    dashboard.click("List what to order")
    dashboard.expect_text("From stock arithmetic alone")
    exported_frame = pd.read_csv(dashboard.download_file("CSV"))
    assert exported_frame["Action"].str.match("Order|Expedite").all()
    assert exported_frame["Warning"].str.contains("arithmetic alone").all()


@pytest.mark.usefixtures("placeholder_run")
def test_history_and_current_file_yield_excel_worklist_in_two_clicks(dashboard, tmp_path):
    simulate_stock(3000, seed=2).to_csv(tmp_path / "last year.csv", index=False)
    weekly_frame = simulate_stock(800, seed=3).drop(columns="backorder")
    weekly_frame.assign(sku="NEW" + weekly_frame["sku"]).rename(columns=str.upper).to_csv(
        tmp_path / "now.csv"
    )
    dashboard.open_path("data")
    dashboard.upload_files(tmp_path / "last year.csv", tmp_path / "now.csv")
    dashboard.expect_text("They match last year.csv, without its outcome")
    dashboard.click("Find what is at risk in now.csv")
    dashboard.expect_text("to act on")
    exported_frame = pd.read_excel(dashboard.download_file("Excel"), engine="calamine")
    assert exported_frame["Id"].str.startswith("NEW").all()
    assert exported_frame["Action"][0].startswith(("Order", "Expedite"))

    dashboard.navigate_to("Data")
    dashboard.select_option("Table", "last year.csv")
    dashboard.expect_text("SCRM will predict backorder")
    dashboard.click("Find what is at risk in now.csv")
    dashboard.expect_text("to act on")
    dashboard.navigate_to("Workspace")
    expect(dashboard.main.get_by_text("scored by last year")).to_have_count(1)

    weekly_frame.to_csv(tmp_path / "next week.csv", index=False)
    dashboard.navigate_to("Data")
    dashboard.upload_files(tmp_path / "next week.csv")
    dashboard.expect_text("Find what is at risk in next week.csv, learning from last year.csv")


@pytest.mark.usefixtures("stored_demo_run")
def test_summary_headlines_fit_tablet_viewport(dashboard):
    dashboard.open_path()
    dashboard.select_option("Run", "Distributor stock")
    dashboard.expect_text("Simulated data")
    dashboard.page.set_viewport_size({"width": 820, "height": 1180})
    for text in ("at risk: expect", "To approve:", "How far to trust it:"):
        expect(dashboard.main.get_by_text(text)).to_be_in_viewport(ratio=1)
    wait_until(lambda: dashboard.get_chart("Likelihood and impact").bounding_box()["width"] > 450)
    assert (
        pd.read_csv(dashboard.download_file("Chart data"))["warning"]
        .str.startswith("Simulated")
        .all()
    )
