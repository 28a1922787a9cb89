import numpy as np
import pandas as pd
import pytest

from scrm_core import ScrmError, SeriesChoices, build_demand, read_table
from scrm_core.forecasting.sales_lines import suggest_choices
from scrm_core.forecasting.series import Demand

NAN = np.nan


def aggregate_lines(lines, every="week", **options) -> Demand:
    frame = pd.DataFrame(lines, columns=["date", "sku", "qty"])
    table = read_table(frame.assign(date=pd.to_datetime(frame["date"], format="ISO8601")))
    return build_demand(table, SeriesChoices("date", "qty", "sku", every=every, **options))


def make_lines(start, end, item="A", quantity=2, lines_per_date=1, freq="D"):
    return [
        (f"{day:%Y-%m-%d}", item, quantity) for day in pd.date_range(start, end, freq=freq)
    ] * lines_per_date


def test_weeks_start_on_monday_and_partial_weeks_are_dropped():
    demand = aggregate_lines(make_lines("2024-01-03", "2024-01-25"))
    assert list(demand.get_dates().strftime("%a %d")) == ["Mon 08", "Mon 15"]
    assert demand.values.tolist() == [[14, 14]]
    assert "first and last week" in " ".join(demand.notes)


def test_week_ending_on_friday_is_complete_if_weekends_are_closed():
    assert aggregate_lines(make_lines("2024-01-01", "2024-03-29", freq="B")).values.shape == (1, 13)


def test_weekly_data_keeps_weekday_and_rejects_daily_frequency():
    lines = make_lines("2024-01-05", "2024-03-01", freq="7D")
    assert set(aggregate_lines(lines).get_dates(horizon=3).day_name()) == {"Friday"}
    with pytest.raises(ScrmError, match="one figure a week"):
        aggregate_lines(lines, every="day")


def test_undated_row_does_not_become_item():
    demand = aggregate_lines([(None, "Total", 28), *make_lines("2024-01-01", "2024-01-14")])
    assert (demand.items, demand.values.tolist()) == (["A"], [[14, 14]])
    assert "1 row with no date" in demand.notes[0]


def test_monthly_periods_are_calendar_months():
    assert aggregate_lines(
        make_lines("2024-01-01", "2024-03-10"), every="month"
    ).values.tolist() == [[62, 58]]


def test_canceled_order_is_dropped_and_later_return_is_not_subtracted():
    reversal_lines = [
        ("2024-01-02 10:00", "A", 9000),
        ("2024-01-02 10:12", "A", -9000),
        ("2024-01-09", "A", -5),
    ]
    demand = aggregate_lines([*make_lines("2024-01-01", "2024-01-14"), *reversal_lines])
    assert demand.values.tolist() == [[14, 14]]
    assert "the largest of 9,000" in demand.notes[0]


def test_closed_week_and_time_before_first_sale_are_nan_but_gap_is_zero():
    lines = make_lines("2024-01-01", "2024-01-14", lines_per_date=3) + make_lines(
        "2024-01-22", "2024-02-04", lines_per_date=3
    )
    demand = aggregate_lines([*lines, ("2024-01-08", "B", 4), ("2024-01-30", "B", 6)])
    np.testing.assert_array_equal(demand.values, [[42, 42, NAN, 42, 42], [NAN, 4, NAN, 0, 6]])


@pytest.mark.parametrize(("gaps", "expected"), [(None, NAN), ("zero", 0)])
def test_gap_defaults_to_unknown_if_zeros_are_explicit(gaps, expected):
    lines = [("2024-01-01", "A", 3), ("2024-01-08", "A", 0), ("2024-01-22", "A", 5)]
    np.testing.assert_array_equal(aggregate_lines(lines, gaps=gaps).values, [[3, 0, expected, 5]])


@pytest.mark.parametrize("date_format", ["%b-%y", "%Y-%m", "%B %Y", "%Y-%m-%d"])
def test_wide_table_needs_no_date_or_quantity_column(tmp_path, date_format):
    header = ",".join(pd.date_range("2023-11-01", periods=4, freq="MS").strftime(date_format))
    (tmp_path / "wide.csv").write_text(f"Part,{header}\n007,1,0,,4\n008,0,1,2,3\n")
    table = read_table(tmp_path / "wide.csv")
    demand = build_demand(table, suggest_choices(table))
    assert (demand.items, demand.frequency, str(demand.start_date)) == (
        ["007", "008"],
        "month",
        "2023-11-01",
    )
    np.testing.assert_array_equal(demand.values, [[1, 0, NAN, 4], [NAN, 1, 2, 3]])


def test_wide_table_parses_dotted_dates_and_skips_empty_item_column(tmp_path):
    header = "Note;Name;30.11.2023;31.12.2023;31.01.2024"
    (tmp_path / "wide.csv").write_text(f"{header}\n;Bolt;1;0;4\n;Nut;5;2;3\n")
    table = read_table(tmp_path / "wide.csv")
    for choices in (suggest_choices(table), SeriesChoices(every="month")):
        demand = build_demand(table, choices)
        assert (demand.items, demand.values.tolist()) == (["Bolt", "Nut"], [[1, 0, 4], [5, 2, 3]])


def test_total_revenue_is_quantity_times_price():
    frame = pd.DataFrame(
        {
            "day": pd.date_range("2024-01-01", periods=3).repeat(2),
            "n": [2, 3] * 3,
            "p": [1.5, 10] * 3,
        }
    )
    demand = build_demand(read_table(frame), SeriesChoices("day", "n", price="p", every="day"))
    assert (demand.items, demand.values.tolist()) == (["total"], [[33, 33, 33]])


@pytest.mark.parametrize(
    ("first_period", "column_count", "every", "expected_start"),
    [(202601, 20, "week", "2025-12-29"), (202510, 6, "month", "2025-10-01")],
)
def test_wide_table_parses_year_period_headers(first_period, column_count, every, expected_start):
    periods = [first_period + index for index in range(column_count)]
    periods = [
        period + 88 if every == "month" and period % 100 > 12 else period for period in periods
    ]
    columns = {"item": ["A", "B"]} | {str(period): [3, 5] for period in periods}
    table = read_table(pd.DataFrame(columns))
    demand = build_demand(table, SeriesChoices(item="item", every=every))
    assert (str(demand.start_date), demand.values.sum()) == (expected_start, 8 * column_count)
