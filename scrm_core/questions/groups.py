"""Groups of rows that a split must not separate: the lines of an order, and duplicates."""

import numpy as np
import pandas as pd
import scipy

from scrm_core.arrays import BoolArray, IntArray
from scrm_core.questions.question import Question
from scrm_core.tables.arrays import factorize_column, to_float_array
from scrm_core.tables.table import Table

_SAMPLE_ROW_COUNT = 20_000
_MAX_CHANCE_MATCHES = 0.02
"""Identical rows are duplicates if fewer than this many are expected by chance."""
_MAX_DUPLICATE_FRACTION = 0.02
"""Identical rows above this fraction of the table are a common pattern, not duplicates."""
_HASH_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)


def compute_group_ids(table: Table, question: Question) -> IntArray:
    """Return a zero-based group ID per row of `table`, from group columns and duplicate rows.

    It does not depend on `question.inputs`, so adding or removing a feature keeps the split.
    """
    frame, roles = table.frame, question.roles
    id_columns = [column for column in table.rules if roles.get(column) == "id"]
    value_columns = [
        column for column in table.rules if roles.get(column, "outcome") not in ("id", "outcome")
    ]
    keys = [
        factorize_column(frame[column]) for column in table.rules if roles.get(column) == "group"
    ]
    return merge_groups(
        [*keys, *_find_duplicate_keys(frame, value_columns, id_columns)], len(frame)
    )


def merge_groups(keys: list[IntArray], row_count: int) -> IntArray:
    """Return each row's connected component, where rows that share a key value are connected.

    Args:
        keys: Arrays of one code per row; a negative code connects nothing.
        row_count: The length of each array.
    """
    edge_lists = [np.empty((2, 0), dtype=int)]
    for key in keys:
        member_indices = np.flatnonzero(key >= 0)
        representatives = np.zeros(int(key.max(initial=0)) + 1, dtype=int)
        representatives[key[member_indices]] = member_indices
        edge_lists.append(np.array([member_indices, representatives[key[member_indices]]]))
    edges = np.hstack(edge_lists)
    graph = scipy.sparse.coo_array((np.ones(edges.shape[1]), edges), (row_count, row_count))
    return np.asarray(scipy.sparse.csgraph.connected_components(graph, directed=False)[1], int)


def _find_duplicate_keys(
    frame: pd.DataFrame, value_columns: list[str], id_columns: list[str]
) -> list[IntArray]:
    """Return keys shared by identical rows that are improbable by chance or have equal IDs."""
    pattern_codes, _ = pd.factorize(_hash_rows(frame, value_columns))
    pattern_counts = np.bincount(pattern_codes)
    repeated_indices = np.flatnonzero(pattern_counts[pattern_codes] > 1)
    if not len(repeated_indices):
        return []
    representatives = np.zeros(len(pattern_counts), dtype=int)
    representatives[pattern_codes[repeated_indices]] = repeated_indices
    is_duplicate = (pattern_counts > 1) & (
        pattern_counts <= max(_MAX_DUPLICATE_FRACTION * len(frame), 5)
    )
    is_duplicate[is_duplicate] = _is_improbable_match(
        frame[value_columns], representatives[is_duplicate], pattern_counts[is_duplicate]
    )
    keys: list[IntArray] = [np.where(is_duplicate[pattern_codes], pattern_codes, -1)]
    if id_columns:
        id_keys = np.full(len(frame), -1)
        ambiguous_indices = repeated_indices[keys[0][repeated_indices] < 0]
        id_frame = frame[id_columns].iloc[ambiguous_indices]
        hashes = _hash_rows(id_frame, id_columns) + pattern_codes[ambiguous_indices].astype(
            np.uint64
        )
        id_keys[ambiguous_indices] = np.where(
            id_frame.notna().any(axis=1), pd.factorize(hashes)[0], -1
        )
        keys.append(id_keys)
    return keys


def _hash_rows(frame: pd.DataFrame, columns: list[str]) -> IntArray:
    # In-place hashing is several times faster than the row hash of pandas.
    hashes = np.zeros(len(frame), dtype=np.uint64)
    buffer = hashes.copy()
    for name in columns:
        series = frame[name]
        values = (
            to_float_array(series).view(np.uint64)
            if series.dtype.kind in "fM"
            else factorize_column(series)
        )
        np.add(hashes, values, out=hashes, dtype=np.uint64, casting="unsafe")
        hashes ^= np.right_shift(hashes, 32, out=buffer)
        hashes *= _HASH_MULTIPLIER
    return hashes


def _is_improbable_match(
    frame: pd.DataFrame, row_indices: IntArray, match_counts: IntArray
) -> BoolArray:
    """Return a mask of the `row_indices` whose joint values are too rare to repeat by chance."""
    sample = frame.iloc[:: max(len(frame) // _SAMPLE_ROW_COUNT, 1)]
    expected_counts = np.full(len(row_indices), float(len(frame)))
    common_value_counts = np.zeros(len(row_indices))
    for name in frame:
        value_codes = (
            factorize_column(pd.concat([sample[name], frame[name].iloc[row_indices]])).astype(int)
            + 1
        )
        frequencies = np.bincount(
            value_codes[: len(sample)], minlength=value_codes.max() + 1
        ) / len(sample)
        row_frequencies = frequencies[value_codes[len(sample) :]]
        expected_counts *= np.maximum(row_frequencies - match_counts / len(frame), 1 / len(sample))
        common_value_counts += row_frequencies > 0.25
    # Inactive items are zero in every column, so they match far more often than independent columns
    # would.
    is_inactive = common_value_counts > len(frame.columns) / 2
    return expected_counts < np.where(is_inactive, _MAX_CHANCE_MATCHES**5, _MAX_CHANCE_MATCHES)
