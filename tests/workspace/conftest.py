"""Fixtures of the workspace tests."""

import subprocess

import pytest

from scrm_core.workspace.timed_calls import execute_call


@pytest.fixture
def in_process_timed_calls(monkeypatch):
    """Make `call_with_timeout` pickle its call and result as usual, but start no process."""

    def run_in_process(command, **options):
        return subprocess.CompletedProcess(command, 0, execute_call(options["input"]))

    monkeypatch.setattr(subprocess, "run", run_in_process)
