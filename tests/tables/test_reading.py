import gzip
import zipfile

import numpy as np
import pandas as pd
import pytest
import xlwt
from hypothesis import given
from hypothesis import strategies as st
from pydantic import TypeAdapter

from scrm_core.errors import AmbiguousError, ReadError
from scrm_core.tables import limits
from scrm_core.tables.reading import read_cells, read_table
from scrm_core.tables.table import ColumnRule, ReadOptions

CLEAN_CSV = "sku,vendor,qty,late\n007,Müller,12.5,Yes\n008,Acme,-3,No\n009,Acme,40,No\n"
EXPECTED_ROWS = [
    ["007", "Müller", 12.5, "Yes"],
    ["008", "Acme", -3, "No"],
    ["009", "Acme", 40, "No"],
]


@pytest.fixture
def write_file(tmp_path):
    def write_content(content):
        path = tmp_path / "stock.csv"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return write_content


def make_column_csv(name, cells):
    return f"site;{name}\n" + "".join(f"A;{cell}\n" for cell in cells)


def get_values(table, name):
    return [None if pd.isna(value) else value for value in table.frame[name]]


@pytest.mark.parametrize(
    "content",
    [
        *(CLEAN_CSV.replace(",", separator) for separator in (";", "\t", "|", ", ", " ")),
        *(CLEAN_CSV.encode(encoding) for encoding in ("utf-8-sig", "utf-16", "cp1252")),
        CLEAN_CSV.replace("\n", "\r"),
        CLEAN_CSV.replace(",", ";").replace(".", ","),
        CLEAN_CSV.replace("\n", ",\n\n"),
        CLEAN_CSV.replace("009,Acme", "sku,vendor,qty,late\n009,Acme"),
        CLEAN_CSV.replace("late\n", "late\n,,kg,\n"),
        CLEAN_CSV.split("\n", 1)[1],
        f"Stock report\nExported:,2024-01-31\n\n{CLEAN_CSV}Total,,49.5,\n(3 rows)\n",
        gzip.compress(CLEAN_CSV.encode(), mtime=0),
    ],
)
def test_read_table_is_invariant_to_separator_encoding_and_layout(write_file, content):
    assert read_table(write_file(content)).frame.to_numpy().tolist() == EXPECTED_ROWS


@pytest.mark.parametrize("suffix", ["xlsx", "ods", "parquet", "jsonl"])
def test_read_table_reads_other_formats_plain_and_zipped(tmp_path, suffix):
    frame, path = pd.DataFrame(EXPECTED_ROWS, columns=list("abcd")), tmp_path / f"stock.{suffix}"
    if suffix == "jsonl":
        frame.to_json(path, orient="records", lines=True)
    else:
        (frame.to_parquet if suffix == "parquet" else frame.to_excel)(path)
    with zipfile.ZipFile(tmp_path / "stock.zip", "w") as archive:
        archive.write(path, path.name)
    for source in (path, tmp_path / "stock.zip"):
        assert read_table(source).frame.to_numpy().tolist() == EXPECTED_ROWS


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["$1,234.50", "($5.00)", "7-"], [1234.5, -5, -7]),
        (["1.234,5 €", "1 000", "−2"], [1234.5, 1000, -2]),
        (["12.3%", "?", "N/A"], [0.123, None, None]),
        (["1", "2", "3", "ask Bo"], [1, 2, 3, None]),
        (["0.5", "0.9", "-99"], [0.5, 0.9, None]),
        (["-80", "-99", "-99", "300"], [-80, -99, -99, 300]),
        (["1234567890123456789", "1234567890123456788"],) * 2,
        (["NA", "EU", "eu. ", "EU"], ["NA", "EU", "EU", "EU"]),
        (["x", "", ""], ["x", "(blank)", "(blank)"]),
        (["Yes", "no", ""], ["Yes", "no", None]),
        (["31/01/24", "1 Feb 2024", "45324"], list(pd.date_range("2024-01-31", periods=3))),
    ],
)
def test_read_table_parses_formatted_cells(write_file, cells, expected):
    assert get_values(read_table(write_file(make_column_csv("c", cells))), "c") == expected


@pytest.mark.parametrize(
    ("cell", "option", "choice", "expected"),
    [
        ("1.234", "decimal", "comma", 1234),
        ("01/02/2024", "dates", "day-first", pd.Timestamp("2024-02-01")),
    ],
)
def test_read_option_resolves_ambiguous_value(write_file, cell, option, choice, expected):
    path = write_file(make_column_csv("c", [cell]))
    with pytest.raises(AmbiguousError, match=cell) as error_info:
        read_table(path)
    assert error_info.value.option == option
    assert get_values(read_table(path, ReadOptions(**{option: choice})), "c") == [expected]
    assert get_values(read_table(path, rules={}), "c") == [cell]


def test_read_table_keeps_long_float_ids_and_single_quantity():
    table = read_table(pd.DataFrame({"id": [1e10, 2e12], "qty": [1, np.nan]}))
    assert get_values(table, "id") == ["10000000000", "2000000000000"]
    assert get_values(table, "qty") == [1, None]


def test_empty_missing_option_keeps_sentinel(write_file):
    table = read_table(
        write_file(make_column_csv("c", [0.5, 0.9, -99])), ReadOptions(missing={"c": ()})
    )
    assert get_values(table, "c") == [0.5, 0.9, -99]


