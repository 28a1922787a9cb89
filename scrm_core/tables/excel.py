"""Read one sheet of an xlsx, xls or ods workbook."""

import io
from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
lazy import python_calamine as calamine

from scrm_core.errors import ReadError
from scrm_core.formatting import format_count, format_list
from scrm_core.tables import limits
from scrm_core.tables.column import MAX_EXAMPLES
from scrm_core.tables.normalization import normalize_label
from scrm_core.tables.raw_table import EmptyTableError, Grid, to_text_array
from scrm_core.tables.table import ParseWarning
from scrm_core.tables.workbook_files import find_stray_cells, shrink_sheets, uses_1904_dates

type _CellRange = tuple[tuple[int, int], tuple[int, int]]


def find_sheet_name(requested_name: str | None, names: Sequence[str]) -> str | None:
    """Return the element of `names` that matches `requested_name`, ignoring case and spaces.

    Returns None if `requested_name` is None or has no match.
    """
    if requested_name is None or requested_name in names:
        return requested_name
    return next(
        (name for name in names if normalize_label(name) == normalize_label(requested_name)), None
    )


def read_sheet(
    data: bytes, requested_name: str | None
) -> tuple[Grid, tuple[str, ...], tuple[ParseWarning, ...]]:
    """Read the sheet `requested_name` from the workbook in `data`.

    If `requested_name` is None, the largest visible sheet is read.

    Returns:
        The sheet's grid, the names of all worksheets with the selected one first, and the notes.

    Raises:
        ReadError: The workbook is corrupt or password-protected, or the sheet does not exist, is
            empty or exceeds a size limit.
    """
    # Merged cells are unavailable only for ods, whose MIME type is in its first bytes.
    has_merges = b"opendocument" not in data[:200]
    data, stray_cells = shrink_sheets(data)
    try:
        with calamine.CalamineWorkbook.from_filelike(io.BytesIO(data)) as workbook:
            is_visible_by_name = {
                sheet.name: sheet.visible == calamine.SheetVisibleEnum.Visible
                for sheet in workbook.sheets_metadata
                if sheet.typ == calamine.SheetTypeEnum.WorkSheet
            }
            name = find_sheet_name(requested_name, list(is_visible_by_name))
            if requested_name and not name:
                raise ReadError(
                    f"There is no sheet '{requested_name}'. "
                    f"Choose from {format_list(is_visible_by_name)}."
                )
            sheet = max(
                (
                    workbook.get_sheet_by_name(sheet_name, load_merged_cells=has_merges)
                    for sheet_name in ([name] if name else is_visible_by_name)
                ),
                key=lambda candidate: (
                    candidate.height > 1,
                    is_visible_by_name[candidate.name],
                    candidate.width > 1,
                    candidate.height * candidate.width,
                ),
            )
    except calamine.PasswordError as error:
        raise ReadError("The workbook has a password. Save a copy without one.") from error
    except calamine.CalamineError as error:
        if "limit exceeded" in str(error):
            raise ReadError(
                "A sheet spans over 100 million cells, empty ones included. Delete the cells "
                "outside the table, or save it as CSV."
            ) from error
        raise ReadError(
            "This file is not a workbook, or it is damaged. Save the table again as xlsx or CSV."
        ) from error
    if not sheet.height:
        raise EmptyTableError(f"The sheet '{sheet.name}' is empty. Choose another sheet or file.")
    first_row, first_column = sheet.start or (0, 0)
    columns: list[list[object]] = [list(column) for column in zip(*sheet.to_python(), strict=True)]
    merged_ranges = sheet.merged_cell_ranges if has_merges else []
    notes = _fill_merged_cells(columns, merged_ranges, first_row, first_column)
    texts, stray_count = _drop_stray_cells([to_text_array(column) for column in columns])
    limits.check_column_count(len(texts))
    if stray_count := stray_count + len(stray_cells):
        text = f"Skipped {format_count(stray_count, 'stray cell')} far outside the table."
        notes.append(ParseWarning(text, examples=tuple(stray_cells[:MAX_EXAMPLES])))
    other_names = [other_name for other_name in is_visible_by_name if other_name != sheet.name]
    if other_names and not requested_name:
        notes.append(
            ParseWarning(
                f"Read the sheet '{sheet.name}'. There is also {format_list(other_names)}."
            )
        )
    # Keep the leading empty rows, so that row numbers match the sheet's.
    padding = pa.repeat("", first_row)
    grid = Grid(
        [pa.chunked_array([padding, *column.chunks]) for column in texts],
        is_1904=uses_1904_dates(data),
        hidden_sheets=tuple(
            name for name, is_visible in is_visible_by_name.items() if not is_visible
        ),
        merged_columns={
            (row, start_column - first_column): end_column - first_column
            for (row, start_column), (_, end_column) in merged_ranges
            if end_column > start_column
        },
    )
    return grid, (sheet.name, *other_names), tuple(notes)


def _drop_stray_cells(columns: list[pa.ChunkedArray]) -> tuple[list[pa.ChunkedArray], int]:
    """Crop `columns` to the bounding box of the cells that are not stray; count the others."""
    filled_row_indices = [np.flatnonzero(pc.not_equal(column, "").to_numpy()) for column in columns]
    row_indices = np.concatenate(filled_row_indices)
    column_indices = np.repeat(np.arange(len(columns)), list(map(len, filled_row_indices)))
    is_stray = find_stray_cells(row_indices, column_indices)
    if not is_stray.any():
        return columns, 0
    height, width = row_indices[~is_stray].max() + 1, column_indices[~is_stray].max() + 1
    return [column[:height] for column in columns[:width]], int(is_stray.sum())


def _fill_merged_cells(
    columns: list[list[object]], ranges: list[_CellRange], first_row: int, first_column: int
) -> list[ParseWarning]:
    """Copy each vertically merged cell's value from its first row to its other rows, in place."""
    filled_count = 0
    for (top, left), (bottom, _) in ranges:
        if 0 <= left - first_column < len(columns) and top >= first_row:
            column = columns[left - first_column]
            for row_index in range(top - first_row + 1, min(bottom - first_row + 1, len(column))):
                column[row_index] = column[top - first_row]
                filled_count += 1
    return (
        [ParseWarning(f"Filled {format_count(filled_count, 'cell')} from the merged cell above.")]
        if filled_count
        else []
    )
