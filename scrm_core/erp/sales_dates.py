"""Decide which dates and periods the lines of sales exports stand for."""

import re
from collections import defaultdict
from collections.abc import Sequence

import pandas as pd

from scrm_core.erp.period_columns import WEEK_ENDING
from scrm_core.erp.periods import (
    MIN_DATE_COUNT,
    PERIODS,
    Period,
    add_periods,
    floor_dates,
    hash_rows,
    infer_period,
)
from scrm_core.erp.quality import IssueCode
from scrm_core.erp.quarters import QUARTER_MONTHS, count_period_months, split_quarter
from scrm_core.erp.sales_overlaps import SalesExport, flag_shared_locations, flag_shared_positions
from scrm_core.erp.source_lines import LoadContext, SourceLines
from scrm_core.schema.header_units import normalize_text
from scrm_core.tables.name_hints import get_period_format

_DAY = pd.Timedelta(days=1)
_TUESDAY, _FRIDAY = 1, 4
_WEEK_START = re.compile(r"\b(start\w*|begin\w*|commencing|week of|w ?c)\b")
_MIN_STRAY_GAP_DAYS = 120
_STRAY_GAP_RATIO = 10
_MAX_STRAY_FRACTION = 0.01
_MIN_HISTORY_DATES = 10
_PERIOD_BY_FORMAT: dict[str, Period] = {"year-week": "week", "year-month": "month"}
# Daily lines cover a period even if it starts or ends with this many days without a sale.
_IDLE_TIME = pd.Timedelta(days=4)


def log_with_dates(code: IssueCode, lines: pd.DataFrame, context: LoadContext) -> None:
    """Log an issue with `code` for each of `lines`, with its date as the detail."""
    context.log.add(code, lines, detail=lines["date"].dt.strftime("%Y-%m-%d"))


def drop_stray_dates(
    exports: Sequence[SalesExport], today: pd.Timestamp, context: LoadContext
) -> list[SalesExport]:
    """Drop the few past lines that lie far outside the history, as a mistyped year does."""
    if not exports:
        return []
    counts = pd.concat([export.lines["date"].dt.normalize().value_counts() for export in exports])
    counts = counts[counts.index <= today].groupby(level=0).sum()
    if len(counts) < _MIN_HISTORY_DATES:
        return list(exports)
    days = counts.index.to_series()
    gaps = days.diff().dt.days
    is_after_gap = gaps > max(_MIN_STRAY_GAP_DAYS, _STRAY_GAP_RATIO * gaps.median())
    max_stray_count = max(1, _MAX_STRAY_FRACTION * counts.sum())
    earlier_counts = counts.cumsum() - counts
    start = days[is_after_gap & (earlier_counts <= max_stray_count)].max()
    stop = days[is_after_gap & (counts.sum() - earlier_counts <= max_stray_count)].min()
    kept_exports = []
    for export in exports:
        lines = export.lines
        is_stray = (lines["date"] < start) | lines["date"].between(stop, today + _DAY, "left")
        log_with_dates("date_out_of_range", lines[is_stray], context)
        kept_exports.append(
            SalesExport(export.source, lines[~is_stray]) if is_stray.any() else export
        )
    return kept_exports


def group_by_period(
    exports: Sequence[SalesExport], today: pd.Timestamp
) -> dict[Period, list[SalesExport]]:
    """Group `exports` by the period of a line, and date each line by the start of its period."""
    exports = [export for export in exports if len(export.lines)]
    if not exports:
        return {}
    all_days = [export.lines["date"].dt.normalize().drop_duplicates() for export in exports]
    past_days = [days[days <= today] for days in all_days]
    # A weekly increment of weekly rows has one date, and takes its period from the other exports.
    common_period = infer_period(pd.concat(past_days))
    groups: dict[Period, list[SalesExport]] = defaultdict(list)
    for export, days in zip(exports, past_days, strict=True):
        if len(days) >= MIN_DATE_COUNT:
            groups[infer_period(days)].append(export)
        else:
            groups[get_stated_period(export.source) or common_period].append(export)
    return {
        period: group if period == "day" else _date_by_period_start(group, period, today)
        for period, group in groups.items()
    }


def count_total_months(source: SourceLines, dates: pd.Series) -> int:
    """Return how many months each line of `source` totals; 1 unless it is a quarter or longer."""
    header = source.mapped.columns.get("date")
    if "quarter" in source.frame or (
        header and source.mapped.profiles[header].is_mostly(split_quarter)
    ):
        return QUARTER_MONTHS
    return 1 if _has_transactions(source) else count_period_months(dates)


