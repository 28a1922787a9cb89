"""Parse dates in common formats, and test whether a column has a consistent day order."""

import calendar
import re
from collections.abc import Callable
from datetime import date

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from scrm_core.tables.ambiguity import AmbiguousValues
from scrm_core.tables.column import DistinctValues, match_regex

DatetimeArray = NDArray[np.datetime64]

_MONTH_NAMES = (
    "january januar janvier enero janeiro gennaio januari jänner",
    "february februar février fevrier febrero fevereiro febbraio februari",
    "march märz mrz mars marzo março maart mrt",
    "april avril abril aprile",
    "may mai mayo maio maggio mei",
    "june juni juin junio junho giugno",
    "july juli juillet julio julho luglio",
    "august août aout agosto augustus",
    "september septembre septiembre setembro settembre",
    "october oktober octobre octubre outubro ottobre",
    "november novembre noviembre novembro",
    "december dezember décembre decembre diciembre dezembro dicembre",
)
_MONTH_BY_NAME = {
    name[:length]: month
    for month, names in enumerate(_MONTH_NAMES, 1)
    for name in names.split()
    for length in (3, 4, None)
}
_IGNORED_WORDS = re.compile(
    r"^(mon|tue|wed|thu|fri|sat|sun)[a-z]*|(?<=\d)(st|nd|rd|th|er)\b|\b(of|de)\b"
)
_DATETIME_PATTERN = (
    r"(?i)^(?P<day>.*?)(?:(?:[ ,T:_]+|,? at )"
    r"(?P<clock>\d\d?:\d\d(?::\d\d(?:[.,]\d+)?)?(?: ?[ap]m\b)?)"
    r"(?P<zone> ?(?:Z|UTC|GMT|[A-Z]{1,3}[SDE]T)? ?(?:[-+]\d\d?(?::?\d\d)?)?"
    r"(?: ?\[?[A-Z]+/[\w/-]+\]?)?))?$"
)
_WEEK_WORD_PATTERN = r"(?:[kc]w|wk|week|woche|sem(?:aine|ana)?)"
_WEEK_FORMATS = tuple(
    re.compile(pattern)
    for pattern in (
        rf"(?P<year>(19|20)\d\d)[-/._ ]*(w|{_WEEK_WORD_PATTERN})[-. ]*"
        r"(?P<week>\d\d?)(-?(?P<day>[1-7]))?",
        rf"(w|{_WEEK_WORD_PATTERN})[-. ]*(?P<week>\d\d?)[-/.,_ ]+(?P<year>(19|20)\d\d)",
        rf"{_WEEK_WORD_PATTERN}[-. ]*(?P<week>\d\d?)[/' ]+(?P<year>\d\d)",
    )
)
LETTERED_PERIOD_PATTERN = r"(?i)^(\d{4}\W?[wm]\d|[wm]\d)"
# A date outside this range is a placeholder for "never" or "not yet".
_MIN_DATE, _MAX_DATE = np.datetime64("1901-01-02", "us"), np.datetime64("2200-01-01", "us")
PLACEHOLDER_YEAR_PATTERN = r"\b(0000|0001|1753|1899|190[01]|2999|4712|9999)\b"
_NAT = np.datetime64("NaT", "us")


def looks_like_date(cell: str) -> bool:
    """Return whether `cell` parses as a date in either day order, with an optional time."""
    datetime_match = re.match(_DATETIME_PATTERN, cell) if len(cell) < 60 else None
    return datetime_match is not None and any(_parse_day(datetime_match["day"]))


def parse_dates(values: DistinctValues) -> AmbiguousValues:
    """Parse `values` both day-first and month-first, as local time without the time zone."""
    timestamps = _parse_timestamps(values.texts, _parse_day)
    return AmbiguousValues({"day-first": timestamps[:, 0], "month-first": timestamps[:, 1]})


def parse_year_first(texts: pa.Array) -> DatetimeArray:
    """Parse `texts` such as 26-07-06 as year, month and day, with NaT for an invalid date."""
    return _parse_timestamps(texts, _parse_year_first_day).ravel()


def _parse_timestamps(
    texts: pa.Array, parse_day: Callable[[str], tuple[date | None, ...]]
) -> DatetimeArray:
    """Return an array with one row per text and one column per result of `parse_day`."""
    groups = pc.extract_regex(texts, _DATETIME_PATTERN)
    day_texts, time_texts = (
        pc.struct_field(groups, group_index).fill_null("").dictionary_encode()
        for group_index in (0, 1)
    )
    dates = np.array(
        [parse_day(day_text) for day_text in day_texts.dictionary.to_pylist()], "datetime64[us]"
    )
    times = np.array(
        [_parse_time_of_day(time_text) for time_text in time_texts.dictionary.to_pylist()], "m8[us]"
    )
    return mask_placeholder_dates(
        dates[day_texts.indices.to_numpy()] + times[time_texts.indices.to_numpy(), None]
    )


