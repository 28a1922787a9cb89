"""Storage of tables. The original rows and any source file are kept, to allow rereading."""

import shutil
import tempfile
from collections.abc import Mapping
from contextlib import AbstractContextManager
from dataclasses import replace
from functools import partial
from hashlib import sha256
from pathlib import Path
from typing import Any

import pandas as pd

from scrm_core.questions.applicability import OUTCOME_FIELDS, filter_choices
from scrm_core.questions.question import Choices
from scrm_core.tables.normalization import normalize_label
from scrm_core.tables.reading import read_cells, read_table
from scrm_core.tables.table import ColumnRule, ReadOptions, Table
from scrm_core.workspace.catalog import Catalog, CatalogEntry, NewEntry
from scrm_core.workspace.merging import merge_change
from scrm_core.workspace.serialization import (
    from_json,
    load_table,
    read_rules,
    to_json,
    translate_load_errors,
    write_cells,
    write_table,
)


class TableRepository:
    """The tables in `catalog`, with their read options and choices."""

    def __init__(self, catalog: Catalog) -> None:
        self._catalog = catalog

    def list_entries(self) -> list[CatalogEntry]:
        """Return the entries of all tables, newest first."""
        return self._catalog.list_entries("table")

    def find(self, name_or_id: str) -> CatalogEntry:
        """Return the entry of the table that matches `name_or_id`, or raise `WorkspaceError`."""
        return self._catalog.find("table", name_or_id)

    def add(
        self,
        table: Table,
        source_path: Path | None = None,
        options: ReadOptions | None = None,
        choices: Choices | None = None,
    ) -> CatalogEntry:
        """Store `table`, and return its entry. A name that is already used gets a number.

        Args:
            source_path: The file that `table` was read from. It is copied, for `reread`.
            options: The options that `table` was read with.
            choices: The initial target, roles and semantic types.

        Raises:
            WorkspaceError: The files cannot be written, or the quota is exceeded.
        """

        def write_files(directory: Path) -> None:
            write_table(directory, table)
            if source_path:
                (directory / "source").mkdir()
                shutil.copyfile(source_path, directory / "source" / source_path.name)

        metadata = _build_metadata(table, options or ReadOptions())
        metadata |= {"choices": to_json(choices or Choices()), "listed": False}
        return self._catalog.add(NewEntry("table", table.name, write_files, metadata))

    def add_frame(self, frame: pd.DataFrame, name: str) -> CatalogEntry:
        """Store the query result `frame` as `name`, with its untyped values as the source file."""
        with tempfile.TemporaryDirectory() as directory:
            source_path = Path(directory, "query.parquet")
            write_cells(source_path, read_cells(frame).frame)
            return self.add(read_table(frame, name=name), source_path)

    def open(self, entry: CatalogEntry) -> Table:
        """Load the current content of `entry`. Raise `WorkspaceError` if it cannot be read."""
        return self._load_content(entry, entry.content_id)

    def find_similar(self, entry: CatalogEntry) -> list[CatalogEntry]:
        """Return the other tables that have most of the columns of `entry`.

        Their normalized column names have a Jaccard similarity above 0.5, as do two exports of one
        report.
        """

        def read_column_names(table_entry: CatalogEntry) -> set[str]:
            return set(map(normalize_label, self._read_rules(table_entry)))

        column_names = read_column_names(entry)
        candidates = (
            (candidate, read_column_names(candidate))
            for candidate in self.list_entries()
            if candidate.id != entry.id
        )
        return [
            candidate
            for candidate, candidate_names in candidates
            if len(column_names & candidate_names) > len(column_names | candidate_names) / 2
        ]

    def get_source_path(self, entry: CatalogEntry) -> Path | None:
        """Return the uploaded file or query result of `entry`. Demos and joins have none."""
        return next(self._catalog.get_entry_directory(entry.id).glob("source/*"), None)

    def get_read_options(self, entry: CatalogEntry) -> ReadOptions:
        """Return the options that the current content of `entry` was read with."""
        return from_json(entry.metadata["options"], ReadOptions)

    def get_choices(self, entry: CatalogEntry) -> Choices:
        """Return the stored choices that are valid for the current columns of `entry`."""
        return filter_choices(self.get_stored_choices(entry), self._read_rules(entry))[0]

    def get_stored_choices(self, entry: CatalogEntry) -> Choices:
        """Return all stored choices, including those valid only under other read options."""
        return from_json(entry.metadata["choices"], Choices)

    def save_choices(self, entry: CatalogEntry, choices: Choices) -> None:
        """Replace the stored choices of `entry` with `choices`."""
        self._catalog.update_metadata(entry, lambda current_entry: {"choices": to_json(choices)})

    def update_choices(self, entry: CatalogEntry, before: Choices, after: Choices) -> None:
        """Store the change from `before` to `after`, preserving concurrent changes."""

        def get_changes(current_entry: CatalogEntry) -> dict[str, Any]:
            merged_choices = merge_change(before, after, self.get_stored_choices(current_entry))
            # The target fields change together: a mix of two targets would be inconsistent.
            target_fields = {field: getattr(after, field) for field in OUTCOME_FIELDS}
            if replace(before, **target_fields) != before:
                merged_choices = replace(merged_choices, **target_fields)
            return {"choices": to_json(merged_choices)}

        self._catalog.update_metadata(entry, get_changes)

    def list_entries_with_worklist(self) -> list[CatalogEntry]:
        """Return the tables that have an inventory worklist (metadata key "listed")."""
        return [entry for entry in self.list_entries() if entry.metadata["listed"]]

    def enable_worklist(self, entry: CatalogEntry) -> None:
        """Record that `entry` has an inventory worklist."""
        self._catalog.update_metadata(entry, lambda current_entry: {"listed": True})

    def reread(self, entry: CatalogEntry, options: ReadOptions) -> CatalogEntry:
        """Read `entry` with other `options`, and return the updated entry, which has the same id.

        The input is the source file, or else the original rows, so every change is reversible.

        Raises:
            ReadError: The input cannot be read with `options`. The stored table is unchanged.
        """
        source_path = self.get_source_path(entry)
        original_table = self._load_content(entry, entry.id)
        table = (
            read_table(source_path, options)
            if source_path
            else _retype_columns(original_table, options)
        )
        digest = _hash_content(table)
        content_id = entry.id if digest == _hash_content(original_table) else f"{entry.id}.{digest}"
        write_files = partial(write_table, table=table)
        return self._catalog.replace_content(
            entry, content_id, write_files, **_build_metadata(table, options)
        )

    def read_with_rules(self, entry: CatalogEntry, rules: Mapping[str, ColumnRule]) -> Table:
        """Return the table `entry` read with a run's column `rules`, without storing it."""
        if source_path := self.get_source_path(entry):
            options = replace(self.get_read_options(entry), kinds={})
            return read_table(source_path, options, rules=rules, name=entry.name)
        table = self.open(entry)
        return replace(
            read_table(table.frame, rules=rules, name=entry.name), simulated=table.simulated
        )

    def _load_content(self, entry: CatalogEntry, content_id: str) -> Table:
        with _translate_errors(entry):
            return replace(
                load_table(self._catalog.get_entry_directory(content_id)), name=entry.name
            )

    def _read_rules(self, entry: CatalogEntry) -> dict[str, ColumnRule]:
        with _translate_errors(entry):
            return read_rules(self._catalog.get_entry_directory(entry.content_id))