def test_read_table_applies_stored_rules(write_file):
    first_csv = "zip,perf,late,due\n007,0.5,Yes,31/01/2024\n007,-99,No,01/02/2024\n"
    rules_adapter = TypeAdapter(dict[str, ColumnRule])
    rules = rules_adapter.validate_json(
        rules_adapter.dump_json(read_table(write_file(first_csv)).rules)
    )
    path = write_file("DUE,Late ,PERF,Zip\n03/04/2024,TRUE,-99,7.0\n")
    table = read_table(path, rules=rules)
    actual = [get_values(table, name)[0] for name in rules]
    assert actual == ["007", None, "Yes", pd.Timestamp("2024-04-03")]
    assert read_cells(path).frame.iloc[0].tolist() == ["03/04/2024", "TRUE", "-99", "7.0"]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "empty"),
        ("sku,qty\n", "no rows"),
        (b"%PDF-1.7", "PDF"),
        (b"\x89PNG\r\n", "image"),
        (gzip.compress(CLEAN_CSV.encode(), mtime=0)[:-12], "cut short"),
        (CLEAN_CSV.replace("-3", "-3,5"), "too many"),
        (CLEAN_CSV.replace("-3,", ""), "too few"),
        (CLEAN_CSV.replace("Yes", '"Yes'), "quote"),
    ],
)
def test_read_table_rejects_invalid_input_with_cause(write_file, content, cause):
    with pytest.raises(ReadError, match=cause):
        read_table(write_file(content))


@pytest.mark.parametrize("limit", ["MAX_FILE_BYTES", "MAX_UNPACKED_BYTES", "MAX_COLUMNS"])
def test_read_table_rejects_file_over_limit(write_file, monkeypatch, limit):
    monkeypatch.setattr(limits, limit, 3)
    with pytest.raises(ReadError, match="the most that SCRM reads"):
        read_table(write_file(gzip.compress(CLEAN_CSV.encode())))


def test_backorder_numbers_match_pandas_except_sentinel(real_data_directory):
    path = real_data_directory / "backorder_test.csv.gz"
    expected = pd.read_csv(path, nrows=121_038).select_dtypes("number").drop(columns="sku")
    expected = expected.replace({name: {-99: np.nan} for name in expected.filter(like="perf")})
    np.testing.assert_allclose(read_table(path).frame[expected.columns], expected)


def test_mixed_day_orders_raise_until_option_is_set(real_data_directory):
    path = real_data_directory / "walmart_mixed_dates.csv"
    with pytest.raises(AmbiguousError, match="mix"):
        read_table(path)
    dates = read_table(path, ReadOptions(dates="day-first")).frame["Date"]
    assert set(dates) == set(pd.date_range("2010-02-05", "2012-10-26", freq="7D"))


def test_real_files_match_reference_counts(real_data_directory):
    orders = read_table(real_data_directory / "orders_and_stock.xlsx")
    assert orders.frame["Order Date"].dt.year.between(2019, 2020).sum() == 33_919
    assert len(read_table(real_data_directory / "rasff_alerts.xlsx").frame) == 902
    deliveries = read_table(real_data_directory / "scms_deliveries.csv").frame
    assert (
        deliveries["Delivered to Client Date"] > deliveries["Scheduled Delivery Date"]
    ).sum() == 1186


def test_xls_defaults_to_largest_sheet_and_accepts_sheet_option(tmp_path):
    workbook = xlwt.Workbook()
    workbook.add_sheet("Read me").write(0, 0, "Exported on Monday")
    for name, rows in (
        ("Stock", [list("abcd"), *EXPECTED_ROWS]),
        ("Prices", [["a", "p"], ["007", 2]]),
    ):
        sheet = workbook.add_sheet(name)
        for (row_index, column_index), cell in np.ndenumerate(np.array(rows, dtype=object)):
            sheet.write(row_index, column_index, cell)
    workbook.save(str(tmp_path / "stock.xls"))
    table = read_table(tmp_path / "stock.xls")
    assert table.frame.to_numpy().tolist() == EXPECTED_ROWS
    assert table.sheets[0] == "Stock"
    assert get_values(read_table(tmp_path / "stock.xls", ReadOptions(sheet="prices")), "p") == [2]


@pytest.mark.parametrize(("short_rows", "expected_row_count"), [("pad", 3), ("skip", 2)])
def test_short_rows_option_pads_or_skips(write_file, short_rows, expected_row_count):
    table = read_table(
        write_file(CLEAN_CSV.replace(",-3,No", "")), ReadOptions(short_rows=short_rows)
    )
    assert len(table.frame) == expected_row_count


@given(
    st.lists(st.integers(-(10**10), 10**10), min_size=1, max_size=8),
    st.sampled_from([",.", ".,", " ,", "'."]),
)
def test_amounts_round_trip_with_any_thousands_and_decimal_mark(tmp_path_factory, cents, marks):
    cents = [*cents, 123_456_789]
    cells = [f"{amount / 100:,.2f}".translate(str.maketrans(",.", marks)) for amount in cents]
    path = tmp_path_factory.mktemp("amounts") / "amounts.csv"
    path.write_text(make_column_csv("amount", cells))
    table = read_table(path, ReadOptions(missing={"amount": ()}))
    assert get_values(table, "amount") == pytest.approx([amount / 100 for amount in cents])
