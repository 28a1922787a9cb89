"""The tables of a planning dataset, and the fields that a source column can map to."""

from dataclasses import dataclass
from typing import Literal

TableName = Literal["items", "stock", "sales", "purchase_orders"]
FieldType = Literal[
    "label", "date", "flag", "quantity", "money", "duration", "rate", "fraction", "number"
]

TABLE_NAMES: tuple[TableName, ...] = ("items", "stock", "purchase_orders", "sales")
UNUSED = "unused"
NUMERIC_TYPES = frozenset({"quantity", "money", "duration", "rate", "fraction", "number"})


@dataclass(frozen=True)
class Field:
    """A field of the dataset.

    Attributes:
        type: "quantity" is in units of the item, "money" per unit, "duration" in days, and "rate"
            in units per day. "number" has no unit.
        tables: The tables whose sources can hold the field.
        is_descriptive: The field changes no quantity, so competing columns raise no question.
    """

    type: FieldType
    tables: tuple[TableName, ...]
    is_descriptive: bool = False


_ITEM_TABLES: tuple[TableName, ...] = ("items", "stock", "sales")
_POSITION_TABLES: tuple[TableName, ...] = ("items", "stock")
_LINE_TABLES: tuple[TableName, ...] = ("sales", "purchase_orders")
_ORDER_TABLES: tuple[TableName, ...] = ("stock", "purchase_orders")
_DOCUMENT_TABLES: tuple[TableName, ...] = ("stock", *_LINE_TABLES)

FIELDS: dict[str, Field] = {
    "item": Field("label", TABLE_NAMES),
    "location": Field("label", TABLE_NAMES),
    "description": Field("label", TABLE_NAMES, is_descriptive=True),
    "category": Field("label", _ITEM_TABLES, is_descriptive=True),
    "supplier": Field("label", TABLE_NAMES),
    "preferred_supplier": Field("flag", _POSITION_TABLES),
    "supplier_rank": Field("number", _POSITION_TABLES, is_descriptive=True),
    "status": Field("label", TABLE_NAMES),
    "discontinued": Field("flag", _POSITION_TABLES),
    "active": Field("flag", _POSITION_TABLES),
    "end_of_life": Field("date", _POSITION_TABLES),
    "lead_time_days": Field("duration", TABLE_NAMES),
    "lead_time_unit": Field("label", TABLE_NAMES),
    "unit_cost": Field("money", TABLE_NAMES),
    "unit_price": Field("money", _ITEM_TABLES),
    "shortage_cost": Field("money", _POSITION_TABLES),
    "holding_cost": Field("money", _POSITION_TABLES),
    "stock_value": Field("money", ("stock",)),
    "price_unit": Field("number", TABLE_NAMES),
    "currency": Field("label", TABLE_NAMES),
    "unit": Field("label", TABLE_NAMES),
    "purchase_unit": Field("label", _POSITION_TABLES),
    "unit_factor": Field("number", TABLE_NAMES),
    "minimum_order": Field("quantity", _ITEM_TABLES),
    "pack_size": Field("quantity", _ITEM_TABLES),
    "safety_stock": Field("quantity", _ITEM_TABLES),
    "safety_stock_days": Field("duration", _POSITION_TABLES),
    "reorder_point": Field("quantity", _ITEM_TABLES),
    "service_level": Field("fraction", _POSITION_TABLES),
    "date": Field("date", ("stock", "sales")),
    "year": Field("number", ("stock", "sales")),
    "month": Field("label", ("stock", "sales")),
    "week": Field("label", ("stock", "sales")),
    "quarter": Field("label", ("sales",)),
    "lot": Field("label", ("stock",), is_descriptive=True),
    "bin": Field("label", ("stock",), is_descriptive=True),
    "stock_status": Field("label", ("stock",)),
    "expiry_date": Field("date", ("stock",)),
    "on_hand": Field("quantity", ("stock", "sales")),
    "unrestricted": Field("quantity", ("stock",)),
    "available": Field("quantity", ("stock",)),
    "blocked": Field("quantity", ("stock",)),
    "quarantined": Field("quantity", ("stock",)),
    "expired": Field("quantity", ("stock",)),
    "damaged": Field("quantity", ("stock",)),
    "reserved": Field("quantity", _POSITION_TABLES),
    "reserved_for_production": Field("quantity", ("stock",)),
    "backorders": Field("quantity", _POSITION_TABLES),
    "on_order": Field("quantity", _POSITION_TABLES),
    "in_transit": Field("quantity", _POSITION_TABLES),
    "demand": Field("rate", _POSITION_TABLES),
    "forecast": Field("rate", _POSITION_TABLES),
    "quantity": Field("quantity", _LINE_TABLES),
    "base_quantity": Field("quantity", _LINE_TABLES),
    "cancelled_quantity": Field("quantity", _LINE_TABLES),
    "forecast_quantity": Field("quantity", ("sales",)),
    "in_stock": Field("flag", ("sales",)),
    "out_of_stock": Field("flag", ("sales",)),
    "movement_type": Field("label", ("sales",)),
    "order_id": Field("label", _DOCUMENT_TABLES, is_descriptive=True),
    "line": Field("label", _LINE_TABLES, is_descriptive=True),
    "order_status": Field("label", _DOCUMENT_TABLES),
    "cancelled": Field("flag", _LINE_TABLES),
    "closed": Field("flag", ("purchase_orders",)),
    "order_date": Field("date", _ORDER_TABLES),
    "promised_date": Field("date", _ORDER_TABLES),
    "receipt_date": Field("date", ("purchase_orders",)),
    "receipt_id": Field("label", ("purchase_orders",), is_descriptive=True),
    "received_quantity": Field("quantity", _ORDER_TABLES),
    "open_quantity": Field("quantity", ("purchase_orders",)),
}
# With `year`, the first of these that a source has dates its rows.
YEAR_PART_FIELDS = ("week", "month", "quarter")
STOCK_LEVEL_FIELDS = ("on_hand", "unrestricted", "available")
# A header that is one of these names outranks every synonym.
STANDARD_FIELDS = frozenset(
    {"item", "description", "category", "supplier", "lead_time_days", "unit_cost", "unit_price"}
    | {"minimum_order", "pack_size", "unit", "safety_stock", "reorder_point", "service_level"}
    | {"status", "location", "date", "on_hand", "blocked", "reserved", "backorders", "on_order"}
    | {"quantity", "in_stock", "order_id", "order_date", "promised_date", "receipt_date"}
    | {"received_quantity"}
)
