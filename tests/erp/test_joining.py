from dataclasses import replace
from datetime import date

import pandas as pd
import pytest

from scrm_core.erp.cell_values import to_labels
from scrm_core.erp.keys import KeyIndex
from scrm_core.errors import ReadError
from tests.erp.text_sources import TODAY, get_issues, get_values, make_source, read_sources

ITEMS = make_source(
    "items",
    """
    Item,Plant,Supplier,Unit cost,Safety stock,Daily forecast,Backorders
    00123,1000,Alder,2,40,8,
    AB-1,1000,Birch,3,,,
    NEW,1000,Birch,5,,,6
    """,
)
STOCK = make_source(
    "stock",
    """
    Item,Warehouse,On hand,Reserved
    123.0,North,10,25
    123.0,South,20,0
    ab-1,North,5,0
    EXTRA,South,9,0
    """,
)
SALES = make_source(
    "sales",
    """
    Item,Warehouse,Date,Qty sold
    123,north,2026-12-30,30
    123,South,2026-12-31,10
    123,,2027-01-02,4
    123,North,2027-02-01,20
    123,North,2027-03-01,20
    [AB-1] Bracket,South,2027-01-02,7
    AB-1,East,2027-01-02,1
    FREIGHT,North,2027-01-02,3
    ,North,2027-01-02,2
    """,
)
ORDERS = make_source(
    "orders",
    """
    PO,Item,Plant,Order qty,Received qty,Promised date
    1,0123,1000,50,0,2027-01-20
    """,
)


@pytest.fixture(scope="module")
def dataset():
    return read_sources(ITEMS, STOCK, SALES, ORDERS)


def test_tables_join_by_item_and_location(dataset):
    assert get_values(dataset, "on_hand", "on_order", "backorders", "unit_cost") == {
        "00123@North": (10, 50, 0, 2),
        "00123@South": (20, 0, 0, 2),
        "AB-1@East": (None, 0, 0, 3),
        "AB-1@North": (5, 0, 0, 3),
        "AB-1@South": (0, 0, 0, 3),
        "EXTRA@South": (9, 0, 0, None),
        "NEW": (0, 0, 6, 5),
    }
    assert dataset.sales.groupby("position")["quantity"].sum().to_dict() == {
        0: 34,
        1: 10,
        2: 1,
        4: 7,
    }


def test_rows_that_do_not_join_are_logged(dataset):
    assert get_issues(dataset, "unknown_item") == [("FREIGHT", 3)]
    assert get_issues(dataset, "no_item", "row", "quantity") == [(9, 2)]
    assert get_issues(dataset, "not_in_items") == [("EXTRA", 9)]
    assert get_issues(dataset, "assigned_location", "quantity", "value") == [(4, 8), (50, 100)]
    assert get_issues(dataset, "no_demand") == [("AB-1", 5), ("EXTRA", 9)]


def test_item_targets_and_rates_are_shared_by_demand(dataset):
    values = get_values(dataset, "safety_stock", "forecast")
    assert (values["00123@North"], values["00123@South"]) == ((35, 7), (5, 1))


def test_reserved_units_are_not_firm_demand_too(dataset):
    assert get_values(dataset, "reserved")["00123@North"] == 25
    assert dataset.firm_demand.to_numpy().tolist() == [[0, pd.Timestamp("2027-03-01"), 15]]
    assert get_issues(dataset, "reserved_demand", "quantity") == [(5,), (20,)]


def test_order_of_files_rows_and_columns_changes_nothing(dataset):
    sources = [
        replace(s, content=s.content.iloc[::-1, ::-1]) for s in (ORDERS, SALES, STOCK, ITEMS)
    ]
    reversed_dataset = read_sources(*sources)
    for name in ("positions", "sales", "firm_demand", "purchase_orders", "stock_history"):
        pd.testing.assert_frame_equal(getattr(reversed_dataset, name), getattr(dataset, name))


def test_locations_are_pooled_where_the_sales_have_none():
    dataset = read_sources(
        "Item,Warehouse,On hand,Safety stock,On order\nA,North,10,1,5\nA,South,20,2,0\nB,North,0,,",
        make_source("sales", "Item,Date,Qty sold\nA,2027-01-02,4\nC,2027-01-02,4"),
        make_source("orders", "PO,Item,Order qty,PO status\n1,A,99,Closed"),
    )
    assert get_values(dataset, "on_hand", "safety_stock", "on_order") == {
        "A": (30, 3, 5),
        "B": (0, None, 0),
        "C": (None, None, 0),
    }
    assert get_issues(dataset, "pooled_locations") == [("A", 10), ("A", 20), ("B", 0)]
    assert get_issues(dataset, "undated_order") == [("A", 5)]


def test_order_lines_replace_the_on_order_figure():
    stock = """
        Item,Stock status,On hand,On order,Daily demand
        123,Released,1,80,1
        123,In transit,4,80,1
        B,Released,1,7,1
    """
    dataset = read_sources(stock, ORDERS)
    assert get_values(dataset, "on_order") == {"0123": 50 + 4, "B": 7}
    assert get_issues(dataset, "on_order_mismatch") == [("0123", 30)]


def test_stock_files_take_the_location_in_their_name():
    dataset = read_sources(
        make_source("stock_north.csv", "Item,On hand\n123,5"),
        make_source("South stock.csv", "Item,On hand\n123,8"),
        replace(SALES, content=SALES.content.head(2)),
    )
    assert get_values(dataset, "on_hand") == {"123@South": 8, "123@north": 5}
    assert get_issues(dataset, "location_from_name", "location") == [("South",), ("north",)]


def test_stock_with_other_ids_is_refused():
    with pytest.raises(ReadError, match="the stock has 4006381"):
        read_sources(ITEMS, "Item,On hand\n4006381,5", SALES)


def test_key_index_does_not_guess_between_padded_ids():
    index = KeyIndex()
    index.encode(to_labels(pd.Series(["0123", "00123", "7", "1.10"])), is_master=True)
    codes = index.encode(to_labels(pd.Series(["123", "0123", '="007"', "'7", "1.1", None])))
    assert index.decode(codes).tolist() == ["123", "0123", "007", "007", "1.1", ""]


@pytest.mark.parametrize(
    ("last_sale", "as_of", "expected"),
    [
        ("2026-10-06", None, TODAY),
        ("2026-10-05", None, date(2026, 10, 6)),
        ("2026-10-05", date(2026, 12, 1), date(2026, 12, 1)),
    ],
)
def test_as_of_is_inferred_after_90_days_without_activity(last_sale, as_of, expected):
    sales = make_source("sales", f"Item,Date,Qty sold\nA,2026-10-01,1\nA,{last_sale},1")
    dataset = read_sources("Item,On hand\nA,1", sales, as_of=as_of)
    assert (dataset.as_of, dataset.is_as_of_inferred) == (expected, expected.month == 10)


def test_header_only_file_is_skipped(tmp_path):
    (path := tmp_path / "orders.csv").write_text("PO,Item,Order qty\n")
    dataset = read_sources("Item,On hand,Daily demand\nA,1,1", path)
    assert get_issues(dataset, "skipped_source", "detail")[0][0].startswith("orders.csv: ")
    with pytest.raises(ReadError, match=r"orders\.csv: .*no rows.*A plan needs stock"):
        read_sources(path)
