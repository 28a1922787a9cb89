"""Server start-up, deep links and stored work."""

import http.client
import re

import psutil
import pytest
from playwright.sync_api import expect

from tests.browser.dashboard import Dashboard
from tests.browser.servers import spawn_server

EXPECTED_TEXT_BY_PATH = {
    "summary": "expect about",
    "worklist": "to act on",
    "what-if": "Expected backorders rise",
    "order": "The two agree",
    "data": "SCRM will predict backorder",
    "train": "Ready: 2 models",
    "compare": "wins with",
    "drivers": "matters most",
    "demand": "A forecast needs sales over time",
    "lab": "Find the few inputs",
    "studies": "Will this shipment be exported",
    "workspace": "1 run and 1 table are stored",
}


def test_first_start_shows_summary_of_labeled_demo(browser, tmp_path):
    with (
        spawn_server(tmp_path / "home", tmp_path / "log") as server,
        Dashboard(browser, server.port) as dashboard,
    ):
        dashboard.open_path()
        dashboard.expect_text("backorders among")
        dashboard.expect_text("Simulated data")
        expect(dashboard.charts).to_have_count(3)
        dashboard.wait_until_idle()
        dashboard.grid.scroll_into_view_if_needed()
        item_title = dashboard.grid.locator("tbody tr").nth(2).locator("td").first.text_content()
        dashboard.grid.click(position={"x": 60, "y": 120})
        expect(dashboard.page.get_by_role("combobox", name="Top of the worklist")).to_have_value(
            re.compile(rf"^\d+\. {re.escape(item_title)}: ")
        )
        dashboard.expect_text("on hand")
        expect(dashboard.page.get_by_text("Something went wrong")).to_have_count(0)
        assert dashboard.get_external_urls() == []
    assert "Traceback" not in server.log_path.read_text()


def test_server_listens_on_loopback_and_rejects_unknown_host_header(server):
    addresses = {
        connection.laddr.ip
        for connection in server.process.net_connections()
        if connection.status == psutil.CONN_LISTEN
    }
    assert addresses == {"127.0.0.1"}
    for host, expected_status in (("localhost", 200), ("rebound.example", 400)):
        client = http.client.HTTPConnection("127.0.0.1", server.port)
        client.request("GET", "/", headers={"Host": f"{host}:{server.port}"})
        assert client.getresponse().status == expected_status
        client.close()


@pytest.mark.usefixtures("stored_stock_run")
@pytest.mark.parametrize("path", EXPECTED_TEXT_BY_PATH)
def test_deep_link_opens_page_on_new_server(dashboard, path):
    dashboard.open_path(path)
    dashboard.expect_text(EXPECTED_TEXT_BY_PATH[path])
    expect(dashboard.sidebar.get_by_text("Decide")).to_be_visible()
    expect(dashboard.page.get_by_role("dialog")).to_have_count(0)


@pytest.mark.usefixtures("stored_stock_run")
def test_deep_link_opens_page_before_libraries_are_imported(browser, workspace, tmp_path):
    """The Order page needs shap, lime and a model, which a forked server has already imported."""
    with (
        spawn_server(workspace.home, tmp_path / "log") as server,
        Dashboard(browser, server.port) as dashboard,
    ):
        dashboard.open_path("order")
        dashboard.expect_text(EXPECTED_TEXT_BY_PATH["order"])


def test_stored_run_can_be_deleted_renamed_and_reopened(dashboard, workspace, stock_run):
    for name in ("old", "new"):
        workspace.runs.add(stock_run, name)
    dashboard.open_path("workspace")
    dashboard.click("Delete")
    dashboard.click("Delete for good")
    dashboard.expect_text("1 run and")
    dashboard.click("Rename")
    dashboard.page.get_by_role("textbox", name="New name").fill("March")
    dashboard.click("Save")
    dashboard.expect_text("March")
    dashboard.click("Open")
    dashboard.expect_text("expect about")
    assert [entry.name for entry in workspace.runs.list_entries()] == ["March"]
