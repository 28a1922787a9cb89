"""Demand by item and period, and the options that define it."""

from dataclasses import dataclass
from datetime import date
from typing import Literal

import pandas as pd

from scrm_core.arrays import FloatArray
from scrm_core.errors import QuestionError
from scrm_core.schema.meanings import DAYS_PER_UNIT

Frequency = Literal["day", "week", "month"]
GapPolicy = Literal["zero", "unknown"]

TOTAL_ITEM_NAME = "total"
PERIOD_DAYS: dict[Frequency, float] = {"day": 1, "week": 7, "month": DAYS_PER_UNIT["months"]}
SEASON_LENGTHS: dict[Frequency, int] = {"day": 7, "week": 52, "month": 12}
MAX_HORIZON = 366


@dataclass(frozen=True)
class SeriesChoices:
    """Options for building demand series from a sales table.

    For a table with one column per period, leave `date` and `quantity` as None.

    Attributes:
        date: Name of the date column.
        quantity: Name of the quantity column.
        item: Name of the item column. If None, all rows are summed into one series; a table with
            one column per period uses its first other nonempty column instead.
        price: Name of the unit price column. If given, the series are revenue.
        every: Period length: "day", "week" or "month".
        horizon: Number of periods to forecast, from 1 to 366.
        gaps: Whether a period with no row is "zero" demand or "unknown". By default, this is
            inferred from the table's layout.

    Raises:
        QuestionError: If `horizon` is out of range.
    """

    date: str | None = None
    quantity: str | None = None
    item: str | None = None
    price: str | None = None
    every: Frequency = "week"
    horizon: int = 8
    gaps: GapPolicy | None = None

    def __post_init__(self) -> None:
        if not 1 <= self.horizon <= MAX_HORIZON:
            raise QuestionError(f"The horizon is 1 to {MAX_HORIZON} periods, not {self.horizon}.")


@dataclass(frozen=True, eq=False)
class Demand:
    """One demand series per item, on a common calendar.

    Attributes:
        items: The item names.
        start_date: The date of the first period.
        frequency: The period length.
        values: Shape (items, periods). NaN is unknown, as is any period before an item's first
            sale.
        as_of: The day after the last one that the source table covers.
        notes: Display text for each assumption made in the aggregation.
    """

    items: list[str]
    start_date: date
    frequency: Frequency
    values: FloatArray
    as_of: date
    notes: tuple[str, ...] = ()

    def get_dates(self, horizon: int = 0) -> pd.DatetimeIndex:
        """Return the date of every period in the history, and of `horizon` future periods."""
        period_count = self.values.shape[1] + horizon
        if self.frequency == "month":
            return pd.date_range(self.start_date.replace(day=1), periods=period_count, freq="MS")
        return pd.date_range(
            self.start_date, periods=period_count, freq=f"{PERIOD_DAYS[self.frequency]}D"
        )
