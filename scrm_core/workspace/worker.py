"""The process that executes one job: `python -m scrm_core.workspace.worker DIRECTORY JOB_ID`."""

import os
import sys
import threading
import time
from pathlib import Path

from filelock import FileLock

from scrm_core.cluster import connect_cluster
from scrm_core.errors import OUT_OF_MEMORY_MESSAGE, ModelError, ScrmError
from scrm_core.runs.batch_training import train_batch
from scrm_core.runs.job_progress import JobProgress, ProgressCallback, ProgressTracker
from scrm_core.workspace.jobs.job_queue import EXIT_HANDLED_ERROR, POLL_INTERVAL_SECONDS
from scrm_core.workspace.jobs.lease import Lease
from scrm_core.workspace.jobs.repository import Job
from scrm_core.workspace.jobs.tasks import (
    ForecastTask,
    RebuildModelTask,
    ReplicateStudyTask,
    SelectFeaturesTask,
    TrainTask,
)
from scrm_core.workspace.timed_calls import lower_process_priority
from scrm_core.workspace.workspace import Workspace
lazy from scrm_core.forecasting.aggregation import build_demand
lazy from scrm_core.forecasting.forecast import forecast
lazy from scrm_core.research.lab.feature_selection import select
lazy from scrm_core.research.studies.registry import replay_study

_PROGRESS_INTERVAL_SECONDS = 0.3


def execute_job(workspace: Workspace, job: Job) -> None:
    """Run the task of `job`, and store its result in `workspace`.

    Task-specific modules are imported lazily, because every job starts a new process.

    Raises:
        ScrmError: The task failed. Models that were trained successfully remain stored.
    """
    runs, tables = workspace.runs, workspace.tables
    report_progress = _make_progress_reporter(workspace, job)
    cluster_address = os.environ.get("SCRM_CLUSTER")
    match job.task:
        case TrainTask(recipes):
            entry, tracker = runs.find(job.owner_id), ProgressTracker(report_progress)
            with connect_cluster(cluster_address) as cluster:
                for trained_model in train_batch(runs.open(entry), recipes, tracker, cluster):
                    runs.add_model(entry, trained_model)
            if tracker.latest.failures:
                raise ModelError(tracker.latest.failure_message)
        case SelectFeaturesTask(settings):
            entry = runs.find(job.owner_id)
            selection = select(runs.open_without_models(entry), settings, report_progress)
            workspace.get_record_store(entry).selection.save(selection)
        case RebuildModelTask(model_id):
            runs.rebuild_model(runs.find(job.owner_id), model_id, report_progress)
        case ForecastTask(choices):

            def report_backtest_progress(fraction: float) -> None:
                report_progress(
                    JobProgress("Forecast", "testing each method on the past", fraction)
                )

            entry = tables.find(job.owner_id)
            demand = build_demand(tables.open(entry), choices, tables.get_read_options(entry))
            with connect_cluster(cluster_address) as cluster:
                demand_forecast = forecast(
                    demand, choices.horizon, report_backtest_progress, cluster
                )
            workspace.forecasts.add(entry, choices, demand_forecast)
        case ReplicateStudyTask(study_name):
            entry = tables.find(job.owner_id)
            study_result = replay_study(
                study_name, tables.open(entry), tables.get_choices(entry), on_status=report_progress
            )
            workspace.get_record_store(entry).study_results.save(study_result)


def _make_progress_reporter(workspace: Workspace, job: Job) -> ProgressCallback:
    """Return a callback that stores every change of stage, and throttles other updates."""
    last_report_time, last_stage = 0.0, ("", "")

    def report_progress(progress: JobProgress) -> None:
        nonlocal last_report_time, last_stage
        stage = (progress.model, progress.stage)
        if stage != last_stage or time.monotonic() - last_report_time > _PROGRESS_INTERVAL_SECONDS:
            workspace.jobs.save_progress(job.id, progress)
            last_report_time, last_stage = time.monotonic(), stage

    return report_progress


def _exit_when_lease_ends(lease: Lease) -> None:
    while lease.is_held():
        time.sleep(POLL_INTERVAL_SECONDS)
    os._exit(1)


def main(workspace_directory: Path, job_id: int) -> int:
    """Execute the job `job_id` unless it was cancelled, and return the process's exit code.

    Returns:
        0, or `EXIT_HANDLED_ERROR` after writing the error as the last line of standard output.
    """
    threading.Thread(
        target=_exit_when_lease_ends, args=[Lease(workspace_directory, job_id)], daemon=True
    ).start()
    lower_process_priority()
    try:
        workspace = Workspace(workspace_directory)
        # Each server has a separate queue, so this lock serializes the jobs of several servers.
        with FileLock(workspace_directory / "jobs.lock"):
            if workspace.jobs.mark_running(job_id):
                execute_job(workspace, workspace.jobs.get(job_id))
    except (ScrmError, MemoryError, OSError) as error:
        message = (
            OUT_OF_MEMORY_MESSAGE
            if isinstance(error, MemoryError)
            else " ".join(str(error).split())
        )
        sys.stdout.buffer.write(f"\n{message}".encode())
        return EXIT_HANDLED_ERROR
    return 0


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1]), int(sys.argv[2])))
