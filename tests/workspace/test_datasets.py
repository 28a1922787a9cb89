"""Stored datasets: versions, refreshes, sources and records."""

import dataclasses
import sqlite3
from contextlib import closing
from datetime import date, timedelta

import pandas as pd
import pytest

import scrm_core
from scrm_core import (
    AmbiguousError,
    DatasetOptions,
    PlanPolicy,
    ReadError,
    ReadOptions,
    Source,
    Workspace,
    WorkspaceError,
    read_dataset,
)
from scrm_core.decisions.scenarios import Scenario
from scrm_core.workspace import datasets as datasets_module
from scrm_core.workspace.catalog import clone_workspace
from scrm_core.workspace.dependents import describe_dependents
from scrm_core.workspace.quota import Quota
from tests.workspace.forking import requires_fork, start_process, wait_for_exit

WEEK_1, WEEK_2, WEEK_3 = date(2026, 3, 2), date(2026, 3, 9), date(2026, 3, 16)


@pytest.fixture
def workspace():
    return Workspace()


@pytest.fixture
def write_file(tmp_path):
    def write_text(name, text):
        (tmp_path / name).write_text(text)
        return tmp_path / name

    return write_text


def build_stock(on_hand, **columns):
    """Return a flat stock file of one item, which is a whole dataset."""
    return pd.DataFrame({"SKU": ["007"], "On hand": [on_hand], "Weekly demand": [70], **columns})


def format_sales(end_date, quantity):
    """Return a CSV with `quantity` sold on each of the seven days before `end_date`."""
    lines = [f"007,{end_date - timedelta(days)},{quantity}\n" for days in range(7, 0, -1)]
    return "".join(["SKU,Date,Quantity\n", *lines])


def list_history(workspace, entry):
    history = workspace.datasets.load_stock_history(entry)
    return list(zip(history["date"].dt.date, history["on_hand"], strict=True))


def list_entry_files(workspace):
    return sorted(workspace.home.glob("entries/**/*"))


def test_open_returns_every_field_without_reading_a_source(workspace, write_file, monkeypatch):
    sources = [
        write_file("sales.csv", format_sales(WEEK_1, 10)),
        scrm_core.read_table(pd.DataFrame({"SKU": ["007"], "Unit cost": ["€2.50"]}), name="items"),
        pd.DataFrame({"SKU": ["007", "008"], "Warehouse": "North", "On hand": [40, -2]}),
        pd.DataFrame({"PO number": [], "SKU": [], "Quantity": []}),
    ]
    expected = read_dataset(sources, as_of=WEEK_1)
    entry = workspace.datasets.save("weekly", sources, as_of=WEEK_1)
    monkeypatch.setattr(datasets_module, "read_dataset", None)
    actual = Workspace().datasets.open(entry)
    assert actual.positions["item"].tolist() == ["007", "008"]
    assert (actual.currency, actual.positions["unit_cost"][0]) == ("EUR", 2.5)
    for field in dataclasses.fields(expected):
        actual_value, expected_value = getattr(actual, field.name), getattr(expected, field.name)
        if isinstance(expected_value, pd.DataFrame):
            pd.testing.assert_frame_equal(actual_value, expected_value)
        else:
            assert actual_value == expected_value


def test_refresh_keeps_options_records_sales_and_earlier_versions(workspace, write_file):
    datasets, options = workspace.datasets, DatasetOptions(meanings={"Xq": "on_hand"})
    first_sources = [
        write_file("stock.csv", "SKU,Xq\n007,100\n"),
        write_file("sales.csv", format_sales(WEEK_1, 10)),
    ]
    entry = datasets.save("weekly", first_sources, options, as_of=WEEK_1)
    record_store = workspace.get_record_store(entry)
    record_store.plan_policy.save(PlanPolicy(service=0.9))
    record_store.scenarios.save(Scenario(name="Strike"))
    second_sources = [
        write_file("stock.csv", "SKU,Xq\n007,60\n"),
        write_file("sales.csv", format_sales(WEEK_2, 20)),
    ]
    refreshed_entry = datasets.save(" weekly ", second_sources, as_of=WEEK_2)
    assert refreshed_entry.id == entry.id
    assert refreshed_entry.cache_key != entry.cache_key
    # Only sales are new: the stock of week 2 is used, and is not an observation of week 3.
    datasets.save("weekly", write_file("sales.csv", format_sales(WEEK_3, 30)), as_of=WEEK_3)

    versions = datasets.list_versions(entry)
    assert [version.metadata["as_of"] for version in versions] == [
        day.isoformat() for day in (WEEK_3, WEEK_2, WEEK_1)
    ]
    opened_versions = list(map(datasets.open, versions))
    assert [dataset.positions["on_hand"].item() for dataset in opened_versions] == [60, 60, 100]
    assert [dataset.sales["quantity"].sum() for dataset in opened_versions] == [420, 210, 70]
    assert [(source.name, source.batch) for source in datasets.get_inputs(entry).sources] == [
        ("sales.csv", 0),
        ("stock.csv", 1),
        ("sales.csv", 1),
        ("sales.csv", 2),
    ]
    assert list_history(workspace, entry) == [(WEEK_1, 100), (WEEK_2, 60)]
    assert datasets.get_options(entry) == options
    record_store = workspace.get_record_store(versions[-1])
    assert record_store.plan_policy.load() == PlanPolicy(service=0.9)
    assert [scenario.name for scenario in record_store.scenarios.list_all()] == ["Strike"]


