"""Choose one column for each field, and ask where no rule decides."""

import re
from collections.abc import Mapping, Sequence

from scrm_core.erp.candidates import list_source_candidates
from scrm_core.erp.column_profile import ColumnProfile
from scrm_core.erp.implied_columns import (
    add_implied_columns,
    is_mostly_at_least,
    is_part_of_quantity,
    is_supplier_price,
)
from scrm_core.erp.sources import Sheet
from scrm_core.errors import AmbiguousError
from scrm_core.formatting import format_list
from scrm_core.schema.fields import FIELDS, STOCK_LEVEL_FIELDS, UNUSED, YEAR_PART_FIELDS, TableName
from scrm_core.schema.header_units import parse_header
from scrm_core.schema.header_words import tokenize
from scrm_core.schema.statuses import is_true_label
from scrm_core.schema.synonyms import Candidate, is_stock_state, match_header, names_stock_state
from scrm_core.tables.dates import looks_like_date

_PREFERRED_WINDOW_DAYS = 91
# A table needs one of these fields, and the first is asked for.
_QUANTITY_FIELDS: dict[TableName, tuple[str, ...]] = {
    "stock": STOCK_LEVEL_FIELDS,
    "sales": ("quantity",),
    "purchase_orders": ("quantity", "open_quantity"),
}
_SALES_WORDS = frozenset({"sale", "vente", "venta"})
_UNIT_WORDS = frozenset({"quantity", "unit", "unite", "unidade", "pcs", "volume", "kg", "average"})
_WEEK_OF_MONTH = re.compile(r"\D*0?[1-6](\.0)?")
_CENTS = re.compile(r".*\d[.,](?!00)\d\d")


def assign_columns(
    sheet: Sheet,
    table: TableName,
    field_table: TableName,
    profiles: Mapping[str, ColumnProfile],
    stated_fields: Mapping[str, str],
) -> dict[str, str]:
    """Return the header of each field that `sheet` has, in the order of `FIELDS`.

    Args:
        sheet: The sheet.
        table: Its table, which prefixes the answers to a question.
        field_table: The table whose fields its columns can be.
        profiles: The columns to assign, by header.
        stated_fields: The user's field by header. Of two headers with one field, the later has it.

    Raises:
        AmbiguousError: Columns compete for a field, sales may be money, or the quantity or the
            date has an unknown header.
    """
    columns = {field: header for header, field in stated_fields.items() if field != UNUSED}
    candidates = {
        header: queue
        for header, queue in list_source_candidates(profiles, field_table).items()
        if header not in columns.values() and stated_fields.get(header) != UNUSED
    }
    columns = _assign_by_rank(sheet, table, candidates, columns)
    for field in ("quantity", "demand"):
        header = columns.get(field, "")
        if header in candidates and _may_be_money(header, profiles[header]):
            raise AmbiguousError(
                f"{sheet.name}: {header} has two decimals, and may be money. Say what it holds.",
                "meanings",
                {f"{table}:{header}={field}": "Units", f"{table}:{header}={UNUSED}": "Money"},
            )
    free_columns = {h: profiles[h] for h in candidates if h not in columns.values()}
    columns = add_implied_columns(field_table, sheet.cells.frame, columns, free_columns)
    is_price_list = field_table in ("items", "stock") and columns.get("unit_price") in candidates
    if is_price_list and is_supplier_price(sheet.cells.frame, columns):
        columns["unit_cost"] = columns.pop("unit_price")
    if {"week", "month"} <= columns.keys() and _has_weeks_of_month(profiles[columns["week"]]):
        del columns["week"]
    if "item" in columns and table == field_table:
        free_columns = {h: profiles[h] for h in candidates if h not in columns.values()}
        columns |= _assign_required_fields(sheet, table, columns, free_columns)
    return {field: columns[field] for field in FIELDS if field in columns}


def list_uncounted_columns(
    table: TableName, profiles: Mapping[str, ColumnProfile], columns: Mapping[str, str]
) -> list[str]:
    """Return the unassigned columns that reserve, block or order stock, or stop an item's orders.

    Args:
        table: The table whose fields the columns can be.
        profiles: Every column, by header.
        columns: The header of each assigned field.
    """

    # An item master may show an item's stock, though it has no field for it.
    match_table: TableName = "stock" if table == "items" else table

    def is_relevant(header: str, profile: ColumnProfile) -> bool:
        matches = [
            candidate
            for level in list(match_header(header, match_table, frozenset(profiles)))[:-1]
            for candidate in level
        ]
        if profile.is_flag and any(candidate.field == "discontinued" for candidate in matches):
            return any(map(is_true_label, profile.samples))
        has_units = profile.suits("reserved") and re.search("[1-9]", "".join(profile.samples))
        is_named = match_table == "stock" and names_stock_state(header)
        return bool(has_units) and (is_named or any(map(is_stock_state, matches)))

    return [
        header
        for header, profile in profiles.items()
        if header not in columns.values() and is_relevant(header, profile)
    ]


