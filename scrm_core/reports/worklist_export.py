"""Export of an action list as CSV or Excel."""

import pandas as pd

from scrm_core.arrays import IntArray
from scrm_core.decisions.action_list import MAX_EXPLAINED_ROWS, ActionList
from scrm_core.reports.csv_export import encode_csv
from scrm_core.reports.excel_export import build_workbook

AT_RISK_FILTER = {"Band": ("high", "medium")}
"""The default row filter of an export, for `ActionList.filter_rows`."""


def build_export_frame(action_list: ActionList, row_indices: IntArray) -> pd.DataFrame:
    """Return the detailed rows at `row_indices`, rounded for export.

    The list's notices go in a `Warning` column, so that they stay with any row that is copied.
    """
    frame = action_list.get_detailed_rows(row_indices)
    frame = frame.round(
        {name: 4 if "Risk" in str(name) else 2 for name in frame.select_dtypes(float)}
    )
    return frame.assign(Warning=" ".join(action_list.notices)) if action_list.notices else frame


def export_worklist_csv(action_list: ActionList, row_indices: IntArray) -> bytes:
    """Return the rows of `action_list` at `row_indices` as the content of a CSV file."""
    return encode_csv(build_export_frame(action_list, row_indices))


def export_worklist_workbook(action_list: ActionList, row_indices: IntArray) -> bytes:
    """Return the rows of `action_list` at `row_indices` as the content of an .xlsx file."""
    frame = build_export_frame(action_list, row_indices)
    return build_workbook(
        {"Worklist": frame}, [*action_list.notices, *format_reason_limit_notes(frame)]
    )


def format_reason_limit_notes(frame: pd.DataFrame) -> list[str]:
    """Return a note if `frame` has more rows to explain than `MAX_EXPLAINED_ROWS`, else none."""
    is_truncated = (frame["Band"] != "low").sum() > MAX_EXPLAINED_ROWS
    return [f"Reasons are given for the first {MAX_EXPLAINED_ROWS:,} rows."] if is_truncated else []
