import pandas as pd
import pytest

from scrm_core.tables import chunks
from scrm_core.tables.reading import read_cells, read_table
from scrm_core.tables.table import ReadOptions

DATA_LINES = [f"A{index},{index + 2},100,30,400,14" for index in range(4)]
COLUMN_NAMES = ["SKU", "Stock Qty", "Stock Value", "Sales Qty", "Sales Value", "Lead time"]
HEADER = ",".join(COLUMN_NAMES)


@pytest.mark.parametrize(
    "header_lines",
    [
        ["SKU,Stock,,Sales,,Lead time", ",Qty,Value,Qty,Value,"],
        [",Stock,,Sales,,", "SKU,Qty,Value,Qty,Value,Lead time"],
        ["SKU,Stock,Stock,Sales,Sales,Lead time", "SKU,Qty,Value,Qty,Value,Lead time"],
        [
            "Report,,,,,",
            "SKU,Stock,,Sales,,Lead time",
            ",Qty,Value,Qty,Value,",
            ",pcs,€,pcs,€,days",
        ],
        *([title, HEADER] for title in ("Report,,,,,", ",,Report,,,", "Acme,,,January,,")),
        [HEADER, ",-,-,-,-,-"],
        [HEADER, ",rolls,kroner,rolls,kroner,shifts"],
        ["Plant:,North,,User:,Bo,", HEADER],
        *(
            [HEADER, banner]
            for banner in ("Warehouse North,,,,,", "Figures in EUR", "--," * 5 + "--")
        ),
    ],
)
def test_header_rows_give_same_table_as_single_row(write_csv, header_lines):
    expected = read_table(write_csv(HEADER, *DATA_LINES)).frame
    pd.testing.assert_frame_equal(read_table(write_csv(*header_lines, *DATA_LINES)).frame, expected)


def test_merged_cells_bound_their_groups(write_xlsx):
    rows = [[], ["", "Free", "Blocked", "Lead time"], ["A1", 5, 2, 14], ["A2", 7, 3, 14]]
    table = read_table(write_xlsx(rows, merges={"A1:A2": "SKU", "B1:C1": "Stock"}))
    assert list(table.frame) == ["SKU", "Stock Free", "Stock Blocked", "Lead time"]
    assert table.frame.to_numpy().tolist() == rows[2:]


def test_years_are_joined_to_months(write_csv):
    table = read_table(write_csv("SKU,2025,,2026,,", ",Nov,Dec,Jan,Feb,Mar", *DATA_LINES))
    assert list(table.frame)[1:] == ["2025 Nov", "2025 Dec", "2026 Jan", "2026 Feb", "2026 Mar"]


def test_year_month_names_across_new_year_are_header(write_csv):
    header = "SKU,202511,202512,202601,202602,202603"
    assert list(read_table(write_csv(header, *DATA_LINES)).frame) == header.split(",")


def test_units_row_sets_column_units(write_csv):
    table = read_table(write_csv(HEADER, "text,[pcs],EUR,units/month,%,working days", *DATA_LINES))
    units = [rule.unit for rule in table.rules.values()]
    assert units == ["", "pc", "eur", "units/month", "percent", "working day"]
    assert table.frame.iloc[0].tolist() == ["A0", 2, 100, 30, 400, 14]


@pytest.mark.parametrize("first_line", ["A9,,", "Mint gel,,", "Mint gel,tbd,unknown"])
def test_first_item_without_amounts_is_kept(write_csv, first_line):
    table = read_table(write_csv("Item,Qty,Price", first_line, "Floss,1,2", "Paste,3,4"))
    assert list(table.frame) == ["Item", "Qty", "Price"]
    assert len(table.frame) == 3


def test_streamed_chunks_share_joined_header_and_units(write_csv, monkeypatch):
    monkeypatch.setattr(chunks, "CHUNK_BYTES", 2000)
    header_lines = ["SKU,Stock,,Sales,,Lead time", ",Qty,Value,Qty,Value,", ",pcs,€,pcs,€,days"]
    path = write_csv("Report", "", *header_lines, *DATA_LINES * 100)
    raw_chunks, raw_table = list(chunks.iterate_chunks(path, ReadOptions())), read_cells(path)
    assert len(raw_chunks) > 2
    assert all(
        list(chunk.frame) == COLUMN_NAMES and chunk.units == raw_table.units for chunk in raw_chunks
    )
    assert [row_number for chunk in raw_chunks for row_number in chunk.row_numbers] == list(
        range(6, 406)
    )
