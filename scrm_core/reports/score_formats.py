"""Output formats for scored rows. Each chunk is encoded on a worker, and appended in order."""

import math
import tempfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager
from datetime import datetime
from pathlib import Path
from typing import Any, Protocol

import pandas as pd
lazy import xlsxwriter

from scrm_core.errors import ScrmError
from scrm_core.reports.csv_export import format_csv
from scrm_core.reports.excel_export import MAX_EXCEL_ROWS, is_workbook_path
from scrm_core.tables.raw_table import RawTable
from scrm_core.tables.table import Table

_MAX_EXCEL_TEXT_LENGTH = 32_767
_MAX_EXCEL_INTEGER = 10**15
_MIN_EXCEL_DATE = datetime(1900, 3, 1)
# No unit, currency sign or leading zero, which a numeric cell would lose.
_PLAIN_NUMBER_PATTERN = r"[-+]?(0([.,]\d+)?|[1-9][\d.,' ]*)([eE][-+]\d+)?"


class ScoreFormat[Payload](Protocol):
    """A file format that is written incrementally. `Payload` is the type of one encoded chunk."""

    def check_size(self, chunks: Iterable[RawTable]) -> None:
        """Raise `ScrmError` if the format cannot hold the rows of `chunks`."""

    def encode(self, scored_frame: pd.DataFrame, table: Table) -> Payload:
        """Encode one chunk. `table` holds the leading columns of `scored_frame`, typed."""

    def open_writer(self, path: Path) -> AbstractContextManager[Callable[[Payload], None]]:
        """Create or truncate `path`, and yield a function that appends one encoded chunk."""


def select_format(path: Path) -> ScoreFormat[Any]:
    """Return the format that the suffix of `path` names, or raise `ScrmError` if unsupported."""
    return XlsxFormat() if is_workbook_path(path) else CsvFormat()


class CsvFormat:
    """UTF-8 CSV output."""

    def check_size(self, chunks: Iterable[RawTable]) -> None:
        """Do nothing: CSV has no row limit, so `chunks` is not read."""

    def encode(self, scored_frame: pd.DataFrame, table: Table) -> bytes:
        """Encode `scored_frame` as CSV with a header row."""
        return format_csv(scored_frame).encode()

    @contextmanager
    def open_writer(self, path: Path) -> Iterator[Callable[[bytes], None]]:
        """Yield a function that appends a chunk to `path`, keeping only the first header row."""
        with path.open("wb") as file:

            def append_chunk(csv_bytes: bytes) -> None:
                file.write(csv_bytes.partition(b"\n")[2] if file.tell() else csv_bytes)

            yield append_chunk


class XlsxFormat:
    """Excel output on a single sheet, written in constant memory."""

    def check_size(self, chunks: Iterable[RawTable]) -> None:
        """Raise `ScrmError` if `chunks` have more than `MAX_EXCEL_ROWS` rows.

        This runs before scoring, since writing a million rows before failing would take minutes.
        """
        row_count = 0
        for chunk in chunks:
            row_count += len(chunk.frame)
            if row_count > MAX_EXCEL_ROWS:
                raise ScrmError(
                    f"An Excel sheet holds {MAX_EXCEL_ROWS:,} rows, and the input has more. "
                    "Write the scores to a .csv file."
                )

    def encode(self, scored_frame: pd.DataFrame, table: Table) -> pd.DataFrame:
        """Replace source text with the number or date that it was parsed as, where there is one."""
        values = scored_frame.astype(object)
        for index, (name, typed_values) in enumerate(table.frame.items()):
            is_converted = typed_values.notna().to_numpy()
            if table.get_kind(str(name)) == "number":
                text = scored_frame.iloc[:, index].astype("str").str.strip()
                is_plain = text.str.fullmatch(_PLAIN_NUMBER_PATTERN).to_numpy(bool)
                is_converted = is_plain & (typed_values.abs() < _MAX_EXCEL_INTEGER).to_numpy()
            elif table.get_kind(str(name)) != "date":
                continue
            column_values = values.iloc[:, index].to_numpy(copy=True)
            column_values[is_converted] = typed_values[is_converted].to_numpy(object)
            values.isetitem(index, column_values)
        return values.astype(object).where(values.notna(), None)

    @contextmanager
    def open_writer(self, path: Path) -> Iterator[Callable[[pd.DataFrame], None]]:
        """Yield a function that appends a chunk to the workbook at `path`."""
        options = {"constant_memory": True, "use_zip64": True}
        try:
            with (
                tempfile.TemporaryDirectory() as spool_directory,
                xlsxwriter.Workbook(path, options | {"tmpdir": spool_directory}) as workbook,
            ):
                yield _SheetWriter(workbook).append_chunk
        except xlsxwriter.exceptions.FileCreateError as error:
            raise error.args[0] from None  # the OSError that it wraps


class _SheetWriter:
    def __init__(self, workbook: Any) -> None:
        self._sheet = workbook.add_worksheet("Scores")
        self._header_format = workbook.add_format({"bold": True})
        self._date_format = workbook.add_format({"num_format": "yyyy-mm-dd"})
        self._datetime_format = workbook.add_format({"num_format": "yyyy-mm-dd hh:mm"})
        self._row_index = 0

    def append_chunk(self, values: pd.DataFrame) -> None:
        """Append the rows of `values`, preceded by the header if the sheet is empty."""
        if not self._row_index:
            self._sheet.set_column(0, len(values.columns) - 1, 16)
            self._sheet.set_row(0, None, self._header_format)
            self._sheet.freeze_panes(1, 0)
            self._append_row(map(str, values.columns))
        for row in values.to_numpy():
            self._append_row(row)
        self._sheet.autofilter(0, 0, self._row_index - 1, len(values.columns) - 1)

    def _append_row(self, row: Iterable[object]) -> None:
        sheet, row_index = self._sheet, self._row_index
        for column_index, value in enumerate(row):
            match value:
                case None | "":
                    pass
                case bool():
                    sheet.write_boolean(row_index, column_index, value)
                case float() if math.isfinite(value):
                    sheet.write_number(row_index, column_index, value)
                case int() if abs(value) < _MAX_EXCEL_INTEGER:
                    sheet.write_number(row_index, column_index, value)
                case datetime(tzinfo=None) if value >= _MIN_EXCEL_DATE:
                    has_time = value.hour or value.minute
                    cell_format = self._datetime_format if has_time else self._date_format
                    sheet.write_datetime(row_index, column_index, value, cell_format)
                case _:
                    self._write_text(column_index, str(value))
        self._row_index += 1

    def _write_text(self, column_index: int, text: str) -> None:
        if len(text) > _MAX_EXCEL_TEXT_LENGTH:
            raise ScrmError(
                f"An Excel cell holds {_MAX_EXCEL_TEXT_LENGTH:,} characters, and one in row "
                f"{self._row_index + 1:,} has {len(text):,}. Write the scores to a .csv file."
            )
        self._sheet.write_string(self._row_index, column_index, text)
