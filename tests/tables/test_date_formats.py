from datetime import date

import pandas as pd
import pytest
import xlwt

from scrm_core.errors import AmbiguousError
from scrm_core.tables.reading import read_table
from scrm_core.tables.table import ReadOptions

CURRENT_YEAR = date.today().year


@pytest.fixture
def read_column(write_csv):
    def write_and_read(name, cells, options=None, rules=None):
        path = write_csv(f"Site;{name}", *(f"A;{cell}" for cell in cells))
        return read_table(path, options, rules=rules)

    return write_and_read


def format_dates(table):
    return table.frame.iloc[:, 1].dt.strftime("%Y-%m-%d").tolist()


@pytest.mark.parametrize(
    ("name", "cells", "expected"),
    [
        *(
            ("Bucket", [cell], ["2026-01-26"])
            for cell in ("2026-W05", "2026W05", "W05 2026", "KW 5/2026", "Week 5, 2026", "CW05/26")
        ),
        (
            "When",
            ["2026-W05-3", "2026W011", "2026-W53"],
            ["2026-01-28", "2025-12-29", "2026-12-28"],
        ),
        ("Week no", ["2026-W05"], ["2026-01-26"]),
        *(("Week", [cell], ["2026-01-26"]) for cell in ("202605", "05.2026", "2026-05", "5/2026")),
        ("CALWEEK", ["202605"], ["2026-01-26"]),
        ("Period", ["202605", "202630", "202631"], ["2026-01-26", "2026-07-20", "2026-07-27"]),
        *(("Sales month", [cell], ["2026-05-01"]) for cell in ("202605", "05.2026", "2026.05")),
        *(("X", [cell], ["2026-05-01"]) for cell in ("2026M05", "2026-05", "05/2026", "2026年5月")),
        ("Date", ["202512", "202601"], ["2025-12-01", "2026-01-01"]),
    ],
)
def test_weeks_and_months_are_parsed_as_dates(read_column, name, cells, expected):
    assert format_dates(read_column(name, cells)) == expected


def test_integer_periods_in_frame_are_dates():
    frame = pd.DataFrame({"site": "A", "YearMonth": [202605, 202606]})
    assert format_dates(read_table(frame)) == ["2026-05-01", "2026-06-01"]


@pytest.mark.parametrize(
    ("name", "cells"),
    [
        *((name, ["202605", "202606"]) for name in ("Order no", "Ordered", "Sales per month", "X")),
        ("Price", ["5.2026", "2026.05"]),
        ("Batch", ["2026W05", "2026W06"]),
        ("Week", ["5", "6"]),
        ("Sales month", ["202605", "45000", "199999"]),
        ("Period", ["202512", "202513", "202601"]),
        ("Month", ["202612", "202613"]),
        ("Period", ["2024-25", "2025-26"]),
    ],
)
def test_ids_amounts_and_fiscal_periods_are_not_dates(read_column, name, cells):
    assert read_column(name, cells).get_kind(name) != "date"


@pytest.mark.parametrize(
    ("cell", "expected_by_format"),
    [
        ("202605", {"year-week": "2026-01-26", "year-month": "2026-05-01"}),
        ("26-07-25", {"year-first": "2026-07-25", "day-first": "2025-07-26"}),
    ],
)
def test_ambiguous_format_raises_and_choice_is_reused_for_later_files(
    read_column, cell, expected_by_format
):
    with pytest.raises(AmbiguousError, match=cell) as error_info:
        read_column("Date", [cell])
    assert (error_info.value.option, set(error_info.value.choices)) == (
        "dates",
        set(expected_by_format),
    )
    for date_format, expected in expected_by_format.items():
        table = read_column("Date", [cell], ReadOptions(dates=date_format))
        assert format_dates(table) == [expected]
        assert format_dates(read_column("Date", [cell], rules=table.rules)) == [expected]


@pytest.mark.parametrize("year", [CURRENT_YEAR - 1, CURRENT_YEAR - 15])
@pytest.mark.parametrize(
    "pattern", ["%y-%m-%d", "%y/%m/%d %H:%M", "%d-%m-%y", "%d.%m.%y", "%m/%d/%y"]
)
def test_two_digit_year_position_is_detected(read_column, pattern, year):
    days = pd.date_range(f"{year}-07-06", periods=200)
    assert read_column("Date", days.strftime(pattern)).frame["Date"].tolist() == list(days)


def test_monthly_year_first_dates_are_not_read_as_days_of_2001(read_column):
    months = pd.date_range(f"{CURRENT_YEAR - 5}-01-01", periods=60, freq="MS")
    with pytest.raises(AmbiguousError, match="year-first"):
        read_column("Date", months.strftime("%y-%m-%d"))


@pytest.mark.parametrize(("is_1904", "serial"), [(True, 44_565), (False, 46_027)])
@pytest.mark.parametrize("suffix", ["xlsx", "xls"])
def test_serials_follow_workbook_date_system(tmp_path, write_xlsx, suffix, is_1904, serial):
    rows = [["Item", "Due date"], ["A1", serial]]
    path = write_xlsx(rows, date_1904=is_1904)
    if suffix == "xls":
        workbook = xlwt.Workbook()
        workbook.dates_1904 = is_1904
        sheet = workbook.add_sheet("Orders")
        for row_index in range(2):
            for column_index in range(2):
                sheet.write(row_index, column_index, rows[row_index][column_index])
        workbook.save(path := tmp_path / "table.xls")
    assert format_dates(read_table(path)) == ["2026-01-05"]
