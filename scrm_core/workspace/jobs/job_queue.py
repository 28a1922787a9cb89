"""A FIFO queue for the jobs of every workspace that this process serves.

Jobs run one at a time, because two concurrent jobs each take more than twice as long. Each runs in
a separate process, so that a crash or a kill does not affect the server.
"""

import math
import os
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

EXIT_HANDLED_ERROR = 3
"""The exit code of a worker whose last line of standard output is an error message."""
_EXIT_SIGKILL = -9
POLL_INTERVAL_SECONDS = 0.1


@dataclass(frozen=True)
class JobKey:
    """The identity of a job across workspaces."""

    workspace_directory: Path
    job_id: int


@dataclass
class JobQueue:
    """A thread-safe FIFO queue that runs one callback at a time, each in a daemon thread."""

    _callbacks: dict[JobKey, Callable[[], None]] = field(default_factory=dict)
    """In submission order. The first is running."""
    _lock: threading.Lock = field(default_factory=threading.Lock)

    def enqueue(self, key: JobKey, callback: Callable[[], None]) -> None:
        """Append `callback` under `key`, and start it if the queue was empty."""
        with self._lock:
            self._callbacks[key] = callback
            if len(self._callbacks) == 1:
                self._start_next_job()

    def discard(self, key: JobKey) -> None:
        """Remove `key` if it is waiting. A running job stays until its callback returns."""
        with self._lock:
            if key != next(iter(self._callbacks), None):
                self._callbacks.pop(key, None)

    def get_position(self, key: JobKey) -> int:
        """Return the number of jobs before `key`, or 0 if it is not in the queue."""
        with self._lock:
            return list(self._callbacks).index(key) if key in self._callbacks else 0

    def _start_next_job(self) -> None:
        key, callback = next(iter(self._callbacks.items()))

        def run_and_dequeue() -> None:
            try:
                callback()
            finally:
                with self._lock:
                    del self._callbacks[key]
                    if self._callbacks:
                        self._start_next_job()

        threading.Thread(target=run_and_dequeue, daemon=True).start()


def run_worker(
    key: JobKey, timeout_seconds: float | None, is_cancelled: Callable[[], bool]
) -> str | None:
    """Run a job in a process, which is killed after `timeout_seconds` or once `is_cancelled`.

    Returns:
        An error message for the user, or None if the job succeeded or was cancelled.
    """
    command = [
        sys.executable,
        "-P",
        "-m",
        "scrm_core.workspace.worker",
        str(key.workspace_directory),
        str(key.job_id),
    ]
    # The server uses OpenMP's passive wait policy, and training is faster without it.
    environment = {name: value for name, value in os.environ.items() if name != "OMP_WAIT_POLICY"}
    deadline = time.monotonic() + (timeout_seconds or math.inf)
    try:
        worker = subprocess.Popen(
            command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, env=environment
        )
    except OSError as error:
        return f"It could not be started: {error.strerror}."
    with worker:
        while (output := _poll_output(worker)) is None:
            if is_cancelled():
                worker.kill()
                return None
            if time.monotonic() > deadline:
                worker.kill()
                return f"It was stopped after {timeout_seconds:g} s, so that others get their turn."
    if worker.returncode == EXIT_HANDLED_ERROR:
        return output.splitlines()[-1].decode()
    return describe_exit_code(worker.returncode) if worker.returncode else None


def describe_exit_code(exit_code: int) -> str:
    """Return the error message for a process that was killed or crashed with `exit_code`."""
    if exit_code == _EXIT_SIGKILL:
        return "Its process was killed, which the system does when memory runs out."
    return f"Its process crashed (code {exit_code}). The terminal has the details."


def _poll_output(worker: subprocess.Popen[bytes]) -> bytes | None:
    """Return the worker's complete output if it exits within `POLL_INTERVAL_SECONDS`."""
    try:
        return worker.communicate(timeout=POLL_INTERVAL_SECONDS)[0]
    except subprocess.TimeoutExpired:
        return None
