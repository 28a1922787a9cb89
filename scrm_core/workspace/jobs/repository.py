"""Storage of background jobs. Their state is in the catalog, independent of any browser tab."""

import os
import time
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Literal, Self

from scrm_core.errors import WorkspaceError
from scrm_core.runs.job_progress import JobProgress
from scrm_core.workspace.catalog import Catalog, CatalogEntry
from scrm_core.workspace.jobs.job_queue import JobKey, JobQueue, run_worker
from scrm_core.workspace.jobs.lease import Lease
from scrm_core.workspace.jobs.tasks import Task
from scrm_core.workspace.serialization import from_json, to_json

JobState = Literal["queued", "running", "done", "failed", "cancelled"]
_IS_ACTIVE_SQL = "state IN ('queued', 'running')"
_ORPHANED_JOB_MESSAGE = "It stopped when the dashboard was closed or killed."

_job_queue = JobQueue()
# A full disk can prevent storing a job's result (its error, or None), so it is kept here meanwhile.
_unsaved_results: dict[JobKey, str | None] = {}


@dataclass(frozen=True)
class ProcessIdentity:
    """The process that submitted or started a job.

    Attributes:
        pid: The operating system's process id.
        started: The Unix time at which the process submitted or started the job.
    """

    pid: int
    started: float

    @classmethod
    def from_current_process(cls) -> Self:
        """Return the identity of this process, with the current time."""
        return cls(os.getpid(), time.time())


@dataclass(frozen=True)
class Job:
    """A snapshot of one background job.

    Attributes:
        id: Increases with the order of submission within a workspace.
        owner_id: The id of the run or table that the job belongs to.
        task: The work to execute.
        state: The lifecycle state.
        progress: The last progress that the worker reported.
        error: The message for the user, if the job failed.
        server: The process that submitted the job.
        worker: The process that executes the job, or None if it has not started.
    """

    id: int
    owner_id: str
    task: Task
    state: JobState
    progress: JobProgress
    error: str | None
    server: ProcessIdentity
    worker: ProcessIdentity | None

    @property
    def is_active(self) -> bool:
        """Whether the job is queued or running."""
        return self.state in ("queued", "running")


