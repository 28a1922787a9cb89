"""Extract the table from a grid or frame, dropping titles, empty rows, totals and an index."""

import re
from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from scrm_core.arrays import IntArray
from scrm_core.errors import AmbiguousError, ReadError
from scrm_core.formatting import format_count
from scrm_core.tables import limits
from scrm_core.tables.column import MAX_EXAMPLES, format_example, to_arrow
from scrm_core.tables.footers import count_footer_rows
from scrm_core.tables.headers import (
    HeaderLayout,
    clean_name,
    detect_header_layout,
    make_unique_names,
)
from scrm_core.tables.outlines import MAX_OUTLINE_ROWS, find_group_rows
from scrm_core.tables.raw_table import EmptyTableError, Grid, RawTable, take_rows
from scrm_core.tables.row_blocks import TotalCandidates
from scrm_core.tables.summary_rows import TotalRows, find_totals
from scrm_core.tables.table import ParseWarning, ReadOptions

RowIndices = NDArray[np.int64]
_UNNAMED_COLUMN = re.compile(r"|Unnamed: [\d.]+|__index_level_\d+__")


class TableBody:
    """The rows of a grid between its header and its footer.

    Attributes:
        grid: All rows of the file or chunk.
        layout: The header layout of `grid`.
        notes: Notes on the rows that were skipped.
        is_filled: Mask of the non-empty rows of `grid`.
        row_indices: The ascending indices in `grid` of the remaining rows.
    """

    def __init__(self, grid: Grid, layout: HeaderLayout, options: ReadOptions) -> None:
        self.grid, self.layout = grid, layout
        self.notes: list[ParseWarning] = []
        self.is_filled = np.ones(len(grid), bool)
        self.is_filled[_find_blank_rows(grid.columns, np.arange(len(grid)))] = False
        self.row_indices = np.flatnonzero(self.is_filled)
        if layout.last_header_row is None:
            self.notes.append(
                ParseWarning("No row names the columns, so they are named by position.")
            )
        else:
            self._skip_headers(layout.last_header_row)
            self.skip_rows(
                _find_stray_rows(grid, self.row_indices, layout.names), "outside the named columns"
            )
        footer_row_count = options.footer_rows if grid.is_last_chunk else 0
        if footer_row_count is None:
            footer_row_count = count_footer_rows(grid, self.row_indices)
        self.skip_rows(
            self.row_indices[max(len(self.row_indices) - footer_row_count, 0) :],
            "of remarks at the foot",
        )

    def _skip_headers(self, header_index: int) -> None:
        layout = self.layout
        self.skip_rows(
            self.row_indices[self.row_indices < layout.first_header_row], "above the column names"
        )
        if layout.first_header_row < header_index:
            self.notes.append(ParseWarning("Joined the two rows of column names."))
        header_indices = self.row_indices[self.row_indices < layout.first_data_row].tolist()
        self.row_indices = self.row_indices[self.row_indices > header_index]
        subheader_indices = self.row_indices[self.row_indices < layout.first_data_row]
        self.skip_rows(subheader_indices, "of units or remarks below the column names")
        if self.grid.row_offset:
            self.notes.clear()  # the first chunk reports these rows
        repeated_indices = [
            _find_repeated_headers(self.grid, self.row_indices, index) for index in header_indices
        ]
        self.skip_rows(
            np.unique(np.concatenate([subheader_indices[:0], *repeated_indices])),
            "repeating the column names",
        )

    def skip_rows(self, row_indices: IntArray, reason: str) -> None:
        """Remove `row_indices` from the body, with a note that ends in `reason`."""
        if len(row_indices):
            self.row_indices = self.row_indices[~np.isin(self.row_indices, row_indices)]
            self.add_note(f"Skipped {format_count(len(row_indices), 'row')} {reason}.", row_indices)

    def add_note(self, text: str, row_indices: IntArray) -> None:
        """Add a note with `text` and the first few of `row_indices` as examples."""
        examples = tuple(
            _format_row_example(self.grid, int(index)) for index in row_indices[:MAX_EXAMPLES]
        )
        self.notes.append(ParseWarning(text, examples=examples))


def extract_from_grid(name: str, grid: Grid, options: ReadOptions) -> RawTable:
    """Return the table in a whole file's `grid`. See `extract_from_body` for the errors."""
    return extract_from_body(
        name, TableBody(grid, detect_header_layout(grid, options.header_row), options), options
    )


