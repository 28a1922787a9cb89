"""The business rules that give each purchase-order line its state and its open quantity."""

import re
from collections.abc import Sequence
from datetime import date

import numpy as np
import pandas as pd

from scrm_core.erp.cell_values import map_labels
from scrm_core.erp.empty_exports import drop_emptied_orders
from scrm_core.erp.goods_receipts import apply_receipts, collect_receipts, is_receipt_list
from scrm_core.erp.order_overlaps import OrderExport, merge_order_exports
from scrm_core.erp.order_status import STATUS_FIELDS, classify_lines, subtract_cancelled
from scrm_core.erp.quality import IssueCode
from scrm_core.erp.receipts import fill_receipt_rows, merge_receipts
from scrm_core.erp.sales import MAX_FUTURE_DAYS
from scrm_core.erp.scheduled_receipts import stack_receipts
from scrm_core.erp.source_lines import LoadContext, SourceLines
from scrm_core.errors import AmbiguousError, ReadError
from scrm_core.schema.header_units import normalize_text

ORDER_TYPES = {
    **dict.fromkeys(("source", "row", "item", "location"), "int32"),
    **dict.fromkeys(("order_id", "line", "supplier", "status"), "str"),
    **dict.fromkeys(("order_date", "promised_date", "receipt_date"), "datetime64[us]"),
    **dict.fromkeys(("quantity", "received_quantity", "open_quantity", "unit_cost"), "float64"),
}
_CODE_BY_STATUS: dict[str, IssueCode] = {"cancelled": "cancelled_line", "draft": "draft_line"}
_RECEIPT_FIELDS = {"receipt_date", "received_quantity", "open_quantity", "closed"}
_APPROVAL_LABEL = re.compile(r"approved|released|issued|sent|confirmed|ordered|purchase( order)?")
_OPEN_LIST_NAME = re.compile(
    r"\b(open|outstanding|pending|on order|offene?n?|en cours|abiert[oa]s|pendientes)\b"
)
_ASSUMED_LEAD_TIME = pd.Timedelta(days=60)
_ABANDONED_AFTER = pd.Timedelta(days=60)
_LONG_OVERDUE_AFTER = pd.Timedelta(days=30)
_MIN_EVIDENCE_LINES = 3
_MAX_LONG_OVERDUE_FRACTION = 0.25


def has_order_lines(source: SourceLines) -> bool:
    """Return whether `source` lists orders: on their own, or beside stock with an id or a date."""
    if source.table != "stock":
        return source.table == "purchase_orders"
    if "on_order" in source.periods:
        return True
    fields = set(source.frame)
    return bool(fields & {"on_order", "in_transit"} and fields & {"order_id", "promised_date"})


def collect_orders(
    sources: Sequence[SourceLines], context: LoadContext, as_of: date
) -> pd.DataFrame:
    """Merge the order lines of `sources`.

    Returns:
        One row per line, with `is_overdue` and the columns of `ORDER_TYPES` except `line`. `status`
        is "open", "closed", "cancelled" or "draft". Only an open line has an open quantity.

    Raises:
        AmbiguousError: A source has past-due lines, and does not say which were received.
        ReadError: A source of purchase orders has no quantity.
    """
    day = pd.Timestamp(as_of)
    order_sources = [source for source in sources if has_order_lines(source) and len(source.frame)]
    receipt_sources = [source for source in order_sources if is_receipt_list(source, day)]
    receipts = collect_receipts(receipt_sources, context)
    exports = [
        OrderExport(source, _read_orders(source, receipts, context, day))
        for source in order_sources
        if source not in receipt_sources
    ]
    frames = merge_order_exports(exports, day, context) or [_to_order_frame(pd.DataFrame())]
    orders = pd.concat(frames, ignore_index=True).drop(columns="line")
    # `isin` on Arrow strings converts each of its arguments' values in Python.
    order_ids = pd.Index(orders["order_id"].dropna().unique())
    is_matched = order_ids.get_indexer(pd.Index(receipts["order_id"])) >= 0
    context.log.add("other_movement", receipts[~is_matched], detail="Receipt with no order line")
    orders = drop_emptied_orders(orders, sources, context)
    if "short_quantity" in orders:
        shortfalls = orders.pop("short_quantity")
        context.log.add("closed_short", orders[shortfalls.notna()], shortfalls, orders["order_id"])
    for status, code in _CODE_BY_STATUS.items():
        context.log.add(code, orders[orders["status"] == status], detail=orders["order_id"])
    return _check_due_dates(orders, context, day)


