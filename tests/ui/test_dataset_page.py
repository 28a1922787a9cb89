"""The Data and Workspace pages with planning datasets, through `AppTest`."""

import io
import re
import sqlite3
import threading
from contextlib import closing
from datetime import date, timedelta

import pandas as pd
import pytest
import streamlit as st
from streamlit.components.v2.component_manager import BidiComponentManager
from streamlit.testing.v1 import AppTest

from scrm_core.decisions.plan_policy import PlanPolicy
from scrm_core.erp.options import DatasetOptions
from scrm_core.erp.sources import Source, open_sources
from scrm_core.errors import WorkspaceError
from scrm_core.tables.demos.stock import simulate_stock
from scrm_core.ui.data.dataset import drafts, plan_tab, row_table
from scrm_core.ui.data.dataset.quality_tab import export_issues
from scrm_core.workspace import datasets
from scrm_core.workspace.quota import Quota
from scrm_core.workspace.workspace import Workspace
from tests.conftest import ROOT

STOCK = "SKU,On hand\nA1,5\nA2,900\n"
SALES = "SKU,Sales date,Quantity sold\n" + "".join(
    f"{item},{date.today() - timedelta(days=age)},10\n"
    for item in ("A1", "A2")
    for age in range(1, 15)
)
FLAT_STOCK = "SKU,On hand,Daily demand,Lead time,Unit cost,Shelf\nA1,5,10,2,4,70\nA2,900,1,3,6,80\n"


@pytest.fixture
def workspace(monkeypatch):
    # Each `AppTest` would scan every installed package for custom components.
    monkeypatch.setattr(
        BidiComponentManager, "discover_and_register_components", lambda *_, **__: None
    )
    yield Workspace()
    st.cache_resource.clear()


@pytest.fixture
def page(workspace):
    return open_page("data")


def open_page(name, **query_params):
    app = AppTest.from_file(ROOT / "pages" / f"{name}.py", default_timeout=60)
    app.query_params.update(query_params)
    return run_page(app)


def run_page(page, tab=None):
    if tab:
        page.session_state[drafts.TAB_KEY] = tab
    page.run()
    assert not page.exception
    return page


def drop_files(page, **contents):
    for name, content in contents.items():
        page.file_uploader[0].upload(f"{name}.csv", content.encode())
    run_page(page)


def unescape(text):
    return re.sub(r"\\(.)", r"\1", text).replace("\u2060", "")


def get_headline(page):
    return unescape(page.subheader[0].value)


def find_widget(widgets, label):
    return next(widget for widget in widgets if unescape(widget.label).startswith(label))


def click(page, label, tab=None):
    find_widget(page.button, label).click()
    run_page(page, tab)


def edit_mapping(page, header, **edits):
    editor = page.data_editor[0]
    row_index = editor.value["Column"].tolist().index(header)
    page.session_state[editor.key] = {
        "edited_rows": {row_index: edits},
        "added_rows": [],
        "deleted_rows": [],
    }
    run_page(page)


def get_values(workspace, field):
    entry = workspace.datasets.list_entries()[0]
    return workspace.datasets.open(entry).positions[field].tolist()


def count_versions(workspace):
    return {entry.name: entry.metadata["version"] for entry in workspace.datasets.list_entries()}


def test_sales_then_stock_become_one_dataset(page, workspace):
    drop_files(page, sales=SALES)
    assert get_headline(page).startswith("sales.csv has 28 rows")
    assert any("A plan also needs stock" in info.value for info in page.info)
    drop_files(page, stock=STOCK)
    assert get_headline(page).startswith("Planning data has 2 items")
    assert workspace.datasets.open(workspace.datasets.list_entries()[0]).sales.quantity.sum() == 280


def test_stock_is_kept_until_a_query_supplies_demand(page, workspace, tmp_path):
    drop_files(page, stock=STOCK)
    assert get_headline(page).startswith("A plan also needs demand")
    with closing(sqlite3.connect(tmp_path / "erp.db")) as database:
        pd.read_csv(io.StringIO(SALES)).to_sql("sales", database, index=False)
    page.text_input[0].set_value(f"sqlite:///{tmp_path / 'erp.db'}")
    page.text_area[0].set_value("SELECT * FROM sales")
    click(page, "Read the result")
    assert get_values(workspace, "on_hand") == [5, 900]
    assert workspace.tables.list_entries() == []


