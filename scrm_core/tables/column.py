"""Represent an untyped column and its distinct values, so that each value is parsed once."""

import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from scrm_core.arrays import BoolArray
from scrm_core.formatting import format_count
from scrm_core.tables.raw_table import to_text_array
from scrm_core.tables.table import ParseWarning

MAX_EXAMPLES = 3
_PADDING = " \t\r\n\x00\x1a\xa0\u2009\u200b\u202f\u3000\ufeff"


@dataclass(frozen=True, eq=False)
class DistinctValues:
    """A dictionary-encoded column of text.

    Attributes:
        texts: The distinct values, trimmed and NFC-normalized; a null is the empty string.
        codes: For each row, the index of its value in `texts`.
        counts: For each element of `texts`, its number of rows.
    """

    texts: pa.Array
    codes: NDArray[np.integer[Any]]
    counts: NDArray[np.int64]

    @property
    def is_filled(self) -> BoolArray:
        """Mask of the `texts` that are not empty."""
        return to_mask(pc.not_equal(self.texts, ""))

    def count_rows(self, value_mask: BoolArray) -> int:
        """Return the number of rows whose value is in `value_mask`, a mask over `texts`."""
        return int(self.counts[value_mask].sum())


@dataclass(frozen=True, eq=False)
class RawColumn:
    """One column of a source table, before type inference.

    Attributes:
        name: The column's unique name.
        cells: The values as the source stored them.
        row_numbers: The 1-based source row of each cell.
        unit: The unit from the row below the header, or an empty string.
        is_1904: Whether serial dates count from 1904-01-01.
    """

    name: str
    cells: pa.ChunkedArray
    row_numbers: Sequence[int] | NDArray[np.int64]
    unit: str = ""
    is_1904: bool = False

    def encode_distinct(self) -> DistinctValues:
        """Dictionary-encode `cells` as text."""
        encoded = self.cells.dictionary_encode(null_encoding="encode").combine_chunks()
        texts = encoded.dictionary.cast(pa.string()).fill_null("")
        if pa.types.is_floating(self.cells.type):
            # Arrow formats a long ID that was stored as a float in scientific notation: 1e+10.
            is_scientific = match_regex(texts, r"e\+1[0-5]$")
            digits = to_text_array(
                encoded.dictionary.filter(is_scientific).to_pylist()
            ).combine_chunks()
            texts = pc.replace_with_mask(texts, pa.array(is_scientific), digits)
        elif pa.types.is_boolean(self.cells.type):
            texts = pc.utf8_capitalize(texts)
        texts = normalize_unicode(pc.utf8_trim(texts, _PADDING), "NFC")
        codes = encoded.indices.to_numpy()
        counts = np.bincount(codes, minlength=len(texts))
        return DistinctValues(texts, codes.astype(np.min_scalar_type(len(texts))), counts)

    def build_notes(self, text: str, row_mask: BoolArray) -> list[ParseWarning]:
        """Return one note on the rows in `row_mask`, with examples, or none if it selects no row.

        The placeholder `{cells}` in `text` is replaced with the number of selected cells.
        """
        row_indices = np.flatnonzero(row_mask)
        if not len(row_indices):
            return []
        row_number_by_cell: dict[str, int] = {}
        for index in row_indices[:200].tolist():
            row_number_by_cell.setdefault(
                str(self.cells[index].as_py()), int(self.row_numbers[index])
            )
        examples = [
            format_example(row_number, cell) for cell, row_number in row_number_by_cell.items()
        ][:MAX_EXAMPLES]
        text = text.replace("{cells}", format_count(len(row_indices), "cell"))
        return [ParseWarning(text, self.name, tuple(examples))]


def format_example(row_number: int, text: str) -> str:
    """Return "row `row_number`: `text`", with `text` truncated to 80 characters."""
    return f"row {row_number}: {text if len(text) <= 80 else text[:77] + '...'}"


def to_arrow(cells: pd.Series) -> pa.ChunkedArray:
    """Convert `cells` to Arrow, keeping text, numbers, booleans and timestamps.

    Any other type becomes text. NumPy-backed timestamps lose their time zone and keep their local
    time.
    """
    if cells.dtype.kind == "M" and not isinstance(cells.dtype, pd.ArrowDtype):
        cells = cells.dt.tz_localize(None)
    if cells.dtype == object and pd.api.types.infer_dtype(cells) not in ("string", "floating"):
        return to_text_array(cells)
    if cells.dtype.kind in "mc" or isinstance(cells.dtype, pd.PeriodDtype | pd.IntervalDtype):
        return to_text_array(cells)
    if isinstance(cells.dtype, pd.CategoricalDtype):
        codes = cells.cat.codes.to_numpy()
        return to_arrow(pd.Series(cells.cat.categories)).take(pa.array(codes, mask=codes < 0))
    array = pa.chunked_array(pa.table({"cells": pa.array(cells, from_pandas=True)})["cells"])
    arrow_type = array.type
    is_naive = pa.types.is_timestamp(arrow_type) and arrow_type.tz is None
    is_supported = (
        is_naive or is_text(array) or is_numeric(array) or pa.types.is_boolean(arrow_type)
    )
    return array if is_supported else to_text_array(array.to_pylist())


def is_text(cells: pa.ChunkedArray) -> bool:
    """Return whether `cells` has an Arrow string type."""
    return bool(pa.types.is_string(cells.type) or pa.types.is_large_string(cells.type))


def is_numeric(cells: pa.ChunkedArray) -> bool:
    """Return whether `cells` has an Arrow integer or floating-point type."""
    return bool(pa.types.is_integer(cells.type) or pa.types.is_floating(cells.type))


def to_mask(booleans: pa.Array) -> BoolArray:
    """Convert the Arrow array `booleans` to a NumPy mask."""
    return np.asarray(booleans.to_numpy(zero_copy_only=False), bool)


def match_regex(texts: pa.Array, pattern: str) -> BoolArray:
    """Return a mask of the `texts` that contain a match of the RE2 `pattern`."""
    return to_mask(pc.match_substring_regex(texts, pattern))


def normalize_unicode(texts: pa.Array, form: Any) -> pa.Array:
    """Return `texts` in the Unicode normalization `form`, such as NFC or NFKC."""
    is_non_ascii = pc.invert(pc.string_is_ascii(texts))
    normalized_texts = [
        unicodedata.normalize(form, text) for text in texts.filter(is_non_ascii).to_pylist()
    ]
    return pc.replace_with_mask(texts, is_non_ascii, pa.array(normalized_texts, texts.type))
