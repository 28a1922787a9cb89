"""Detect footer rows: row counts, export details and comments below the data."""

import re

import numpy as np
from numpy.typing import NDArray

from scrm_core.tables.raw_table import Grid

_FOOTER_TEXT = re.compile(
    r"\d\s*(rows?|records?|lines?|items)\b|\b(rows?|records?|lines?|count)\b\D{0,12}\d|^```"
    r"|^\W*(generated|exported|printed|created|source|notes?|page|end of|confidential)\b",
    re.IGNORECASE,
)
_MAX_FOOTER_ROWS = 20


def count_footer_rows(grid: Grid, row_indices: NDArray[np.int64]) -> int:
    """Return how many of the last non-empty rows, `row_indices`, of `grid` are footer rows."""
    footer_row_count = 0
    for index in range(len(row_indices) - 1, max(len(row_indices) - 1 - _MAX_FOOTER_ROWS, -1), -1):
        row_index = int(row_indices[index])
        cells = [cell for cell in grid.get_row(row_index) if cell]
        is_single_cell = len(cells) == 1 and len(grid.columns) > 1
        if _is_footer_text(grid, row_index, cells):
            footer_row_count = len(row_indices) - index
        elif not (is_single_cell and re.search(r"\w \w", cells[0]) and index):
            break
        elif row_index - row_indices[index - 1] > 1 or (
            grid.row_widths is not None and grid.row_widths[row_index] == 1
        ):
            # A lone phrase is a footer if it follows an empty row or has no separators.
            footer_row_count = len(row_indices) - index
    return footer_row_count


def _is_footer_text(grid: Grid, row_index: int, cells: list[str]) -> bool:
    if len(grid.columns) == 1:
        return bool(re.fullmatch(r"\(\d+ rows?( affected)?\)", cells[0]))
    has_few_cells = len(cells) == 1 or (len(cells) == 2 and len(grid.columns) > 3)
    return has_few_cells and bool(_FOOTER_TEXT.search(" ".join(cells)))
