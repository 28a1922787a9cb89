"""Submitting background jobs, and rendering their progress and results."""

from collections.abc import Callable

import streamlit as st

from scrm_core.charts.curves import plot_loss_curves
from scrm_core.formatting import format_duration, format_list
from scrm_core.ui.components.display import display_errors_inline, escape_markdown, render_chart
from scrm_core.ui.state import cache
from scrm_core.workspace.catalog import CatalogEntry
from scrm_core.workspace.jobs.repository import Job
from scrm_core.workspace.jobs.tasks import Task

_ACTIVE_JOB_IDS_KEY = "active job ids"


def get_step_label(model_name: str) -> str:
    """Return the x-axis title of the loss curve of `model_name`."""
    return "Trees" if model_name.startswith("boosting") else "Epochs"


def submit_job(owner: CatalogEntry, task: Task) -> None:
    """Submit `task` for `owner` and rerun the page, or render the `ScrmError` that refuses it."""
    with display_errors_inline():
        cache.get_workspace().jobs.submit(owner, task)
        st.rerun()


def snapshot_active_jobs() -> list[Job]:
    """Return the workspace's active jobs, and store their ids in the session state.

    Call it before the page runs, so that `render_jobs` detects a job that ends during the run.
    """
    active_jobs = cache.get_workspace().jobs.list_active()
    st.session_state[_ACTIVE_JOB_IDS_KEY] = {job.id for job in active_jobs}
    return active_jobs


def render_jobs(
    owner: CatalogEntry, task_filter: Callable[[Task], bool], *, show_loss_curve: bool = True
) -> list[Job]:
    """Render the progress of the matching active jobs, or else the last one's failure.

    Reruns the page if a matching job has ended since `snapshot_active_jobs`.

    Args:
        owner: The entry that the jobs were submitted for.
        task_filter: Selects jobs by their task.
        show_loss_curve: Whether to plot the loss of the model in training.

    Returns:
        The matching jobs that are active.
    """
    jobs = [
        job for job in cache.get_workspace().jobs.list_for_owner(owner) if task_filter(job.task)
    ]
    active_jobs = [job for job in jobs if job.is_active]
    if any(job.id in st.session_state[_ACTIVE_JOB_IDS_KEY] and not job.is_active for job in jobs):
        st.rerun()
    for job in active_jobs:
        _render_progress_panel(job, show_loss_curve)
    if jobs and not active_jobs:
        _render_final_state(owner, jobs[-1])
    return active_jobs


@st.fragment(run_every=1)
def render_progress_bar(snapshot: Job) -> None:
    """Render a progress bar for the job in `snapshot`, refreshed every second."""
    job = _refresh_job(snapshot)
    st.progress(job.progress.share, _format_progress(job))


@st.fragment(run_every=0.8)
def _render_progress_panel(snapshot: Job, show_loss_curve: bool) -> None:
    job = _refresh_job(snapshot)
    with st.container(border=True):
        with st.container(horizontal=True, vertical_alignment="center"):
            st.progress(job.progress.share, _format_progress(job))
            if st.button("Cancel", key=f"cancel {job.id}", help="Whatever is finished is kept."):
                cache.get_workspace().jobs.cancel(job)
                st.rerun()
        st.caption("You can leave this page or close the tab; the work goes on.")
        if show_loss_curve and job.progress.steps:
            model_name = job.progress.model
            render_chart(
                plot_loss_curves(model_name, job.progress.steps, get_step_label(model_name)),
                f"Live loss of job {job.id}",
            )


def _render_final_state(owner: CatalogEntry, job: Job) -> None:
    finished_text = f" Kept: {format_list(job.progress.finished)}." if job.progress.finished else ""
    if job.state == "cancelled":
        st.info(
            escape_markdown(f"{job.task.kind} was cancelled.{finished_text}"),
            icon=":material/cancel:",
        )
    if job.state == "failed":
        st.error(
            escape_markdown(f"{job.task.kind} failed. {job.error}{finished_text}"),
            icon=":material/error:",
        )
        if st.button("Retry", key=f"retry {job.id}", help="Do what was not finished."):
            submit_job(owner, job.task)


def _refresh_job(snapshot: Job) -> Job:
    """Return the job's current state. Rerun the page if the job or one of its models finished."""
    job = next(
        (job for job in cache.get_workspace().jobs.list_active() if job.id == snapshot.id), None
    )
    if job is None or job.progress.finished != snapshot.progress.finished:
        st.rerun()
    return job


def _format_progress(job: Job) -> str:
    progress = job.progress
    if not progress.model:
        jobs_ahead_count = cache.get_workspace().jobs.count_jobs_ahead(job)
        return (
            f"Waiting for your turn: number {jobs_ahead_count + 1} in line."
            if jobs_ahead_count
            else "Starting…"
        )
    remaining_text = (
        f" About {format_duration(progress.seconds_left)} left." if progress.seconds_left else ""
    )
    return escape_markdown(f"{progress.model}: {progress.stage}.{remaining_text}")
