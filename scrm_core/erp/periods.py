"""Calendar periods of sales lines, and sales that are reversed at once."""

from collections.abc import Sequence
from typing import Literal

import pandas as pd

Period = Literal["day", "week", "month"]

PERIODS: tuple[Period, ...] = ("day", "week", "month")
MIN_DATE_COUNT = 3
_MONTH_EDGE_DAYS = 4
_MAX_REVERSAL_DELAY = pd.Timedelta(days=1)
_MAX_MATCHING_ROUNDS = 10


def infer_period(dates: pd.Series) -> Period:
    """Return the shortest period that `dates` can resolve; "day" if there are under three.

    A month may be dated by one day of the month, or by its first or last working day.
    """
    days = pd.DatetimeIndex(dates.dt.normalize().unique()).dropna().sort_values()
    if len(days) < MIN_DATE_COUNT:
        return "day"
    steps = (days[1:] - days[:-1]).days.to_numpy()
    is_month_start = days.day <= _MONTH_EDGE_DAYS
    is_month_end = days.days_in_month - days.day < _MONTH_EDGE_DAYS
    is_aligned = days.day.nunique() == 1 or is_month_start.all() or is_month_end.all()
    if is_aligned and steps.min() > _MONTH_EDGE_DAYS:
        return "month"
    return "day" if (steps % 7).any() else "week"


def add_periods(starts: pd.Series, period: Period) -> pd.Series:
    """Return the day after the `period` that begins on each of `starts`."""
    if period == "month":
        return starts + pd.offsets.MonthBegin()
    return starts + pd.Timedelta(days=7 if period == "week" else 1)


def floor_dates(dates: pd.Series, period: Period, first_weekday: int = 0) -> pd.Series:
    """Return the first day of the `period` of each of `dates`. Weekday 0 is Monday."""
    days: pd.Series = dates.dt.normalize()
    if period == "month":
        days -= (days.dt.day - 1) * pd.Timedelta(days=1)
    elif period == "week":
        days -= (days.dt.day_of_week - first_weekday) % 7 * pd.Timedelta(days=1)
    return days


def hash_rows(frame: pd.DataFrame) -> pd.Series:
    """Return a 64-bit hash of each row of `frame`. Equal values must have equal dtypes."""
    return pd.util.hash_pandas_object(frame, index=False)


def match_reversals(lines: pd.DataFrame, keys: Sequence[str]) -> tuple[pd.Index, pd.Index]:
    """Pair each negative line with a sale of the same size at most a day before it.

    Args:
        lines: Rows with `date`, `quantity` and the columns `keys`, under a unique integer index.
        keys: The columns in which the two lines must agree.

    Returns:
        The index labels of the sales, and of their reversals. Each occurs once.
    """
    is_negative = lines["quantity"] < 0
    sale_labels = reversal_labels = pd.Index([], dtype=int)
    if not is_negative.any():
        return sale_labels, reversal_labels
    groups = hash_rows(lines[list(keys)].assign(size=lines["quantity"].abs()))
    candidates = pd.DataFrame({"group": groups, "date": lines["date"], "label": lines.index})
    sales = candidates[~is_negative & groups.isin(groups[is_negative])]
    sales = sales.sort_values("date", kind="stable")
    reversals = candidates[is_negative].sort_values("date", kind="stable")
    # Where reversals compete for a sale, the first gets it and the others try again.
    for _ in range(_MAX_MATCHING_ROUNDS):
        pairs = pd.merge_asof(
            reversals,
            sales.rename(columns={"label": "sale_label"}),
            on="date",
            by="group",
            tolerance=_MAX_REVERSAL_DELAY,
        ).dropna()
        is_contested = pairs.duplicated("sale_label")
        sale_labels = sale_labels.append(pd.Index(pairs["sale_label"][~is_contested], dtype=int))
        reversal_labels = reversal_labels.append(pd.Index(pairs["label"][~is_contested]))
        if not is_contested.any():
            break
        reversals = pairs.loc[is_contested, ["group", "date", "label"]]
        sales = sales[sales["group"].isin(reversals["group"]) & ~sales["label"].isin(sale_labels)]
    return sale_labels, reversal_labels
