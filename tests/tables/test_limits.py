import gzip
import os
import subprocess
import sys
import zipfile

import pandas as pd
import pyarrow as pa
import pytest

from scrm_core.errors import ReadError
from scrm_core.tables import chunks, limits, reading
from scrm_core.tables.reading import read_table
from scrm_core.tables.table import ReadOptions

ROWS = [["Item", "Qty", "Price"], ["A1", 5, 20], ["A2", 7, 30]]


def read_streamed(path):
    return list(chunks.iterate_chunks(path, ReadOptions()))


@pytest.mark.parametrize("read_file", [read_table, read_streamed])
@pytest.mark.parametrize("container", ["gzip", "zip", "xlsx"])
def test_decompression_bomb_is_rejected(tmp_path, monkeypatch, container, read_file):
    monkeypatch.setattr(limits, "MIN_RATIO_CHECK_BYTES", 2**18)
    monkeypatch.setattr(chunks, "CHUNK_BYTES", 2**16)
    path, content = tmp_path / "bomb", b"item,qty\n" + b"A,1\n" * 2**20
    if container == "gzip":
        path.write_bytes(gzip.compress(content))
    else:
        with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
            if container == "xlsx":
                archive.writestr("[Content_Types].xml", "")
            archive.writestr("xl/worksheets/sheet1.xml", content)
    with pytest.raises(ReadError, match="200 times its compressed size"):
        read_file(path)


def test_streamed_row_without_line_end_is_rejected(write_csv, monkeypatch):
    monkeypatch.setattr(limits, "MAX_ROW_BYTES", 5000)
    monkeypatch.setattr(chunks, "CHUNK_BYTES", 1000)
    with pytest.raises(ReadError, match="row is longer"):
        read_streamed(write_csv("x" * 50_000))


@pytest.mark.parametrize(
    ("value", "cause"),
    [
        ("9" * 5000, "integer of over"),
        ("[" * 500_000 + "]" * 500_000, "nested too deeply"),
        (r'"\ud800"', "Unicode escape"),
    ],
    ids=["integer", "depth", "surrogate"],
)
def test_unrepresentable_json_names_line_and_cause(write_csv, value, cause):
    with pytest.raises(ReadError, match=f"Line 2 .*{cause}"):
        read_table(write_csv('{"a": 1}', f'{{"a": {value}}}'))


@pytest.mark.parametrize("function_name", ["open_source", "infer_column_type"])
def test_memory_error_becomes_read_error(write_csv, monkeypatch, function_name):
    def exhaust_memory(*_):
        pa.allocate_buffer(2**60)

    monkeypatch.setattr(reading, function_name, exhaust_memory)
    with pytest.raises(ReadError, match="not enough memory"):
        read_table(write_csv("Item,Qty", "A1,5"))


@pytest.mark.parametrize(
    ("file_mb", "expected"),
    [("1.5", "larger than 1.5 MB"), ("lots", "SCRM_FILE_MB must be"), ("-1", "not '-1'")],
)
def test_file_mb_variable_is_parsed_or_reported(file_mb, expected):
    code = "from scrm_core.tables import limits; limits.check_file_size(2 * 2**20)"
    environment = os.environ | {"SCRM_FILE_MB": file_mb}
    result = subprocess.run([sys.executable, "-c", code], env=environment, capture_output=True)
    last_line = result.stderr.decode().splitlines()[-1]
    assert "ReadError" in last_line
    assert expected in last_line


@pytest.mark.parametrize("reference", ["XFD1048576", "A1048576", "XFD2", "XFD1", "F9"])
def test_stray_cell_is_skipped_with_note(write_xlsx, reference):
    table = read_table(write_xlsx(ROWS, cells={reference: "x"}))
    assert [list(table.frame), *table.frame.to_numpy().tolist()] == ROWS
    assert reference in table.notes[0].examples or table.notes[0].examples == ("row 9: x",)


def test_record_below_long_gap_is_kept(write_xlsx):
    table = read_table(write_xlsx(ROWS, cells={"A900": "A3", "B900": 1, "C900": 2}))
    assert table.frame["Item"].tolist() == ["A1", "A2", "A3"]


def test_huge_sparse_sheet_is_rejected_with_its_dimensions(write_xlsx):
    cells = {f"{column}{row}": 1 for column in ("XFC", "XFD") for row in (900_000, 900_001)}
    with pytest.raises(ReadError, match="spread over 900,001 rows"):
        read_table(write_xlsx(ROWS, cells=cells))


def test_stray_cell_in_ods_is_skipped(tmp_path):
    pd.DataFrame(ROWS[1:], columns=ROWS[0]).to_excel(tmp_path / "clean.ods", index=False)
    stray_rows = (
        b'<table:table-row table:number-rows-repeated="1000000"><table:table-cell/>'
        b"</table:table-row><table:table-row>"
        b'<table:table-cell table:number-columns-repeated="999"/>'
        b'<table:table-cell office:value-type="float" office:value="1"/></table:table-row>'
    )
    with (
        zipfile.ZipFile(tmp_path / "clean.ods") as clean_archive,
        zipfile.ZipFile(tmp_path / "stray.ods", "w") as stray_archive,
    ):
        for name in clean_archive.namelist():
            end_tag = b"</table:table>"
            stray_archive.writestr(
                name, clean_archive.read(name).replace(end_tag, stray_rows + end_tag)
            )
    assert read_table(tmp_path / "stray.ods").frame.to_numpy().tolist() == ROWS[1:]
