"""The wrapper around every page: the first-start demo, notices, job progress and errors."""

import logging

import streamlit as st
from streamlit.navigation.page import Page

from scrm_core.errors import BrokenModelError, ScrmError
from scrm_core.ui.components import job_progress
from scrm_core.ui.components.display import display_errors_inline, escape_markdown
from scrm_core.ui.components.upload import release_uploads
from scrm_core.ui.server.authentication import SIGN_OUT_PATH
from scrm_core.ui.state import cache, preload
from scrm_core.workspace.jobs.tasks import RebuildModelTask
from scrm_core.workspace.server_settings import read_server_settings

# At tablet widths, side-by-side charts and tables are stacked vertically.
_LAYOUT_CSS = """<style>
.stMainBlockContainer { padding: 3.8rem 3rem 4rem }
.sign-out { color: inherit }
.stElementContainer:has(.sign-out) { order: 1 }
@media (max-width: 1200px) {
  .stMainBlockContainer { padding-inline: 1.2rem }
  .stColumn:has(.stPlotlyChart, .stDataFrame, .stTable) { min-width: 100% }
}
@media (max-width: 1000px) { .stElementContainer:has(> .stMetric) { min-width: 40% } }
</style>"""
_SIGN_OUT_LINK = f'<a href=".{SIGN_OUT_PATH}" class="sign-out">Sign out</a>'
_PAGES_WITH_JOB_PROGRESS = ("Train", "Lab", "Demand", "Studies")
_logger = logging.getLogger(__name__)


def run_page(page: Page) -> None:
    """Run `page`, rendering any exception as an error message.

    A `BrokenModelError` starts a rebuild of the model. An exception that is not a `ScrmError` is
    also logged. Background preloading starts after the first page has run.
    """
    st.html(_LAYOUT_CSS)
    if read_server_settings().password:
        st.sidebar.html(_SIGN_OUT_LINK)
    try:
        if "started" not in st.session_state:
            with display_errors_inline():
                cache.ensure_demo()
            st.session_state["started"] = True
        if st.session_state.get("page title") != page.title:
            release_uploads()  # Uploads that failed to parse do not survive a page change.
            st.session_state["page title"] = page.title
        if notice := cache.get_workspace().get_recovery_notice():
            st.warning(escape_markdown(notice), icon=":material/restore:")
        if (
            active_jobs := job_progress.snapshot_active_jobs()
        ) and page.title not in _PAGES_WITH_JOB_PROGRESS:
            with st.sidebar:
                job_progress.render_progress_bar(active_jobs[0])
        try:
            page.run()
        except BrokenModelError as error:
            _rebuild_model(error)
    except ScrmError as error:
        st.error(escape_markdown(error), icon=":material/error:")
    except Exception:
        _logger.exception("The %s page failed", page.title)
        st.error(
            "Something went wrong on this page, and it is SCRM's fault. Your tables and runs are "
            "safe. The details are in the terminal where SCRM runs.",
            icon=":material/bug_report:",
        )
    finally:
        preload.start_preloading()


def _rebuild_model(error: BrokenModelError) -> None:
    workspace, task = cache.get_workspace(), RebuildModelTask(error.model_id)
    run_entry = workspace.runs.find(error.run_id)
    st.warning(
        escape_markdown(f"{error} SCRM is training it again from its stored recipe."),
        icon=":material/build:",
    )
    job_progress.render_jobs(run_entry, lambda job_task: job_task == task)
    last_job = next(
        (job for job in workspace.jobs.list_for_owner(run_entry)[::-1] if job.task == task), None
    )
    if not last_job or (
        last_job.state == "cancelled" and st.button("Rebuild it", help="Start again.")
    ):
        job_progress.submit_job(run_entry, task)
