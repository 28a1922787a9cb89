from datetime import date

import pytest

from scrm_core.errors import AmbiguousError
from tests.erp.text_sources import get_issues, get_values, make_source, read_sources

LEVELS = ("on_hand", "blocked", "reserved")
RATES = make_source("rates", "Item,Daily demand\nA,1\nB,1")


def test_total_stock_includes_blocked_stock():
    dataset = read_sources("""
        Item,On hand,Blocked qty,Damaged qty,Available,Daily demand
        A,100,30,5,45,1
        B,100,,,100,1
        C,-4,0,0,-4,1
        D,,0,0,7,1
        E,,,,,1
    """)
    assert get_values(dataset, *LEVELS) == {
        "A": (65, 35, 20),
        "B": (100, 0, 0),
        "C": (-4, 0, 0),
        "D": (7, 0, 0),
        "E": (None, 0, 0),
    }
    assert get_issues(dataset, "blocked_stock") == [("A", 35)]
    assert get_issues(dataset, "negative_stock") == [("C", -4)]
    assert get_issues(dataset, "unknown_stock", "item") == [("E",)]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Unrestricted,Quarantined\nA,20,300\nB,,5", {"A": (20, 300, 0), "B": (0, 5, 0)}),
        ("On hand,Blocked qty\nA,20,300\nB,50,5", {"A": (20, 300, 0), "B": (50, 5, 0)}),
        ("On hand,Blocked qty,Available\nA,20,5,20\nB,9,0,8", {"A": (20, 5, 0), "B": (9, 0, 1)}),
        ("Available,Reserved\nA,-10,-30\nB,5,0", {"A": (20, 0, 30), "B": (5, 0, 0)}),
        ("On hand,On order,Available\nA,9,50,55\nB,9,0,7", {"A": (9, 0, 4), "B": (9, 0, 2)}),
    ],
    ids=["unrestricted", "below_blocked", "all_available", "negated", "available_with_orders"],
)
def test_usable_stock_follows_the_columns(text, expected):
    assert get_values(read_sources(f"Item,{text}", RATES), *LEVELS) == expected


def test_one_inconsistent_row_does_not_release_blocked_stock():
    rows = "".join(f"I{index},100,40,1\n" for index in range(60))
    dataset = read_sources(f"Item,On hand,Blocked qty,Daily demand\n{rows}X,3,40,1")
    on_hand = get_values(dataset, "on_hand")
    assert (on_hand["I0"], on_hand["X"]) == (60, 0)


def test_lot_status_and_expiry_decide_usable_stock():
    dataset = read_sources("""
        Item,Lot,Stock status,Expiry date,On hand,Available,Daily demand,Unit cost
        A,1,Released,2027-01-04,100,90,5,2
        A,2,Quarantine,2028-01-01,30,0,5,2
        A,3,Released,2027-01-03,20,0,5,2
        A,4,Released,1900-01-01,300,300,5,2
        B,5,Reserved,,8,0,2,1
        B,6,In transit,,40,0,2,1
        B,7,Released,,24,24,2,10
    """)
    assert get_values(dataset, *LEVELS, "on_order", "demand") == {
        "A": (400, 50, 10, 0, 5),
        "B": (32, 0, 8, 40, 2),
    }
    assert get_values(dataset, "unit_cost")["B"] == (48 * 1 + 24 * 10) / 72
    assert get_issues(dataset, "blocked_stock", "item", "quantity", "value") == [("A", 50, 100)]


def test_special_locations_are_not_planned():
    dataset = read_sources("""
        Item,Location,On hand,Daily demand
        A,Montreal QC,100,5
        A,Quarantine,30,5
        A,Goods In Transit,12,5
        A,Total,142,5
        A,Partners/Customers,900,
        A,Virtual Locations/Inventory adjustment,-1042,
    """)
    assert get_values(dataset, "on_hand", "blocked", "on_order", "demand") == {
        "A@Montreal QC": (100, 30, 12, 5)
    }
    assert get_issues(dataset, "other_movement") == [("A", -1042), ("A", 900)]
    assert get_issues(dataset, "total_row") == [("A", 142)]


