"""Find periods that run across the columns, such as "Jan-24", "Sales Mar" or "Week 12"."""

import re
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import date, timedelta
from itertools import pairwise

import pandas as pd

from scrm_core.erp.candidates import list_candidates
from scrm_core.erp.column_profile import NUMERIC_PROFILE
from scrm_core.erp.quarters import split_quarter
from scrm_core.schema.header_units import normalize_text
from scrm_core.tables.dates import looks_like_date
from scrm_core.tables.reading import read_table
from scrm_core.tables.table import DateOrder, ReadOptions

MIN_PERIOD_COUNT = 3
WEEK_ENDING = re.compile(r"\b(week end(ing)?|wk end(ing)?|w e|we)\b")
_HEADER = "Column names"
_MONTH_NAMES = (
    "jan january januar janv janvier ene enero",
    "feb february februar fev fevr fevrier febrero",
    "mar march marz mrz mars marzo",
    "apr april avr avril abr abril",
    "may mai mayo",
    "jun june juni juin junio",
    "jul july juli juil juillet julio",
    "aug august aout ago agosto",
    "sep sept september septembre septiembre",
    "oct october okt oktober octobre octubre",
    "nov november novembre noviembre",
    "dec december dez dezember decembre dic diciembre",
)
MONTH_NUMBERS = {
    name: number for number, names in enumerate(_MONTH_NAMES, 1) for name in names.split()
}
_NAMED_MONTH = re.compile(
    r"(?P<prefix>[a-z ]*?) ?(?:(?P<leading_number>\d{4}|\d\d?) )?"
    rf"\b(?P<month>{'|'.join(MONTH_NUMBERS)})\b"
    r"(?: (?P<number>\d{4}|\d\d?))?(?P<suffix>[a-z ]*)"
)
_NUMBERED_WEEK = re.compile(
    r"(?P<prefix>[a-z ]*?) ?\b(?P<word>week|wk|[kc]?w|woche|semaine|semana) (?P<number>\d{1,3})"
    r"(?P<suffix>(?: [a-z]+)*)"
)
_RELATIVE_PERIOD = re.compile(
    r"(?i)(?P<words>\D*?)(?<![a-z])(?P<unit>[mws]|wk|week|woche|semaine|semana|month|monat|mois|mes)"
    r" ?(?P<offset>[-+] ?\d\d?)\)?"
)
_PERIODS_AGO = re.compile(
    r"(?i)(?P<words>\D*?)(?P<offset>\d\d?)[ _]?(?P<unit>month|week)s?[ _]ago\)?"
)
_NUMERIC_MONTH = re.compile(r"(?:19|20)\d\d[-/._ ]\d\d?|\d\d?[-/._ ](?:19|20)\d\d")
_COMPACT_PERIOD = re.compile(r"(?:19|20)\d\d[0-5]\d")
_WORDS = r"[^\W\d_][^\d]*"
_LABELLED_PERIODS = (
    re.compile(rf"(?P<words>{_WORDS}?)[ _:]+(?P<period>\d.*)"),
    re.compile(rf"(?P<words>{_WORDS}?)[ _:]+(?P<period>.+)"),
    re.compile(rf"(?P<period>.*\d)[ _:]+\(?(?P<words>{_WORDS})"),
)
_CALENDAR_WORDS = re.compile(
    rf"{WEEK_ENDING.pattern}|\b(week|wk|w c|wc|month|of|starting|commencing|beginning)\b"
)
_FORECAST_WORDS = re.compile(
    r"\b(forecast\w*|fc(st)?|plan\w*|budget|prognose|prevision\w*|pronostico)\b"
)
_REPEAT_SUFFIX = re.compile(r"(?: \(\d\)|(?<=[a-z])\.\d)$")
# "W1", "W2" and "W3" are as likely to be warehouses.
_MIN_LETTERED_WEEKS = 8
_WEEKS_PER_YEAR = 53

# A month and a day of it, or 0 and an ISO week.
type _PartialDate = tuple[int, int]


@dataclass(frozen=True)
class PeriodColumns:
    """Columns that hold one measure for consecutive periods.

    Attributes:
        measure: The words that their headers share, such as "sales"; or "".
        dates: Each column's date, by header. For "week ending", it is the first day of the week.
        has_years: The headers state their years. If not, the years were assumed.
    """

    measure: str
    dates: dict[str, pd.Timestamp]
    has_years: bool = True


