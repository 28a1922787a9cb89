"""The display titles of the columns of a dataset's plan, issues and mapping."""

PLAN_TITLES = {
    "item": "Item",
    "location": "Location",
    "supplier": "Supplier",
    "order_quantity": "Order quantity",
    "order_value": "Order value",
    "on_hand": "On hand",
    "on_order": "On order",
    "backorders": "Backorders",
    "daily_demand": "Daily demand",
    "lead_time_days": "Lead time (days)",
    "safety_stock": "Safety stock",
    "stockout_probability": "Stockout probability",
    "stockout_date": "Stockout date",
    "expected_shortage": "Expected shortage",
    "money_at_risk": "Money at risk",
    "expedite_quantity": "Expedite quantity",
    "transfer_quantity": "Transfer quantity",
    "excess_quantity": "Excess quantity",
}
"""In the order in which a page shows them."""
ISSUE_TITLES = {
    "code": "Code",
    "treatment": "Treatment",
    "issue": "Issue",
    "row_count": "Rows",
    "source": "Source",
    "row": "Row",
    "item": "Item",
    "location": "Location",
    "quantity": "Units",
    "value": "Value at cost",
    "detail": "Detail",
}
MAPPING_TITLES = {
    "source": "Source",
    "table": "Table",
    "field": "Field",
    "column": "Column",
    "unit": "Unit",
    "samples": "Samples",
}
