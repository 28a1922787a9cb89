from datetime import date

import numpy as np
import pandas as pd
import pytest

from scrm_core.erp.period_columns import find_period_columns
from scrm_core.erp.periods import infer_period
from scrm_core.errors import AmbiguousError
from tests.erp.line_exports import (
    AS_OF,
    list_issues,
    load_exports,
    make_lines,
    make_source,
    sum_demand,
)


def test_sales_exclude_cancellations_reversals_and_duplicates():
    dataset = load_exports("""
        Order No,Line,Order date,Item,Quantity,Status
        S1,1,2026-12-01,A,10,Shipped
        S1,1,2026-12-01,A,10,Shipped
        S1,2,2026-12-01,A,10,Shipped
        S2,1,2026-12-02,A,500,Cancelled
        S3,1,2026-12-02,A,70,Quotation
        S4,1,2026-12-03,B,900,Shipped
        S5,1,2026-12-03,B,900,Shipped
        S6,1,2026-12-04,B,-900,Shipped
        S7,1,2026-12-04,B,-900,Shipped
        S8,1,2026-12-05,B,7,Shipped
        S9,1,2026-12-20,B,-7,Shipped
        S10,1,,C,3,Shipped
        S11,1,2027-01-04,C,4,Open
        S12,1,2027-06-01,C,50,Open
        S13,1,2062-12-01,C,6,Shipped
    """)
    assert sum_demand(dataset) == {"A": 20, "B": 7, "C": 4}
    assert sum_demand(dataset, "firm_demand") == {"C": 50}
    expected = {
        "duplicate_line": [("A", 10)],
        "cancelled_line": [("A", 500)],
        "draft_line": [("A", 70)],
        "reversed_sale": [("B", 900), ("B", 900)],
        "return": [("B", -7)],
        "no_date": [("C", 3)],
        "date_out_of_range": [("C", 6)],
    }
    assert {code: list_issues(dataset, code) for code in expected} == expected


def test_mistyped_year_does_not_extend_history_or_hide_weeks():
    lines = make_lines("2026-07-06", "2026-12-28", quantity=70, frequency="7D")
    lines.loc[0, "Date"] = "2025-07-06"
    dataset = load_exports(lines)
    assert dataset.sales_period == "week"
    assert dataset.sales["date"].min() == pd.Timestamp("2026-07-06")
    assert list_issues(dataset, "date_out_of_range") == [("A", 70)]


@pytest.mark.parametrize("sign", [1, -1])
def test_ledger_movement_types_select_issues(sign):
    dataset = load_exports(f"""
        Posting date,Item,Movement type,Quantity
        2026-12-01,A,101,200
        2026-12-02,A,601,{sign * 10}
        2026-12-03,A,261,{sign * 4}
        2026-12-04,A,311,{sign * 50}
        2026-12-07,A,601,{sign * 30}
        2026-12-07,A,602,30
        2026-12-20,A,651,2
    """)
    assert sum_demand(dataset) == {"A": 14}
    assert list_issues(dataset, "other_movement") == [("A", 50), ("A", 200)]
    assert list_issues(dataset, "return") == [("A", -2)]


def test_untyped_ledger_receipt_is_no_reversal_and_ends_stockout():
    dataset = load_exports("""
        Date,Item,Quantity,On hand
        2026-12-01,A,-4,10
        2026-12-02,A,-10,0
        2026-12-03,A,10,10
        2026-12-04,A,-6,4
        2026-12-05,A,-4,0
        2026-12-09,A,20,20
        2026-12-10,A,-1,19
    """)
    assert sum_demand(dataset) == {"A": 25}
    assert list_issues(dataset, "return") == []
    assert dataset.sales["date"][dataset.sales["quantity"].isna()].dt.day.tolist() == [6, 7, 8]


def test_ledger_with_both_signs_asks_for_the_issues():
    lines = make_lines("2026-12-01", "2026-12-10", "A", [-3, 5] * 5)
    with pytest.raises(AmbiguousError, match="5 negative and 5 positive"):
        load_exports(lines)
    assert sum_demand(load_exports(lines, issues="negative")) == {"A": 15}


def test_returns_with_positive_quantities_are_not_demand():
    lines = "Date,Item,Transaction type,Quantity\n2026-12-01,A,Purchase,5\n2026-12-09,A,Refund,2"
    assert sum_demand(load_exports(make_source(lines, table="sales"))) == {"A": 5}


def test_stockout_needs_a_stock_column_that_changes():
    lines = make_lines("2026-12-07", "2026-12-28", "A", [7, 7, 0, 0], "7D")
    running, constant = (
        load_exports(lines.assign(Stock=stock)).sales["quantity"] for stock in ([7, 0, 0, 9], 0)
    )
    np.testing.assert_array_equal(running, [7, 7, np.nan, 0])
    np.testing.assert_array_equal(constant, [7, 7, 0, 0])


