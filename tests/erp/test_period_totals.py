import pytest

from tests.erp.line_exports import list_issues, load_exports, make_lines, sum_demand


@pytest.mark.parametrize(
    "text",
    [
        "Item,Quarter,Qty sold\nA,2026-Q3,30\nA,2026-Q4,60\nA,2027-Q1,2",
        "Item,Year,Quarter,Qty sold\nA,2026,Q3,30\nA,2026,Q4,60\nA,2027,Q1,2",
        "Item,Date,Qty sold\nA,2026-09-30,30\nA,2026-12-31,60\nA,2027-03-31,2",
        "Item,Sales Q3 2026,Sales Q4 2026,Sales Q1 2027\nA,30,60,2",
    ],
)
def test_quarterly_totals_are_divided_among_their_months(text):
    dataset = load_exports(text)

    assert dataset.sales["date"].dt.month.tolist() == [7, 8, 9, 10, 11, 12]
    assert dataset.sales["quantity"].tolist() == [10, 10, 10, 20, 20, 20]
    assert list_issues(dataset, "partial_period") == [("A", 2)]


def test_year_and_week_columns_are_iso_weeks():
    dataset = load_exports(
        "Item,Year,Week,Qty sold\nA,2026,51,1\nA,2026,52,2\nA,2026,53,4\nA,2027,53,8"
    )

    assert dataset.sales["date"].dt.strftime("%m-%d").tolist() == ["12-14", "12-21", "12-28"]
    assert dataset.sales["quantity"].tolist() == [1, 2, 12]


@pytest.mark.parametrize(("header", "expected"), [("Date", 40), ("Week", 30)])
def test_last_thursday_counts_unless_it_starts_a_week(header, expected):
    lines = make_lines("2026-12-10", "2026-12-31", "A", frequency="7D")

    assert sum_demand(load_exports(lines.rename(columns={"Date": header}))) == {"A": expected}


def test_forecast_with_a_row_per_month_is_a_forecast_by_period():
    dataset = load_exports(
        "Item,Month,Forecast\nA,2027-01,31\nA,2027-02,56", stock="Item,On hand\nA,5"
    )

    assert dataset.forecasts[["days", "quantity"]].to_numpy().tolist() == [[31, 31], [28, 56]]
    assert (len(dataset.sales), len(dataset.firm_demand)) == (0, 0)


def test_actuals_beside_a_forecast_are_the_history():
    dataset = load_exports(
        "Item,Month,Actual,Forecast\nA,2026-11,7,9\nA,2026-12,8,9\nA,2027-01,,31"
    )

    assert (sum_demand(dataset), sum_demand(dataset, "forecasts")) == ({"A": 15}, {"A": 49})
