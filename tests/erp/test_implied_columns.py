import pytest

from scrm_core.erp.options import DatasetOptions
from tests.erp.line_exports import load_exports, make_lines
from tests.erp.test_mapping import answer, get_question, map_text
from tests.erp.text_sources import get_values, read_sources

DAYS = ("A-1,2026-12-01,5", "A-1,2026-12-03,7")


def make_sales(header, first_label, second_label):
    return f"Item,Date,Qty sold,{header}\n{DAYS[0]},{first_label}\n{DAYS[1]},{second_label}"


@pytest.mark.parametrize(
    ("text", "field", "expected"),
    [
        ("Finished product,On hand\nA-1,5", "item", "Finished product"),
        ("Parent item,On hand\nA-1,5", "item", None),
        ("Item,On hand,Pieces/week\nA-1,5,7", "demand", "Pieces/week"),
        ("Item,On hand,AMC\nA-1,5,7", "demand", "AMC"),
        ("Item,On hand,Pallets per week\nA-1,5,7", "demand", None),
        (make_sales("Doc. type", "Invoice", "Credit memo"), "movement_type", "Doc. type"),
        (make_sales("Flow", "Out", "In"), "movement_type", "Flow"),
        (make_sales("Paid by", "Invoice", "Bank transfer"), "movement_type", None),
        (make_sales("Stage", "Shipped", "Cancelled"), "status", "Stage"),
        ("Item,On hand,Range\nA-1,5,Active\nA-2,5,Obsolete", "status", "Range"),
        ("Item,On hand,Remark\nA-1,5,Brake disc\nA-2,5,Pad", "status", None),
        (
            "Item,Taken,On hand\nA,2026-12-01,1\nB,2026-12-01,2\nA,2027-01-01,3\nB,2027-01-01,4",
            "date",
            "Taken",
        ),
        (
            "Item,Taken,On hand\nA,2026-12-01,1\nB,2026-12-02,2\nA,2027-01-01,3\nB,2027-01-01,4",
            "date",
            None,
        ),
        (
            "Item,Stock 2026-12-31,Stock 2026-11-30,Stock 2026-10-31\nA,1,2,3",
            "on_hand",
            "Stock 2026-12-31",
        ),
        ("Artikel,Bestand,Bestellt,Beleg\nA-1,5,7,4711", "order_id", "Beleg"),
        ("Item,Month,Quarter,Qty sold\nA,2026-11,2026-Q4,1\nA,2026-12,2026-Q4,1", "date", "Month"),
        ("Item,Year,Month,Week,Qty sold\nA,2026,11,1,1\nA,2026,12,1,1", "month", "Month"),
        ("PO,Item,Date,Qty received,Weight\n1,A,2026-12-01,50,2", "quantity", None),
        ("Artikel,Bestand,Beleg\nA-1,5,4711", "order_id", None),
        ("PO,Item,Qty,Wareneingang am\n1,A-1,5,2026-12-01", "receipt_date", "Wareneingang am"),
    ],
)
def test_map_sheet_infers_a_field_under_an_unlisted_header(text, field, expected):
    assert map_text(text).columns.get(field) == expected


def test_map_sheet_asks_about_an_unknown_part_of_the_ordered_quantity():
    text = "PO,Item,Qty,Weight,Booked\n1,A-1,50,80,50\n2,A-2,40,3,10"

    options = answer(DatasetOptions(), get_question(text), "Received")

    assert map_text(text, options).columns["received_quantity"] == "Booked"


def test_source_mapping_has_samples_of_unused_columns():
    mapping = map_text("Item,On hand,Colour\nA-1,5,Red\nA-2,6,Blue").describe({}, ())

    assert mapping.get_samples("Colour") == ("Red", "Blue")


def test_item_column_is_found_by_its_ids_and_a_stockout_flag_censors_demand():
    sales = make_lines("2027-01-01", "2027-01-03", "A").rename(columns={"Item": "Entry"})

    dataset = load_exports(sales.assign(OOS=["No", "Yes", "No"]))

    assert dataset.sales["quantity"].fillna(-1).tolist() == [10, -1, 10]


def test_price_list_gives_units_and_the_first_ranked_supplier():
    dataset = load_exports(
        """
        Item,Supplier,Rank,Lead time,LT unit,Price,Price UoM
        A,Birch,2,10,Days,3,each
        A,Alder,1,3,Weeks,250,per 100
        B,Birch,1,10,Days,3,each
        """
    )

    values = get_values(dataset, "supplier", "lead_time_days", "unit_cost")
    assert (values["A"], values["B"]) == (("Alder", 21, 2.5), ("Birch", 10, 3))


def test_order_lines_that_show_the_only_stock_are_read_as_stock():
    stock = "Item,On hand,PO,Order qty,Qty received\nA,9,1,60,55\nA,9,2,10,0"

    dataset = load_exports(make_lines("2027-01-01", "2027-01-03", "A"), stock=stock)

    assert get_values(dataset, "on_hand", "on_order") == {"A": (9, 15)}


def test_relative_months_end_with_the_last_whole_month():
    dataset = read_sources("Item,On hand,Usage M-1,Usage M-2,Usage M-3\nA,5,30,20,10")

    assert dataset.sales["date"].dt.month.tolist() == [10, 11, 12]
    assert dataset.sales["quantity"].tolist() == [10, 20, 30]
