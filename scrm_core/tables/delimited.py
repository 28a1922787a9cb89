"""Split delimited UTF-8 text into a grid of cells, preserving row indices."""

import csv
import io
import re
from collections import Counter
from itertools import islice, zip_longest

import numpy as np
import pyarrow as pa
import pyarrow.csv

from scrm_core.errors import ReadError
from scrm_core.tables import limits
from scrm_core.tables.raw_table import Grid

# The comma has the lowest priority: it also occurs in numbers and names in other formats.
_SEPARATORS = "\t;|,"
_SEPARATOR_BY_NAME = {"tab": "\t", "\\t": "\t", "space": " ", "comma": ",", "semicolon": ";"}
_SINGLE_COLUMN_SEPARATOR = "\x1f"
_SAMPLE_BYTES = 120_000  # under the csv module's limit on the length of a cell
_BLOCK_BYTES = 2**22


def split_delimited_text(text: bytes, separator: str | None) -> Grid:
    """Parse the UTF-8 `text` into a grid; a `separator` of None is detected from a sample.

    Raises:
        ReadError: `separator` is invalid, a quote is not closed, no row can be parsed, or there are
            too many columns.
    """
    sample = text[:_SAMPLE_BYTES].decode(errors="ignore")
    separator = _validate_separator(separator) if separator else _detect_separator(sample)
    if separator == " ":
        text = re.sub(rb"(?m)^ +| +(?= |\r?$)", b"", text)
        sample = text[:_SAMPLE_BYTES].decode(errors="ignore")
    elif list(map(len, _parse_sample_rows(sample, separator))) != list(
        map(len, _parse_sample_rows(sample, separator, False))
    ):
        # Arrow recognizes only a quote that directly follows the separator.
        text = re.sub(b'(?<=%b) +(?=")' % re.escape(separator.encode()), b"", text)
    width, _ = _find_modal_width(sample, separator)
    limits.check_column_count(width)
    try:
        columns, row_widths = _parse_columns(text, separator, width)
    except (pa.ArrowInvalid, csv.Error) as error:
        _check_quotes(text, separator, width)
        raise ReadError("This file has no rows that can be read. Export it again.") from error
    if b'"' in text and len(row_widths) < _count_lines(text):
        _check_quotes(text, separator, width)
    # In locales with a decimal comma, spreadsheets use another separator.
    return Grid(
        columns,
        row_widths,
        "point" if separator in (",", _SINGLE_COLUMN_SEPARATOR) else None,
        separator,
    )


def _validate_separator(separator: str) -> str:
    separator = _SEPARATOR_BY_NAME.get(separator.casefold(), separator)
    if len(separator.encode()) != 1 or separator in '"\r\n':
        raise ReadError(f"'{separator}' cannot be a separator. Choose one character, such as ;")
    return separator


def _parse_sample_rows(sample: str, separator: str, skip_spaces: bool = True) -> list[list[str]]:
    lines = io.StringIO(sample, newline="")
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=skip_spaces)
    return [row for row in islice(reader, 200) if "".join(row).strip()]


def _find_modal_width(sample: str, separator: str) -> tuple[int, float]:
    """Return the most frequent cell count above 1, and the fraction of rows that have it."""
    row_widths = [len(row) for row in _parse_sample_rows(sample, separator)]
    for width, row_count in Counter(width for width in row_widths if width > 1).most_common(1):
        return width, row_count / len(row_widths)
    return 1, 0.0


def _detect_separator(sample: str) -> str:
    if declaration := re.match(r'"?sep=([\t -~])"?[\r\n]', sample, re.IGNORECASE):
        return declaration[1]
    fraction_by_separator = {
        separator: _find_modal_width(sample, separator)[1] for separator in _SEPARATORS
    }
    best_separator = max(fraction_by_separator, key=fraction_by_separator.__getitem__)
    if fraction_by_separator[best_separator] >= 0.25:
        return best_separator
    if _find_modal_width(re.sub(r"(?m) +\r?$", "", sample), " ")[1] > 0.95 and re.search(
        r" \d", sample
    ):
        return " "
    return _SINGLE_COLUMN_SEPARATOR