def test_grouped_report_fills_the_item_down():
    dataset = read_sources("""
        Item,Warehouse,Lot,On hand,Daily demand
        A,North,1,5,2
        ,,2,6,
        ,South,3,7,1
        ,,,18,
        B,North,4,1,1
    """)
    assert get_values(dataset, "on_hand") == {"A@North": 11, "A@South": 7, "B@North": 1}
    assert get_issues(dataset, "no_item", "row") == [(4,)]


def test_item_figures_repeated_on_lots_count_once():
    dataset = read_sources("""
        Item,Lot,On hand,Reserved,On order,Daily demand
        A,1,200,50,70,10
        A,2,250,50,70,10
        A,2b,300,50,70,10
        B,3,10,5,,4
        B,4,20,5,9,4
        C,5,1,0,0,6
        C,6,1,0,0,7
    """)
    assert get_values(dataset, "on_hand", "reserved", "on_order", "demand") == {
        "A": (750, 50, 70, 10),
        "B": (30, 5, 9, 4),
        "C": (2, 0, 0, 7),
    }
    assert get_issues(dataset, "conflicting_value", "row", "detail") == [(6, "demand")]


def test_figures_that_differ_by_bin_are_added():
    dataset = read_sources("""
        Item,Bin,On hand,Reserved,Daily demand
        A,1,10,1,3
        A,2,20,2,4
        B,1,10,0,1
        B,2,20,6,2
        C,1,5,5,2
        C,2,5,5,2
    """)
    expected = {"A": (30, 3, 7), "B": (30, 6, 3), "C": (10, 10, 4)}
    assert get_values(dataset, "on_hand", "reserved", "demand") == expected


def test_identical_rows_are_copies_unless_rows_are_pallets():
    copied = read_sources("Item,On hand\nA,48\nA,48\nB,7", RATES)
    assert get_values(copied, "on_hand") == {"A": 48, "B": 7}
    assert get_issues(copied, "duplicate_line", "row", "quantity") == [(2, 48)]
    pallets = read_sources("Item,On hand\nA,48\nA,48\nB,7\nB,48", RATES)
    assert get_values(pallets, "on_hand") == {"A": 96, "B": 55}
    assert len(get_issues(pallets, "added_rows")) == 4


def test_stock_repeated_for_each_supplier_counts_once():
    dataset = read_sources("""
        Item,Supplier,Note,On hand,On order,Daily demand
        A,Alder,x,200,10,1
        A,Birch,x,200,25,1
        B,Alder,x,30,,1
        B,Alder,y,30,,1
    """)
    assert get_values(dataset, "on_hand", "on_order") == {"A": (200, 35), "B": (60, 0)}


SNAPSHOTS = """
    Date,Item,On hand,Daily demand
    2026-12-21,A,10,1
    2026-12-21,B,20,1
    2026-12-21,C,30,1
    2026-12-28,A,11,1
    2026-12-28,B,21,1
    2026-12-28,C,3,2
    2027-01-05,A,900,1
    2027-01-05,B,{},1
"""


def test_item_missing_from_a_full_snapshot_is_out_of_stock():
    dataset = read_sources(SNAPSHOTS.format(22))
    assert get_values(dataset, "on_hand", "demand") == {"A": (900, 1), "B": (22, 1), "C": (0, 2)}
    assert get_issues(dataset, "no_stock_row", "item") == [("C",)]
    assert len(get_issues(dataset, "other_snapshot")) == 6
    history = dataset.stock_history
    assert history["on_hand"][history["item"] == "C"].tolist() == [30, 3, 0]


def test_item_missing_from_a_snapshot_that_lists_zeros_is_stale():
    dataset = read_sources(SNAPSHOTS.format(0))
    assert get_values(dataset, "on_hand") == {"A": 900, "B": 0, "C": 3}
    assert get_issues(dataset, "stale_stock", "item", "detail") == [("C", "2026-12-28")]


