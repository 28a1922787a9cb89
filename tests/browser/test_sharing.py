"""A password-protected workshop server with several visitors.

The tests share one server. Each signs in as new visitors, who get their own workspaces.
"""

import http.client
import os
import re
import sqlite3
import subprocess
import sys
from contextlib import ExitStack, closing
from functools import partial

import pytest
from playwright.sync_api import expect

from scrm_core.tables.demos.registry import DEMOS
from scrm_core.tables.demos.stock import simulate_stock
from scrm_core.ui.server.authentication import VISITOR_COOKIE, LoginRateLimiter
from scrm_core.workspace.workshop import Workshop
from tests.browser.dashboard import Dashboard
from tests.browser.servers import SCRM_EXECUTABLE, spawn_server
from tests.conftest import ROOT

PASSWORD = "grüne Paletten"
# The stock demo keeps its size, because the sales demo refers to its items.
DEMO_ROW_COUNTS = {"deliveries": 2000, "shipments": 2000, "suppliers": 1000}


def prepare_small_demos(workspace_directory):
    """Prepare a workshop whose demos have `DEMO_ROW_COUNTS` rows, to shorten their training."""
    with pytest.MonkeyPatch.context() as monkeypatch:
        for name, row_count in DEMO_ROW_COUNTS.items():
            title, simulate_table = DEMOS[name]
            monkeypatch.setitem(DEMOS, name, (title, partial(simulate_table, row_count)))
        Workshop(workspace_directory).prepare_demos()


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    """A workshop server with a password and one SQL connection, which must log no traceback."""
    directory = tmp_path_factory.mktemp("workshop")
    prepare_small_demos(directory / "home")
    with closing(sqlite3.connect(directory / "erp.db")) as database:
        simulate_stock(300).to_sql("stock", database, index=False)
    variables = {"SCRM_PASSWORD": PASSWORD, "SCRM_SQL_WAREHOUSE": f"sqlite:///{directory}/erp.db"}
    with spawn_server(
        directory / "home", directory / "log", "--workshop", **variables
    ) as running_server:
        yield running_server
    assert "Traceback" not in running_server.log_path.read_text()


@pytest.fixture
def open_as_visitor(browser, server):
    """A function that opens a path as a new, signed-in visitor, and returns the `Dashboard`."""
    dashboards = []
    with ExitStack() as exit_stack:

        def open_dashboard(path):
            dashboard = exit_stack.enter_context(Dashboard(browser, server.port))
            dashboards.append(dashboard)
            dashboard.open_path(path)
            dashboard.sign_in(PASSWORD)
            return dashboard

        yield open_dashboard
        for dashboard in dashboards:
            assert dashboard.get_external_urls() == []


def get_status(server, method, path, body=None, **headers):
    """Send a request, and return its HTTP status. Underscores in header names become hyphens."""
    http_headers = {name.replace("_", "-"): value for name, value in headers.items()}
    with closing(http.client.HTTPConnection("127.0.0.1", server.port)) as client:
        client.request(method, path, body, http_headers)
        return client.getresponse().status


@pytest.mark.parametrize(
    "command",
    [
        [SCRM_EXECUTABLE, "--no-browser", "--host", "127.0.0.2"],
        [sys.executable, "-m", "streamlit", "run", ROOT / "app.py", "--server.address=127.0.0.2"],
    ],
)
def test_server_without_password_rejects_non_loopback_host(command):
    """Only 127.0.0.1 counts as loopback, so this test never opens a port to the network."""
    environment = {name: value for name, value in os.environ.items() if name != "SCRM_PASSWORD"}
    result = subprocess.run(command, env=environment, capture_output=True, text=True, timeout=90)
    assert result.returncode == 1
    assert "Set the environment variable SCRM_PASSWORD" in result.stderr
    assert "Traceback" not in result.stderr


def test_requests_without_password_are_rejected(server):
    for path in ("/", "/summary", "/worklist", "/media/a.csv", "/_stcore/health", "/favicon.png"):
        assert get_status(server, "GET", path, Cookie="scrm_pass=in.abc.def") == 401
    assert get_status(server, "PUT", "/_stcore/upload_file/a/b", b"rows") == 401
    upgrade_headers = {
        "Upgrade": "websocket",
        "Connection": "Upgrade",
        "Sec_WebSocket_Version": "13",
    }
    assert (
        get_status(
            server, "GET", "/_stcore/stream", Sec_WebSocket_Key="A" * 22 + "==", **upgrade_headers
        )
        == 403
    )


def test_failed_logins_are_rate_limited_per_address(server):
    def submit_password(password, address):
        return get_status(
            server, "POST", "/", f"password={password}".encode(), X_Forwarded_For=address
        )

    assert [submit_password("guess", "192.0.2.7") for _ in range(11)] == [401] * 10 + [429]
    assert (submit_password(PASSWORD, "192.0.2.7"), submit_password(PASSWORD, "192.0.2.8")) == (
        429,
        303,
    )


def test_global_login_rate_limit_expires_after_one_minute():
    rate_limiter = LoginRateLimiter()
    for index in range(100):
        rate_limiter.record_failure(f"address {index}", now=0)
    assert [rate_limiter.is_blocked("another", now) for now in (59, 61)] == [True, False]


