"""Detection of dated item snapshots, and their stock-out labels."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from scrm_core.arrays import FloatArray, IntArray
from scrm_core.questions.question import Role
from scrm_core.questions.split import LEFT_OUT, OPEN
from scrm_core.schema import keywords
from scrm_core.schema.keywords import matches_keywords
from scrm_core.tables.arrays import factorize_rows, to_day_array, to_float_array
from scrm_core.tables.table import Table

_SAMPLE_DATE_COUNT = 6
_MIN_SAMPLE_ROWS = 12


def find_item_key(table: Table, time_column: str, roles: Mapping[str, Role]) -> tuple[str, ...]:
    """Return the columns that give each item one row per date, or () if rows are not snapshots.

    Unlike orders, most snapshot items recur on the next date in `time_column`. The ID columns in
    the user's `roles` are tried first, and need only recur once.
    """
    days = to_day_array(table.frame[time_column])
    dates = np.sort(pd.unique(days[~np.isnan(days)]))
    sampled_dates = dates[max(len(dates) - _SAMPLE_DATE_COUNT, 0) // 2 :][:_SAMPLE_DATE_COUNT]
    row_indices = np.flatnonzero(np.isin(days, sampled_dates))
    # A few rows can resemble snapshots by chance.
    if len(sampled_dates) < 2 or (
        len(row_indices) < _MIN_SAMPLE_ROWS and "id" not in roles.values()
    ):
        return ()
    frame = table.frame.iloc[row_indices].assign(**{time_column: days[row_indices]})
    id_columns = [column for column, role in roles.items() if role == "id"]
    candidates = [
        column
        for column in table.rules
        if column in id_columns or _can_identify_items(table, column)
    ]
    candidates = [column for column in candidates if roles.get(column) != "outcome"]
    candidates.sort(
        key=lambda column: (
            column not in id_columns,
            not matches_keywords(column, keywords.ITEM),
            -frame[column].nunique(),
        )
    )
    key: list[str] = []
    duplicate_count = len(frame)
    for column in candidates:
        key_frame = frame[[*key, column]]
        remaining_count = int(frame.duplicated([*key, column, time_column]).sum())
        recurring_count = key_frame.duplicated().sum() - remaining_count
        expected_count = (len(frame) - remaining_count) * (1 - 1 / len(sampled_dates))
        if remaining_count < 0.9 * duplicate_count and recurring_count > (
            0 if column in id_columns else 0.75 * expected_count
        ):
            key, duplicate_count = [*key, column], remaining_count
        if duplicate_count <= 0.02 * len(frame):
            return tuple(key)
    return ()


def _can_identify_items(table: Table, column: str) -> bool:
    if table.get_kind(column) == "number":
        return matches_keywords(column, keywords.STOCK_KEY) or matches_keywords(column, keywords.ID)
    return table.get_kind(column) != "date"


def compute_snapshot_interval_days(table: Table, time_column: str) -> int:
    """Return the median interval between snapshot dates in days, with 29 and 30 rounded to 31."""
    days = to_day_array(table.frame[time_column].dropna())
    interval_days = int(np.median(np.diff(np.unique(days))))
    return 31 if 28 < interval_days < 31 else interval_days


def compute_stockout_labels(
    table: Table, stock_column: str, time_column: str, item_key: Sequence[str], horizon_days: int
) -> IntArray:
    """Label each snapshot by whether its item runs out within `horizon_days`.

    Returns:
        Per row, 1 if `stock_column` is at or below zero in a later snapshot within the horizon,
        else 0. A row whose horizon passes the table's last date is `OPEN` even if its stock-out is
        already observed: labeling only those rows would inflate the latest stock-out rate. A row is
        `LEFT_OUT` if its date or stock is missing, its item is already out of stock, or it has no
        stock-out and is not observed to the end of the horizon.
    """
    days, on_hand = (
        to_day_array(table.frame[time_column]),
        to_float_array(table.frame[stock_column]),
    )
    labels = np.full(len(days), LEFT_OUT)
    observed_indices = np.flatnonzero(~np.isnan(days) & ~np.isnan(on_hand))
    if not len(observed_indices):
        return labels
    days, on_hand = days[observed_indices], on_hand[observed_indices]
    item_codes = factorize_rows(table.frame[list(item_key)].iloc[observed_indices])
    # Offset each item to a disjoint range of one time axis, so that one binary search covers all
    # items.
    item_stride = np.ptp(days) + horizon_days + 1
    offset_days = item_codes * item_stride + days
    last_snapshot_days = pd.Series(days).groupby(item_codes).transform("max").to_numpy()
    is_fully_observed = (last_snapshot_days >= days + horizon_days) & (
        _count_upcoming_events(offset_days, offset_days, horizon_days) > 0
    )
    labels[observed_indices] = np.select(
        [
            days + horizon_days > days.max(),
            on_hand <= 0,
            _count_upcoming_events(offset_days[on_hand <= 0], offset_days, horizon_days) > 0,
        ],
        [OPEN, LEFT_OUT, 1],
        np.where(is_fully_observed, 0, LEFT_OUT),
    )
    return labels


def _count_upcoming_events(
    event_days: FloatArray, start_days: FloatArray, horizon_days: int
) -> IntArray:
    event_days = np.sort(event_days)
    return np.searchsorted(event_days, start_days + horizon_days, "right") - np.searchsorted(
        event_days, start_days, "right"
    )
