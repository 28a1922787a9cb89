"""Fault injection into a real server and its worker. All completed work must still open."""

import psutil
import pytest

import scrm_core
from scrm_core.tables.demos.stock import simulate_stock
from tests.browser.dashboard import Dashboard
from tests.browser.servers import fork_server
from tests.conftest import has_exited, wait_until


@pytest.fixture
def server(workspace, stock_run, stored_stock_run, tmp_path):
    """A server that may log tracebacks. After it stops, all stored work must still open."""
    record_store = workspace.get_record_store(stored_stock_run)
    record_store.scenarios.save(scrm_core.Scenario(name="Slip", delay_days=7))
    with fork_server(workspace.home, tmp_path / "log") as running_server:
        yield running_server
    assert all(len(workspace.tables.open(entry).frame) for entry in workspace.tables.list_entries())
    run = workspace.runs.open(stored_stock_run)
    for model_name in {*run.models, *stock_run.models}:
        worklist = scrm_core.worklist(run, stock_run.table.frame.head(500), model=model_name)
        assert (
            "backorders" in scrm_core.play(worklist, record_store.scenarios.list_all()[0]).verdict()
        )


@pytest.fixture
def dashboard(browser, server):
    """A tab with no checks at teardown, because a test may kill its server."""
    with Dashboard(browser, server.port) as new_dashboard:
        yield new_dashboard


def start_training(dashboard, workspace, model_name):
    """Start training `model_name`, and return the worker process once it reports progress."""
    dashboard.open_path("train")
    dashboard.expect_text("Ready: 2 models")
    dashboard.main.get_by_role("button", name=model_name, exact=True).click()
    dashboard.click("Train 1 model")
    (job,) = wait_until(
        lambda: [job for job in workspace.jobs.list_active() if job.progress.model], 0.01
    )
    return psutil.Process(job.worker.pid)


def test_killed_worker_and_full_disk_show_cause_and_retry_succeeds(dashboard, server, workspace):
    start_training(dashboard, workspace, "mlp").kill()
    dashboard.expect_text("Training failed. Its process was killed")
    dashboard.click("Retry")
    (job,) = wait_until(lambda: [job for job in workspace.jobs.list_active() if job.worker], 0.01)
    # With a file size limit of 0, every write fails, as on a full disk.
    original_limits = server.process.rlimit(psutil.RLIMIT_FSIZE)
    for process in (server.process, psutil.Process(job.worker.pid)):
        process.rlimit(psutil.RLIMIT_FSIZE, (0, original_limits[1]))
    dashboard.expect_text("Check the disk's free space")
    dashboard.navigate_to("Summary")
    dashboard.expect_text("expect about")
    server.process.rlimit(psutil.RLIMIT_FSIZE, original_limits)
    dashboard.navigate_to("Train")
    dashboard.click("Retry")
    dashboard.expect_text("Ready: 3 models")


def test_server_killed_during_write_stops_worker_and_loses_no_data(
    browser, dashboard, server, workspace, tmp_path
):
    simulate_stock(60_000).to_csv(tmp_path / "large.csv", index=False)
    worker = start_training(dashboard, workspace, "tcn")
    worker.suspend()  # Otherwise it might finish before the server is killed.
    dashboard.navigate_to("Data")
    initial_paths = set(workspace.home.glob("entries/*"))
    dashboard.upload_files(tmp_path / "large.csv")
    wait_until(lambda: set(workspace.home.glob("entries/*")) - initial_paths, 0.001)
    server.process.kill()
    worker.resume()
    wait_until(lambda: has_exited(worker.pid))
    with (
        fork_server(workspace.home, server.log_path) as restarted_server,
        Dashboard(browser, restarted_server.port) as new_dashboard,
    ):
        new_dashboard.open_path("train")
        new_dashboard.select_option("Table", "Distributor stock")
        new_dashboard.expect_text("It stopped when the dashboard was closed or killed")
        new_dashboard.expect_text("Retry")
    assert len(workspace.runs.list_model_entries(workspace.runs.list_entries()[0])) == 2


def test_corrupt_model_is_rebuilt_when_page_opens(dashboard, workspace):
    for path in workspace.home.glob("entries/*/*/estimator"):
        if path.read_bytes().startswith(b"tree"):
            path.write_bytes(b"junk")
    dashboard.open_path("order")
    dashboard.expect_text("boosting no longer loaded, and was rebuilt")
    dashboard.expect_text("The two agree")
