"""Run a command in a subprocess, and measure its wall time and peak memory."""

import json
import os
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

ROOT = Path(__file__).parents[1]
DATA_DIRECTORY = Path(os.environ.get("SCRM_DATA", ROOT.parent / "shared" / "data"))
SEEDS = (0, 1, 2)


@dataclass(frozen=True)
class ProcessResult:
    """The measurements and the output of a finished process.

    Attributes:
        seconds: Wall time.
        peak_memory_gb: Maximum resident set size.
        output: The JSON object on the last line of its stdout.
    """

    seconds: float
    peak_memory_gb: float
    output: dict[str, Any]


def run_timed(*command: object) -> ProcessResult:
    """Run and measure `command`, whose last line of stdout must be a JSON object.

    Raises:
        SystemExit: The command exited with a nonzero status.
    """
    start_time = time.perf_counter()
    with subprocess.Popen(
        list(map(str, command)), stdout=subprocess.PIPE, stderr=subprocess.DEVNULL
    ) as process:
        stdout = process.stdout.read()
        _, wait_status, usage = os.wait4(process.pid, 0)
    if wait_status:
        raise SystemExit(f"Command failed with {wait_status=}: {' '.join(map(str, command))}")
    seconds = time.perf_counter() - start_time
    return ProcessResult(seconds, usage.ru_maxrss / 1e6, json.loads(stdout.splitlines()[-1]))


def run_scrm(*arguments: object) -> ProcessResult:
    """Run and measure `scrm` with `arguments` and `--json`."""
    return run_timed(Path(sys.executable).with_name("scrm"), *arguments, "--json")
