"""Assemble a `Dataset` from the lines of its sources."""

from collections.abc import Sequence
from datetime import date

import numpy as np
import pandas as pd

from scrm_core.erp.currency import convert_currencies
from scrm_core.erp.dataset import Dataset
from scrm_core.erp.item_attributes import (
    TERMS,
    collect_attributes,
    resolve_attributes,
    respell_suppliers,
)
from scrm_core.erp.keys import KEYS, combine_keys
from scrm_core.erp.periods import Period, add_periods
from scrm_core.erp.positions import JoinedPositions, join_positions
from scrm_core.erp.purchase_orders import collect_orders
from scrm_core.erp.quality import ISSUE_COLUMNS, IssueLog
from scrm_core.erp.sales import Sales, collect_sales, split_history
from scrm_core.erp.snapshots import has_snapshots
from scrm_core.erp.source_lines import LoadContext, SourceLines
from scrm_core.erp.stock_levels import collect_stock
from scrm_core.erp.units_of_measure import convert_units

_STALE_AFTER_DAYS = 90
_POSITION_COLUMNS = [
    *("item", "location", "description", "category", "supplier", "unit", "on_hand", "blocked"),
    *("reserved", "backorders", "on_order", "demand", "forecast", "lead_time_days", "unit_cost"),
    *("unit_price", "minimum_order", "pack_size", "safety_stock", "safety_stock_days"),
    *("reorder_point", "service_level", "shortage_cost", "holding_cost", "is_discontinued"),
]


def assemble_dataset(
    sources: Sequence[SourceLines], context: LoadContext, as_of: date | None, today: date
) -> Dataset:
    """Apply the business rules to `sources`, and join them.

    Args:
        sources: The current, filtered and validated lines.
        context: The context in which they were loaded.
        as_of: The user's as-of date, or None.
        today: The default as-of date.

    Raises:
        AmbiguousError: A rule needs the user's answer.
        ReadError: No stock row is left, or the stock and the demand share no item.
    """
    log, mappings = context.log, {s.mapped: s.mapping for s in reversed(sources)}
    all_sources, sources = sources, [source for source in sources if len(source.frame)]
    currency = convert_currencies(sources, context)
    item_units = convert_units(sources, context)
    sales = collect_sales(sources, context, as_of or today)
    inferred_as_of = None if as_of else _infer_as_of(sources, sales, today)
    as_of = as_of or inferred_as_of or today
    history, firm_lines = split_history(sales, as_of, context)
    orders = collect_orders(all_sources, context, as_of)
    levels, snapshots = collect_stock(sources, context, as_of)
    demand_tables = (history, firm_lines, sales.forecasts)
    demand_lines = pd.concat(lines[[*KEYS, "quantity"]] for lines in demand_tables)
    open_orders = orders[orders["status"] == "open"]
    positions = join_positions(sources, levels, demand_lines, open_orders, context)

    attributes = collect_attributes(sources, orders, log, as_of)
    frame = positions.frame.join(resolve_attributes(positions, attributes, log))
    frame = _complete_costs(frame, log)
    orders = orders.assign(supplier=respell_suppliers(orders["supplier"], attributes))
    orders = _complete_orders(orders, frame, positions, log)
    frame["on_order"] = orders.groupby("position")["open_quantity"].sum()
    frame = frame.fillna(dict.fromkeys(("blocked", "reserved", "backorders", "on_order"), 0))
    frame["unit"] = frame["item"].map(item_units).astype("str")
    history, firm_lines, forecasts = (_sum_by_position(t, positions, log) for t in demand_tables)
    _log_planning_gaps(frame, (history, firm_lines, forecasts), log)
    firm_demand = _subtract_reserved(firm_lines, frame, log)

    offers = attributes.groupby(["item", "supplier"])[TERMS].first().reset_index()
    stock_history = _build_stock_history(snapshots, frame, positions, as_of)
    return Dataset(
        as_of=as_of,
        is_as_of_inferred=inferred_as_of is not None,
        positions=_decode_keys(frame[_POSITION_COLUMNS], context),
        sales=history,
        sales_period=sales.period,
        firm_demand=firm_demand,
        forecasts=forecasts,
        purchase_orders=_decode_keys(orders.drop(columns=["source", "row"]), context),
        suppliers=_decode_keys(offers, context),
        stock_history=_decode_keys(stock_history, context),
        issues=_describe_issues(frame, currency, context),
        mappings=tuple(reversed(mappings.values())),
        currency=currency,
        options=context.options,
    )


