import pytest

from scrm_core.erp.options import DatasetOptions, MissingFactorError
from tests.erp.text_sources import get_issues, get_values, make_source, read_sources

TERMS = ("supplier", "lead_time_days", "unit_cost", "minimum_order")
STOCK = make_source("stock", "Item,On hand,Daily demand\nA,1,1\nB,1,1\nC,1,1\nD,1,1\nE,1,1")


def test_terms_come_from_the_chosen_supplier_only():
    price_list = make_source(
        "prices",
        """
        Item,Supplier,Preferred,Lead time days,Unit cost,MOQ,Status
        A,Alder,,30,2,,Active
        A,Birch,,10,3,2000,Active
        B,Alder,,30,2,50,Active
        B,Birch,Yes,,3,,Active
        C,Alder,,30,2,,Active
        C,Birch,,10,3,5,Active
        D,Alder,,30,2,,Discontinued
        D,Birch,,10,3,,Active
        E,Alder,,30,1.5,500,Active
        E,Alder,,30,2,100,Active
        """,
    )
    orders = make_source(
        "orders",
        """
        PO,Item,Supplier,PO date,Order qty,Unit cost,PO status
        1,C,BIRCH,2026-12-01,5,9,Closed
        2,C,Alder,2026-11-01,5,9,Closed
        3,C,Alder,2026-12-20,5,9,Cancelled
        """,
    )
    dataset = read_sources(STOCK, price_list, orders)
    assert get_values(dataset, *TERMS) == {
        "A": ("Alder", 30, 2, None),
        "B": ("Birch", None, 3, None),
        "C": ("Birch", 10, 3, 5),
        "D": ("Birch", 10, 3, None),
        "E": ("Alder", 30, 2, 100),
    }
    assert not dataset.positions["is_discontinued"].any()
    assert set(dataset.purchase_orders["supplier"]) == {"Alder", "Birch"}
    assert len(dataset.suppliers) == 9
    assert get_issues(dataset, "other_supplier", "row") == [(2,), (3,), (5,), (7,)]
    assert get_issues(dataset, "price_break", "row", "detail") == [(9, "From 500")]
    assert get_issues(dataset, "no_lead_time", "item") == [("B",)]


def test_item_master_names_the_supplier_in_a_price_list():
    master = make_source("z master", "Item,Supplier,Lead time days\nA,Birch,9\nB,,8")
    price_list = make_source(
        "a", "Item,Supplier,Unit cost,MOQ\nA,Alder,2,7\nA,Birch,3,\nB,Alder,4,"
    )
    values = get_values(read_sources(STOCK, master, price_list), *TERMS)
    assert (values["A"], values["B"]) == (("Birch", 9, 3, None), ("Alder", 8, 4, None))


def test_any_marker_discontinues_an_item():
    master = make_source(
        "items",
        """
        Item,Status,Active,End of life,Lead time days,Safety stock
        A,Obsolete,Yes,,0,0
        B,Active,No,,5000,0
        C,Active,Yes,2027-01-04,soon,0
        D,Active,Yes,2027-01-05,7,0
        E,Active,Yes,1970-01-01,7,0
        E,Active,Yes,1970-01-01,8,0
        """,
    )
    dataset = read_sources(STOCK, master)
    assert get_values(dataset, "is_discontinued", "lead_time_days", "safety_stock") == {
        **dict.fromkeys("ABC", (True, None, None)),
        **dict.fromkeys("DE", (False, 7, None)),
    }
    assert get_issues(dataset, "discontinued") == [("A", 1), ("B", 1), ("C", 1)]
    assert get_issues(dataset, "invalid_value", "detail") == [("Lead time days: 5000",)]
    assert get_issues(dataset, "unreadable_value", "detail") == [("Lead time days: soon",)]
    assert get_issues(dataset, "conflicting_value", "row", "detail") == [(6, "lead_time_days")]


def test_cost_falls_back_to_stock_value_and_then_to_price():
    dataset = read_sources("""
        Item,On hand,Daily demand,Unit cost,Selling price,Price unit,Stock value
        A,10,1,250,400,100,25
        B,10,1,0,9,1,45
        C,10,1,,9,1,
        D,10,1,,,,
        E,10,1,250,4,,
    """)
    assert get_values(dataset, "unit_cost", "unit_price") == {
        "A": (2.5, 4),
        "B": (4.5, 9),
        "C": (9, None),
        "D": (None, None),
        "E": (250, 4),
    }
    assert get_issues(dataset, "price_as_cost", "item", "value") == [("C", 90)]
    assert get_issues(dataset, "no_cost") == [("D", 10)]
    assert get_issues(dataset, "cost_above_price") == [("E", 10)]


@pytest.mark.parametrize(
    ("text", "currency"),
    [
        ("Unit cost,Currency\nA,2,USD\nB,3,USD\nC,10,EUR\nD,10,thb", "USD"),
        ("Unit cost,Currency\nA,2,\nB,3,\nC,10,EUR\nD,10,THB", ""),
    ],
    ids=["named", "blank_is_local"],
)
def test_answering_each_missing_rate_converts_the_costs(text, currency):
    sources, options = (STOCK, make_source("items", f"Item,{text}")), DatasetOptions()
    for code, rate in (("EUR", 1.5), ("THB", 0.03)):
        with pytest.raises(MissingFactorError) as caught:
            read_sources(*sources, units=options.units)
        assert caught.value.subject == code
        options = options.with_answer(caught.value.option, f"{code}={rate}")
    dataset = read_sources(*sources, units=options.units)
    assert dataset.currency == currency
    assert get_values(dataset, "unit_cost") == {"A": 2, "B": 3, "C": 15, "D": 0.3, "E": None}


def test_order_line_in_an_unrated_currency_gives_no_cost():
    master = make_source("items", "Item,Cost USD,Selling price\nA,200,$5\nB,,$6\nC,,$7")
    orders = make_source(
        "orders",
        """
        PO,Item,Order qty,Unit cost,Currency,PO status
        1,B,5,4,GBP,Closed
        2,C,5,4,EUR,Closed
        """,
    )
    dataset = read_sources(STOCK, master, orders, units={"Cost USD": "per 100", "eur": "1.5"})
    costs = get_values(dataset, "unit_cost", "unit_price")
    assert (costs["A"], costs["B"], costs["C"]) == ((2, 5), (6, None), (6, 7))
    assert dataset.currency == "USD"
    assert get_issues(dataset, "foreign_currency", "item", "detail") == [("B", "GBP")]
