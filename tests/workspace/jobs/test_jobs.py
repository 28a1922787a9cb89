"""Jobs in real worker processes."""

import sqlite3
import subprocess
import sys
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import psutil
import pytest

from scrm_core import ScrmError, Workspace, make_recipe
from scrm_core.workspace.jobs.tasks import TrainTask
from scrm_core.workspace.quota import Quota
from tests.conftest import has_exited, wait_until

SLOW_RECIPE = make_recipe("cnn", effort="published", settings={"batch": 4, "epochs": 1000})


@pytest.fixture
def workspace():
    return Workspace()


@pytest.fixture
def run_entry(workspace, stock_run):
    return workspace.runs.add(replace(stock_run, models={}))


def test_worker_trains_remaining_models_after_a_failure(workspace, run_entry):
    invalid_recipe = replace(
        make_recipe("tree"), settings=make_recipe("tree").settings | {"depth": -1}
    )
    job_id = workspace.jobs.submit(run_entry, TrainTask((invalid_recipe, make_recipe())))
    wait_until(lambda: not workspace.jobs.list_active())
    assert workspace.jobs.get(job_id).state == "failed"
    assert workspace.jobs.get(job_id).error.startswith("tree could not be trained")
    assert list(workspace.runs.open(run_entry).models) == ["boosting"]


def test_cancelled_job_keeps_finished_models(workspace, run_entry):
    job_id = workspace.jobs.submit(run_entry, TrainTask((make_recipe(), SLOW_RECIPE)))
    wait_until(lambda: workspace.jobs.get(job_id).progress.model == "cnn")
    job = workspace.jobs.get(job_id)
    workspace.jobs.cancel(job)
    wait_until(lambda: has_exited(job.worker.pid))
    assert [stored_job.state for stored_job in workspace.jobs.list_for_owner(run_entry)] == [
        "cancelled"
    ]
    assert list(workspace.runs.open(run_entry).models) == ["boosting"]


def test_running_job_survives_a_clock_step_and_is_cancelled_from_another_process(
    workspace, run_entry
):
    job_id = workspace.jobs.submit(run_entry, TrainTask((SLOW_RECIPE,)))
    worker = wait_until(lambda: workspace.jobs.get(job_id).worker)
    # Simulate a clock step, after which stored times disagree with those that the system reports.
    with closing(sqlite3.connect(workspace.home / "catalog.sqlite")) as connection, connection:
        connection.execute("UPDATE jobs SET server = json_set(server, '$.started', 0.0)")
    script = """
import scrm_core
jobs = scrm_core.Workspace().jobs
print(jobs.get(1).state)
jobs.cancel(jobs.get(1))
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "running\n"
    wait_until(lambda: has_exited(worker.pid))
    assert workspace.jobs.get(job_id).state == "cancelled"
    wait_until(lambda: not list(workspace.home.glob("job-*.lock")))


@pytest.mark.skipif(sys.platform != "linux", reason="It reads /proc.")
def test_worker_has_no_pipe_on_standard_input(workspace, run_entry):
    """On Windows, a pending read of such a pipe blocks the import of SciPy."""
    job_id = workspace.jobs.submit(run_entry, TrainTask((SLOW_RECIPE,)))
    worker = wait_until(lambda: workspace.jobs.get(job_id).worker)
    standard_input = Path(f"/proc/{worker.pid}/fd/0").readlink()
    workspace.jobs.cancel(workspace.jobs.get(job_id))
    assert standard_input == Path("/dev/null")


@pytest.mark.skipif(not hasattr(psutil, "RLIMIT_AS"), reason="It limits a process's memory.")
def test_out_of_memory_job_reports_the_cause_and_keeps_finished_models(workspace, run_entry):
    large_batch_recipe = make_recipe(
        "tcn", settings={"layout": "sequence", "batch": 65_536, "epochs": 1000}
    )
    job_id = workspace.jobs.submit(
        run_entry, TrainTask((make_recipe("mlp", settings={"epochs": 2}), large_batch_recipe))
    )
    wait_until(lambda: workspace.jobs.get(job_id).progress.model == "tcn")
    worker = psutil.Process(workspace.jobs.get(job_id).worker.pid)
    worker.rlimit(psutil.RLIMIT_AS, (worker.memory_info().vms + 2**26,) * 2)
    wait_until(lambda: not workspace.jobs.list_active())
    job = workspace.jobs.get(job_id)
    assert (job.state, "ran out of memory" in job.error) == ("failed", True), job.error
    assert list(workspace.runs.open(run_entry).models) == ["mlp"]


def test_queue_is_fifo_with_one_job_per_visitor_and_a_timeout(tmp_path, stock_run):
    workspaces = [
        Workspace(tmp_path / name, Quota(job_timeout_seconds=timeout_seconds))
        for name, timeout_seconds in (("a", 3), ("b", 99), ("c", 99))
    ]
    run_entries = [workspace.runs.add(replace(stock_run, models={})) for workspace in workspaces]
    for workspace, run_entry, recipe in zip(
        workspaces, run_entries, (SLOW_RECIPE, SLOW_RECIPE, make_recipe("logistic")), strict=True
    ):
        workspace.jobs.submit(run_entry, TrainTask((recipe,)))
    first_jobs, second_jobs, third_jobs = (workspace.jobs for workspace in workspaces)
    assert [
        jobs.count_jobs_ahead(jobs.get(1)) for jobs in (first_jobs, second_jobs, third_jobs)
    ] == [
        0,
        1,
        2,
    ]
    with pytest.raises(ScrmError, match="one job at a time"):
        third_jobs.submit(run_entries[2], TrainTask((SLOW_RECIPE,)))
    second_jobs.cancel(second_jobs.get(1))
    assert third_jobs.count_jobs_ahead(third_jobs.get(1)) <= 1
    wait_until(lambda: not third_jobs.list_active())
    assert [jobs.get(1).state for jobs in (first_jobs, second_jobs, third_jobs)] == [
        "failed",
        "cancelled",
        "done",
    ]
    assert "others get their turn" in first_jobs.get(1).error


def test_concurrent_processes_lose_no_writes(workspace, run_entry):
    script = """
import os, sys, time
from scrm_core import Scenario, Workspace, demo_table, make_recipe
from scrm_core.workspace.jobs.tasks import TrainTask
workspace, model_name = Workspace(), sys.argv[1]
run_entry = workspace.runs.list_entries()[0]
workspace.jobs.submit(run_entry, TrainTask((make_recipe("logistic"), make_recipe(model_name))))
for index in range(10):
    workspace.tables.add(demo_table("stock", rows=200))
    workspace.get_record_store(run_entry).scenarios.save(Scenario(name=f"{model_name} {index}"))
while any(job.server.pid == os.getpid() for job in workspace.jobs.list_active()):
    time.sleep(0.1)
"""
    processes = [
        subprocess.Popen([sys.executable, "-c", script, model_name])
        for model_name in ("tree", "naive-bayes")
    ]
    assert [process.wait() for process in processes] == [0, 0]
    assert [job.state for job in workspace.jobs.list_for_owner(run_entry)] == ["done", "done"]
    assert sorted(workspace.runs.open(run_entry).models) == ["logistic", "naive-bayes", "tree"]
    table_entries = workspace.tables.list_entries()
    assert (
        len({table_entry.name for table_entry in table_entries})
        == len(workspace.get_record_store(run_entry).scenarios.list_all())
        == 20
    )
    assert {len(workspace.tables.open(table_entry).frame) for table_entry in table_entries} == {200}
