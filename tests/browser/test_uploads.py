"""Uploaded tables, valid and invalid, from the Data page through training to the results."""

import sqlite3
from contextlib import closing

import pandas as pd
import pytest
from playwright.sync_api import expect

from scrm_core.tables.demos.deliveries import simulate_deliveries
from tests.browser.dashboard import Dashboard
from tests.synthetic_data import make_synthetic_table


@pytest.fixture
def upload_frame(dashboard, placeholder_run, tmp_path):
    """Open the Data page, and return a function that uploads a frame as a named CSV file."""

    def write_and_upload(frame, name):
        frame.to_csv(tmp_path / name, index=False)
        dashboard.upload_files(tmp_path / name)

    dashboard.open_path("data")
    return write_and_upload


def train_default_model(dashboard):
    """Go from the Data page to Train, and wait for the default model."""
    dashboard.click("Choose models")
    dashboard.click("Train 1 model")
    dashboard.expect_text("Ready: 1 model")


@pytest.mark.usefixtures("stored_demo_run")
def test_training_continues_after_tab_closes_and_can_be_cancelled(browser, server, dashboard):
    with Dashboard(browser, server.port) as first_dashboard:
        first_dashboard.open_path("train")
        first_dashboard.click("cnn")
        first_dashboard.click("As published", "radio")
        first_dashboard.expect_text("It will take about")
        first_dashboard.click("boosting")
        first_dashboard.click("Train 1 model")
        first_dashboard.expect_text("Training models")

    dashboard.open_path("train")
    expect(dashboard.get_chart("Live loss")).to_be_visible()
    expect(dashboard.main.get_by_text("left.")).to_be_visible()
    dashboard.click("Cancel")
    dashboard.expect_text("Training was cancelled")
    dashboard.expect_text("Ready: 1 model")


def test_network_grid_trains_and_compares(dashboard, upload_frame):
    upload_frame(make_synthetic_table(800), "grid.csv")
    dashboard.expect_text("grid.csv has")
    dashboard.click("Choose models")
    dashboard.click("The shipment study")
    expect(dashboard.main.get_by_role("button", name="Train 30 models")).to_be_visible()
    dashboard.click("The default")
    dashboard.wait_until_idle()
    dashboard.main.get_by_text("Networks under other classifiers").click()
    for network, head in (("lstm", "softmax"), ("lstm", "knn"), ("gru", "svm")):
        row = dashboard.main.get_by_test_id("stHorizontalBlock").filter(
            has=dashboard.page.get_by_text(network, exact=True)
        )
        row.last.get_by_text(head, exact=True).click()
        expect(row.last.get_by_role("checkbox", name=head)).to_be_checked()
        dashboard.wait_until_idle()
    dashboard.main.get_by_text("Settings (the defaults").click()
    dashboard.main.get_by_role("spinbutton", name="Leaves per tree").fill("8")
    dashboard.page.keyboard.press("Enter")
    dashboard.click("Train 4 models")
    dashboard.expect_text("Ready: 4 models")
    expect(dashboard.get_cell("leaves per tree 8")).to_be_attached()
    dashboard.click("Compare the models")
    for chart_description in ("Heat map of the grid", "Radar of the grid", "Box plots of the grid"):
        expect(dashboard.get_chart(chart_description)).to_contain_text("knn")


def test_invalid_file_shows_cause_and_ambiguous_file_prompts(dashboard, upload_frame, tmp_path):
    (tmp_path / "scan.csv").write_bytes(b"%PDF-1.7\n\x00\x01")
    dashboard.upload_files(tmp_path / "scan.csv")
    dashboard.expect_text("PDF")
    dashboard.open_path("data")
    upload_frame(
        pd.DataFrame({"shipped": ["01/02/2024", "07/03/2024", "03/11/2024"], "n": [4, 5, 6]}),
        "d.csv",
    )
    dashboard.expect_text("01/02/2024 could be")
    dashboard.click("Day")
    dashboard.expect_text("d.csv has 3 rows")
    dashboard.expect_text("No column looks like an outcome")


def test_restored_leaking_feature_warns_on_every_page(dashboard, upload_frame):
    upload_frame(simulate_deliveries(2000), "deliveries.csv")
    dashboard.expect_text("Known only after the outcome")
    dashboard.main.get_by_test_id("stCheckbox").first.locator("label").click()
    expect(dashboard.main.get_by_role("checkbox").first).to_be_checked()
    train_default_model(dashboard)
    for page_title in ("Summary", "Worklist", "Order", "What-if", "Compare", "Drivers"):
        dashboard.navigate_to(page_title)
        dashboard.expect_text("so its scores will not hold on new rows")


