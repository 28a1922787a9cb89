"""A dataset's mapping and its data-quality issues, as tables for display."""

from collections.abc import Iterable
from typing import Literal

import pandas as pd

from scrm_core.erp.mapping import SourceMapping
from scrm_core.erp.quality import IssueCode

Treatment = Literal["Left out", "Check", "Assumed", "Applied"]

TREATMENTS: tuple[Treatment, ...] = ("Check", "Left out", "Assumed", "Applied")
ISSUE_TEXTS: dict[IssueCode, tuple[Treatment, str]] = {
    "skipped_source": ("Left out", "Files and sheets that were not read"),
    "uncounted_column": ("Check", "Columns about stock that were not counted"),
    "filtered_out": ("Left out", "Rows that a filter removed"),
    "unfiltered_source": ("Check", "Sources with no location, which the location filter missed"),
    "not_in_refresh": ("Left out", "Earlier rows that the latest refresh no longer lists"),
    "no_item": ("Left out", "Rows with no item"),
    "inherited_item": ("Assumed", "Rows with no item, taken as the item above them"),
    "total_row": ("Left out", "Totals over an item's locations"),
    "unreadable_value": ("Check", "Cells that hold no number or date, read as blank"),
    "invalid_value": ("Check", "Impossible values, read as blank"),
    "converted_unit": ("Applied", "Lines converted to the item's unit of measure"),
    "foreign_currency": ("Left out", "Prices on lines in a currency that has no rate"),
    "duplicate_line": ("Left out", "Repeated rows, counted once"),
    "overlapping_export": ("Left out", "Rows that another export also holds, counted once"),
    "no_date": ("Left out", "Sales lines with no date"),
    "no_quantity": ("Left out", "Lines with no quantity"),
    "date_out_of_range": ("Check", "Dates far from the rest, not used"),
    "cancelled_line": ("Left out", "Cancelled lines"),
    "draft_line": ("Left out", "Drafts and quotations"),
    "other_movement": ("Left out", "Ledger rows that are neither demand nor your own stock"),
    "reversed_sale": ("Left out", "Sales that were reversed within a day"),
    "return": ("Left out", "Returns, which do not lower demand"),
    "negative_issues": ("Applied", "Ledgers whose negative quantities are the demand"),
    "firm_demand": ("Applied", "Sales lines after the as-of date, planned as firm demand"),
    "partial_period": ("Left out", "Sales in a week or month that is not over"),
    "out_of_stock": ("Applied", "Periods out of stock, taken as unknown demand"),
    "unknown_status": ("Check", "Order lines with an unknown status, judged by their receipts"),
    "closed_short": ("Assumed", "Short deliveries taken as final"),
    "overdue_order": ("Check", "Overdue order lines, still counted as on order"),
    "undated_order": ("Assumed", "Open orders with no due date, expected within the lead time"),
    "on_order_mismatch": ("Check", "On-order figures that differ from the order lines used"),
    "added_rows": ("Assumed", "Several stock rows for one item and location, added up"),
    "other_snapshot": ("Applied", "Stock on other dates, kept as history"),
    "stale_stock": ("Check", "Stock figures of another date than the rest"),
    "blocked_stock": ("Applied", "Blocked, quarantined or expired stock, not counted as usable"),
    "negative_stock": ("Check", "Negative stock, planned as backorders"),
    "reserved_demand": ("Applied", "Future sales lines that are already counted as reserved"),
    "location_from_name": ("Assumed", "Stock files taken as the location in their name"),
    "pooled_locations": ("Assumed", "Locations planned together: stock and demand share none"),
    "assigned_location": ("Assumed", "Rows with no location, put at the item's busiest one"),
    "unknown_item": ("Left out", "Sales and open orders of items that are not planned"),
    "not_in_items": ("Check", "Stock of items that the item master lacks"),
    "no_stock_row": ("Assumed", "Items with no stock row, taken as out of stock"),
    "unknown_stock": ("Check", "Items whose stock is unknown, which get no order"),
    "no_demand": ("Check", "Items with no demand"),
    "discontinued": ("Applied", "Discontinued items, which get no order"),
    "other_supplier": ("Applied", "Second suppliers, whose terms are not used"),
    "price_break": ("Applied", "Prices for larger orders, not used"),
    "cost_above_price": ("Check", "Items that cost more than they sell for"),
    "conflicting_value": ("Check", "Item rows that disagree with the row that was used"),
    "price_as_cost": ("Assumed", "Items with a price and no cost, valued at the price"),
    "no_cost": ("Assumed", "Items with no cost or price, counted in units"),
    "no_lead_time": ("Assumed", "Items with no lead time, given the default"),
}


def summarize_issues(issues: pd.DataFrame) -> pd.DataFrame:
    """Total a dataset's `issues` by kind, with those to check first.

    Returns:
        One row per issue code, with `treatment`, `issue` (its description), `row_count`,
        `quantity` and `value`. A total is NaN where no row has a figure.
    """
    groups = issues.groupby("code")
    totals = groups[["quantity", "value"]].sum(min_count=1).assign(row_count=groups.size())
    texts = pd.DataFrame.from_dict(ISSUE_TEXTS, orient="index", columns=["treatment", "issue"])
    summary = texts.join(totals, how="inner").rename_axis("code")
    summary = summary.sort_values(
        "treatment", key=lambda cells: cells.map(TREATMENTS.index), kind="stable"
    )
    return summary[["treatment", "issue", "row_count", "quantity", "value"]]


def tabulate_mappings(mappings: Iterable[SourceMapping]) -> pd.DataFrame:
    """Return one row per source column: `source`, `table`, `field`, `column`, `unit`, `samples`.

    An unused column has the field "unused".
    """
    rows = []
    for mapping in mappings:
        source = mapping.name, mapping.table
        rows += [
            (*source, column.field, column.column, column.unit, ", ".join(column.samples))
            for column in mapping.columns
        ]
        rows += [
            (*source, "unused", header, "", ", ".join(mapping.get_samples(header)))
            for header in mapping.unused_columns
        ]
    return pd.DataFrame(rows, columns=["source", "table", "field", "column", "unit", "samples"])
