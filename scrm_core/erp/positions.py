"""Join stock, demand and orders into one row per item and location."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from scrm_core.arrays import IntArray
from scrm_core.erp.keys import KEYS, NO_KEY, combine_keys, list_locations
from scrm_core.erp.quality import IssueLog
from scrm_core.erp.source_lines import LoadContext, SourceLines
from scrm_core.erp.usable_stock import LEVEL_COLUMNS, RATE_COLUMNS
from scrm_core.errors import ReadError


@dataclass(frozen=True, eq=False)
class JoinedPositions:
    """The rows of a plan.

    Attributes:
        frame: One row per item and location, with `LEVEL_COLUMNS`, `demand_share` (the location's
            part of the item's demand), and the `source` and `row` of its stock.
        is_pooled: Locations are added up, and each item has one row.
    """

    frame: pd.DataFrame
    is_pooled: bool

    def find_unlocated(self, lines: pd.DataFrame) -> pd.Series:
        """Mark the `lines` that name no location of the plan."""
        return ~lines["location"].isin(list_locations(self.frame))

    def locate(self, lines: pd.DataFrame) -> IntArray:
        """Return the row of `frame` for each of `lines`, or -1 if it has none.

        A line with no location of the plan belongs to its item's location with the most demand.
        """
        main_rows = self.frame["demand_share"].groupby(self.frame["item"]).idxmax()
        item_indices = main_rows.index.get_indexer(pd.Index(lines["item"]))
        main_indices = np.append(main_rows, -1)[item_indices]
        if self.is_pooled:
            return main_indices
        indices = pd.Index(combine_keys(self.frame)).get_indexer(pd.Index(combine_keys(lines)))
        return np.where(self.find_unlocated(lines), main_indices, indices)

    def log_assignments(
        self, lines: pd.DataFrame, quantity: str, log: IssueLog, detail: str | pd.Series = ""
    ) -> None:
        """Log the `lines` with a `quantity` for which `locate` chooses among several locations."""
        if not self.is_pooled:
            has_choice = lines["item"].isin(self.frame["item"][self.frame.duplicated("item")])
            is_assigned = has_choice & self.find_unlocated(lines) & (lines[quantity] > 0)
            log.add("assigned_location", lines[is_assigned], quantity, detail)


def join_positions(
    sources: Sequence[SourceLines],
    levels: pd.DataFrame,
    demand_lines: pd.DataFrame,
    open_orders: pd.DataFrame,
    context: LoadContext,
) -> JoinedPositions:
    """List every item and location that has stock, demand, an open order or a master row.

    Args:
        sources: The sources, for their item masters.
        levels: The current stock, from `collect_stock`.
        demand_lines: Sales and forecast lines, with `quantity`.
        open_orders: The open order lines.
        context: Its log gets whatever did not join.

    Raises:
        ReadError: The stock's item ids are not those of the demand.
    """
    log, stocked = context.log, levels[levels["has_stock_row"]]
    volumes = demand_lines.groupby(KEYS, sort=False)["quantity"].sum().reset_index()
    if volumes.empty:
        rates = levels[RATE_COLUMNS].max(axis="columns")
        volumes = levels[KEYS].assign(quantity=rates).dropna()
    masters = [source.frame[KEYS] for source in sources if source.table == "items"]
    master_items = pd.concat([stocked["item"].head(0), *(keys["item"] for keys in masters)])
    _check_ids_match(stocked, volumes, master_items, context)

    # Locations are planned apart only if the stock and the demand name the same ones.
    stock_locations, demand_locations = list_locations(stocked), list_locations(volumes)
    is_pooled = not stock_locations & demand_locations
    if is_pooled and max(len(stock_locations), len(demand_locations)) > 1:
        log.add("pooled_locations", stocked[stocked["location"] != NO_KEY], "on_hand")
        log.add("pooled_locations", volumes[volumes["location"] != NO_KEY])
    locations = set() if is_pooled else stock_locations | demand_locations
    figures = levels[~levels["has_stock_row"]]
    keys = _list_keys([stocked, volumes, open_orders, figures, *masters], locations)
    if len(sole_locations := locations or stock_locations) == 1:
        keys = keys.assign(location=keys["location"].replace(NO_KEY, min(sole_locations)))

    is_in_master = stocked["item"].isin(master_items)
    # A list of a few items, such as their safety stocks, does not say which items exist.
    if 2 * is_in_master.sum() >= len(stocked):
        log.add("not_in_items", stocked[~is_in_master], "on_hand")
        # What is in neither the master nor the stock is a service, a charge or a typing error.
        keys = keys[keys["item"].isin(master_items) | keys["item"].isin(levels["item"])]
    labels = {"item": context.items, "location": context.locations}
    sort_keys = pd.DataFrame({name: labels[name].decode(keys[name]) for name in KEYS})
    frame = keys.iloc[sort_keys.sort_values(KEYS).index].reset_index(drop=True)
    positions = _add_demand_shares(JoinedPositions(frame, is_pooled), volumes)
    frame = _attach_levels(positions, levels)
    positions.log_assignments(stocked, "on_hand", log)
    return JoinedPositions(_fill_missing_stock(frame, stocked, master_items, log), is_pooled)


def _check_ids_match(
    stocked: pd.DataFrame, volumes: pd.DataFrame, master_items: pd.Series, context: LoadContext
) -> None:
    stock_items, demand_items = stocked["item"], volumes["item"]
    is_linked = stock_items.isin(master_items).any() and demand_items.isin(master_items).any()
    if len(volumes) and not is_linked and not demand_items.isin(stock_items).any():
        labels = context.items.labels
        raise ReadError(
            "No item with demand is in the stock: the demand has ids such as "
            f"{labels[demand_items.min()]}, and the stock has {labels[stock_items.min()]}. Give "
            "the meaning item to the columns that hold the same ids."
        )


def _list_keys(frames: Sequence[pd.DataFrame], locations: set[int]) -> pd.DataFrame:
    """Return the distinct keys of `frames`. An item has `NO_KEY` only if it has no location.

    A frame with none of `locations` names locations in another way, such as by plant.
    """
    keys = pd.concat(
        frame[KEYS] if list_locations(frame) & locations else frame[KEYS].assign(location=NO_KEY)
        for frame in frames
    ).drop_duplicates()
    is_located = keys["location"] != NO_KEY
    return keys[is_located | ~keys["item"].isin(keys["item"][is_located])]


def _add_demand_shares(positions: JoinedPositions, volumes: pd.DataFrame) -> JoinedPositions:
    """Set `demand_share` from the `volumes` that have a location, and equally if none has."""
    frame = positions.frame
    quantities = volumes["quantity"].clip(lower=0).set_axis(combine_keys(volumes))
    quantities = combine_keys(frame).map(quantities.groupby(level=0).sum()).fillna(0)
    by_item = quantities.groupby(frame["item"])
    shares = (quantities / by_item.transform("sum")).fillna(1 / by_item.transform("size"))
    return JoinedPositions(frame.assign(demand_share=shares), positions.is_pooled)


def _attach_levels(positions: JoinedPositions, levels: pd.DataFrame) -> pd.DataFrame:
    """Sum `levels` by position. An item master's figure is used only where the stock has none."""
    frame = positions.frame
    levels = levels.assign(position=positions.locate(levels))
    stocked, others = levels[levels["has_stock_row"]], levels[~levels["has_stock_row"]]
    groups = stocked.groupby("position")
    frame = frame.join(groups[["source", "row"]].first())
    frame = frame.join(groups[LEVEL_COLUMNS].sum(min_count=1))
    if others.empty:
        return frame
    figures = others.groupby("position")[LEVEL_COLUMNS].sum(min_count=1).reindex(frame.index)
    if not positions.is_pooled:
        # A rate for the whole item is shared among its locations.
        is_shared = positions.find_unlocated(others)
        own_rates = others[~is_shared].groupby("position")[RATE_COLUMNS].sum(min_count=1)
        item_rates = others[is_shared].groupby("item")[RATE_COLUMNS].sum(min_count=1)
        shared_rates = item_rates.reindex(frame["item"]).set_axis(frame.index)
        shared_rates = shared_rates.mul(frame["demand_share"], axis="index")
        figures[RATE_COLUMNS] = own_rates.reindex(frame.index).fillna(shared_rates)
    return frame.fillna(figures)


def _fill_missing_stock(
    frame: pd.DataFrame, stocked: pd.DataFrame, master_items: pd.Series, log: IssueLog
) -> pd.DataFrame:
    """Many ERPs export no row for zero stock. A file that does list zeros has omitted the item."""
    is_known_item = frame["item"].isin(master_items) | frame["item"].isin(stocked["item"])
    totals = stocked[["on_hand", "blocked", "inbound"]].sum(axis="columns", min_count=1)
    lists_zeros = ((totals == 0) & stocked["on_hand"].notna()).any()
    is_covered = frame["location"].isin([*list_locations(stocked), NO_KEY])
    is_zero = frame["source"].isna() & is_covered & (is_known_item | (not lists_zeros))
    frame = frame.assign(on_hand=frame["on_hand"].mask(is_zero, 0))
    log.add("no_stock_row", frame[is_zero])
    log.add("unknown_stock", frame[frame["on_hand"].isna()])
    return frame
