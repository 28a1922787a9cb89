"""Stored choices under invalid and concurrent edits, upload memory, and catalog recovery."""

import pytest
from playwright.sync_api import expect

import scrm_core
from scrm_core import Choices, Meaning
from tests.browser.dashboard import Dashboard
from tests.conftest import wait_until
from tests.synthetic_data import make_synthetic_table

pytestmark = pytest.mark.usefixtures("placeholder_run")


def add_table(workspace, name, choices=None):
    """Store a synthetic table as `name` with `choices`, and return its entry."""
    return workspace.tables.add(
        scrm_core.read_table(make_synthetic_table(), name=name), choices=choices
    )


def test_invalid_choice_is_rejected_and_stored_one_is_ignored(dashboard, workspace):
    stored_choices = Choices(meanings={"route": Meaning("on hand")})
    entry = add_table(workspace, "locked", stored_choices)
    dashboard.open_path("data")
    dashboard.select_option("Table", "locked")
    dashboard.expect_text("SCRM will predict outcome from 4 inputs")
    dashboard.expect_text("route is read as a category column, so it cannot mean on hand")
    dashboard.edit_cell("route", "Role", "time")
    dashboard.expect_text("so it cannot be the time. Nothing was changed")
    assert workspace.tables.get_stored_choices(workspace.tables.find(entry.id)) == stored_choices


def test_choices_from_two_tabs_are_merged(browser, server, dashboard, workspace):
    entry = add_table(workspace, "two tabs")
    with Dashboard(browser, server.port) as stale_dashboard:
        for open_dashboard in (dashboard, stale_dashboard):
            open_dashboard.open_path("data")
            open_dashboard.expect_text("two tabs has")
        dashboard.select_option("Only rows where", "pressure > 0")
        dashboard.expect_text("Left out by the filter")
        stale_dashboard.select_option("Outcome", "route")
        stale_dashboard.expect_text("SCRM will predict route")
    assert workspace.tables.get_choices(workspace.tables.find(entry.id)) == Choices(
        "route", where=("pressure > 0",)
    )


def test_upload_is_freed_when_stored_or_abandoned(dashboard, tmp_path):
    def is_upload_in_memory():
        response = dashboard.page.request.get(f"{dashboard.base_url}/_stcore/metrics")
        return "UploadedFileManager" in response.text()

    (tmp_path / "scan.csv").write_bytes(b"%PDF-1.7")
    make_synthetic_table().to_csv(tmp_path / "freed.csv", index=False)
    dashboard.open_path("data")
    dashboard.upload_files(tmp_path / "scan.csv")
    dashboard.expect_text("is a PDF")
    assert is_upload_in_memory()
    dashboard.navigate_to("Workspace")
    wait_until(lambda: not is_upload_in_memory())
    dashboard.navigate_to("Data")
    dashboard.upload_files(tmp_path / "freed.csv")
    dashboard.expect_text("freed.csv has")
    assert not is_upload_in_memory()


def test_restored_catalog_shows_notice(dashboard, workspace):
    add_table(workspace, "survivor")
    (workspace.home / "catalog.sqlite").write_bytes(b"")
    dashboard.open_path("workspace")
    dashboard.expect_text("was restored today from its backup")
    expect(dashboard.main.get_by_text("survivor")).to_be_visible()
