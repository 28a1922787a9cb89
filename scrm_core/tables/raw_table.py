"""Represent a source's rows and columns before type inference."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from datetime import timedelta
from decimal import Decimal

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import NDArray

from scrm_core.arrays import IntArray
from scrm_core.errors import ReadError
from scrm_core.tables.table import DecimalMark, ParseWarning

_THOUSANDS_LOOKALIKE = re.compile(r"-?[1-9]\d{0,2}\.\d{3}")


class EmptyTableError(ReadError):
    """A file or a sheet has no rows of data.

    Attributes:
        headers: The names of its columns, if it has any.
    """

    def __init__(self, message: str, headers: tuple[str, ...] = ()) -> None:
        super().__init__(message)
        self.headers = headers


@dataclass(frozen=True, eq=False)
class RawTable:
    """The rows and columns of a `Table`, with the values as the source stored them.

    Attributes:
        name: The file's name, or "table" for a DataFrame.
        frame: The untyped cells, under unique column names.
        row_numbers: The source row of each row, counted from 1 as in a spreadsheet.
        notes: What was skipped or renamed while locating the table.
        sheets: The names of the source's sheets or zip members, with the selected one first.
        default_decimal_mark: The decimal mark that the source's format implies, if any.
        units: The unit from the row below the header, by column name.
        is_1904: Whether serial dates count from 1904-01-01.
        hidden_sheets: Those of `sheets` that the workbook hides.
    """

    name: str
    frame: pd.DataFrame
    row_numbers: Sequence[int] | NDArray[np.int64]
    notes: tuple[ParseWarning, ...] = ()
    sheets: tuple[str, ...] = ()
    default_decimal_mark: DecimalMark | None = "point"
    units: dict[str, str] = field(default_factory=dict)
    is_1904: bool = False
    hidden_sheets: tuple[str, ...] = ()


@dataclass(frozen=True, eq=False)
class Grid:
    """Every row of a text file or sheet as text, titles and totals included.

    Attributes:
        columns: String arrays of equal length.
        row_widths: For a text file, the number of cells in each row before padding.
        default_decimal_mark: The decimal mark that the separator implies, if any.
        separator: For a text file, the cell separator.
        row_offset: For a chunk of a file, what to add to a row index to get its index in the file.
        is_last_chunk: Whether the grid includes the end of the file.
        is_1904: Whether serial dates count from 1904-01-01.
        merged_columns: For a workbook cell at (row, column) that is merged horizontally, the index
            of its last column.
        hidden_sheets: For a workbook, the names of the sheets that it hides.
    """

    columns: list[pa.ChunkedArray]
    row_widths: NDArray[np.int32] | None = None
    default_decimal_mark: DecimalMark | None = None
    separator: str | None = None
    row_offset: int = 0
    is_last_chunk: bool = True
    is_1904: bool = False
    merged_columns: dict[tuple[int, int], int] = field(default_factory=dict)
    hidden_sheets: tuple[str, ...] = ()

    def __len__(self) -> int:
        return len(self.columns[0])

    def get_row(self, index: int) -> list[str]:
        """Return the cells of the row at `index`, without surrounding whitespace."""
        return [column[index].as_py().strip() for column in self.columns]


def take_rows(column: pa.ChunkedArray, row_indices: IntArray) -> pa.ChunkedArray:
    """Return the cells at the ascending `row_indices`, without a copy if they are contiguous."""
    is_contiguous = len(row_indices) and row_indices[-1] - row_indices[0] + 1 == len(row_indices)
    return (
        column.slice(row_indices[0], len(row_indices))
        if is_contiguous
        else column.take(row_indices)
    )


def to_text_array(cells: Iterable[object]) -> pa.ChunkedArray:
    """Format `cells` of mixed types as text that parses back to the same values.

    A missing value becomes an empty string, and a `timedelta` its number of days.
    """
    return pa.chunked_array([pa.array(map(_format_cell, cells), pa.string())])


def _format_cell(cell: object) -> str:
    if isinstance(cell, str):
        return cell
    if cell is None or cell is pd.NA or cell is pd.NaT:
        return ""
    if isinstance(cell, timedelta):
        cell = cell / timedelta(days=1)
    if not isinstance(cell, float | Decimal):
        return str(cell)
    if cell != cell:
        return ""
    text = str(cell).removesuffix(".0")
    # A stored 1.234 never means 1234; a trailing zero makes the text unambiguous.
    return f"{text}0" if _THOUSANDS_LOOKALIKE.fullmatch(text) else text
