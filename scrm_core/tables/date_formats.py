"""Detect date formats that need column-level evidence: 26-07-06, and 202605 (week or month)."""

from dataclasses import dataclass
from datetime import date

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from scrm_core.arrays import BoolArray, IntArray
from scrm_core.tables import name_hints
from scrm_core.tables.ambiguity import AmbiguousValues
from scrm_core.tables.column import match_regex
from scrm_core.tables.dates import DatetimeArray, make_date, make_week_date, parse_year_first
from scrm_core.tables.table import DateOrder

_SHORT_DATE_PATTERN = r"^\d\d[-/.]\d\d?[-/.]\d\d?([ T,]|$)"
_YEAR_PATTERN = r"199\d|20[0-4]\d"
_PERIOD_PATTERN = (
    rf"^(?:(?P<year>{_YEAR_PATTERN})(?:[-/._ ]?(?P<number>\d\d)(?:\.0)?|[-/](?P<digit>\d))"
    rf"|(?P<leading_number>\d\d?)[-/.](?P<trailing_year>{_YEAR_PATTERN}))$"
)
_MARGIN_YEARS = 3
_MAX_FISCAL_PERIOD = 16


@dataclass(frozen=True, eq=False)
class DateFormats:
    """The candidate formats for some of a column's distinct values, and the evidence for each.

    Attributes:
        is_affected: Mask of the distinct values that have one of these formats.
        dates_by_format: For each format, the date of each affected value, or NaT. Two-digit years
            have only `year-first` here: as `day-first` they keep the result of `parse_dates`.
        proven_format: The format that the values establish. It overrides an earlier file's.
        likely_format: The format to use when nothing else decides. If None, an unresolved format
            raises `AmbiguousError`.
    """

    is_affected: BoolArray
    dates_by_format: dict[DateOrder, DatetimeArray]
    proven_format: DateOrder | None
    likely_format: DateOrder | None

    @property
    def is_parsed(self) -> BoolArray:
        """Mask of the distinct values that are valid in at least one format."""
        return np.asarray(~np.isnat(np.array(list(self.dates_by_format.values()))).all(axis=0))


def detect_year_first(texts: pa.Array, dates: AmbiguousValues) -> DateFormats | None:
    """Compare `texts` parsed year-first with the year-last `dates`.

    Returns None if no value is a valid year-first date with a two-digit year.
    """
    is_affected = match_regex(texts, _SHORT_DATE_PATTERN)
    if not is_affected.any():
        return None
    year_first = np.full(len(texts), "NaT", "datetime64[us]")
    year_first[is_affected] = parse_year_first(texts.filter(is_affected))
    year_first_years, year_last_years = (
        _get_years(year_first),
        _get_years(dates.resolve_values(None)[is_affected]),
    )
    if not len(year_first_years):
        return None
    proven_format: DateOrder | None = None
    likely_format: DateOrder | None = None
    # One mistyped date must not decide the column.
    invalid_margin = max(1, 0.1 * is_affected.sum())
    if not len(year_last_years) or len(year_first_years) - len(year_last_years) > invalid_margin:
        proven_format = "year-first"
    elif len(year_last_years) - len(year_first_years) > invalid_margin:
        proven_format = "day-first"
    else:
        # Days of the month that are misread as years range from 2001 to 2031.
        span_vote = _compare_years(np.ptp(year_first_years), np.ptp(year_last_years))
        current_year = date.today().year
        age_vote = _compare_years(
            abs(year_first_years - current_year).max(), abs(year_last_years - current_year).max()
        )
        has_dashes = match_regex(texts.filter(is_affected), r"^\d\d-\d\d-\d\d").all()
        if span_vote and age_vote in (span_vote, None):
            proven_format = span_vote
        elif not span_vote and (age_vote == "day-first" or not (age_vote or has_dashes)):
            likely_format = "day-first"
    return DateFormats(is_affected, {"year-first": year_first}, proven_format, likely_format)


def _get_years(timestamps: DatetimeArray) -> IntArray:
    valid_timestamps: DatetimeArray = timestamps[~np.isnat(timestamps)]
    return valid_timestamps.astype("datetime64[Y]").astype(np.int64) + 1970


def _compare_years(year_first: np.integer, year_last: np.integer) -> DateOrder | None:
    """Return the format whose year count is smaller by at least `_MARGIN_YEARS`, or None."""
    if abs(year_first - year_last) < _MARGIN_YEARS:
        return None
    return "year-first" if year_first < year_last else "day-first"


def detect_periods(name: str, texts: pa.Array) -> DateFormats | None:
    """Parse `texts` such as 202605 both as ISO weeks and as months.

    The column `name` is evidence for one of the two. Returns None if no value has this form, or if
    the values are fiscal years or fiscal periods.
    """
    is_affected = match_regex(texts, _PERIOD_PATTERN)
    if not is_affected.any():
        return None
    period_texts = texts.filter(is_affected)
    match_groups = pc.extract_regex(period_texts, _PERIOD_PATTERN).to_pylist()
    pairs = [
        (
            groups["year"] or groups["trailing_year"],
            int(groups["number"] or groups["digit"] or groups["leading_number"]),
        )
        for groups in match_groups
    ]
    weeks, months = np.full((2, len(texts)), "NaT", "datetime64[us]")
    weeks[is_affected] = [make_week_date(year, number) for year, number in pairs]
    months[is_affected] = [make_date(year, number, "1") for year, number in pairs]

    numbers = {number for _, number in pairs}
    high_numbers = {number for number in numbers if number > 12}
    has_many_years = len({year for year, _ in pairs}) > 1
    named_period = name_hints.get_period_format(name)
    proven_format = named_period
    if high_numbers and named_period != "year-week":
        is_fiscal_year = all(number == (int(year) + 1) % 100 for year, number in pairs)  # 2025-26
        is_fiscal_period = max(numbers) <= _MAX_FISCAL_PERIOD
        if named_period or (has_many_years and (is_fiscal_year or is_fiscal_period)):
            return None
        if len(high_numbers) > 1 or high_numbers == numbers:
            proven_format = "year-week"
    is_month_spelling = match_regex(period_texts, "[-/]").all()
    is_monthly = not high_numbers and (has_many_years or is_month_spelling)
    dates_by_format: dict[DateOrder, DatetimeArray] = {"year-week": weeks, "year-month": months}
    return DateFormats(
        is_affected, dates_by_format, proven_format, "year-month" if is_monthly else None
    )