def test_later_version_wins_a_date_and_a_stated_date_is_not_inherited(workspace):
    workspace.datasets.save("weekly", build_stock(100), as_of=WEEK_1)
    workspace.datasets.save("weekly", build_stock(90), as_of=WEEK_1)
    entry = workspace.datasets.save("weekly", build_stock(80))
    assert list_history(workspace, entry) == [(WEEK_1, 90), (date.today(), 80)]


def test_repeated_source_is_stored_and_read_once(workspace, write_file):
    sales_path = write_file("sales.csv", format_sales(WEEK_1, 10))
    for on_hand in (5, 6):
        entry = workspace.datasets.save("weekly", [sales_path, build_stock(on_hand)], as_of=WEEK_1)
    assert [path.read_text() for path in workspace.home.glob("entries/*/source/*.csv")] == [
        sales_path.read_text()
    ]
    dataset = workspace.datasets.open(entry)
    assert [mapping.table for mapping in dataset.mappings] == ["stock", "sales"]
    assert dataset.sales["quantity"].sum() == 70


def test_stated_table_and_read_options_outlive_the_source_that_stated_them(workspace, write_file):
    def write_stock(on_hand):
        return write_file(
            "export.csv", f"SKU,Date,Quantity\n007,{WEEK_1},{on_hand}\n9,{WEEK_1},1\n"
        )

    sales_path = write_file("sales.csv", format_sales(WEEK_1, 10).replace("Quantity", "Units sold"))
    first_source = Source(write_stock(100), "stock", options=ReadOptions(footer_rows=1))
    workspace.datasets.save("weekly", [first_source, sales_path], as_of=WEEK_1)
    workspace.datasets.save("weekly", write_stock(60), as_of=WEEK_1)
    dataset = workspace.datasets.open(workspace.datasets.save("weekly", sales_path, as_of=WEEK_1))
    assert dataset.positions[["item", "on_hand"]].to_numpy().tolist() == [["007", 60]]


def test_inherited_sheet_table_outlives_the_workbook_that_was_asked_about(workspace, tmp_path):
    def write_workbook(name, on_hand):
        # Without an answer, the second sheet would be read as sales.
        snapshot = {"SKU": ["007"], "Date": [str(WEEK_1)], "Quantity": [on_hand]}
        with pd.ExcelWriter(tmp_path / name) as writer:
            pd.DataFrame({"Remark": ["a"]}).to_excel(writer, sheet_name="A", index=False)
            pd.DataFrame(snapshot).to_excel(writer, sheet_name="B", index=False)
        return tmp_path / name

    datasets, options = workspace.datasets, DatasetOptions(tables={"1.xlsx: B": "stock"})
    sales = pd.DataFrame({"SKU": ["007"], "Date": ["2026-03-01"], "Units sold": [10]})
    datasets.save("weekly", [write_workbook("1.xlsx", 100), sales], options, as_of=WEEK_1)
    datasets.save("weekly", write_workbook("2.xlsx", 60), as_of=WEEK_1)
    dataset = datasets.open(datasets.save("weekly", sales, as_of=WEEK_1))
    assert (dataset.positions["on_hand"].item(), dataset.options) == (60, options)


def test_update_options_rereads_the_stored_sources_under_a_new_id(workspace, write_file):
    datasets = workspace.datasets
    path = write_file("stock.csv", "SKU,On hand,Weekly demand,Lead time\n007,5,70,2\n")
    entry = datasets.save("weekly", path, as_of=WEEK_1)
    (first_version,) = datasets.list_versions(entry)
    path.unlink()
    options = DatasetOptions(units={"Lead time": "weeks"})
    dataset = datasets.open(datasets.update_options(entry, options))
    assert (dataset.positions["lead_time_days"].item(), dataset.as_of) == (14, WEEK_1)
    (version,) = datasets.list_versions(entry)
    assert version.id != first_version.id
    assert not (workspace.home / "entries" / first_version.id).exists()
    assert datasets.open(datasets.update_options(entry, options, as_of=None)).as_of == date.today()