def _has_transactions(source: SourceLines) -> bool:
    """Each line is one document's, and not the total of a period."""
    return not source.periods and "order_id" in source.frame


def get_stated_period(source: SourceLines) -> Period | None:
    """Return the period that the headers of `source` state, if they do."""
    if group := source.mapped.periods.get("quantity"):
        return infer_period(pd.Series(list(group.dates.values())))
    header = source.mapped.columns.get("date", "Week" if "week" in source.frame else "Month")
    return _PERIOD_BY_FORMAT.get(get_period_format(header) or "")


def _states_week_bound(source: SourceLines) -> bool:
    """The header says which end of its week a date is, and the date is already the start."""
    words = normalize_text(source.mapped.columns.get("date", ""))
    return bool(_WEEK_START.search(words) or WEEK_ENDING.search(words))


def _date_by_period_start(
    exports: Sequence[SalesExport], period: Period, today: pd.Timestamp
) -> list[SalesExport]:
    all_dates = pd.concat([export.lines["date"] for export in exports])
    last_day = max(all_dates.min(), all_dates[all_dates < today + _DAY].max())
    has_transactions = all(_has_transactions(export.source) for export in exports)
    # A day whose week could not be over yet is the end of its week, unless totals start on it.
    names_weeks = any(get_stated_period(export.source) == "week" for export in exports)
    may_be_end = has_transactions or last_day.day_of_week >= (_FRIDAY if names_weeks else _TUESDAY)
    is_week_end = may_be_end and today - last_day < 7 * _DAY
    is_week_end &= not any(_states_week_bound(export.source) for export in exports)
    first_weekday = (last_day.day_of_week + is_week_end) % 7
    dated_exports = []
    for export in exports:
        starts = floor_dates(export.lines["date"], period, first_weekday)
        is_firm = (export.lines["date"].dt.normalize() if has_transactions else starts) > today
        dates = starts.mask(is_firm, export.lines["date"])
        dated_exports.append(SalesExport(export.source, export.lines.assign(date=dates)))
    return dated_exports


def merge_periods(
    lines_by_period: dict[Period, pd.DataFrame], today: pd.Timestamp, context: LoadContext
) -> tuple[pd.DataFrame, Period]:
    """Combine daily, weekly and monthly lines, so that no period is counted twice.

    Returns:
        The lines, and the longest period that is still needed. Past lines are dated by its start.
    """
    period, *longer_periods = sorted(lines_by_period, key=PERIODS.index)
    lines = lines_by_period[period]
    for long_period in longer_periods:
        totals = lines_by_period[long_period]
        is_past = lines["date"] < today + _DAY
        end = add_periods(lines["date"][is_past], period).max() + _IDLE_TIME
        ends = add_periods(totals["date"], long_period)
        is_spanned = totals["date"].between(lines["date"].min() - _IDLE_TIME, end)
        is_spanned &= (ends <= end) | (ends > today)
        is_repeat = (
            is_spanned
            & flag_shared_positions(totals, lines)
            & (context.options.duplicates != "keep")
        )
        # A few open orders among the days of a month do not replace its total.
        is_repeat &= 2 * lines["quantity"][is_past].sum() >= totals["quantity"][is_repeat].sum()
        is_sale = totals["quantity"] > 0
        context.log.add("overlapping_export", totals[is_repeat & is_sale])
        if (~is_repeat & (is_sale | ~is_spanned)).any():
            lines = _aggregate_lines(lines, totals[~is_repeat], long_period, end, today, context)
            period = long_period
    return lines, period


def _aggregate_lines(
    lines: pd.DataFrame,
    totals: pd.DataFrame,
    period: Period,
    end: pd.Timestamp,
    today: pd.Timestamp,
    context: LoadContext,
) -> pd.DataFrame:
    """Append `lines` to `totals`, in each `period` that has no total and is over by `end`."""
    is_past = lines["date"] < today + _DAY
    starts = floor_dates(lines["date"], period, totals["date"].min().day_of_week)
    lines = lines.assign(date=starts.where(is_past, lines["date"]))
    total_keys = hash_rows(totals.loc[totals["quantity"].notna(), ["item", "date"]])
    is_repeat = hash_rows(lines[["item", "date"]]).isin(total_keys)
    is_repeat &= flag_shared_locations(lines, totals) & (context.options.duplicates != "keep")
    is_partial = is_past & ~is_repeat & (add_periods(starts, period) > end)
    context.log.add("overlapping_export", lines[is_repeat])
    context.log.add("partial_period", lines[is_partial])
    return pd.concat([totals, lines[~is_repeat & ~is_partial]], ignore_index=True)