def _parse_columns(
    text: bytes, separator: str, width: int, use_threads: bool = True
) -> tuple[list[pa.ChunkedArray], np.ndarray]:
    ragged_lines: dict[int, str] = {}

    def record_invalid_row(row: pa.csv.InvalidRow) -> str:
        ragged_lines[row.number - 1] = row.text
        return "skip"

    names = [str(column_index) for column_index in range(width)]
    try:
        table = pa.csv.read_csv(
            pa.BufferReader(text if text.endswith((b"\n", b"\r")) else text + b"\n"),
            pa.csv.ReadOptions(
                column_names=names, use_threads=use_threads, block_size=_BLOCK_BYTES
            ),
            pa.csv.ParseOptions(
                delimiter=separator,
                newlines_in_values=True,
                ignore_empty_lines=False,
                invalid_row_handler=None if use_threads else record_invalid_row,
            ),
            pa.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string()), check_utf8=False),
        )
    except pa.ArrowInvalid:
        if not use_threads:
            raise
        # Some row has a different width, and Arrow reports row numbers only when single-threaded.
        return _parse_columns(text, separator, width, use_threads=False)
    row_widths = np.full(len(table) + len(ragged_lines), width, np.int32)
    if not ragged_lines:
        return table.columns, row_widths
    ragged_indices = np.array(list(ragged_lines))
    ragged_rows = [next(csv.reader([line], delimiter=separator)) for line in ragged_lines.values()]
    row_widths[ragged_indices] = [len(row) for row in ragged_rows]
    limits.check_column_count(int(row_widths.max()))
    row_order = np.insert(
        np.arange(len(table)),
        ragged_indices - np.arange(len(ragged_indices)),
        len(table) + np.arange(len(ragged_indices)),
    )
    columns = []
    for regular_cells, ragged_cells in zip_longest(
        table.columns, zip_longest(*ragged_rows, fillvalue="")
    ):
        chunks = [pa.repeat("", len(table))] if regular_cells is None else regular_cells.chunks
        column = pa.chunked_array([*chunks, pa.array(ragged_cells or [""] * len(ragged_rows))])
        columns.append(column if ragged_indices[0] == len(table) else column.take(row_order))
    return columns, row_widths


def _count_lines(text: bytes) -> int:
    line_end_count = text.count(b"\n")
    if b"\r" in text:
        line_end_count += text.count(b"\r") - text.count(b"\r\n")
    return line_end_count + (not text.endswith((b"\n", b"\r")))


def _check_quotes(text: bytes, separator: str, width: int) -> None:
    """Raise `ReadError` if a multi-line cell is an unclosed quote that contains later rows."""
    lines = io.TextIOWrapper(io.BytesIO(text), encoding="utf-8")
    reader = csv.reader(lines, delimiter=separator, strict=True)
    line_number = 1
    try:
        for row in reader:
            if reader.line_num > line_number and any(
                _contains_rows(cell, separator, width) for cell in row
            ):
                raise _make_unclosed_quote_error(line_number)
            line_number = reader.line_num + 1
    except csv.Error as error:
        raise _make_unclosed_quote_error(line_number) from error


def _contains_rows(cell: str, separator: str, width: int) -> bool:
    first_line, *later_lines = cell.split("\n")
    if not later_lines or width < 3:
        return False
    # If a quoted cell spans rows, its first and last lines together form one row.
    lines = [first_line + later_lines.pop(), *later_lines]
    return all(line.count(separator) == width - 1 for line in lines)


def _make_unclosed_quote_error(line_number: int) -> ReadError:
    return ReadError(
        f'A quote (") on line {line_number:,} is not closed where its cell ends, '
        "so the rows after it would be lost. Close or remove the quote."
    )
