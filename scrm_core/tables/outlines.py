"""Find the unlabeled group rows of an outline, such as a compact pivot table.

Sums are the only evidence, so they must account for every row: the table has to split into groups
whose group row equals the sum of their rows in every column.
"""

import numpy as np

from scrm_core.arrays import FloatArray, IntArray

MAX_OUTLINE_ROWS = 20_000
_MAX_DEPTH = 3
_MIN_ADDENDS = 6


def find_group_rows(
    amounts: FloatArray, key_counts: IntArray, grand_total_index: int | None
) -> list[int]:
    """Return the sorted indices of the rows of `amounts` that are sums of other rows.

    Args:
        amounts: Shape (rows, columns), with NaN for a blank cell.
        key_counts: The number of filled key cells in each row; a group row has at most one.
        grand_total_index: A row that is labeled as a total, if any. It is also returned if it
            equals the sum of the detail rows.
    """
    indices = np.arange(len(amounts))
    if grand_total_index is not None:
        indices = np.delete(indices, grand_total_index)
    for ordered_indices in (indices, indices[::-1]):
        # Duplicate columns are not independent evidence.
        values = np.unique(np.nan_to_num(amounts[ordered_indices]), axis=1)
        for depth in range(1, _MAX_DEPTH + 1):
            if not (groups := _split_groups(values, 0, len(values), depth)):
                continue
            group_row_indices = ordered_indices[[start for start, _ in groups]].tolist()
            if key_counts[group_row_indices].max() > 1:
                continue
            addend_counts = _count_addends(values, groups)
            if grand_total_index is not None and any(addend_counts):
                grand_total = np.nan_to_num(amounts[grand_total_index])
                if _are_equal(np.nansum(amounts[indices], axis=0), (depth + 1) * grand_total):
                    return sorted([*group_row_indices, grand_total_index])
            if np.count_nonzero(addend_counts) >= 2 and sum(addend_counts) >= _MIN_ADDENDS:
                return sorted(group_row_indices)
    return []


def _split_groups(values: FloatArray, start: int, end: int, depth: int) -> list[tuple[int, int]]:
    """Return each group's row range, starting at its sum; empty unless they cover all rows."""
    cumulative_sums = values[start:end].sum(axis=1).cumsum()
    first_index, groups = start, []
    while start < end:
        # With `depth` levels below it, a group's rows sum to `depth` times its group row.
        expected_sum = cumulative_sums[start - first_index] + depth * values[start].sum()
        stop = first_index + int(
            np.searchsorted(cumulative_sums, expected_sum + 0.01, side="right")
        )
        member_rows = values[start + 1 : stop]
        if not len(member_rows) or not _are_equal(member_rows.sum(axis=0), depth * values[start]):
            return []
        subgroups = _split_groups(values, start + 1, stop, depth - 1) if depth > 1 else []
        if depth > 1 and not subgroups:
            return []
        groups += [(start, stop), *subgroups]
        start = stop
    return groups


def _count_addends(values: FloatArray, groups: list[tuple[int, int]]) -> list[int]:
    """Count the nonzero addends past the first in each distinct innermost group.

    Constant or periodic data also splits into groups, but only into equal ones.
    """
    starts = {start for start, _ in groups}
    distinct_groups = {
        values[start].tobytes(): values[start + 1 : end]
        for start, end in groups
        if start + 1 not in starts
    }
    return [
        int(np.maximum((rows != 0).sum(axis=0) - 1, 0).sum()) for rows in distinct_groups.values()
    ]


def _are_equal(actual: FloatArray, expected: FloatArray) -> bool:
    return np.allclose(actual, expected, rtol=1e-9, atol=0.01)
