"""Reduce a grid to its candidate total rows and aggregates of the rows between them.

The blocks of a file's chunks can be concatenated, so a streamed file gives the same totals.
"""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from scrm_core.arrays import BoolArray, FloatArray, IntArray
from scrm_core.tables import name_hints
from scrm_core.tables.column import RawColumn, match_regex, normalize_unicode
from scrm_core.tables.headers import HeaderLayout
from scrm_core.tables.numbers import parse_numbers
from scrm_core.tables.raw_table import Grid, take_rows
from scrm_core.tables.total_labels import TOTAL_LABEL_PATTERN

MIXED_KEYS = "\x1f"
_BLANK_PATTERN = r"(?i)^[^\pL\pN]*(all|alle|null)?[^\pL\pN]*$"
_COUNT_PATTERN = r"^\s*\(?[-\d.,]+( \pL+)?\)?\s*$"
_MAX_KEY_COLUMNS, _MAX_AMOUNT_COLUMNS = 24, 48
_MAX_GROUP_KEYS = 100_000
_MIN_ROWS_TO_SCREEN = 50


@dataclass(frozen=True, eq=False)
class RowBlocks:
    """Blocks of consecutive rows, in which each candidate total is a block of one row.

    The first axis of every array is the block, and the second is the key or amount column.

    Attributes:
        first_rows: The index of each block's first row in the whole file.
        row_counts: The number of rows in each block.
        is_candidate: Whether the block is a candidate total.
        labels: A candidate's cell that has a total keyword, or an empty string.
        keys: The single text in a key column's filled cells; `MIXED_KEYS` for several, and an empty
            string for none.
        blank_keys: Whether a candidate is blank in a key column that is usually filled.
        sums: The sum of the amounts, with blanks as 0.
        value_counts: The number of finite amounts.
        nonzero_counts: The number of nonzero amounts.
        minima: The smallest amount, or NaN if there is none.
        maxima: The largest amount, or NaN if there is none.
    """

    first_rows: IntArray
    row_counts: IntArray
    is_candidate: BoolArray
    labels: NDArray[np.object_]
    keys: NDArray[np.object_]
    blank_keys: BoolArray
    sums: FloatArray
    value_counts: FloatArray
    nonzero_counts: FloatArray
    minima: FloatArray
    maxima: FloatArray

    def reverse_blocks(self) -> RowBlocks:
        """Return the blocks in reverse order."""
        return RowBlocks(*(getattr(self, field.name)[::-1] for field in fields(self)))


def concatenate_blocks(chunks: Sequence[RowBlocks]) -> RowBlocks:
    """Concatenate the blocks of a file's consecutive `chunks`."""
    names = [field.name for field in fields(RowBlocks)]
    return RowBlocks(
        *(np.concatenate([getattr(chunk, name) for chunk in chunks]) for name in names)
    )


@dataclass(frozen=True, eq=False)
class _KeyColumn:
    """A dictionary-encoded column that identifies or groups rows. Masks are by row."""

    texts: pa.Array
    codes: IntArray
    is_label: BoolArray
    is_blank: BoolArray
    is_code: bool

    @property
    def is_blank_key(self) -> BoolArray:
        """Mask of the blank rows; all false if at least 70% of the column is blank."""
        return self.is_blank & (self.is_blank.mean() < 0.7)


