import os
import time
from pathlib import Path

import psutil
import pytest
from hypothesis import settings

import scrm_core
from scrm_core.tables.demos.stock import simulate_stock

settings.register_profile("seeded", derandomize=True, max_examples=50, deadline=None, database=None)
settings.load_profile("seeded")

ROOT = Path(__file__).parents[1]


@pytest.fixture(scope="session")
def real_data_directory():
    directory = Path(os.environ.get("SCRM_DATA", ROOT.parent / "shared" / "data"))
    if not directory.is_dir():
        pytest.skip("The public data files are absent; set SCRM_DATA to their directory.")
    return directory


@pytest.fixture(autouse=True)
def temporary_workspace(tmp_path, monkeypatch):
    monkeypatch.setenv("SCRM_HOME", str(tmp_path / "home"))


@pytest.fixture(scope="session")
def stock_table():
    return scrm_core.demo_table("stock", rows=8000, seed=1)


@pytest.fixture(scope="session")
def stock_run(stock_table):
    return scrm_core.train(stock_table, models=["boosting", "logistic"])


@pytest.fixture(scope="session")
def deliveries_run():
    return scrm_core.train(scrm_core.demo_table("deliveries", rows=10_000, seed=1))


@pytest.fixture(scope="session")
def stock_worklist(stock_run):
    """A worklist of simulated items that are not in the training data, with no target column."""
    return scrm_core.worklist(stock_run, simulate_stock(4000, seed=7).drop(columns="backorder"))


def wait_until(condition, interval_seconds=0.05):
    """Poll `condition` for up to two minutes, and return its first truthy result."""
    deadline = time.monotonic() + 120
    while not (result := condition()):
        assert time.monotonic() < deadline, f"Timeout waiting for condition={condition!r}"
        time.sleep(interval_seconds)
    return result


def has_exited(pid):
    """Return whether the process `pid` is gone or a zombie."""
    try:
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item, call):
    """Under CI, fail a test that skips for a missing browser, database server or data file."""
    report = yield
    if os.environ.get("CI") and report.skipped:
        report.outcome = "failed"
        report.longrepr = f"Skipped, which CI does not allow: {report.longrepr}"
    return report
