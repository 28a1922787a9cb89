"""Read labels such as "Q1 2026", and divide the totals of quarters and years among their months."""

import re

import numpy as np
import pandas as pd

from scrm_core.erp.periods import MIN_DATE_COUNT, floor_dates
from scrm_core.schema.header_units import normalize_text

QUARTER_MONTHS = 3
_PERIOD_MONTHS = (QUARTER_MONTHS, 6, 12)
_MIN_MONTH_END_DAY = 28
_QUARTER = r"(?:q|qtr|quarter|quartal|t|trimestre) (?P<quarter>[1-4])"
_QUARTER_LABELS = (
    re.compile(rf"(?P<prefix>[a-z ]*?) ?\b{_QUARTER} (?P<year>(?:20)?\d\d)(?P<suffix>[a-z ]*)"),
    re.compile(rf"(?P<prefix>[a-z ]*?) ?\b(?P<year>20\d\d) {_QUARTER}(?P<suffix>[a-z ]*)"),
)


def split_quarter(label: str) -> tuple[str, pd.Timestamp] | None:
    """Split `label` into its other words and its quarter's first day, or return None."""
    text = normalize_text(label)
    for pattern in _QUARTER_LABELS:
        if match := pattern.fullmatch(text):
            year, month = (
                2000 + int(match["year"]) % 100,
                QUARTER_MONTHS * int(match["quarter"]) - 2,
            )
            return f"{match['prefix']} {match['suffix']}".strip(), pd.Timestamp(year, month, 1)
    return None


def count_period_months(dates: pd.Series) -> int:
    """Return 3, 6 or 12 if `dates` all start or all end periods of that many months, or else 1."""
    days = pd.DatetimeIndex(dates.unique()).dropna().sort_values()
    is_aligned = (days.day == 1).all() or (days.day >= _MIN_MONTH_END_DAY).all()
    if len(days) < MIN_DATE_COUNT or not is_aligned:
        return 1
    steps = np.diff(12 * days.year + days.month)
    month_count = int(steps.min())
    return month_count if month_count in _PERIOD_MONTHS and not (steps % month_count).any() else 1


def find_period_starts(dates: pd.Series, month_count: int) -> pd.Series:
    """Return the first day of each period of `month_count` months that `dates` start or end."""
    starts = floor_dates(dates, "month")
    is_end = dates.dt.day >= _MIN_MONTH_END_DAY
    return starts.mask(is_end, starts - pd.DateOffset(months=month_count - 1))


def spread_over_months(lines: pd.DataFrame, month_count: int) -> pd.DataFrame:
    """Replace each of `lines` with `month_count` equal monthly lines, from its `date` on."""
    months = (
        lines.assign(
            date=lines["date"] + pd.DateOffset(months=offset),
            quantity=lines["quantity"] / month_count,
        )
        for offset in range(month_count)
    )
    return pd.concat(months, ignore_index=True)
