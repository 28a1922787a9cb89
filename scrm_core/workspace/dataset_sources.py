"""Stored copies of a dataset's sources, identified by a digest of their content."""

import hashlib
import shutil
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

import pandas as pd

from scrm_core.erp.loading import SourceLike, to_sources
from scrm_core.erp.mapping import SourceMapping
from scrm_core.erp.sources import Source, prefix_errors
from scrm_core.errors import ReadError, WorkspaceError
from scrm_core.schema.fields import TableName
from scrm_core.tables import limits
from scrm_core.tables.raw_table import EmptyTableError
from scrm_core.tables.reading import read_cells
from scrm_core.tables.sources import translate_file_errors
from scrm_core.tables.table import ReadOptions, Table
from scrm_core.workspace.serialization import load_table, write_cells, write_table


@dataclass(frozen=True)
class StoredSource:
    """A source of one version. The field names are part of the stored format.

    Attributes:
        digest: The SHA-256 of its content, which is the name of its catalog entry.
        name: The value of `Source.name`.
        table: The value of `Source.table`.
        options: The value of `Source.options`.
        batch: The value of `Source.batch`.
        sheet_tables: For a source of an earlier batch with several sheets, their tables by name.
        resolved_tables: The table of each of its sheets that the version uses, by name. If it is
            empty, the source is superseded, and the next refresh omits it.
    """

    digest: str
    name: str
    table: TableName | None = None
    options: ReadOptions | None = None
    batch: int = 0
    sheet_tables: dict[str, TableName] = field(default_factory=dict)
    resolved_tables: dict[str, TableName] = field(default_factory=dict)


def copy_sources(
    sources: SourceLike | Iterable[SourceLike], directory: Path
) -> tuple[list[StoredSource], dict[str, Path]]:
    """Copy the content of each of `sources` into a subdirectory of the empty `directory`.

    A file is copied byte for byte. A frame, a table or a Parquet directory is written as Parquet.

    Returns:
        The sources, and by digest the subdirectories, which `load_source` reads.

    Raises:
        ReadError: There is no source, or one cannot be opened or exceeds a size limit.
    """
    stored_sources, directories = [], {}
    for index, source in enumerate(to_sources(sources)):
        stored_sources.append(_copy_source(source, index, directory / str(index)))
        directories[stored_sources[-1].digest] = directory / str(index)
    if not stored_sources:
        raise ReadError("A dataset needs at least one source.")
    return stored_sources, directories


def _copy_source(source: Source, index: int, directory: Path) -> StoredSource:
    content = Path(source.content) if isinstance(source.content, str) else source.content
    if isinstance(content, pd.DataFrame):
        name = source.name or source.table or f"table {index + 1}"
    else:
        name = source.name or content.name
    (file_directory := directory / "source").mkdir(parents=True)
    with prefix_errors(name), translate_file_errors(Path(name)):
        if isinstance(content, Table):
            write_table(directory, content)
        elif isinstance(content, pd.DataFrame) or content.is_dir():
            # A frame with no rows leaves only a header, which `read_dataset` skips and logs.
            (frame_path := file_directory / "frame.parquet").write_text("item,quantity\n")
            with suppress(EmptyTableError):
                write_cells(frame_path, read_cells(content, source.options).frame)
        else:
            limits.check_file_size(content.stat().st_size)
            # Unlike `shutil.copyfile`, this accepts a pipe.
            with content.open("rb") as reader, (file_directory / content.name).open("wb") as writer:
                shutil.copyfileobj(reader, writer)
    return StoredSource(compute_digest(directory), name, source.table, source.options)


def load_source(stored_source: StoredSource, directories: Mapping[str, Path]) -> Source:
    """Return a source that `copy_sources` wrote, given the sources' `directories` by digest.

    Raises:
        WorkspaceError: Its directory is missing, or its content has another digest.
    """
    directory = directories.get(stored_source.digest)
    if not directory or compute_digest(directory) != stored_source.digest:
        raise WorkspaceError(
            f"The stored copy of {stored_source.name} is missing or corrupt. Refresh the dataset "
            "with that file, or save your files under another name."
        )
    content = next(directory.glob("source/*"), None) or load_table(directory)
    return Source(
        content, stored_source.table, stored_source.name, stored_source.options, stored_source.batch
    )


def append_batch(
    previous_sources: Sequence[StoredSource], new_sources: Sequence[StoredSource]
) -> list[StoredSource]:
    """Return the `previous_sources` that are still needed, and `new_sources` as the next batch.

    A new source with no read options inherits those of the previous source with its name or
    content. A previous source that is supplied again unchanged is listed once, in the new batch.
    """
    batch = max((source.batch + 1 for source in previous_sources), default=0)
    kept_sources = [_pin_tables(source) for source in previous_sources if source.resolved_tables]
    added_sources = []
    for new_source in new_sources:
        options_in_use = {
            repr(previous.options): previous.options
            for previous in previous_sources
            if previous.name == new_source.name or previous.digest == new_source.digest
            if previous.options
        }
        source = replace(new_source, batch=batch)
        if not source.options and len(options_in_use) == 1:
            source = replace(source, options=options_in_use.popitem()[1])
        for previous in list(kept_sources):
            if (previous.digest, previous.options) == (source.digest, source.options):
                kept_sources.remove(previous)
                source = replace(source, table=source.table or previous.table)
        added_sources.append(source)
    return kept_sources + added_sources


def record_tables(
    sources: Sequence[StoredSource], mappings: Sequence[SourceMapping]
) -> tuple[StoredSource, ...]:
    """Return `sources` with the `resolved_tables` of `mappings`."""
    return tuple(
        replace(
            source,
            resolved_tables={
                mapping.name: mapping.table for mapping in mappings if mapping.source_index == index
            },
        )
        for index, source in enumerate(sources)
    )


def _pin_tables(source: StoredSource) -> StoredSource:
    """State the resolved tables, which `source` may have inherited from one that it superseded."""
    sheet_tables = dict(source.resolved_tables)
    table = sheet_tables.pop(source.name, source.table)
    return replace(source, table=table, sheet_tables=sheet_tables)


def compute_digest(directory: Path) -> str:
    """Return the SHA-256 of the contents of the files under `directory`, ignoring their names."""
    digest = hashlib.sha256()
    for path in sorted(filter(Path.is_file, directory.rglob("*"))):
        with path.open("rb") as file:
            digest.update(hashlib.file_digest(file, "sha256").digest())
    return digest.hexdigest()