def _to_order_frame(lines: pd.DataFrame) -> pd.DataFrame:
    return lines.reindex(columns=list(ORDER_TYPES)).astype(ORDER_TYPES)


def _read_orders(
    source: SourceLines, receipts: pd.DataFrame, context: LoadContext, day: pd.Timestamp
) -> pd.DataFrame:
    is_stock = source.table == "stock"
    lines = _select_stock_orders(source.frame) if is_stock else source.frame
    if "on_order" in source.periods:
        receipts = stack_receipts(source.frame, source.periods["on_order"], day)
        lines = pd.concat([lines, receipts], ignore_index=True)
    if not {"quantity", "open_quantity"} & set(lines):
        raise ReadError(
            f"{source.mapping.name} holds purchase orders, but no column is known as their "
            "quantity. Give a column the meaning quantity."
        )
    lines = subtract_cancelled(source, lines, context)
    orders = fill_receipt_rows(_to_order_frame(lines.assign(status=_read_statuses(lines, context))))
    orders["quantity"] = orders["quantity"].fillna(
        orders["open_quantity"] + orders["received_quantity"].fillna(0)
    )
    context.log.add("no_quantity", orders[orders["quantity"].isna()])
    context.log.add("return", orders[orders["quantity"] < 0])
    orders = _move_expected_dates(orders[orders["quantity"] >= 0], day)
    orders = merge_receipts(source, orders, context)
    records_receipts = _RECEIPT_FIELDS & set(lines) or (orders["status"] == "closed").any()
    if not is_stock:
        orders = apply_receipts(orders, receipts)
    if not is_stock and not records_receipts:
        # A list of receipts says nothing about the lines that were due before its first date.
        is_covered = (
            orders["promised_date"].fillna(orders["order_date"]) >= receipts["receipt_date"].min()
        )
        is_covered |= orders["received_quantity"].notna()
        orders.loc[~is_covered, "status"] = _resolve_past_orders(
            source, orders[~is_covered], context, day
        )
    return _compute_open_quantities(orders, day)[[*ORDER_TYPES, "short_quantity"]]


def _select_stock_orders(lines: pd.DataFrame) -> pd.DataFrame:
    """Return the orders beside the latest stock, once each however many lots repeat them."""
    if "date" in lines:
        latest_dates = lines.groupby(["item", "location"])["date"].transform("max")
        lines = lines[~(lines["date"] < latest_dates)]
    if "order_id" not in lines or "order_status" in lines:
        lines = lines.drop(columns="status", errors="ignore")  # It is the item's status.
    lines = lines.assign(quantity=lines.filter(["on_order", "in_transit"]).sum(axis="columns"))
    keys = lines.filter(["item", "location", "order_id", "quantity", "promised_date"])
    return lines[(lines["quantity"] > 0) & ~keys.duplicated()]


def _read_statuses(lines: pd.DataFrame, context: LoadContext) -> pd.Series:
    statuses = classify_lines(lines)
    labels = lines.filter(STATUS_FIELDS)
    is_approval = pd.Series(True, lines.index)
    for name in labels:
        is_approval &= map_labels(labels[name], _is_approval_label, True)
    for name in labels:
        is_unknown = (statuses == "unknown") & labels[name].notna() & ~is_approval
        context.log.add("unknown_status", lines[is_unknown], detail=labels[name])
    if (statuses == "closed").any():
        return statuses
    # Where no line is ever closed, "Approved" does not say whether a line has been received.
    return statuses.mask(is_approval & (statuses == "open"), "unknown")


def _is_approval_label(label: str) -> bool:
    return bool(_APPROVAL_LABEL.fullmatch(normalize_text(label)))


def _move_expected_dates(orders: pd.DataFrame, day: pd.Timestamp) -> pd.DataFrame:
    """Make the receipt date of a line with nothing received its due date, where it must be that."""
    receipt_dates, received = orders["receipt_date"], orders["received_quantity"]
    is_ahead = (receipt_dates.dt.normalize() > day) & ~(received.abs() > 0)
    is_pending = (received == 0) | (received.isna() & (orders["status"] == "open"))
    is_only_date = receipt_dates.notna() & orders["promised_date"].isna() & is_pending
    is_expected = (is_ahead | is_only_date) & (orders["status"] != "closed")
    return orders.assign(
        promised_date=orders["promised_date"].mask(is_expected, receipt_dates),
        receipt_date=receipt_dates.mask(is_expected),
    )