def test_repeats_without_ids_are_questioned_only_in_a_stretch():
    lines = make_lines("2026-11-01", "2026-12-30", "AB", np.arange(120) % 7 + 1)
    lines = pd.concat([lines, lines.iloc[:40].assign(Quantity=20)])
    total = lines["Quantity"].sum()
    with_chance_repeat = pd.concat([lines, lines.iloc[[50]]])
    assert load_exports(with_chance_repeat).sales["quantity"].sum() == total + 2
    tripled = pd.concat([lines, lines.iloc[90:120], lines.iloc[90:120]])
    with pytest.raises(AmbiguousError, match="60 of the lines"):
        load_exports(tripled)
    assert load_exports(tripled, duplicates="drop").sales["quantity"].sum() == total


def test_line_column_that_is_not_an_id_keeps_equal_sales():
    lines = make_lines("2026-12-01", "2026-12-03", "AAB").assign(Line=1)
    assert sum_demand(load_exports(lines)) == {"A": 60, "B": 30}


def test_later_export_cancels_an_overlapping_line():
    header = "Order No,Date,Item,Quantity,Status\n"
    old = header + "S1,2026-12-01,A,1,Open\nS2,2026-12-02,A,20,Open\nS3,2026-12-02,A,300,Open"
    new = header + "S2,2026-12-02,A,20,Cancelled\nS4,2026-12-02,A,300,Open\nS5,2026-12-09,A,4,Open"
    assert sum_demand(load_exports(new, old)) == {"A": 605}


def test_exports_of_two_channels_are_added_and_a_copy_is_not():
    store = make_lines("2026-12-01", "2026-12-10", "A", 10)
    web = make_lines("2026-12-01", "2026-12-10", "A", 3)
    assert sum_demand(load_exports(store, web, store)) == {"A": 130}


NOVEMBER = make_lines("2026-11-01", "2026-11-30")
REFRESHES = {
    "increment": (make_lines("2026-12-01", "2026-12-07"), 370, 370),
    "same_file": (NOVEMBER, 300, 300),
    "rolling_window_with_corrections": (
        make_lines("2026-11-21", "2026-12-07", quantity=9),
        353,
        353,
    ),
    "rolling_window_with_deleted_line": (
        make_lines("2026-11-21", "2026-12-07").drop(index=4),
        360,
        370,
    ),
    "backdated_line": (
        pd.concat(
            [make_lines("2026-11-20", "2026-11-20", "A", 3), make_lines("2026-12-01", "2026-12-07")]
        ),
        373,
        370,
    ),
    "backfill": (make_lines("2026-10-01", "2026-10-31"), 610, 610),
    "one_item": (make_lines("2026-11-01", "2026-11-30", "A", 1), 30, 300),
}


@pytest.mark.parametrize("name", REFRESHES)
def test_refresh_replaces_only_what_it_exports_again(name):
    lines, expected_a, expected_b = REFRESHES[name]
    dataset = load_exports(NOVEMBER, make_source(lines, batch=1))
    assert sum_demand(dataset) == {"A": expected_a, "B": expected_b}


def test_refresh_of_one_channel_keeps_the_other():
    web = make_lines("2026-11-01", "2026-11-30", quantity=3)
    store = make_source(make_lines("2026-11-15", "2026-12-07"), batch=1)
    assert sum_demand(load_exports(web, NOVEMBER, store)) == {"A": 460, "B": 460}


def test_blank_transaction_does_not_make_its_day_unknown():
    dataset = load_exports(make_lines("2026-12-01", "2026-12-03", "A", ["4", "", "5"]))
    assert dataset.sales["quantity"].tolist() == [4, 5]


def test_refresh_reschedules_and_removes_firm_orders():
    header = "Order No,Date,Item,Quantity\nS1,2026-12-01,A,1\nS2,2026-12-02,A,2\n"
    old = header + "S3,2027-03-01,A,40\nS4,2027-04-01,A,500"
    dataset = load_exports(old, make_source(header + "S3,2027-03-09,A,40", batch=1))
    assert dataset.firm_demand[["date", "quantity"]].values.tolist() == [
        [pd.Timestamp("2027-03-09"), 40]
    ]
    assert sum_demand(dataset) == {"A": 3}


def test_refresh_with_one_month_replaces_its_partial_total():
    old = make_lines("2026-09-30", "2026-12-31", "A", [30, 30, 30, 12], "ME")
    new = make_lines("2026-12-31", "2026-12-31", "A", 31)
    dataset = load_exports(old, make_source(new, batch=1))
    assert dataset.sales_period == "month"
    assert dataset.sales["quantity"].tolist() == [30, 30, 30, 31]


