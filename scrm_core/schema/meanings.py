"""Supply-chain semantic types and units of columns, inferred from headers and column types."""

import re
from dataclasses import dataclass
from typing import Literal, cast

from scrm_core.errors import QuestionError
from scrm_core.formatting import format_number
from scrm_core.tables.normalization import normalize_name
from scrm_core.tables.table import ColumnKind, Table

SemanticType = Literal[
    "on hand",
    "in transit",
    "forecast",
    "sales",
    "lead time",
    "safety stock",
    "past due",
    "owed",
    "unit value",
    "order value",
    "quantity",
    "pack size",
    "minimum order",
    "item name",
    "supplier",
    "site",
    "category",
    "region",
    "shipping mode",
    "promised days",
    "promised date",
]
Unit = Literal["days", "weeks", "months"]

DAYS_PER_UNIT: dict[Unit, float] = {"days": 1, "weeks": 7, "months": 365.25 / 12}
UNIT_PATTERN = r"(?:([1-9]\d*) ?)?(day|week|month)s?"
DEMAND_TYPES: tuple[SemanticType, ...] = ("forecast", "sales")
DURATION_TYPES: tuple[SemanticType, ...] = ("lead time", "promised days")


@dataclass(frozen=True)
class Meaning:
    """A column's semantic type and time unit. The field names are part of the storage format.

    Attributes:
        sense: The semantic type, such as "on hand" or "lead time". "owed" means backordered.
        unit: The unit of a duration, or of a demand window; None if unstated or not applicable.
        periods: The length of a demand window in `unit`. Demand is summed over the window.
    """

    sense: SemanticType
    unit: Unit | None = None
    periods: float = 1

    @property
    def days(self) -> float | None:
        """Days in one unit of a duration, or in a whole demand window; None without `unit`."""
        return self.periods * DAYS_PER_UNIT[self.unit] if self.unit else None

    @property
    def window(self) -> str | None:
        """The demand window as text, such as "3 months" or "week"; None without `unit`."""
        if self.unit is None:
            return None
        return self.unit[:-1] if self.periods == 1 else f"{format_number(self.periods)} {self.unit}"


_NUMERIC_KINDS: tuple[ColumnKind, ...] = ("number",)
_LABEL_KINDS: tuple[ColumnKind, ...] = ("category", "text")

# The first match wins, so "safety stock" comes before "stock".
_HEADER_PATTERNS: tuple[tuple[SemanticType, tuple[ColumnKind, ...], str], ...] = (
    ("lead time", _NUMERIC_KINDS, r"lead ?times?|lead (days|weeks)|lt|replenishment time"),
    (
        "promised days",
        _NUMERIC_KINDS,
        r"(scheduled|promised|planned|quoted).* days|days .*scheduled",
    ),
    ("minimum order", _NUMERIC_KINDS, r"moq|min(imum)? (order|lot)(?! value)"),
    (
        "pack size",
        _NUMERIC_KINDS,
        r"(pack|case|carton|lot) (size|qty|quantity)|order multiple|"
        r"(units|qty) per (pack|case)",
    ),
    (
        "order value",
        _NUMERIC_KINDS,
        r"(order|line|(order|line) item|shipm(en)?t|invoice) "
        r"(value|amount|total)|^(net |total )?(value|amount|revenue)( usd| eur| gbp)?$",
    ),
    ("quantity", _NUMERIC_KINDS, r"^((order(ed)?|line|item) )*(qty|quantity|units)( ordered)?$"),
    (
        "safety stock",
        _NUMERIC_KINDS,
        r"safety|buffer|min(imum)? (bank|stock|level)|reorder (point|level)",
    ),
    ("in transit", _NUMERIC_KINDS, r"(in ?)?transit|on ?order|inbound|incoming|open (po|purchase)"),
    ("past due", _NUMERIC_KINDS, r"past ?due|overdue"),
    ("owed", _NUMERIC_KINDS, r"bo|back ?order(s|ed)?|backlog|owed"),
    (
        "unit value",
        _NUMERIC_KINDS,
        r"(unit|item|product) (price|cost|value)|^price$|(price|cost) per",
    ),
    ("forecast", _NUMERIC_KINDS, r"forecast(ed|s)?|fcs?t|(expected|planned) demand"),
    ("sales", _NUMERIC_KINDS, r"sales|sold|demand|usage|consumption"),
    (
        "on hand",
        _NUMERIC_KINDS,
        r"on ?hand|inv|inventory|stock|soh|qoh|available (qty|quantity|units)",
    ),
    ("promised date", ("date",), r"promised?|scheduled|due|planned|requested|expected"),
    ("shipping mode", _LABEL_KINDS, r"(ship\w*|transport|delivery) (mode|method)|^mode( of \w+)?$"),
    ("supplier", _LABEL_KINDS, r"^(supplier|vendor)( (name|id|code|no))?$"),
    ("site", _LABEL_KINDS, r"site|warehouse|plant|depot|location|store|dc"),
    ("region", _LABEL_KINDS, r"region|^(country|market|zone)$"),
    ("category", _LABEL_KINDS, r"category|family|(product|item|material) (group|type|line)"),
    (
        "item name",
        _LABEL_KINDS,
        r"(item|product|part|material|sku) (name|description)|^(item|product)$",
    ),
)
# "stock value" and "forecast error" are not quantities of stock or of demand.
_NON_QUANTITY_PATTERN = re.compile(
    r"\b(value|cost|price|amount|revenue|usd|eur|gbp|error|accuracy|bias|ratio|rate|pct|percent|"
    r"turns?|turnover|cover|age|since|std|sd|cv|variance|variability|tax|outs?|max|maximum|"
    r"id|code|time|per customer|(days|weeks) (of|in|on))\b"
)
STOCK_POSITION_TYPES: tuple[SemanticType, ...] = (
    *DEMAND_TYPES,
    "on hand",
    "in transit",
    "safety stock",
    "past due",
    "owed",
)
_WINDOW_PATTERNS: tuple[tuple[str, Unit, int], ...] = (
    (r"d|days?|daily", "days", 1),
    (r"w|wks?|weeks?|weekly", "weeks", 1),
    (r"m|mos?|mths?|months?|monthly", "months", 1),
    (r"quarters?|quarterly", "months", 3),
    (r"y|yrs?|years?|yearly|annual", "months", 12),
)