def _translate_errors(entry: CatalogEntry) -> AbstractContextManager[None]:
    return translate_load_errors(f"table {entry.name}", "Delete it and add its file again.")


def _build_metadata(table: Table, options: ReadOptions) -> dict[str, Any]:
    return {"rows": len(table.frame), "columns": len(table.rules), "options": to_json(options)}


def _retype_columns(table: Table, options: ReadOptions) -> Table:
    """Convert only the columns that `options` changes. The others keep their values and rules."""
    current_kinds = {name: rule.kind for name, rule in table.rules.items()}
    changed_kinds = {
        name: kind for name, kind in options.kinds.items() if kind != current_kinds.get(name)
    }
    if not (changed_columns := {*changed_kinds, *options.missing}):
        return table
    retyped_table = read_table(table.frame, replace(options, kinds=current_kinds | options.kinds))
    normalized_names = set(map(normalize_label, changed_columns))
    rules = {
        name: rule
        for name, rule in retyped_table.rules.items()
        if normalize_label(name) in normalized_names
    }
    frame = table.frame.assign(**{name: retyped_table.frame[name] for name in rules})
    notes = (*table.notes, *(note for note in retyped_table.notes if note.column in rules))
    return replace(table, frame=frame, rules=table.rules | rules, notes=notes)


def _hash_content(table: Table) -> str:
    row_hashes = pd.util.hash_pandas_object(table.frame, index=False).to_numpy()
    schema_text = to_json(table.rules, dict[str, ColumnRule]) + repr(table.sheets)
    return sha256(row_hashes.tobytes() + schema_text.encode()).hexdigest()[:16]