def test_past_as_of_date_ignores_later_snapshots():
    dataset = read_sources(SNAPSHOTS.format(22), as_of=date(2026, 12, 27))
    assert get_values(dataset, "on_hand") == {"A": 10, "B": 20, "C": 30}


def test_snapshots_in_separate_files_are_one_series():
    header = "Date,Item,On hand,Daily demand\n"
    dataset = read_sources(
        make_source("z", header + "2026-12-28,A,1,1\n2026-12-28,B,2,1\n2026-12-28,C,3,1"),
        make_source("a", header + "2027-01-04,A,5,1\n2027-01-04,B,6,1"),
    )
    assert get_values(dataset, "on_hand") == {"A": 5, "B": 6, "C": 0}


def test_last_count_of_a_day_holds():
    dataset = read_sources("""
        Snapshot date,Item,On hand,Daily demand
        2027-01-03 18:00,A,7,1
        2027-01-03 08:00,A,10,1
    """)
    assert get_values(dataset, "on_hand") == {"A": 7}


def test_warehouse_files_dated_a_day_apart_are_not_snapshots():
    north = make_source("north", "Date,Item,On hand\n2027-01-02,A,5")
    south = make_source("south", "Date,Item,On hand\n2027-01-03,A,6")
    with pytest.raises(AmbiguousError, match="north and south give different stock"):
        read_sources(north, south, RATES)


def test_receipt_dates_of_lots_are_not_snapshots():
    dataset = read_sources("""
        Item,Lot,Bin,Date,On hand,Daily demand
        A,1,X,2025-03-01,10,1
        A,1,Y,2025-03-01,20,1
        A,2,X,2025-06-01,40,1
    """)
    assert get_values(dataset, "on_hand") == {"A": 70}
    assert not dataset.is_as_of_inferred


def test_unlocated_stock_files_that_differ_raise_a_question():
    sources = (
        make_source("b", "Item,On hand\nA,7\nB,"),
        make_source("a", "Item,On hand\nA,5\nB,2"),
        RATES,
    )
    with pytest.raises(AmbiguousError, match="a and b give different stock for A") as caught:
        read_sources(*sources)
    assert (caught.value.option, list(caught.value.choices)) == ("stock_sources", ["add", "last"])
    assert get_values(read_sources(*sources, stock_sources="add"), "on_hand") == {"A": 12, "B": 2}
    assert get_values(read_sources(*sources, stock_sources="last"), "on_hand") == {"A": 7, "B": 2}


def test_totals_beside_the_same_stock_by_location_count_once():
    dataset = read_sources(
        make_source("totals", "Item,On hand,Daily demand\nA,12,3"),
        make_source("detail", "Item,Warehouse,On hand\nA,North,5\nA,South,7"),
    )
    assert get_values(dataset, "on_hand", "demand") == {"A": (12, 3)}
    assert get_issues(dataset, "overlapping_export", "source", "quantity") == [("totals", 12)]


def test_stock_file_given_twice_counts_once():
    source = make_source("stock", "Item,On hand,Daily demand\nA,12,3")
    dataset = read_sources(source, source, stock_sources="add")
    assert get_values(dataset, "on_hand", "demand") == {"A": (12, 3)}
    assert get_issues(dataset, "overlapping_export") == [("A", 12)]


# The expected columns of the positions, by file.
SAMPLE_CASES = {
    "on_hand_and_available": {"on_hand": [250, 900, 200], "reserved": [50, 0, 0]},
    "blocked_stock": {"on_hand": [20, 900, 20]},
    "snapshots": {"on_hand": [900, 900]},
    "lots": {"on_hand": [750, 900], "demand": [10, 10]},
    "forecasted_quantity": {"on_order": [0, 200, 0], "reserved": [0, 0, 30]},
    "reserved_and_ordered": {"reserved": [200, 0, 0], "on_order": [0, 500, 0]},
}


def test_sample_stock_files_give_their_documented_values(real_data_directory):
    for name, expected in SAMPLE_CASES.items():
        dataset = read_sources(real_data_directory.parent / "cases" / "stock" / f"{name}.csv")
        assert dataset.positions[list(expected)].to_dict("list") == expected, name
