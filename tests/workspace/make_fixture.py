"""Write the complete workspace fixture of the current format, once, when that format is released.

Run `python -m tests.workspace.make_fixture`. The data is simulated, and the values are chosen to
cover the format: they need not be mutually consistent.
"""

import dataclasses
import json
import shutil
import tempfile
import time
from collections import defaultdict
from dataclasses import replace
from datetime import date, timedelta
from pathlib import Path

import numpy as np

import scrm_core
from scrm_core import Choices, Meaning, ReadOptions, Scenario, Workspace, make_recipe
from scrm_core.decisions.annotations import Annotation
from scrm_core.decisions.column_changes import Change
from scrm_core.models.callbacks import EpochMetrics
from scrm_core.models.registry import STANDALONE_SPECS
from scrm_core.research.studies.results import ReplicatedMetric, StudyFigure, StudyResult
from scrm_core.runs.batch_training import train_batch
from scrm_core.runs.creation import create_run
from scrm_core.runs.job_progress import JobProgress, ignore_progress
from scrm_core.tables.table import ColumnRule, ParseWarning
from scrm_core.workspace.jobs import tasks
from scrm_core.workspace.migrations import FORMAT_VERSION
from scrm_core.workspace.records.store import SavedPlanSettings
from tests.workspace.snapshot import load_contents, take_snapshot

FIXTURE_DIRECTORY = Path(__file__).with_name("stored")

_SMALL_HYPERPARAMETERS = {"trees": 3, "leaves": 4, "depth": 3, "rounds": 3, "units": 4, "epochs": 2}
_COLUMNS = ["sku", "supplier", "on_hand", "forecast_3_months", "lead_time_weeks", "backorder"]
_CHOICES = Choices(
    target="backorder",
    positive="Yes",
    actual="received",
    promised="due",
    stock="on_hand",
    within_days=14,
    where=("on_hand >= 0",),
    roles={"sku": "id"},
    meanings={"forecast_3_months": Meaning("forecast", "months", 3), "supplier": None},
)
_READ_OPTIONS = ReadOptions(
    sheet="Stock",
    separator=";",
    encoding="cp1252",
    header_row=2,
    decimal="comma",
    dates="day-first",
    kinds={"sku": "text"},
    date_orders={"due": "month-first"},
    missing={"on_hand": ("-99",)},
    footer_rows=1,
    short_rows="pad",
    keep_index=True,
)
_COLUMN_RULE = ColumnRule(
    "text", ("No", "X"), True, ("Acme",), (-99.0,), ("?",), "€", "comma", "day-first", True, True
)
_SERIES_CHOICES = scrm_core.SeriesChoices("week", "quantity", "sku", "quantity", "month", 2, "zero")
_SELECTION_SETTINGS = scrm_core.SelectionSettings(0.4, "fitness", 0.6, 1)


def add_tables(workspace, directory):
    """Add an uploaded table with every option, and a sales table with a forecast and a plan."""
    source_path = directory / "stock.csv"
    source_path.write_text("sku;on_hand\nA-1;1,5\nA-2;20\n")
    table = scrm_core.read_table(source_path)
    table = replace(
        table,
        rules=table.rules | {"sku": _COLUMN_RULE},
        notes=(ParseWarning("A note.", "sku", ("A-1",)),),
        sheets=("Stock", "Sales"),
        simulated=True,
    )
    stock_entry = workspace.tables.add(table, source_path, _READ_OPTIONS)
    workspace.tables.save_choices(stock_entry, _CHOICES)
    workspace.tables.enable_worklist(stock_entry)

    sales_table = scrm_core.demo_table("sales", rows=2)
    sales_entry = workspace.tables.add(sales_table)
    forecast = scrm_core.forecast(scrm_core.build_demand(sales_table, _SERIES_CHOICES), 2)
    workspace.forecasts.add(sales_entry, _SERIES_CHOICES, forecast)
    record_store = workspace.get_record_store(sales_entry)
    record_store.plan_settings.save(
        SavedPlanSettings(stock_entry.id, scrm_core.PlanSettings(0.9, 21, 5, 2.5, 3, 1.2, 14))
    )
    results = (ReplicatedMetric("RMSE", "0.1", 0.25, 3),)
    record_store.study_results.save(
        StudyResult("sales", results, "A reason.", (StudyFigure("Error", "{}"),), True)
    )
    run_job(workspace, sales_entry, tasks.ForecastTask(_SERIES_CHOICES))
    run_job(workspace, sales_entry, tasks.ReplicateStudyTask("sales"), cancel=True)