def replace_unit(meaning: Meaning, text: str) -> Meaning:
    """Return `meaning` with the unit parsed from `text`: "weeks", or for demand "3 months".

    Raises:
        QuestionError: `text` does not match `UNIT_PATTERN`.
    """
    if not (match := re.fullmatch(UNIT_PATTERN, text.strip().lower())):
        raise QuestionError(f"A unit is days, weeks, months or such as '3 months', not {text}.")
    periods = int(match[1] or 1) if meaning.sense in DEMAND_TYPES else 1
    return Meaning(meaning.sense, cast(Unit, f"{match[2]}s"), periods)


def parse_duration_days(name: str) -> float | None:
    """Return the days in one unit of a duration, or None if the header `name` states no unit."""
    unit, _ = _parse_window(normalize_name(name))
    return unit and DAYS_PER_UNIT[unit]


def get_semantic_types(kind: ColumnKind) -> list[SemanticType]:
    """Return the semantic types that a column of type `kind` can have."""
    return [semantic_type for semantic_type, kinds, _ in _HEADER_PATTERNS if kind in kinds]


def suggest_meanings(table: Table) -> dict[str, Meaning]:
    """Return the inferred meaning of each column of `table` whose header indicates one."""
    meanings = {column: _suggest_meaning(table, column) for column in table.rules}
    return {column: meaning for column, meaning in meanings.items() if meaning}


def _suggest_meaning(table: Table, column: str) -> Meaning | None:
    header = normalize_name(column)
    for semantic_type, kinds, pattern in _HEADER_PATTERNS:
        if table.get_kind(column) not in kinds or not re.search(rf"\b(?:{pattern})\b", header):
            continue
        if semantic_type in STOCK_POSITION_TYPES and _NON_QUANTITY_PATTERN.search(header):
            return None
        unit, periods = _parse_window(header)
        if unit is None:  # The values or a units row may state it.
            unit, periods = _parse_window(normalize_name(table.rules[column].unit))
        if semantic_type in DURATION_TYPES:
            return Meaning(semantic_type, unit or "days")
        return (
            Meaning(semantic_type, unit, periods)
            if semantic_type in DEMAND_TYPES
            else Meaning(semantic_type)
        )
    return None


def _parse_window(text: str) -> tuple[Unit | None, float]:
    """Return the time unit in the normalized `text`, if any, and the number of such units."""
    for pattern, unit, unit_count in _WINDOW_PATTERNS:
        if match := re.search(rf"\b(?:(\d+) )?(?:{pattern})\b", text):
            return unit, unit_count * max(int(match[1] or 1), 1)
    return None, 1
