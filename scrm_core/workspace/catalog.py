"""The index of all stored data: one SQLite row and one directory per entry.

An entry's files are written and flushed before its row is inserted, so every listed entry is
complete.
"""

import itertools
import json
import os
import shutil
import sqlite3
import time
import uuid
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Literal

from filelock import FileLock

from scrm_core.errors import WorkspaceError
from scrm_core.formatting import format_list
from scrm_core.workspace.database import CATALOG_FILE, Database
from scrm_core.workspace.quota import Quota

EntryKind = Literal["table", "run", "model", "scoring", "forecast", "dataset", "version", "source"]
EntryWriter = Callable[[Path], None]
"""A function that writes an entry's files into the directory that it receives."""

_BASE_PATH_FILE, _STAGING_SUFFIX = "base", ".unfinished"
_MAX_STAGING_AGE_SECONDS = 24 * 3600
_MAX_NAME_LENGTH = 120
# Commands accept either kind as RUN, so one name must not refer to both.
_SHARED_NAMESPACE: tuple[EntryKind, ...] = ("run", "dataset")


@dataclass(frozen=True)
class CatalogEntry:
    """The catalog row of a stored object, such as a table, run or dataset.

    Attributes:
        id: A random identifier that never changes.
        kind: The type of the stored object.
        name: Unique among the entries with the same `kind` and `parent`, and among all runs and
            datasets.
        parent: The id of the owning entry, if any.
        created_at: The Unix time at which the entry was added or its content was last replaced.
        metadata: JSON values that can be read without opening the entry's files. They are stored
            in the SQL column `facts`.
    """

    id: str
    kind: EntryKind
    name: str
    parent: str | None
    created_at: float
    metadata: dict[str, Any]

    @property
    def content_id(self) -> str:
        """The name of the immutable directory that holds the entry's current files."""
        return str(self.metadata.get("content_id", self.id))

    @property
    def cache_key(self) -> tuple[str, str, float]:
        """A key that changes with the files, read options and name, but not with the choices."""
        return self.content_id, self.name, self.created_at


@dataclass(frozen=True)
class NewEntry:
    """The input of `Catalog.add`: an entry that has no id or files yet."""

    kind: EntryKind
    name: str
    write_files: EntryWriter
    metadata: dict[str, Any]


