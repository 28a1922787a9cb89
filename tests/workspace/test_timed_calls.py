"""The timeout on a visitor's computation, with `subprocess.run` replaced."""

import subprocess
from functools import partial

import pandas as pd
import pytest

from scrm_core import AmbiguousError, Workspace, WorkspaceError
from scrm_core.workspace.quota import Quota
from scrm_core.workspace.timed_calls import call_with_timeout

STOCK = pd.DataFrame({"SKU": ["007"], "On hand": [5], "Demand": [70]})


def test_save_stores_nothing_after_the_timeout(tmp_path, monkeypatch):
    def raise_timeout(command, *, timeout, **options):
        assert timeout == 42
        raise subprocess.TimeoutExpired(command, timeout)

    monkeypatch.setattr(subprocess, "run", raise_timeout)
    datasets = Workspace(tmp_path, Quota(job_timeout_seconds=42)).datasets
    with pytest.raises(WorkspaceError, match=r"Reading the dataset exceeded .* 42 s"):
        datasets.save("weekly", STOCK)
    assert datasets.list_entries() == []


@pytest.mark.usefixtures("in_process_timed_calls")
def test_question_keeps_its_choices_across_the_pipe(tmp_path):
    with pytest.raises(AmbiguousError) as error_info:
        Workspace(tmp_path, Quota()).datasets.save("weekly", STOCK)
    assert "Per week" in error_info.value.choices.values()


@pytest.mark.usefixtures("in_process_timed_calls")
def test_memory_error_becomes_a_message():
    with pytest.raises(WorkspaceError, match="out of memory"):
        call_with_timeout(partial(bytes, 2**60), Quota(), "Planning")


def test_killed_process_becomes_a_message(monkeypatch):
    monkeypatch.setattr(subprocess, "run", lambda *_, **__: subprocess.CompletedProcess([], -9))
    with pytest.raises(WorkspaceError, match=r"Planning failed\. Its process was killed"):
        call_with_timeout(int, Quota(), "Planning")
