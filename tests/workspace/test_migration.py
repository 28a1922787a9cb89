"""Migration of a format-1 catalog, under kills, concurrency and disk faults."""

import itertools
import os
import shutil
import signal
import sqlite3
import tempfile
import zipfile
from contextlib import closing
from pathlib import Path

import pytest

from scrm_core import Workspace, WorkspaceError, atomic_files
from scrm_core.workspace import migrations
from scrm_core.workspace.workshop import Workshop
from tests.workspace.forking import kill_at_line, requires_fork, start_process, wait_for_exit
from tests.workspace.make_fixture import FIXTURE_DIRECTORY

CATALOG = "catalog.sqlite"
BACKUP = "catalog.backup.sqlite"
FORMAT_1_COPY = "catalog.format-1.sqlite"
UNPRIVILEGED_UID = 65534


def write_format_1_catalog(directory):
    with zipfile.ZipFile(FIXTURE_DIRECTORY / "format-1.zip") as archive:
        archive.extract(CATALOG, directory)
    return read_catalog(directory / CATALOG)[1]


def query_catalog(path, *queries):
    with closing(sqlite3.connect(path)) as connection:
        return [connection.execute(query).fetchall() for query in queries]


def read_catalog(path):
    """Return the format of the catalog `path`, and all its rows."""
    tables = ("entries", "notes", "jobs")
    version, *rows = query_catalog(
        path, "PRAGMA user_version", *(f"SELECT rowid, * FROM {table}" for table in tables)
    )
    return version[0][0], rows


def assert_migrated(directory, expected_rows):
    assert read_catalog(directory / CATALOG) == (2, expected_rows)
    assert read_catalog(directory / BACKUP) == (2, expected_rows)
    assert read_catalog(directory / FORMAT_1_COPY) == (1, expected_rows)


def test_migration_keeps_every_row_and_a_format_1_copy(tmp_path):
    expected_rows = write_format_1_catalog(tmp_path / "old")
    workspace = Workspace(tmp_path / "old")
    assert_migrated(tmp_path / "old", expected_rows)
    query = "SELECT type, name FROM sqlite_schema ORDER BY name"
    new_path = Workspace(tmp_path / "new").home / CATALOG
    assert query_catalog(workspace.home / CATALOG, query) == query_catalog(new_path, query)
    assert not (tmp_path / "new" / FORMAT_1_COPY).exists()

    workspace.rename_entry(workspace.runs.find("week 1"), "week 2")
    Workspace(tmp_path / "old")
    assert read_catalog(tmp_path / "old" / FORMAT_1_COPY) == (1, expected_rows)


@requires_fork
def test_kill_at_any_line_of_the_migration_loses_nothing(tmp_path):
    states_after_kill = set()
    for line_count in itertools.count(1):
        directory = tmp_path / str(line_count)
        expected_rows = write_format_1_catalog(directory)

        def open_until_killed(line_count=line_count, directory=directory):
            kill_at_line(line_count, [migrations, atomic_files])
            Workspace(directory)

        exit_status = wait_for_exit(start_process(open_until_killed))
        if exit_status == 0:
            break
        assert exit_status == -signal.SIGKILL
        states_after_kill.add(
            tuple((directory / name).exists() for name in (FORMAT_1_COPY, f"{CATALOG}-journal"))
        )
        Workspace(directory)
        assert_migrated(directory, expected_rows)
    # Kills came before the copy, after it, and inside the transaction.
    assert states_after_kill == {(False, False), (True, False), (True, True)}


@requires_fork
def test_concurrent_processes_migrate_once(tmp_path):
    expected_rows = write_format_1_catalog(tmp_path)
    read_descriptor, write_descriptor = os.pipe()

    def open_on_signal():
        os.read(read_descriptor, 1)
        assert Workspace(tmp_path).runs.find("week 1")

    pids = [start_process(open_on_signal) for _ in range(4)]
    os.write(write_descriptor, bytes(len(pids)))
    assert list(map(wait_for_exit, pids)) == [0] * len(pids)
    os.close(read_descriptor)
    os.close(write_descriptor)
    assert_migrated(tmp_path, expected_rows)


