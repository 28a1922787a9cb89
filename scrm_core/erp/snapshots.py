"""Select the current stock from dated snapshots."""

import re
from collections.abc import Sequence
from datetime import date

import numpy as np
import pandas as pd

from scrm_core.erp.keys import KEYS, NO_KEY, list_locations
from scrm_core.erp.quality import IssueCode, IssueLog
from scrm_core.erp.source_lines import SourceLines
from scrm_core.schema.header_units import normalize_text

# An export may be stamped a few days before or after the date that the planner states.
SNAPSHOT_TOLERANCE = pd.Timedelta(days=7)
_MAX_EXPORT_DURATION = pd.Timedelta(days=3)
_SNAPSHOT_HEADER = re.compile(r"snapshot|\bas (of|at)\b|report|balance|stichtag|month|week|period")
# Unlike a demand rate, these hold only on their own date.
_DATED_FIGURES = ["blocked", "reserved", "inbound", "backorders", "on_order", "stock_value"]
_MAX_REDATED_LOT_FRACTION = 0.1
_MIN_WAREHOUSE_FRACTION = 0.2


def has_snapshots(source: SourceLines) -> bool:
    """Return whether the `date` of `source` is that of its stock, and not of each lot's receipt.

    A lot's or a bin's own date differs between lots, and nearly every lot has only one.
    """
    lines = source.frame
    if "date" not in lines or lines["date"].isna().all():
        return False
    lot_fields = [name for name in ("lot", "bin") if name in lines]
    header = normalize_text(source.mapped.columns.get("date", "month"))
    if not lot_fields or _SNAPSHOT_HEADER.search(header):
        return True
    days = lines["date"].dt.normalize()
    lots = days.groupby([lines[name] for name in (*KEYS, *lot_fields)], dropna=False)
    return days.nunique() == 1 or bool((lots.nunique() > 1).mean() > _MAX_REDATED_LOT_FRACTION)


def list_snapshot_sources(sources: Sequence[SourceLines]) -> list[SourceLines]:
    """Return the `sources` whose dates decide which stock is current.

    Differently named stock files with no location, each of one date and all within three days, may
    be separate warehouses. They are left out, so that the user is asked.
    """
    dated_sources = [
        s for s in sources if (s.table == "stock" or s.has_stock_levels) and has_snapshots(s)
    ]
    days = {
        source: source.frame["date"].dt.normalize()
        for source in dated_sources
        if source.table == "stock" and not list_locations(source.frame)
    }
    stems = {re.sub(r"[\W\d_]", "", source.mapping.name.casefold()) for source in days}
    if len(stems) < 2 or any(dates.nunique() > 1 for dates in days.values()):
        return dated_sources
    first_day, *_, last_day = sorted(dates.max() for dates in days.values())
    is_one_export = last_day - first_day <= _MAX_EXPORT_DURATION
    return [source for source in dated_sources if not (is_one_export and source in days)]


def list_warehouses(rows: pd.DataFrame) -> list[int]:
    """Return the locations that hold a fifth of the items in `rows`.

    The others are taken as shelves, which an export does not list once they are empty.
    """
    item_counts = rows[rows["location"] != NO_KEY].groupby("location")["item"].nunique()
    return list(item_counts.index[item_counts >= _MIN_WAREHOUSE_FRACTION * rows["item"].nunique()])


def select_current_stock(
    snapshots: pd.DataFrame, as_of: date, log: IssueLog, *, is_ledger: bool
) -> pd.DataFrame:
    """Return the rows of `snapshots` that hold on `as_of`: one date for each item and location.

    Args:
        snapshots: Stock levels, one row per source, item, location and `date`.
        as_of: The as-of date.
        log: It gets the rows that are not used, and those that are stale.
        is_ledger: The rows are sales periods with their closing stock. They are in use as sales,
            and a missing row means that nothing was reported.
    """
    dates, keys = snapshots["date"], [snapshots[name] for name in KEYS]
    is_known = dates <= _find_cutoff(dates, pd.Timestamp(as_of), is_ledger)
    # Stock that is first counted after the cutoff takes that first count.
    current_dates = dates.where(is_known).groupby(keys).transform("max")
    current_dates = current_dates.fillna(dates.groupby(keys).transform("min"))
    is_current = (dates == current_dates) | current_dates.isna()
    is_depleted = pd.Series(False, snapshots.index)
    if not is_ledger:
        is_depleted |= is_current & _find_depleted(snapshots[is_known]).reindex(
            snapshots.index, fill_value=False
        )
        _log_dates(log, "other_snapshot", snapshots[~is_current | is_depleted])
        log.add("no_stock_row", snapshots[is_depleted])
    # A date that is listed once may be that of the last count, and a few days are then normal.
    lags = dates[is_known].max() - dates
    is_unlisted = snapshots.duplicated(KEYS, keep=False) & (lags > pd.Timedelta(0))
    is_stale = ~is_known | is_unlisted | (lags > SNAPSHOT_TOLERANCE)
    _log_dates(log, "stale_stock", snapshots[is_current & is_stale & ~is_depleted])
    snapshots = snapshots.assign(on_hand=snapshots["on_hand"].mask(is_depleted, 0))
    snapshots.loc[is_depleted, _DATED_FIGURES] = np.nan
    return snapshots[is_current]


def _find_cutoff(dates: pd.Series, day: pd.Timestamp, is_ledger: bool) -> pd.Timestamp:
    """Return the last date that is used. A plan for a past day does not see later stock."""
    if dates.max() > day + SNAPSHOT_TOLERANCE:
        return day - pd.Timedelta(days=1 if is_ledger else 0)
    return day if (dates == day).any() else day + SNAPSHOT_TOLERANCE


def _find_depleted(snapshots: pd.DataFrame) -> pd.Series:
    """Mark the rows before their location's last snapshot, where those are full and omit zeros.

    Snapshots are full if each lists most of the items of the one before.
    """
    locations = snapshots["location"]
    # Each warehouse has its own dates. Shelves and quarantines follow the first one's.
    warehouses = list_warehouses(snapshots[snapshots["on_hand"] > 0])
    locations = locations.where(locations.isin(warehouses), min(warehouses, default=NO_KEY))
    totals = snapshots[["on_hand", "blocked", "inbound"]].sum(axis="columns", min_count=1)
    ranks = snapshots["date"].groupby(locations).rank(method="dense")
    ages = ranks.groupby(locations).transform("max") - ranks
    next_ranks = ranks.sort_values().groupby([snapshots[name] for name in KEYS]).shift(-1)
    is_relisted = (next_ranks.reindex(ranks.index) <= ranks + 1).astype(float)
    is_depleted: pd.Series = (ages > 0) & (not (totals == 0).any())
    for is_compared in (ages > 0, ages == 1):
        is_depleted &= is_relisted.where(is_compared).groupby(locations).transform("mean") > 0.5
    return is_depleted


def _log_dates(log: IssueLog, code: IssueCode, rows: pd.DataFrame) -> None:
    log.add(code, rows, "on_hand", rows["date"].astype("str"))
