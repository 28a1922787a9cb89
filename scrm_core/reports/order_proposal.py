"""Export of a plan's orders as a workbook, with a sheet for each supplier."""

import re

from scrm_core.decisions.action_list import ActionList
from scrm_core.decisions.order_plan import build_order_proposal
from scrm_core.reports.excel_export import build_workbook

_SUPPLIER_SHEET_COLUMNS = ["Id", "Name", "Action", "Quantity", "By", "Cost", "Note"]
_MAX_SUPPLIER_SHEETS = 200


def build_proposal_workbook(action_list: ActionList) -> bytes:
    """Build an .xlsx file with sheets for all orders, each supplier's orders, and every item.

    Only the 200 suppliers with the most orders get a sheet.
    """
    orders = build_order_proposal(action_list)
    sheets = {"All orders": orders}
    if "Supplier" in orders:
        suppliers = orders["Supplier"].astype("str").fillna("No supplier")
        sheets["All orders"] = orders.iloc[suppliers.argsort(kind="stable")]
        for sheet_number, supplier in enumerate(
            suppliers.value_counts().index[:_MAX_SUPPLIER_SHEETS], start=1
        ):
            # Excel sheet names must be unique, have at most 31 characters, and exclude some
            # punctuation.
            title = re.sub(r"[^\w &.,()-]", " ", f"{sheet_number} {supplier}")[:31].strip()
            sheets[title] = orders.loc[
                suppliers == supplier, orders.columns.intersection(_SUPPLIER_SHEET_COLUMNS)
            ]
    sheets["Every item"] = action_list.table.drop(columns="Own quantity", errors="ignore")
    return build_workbook(sheets, action_list.notices)
