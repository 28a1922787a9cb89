"""Merge the rows of a purchase-order export that are the receipts or the copies of one line."""

import re

import pandas as pd

from scrm_core.erp.source_lines import LoadContext, SourceLines
from scrm_core.schema.header_units import normalize_text

_LINE_KEYS = ["order_id", "line", "item", "location"]
_MAX_RECEIPT_RATIO = 1.25
_CUMULATIVE_HEADER = re.compile(r"\b(to date|total|cum(ulative)?)\b")


def fill_receipt_rows(orders: pd.DataFrame) -> pd.DataFrame:
    """Copy a line's quantity and dates to its later receipts, where only its first row has them."""
    is_continuation = ~(orders["quantity"].abs() > 0) & (orders["received_quantity"].abs() > 0)
    is_continuation &= orders["order_id"].notna()
    if not is_continuation.any():
        return orders
    orders = orders.assign(quantity=orders["quantity"].mask(is_continuation))
    fields = ["quantity", "order_date", "promised_date", "supplier", "unit_cost"]
    filled_values = orders.groupby(_LINE_KEYS, dropna=False)[fields].ffill()
    orders.loc[is_continuation, fields] = filled_values[is_continuation]
    return orders


def merge_receipts(source: SourceLines, orders: pd.DataFrame, context: LoadContext) -> pd.DataFrame:
    """Return one row for each line of `orders`, with its total received and its last receipt.

    Rows are one line only if they share the order, line number, item, location, quantity and due
    date. So schedule lines stay apart. The order date stands in for a missing id.

    Args:
        source: The source of `orders`.
        orders: Its rows, with the columns of `ORDER_TYPES`.
        context: Its log gets the duplicates.

    Returns:
        The lines, with the number of rows that each was merged from in `receipt_count`.
    """
    has_id = orders["order_id"].notna()
    keys = orders[[*_LINE_KEYS, "quantity", "promised_date"]].assign(
        order_date=orders["order_date"].mask(has_id)
    )
    is_repeated = keys.duplicated(keep=False) & (has_id | orders["order_date"].notna())
    orders = orders.assign(receipt_count=1)
    if not is_repeated.any():
        return orders
    rows = orders[is_repeated].sort_values("receipt_date", kind="stable", na_position="first")
    rows["line_index"] = keys[is_repeated].groupby(list(keys), dropna=False).ngroup()
    if context.options.duplicates != "keep":
        is_duplicate = _flag_duplicates(source, rows)
        context.log.add("duplicate_line", rows[is_duplicate], detail=rows["order_id"])
        rows = rows[~is_duplicate]

    lines = rows.groupby("line_index")
    received = lines["received_quantity"]
    sums, maxima = received.transform("sum"), received.transform("max")
    is_within_order = sums <= _MAX_RECEIPT_RATIO * rows["quantity"]
    has_receipt = (rows["received_quantity"].abs() > 0).groupby(rows["line_index"]).transform("all")
    never_falls = (~(received.diff() < 0)).groupby(rows["line_index"]).transform("all")
    header = normalize_text(source.mapped.columns.get("received_quantity", ""))
    is_cumulative = never_falls & (~is_within_order | bool(_CUMULATIVE_HEADER.search(header)))
    # With no line number, rows that are not all receipts of one quantity are separate lines.
    is_growing = is_cumulative & (received.transform("min") < maxima) & rows["receipt_date"].notna()
    is_receipt = has_receipt & (is_within_order | is_growing)
    is_receipt = is_receipt.groupby(rows["line_index"]).transform("all")
    is_receipt |= rows["line"].notna() & (maxima > 0)
    merged_rows = rows.assign(
        received_quantity=maxima.where(is_cumulative, sums),
        open_quantity=lines["open_quantity"].transform("min"),
        receipt_count=received.transform("size"),
    )[is_receipt].drop_duplicates("line_index", keep="last")
    parts = [orders[~is_repeated], rows[~is_receipt], merged_rows]
    return pd.concat(parts).drop(columns="line_index").sort_index()


def _flag_duplicates(source: SourceLines, rows: pd.DataFrame) -> pd.Series:
    """Flag the copies of a row, unless they can all be equal receipts that complete their line."""
    is_copy = source.group_identical_rows(rows.index).duplicated() & rows["order_id"].notna()
    totals = rows.groupby("line_index")["received_quantity"].transform("sum")
    completes_line = ((totals - rows["quantity"]).abs() < 1e-6) & rows["receipt_date"].notna()
    return is_copy & bool((is_copy & ~completes_line).any())
