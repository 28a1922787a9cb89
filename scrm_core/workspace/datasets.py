"""Storage of planning datasets.

A "dataset" entry owns the planner's records, one "version" entry per refresh, and one "source"
entry per distinct input. A version holds the built frames, and refers to its sources by digest.
"""

import shutil
import tempfile
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace
from datetime import date
from functools import partial
from pathlib import Path
from types import EllipsisType

import pandas as pd

from scrm_core.erp.dataset import Dataset
from scrm_core.erp.loading import SourceLike, read_dataset
from scrm_core.erp.options import DatasetOptions
from scrm_core.erp.sources import Source
from scrm_core.errors import WorkspaceError
from scrm_core.schema.fields import STOCK_LEVEL_FIELDS, TableName
from scrm_core.workspace.catalog import Catalog, CatalogEntry, NewEntry
from scrm_core.workspace.dataset_files import load_dataset, load_frame, write_dataset
from scrm_core.workspace.dataset_sources import (
    StoredSource,
    append_batch,
    compute_digest,
    copy_sources,
    load_source,
    record_tables,
)
from scrm_core.workspace.quota import Quota
from scrm_core.workspace.serialization import from_json, to_json, translate_load_errors
from scrm_core.workspace.timed_calls import call_with_timeout

type DatasetValidator = Callable[[Dataset], object]


@dataclass(frozen=True)
class VersionInputs:
    """The arguments of `read_dataset` that built a version. The field names are stored.

    Attributes:
        sources: The sources, in the order that `SourceMapping.source_index` refers to.
        options: The user's answers.
        as_of: The as-of date, if the user stated one.
        today: The day of the refresh. Reading the sources again does not advance it.
    """

    sources: tuple[StoredSource, ...]
    options: DatasetOptions
    as_of: date | None
    today: date