def test_multiclass_target_works_on_every_page(dashboard, upload_frame):
    upload_frame(make_synthetic_table(class_count=3), "grades.csv")
    dashboard.expect_text("SCRM will predict outcome")
    train_default_model(dashboard)
    dashboard.navigate_to("Summary")
    dashboard.expect_text("rows where outcome is high")
    dashboard.select_option("Class to watch", "low")
    dashboard.expect_text("rows where outcome is low")
    dashboard.navigate_to("Drivers")
    dashboard.expect_text("pressure matters most (less raises the risk)")
    dashboard.navigate_to("Order")
    dashboard.expect_text("the chance that outcome is low")
    dashboard.navigate_to("Worklist")
    expect(dashboard.get_cell("Look into it")).to_be_attached()
    dashboard.navigate_to("What-if")
    dashboard.select_option("Columns to change", "pressure")
    dashboard.page.keyboard.press("Escape")
    dashboard.expect_text("Expected rows where outcome is low fall from")
    dashboard.navigate_to("Compare")
    for tab_name in (
        "All measures",
        "ROC and precision",
        "Calibration",
        "Radar",
        "Counts",
        "Confusion",
    ):
        dashboard.click(tab_name, "tab")
    expect(dashboard.get_chart("Confusion matrix of boosting")).to_contain_text("medium")


def test_target_filter_and_role_can_be_changed_and_reset(dashboard, upload_frame):
    upload_frame(make_synthetic_table(), "choices.csv")
    dashboard.expect_text("from 4 inputs")
    dashboard.select_option("Outcome", "route")
    dashboard.expect_text("SCRM will predict route")
    dashboard.select_option("Only rows where", "pressure > 0")
    dashboard.expect_text("Left out by the filter")
    dashboard.edit_cell("pressure", "Role", "excluded")
    dashboard.expect_text("from 3 inputs")
    dashboard.click("Back to the suggestions")
    dashboard.expect_text("SCRM will predict outcome from 4 inputs")


def test_query_joins_to_file_and_scoring_requires_all_features(dashboard, upload_frame, tmp_path):
    frame = make_synthetic_table().assign(sku=[f"A{index}" for index in range(1500)])
    upload_frame(frame[["sku", "pressure"]].iloc[10:], "pressures.csv")
    dashboard.expect_text("pressures.csv has")
    with closing(sqlite3.connect(tmp_path / "erp.db")) as database:
        frame.drop(columns="pressure").to_sql("items", database, index=False)
    dashboard.click("Query a database", "tab")
    dashboard.page.get_by_role("textbox", name="Connection").fill(
        f"sqlite:///{tmp_path / 'erp.db'}"
    )
    dashboard.page.get_by_role("textbox", name="Query").fill("SELECT * FROM items")
    dashboard.click("Read the result")
    dashboard.expect_text("1,500 rows and 5 columns")
    dashboard.click("Join or stack", "tab")
    dashboard.select_option("Other table", "pressures.csv")
    dashboard.click("Join its columns")
    dashboard.expect_text("1,500 rows and 6 columns")
    train_default_model(dashboard)
    dashboard.navigate_to("Summary")
    frame.drop(columns="route").to_csv(tmp_path / "lacking.csv", index=False)
    dashboard.upload_scoring_file(tmp_path / "lacking.csv")
    dashboard.expect_text("The file lacks route")
    dashboard.expect_text("Expect about")


def test_markup_in_user_data_is_escaped(dashboard, upload_frame):
    column_name, label = "![x](/seen.png) <b>:red[$a$]</b>", '<a href="/x">**north**</a>'
    frame = (
        make_synthetic_table()
        .rename(columns={"pressure": column_name})
        .replace({"route": {"north": label}})
    )
    upload_frame(frame, "__odd__.csv")
    dashboard.expect_text("__odd__.csv has")
    train_default_model(dashboard)
    for page_title in ("Summary", "Order", "Drivers"):
        dashboard.navigate_to(page_title)
        expect(dashboard.charts.last).to_be_visible()
        expect(dashboard.main.locator('img, .katex, a[href="/x"], svg a')).to_have_count(0)
    assert column_name in dashboard.main.get_by_role("heading").nth(1).inner_text().replace(
        "\u2060", ""
    )
    expect(dashboard.get_chart("SHAP importance")).to_contain_text(column_name)
    assert not [url for url in dashboard.request_urls if "seen.png" in url]
