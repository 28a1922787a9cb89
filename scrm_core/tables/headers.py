"""Detect the header rows, and give every column a unique name."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import pairwise, takewhile

from scrm_core.errors import ReadError
from scrm_core.tables.categorical import MISSING_TOKENS
from scrm_core.tables.dates import looks_like_date
from scrm_core.tables.header_rows import is_banner, join_header_rows, parse_unit
from scrm_core.tables.normalization import normalize_label, normalize_name
from scrm_core.tables.numbers import looks_like_number, looks_like_unit
from scrm_core.tables.raw_table import Grid

_MAX_SEARCH_ROWS = 60


@dataclass(frozen=True)
class HeaderLayout:
    """The layout of a grid's first rows. Indices are 0-based.

    Attributes:
        first_header_row: The index of the first row of column names.
        last_header_row: The index of the last row of column names, or None if there is no header.
        first_data_row: The index of the first row below the header, units and banners.
        names: The column names as written, which may be empty or duplicated.
        number_columns: The indices of the columns that hold mostly numbers and no dates.
        units: The unit from the units row, by column index.
    """

    first_header_row: int
    last_header_row: int | None
    first_data_row: int
    names: list[str]
    number_columns: frozenset[int]
    units: dict[int, str] = field(default_factory=dict)


def detect_header_layout(grid: Grid, header_row: int | None) -> HeaderLayout:
    """Detect the header, units and banner rows of `grid`.

    `header_row` is the 1-based row of column names, 0 for no header, or None to detect it.

    Raises:
        ReadError: `header_row` is out of range, or the searched rows are all empty.
    """
    if header_row is not None and not 0 <= header_row <= len(grid):
        raise ReadError(f"The header cannot be on row {header_row}: there are {len(grid):,} rows.")
    start = max((header_row or 0) - 1, 0)
    first_rows = zip(
        *(column[start : start + 500].to_pylist() for column in grid.columns), strict=True
    )
    filled_rows = [
        (index, row) for index, row in enumerate(first_rows, start) if "".join(row).strip()
    ]
    rows = {index: [cell.strip() for cell in row] for index, row in filled_rows[:_MAX_SEARCH_ROWS]}
    if not rows:
        raise ReadError("The file has no filled rows. Export it again.")
    types_by_column = _classify_columns(list(rows.values()))
    number_columns = frozenset(
        column_index
        for column_index, cell_types in types_by_column.items()
        if "date" not in cell_types
    )
    if header_row is None:
        header_index = _find_header(rows, types_by_column)
    else:
        header_index = header_row - 1 if header_row else None
    if header_index is None:
        return HeaderLayout(0, None, 0, [""] * len(grid.columns), number_columns)
    if header_row is not None:
        return HeaderLayout(
            header_index, header_index, header_index + 1, grid.get_row(header_index), number_columns
        )
    is_all_units = all(parse_unit(cell) for cell in rows[header_index] if cell)
    if is_all_units and _is_subheader(
        rows.get(header_index - 1, [""] * len(rows[header_index])), types_by_column
    ):
        header_index -= 1  # a header with blank cells can have fewer cells than its units row
    first_header_row, header_index, names = _join_header(grid, rows, types_by_column, header_index)
    first_data_row, units = _skip_subheaders(grid, rows, types_by_column, header_index)
    return HeaderLayout(
        first_header_row, header_index, first_data_row, names, number_columns, units
    )


def _join_header(
    grid: Grid, rows: dict[int, list[str]], types_by_column: dict[int, set[str]], header_index: int
) -> tuple[int, int, list[str]]:
    """Return the first and last row of the header, and its names."""
    has_units = _is_units_row(rows.get(header_index + 1, []), frozenset(types_by_column))
    for upper_index in (
        (header_index - 1, header_index) if has_units else (header_index, header_index - 1)
    ):
        lower_index = upper_index + 1
        if upper_index not in rows or lower_index not in rows or lower_index == max(rows):
            continue
        if lower_index != header_index and not _is_subheader(rows[lower_index], types_by_column):
            continue
        merged_ends = {
            column: end for (row, column), end in grid.merged_columns.items() if row == upper_index
        }
        if names := join_header_rows(rows[upper_index], rows[lower_index], merged_ends):
            return upper_index, lower_index, names
    return header_index, header_index, rows[header_index]


def _is_subheader(row: list[str], types_by_column: dict[int, set[str]]) -> bool:
    """Return whether `row` fills two or more numeric or date columns, none with a like value."""
    cell_types = {
        column_index: _classify_cell(row[column_index]) for column_index in types_by_column
    }
    filled_indices = [column_index for column_index, cell_type in cell_types.items() if cell_type]
    return len(filled_indices) >= 2 and not any(
        cell_types[column_index] in types_by_column[column_index] for column_index in filled_indices
    )


def _skip_subheaders(
    grid: Grid, rows: dict[int, list[str]], types_by_column: dict[int, set[str]], header_index: int
) -> tuple[int, dict[int, str]]:
    """Return the first row past any units and banners below `header_index`, and the units."""
    first_data_row, units = header_index + 1, dict[int, str]()
    indices_below = [index for index in rows if index > header_index]
    for offset, index in enumerate(indices_below[:-1][:3], 1):
        row = rows[index]
        is_merged = any(merged_row == index for merged_row, _ in grid.merged_columns) or (
            grid.row_widths is not None and grid.row_widths[index] == 1
        )
        if not units and _is_units_row(row, frozenset(types_by_column)):
            units = {column_index: parse_unit(cell) for column_index, cell in enumerate(row)}
        elif not is_banner(
            row, [rows[later_index] for later_index in indices_below[offset:]], bool(is_merged)
        ):
            break
        first_data_row = index + 1
    return first_data_row, units


def _classify_cell(cell: str) -> str | None:
    if cell.casefold() in MISSING_TOKENS:
        return None
    if re.fullmatch(r"(19|20)\d\d", cell):
        return "year"
    # Test for a date first: 01.02.2025 also matches a number with dots as thousands separators.
    if not cell.isdecimal() and looks_like_date(cell):
        return "date"
    return "number" if looks_like_number(cell) else "word"


def _classify_columns(rows: list[list[str]]) -> dict[int, set[str]]:
    """Return the cell types of each numeric or date column, from the lower half of `rows`."""
    types_by_column = {}
    for column_index, cells in enumerate(zip(*rows[len(rows) // 2 :], strict=True)):
        type_counts = Counter(filter(None, map(_classify_cell, cells)))
        if type_counts and type_counts["word"] <= type_counts.total() / 2:
            types_by_column[column_index] = set(type_counts) - {"word"}
    return types_by_column


def _find_header(rows: dict[int, list[str]], types_by_column: dict[int, set[str]]) -> int | None:
    max_width = max(sum(map(bool, row)) for row in rows.values())
    full_row_indices = [
        index for index, row in rows.items() if _spans_table(row, max_width)
    ] or list(rows)
    candidate_indices = list(
        takewhile(
            lambda index: _is_header_candidate(rows[index], types_by_column), full_row_indices
        )
    )
    if candidate_indices:
        # Group names above and units below both have fewer distinct cells than the column names.
        return max(candidate_indices, key=lambda index: len(set(rows[index]) - {""}))
    if len(rows) == 1 and not types_by_column:
        return full_row_indices[0]
    indices_above = [index for index in rows if index < full_row_indices[0]]
    if indices_above and _is_header_candidate(rows[indices_above[-1]], types_by_column):
        return indices_above[-1]
    if types_by_column or _has_recurring_cells(rows[full_row_indices[0]], rows.values()):
        return None
    return full_row_indices[0]


def _spans_table(row: list[str], max_width: int) -> bool:
    cells = [cell for cell in row if cell]
    if len(cells) <= 2 and re.search(r"^(sep=|```|# )|:$", cells[0]):
        return False
    has_unnamed_index = not row[0] and len(cells) == max_width - 1
    return has_unnamed_index or len(cells) > max_width * 2 / 3


def _is_header_candidate(row: list[str], types_by_column: dict[int, set[str]]) -> bool:
    """Return whether `row` differs in type from the data: text, months, years or 1, 2, 3..."""
    cell_types = {
        column_index: _classify_cell(row[column_index]) for column_index in types_by_column
    }
    type_mismatches = [
        cell_type not in types_by_column[column_index]
        for column_index, cell_type in cell_types.items()
        if cell_type
    ]
    periods = [int(cell) for cell in row[1:] if cell.isdecimal()]
    is_consecutive = len(periods) >= 4 and all(
        current - previous == 1 for previous, current in pairwise(periods)
    )
    is_calendar = len(periods) >= 3 and periods == sorted(set(periods))
    is_calendar &= all(
        re.fullmatch(r"20[0-4]\d(0[1-9]|[1-4]\d|5[0-3])", str(period)) for period in periods
    )
    if (is_consecutive or is_calendar) and _classify_cell(row[0]) == "word":
        return True
    has_word = any(_classify_cell(cell) == "word" for cell in row)
    return has_word and any(type_mismatches) and sum(type_mismatches) >= len(type_mismatches) / 2


def _has_recurring_cells(first_row: list[str], rows: Iterable[list[str]]) -> bool:
    """Return whether at least half of `first_row` recurs in `rows`, which marks it as data."""
    other_rows = [row for row in rows if row != first_row]
    recurrences = [
        any(row[column_index] == cell for row in other_rows)
        for column_index, cell in enumerate(first_row)
        if cell
    ]
    return sum(recurrences) >= len(recurrences) / 2


def _is_units_row(row: list[str], value_columns: frozenset[int]) -> bool:
    cells = {column_index: cell for column_index, cell in enumerate(row) if _classify_cell(cell)}
    unit_columns = {column_index for column_index, cell in cells.items() if looks_like_unit(cell)}
    if any(_classify_cell(cell) != "word" for cell in cells.values()):
        return False
    # A row with no key and only text above numeric columns is not data, whatever its units.
    if 0 not in cells and len(cells) >= 2 and cells.keys() <= value_columns:
        return True
    other_count = len(cells.keys() - value_columns - unit_columns)
    is_mostly_units = len(unit_columns) >= len(cells.keys() & value_columns | unit_columns) / 2
    return (
        bool(unit_columns & value_columns) and is_mostly_units and len(unit_columns) >= other_count
    )


def clean_name(name: object) -> str:
    """Return `name` as NFC text with single spaces, joining the levels of a tuple."""
    levels = name if isinstance(name, tuple) else (name,)
    text = unicodedata.normalize("NFC", " ".join(map(str, levels)))
    return " ".join(re.sub("[\ufeff\u200b\x00]", "", text).split())


def make_unique_names(names: Iterable[str]) -> list[str]:
    """Return `names` with "Column N" for an empty one, and a suffix like "(2)" on duplicates."""
    name_by_key: dict[str, str] = {}
    for column_number, name in enumerate(names, 1):
        base_name = unique_name = name or f"Column {column_number}"
        occurrence = 1
        while normalize_label(unique_name) in name_by_key:
            occurrence += 1
            unique_name = f"{base_name} ({occurrence})"
        name_by_key[normalize_label(unique_name)] = unique_name
    return list(name_by_key.values())


def match_names(names: Sequence[str], known_names: Iterable[str]) -> dict[str, str]:
    """Map each of `names` that has a match to a distinct element of `known_names`.

    Exact matches come first, then those that ignore case and spaces, then punctuation too.
    """
    matched_names: dict[str, str] = {}
    unmatched_names = list(known_names)
    for make_key in (
        str,
        lambda name: normalize_label(clean_name(name)),
        lambda name: normalize_label(normalize_name(name)),
    ):
        name_by_key = {make_key(name): name for name in unmatched_names}
        for name in names:
            if name not in matched_names and make_key(name) and make_key(name) in name_by_key:
                matched_names[name] = name_by_key.pop(make_key(name))
        used_names = set(matched_names.values())
        unmatched_names = [name for name in unmatched_names if name not in used_names]
    return matched_names