def extract_time_zones(texts: pa.Array) -> pa.DictionaryArray | None:
    """Return the zone suffix after the time of day in each of `texts`, or None if none has one."""
    if not match_regex(texts, r"(?i):\d\d([.,]\d+)?( ?[ap]m)? ?([-+\[z]|[a-z]{3})").any():
        return None
    zones = pc.struct_field(pc.extract_regex(texts, _DATETIME_PATTERN), "zone")
    return zones.fill_null("").dictionary_encode()


def mask_placeholder_dates(timestamps: DatetimeArray) -> DatetimeArray:
    """Return `timestamps` with NaT for those before 1901-01-02 or from 2200-01-01 on."""
    return np.where((timestamps >= _MIN_DATE) & (timestamps < _MAX_DATE), timestamps, _NAT)


def _parse_day(text: str) -> tuple[date | None, date | None]:
    """Return `text` parsed day-first and month-first, with None for an invalid date."""
    text = _IGNORED_WORDS.sub("", text.casefold()).strip(" ,")
    if numeric_match := re.fullmatch(r"(\d\d?)([-/. ]) ?(\d\d?)\2 ?(\d{4}|\d\d)\.?", text):
        first, _, second, year = numeric_match.groups()
        return make_date(year, int(second), first), make_date(year, int(first), second)
    day = _parse_unambiguous_day(text)
    return day, day


def _parse_year_first_day(text: str) -> tuple[date | None]:
    fields = re.fullmatch(r"(\d\d)([-/.])(\d\d?)\2(\d\d?)", text)
    return (make_date(fields[1], int(fields[3]), fields[4]) if fields else None,)


def _parse_unambiguous_day(text: str) -> date | None:
    if date_match := re.fullmatch(r"(\d{4})[-/.年] ?(\d\d?)[-/.月] ?(\d\d?)[.日]?", text):
        return make_date(date_match[1], int(date_match[2]), date_match[3])
    if date_match := re.fullmatch(r"(19\d\d|20\d\d)(\d\d)(\d\d)", text):
        return make_date(date_match[1], int(date_match[2]), date_match[3])
    if date_match := re.fullmatch(r"(\d{4})[-/](\d\d)", text):
        return make_date(date_match[1], int(date_match[2]), "1")
    if date_match := re.fullmatch(r"(\d\d?)[-/](\d{4})", text):
        return make_date(date_match[2], int(date_match[1]), "1")
    if month_match := re.fullmatch(r"((?:19|20)\d\d)(?:[-/._ ]?m|年)(\d\d?)月?", text):
        return make_date(month_match[1], int(month_match[2]), "1")
    if month_match := re.fullmatch(r"m(\d\d?)[-/._ ]((?:19|20)\d\d)", text):
        return make_date(month_match[2], int(month_match[1]), "1")
    for week_format in _WEEK_FORMATS:
        if week_match := week_format.fullmatch(text):
            weekday = int(week_match.groupdict().get("day") or 1)
            return make_week_date(week_match["year"], int(week_match["week"]), weekday)
    names = re.findall(r"[^\W\d_]+", text)
    if len(names) != 1 or names[0] not in _MONTH_BY_NAME:
        return None
    month = _MONTH_BY_NAME[names[0]]
    match re.findall(r"\d+", text):
        case [year, day] if len(year) == 4:
            return make_date(year, month, day)
        case [day, year]:
            return make_date(year, month, day)
        case [year] if len(year) == 4 or re.fullmatch(r"\D+[-']\d\d", text):
            return make_date(year, month, "1")
    return None


def make_date(year_text: str, month: int, day_text: str) -> date | None:
    """Return the date, or None if it is invalid. A two-digit `year_text` maps to 1969 to 2068."""
    if len(year_text) not in (2, 4) or len(day_text) > 2:
        return None
    year, day = int(year_text), int(day_text)
    if len(year_text) == 2:
        year += 2000 if year < 69 else 1900
    is_valid = year > 0 and 1 <= month <= 12 and 1 <= day <= calendar.monthrange(year, month)[1]
    return date(year, month, day) if is_valid else None