def _resolve_past_orders(
    source: SourceLines, orders: pd.DataFrame, context: LoadContext, day: pd.Timestamp
) -> pd.Series:
    """Decide whether lines with no trace of a receipt are a list of open orders or a history."""
    is_unknown = orders["status"] == "unknown"
    due_dates = orders["promised_date"].fillna(orders["order_date"] + _ASSUMED_LEAD_TIME)
    overdue_count = (is_unknown & (due_dates < day - _LONG_OVERDUE_AFTER)).sum()
    answer = context.options.past_orders
    if (
        answer is None
        and overdue_count >= _MIN_EVIDENCE_LINES
        and overdue_count > _MAX_LONG_OVERDUE_FRACTION * is_unknown.sum()
        and not _OPEN_LIST_NAME.search(normalize_text(source.mapping.name))
    ):
        raise AmbiguousError(
            f"{source.mapping.name} does not say which lines have been received, and "
            f"{overdue_count:,} of them were due over a month ago. Say whether past-due lines are "
            "still open.",
            "past_orders",
            {"open": "They are still open", "received": "They have been received"},
        )
    return orders["status"].mask(is_unknown & (due_dates < day) & (answer == "received"), "closed")


def _compute_open_quantities(orders: pd.DataFrame, day: pd.Timestamp) -> pd.DataFrame:
    statuses, quantities = orders["status"], orders["quantity"]
    is_unknown = statuses == "unknown"
    is_delivered = (statuses == "closed") | (is_unknown & orders["receipt_date"].notna())
    received = orders["received_quantity"].fillna(quantities - orders["open_quantity"])
    received = received.fillna(quantities.where(is_delivered, 0)).clip(lower=0)
    remainders = orders["open_quantity"].fillna(quantities - received).clip(lower=0).round(9)
    is_closed_short = _flag_final_deliveries(orders.assign(remainder=remainders), day)
    is_active = is_unknown | (statuses == "open")
    is_open = is_active & (remainders > 0) & ~is_closed_short
    return orders.assign(
        status=statuses.mask(is_active, np.where(is_open, "open", "closed")),
        received_quantity=received,
        open_quantity=remainders.where(is_open, 0),
        short_quantity=remainders.where(is_closed_short),
    )


def _flag_final_deliveries(orders: pd.DataFrame, day: pd.Timestamp) -> pd.Series:
    """Flag the short deliveries whose `remainder` will not come, where no column says so.

    Those are the old ones, and all of a supplier that leaves more lines short than it completes. A
    source with no complete line is a list of open orders, and has none.
    """
    has_receipt = (orders["received_quantity"] > 0) | orders["receipt_date"].notna()
    is_complete = has_receipt & (orders["remainder"] == 0)
    is_short = has_receipt & ~is_complete & bool(is_complete.any())
    is_short &= (orders["status"] == "unknown") & orders["open_quantity"].isna()
    last_dates = orders[["receipt_date", "promised_date"]].max(axis="columns")
    is_abandoned = is_short & (last_dates < day - _ABANDONED_AFTER)
    abandoned_counts, completed_counts = (
        is_counted.groupby(orders["supplier"], dropna=False).transform("sum")
        for is_counted in (is_abandoned, is_complete & (orders["receipt_count"] > 1))
    )
    ships_short = (abandoned_counts >= _MIN_EVIDENCE_LINES) & (abandoned_counts > completed_counts)
    return is_abandoned | (is_short & ships_short)


def _check_due_dates(orders: pd.DataFrame, context: LoadContext, day: pd.Timestamp) -> pd.DataFrame:
    is_open, due_dates = orders["status"] == "open", orders["promised_date"].dt.normalize()
    is_invalid = is_open & (due_dates > day + pd.Timedelta(days=MAX_FUTURE_DAYS))
    is_overdue = is_open & (due_dates < day)
    masks: dict[IssueCode, pd.Series] = {
        "overdue_order": is_overdue,
        "undated_order": is_open & due_dates.isna(),
        "date_out_of_range": is_invalid,
    }
    for code, is_selected in masks.items():
        lines, date_texts = orders[is_selected], due_dates[is_selected].dt.strftime("%Y-%m-%d")
        details = (lines["order_id"].fillna("") + " " + date_texts.fillna("")).str.strip()
        context.log.add(code, lines, "open_quantity", details)
    # A receipt at any time on its due date is on time.
    event_days = {name: orders[name].dt.normalize() for name in ("order_date", "receipt_date")}
    return orders.assign(
        promised_date=due_dates.mask(is_invalid), is_overdue=is_overdue, **event_days
    )