class TotalCandidates:
    """The rows among `row_indices` of `grid` that may be totals, based only on their key cells.

    A candidate has a total keyword or a blank key, and no key of its own such as an item number.

    Attributes:
        indices: The candidates, as indices into `row_indices`.
    """

    def __init__(self, grid: Grid, row_indices: IntArray, layout: HeaderLayout) -> None:
        self._grid, self._row_indices = grid, row_indices
        amount_columns = [
            column_index
            for column_index in sorted(layout.number_columns)
            if column_index < len(grid.columns)
            and not name_hints.is_code_name(layout.names[column_index])
            and (column_index or name_hints.is_quantity_name(layout.names[column_index]))
        ]
        key_columns = sorted(
            set(range(min(len(layout.names), len(grid.columns)))) - set(amount_columns)
        )[:_MAX_KEY_COLUMNS]
        step = len(amount_columns) // _MAX_AMOUNT_COLUMNS + 1
        self._amount_column_indices = amount_columns[::-step]
        self._key_cells = [
            (take_rows(grid.columns[column_index], row_indices), layout.names[column_index])
            for column_index in key_columns
        ]
        self.indices: IntArray = np.zeros(0, np.int64)
        if any(_has_label_or_blank(cells) for cells, _ in self._key_cells):
            has_blank_key = np.any([key.is_blank_key for key in self._keys], axis=0)
            self.indices = np.flatnonzero(self._is_labeled | has_blank_key)
            for key in self._keys:
                self.indices = self.indices[self._is_key_shared(key)]

    @cached_property
    def _keys(self) -> list[_KeyColumn]:
        return [_encode_keys(cells, name) for cells, name in self._key_cells]

    @cached_property
    def _is_labeled(self) -> BoolArray:
        return np.asarray(np.any([key.is_label for key in self._keys], axis=0))

    def _is_key_shared(self, key: _KeyColumn) -> BoolArray:
        """Return whether each candidate's cell is blank, a label, or an adjacent group's key."""
        indices, last_index = self.indices, len(self._row_indices) - 1
        is_shared = key.is_blank[indices] | key.is_label[indices] | self._is_count(key, indices)
        has_groups = (np.diff(key.codes[:1000]) == 0).sum() > 0.3 * min(last_index, 1000)
        edges = ((-1, 0, self._grid.row_offset > 0), (1, last_index, not self._grid.is_last_chunk))
        for step, edge, has_adjacent_chunk in edges:
            neighbor_indices = np.clip(indices + step, 0, last_index)
            matches_neighbor = (key.codes[neighbor_indices] == key.codes[indices]) | key.is_blank[
                neighbor_indices
            ]
            is_shared |= np.where(
                indices == edge, has_adjacent_chunk and has_groups, matches_neighbor
            )
        return np.asarray(is_shared)

    def _is_count(self, key: _KeyColumn, indices: IntArray) -> BoolArray:
        """Mask the row counts in labeled rows; in a code column, most numbers are codes instead."""
        pattern = r"^\s*(\d{1,2}|\d+ \pL+)\s*$" if key.is_code else _COUNT_PATTERN
        return self._is_labeled[indices] & match_regex(key.texts.take(key.codes[indices]), pattern)

    def count_filled_keys(self) -> IntArray:
        """Return the number of key cells that each row fills."""
        counts = np.zeros(len(self._row_indices), np.int64)
        for key in self._keys:
            counts += ~key.is_blank
        return counts

    @cached_property
    def amounts(self) -> list[FloatArray]:
        """One array per amount column, with NaN for a cell that is not a number."""
        return [self._parse_amounts(column_index) for column_index in self._amount_column_indices]

    def aggregate_blocks(self) -> RowBlocks:
        """Return the candidates and the aggregated rows between them as blocks."""
        amounts = self.amounts
        indices = self._screen_by_magnitude(amounts)
        starts = self._find_block_starts(indices)
        is_candidate = np.isin(starts, indices)
        labels = np.full(len(starts), "", object)
        keys = np.full((len(starts), len(self._keys)), "", object)
        blank_keys = np.zeros(keys.shape, bool)
        for column_index, key in enumerate(self._keys):
            is_label = is_candidate & key.is_label[starts]
            labels[is_label] = key.texts.take(key.codes[starts[is_label]]).to_pylist()
            blank_keys[:, column_index] = is_candidate & key.is_blank_key[starts]
            keys[:, column_index] = _aggregate_keys(key, starts)
            keys[is_label | (is_candidate & self._is_count(key, starts)), column_index] = ""

        def aggregate_amounts(operation: np.ufunc, transform: Any) -> FloatArray:
            columns = [operation.reduceat(transform(column), starts) for column in amounts]
            return np.array(columns, float).reshape(len(amounts), len(starts)).T

        return RowBlocks(
            first_rows=self._row_indices[starts] + self._grid.row_offset,
            row_counts=np.diff(starts, append=len(self._row_indices)),
            is_candidate=is_candidate,
            labels=labels,
            keys=keys,
            blank_keys=blank_keys,
            sums=aggregate_amounts(np.add, np.nan_to_num),
            value_counts=aggregate_amounts(np.add, np.isfinite),
            nonzero_counts=aggregate_amounts(np.add, lambda column: abs(column) > 0),
            minima=aggregate_amounts(np.fmin, np.asarray),
            maxima=aggregate_amounts(np.fmax, np.asarray),
        )

    def _parse_amounts(self, column_index: int) -> FloatArray:
        values = RawColumn(
            "", take_rows(self._grid.columns[column_index], self._row_indices), ()
        ).encode_distinct()
        numbers = parse_numbers(values)
        decimal_mark = min(numbers.proven_conventions, default=self._grid.default_decimal_mark)
        if decimal_mark is None:
            # Only values like 1.234 and integers remain; they sum correctly if the mark is a
            # thousands separator.
            has_commas = match_regex(values.texts, ",").any()
            decimal_mark = "point" if has_commas else "comma"
        return np.asarray(numbers.resolve_values(decimal_mark).take(values.codes))

    def _screen_by_magnitude(self, amounts: list[FloatArray]) -> IntArray:
        """Drop frequent candidate patterns that do not exceed their neighbors, as sums would."""
        indices = self.indices
        if len(indices) < _MIN_ROWS_TO_SCREEN or not amounts:
            return indices
        values = np.abs([column[indices] for column in amounts])
        patterns = [
            np.where(key.is_label[indices], key.codes[indices] + 2, key.is_blank_key[indices])
            for key in self._keys
        ]
        is_plausible = np.zeros(len(indices), bool)
        for step in (-1, 1):
            adjacent_values = np.abs(
                [column.take(indices + step, mode="clip") for column in amounts]
            )
            balance = (values > adjacent_values).sum(axis=0) - (values < adjacent_values).sum(
                axis=0
            )
            groups = pd.Series(np.sign(balance)).groupby(patterns)
            is_rare = groups.transform("size") < _MIN_ROWS_TO_SCREEN
            is_plausible |= (is_rare | (groups.transform("mean") > 0.15)).to_numpy()
        return indices[is_plausible]

    def _find_block_starts(self, indices: IntArray) -> IntArray:
        """Split around each candidate, and where the run of equal keys on either side ends."""
        row_count = len(self._row_indices)
        boundaries = [np.array([0]), indices, indices + 1]
        neighbor_indices = np.clip(np.r_[0, indices - 1, indices + 1, row_count], 0, row_count - 1)
        for key in self._keys:
            run_starts = np.r_[0, np.flatnonzero(np.diff(key.codes)) + 1, row_count]
            runs = np.searchsorted(run_starts, neighbor_indices, side="right")
            boundaries += [run_starts[runs - 1], run_starts[runs]]
        starts: IntArray = np.unique(np.concatenate(boundaries))
        return starts[starts < row_count]


