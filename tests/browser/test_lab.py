"""Both tabs of the Lab page, with their background jobs."""

import re

from playwright.sync_api import expect

import scrm_core
from tests.synthetic_data import make_synthetic_table


def test_lab_selects_features_and_compares_optimizers(dashboard, workspace):
    workspace.runs.add(scrm_core.train(make_synthetic_table(800), models=["forest"]), "synthetic")
    dashboard.open_path("lab")
    dashboard.click("Select inputs")
    dashboard.click("Cancel")
    dashboard.expect_text("The selection was cancelled")
    dashboard.click("Select inputs")
    dashboard.expect_text(re.compile("APSO keeps 2 of 4 inputs: pressure and route"))
    for chart_description in ("Six weights per input", "Forward steps"):
        expect(dashboard.get_chart(chart_description)).to_contain_text("pressure")
    dashboard.click("The seven classifiers", "tab")
    expect(dashboard.get_cell("lmt")).to_be_attached()
    dashboard.click("Each input", "tab")
    expect(dashboard.get_chart("Distribution by class")).to_be_visible()

    dashboard.click("Optimisers", "tab")
    dashboard.expect_text("The vote needs svm, mlp and knn trained first")
    dashboard.click("Train them")
    dashboard.expect_text("the exact optimum")
    dashboard.expect_text("On held-out rows")
    expect(dashboard.get_chart("Convergence")).to_contain_text("SFS-Guided WOA")
    expect(dashboard.main.get_by_role("button", name="Cancel")).to_have_count(0)
    for tab_name, chart_description in (
        ("Spread of the runs", "Histograms of the runs"),
        ("Tests", "QQ plot"),
    ):
        dashboard.click(tab_name, "tab")
        expect(dashboard.get_chart(chart_description)).to_be_visible()
    dashboard.click("Held-out rows", "tab")
    expect(dashboard.get_cell("equal weights")).to_be_attached()
    dashboard.navigate_to("Order")
    dashboard.select_option("Model", "vote-scdg")
    dashboard.expect_text("The two agree")

    dashboard.navigate_to("Lab")
    dashboard.click("Feature selection", "tab")
    dashboard.click("Train on the selected inputs")
    dashboard.expect_text("Expect about")
    assert workspace.runs.open(workspace.runs.list_entries()[0]).question.inputs == (
        "pressure",
        "route",
    )
