import errno
import os

import pandas as pd
import pytest

from scrm_core import Workspace, demo_table
from tests.synthetic_data import make_synthetic_table

FORECAST_OPTIONS = ("--date", "week", "--quantity", "quantity", "--every", "week", "--horizon", 2)


@pytest.fixture
def stock_path(stock_run, write_csv):
    Workspace().runs.add(stock_run, "stock")
    return write_csv(stock_run.table.frame.head(300), "stock.csv")


@pytest.fixture
def sales_path(write_csv):
    return write_csv(demo_table("sales", rows=3).frame, "sales.csv")


@pytest.mark.parametrize("create_alias", [None, os.link, os.symlink])
def test_forecast_never_overwrites_its_stock_file(
    run_failing_command, stock_path, sales_path, tmp_path, create_alias
):
    content, output_path = stock_path.read_bytes(), stock_path
    if create_alias:
        create_alias(stock_path, output_path := tmp_path / "alias.csv")
    paths = ("--out", output_path, "--stock", stock_path, "--orders", tmp_path / "orders.xlsx")
    assert "would replace your input" in run_failing_command(
        "forecast", sales_path, *FORECAST_OPTIONS, *paths
    )
    assert stock_path.read_bytes() == content


@pytest.mark.parametrize(
    ("command", "output_name"),
    [
        (("worklist", "--run", "stock"), "out.xlsx"),
        (("report", "stock"), "out.html"),
        (("recommend", "stock"), "out.csv"),
        (("score", "stock"), "out.csv"),
    ],
)
def test_failed_write_keeps_the_previous_output(
    run_failing_command, stock_path, tmp_path, monkeypatch, command, output_name
):
    def fail_with_full_disk(descriptor):
        raise OSError(errno.ENOSPC, "No space left on device")

    output_path = tmp_path / "outputs" / output_name
    output_path.parent.mkdir()
    output_path.write_text("last week")
    monkeypatch.setattr(os, "fsync", fail_with_full_disk)
    assert "No space left" in run_failing_command(*command, stock_path, "--out", output_path)
    assert [path.read_text() for path in output_path.parent.iterdir()] == ["last week"]


def test_replaced_output_keeps_its_permissions_and_link(run_command, stock_path, tmp_path):
    target_path, link_path = tmp_path / "private.csv", tmp_path / "latest.csv"
    target_path.touch(mode=0o600)
    link_path.symlink_to(target_path)
    run_command("worklist", stock_path, "--run", "stock", "--out", link_path)
    assert (link_path.is_symlink(), target_path.stat().st_mode & 0o777) == (True, 0o600)
    assert "Risk" in pd.read_csv(target_path)


def test_output_format_follows_the_suffix(
    run_command, run_failing_command, stock_path, sales_path, tmp_path
):
    for command in (
        ("forecast", sales_path, *FORECAST_OPTIONS),
        ("recommend", "stock", stock_path),
    ):
        for name in ("out.csv", "out.xlsx"):
            run_command(*command, "--out", tmp_path / name)
        expected = pd.read_csv(tmp_path / "out.csv")
        actual = pd.read_excel(tmp_path / "out.xlsx", engine="calamine")
        assert (actual.shape, list(actual)) == (expected.shape, list(expected))
        assert ".xlsx" in run_failing_command(*command, "--out", tmp_path / "out.parquet")


def test_scoring_by_name_uses_the_latest_training(run_command, write_csv, tmp_path):
    options = ("--target", "outcome", "--positive", "Yes", "--name", "risk", "--model", "logistic")
    run_command("train", write_csv(make_synthetic_table(intercept=-4)), *options)
    result = run_command("train", write_csv(frame := make_synthetic_table(intercept=2)), *options)
    assert (result["run"], result["previous_run"]) == ("risk", "risk-1")
    mean_risks = []
    for name in ("risk", "risk-1"):
        run_command("score", name, tmp_path / "table.csv", "--out", tmp_path / "scores.csv")
        mean_risks.append(pd.read_csv(tmp_path / "scores.csv")["risk"].mean())
    event_rates = [
        (training_frame["outcome"] == "Yes").mean()
        for training_frame in (frame, make_synthetic_table(intercept=-4))
    ]
    assert mean_risks == pytest.approx(event_rates, abs=0.03)