def test_training_and_scoring_files_stay_tables_and_can_be_planned(page, workspace):
    frame = simulate_stock(400)
    drop_files(page, history=frame.to_csv(index=False))
    assert "SCRM will predict backorder" in get_headline(page)
    drop_files(page, now=frame.drop(columns="backorder").to_csv(index=False))
    assert "They match history.csv" in get_headline(page)
    assert count_versions(workspace) == {}
    click(page, "Use it for planning")
    assert count_versions(workspace) == {"now.csv": 1}


def test_missing_columns_and_window_are_asked_in_turn(page, workspace):
    drop_files(page, flat="Zork,On hand,Demand\nA1,5,70\nA2,900,14\n")
    assert get_headline(page) == "Which column of flat.csv identifies the item?"
    find_widget(page.selectbox, "Item column").select_index(0)
    run_page(page)
    click(page, "Per week")
    assert get_values(workspace, "demand") == [10, 2]
    click(page, "Demand: week")
    assert "how long" in get_headline(page)
    click(page, "Discard the change")
    assert get_values(workspace, "demand") == [10, 2]


def test_missing_stock_column_can_be_assigned_beside_an_empty_file(page, workspace):
    drop_files(page, sales=SALES, counts="SKU,Zork\nA1,5\nA2,900\n", orders="PO number,SKU,Qty\n")
    assert get_headline(page).startswith("A plan also needs stock")
    find_widget(page.selectbox, "Or choose the column").select_index(0)
    run_page(page)
    issues = workspace.datasets.open(workspace.datasets.list_entries()[0]).issues
    assert issues["detail"].str.startswith("orders.csv").any()
    assert get_values(workspace, "on_hand") == [5, 900]


def test_workbook_asks_for_item_column_and_ignores_notes(page, workspace):
    content = io.BytesIO()
    with pd.ExcelWriter(content, engine="xlsxwriter") as writer:
        sheets = {
            "Notes": "Author,Remark\nAnn,Draft\n",
            # Ids that are small numbers do not identify the item column by themselves.
            "A": SALES.replace("\nA", "\n"),
            "B": STOCK.replace("\nA", "\n").replace("SKU", "Zork"),
        }
        for name, text in sheets.items():
            pd.read_csv(io.StringIO(text)).to_excel(writer, sheet_name=name, index=False)
    page.file_uploader[0].upload("book.xlsx", content.getvalue())
    run_page(page)
    assert get_headline(page) == "Which column of book.xlsx: B identifies the item?"
    find_widget(page.selectbox, "Item column").select_index(0)
    run_page(page)
    assert get_values(workspace, "on_hand") == [5, 900]


def test_missing_factor_is_asked_as_a_number(page, workspace):
    stock = (
        "SKU,On hand,Daily demand,Unit cost,Currency\nA1,5,1,4,USD\nA2,5,1,4,USD\nA3,5,1,4,EUR\n"
    )
    drop_files(page, stock=stock)
    click(page, "Use this number")
    assert count_versions(workspace) == {}
    page.number_input[0].set_value(1.5)
    click(page, "Use this number")
    assert get_values(workspace, "unit_cost") == [4, 4, 6]


def test_mapping_edits_apply_and_can_be_taken_back(page, workspace):
    drop_files(page, flat=FLAT_STOCK)
    edit_mapping(page, "Lead time", Unit="weeks")
    assert get_values(workspace, "lead_time_days") == [14, 21]
    edit_mapping(page, "Shelf", Field="On hand")
    assert get_values(workspace, "on_hand") == [70, 80]
    click(page, "Shelf in Stock: On hand")
    assert get_values(workspace, "on_hand") == [5, 900]
    assert count_versions(workspace) == {"flat.csv": 1}


def test_failing_changes_leave_the_dataset_unchanged(page, workspace):
    drop_files(page, flat=FLAT_STOCK)
    entry = workspace.datasets.list_entries()[0]
    versions = workspace.datasets.list_versions(entry)
    edit_mapping(page, "Lead time", Unit="furlongs")
    assert "furlongs" in page.error[0].value
    edit_mapping(page, "SKU", Unit="weeks")
    assert "takes a unit" in page.error[0].value
    find_widget(page.selectbox, "Read as").set_value("items")
    run_page(page)
    assert "Nothing was changed" in page.error[0].value
    assert find_widget(page.selectbox, "Read as").value == "stock"
    assert workspace.datasets.list_versions(entry) == versions


