"""Typed access to the catalog's `notes` table, which holds small records as JSON."""

from scrm_core.workspace import serialization
from scrm_core.workspace.catalog import Catalog
from scrm_core.workspace.merging import merge_change


class NoteTable[Record]:
    """The records of one kind that belong to one entry.

    Args:
        catalog: The catalog that stores them.
        owner_id: The id of the entry. Its records are deleted with it.
        kind: The stored tag of the records, such as "policy".
        record_type: The dataclass that they deserialize to.
    """

    def __init__(
        self, catalog: Catalog, owner_id: str, kind: str, record_type: type[Record]
    ) -> None:
        self._catalog = catalog
        self._key = owner_id, kind
        self._record_type = record_type

    def list_all(self) -> list[Record]:
        """Return the records, oldest first."""
        with self._catalog.open_transaction() as connection:
            query = "SELECT body FROM notes WHERE owner = ? AND kind = ? ORDER BY id"
            bodies = connection.execute(query, self._key).fetchall()
        return [serialization.from_json(body, self._record_type) for (body,) in bodies]

    def _write(self, name: str | None, *records: Record) -> None:
        """Replace the record called `name`, or append `records` if `name` is None."""
        rows = [(*self._key, name, serialization.to_json(record)) for record in records]
        with self._catalog.open_transaction() as connection:
            connection.executemany("INSERT OR REPLACE INTO notes VALUES (NULL, ?, ?, ?, ?)", rows)

    def _delete(self, name: str) -> None:
        with self._catalog.open_transaction() as connection:
            query = "DELETE FROM notes WHERE owner = ? AND kind = ? AND name = ?"
            connection.execute(query, (*self._key, name))


class SingleNote[Record](NoteTable[Record]):
    """A kind of record of which an entry has at most one."""

    def load(self) -> Record | None:
        """Return the stored record, if any."""
        return next(iter(self.list_all()), None)

    def load_or_default(self) -> Record:
        """Return the stored record, or one with the default of every field."""
        return self.load() or self._record_type()

    def save(self, record: Record) -> None:
        """Replace the stored record with `record`."""
        self._write("", record)

    def update(self, before: Record, after: Record) -> None:
        """Store the change from `before` to `after`, preserving concurrent changes."""
        self.save(merge_change(before, after, self.load() or before))


class NoteLog[Record](NoteTable[Record]):
    """A kind of record that is only appended to."""

    def append(self, *records: Record) -> None:
        """Append `records` in one transaction."""
        self._write(None, *records)