class DatasetRepository:
    """The datasets in `catalog`, with their versions and sources.

    The metadata of a dataset's entry, and of a version's, has `as_of` (an ISO date), `rows` (the
    number of item-locations) and `version` (its number, counted from 1).
    """

    def __init__(self, catalog: Catalog) -> None:
        self._catalog = catalog

    def list_entries(self) -> list[CatalogEntry]:
        """Return the entries of all datasets, most recently changed first."""
        return self._catalog.list_entries("dataset")

    def find(self, name: str) -> CatalogEntry | None:
        """Return the entry of the dataset whose name or id is `name`, if any."""
        name = " ".join(name.split())
        return next(
            (entry for entry in self.list_entries() if name in (entry.name, entry.id)), None
        )

    def list_versions(self, entry: CatalogEntry) -> list[CatalogEntry]:
        """Return the versions of the dataset `entry`, newest first. Their content is immutable."""
        versions = self._catalog.list_entries("version", entry.parent or entry.id)
        return sorted(versions, key=lambda version: -version.metadata["version"])

    def resolve_version(self, entry: CatalogEntry) -> CatalogEntry:
        """Return the version `entry` itself, or the latest version of the dataset `entry`.

        Raises:
            WorkspaceError: The dataset has been deleted.
        """
        if entry.kind == "version":
            return entry
        if versions := self.list_versions(entry):
            return versions[0]
        raise _build_deletion_error(entry)

    def get_inputs(self, entry: CatalogEntry) -> VersionInputs:
        """Return the inputs of the version `entry`, or of the dataset's latest version."""
        return from_json(self.resolve_version(entry).metadata["inputs"], VersionInputs)

    def get_options(self, entry: CatalogEntry) -> DatasetOptions:
        """Return the options of the version `entry`, or of the dataset's latest version."""
        return self.get_inputs(entry).options

    def acquire_lock(self) -> AbstractContextManager[None]:
        """Return a reentrant context in which no other thread or process changes a dataset.

        Every method that writes enters it. Enter it around a read-modify-write of the options.
        """
        return self._catalog.acquire_lock("datasets")

    def save(
        self,
        name: str,
        sources: SourceLike | Iterable[SourceLike],
        options: DatasetOptions | None = None,
        *,
        as_of: date | None = None,
        validate: DatasetValidator | None = None,
    ) -> CatalogEntry:
        """Create the dataset `name`, or if it exists, refresh it as a new version.

        A refresh reads `sources` as the next batch, with the earlier sources that are still in
        use. Earlier versions and the dataset's records are kept. On any error nothing is stored.

        Args:
            name: The dataset's name, which no run may have.
            sources: As for `read_dataset`. They are copied into the workspace.
            options: The answers and overrides. None keeps the stored ones.
            as_of: The as-of date of this version only.
            validate: Called with the built dataset before it is stored. It may raise.

        Returns:
            The dataset's entry.

        Raises:
            ReadError: See `read_dataset`, whose other errors also propagate.
            WorkspaceError: `name` is invalid, the quota's size or timeout is exceeded, or the disk
                cannot be written.
        """
        with self.acquire_lock(), tempfile.TemporaryDirectory() as temporary_directory:
            entry = self.find(name)
            name = entry.name if entry else self._catalog.validate_name("dataset", name)
            # The dataset is built from the copies, in case an input changes meanwhile.
            new_sources, directories = copy_sources(sources, Path(temporary_directory))
            previous_inputs = self.get_inputs(entry) if entry else None
            inputs = _build_inputs(previous_inputs, new_sources, options, as_of)
            stored_directories = self._get_source_directories(entry) if entry else {}
            number = self.resolve_version(entry).metadata["version"] + 1 if entry else 1
            version = _build_version(
                number, inputs, stored_directories | directories, validate, self._catalog.quota
            )
            children, corrupt_ids = [version], []
            for digest, directory in directories.items():
                if stored_directory := stored_directories.get(digest):
                    if compute_digest(stored_directory) == digest:
                        continue
                    corrupt_ids.append(stored_directory.name)
                children.append(NewEntry("source", digest, partial(_move_files, directory), {}))
            metadata = _summarize_version(version)
            if entry:
                return self._catalog.add_children(
                    entry, children, metadata, replaced_ids=corrupt_ids
                )
            new_entry = NewEntry("dataset", name, lambda directory: None, metadata)
            return self._catalog.add(new_entry, children=children, rename_existing=True)

    def update_options(
        self,
        entry: CatalogEntry,
        options: DatasetOptions,
        *,
        as_of: date | EllipsisType | None = ...,
        validate: DatasetValidator | None = None,
    ) -> CatalogEntry:
        """Read the stored sources with `options`, and replace the latest version under a new id.

        Args:
            entry: The dataset's entry, or its latest version.
            options: The answers and overrides, which replace the stored ones.
            as_of: The as-of date, or None for the default. If omitted, the version's is kept.
            validate: As for `save`.

        Returns:
            The dataset's updated entry.

        Raises:
            ReadError: See `read_dataset`, whose other errors also propagate. Nothing is changed.
            WorkspaceError: The dataset has been deleted, or as for `save`.
        """
        with self.acquire_lock():
            entry, previous_version = self._resolve_latest_version(entry)
            inputs = replace(self.get_inputs(previous_version), options=options)
            if not isinstance(as_of, EllipsisType):
                inputs = replace(inputs, as_of=as_of)
            number = previous_version.metadata["version"]
            directories = self._get_source_directories(entry)
            version = _build_version(number, inputs, directories, validate, self._catalog.quota)
            return self._catalog.add_children(
                entry, [version], _summarize_version(version), replaced_ids=[previous_version.id]
            )

    def revert(self, entry: CatalogEntry) -> CatalogEntry:
        """Undo a refresh: atomically delete the latest version and the sources that only it uses.

        The data, options and stock history become those of the previous version. The dataset's
        records, such as its policy, are unchanged.

        Args:
            entry: The dataset's entry, or the version to delete, which must still be the latest.

        Returns:
            The dataset's updated entry.

        Raises:
            WorkspaceError: The dataset has one version or has been deleted, `entry` is not its
                latest version, or the previous version is corrupt. Nothing is changed.
        """
        with self.acquire_lock():
            entry, latest_version = self._resolve_latest_version(entry)
            if not (kept_versions := self.list_versions(entry)[1:]):
                raise WorkspaceError(
                    f"{entry.name} has only one version, so there is no refresh to undo."
                )
            self.open(kept_versions[0])  # A corrupt version must not replace a readable one.
            kept_digests = {
                source.digest
                for version in kept_versions
                for source in self.get_inputs(version).sources
            }
            unused_ids = [
                source_entry.id
                for source_entry in self._catalog.list_entries("source", entry.id)
                if source_entry.name not in kept_digests
            ]
            metadata = _summarize_version(kept_versions[0])
            return self._catalog.add_children(
                entry, [], metadata, replaced_ids=[latest_version.id, *unused_ids]
            )

    def open(self, entry: CatalogEntry) -> Dataset:
        """Load the version `entry`, or the latest version of the dataset `entry`.

        Raises:
            WorkspaceError: The version has been deleted, or its files are corrupt.
        """
        directory = self._catalog.get_entry_directory(self.resolve_version(entry).id)
        with _translate_errors(entry):
            return load_dataset(directory)

    def open_source(self, entry: CatalogEntry, source_index: int) -> Source:
        """Return a stored source of the version `entry`, or of the dataset's latest version.

        Args:
            entry: The version or the dataset.
            source_index: The `SourceMapping.source_index` of the source.

        Raises:
            WorkspaceError: The source has been deleted, or its stored copy is corrupt.
        """
        stored_source = self.get_inputs(entry).sources[source_index]
        return load_source(stored_source, self._get_source_directories(entry))

    def load_stock_history(self, entry: CatalogEntry) -> pd.DataFrame:
        """Combine the stock history of all versions of the dataset `entry`.

        For one item and date, the latest version is used. A refresh that supplied no stock only
        carries the earlier figures forward, and is not an observation.

        Returns:
            `item`, `location`, `date` and `on_hand` (usable), sorted by the first three.

        Raises:
            WorkspaceError: The dataset has been deleted, or a version's files are corrupt.
        """
        versions = self.list_versions(entry) or [self.resolve_version(entry)]
        with _translate_errors(entry):
            history = pd.concat(
                load_frame(self._catalog.get_entry_directory(version.id), "stock_history").assign(
                    version=version.metadata["version"]
                )
                for version in versions
                if version.metadata["has_new_stock"]
            )
        latest_versions = history.groupby(["item", "date"])["version"].transform("max")
        history = history[history["version"] == latest_versions].drop(columns="version")
        return history.sort_values(["item", "location", "date"], ignore_index=True)

    def _resolve_latest_version(self, entry: CatalogEntry) -> tuple[CatalogEntry, CatalogEntry]:
        """Return the dataset and its latest version. `entry` must be one of the two."""
        versions = self.list_versions(entry)
        if not versions:
            raise _build_deletion_error(entry)
        dataset_entry = self._catalog.find("dataset", entry.parent or entry.id)
        if entry.id not in (dataset_entry.id, versions[0].id):
            raise WorkspaceError(
                f"{dataset_entry.name} has changed since {entry.name.lower()} was opened. Check "
                "its history, and try again."
            )
        return dataset_entry, versions[0]

    def _get_source_directories(self, entry: CatalogEntry) -> dict[str, Path]:
        return {
            source_entry.name: self._catalog.get_entry_directory(source_entry.id)
            for source_entry in self._catalog.list_entries("source", entry.parent or entry.id)
        }


