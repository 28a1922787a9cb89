"""Merge purchase-order exports that list some of the same lines, also across refreshes."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import pandas as pd

from scrm_core.erp.keys import NO_KEY
from scrm_core.erp.periods import hash_rows
from scrm_core.erp.sales_overlaps import flag_shared_locations
from scrm_core.erp.source_lines import LoadContext, SourceLines


@dataclass(frozen=True, eq=False)
class OrderExport:
    """The order lines of one source, with the columns of `ORDER_TYPES`."""

    source: SourceLines
    orders: pd.DataFrame


def merge_order_exports(
    exports: Sequence[OrderExport], as_of: pd.Timestamp, context: LoadContext
) -> list[pd.DataFrame]:
    """Return the lines of `exports`, less those that a later export repeats or no longer lists.

    A source of purchase orders replaces the orders beside the stock of the same item.
    """
    exports = sorted(exports, key=_rank_export)
    stock_frames: list[pd.DataFrame] = []
    frames_by_batch: dict[int, list[pd.DataFrame]] = defaultdict(list)
    for index, export in enumerate(exports):
        orders = _drop_repeated_orders(export, exports[index + 1 :], context)
        is_stock = export.source.table == "stock"
        (stock_frames if is_stock else frames_by_batch[export.source.batch]).append(orders)
    if not frames_by_batch:
        return stock_frames
    orders, *refreshes = (
        pd.concat(frames, ignore_index=True) for frames in frames_by_batch.values()
    )
    for new_orders in refreshes:
        is_repeat = _match_orders(orders, new_orders, is_refresh=True)
        is_gone = ~is_repeat & _flag_unlisted(orders, new_orders, bool(is_repeat.any()), as_of)
        if new_orders is refreshes[-1]:
            context.log.add("not_in_refresh", orders[is_gone], "open_quantity", orders["order_id"])
        orders = pd.concat([orders[~is_repeat & ~is_gone], new_orders], ignore_index=True)
    return [*stock_frames, orders]


def _drop_repeated_orders(
    export: OrderExport, later_exports: Sequence[OrderExport], context: LoadContext
) -> pd.DataFrame:
    orders = export.orders
    for later in later_exports:
        if later.source.table != export.source.table:
            orders = orders[~orders["item"].isin(later.orders["item"])]
        elif later.source.batch == export.source.batch:
            is_repeat = _match_orders(orders, later.orders, is_refresh=False)
            is_repeat &= orders["order_id"].notna() | (context.options.duplicates != "keep")
            context.log.add(
                "overlapping_export", orders[is_repeat], detail=later.source.mapping.name
            )
            orders = orders[~is_repeat]
    return orders


def _rank_export(export: OrderExport) -> tuple[bool, int, pd.Timestamp]:
    """Rank stock sources first, then by batch, and then by the latest event that they record."""
    last_dates = export.orders[["order_date", "receipt_date"]].max().dropna()
    last_date = max(last_dates, default=pd.Timestamp.min)
    return export.source.table != "stock", export.source.batch, last_date


def _match_orders(old: pd.DataFrame, new: pd.DataFrame, is_refresh: bool) -> pd.Series:
    """Return whether `new` lists each line of `old`, by the identifying fields that both have."""

    def select_filled(*names: str) -> list[str]:
        return [name for name in names if old[name].notna().any() and new[name].notna().any()]

    keys = ["item"]
    if (old["location"] != NO_KEY).any() and (new["location"] != NO_KEY).any():
        keys.append("location")
    dates = select_filled("order_date") or select_filled("promised_date")
    is_equal = _is_listed(old, new, [*keys, "quantity", *dates, *select_filled("supplier")])
    if not select_filled("order_id"):
        return is_equal
    keys += select_filled("order_id", "line")
    schedule_keys = [*keys, *select_filled("promised_date")]
    # A line with a new due date has been moved, or is another schedule line of the same order.
    moved = new[~_is_listed(new, old, schedule_keys)]
    is_open, is_moved_open = old["status"] == "open", moved["status"] == "open"
    is_moved = is_open & _is_listed(old, moved[is_moved_open], keys)
    if is_refresh:
        is_moved |= _is_listed(old, moved[~is_moved_open], keys)
    else:
        is_moved &= ~old.duplicated(keys, keep=False)
    is_repeat = is_moved | _is_listed(old, new, schedule_keys)
    return is_repeat.where(old["order_id"].notna(), is_equal)


def _is_listed(orders: pd.DataFrame, other_orders: pd.DataFrame, keys: list[str]) -> pd.Series:
    return hash_rows(orders[keys]).isin(hash_rows(other_orders[keys]))


def _flag_unlisted(
    old: pd.DataFrame, new: pd.DataFrame, shares_lines: bool, as_of: pd.Timestamp
) -> pd.Series:
    """Flag the open lines that a refresh would list if they were still open.

    It would not list those of other locations. If it holds only recent orders, it would not list
    earlier ones, which stay open until they are due.
    """
    is_in_scope = flag_shared_locations(old, new)
    is_open_list = shares_lines and not (new["status"] == "closed").any()
    is_earlier = (old["order_date"] < new["order_date"].min()) & (not is_open_list)
    is_pending: pd.Series = is_earlier & (old["promised_date"] >= as_of)
    return is_in_scope & old["status"].eq("open") & ~is_pending