def test_revert_restores_data_options_history_and_files(workspace, write_file):
    datasets = workspace.datasets
    sales_path = write_file("sales.csv", format_sales(WEEK_1, 10))
    stock_path = write_file("stock.csv", "SKU,On hand\n007,100\n")
    datasets.save("weekly", [stock_path, sales_path], as_of=WEEK_1)
    # Only version 1 still refers to the first stock file, which must be kept.
    write_file("stock.csv", "SKU,On hand\n007,60\n")
    expected_entry = datasets.save("weekly", stock_path, as_of=WEEK_2)
    expected_versions = datasets.list_versions(expected_entry)
    expected_files = list_entry_files(workspace)
    write_file("stock.csv", "SKU,Xq\n007,9999\n")
    options = DatasetOptions(meanings={"Xq": "on_hand"})
    entry = datasets.save("weekly", [stock_path, sales_path], options, as_of=WEEK_3)
    workspace.get_record_store(entry).plan_policy.save(PlanPolicy(service=0.9))
    deleted_version = datasets.resolve_version(entry)
    with pytest.raises(WorkspaceError, match="weekly has changed since version 2"):
        datasets.revert(expected_versions[0])

    entry = datasets.revert(deleted_version)
    with pytest.raises(WorkspaceError, match="weekly has changed since version 3"):
        datasets.revert(deleted_version)
    assert (entry.id, entry.metadata) == (expected_entry.id, expected_entry.metadata)
    assert datasets.list_versions(entry) == expected_versions
    assert list_entry_files(workspace) == expected_files
    assert datasets.get_options(entry) == DatasetOptions()
    assert list_history(workspace, entry) == [(WEEK_1, 100), (WEEK_2, 60)]
    assert workspace.get_record_store(entry).plan_policy.load() == PlanPolicy(service=0.9)

    assert datasets.open(datasets.revert(entry)).positions["on_hand"].item() == 100
    assert datasets.open_source(entry, 0).content.read_text() == "SKU,On hand\n007,100\n"
    with pytest.raises(WorkspaceError, match="only one version"):
        datasets.revert(entry)


def test_failed_revert_changes_nothing(workspace):
    datasets = workspace.datasets
    first_version = datasets.resolve_version(datasets.save("weekly", build_stock(5)))
    entry = datasets.save("weekly", build_stock(6))
    expected_state = ([entry], datasets.list_versions(entry), list_entry_files(workspace))
    with closing(sqlite3.connect(workspace.home / "catalog.sqlite")) as connection:
        connection.execute(
            "CREATE TRIGGER fail BEFORE DELETE ON entries WHEN old.kind = 'source' "
            "BEGIN SELECT RAISE(ABORT, 'disk failure'); END"
        )
    with pytest.raises(WorkspaceError, match="disk failure"):
        datasets.revert(entry)
    (workspace.home / "entries" / first_version.id / "positions.parquet").write_bytes(b"junk")
    with pytest.raises(WorkspaceError, match="version 1 cannot be opened"):
        datasets.revert(entry)
    state = (datasets.list_entries(), datasets.list_versions(entry), list_entry_files(workspace))
    assert state == expected_state


def test_failed_save_stores_nothing(workspace, tmp_path):
    ambiguous_stock = pd.DataFrame({"SKU": ["007"], "On hand": [5], "Demand": [70]})
    with pytest.raises(AmbiguousError):
        workspace.datasets.save("weekly", ambiguous_stock)
    assert workspace.datasets.find("weekly") is None
    entry = workspace.datasets.save("weekly", build_stock(5))
    expected_files = list_entry_files(workspace)
    with pytest.raises(ReadError, match=r"missing\.csv cannot be opened"):
        workspace.datasets.save("weekly", [build_stock(6), tmp_path / "missing.csv"])
    with pytest.raises(ReadError, match="at least one source"):
        workspace.datasets.save("weekly", [])
    with pytest.raises(ReadError, match="needs stock"):
        workspace.datasets.update_options(entry, DatasetOptions(meanings={"On hand": "unused"}))
    assert list_entry_files(workspace) == expected_files
    assert workspace.datasets.list_entries() == [entry]