class Catalog:
    """The entries of the workspace in `directory`, which is created if it does not exist.

    Opening it removes staging directories that are more than a day old. The constructor and the
    methods raise `WorkspaceError` in place of file system and SQLite errors.
    """

    def __init__(self, directory: Path, quota: Quota | None = None) -> None:
        self.directory, self.quota, self._base_directory = directory, quota, None
        with self._translate_storage_errors():
            directory.mkdir(mode=0o700, parents=True, exist_ok=True)
            if (directory / _BASE_PATH_FILE).is_file():
                self._base_directory = (
                    directory / (directory / _BASE_PATH_FILE).read_text("utf-8")
                ).resolve()
            self.database = Database(directory)
        for staging_directory in directory.glob(f"entries/*{_STAGING_SUFFIX}"):
            with suppress(FileNotFoundError):  # Another process has just renamed it.
                if time.time() - staging_directory.stat().st_mtime > _MAX_STAGING_AGE_SECONDS:
                    shutil.rmtree(staging_directory)

    @contextmanager
    def open_transaction(self, *, back_up: bool = True) -> Iterator[sqlite3.Connection]:
        """Yield a connection that commits on success. Then back up any change, if `back_up`."""
        with (
            self._translate_storage_errors(),
            self.database.open_transaction(back_up=back_up) as connection,
        ):
            yield connection

    @contextmanager
    def acquire_lock(self, name: str) -> Iterator[None]:
        """Hold the reentrant lock `name`, which excludes other threads and processes."""
        lock = FileLock(self.directory / f"{name}.lock", is_singleton=True)
        with self._translate_storage_errors(), lock:
            yield

    def get_entry_directory(self, content_id: str) -> Path:
        """Return the directory to read `content_id` from.

        In a cloned workspace, the inherited entries are read from the base workspace.
        """
        if self._base_directory and (self._base_directory / "entries" / content_id).exists():
            return self._base_directory / "entries" / content_id
        return self._get_local_directory(content_id)

    def add(
        self,
        new_entry: NewEntry,
        *,
        parent_id: str | None = None,
        children: Sequence[NewEntry] = (),
        replaced_id: str | None = None,
        rename_existing: bool = False,
    ) -> CatalogEntry:
        """Store `new_entry` and its `children` atomically, and return the former's entry.

        Args:
            parent_id: The id of the entry that owns `new_entry`.
            replaced_id: The id of an entry to delete in the same transaction.
            rename_existing: On a name collision, append a number to the existing entry's name,
                instead of to that of `new_entry`.

        Raises:
            WorkspaceError: The quota is exceeded, the files cannot be written, or
                `rename_existing` is true and the existing entry is of another kind.
        """
        entry_ids = [_generate_id() for _ in (new_entry, *children)]
        writers = {
            entry_id: pending_entry.write_files
            for entry_id, pending_entry in zip(entry_ids, (new_entry, *children), strict=True)
        }
        with self._write_directories(writers), self.open_transaction() as connection:
            connection.execute("BEGIN IMMEDIATE")
            connection.execute("DELETE FROM entries WHERE id = ?", (replaced_id,))
            entry = _insert_entry(connection, new_entry, entry_ids[0], parent_id, rename_existing)
            for child, child_id in zip(children, entry_ids[1:], strict=True):
                _insert_entry(connection, child, child_id, entry.id, rename_existing=False)
        if replaced_id:
            shutil.rmtree(self._get_local_directory(replaced_id), ignore_errors=True)
        return entry

    def add_children(
        self,
        entry: CatalogEntry,
        children: Sequence[NewEntry],
        metadata: dict[str, Any],
        *,
        replaced_ids: Sequence[str] = (),
    ) -> CatalogEntry:
        """Atomically store `children` under `entry`, patch its `metadata`, and return it.

        Args:
            replaced_ids: The ids of children to delete in the same transaction.

        Raises:
            WorkspaceError: `entry` has been deleted, or the storage quota is exceeded.
        """
        children_by_id = {_generate_id(): child for child in children}
        writers = {child_id: child.write_files for child_id, child in children_by_id.items()}
        with (
            self._write_directories(writers, is_addition=False),
            self.open_transaction() as connection,
        ):
            connection.execute("BEGIN IMMEDIATE")
            updated_entry = _record_content_change(connection, entry, metadata)
            for replaced_id in replaced_ids:
                connection.execute("DELETE FROM entries WHERE id = ?", (replaced_id,))
            for child_id, child in children_by_id.items():
                _insert_entry(connection, child, child_id, entry.id, rename_existing=False)
        for replaced_id in replaced_ids:
            shutil.rmtree(self._get_local_directory(replaced_id), ignore_errors=True)
        return updated_entry

    def replace_content(
        self, entry: CatalogEntry, content_id: str, write_files: EntryWriter, **metadata: Any
    ) -> CatalogEntry:
        """Point `entry` to other files, keeping its id and its original directory.

        Args:
            content_id: `entry.id` for the original files, or else "ID.DIGEST" of the new content.
            write_files: Called unless the directory of `content_id` exists.
            metadata: The metadata values to change.

        Returns:
            The updated entry.

        Raises:
            WorkspaceError: `entry` has been deleted, or the storage quota is exceeded.
        """
        writers = {} if self.get_entry_directory(content_id).exists() else {content_id: write_files}
        with (
            self._write_directories(writers, is_addition=False),
            self.open_transaction() as connection,
        ):
            connection.execute("BEGIN IMMEDIATE")
            previous_content_id = _reload_entry(connection, entry).content_id
            changes = metadata | {"content_id": content_id}
            updated_entry = _record_content_change(connection, entry, changes)
        if previous_content_id not in (entry.id, content_id):
            shutil.rmtree(self._get_local_directory(previous_content_id), ignore_errors=True)
        return updated_entry

    def list_entries(self, kind: EntryKind, parent_id: str | None = None) -> list[CatalogEntry]:
        """Return the entries of `kind` under `parent_id`, newest first."""
        with self.open_transaction() as connection:
            return _select_entries(connection, kind, parent_id)

    def find(self, kind: EntryKind, name_or_id: str, parent_id: str | None = None) -> CatalogEntry:
        """Return the entry of `kind` that matches `name_or_id`, or raise `WorkspaceError`."""
        entries = self.list_entries(kind, parent_id)
        if matching_entry := next(
            (entry for entry in entries if name_or_id in (entry.id, entry.name)), None
        ):
            return matching_entry
        hint = (
            f"It has {format_list(entry.name for entry in entries)}."
            if entries
            else "It has none yet."
        )
        raise WorkspaceError(f"The workspace has no {kind} called {name_or_id}. {hint}")

    def validate_name(self, kind: EntryKind, name: str) -> str:
        """Return `name` with whitespace collapsed, for a new top-level entry of `kind`.

        Raises:
            WorkspaceError: `name` is empty, too long, or used by an entry of another kind.
        """
        name = _normalize_name(name)
        with self.open_transaction() as connection:
            existing_entry = _select_namespace(connection, kind, None).get(name)
        if existing_entry and existing_entry.kind != kind:
            raise _build_collision_error(existing_entry, kind)
        return name

    def rename(self, entry: CatalogEntry, name: str) -> None:
        """Set the name of `entry` to `name`, with whitespace collapsed.

        Raises:
            WorkspaceError: `name` is empty, too long, or used by a sibling entry.
        """
        name = _normalize_name(name)
        with self.open_transaction() as connection:
            connection.execute("BEGIN IMMEDIATE")
            existing_entry = _select_namespace(connection, entry.kind, entry.parent).get(name)
            if existing_entry and existing_entry.id != entry.id:
                raise _build_collision_error(existing_entry, entry.kind)
            connection.execute("UPDATE entries SET name = ? WHERE id = ?", (name, entry.id))

    def update_metadata(
        self, entry: CatalogEntry, get_changes: Callable[[CatalogEntry], dict[str, Any]]
    ) -> None:
        """Patch the metadata of `entry` with the result of `get_changes`.

        `get_changes` receives the current state of the entry, under the write lock.

        Raises:
            WorkspaceError: `entry` has been deleted.
        """
        with self.open_transaction() as connection:
            connection.execute("BEGIN IMMEDIATE")
            _patch_metadata(connection, entry, get_changes(_reload_entry(connection, entry)))

    def delete(self, entry: CatalogEntry) -> None:
        """Delete `entry` and its descendants, with their files, notes and jobs."""
        with self.open_transaction() as connection:
            connection.execute("BEGIN IMMEDIATE")
            query = """WITH RECURSIVE subtree(id) AS (
                VALUES (?) UNION SELECT entries.id FROM entries JOIN subtree ON parent = subtree.id
            ) SELECT id FROM subtree"""
            subtree_ids = connection.execute(query, (entry.id,)).fetchall()
            connection.execute("DELETE FROM entries WHERE id = ?", (entry.id,))
        with self._translate_storage_errors():
            for (entry_id,) in subtree_ids:
                for directory in self.directory.glob(f"entries/{entry_id}*"):
                    shutil.rmtree(directory)

    def _get_local_directory(self, content_id: str) -> Path:
        return self.directory / "entries" / content_id

    @contextmanager
    def _write_directories(
        self, writers: dict[str, EntryWriter], is_addition: bool = True
    ) -> Iterator[None]:
        """Write and flush one directory per content id, and remove them if the block raises."""
        staging_directories = {
            content_id: self._get_local_directory(f"{uuid.uuid4().hex}{_STAGING_SUFFIX}")
            for content_id in writers
        }
        final_directories = []
        try:
            with self._translate_storage_errors():
                for content_id, write_files in writers.items():
                    staging_directories[content_id].mkdir(parents=True)
                    write_files(staging_directories[content_id])
                    _flush_files(staging_directories[content_id])
                if self.quota and writers:
                    self._check_quota(self.quota, is_addition)
                for content_id, directory in staging_directories.items():
                    final_directories.append(
                        directory.rename(self._get_local_directory(content_id))
                    )
            yield
        except Exception:
            for directory in final_directories:
                shutil.rmtree(directory, ignore_errors=True)
            raise
        finally:
            for directory in staging_directories.values():
                shutil.rmtree(directory, ignore_errors=True)

    def _check_quota(self, quota: Quota, is_addition: bool) -> None:
        with self.open_transaction() as connection:
            query = "SELECT id FROM entries WHERE kind IN ('table', 'run', 'scoring', 'dataset')"
            entry_count = sum(
                self._get_local_directory(entry_id).exists()
                for (entry_id,) in connection.execute(query)
            )
        size_bytes = sum(path.stat().st_size for path in self.directory.glob("entries/**/*"))
        if (
            entry_count + is_addition > quota.max_entry_count
            or size_bytes > quota.max_storage_megabytes * 2**20
        ):
            raise WorkspaceError(
                f"Here everybody may keep {quota.max_entry_count} datasets, tables, files and "
                f"runs, of {quota.max_storage_megabytes} MB in all. Delete some on the Workspace "
                "page."
            )

    @contextmanager
    def _translate_storage_errors(self) -> Iterator[None]:
        try:
            yield
        except (OSError, sqlite3.DatabaseError) as error:
            cause = getattr(error, "strerror", None) or error
            raise WorkspaceError(
                f"The workspace cannot be used: {cause}. Check the disk's free "
                "space and the folder's permissions, or set SCRM_HOME to another folder."
            ) from error