def test_weeks_dated_by_their_sunday_end_before_the_as_of_date():
    dataset = load_exports(make_lines("2026-12-13", "2027-01-03", "A", 70, "7D"))
    assert dataset.sales["date"].dt.day.tolist() == [7, 14, 21, 28]


def test_monthly_totals_are_not_added_to_their_own_lines():
    months = "Item,Sep-26,Oct-26,Nov-26,Dec-26\nA,300,310,300,310"
    partly_covered = load_exports(months, make_lines("2026-11-16", "2027-01-03", "A"))
    assert partly_covered.sales_period == "month"
    assert partly_covered.sales["quantity"].tolist() == [300, 310, 300, 310]
    open_orders = make_lines("2026-11-01", "2026-12-31", "A", 2, "30D")
    assert sum_demand(load_exports(months, open_orders)) == {"A": 1220}
    covered = load_exports(months, make_lines("2026-09-01", "2027-01-03", "A"))
    assert (covered.sales_period, sum_demand(covered)) == ("day", {"A": 1250})


def test_period_columns_skip_total_partial_and_blank_periods():
    dataset = load_exports("""
        Item,Oct-26,Nov-26,Dec-26,Jan-27,Feb-27,Total
        A,10,,30,2,,42
        B,0,5,5,1,,11
    """)
    np.testing.assert_array_equal(dataset.sales["quantity"], [10, np.nan, 30, 0, 5, 5])
    assert list_issues(dataset, "partial_period") == [("A", 2), ("B", 1)]


def test_pivot_table_blanks_are_zero_and_unused_months_date_the_year():
    dataset = load_exports(
        "Item,Jan,Feb,Mar,Apr,May,Jun,Jul,Aug\nA,4,,,2,,,,\nB,,,1,1,1,,,", as_of=date(2026, 6, 2)
    )
    np.testing.assert_array_equal(
        dataset.sales["quantity"], [4, 0, 0, 2, 0, np.nan, np.nan, 1, 1, 1]
    )
    assert dataset.sales["date"].max() == pd.Timestamp("2026-05-01")


def test_future_period_columns_are_a_forecast():
    dataset = load_exports("Item,2026-11,2026-12,2027-01,2027-02\nA,10,20,31,56")
    assert (dataset.sales_period, sum_demand(dataset)) == ("month", {"A": 30})
    assert dataset.forecasts[["days", "quantity"]].values.tolist() == [[31, 31], [28, 56]]
    assert dataset.firm_demand.empty


@pytest.mark.parametrize(
    ("headers", "measure", "first_date", "last_date"),
    [
        ("Jan-24,Feb-24,Mar-24", "", "2024-01-01", "2024-03-01"),
        ("Nov-99,Dec-99,Jan-00", "", "1999-11-01", "2000-01-01"),
        ("Dec,Nov,Oct", "", "2026-12-01", "2026-10-01"),
        ("Nov,Dec,Jan", "", "2026-11-01", "2027-01-01"),
        ("Forecast Jan,Forecast Feb,Forecast Mar", "forecast", "2027-01-01", "2027-03-01"),
        ("Nov 23,Nov 30,Dec 07", "", "2026-11-23", "2026-12-07"),
        ("07-Dec,14-Dec,21-Dec", "", "2026-12-07", "2026-12-21"),
        ("Wk 52,Wk 53,Wk 1", "", "2026-12-21", "2027-01-04"),
        ("Forecast week 1,Forecast week 2,Forecast week 3", "forecast", "2027-01-04", "2027-01-18"),
        ("2026-W50,2026-W51,2026-W52", "", "2026-12-07", "2026-12-21"),
        ("W/E 2026-12-13,W/E 2026-12-20,W/E 2026-12-27", "", "2026-12-07", "2026-12-21"),
        ("2026-10 Qty,2026-11 Qty,2026-12 Qty", "qty", "2026-10-01", "2026-12-01"),
    ],
)
def test_find_period_columns_dates_headers(headers, measure, first_date, last_date):
    (group,) = find_period_columns(["Item", *headers.split(","), "Total"], AS_OF)
    dates = [f"{day:%Y-%m-%d}" for day in group.dates.values()]
    assert (group.measure, len(dates), dates[0], dates[-1]) == (measure, 3, first_date, last_date)


@pytest.mark.parametrize("headers", ["W1,W2,W3", "Week 4,Week 8,Week 12"])
def test_find_period_columns_ignores_warehouses_and_windows(headers):
    assert find_period_columns(headers.split(","), AS_OF) == []


@pytest.mark.parametrize(
    ("dates", "expected"),
    [
        ("2026-01-30,2026-02-27,2026-03-31", "month"),
        ("2026-01-05,2026-01-12,2026-02-02", "week"),
        ("2026-01-01,2026-01-02,2026-02-01", "day"),
    ],
)
def test_infer_period(dates, expected):
    assert infer_period(pd.Series(pd.to_datetime(dates.split(",")))) == expected
