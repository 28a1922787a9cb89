"""Fixtures that run `scrm` in this process."""

import json

import pytest

from scrm_core.cli.main import main


@pytest.fixture
def run_command(capsys):
    """A function that runs a command with `--json`, asserts success and returns the JSON object."""

    def run_with_json(*arguments):
        assert main([*map(str, arguments), "--json"]) == 0, capsys.readouterr().err
        return json.loads(capsys.readouterr().out)

    return run_with_json


@pytest.fixture
def run_failing_command(capsys):
    """A function that runs a command, asserts exit status 1 and returns its standard error."""

    def run_and_expect_failure(*arguments):
        assert main(list(map(str, arguments))) == 1
        captured_output = capsys.readouterr()
        assert captured_output.out == ""
        return captured_output.err

    return run_and_expect_failure


@pytest.fixture
def write_csv(tmp_path):
    """A function that writes a frame to a CSV file in `tmp_path`, and returns its path."""

    def write_frame(frame, file_name="table.csv", **csv_options):
        frame.to_csv(tmp_path / file_name, index=False, **csv_options)
        return tmp_path / file_name

    return write_frame
