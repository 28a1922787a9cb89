"""The business rules that turn sales lines, ledgers and period columns into demand."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date

import numpy as np
import pandas as pd

from scrm_core.erp.duplicates import drop_repeated_lines, is_period_grid
from scrm_core.erp.ledgers import flag_stockouts, list_stockout_days, select_issues
from scrm_core.erp.order_status import classify_lines, subtract_cancelled
from scrm_core.erp.periods import (
    MIN_DATE_COUNT,
    Period,
    add_periods,
    floor_dates,
    hash_rows,
    infer_period,
    match_reversals,
)
from scrm_core.erp.quarters import find_period_starts, spread_over_months
from scrm_core.erp.sales_dates import (
    count_total_months,
    drop_stray_dates,
    get_stated_period,
    group_by_period,
    log_with_dates,
    merge_periods,
)
from scrm_core.erp.sales_overlaps import NO_ID, SalesExport, merge_exports
from scrm_core.erp.source_lines import LoadContext, SourceLines
from scrm_core.errors import ReadError

MAX_FUTURE_DAYS = 730
_DAY = pd.Timedelta(days=1)
_LINE_TYPES = {
    **dict.fromkeys(("source", "row", "item", "location"), "int32"),
    "date": "datetime64[us]",
    "quantity": "float64",
}
_LINE_COLUMNS = list(_LINE_TYPES)


@dataclass(frozen=True, eq=False)
class Sales:
    """Demand lines, each with `source`, `row`, `item`, `location`, `date` and `quantity`.

    Attributes:
        lines: Demand in the past and the future. A quantity is NaN where demand is unknown.
        forecasts: The planner's own forecast, with the length of each period in `days`.
        period: What a date stands for: a day, or the week or month that it starts.
    """

    lines: pd.DataFrame
    forecasts: pd.DataFrame
    period: Period


def collect_sales(sources: Sequence[SourceLines], context: LoadContext, today: date) -> Sales:
    """Merge the demand of `sources`, without duplicates, cancellations and returns.

    Raises:
        AmbiguousError: Repeated lines may be duplicates, or a ledger's sign is unclear.
        ReadError: A sales source has no date or no quantity.
    """
    day = pd.Timestamp(today)
    stockouts = _collect_stockout_periods(sources)
    has_ids = sum(source.table == "sales" and "order_id" in source.frame for source in sources) > 1
    exports, forecasts, stockout_days = [], [], []
    for source in sources:
        if "forecast" in source.periods:
            lines = _spread_totals(source, _stack_periods(source, "forecast"), None, context)
            forecasts.append((source.batch, _add_period_days(lines)))
        if "forecast_quantity" in source.frame:
            forecasts.append((source.batch, _select_forecast_rows(source, context)))
            if "quantity" not in source.frame:
                continue
        if "quantity" in source.periods:
            lines = select_issues(source, _stack_periods(source, "quantity"), context)
            lines = _spread_totals(source, lines, day, context)
            if (lines["quantity"][lines["date"] > day] > 0).any():
                # Figures under future periods are a plan, and so is that of the current period.
                is_planned = add_periods(lines["date"], infer_period(lines["date"])) > day
                if "forecast" not in source.periods:
                    forecasts.append((source.batch, _add_period_days(lines)[is_planned]))
                lines = lines[~is_planned]
        elif source.table == "sales" and not source.periods:
            dated_lines = subtract_cancelled(source, _select_dated_lines(source, context), context)
            lines = _drop_blank_lines(select_issues(source, dated_lines, context))
            if len(lines) < len(dated_lines):  # Only a ledger with receipts shows a stockout's end.
                end = min(dated_lines["date"].max(), day)
                stockout_days.append(list_stockout_days(dated_lines, end))
            lines = _spread_totals(source, lines, day, context)
        else:
            continue
        exports.append(SalesExport(source, _standardize_lines(lines, stockouts, has_ids)))

    lines_by_period: dict[Period, pd.DataFrame] = {}
    for period, group in group_by_period(drop_stray_dates(exports, day, context), day).items():
        lines = _drop_inactive_lines(merge_exports(group, period, day, context), context)
        if period == "day" and stockout_days:
            unknown_days = _concatenate_lines(stockout_days)
            context.log.add("out_of_stock", unknown_days)
            lines = _concatenate_lines([lines, unknown_days])
        lines_by_period[period] = _zero_returns(lines, context)
    lines, period = merge_periods(lines_by_period or {"day": _concatenate_lines([])}, day, context)
    return Sales(lines, _merge_forecasts(forecasts), period)


def split_history(
    sales: Sales, as_of: date, context: LoadContext
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Split the lines of `sales` into the history and the firm demand after `as_of`.

    A period that is not over on `as_of` is left out, and so is a line dated over two years ahead.
    """
    lines, day = sales.lines, pd.Timestamp(as_of)
    is_history = lines["date"] < day + _DAY
    future_lines = lines[~is_history]
    is_invalid = future_lines["date"] >= day + (MAX_FUTURE_DAYS + 1) * _DAY
    firm_lines = future_lines[~is_invalid & (future_lines["quantity"] > 0)]
    log_with_dates("date_out_of_range", future_lines[is_invalid], context)
    log_with_dates("firm_demand", firm_lines, context)
    if sales.period != "day":
        is_partial = is_history & (add_periods(lines["date"], sales.period) > day)
        context.log.add("partial_period", lines[is_partial & (lines["quantity"] > 0)])
        is_history &= ~is_partial
    return lines if is_history.all() else lines[is_history], firm_lines


