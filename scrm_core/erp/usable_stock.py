"""Split the stock of each source row into usable, blocked, reserved and inbound units."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date

import numpy as np
import pandas as pd

from scrm_core.erp.cell_values import map_labels
from scrm_core.erp.keys import KEYS, list_locations
from scrm_core.erp.purchase_orders import has_order_lines
from scrm_core.erp.quality import IssueLog
from scrm_core.erp.snapshots import has_snapshots
from scrm_core.erp.source_lines import SourceLines
from scrm_core.schema.header_units import normalize_text
from scrm_core.schema.statuses import is_blocked_label

RATE_COLUMNS = ["demand", "forecast"]
# These add up over lots and bins. `inbound` is stock whose status or location is "in transit".
LOT_COLUMNS = ["on_hand", "blocked", "reserved", "inbound", "stock_value"]
# These belong to the item, and its rows often repeat them.
ITEM_COLUMNS = ["backorders", "on_order", *RATE_COLUMNS]
LEVEL_COLUMNS = [*LOT_COLUMNS, *ITEM_COLUMNS]
_UNUSABLE_FIELDS = ["blocked", "quarantined", "expired", "damaged"]
_MAX_INCONSISTENT_FRACTION = 0.02
# Odoo balances its stock against locations for suppliers, customers and losses.
_EXTERNAL_LOCATION = re.compile(r"(?i)(virtual|partner)s?( locations?)?\s*/")
_TOTAL_LOCATION = re.compile(
    r"(grand |sub ?)?total|all( (locations|warehouses|sites|stores))?|gesamt|summe"
)
# In the name of a location, these may be Quebec or a proper noun.
_AMBIGUOUS_WORDS = re.compile(r"(?i)\b(qc|qi|held)\b")
_IN_TRANSIT = re.compile(r"\b((in|en) ?transito?|unterwegs)\b|^transit\w*$")
_RESERVED = re.compile(r"^(reserved|allocated|committed|picked|reserviert|reserve|reservado)$")


@dataclass(frozen=True)
class SpecialLocations:
    """The codes of the locations that are not planned.

    Attributes:
        quarantine: Their stock is blocked.
        transit: Their stock is on its way.
        external: Their stock is not the company's.
        total: Their rows add up the other locations.
    """

    quarantine: list[int]
    transit: list[int]
    external: list[int]
    total: list[int]


def classify_locations(sources: Sequence[SourceLines], labels: list[str]) -> SpecialLocations:
    """Find the special locations among `labels`, the name of each location code of `sources`."""
    demand_codes: set[int] = set()
    for source in sources:
        lines = source.frame
        if source.table != "sales":
            lines = lines[(lines.filter(RATE_COLUMNS) > 0).any(axis="columns")]
        demand_codes |= list_locations(lines)
    locations = SpecialLocations([], [], [], [])
    for code, label in enumerate(labels):
        if _IN_TRANSIT.search(normalize_text(label)):
            locations.transit.append(code)
        elif _EXTERNAL_LOCATION.match(label):
            locations.external.append(code)
        elif _TOTAL_LOCATION.fullmatch(normalize_text(label)):
            locations.total.append(code)
        elif is_blocked_label(_AMBIGUOUS_WORDS.sub("", label) if code in demand_codes else label):
            locations.quarantine.append(code)
    return locations


def compute_usable_stock(
    source: SourceLines, locations: SpecialLocations, log: IssueLog, as_of: date
) -> pd.DataFrame:
    """Apply the rules that need only one row of `source`.

    Args:
        source: A source with any stock figure or demand rate.
        locations: The result of `classify_locations`.
        log: It gets the rows that are totals, or not the company's own stock.
        as_of: The day on which expiry is judged.

    Returns:
        `source`, `row`, `KEYS` and `LEVEL_COLUMNS`, under the index of `source.frame`. `on_hand` is
        usable stock.
    """
    lines = source.frame
    levels = lines.reindex(columns=["source", "row", *KEYS, *LEVEL_COLUMNS])
    if has_order_lines(source):
        levels["on_order"] = np.nan
    elif "in_transit" in lines:
        levels["on_order"] = levels["on_order"].add(lines["in_transit"], fill_value=0)
    if not source.has_stock_levels:
        return levels
    blocked = lines.filter(_UNUSABLE_FIELDS).abs().sum(axis="columns").astype(float)
    usable = _subtract_blocked(lines, blocked)
    if source.table != "stock":
        return levels.assign(on_hand=usable)

    at_quarantine = lines["location"].isin(locations.quarantine)
    at_transit = lines["location"].isin(locations.transit)
    statuses = _get_row_statuses(lines)
    is_inbound = at_transit | _match_any(statuses, _IN_TRANSIT, lines.index)
    is_blocked = ~is_inbound & (at_quarantine | _find_blocked_rows(source, as_of))
    is_unusable = is_blocked | is_inbound
    if "reserved" not in lines:
        is_reserved = _match_any(statuses, _RESERVED, lines.index)
        reserved = _derive_reserved(lines, usable, levels).mask(is_reserved, usable)
        levels["reserved"] = reserved.mask(is_unusable)
    levels["blocked"] = blocked + usable.where(is_blocked).fillna(0)
    # A figure that is derived from `available` has the production's share already.
    if "reserved_for_production" in lines and ("reserved" in lines or "available" not in lines):
        production_units = lines["reserved_for_production"].abs()
        levels["reserved"] = levels["reserved"].add(production_units, fill_value=0)
    levels["inbound"] = usable.where(is_inbound)
    levels["on_hand"] = usable.mask(is_unusable, 0)

    is_external = lines["location"].isin(locations.external)
    at_total = lines["location"].isin(locations.total)
    is_special = at_quarantine | at_transit | is_external | at_total
    if not is_special.any():
        return levels
    # The item's demand belongs to its planned rows.
    is_extra = is_special & lines["item"].isin(lines["item"][~is_special])
    levels.loc[is_extra, RATE_COLUMNS] = np.nan
    log.add("other_movement", lines[is_external], usable)
    log.add("total_row", lines[at_total & is_extra], source.quantity_field)
    return levels[~is_external & ~(at_total & is_extra)]


def _subtract_blocked(lines: pd.DataFrame, blocked: pd.Series) -> pd.Series:
    """Return each row's stock without its `blocked` units, from the best column that is filled."""
    usable = pd.Series(np.nan, lines.index)
    if "unrestricted" in lines:
        usable = lines["unrestricted"]
    if "on_hand" in lines:
        on_hand = lines["on_hand"]
        if _includes_blocked(lines, blocked):
            on_hand = on_hand - np.minimum(blocked, on_hand.clip(lower=0))
        usable = usable.fillna(on_hand)
    if "available" in lines:
        reserved = lines["reserved"].fillna(0) if "reserved" in lines else 0
        usable = usable.fillna(lines["available"] + reserved)
    return usable.mask(usable.isna() & (blocked > 0), 0)


