import pickletools
import sqlite3
import zipfile
from contextlib import closing

import numpy as np
import pandas as pd
import pytest

import scrm_core
from scrm_core import Choices, ReadOptions, ScrmError, Workspace
from scrm_core.forecasting.forecasters import FORECASTERS
from scrm_core.workspace.catalog import clone_workspace
from scrm_core.workspace.quota import Quota


def test_run_round_trips_through_the_workspace(stock_run):
    Workspace().runs.add(stock_run, "week 1")
    runs = Workspace().runs
    loaded_run = runs.open(runs.find("week 1"))
    assert (loaded_run.question, loaded_run.encoder) == (stock_run.question, stock_run.encoder)
    pd.testing.assert_frame_equal(loaded_run.table.frame, stock_run.table.frame)
    pd.testing.assert_frame_equal(
        scrm_core.compare(loaded_run).measures(), scrm_core.compare(stock_run).measures()
    )
    sample_frame = stock_run.table.frame.head(50)
    for name, trained_model in stock_run.models.items():
        assert loaded_run.models[name].metadata == trained_model.metadata
        np.testing.assert_array_equal(
            loaded_run.models[name].global_importance.values, trained_model.global_importance.values
        )
        pd.testing.assert_frame_equal(
            scrm_core.score(loaded_run, sample_frame, model=name),
            scrm_core.score(stock_run, sample_frame, model=name),
        )


def test_no_stored_file_is_a_pickle(stock_run):
    workspace = Workspace()
    workspace.runs.add(stock_run)
    paths = [path for path in workspace.home.rglob("*") if path.is_file()]
    contents = [path.read_bytes() for path in paths]
    for path in filter(zipfile.is_zipfile, paths):
        with zipfile.ZipFile(path) as archive:
            contents += map(archive.read, archive.namelist())
    assert len(contents) > len(paths) > 10
    for content in contents:
        with pytest.raises((ValueError, UnicodeDecodeError)):
            list(pickletools.genops(content))


def test_rename_rejects_duplicates_and_accepts_path_characters(stock_run):
    workspace = Workspace()
    first_entry, second_entry = (workspace.runs.add(stock_run, name) for name in ("stock", "other"))
    assert (first_entry.name, second_entry.name) == ("stock", "other")
    with pytest.raises(ScrmError, match="Another run is called stock"):
        workspace.rename_entry(second_entry, "stock")
    workspace.rename_entry(second_entry, "../May's run")
    assert workspace.runs.find("../May's run").id == second_entry.id


def test_delete_removes_only_the_files_of_the_run(stock_run):
    workspace = Workspace()
    table_entry = workspace.tables.add(stock_run.table)
    run_entry = workspace.runs.add(stock_run)
    workspace.get_record_store(run_entry).scoring_files.add(stock_run.table)
    workspace.delete_entry(run_entry)
    assert [directory.name for directory in (workspace.home / "entries").iterdir()] == [
        table_entry.id
    ]
    with pytest.raises(ScrmError, match="has no run called"):
        workspace.runs.find(run_entry.name)


def test_failed_add_leaves_no_entry_or_files(stock_table, tmp_path):
    workspace = Workspace()
    with pytest.raises(ScrmError, match="cannot be used"):
        workspace.tables.add(stock_table, source_path=tmp_path / "missing.csv")
    assert workspace.tables.list_entries() == []
    assert list((workspace.home / "entries").iterdir()) == []


def test_reread_applies_options_and_keeps_choices(tmp_path):
    path = tmp_path / "stock.csv"
    path.write_text("qty,late\n" + "".join(f"{index % 7 + 2},{index % 2}\n" for index in range(40)))
    tables = Workspace().tables
    entry = tables.add(scrm_core.read_table(path), path)
    path.unlink()
    tables.save_choices(entry, Choices("late"))
    with pytest.raises(ScrmError):
        tables.reread(tables.list_entries()[0], ReadOptions(encoding="no-such-encoding"))
    updated_entry = tables.reread(tables.list_entries()[0], ReadOptions(kinds={"qty": "category"}))
    assert tables.list_entries() == [updated_entry]
    assert (updated_entry.name, tables.open(updated_entry).get_kind("qty")) == (
        "stock.csv",
        "category",
    )
    assert tables.get_choices(updated_entry) == Choices("late")


def test_newer_format_is_rejected_and_left_unchanged():
    catalog_path = Workspace().home / "catalog.sqlite"
    with closing(sqlite3.connect(catalog_path)) as connection:
        connection.execute("PRAGMA user_version = 99")
    original_content = catalog_path.read_bytes()
    with pytest.raises(ScrmError, match="newer SCRM"):
        Workspace()
    assert catalog_path.read_bytes() == original_content


def test_stored_forecast_opens_after_a_forecaster_is_added(monkeypatch):
    workspace, table = Workspace(), scrm_core.demo_table("sales", rows=20)
    choices = scrm_core.SeriesChoices("week", "quantity", "sku", horizon=4)
    forecast = scrm_core.forecast(scrm_core.build_demand(table, choices), 4)
    entry, expected = (
        workspace.forecasts.add(workspace.tables.add(table), choices, forecast),
        forecast.mean,
    )
    monkeypatch.setitem(FORECASTERS, "new forecaster", None)
    np.testing.assert_allclose(workspace.forecasts.open(entry).mean, expected)


@pytest.mark.parametrize("quota", [Quota(max_entry_count=1), Quota(max_storage_megabytes=1)])
def test_quota_excludes_inherited_entries_and_is_freed_by_deletion(stock_table, tmp_path, quota):
    base_workspace = Workspace(tmp_path / "ready")
    demo_entry = base_workspace.tables.add(stock_table)
    clone_workspace(base_workspace.home, tmp_path / "visitor")
    visitor_workspace, upload_path = Workspace(tmp_path / "visitor", quota), tmp_path / "upload.csv"
    upload_path.write_bytes(b"0" * 400_000)
    first_entry = visitor_workspace.tables.add(stock_table, upload_path)
    with pytest.raises(ScrmError, match="Delete some"):
        visitor_workspace.tables.add(stock_table, upload_path)
    for entry in (demo_entry, first_entry):
        visitor_workspace.delete_entry(entry)
    second_entry = visitor_workspace.tables.add(stock_table, upload_path)
    assert [directory.name for directory in visitor_workspace.home.glob("entries/*")] == [
        second_entry.id
    ]
    assert len(base_workspace.tables.open(demo_entry).frame) == len(stock_table.frame)
