"""Define the reader's size limits. Each is checked before the work that it guards.

Every check also raises `ReadError` if `SCRM_FILE_MB` is not a positive number.
"""

import math
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager

from scrm_core.errors import ReadError

_FILE_MB_TEXT = os.environ.get("SCRM_FILE_MB", "").strip() or "2048"
# The first check reports an invalid value: raising on import would show a traceback.
_FILE_MB = float(_FILE_MB_TEXT) if re.fullmatch(r"\d{0,9}\.?\d{1,9}", _FILE_MB_TEXT) else 0.0

MAX_FILE_BYTES = math.ceil(_FILE_MB * 2**20)
MAX_UNPACKED_BYTES = min(4 * 2**30, 4 * MAX_FILE_BYTES)
MAX_COLUMNS = 5_000
MAX_QUERY_CELLS = min(200_000_000, MAX_UNPACKED_BYTES // 16)
MAX_ROW_BYTES = 2**26
MAX_COMPRESSION_RATIO = 200
MIN_RATIO_CHECK_BYTES = 2**26


def check_file_size(size_bytes: int) -> None:
    """Raise `ReadError` if `size_bytes` exceeds `MAX_FILE_BYTES`."""
    _check_limit(
        size_bytes, MAX_FILE_BYTES, f"The file is larger than {_format_size(MAX_FILE_BYTES)}"
    )


def check_unpacked_size(size_bytes: int) -> None:
    """Raise `ReadError` if `size_bytes` exceeds `MAX_UNPACKED_BYTES`."""
    _check_limit(
        size_bytes,
        MAX_UNPACKED_BYTES,
        f"The file unpacks to over {_format_size(MAX_UNPACKED_BYTES)}",
    )


def check_compression_ratio(unpacked_bytes: int, compressed_bytes: int) -> None:
    """Raise `ReadError` if `unpacked_bytes / compressed_bytes` indicates a decompression bomb.

    The ratio must exceed `MAX_COMPRESSION_RATIO`, and the size `MIN_RATIO_CHECK_BYTES`. Real tables
    stay under about 50 to 1.
    """
    _check_limit(
        unpacked_bytes,
        max(MIN_RATIO_CHECK_BYTES, MAX_COMPRESSION_RATIO * compressed_bytes),
        f"The file unpacks to over {_format_size(MIN_RATIO_CHECK_BYTES)} and over "
        f"{MAX_COMPRESSION_RATIO} times its compressed size",
    )


def check_row_size(size_bytes: int) -> None:
    """Raise `ReadError` if `size_bytes` of text without a line end exceeds `MAX_ROW_BYTES`."""
    _check_limit(size_bytes, MAX_ROW_BYTES, f"A row is longer than {_format_size(MAX_ROW_BYTES)}")


@contextmanager
def translate_memory_error() -> Iterator[None]:
    """Raise `ReadError` in place of an allocation failure, including that of a thread's stack."""
    try:
        yield
    except (MemoryError, RuntimeError) as error:
        if isinstance(error, RuntimeError) and "start new thread" not in str(error):
            raise
        raise ReadError(
            "There is not enough memory to read this table. Close other programs, or export "
            "fewer rows or columns."
        ) from None


def check_column_count(column_count: int) -> None:
    """Raise `ReadError` if `column_count` exceeds `MAX_COLUMNS`."""
    _check_limit(
        column_count,
        MAX_COLUMNS,
        f"The table has {column_count:,} columns, more than {MAX_COLUMNS:,}",
    )


def check_query_size(cell_count: int) -> None:
    """Raise `ReadError` if `cell_count` exceeds `MAX_QUERY_CELLS`."""
    _check_limit(
        cell_count, MAX_QUERY_CELLS, f"The query returns more than {MAX_QUERY_CELLS:,} cells"
    )


def _format_size(size_bytes: int) -> str:
    return f"{size_bytes / 2**30:g} GB" if size_bytes >= 2**30 else f"{size_bytes / 2**20:g} MB"


def _check_limit(value: int, limit: int, cause: str) -> None:
    if not _FILE_MB:
        raise ReadError(
            f"SCRM_FILE_MB must be a positive number of megabytes, not '{_FILE_MB_TEXT}'."
        )
    if value > limit:
        raise ReadError(f"{cause}, the most that SCRM reads. Export fewer rows or columns.")