def test_migration_is_skipped_if_another_process_committed_it_first(tmp_path):
    expected_rows = write_format_1_catalog(tmp_path)
    with closing(sqlite3.connect(tmp_path / CATALOG)) as connection:
        Workspace(tmp_path)
        assert migrations.migrate_catalog(connection, tmp_path) == 2
    assert_migrated(tmp_path, expected_rows)
    assert not (tmp_path / "catalog.format-2.sqlite").exists()


def drop_write_permission(directory):
    (directory / CATALOG).chmod(0o444)
    directory.chmod(0o555)
    if os.getuid() == 0:  # Root ignores permissions.
        os.setuid(UNPRIVILEGED_UID)


def limit_file_size(spare_bytes):
    def set_limit(directory):
        import resource

        size_bytes = (directory / CATALOG).stat().st_size + spare_bytes
        resource.setrlimit(resource.RLIMIT_FSIZE, (size_bytes, size_bytes))

    return set_limit


@requires_fork
@pytest.mark.parametrize(
    "inject_fault",
    [drop_write_permission, limit_file_size(-1), limit_file_size(0)],
    ids=["read-only", "full during the copy", "full during the transaction"],
)
def test_unwritable_disk_gives_an_error_and_leaves_format_1(inject_fault):
    # Unlike `tmp_path`, this directory has no parent that only its owner can enter.
    with tempfile.TemporaryDirectory() as name:
        directory = Path(name)
        expected_rows = write_format_1_catalog(directory)

        def open_with_fault():
            inject_fault(directory)
            with pytest.raises(WorkspaceError, match=r"cannot be migrated to format 2.*unchanged"):
                Workspace(directory)

        assert wait_for_exit(start_process(open_with_fault)) == 0
        directory.chmod(0o700)
        (directory / CATALOG).chmod(0o600)
        assert read_catalog(directory / CATALOG) == (1, expected_rows)
        Workspace(directory)
        assert_migrated(directory, expected_rows)


@pytest.mark.parametrize("is_open", [False, True])
def test_format_1_backup_is_restored_and_migrated(tmp_path, is_open):
    expected_rows = write_format_1_catalog(tmp_path)
    workspace = Workspace(tmp_path)
    (tmp_path / FORMAT_1_COPY).replace(tmp_path / BACKUP)
    (tmp_path / CATALOG).write_bytes(b"junk" * 2000)
    assert (workspace if is_open else Workspace(tmp_path)).runs.find("week 1")
    assert read_catalog(tmp_path / CATALOG) == (2, expected_rows)
    assert read_catalog(tmp_path / FORMAT_1_COPY) == (1, expected_rows)


@pytest.mark.parametrize("is_catalog_corrupt", [False, True])
def test_newer_format_is_refused_untouched(tmp_path, is_catalog_corrupt):
    write_format_1_catalog(tmp_path)
    query_catalog(tmp_path / CATALOG, "PRAGMA user_version = 3")
    shutil.copyfile(tmp_path / CATALOG, tmp_path / BACKUP)
    if is_catalog_corrupt:
        (tmp_path / CATALOG).write_bytes(b"junk" * 2000)
    expected_contents = {path: path.read_bytes() for path in tmp_path.glob("*.sqlite")}
    with pytest.raises(WorkspaceError, match=r"newer SCRM \(format 3\)"):
        Workspace(tmp_path)
    assert {path: path.read_bytes() for path in tmp_path.glob("*.sqlite")} == expected_contents


def test_workshop_clones_a_format_1_demo_catalog_without_changing_it(tmp_path):
    base_directory = tmp_path / "workshop-1" / "ready"
    shutil.unpack_archive(FIXTURE_DIRECTORY / "format-1.zip", base_directory)
    expected_rows = read_catalog(base_directory / CATALOG)[1]
    workspace = Workshop(tmp_path).open_workspace("visitor")
    assert len(workspace.tables.open(workspace.tables.find("sales")).frame) > 0
    assert_migrated(workspace.home, expected_rows)
    assert read_catalog(base_directory / CATALOG) == (1, expected_rows)
