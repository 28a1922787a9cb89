"""Per-row stock positions, built from the columns that have stock and demand meanings."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from scrm_core.arrays import FloatArray, IntArray
from scrm_core.schema.meanings import DAYS_PER_UNIT, DEMAND_TYPES, Meaning, SemanticType


@dataclass(frozen=True, eq=False)
class StockPosition:
    """Stock and demand quantities, one value per row.

    Attributes:
        on_hand: Units on hand; NaN if unknown. A negative value is a backorder.
        in_transit: Units in transit; 0 if unknown.
        backorders: Units backordered; 0 if unknown.
        safety_stock: Safety stock in units; 0 if unknown.
        lead_time_days: Lead time in days; NaN if unknown.
        demand_columns: Demand column names: forecasts before sales, then by ascending window.
        demand_rates: Units per day, shaped (rows, demand columns); NaN if unknown.
    """

    on_hand: FloatArray
    in_transit: FloatArray
    backorders: FloatArray
    safety_stock: FloatArray
    lead_time_days: FloatArray
    demand_columns: list[str]
    demand_rates: FloatArray

    @property
    def primary_demand_index(self) -> IntArray:
        """Per row, the index of the first positive demand rate, else of the first non-NaN one."""
        return np.asarray(
            ((self.demand_rates > 0) * 2 + ~np.isnan(self.demand_rates)).argmax(axis=1)
        )

    @property
    def daily_demand(self) -> FloatArray:
        """The primary demand rate in units per day; 0 if unknown."""
        return np.nan_to_num(
            self.demand_rates[np.arange(len(self.demand_rates)), self.primary_demand_index]
        )

    @property
    def inventory_position(self) -> FloatArray:
        """On hand plus in transit, minus the larger of `backorders` and any negative on hand."""
        backorders = np.fmax(self.backorders, -self.on_hand)
        return np.asarray(np.maximum(self.on_hand, 0) + self.in_transit - backorders)

    def compute_shortfall(self, days: FloatArray | float) -> FloatArray:
        """Return the units by which the inventory position falls short of `days` of demand."""
        return np.asarray(np.maximum(self.daily_demand * days - self.inventory_position, 0))

    @property
    def days_of_cover(self) -> FloatArray:
        """Days of demand that `on_hand` covers; infinite if there is stock and no demand."""
        on_hand, daily_demand = np.maximum(self.on_hand, 0), self.daily_demand
        zero_demand_cover = np.where(on_hand > 0, np.inf, on_hand)
        return np.asarray(
            np.divide(on_hand, daily_demand, out=zero_demand_cover, where=daily_demand > 0)
        )


def build_stock_position(
    frame: pd.DataFrame, meanings: Mapping[str, Meaning]
) -> StockPosition | None:
    """Build the stock position of each row of `frame` from its column `meanings`.

    Returns:
        The position, or None unless `frame` has both an on-hand column and a demand column.
    """

    def find_columns(semantic_type: SemanticType) -> list[str]:
        return [
            name
            for name, meaning in meanings.items()
            if meaning.sense == semantic_type and name in frame
        ]

    def sum_columns(semantic_type: SemanticType) -> FloatArray:
        return np.asarray(
            np.nansum(frame[find_columns(semantic_type)].to_numpy(float), axis=1).clip(min=0)
        )

    demand_columns = [
        name
        for semantic_type in DEMAND_TYPES
        for name in sorted(
            find_columns(semantic_type), key=lambda name: get_window_days(meanings[name])
        )
    ]
    if not demand_columns or not find_columns("on hand"):
        return None
    lead_time_days = np.full(len(frame), np.nan)
    for name in find_columns("lead time")[:1]:
        lead_time_days = frame[name].to_numpy(float) * (meanings[name].days or 1)
    window_lengths_days = [get_window_days(meanings[name]) for name in demand_columns]
    return StockPosition(
        on_hand=frame[find_columns("on hand")].sum(axis=1, min_count=1).to_numpy(float),
        in_transit=sum_columns("in transit"),
        backorders=sum_columns("owed"),
        safety_stock=sum_columns("safety stock"),
        lead_time_days=lead_time_days,
        demand_columns=demand_columns,
        demand_rates=np.maximum(frame[demand_columns].to_numpy(float), 0) / window_lengths_days,
    )


def get_window_days(meaning: Meaning | None) -> float:
    """Return the demand window of `meaning` in days, defaulting to one month."""
    return (meaning and meaning.days) or DAYS_PER_UNIT["months"]


def compute_mean_rate(rates: FloatArray) -> FloatArray:
    """Return each row's mean of the non-NaN `rates`, or 0; it varies less than any single rate."""
    return np.asarray(np.nansum(rates, axis=1) / np.maximum(np.isfinite(rates).sum(axis=1), 1))
