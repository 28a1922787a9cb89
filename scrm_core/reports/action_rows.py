"""The display form of the detailed rows of an action list."""

import pandas as pd

from scrm_core.decisions.exposure import ValueUnit
from scrm_core.reports.titles import apply_titles


def describe_actions(actions: pd.DataFrame) -> pd.Series:
    """Describe each action, followed by its refill order if one is due.

    Args:
        actions: A frame with the columns `kind` and `action`, and optionally `refill` in units.

    Returns:
        Display text with the index of `actions`.
    """
    if "refill" not in actions:
        return actions["action"]
    refill_clauses = [
        "" if pd.isna(refill) else f"; order {refill:,.10g}{' more' * has_action} to refill"
        for refill, has_action in zip(actions["refill"], actions["kind"].notna(), strict=True)
    ]
    return actions["action"].astype("str") + pd.Series(refill_clauses, actions.index, dtype="str")


def format_action_rows(rows: pd.DataFrame, value_unit: ValueUnit) -> pd.DataFrame:
    """Convert detailed rows to the frame that is displayed or exported.

    Args:
        rows: A result of `ActionList.get_detailed_rows`.
        value_unit: The unit of the `at_risk` column.

    Returns:
        The rows with titled columns, and with `kind` merged into the action's text.
    """
    return apply_titles(rows.assign(action=describe_actions(rows)).drop(columns="kind"), value_unit)
