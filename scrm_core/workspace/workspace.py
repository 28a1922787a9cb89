"""The directory that holds a user's tables, datasets, runs and jobs."""

import os
from pathlib import Path

import platformdirs

from scrm_core.errors import WorkspaceError
from scrm_core.workspace.catalog import Catalog, CatalogEntry
from scrm_core.workspace.datasets import DatasetRepository
from scrm_core.workspace.forecasts import ForecastRepository
from scrm_core.workspace.jobs.repository import JobRepository
from scrm_core.workspace.quota import Quota
from scrm_core.workspace.records.store import RecordStore
from scrm_core.workspace.runs import RunRepository
from scrm_core.workspace.tables import TableRepository


def get_default_workspace_directory() -> Path:
    """Return the directory named by `SCRM_HOME`, or else the platform's user data directory."""
    return Path(os.environ.get("SCRM_HOME") or platformdirs.user_data_dir("scrm", appauthor=False))


class Workspace:
    """A directory of stored tables, datasets, runs, forecasts and jobs.

    It is created if it is missing, and migrated if it has an earlier format.

    Args:
        home: The directory. Defaults to `SCRM_HOME`, or else the platform's user data directory.
        quota: Limits on storage and jobs, or None for no limits.

    Attributes:
        home: The absolute path of the directory.
        tables: The repository of tables.
        datasets: The repository of planning datasets and their versions.
        runs: The repository of runs and their models.
        forecasts: The repository of forecasts.
        jobs: The repository of background jobs.

    Raises:
        WorkspaceError: The directory is inaccessible, was written by a newer SCRM, or has a corrupt
            catalog with no usable backup.
    """

    def __init__(self, home: Path | str | None = None, quota: Quota | None = None) -> None:
        self.home = Path(home or get_default_workspace_directory()).expanduser().resolve()
        self.quota = quota
        self._catalog = Catalog(self.home, quota)
        self.tables = TableRepository(self._catalog)
        self.datasets = DatasetRepository(self._catalog)
        self.runs = RunRepository(self._catalog)
        self.forecasts = ForecastRepository(self._catalog)
        self.jobs = JobRepository(self._catalog)

    def get_record_store(self, owner: CatalogEntry) -> RecordStore:
        """Return the policy, scenarios and other records of a run, table or dataset.

        The records of a dataset's version are those of the dataset.
        """
        if owner.kind == "version":
            owner = self._catalog.find("dataset", str(owner.parent))
        return RecordStore(self._catalog, owner)

    def get_recovery_notice(self) -> str | None:
        """Return a message for the user if the catalog was restored from its backup today."""
        return self._catalog.database.get_recovery_notice()

    def rename_entry(self, entry: CatalogEntry, name: str) -> None:
        """Rename `entry`. Raise `WorkspaceError` if `name` is empty, too long or already used."""
        self._catalog.rename(entry, name)

    def delete_entry(self, entry: CatalogEntry) -> None:
        """Cancel the jobs of `entry`, and delete it with its models, versions, files and records.

        Raises:
            WorkspaceError: `entry` is a version, which is deleted only with its dataset.
        """
        if entry.kind == "version":
            raise WorkspaceError(f"{entry.name} can be deleted only with its dataset.")
        for job in self.jobs.list_active():
            if job.owner_id == entry.id:
                self.jobs.cancel(job)
        self._catalog.delete(entry)
