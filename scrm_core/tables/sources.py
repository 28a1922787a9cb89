"""Open a file according to its content, regardless of its extension."""

import gzip
import io
import re
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path, PurePosixPath
from typing import IO

import pandas as pd
lazy from charset_normalizer import from_bytes

from scrm_core.errors import ReadError
from scrm_core.formatting import format_list
from scrm_core.tables import limits
from scrm_core.tables.delimited import split_delimited_text
from scrm_core.tables.excel import find_sheet_name, read_sheet
from scrm_core.tables.json_lines import read_json
from scrm_core.tables.raw_table import Grid
from scrm_core.tables.table import ParseWarning, ReadOptions
from scrm_core.tables.workbook_files import read_member
lazy from scrm_core.tables.parquet import read_parquet

# With all code pages enabled, charset-normalizer misdetects Western European accents.
_ENCODINGS = ["utf_8", "utf_16", "utf_32", "cp1252"]
_TABLE_SUFFIXES = re.compile(r"\.(csv|tsv|txt|tab|dat|xls[xmb]?|ods|parquet|(nd)?jsonl?)$", re.I)
_UNSUPPORTED_FORMATS = {
    rb"%PDF": "a PDF",
    rb"\x89PNG|\xff\xd8\xff|GIF8[79]a|II\*\x00|MM\x00\*|RIFF": "an image",
    rb"7z\xbc\xaf|Rar!|BZh\d1AY|\xfd7zXZ|\x28\xb5\x2f\xfd": "an archive other than zip or gzip",
    rb"SQLite format 3": "a SQLite database, which is read with a query",
    rb"(?i)(\xef\xbb\xbf)?\s*<(!doctype|html|\?xml|table)": "a web page or XML",
}
_JSON_START_PATTERN = rb'\s*(\[\s*)?\{\s*"'
_EXPORT_REMEDY = "Export the table as CSV, Excel, Parquet or JSON Lines."


@dataclass(frozen=True, eq=False)
class OpenedSource:
    """The parsed content of a file, before the table is located in it.

    Attributes:
        content: A grid for delimited text and workbooks; a DataFrame for Parquet and JSON.
        sheets: The names of the sheets or zip members, with the selected one first.
        notes: What was assumed or skipped while opening the file.
    """

    content: Grid | pd.DataFrame
    sheets: tuple[str, ...] = ()
    notes: tuple[ParseWarning, ...] = ()


def open_source(path: Path, options: ReadOptions) -> OpenedSource:
    """Decompress and parse the file, or the directory of Parquet files, at `path`.

    Raises:
        ReadError: The file cannot be opened, is corrupt, is not a table, or exceeds a size limit.
    """
    if path.is_dir():
        return _open_parquet(path)
    with translate_file_errors(path):
        limits.check_file_size(path.stat().st_size)
        data = path.read_bytes()
        if data.startswith(b"\x1f\x8b"):
            data = _unpack_gzip(data)
        return _open_zip(data, options) if _is_zip(data) else open_content(data, options)


@contextmanager
def translate_file_errors(path: Path) -> Iterator[None]:
    """Raise `ReadError`, naming `path`, in place of an I/O or decompression error."""
    try:
        yield
    except (EOFError, gzip.BadGzipFile, zipfile.BadZipFile, zlib.error) as error:
        raise ReadError(
            f"{path.name} is damaged or was cut short. Download or export it again."
        ) from error
    except OSError as error:
        raise ReadError(f"{path.name} cannot be opened: {error.strerror}.") from error


def is_delimited(prefix: bytes) -> bool:
    """Return whether `prefix` starts delimited text with single-byte line ends, unlike UTF-16."""
    is_json = re.match(_JSON_START_PATTERN, prefix.removeprefix(b"\xef\xbb\xbf"))
    return not (is_json or b"\0" in prefix[:4096] or prefix.startswith(b"PAR1"))


def _is_zip(data: bytes) -> bool:
    return data.startswith((b"PK\x03\x04", b"PK\x05\x06"))


def iterate_gzip_blocks(compressed_file: IO[bytes]) -> Iterator[bytes]:
    """Yield the decompressed content of the gzip `compressed_file` in blocks of 4 MiB.

    Raises:
        ReadError: The compression ratio so far indicates a decompression bomb.
    """
    with gzip.GzipFile(fileobj=compressed_file) as stream:
        while block := stream.read(2**22):
            limits.check_compression_ratio(stream.tell(), compressed_file.tell())
            yield block