def find_period_columns(
    headers: Sequence[str], today: date, date_order: DateOrder | None = None
) -> list[PeriodColumns]:
    """Group the `headers` that name periods by their measure.

    Args:
        headers: A table's column names, in order.
        today: Periods with no year end at the latest in this date's period; those of a forecast
            end at the earliest in it.
        date_order: Resolves headers such as 01/02/2024 and 202605.

    Returns:
        The groups of at least three periods.

    Raises:
        AmbiguousError: The headers can be read in two date orders.
    """
    months: dict[str, dict[str, re.Match[str]]] = defaultdict(dict)
    weeks: dict[str, dict[str, re.Match[str]]] = defaultdict(dict)
    date_texts: dict[str, dict[str, str]] = defaultdict(dict)
    offsets: dict[tuple[str, bool], dict[str, int]] = defaultdict(dict)
    quarters: dict[str, dict[str, pd.Timestamp]] = defaultdict(dict)
    for header in headers:
        text = normalize_text(_REPEAT_SUFFIX.sub("", header))
        match = _NAMED_MONTH.fullmatch(text)
        if relative := _RELATIVE_PERIOD.fullmatch(header) or _PERIODS_AGO.fullmatch(header):
            key = normalize_text(relative["words"]), relative["unit"][0] in "mM"
            sign = 1 if "+" in relative["offset"] else -1
            offsets[key][header] = sign * int(relative["offset"].lstrip("+- "))
        elif quarter := split_quarter(header):
            quarters[quarter[0]][header] = quarter[1]
        elif match and not (match["leading_number"] and match["number"]):
            months[f"{match['prefix']} {match['suffix']}"][header] = match
        elif period := _split_period(header):
            date_texts[period[0]][header] = period[1]
        elif match := _NUMBERED_WEEK.fullmatch(text):
            weeks[f"{match['prefix']} {match['suffix']}"][header] = match
    groups = [
        *(_date_months(words, matches, today) for words, matches in months.items()),
        *(_date_weeks(words, matches, today) for words, matches in weeks.items()),
        *(_date_offsets(*key, numbers, today) for key, numbers in offsets.items()),
        *(
            PeriodColumns(words, _parse_dates(texts, date_order))
            for words, texts in date_texts.items()
            if len(texts) >= MIN_PERIOD_COUNT
        ),
    ]
    groups = [_remove_calendar_words(g) for g in groups if len(g.dates) >= MIN_PERIOD_COUNT]
    # Beside shorter periods, quarters are their subtotals.
    return groups or [
        PeriodColumns(words, dates)
        for words, dates in quarters.items()
        if len(dates) >= MIN_PERIOD_COUNT
    ]


def _split_period(header: str) -> tuple[str, str] | None:
    """Split `header` into its other words and its date. Return None if it has no date."""
    matches = filter(None, (pattern.fullmatch(header) for pattern in _LABELLED_PERIODS))
    for words, text in (("", header), *((match["words"], match["period"]) for match in matches)):
        if (
            looks_like_date(text)
            or _NUMERIC_MONTH.fullmatch(text)
            or _COMPACT_PERIOD.fullmatch(text)
        ):
            return normalize_text(words), text
    return None


def _remove_calendar_words(group: PeriodColumns) -> PeriodColumns:
    offset = pd.Timedelta(days=6 if WEEK_ENDING.search(group.measure) else 0)
    return PeriodColumns(
        " ".join(_CALENDAR_WORDS.sub("", group.measure).split()),
        {header: day - offset for header, day in group.dates.items()},
        group.has_years,
    )


def _date_months(words: str, matches: dict[str, re.Match[str]], today: date) -> PeriodColumns:
    months = {header: MONTH_NUMBERS[match["month"]] for header, match in matches.items()}
    numbered_parts = {
        header: (months[header], int(digits))
        for header, match in matches.items()
        if (digits := match["number"] or match["leading_number"])
    }
    if not numbered_parts:
        return _assume_years(words, {header: (month, 1) for header, month in months.items()}, today)
    # "Jan 12" is a day, and not January 2012, if it is a day or a week from its neighbours.
    days = _assume_years(words, numbered_parts, today)
    steps = {abs(end - start).days for start, end in pairwise(days.dates.values())}
    if len(days.dates) == len(numbered_parts) and steps and max(steps) <= 8:
        return days
    dates = {
        header: pd.Timestamp(_expand_year(year), month, 1)
        for header, (month, year) in numbered_parts.items()
        if not _REPEAT_SUFFIX.search(header)
    }
    return PeriodColumns(words, dates)


def _expand_year(year: int) -> int:
    return year if year >= 100 else year + (1900 if year >= 69 else 2000)


