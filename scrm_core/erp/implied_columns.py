"""Assign the columns whose field follows from their cells or from other fields, not the header."""

import re
from collections.abc import Callable, Mapping

import pandas as pd

from scrm_core.erp.candidates import list_candidates, list_source_candidates
from scrm_core.erp.column_profile import NUMERIC_PROFILE, ColumnProfile
from scrm_core.schema.fields import TableName
from scrm_core.schema.header_units import normalize_text
from scrm_core.schema.statuses import (
    classify_movement,
    classify_order_status,
    is_discontinued_label,
)
from scrm_core.tables.dates import looks_like_date

_MAX_LABEL_COUNT = 12
_ACTIVE_LABEL = re.compile(r"active|current|live|stocked|aktiv|actif|activ[oa]|vigente")
_STATUS_HEADER = re.compile(r"status|statut|estado|\betat\b")
_RECEIPT_LABEL = re.compile(
    r"in|(stock|goods) in|((goods|purchase|po) )?receipt|gr|zugang|(waren)?eingang|entree|entrada"
)
_STATUS_FIELDS = ("status", "order_status", "discontinued", "active")
# Each of these explains why an item has several rows of stock.
_STOCK_ROW_FIELDS = ("date", "lot", "bin", "order_id", "promised_date", "stock_status")
# The stock field for each field of a purchase-order line.
_STOCK_FIELD_BY_ORDER_FIELD = {
    "order_id": "order_id",
    "quantity": "on_order",
    "received_quantity": "received_quantity",
    "order_date": "order_date",
    "promised_date": "promised_date",
}


def add_implied_columns(
    table: TableName,
    cells: pd.DataFrame,
    columns: Mapping[str, str],
    free_columns: Mapping[str, ColumnProfile],
) -> dict[str, str]:
    """Return `columns` with each further field that exactly one of `free_columns` can be.

    Args:
        table: The table whose fields the columns can be.
        cells: The source's cells.
        columns: The header of each assigned field.
        free_columns: The columns that are neither assigned nor stated to be unused, by header.
    """
    columns = dict(columns)

    def assign_field(field: str, is_match: Callable[[str, ColumnProfile], bool]) -> None:
        headers = [
            header
            for header, profile in free_columns.items()
            if header not in columns.values() and is_match(header, profile)
        ]
        if len(headers) == 1:
            columns.setdefault(field, headers[0])

    if table == "sales":
        assign_field("movement_type", _has_movements)
    if columns.keys().isdisjoint(_STATUS_FIELDS):
        is_line = table in ("sales", "purchase_orders")
        assign_field("status", _has_order_statuses if is_line else _has_item_statuses)
    if table == "stock":
        columns |= _find_order_columns(columns, free_columns)
        if "item" in columns and columns.keys().isdisjoint(_STOCK_ROW_FIELDS):
            keys = [columns[field] for field in ("item", "location") if field in columns]
            assign_field(
                "date",
                lambda header, profile: (
                    profile.is_mostly(looks_like_date) and _has_snapshot_dates(cells, keys, header)
                ),
            )
    return columns


def is_supplier_price(cells: pd.DataFrame, columns: Mapping[str, str]) -> bool:
    """Return whether the column of `unit_price` is a plain price that differs by supplier."""
    if "unit_cost" in columns or not {"item", "supplier", "unit_price"} <= columns.keys():
        return False
    # "Price" is a cost on a purchase order, but "Selling price" is not.
    if not list_candidates(columns["unit_price"], NUMERIC_PROFILE, "purchase_orders"):
        return False
    counts = cells.groupby(columns["item"])[[columns["supplier"], columns["unit_price"]]].nunique()
    return bool((counts > 1).all(axis="columns").any())


def is_part_of_quantity(cells: pd.Series, quantity_cells: pd.Series) -> bool:
    """Return whether `cells` never exceed a line's quantity, and equal it on only some lines."""
    parts, totals = (pd.to_numeric(column, errors="coerce") for column in (cells, quantity_cells))
    is_whole = (parts == totals) & (totals > 1)
    return bool(is_whole.any() and (parts.fillna(0) < totals).any() and not (parts > totals).any())


def is_mostly_at_least(cells: pd.Series, other_cells: pd.Series) -> bool:
    """Return whether `cells` are smaller than `other_cells` in under half of the rows."""
    values, others = (pd.to_numeric(column, errors="coerce") for column in (cells, other_cells))
    return bool((values < others).mean() < 0.5)


def _find_order_columns(
    columns: Mapping[str, str], free_columns: Mapping[str, ColumnProfile]
) -> dict[str, str]:
    """Beside a quantity on order, "Order no." is a purchase order's, and so is a date beside it."""
    candidates = list_source_candidates(free_columns, "purchase_orders")
    ranked_columns = sorted(
        (queue[0].rank, queue[0].field, header) for header, queue in candidates.items() if queue
    )
    order_columns: dict[str, str] = {}
    for _, order_field, header in ranked_columns:
        field = _STOCK_FIELD_BY_ORDER_FIELD.get(order_field)
        if field and field not in columns:
            order_columns.setdefault(field, header)
    has_order_id = "order_id" in columns or ("on_order" in columns and "order_id" in order_columns)
    return order_columns if has_order_id else {}


def _has_snapshot_dates(cells: pd.DataFrame, keys: list[str], header: str) -> bool:
    """Each of several dates lists most items once, which the receipt dates of lots do not."""
    row_counts = cells[header].value_counts()
    key_count = len(cells[keys].drop_duplicates())
    is_full = len(row_counts) > 1 and 2 * row_counts.min() > key_count > 1
    return is_full and not cells.duplicated([*keys, header]).any()


def _list_labels(profile: ColumnProfile) -> list[str]:
    """Return the normalized samples, or none if there are too many for a status or a type."""
    is_category = len(profile.samples) <= _MAX_LABEL_COUNT and not profile.is_number
    return [normalize_text(text) for text in profile.samples] if is_category else []


def _has_movements(_header: str, profile: ColumnProfile) -> bool:
    labels = _list_labels(profile)
    return any(map(_RECEIPT_LABEL.fullmatch, labels)) and "issue" in map(classify_movement, labels)


def _has_order_statuses(_header: str, profile: ColumnProfile) -> bool:
    statuses = set(map(classify_order_status, _list_labels(profile)))
    return "cancelled" in statuses and len(statuses) > 1 and "unknown" not in statuses


def _has_item_statuses(header: str, profile: ColumnProfile) -> bool:
    labels = _list_labels(profile)
    is_status = _STATUS_HEADER.search(normalize_text(header)) or any(
        map(_ACTIVE_LABEL.fullmatch, labels)
    )
    return bool(is_status) and any(map(is_discontinued_label, labels))
