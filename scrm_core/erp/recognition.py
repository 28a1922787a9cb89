"""Decide from its columns which table a source holds."""

import re
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass

from scrm_core.erp.candidates import list_source_candidates
from scrm_core.erp.column_profile import ColumnProfile
from scrm_core.erp.quarters import split_quarter
from scrm_core.errors import AmbiguousError
from scrm_core.schema.fields import (
    FIELDS,
    STOCK_LEVEL_FIELDS,
    TABLE_NAMES,
    YEAR_PART_FIELDS,
    TableName,
)
from scrm_core.schema.header_units import normalize_text, parse_header
from scrm_core.schema.statuses import classify_movement
from scrm_core.schema.synonyms import PARTIAL_RANK, Candidate, find_table_evidence
from scrm_core.tables.dates import looks_like_date

# The first match wins: a "stock ledger" holds sales.
_NAME_HINTS: dict[TableName, re.Pattern[str]] = {
    "sales": re.compile(
        r"\b(sales?|sold|demand|usage|consumption|issues|ledger|movements?|verkauf\w*|absatz|"
        r"verbrauch|auftrage|ventes?|ventas?|consumos?)\b"
    ),
    "purchase_orders": re.compile(
        r"\b(pos?|purchas\w*|receipts?|inbound|bestellung\w*|einkauf\w*|achats?|compras?)\b"
    ),
    "stock": re.compile(
        r"\b(stocks?|inventory|on hand|\w*bestand\w*|inventaire|inventario|existencias)\b"
    ),
}
# The type or the number of a document, in its cells.
_CELL_HINTS: dict[TableName, re.Pattern[str]] = {
    "sales": re.compile(r"(sales? order|sale|invoice|cash sale)$|(so|s|inv) \d|sal ord"),
    "purchase_orders": re.compile(r"(purchase order|purchase|rfq)$|(po|p) \d|pur ord"),
}
_DOCUMENT_FIELDS = ("order_id", "status", "order_status", "movement_type")
_PLANNING_FIELDS = ("lead_time_days", "minimum_order", "pack_size", "safety_stock", "reorder_point")
_STOCK_DETAIL_FIELDS = ("lot", "bin", "expiry_date", "reserved", "blocked", "stock_value")
_ORDER_ONLY_FIELDS = {
    name for name, field in FIELDS.items() if field.tables == ("purchase_orders",)
}
# Above this rank, a date such as "Created on" is also found in master data.
_MAX_TRANSACTION_DATE_RANK = 6


@dataclass(frozen=True)
class _SourceColumns:
    """A source's columns, with the fields that each may be in every table."""

    profiles: Mapping[str, ColumnProfile]
    candidates: dict[TableName, dict[str, list[Candidate]]]
    stated_fields: frozenset[str]

    def find(self, table: TableName, *fields: str, max_rank: float = float("inf")) -> set[str]:
        """Return the headers that may be one of `fields` in `table`."""
        return {
            header
            for header, candidates in self.candidates[table].items()
            if any(c.field in fields and c.rank <= max_rank for c in candidates)
        }

    @property
    def line_quantities(self) -> set[str]:
        """The headers of a quantity per line, and not of a rate or of an item's total on order."""
        headers = self.find("sales", "quantity")
        headers |= self.find("purchase_orders", "quantity", "open_quantity")
        # "Pallet quantity" in an item master is neither.
        if self.is_master and not self.has_order_ids:
            return self.find("sales", "quantity", max_rank=PARTIAL_RANK)
        return headers

    @property
    def is_master(self) -> bool:
        """It has planning parameters, such as a lead time."""
        return bool(self.find("items", *_PLANNING_FIELDS))

    @property
    def has_order_ids(self) -> bool:
        """It has the numbers of sales or purchase documents."""
        return bool(self.find("sales", "order_id") or self.find("purchase_orders", "order_id"))

    @property
    def has_repeated_items(self) -> bool:
        """Some item has several rows."""
        headers = self.find("sales", "item", max_rank=PARTIAL_RANK) or self.find("sales", "item")
        return any(self.profiles[header].has_repeats for header in headers)

    @property
    def has_history(self) -> bool:
        """Items repeat over several transaction dates."""
        headers = self.find("sales", "date", max_rank=_MAX_TRANSACTION_DATE_RANK)
        headers |= {
            h for h in self.find("sales", "date") if self.profiles[h].is_mostly(split_quarter)
        }
        if self.find("sales", "year"):
            headers |= self.find("sales", *YEAR_PART_FIELDS)
        has_dates = any(len(self.profiles[header].samples) > 1 for header in headers)
        return has_dates and self.has_repeated_items

    @property
    def has_dates(self) -> bool:
        """Some column holds dates, under any header."""
        return self.has_history or any(
            profile.is_mostly(looks_like_date) for profile in self.profiles.values()
        )


