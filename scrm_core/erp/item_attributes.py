"""Give each item and location its supplier, that supplier's terms, and its planning parameters."""

from collections.abc import Sequence
from datetime import date

import numpy as np
import pandas as pd

from scrm_core.erp.cell_values import map_labels
from scrm_core.erp.keys import KEYS, NO_KEY
from scrm_core.erp.positions import JoinedPositions
from scrm_core.erp.quality import IssueLog
from scrm_core.erp.snapshots import has_snapshots
from scrm_core.erp.source_lines import MASTER_TABLES, SourceLines
from scrm_core.schema.statuses import is_blocked_label, is_discontinued_label

TERMS = ["lead_time_days", "unit_cost", "minimum_order", "pack_size"]
# These are amounts of stock: an item's figure is shared among its locations.
_STOCK_TARGETS = ["safety_stock", "reorder_point"]
_LABELS = ["description", "category"]
_PARAMETERS = ["unit_price", "shortage_cost", "holding_cost", "service_level", "safety_stock_days"]
_NUMBERS = [*TERMS, *_STOCK_TARGETS, *_PARAMETERS]
# The source fields that describe an item, other than its supplier.
ATTRIBUTE_FIELDS = (
    *(*_NUMBERS, *_LABELS, "preferred_supplier", "supplier_rank", "purchase_unit", "unit_factor"),
    *("status", "discontinued", "active", "end_of_life"),
)
# ERPs write 0 where a number is not maintained, but no safety stock can be a choice.
_ZERO_ALLOWED = ["safety_stock", "safety_stock_days"]
_TYPES = {
    **dict.fromkeys(["source", "row", "priority", *KEYS], "int32"),
    **dict.fromkeys(["supplier", *_LABELS], "str"),
    **dict.fromkeys([*_NUMBERS, "is_discontinued", "preferred_supplier", "is_sole"], "float64"),
}
_RECENT_LINE_COUNT = 20
_ITEMS_PRIORITY, _STOCK_PRIORITY, _ORDER_PRIORITY, _SALES_PRIORITY = range(4)


def collect_attributes(
    sources: Sequence[SourceLines], orders: pd.DataFrame, log: IssueLog, as_of: date
) -> pd.DataFrame:
    """Gather what the sources say about items, one row per source, item, location and supplier.

    Args:
        sources: The sources.
        orders: The result of `collect_orders`. A cancelled or draft line says nothing.
        log: It gets the rows that are not used.
        as_of: The day on which an end-of-life date is judged.

    Returns:
        The rows in order of authority: the item masters and then the stock, each with its latest
        batch first, the latest purchase orders, and then the sales lines.
    """
    frames, order_frames = [], []
    for source in sorted(sources, key=lambda source: -source.batch):
        lines = _blank_unset_values(source.frame)
        if source.table in MASTER_TABLES or source.periods:
            priority = _ITEMS_PRIORITY if source.table == "items" else _STOCK_PRIORITY
            frames.append(_merge_master_rows(source, lines, log, as_of).assign(priority=priority))
        elif source.table == "sales":
            frames.append(_summarize_sales_lines(lines).assign(priority=_SALES_PRIORITY))
        else:
            order_frames.append(lines.filter([*_TYPES, "order_date"]))
    if order_frames:
        frames.append(_summarize_order_lines(pd.concat(order_frames), orders))
    attributes = pd.concat(frames, ignore_index=True).reindex(columns=list(_TYPES)).astype(_TYPES)
    attributes = attributes.sort_values("priority", kind="stable", ignore_index=True)
    return attributes.assign(supplier=respell_suppliers(attributes["supplier"], attributes))


def respell_suppliers(names: pd.Series, attributes: pd.DataFrame) -> pd.Series:
    """Spell each of `names` as the first supplier in `attributes` that differs only in case."""
    spellings = {name.casefold(): name for name in attributes["supplier"].dropna().unique()[::-1]}
    labels = map_labels(names, lambda name: spellings.get(name.casefold(), name), None)
    return labels.astype("str")


def _blank_unset_values(lines: pd.DataFrame) -> pd.DataFrame:
    names = [n for n in _NUMBERS if n in lines and not (n in _ZERO_ALLOWED and lines[n].any())]
    return lines.assign(**{name: lines[name].replace(0, np.nan) for name in names})


