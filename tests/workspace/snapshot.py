"""A JSON snapshot of a workspace's contents, read through the library's loaders."""

import json

import numpy as np
import pandas as pd

from scrm_core.workspace.serialization import to_json

_SAMPLE_ROW_COUNT = 5


def load_contents(workspace):
    """Return every stored record, keyed by the name of the table, run or dataset that owns it."""
    tables, runs = workspace.tables, workspace.runs
    return {
        "tables": {entry.name: _load_table(workspace, entry) for entry in tables.list_entries()},
        "runs": {entry.name: _load_run(workspace, entry) for entry in runs.list_entries()},
        "datasets": {
            entry.name: _load_dataset(workspace, entry)
            for entry in workspace.datasets.list_entries()
        },
    }


def take_snapshot(workspace):
    """Return `load_contents` as a flat dict from each value's path to the JSON scalar there."""
    return dict(
        _flatten_json(json.loads(json.dumps(load_contents(workspace), default=_encode_json_value)))
    )


def _load_table(workspace, entry):
    tables, source_path = workspace.tables, workspace.tables.get_source_path(entry)
    contents = {
        "table": _summarize_table(tables.open(entry)),
        "source": source_path and source_path.read_bytes().hex()[:80],
        "options": tables.get_read_options(entry),
        "choices": tables.get_stored_choices(entry),
        "has_worklist": entry in tables.list_entries_with_worklist(),
    }
    if forecast_entry := workspace.forecasts.find_for_table(entry):
        forecast = workspace.forecasts.open(forecast_entry)
        demand = forecast.demand
        contents["forecast"] = {
            "choices": workspace.forecasts.get_choices(forecast_entry),
            "demand": [demand.items, demand.start_date, demand.as_of, demand.notes, demand.values],
            "mean": forecast.mean,
        }
    return contents | _load_records(workspace, entry)


def _load_run(workspace, entry):
    run = workspace.runs.open(entry)
    split, sample_frame = run.split, run.table.frame.head(_SAMPLE_ROW_COUNT)
    index_arrays = [split.development, split.test, split.clusters, run.labels]
    index_arrays += [
        row_indices for fold in split.folds for row_indices in (fold.train, fold.validation)
    ]
    models = {
        name: {
            "record": trained_model.metadata,
            "predictions": [
                trained_model.validation_probabilities[:2],
                trained_model.test_probabilities[:2],
                trained_model.global_importance.values[:1],
            ],
            "tested": trained_model.load_tested_model().predict_proba(sample_frame),
            "final": trained_model.load_final_model().predict_proba(sample_frame),
            "network_count": len(trained_model.load_networks()),
        }
        for name, trained_model in run.models.items()
    }
    return {
        "table": _summarize_table(run.table),
        "setup": [run.question, run.encoder, run.seed, split.method, split.reason],
        "index_checksums": [
            row_indices @ np.arange(len(row_indices)) for row_indices in index_arrays
        ],
        "models": models,
    } | _load_records(workspace, entry)


def _load_dataset(workspace, entry):
    datasets = workspace.datasets
    versions = [
        {
            "metadata": [version.metadata[key] for key in ("version", "as_of", "rows")],
            "inputs": datasets.get_inputs(version),
            "dataset": {
                name: dict(value.items()) if isinstance(value, pd.DataFrame) else value
                for name, value in vars(datasets.open(version)).items()
            },
        }
        for version in datasets.list_versions(entry)
    ]
    return {
        "versions": versions,
        "stock_history": datasets.load_stock_history(entry),
        "plan_policy": workspace.get_record_store(entry).plan_policy.load(),
    }


def _load_records(workspace, entry):
    record_store = workspace.get_record_store(entry)
    file_entries = [
        stored_entry
        for file_entry in record_store.scoring_files.list_entries()
        for stored_entry in (file_entry, record_store.scoring_files.find_outcomes(file_entry))
        if stored_entry
    ]
    return {
        "files": [
            _summarize_table(record_store.scoring_files.open(file_entry))
            for file_entry in file_entries
        ],
        "policy": record_store.policy.load_or_default(),
        "scenarios": record_store.scenarios.list_all(),
        "marks": record_store.annotations.list_all(),
        "plan": record_store.plan_settings.load(),
        "selection": record_store.selection.load(),
        "findings": record_store.study_results.find("sales"),
        "jobs": [
            [job.task, job.state, job.progress, job.error, job.server, job.worker]
            for job in workspace.jobs.list_for_owner(entry)
        ],
    }


def _summarize_table(table):
    return {
        "metadata": [table.name, table.rules, table.notes, table.sheets, table.simulated],
        "row_count": len(table.frame),
        "dtypes": [dtype.name for dtype in table.frame.dtypes],
        "last_rows": table.frame.tail(2),
    }


def _encode_json_value(value):
    if isinstance(value, pd.DataFrame | pd.Series):
        return json.loads(value.to_json(orient="values", date_format="iso"))
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    return json.loads(to_json(value))


def _flatten_json(value, path=""):
    if not value or not isinstance(value, dict | list):
        yield path, repr(value) if isinstance(value, dict | list) else value
        return
    for key, item in value.items() if isinstance(value, dict) else enumerate(value):
        yield from _flatten_json(item, f"{path}/{key}")