def extract_from_body(
    name: str,
    body: TableBody,
    options: ReadOptions,
    get_totals: Callable[[], TotalRows] | None = None,
) -> RawTable:
    """Return the rows of `body`, without totals, as a table called `name`.

    For one chunk of a file, `get_totals` returns the total rows of the whole file.

    Raises:
        AmbiguousError: Some rows have too few cells, and `options.short_rows` is not set.
        ReadError: A row has too many cells, or no data rows remain.
    """
    grid, layout = body.grid, body.layout
    if options.footer_rows != 0:
        _skip_totals(body, get_totals)
    short_indices = _check_row_widths(grid, body.row_indices, layout, options)
    if options.short_rows == "skip":
        body.skip_rows(short_indices, "with too few cells")
    elif len(short_indices):
        text = f"Filled out {format_count(len(short_indices), 'short row')} with blanks at the end."
        body.notes.append(ParseWarning(text))
    row_indices = body.row_indices
    if len(row_indices) and (
        empty_row_count := int((~body.is_filled[row_indices[0] : row_indices[-1]]).sum())
    ):
        body.notes.append(ParseWarning(f"Skipped {format_count(empty_row_count, 'empty row')}."))

    columns = [take_rows(column, row_indices) for column in grid.columns]
    raw_table = RawTable(
        name,
        pd.DataFrame(dict(enumerate(map(pd.arrays.ArrowExtensionArray, columns))), copy=False),
        row_indices + 1 + grid.row_offset,
        tuple(body.notes),
        default_decimal_mark=grid.default_decimal_mark,
        is_1904=grid.is_1904,
    )
    names = layout.names + [""] * (len(columns) - len(layout.names))
    return _name_columns(
        raw_table, names, options.keep_index or layout.last_header_row is None, layout.units
    )


def _skip_totals(body: TableBody, get_totals: Callable[[], TotalRows] | None) -> None:
    candidates = TotalCandidates(body.grid, body.row_indices, body.layout)
    is_total, is_unverified = np.zeros((2, len(body.row_indices)), bool)
    if len(candidates.indices):
        totals = get_totals() if get_totals else find_totals(candidates.aggregate_blocks())
        is_total = np.isin(body.row_indices + body.grid.row_offset, totals.verified_indices)
        is_unverified = np.isin(body.row_indices + body.grid.row_offset, totals.unverified_indices)
    is_short_file = get_totals is None and len(body.row_indices) <= MAX_OUTLINE_ROWS
    if is_short_file and len(body.row_indices) and not is_total.any():
        key_counts = candidates.count_filled_keys()
        if key_counts.min() <= 1 and candidates.amounts:
            grand_total_index = max(np.flatnonzero(is_unverified).tolist(), default=None)
            amounts = np.column_stack(candidates.amounts)
            is_total[find_group_rows(amounts, key_counts, grand_total_index)] = True
    unverified_indices = body.row_indices[is_unverified & ~is_total]
    body.skip_rows(body.row_indices[is_total], "of totals or subtotals")
    if len(unverified_indices):
        text = (
            f"Kept {format_count(len(unverified_indices), 'row')} named as a total "
            "but not the sum of others."
        )
        body.add_note(text, unverified_indices)


def _find_stray_rows(grid: Grid, row_indices: RowIndices, names: list[str]) -> RowIndices:
    """Return the few rows that are filled only in columns with no name and no other values."""
    unnamed_columns = [
        column for column, name in zip(grid.columns, names, strict=False) if not name
    ]
    named_columns = [column for column, name in zip(grid.columns, names, strict=False) if name]
    stray_indices = (
        _find_blank_rows(named_columns, row_indices) if unnamed_columns else row_indices[:0]
    )
    if not 0 < len(stray_indices) <= len(row_indices) / 2:
        return row_indices[:0]
    other_indices = np.setdiff1d(row_indices, stray_indices)
    used_columns = [
        column
        for column in unnamed_columns
        if len(_find_blank_rows([column], other_indices)) < len(other_indices)
    ]
    return _find_blank_rows(used_columns, stray_indices)


def extract_from_frame(name: str, frame: pd.DataFrame, options: ReadOptions) -> RawTable:
    """Return `frame` as a table called `name`, with its named index levels as columns.

    Raises:
        ReadError: `frame` is empty or has too many columns.
    """
    limits.check_column_count(frame.shape[1])
    index_levels = [level for level in frame.index.names if level not in (None, *frame.columns)]
    frame = (frame.reset_index(index_levels) if index_levels else frame).reset_index(drop=True)
    raw_table = RawTable(name, frame, range(1, len(frame) + 1))
    return _name_columns(raw_table, list(frame.columns), options.keep_index, {})


def _format_row_example(grid: Grid, index: int) -> str:
    return format_example(
        index + 1 + grid.row_offset, " | ".join(filter(None, grid.get_row(index)))
    )