def _concatenate_lines(frames: Sequence[pd.DataFrame]) -> pd.DataFrame:
    frames = frames or [pd.DataFrame(columns=_LINE_COLUMNS)]
    typed_frames = [frame[_LINE_COLUMNS].astype(_LINE_TYPES) for frame in frames]
    return pd.concat(typed_frames, ignore_index=True)


def _stack_periods(source: SourceLines, measure: str) -> pd.DataFrame:
    """Return one line for each cell of the period columns of `measure`."""
    values = source.periods[measure]
    keys = source.frame[["source", "row", "item", "location"]]
    if {"lot", "bin", "supplier", "order_id"} & set(source.frame):
        # The rows of an item's lots or suppliers each hold its whole history.
        is_first = ~hash_rows(
            keys[["item", "location"]].assign(cells=hash_rows(values))
        ).duplicated()
        keys, values = keys[is_first], values[is_first]
    lines = keys.loc[keys.index.repeat(values.shape[1])].reset_index(drop=True)
    dates = np.tile(values.columns.to_numpy(), len(values))
    return lines.assign(date=dates, quantity=values.to_numpy(float).ravel()).astype(_LINE_TYPES)


def _spread_totals(
    source: SourceLines, lines: pd.DataFrame, today: pd.Timestamp | None, context: LoadContext
) -> pd.DataFrame:
    """Divide quarterly or yearly totals among their months. `today` is None for a forecast."""
    month_count = count_total_months(source, lines["date"])
    if month_count == 1:
        return lines
    lines = lines.assign(date=find_period_starts(lines["date"], month_count))
    if today is not None and lines["date"].max() <= today:
        is_partial = lines["date"] + pd.DateOffset(months=month_count) > today
        context.log.add("partial_period", lines[is_partial & (lines["quantity"] > 0)])
        lines = lines[~is_partial]
    return spread_over_months(lines, month_count)


def _select_forecast_rows(source: SourceLines, context: LoadContext) -> pd.DataFrame:
    """Return the forecast of a source with one row per item and period."""
    _check_field(source, "date")
    lines = source.frame.assign(quantity=source.frame["forecast_quantity"])
    if "quantity" not in source.frame:
        context.log.add("no_date", lines[lines["date"].isna()])
    lines = _spread_totals(source, _concatenate_lines([lines.dropna(subset="date")]), None, context)
    is_short = lines["date"].nunique() < MIN_DATE_COUNT
    return _add_period_days(lines, get_stated_period(source) if is_short else None)


def _check_field(source: SourceLines, field: str) -> None:
    if field not in source.frame:
        raise ReadError(
            f"{source.mapping.name} holds sales, but no column is known as its {field}. "
            f"Give a column the meaning {field}."
        )


def _add_period_days(lines: pd.DataFrame, period: Period | None = None) -> pd.DataFrame:
    period = period or infer_period(lines["date"])
    starts = floor_dates(lines["date"], "month" if period == "month" else "day")
    return lines.assign(date=starts, days=(add_periods(starts, period) - starts).dt.days)


