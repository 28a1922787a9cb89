"""Fixtures that give each browser test its own workspace, server and tab."""

import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

import scrm_core
from scrm_core.runs.creation import create_run
from scrm_core.workspace.demos import train_demo
from scrm_core.workspace.runs import compute_run_fingerprint
from tests.browser.dashboard import Dashboard, find_chromium, launch_chromium
from tests.browser.servers import fork_server
from tests.synthetic_data import make_synthetic_table


@pytest.fixture(scope="package")
def browser():
    """A headless Chromium. Skips the test if none is installed."""
    with sync_playwright() as playwright:
        if not find_chromium(playwright):
            pytest.skip("Chromium is not installed.")
        with launch_chromium(playwright) as chromium:
            yield chromium


@pytest.fixture
def workspace(tmp_path):
    """The server's workspace. It is empty, and the server first reads it when a page opens."""
    return scrm_core.Workspace(tmp_path / "home")


@pytest.fixture
def placeholder_run(workspace):
    """A stored run with no model, which stops the server from training the demo."""
    table = scrm_core.read_table(make_synthetic_table(200), name="placeholder")
    return workspace.runs.add(create_run(table, scrm_core.ask(table)))


@pytest.fixture
def stored_stock_run(workspace, stock_run):
    """The entry of `stock_run`, stored in `workspace` with its table."""
    table_entry = workspace.tables.add(stock_run.table)
    return workspace.runs.add(stock_run, origin=compute_run_fingerprint(stock_run, table_entry))


@pytest.fixture(scope="session")
def demo_template_directory(tmp_path_factory):
    """A workspace in the state after a first start. Tests copy it, and never modify it."""
    directory = tmp_path_factory.mktemp("demo")
    train_demo(scrm_core.Workspace(directory), "stock")
    return directory


@pytest.fixture
def stored_demo_run(workspace, demo_template_directory):
    """Fill `workspace` with the trained stock demo, replacing its catalog."""
    shutil.copytree(demo_template_directory, workspace.home, dirs_exist_ok=True)


@pytest.fixture
def server(workspace, tmp_path):
    """A new server on `workspace`, which must log no traceback."""
    with fork_server(workspace.home, tmp_path / "log") as running_server:
        yield running_server
    assert "Traceback" not in running_server.log_path.read_text()


@pytest.fixture
def dashboard(browser, server):
    """A tab on `server`, which must show no internal error and request no external URL."""
    with Dashboard(browser, server.port) as new_dashboard:
        yield new_dashboard
        internal_error = new_dashboard.page.get_by_text("Something went wrong")
        expect(internal_error).to_have_count(0, timeout=1000)
        assert new_dashboard.get_external_urls() == []