def _unpack_gzip(data: bytes) -> bytes:
    # The size field of a gzip file wraps at 4 GB, so count the bytes while decompressing.
    buffer = io.BytesIO()
    for block in iterate_gzip_blocks(io.BytesIO(data)):
        buffer.write(block)
        limits.check_unpacked_size(buffer.tell())
    return buffer.getvalue()


def _open_zip(data: bytes, options: ReadOptions, is_nested: bool = False) -> OpenedSource:
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        unpacked_bytes = sum(member.file_size for member in archive.infolist())
        limits.check_unpacked_size(unpacked_bytes)
        limits.check_compression_ratio(unpacked_bytes, len(data))
        if {"[Content_Types].xml", "META-INF/manifest.xml"} & set(archive.namelist()):
            return _open_workbook(data, options)
        names = [
            member.filename
            for member in sorted(archive.infolist(), key=lambda member: -member.file_size)
            if not member.is_dir() and not PurePosixPath(member.filename).name.startswith(".")
        ]
        names = [name for name in names if _TABLE_SUFFIXES.search(name)] or names
        if is_nested or not names:
            raise ReadError(f"The zip holds no table. {_EXPORT_REMEDY}")
        requested_name = find_sheet_name(options.sheet, names)
        name = requested_name or names[0]
        try:
            data = read_member(archive, name)
        except RuntimeError as error:
            raise ReadError(
                "The zip has a password or an unusual compression. Unpack it first."
            ) from error
    member_options = replace(options, sheet=None) if requested_name else options
    source = (
        _open_zip(data, member_options, is_nested=True)
        if _is_zip(data)
        else open_content(data, member_options)
    )
    other_names = [other_name for other_name in names if other_name != name]
    if options.sheet and not requested_name and not source.sheets:
        raise ReadError(f"The zip has no file '{options.sheet}'. It holds {format_list(names)}.")
    if other_names and not requested_name:
        note = ParseWarning(
            f"Read {name}, the largest file in the zip. It also holds {format_list(other_names)}."
        )
        source = replace(source, notes=(note, *source.notes))
    return replace(source, sheets=(*(source.sheets or [name]), *other_names))


def _open_workbook(data: bytes, options: ReadOptions) -> OpenedSource:
    return OpenedSource(*read_sheet(data, options.sheet))


def open_content(data: bytes, options: ReadOptions) -> OpenedSource:
    """Parse `data` as an xls workbook, Parquet, JSON or delimited text.

    Raises:
        ReadError: `data` is empty, has another format, or cannot be decoded or parsed.
    """
    if data.startswith(b"\xd0\xcf\x11\xe0"):
        return _open_workbook(data, options)
    if data.startswith(b"PAR1"):
        return _open_parquet(data)
    for signature, description in _UNSUPPORTED_FORMATS.items():
        if re.match(signature, data):
            raise ReadError(f"This file is {description}, not a table. {_EXPORT_REMEDY}")
    text, notes = _to_utf8(data, options.encoding)
    if not re.search(rb"\S", text):
        raise ReadError("The file is empty. Export it again.")
    if re.match(_JSON_START_PATTERN, text):
        return OpenedSource(read_json(text), notes=notes)
    return OpenedSource(split_delimited_text(text, options.separator), notes=notes)


def _to_utf8(data: bytes, encoding: str | None) -> tuple[bytes, tuple[ParseWarning, ...]]:
    # Tables have many symbols that charset-normalizer scores as noise, so disable its threshold.
    candidates = from_bytes(data, cp_isolation=[encoding] if encoding else _ENCODINGS, threshold=99)
    match = min(candidates, key=lambda candidate: candidate.encoding == "cp1252", default=None)
    if match is None or str(match).count("\0", 0, 20) > 4:
        raise ReadError(
            f"This file is not text in {encoding or 'UTF-8 or Windows-1252'}. "
            "Choose its encoding, or save the table as CSV UTF-8."
        )
    if match.encoding == "utf_8":
        return data.removeprefix(b"\xef\xbb\xbf"), ()
    notes = []
    if match.encoding == "cp1252" and not encoding:
        notes = [
            ParseWarning("Read as Windows-1252. If letters look wrong, choose another encoding.")
        ]
    return str(match).removeprefix("\ufeff").encode(), tuple(notes)


def _open_parquet(source: bytes | Path) -> OpenedSource:
    return OpenedSource(read_parquet(source))
