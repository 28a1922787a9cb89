"""The catalog's SQLite file: transactions, a backup after each change, and recovery from it."""

import logging
import shutil
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from datetime import date, datetime
from pathlib import Path

from filelock import FileLock

from scrm_core.errors import WorkspaceError
from scrm_core.workspace.migrations import FORMAT_VERSION, create_catalog, migrate_catalog

CATALOG_FILE = "catalog.sqlite"

_BACKUP_FILE = "catalog.backup.sqlite"
_DAMAGED_PREFIX = "catalog.damaged-"
_CORRUPTION_CODES = (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)
_TIMEOUT_SECONDS = 30
_logger = logging.getLogger(__name__)


class Database:
    """The catalog file in `directory`, which is created, restored or migrated as needed.

    Raises:
        WorkspaceError: Its format is newer than `FORMAT_VERSION`, it cannot be migrated, or it is
            corrupt and has no usable backup.
    """

    def __init__(self, directory: Path) -> None:
        self._directory = directory
        self._path, self._backup_path = directory / CATALOG_FILE, directory / _BACKUP_FILE
        self._prepare_catalog(check_pages=True)
        if (
            _read_format_version(self._backup_path) != FORMAT_VERSION
            or self._backup_path.stat().st_mtime < self._path.stat().st_mtime
        ):
            self._write_backup()

    @contextmanager
    def open_transaction(self, *, back_up: bool = True) -> Iterator[sqlite3.Connection]:
        """Yield a connection that commits on success. Then back up any change, if `back_up`.

        Raises:
            WorkspaceError: A query detected corruption. The catalog is restored first.
        """
        self._prepare_catalog(check_pages=False)
        try:
            with _open_connection(self._path) as connection, connection:
                connection.execute("PRAGMA foreign_keys = ON")
                yield connection
                has_changes = connection.total_changes > 0
        except sqlite3.DatabaseError as error:
            if not _is_corruption(error):
                raise
            self._repair_catalog()
            raise WorkspaceError(
                "The workspace's catalog was damaged, and is restored from its backup. Try again."
            ) from error
        if has_changes and back_up:
            self._write_backup()

    def get_recovery_notice(self) -> str | None:
        """Return a message for the user if the catalog was restored today."""
        paths = self._directory.glob(f"{_DAMAGED_PREFIX}{date.today()}-*.sqlite")
        if (damaged_path := max(paths, default=None)) is None:
            return None
        return (
            "The workspace's catalog was damaged, and was restored today from its backup. Check "
            f"your most recent change. The damaged file is kept as {damaged_path.name}."
        )

    def _prepare_catalog(self, *, check_pages: bool) -> None:
        """Create, restore or migrate the catalog, unless it is intact and of `FORMAT_VERSION`."""
        version = _read_format_version(self._path, check_pages=check_pages)
        version = version or self._repair_catalog()
        if version < FORMAT_VERSION:
            with _open_connection(self._path) as connection:
                version = migrate_catalog(connection, self._directory)
        self._reject_newer_format(version)

    def _reject_newer_format(self, version: int) -> None:
        if version > FORMAT_VERSION:
            raise WorkspaceError(
                f"The workspace in {self._directory} was saved by a newer SCRM (format {version}), "
                "and is left as it is. Upgrade SCRM, or set SCRM_HOME to another folder."
            )

    def _repair_catalog(self) -> int:
        """Restore the catalog, or create it in an empty workspace. Return its format version."""
        with FileLock(self._directory / "catalog.lock"):
            if version := _read_format_version(self._path):
                return version  # Another process has just repaired or created it.
            if version := _read_format_version(self._backup_path):
                self._reject_newer_format(version)
                self._restore_backup()
                return version
            if any(self._directory.glob("entries/*")):
                raise WorkspaceError(
                    f"{self._path} is damaged or missing, and so is its backup. The tables and "
                    "runs in the entries folder are untouched. Copy the file back from your own "
                    "backup, or set SCRM_HOME to another folder."
                )
            self._path.unlink(missing_ok=True)
            with _open_connection(self._path) as connection:
                create_catalog(connection)
            return FORMAT_VERSION

    def _restore_backup(self) -> None:
        damaged_path = self._directory / f"{_DAMAGED_PREFIX}{datetime.now():%Y-%m-%d-%H%M%S}.sqlite"
        restored_path = self._path.with_suffix(".restoring")
        shutil.copyfile(self._backup_path, restored_path)
        self._path.touch()
        self._path.replace(damaged_path)
        # SQLite would roll a stale journal back into the restored file.
        self._path.with_name(f"{CATALOG_FILE}-journal").unlink(missing_ok=True)
        restored_path.replace(self._path)
        _logger.warning("%s", self.get_recovery_notice())

    def _write_backup(self) -> None:
        """Copy the catalog. The change is already committed, so a failure is only logged."""
        try:
            with FileLock(self._directory / "catalog.lock"):
                # Corruption that no query has detected yet must not be copied to the backup.
                if not _read_format_version(self._path):
                    return
                if not _read_format_version(self._backup_path, check_pages=False):
                    self._backup_path.unlink(missing_ok=True)
                with (
                    _open_connection(self._path) as source,
                    _open_connection(self._backup_path) as target,
                ):
                    source.backup(target)
        except (OSError, sqlite3.DatabaseError) as error:
            _logger.warning("The workspace's catalog could not be backed up: %s", error)


def _open_connection(path: Path) -> closing[sqlite3.Connection]:
    return closing(sqlite3.connect(path, timeout=_TIMEOUT_SECONDS))


def _read_format_version(path: Path, *, check_pages: bool = True) -> int:
    """Return the format version of `path`, or 0 if the file is missing, empty or corrupt."""
    if not path.exists():
        return 0
    try:
        with _open_connection(path) as connection:
            if check_pages and connection.execute("PRAGMA quick_check(1)").fetchone() != ("ok",):
                return 0
            return int(connection.execute("PRAGMA user_version").fetchone()[0])
    except sqlite3.DatabaseError as error:
        if _is_corruption(error):
            return 0
        raise


def _is_corruption(error: sqlite3.DatabaseError) -> bool:
    # The low byte of an extended result code is its primary code.
    return getattr(error, "sqlite_errorcode", 0) & 0xFF in _CORRUPTION_CODES
