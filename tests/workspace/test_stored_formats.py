"""Workspaces written by released versions. The fixtures are never regenerated."""

import json
import shutil
from datetime import date

import pandas as pd
import pytest

import scrm_core
from scrm_core import Policy, Workspace
from scrm_core.errors import WorkspaceError
from scrm_core.workspace.migrations import FORMAT_VERSION
from scrm_core.workspace.serialization import from_json
from tests.workspace.make_fixture import FIXTURE_DIRECTORY
from tests.workspace.snapshot import take_snapshot


def unpack_fixture(archive_name, directory):
    """Return the workspace, and the values that the version which wrote it read back."""
    shutil.unpack_archive(FIXTURE_DIRECTORY / archive_name, directory)
    return Workspace(directory), json.loads((directory / "expected.json").read_text())


def list_model_ids(workspace):
    """Return the ids of all model entries. Retraining a model changes its id."""
    runs = workspace.runs
    return {
        model_entry.id
        for run_entry in runs.list_entries()
        for model_entry in runs.list_model_entries(run_entry)
    }


def verify_basic_fixture(workspace, expected, tolerance):
    tables, entry = workspace.tables, workspace.runs.find("week 1")
    run, record_store = workspace.runs.open(entry), workspace.get_record_store(entry)
    scoring_table = record_store.scoring_files.open(record_store.scoring_files.list_entries()[0])
    for model_name, expected_risks in expected.pop("risks").items():
        actual_risks = scrm_core.score(run, scoring_table, model=model_name)["risk"].tolist()
        assert actual_risks == pytest.approx(expected_risks, abs=tolerance)
    scenario_result = scrm_core.play(
        scrm_core.worklist(run, scoring_table), record_store.scenarios.list_all()[0]
    )
    forecast = workspace.forecasts.open(workspace.forecasts.find_for_table(tables.find("sales")))
    assert expected == {
        "tables": {
            table_entry.name: len(tables.open(table_entry).frame)
            for table_entry in tables.list_entries()
        },
        "test roc_auc": scrm_core.compare(run).measures()["roc_auc"].round(6).to_dict(),
        "scenario": scenario_result.scenario.name,
        "capacity": record_store.policy.load_or_default().capacity,
        "notes": [annotation.note for annotation in record_store.annotations.list_all()],
        "forecast": round(float(forecast.mean.sum()), 1),
    }


@pytest.mark.parametrize("version", range(1, FORMAT_VERSION + 1))
def test_fixture_opens_with_every_value_and_no_retraining(tmp_path, version):
    (archive_path,) = FIXTURE_DIRECTORY.glob(f"format-{version}-*.tar.xz")
    workspace, expected = unpack_fixture(archive_path.name, tmp_path)
    model_ids = list_model_ids(workspace)
    actual = take_snapshot(workspace)
    assert list_model_ids(workspace) == model_ids
    # A later version may add fields, so only the stored paths are compared.
    assert {path: actual.get(path, "absent") for path in expected} == pytest.approx(
        expected, abs=1e-5, nan_ok=True
    )


def test_dataset_fixture_sources_can_be_refreshed(tmp_path):
    workspace, _ = unpack_fixture("format-2-datasets.tar.xz", tmp_path)
    sales = pd.DataFrame(
        {"SKU": ["007"], "Warehouse": ["North"], "Date": ["2025-03-13"], "Units sold": [7]}
    )
    entry = workspace.datasets.save("weekly", sales, as_of=date(2025, 3, 14))
    dataset = workspace.datasets.open(entry)
    columns = ["item", "on_hand", "on_order", "lead_time_days", "unit_cost"]
    assert dataset.positions[columns].to_numpy().tolist() == [
        ["007", 30, 40, 14, 2.5],
        ["008", 5, 0, 21, 4],
    ]
    assert dataset.sales["quantity"].sum() == 17 * 10 + 7
    assert workspace.datasets.load_stock_history(entry)["on_hand"].tolist() == [100, 30, 5, 5]


def test_basic_fixture_opens_with_no_retraining(tmp_path):
    workspace, expected = unpack_fixture("format-1.zip", tmp_path)
    model_ids = list_model_ids(workspace)
    verify_basic_fixture(workspace, expected, tolerance=1e-4)
    assert list_model_ids(workspace) == model_ids


def test_corrupt_estimators_are_retrained_under_new_ids(tmp_path):
    workspace, expected = unpack_fixture("format-1.zip", tmp_path)
    model_ids = list_model_ids(workspace)
    for path in tmp_path.glob("entries/*/*/estimator"):
        path.write_bytes(b"unreadable")
    verify_basic_fixture(workspace, expected, tolerance=0.05)
    assert list_model_ids(workspace).isdisjoint(model_ids)


@pytest.mark.parametrize(
    ("text", "record_type", "key"),
    [
        ('{"capacity": 5, "stockout_cost": 2}', Policy, "stockout_cost"),
        ('{"meanings": {"a": {"sense": "sales", "period": 3}}}', scrm_core.Choices, "a.period"),
    ],
)
def test_stored_json_rejects_unknown_keys(text, record_type, key):
    with pytest.raises(WorkspaceError, match=key):
        from_json(text, record_type)
