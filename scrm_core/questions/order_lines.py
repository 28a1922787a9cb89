"""The state of each order line (cancelled, closed or open) and its due date."""

import re
from dataclasses import dataclass
from datetime import date

import numpy as np
import pandas as pd

from scrm_core.arrays import BoolArray, FloatArray
from scrm_core.questions.question import Deadline
from scrm_core.questions.time_column import is_promised
from scrm_core.schema import keywords
from scrm_core.schema.keywords import matches_keywords
from scrm_core.schema.meanings import parse_duration_days
from scrm_core.tables.arrays import factorize_labels, to_day_array
from scrm_core.tables.table import Table

_STALE_AFTER_DAYS = 90
_MAX_STATUS_LABELS = 30
_OUTLIER_QUANTILE = 0.995
_EPOCH = date(1970, 1, 1)


@dataclass(frozen=True, eq=False)
class Schedule:
    """The delivery state of order lines. Days count from 1970-01-01, and are NaN if unknown.

    Attributes:
        is_unreceived: Per row, whether it has no actual value and is not closed by its status or
            its quantities.
        has_actual_column: Whether the table has the deadline's `actual` column.
        due_days: The due date of each row.
        activity_days: The date of every order and every receipt, in no particular order.
    """

    is_unreceived: BoolArray
    has_actual_column: bool
    due_days: FloatArray
    activity_days: FloatArray

    def get_last_activity(self, today: date) -> date | None:
        """Return the date of the latest order or receipt up to `today`, or None if there is none.

        The table is known to be complete up to this date. A few dates far beyond all others are
        ignored as typing errors.
        """
        days = self.activity_days[self.activity_days <= (today - _EPOCH).days]
        if not len(days):
            return None
        outlier_threshold = (
            np.quantile(days, _OUTLIER_QUANTILE, method="higher") + _STALE_AFTER_DAYS
        )
        return _to_date(float(days[days <= outlier_threshold].max()))

    def get_label_date(self, today: date) -> date | None:
        """Return the as-of date for training labels: the day after the last activity, or None.

        It depends only on the table, except that it is never later than `today`.
        """
        last_activity = self.get_last_activity(today)
        return last_activity and min(date.fromordinal(last_activity.toordinal() + 1), today)

    def get_worklist_date(self, today: date) -> date | None:
        """Return the as-of date for a worklist: `today`, or for a stale table the label date.

        A table is stale if its last activity, or without any its last due date, is over 90 days
        old. The result is None for a stale table with no activity.
        """
        last_due_day = float(np.nanmax(self.due_days, initial=0))
        latest_date = self.get_last_activity(today) or _to_date(
            min(last_due_day, (today - _EPOCH).days)
        )
        return (
            today if (today - latest_date).days <= _STALE_AFTER_DAYS else self.get_label_date(today)
        )


def read_schedule(table: Table, deadline: Deadline, time_column: str | None) -> Schedule:
    """Read when each row is due, and whether it has been received.

    Args:
        table: Order lines. Any of the named columns may be absent, as in a list of open orders.
        deadline: The actual and promised columns: dates, or durations from the order date.
        time_column: The order date, if the question has one.
    """
    frame = table.frame
    is_unreceived = _get_column(frame, deadline.actual).isna().to_numpy()
    activity_days = _read_days(frame, deadline.actual, deadline, time_column)
    if time_column != deadline.promised and not is_promised(time_column or ""):
        activity_days = np.r_[activity_days, _read_dates(frame, time_column)]
    due_days = read_due_days(frame, deadline, time_column)
    is_unreceived = is_unreceived & ~_find_closed_rows(table)
    return Schedule(is_unreceived, deadline.actual in frame, due_days, activity_days)


def read_due_days(frame: pd.DataFrame, deadline: Deadline, time_column: str | None) -> FloatArray:
    """Return each row's due date in days since 1970-01-01, or NaN if it is unknown."""
    return _read_days(frame, deadline.promised, deadline, time_column)


def count_days_past_due(due_days: FloatArray, as_of: date | None) -> FloatArray:
    """Return `as_of` minus each of `due_days`, in days; NaN where either is unknown."""
    return (np.nan if as_of is None else (as_of - _EPOCH).days) - due_days


