import sqlite3
import zipfile
from contextlib import closing

import pandas as pd
import pytest

import scrm_core
from scrm_core.erp.loading import read_dataset
from scrm_core.erp.options import DatasetOptions
from scrm_core.erp.sources import Source, open_sources
from scrm_core.errors import ReadError
from tests.erp.line_exports import AS_OF, get_on_order, make_lines, sum_demand

STOCK = pd.DataFrame({"SKU": ["A", "B"], "On hand": [999, 0], "Lead time (weeks)": [2, 1]})
SALES = make_lines("2026-12-01", "2026-12-20", quantity=[999] + [2] * 39).assign(
    Date=lambda lines: pd.to_datetime(lines["Date"])
)
ORDERS = pd.DataFrame(
    {"PO number": [7], "SKU": "B", "Order qty": 2.5, "Promised date": pd.Timestamp("2027-02-01")}
)
TABLES = {"one": STOCK, "two": SALES, "three": ORDERS}


def save_workbook(directory):
    path = directory / "export.xlsx"
    with pd.ExcelWriter(path, engine="xlsxwriter") as writer:
        notes = pd.DataFrame({"Notes": ["Exported on Monday", "Ask purchasing"]})
        for name, frame in ({"Notes": notes, "Old": SALES.assign(Quantity=50)} | TABLES).items():
            frame.to_excel(writer, sheet_name=name, index=False)
        writer.sheets["Old"].hide()
        writer.book.add_worksheet("Empty")
    return path


def save_zip(directory, extra_members=None):
    members = {f"export/{name}.csv": frame.to_csv(index=False) for name, frame in TABLES.items()}
    with zipfile.ZipFile(path := directory / "export.zip", "w") as archive:
        for name, text in (members | {"empty.csv": "SKU,Qty\n"} | (extra_members or {})).items():
            archive.writestr(name, text)
    return path


def save_parquet(directory):
    for name, frame in TABLES.items():
        frame.to_parquet(directory / f"{name}.parquet")
    return sorted(directory.glob("*.parquet"))


def query_database(directory):
    with closing(sqlite3.connect(path := directory / "erp.db")) as connection:
        for name, frame in TABLES.items():
            frame.to_sql(name, connection, index=False)
    return [scrm_core.read_query(f"sqlite:///{path}", f"SELECT * FROM {name}") for name in TABLES]


def list_frames(directory):
    return list(TABLES.values())


@pytest.mark.parametrize(
    "save", [save_workbook, save_zip, save_parquet, query_database, list_frames]
)
def test_dataset_is_independent_of_the_format(save, tmp_path):
    dataset = read_dataset(save(tmp_path), as_of=AS_OF)
    assert dataset.positions[["on_hand", "lead_time_days"]].values.tolist() == [[999, 14], [0, 7]]
    assert sum_demand(dataset) == {"A": 1037, "B": 40}
    assert get_on_order(dataset) == {"B": 2.5}
    assert dataset.purchase_orders["order_id"].tolist() == ["7"]


def test_open_sources_explains_skipped_sheets(tmp_path):
    _, reasons = open_sources([Source(save_workbook(tmp_path))], DatasetOptions())
    assert reasons["export.xlsx: Old"] == "The sheet is hidden."
    assert "is empty" in reasons["export.xlsx: Empty"]


def test_broken_file_in_a_zip_is_an_error(tmp_path):
    path = save_zip(tmp_path, {"more.csv": "SKU,On hand,MOQ\nC,1,2\nD,1,2\nE,1,2,3\nF,1,2\n"})
    with pytest.raises(ReadError, match=r"export\.zip: more\.csv: .*too many"):
        read_dataset(path, as_of=AS_OF)


def test_zero_byte_export_is_refused(tmp_path):
    (tmp_path / "orders.csv").touch()
    with pytest.raises(ReadError, match=r"orders\.csv: The file is empty"):
        read_dataset([STOCK, SALES, tmp_path / "orders.csv"])


def test_placeholder_expiry_date_and_full_width_text_are_read():
    stock = pd.DataFrame(
        {"SKU": ["Ａ", "B"], "On hand": ["１２", "3"], "Expiry date": "9999-12-31"}
    )
    positions = read_dataset([stock, SALES], as_of=AS_OF).positions
    assert positions.set_index("item")["on_hand"].to_dict() == {"Ａ": 12, "B": 3}