def test_drop_refreshes_only_related_files(page, workspace):
    drop_files(page, flat=FLAT_STOCK)
    drop_files(page, later=FLAT_STOCK.replace("900", "800"))
    assert (count_versions(workspace), get_values(workspace, "on_hand")) == (
        {"flat.csv": 2},
        [5, 800],
    )
    drop_files(page, other=FLAT_STOCK.replace("\nA", "\nB"))
    assert "Do they belong together?" in get_headline(page)
    click(page, "Start a new dataset")
    page.radio[0].set_value(False)
    drop_files(page, flat=FLAT_STOCK)
    assert count_versions(workspace) == {"flat.csv": 2, "other.csv": 1, "flat.csv-2": 1}
    drop_files(page, history=simulate_stock(400).to_csv(index=False))
    assert "SCRM will predict backorder" in get_headline(page)


def test_plan_lists_orders_first_and_stores_its_inputs(page, workspace):
    drop_files(page, flat=FLAT_STOCK.replace("A1,5,10,2,4", "A1,5,10,2,"))  # A1 has no cost.
    entry = workspace.datasets.list_entries()[0]
    run_page(page, "Plan")
    assert page.dataframe[0].value["Order quantity"].gt(0).tolist() == [True, False]
    click(page, "Policy", "Plan")
    find_widget(page.number_input, "Service level").set_value(120)
    click(page, "Apply", "Plan")
    assert "Nothing was changed" in page.error[0].value
    find_widget(page.number_input, "Service level").set_value(97.5)
    click(page, "Apply", "Plan")
    assert workspace.get_record_store(entry).plan_policy.load().service == 0.975
    page.date_input[0].set_value(date(2030, 1, 7))
    run_page(page, "Plan")
    page.multiselect[0].set_value(["SKU = A2"])
    run_page(page, "Plan")
    assert "1 item after your filter, as of 2030-01-07" in get_headline(page)


def test_cancelled_save_stores_nothing_and_keeps_the_files(workspace, monkeypatch, tmp_path):
    is_released, read_dataset = threading.Event(), datasets.read_dataset

    def read_when_released(*arguments, **keywords):
        assert is_released.wait(60)
        return read_dataset(*arguments, **keywords)

    monkeypatch.setattr(datasets, "read_dataset", read_when_released)
    page = open_page("data")
    with monkeypatch.context() as patch:
        # `AppTest` cannot click during a script run, so the wait ends the run instead.
        patch.setattr(drafts, "wait", lambda *arguments: st.stop())
        drop_files(page, flat=FLAT_STOCK)
    click(page, "Cancel")
    is_released.set()
    assert get_headline(page) == "These files have not been read yet."
    click(page, "Read the files")
    assert count_versions(workspace) == {"flat.csv": 1}


def test_draft_counts_unpacked_cells_against_the_quota(tmp_path):
    path = tmp_path / "stock.csv.gz"  # 0.8 MB of text, in a file of under 20 kB.
    pd.DataFrame({"SKU": "A" * 400, "On hand": range(2000)}).to_csv(path, index=False)
    draft, quota = drafts.Draft(), Quota(max_storage_megabytes=1)
    first_sheets, second_sheets = (
        open_sources([Source(path, name=name)], DatasetOptions())[0] for name in "ab"
    )
    draft.add_sheets(first_sheets, quota)
    with pytest.raises(WorkspaceError, match="1 MB"):
        draft.add_sheets(second_sheets, quota)
    assert [source.name for source in draft.sources] == ["a"]


def test_refresh_repairs_a_corrupt_version_and_undo_needs_confirmation(page, workspace):
    drop_files(page, flat=FLAT_STOCK)
    drop_files(page, wrong=FLAT_STOCK.replace("900", "800"))
    run_page(page, "History")
    click(page, "Undo the last refresh", "History")
    assert any("which added wrong.csv?" in unescape(text.value) for text in page.markdown)
    assert count_versions(workspace) == {"flat.csv": 2}
    click(page, "Delete version 2", "History")
    assert get_values(workspace, "on_hand") == [5, 900]
    assert "Undo the last refresh" not in [button.label for button in page.button]

    next(workspace.home.glob("entries/*/positions.parquet")).write_bytes(b"junk")
    st.cache_resource.clear()
    drop_files(page, later=FLAT_STOCK.replace("900", "700"))
    assert get_values(workspace, "on_hand") == [5, 700]