def find_cancelled_rows(table: Table, target: str | None) -> BoolArray:
    """Return the rows that a status, a flag or a cancellation date marks as cancelled.

    `target` is the outcome column, which is never read as a status.
    """
    is_cancelled = _match_status(table, keywords.CANCELLED, target)
    for name in find_cancellation_columns(table):
        if name != target:
            series = table.frame[name]
            is_flag = table.get_kind(name) == "flag"
            is_cancelled |= (series == table.rules[name].labels[1]) if is_flag else series.notna()
    return np.asarray(is_cancelled)


def find_cancellation_columns(table: Table) -> list[str]:
    """Return the flag and date columns of `table` whose header indicates a cancellation."""
    return [
        name
        for name in table.rules
        if table.get_kind(name) in ("flag", "date")
        and matches_keywords(name, keywords.CANCELLATION_HEADER)
    ]


def _find_closed_rows(table: Table) -> BoolArray:
    """Return the mask of rows that are closed by their status or received in full."""
    is_closed = _match_status(table, keywords.CLOSED, None)
    numeric_names = [name for name in table.rules if table.get_kind(name) == "number"]
    received_quantity, ordered_quantity = (
        next(
            (
                table.frame[name].to_numpy()
                for name in numeric_names
                if matches_keywords(name, pattern)
            ),
            None,
        )
        for pattern in (keywords.RECEIVED_QUANTITY, keywords.ORDERED_QUANTITY)
    )
    if received_quantity is not None and ordered_quantity is not None:
        is_closed |= (received_quantity > 0) & (received_quantity >= ordered_quantity)
    return is_closed


def _match_status(table: Table, pattern: re.Pattern[str], target: str | None) -> BoolArray:
    """Return the mask of rows in which a line status column matches `pattern`."""
    is_match = np.zeros(len(table.frame), dtype=bool)
    for name in table.rules:
        if name == target or table.get_kind(name) not in ("category", "text"):
            continue
        if matches_keywords(name, keywords.HISTORY) or matches_keywords(
            name, keywords.OTHER_STATUS
        ):
            continue
        series = table.frame[name]
        if table.get_kind(name) == "text" and len(series) > _MAX_STATUS_LABELS:
            continue
        label_codes, labels = factorize_labels(series)
        if len(labels) <= _MAX_STATUS_LABELS and _is_status_column(name, labels):
            matches = [
                matches_keywords(label, pattern)
                and not matches_keywords(label, keywords.INCOMPLETE)
                for label in labels
            ]
            is_match |= np.array([*matches, False])[label_codes]
    return is_match


def _is_status_column(name: str, labels: list[str]) -> bool:
    """Return whether `name` is a status header, or most `labels` are unabbreviated statuses."""
    patterns = (keywords.CANCELLED, keywords.CLOSED, keywords.INCOMPLETE)
    status_count = sum(
        len(label) > 3 and any(matches_keywords(label, pattern) for pattern in patterns)
        for label in labels
    )
    return matches_keywords(name, keywords.LINE_STATUS) or status_count > len(labels) / 2


def _get_column(frame: pd.DataFrame, name: str | None) -> pd.Series:
    return frame[name] if name in frame.columns else pd.Series(np.nan, frame.index)


def _read_dates(frame: pd.DataFrame, name: str | None) -> FloatArray:
    series = _get_column(frame, name)
    return to_day_array(series) if series.dtype.kind == "M" else np.full(len(series), np.nan)


def _read_days(
    frame: pd.DataFrame, name: str, deadline: Deadline, time_column: str | None
) -> FloatArray:
    """Return the column `name` as days since 1970-01-01; for durations, their end dates."""
    series = _get_column(frame, name)
    if series.dtype.kind != "f":
        return _read_dates(frame, name)
    unit_days = parse_duration_days(deadline.promised) or np.nan
    return np.floor(_read_dates(frame, time_column) + to_day_array(series) * unit_days)


def _to_date(day: float) -> date:
    return date.fromordinal(max(_EPOCH.toordinal() + int(day), 1))
