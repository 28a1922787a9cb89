from typing import get_args

import pandas as pd
import pytest

from scrm_core.erp.quality import IssueCode
from scrm_core.reports.data_quality import ISSUE_TEXTS, summarize_issues, tabulate_mappings
from tests.erp.text_sources import make_source, read_sources

ITEMS = """
    Item,Supplier,Status,UoM,Unit cost EUR,Selling price,MOQ,Lead time days
    A,Alder,Active,Each,2,1,1,7
    A,Alder,Active,Each,1,1,100,7
    A,Birch,Active,Each,3,1,1,7
    B,Alder,Obsolete,Each,,5,,7
    B,Alder,Obsolete,Each,,5,,9
    C,Alder,Active,Each,,,,-1
    D,Alder,Active,Each,1,,,soon
"""
STOCK = """
    Item,Warehouse,On hand,Blocked stock,Reserved,On order
    A,North,100,30,6,5
    A,South,10,0,0,
    A,South,20,0,0,
    A,South,,0,0,
    A,Partners/Customers,400,0,0,
    A,Total,130,30,6,5
    B,North,-2,0,0,9
    C,North,,0,0,
    X,North,3,0,0,
    ,North,800,0,0,
"""
# Each quantity is a different power of two, so that a sum identifies its lines.
SALES = """
    Order no,Line,Item,Warehouse,Customer,Date,Qty sold,Status
    1,1,A,North,Shop,2026-12-28,1,Shipped
    1,1,A,North,Shop,2026-12-28,1,Shipped
    2,1,A,,Shop,2026-12-29,2,Shipped
    3,1,A,North,Shop,2026-12-30,4,Cancelled
    4,1,A,North,Shop,2027-02-01,8,Open
    5,1,A,North,Shop,2062-01-01,16,Open
    6,1,A,North,Shop,,32,Shipped
    7,1,A,North,Staff,2026-12-30,64,Shipped
    8,1,A,North,Shop,2026-12-30,128,Draft
    9,1,A,North,Shop,2026-12-31,256,Shipped
    10,1,A,North,Shop,2026-12-31,-256,Shipped
    11,1,A,North,Shop,2027-01-02,-512,Shipped
    12,1,FREIGHT,North,Shop,2027-01-02,1024,Shipped
    13,1,D,North,Shop,2027-01-02,2048,Shipped
    14,1,D,North,Shop,2027-01-03,,Shipped
"""
ORDERS = """
    PO,Item,Warehouse,Order qty,UoM,Unit cost,Promised date,Receipt date,Received qty,PO status
    1,A,North,2,Dozen,£9,2026-12-20,,0,Open
    2,D,North,50,Each,€1,2026-06-01,2026-06-01,40,Z9
    3,D,North,50,Each,€1,2026-05-01,2026-05-01,40,
    4,D,North,50,Each,€1,2026-04-01,2026-04-01,50,
"""


@pytest.fixture(scope="module")
def dataset():
    texts = {"items": ITEMS, "stock": STOCK, "sales": SALES, "orders": ORDERS}
    sources = [make_source(name, text) for name, text in texts.items()]
    return read_sources(*sources, where=("Customer != Staff",))


def test_issues_reconcile_with_the_sales_file(dataset):
    issues = dataset.issues[dataset.issues["source"] == "sales"]
    summary = summarize_issues(issues)
    omitted = summary[(summary["treatment"] == "Left out") | (summary.index == "date_out_of_range")]
    assert omitted["quantity"].dropna().to_dict() == {
        "date_out_of_range": 16,
        "filtered_out": 64,
        "duplicate_line": 1,
        "no_date": 32,
        "cancelled_line": 4,
        "draft_line": 128,
        "reversed_sale": 256,
        "return": -512,
        "unknown_item": 1024,
    }
    assert dataset.sales["quantity"].sum() == 1 + 2 + 2048
    assert summary.loc["cancelled_line", ["row_count", "value"]].tolist() == [1, 4 * 2]
    assert issues.loc[issues["code"] == "no_date", "row"].tolist() == [7]
    reserved_units = summarize_issues(dataset.issues).loc["reserved_demand", "quantity"]
    assert (reserved_units, dataset.firm_demand["quantity"].sum()) == (6, 8 - 6)


def test_issues_reconcile_with_the_stock_file(dataset):
    summary = summarize_issues(dataset.issues[dataset.issues["source"] == "stock"])
    omitted = summary.loc[["blocked_stock", "other_movement", "total_row", "no_item"]]
    assert omitted["quantity"].tolist() == [30, 400, 130, 800]
    assert omitted["value"].fillna(-1).tolist() == [60, 800, 260, -1]
    file_total = pd.to_numeric(make_source("stock", STOCK).content["On hand"]).sum()
    assert dataset.positions["on_hand"].sum() + omitted["quantity"].sum() == file_total


def test_summarize_issues_lists_checks_first(dataset):
    summary = summarize_issues(dataset.issues)
    assert summary["treatment"].unique().tolist() == ["Check", "Left out", "Assumed", "Applied"]
    assert summary["row_count"].sum() == len(dataset.issues)
    assert summarize_issues(dataset.issues.head(0)).empty


def test_every_issue_code_has_a_text_and_is_triggered(dataset):
    weekly_rows = "".join(
        f"A,{day:%Y-%m-%d},-5,{'No' if day.day == 14 else 'Yes'}\n"
        for day in pd.date_range("2026-11-30", "2027-01-04", freq="7D")
    )
    ledger = make_source("sales", f"Item,Date,Qty sold,In stock\n{weekly_rows}")
    empty_source = make_source("orders", "PO,Item,Order qty")
    snapshots = """
        Date,Item,Warehouse,On hand
        2026-11-01,A,North,1
        2026-12-01,A,North,2
        2027-01-04,A,South,3
        2027-01-04,A,East,3
    """
    pooled_dataset = read_sources(
        ledger, empty_source, snapshots, snapshots, where=("Warehouse != East",)
    )
    refreshed_dataset = read_sources(
        make_source("north", "Item,On hand\nA,1\nB,2"),
        make_source("prices", "Item,Supplier,MOQ\nA,Alder,5\n,Birch,6\n,Cedar,7"),
        make_source("south", "Item,On hand\nA,3"),
        make_source("north", "Item,On hand,WIP\nA,4,2", batch=1),
        make_source("sales", "Item,Site,Date,Qty sold\nA,North,2027-01-02,1\nA,South,2027-01-03,1"),
    )
    datasets = (dataset, pooled_dataset, refreshed_dataset)
    codes = {code for dataset in datasets for code in dataset.issues["code"]}
    assert codes == set(get_args(IssueCode)) == set(ISSUE_TEXTS)


def test_tabulate_mappings_lists_every_column(dataset):
    table = tabulate_mappings(dataset.mappings).set_index(["source", "column"])
    assert table.loc[("items", "Lead time days")].tolist() == [
        *("items", "lead_time_days", "days", "7, 9, -1")
    ]
    assert table.loc[("sales", "Customer"), "field"] == "unused"
    assert len(table) == 8 + 6 + 8 + 10
