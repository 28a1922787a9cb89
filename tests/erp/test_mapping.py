import io
from datetime import date

import pandas as pd
import pytest

from scrm_core.erp.mapping import map_sheet
from scrm_core.erp.options import DatasetOptions
from scrm_core.erp.sources import Source, open_sources
from scrm_core.errors import AmbiguousError

LINES = "A-1,2026-12-01,5\nA-1,2026-12-03,7"
STOCK_DAYS = "A-1,2026-12-01,9,3,50\nA-1,2026-12-02,6,4,0"


def map_text(text, options=None, name="export"):
    options = options or DatasetOptions()
    frame = pd.read_csv(io.StringIO(text), dtype="str")
    (sheet,), _ = open_sources([Source(frame, name=name)], options)
    return map_sheet(sheet, options, date(2027, 1, 4), options.tables.get(name))


def get_question(text, options=None, name="export"):
    with pytest.raises(AmbiguousError) as caught:
        map_text(text, options, name)
    return caught.value


def answer(options, question, label):
    (choice,) = (key for key, text in question.choices.items() if text == label)
    return options.with_answer(question.option, choice)


@pytest.mark.parametrize(
    ("table", "name", "text"),
    [
        ("sales", "export", f"Item,Date,Qty\n{LINES}"),
        ("stock", "inventory", f"Item,Date,Qty\n{LINES}"),
        ("purchase_orders", "open POs", f"Item,Date,Qty\n{LINES}"),
        ("sales", "stock.xlsx: Sheet2", f"Item,Date,Qty\n{LINES}"),
        ("stock", "export", "Item,Qty\nA-1,5\nA-2,7"),
        ("stock", "export", "Item,Qty,Monthly sales\nA-1,5,30\nA-2,7,40"),
        ("items", "sales", "Item,Monthly sales\nA-1,5\nA-2,7"),
        (
            "items",
            "export",
            "Item,Created on,MOQ,Order Qty\nA-1,2026-01-02,5,9\nA-2,2026-01-05,7,9",
        ),
        ("items", "purchase prices", "Item,Supplier,Valid from,Cost\nA-1,X,2026-01-02,5"),
        ("items", "export", "Item,Buyer,Sales price,Lead time,Last PO\nA-1,Ann,5,14,PO7"),
        ("stock", "export", "Item,Date,On hand,Usage\nA-1,2026-12-01,5,30\nA-2,2026-12-01,7,40"),
        ("sales", "export", "Item,Date,On hand,Usage\nA-1,2026-12-01,9,3\nA-1,2026-12-02,5,4"),
        ("stock", "export", "Item,Lot,Qty,Received date\nA-1,L1,5,2026-12-01\nA-1,L2,7,2026-12-03"),
        ("stock", "export", "Item,On hand,Ordered Qty,UOM,ETA\nA-1,5,30,ea,2027-02-01"),
        ("sales", "export", "Item,Date,Qty,Customer PO,Supplier\nA-1,2026-12-01,5,77,X"),
        ("purchase_orders", "export", "Item,Qty,Vendor,Due date\nA-1,5,X,2027-02-01"),
        ("purchase_orders", "export", "Item,Date,Qty,Order No\nA-1,2026-12-01,5,PO-77"),
        ("purchase_orders", "export", "PO,Item,Order Qty,On hand,ETA\n77,A-1,5,9,2027-02-01"),
        ("sales", "export", "Item,Customer,Qty\nA-1,C1,5\nA-1,C2,7"),
        ("sales", "export", "Invoice No,Item,Customer\n77,A-1,C1"),
    ],
)
def test_map_sheet_recognizes_the_table(table, name, text):
    assert map_text(text, name=name).table == table


@pytest.mark.parametrize(
    ("text", "tables"),
    [
        ("Item,Date,Qty,Supplier\nA-1,2026-12-01,5,X", ["sales", "purchase_orders"]),
        (f"Item,Dato,Antal\n{LINES}", ["sales", "items"]),
        ("Item,Date,Stock,Order Qty\nA,2026-12-01,5,9\nA,2026-12-08,4,9", ["sales", "stock"]),
    ],
)
def test_map_sheet_asks_for_a_table_that_the_columns_leave_open(text, tables):
    question = get_question(text)

    assert (question.option, list(question.choices)) == ("tables", [f"export={t}" for t in tables])


def test_map_sheet_asks_for_an_unknown_quantity_and_takes_a_lone_date():
    text, options = f"Item,Dato,Antal\n{LINES}", DatasetOptions()
    options = answer(options, get_question(text), "Sales")
    options = answer(options, get_question(text, options), "Antal")

    assert map_text(text, options).columns == {"item": "Item", "date": "Dato", "quantity": "Antal"}