def _merge_master_rows(
    source: SourceLines, lines: pd.DataFrame, log: IssueLog, as_of: date
) -> pd.DataFrame:
    """Reduce `lines` to one row per item, location and supplier, in the order of the source."""
    lines = lines.assign(is_discontinued=_flag_discontinued(source, as_of))
    if "supplier_rank" in lines and "preferred_supplier" not in lines:
        ranks = lines.groupby(KEYS)["supplier_rank"]
        is_first = lines["supplier_rank"] == ranks.transform("min")
        lines["preferred_supplier"] = is_first & (ranks.transform("size") > 1)
    is_history = pd.Series(False, lines.index)
    if has_snapshots(source):
        lines = lines.sort_values("date", ascending=False, kind="stable")
        is_history = lines["date"] < lines.groupby(KEYS)["date"].transform("max")
    keys = [name for name in (*KEYS, "supplier") if name in lines]
    lines["is_discontinued"] = lines["is_discontinued"].mask(is_history)
    if lines.duplicated(keys).any():
        lines = _merge_repeated_rows(lines, keys, is_history, log)
    lines = lines.filter(list(_TYPES))
    if "supplier" in lines:
        # An item master names the one regular supplier, and a price list names several.
        lines["is_sole"] = not lines.dropna(subset="supplier").duplicated(KEYS).any()
    return lines


def _flag_discontinued(source: SourceLines, as_of: date) -> pd.Series:
    """Return 1 for a row that rules out new orders, or else 0, or NaN if no column can."""
    lines = source.frame
    flags = [
        lines[name] ^ (name == "active") for name in ("discontinued", "active") if name in lines
    ]
    # Beside an order's id, "status" is the order's. Beside stock, "blocked" is the stock's.
    if "status" in lines and "order_id" not in lines:
        flags.append(map_labels(lines["status"], is_discontinued_label, False))
        if source.table == "items":
            flags.append(map_labels(lines["status"], is_blocked_label, False))
    if "end_of_life" in lines:
        flags.append(lines["end_of_life"] <= pd.Timestamp(as_of))
    return pd.Series(np.any(flags, axis=0) if flags else np.nan, lines.index, dtype=float)


def _merge_repeated_rows(
    lines: pd.DataFrame, keys: list[str], is_history: pd.Series, log: IssueLog
) -> pd.DataFrame:
    """Take each field from the first of the rows with equal `keys` that has it."""
    groups = lines.groupby(keys, dropna=False, sort=False).ngroup()
    has_lots = "lot" in lines or "bin" in lines
    if "minimum_order" in lines and "unit_cost" in lines and not has_lots:
        # Of one supplier's price breaks, the smallest always applies.
        minimums = lines["minimum_order"].fillna(0).where(lines["unit_cost"].notna() & ~is_history)
        is_break = minimums > minimums.groupby(groups).transform("min")
        log.add("price_break", lines[is_break], detail=minimums.map("From {:g}".format))
        lines = lines[~is_break]
    if "unit_cost" in lines and "on_hand" in lines:
        weights = lines["on_hand"].where((lines["on_hand"] > 0) & lines["unit_cost"].notna())
        weights = weights.mask(is_history)
        weights = weights / weights.groupby(groups).transform("sum")
        costs = (weights * lines["unit_cost"]).groupby(groups).transform("sum", min_count=1)
        lines = lines.assign(unit_cost=costs.round(9).fillna(lines["unit_cost"]))
    by_key = lines.filter(list(_TYPES)).groupby(groups)
    for name in lines.columns.intersection(_NUMBERS):
        is_conflict = lines[name].notna() & (lines[name] != by_key[name].transform("first"))
        log.add("conflicting_value", lines[is_conflict & ~is_history[lines.index]], detail=name)
    merged_rows = by_key.first().assign(is_discontinued=by_key["is_discontinued"].min())
    if "preferred_supplier" in lines:
        merged_rows["preferred_supplier"] = by_key["preferred_supplier"].max()
    return merged_rows


def _summarize_order_lines(lines: pd.DataFrame, orders: pd.DataFrame) -> pd.DataFrame:
    """Take the latest terms of each item and supplier, with the latest supplier first."""
    placed_lines = orders.loc[orders["status"].isin(["open", "closed"]), ["source", "row"]]
    lines = lines.merge(placed_lines.drop_duplicates())
    sort_keys = [name for name in ("order_date", "source", "row") if name in lines]
    keys = [name for name in ("item", "supplier") if name in lines]
    groups = lines.sort_values(sort_keys, ascending=False).groupby(keys, dropna=False, sort=False)
    return groups.first().reset_index().assign(location=NO_KEY, priority=_ORDER_PRIORITY)


def _summarize_sales_lines(lines: pd.DataFrame) -> pd.DataFrame:
    """Take each item's latest labels and terms, and its median recent price and cost."""
    fields = [name for name in ("supplier", *_LABELS, *_NUMBERS) if name in lines]
    lines = lines[["source", "row", "date", *KEYS, *fields]]
    if not fields:
        return lines.head(0)
    # A stock target belongs to its location.
    if lines.columns.intersection(_STOCK_TARGETS).empty:
        lines = lines.assign(location=NO_KEY)
    recent_lines = lines.sort_values("date", kind="stable").groupby(KEYS).tail(_RECENT_LINE_COUNT)
    groups = recent_lines.groupby(KEYS)
    summary = groups.last()
    for name in {"unit_price", "unit_cost"} & set(fields):
        summary[name] = groups[name].median()
    return summary.reset_index()


