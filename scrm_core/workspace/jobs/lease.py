"""A file lock that shows whether the process that submitted a job is still running.

The operating system releases the lock however the process ends. Unlike a process id with its
creation time, a lock does not depend on the system clock. Unlike a pipe on standard input, it needs
no blocking read, which on Windows hangs the import of SciPy (numpy#24290).
"""

from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock, Timeout

_held_locks: dict[Path, FileLock] = {}


@dataclass(frozen=True)
class Lease:
    """The lock that the submitting process holds until the job `job_id` ends."""

    workspace_directory: Path
    job_id: int

    def acquire(self) -> None:
        """Hold the lease until `release` is called, from any thread, or this process ends."""
        lock = FileLock(self._path, thread_local=False)
        lock.acquire()
        _held_locks[self._path] = lock

    def release(self) -> None:
        """Release the lease if this process holds it, and remove its file."""
        if lock := _held_locks.pop(self._path, None):
            lock.release()
        with suppress(OSError):  # Windows cannot remove a file that another process has open.
            self._path.unlink()

    def is_held(self) -> bool:
        """Return whether any process, this one included, holds the lease."""
        if self._path in _held_locks:
            return True
        if not self._path.exists():
            return False
        try:
            with FileLock(self._path, blocking=False):
                return False
        except Timeout:
            return True

    @property
    def _path(self) -> Path:
        return self.workspace_directory / f"job-{self.job_id}.lock"
