"""Open files, sheets, frames and query results as untyped tables."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

import pandas as pd

from scrm_core.erp.options import DatasetOptions
from scrm_core.errors import AmbiguousError, ReadError
from scrm_core.formatting import format_list
from scrm_core.schema.fields import TableName
from scrm_core.tables.normalization import normalize_label
from scrm_core.tables.raw_table import EmptyTableError, RawTable
from scrm_core.tables.reading import read_cells
from scrm_core.tables.table import ReadOptions, Table

_DATA_FILE = re.compile(r"(?i)\.(csv|tsv|xls[xmb]?|ods|parquet|(nd)?jsonl?)$")
_NOTES_FILE = re.compile(r"(?i)read ?me|notes|licen[cs]e")


@dataclass(frozen=True, eq=False)
class Source:
    """One input of a dataset.

    Attributes:
        content: A file, a DataFrame, or a `Table` such as `read_query` returns. Every visible
            sheet of a workbook and every file in a zip is read, unless `options` names one.
        table: The table that it holds. By default its columns decide.
        name: Its name in the mapping and in messages. By default, the file's.
        options: Overrides for reading it, such as the sheet or the header row.
        batch: The refresh that supplied it, counted from 0. Later batches supersede earlier ones.
    """

    content: Path | str | pd.DataFrame | Table
    table: TableName | None = None
    name: str = ""
    options: ReadOptions | None = None
    batch: int = 0


@dataclass(frozen=True, eq=False)
class Sheet:
    """One table of a source.

    Attributes:
        name: The source's name, and the sheet's if the source has several.
        source_index: The index of its `Source` among the inputs.
        source: That source.
        cells: Its cells as written.
        options: The options by which its cells are typed.
        is_optional: It is one of several sheets, and may hold something other than a table.
    """

    name: str
    source_index: int
    source: Source
    cells: RawTable
    options: ReadOptions
    is_optional: bool = False

    def has_headers(self, headers: Iterable[str]) -> bool:
        """Return whether its columns are `headers`, in any order and case."""
        return set(map(normalize_label, self.cells.frame.columns)) == set(
            map(normalize_label, headers)
        )


@dataclass(frozen=True, eq=False)
class EmptySheet:
    """A table with headers and no rows. `name` and `source` are as in `Sheet`."""

    name: str
    source: Source
    headers: tuple[str, ...]


def open_sources(
    sources: Sequence[Source],
    options: DatasetOptions,
    on_empty: Callable[[EmptySheet], object] | None = None,
) -> tuple[list[Sheet], dict[str, str]]:
    """Read the cells of every sheet of every source.

    Args:
        sources: The inputs.
        options: The user's answers about decimal marks, dates and short rows.
        on_empty: Called for each sheet with no rows. With it, a source with no rows is skipped.

    Returns:
        The sheets, and for each sheet that was skipped, the reason by its name.

    Raises:
        ReadError: A source cannot be read. The message starts with its name.
    """
    sheets: list[Sheet] = []
    skipped_sheets: dict[str, str] = {}
    for index, source in enumerate(sources):
        content, read_options = source.content, source.options or ReadOptions()
        read_options = replace(
            read_options,
            decimal=read_options.decimal or options.decimal,
            dates=read_options.dates or options.dates,
            short_rows=read_options.short_rows or options.short_rows,
        )
        name = source.name or _get_default_name(source, index)
        with prefix_errors(name):
            try:
                cells = _read_content(content, read_options)
            except EmptyTableError as error:
                if not on_empty:
                    raise
                on_empty(EmptySheet(name, source, error.headers))
                skipped_sheets[name] = "It has no rows."
                continue
        if read_options.sheet or len(cells.sheets) < 2:
            sheets.append(Sheet(name, index, source, cells, read_options))
            continue
        for sheet_name in cells.sheets:
            full_name = f"{name}: {sheet_name}"
            with prefix_errors(full_name):
                result = _read_sheet(content, cells, replace(read_options, sheet=sheet_name))
            if isinstance(result, ReadError):
                skipped_sheets[full_name] = str(result)
                if on_empty and isinstance(result, EmptyTableError):
                    on_empty(EmptySheet(full_name, source, result.headers))
                continue
            sheets.append(Sheet(full_name, index, source, result, read_options, is_optional=True))
            if unread_names := sorted({*result.sheets[1:]} - {*cells.sheets}):
                skipped_sheets[f"{full_name}: {format_list(unread_names)}"] = (
                    "Only the largest sheet of this workbook is read. Unpack the zip."
                )
    return sheets, skipped_sheets


def _read_sheet(
    content: Path | str | pd.DataFrame | Table, first_sheet: RawTable, options: ReadOptions
) -> RawTable | ReadError:
    """Return the cells of the sheet or zip member `options.sheet`, or the reason to skip it.

    Raises:
        ReadError: It is meant to hold data, and a plan without it would be wrong.
    """
    name = options.sheet or ""
    if name in first_sheet.hidden_sheets:
        return ReadError("The sheet is hidden.")
    try:
        return _read_content(content, options)
    except ReadError as error:
        holds_data = _DATA_FILE.search(name) or isinstance(error, AmbiguousError)
        if holds_data and not isinstance(error, EmptyTableError) and not _NOTES_FILE.search(name):
            raise
        return error


@contextmanager
def prefix_errors(source_name: str) -> Iterator[None]:
    """Start the message of a `ReadError` in the block with `source_name`."""
    try:
        yield
    except AmbiguousError as error:
        raise AmbiguousError(f"{source_name}: {error}", error.option, error.choices) from error
    except ReadError as error:
        if str(error).startswith(source_name):
            raise
        raise ReadError(f"{source_name}: {error}") from error


def _get_default_name(source: Source, index: int) -> str:
    if isinstance(source.content, pd.DataFrame):
        return source.table or f"table {index + 1}"
    return source.content.name if isinstance(source.content, Table) else Path(source.content).name


def _read_content(content: Path | str | pd.DataFrame | Table, options: ReadOptions) -> RawTable:
    if not isinstance(content, Table):
        return read_cells(content, options)
    cells = read_cells(content.frame, options)
    units = {name: rule.unit for name, rule in content.rules.items() if rule.unit not in ("", "%")}
    return replace(cells, units=units, notes=content.notes)
