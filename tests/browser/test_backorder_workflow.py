"""End-to-end workflows on the public backorder and delivery files."""

import re

import pandas as pd
import pytest
from playwright.sync_api import expect

CHART_BY_COMPARE_TAB = {
    "Confusion": "Confusion matrix of logistic",
    "ROC and precision": "Precision-recall curves",
    "Calibration": "Calibration curves",
    "Radar and bars": "Radar of measures",
    "Counts": "FP by model",
    "Box plots": "Box plots",
    "Training": "Training curve of boosting",
}


pytestmark = pytest.mark.usefixtures("placeholder_run")


def upload_and_train_backorders(dashboard, real_data_directory):
    """Upload the backorder training file, check its profile, and train two models."""
    dashboard.open_path("data")
    dashboard.upload_files(real_data_directory / "backorder_train.csv.gz")
    dashboard.expect_text(
        "209,715 rows and 23 columns. SCRM will predict went_on_backorder from 21 inputs."
    )
    dashboard.expect_text("Yes: 1,780")
    dashboard.click("Correlated pairs", "tab")
    dashboard.expect_text(re.compile(r"[1-9]\d* pairs of columns with a correlation above 0.8"))

    dashboard.click("Choose models")
    dashboard.click("logistic")
    dashboard.click("Train 2 models")
    dashboard.expect_text("Ready: 2 models")


def check_backorder_comparison(dashboard):
    """Go from the Train page to Compare, and check its charts and its threshold slider."""
    dashboard.click("Compare the models")
    dashboard.expect_text(re.compile(r"boosting wins with a PR AUC of 0\.2\d\d"))
    for tab_name, chart_description in CHART_BY_COMPARE_TAB.items():
        dashboard.click(tab_name, "tab")
        expect(dashboard.get_chart(chart_description)).to_be_visible()
    dashboard.click("Confusion", "tab")
    confusion_matrix = dashboard.get_chart("Confusion matrix of boosting")
    expect(confusion_matrix).to_contain_text("right")
    initial_text = confusion_matrix.text_content()
    dashboard.main.get_by_role("slider").press("ArrowRight")
    expect(confusion_matrix).not_to_have_text(initial_text)


def check_backorder_explanations(dashboard, real_data_directory):
    """Check the drivers, score the backorder test file, and explain one of its items."""
    dashboard.navigate_to("Drivers")
    dashboard.expect_text("national_inv matters most (less raises the risk)")
    dashboard.select_option("Look closer at", "lead_time")
    expect(dashboard.get_chart("SHAP dependence")).to_contain_text("missing")

    dashboard.navigate_to("Summary")
    dashboard.upload_scoring_file(real_data_directory / "backorder_test.csv.gz")
    dashboard.expect_text("backorders among 121,038 items")
    predictions = pd.read_csv(dashboard.download_file("All risks"))
    event_count = (predictions["went_on_backorder"] == "Yes").sum()
    assert predictions["risk"].sum() == pytest.approx(event_count, rel=0.25)

    item = predictions.sort_values("risk").iloc[-40]
    dashboard.navigate_to("Order")
    dashboard.search_for(str(item["sku"]))
    dashboard.expect_text(
        f"sku {item['sku']} is at high risk, {item['risk']:.0%}: {item['national_inv']} on hand"
    )
    expect(dashboard.get_chart("SHAP waterfall")).to_contain_text(
        f"national_inv = {item['national_inv']}"
    )
    expect(dashboard.get_chart("LIME weights")).to_contain_text("national_inv")
    dashboard.expect_text(re.compile(r"The two agree on \d of \d main reason"))