def clone_workspace(base_directory: Path, clone_directory: Path) -> None:
    """Create a workspace in `clone_directory` that has every entry of `base_directory`.

    Only the catalog is copied. The clone reads the inherited entries' files from `base_directory`,
    which must not change afterwards.
    """
    staging_directory = clone_directory.with_name(clone_directory.name + _STAGING_SUFFIX)
    staging_directory.mkdir(mode=0o700, parents=True, exist_ok=True)
    shutil.copyfile(base_directory / CATALOG_FILE, staging_directory / CATALOG_FILE)
    (staging_directory / _BASE_PATH_FILE).write_text(
        os.path.relpath(base_directory, clone_directory), "utf-8"
    )
    staging_directory.rename(clone_directory)


def _generate_id() -> str:
    return uuid.uuid4().hex[:12]


def _normalize_name(name: str) -> str:
    name = " ".join(name.split())
    if not 0 < len(name) <= _MAX_NAME_LENGTH:
        raise WorkspaceError(f"A name needs 1 to {_MAX_NAME_LENGTH} characters. Type another.")
    if name.encode(errors="replace").decode() != name:
        raise WorkspaceError(f"The name {name!a} is not valid UTF-8. Type another.")
    return name


def _build_collision_error(existing_entry: CatalogEntry, kind: EntryKind) -> WorkspaceError:
    article = "Another" if existing_entry.kind == kind else "A"
    return WorkspaceError(
        f"{article} {existing_entry.kind} is called {existing_entry.name}. Choose a new name."
    )