def test_unrelated_file_is_asked_about_until_it_is_removed(page, workspace):
    drop_files(page, flat=FLAT_STOCK)
    unrelated_stock = FLAT_STOCK.replace("\nA", "\nB")
    drop_files(page, other=unrelated_stock, later=FLAT_STOCK.replace("900", "800"))
    drop_files(page, other=unrelated_stock)
    assert "than other.csv. Do they belong together?" in get_headline(page)
    page.button("source 1 other.csv remove").click()
    run_page(page)
    assert get_values(workspace, "on_hand") == [5, 800]


def test_empty_order_export_refreshes_once_confirmed(page, workspace):
    header = "PO number,SKU,Open quantity,Due date\n"
    drop_files(page, flat=FLAT_STOCK, orders=f"{header}P1,A1,30,{date.today() + timedelta(3)}\n")
    assert get_values(workspace, "on_order") == [30, 0]
    drop_files(page, orders=header)
    click(page, "Add to Planning data")
    assert get_values(workspace, "on_order") == [0, 0]


def test_plan_tab_accepts_what_the_command_stored(workspace, monkeypatch):
    downloads = {}
    monkeypatch.setattr(
        plan_tab,
        "render_download_button",
        lambda label, build, *_: downloads.update({label: build}),
    )
    stock = pd.read_csv(io.StringIO(FLAT_STOCK)).assign(**{"On hand": [-5, 900]})
    entry = workspace.datasets.save("weekly", stock, as_of=date(1985, 1, 7))
    policy_note = workspace.get_record_store(entry).plan_policy
    policy_note.save(PlanPolicy(holding_cost=2))
    page = run_page(open_page("data"), "Plan")
    sheets = pd.read_excel(io.BytesIO(downloads["Excel"]()), sheet_name=None, engine="calamine")
    assert list(sheets) == ["Plan", "Mapping", "Data quality", "Issues", "About"]
    assert sheets["Plan"]["Daily demand"].tolist() == pytest.approx([10, 1])
    assert sheets["Issues"].set_index("Code").loc["negative_stock", "Item"] == "A1"
    click(page, "Policy", "Plan")
    find_widget(page.number_input, "Holding cost").set_value(40)
    click(page, "Apply", "Plan")
    assert policy_note.load() == PlanPolicy(holding_rate=0.4)


def test_quality_tab_bounds_rows_and_download_has_all(page, workspace, monkeypatch):
    monkeypatch.setattr(row_table, "MAX_ROW_COUNT", 2)
    drop_files(page, flat="SKU,On hand,Daily demand,Unit cost\n=A,-1,1,2\nB,-2,1,2\nC,-3,1,2\n")
    run_page(page, "Data quality")
    find_widget(page.selectbox, "Show the rows of").set_value("negative_stock")
    run_page(page, "Data quality")
    assert len(page.dataframe[1].value) == 2
    issues = workspace.datasets.open(workspace.datasets.list_entries()[0]).issues
    rows = pd.read_csv(io.BytesIO(export_issues(issues)))
    assert sorted(rows[rows["Issue"].str.startswith("Negative")]["Item"]) == ["'=A", "B", "C"]


def test_source_opens_as_one_table(page, workspace):
    drop_files(page, flat=FLAT_STOCK)
    click(page, "Use as a table")
    assert get_headline(page).startswith("flat.csv has 2 rows and 6 columns")
    page.sidebar.selectbox[0].set_value(workspace.datasets.list_entries()[0].id)
    run_page(page)
    click(page, "Use as a table")
    assert len(workspace.tables.list_entries()) == 1


def test_selection_survives_reload_and_workspace_manages_datasets(page, workspace, monkeypatch):
    monkeypatch.setattr(st, "page_link", lambda *arguments, **keywords: None)  # No navigation.
    drop_files(page, flat=FLAT_STOCK)
    workspace.datasets.save("newer", pd.read_csv(io.StringIO(FLAT_STOCK)))
    assert get_headline(open_page("data", **page.query_params)).startswith("flat.csv has")
    workspace_page = open_page("workspace")
    assert get_headline(workspace_page) == "2 datasets, 0 runs and 0 tables are stored."
    click(workspace_page, "Rename")
    workspace_page.text_input[0].set_value("renamed")
    click(workspace_page, "Save")
    assert count_versions(workspace) == {"flat.csv": 1, "renamed": 1}
    click(workspace_page, "Delete")
    click(workspace_page, "Delete for good")
    assert count_versions(workspace) == {"flat.csv": 1}
