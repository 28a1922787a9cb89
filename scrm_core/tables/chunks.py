"""Read a large file in chunks, so that memory use does not grow with its size."""

import gzip
import re
import zipfile
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import replace
from functools import cache, partial
from itertools import accumulate, islice
from pathlib import Path
from typing import IO, Any

from scrm_core.errors import ReadError
from scrm_core.tables import limits
from scrm_core.tables.headers import HeaderLayout, detect_header_layout
from scrm_core.tables.raw_table import Grid, RawTable
from scrm_core.tables.reading import read_cells
from scrm_core.tables.row_blocks import TotalCandidates, concatenate_blocks
from scrm_core.tables.sources import (
    is_delimited,
    iterate_gzip_blocks,
    open_content,
    translate_file_errors,
)
from scrm_core.tables.summary_rows import TotalRows, find_totals
from scrm_core.tables.table import ParseWarning, ReadOptions
from scrm_core.tables.table_detection import TableBody, extract_from_body, extract_from_frame
lazy from scrm_core.tables.parquet import iterate_parquet_chunks

CHUNK_BYTES = 2**24
_BYTES_PER_CELL = 4
# A quote opens a quoted cell only at the cell's start. Elsewhere, as in 12" pipe, it is literal.
_QUOTE_PATTERN = rb'(?<![^,;|\t\r\n])"(?:[^"]++|"")*+"|(?<=[^,;|\t\r\n])"'
_ROW_PATTERN = rb'(?:[^"\r\n]++|%b)*+(?:\r?\n|\r(?=[^\n]))' % _QUOTE_PATTERN
_SINGLE_ROW, _COMPLETE_ROWS = re.compile(_ROW_PATTERN), re.compile(b"(?:%b)*+" % _ROW_PATTERN)


def iterate_chunks(path: Path, options: ReadOptions) -> Iterator[RawTable]:
    """Yield the untyped table at `path` in consecutive chunks.

    Parquet is read in chunks, as is delimited text of at least `2 * CHUNK_BYTES` bytes. A shorter
    text file, or any other format, is yielded as one chunk.

    Raises:
        ReadError: The file cannot be opened or parsed, or exceeds a size limit.
    """
    with limits.translate_memory_error(), translate_file_errors(path), ExitStack() as exit_stack:
        stream = None if path.is_dir() else _open_decompressed(path, exit_stack)
        prefix = stream.read(2 * CHUNK_BYTES) if stream else b""
        if not stream or (prefix.startswith(b"PAR1") and stream.name == str(path)):
            yield from _iterate_parquet_tables(path, options)
        elif len(prefix) == 2 * CHUNK_BYTES and is_delimited(prefix) and not options.sheet:
            get_totals = cache(partial(_find_file_totals, path, options))
            for body, notes in _iterate_text_bodies(
                _iterate_row_blocks(path, prefix, stream), options
            ):
                raw_table = extract_from_body(path.name, body, options, get_totals)
                yield replace(raw_table, notes=notes + raw_table.notes)
        else:
            yield read_cells(path, options)


def _open_decompressed(path: Path, exit_stack: ExitStack) -> IO[bytes]:
    file = exit_stack.enter_context(path.open("rb"))
    stream: Any = file
    if file.peek().startswith(b"\x1f\x8b"):
        # Reject a decompression bomb before any of its rows is scored.
        for unpacked_bytes in accumulate(map(len, iterate_gzip_blocks(file))):
            if unpacked_bytes > limits.MIN_RATIO_CHECK_BYTES:
                break
        file.seek(0)
        stream = gzip.GzipFile("packed", fileobj=file)
    elif file.peek().startswith(b"PK\x03\x04"):
        archive = exit_stack.enter_context(zipfile.ZipFile(path))
        if not archive.infolist():
            return file
        member, *other_members = archive.infolist()
        limits.check_compression_ratio(member.file_size, member.compress_size)
        is_streamable = member.compress_type == zipfile.ZIP_DEFLATED and not member.flag_bits & 1
        stream = archive.open(member) if is_streamable and not other_members else file
    return exit_stack.enter_context(stream)  # type: ignore[no-any-return]


def _iterate_parquet_tables(path: Path, options: ReadOptions) -> Iterator[RawTable]:
    row_offset = 0
    for frame in iterate_parquet_chunks(path, CHUNK_BYTES // _BYTES_PER_CELL):
        raw_table = extract_from_frame(path.name, frame, options)
        yield replace(raw_table, row_numbers=range(row_offset + 1, row_offset + len(frame) + 1))
        row_offset += len(frame)


def _iterate_row_blocks(
    path: Path, buffer: bytes, stream: IO[bytes]
) -> Iterator[tuple[bytes, bool]]:
    """Yield blocks of complete rows, each with whether it is the last.

    The last block is kept large, so that it contains the whole footer.
    """
    while block := stream.read(CHUNK_BYTES):
        limits.check_compression_ratio(stream.tell(), path.stat().st_size)
        rows_match = _COMPLETE_ROWS.match(buffer, 0, len(buffer) - CHUNK_BYTES // 2)
        if end := rows_match and rows_match.end():
            yield buffer[:end], False
        buffer = buffer[end or 0 :] + block
        limits.check_row_size(len(buffer) - CHUNK_BYTES)
    yield buffer, True


def _iterate_text_bodies(
    blocks: Iterator[tuple[bytes, bool]], options: ReadOptions
) -> Iterator[tuple[TableBody, tuple[ParseWarning, ...]]]:
    """Yield each block's body and notes, parsed with the first block's header and separator."""
    header_bytes, row_offset, has_rows = b"", 0, False
    layout: HeaderLayout | None = None
    for block, is_last_chunk in blocks:
        try:
            source = open_content(header_bytes + block, options)
        except ReadError as error:
            if layout is None:
                raise
            raise ReadError(f"{error} Any line is counted from row {row_offset + 1:,}.") from error
        assert isinstance(source.content, Grid)
        grid = replace(source.content, row_offset=row_offset, is_last_chunk=is_last_chunk)
        if layout is None:
            layout = detect_header_layout(grid, options.header_row)
            header_lines = islice(_SINGLE_ROW.finditer(block), layout.first_data_row)
            # A byte-order mark would force UTF-8 on later chunks, whatever their encoding.
            header_bytes = b"".join(line[0] for line in header_lines).removeprefix(b"\xef\xbb\xbf")
            options = replace(options, separator=grid.separator)
        body = TableBody(grid, layout, options)
        has_rows |= bool(len(body.row_indices))
        if len(body.row_indices) or (is_last_chunk and not has_rows):
            yield body, source.notes
        row_offset += len(grid) - layout.first_data_row


def _find_file_totals(path: Path, options: ReadOptions) -> TotalRows:
    """Find totals in a second pass over the file, needed only if a chunk has a candidate."""
    with ExitStack() as exit_stack:
        stream = _open_decompressed(path, exit_stack)
        bodies = _iterate_text_bodies(
            _iterate_row_blocks(path, stream.read(2 * CHUNK_BYTES), stream), options
        )
        chunk_blocks = [
            TotalCandidates(body.grid, body.row_indices, body.layout).aggregate_blocks()
            for body, _ in bodies
        ]
    return find_totals(concatenate_blocks(chunk_blocks))