def check_planner_workflow(dashboard, action, preset, expected_verdict):
    """Open an item that needs `action`, save the scenario `preset`, and export the worklist."""
    expect(dashboard.get_cell(action)).to_be_attached()
    dashboard.grid.click(position={"x": 28, "y": 60})
    dashboard.expect_text(re.compile(f"{action} .* takes the risk to"))
    dashboard.click("Try changes")
    expect(dashboard.get_chart("Response curves")).to_be_visible()
    dashboard.main.get_by_role("slider").first.press("ArrowRight")
    dashboard.expect_text("With these changes")

    dashboard.click("The portfolio", "tab")
    dashboard.click(preset, "radio")
    dashboard.expect_text(expected_verdict)
    dashboard.main.get_by_role("textbox", name="Name").fill("Bad month")
    dashboard.click("Save this scenario")
    expect(dashboard.get_chart("Saved scenarios")).to_contain_text("Bad month")

    dashboard.navigate_to("Worklist")
    exported_frame = pd.read_excel(dashboard.download_file("Excel"), engine="calamine")
    assert exported_frame["Band"].iloc[0] == "high"
    assert exported_frame["Action"].str.startswith(action).any()
    assert exported_frame["Why"].head(100).notna().all()


def check_summary_and_report(dashboard, headline, reliability_text):
    """Check that the Summary page and its HTML report, opened offline, show both texts."""
    dashboard.navigate_to("Summary")
    dashboard.expect_text(headline)
    dashboard.expect_text(reliability_text)
    report_path = dashboard.download_file("Report")
    report_page = dashboard.page.context.browser.new_page(offline=True)
    report_page.goto(report_path.rename(report_path.with_suffix(".html")).as_uri())
    for text in (headline, reliability_text, "Bad month", "Likelihood and impact"):
        expect(report_page.get_by_text(text).first).to_be_visible()
    report_page.close()


def test_backorder_workflow_from_upload_to_report(real_data_directory, dashboard):
    upload_and_train_backorders(dashboard, real_data_directory)
    check_backorder_comparison(dashboard)
    check_backorder_explanations(dashboard, real_data_directory)
    # A new session defaults to the newest run and its newest file.
    dashboard.open_path("worklist")
    dashboard.expect_text("items to act on, with")
    check_planner_workflow(dashboard, "Expedite", "Supplier delay", "Expected backorders rise from")
    check_summary_and_report(
        dashboard, "units at risk: expect about", "turned out to be backorders"
    )


def test_late_delivery_workflow_from_upload_to_report(real_data_directory, dashboard, tmp_path):
    orders = pd.read_csv(real_data_directory / "dataco_orders.csv.gz", encoding="cp1252")
    orders = orders[orders["Order Id"] % 3 == 0]  # A third of the orders is enough to train on.
    order_dates = pd.to_datetime(orders["order date (DateOrders)"], format="%m/%d/%Y %H:%M")
    is_recent = order_dates >= order_dates.quantile(0.98)
    orders[~is_recent].to_parquet(tmp_path / "history.parquet")
    outcome_columns = [
        "Late_delivery_risk",
        "Days for shipping (real)",
        "Delivery Status",
        "Order Status",
    ]
    orders[is_recent].drop(columns=outcome_columns).to_csv(tmp_path / "this week.csv", index=False)

    dashboard.open_path("data")
    dashboard.upload_files(tmp_path / "history.parquet")
    dashboard.expect_text("SCRM will predict Late_delivery_risk")
    dashboard.click("Choose models")
    dashboard.click("Train 1 model")
    dashboard.expect_text("Ready: 1 model")
    dashboard.navigate_to("Worklist")
    dashboard.upload_files(tmp_path / "this week.csv")
    expect(dashboard.sidebar.get_by_role("combobox", name="Rows")).to_have_value("this week.csv")
    dashboard.expect_text("order lines to act on, with")
    check_planner_workflow(
        dashboard, "Ship by", "Another shipping mode", "Expected late deliveries fall from"
    )
    check_summary_and_report(
        dashboard, f"among {is_recent.sum():,} order lines", "turned out to be late deliveries"
    )
    dashboard.navigate_to("Drivers")
    dashboard.main.get_by_text("What raises and lowers it").click()
    expect(dashboard.get_cell("Move orders from First Class to Standard Class")).to_be_attached()
