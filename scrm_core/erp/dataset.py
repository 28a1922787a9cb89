"""The planning dataset: what a set of ERP exports says, in one set of units."""

from dataclasses import dataclass
from datetime import date

import pandas as pd

from scrm_core.erp.mapping import SourceMapping
from scrm_core.erp.options import DatasetOptions
from scrm_core.erp.periods import Period


@dataclass(frozen=True, eq=False)
class Dataset:
    """Items, stock, demand and orders, joined by item and location.

    Quantities are in each item's own unit, durations in calendar days, and money in `currency` per
    unit. NaN is unknown. A column `position` is a row index of `positions`.

    Attributes:
        as_of: The day on which the stock is counted and the plan starts.
        is_as_of_inferred: All activity ended over 90 days ago, and `as_of` is the day after it.
        positions: One row per item and location, sorted by both: `item`, `location` ("" if there
            is none), `description`, `category`, `supplier`, `unit`, `on_hand` (usable; negative
            if the source says so), `blocked`, `reserved`, `backorders`, `on_order`, `demand` and
            `forecast` (stated rates per day), `lead_time_days`, `unit_cost`, `unit_price`,
            `minimum_order`, `pack_size`, `safety_stock`, `safety_stock_days`, `reorder_point`,
            `service_level`, `shortage_cost`, `holding_cost` (per week) and `is_discontinued`.
        sales: The demand history, one row per `position` and `date`. `quantity` is NaN where the
            item was out of stock or the cell was blank.
        sales_period: What a `date` in `sales` stands for: a day, or the week or month it starts.
        firm_demand: Sales lines dated after `as_of`: `position`, `date` and `quantity`. The
            units that `reserved` already counts are left out, from the earliest lines.
        forecasts: The planner's forecast by period: `position`, `date`, `days` and `quantity`.
        purchase_orders: One row per line: `position` (-1 if it is not planned), `order_id`,
            `item`, `location`, `supplier`, `order_date`, `promised_date`, `receipt_date`,
            `quantity`, `received_quantity`, `open_quantity`, `unit_cost`, `status` ("open",
            "closed", "cancelled" or "draft") and `is_overdue`. An `on_order` figure of the stock
            is one open line with no id and no date.
        suppliers: Every supplier's terms: `item`, `supplier`, `lead_time_days`, `unit_cost`,
            `minimum_order` and `pack_size`.
        stock_history: Usable stock by `item`, `location` and `date`, in `on_hand`.
        issues: What was left out, converted or assumed: `code` (an `IssueCode`), `source`, `row`
            (its number in the file), `item`, `location`, `quantity`, `value` (at unit cost) and
            `detail`.
        mappings: How each source was read. A source that a refresh superseded has none, and nor
            has a second copy of an item or stock file.
        currency: An ISO code or a sign, or "" if no source names one.
        options: The user's answers.
    """

    as_of: date
    is_as_of_inferred: bool
    positions: pd.DataFrame
    sales: pd.DataFrame
    sales_period: Period
    firm_demand: pd.DataFrame
    forecasts: pd.DataFrame
    purchase_orders: pd.DataFrame
    suppliers: pd.DataFrame
    stock_history: pd.DataFrame
    issues: pd.DataFrame
    mappings: tuple[SourceMapping, ...]
    currency: str
    options: DatasetOptions