def _find_blank_rows(columns: Sequence[pa.ChunkedArray], row_indices: RowIndices) -> RowIndices:
    for column in columns:
        if len(row_indices):
            text = pc.utf8_trim(take_rows(column, row_indices), " \t\r\n\xa0\x00\x1a")
            row_indices = row_indices[pc.equal(text, "").to_numpy()]
    return row_indices


def _find_repeated_headers(grid: Grid, row_indices: RowIndices, header_index: int) -> RowIndices:
    """Find copies of the header row, as in concatenated files and paginated reports."""
    for column in reversed(grid.columns):
        if len(row_indices):
            row_indices = row_indices[
                pc.ends_with(
                    take_rows(column, row_indices), column[header_index].as_py()
                ).to_numpy()
            ]
    names = list(map(clean_name, grid.get_row(header_index)))
    return row_indices[
        [list(map(clean_name, grid.get_row(index))) == names for index in row_indices.tolist()]
    ]


def _check_row_widths(
    grid: Grid, row_indices: RowIndices, layout: HeaderLayout, options: ReadOptions
) -> RowIndices:
    """Reject rows whose cells may be in the wrong columns; return the indices of short rows."""
    if grid.row_widths is None or not len(row_indices):
        return row_indices[:0]
    width = min_width = int(grid.row_widths[row_indices[0]])
    if layout.last_header_row is not None:
        width = int(grid.row_widths[layout.first_header_row : layout.last_header_row + 1].max())
        min_width = max(
            (column_index + 1 for column_index, name in enumerate(layout.names) if name), default=0
        )

    def format_ragged_rows(ragged_indices: RowIndices) -> str:
        first_index = int(ragged_indices[0])
        return (
            f"The table has {format_count(width, 'column')}, but "
            f"{format_count(len(ragged_indices), 'row')} "
            "with a different number of cells, the first being "
            f"{_format_row_example(grid, first_index)}."
        )

    long_indices = row_indices[grid.row_widths[row_indices] > width]
    long_indices = np.setdiff1d(long_indices, _find_blank_rows(grid.columns[width:], long_indices))
    if len(long_indices):
        raise ReadError(
            f"{format_ragged_rows(long_indices)} It has too many. Put quotes around any cell that "
            "holds the separator, or choose another separator or header row."
        )
    short_indices: RowIndices = row_indices[grid.row_widths[row_indices] < min_width]
    if len(short_indices) and not options.short_rows:
        raise AmbiguousError(
            f"{format_ragged_rows(short_indices)} It has too few. Mend the file, or choose "
            "whether to pad such rows with blanks at the end or skip them.",
            "short_rows",
            {"pad": "Pad short rows with blanks at the end", "skip": "Skip short rows"},
        )
    return short_indices


def _name_columns(
    raw_table: RawTable, raw_names: Sequence[object], keep_index: bool, units: dict[int, str]
) -> RawTable:
    if raw_table.frame.empty:
        raise EmptyTableError(
            "The table has no rows of data. Export it again with its rows.",
            tuple(map(clean_name, raw_names)),
        )
    notes = list(raw_table.notes)
    retained_names: dict[int, str] = {}
    for column_index, name in enumerate(map(clean_name, raw_names)):
        if _UNNAMED_COLUMN.fullmatch(name):
            text = to_arrow(raw_table.frame.iloc[:, column_index]).cast(pa.string()).fill_null("")
            if len(_find_blank_rows([text], np.arange(len(text)))) == len(text):
                continue
            if (
                not keep_index
                and (name or not retained_names)
                and len(raw_names) > 1
                and _is_index(text)
            ):
                notes.append(ParseWarning("Dropped an unnamed column that only numbers the rows."))
                continue
        retained_names[column_index] = name
    names = make_unique_names(retained_names.values())
    notes += [
        ParseWarning(
            f"Another column is also called '{old_name}', so this one is '{new_name}'.", new_name
        )
        for old_name, new_name in zip(retained_names.values(), names, strict=True)
        if old_name and old_name != new_name
    ]
    frame = raw_table.frame.iloc[:, list(retained_names)].set_axis(names, axis="columns")
    units_by_name = {
        name: units[column_index]
        for column_index, name in zip(retained_names, names, strict=True)
        if column_index in units
    }
    return replace(raw_table, frame=frame, notes=tuple(notes), units=units_by_name)


def _is_index(text: pa.ChunkedArray) -> bool:
    is_integer = pc.all(pc.match_substring_regex(text, r"^\s*(0|[1-9]\d{0,7})(\.0)?\s*$")).as_py()
    return bool(is_integer and pc.count_distinct(text).as_py() == len(text))