def test_visitors_share_demos_and_have_isolated_workspaces(open_as_visitor, tmp_path):
    simulate_stock(2000, seed=5).to_csv(tmp_path / "private.csv", index=False)
    first_visitor, second_visitor = open_as_visitor("worklist"), open_as_visitor("worklist")
    default_headline = second_visitor.main.get_by_text("items to act on").first.text_content()
    first_visitor.click("Costs and savings", "tab")
    first_visitor.main.get_by_role("spinbutton", name="I can chase").fill("7")
    first_visitor.click("Apply")
    first_visitor.expect_text("7 items to act on")
    first_visitor.navigate_to("Data")
    first_visitor.upload_files(tmp_path / "private.csv")
    first_visitor.expect_text("private.csv has")
    first_visitor.open_path("workspace")
    first_visitor.expect_text("4 runs and 6 tables")
    first_visitor.click("Delete")
    first_visitor.click("Delete for good")
    first_visitor.expect_text("3 runs and 6 tables")

    second_visitor.open_path("worklist")
    second_visitor.expect_text(default_headline)
    second_visitor.navigate_to("Order")
    second_visitor.expect_text("The two agree")
    second_visitor.navigate_to("Workspace")
    second_visitor.expect_text("4 runs and 5 tables")
    expect(second_visitor.page.get_by_text("private")).to_have_count(0)


def test_queued_study_runs_after_other_visitor_cancels(open_as_visitor):
    first_visitor, second_visitor = open_as_visitor("train"), open_as_visitor("studies")
    second_visitor.click("Sales forecasts", "tab")
    second_visitor.expect_text("What will sell next")
    first_visitor.click("The shipment study")
    first_visitor.click("Train 30 models")
    first_visitor.expect_text("You can leave this page")
    second_visitor.click("Run the study")
    second_visitor.expect_text("number 2 in line")
    first_visitor.click("Cancel")
    second_visitor.expect_text("Ours, leak-free")
    second_visitor.expect_text("It does not reproduce the published result")
    expect(second_visitor.charts).to_have_count(6)


def test_visitor_can_only_read_configured_databases(open_as_visitor, tmp_path):
    dashboard = open_as_visitor("data")
    dashboard.click("Query a database", "tab")
    expect(dashboard.main.get_by_role("combobox", name="Connection")).to_have_value("Warehouse")
    for query, expected_text in (
        (f"VACUUM INTO '{tmp_path}/copy.db'", "The query failed"),
        ("SELECT * FROM stock", "has 300 rows"),
    ):
        dashboard.main.get_by_role("textbox", name="Query").fill(query)
        dashboard.click("Read the result")
        dashboard.expect_text(expected_text)
    assert list(tmp_path.iterdir()) == []


def test_meaning_change_affects_only_that_visitors_orders(open_as_visitor):
    def read_order_summary(dashboard):
        dashboard.select_option("Table", "Distributor sales")
        dashboard.click("Orders", "tab")
        dashboard.expect_text("What service costs")
        return dashboard.main.get_by_text(re.compile(r"Order \d+ items")).text_content()

    first_visitor = open_as_visitor("data")
    first_visitor.select_option("Table", "Distributor stock")
    first_visitor.expect_text("Distributor stock (simulated) has")
    first_visitor.edit_cell("in_transit", "Meaning", "owed")
    expect(first_visitor.grid.locator("tr", has_text="in_transit")).to_contain_text("owed")
    first_visitor.navigate_to("Demand")
    # If the cache key omitted the choices, the second visitor would get the first one's result.
    assert read_order_summary(first_visitor) != read_order_summary(open_as_visitor("demand"))


def test_download_url_works_only_for_its_owner(open_as_visitor):
    first_visitor = open_as_visitor("worklist")
    with first_visitor.page.expect_download() as download:
        first_visitor.click("CSV")
    assert download.value.suggested_filename == "worklist.csv"
    owner_response = first_visitor.page.request.get(download.value.url)
    assert owner_response.body() == download.value.path().read_bytes()
    assert owner_response.headers["content-type"] == "text/csv; charset=utf-8"
    first_visitor.page.context.add_cookies(
        [{"name": VISITOR_COOKIE, "value": "another", "url": first_visitor.base_url}]
    )
    assert first_visitor.page.request.get(download.value.url).status == 404


def test_sign_out_revokes_cookie_and_disconnects_other_tabs(browser, server):
    with browser.new_context() as context:
        first_page, second_page = context.new_page(), context.new_page()
        first_page.goto(f"http://127.0.0.1:{server.port}/workspace")
        first_page.get_by_label("Password").fill(PASSWORD)
        first_page.get_by_role("button", name="Sign in").click()
        expect(first_page.get_by_text("are stored")).to_be_visible()
        with second_page.expect_websocket() as websocket:
            second_page.goto(first_page.url)
        expect(second_page.get_by_text("are stored")).to_be_visible()
        cookie_header = "; ".join(
            f"{cookie['name']}={cookie['value']}" for cookie in context.cookies()
        )
        assert get_status(server, "GET", "/", Cookie=cookie_header) == 200

        first_page.get_by_role("link", name="Sign out").click()
        first_page.get_by_role("button", name="Sign out").click()
        expect(first_page.get_by_label("Password")).to_be_visible()
        assert get_status(server, "GET", "/", Cookie=cookie_header) == 401
        assert [cookie for cookie in context.cookies() if cookie["name"].startswith("scrm")] == []
        with websocket.value.expect_event("close"):
            second_page.get_by_role("link", name="Worklist").click()