@pytest.mark.parametrize(
    "headers", [("Physical stock", "Current stock"), ("Stock: A=1", "Stock: B=2")]
)
def test_map_sheet_follows_the_latest_answer_between_competing_columns(headers):
    text, options = "Item,{},{}\nA-1,5,6".format(*headers), DatasetOptions()
    question = get_question(text)
    assert all(header in str(question) for header in headers)

    for header in (*reversed(headers), headers[1]):
        options = answer(options, question, header)
        assert map_text(text, options).columns["on_hand"] == header


@pytest.mark.parametrize(
    ("field", "header", "text"),
    [
        ("on_hand", "on_hand", "item,on_hand,Closing stock\nA-1,5,6"),
        ("item", "item", "item,sku,on_hand\nBolt,A-1,6"),
        ("item", "SKU", "Item,SKU,On hand\nBolt,A-1,6"),
        ("item", "Item", "No.,Item,Material,On hand\n1,Bolt,Steel,6"),
        ("item", "Part", "Product,Part,On hand\nBolt,A-1,6"),
        ("on_hand", "Current stock", "Item,Physical stock,Current stock\nA-1,5,5"),
        ("unit_price", "Price unit", "Item,On hand,Cost,Price unit\nA-1,5,2,6.50"),
        ("discontinued", "Inactive", "Item,On hand,Archived,Inactive\nA-1,5,No,Yes"),
        ("demand", "Sales 3 months", "Item,On hand,Sales 1 month,Sales 3 months\nA-1,5,6,19"),
        ("on_order", None, "Item,Opening stock,Incoming,Outgoing,Closing stock\nA-1,5,9,3,11"),
        ("quantity", "Units Sold", "Item,Date,Stock,Units Sold,Units Ordered\n" + STOCK_DAYS),
        ("closed", "Received", "PO,Item,Qty,Received\n77,A-1,50,1\n78,A-1,60,0"),
    ],
)
def test_map_sheet_decides_between_columns_by_rule(field, header, text):
    assert map_text(text).columns.get(field) == header


def test_map_sheet_asks_between_figures_under_a_repeated_header():
    question = get_question("Item,Stock,Stock (2)\nA-1,5,6")

    assert list(question.choices.values()) == ["Stock", "Stock (2)"]


def test_map_sheet_asks_whether_sales_with_cents_are_money():
    text = "Item,On hand,Monthly sales,Forecast\nA-1,5,1204.35,9\nA-2,7,88.91,3"
    question = get_question(text)

    assert "demand" in map_text(text, answer(DatasetOptions(), question, "Units")).columns
    assert "demand" not in map_text(text, answer(DatasetOptions(), question, "Money")).columns


def test_map_sheet_notes_stock_states_that_are_not_counted():
    mapped = map_text(
        "Item,On hand,Reserved,Reserved for web,Reserved for POS,Reserved value,WIP,Weight\n"
        "A-1,50,5,3,0,12,8,2"
    )

    notes = mapped.describe({}, ()).notes
    assert [note.partition(" is not counted")[0] for note in notes] == ["Reserved for web", "WIP"]


def test_map_sheet_does_not_take_a_forecast_per_month_row_for_a_rate():
    mapped = map_text("Item,Month,Final monthly forecast\nA,2027-01,50\nA,2027-02,60")

    assert (mapped.columns, mapped.notes) == (
        {"item": "Item"},
        ("Final monthly forecast is not counted.",),
    )


def test_map_sheet_applies_a_stock_meaning_to_a_source_with_no_known_stock_header():
    mapped = map_text("Item,Beholdning\nA-1,5", DatasetOptions({"stock:beholdning": "on_hand"}))

    assert (mapped.table, mapped.columns["on_hand"]) == ("stock", "Beholdning")


def test_map_sheet_reads_successive_receipts_as_periods():
    mapped = map_text("Item,On hand,In Transit W+1,In Transit W+2,In Transit W+3\nA-1,5,2,,4")

    first, *later = mapped.periods["on_order"].dates.values()
    assert [(day - first).days for day in later] == [7, 14]
    assert mapped.describe({}, ()).unused_columns == ()


def test_map_sheet_does_not_read_past_weeks_as_receipts():
    question = get_question("Item,On hand,In Transit W-1,In Transit W-2\nA-1,5,2,4")

    assert question.option == "meanings"
