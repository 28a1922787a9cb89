"""Apply a separate list of goods receipts to the purchase-order lines that they deliver."""

import re
from collections.abc import Sequence

import numpy as np
import pandas as pd

from scrm_core.erp.source_lines import LoadContext, SourceLines
from scrm_core.schema.header_units import normalize_text

_RECEIPT_LIST_NAME = re.compile(r"\b(grns?|receipts|wareneingange?|receptions|recepciones)\b")
_PLANNED_NAME = re.compile(r"\b(scheduled|expected|planned|open|pending|future|pos?|orders?)\b")
_RECEIPT_TYPES = {
    **dict.fromkeys(("source", "row", "item", "location"), "int32"),
    **dict.fromkeys(("order_id", "line", "receipt_id"), "str"),
    "receipt_date": "datetime64[us]",
    "quantity": "float64",
}


def is_receipt_list(source: SourceLines, as_of: pd.Timestamp) -> bool:
    """Return whether each row of `source` is a delivery, with no ordered quantity beside it."""
    lines = source.frame
    quantity_fields = lines.columns.intersection(["quantity", "open_quantity", "received_quantity"])
    if source.table != "purchase_orders" or len(quantity_fields) != 1 or "open_quantity" in lines:
        return False
    if "received_quantity" in lines:
        return "promised_date" not in lines or "receipt_id" in lines
    if "promised_date" in lines or {"order_date", "receipt_date"} <= set(lines):
        return False
    if "receipt_date" in lines:
        return bool((lines["receipt_date"].dt.normalize() <= as_of).all())
    if "receipt_id" in lines:
        return bool(lines["receipt_id"].notna().all())
    name = normalize_text(source.mapping.name.rpartition(": ")[2])
    return bool(_RECEIPT_LIST_NAME.search(name)) and not _PLANNED_NAME.search(name)


def collect_receipts(sources: Sequence[SourceLines], context: LoadContext) -> pd.DataFrame:
    """Return the rows of the receipt lists `sources`, once each however many of them hold it."""
    frames = [pd.DataFrame(columns=list(_RECEIPT_TYPES)).astype(_RECEIPT_TYPES)]
    for source in sources:
        lines = source.frame.rename(columns={"received_quantity": "quantity"})
        if "receipt_date" not in lines:  # A plain "Date" is that of the receipt.
            lines = lines.rename(columns={"order_date": "receipt_date"})
        frames.append(lines.reindex(columns=list(_RECEIPT_TYPES)).astype(_RECEIPT_TYPES))
    receipts = pd.concat(frames, ignore_index=True)
    keys = receipts.drop(columns="row")
    occurrences = keys.groupby(list(keys), dropna=False).cumcount()
    is_repeat = keys.drop(columns="source").assign(occurrence=occurrences).duplicated(keep="last")
    context.log.add("overlapping_export", receipts[is_repeat], detail=receipts["order_id"])
    return receipts[~is_repeat]


def apply_receipts(orders: pd.DataFrame, receipts: pd.DataFrame) -> pd.DataFrame:
    """Return `orders` with the units and the last date of their `receipts`.

    Where an order has several lines of an item and no line numbers, the earliest due is filled
    first. A line's own received quantity holds if it is larger.
    """
    if receipts.empty or orders.empty:
        return orders
    keys = ["order_id", "item"]
    if orders["line"].notna().all() and receipts["line"].isin(orders["line"]).all():
        keys.append("line")
    totals = receipts.groupby(keys).agg(units=("quantity", "sum"), day=("receipt_date", "max"))
    lines = orders[orders["status"] != "cancelled"].join(totals, on=keys).dropna(subset="units")
    lines = lines.sort_values("promised_date", kind="stable")
    earlier_units = lines.groupby(keys)["quantity"].cumsum() - lines["quantity"]
    capacities = lines["quantity"].where(lines.duplicated(keys, keep="last"), np.inf)
    units = (lines["units"] - earlier_units).clip(0, capacities)
    units = units[units > 0].reindex(orders.index)
    return orders.assign(
        received_quantity=np.fmax(orders["received_quantity"], units),
        receipt_date=orders["receipt_date"]
        .fillna(lines["day"])
        .where(units.notna(), orders["receipt_date"]),
    )