def _build_inputs(
    previous_inputs: VersionInputs | None,
    new_sources: Sequence[StoredSource],
    options: DatasetOptions | None,
    as_of: date | None,
) -> VersionInputs:
    previous_sources = previous_inputs.sources if previous_inputs else ()
    previous_options = previous_inputs.options if previous_inputs else DatasetOptions()
    options = options or previous_options
    # A stored answer about a file name must not overrule the table that a new source states.
    stated_names = {source.name for source in new_sources if source.table}
    tables = {
        name: table
        for name, table in options.tables.items()
        if name not in stated_names or table != previous_options.tables.get(name)
    }
    sources = tuple(append_batch(previous_sources, new_sources))
    return VersionInputs(sources, replace(options, tables=tables), as_of, date.today())


def _build_version(
    number: int,
    inputs: VersionInputs,
    directories: Mapping[str, Path],
    validate: DatasetValidator | None,
    quota: Quota | None,
) -> NewEntry:
    """Read the dataset from `inputs`, whose sources are in `directories` by digest."""
    sources = []
    sheet_tables: dict[str, TableName] = {}
    for stored_source in inputs.sources:
        sources.append(load_source(stored_source, directories))
        sheet_tables |= stored_source.sheet_tables
    options = replace(inputs.options, tables=sheet_tables | inputs.options.tables)
    read_sources = partial(read_dataset, sources, options, as_of=inputs.as_of, today=inputs.today)
    dataset = call_with_timeout(read_sources, quota, "Reading the dataset")
    dataset = replace(dataset, options=inputs.options)
    if validate:
        validate(dataset)
    metadata = {
        "version": number,
        "as_of": dataset.as_of.isoformat(),
        "rows": len(dataset.positions),
        "has_new_stock": _has_new_stock(dataset, inputs.sources),
        "inputs": to_json(replace(inputs, sources=record_tables(inputs.sources, dataset.mappings))),
    }
    write_files = partial(write_dataset, dataset=dataset)
    return NewEntry("version", f"Version {number}", write_files, metadata)


def _has_new_stock(dataset: Dataset, sources: Sequence[StoredSource]) -> bool:
    return any(
        column.field in STOCK_LEVEL_FIELDS
        for mapping in dataset.mappings
        if sources[mapping.source_index].batch == sources[-1].batch
        for column in mapping.columns
    )


def _summarize_version(version: NewEntry | CatalogEntry) -> dict[str, object]:
    return {key: version.metadata[key] for key in ("version", "as_of", "rows")}


def _move_files(source_directory: Path, target_directory: Path) -> None:
    for path in source_directory.iterdir():
        shutil.move(path, target_directory)


def _format_subject(entry: CatalogEntry) -> str:
    return f"dataset {entry.name}" if entry.kind == "dataset" else f"dataset's {entry.name.lower()}"


def _build_deletion_error(entry: CatalogEntry) -> WorkspaceError:
    return WorkspaceError(f"The {_format_subject(entry)} has been deleted.")


def _translate_errors(entry: CatalogEntry) -> AbstractContextManager[None]:
    return translate_load_errors(_format_subject(entry), "Refresh it with your latest files.")
