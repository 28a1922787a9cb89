"""Match a header to fields through the synonym table, `synonyms.csv`.

The columns of that table are:

- `field`: a key of `FIELDS`; `unused` for headers that resemble a field and are not one;
  `uncounted` for stock that no field holds; or `sales_evidence` or `purchase_evidence` for headers
  that only tell which table a source is.
- `tables`: where the row applies; blank for all of the field's.
- `rank`: where columns compete for a field, the lowest wins.
- `match`: "partial" if the headers also match inside longer ones, and "code" if any filled cell
  sets the flag. Two kinds are tried only where nothing else matches: a "suffix" ends a longer
  header, and a "window" needs a time window and fillers only, as in "Units per day".
- `system`: what exports the headers.
- `beside`: if filled, the row applies only in a source with one of these headers, and there it
  overrules every other row. "a+b" requires both, "~a" any header with the word, and "a_b" a header
  that contains exactly this text.
- `headers`: separated by "|".
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import cache, lru_cache

from scrm_core.schema.fields import FIELDS, STANDARD_FIELDS, TABLE_NAMES, UNUSED, TableName
from scrm_core.schema.header_units import Header, normalize_text, parse_header
from scrm_core.schema.header_words import (
    get_qualifiers,
    read_data_rows,
    strip_decoration,
    tokenize,
)

EXACT_RANK = -2
PARTIAL_RANK = 100
UNCOUNTED = "uncounted"

_EVIDENCE_TABLES: dict[str, TableName] = {
    "sales_evidence": "sales",
    "purchase_evidence": "purchase_orders",
}
# "Sales price", "Purchase UoM" and "Quantity Fulfilled/Received" are found in either table.
_NEUTRAL_WORDS = frozenset(
    {"price", "prix", "precio", "cost", "uom", "lead", "tax", "account", "fulfilled", "check"}
)
_COUNTING_WORDS = frozenset({"unit", "pc", "pcs", "piece"})
_STOCK_STATE_FIELDS = frozenset(
    {"reserved", "backorders", "blocked", "quarantined", "expired", "damaged"}
    | {"on_order", "in_transit", "reserved_for_production", UNCOUNTED}
)
_UMLAUTS = str.maketrans({"ä": "ae", "ö": "oe", "ü": "ue"})


@dataclass(frozen=True)
class Candidate:
    """A field that a header may mean.

    Attributes:
        field: A key of `FIELDS`, "unused" or "uncounted".
        rank: The lowest wins where columns compete. It is at least `PARTIAL_RANK` if the synonym
            is only part of the header.
        tables: The tables in which the header has this meaning.
        is_code: The cells are codes, and any of them sets the flag.
    """

    field: str
    rank: int
    tables: tuple[TableName, ...]
    is_code: bool = False


@dataclass(frozen=True)
class _Synonym:
    words: frozenset[str]
    candidate: Candidate
    is_partial: bool
    beside: str


@dataclass(frozen=True)
class _SynonymIndex:
    by_key: dict[str, list[_Synonym]] = field(default_factory=lambda: defaultdict(list))
    synonyms: list[_Synonym] = field(default_factory=list)
    suffixes: dict[tuple[str, ...], Candidate] = field(default_factory=dict)
    rate_words: dict[str, Candidate] = field(default_factory=dict)


def match_header(
    name: str, table: TableName, neighbors: frozenset[str] = frozenset()
) -> Iterator[list[Candidate]]:
    """Yield the fields that the header `name` may mean in `table`, closest matches first.

    The levels are: a meaning that depends on another header; the whole header; the header without
    its units; its words in any order, with fillers such as "quantity"; and a synonym inside a
    longer header, or else a fallback. The caller takes the first level with a field that suits the
    column's values.

    Args:
        name: The header as written.
        table: The table as which its source is read.
        neighbors: Every header of that source.
    """
    label = strip_decoration(name)
    header = parse_header(label)
    whole, core = _find_whole(header.text), _find_whole(header.core_text)
    dependent = [
        synonym.candidate
        for synonym in (*whole, *(s for s in core if _accepts_units(s.candidate.field, header)))
        if synonym.beside and name not in STANDARD_FIELDS and _is_beside(synonym.beside, neighbors)
    ]
    exact = [synonym.candidate for synonym in whole if not synonym.beside]
    own_field = "_".join(normalize_text(label).split())
    if own_field in STANDARD_FIELDS or name in FIELDS:
        exact = [Candidate(own_field, EXACT_RANK, FIELDS[own_field].tables), *exact]
    loose = ([synonym.candidate for synonym in core if not synonym.beside], *_match_words(label))
    for candidates in (
        # A currency sign is not among the words, and "Stock (€)" is not "Stock".
        *([c for c in level if _accepts_currency(c.field, header)] for level in (dependent, exact)),
        *([c for c in level if _accepts_units(c.field, header)] for level in loose),
    ):
        yield [c for c in candidates if table in c.tables and c.field not in _EVIDENCE_TABLES]


def find_table_evidence(name: str) -> TableName | None:
    """Return "sales" or "purchase_orders" if the header `name` is typical of that table."""
    text = parse_header(strip_decoration(name)).text
    synonyms = list(_find_whole(text))
    if not (words := frozenset(tokenize(text))) & _NEUTRAL_WORDS:
        synonyms += [synonym for synonym in _find_contained(words) if synonym.is_partial]
    fields = {synonym.candidate.field for synonym in synonyms}
    # Sales come first: "Customer PO" is on a sales order.
    return next((table for evidence, table in _EVIDENCE_TABLES.items() if evidence in fields), None)


def names_stock_state(name: str) -> bool:
    """Return whether the header `name` counts reserved, blocked or incoming units."""
    header = parse_header(strip_decoration(name))
    words = frozenset(tokenize(header.core_text))
    if header.currency or header.is_duration or words & get_qualifiers("measure", "reserved"):
        return False
    return any(
        synonym.candidate.field in _STOCK_STATE_FIELDS and synonym.is_partial
        for synonym in _find_contained(words)
    )


def is_stock_state(candidate: Candidate) -> bool:
    """Return whether `candidate` is a count of reserved, blocked or incoming units."""
    return candidate.field in _STOCK_STATE_FIELDS


def _find_whole(text: str) -> list[_Synonym]:
    by_key = _load_index().by_key
    return list(dict.fromkeys(s for key in _list_keys(text) for s in by_key.get(key, ())))


def _list_keys(text: str) -> tuple[str, str]:
    """Spaces do not count, so that "QTYONHAND" is "Qty on hand"."""
    return "".join(tokenize(text)), text.replace(" ", "").replace("qty", "quantity")


def _find_contained(words: frozenset[str]) -> Iterable[_Synonym]:
    return (synonym for synonym in _load_index().synonyms if synonym.words <= words)


@lru_cache(maxsize=4096)
def _match_words(label: str) -> tuple[list[Candidate], list[Candidate]]:
    """Return the synonyms that equal `label` but for fillers, and those that are part of it."""
    words = frozenset(tokenize(parse_header(label).core_text))
    # "Ordered units" is "Ordered quantity".
    implied_words = words | {"quantity"} if words & _COUNTING_WORDS else words
    equivalent, partial = [], []
    # The longest synonym comes first: "safety stock" before "stock".
    for synonym in sorted(
        _find_contained(implied_words), key=lambda s: (-len(s.words), s.candidate.rank)
    ):
        candidate, extra_words = synonym.candidate, words - synonym.words
        if extra_words <= get_qualifiers("filler", candidate.field):
            if candidate.field != UNUSED or (synonym.is_partial and synonym.words == words):
                # A code identifies better than a name.
                equivalent.append(replace(candidate, rank=candidate.rank + ("name" in extra_words)))
        elif synonym.is_partial and synonym.words <= words:
            extra_words -= get_qualifiers("filler", candidate.field)
            vetoes = get_qualifiers("veto", candidate.field)
            if not extra_words & (vetoes | get_qualifiers("measure", candidate.field)):
                partial.append(replace(candidate, rank=PARTIAL_RANK + max(candidate.rank, 0)))
    return equivalent, [*partial, *_match_fallbacks(parse_header(label))]


def _match_fallbacks(header: Header) -> list[Candidate]:
    """Return the "suffix" and "window" synonyms that match `header`, ranked after all others."""
    index, words = _load_index(), tokenize(header.core_text)
    candidates = [
        candidate
        for suffix, candidate in index.suffixes.items()
        if words[-len(suffix) :] == suffix
        and get_qualifiers("veto", candidate.field).isdisjoint(words[: -len(suffix)])
    ]
    if header.time_span:
        candidates += [
            candidate
            for word, candidate in index.rate_words.items()
            if word in words and set(words) - {word} <= get_qualifiers("filler", candidate.field)
        ]
    return [replace(candidate, rank=2 * PARTIAL_RANK + candidate.rank) for candidate in candidates]


@lru_cache(maxsize=4096)
def _is_beside(condition: str, neighbors: frozenset[str]) -> bool:
    headers = [tokenize(normalize_text(strip_decoration(name))) for name in neighbors]

    def is_present(term: str) -> bool:
        if "_" in term:
            return any(term in name for name in neighbors)
        words = tokenize(normalize_text(term))
        return any(words[0] in header for header in headers) if "~" in term else words in headers

    return any(all(map(is_present, option.split("+"))) for option in condition.split("|"))


def _accepts_currency(field_name: str, header: Header) -> bool:
    return not header.currency or field_name not in FIELDS or FIELDS[field_name].type == "money"


def _accepts_units(field_name: str, header: Header) -> bool:
    """Return False for a header such as "Stock (days)" or "Sales (USD)" as a quantity."""
    if field_name not in FIELDS:
        return True
    field_type = FIELDS[field_name].type
    if header.is_duration and field_type != "duration":
        return False
    has_time = field_type in ("duration", "rate") or field_name == "holding_cost"
    # "Weekly sales" can be a period's quantity, but an average is not what was sold in it.
    has_time |= field_name in ("quantity", "forecast_quantity") and "average" not in tokenize(
        header.text
    )
    if header.time_span and not has_time:
        return False
    if (header.currency or header.price_unit) and field_type != "money":
        return False
    return not header.year or field_type in ("rate", "money")


@cache
def _load_index() -> _SynonymIndex:
    index = _SynonymIndex()
    for row in read_data_rows("synonyms.csv"):
        known_field = FIELDS.get(row["field"])
        tables = tuple(
            table
            for table in (known_field.tables if known_field else TABLE_NAMES)
            if not row["tables"] or table in row["tables"].split()
        )
        candidate = Candidate(row["field"], int(row["rank"]), tables, row["match"] == "code")
        spellings = f"{row['headers']}|{row['headers'].translate(_UMLAUTS)}".split("|")
        for text in map(normalize_text, dict.fromkeys(spellings)):
            if row["match"] == "suffix":
                index.suffixes[tokenize(text)] = candidate
                continue
            if row["match"] == "window":
                index.rate_words.update(dict.fromkeys(tokenize(text), candidate))
                continue
            words = frozenset(tokenize(text))
            synonym = _Synonym(words, candidate, row["match"] == "partial", row["beside"])
            for key in set(_list_keys(text)):
                index.by_key[key].append(synonym)
            if not synonym.beside:
                index.synonyms.append(synonym)
    return index