def _infer_as_of(sources: Sequence[SourceLines], sales: Sales, today: date) -> date | None:
    """Return the day after the last activity if that is over 90 days ago, and otherwise None."""
    if any(not group.has_years for source in sources for group in source.mapped.periods.values()):
        return None
    sale_dates = sales.lines["date"][sales.lines["quantity"].notna()]
    columns: list[tuple[pd.Series, Period]] = [(sale_dates, sales.period)]
    for source in sources:
        names = ["order_date", "receipt_date"]
        if source.table == "stock" and has_snapshots(source):
            names.append("date")
        columns += [(source.frame[name], "day") for name in names if name in source.frame]
    day, end_dates = pd.Timestamp(today), []
    for dates, period in columns:
        if pd.notna(last_date := dates[dates < day + pd.Timedelta(days=1)].max()):
            end_dates.append(add_periods(pd.Series([last_date.normalize()]), period).iloc[0])
    end_date = max(end_dates, default=day)
    return end_date.date() if (day - end_date).days >= _STALE_AFTER_DAYS else None


def _complete_costs(frame: pd.DataFrame, log: IssueLog) -> pd.DataFrame:
    """With no cost, use the stock's value per unit, and then the only price that there is."""
    units = frame[["on_hand", "blocked", "inbound"]].sum(axis="columns")
    values = (frame["stock_value"] / units).where((frame["stock_value"] > 0) & (units > 0))
    costs = frame["unit_cost"].fillna(values)
    costs = costs.fillna(costs.groupby(frame["item"]).transform("mean"))
    is_priced_only = costs.isna() & frame["unit_price"].notna()
    log.add("price_as_cost", frame[is_priced_only], "on_hand")
    log.add("no_cost", frame[costs.isna() & ~is_priced_only], "on_hand")
    log.add("cost_above_price", frame[costs > frame["unit_price"]], "on_hand")
    return frame.assign(
        unit_cost=costs.fillna(frame["unit_price"]),
        unit_price=frame["unit_price"].mask(is_priced_only),
    )


def _complete_orders(
    orders: pd.DataFrame, frame: pd.DataFrame, positions: JoinedPositions, log: IssueLog
) -> pd.DataFrame:
    """Locate the order lines, and add the stock's `on_order` figure for items that have no line.

    Lines that are all closed are a history, and do not contradict that figure.
    """
    orders = orders.assign(position=positions.locate(orders))
    open_orders = orders[orders["status"] == "open"]
    unplanned_orders = open_orders[open_orders["position"] < 0]
    log.add("unknown_item", unplanned_orders, "open_quantity", orders["order_id"])
    positions.log_assignments(open_orders, "open_quantity", log, orders["order_id"])
    has_lines = frame["item"].isin(orders["item"]) & (not open_orders.empty)
    open_quantities = open_orders.groupby("position")["open_quantity"].sum()
    differences = frame["on_order"] - open_quantities.reindex(frame.index, fill_value=0)
    log.add("on_order_mismatch", frame[has_lines & (differences.abs() > 1e-6)], differences)
    # Stock that moves between the company's own locations is on no purchase order.
    quantities = frame["on_order"].mask(has_lines).add(frame["inbound"], fill_value=0)
    undated = frame.assign(quantity=quantities)[quantities > 0]
    if len(undated):
        log.add("undated_order", undated)
        undated_orders = undated[[*KEYS, "supplier", "unit_cost", "quantity"]].assign(
            position=undated.index,
            open_quantity=undated["quantity"],
            received_quantity=0.0,
            status="open",
            is_overdue=False,
        )
        orders = pd.concat([orders, undated_orders])
    sort_keys = ["position", "promised_date", "order_id", "quantity"]
    return orders.sort_values(sort_keys, ignore_index=True)


def _sum_by_position(
    lines: pd.DataFrame, positions: JoinedPositions, log: IssueLog
) -> pd.DataFrame:
    keys = ["position", "date", *(["days"] if "days" in lines else [])]
    if lines.empty:
        return lines.assign(position=np.int32(0))[[*keys, "quantity"]]
    indices = positions.locate(lines)
    log.add("unknown_item", lines[(indices < 0) & (lines["quantity"] > 0)])
    positions.log_assignments(lines, "quantity", log)
    lines = lines.filter(["days", "quantity"]).assign(
        position=indices.astype(np.int32), date=lines["date"].dt.normalize()
    )
    lines = lines[indices >= 0]
    if lines.empty or "days" in lines:
        return lines.groupby(keys)["quantity"].sum(min_count=1).reset_index()
    return _sum_by_position_and_day(lines)