def _select_namespace(
    connection: sqlite3.Connection, kind: EntryKind, parent_id: str | None
) -> dict[str, CatalogEntry]:
    """Return by name the entries whose names an entry of `kind` under `parent_id` cannot have."""
    return {
        entry.name: entry
        for namespace_kind in (_SHARED_NAMESPACE if kind in _SHARED_NAMESPACE else (kind,))
        for entry in _select_entries(connection, namespace_kind, parent_id)
    }


def _insert_entry(
    connection: sqlite3.Connection,
    new_entry: NewEntry,
    entry_id: str,
    parent_id: str | None,
    rename_existing: bool,
) -> CatalogEntry:
    siblings = _select_namespace(connection, new_entry.kind, parent_id)

    def get_unused_name(first_number: int) -> str:
        names = (f"{new_entry.name}-{number}" for number in itertools.count(first_number))
        return next(name for name in names if name not in siblings)

    entry = CatalogEntry(
        entry_id, new_entry.kind, new_entry.name, parent_id, time.time(), new_entry.metadata
    )
    if (existing_entry := siblings.get(new_entry.name)) and rename_existing:
        if existing_entry.kind != new_entry.kind:
            raise _build_collision_error(existing_entry, new_entry.kind)
        query = "UPDATE entries SET name = ? WHERE id = ?"
        connection.execute(query, (get_unused_name(1), existing_entry.id))
    elif existing_entry:
        entry = replace(entry, name=get_unused_name(2))
    row = (
        entry.id,
        entry.kind,
        entry.name,
        parent_id,
        entry.created_at,
        json.dumps(entry.metadata),
    )
    connection.execute("INSERT INTO entries VALUES (?, ?, ?, ?, ?, ?)", row)
    return entry


def _record_content_change(
    connection: sqlite3.Connection, entry: CatalogEntry, changes: dict[str, Any]
) -> CatalogEntry:
    """Set the time of `entry` to now, patch its metadata with `changes`, and reload it."""
    connection.execute("UPDATE entries SET created = ? WHERE id = ?", (time.time(), entry.id))
    _patch_metadata(connection, entry, changes)
    return _reload_entry(connection, entry)


def _patch_metadata(
    connection: sqlite3.Connection, entry: CatalogEntry, changes: dict[str, Any]
) -> None:
    query = "UPDATE entries SET facts = json_patch(facts, ?) WHERE id = ?"
    connection.execute(query, (json.dumps(changes), entry.id))


def _reload_entry(connection: sqlite3.Connection, entry: CatalogEntry) -> CatalogEntry:
    for candidate in _select_entries(connection, entry.kind, entry.parent):
        if candidate.id == entry.id:
            return candidate
    raise WorkspaceError(f"The {entry.kind} {entry.name} has been deleted.")


def _select_entries(
    connection: sqlite3.Connection, kind: EntryKind, parent_id: str | None
) -> list[CatalogEntry]:
    query = "SELECT * FROM entries WHERE kind = ? AND parent IS ? ORDER BY created DESC, rowid DESC"
    return [
        CatalogEntry(entry_id, kind, name, parent_id, created_at, json.loads(metadata))
        for entry_id, _, name, _, created_at, metadata in connection.execute(
            query, (kind, parent_id)
        )
    ]


def _flush_files(directory: Path) -> None:
    for path in filter(Path.is_file, directory.rglob("*")):
        with path.open("rb+") as file:
            os.fsync(file.fileno())