class JobRepository:
    """The jobs in `catalog`. Reading a job whose server has exited records it as failed."""

    def __init__(self, catalog: Catalog) -> None:
        self._catalog = catalog

    def submit(self, owner: CatalogEntry, task: Task) -> int:
        """Queue `task` for the run or table `owner`, and return the job's id.

        Raises:
            WorkspaceError: The workspace has a quota, and already has an active job.
        """
        self.list_active()  # Marks orphaned jobs as failed, so that they do not count below.
        with self._catalog.open_transaction() as connection:
            connection.execute("BEGIN IMMEDIATE")
            if (
                self._catalog.quota
                and connection.execute(f"SELECT 1 FROM jobs WHERE {_IS_ACTIVE_SQL}").fetchall()
            ):
                raise WorkspaceError(
                    "Here everybody has one job at a time. Wait for yours to end, or cancel it."
                )
            (job_id,) = connection.execute(
                "INSERT INTO jobs VALUES (NULL, ?, ?, 'queued', ?, NULL, ?, NULL) RETURNING id",
                (
                    owner.id,
                    to_json(task),
                    to_json(JobProgress()),
                    to_json(ProcessIdentity.from_current_process()),
                ),
            ).fetchone()
            self._get_lease(job_id).acquire()
        _job_queue.enqueue(self._get_key(job_id), lambda: self._run_job(job_id))
        return int(job_id)

    def get(self, job_id: int) -> Job:
        """Return the job `job_id`. Raise `IndexError` if it does not exist."""
        return self._select_jobs("id = ?", job_id)[0]

    def list_active(self) -> list[Job]:
        """Return the queued and running jobs, oldest first."""
        return [job for job in self._select_jobs(_IS_ACTIVE_SQL) if job.is_active]

    def list_for_owner(self, owner: CatalogEntry) -> list[Job]:
        """Return all jobs of the run or table `owner`, oldest first."""
        return self._select_jobs("owner = ?", owner.id)

    def count_jobs_ahead(self, job: Job) -> int:
        """Return the number of jobs that precede `job`, including those of other visitors."""
        earlier_job_count = sum(active_job.id < job.id for active_job in self.list_active())
        return max(earlier_job_count, _job_queue.get_position(self._get_key(job.id)))

    def mark_running(self, job_id: int) -> bool:
        """Record this process as the job's worker. Return False if it was cancelled or deleted."""
        return self._update_active_job(
            job_id, "state = 'running', worker = ?", to_json(ProcessIdentity.from_current_process())
        )

    def save_progress(self, job_id: int, progress: JobProgress) -> None:
        """Store `progress` if the job is active, without backing up the catalog."""
        self._update_active_job(job_id, "status = ?", to_json(progress), back_up=False)

    def cancel(self, job: Job) -> None:
        """Cancel `job` and end its worker. Models that it has finished remain stored."""
        self._update_active_job(job.id, "state = 'cancelled'")
        _job_queue.discard(self._get_key(job.id))
        self._get_lease(job.id).release()

    def _run_job(self, job_id: int) -> None:
        key, quota = self._get_key(job_id), self._catalog.quota
        timeout_seconds = quota.job_timeout_seconds if quota else None
        self._save_result(
            job_id, run_worker(key, timeout_seconds, lambda: self._is_cancelled(job_id))
        )

    def _is_cancelled(self, job_id: int) -> bool:
        """Return whether any process has cancelled or deleted the job."""
        with suppress(WorkspaceError), self._catalog.open_transaction() as connection:
            query = f"SELECT 1 FROM jobs WHERE id = ? AND {_IS_ACTIVE_SQL}"
            return not connection.execute(query, (job_id,)).fetchall()
        return False

    def _save_result(self, job_id: int, error: str | None) -> bool:
        """Record the job as done or failed. Return False if it had already ended."""
        key, was_active = self._get_key(job_id), True
        _unsaved_results[key] = error
        with suppress(WorkspaceError):
            state = "failed" if error else "done"
            was_active = self._update_active_job(job_id, "state = ?, error = ?", state, error)
            _unsaved_results.pop(key, None)
            self._get_lease(job_id).release()
        return was_active

    def _get_lease(self, job_id: int) -> Lease:
        return Lease(self._catalog.directory, job_id)

    def _get_key(self, job_id: int) -> JobKey:
        return JobKey(self._catalog.directory, job_id)

    def _update_active_job(
        self, job_id: int, assignments: str, *parameters: object, back_up: bool = True
    ) -> bool:
        with self._catalog.open_transaction(back_up=back_up) as connection:
            query = f"UPDATE jobs SET {assignments} WHERE id = ? AND {_IS_ACTIVE_SQL}"
            return connection.execute(query, (*parameters, job_id)).rowcount > 0

    def _select_jobs(self, condition: str, *parameters: object) -> list[Job]:
        with self._catalog.open_transaction() as connection:
            query = f"SELECT * FROM jobs WHERE {condition} ORDER BY id"
            rows = connection.execute(query, parameters).fetchall()
        return [
            self._reconcile_state(
                Job(
                    job_id,
                    owner_id,
                    from_json(task, Task),
                    state,
                    from_json(progress, JobProgress),
                    error,
                    from_json(server, ProcessIdentity),
                    worker and from_json(worker, ProcessIdentity),
                )
            )
            for job_id, owner_id, task, state, progress, error, server, worker in rows
        ]

    def _reconcile_state(self, job: Job) -> Job:
        """Return `job` in its actual state, since it may have ended without that being stored."""
        if not job.is_active:
            return job
        has_server = self._get_lease(job.id).is_held()
        try:
            error = _unsaved_results[self._get_key(job.id)] if has_server else _ORPHANED_JOB_MESSAGE
        except KeyError:
            return job
        if not self._save_result(job.id, error):  # It ended normally after its row was read.
            return next(iter(self._select_jobs("id = ?", job.id)), replace(job, state="cancelled"))
        return replace(job, state="failed" if error else "done", error=error)
