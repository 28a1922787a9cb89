import pytest

from scrm_core.errors import QuestionError, ReadError
from tests.erp.text_sources import get_issues, get_values, make_source, read_sources

ITEMS = make_source("items", "Item,Status,Supplier,Unit cost\nA,Active,Alder,2\nB,Inactive,Birch,3")
PRICES = make_source("prices", "Item,Selling price\nA,5\nB,5")
STOCK = make_source(
    "stock",
    """
    Item,Warehouse,Lot,On hand
    A,North,L1,10
    A,South,L2,20
    B,North,L3,30
    X,North,L4,1
    """,
)
SALES = make_source(
    "sales",
    """
    Item,Site,Customer,Date,Qty sold
    A,North,Shop,2027-01-01,1
    A,South,Shop,2027-01-02,2
    B,North,Intercompany,2027-01-03,4
    """,
)
ORDERS = make_source(
    "orders",
    """
    PO,Item,Plant,Supplier,Order qty,Status
    1,A,North,Cedar,100,Open
    2,B,North,Birch,200,Open
    """,
)
SOURCES = (ITEMS, PRICES, STOCK, SALES, ORDERS)
ITEM_A = {"A@North": (10, 100), "A@South": (20, 0)}
NORTH = {"A@North": (10, 100), "B@North": (30, 200), "X@North": (1, 0)}


@pytest.mark.parametrize(
    ("condition", "expected", "sold_quantity"),
    [
        ("Supplier = Alder", ITEM_A, 3),
        ("Status != Inactive", ITEM_A | {"X@North": (1, 0)}, 3),
        ("Warehouse = North", NORTH, 5),
        ("sales:Site != South", NORTH, 5),
        ("Customer != Intercompany", ITEM_A | NORTH, 3),
        ("Lot != L3", ITEM_A | NORTH | {"B@North": (0, 200)}, 7),
    ],
)
def test_filter_carries_to_the_other_tables(condition, expected, sold_quantity):
    dataset = read_sources(*SOURCES, where=(condition,))
    assert get_values(dataset, "on_hand", "on_order") == expected
    assert dataset.sales["quantity"].sum() == sold_quantity


def test_filtered_rows_are_logged_with_their_value():
    dataset = read_sources(*SOURCES, where=("Status = Active",))
    assert get_values(dataset, "on_hand", "on_order") == ITEM_A
    assert get_issues(dataset, "filtered_out", "source", "item", "quantity", "value") == [
        ("items", "B", None, None),
        ("orders", "B", 200, 600),
        ("prices", "B", None, None),
        ("sales", "B", 4, 12),
        ("stock", "B", 30, 90),
        ("stock", "X", 1, None),
    ]


def test_location_filter_reports_a_source_with_no_location():
    sales = make_source("sales", "Item,Date,Qty sold\nA,2027-01-01,1")
    dataset = read_sources(STOCK, sales, where=("Warehouse = South",))
    assert get_issues(dataset, "unfiltered_source", "source") == [("sales",)]


@pytest.mark.parametrize(
    ("condition", "error", "message"),
    [
        ("Warehouse = Nort", QuestionError, "Warehouse never holds"),
        ("Colour = Red", QuestionError, "Colour"),
        ("purchase_orders:Item = A", QuestionError, "no purchase_orders table"),
        ("On hand > 500", ReadError, "is left to plan"),
        ("Date > 2030-01-01", ReadError, "No demand is left"),
    ],
)
def test_unusable_filter_is_refused(condition, error, message):
    with pytest.raises(error, match=message):
        read_sources(STOCK, SALES, where=(condition,))


def test_filter_judges_an_item_by_its_latest_snapshot():
    snapshots = """
        Date,Item,Status,On hand,Daily demand
        2026-12-28,A,Active,1,1
        2026-12-28,B,New,2,1
        2027-01-04,A,Inactive,3,1
        2027-01-04,B,Active,4,1
    """
    dataset = read_sources(snapshots, where=("Status = Active",))
    assert get_values(dataset, "on_hand") == {"B": 4}
    assert dataset.stock_history["on_hand"].tolist() == [2, 4]


def test_stored_filter_uses_the_refreshed_rows():
    header = "Item,Status,On hand,Daily demand\n"
    dataset = read_sources(
        make_source("old", header + "A,Active,1,1\nB,Inactive,2,1"),
        make_source("new", header + "A,Active,3,1\nB,Active,4,1", batch=1),
        where=("Status != Inactive",),
    )
    assert get_values(dataset, "on_hand") == {"A": 3, "B": 4}
