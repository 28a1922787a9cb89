"""The catalog's schema in each workspace format, and the migration from an earlier format.

A migration changes only the catalog. The entries' files of every format stay readable.
"""

import sqlite3
from pathlib import Path

from scrm_core.atomic_files import replace_atomically
from scrm_core.errors import ScrmError, WorkspaceError

# The statements that turn the preceding format into each format. Released ones never change.
_STATEMENTS_BY_FORMAT = {
    1: (
        """CREATE TABLE entries (
            id TEXT PRIMARY KEY, kind TEXT NOT NULL, name TEXT NOT NULL,
            parent TEXT REFERENCES entries ON DELETE CASCADE, created REAL NOT NULL,
            facts TEXT NOT NULL
        )""",
        """CREATE TABLE jobs (
            id INTEGER PRIMARY KEY AUTOINCREMENT,
            owner TEXT NOT NULL REFERENCES entries ON DELETE CASCADE, task TEXT NOT NULL,
            state TEXT NOT NULL, status TEXT NOT NULL, error TEXT, server TEXT NOT NULL, worker TEXT
        )""",
        """CREATE TABLE notes (
            id INTEGER PRIMARY KEY, owner TEXT NOT NULL REFERENCES entries ON DELETE CASCADE,
            kind TEXT NOT NULL, name TEXT, body TEXT NOT NULL, UNIQUE (owner, kind, name)
        )""",
    ),
    # Format 2 adds datasets, whose versions and sources are child entries that each refresh adds.
    2: ("CREATE INDEX entries_by_parent ON entries (parent, kind)",),
}
FORMAT_VERSION = max(_STATEMENTS_BY_FORMAT)


def create_catalog(connection: sqlite3.Connection) -> None:
    """Create the schema of `FORMAT_VERSION` in the empty database of `connection`."""
    with connection:
        connection.execute("BEGIN IMMEDIATE")
        _upgrade_schema(connection, 0)


def migrate_catalog(connection: sqlite3.Connection, directory: Path) -> int:
    """Copy the catalog to `catalog.format-N.sqlite`, then upgrade it in one transaction.

    SQLite's write lock is held throughout, so the copy has every committed change, and of several
    processes only the first migrates.

    Args:
        connection: A connection to the catalog, with no open transaction.
        directory: The workspace's directory, which receives the copy.

    Returns:
        The catalog's format: `FORMAT_VERSION`, or a later one that another process has written.

    Raises:
        WorkspaceError: The disk is read-only or full. The catalog is unchanged.
    """
    try:
        with connection:
            connection.execute("BEGIN IMMEDIATE")
            version: int = connection.execute("PRAGMA user_version").fetchone()[0]
            if version < FORMAT_VERSION:
                with replace_atomically(directory / f"catalog.format-{version}.sqlite") as path:
                    path.write_bytes(connection.serialize())
                _upgrade_schema(connection, version)
    except (ScrmError, sqlite3.DatabaseError) as error:
        cause = getattr(error.__cause__, "strerror", None) or error
        raise WorkspaceError(
            f"The workspace in {directory} cannot be migrated to format {FORMAT_VERSION}: {cause}. "
            "It is unchanged. Check the disk's free space and the directory's permissions, or copy "
            "the directory to a writable disk and set SCRM_HOME to the copy."
        ) from error
    return max(version, FORMAT_VERSION)


def _upgrade_schema(connection: sqlite3.Connection, current_version: int) -> None:
    for version in range(current_version + 1, FORMAT_VERSION + 1):
        for statement in _STATEMENTS_BY_FORMAT[version]:
            connection.execute(statement)
    connection.execute(f"PRAGMA user_version = {FORMAT_VERSION}")
