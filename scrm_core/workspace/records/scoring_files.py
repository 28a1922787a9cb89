"""The later files that are scored with a run or listed by a table, and their outcomes."""

from dataclasses import replace
from datetime import date
from functools import partial

from scrm_core.decisions.worklist import (
    Worklist,
    build_test_worklist,
    build_worklist,
    score_open_rows,
)
from scrm_core.runs.run import Run
from scrm_core.tables.table import Table
from scrm_core.workspace import serialization
from scrm_core.workspace.catalog import Catalog, CatalogEntry, NewEntry

OPEN_ROWS, TEST_ROWS = "open", "test"
"""The ids of a run's built-in row sources. Its scoring files are the other sources."""


def get_creation_date(entry: CatalogEntry) -> date:
    """Return the local date of `entry.created_at`."""
    return date.fromtimestamp(entry.created_at)


class ScoringFileRepository:
    """The scoring files in `catalog` that belong to `owner`, a run or a table."""

    def __init__(self, catalog: Catalog, owner: CatalogEntry) -> None:
        self._catalog = catalog
        self._owner = owner

    def list_entries(self) -> list[CatalogEntry]:
        """Return the entries of the scoring files, newest first."""
        return self._catalog.list_entries("scoring", self._owner.id)

    def find_previous(self, file_entry: CatalogEntry) -> CatalogEntry | None:
        """Return the newest scoring file that is older than `file_entry`, if any."""
        return next(
            (entry for entry in self.list_entries() if entry.created_at < file_entry.created_at),
            None,
        )

    def add(self, table: Table) -> CatalogEntry:
        """Store `table` as a scoring file, and return its entry."""
        return self._add(table, self._owner.id)

    def open(self, file_entry: CatalogEntry) -> Table:
        """Load a scoring or outcome file. Raise `WorkspaceError` if it is missing or corrupt."""
        with serialization.translate_load_errors(f"file {file_entry.name}", "Add it again."):
            return replace(
                serialization.load_table(self._catalog.get_entry_directory(file_entry.id)),
                name=file_entry.name,
            )

    def score(
        self,
        run: Run,
        row_source: CatalogEntry | str,
        model_name: str | None,
        class_name: str | None,
    ) -> Worklist:
        """Score the rows of `row_source` with `run`.

        Args:
            row_source: A scoring file's entry, `OPEN_ROWS` or `TEST_ROWS`.
            model_name: The model to use, or None for the run's default.
            class_name: The class whose risk is computed, or None for the run's default.
        """
        if isinstance(row_source, CatalogEntry):
            return build_worklist(
                run,
                self.open(row_source),
                model_name,
                class_name,
                get_creation_date(row_source),
            )
        if row_source == TEST_ROWS:
            return build_test_worklist(run, model_name, class_name)
        return score_open_rows(run, model_name, class_name, get_creation_date(self._owner))

    def find_outcomes(self, file_entry: CatalogEntry) -> CatalogEntry | None:
        """Return the newest outcome file of the scoring file `file_entry`, if any."""
        return next(iter(self._catalog.list_entries("scoring", file_entry.id)), None)

    def add_outcomes(self, file_entry: CatalogEntry, table: Table) -> CatalogEntry:
        """Store `table` as the observed outcomes of the rows of `file_entry`."""
        return self._add(table, file_entry.id)

    def _add(self, table: Table, parent_id: str) -> CatalogEntry:
        write_files = partial(serialization.write_table, table=table)
        metadata = {"rows": len(table.frame)}
        return self._catalog.add(
            NewEntry("scoring", table.name, write_files, metadata), parent_id=parent_id
        )
