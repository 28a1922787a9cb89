"""The public order plan: the numbers of `OrderPlan`, with a titled listing and a verdict."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from scrm_core.arrays import IntArray
from scrm_core.decisions.action_list import ActionList
from scrm_core.decisions.order_plan import OrderPlan, build_order_proposal
from scrm_core.formatting import format_count
from scrm_core.reports.action_rows import format_action_rows
from scrm_core.reports.titles import apply_titles


@dataclass(frozen=True, eq=False)
class Listing:
    """A view of an action list whose columns have display titles.

    Attributes:
        action_list: The underlying list, with snake_case columns.
    """

    action_list: ActionList

    @property
    def table(self) -> pd.DataFrame:
        """`ActionList.table`, with titled columns."""
        return apply_titles(self.action_list.table, self.action_list.value_unit)

    @property
    def notices(self) -> tuple[str, ...]:
        """The warnings that accompany the list."""
        return self.action_list.notices

    def get_detailed_rows(self, row_indices: IntArray) -> pd.DataFrame:
        """Return the rows at `row_indices` with their reasons and actions, with titled columns."""
        rows = self.action_list.get_detailed_rows(row_indices)
        return format_action_rows(rows, self.action_list.value_unit)


class Plan(OrderPlan):
    """A periodic-review order plan for the items of a forecast.

    Attributes:
        forecast: The demand forecast, with its backtest errors.
        supply: The items' stock data, from `supply_of`.
        settings: The service level, and defaults for missing stock data.
        policy: Supplies the default pack size and minimum order.
    """

    @property
    def listing(self) -> Listing:
        """The ranked orders of `action_list`, with titled columns."""
        return Listing(self.action_list)

    def verdict(self, action_list: ActionList | None = None) -> str:
        """Summarize the orders, their cost and the excess stock.

        Args:
            action_list: `self.action_list` with the planner's annotations applied; by default
                without them.

        Returns:
            Display text, which asks for stock data if no item has any.
        """
        action_list = action_list or self.action_list
        if np.isnan(self.stock.on_hand).all():
            return "To get orders, choose a table of stock or type what is on hand."
        orders, format_cost = build_order_proposal(action_list), action_list.cost_unit.format_value
        total_cost = orders["cost" if "cost" in orders else "quantity"].sum()
        urgent_count = (orders["band"] == "high").sum()
        excess_text = format_cost(float(np.nansum(self.excess_stock * self.prices)))
        return (
            f"Order {format_count(len(orders), 'item')} for {format_cost(total_cost)}; "
            f"{urgent_count:,} will run short before an order can arrive. "
            f"Excess stock: {excess_text}."
        )
