"""Inspect a workbook's bytes for what calamine does not expose or reads inefficiently.

calamine allocates a sheet's whole bounding box, so one distant cell can cost gigabytes.
"""

import io
import re
import shutil
import zipfile

import numpy as np

from scrm_core.arrays import BoolArray, IntArray
from scrm_core.errors import ReadError

MAX_ROW_GAP, MAX_COLUMN_GAP = 100, 20
_MAX_STRAY_CELLS = 10
_MAX_SPARSE_AREA = 5_000_000
_MIN_DENSITY = 0.02
_XLSX_CELL = re.compile(
    rb'<(?:\w+:)?c\s(?:[^>]*?\s)?r="([A-Z]{1,3})(\d{1,7})"[^>]*(?<!/)>(?!</).*?</(?:\w+:)?c>',
    re.DOTALL,
)
_XLSX_DIMENSION = re.compile(rb'dimension ref="\w+:([A-Z]{1,3})(\d{1,7})"')
_EMPTY_ODS_ROWS = re.compile(
    rb'(number-rows-repeated=")\d{4,}(?="[^>]*(?:/>|>(?:\s*<table:table-cell[^>]*/>)*\s*</table:t))'
)
_DATE_SYSTEM_1904 = {
    "xl/workbook.xml": rb"""date1904=["'](1|true)""",
    "xl/workbook.bin": rb"(?s)\x99\x01[\x0c-\x7f][%b]" % re.escape(bytes(range(1, 256, 2))),
    "content.xml": rb'<table:null-date[^>]*"1904-01-01',
}
_XLS_DATE_MODE = re.compile(rb"\x22\x00\x02\x00([\x00\x01])\x00")


def read_member(archive: zipfile.ZipFile, name: str) -> bytes:
    """Decompress the member `name` in blocks, so that its declared size bounds the memory used."""
    content = io.BytesIO()
    with archive.open(name) as member:
        shutil.copyfileobj(member, content)
    return content.getvalue()


def uses_1904_dates(data: bytes) -> bool:
    """Return whether the xlsx, xlsb, xls or ods workbook in `data` counts days from 1904-01-01."""
    if not data.startswith(b"PK"):
        record = _XLS_DATE_MODE.search(data)
        return record is not None and record[1] == b"\x01"
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        return any(
            re.search(pattern, read_member(archive, name))
            for name, pattern in _DATE_SYSTEM_1904.items()
            if name in archive.namelist()
        )


def find_stray_cells(row_indices: IntArray, column_indices: IntArray) -> BoolArray:
    """Return a mask over the filled cells that selects a few isolated ones far past the table."""
    return _find_outliers(row_indices, MAX_ROW_GAP) | _find_outliers(column_indices, MAX_COLUMN_GAP)


def _find_outliers(indices: IntArray, max_gap: int) -> BoolArray:
    distinct_indices, cell_counts = np.unique(indices, return_counts=True)
    gap_ends = np.flatnonzero(np.diff(distinct_indices) > max_gap) + 1
    for start in gap_ends[-_MAX_STRAY_CELLS:].tolist():
        has_few_outliers = len(distinct_indices) - start <= min(
            _MAX_STRAY_CELLS, cell_counts[:start].sum() // 2
        )
        if has_few_outliers and cell_counts[start:].max() == 1:
            return np.asarray(indices >= distinct_indices[start])
    return np.zeros(len(indices), bool)


def shrink_sheets(data: bytes) -> tuple[bytes, list[str]]:
    """Return the workbook with smaller bounding boxes, and the references of the removed cells.

    Distant stray cells are removed from an xlsx, and long runs of empty rows are shortened in an
    ods.

    Raises:
        ReadError: An xlsx sheet is still very large and nearly empty.
    """
    if not data.startswith(b"PK"):
        return data, []
    replacements, removed_references = {}, []
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        for name in archive.namelist():
            # Reading every member also verifies its declared size, which calamine does not.
            original_content = content = read_member(archive, name)
            if name == "content.xml":
                content = _EMPTY_ODS_ROWS.sub(rb"\g<1>%d" % (MAX_ROW_GAP + 1), content)
            elif re.fullmatch(r"xl/worksheets/[^/]+\.xml", name, re.IGNORECASE):
                content, references = _remove_stray_cells(content)
                removed_references += references
            if content != original_content:
                replacements[name] = content
        if not replacements:
            return data, []
        output = io.BytesIO()
        with zipfile.ZipFile(output, "w") as output_archive:
            for name in archive.namelist():
                output_archive.writestr(name, replacements.get(name) or read_member(archive, name))
    return output.getvalue(), removed_references


def _remove_stray_cells(xml: bytes) -> tuple[bytes, list[str]]:
    # A large sheet is scanned only if its declared cell count is at least its size in bytes.
    dimension = _XLSX_DIMENSION.search(xml, 0, 2**12)
    if dimension and 2**20 < len(xml) > _parse_column_letters(dimension[1]) * int(dimension[2]):
        return xml, []
    references = _XLSX_CELL.findall(xml)
    if not references:
        return xml, []
    number_by_letters = {
        letters: _parse_column_letters(letters) for letters, _ in dict(references).items()
    }
    row_numbers = np.array([int(row) for _, row in references])
    column_numbers = np.array([number_by_letters[letters] for letters, _ in references])
    is_stray = find_stray_cells(row_numbers, column_numbers)
    area = int(np.ptp(row_numbers[~is_stray]) + 1) * int(np.ptp(column_numbers[~is_stray]) + 1)
    if area > _MAX_SPARSE_AREA and len(references) < _MIN_DENSITY * area:
        raise ReadError(
            f"A sheet has {len(references):,} filled cells spread over {row_numbers.max():,} "
            f"rows and {column_numbers.max():,} columns. Delete the cells outside the table, "
            "or save it as CSV."
        )
    stray_references = [references[index] for index in np.flatnonzero(is_stray)]
    if stray_references:
        xml = _XLSX_CELL.sub(
            lambda cell: b"" if cell.groups() in stray_references else cell[0], xml
        )
    return xml, [b"".join(reference).decode() for reference in stray_references]


def _parse_column_letters(letters: bytes) -> int:
    return sum((letter - 64) * 26**power for power, letter in enumerate(reversed(letters)))
