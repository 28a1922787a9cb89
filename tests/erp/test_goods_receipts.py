import pytest

from tests.erp.line_exports import get_on_order, list_issues, load_exports, make_source, sum_demand

ORDERS = """
    PO,Item,Order qty,Due date
    1,A,100,2026-12-20
    1,A,50,2027-01-20
    2,B,30,2026-12-22
    3,C,70,2027-01-25
"""
RECEIPT_ROWS = "1,A,100,2026-12-19\n1,A,20,2027-01-02\n2,B,30,2026-12-23\n9,D,5,2026-12-23"


@pytest.mark.parametrize(
    ("name", "header"),
    [("export", "PO,Item,Qty received,Receipt date"), ("goods receipts", "PO,Item,Qty,Date")],
)
def test_separate_receipts_lower_the_open_quantity_once(name, header):
    receipts = [make_source(f"{header}\n{RECEIPT_ROWS}", name=name, batch=n) for n in (0, 1)]

    dataset = load_exports(ORDERS, *receipts)

    assert get_on_order(dataset) == {"A": 30, "C": 70}
    assert list_issues(dataset, "other_movement") == [("D", 5)]


def test_cancelled_quantity_is_neither_on_order_nor_demand():
    dataset = load_exports(
        "PO,Item,Qty,Qty received,Qty cancelled\n1,A,100,30,50\n2,B,40,0,40\n3,C,9,0,0",
        "Item,Date,Customer,Qty ordered,Qty cancelled\nD,2027-01-02,Shop,10,4",
    )

    assert (get_on_order(dataset), sum_demand(dataset)) == ({"A": 20, "C": 9}, {"D": 6})
    assert list_issues(dataset, "cancelled_line") == [("A", 50), ("B", 40), ("D", 4)]


def test_refresh_with_only_the_header_closes_earlier_orders(tmp_path):
    (path := tmp_path / "orders.csv").write_text("PO,Item,Order qty,Due date\n")

    dataset = load_exports(ORDERS, make_source(path, batch=1))

    assert get_on_order(dataset) == {}
    assert list_issues(dataset, "not_in_refresh") == [("A", 50), ("A", 100), ("B", 30), ("C", 70)]
    # A stored dataset keeps only the sources that have a mapping.
    assert [mapping.row_count for mapping in dataset.mappings if mapping.source_index == 2] == [0]


def test_receipt_later_on_its_due_date_is_not_late():
    orders = load_exports(
        "PO,Item,Qty,Due date,Receipt date\n1,A,5,2026-12-20 08:00,2026-12-20 17:00"
    ).purchase_orders

    assert orders["receipt_date"].equals(orders["promised_date"])
