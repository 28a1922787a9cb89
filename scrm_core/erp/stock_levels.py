"""Reduce the stock rows of all sources to one set of figures per item and location."""

from collections.abc import Sequence
from datetime import date

import numpy as np
import pandas as pd

from scrm_core.erp.keys import KEYS, NO_KEY
from scrm_core.erp.quality import IssueLog
from scrm_core.erp.snapshots import SNAPSHOT_TOLERANCE, list_snapshot_sources, select_current_stock
from scrm_core.erp.source_lines import LoadContext, SourceLines
from scrm_core.erp.usable_stock import (
    ITEM_COLUMNS,
    LEVEL_COLUMNS,
    LOT_COLUMNS,
    SpecialLocations,
    classify_locations,
    compute_usable_stock,
)
from scrm_core.errors import AmbiguousError, ReadError

_LOT_FIELDS = ["lot", "bin", "stock_status", "expiry_date"]
# A row for each of these repeats the item's stock.
_OFFER_FIELDS = ["supplier", "minimum_order", "promised_date"]


def collect_stock(
    sources: Sequence[SourceLines], context: LoadContext, as_of: date
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Merge the stock figures and the demand rates of `sources`.

    Returns:
        The current levels: rows with `KEYS`, `LEVEL_COLUMNS`, `has_stock_row`, `source` and `row`,
        where `on_hand` is usable stock and NaN is unknown. A quarantine or transit location is
        `NO_KEY`. And every dated snapshot, with `KEYS`, `date` and `on_hand`.

    Raises:
        AmbiguousError: Two sources give different stock for an item and location.
        ReadError: No row gives any stock.
    """
    locations = classify_locations(sources, context.locations.labels)
    dated_sources = list_snapshot_sources(sources)
    frames = [
        _reduce_source(source, source in dated_sources, locations, context, as_of)
        for source in sources
        if source.has_stock_levels or any(n in source.frame for n in (*LEVEL_COLUMNS, "in_transit"))
    ]
    if not any(frame["has_stock_row"].any() for frame in frames):
        raise ReadError("No stock row is left to plan. Check the filters and the item column.")
    rows = pd.concat(frames, ignore_index=True)
    history = rows[[*KEYS, "date", "on_hand"]].dropna()
    history = history.drop_duplicates([*KEYS, "date"], keep="last")
    # The closing stock of sales periods is used only where there is no stock table.
    has_stock_table = (rows["has_stock_row"] & ~rows["is_ledger"]).any()
    rows = rows[~rows["is_ledger"]] if has_stock_table else rows
    stocked, others = rows[rows["has_stock_row"]], rows[~rows["has_stock_row"]]
    if (is_dated := stocked["is_dated"]).any():
        current_rows = select_current_stock(
            stocked[is_dated], as_of, context.log, is_ledger=not has_stock_table
        )
        stocked = _drop_outdated(pd.concat([stocked[~is_dated], current_rows]), as_of, context.log)
    is_stale = (stocked["batch"] < stocked["batch"].max()) & ~stocked["is_dated"]
    context.log.add("stale_stock", stocked[is_stale], "on_hand", "Not in the latest refresh")
    levels = _merge_sources(stocked, others, context)
    context.log.add("blocked_stock", levels[levels["blocked"] > 0], "blocked")
    context.log.add("negative_stock", levels[levels["on_hand"] < 0], "on_hand")
    is_unplanned = levels["location"].isin([*locations.quarantine, *locations.transit])
    return levels.assign(location=levels["location"].mask(is_unplanned, NO_KEY)), history


def _reduce_source(
    source: SourceLines,
    is_dated: bool,
    locations: SpecialLocations,
    context: LoadContext,
    as_of: date,
) -> pd.DataFrame:
    """Return one row per item, location and snapshot date."""
    is_ledger, keys = source.table == "sales" and not source.periods, [*KEYS, "date"]
    levels = compute_usable_stock(source, locations, context.log, as_of)
    levels["date"] = pd.Series(pd.NaT, levels.index, dtype="datetime64[us]")
    if is_ledger:
        levels = levels.dropna(subset="on_hand")
    if is_dated:
        times = source.frame["date"].loc[levels.index]
        levels["date"] = times.dt.normalize()
        # Of several counts on one day, the last holds.
        counted_keys = levels[keys].join(source.frame.filter(_LOT_FIELDS))
        groups = times.groupby([counted_keys[name] for name in counted_keys], dropna=False)
        is_earlier = times < groups.transform("max")
        if not is_ledger:
            context.log.add("other_snapshot", levels[is_earlier], "on_hand")
        levels = levels[~is_earlier]
    if is_ledger:
        levels = levels.drop_duplicates(keys, keep="last")
    elif (has_siblings := levels.duplicated(keys, keep=False)).any():
        totals = _add_rows(source, levels[has_siblings], keys, context)
        levels = pd.concat([levels[~has_siblings], totals])
    return levels.assign(
        has_stock_row=source.has_stock_levels,
        batch=source.batch,
        is_ledger=is_ledger,
        is_dated=is_dated,
    )


def _add_rows(
    source: SourceLines, levels: pd.DataFrame, keys: list[str], context: LoadContext
) -> pd.DataFrame:
    """Total the rows of `levels` that share `keys`, counting once what they only repeat."""
    lines = source.frame.loc[levels.index]
    groups = levels.groupby(keys, dropna=False, sort=False).ngroup()
    lot_ids = lines.filter(_LOT_FIELDS).assign(group=groups)
    lots = lot_ids.groupby(list(lot_ids), dropna=False, sort=False).ngroup()
    is_copy = _find_copies(source, lots, context)
    context.log.add("duplicate_line", lines[is_copy], source.quantity_field)
    levels, lines = levels[~is_copy], lines[~is_copy]
    groups, lots = groups[~is_copy], lots[~is_copy]
    is_repeat = _find_repeated_stock(source, lines, levels, lots)
    is_counted = ~is_repeat & levels["on_hand"].notna()
    is_unexplained = lots[is_counted].duplicated(keep=False)
    if not any(name in lines for name in _LOT_FIELDS):
        context.log.add("added_rows", levels[is_counted][is_unexplained], "on_hand")

    totals = levels[LOT_COLUMNS][~is_repeat].groupby(groups).sum(min_count=1)
    for name in ITEM_COLUMNS:
        totals[name] = _total_item_column(levels, name, groups, context.log)
    if "reserved" in lines and "available" not in lines:
        # Lots of different sizes with one reserved figure repeat the item's.
        has_sizes = levels["on_hand"].groupby(groups).transform("nunique") > 1
        reserved = levels["reserved"][has_sizes].fillna(0).groupby(groups)
        if (reserved.nunique() == 1)[reserved.max() > 0].mean() > 0.5:
            totals["reserved"] = levels["reserved"].groupby(groups).max()
    return levels[["source", "row", *keys]].groupby(groups).first().join(totals)


def _find_copies(source: SourceLines, lots: pd.Series, context: LoadContext) -> pd.Series:
    """Mark the rows that equal an earlier row in every column, and are not more stock.

    Where one lot often has several rows that differ, the rows are pallets, and some are equal.
    """
    is_copy = pd.Series(False, lots.index)
    candidates = lots[lots.duplicated(keep=False)]
    if context.options.duplicates == "keep" or candidates.empty:
        return is_copy
    is_identical = source.group_identical_rows(candidates.index).duplicated()
    has_pallets = candidates[~is_identical].duplicated().sum() >= is_identical.sum()
    has_offers = any(name in source.frame for name in (*_OFFER_FIELDS, "order_id"))
    if context.options.duplicates == "drop" or has_offers or not has_pallets:
        is_copy.loc[candidates.index[is_identical]] = True
    return is_copy


def _find_repeated_stock(
    source: SourceLines, lines: pd.DataFrame, levels: pd.DataFrame, lots: pd.Series
) -> pd.Series:
    """Mark the rows whose stock an earlier row, for another supplier or order, states already."""
    stock = pd.DataFrame({"lot": lots, "on_hand": levels["on_hand"]})
    if source.table == "items" or "order_id" in lines:
        return stock.assign(reserved=levels["reserved"]).duplicated()
    offers = stock.join(lines.filter(_OFFER_FIELDS))
    occurrences = offers.groupby(list(offers), dropna=False, sort=False).cumcount()
    return stock.assign(occurrence=occurrences).duplicated()


def _total_item_column(
    levels: pd.DataFrame, name: str, groups: pd.Series, log: IssueLog
) -> pd.Series:
    """Take a figure once where most items repeat it on their rows, and otherwise add it up."""
    values = levels[name].groupby(groups)
    totals, maxima = values.sum(min_count=1), values.max()
    has_several = totals > maxima
    is_constant = levels[name].where(levels[name] > 0).groupby(groups).min() == maxima
    constant_fraction = is_constant[has_several].mean()
    if constant_fraction > 0.5:
        is_conflict = groups.map(maxima).gt(levels[name]) & (levels[name] > 0)
        log.add("conflicting_value", levels[is_conflict], detail=name)
        return maxima
    return totals if constant_fraction < 0.5 else maxima.where(is_constant, totals)


def _drop_outdated(stocked: pd.DataFrame, as_of: date, log: IssueLog) -> pd.DataFrame:
    """An export with no date is current, and so replaces an old snapshot of the same item."""
    is_old = stocked["date"] < pd.Timestamp(as_of) - SNAPSHOT_TOLERANCE
    is_outdated = is_old & stocked["item"].isin(stocked["item"][~stocked["is_dated"]])
    log.add("other_snapshot", stocked[is_outdated], "on_hand", stocked["date"].astype("str"))
    stocked = stocked[~is_outdated]
    # Sales ledgers of several batches may end on the same date.
    last_batches = stocked.groupby(KEYS)["batch"].transform("max")
    return stocked[~stocked["is_ledger"] | (stocked["batch"] == last_batches)]


def _merge_sources(
    stocked: pd.DataFrame, others: pd.DataFrame, context: LoadContext
) -> pd.DataFrame:
    """Return one row per key with stock, and one per key with only other figures."""
    columns = ["source", "row", *KEYS, *LEVEL_COLUMNS, "has_stock_row"]
    if stocked["source"].nunique() > 1 and context.options.stock_sources != "add":
        is_used = ~_find_overlap(stocked, stocked["source"], KEYS, context)
        # One source may give an item's total, and others the same stock by location.
        sources = stocked["source"][is_used]
        is_located = stocked["location"][is_used].groupby(sources).transform("max") != NO_KEY
        located_rank = sources[is_located].max() if context.options.stock_sources else np.inf
        ranks = sources.astype(float).mask(is_located, located_rank)
        is_used &= ~_find_overlap(stocked[is_used], ranks, ["item"], context).reindex(
            stocked.index, fill_value=False
        )
        unused_rows = stocked[~is_used].drop(columns=["on_hand", "blocked", "inbound"])
        stocked, others = stocked[is_used], pd.concat([others, unused_rows])
    if stocked["source"].nunique() > 1:
        groups = stocked.groupby(KEYS)
        stocked = groups[["source", "row"]].first().join(groups[LEVEL_COLUMNS].sum(min_count=1))
        stocked = stocked.reset_index().assign(has_stock_row=True)
    if others.empty:
        return stocked[columns].reset_index(drop=True)
    others = others.sort_values(["batch", "date", "source"], ascending=False)
    others = others.groupby(KEYS).first().reset_index().assign(has_stock_row=False)
    return pd.concat([stocked[columns], others[columns]], ignore_index=True)


def _find_overlap(
    stocked: pd.DataFrame, ranks: pd.Series, keys: list[str], context: LoadContext
) -> pd.Series:
    """Mark and log the rows of `stocked` whose `keys` also have stock under a higher rank."""
    groups = [stocked[name] for name in keys]
    totals = stocked["on_hand"].groupby([*groups, ranks]).transform("sum", min_count=1).round(6)
    is_conflict = totals.groupby(groups).transform("nunique") > 1
    if is_conflict.any() and context.options.stock_sources is None:
        conflicts = stocked[is_conflict & (stocked["item"] == stocked["item"][is_conflict].min())]
        first, *_, last = (context.source_names[i] for i in np.unique(conflicts["source"]))
        raise AmbiguousError(
            f"{first} and {last} give different stock for "
            f"{context.items.labels[conflicts['item'].iloc[0]]}, and no location tells them apart. "
            "Say whether they are separate stocks.",
            "stock_sources",
            {"add": "Add them", "last": "Use the last by name"},
        )
    # A blank never replaces a figure.
    ranks = ranks.mask(totals.isna(), -1 / (1 + ranks))
    is_overlap = ranks < ranks.groupby(groups).transform("max")
    context.log.add("overlapping_export", stocked[is_overlap], "on_hand")
    return is_overlap