def _assign_by_rank(
    sheet: Sheet,
    table: TableName,
    queues: Mapping[str, Sequence[Candidate]],
    stated_columns: Mapping[str, str],
) -> dict[str, str]:
    """Assign the best-ranked candidate in turn. A column that loses tries its next field."""
    columns = dict(stated_columns)
    fields = {queue[0].field for queue in queues.values() if queue} | columns.keys()
    # With no unit to convert from, "Stock Qty" on a line is the stock.
    excluded_fields = set() if fields & {"unit", "unit_factor"} else {"base_quantity"}
    while True:
        taken_fields, heads = excluded_fields | columns.keys(), {}
        for header, queue in queues.items():
            head = next((c for c in queue if c.field not in taken_fields), None)
            if head and header not in columns.values():
                heads[header] = head.rank, head.field
        if not heads:
            return columns
        _, field = best = min(heads.values())
        rivals = [header for header, head in heads.items() if head == best]
        columns[field] = _resolve_rivals(sheet, table, field, rivals)


def _resolve_rivals(sheet: Sheet, table: TableName, field: str, headers: list[str]) -> str:
    frame = sheet.cells.frame
    if FIELDS[field].is_descriptive or field == "discontinued":
        return min(headers)
    if FIELDS[field].type == "rate":
        scores = {header: _score_window(header) for header in headers}
        headers = [header for header in headers if scores[header] == min(scores.values())]
    if all(frame[header].equals(frame[headers[0]]) for header in headers[1:]):
        return min(headers)
    raise _build_question(
        sheet, table, field, headers, f"{format_list(headers)} could each be the field"
    )


def _score_window(name: str) -> tuple[int, float]:
    """Prefer the window nearest to three months, then the latest year, to no stated window."""
    header = parse_header(name)
    if header.time_span:
        return 0, abs(header.time_span.days - _PREFERRED_WINDOW_DAYS)
    return (1, -header.year) if header.year else (2, 0)


def _may_be_money(name: str, profile: ColumnProfile) -> bool:
    """A bare "Sales" is as often revenue as units. A daily rate has decimals either way."""
    header = parse_header(name)
    words = set(tokenize(header.text))
    is_daily = header.time_span is not None and header.time_span.days == 1
    is_bare = bool(words & _SALES_WORDS) and not words & _UNIT_WORDS
    return is_bare and not is_daily and profile.is_mostly(_CENTS.fullmatch)


def _has_weeks_of_month(profile: ColumnProfile) -> bool:
    return all(map(_WEEK_OF_MONTH.fullmatch, profile.samples))


def _assign_required_fields(
    sheet: Sheet,
    table: TableName,
    columns: Mapping[str, str],
    free_columns: Mapping[str, ColumnProfile],
) -> dict[str, str]:
    """Find a quantity and a sales date under unknown headers. A lone date needs no question."""
    fields = _QUANTITY_FIELDS.get(table, ())
    numbers = [header for header, profile in free_columns.items() if profile.suits("quantity")]
    if table == "purchase_orders" and "received_quantity" in columns:
        # A list of goods receipts has no ordered quantity, and so no column may be one.
        cells, received_header = sheet.cells.frame, columns["received_quantity"]
        numbers = [h for h in numbers if is_mostly_at_least(cells[h], cells[received_header])]
        fields = () if "receipt_id" in columns else fields
    if "forecast_quantity" in columns and "quantity" not in columns and numbers:
        raise AmbiguousError(
            f"{sheet.name}: {numbers[0]} is beside a forecast, and may be the units sold. Say "
            "whether it is.",
            "meanings",
            {
                f"sales:{numbers[0]}=quantity": "Units sold",
                f"sales:{numbers[0]}={UNUSED}": "Not sales",
            },
        )
    if fields and columns.keys().isdisjoint(fields) and numbers:
        raise _build_question(sheet, table, fields[0], numbers, "no header is known as the field")
    if table == "purchase_orders" and "quantity" in columns:
        _check_unknown_receipts(sheet, columns, numbers)
    has_year_part = "year" in columns and not columns.keys().isdisjoint(YEAR_PART_FIELDS)
    if table != "sales" or "date" in columns or has_year_part:
        return {}
    dates = [name for name, profile in free_columns.items() if profile.is_mostly(looks_like_date)]
    if len(dates) > 1:
        raise _build_question(
            sheet, table, "date", dates, f"{format_list(dates)} could each be the field"
        )
    return {"date": dates[0]} if dates else {}


def _check_unknown_receipts(sheet: Sheet, columns: Mapping[str, str], headers: list[str]) -> None:
    """Ask about a column of `headers` that may hold the received or the open part of each line."""
    if not columns.keys().isdisjoint(("received_quantity", "open_quantity", "receipt_date")):
        return
    cells, quantity_header = sheet.cells.frame, columns["quantity"]
    labels = {"received_quantity": "Received", "open_quantity": "Still open", UNUSED: "Neither"}
    for header in headers:
        if is_part_of_quantity(cells[header], cells[quantity_header]):
            raise AmbiguousError(
                f"{sheet.name}: {header} may be the received or the open part of "
                f"{quantity_header}. Say which.",
                "meanings",
                {f"purchase_orders:{header}={field}": label for field, label in labels.items()},
            )


def _build_question(
    sheet: Sheet, table: TableName, field: str, headers: Sequence[str], problem: str
) -> AmbiguousError:
    return AmbiguousError(
        f"{sheet.name}: {problem} {field}. Say which column it is.",
        "meanings",
        {f"{table}:{header}={field}": header for header in headers},
    )
