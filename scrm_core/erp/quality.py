"""A log of the source rows that were left out, converted or flagged."""

from dataclasses import dataclass, field
from typing import Literal

import numpy as np
import pandas as pd

IssueCode = Literal[
    "skipped_source",
    "uncounted_column",
    "filtered_out",
    "unfiltered_source",
    "not_in_refresh",
    "no_item",
    "inherited_item",
    "total_row",
    "unreadable_value",
    "invalid_value",
    "converted_unit",
    "foreign_currency",
    "duplicate_line",
    "overlapping_export",
    "no_date",
    "no_quantity",
    "date_out_of_range",
    "cancelled_line",
    "draft_line",
    "other_movement",
    "reversed_sale",
    "return",
    "negative_issues",
    "firm_demand",
    "partial_period",
    "out_of_stock",
    "unknown_status",
    "closed_short",
    "overdue_order",
    "undated_order",
    "on_order_mismatch",
    "added_rows",
    "other_snapshot",
    "stale_stock",
    "blocked_stock",
    "negative_stock",
    "reserved_demand",
    "location_from_name",
    "pooled_locations",
    "assigned_location",
    "unknown_item",
    "not_in_items",
    "no_stock_row",
    "unknown_stock",
    "no_demand",
    "discontinued",
    "other_supplier",
    "price_break",
    "conflicting_value",
    "cost_above_price",
    "price_as_cost",
    "no_cost",
    "no_lead_time",
]
ISSUE_COLUMNS = ("code", "source", "row", "item", "location", "quantity", "value", "detail")
_KEY_COLUMNS = ("source", "row", "item", "location")
_TYPES = {
    **dict.fromkeys(_KEY_COLUMNS, "int64"),
    **dict.fromkeys(("code", "detail", "unit_cost_currency"), "str"),
    **dict.fromkeys(("quantity", "unit_cost"), "float64"),
}


@dataclass(eq=False)
class IssueLog:
    """Collects issues while a dataset is built. Items, locations and sources are integer codes."""

    _frames: list[pd.DataFrame] = field(default_factory=list)

    def add(
        self,
        code: IssueCode,
        lines: pd.DataFrame,
        quantity: str | pd.Series = "quantity",
        detail: str | pd.Series = "",
    ) -> None:
        """Record one issue for each row of `lines`.

        Args:
            code: The kind of issue.
            lines: Rows with any of the columns `source`, `row`, `item` and `location`.
            quantity: The column of `lines` that holds the units concerned, or those units.
            detail: The value or label concerned, for all rows or by the index of `lines`.
        """
        if len(lines) == 0:
            return
        frame = lines.filter([*_KEY_COLUMNS, "unit_cost", "unit_cost_currency"])
        units = lines.get(quantity, np.nan) if isinstance(quantity, str) else quantity
        frame = frame.assign(code=code, quantity=units, detail=detail)
        self._frames.append(frame.astype({"detail": "str", "quantity": float}))

    def to_frame(self) -> pd.DataFrame:
        """Return every issue, with -1 where a code or a row number is unknown.

        `unit_cost` and `unit_cost_currency` are the logged row's own, if it has them.
        """
        frame = pd.concat(self._frames, ignore_index=True) if self._frames else pd.DataFrame()
        frame = frame.reindex(columns=list(_TYPES))
        return frame.fillna(dict.fromkeys(_KEY_COLUMNS, -1)).astype(_TYPES)
