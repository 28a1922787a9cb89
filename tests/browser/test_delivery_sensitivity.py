"""The What-if page's controls for one delivery."""

import re

from playwright.sync_api import expect


def test_promise_slider_follows_shipping_mode(dashboard, workspace, deliveries_run):
    workspace.runs.add(deliveries_run, "deliveries")
    dashboard.open_path()
    dashboard.navigate_to("What-if")
    dashboard.click("Just one", "tab")
    slider = dashboard.main.get_by_role("slider").first
    expect(slider).to_be_attached()
    initial_text = slider.get_attribute("aria-valuetext")

    def read_risk_text(expected_promise):
        expect(slider).to_have_attribute("aria-valuetext", expected_promise)
        dashboard.expect_text("With these changes")
        return dashboard.main.get_by_text("With these changes").text_content()

    for mode, promised_days in (("Rail", 12), ("Road freight", 8)):
        dashboard.select_option("Shipping mode", mode)
        expect(slider).to_have_attribute("aria-valuetext", f"{promised_days} days")
        dashboard.wait_until_idle()
        slider.press("ArrowRight")
        dashboard.expect_text("worked out as days gained or lost")
        longer_text = read_risk_text(f"{promised_days + 1} days")
        slider.press("ArrowLeft")
        expect(dashboard.main.get_by_text(longer_text)).to_have_count(0)
        default_text = read_risk_text(f"{promised_days} days")
        longer_risk, default_risk = (
            float(re.search(r"to ([\d.]+)% risk", text)[1]) for text in (longer_text, default_text)
        )
        assert longer_risk < default_risk
    dashboard.click("Back to today's values")
    expect(slider).to_have_attribute("aria-valuetext", initial_text)
