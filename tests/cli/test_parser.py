import subprocess
import sys
from pathlib import Path

import pytest

from scrm_core.cli.main import main
from scrm_core.cli.parser import COMMAND_DESCRIPTIONS, parse_command_line


def parse_arguments(*argv):
    _, bound_arguments = parse_command_line(argv)
    bound_arguments.apply_defaults()
    return bound_arguments.arguments


def test_help_imports_no_large_library():
    script = f"""
import sys
from scrm_core.cli.main import main
assert main(["--help"]) == 0
for name in {list(COMMAND_DESCRIPTIONS)}:
    assert main([name, "--help"]) == 0
large_libraries = {{"numpy", "pandas", "torch", "streamlit", "markdown_it", "docutils"}}
print(large_libraries & set(sys.modules))
"""
    output = subprocess.check_output([sys.executable, "-c", script], text=True, timeout=60)
    assert output.count("Usage: scrm") == len(COMMAND_DESCRIPTIONS) + 1
    assert output.splitlines()[-1] == "set()"


def test_help_shows_brackets_and_no_negative_flags(capsys):
    assert main(["train", "-h"]) == 0
    output = capsys.readouterr().out
    assert "--set [MODEL.]SETTING=VALUE" in output
    assert "--no-" not in output
    assert "--empty-" not in output


@pytest.mark.parametrize("argv", [[], ["--port", "80", "--no-browser"]])
def test_default_command_is_app(argv):
    command, _ = parse_command_line(argv)
    assert command.__module__ == "scrm_core.cli.commands.app"


@pytest.mark.parametrize(
    "value", ["none", "null", "", "-5", "-99;-1", "-- comment\nSELECT 1", "[1, 2]", '{"a": 1}']
)
def test_text_values_are_passed_unchanged(value):
    arguments = parse_arguments("inspect", value, "--positive", value, "--exclude", value)
    options = arguments["question_options"]
    assert (arguments["file"], options.positive, options.exclude) == (value, value, (value,))


def test_hyphenated_values_are_accepted_after_equals_or_the_delimiter():
    arguments = parse_arguments("score", "--out=-x.csv", "--", "-run", "-file.csv")
    actual = (arguments["output_path"], arguments["run_name"], arguments["file"])
    assert actual == (Path("-x.csv"), "-run", "-file.csv")


def test_repeated_options_accumulate_or_keep_the_last_value():
    argv = ["--set", "a=1", "--set=b = 2", "--resample", "smote", "--resample", "none"]
    options = parse_arguments("train", "file.csv", *argv)["training_options"]
    assert (options.hyperparameters, options.resample) == ((("a", "1"), ("b", "2")), "none")


@pytest.mark.parametrize(
    ("argv", "expected_text"),
    [
        (["unknown"], "unknown"),
        (["train"], "FILE"),
        (["score", "run", "file.csv"], "--out"),
        (["inspect", "file.csv", "--target"], "--target"),
        (["inspect", "file.csv", "--target", "--json"], "--target"),
        (["inspect", "file.csv", "--targ", "late"], "--targ"),
        (["inspect", "file.csv", "--no-keep-index"], "--no-keep-index"),
        (["inspect", "file.csv", "--empty-where"], "--empty-where"),
        (["inspect", "file.csv", "--decimal", "none"], "none is not one of point, comma"),
        (["inspect", "file.csv", "--header-row", "1.5"], "1.5 is not a whole number"),
        (["inspect", "file.csv", "--seed", "-1"], ": -1 is not a whole number"),
        (["inspect", "file.csv", "--kind", "[bold]a b/" * 20], "[bold]a b/" * 20),
    ],
)
def test_usage_error_exits_with_status_2_and_plain_text(capsys, argv, expected_text):
    assert main(argv) == 2
    captured_output = capsys.readouterr()
    assert captured_output.out == ""
    assert expected_text in captured_output.err
