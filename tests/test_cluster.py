"""A real scheduler and two workers on loopback. One worker is killed while it has work."""

import json
import subprocess
import sys
import threading
from contextlib import ExitStack
from pathlib import Path

import numpy as np
import pandas as pd
import psutil
import pytest
from distributed import Client

import scrm_core
from scrm_core.cli.main import main
from scrm_core.tables import chunks
from scrm_core.tables.demos.stock import simulate_sales, simulate_stock
from tests.conftest import wait_until

DASK = Path(sys.executable).with_name("dask")


@pytest.fixture(scope="module")
def scheduler(tmp_path_factory):
    """Yield the scheduler address, and a function that starts a worker."""
    directory = tmp_path_factory.mktemp("cluster")
    with ExitStack() as processes:

        def start_process(*arguments):
            command = [DASK, *arguments, "--host", "127.0.0.1", "--no-dashboard"]
            command += ["--dashboard-address", "127.0.0.1:0", "--scheduler-file", "address.json"]
            process = subprocess.Popen(command, cwd=directory, stderr=subprocess.DEVNULL)
            processes.enter_context(process)
            processes.callback(process.kill)

        start_process("scheduler", "--port", "0")
        address_path = directory / "address.json"
        wait_until(lambda: address_path.exists() and address_path.read_text().endswith("}"))
        yield (
            json.loads(address_path.read_text())["address"],
            lambda: start_process("worker", "--no-nanny", "--nthreads", "1"),
        )


@pytest.fixture
def cluster(scheduler):
    address, start_worker = scheduler
    with Client(address, set_as_default=False) as client:
        for _ in range(2 - len(client.nthreads())):
            start_worker()
        client.wait_for_workers(2, 90)
        worker_pids = client.run(lambda: __import__("os").getpid())

        def kill_busy_worker():
            def list_busy_workers():
                return [
                    worker
                    for worker, tasks in client.processing().items()
                    if "run_task_with_lock" in str(tasks)
                ]

            psutil.Process(worker_pids[wait_until(list_busy_workers, 0.005)[0]]).kill()

        kill_thread = threading.Thread(target=kill_busy_worker)
        kill_thread.start()
        yield address
        kill_thread.join()
        wait_until(lambda: len(client.nthreads()) == 1)


def test_cluster_training_matches_local_training(cluster):
    table = scrm_core.demo_table("stock", rows=3000)
    hyperparameters = {"epochs": 2}
    models = [
        "boosting",
        *(scrm_core.make_recipe(name, settings=hyperparameters) for name in ("gru", "gru+svm")),
        scrm_core.make_recipe("vote-scdg", settings={"members": "boosting,logistic"}),
    ]
    cluster_run, local_run = (
        scrm_core.train(table, models=models, cluster=address) for address in (cluster, None)
    )
    assert list(cluster_run.models) == list(local_run.models)
    runs = scrm_core.Workspace().runs
    stored_run = runs.open(runs.add(cluster_run))
    for name in local_run.models:
        risks = (
            scrm_core.score(run, table.frame.head(300), model=name)["risk"]
            for run in (stored_run, local_run)
        )
        np.testing.assert_allclose(*risks, atol=1e-4)


def run_locally_and_on_cluster(cluster, directory, *arguments):
    for name, flags in (("cluster.csv", ["--cluster", cluster]), ("local.csv", [])):
        assert main([*map(str, arguments), "--out", str(directory / name), *flags]) == 0
    assert (directory / "cluster.csv").read_bytes() == (directory / "local.csv").read_bytes()
    return pd.read_csv(directory / "cluster.csv")


def test_cluster_forecasts_match_local_forecasts(cluster, tmp_path):
    simulate_sales(60).to_csv(tmp_path / "sales.csv", index=False)
    series_flags = "--date", "week", "--quantity", "quantity", "--item", "sku", "--every", "week"
    forecasts = run_locally_and_on_cluster(
        cluster, tmp_path, "forecast", tmp_path / "sales.csv", *series_flags, "--horizon", 4
    )
    assert forecasts["forecast"].sum() > 0


def test_cluster_scores_of_partitioned_parquet_match_local_scores(
    cluster, stock_run, tmp_path, monkeypatch
):
    monkeypatch.setattr(chunks, "CHUNK_BYTES", 40_000)
    scrm_core.Workspace().runs.add(stock_run, "stock")
    simulate_stock(6000, seed=3).to_parquet(tmp_path / "lake", partition_cols=["site"])
    assert (
        len(run_locally_and_on_cluster(cluster, tmp_path, "score", "stock", tmp_path / "lake"))
        == 6000
    )


@pytest.mark.parametrize("address", ["nonsense://x", "127.0.0.1:port"])
def test_invalid_scheduler_address_raises_scrm_error(stock_run, tmp_path, address):
    with pytest.raises(scrm_core.ScrmError, match="No Dask scheduler"):
        scrm_core.score_to_file(stock_run, stock_run.table, tmp_path / "out.csv", cluster=address)
