"""Order planning from a demand forecast.

The plan is expressed as a stock table, so its orders form an ordinary action list.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from scrm_core.arrays import FloatArray
from scrm_core.decisions.action_list import ActionList
from scrm_core.decisions.policy import Policy
from scrm_core.decisions.replenishment_list import build_replenishment_list
from scrm_core.decisions.row_keys import RowKeys
from scrm_core.decisions.supply import Supply
from scrm_core.erp.stock import StockPosition, build_stock_position
from scrm_core.errors import QuestionError
from scrm_core.forecasting.forecast import Forecast
from scrm_core.forecasting.prediction_intervals import XYZ_CLASS_COUNT, compute_safety_stock
from scrm_core.forecasting.series import PERIOD_DAYS
from scrm_core.inventory.replenishment import REVIEW_DAYS
from scrm_core.schema.meanings import Meaning
from scrm_core.schema.table_schema import TableSchema
from scrm_core.tables.table import ColumnRule

SERVICE_LEVELS = (0.5, 0.7, 0.8, 0.85, 0.9, 0.93, 0.95, 0.97, 0.98, 0.99, 0.995)
_EXCESS_AFTER_DAYS = 90


@dataclass(frozen=True)
class PlanSettings:
    """The parameters of an order plan. The field names are stored.

    Attributes:
        service: The cycle service level: the fraction of order cycles without a stockout, in [0.5,
            1).
        lead_days: The lead time of items that have none in the stock table.
        on_hand: The units on hand of items that have none in the stock table. If None, these items
            get no order.
        price: The unit price of items that have none in the stock table.
        extra_lead_days: Days added to every lead time.
        demand_factor: A multiplier on the forecast and the safety stock.
        cover_days: The days of demand that an order covers beyond the reorder point.

    Raises:
        QuestionError: `service` is outside [0.5, 1).
    """

    service: float = 0.95
    lead_days: float = 14
    on_hand: float | None = None
    price: float | None = None
    extra_lead_days: float = 0
    demand_factor: float = 1
    cover_days: int = 28

    def __post_init__(self) -> None:
        if not 0.5 <= self.service < 1:
            raise QuestionError(f"A service level lies from 0.5 to under 1, not {self.service:g}.")


@dataclass(frozen=True, eq=False)
class OrderPlan:
    """A periodic-review order plan for the items of a forecast.

    Attributes:
        forecast: The demand forecast, with its backtest errors.
        supply: The items' stock data, from `supply_of`.
        settings: The service level, and defaults for missing stock data.
        policy: Supplies the default pack size and minimum order.
    """

    forecast: Forecast
    supply: Supply
    settings: PlanSettings
    policy: Policy

    @cached_property
    def frame(self) -> pd.DataFrame:
        """The plan as a stock table, with one row per item and columns named by semantic type."""
        demand, settings, frame = self.forecast.demand, self.settings, self.supply.frame.copy()
        defaults = {
            "on hand": settings.on_hand,
            "lead time": settings.lead_days,
            "unit value": settings.price,
        }
        for name, value in defaults.items():
            if value is not None or name == "on hand":
                frame[name] = frame.get(name, pd.Series(np.nan, frame.index)).fillna(
                    np.nan if value is None else value
                )
        frame["lead time"] = (frame["lead time"] + settings.extra_lead_days).clip(lower=0)
        period_days = PERIOD_DAYS[demand.frequency]
        scale_and_kind = self.forecast.scales_and_segments[-1]
        protection_periods = (
            frame["lead time"].to_numpy() + max(REVIEW_DAYS, period_days)
        ) / period_days
        safety_units = compute_safety_stock(
            self.forecast.get_backtest_residuals(),
            *scale_and_kind,
            protection_periods,
            settings.service,
        )
        frame["safety stock"] = np.ceil(np.round(safety_units * settings.demand_factor, 1))
        frame["forecast"] = self.forecast.mean.mean(axis=1) / period_days * settings.demand_factor
        frame.loc[self.supply.is_discontinued, ["safety stock", "forecast"]] = 0.0
        return frame.assign(item=demand.items)

    @cached_property
    def schema(self) -> TableSchema:
        """The schema of `frame`, with `settings.cover_days` as its horizon."""
        meanings = {name: Meaning(name) for name in self.frame.columns.drop("item")}  # type: ignore[arg-type]
        meanings |= {name: Meaning(name, "days") for name in ("lead time", "forecast")}
        rules = {"unit value": ColumnRule("number", unit=self.supply.currency)}
        return TableSchema(meanings, rules, "item", self.settings.cover_days)

    @cached_property
    def stock(self) -> StockPosition:
        """The stock position of each item."""
        stock = build_stock_position(self.frame, self.schema.meanings)
        assert stock
        return stock

    @cached_property
    def action_list(self) -> ActionList:
        """The ranked orders.

        Returns:
            An action list whose table also has each item's stockout date, safety stock, reorder
            point, excess stock and XYZ class.
        """
        stock, demand = self.stock, self.forecast.demand
        basis_notice = f"From the demand forecast and stock arithmetic, as of {demand.as_of}."
        action_list = build_replenishment_list(
            RowKeys(self.frame, self.schema, "item"),
            self.policy,
            demand.as_of,
            [basis_notice],
            max(REVIEW_DAYS, PERIOD_DAYS[demand.frequency]),
        )
        days_until_stockout = np.where(
            stock.days_of_cover < 3650, np.floor(stock.days_of_cover), np.nan
        )
        plan_columns = pd.DataFrame(
            {
                "stockout_date": pd.Timestamp(demand.as_of)
                + pd.to_timedelta(days_until_stockout, unit="D"),
                "safety_stock": stock.safety_stock,
                "reorder_point": np.ceil(
                    stock.daily_demand * stock.lead_time_days + stock.safety_stock
                ),
                "excess_quantity": self.excess_stock,
                "xyz_class": pd.Categorical.from_codes(
                    self.forecast.scales_and_segments[-1][1] % XYZ_CLASS_COUNT,
                    pd.Index(list("XYZ")),
                ),
            }
        )
        return replace(action_list, table=action_list.table.join(plan_columns))

    @property
    def prices(self) -> FloatArray:
        """The unit price per item; all 1 if there is no price column, so that units are counted."""
        prices = self.schema.get_amounts(self.frame, "unit value")
        return np.ones(len(self.frame)) if prices is None else prices

    @property
    def excess_stock(self) -> FloatArray:
        """The units on hand per item above the reorder point plus 90 days of demand."""
        stock = self.stock
        max_stock = (
            stock.daily_demand * (stock.lead_time_days + _EXCESS_AFTER_DAYS) + stock.safety_stock
        )
        return np.asarray(np.floor(np.maximum(stock.on_hand - max_stock, 0)))

    @cached_property
    def stock_by_service(self) -> pd.Series:
        """The mean inventory value by service level: safety stock plus half an order."""
        inventory_values = {}
        for service_level in sorted({*SERVICE_LEVELS, self.settings.service}):
            stock = replace(self, settings=replace(self.settings, service=service_level)).stock
            inventory_values[service_level] = np.nansum(
                (stock.safety_stock + stock.daily_demand * self.settings.cover_days / 2)
                * self.prices
            )
        return pd.Series(inventory_values)


def build_order_proposal(action_list: ActionList) -> pd.DataFrame:
    """Return the detailed rows of `action_list` that are still to be ordered or expedited."""
    table = action_list.table
    needs_action = (table["band"] != "low") | (table.get("quantity_override", 0) > 0)
    needs_action &= action_list.is_pending
    return action_list.get_detailed_rows(table.index[needs_action].to_numpy())