def recognize_table(
    name: str,
    profiles: Mapping[str, ColumnProfile],
    stated_fields: Mapping[str, str],
    has_periods: bool,
) -> TableName:
    """Return the main table of a source. It may hold fields of other tables too.

    Args:
        name: The source's name. It decides only where the columns do not.
        profiles: Its columns, other than periods, by header.
        stated_fields: The fields that the user gave to its columns, by header.
        has_periods: It has periods across its columns.

    Raises:
        AmbiguousError: It could be either of two tables.
    """
    columns = _SourceColumns(
        profiles,
        {table: _list_fields(profiles, stated_fields, table) for table in TABLE_NAMES},
        frozenset(stated_fields.values()),
    )
    levels = columns.find("stock", *STOCK_LEVEL_FIELDS)
    if has_periods:
        return "stock" if levels else "sales"
    # A workbook's name says little about one of its sheets.
    words = normalize_text(name.rpartition(": ")[2])
    hint = next((table for table, pattern in _NAME_HINTS.items() if pattern.search(words)), None)
    evidence = _weigh_evidence(columns)
    quantities = columns.find("sales", "quantity") | columns.find("purchase_orders", "quantity")
    # Beside a line's quantity and unit, "Stock Qty" is that quantity in the stock's unit.
    if quantities - columns.find("stock", "on_order") and columns.find("sales", "unit"):
        quantities |= columns.find("sales", "base_quantity") if columns.has_dates else set()
    if levels - quantities:
        return _recognize_with_stock(name, columns, evidence)
    if not columns.line_quantities:
        return "stock" if levels else _recognize_without_quantity(name, columns, evidence, hint)
    return _recognize_lines(name, columns, evidence, hint)


def has_dated_rows(profiles: Mapping[str, ColumnProfile]) -> bool:
    """Return whether a source with the columns `profiles` repeats its items over several dates."""
    candidates = {table: list_source_candidates(profiles, table) for table in TABLE_NAMES}
    return _SourceColumns(profiles, candidates, frozenset()).has_history


def _list_fields(
    profiles: Mapping[str, ColumnProfile], stated_fields: Mapping[str, str], table: TableName
) -> dict[str, list[Candidate]]:
    stated = {header: [Candidate(field, 0, (table,))] for header, field in stated_fields.items()}
    return list_source_candidates(profiles, table) | stated


def _weigh_evidence(columns: _SourceColumns) -> TableName | None:
    """Return whichever of sales and purchase orders has more headers and labels of its own."""
    # A ledger names both suppliers and customers, and only its issues are demand.
    for header in columns.find("sales", "movement_type"):
        movements = set(map(classify_movement, columns.profiles[header].samples))
        if movements >= {"issue", "other"} and not columns.find("purchase_orders", "promised_date"):
            return "sales"
        # A till calls a customer's sale a "Purchase", so beside "Refund" that word proves nothing.
        if movements == {"other", "return"} and not columns.find("purchase_orders", "supplier"):
            return "sales"
    scores = Counter(map(find_table_evidence, columns.profiles))
    for header in columns.find("sales", *_DOCUMENT_FIELDS) - columns.find("stock", "order_id"):
        texts = list(map(normalize_text, columns.profiles[header].samples))
        scores.update(
            table for table, pattern in _CELL_HINTS.items() if any(map(pattern.match, texts))
        )
    scores["purchase_orders"] += len(columns.stated_fields & _ORDER_ONLY_FIELDS)
    if scores["sales"] == scores["purchase_orders"]:
        return None
    return "sales" if scores["sales"] > scores["purchase_orders"] else "purchase_orders"


