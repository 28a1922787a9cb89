"""The timeout on a visitor's computation that is not a job, such as reading a dataset.

A thread cannot be stopped, so the call runs in a process. The function and its result are pickled
through that process's pipes, and never stored.
"""

import os
import pickle
import subprocess
import sys
from collections.abc import Callable
from contextlib import redirect_stdout, suppress
from pathlib import Path

from scrm_core.errors import OUT_OF_MEMORY_MESSAGE, ScrmError, WorkspaceError
from scrm_core.workspace.jobs.job_queue import describe_exit_code
from scrm_core.workspace.quota import Quota
from scrm_core.workspace.server_settings import read_server_settings


def call_with_timeout[T](function: Callable[[], T], quota: Quota | None, description: str) -> T:
    """Return `function()`, computed within `quota.job_timeout_seconds`.

    Args:
        function: A picklable function with a picklable result.
        quota: The visitor's limits. With None, `function` runs in this thread, with no timeout.
        description: The subject of an error message, such as "Planning".

    Raises:
        ScrmError: `function` raised it.
        WorkspaceError: The timeout expired, or the process failed.
    """
    if not quota:
        return function()
    try:
        process = subprocess.run(
            [sys.executable, "-P", "-m", __name__],
            input=pickle.dumps(function),
            stdout=subprocess.PIPE,
            timeout=quota.job_timeout_seconds,
            check=False,
        )
    except subprocess.TimeoutExpired:
        raise WorkspaceError(
            f"{description} exceeded this server's timeout of {quota.job_timeout_seconds:g} s. "
            "Use fewer rows or smaller files."
        ) from None
    if process.returncode:
        raise WorkspaceError(f"{description} failed. {describe_exit_code(process.returncode)}")
    result: T | ScrmError = pickle.loads(process.stdout)
    if isinstance(result, ScrmError):
        raise result
    return result


def execute_call(pickled_function: bytes) -> bytes:
    """Call `pickled_function`, and return its pickled result or `ScrmError`."""
    try:
        with redirect_stdout(sys.stderr):  # Standard output carries the result.
            return pickle.dumps(pickle.loads(pickled_function)())
    except ScrmError as error:
        return pickle.dumps(error)
    except MemoryError:
        return pickle.dumps(WorkspaceError(OUT_OF_MEMORY_MESSAGE))


def lower_process_priority() -> None:
    """Lower the CPU priority on a shared server, and make the OOM killer prefer this process."""
    if read_server_settings().is_shared and hasattr(os, "nice"):
        os.nice(5)
    with suppress(OSError):
        Path("/proc/self/oom_score_adj").write_text("1000")


if __name__ == "__main__":
    lower_process_priority()
    sys.stdout.buffer.write(execute_call(sys.stdin.buffer.read()))
