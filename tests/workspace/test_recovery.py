import pytest

import scrm_core
from scrm_core import Choices, Workspace, WorkspaceError


def overwrite_pages(path):
    """Overwrite all but the first page of `path`, so that SQLite can still open it."""
    content = path.read_bytes()
    path.write_bytes(content[:4096] + b"\xff" * (len(content) - 4096))


CORRUPTIONS = {
    "zero bytes": lambda path: path.write_bytes(b""),
    "truncated": lambda path: path.write_bytes(path.read_bytes()[:6000]),
    "not a database": lambda path: path.write_bytes(b"junk" * 2000),
    "overwritten pages": overwrite_pages,
    "deleted": lambda path: path.unlink(),
}


@pytest.fixture
def workspace():
    workspace = Workspace()
    entry = workspace.tables.add(scrm_core.demo_table("stock", rows=200))
    workspace.tables.save_choices(entry, Choices("backorder"))
    return workspace


def get_choices(workspace):
    return [workspace.tables.get_choices(entry) for entry in workspace.tables.list_entries()]


@pytest.mark.parametrize("corruption", CORRUPTIONS)
def test_corrupt_catalog_is_restored_up_to_the_last_change(workspace, corruption, caplog):
    assert workspace.get_recovery_notice() is None
    CORRUPTIONS[corruption](workspace.home / "catalog.sqlite")
    assert get_choices(Workspace()) == [Choices("backorder")]
    assert "restored today from its backup" in caplog.text
    (damaged_path,) = workspace.home.glob("catalog.damaged-*")
    assert damaged_path.name in workspace.get_recovery_notice()


def test_catalog_corrupted_while_open_is_restored(workspace):
    CORRUPTIONS["zero bytes"](workspace.home / "catalog.sqlite")
    assert get_choices(workspace) == [Choices("backorder")]
    overwrite_pages(workspace.home / "catalog.sqlite")
    with pytest.raises(WorkspaceError, match="restored from its backup"):
        get_choices(workspace)
    assert get_choices(workspace) == [Choices("backorder")]


@pytest.mark.parametrize("corruption", CORRUPTIONS)
def test_corrupt_backup_is_replaced_on_open(workspace, corruption):
    CORRUPTIONS[corruption](workspace.home / "catalog.backup.sqlite")
    Workspace()
    CORRUPTIONS["zero bytes"](workspace.home / "catalog.sqlite")
    assert get_choices(Workspace()) == [Choices("backorder")]


def test_empty_catalog_without_a_backup_is_rejected(workspace):
    (workspace.home / "catalog.backup.sqlite").unlink()
    CORRUPTIONS["zero bytes"](workspace.home / "catalog.sqlite")
    with pytest.raises(WorkspaceError, match="damaged or missing"):
        Workspace()
    assert len(list(workspace.home.glob("entries/*/rows.parquet"))) == 1