def make_week_date(year_text: str, week: int, weekday: int = 1) -> date | None:
    """Return a day of an ISO week (`weekday` 1 is Monday), or None if the week does not exist."""
    year = int(year_text) + (2000 if len(year_text) == 2 else 0)
    week_count = date(year, 12, 28).isocalendar().week
    return date.fromisocalendar(year, week, weekday) if 1 <= week <= week_count else None


def _parse_time_of_day(text: str) -> int | None:
    """Return the microseconds since midnight, or None if the time is invalid."""
    components = [float(component) for component in re.findall(r"[\d.]+", text.replace(",", "."))]
    hour, minute, second = [*components, 0, 0, 0][:3]
    if text.casefold().endswith("m") and hour <= 12:
        hour = hour % 12 + 12 * text.casefold().endswith("pm")
    is_valid = hour <= 24 and minute < 60 and second <= 60
    return round((hour * 3600 + minute * 60 + second) * 1e6) if is_valid else None


def parse_serial_dates(numbers: NDArray[np.float64], is_1904: bool) -> DatetimeArray:
    """Convert spreadsheet serial dates (1954 to 2119), and Unix seconds or milliseconds (2001 on).

    With `is_1904`, serial dates count from 1904-01-01 instead of 1899-12-30. Any other number gives
    NaT.
    """
    unix_epoch_serial = 24_107 if is_1904 else 25_569
    seconds = np.select(
        [
            (numbers >= 20_000) & (numbers < 80_000),
            (numbers >= 1e9) & (numbers < 4e9),
            (numbers >= 1e12) & (numbers < 4e12),
        ],
        [(numbers - unix_epoch_serial) * 86_400, numbers, numbers / 1000],
        np.nan,
    )
    return np.round(seconds).astype("datetime64[s]").astype("datetime64[us]")


def is_better_fit(dates: AmbiguousValues, values: DistinctValues, day_order: str) -> bool:
    """Return whether the ambiguous `dates` fit the unambiguous ones clearly better in `day_order`.

    A spreadsheet in the wrong locale converts only some dates. The unconverted ones all indicate
    one order, so the corruption is detectable only from the weekdays, the date range and the row
    order.
    """
    is_ambiguous = dates.is_ambiguous
    is_unambiguous = dates.is_parsed & ~is_ambiguous
    if min(is_ambiguous.sum(), is_unambiguous.sum()) < 2:
        return False
    scores, other_scores = (
        _compute_misfit_scores(dates, values, order)
        for order in (day_order, dates.get_other_convention(day_order))
    )
    # With few distinct dates, one order often fits better by chance.
    day_count = len(np.unique(dates.by_convention[day_order][is_ambiguous].astype("datetime64[D]")))
    margin = 0.25 if day_count >= 12 else 0.6 if day_count >= 4 else np.inf
    return bool(
        ((other_scores - scores > margin) & (scores < 0.05)).any()
        and (scores <= other_scores + 0.1).all()
    )


def _compute_misfit_scores(
    dates: AmbiguousValues, values: DistinctValues, day_order: str
) -> NDArray[np.float64]:
    """Score from 0 to 1 how far `day_order` violates the weekdays, date range and row order."""
    days = dates.resolve_values(day_order).astype("datetime64[D]").astype(np.int64)
    is_ambiguous = dates.is_ambiguous
    unambiguous_days, ambiguous_days = (
        np.unique(days[dates.is_parsed & ~is_ambiguous]),
        np.unique(days[is_ambiguous]),
    )
    weekdays = np.unique(unambiguous_days % 7)
    has_weekday_pattern = len(unambiguous_days) >= 3 * len(weekdays)
    is_weekday_outlier = ~np.isin(ambiguous_days % 7, weekdays) & has_weekday_pattern
    is_out_of_range = (
        (ambiguous_days < unambiguous_days[0] - 31) | (ambiguous_days > unambiguous_days[-1] + 31)
    ) & (len(unambiguous_days) >= 8)
    codes = values.codes[:100_000]
    parsed_codes = np.compress(dates.is_parsed[codes], codes)
    steps = np.diff(np.take(days, parsed_codes))
    steps = steps[steps != 0]
    reversal_fraction = min((steps < 0).sum(), (steps > 0).sum()) / max(len(steps), 1)
    # Only some steps involve an ambiguous date, so a few reversals are strong evidence.
    disorder_score = 0.0 if reversal_fraction < 0.01 else min(1.0, 5 * reversal_fraction)
    return np.array(
        [is_weekday_outlier.mean(), is_out_of_range.mean(), disorder_score * (len(steps) >= 12)]
    )