def _has_label_or_blank(cells: pa.ChunkedArray) -> bool:
    """Test cheaply for a candidate, so that most large files skip encoding their ID columns."""
    texts = pc.unique(cells.filter(pc.invert(pc.ascii_is_decimal(cells))))
    return bool(match_regex(texts, f"(?:{TOTAL_LABEL_PATTERN})|(?:{_BLANK_PATTERN})").any())


def _encode_keys(cells: pa.ChunkedArray, name: str) -> _KeyColumn:
    encoded = cells.dictionary_encode().combine_chunks()
    texts, codes = encoded.dictionary, encoded.indices.to_numpy()
    if len(texts) <= _MAX_GROUP_KEYS:
        normalized_encoding = _normalize_keys(texts).dictionary_encode()
        texts, codes = normalized_encoding.dictionary, normalized_encoding.indices.to_numpy()[codes]
    is_label, is_blank = (
        match_regex(texts, pattern)[codes] for pattern in (TOTAL_LABEL_PATTERN, _BLANK_PATTERN)
    )
    return _KeyColumn(texts, codes, is_label, is_blank, name_hints.is_code_name(name))


def _normalize_keys(texts: pa.Array) -> pa.Array:
    """Normalize case, padding and a final period, as category conversion does later."""
    return pc.utf8_lower(pc.utf8_trim(normalize_unicode(texts, "NFKC"), " \t\r\n."))


def _aggregate_keys(key: _KeyColumn, starts: IntArray) -> NDArray[np.object_]:
    max_codes = np.maximum.reduceat(np.where(key.is_blank, -1, key.codes), starts)
    min_codes = np.minimum.reduceat(np.where(key.is_blank, len(key.texts), key.codes), starts)
    texts = _normalize_keys(key.texts.take(np.maximum(max_codes, 0)))
    keys: NDArray[np.object_] = texts.to_numpy(zero_copy_only=False)
    keys[min_codes < max_codes] = MIXED_KEYS
    keys[max_codes < 0] = ""
    return keys
