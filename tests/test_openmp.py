"""The macOS start-up logic, in real processes that report their platform as darwin."""

import json
import os
import subprocess
import sys

import pytest

SCRIPT = """
import json, os, pathlib, sys, importlib.util
if os.environ.get("IS_HARDENED"):
    os.environ.pop("DYLD_LIBRARY_PATH", None)
sys.platform = sys.argv[1]
from scrm_core.cli.main import main
if sys.argv[2] == "command":
    sys.argv[1:] = ["--help"]
    try:
        main()
    except SystemExit:
        pass
print(json.dumps([os.environ.get(name) for name in ("DYLD_LIBRARY_PATH", "OMP_NUM_THREADS")]))
"""


@pytest.mark.parametrize(
    ("platform", "caller", "is_hardened", "shares_runtime", "expected_threads"),
    [
        ("darwin", "command", "", True, "4"),
        ("darwin", "command", "1", False, "1"),
        ("darwin", "library", "", False, "1"),
        ("linux", "command", "", False, "4"),
    ],
)
def test_process_has_one_openmp_runtime_or_one_thread(
    tmp_path, platform, caller, is_hardened, shares_runtime, expected_threads
):
    library_directory = tmp_path / "torch" / "lib"
    library_directory.mkdir(parents=True)
    (library_directory / "libomp.dylib").touch()
    (tmp_path / "torch" / "__init__.py").touch()
    environment = {name: value for name, value in os.environ.items() if "DYLD" not in name}
    environment |= {"PYTHONPATH": str(tmp_path), "OMP_NUM_THREADS": "4", "IS_HARDENED": is_hardened}
    command = [sys.executable, "-c", SCRIPT, platform, caller]
    output = subprocess.check_output(command, env=environment, text=True, timeout=60)
    expected_path = str(library_directory) if shares_runtime else None
    assert json.loads(output.splitlines()[-1]) == [expected_path, expected_threads]