def add_model_run(workspace):
    """Add a run with every estimator, a network with a head, two ensembles and all record types."""
    table = scrm_core.demo_table("stock", rows=1500)
    frame = table.frame[_COLUMNS].sort_values("backorder", ascending=False).head(160)
    table = replace(scrm_core.read_table(frame, name="stock"), simulated=True)
    run = create_run(table, scrm_core.ask(table, Choices(target="backorder")), seed=3)
    # A network is stored once per fold.
    run = replace(run, split=replace(run.split, folds=run.folds[:1]))
    names = [name for name, spec in STANDALONE_SPECS.items() if spec.factory_path]
    recipes = [make_small_recipe(name) for name in (*names, "gru+forest")]
    ensemble_names = ("vote-majority", "vote-scdg")
    recipes += [
        make_recipe(name, settings={"members": "boosting,tree,mlp"}) for name in ensemble_names
    ]
    for trained_model in train_batch(run, recipes, ignore_progress):
        run = run.with_model(trained_model)
    assert len(run.models) == len(recipes)
    for trained_model in run.models.values():
        for model in trained_model.load_networks():
            make_weights_periodic(model.scorer.estimator.network_)
    entry = workspace.runs.add(run, "every model", origin="an origin")

    record_store = workspace.get_record_store(entry)
    scoring_table = replace(table, frame=table.frame.head(3))
    record_store.scoring_files.add_outcomes(
        record_store.scoring_files.add(scoring_table), scoring_table
    )
    record_store.policy.save(scrm_core.Policy("on_hand", 12.5, 5, 6, 24, ("lead_time_weeks",)))
    changes = (Change("on_hand", "*=", 0.5), Change("supplier", "=", "Acme"))
    record_store.scenarios.save(
        Scenario("All", changes, 7, 3, {"supplier": ("Acme",)}, ("on_hand > 1",))
    )
    record_store.annotations.append(
        Annotation("1", "Snoozed", "Called them", 40, date(2027, 1, 4), 1.5)
    )
    run_job(workspace, entry, tasks.SelectFeaturesTask(_SELECTION_SETTINGS))
    run_job(
        workspace, entry, tasks.RebuildModelTask(workspace.runs.list_model_entries(entry)[1].id)
    )
    invalid_recipe = replace(make_recipe("tree"), settings={"depth": -1, "leaf_rows": 1})
    run_job(workspace, entry, tasks.TrainTask((invalid_recipe,)))


def add_multiclass_run(workspace):
    """Add a run with three classes, several folds, a date feature and a non-default recipe."""
    table = scrm_core.demo_table("deliveries", rows=150)
    table.frame["Promised date"] += timedelta(hours=9)
    recipe = make_recipe(resampling="weights", settings={"trees": 3, "leaves": 4})
    recipe = replace(recipe, effort="thorough", search_seconds=0.01)
    run = scrm_core.train(table, Choices(target="Shipping mode"), [recipe])
    question = replace(run.question, leaks={"a leak": "Evidence."}, items=("sku",))
    workspace.runs.add(replace(run, question=question), "three classes")


def make_weights_periodic(network, period=101):
    """Repeat the first `period` weights in each tensor, or the archive would take 10 MB."""
    for parameter in network.parameters():
        weights = parameter.detach().numpy()
        weights[...] = np.resize(weights.ravel()[:period], weights.shape)


def make_small_recipe(name):
    """Return a recipe for the estimator `name` whose trained model is small."""
    defaults = make_recipe(name).settings
    hyperparameters = {
        key: _SMALL_HYPERPARAMETERS.get(key.removeprefix("head_"), defaults[key])
        for key in defaults
    }
    return make_recipe(name, settings=hyperparameters)


def run_job(workspace, owner, task, cancel=False):
    """Submit `task` for `owner`, and wait. If `cancel`, save progress and cancel it."""
    jobs = workspace.jobs
    job_id = jobs.submit(owner, task)
    if cancel:
        epoch_metrics, failures = (EpochMetrics(1, 0.5, 0.6),), {"knn": "A cause."}
        jobs.save_progress(
            job_id, JobProgress("tree", "learning", 0.5, 3.0, epoch_metrics, ("id3",), failures)
        )
        jobs.cancel(jobs.get(job_id))
    while jobs.list_active():
        time.sleep(0.1)


def find_default_only_fields(contents):
    """Return the dataclass fields that hold their default value everywhere in `contents`."""
    has_other_value, stack = defaultdict(bool), [contents]
    while stack:
        value = stack.pop()
        if isinstance(value, dict | list | tuple):
            stack += value.values() if isinstance(value, dict) else value
        elif dataclasses.is_dataclass(value):
            for field in dataclasses.fields(value):
                factory, item = field.default_factory, getattr(value, field.name)
                default = field.default if factory is dataclasses.MISSING else factory()
                is_tag = field.name == "kind" and isinstance(value, tasks.Task)
                has_other_value[f"{type(value).__name__}.{field.name}"] |= is_tag or item != default
                stack.append(item)
    return [name for name, is_covered in has_other_value.items() if not is_covered]


def write_fixture():
    """Write the archive of the current format into `FIXTURE_DIRECTORY`, with `expected.json`."""
    with tempfile.TemporaryDirectory() as directory:
        workspace_directory = Path(directory, "home")
        add_tables(Workspace(workspace_directory), Path(directory))
        add_model_run(Workspace(workspace_directory))
        add_multiclass_run(Workspace(workspace_directory))
        uncovered_fields = find_default_only_fields(load_contents(Workspace(workspace_directory)))
        assert not uncovered_fields, uncovered_fields
        (workspace_directory / "expected.json").write_text(
            json.dumps(take_snapshot(Workspace(workspace_directory)))
        )
        shutil.make_archive(
            str(FIXTURE_DIRECTORY / f"format-{FORMAT_VERSION}-complete"),
            "xztar",
            workspace_directory,
        )


if __name__ == "__main__":
    write_fixture()
