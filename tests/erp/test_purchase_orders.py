from datetime import date

import pandas as pd
import pytest

from scrm_core.erp.loading import read_dataset
from scrm_core.errors import AmbiguousError
from tests.erp.line_exports import get_on_order, list_issues, load_exports, make_source

HEADER = "PO number,Item,Order qty,Promised date,Receipt date,Received qty"


def test_statuses_and_receipts_give_open_quantities():
    dataset = load_exports(f"""
        {HEADER},Status
        P1,A,100,2027-01-20,,0,Open
        P2,B,100,2027-01-20,2026-12-28,40,Partially received
        P3,C,100,2026-12-20,2026-12-20,110,Open
        P4,D,100,2026-12-20,2026-12-20,90,Closed
        P5,E,100,2027-01-20,,0,Cancelled
        P6,F,100,2027-01-20,,,Draft
        P7,G,100,2026-12-20,,,Open
        P8,H,100,2062-01-20,,,Open
        P9,I,-5,2027-01-20,,,Open
        P10,J,100,2027-01-20,,,Z4
        P11,K,100,2027-01-10,2027-01-25,,Open
    """)
    assert get_on_order(dataset) == {"A": 100, "B": 60, "G": 100, "H": 100, "J": 100, "K": 100}
    expected = {
        "overdue_order": [("G", 100)],
        "cancelled_line": [("E", 100)],
        "draft_line": [("F", 100)],
        "date_out_of_range": [("H", 100)],
        "return": [("I", -5)],
        "unknown_status": [("J", 100)],
    }
    assert {code: list_issues(dataset, code) for code in expected} == expected
    due_dates = dataset.purchase_orders.set_index("item")["promised_date"]
    assert due_dates["K"] == pd.Timestamp("2027-01-25")


def test_rows_of_receipts_merge_and_schedule_lines_do_not():
    dataset = load_exports(f"""
        {HEADER}
        P1,A,100,2026-12-20,2026-12-28,30
        P1,A,100,2026-12-20,2026-12-20,50
        P2,B,100,2026-12-20,2026-12-20,50
        P2,B,100,2026-12-20,2026-12-20,50
        P3,C,100,2026-12-20,2026-12-20,60
        P3,C,,,2026-12-27,25
        P4,D,100,2026-12-20,2026-12-20,100
        P4,D,100,2026-12-20,2026-12-21,-100
        P5,E,100,2026-12-20,2026-12-20,60
        P5,E,100,2026-12-20,2026-12-27,90
        P6,F,100,2026-12-20,2026-12-20,100
        P6,F,100,2027-01-20,,0
        P6,F,100,2027-02-20,,0
        P7,G,100,2026-12-20,2026-12-20,100
        P7,G,100,2026-12-20,,0
    """)
    assert get_on_order(dataset) == {"A": 20, "C": 15, "D": 100, "E": 10, "F": 200, "G": 100}
    first_line = dataset.purchase_orders.iloc[0]
    assert (first_line["received_quantity"], first_line["receipt_date"].day) == (80, 28)


def test_receipts_with_no_order_id_merge_by_order_date():
    dataset = load_exports("""
        Supplier,PO date,Item,Order qty,Receipt date,Received qty
        Acme,2026-12-01,A,100,2026-12-20,30
        Acme,2026-12-01,A,100,2026-12-27,50
    """)
    assert get_on_order(dataset) == {"A": 20}


def test_repeated_order_row_is_counted_once():
    row = "\nP1,A,100,2027-01-20,,0"
    dataset = load_exports(HEADER + row + row)
    assert get_on_order(dataset) == {"A": 100}
    assert list_issues(dataset, "duplicate_line") == [("A", 100)]


def test_closed_line_of_an_open_order_is_not_on_order():
    dataset = load_exports("""
        PO number,Item,Order qty,Promised date,PO status,Status
        P1,A,10,2027-01-20,Open,Closed
        P1,B,10,2027-01-20,Open,Open
    """)
    assert get_on_order(dataset) == {"B": 10}