def _includes_blocked(lines: pd.DataFrame, blocked: pd.Series) -> bool:
    """`on_hand` is a total, unless it is often below `blocked` or `available` leaves no room."""
    free_units = lines["on_hand"].clip(lower=0)
    if "available" in lines:
        free_units = free_units - lines["available"].clip(0, free_units).fillna(0)
    is_inconsistent = free_units < blocked - 1e-9
    return bool(is_inconsistent.sum() <= _MAX_INCONSISTENT_FRACTION * (blocked > 0).sum())


def _derive_reserved(lines: pd.DataFrame, usable: pd.Series, levels: pd.DataFrame) -> pd.Series:
    """Stock that is usable but not available is reserved."""
    if "available" not in lines:
        return levels["reserved"]
    reserved = usable - lines["available"] - levels["backorders"].fillna(0)
    # In some systems, available stock includes what is on order.
    if ((lines["available"] > usable) & (levels["on_order"] > 0)).any():
        reserved += levels["on_order"].fillna(0)
    return reserved.clip(lower=0).round(9)


def _find_blocked_rows(source: SourceLines, as_of: date) -> pd.Series:
    lines = source.frame
    is_blocked = pd.Series(False, lines.index)
    # Beside an order's id, "status" is the order's.
    for name in ("stock_status", "bin", *(() if "order_id" in lines else ("status",))):
        if name in lines:
            is_blocked |= map_labels(lines[name], is_blocked_label, False).astype(bool)
    if "expiry_date" in lines:
        days = pd.Series(pd.Timestamp(as_of), lines.index)
        if has_snapshots(source):
            days = days.mask(lines["date"] < lines["date"].max().normalize(), lines["date"])
        is_blocked |= lines["expiry_date"] < days
    return is_blocked


def _get_row_statuses(lines: pd.DataFrame) -> list[pd.Series]:
    """With one row per item, "status" is the item's, as in "Low stock" or "In transit"."""
    statuses = [lines["stock_status"]] if "stock_status" in lines else []
    if "status" in lines and "order_id" not in lines:
        keys = [name for name in (*KEYS, "date", "supplier") if name in lines]
        if "lot" in lines or lines.duplicated(keys).any():
            statuses.append(lines["status"])
    return statuses


def _match_any(
    columns: Sequence[pd.Series], pattern: re.Pattern[str], index: pd.Index
) -> pd.Series:
    is_match = pd.Series(False, index)
    for cells in columns:
        is_match |= map_labels(
            cells, lambda label: bool(pattern.search(normalize_text(label))), False
        ).astype(bool)
    return is_match