def _sum_by_position_and_day(lines: pd.DataFrame) -> pd.DataFrame:
    """Sum `quantity` in key order, over twice as fast as `groupby`. All-NaN groups stay NaN."""
    days = lines["date"].to_numpy("datetime64[D]").astype(np.int64)
    codes = (lines["position"].to_numpy(np.int64) << 32) + (days - days.min())
    order = np.argsort(codes)
    starts = np.flatnonzero(np.diff(codes[order], prepend=-1))
    quantities = lines["quantity"].to_numpy(float)[order]
    is_known = np.logical_or.reduceat(~np.isnan(quantities), starts)
    totals = np.add.reduceat(np.nan_to_num(quantities), starts)
    first_indices = order[starts]
    keys = lines[["position", "date"]].iloc[first_indices].reset_index(drop=True)
    return keys.assign(quantity=np.where(is_known, totals, np.nan))


def _subtract_reserved(
    firm_lines: pd.DataFrame, frame: pd.DataFrame, log: IssueLog
) -> pd.DataFrame:
    """Reserved stock is for the earliest open sales lines, so take it out of `firm_lines`."""
    if firm_lines.empty:
        return firm_lines
    lines = firm_lines.join(frame[[*KEYS, "reserved"]], on="position")
    totals = lines.groupby("position")["quantity"].cumsum()
    remainders = (totals - lines["reserved"]).round(9).clip(0, lines["quantity"])
    covered_units = (lines["quantity"] - remainders).round(9)
    log.add("reserved_demand", lines[covered_units > 0], covered_units, lines["date"].astype("str"))
    return firm_lines.assign(quantity=remainders)[remainders > 0].reset_index(drop=True)


def _log_planning_gaps(
    frame: pd.DataFrame, demand_tables: Sequence[pd.DataFrame], log: IssueLog
) -> None:
    has_demand = frame[["demand", "forecast", "reserved", "backorders"]].gt(0).any(axis="columns")
    has_demand |= frame["on_hand"] < 0
    for lines in filter(len, demand_tables):
        has_demand |= frame.index.isin(lines["position"][lines["quantity"] > 0])
    log.add("no_demand", frame[~has_demand], "on_hand")
    log.add("discontinued", frame[frame["is_discontinued"]], "on_hand")
    log.add("no_lead_time", frame[has_demand & frame["lead_time_days"].isna()])


def _build_stock_history(
    snapshots: pd.DataFrame, frame: pd.DataFrame, positions: JoinedPositions, as_of: date
) -> pd.DataFrame:
    day = pd.Timestamp(as_of).as_unit("us")
    history = frame[["on_hand"]].dropna().assign(date=day)
    if len(snapshots):
        snapshots = snapshots.assign(position=positions.locate(snapshots))
        snapshots = snapshots[(snapshots["position"] >= 0) & (snapshots["date"] != day)]
        totals = snapshots.groupby(["position", "date"])["on_hand"].sum().reset_index("date")
        history = pd.concat([totals, history]).rename_axis("position")
        history = history.sort_values(["position", "date"])
    return history.join(frame[KEYS])[[*KEYS, "date", "on_hand"]]


def _decode_keys(frame: pd.DataFrame, context: LoadContext) -> pd.DataFrame:
    indexes = {"item": context.items, "location": context.locations}
    labels = {name: keys.decode(frame[name]) for name, keys in indexes.items() if name in frame}
    return frame.reset_index(drop=True).assign(**labels)


def _describe_issues(frame: pd.DataFrame, currency: str, context: LoadContext) -> pd.DataFrame:
    """Value each issue at its position's cost, else its item's, else one that a logged row has."""
    issues = context.log.to_frame()
    is_comparable = issues["unit_cost_currency"].fillna("").isin(["", currency])
    row_costs = issues["unit_cost"].where(is_comparable & (issues["unit_cost"] > 0))
    costs = (
        combine_keys(issues)
        .map(frame["unit_cost"].set_axis(combine_keys(frame)))
        .fillna(issues["item"].map(frame.groupby("item")["unit_cost"].mean()))
        .fillna(row_costs)
        .fillna(row_costs.where(issues["item"] >= 0).groupby(issues["item"]).transform("mean"))
    )
    source_names = pd.Series([*context.source_names, ""], dtype="str")
    issues = issues.assign(
        source=source_names.take(issues["source"].to_numpy()).set_axis(issues.index),
        row=issues["row"].astype("Int64").mask(issues["row"] < 0),
        value=issues["quantity"] * costs,
        detail=issues["detail"].fillna(""),
    )
    return _decode_keys(issues[list(ISSUE_COLUMNS)], context)