def _merge_forecasts(forecasts: Sequence[tuple[int, pd.DataFrame]]) -> pd.DataFrame:
    """Concatenate (batch, lines) pairs. A later batch's figure replaces an earlier one's."""
    frames = [lines.assign(batch=batch).dropna(subset="quantity") for batch, lines in forecasts]
    if not frames:
        return _concatenate_lines([]).assign(days=0)
    lines = pd.concat(frames, ignore_index=True)
    latest_batches = lines.groupby(["item", "location", "date"])["batch"].transform("max")
    return lines.loc[lines["batch"] == latest_batches, [*_LINE_COLUMNS, "days"]]


def _collect_stockout_periods(sources: Sequence[SourceLines]) -> pd.Series:
    """Hash the item, location and date of each cell that period columns flag as out of stock."""
    flags = _concatenate_lines(
        [_stack_periods(source, "in_stock") for source in sources if "in_stock" in source.periods]
    )
    return hash_rows(flags.loc[flags["quantity"] == 0, ["item", "location", "date"]])


def _select_dated_lines(source: SourceLines, context: LoadContext) -> pd.DataFrame:
    lines = source.frame
    for field in ("date", "quantity"):
        _check_field(source, field)
    if "forecast_quantity" in lines:  # A row with only a forecast is no sale.
        lines = lines[lines["quantity"].notna() | lines["forecast_quantity"].isna()]
    if (is_undated := lines["date"].isna()).any():
        context.log.add("no_date", lines[is_undated])
        lines = lines[~is_undated]
    context.log.add("no_quantity", lines[lines["quantity"].isna()])
    return drop_repeated_lines(source, lines, context)


def _drop_blank_lines(lines: pd.DataFrame) -> pd.DataFrame:
    """A blank total is unknown demand. A blank among transactions says nothing about its day."""
    is_blank = lines["quantity"].isna()
    if not is_blank.any() or infer_period(lines["date"]) != "day" or is_period_grid(lines):
        return lines
    return lines[~is_blank | flag_stockouts(lines)]


def _standardize_lines(lines: pd.DataFrame, stockouts: pd.Series, has_ids: bool) -> pd.DataFrame:
    """Reduce `lines` to the columns of a `SalesExport`, with `status` and `is_out_of_stock`."""
    standard_lines = lines[_LINE_COLUMNS].astype(_LINE_TYPES)
    is_out_of_stock = flag_stockouts(lines)
    if len(stockouts):
        is_out_of_stock |= hash_rows(standard_lines[["item", "location", "date"]]).isin(stockouts)
    for column, field in (("order_hash", "order_id"), ("line_hash", "line")):
        standard_lines[column] = np.uint64(NO_ID)
        if has_ids and field in lines:
            standard_lines[column] = hash_rows(lines[[field]]) * lines[field].notna()
    return standard_lines.assign(status=classify_lines(lines), is_out_of_stock=is_out_of_stock)


def _drop_inactive_lines(lines: pd.DataFrame, context: LoadContext) -> pd.DataFrame:
    """Drop cancelled and draft lines, and make demand unknown where there was no stock."""
    is_cancelled, is_draft = lines["status"] == "cancelled", lines["status"] == "draft"
    is_active, is_out_of_stock = ~(is_cancelled | is_draft), lines["is_out_of_stock"]
    lines = lines[_LINE_COLUMNS]
    context.log.add("cancelled_line", lines[is_cancelled])
    context.log.add("draft_line", lines[is_draft])
    context.log.add("out_of_stock", lines[is_active & is_out_of_stock])
    return lines.assign(quantity=lines["quantity"].mask(is_out_of_stock))[is_active]


def _zero_returns(lines: pd.DataFrame, context: LoadContext) -> pd.DataFrame:
    """A sale that is reversed within a day was never demand. Other returns do not lower it."""
    sale_indices, reversal_indices = match_reversals(lines, ["item", "location"])
    is_return = lines["quantity"] < 0
    context.log.add("reversed_sale", lines.loc[sale_indices])
    context.log.add("return", lines[is_return].drop(index=reversal_indices))
    is_void = is_return | lines.index.isin(sale_indices)
    return lines.assign(quantity=lines["quantity"].mask(is_void, 0))