def test_approval_status_leaves_the_state_to_the_receipt_date():
    dataset = load_exports("""
        PO number,Item,Order qty,Promised date,Receipt date,Status
        P1,A,10,2026-11-20,2026-11-21,Approved
        P2,B,10,2027-01-20,,Approved
    """)
    assert get_on_order(dataset) == {"B": 10}


def test_short_deliveries_are_final_only_for_a_supplier_that_never_completes_them():
    old_rows = "".join(f"P{n},A,100,2026-0{n}-01,2026-0{n}-01,80,Delta\n" for n in (1, 2, 3))
    dataset = load_exports(
        f"{HEADER},Supplier\n{old_rows}"
        "P4,B,100,2026-12-28,2026-12-28,80,Delta\n"
        "P5,C,100,2026-12-28,2026-12-28,80,Acme\n"
        "P6,D,100,2026-12-28,2026-12-28,100,Acme"
    )
    assert get_on_order(dataset) == {"C": 20}
    assert list_issues(dataset, "closed_short") == [("A", 20)] * 3 + [("B", 20)]


def test_list_with_no_complete_line_keeps_old_remainders_open():
    dataset = load_exports(f"{HEADER}\nP1,A,100,2026-08-01,2026-08-01,80\nP2,B,5,2027-02-01,,0")
    assert get_on_order(dataset) == {"A": 20, "B": 5}


def test_old_lines_with_no_receipt_columns_need_an_answer():
    rows = "".join(f"\nP{n},A,10,2026-0{n}-01" for n in (1, 2, 3)) + "\nP4,A,7,2027-02-01"
    orders = "PO number,Item,Order qty,Promised date" + rows
    with pytest.raises(AmbiguousError, match="3 of them"):
        load_exports(orders)
    assert get_on_order(load_exports(orders, past_orders="received")) == {"A": 7}
    assert get_on_order(load_exports(make_source(orders, name="open_orders.csv"))) == {"A": 37}


def test_order_beside_lots_is_counted_once():
    stock = """
        Item,Lot,On hand,Daily demand,PO,On order
        A,L1,5,1,P1,30
        A,L2,6,1,P1,30
    """
    assert get_on_order(load_exports(stock=stock)) == {"A": 30}


def test_open_list_and_history_share_lines_but_not_schedule_lines():
    history = f"{HEADER}\nP1,A,100,2026-12-20,2026-12-20,100\nP2,B,50,2027-01-20,,0"
    open_list = "PO number,Item,Open qty,Promised date\nP1,A,100,2027-01-20\nP2,B,50,2027-01-20"
    assert get_on_order(load_exports(history, open_list)) == {"A": 100, "B": 50}


OLD_ORDERS = """
    PO number,PO date,Item,Warehouse,Order qty,Promised date,Received qty
    P1,2026-11-01,A,North,10,2026-12-01,10
    P2,2026-12-01,B,North,20,2027-01-02,0
    P3,2026-12-02,C,North,30,2027-02-01,0
    P4,2026-12-03,D,North,40,2027-02-01,0
    P5,2026-12-03,E,South,50,2027-02-01,0
"""


@pytest.mark.parametrize(
    ("row", "expected"),
    [
        ("P4,2026-12-03,D,North,45,2027-02-09,0", {"D": 45, "E": 50}),
        ("P6,2027-01-02,F,North,60,2027-02-01,0", {"C": 30, "D": 40, "E": 50, "F": 60}),
    ],
    ids=["open_list", "increment"],
)
def test_refresh_closes_only_the_lines_that_it_would_list(row, expected):
    header = OLD_ORDERS.split("\n")[1]
    dataset = load_exports(OLD_ORDERS, make_source(f"{header}\n{row}", batch=1))
    assert get_on_order(dataset) == expected
    assert "P1" in set(dataset.purchase_orders["order_id"])


def test_erp_example_has_257_open_lines(real_data_directory):
    paths = sorted((real_data_directory / "erp_example").iterdir())
    orders = read_dataset(paths, as_of=date(2027, 1, 6)).purchase_orders
    assert orders["status"].value_counts().to_dict() == {"closed": 2512, "open": 257}
