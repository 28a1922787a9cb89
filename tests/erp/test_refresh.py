from tests.erp.text_sources import get_issues, get_values, make_source, read_sources

RATES = make_source("rates", "Item,Daily demand\nA,1\nB,1\nC,1")


def get_source_names(dataset):
    return [mapping.name for mapping in dataset.mappings]


def test_renamed_export_replaces_the_earlier_one():
    dataset = read_sources(
        RATES,
        make_source("week 1", "Item,On hand,Blocked qty\nA,1,0\nB,x,0\nC,3,2"),
        make_source("week 2", "Item,On hand\nA,10\nB,20", batch=1),
    )
    assert get_values(dataset, "on_hand", "blocked") == {"A": (10, 0), "B": (20, 0), "C": (0, 0)}
    assert get_source_names(dataset) == ["rates", "week 2"]
    assert get_issues(dataset, "not_in_refresh", "source", "item") == [("week 1", "C")]
    assert get_issues(dataset, "unreadable_value") == []


def test_missing_warehouse_keeps_its_stock_as_stale():
    header = "Item,Warehouse,On hand,Daily demand\n"
    dataset = read_sources(
        make_source("old", header + "A,North,1,1\nA,South,2,1\nA,Quarantine,50,"),
        make_source("new", header + "A,North,10,3", batch=1),
    )
    assert get_values(dataset, "on_hand", "blocked", "demand") == {
        "A@North": (10, 0, 3),
        "A@South": (2, 0, 1),
    }
    assert get_issues(dataset, "stale_stock", "location", "quantity") == [("South", 2)]


def test_emptied_shelf_loses_its_stock():
    rows = "".join(f"I{index},Main,1\n" for index in range(6))
    dataset = read_sources(
        make_source("rates", "Item,Daily demand\nI0,1"),
        make_source("old", f"Item,Location,On hand\n{rows}I0,Shelf 9,70"),
        make_source("new", f"Item,Location,On hand\n{rows}", batch=1),
    )
    assert get_values(dataset, "on_hand")["I0@Main"] == 1
    assert get_issues(dataset, "not_in_refresh") == [("I0", 70)]


def test_partial_export_replaces_only_its_items():
    dataset = read_sources(
        RATES,
        make_source("parts", "Item,On hand\nA,1\nB,2\nC,3"),
        make_source("goods", "Item,On hand\nD,4"),
        make_source("recount", "Item,On hand\nA,10", batch=1),
    )
    assert get_values(dataset, "on_hand") == {"A": 10, "B": 2, "C": 3, "D": 4}
    assert get_issues(dataset, "stale_stock") == [("B", 2), ("C", 3), ("D", 4)]


def test_full_export_replaces_an_earlier_recount():
    dataset = read_sources(
        RATES,
        make_source("week 1", "Item,On hand\nA,1\nB,2\nC,3"),
        make_source("recount", "Item,On hand\nA,10", batch=1),
        make_source("week 2", "Item,On hand\nB,20\nC,30", batch=2),
    )
    assert get_values(dataset, "on_hand") == {"A": 0, "B": 20, "C": 30}
    assert get_source_names(dataset) == ["rates", "week 2"]


def test_fields_that_a_refresh_lacks_are_kept():
    header = "Item,Lot,On hand,Reserved,Daily demand,Lead time days,Unit cost\n"
    dataset = read_sources(
        make_source("old", header + "A,1,1,9,5,14,2\nA,2,1,9,5,14,2\nB,3,2,0,6,7,3"),
        make_source("new", "Item,On hand,Unit cost\nA,10,4", batch=1),
    )
    assert get_values(dataset, "on_hand", "reserved", "demand", "lead_time_days", "unit_cost") == {
        "A": (10, 0, 5, 14, 4),
        "B": (0, 0, 6, 7, None),
    }
    assert "On hand" in dataset.mappings[0].unused_columns


def test_new_item_master_clears_old_values():
    header = "Item,Supplier,Status,Safety stock\n"
    dataset = read_sources(
        "Item,On hand,Daily demand\nA,1,1\nB,1,1",
        make_source("old", header + "A,Alder,Discontinued,5\nB,Alder,Active,5"),
        make_source("terms", "Item,Supplier,MOQ\nA,Alder,50\nB,Alder,60"),
        make_source("new", header + "A,Birch,Active,\nB,Alder,Active,6", batch=1),
    )
    assert get_values(dataset, "supplier", "is_discontinued", "safety_stock", "minimum_order") == {
        "A": ("Birch", False, None, None),
        "B": ("Alder", False, 6, 60),
    }
    assert get_source_names(dataset) == ["terms", "new", "stock"]


def test_added_stock_files_are_refreshed_by_name():
    dataset = read_sources(
        RATES,
        make_source("north", "Item,On hand\nA,1"),
        make_source("south", "Item,On hand\nA,2"),
        make_source("north", "Item,On hand\nA,10", batch=1),
        stock_sources="add",
    )
    assert get_values(dataset, "on_hand")["A"] == 12


def test_earlier_snapshots_in_a_refresh_only_add_history():
    dataset = read_sources(
        make_source("now", "Date,Item,On hand,Daily demand\n2027-01-04,A,5,1"),
        make_source("history", "Date,Item,On hand,Daily demand\n2026-12-01,A,80,2", batch=1),
    )
    assert get_values(dataset, "on_hand", "demand") == {"A": (5, 1)}
    assert dataset.stock_history["on_hand"].tolist() == [80, 5]
