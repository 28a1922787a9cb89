"""Resource limits for each visitor of a workshop server."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Quota:
    """The resource limits of one workspace.

    Attributes:
        max_file_megabytes: The size limit of one uploaded file.
        max_storage_megabytes: The size limit of all stored entries, excluding the demos.
        max_entry_count: The limit on tables, datasets, scoring files and runs, excluding the
            demos. A dataset counts once, whatever its versions.
        job_timeout_seconds: The time limit of one job, and of reading or planning a dataset. Each
            visitor has at most one active job, so this also bounds the time spent in the queue.
    """

    max_file_megabytes: int = 25
    max_storage_megabytes: int = 300
    max_entry_count: int = 20
    job_timeout_seconds: float = 180