def _recognize_with_stock(
    name: str, columns: _SourceColumns, evidence: TableName | None
) -> TableName:
    """Tell stock from lines that show the stock beside their own quantity."""
    has_rate = bool(columns.find("stock", "demand", "forecast"))
    is_ordered = columns.find("purchase_orders", "quantity") and not has_rate
    if evidence == "purchase_orders" and is_ordered and columns.find("stock", "order_id"):
        return "purchase_orders"
    # "Monthly demand" beside a snapshot date is a rate, and "Quantity" is that date's sales.
    quantities = [
        header
        for column in columns.find("sales", "quantity") - columns.find("stock", "on_order")
        if not ((header := parse_header(column)).time_span or header.year)
    ]
    is_line = evidence == "sales" and bool(columns.find("sales", "order_id", "movement_type"))
    is_dated = columns.has_history or (is_line and bool(columns.find("sales", "date")))
    has_balance = bool(columns.find("sales", "on_hand"))
    if not (quantities and is_dated and (has_balance or is_line)):
        return "stock"
    # Beside a stock level, "Order Qty" is as often a replenishment.
    if not is_line and all("order" in header.text for header in quantities):
        return _ask_table(name, "sales", "stock")
    return "sales"


def _recognize_without_quantity(
    name: str, columns: _SourceColumns, evidence: TableName | None, hint: TableName | None
) -> TableName:
    """Tell an item master from lines or stock whose quantity has an unknown header."""
    if columns.find("sales", "forecast_quantity") and columns.has_history:
        return "sales"
    is_master = columns.is_master or bool(columns.find("items", "demand", "forecast"))
    line_table = evidence or (hint if hint != "stock" else None)
    if not is_master and columns.has_order_ids:
        return line_table or _ask_table(name, "sales", "purchase_orders")
    has_unknown_number = any(
        profile.is_number and not any(fields[header] for fields in columns.candidates.values())
        for header, profile in columns.profiles.items()
    )
    if not has_unknown_number or (is_master and not (columns.has_order_ids and columns.has_dates)):
        return "items"
    if line_table and columns.has_history and not is_master:
        return line_table
    if hint or (columns.has_dates and (line_table or columns.has_repeated_items)):
        return _ask_table(name, hint or line_table or "sales", "items")
    return "items"


def _recognize_lines(
    name: str, columns: _SourceColumns, evidence: TableName | None, hint: TableName | None
) -> TableName:
    """Decide what a plain quantity counts: stock, an item's demand, sales or orders."""
    has_due_date = bool(columns.find("purchase_orders", "promised_date"))
    has_supplier = bool(columns.find("purchase_orders", "supplier"))
    may_be_stock = bool(columns.find("stock", *STOCK_LEVEL_FIELDS))
    line_table = evidence or (hint if hint != "stock" else None)
    if not (columns.has_order_ids or has_due_date):
        has_rate = bool(columns.find("items", "demand", "forecast"))
        # A lot's "Received date" does not make it an order.
        has_stock_details = (
            not hint and evidence != "sales" and columns.find("stock", *_STOCK_DETAIL_FIELDS)
        )
        is_ledger = evidence == "sales" and columns.find("sales", "movement_type")
        if may_be_stock and not is_ledger and (hint == "stock" or has_stock_details):
            return "stock"
        is_series = columns.has_history or (columns.has_dates and not columns.is_master)
        if not is_series and (has_rate or columns.is_master or not line_table):
            return "stock" if may_be_stock else "items"
    if evidence:
        return evidence
    if has_supplier and has_due_date:
        return "purchase_orders"
    if line_table:
        return line_table
    if has_supplier or has_due_date or not columns.has_dates:
        return _ask_table(name, "sales", "purchase_orders")
    if may_be_stock and not (columns.has_repeated_items or columns.has_order_ids):
        return _ask_table(name, "sales", "stock")
    return "sales"


def _ask_table(name: str, *tables: TableName) -> TableName:
    labels = {table: table.replace("_", " ") for table in tables}
    raise AmbiguousError(
        f"{name} could hold {' or '.join(labels.values())}. Say which.",
        "tables",
        {f"{name}={table}": label.capitalize() for table, label in labels.items()},
    )