def resolve_attributes(
    positions: JoinedPositions, attributes: pd.DataFrame, log: IssueLog
) -> pd.DataFrame:
    """Return the attributes of each row of `positions.frame`, under the same index.

    A position's terms never come from another supplier's row.

    Args:
        positions: The rows of the plan.
        attributes: The result of `collect_attributes`.
        log: It gets the suppliers that were not chosen.
    """
    frame = positions.frame
    rows = _rank_rows(positions, attributes)
    suppliers = _choose_suppliers(rows[rows["supplier"].notna()]).reindex(frame.index)
    is_chosen = rows["supplier"].array == suppliers.array.take(rows["position"].to_numpy())
    rows["is_general"] = rows["supplier"].isna()
    is_usable = rows["is_general"] | is_chosen
    is_listed = ~rows["is_line"] & ~rows["is_remote"]
    other_offers = rows[is_listed & ~rows["rank"].isin(rows["rank"][is_usable])]
    other_offers = other_offers.drop_duplicates("rank")
    log.add("other_supplier", other_offers, detail=other_offers["supplier"])

    # The supplier's own terms come before those that hold for any supplier.
    term_rows = rows[is_usable].sort_values(["is_line", "is_remote", "is_general"], kind="stable")
    # Any source can discontinue an item, but one of its pooled locations cannot.
    flags = rows[is_usable & is_listed].groupby(["position", "source"])["is_discontinued"].min()
    columns = [
        suppliers,
        term_rows.groupby("position")[TERMS].first(),
        rows.groupby("position")[[*_LABELS, *_PARAMETERS]].first(),
        _resolve_stock_targets(rows[~rows["is_remote"]], frame["demand_share"]),
        flags.groupby("position").max().reindex(frame.index) == 1,
    ]
    return pd.concat(columns, axis="columns").reindex(frame.index)


def _rank_rows(positions: JoinedPositions, attributes: pd.DataFrame) -> pd.DataFrame:
    """Pair each position with the attribute rows of its item, with the best first.

    Its own location's rows come before the item's. Another location's row is the last resort.
    """
    keys = positions.frame[KEYS].reset_index(names="position")
    rows = attributes.reset_index(names="rank")
    if not positions.is_pooled:
        # A source with none of the plan's locations describes the whole item.
        is_unlocated = positions.find_unlocated(rows).groupby(rows["source"]).transform("all")
        rows["location"] = rows["location"].mask(is_unlocated, NO_KEY)
    is_located = (rows["location"] != NO_KEY) & (not positions.is_pooled)
    items = keys.drop(columns="location")
    parts = [items.merge(rows[~is_located]).assign(distance=1)]
    if is_located.any():
        # One remote row for each source and supplier keeps the join linear in the locations.
        remote_rows = rows[is_located].groupby(["item", "source", "supplier"], dropna=False).first()
        parts.append(keys.merge(rows[is_located]).assign(distance=0))
        parts.append(items.merge(remote_rows.reset_index()).assign(distance=2))
    rows = pd.concat(parts, ignore_index=True)
    rows = rows.assign(is_line=rows["priority"] >= _ORDER_PRIORITY, is_remote=rows["distance"] == 2)
    return rows.sort_values(["is_line", "distance", "rank"], ignore_index=True)


def _choose_suppliers(offers: pd.DataFrame) -> pd.Series:
    """Prefer the flagged supplier, the item master's, the last ordered from, and the first listed.

    A supplier whose own row is discontinued is the last choice.
    """
    if offers["position"].is_unique:
        return offers["supplier"].set_axis(offers["position"])
    order_ranks = offers["rank"].where(offers["priority"] == _ORDER_PRIORITY)
    order_ranks = order_ranks.groupby([offers["position"], offers["supplier"]]).transform("min")
    is_sole = offers["is_sole"] == 1
    sort_keys = offers[["is_line", "is_remote"]].assign(
        is_discontinued=(offers["is_discontinued"] == 1) & ~is_sole,
        distance=offers["distance"],
        is_unflagged=offers["preferred_supplier"] != 1,
        order_rank=order_ranks.mask(is_sole, -1),
        rank=offers["rank"],
    )
    sorted_offers = offers.loc[sort_keys.sort_values(list(sort_keys.columns)).index]
    return sorted_offers.groupby("position")["supplier"].first()


def _resolve_stock_targets(rows: pd.DataFrame, demand_shares: pd.Series) -> pd.DataFrame:
    """Add up the targets of pooled locations, and divide an item's among separate ones."""
    is_located = rows["location"] != NO_KEY
    by_location = rows[is_located].groupby(["position", "location"])[_STOCK_TARGETS].first()
    own_targets = by_location.groupby("position").sum(min_count=1).reindex(demand_shares.index)
    by_item = rows[~is_located].groupby("position")[_STOCK_TARGETS].first()
    return own_targets.fillna(by_item.reindex(demand_shares.index).mul(demand_shares, axis="index"))