@requires_fork
def test_concurrent_refreshes_lose_no_source(workspace):
    def start_refresh(location):
        stock = build_stock(5, Warehouse=[location])
        return start_process(lambda: Workspace().datasets.save("weekly", stock, as_of=WEEK_1))

    pids = [start_refresh(location) for location in ("North", "South")]
    assert list(map(wait_for_exit, pids)) == [0, 0]
    (entry,) = workspace.datasets.list_entries()
    assert len(workspace.datasets.list_versions(entry)) == 2
    assert workspace.datasets.open(entry).positions["location"].tolist() == ["North", "South"]


def test_runs_and_datasets_share_one_namespace(workspace, stock_run):
    stock_run = dataclasses.replace(stock_run, models={})
    run_entry = workspace.runs.add(stock_run, "model")
    entry = workspace.datasets.save("weekly", build_stock(5))
    with pytest.raises(WorkspaceError, match="A run is called model"):
        workspace.datasets.save("model", build_stock(5))
    with pytest.raises(WorkspaceError, match="A run is called model"):
        workspace.rename_entry(entry, "model")
    with pytest.raises(WorkspaceError, match="A dataset is called weekly"):
        workspace.runs.add(stock_run, "weekly")
    with pytest.raises(WorkspaceError, match="weekly is a planning dataset"):
        workspace.runs.find("weekly")
    workspace.rename_entry(entry, "model-1")
    workspace.runs.add(stock_run, "model")
    assert workspace.runs.find(run_entry.id).name == "model-2"
    assert workspace.datasets.find("model-1").id == entry.id


def test_delete_removes_versions_sources_and_records(workspace):
    entry = workspace.datasets.save("weekly", build_stock(5))
    workspace.get_record_store(entry).plan_policy.save(PlanPolicy(budget=10))
    assert describe_dependents(workspace, entry) == [
        "This also deletes its 1 version and 1 planning policy."
    ]
    with pytest.raises(WorkspaceError, match="only with its dataset"):
        workspace.delete_entry(workspace.datasets.list_versions(entry)[0])
    workspace.delete_entry(entry)
    assert list_entry_files(workspace) == []
    assert workspace.get_record_store(entry).plan_policy.load() is None
    with pytest.raises(WorkspaceError, match="weekly has been deleted"):
        workspace.datasets.open(entry)


@pytest.mark.usefixtures("in_process_timed_calls")
def test_quota_counts_a_dataset_once_and_limits_the_size_of_its_versions(tmp_path):
    datasets = Workspace(tmp_path, Quota(max_entry_count=1)).datasets
    datasets.save("weekly", build_stock(5))
    entry = datasets.save("weekly", build_stock(6))
    with pytest.raises(WorkspaceError, match="may keep 1 "):
        datasets.save("other", build_stock(5))
    with pytest.raises(WorkspaceError, match="0 MB in all"):
        Workspace(tmp_path, Quota(max_storage_megabytes=0)).datasets.save("weekly", build_stock(7))
    assert datasets.open(entry).positions["on_hand"].item() == 6


@pytest.mark.usefixtures("in_process_timed_calls")
def test_clone_changes_an_inherited_dataset_without_changing_the_base(workspace, tmp_path):
    entry = workspace.datasets.save("weekly", build_stock(5), as_of=WEEK_1)
    expected_files = list_entry_files(workspace)
    clone_workspace(workspace.home, tmp_path / "clone")
    clone = Workspace(tmp_path / "clone", Quota())
    clone.datasets.update_options(entry, DatasetOptions(), as_of=WEEK_2)
    clone.datasets.save("weekly", build_stock(6), as_of=WEEK_3)
    assert list_history(clone, entry) == [(WEEK_2, 5), (WEEK_3, 6)]
    clone.delete_entry(entry)
    assert list_entry_files(workspace) == expected_files
    assert list_history(workspace, entry) == [(WEEK_1, 5)]


def test_refresh_recovers_a_dataset_whose_files_are_corrupt(workspace, write_file):
    path = write_file("stock.csv", build_stock(5).to_csv(index=False))
    entry = workspace.datasets.save("weekly", path)
    next(workspace.home.glob("entries/*/source/*")).write_text(path.read_text().replace("5", "9"))
    next(workspace.home.glob("entries/*/positions.parquet")).write_bytes(b"junk")
    with pytest.raises(WorkspaceError, match=r"copy of stock\.csv is missing or corrupt"):
        workspace.datasets.update_options(entry, DatasetOptions())
    with pytest.raises(WorkspaceError, match="dataset weekly cannot be opened"):
        workspace.datasets.open(entry)
    workspace.datasets.save("weekly", path)
    workspace.datasets.update_options(entry, DatasetOptions())
    assert workspace.datasets.open(entry).positions["on_hand"].item() == 5
