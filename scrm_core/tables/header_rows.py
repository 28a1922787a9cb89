"""Parse the rows adjacent to the column names: group names above, and units or a banner below."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence

from scrm_core.tables.numbers import looks_like_unit

_BANNER = re.compile(
    r"(?i)^([-=*#_~]{2}|[(\[].*[)\]]$)|:( |$)|\b(as (of|at)|confidential|do not|draft|unaudited"
    r"|internal use|(figures|values|amounts|quantities|prices|data) (are |is )?(in|from|for))\b"
)


def join_header_rows(
    upper_row: Sequence[str], lower_row: Sequence[str], merged_ends: Mapping[int, int]
) -> list[str] | None:
    """Return names such as "Stock Qty", or None if `upper_row` does not group `lower_row`.

    `merged_ends` maps the first column of each merged cell in `upper_row` to its last. If it is
    empty, as for a CSV, a group extends over the blank cells to its right.
    """
    if any(re.search(r":( |$)|^(sep=|#)", cell) for cell in upper_row):
        return None
    groups = _expand_groups(upper_row, lower_row, merged_ends)
    group_sizes = Counter(
        group
        for group, name in zip(groups, lower_row, strict=True)
        if group and name and name != group
    )
    labels = set(upper_row) - {""}
    spanning_count = sum(size > 1 for size in group_sizes.values())
    is_title = len(labels) == 1 and bool(upper_row[0])
    if is_title or not spanning_count:
        return None
    names = [
        name if name == group else f"{group} {name}".strip()
        for group, name in zip(groups, lower_row, strict=True)
    ]
    # A title can have several cells too, but it neither completes nor disambiguates the names.
    completes_names = any(
        cell and name in ("", cell) for cell, name in zip(upper_row, lower_row, strict=True)
    )
    disambiguates_names = _count_duplicates(names) < _count_duplicates(lower_row)
    has_digits = any(re.search(r"\d", label) for label in labels)
    is_grouped = spanning_count == len(labels) > 1 and not has_digits and not upper_row[0]
    has_years = all(re.fullmatch(r"(19|20)\d\d", label) for label in labels)
    is_merged = bool(merged_ends) and spanning_count == len(labels)
    return (
        names
        if completes_names or disambiguates_names or is_grouped or has_years or is_merged
        else None
    )


def _count_duplicates(names: Sequence[str]) -> int:
    non_empty_names = [name for name in names if name]
    return len(non_empty_names) - len(set(non_empty_names))


def _expand_groups(
    upper_row: Sequence[str], lower_row: Sequence[str], merged_ends: Mapping[int, int]
) -> list[str]:
    groups = list(upper_row)
    starts = [column_index for column_index, cell in enumerate(upper_row) if cell]
    name_counts = Counter(lower_row)
    for start, next_start in zip(starts, [*starts[1:], len(upper_row)], strict=False):
        end = next_start - 1
        if merged_ends:
            end = min(end, merged_ends.get(start, start))
        elif lower_row[start] in ("", upper_row[start]):
            end = start  # merged vertically, not horizontally
        elif not upper_row[start].isdecimal():
            # In Qty, Value, Qty, Value, Lead time, the last column belongs to no group.
            duplicate_indices = [
                index for index in range(start + 1, end + 1) if name_counts[lower_row[index]] > 1
            ]
            end = max(duplicate_indices, default=end)
        for column_index in range(start + 1, end + 1):
            groups[column_index] = upper_row[start] if lower_row[column_index] else ""
    return groups


def parse_unit(cell: str) -> str:
    """Return the unit in a units-row `cell`, normalized as by `parse_numbers`; empty if none."""
    text = re.sub(r"^in ", "", cell.strip("()[] ").casefold())
    if not looks_like_unit(text) or re.fullmatch(r"#|date|text|qty|count|[dmy./-]{8,10}", text):
        return ""
    # The unit % is reserved for values that were converted to fractions.
    return "percent" if text == "%" else text.rstrip("s.") or text


def is_banner(cells: Sequence[str], rows_below: Sequence[Sequence[str]], is_merged: bool) -> bool:
    """Return whether `cells` is a separator line or a comment, not an item with only a name.

    `is_merged` is true if the row's text spans columns, or was written without separators.
    """
    filled_cells = {column_index: cell for column_index, cell in enumerate(cells) if cell}
    if filled_cells and all(re.fullmatch(r"[-–—=_+ ]+", cell) for cell in filled_cells.values()):
        return True
    if len(filled_cells) != 1 or len(cells) < 2:
        return False
    ((column_index, text),) = filled_cells.items()
    if not re.search(r"[^\W\d]{2}", text):
        return False
    cells_below = [
        row[column_index] for row in rows_below if row[column_index] and len(set(row)) > 2
    ]
    word_count = len(text.split())
    is_among_codes = all(re.fullmatch(r"\S*\d\S*", cell_below) for cell_below in cells_below)
    is_sentence = word_count > max(
        [3, *(2 * len(cell_below.split()) for cell_below in cells_below)]
    )
    is_phrase = word_count > 1 and (is_merged or is_among_codes)
    return is_phrase or is_sentence or bool(_BANNER.search(text))