def _date_weeks(words: str, matches: dict[str, re.Match[str]], today: date) -> PeriodColumns:
    numbers = {header: int(match["number"]) for header, match in matches.items()}
    steps = {abs(end - start) for start, end in pairwise(numbers.values())}
    is_lettered = any(match["word"] == "w" for match in matches.values())
    # "Week 4", "Week 8" and "Week 12" are windows, and not consecutive periods.
    if not steps <= {1, 51, 52} or (is_lettered and len(numbers) < _MIN_LETTERED_WEEKS):
        return PeriodColumns(words, {})
    is_counted = list(numbers.values()) == list(range(1, len(numbers) + 1))
    is_forecast = bool(_FORECAST_WORDS.search(words))
    if not is_counted or not (is_forecast or len(numbers) > _WEEKS_PER_YEAR):
        return _assume_years(words, {header: (0, week) for header, week in numbers.items()}, today)
    # These count from this week, or up to the last one.
    start = today - timedelta(days=today.weekday(), weeks=0 if is_forecast else len(numbers))
    dates = pd.date_range(start, periods=len(numbers), freq="7D")
    return PeriodColumns(words, dict(zip(numbers, dates, strict=True)), has_years=False)


def _date_offsets(
    words: str, is_monthly: bool, offsets: dict[str, int], today: date
) -> PeriodColumns:
    """Date headers such as "Usage M-1", which count from the month or the week of `today`."""
    steps = {end - start for start, end in pairwise(sorted(offsets.values()))}
    fields = {candidate.field for candidate in list_candidates(words, NUMERIC_PROFILE, "stock")}
    # "In Transit W+1" is a receipt.
    if steps != {1} or (words and fields.isdisjoint(("demand", "forecast"))):
        return PeriodColumns(words, {})
    start = today.replace(day=1) if is_monthly else today - timedelta(days=today.weekday())
    step = pd.DateOffset(months=1) if is_monthly else pd.DateOffset(weeks=1)
    dates = {header: pd.Timestamp(start) + offset * step for header, offset in offsets.items()}
    return PeriodColumns(words, dates, has_years=False)


def _assume_years(words: str, parts: dict[str, _PartialDate], today: date) -> PeriodColumns:
    """Date consecutive periods, which may run oldest first or newest first."""
    years = range(today.year - len(parts) // 12 - 2, today.year + 3)
    candidates = {header: _list_dates(part, years) for header, part in parts.items()}
    if len(parts) < MIN_PERIOD_COUNT or not all(candidates.values()):
        return PeriodColumns(words, {})

    def walk_back(headers: list[str]) -> dict[str, date]:
        bound = today + timedelta(days=1)
        if _FORECAST_WORDS.search(words):
            earliest = today.replace(day=1) if parts[headers[0]][0] else today - timedelta(days=6)
            bound = min(
                (day for day in candidates[headers[0]] if day >= earliest), default=today
            ) + timedelta(days=1)
        dates = {}
        for header in headers:
            earlier_days = [day for day in candidates[header] if day < bound]
            dates[header] = bound = max(earlier_days, default=date.min)
        return dates

    # In the wrong direction, each step goes back by nearly a year.
    dates = max(walk_back(list(parts)[::-1]), walk_back(list(parts)), key=lambda d: min(d.values()))
    if date.min in dates.values():
        return PeriodColumns(words, {})
    return PeriodColumns(words, {header: pd.Timestamp(dates[header]) for header in parts}, False)


def _list_dates(part: _PartialDate, years: range) -> list[date]:
    month, number = part
    dates = []
    for year in years:
        with suppress(ValueError):  # Not every year has 29 February or week 53.
            dates.append(
                date(year, month, number) if month else date.fromisocalendar(year, number, 1)
            )
    return dates


def _parse_dates(texts: dict[str, str], date_order: DateOrder | None) -> dict[str, pd.Timestamp]:
    values = list(texts.values())
    if all(map(_NUMERIC_MONTH.fullmatch, values)) and date_order != "year-week":
        pairs = [sorted(map(int, re.findall(r"\d+", value))) for value in values]
        if all(1 <= month <= 12 for month, _ in pairs):
            months = (pd.Timestamp(year, month, 1) for month, year in pairs)
            return dict(zip(texts, months, strict=True))
    options = ReadOptions(dates=date_order, kinds={_HEADER: "date"}, footer_rows=0)
    dates = read_table(pd.DataFrame({_HEADER: values}), options).frame[_HEADER]
    return {header: day for header, day in zip(texts, dates, strict=True) if pd.notna(day)}
