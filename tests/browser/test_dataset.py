"""A planning dataset on the Data page, from its files to a refresh."""

from datetime import date, timedelta

import pandas as pd
import pytest
from playwright.sync_api import expect

from scrm_core.decisions.plan_policy import PlanPolicy
from scrm_core.decisions.planning_run import plan
from scrm_core.erp.loading import read_dataset
from scrm_core.erp.options import DatasetOptions

MARKUP_NAME = "__items__ $a$.csv"


@pytest.mark.usefixtures("placeholder_run")
def test_exports_become_a_planned_and_refreshed_dataset(dashboard, workspace, tmp_path):
    stock_path, items_path = tmp_path / "stock.csv", tmp_path / MARKUP_NAME
    stock_text = "SKU,Stock date,On hand\nA1,{0},{1}\nA2,{0},-4\n"
    stock_path.write_text(stock_text.format(date.today() - timedelta(days=7), 5))
    items_path.write_text("SKU,Demand,Lead time,Unit cost\nA1,70,10,4\nA2,14,5,6\n")
    dashboard.open_path("data")
    dashboard.upload_files(stock_path, items_path)
    dashboard.expect_text(f"{MARKUP_NAME}: Demand")
    dashboard.click("Per week")
    dashboard.expect_text("Planning data has 2 items")
    dashboard.expect_text(f"{MARKUP_NAME}, 2 rows")
    expect(dashboard.get_cell("per week")).to_be_attached()

    dashboard.click("Data quality", "tab")
    expect(dashboard.get_cell("Negative stock")).to_be_attached()

    policy = PlanPolicy(service=0.9, review_days=14)
    policy_note = workspace.get_record_store(workspace.datasets.list_entries()[0]).plan_policy
    policy_note.save(policy)
    dashboard.click("Plan", "tab")
    dashboard.expect_text("Order 2 items now")
    for _ in range(2):  # A reopened dialog must show, and keep, the stored values.
        dashboard.click("Policy")
        expect(dashboard.page.get_by_role("spinbutton", name="Days between")).to_have_value("14")
        dashboard.click("Apply")
        expect(dashboard.page.get_by_role("dialog")).to_have_count(0)
    dataset = read_dataset([stock_path, items_path], DatasetOptions(units={"Demand": "week"}))
    expected_numbers = plan(dataset, policy).frame.select_dtypes("number")
    rows = pd.read_csv(dashboard.download_file("CSV"))
    pd.testing.assert_frame_equal(rows[list(expected_numbers)], expected_numbers, check_dtype=False)

    stock_path.write_text(stock_text.format(date.today(), 5000))
    dashboard.upload_files(stock_path)
    dashboard.expect_text("Your answers")
    dashboard.click("History", "tab")
    expect(dashboard.get_chart("Total stock").locator(".point")).to_have_count(2)
    assert policy_note.load() == policy
