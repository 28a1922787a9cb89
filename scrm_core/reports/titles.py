"""The display titles of data columns. They are applied last, on display or export."""

import pandas as pd

from scrm_core.decisions.exposure import ValueUnit
from scrm_core.decisions.outcome_evaluation import ACTED_ON

COLUMN_TITLES = {
    # Action lists
    "id": "Id",
    "name": "Name",
    "risk": "Risk",
    "band": "Band",
    "days_of_cover": "Days of cover",
    "shortfall": "Shortfall",
    "stockout_date": "Runs out",
    "safety_stock": "Safety stock",
    "reorder_point": "Reorder point",
    "excess_quantity": "Excess",
    "is_new": "New",
    "quantity_override": "Own quantity",
    "reason": "Why",
    "action": "Action",
    "quantity": "Quantity",
    "due_date": "By",
    "refill": "Refill",
    "cost": "Cost",
    "new_risk": "Risk after",
    "status": "Status",
    "note": "Note",
    "supplier": "Supplier",
    "site": "Site",
    "category": "Category",
    "region": "Region",
    "shipping_mode": "Shipping mode",
    "abc_class": "ABC class",
    "xyz_class": "XYZ class",
    "saves": "Protects",
    "warning": "Warning",
    # Scenarios
    "scenario": "Scenario",
    "service_level": "Service level",
    "high_count": "At high risk",
    "description": "What changes",
    "risk_before": "Risk now",
    "risk_after": "Risk then",
    "at_risk_change": "Change at risk",
    # Outcome evaluation
    "row_count": "Rows",
    "expected_count": "Expected",
    "observed_count": "Happened",
}
"""The title by column name. That of `at_risk` depends on its unit; see `get_column_titles`."""

OUTCOME_GROUP_TITLES = {
    "high": "High, not acted on",
    "medium": "Medium, not acted on",
    "low": "Low, not acted on",
    ACTED_ON: "Acted on",
}
"""The title of each row of `evaluate_outcomes`."""


def get_column_titles(value_unit: ValueUnit) -> dict[str, str]:
    """Return `COLUMN_TITLES`, with the title of `at_risk` for amounts in `value_unit`."""
    return COLUMN_TITLES | {"at_risk": value_unit.at_risk_title}


def apply_titles(frame: pd.DataFrame, value_unit: ValueUnit) -> pd.DataFrame:
    """Rename the columns of `frame` to their titles.

    Args:
        frame: A frame with snake_case columns. A column without a title keeps its name.
        value_unit: The unit of the `at_risk` column.

    Returns:
        A frame for display or export only.
    """
    return frame.rename(columns=get_column_titles(value_unit))
