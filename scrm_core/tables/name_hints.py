"""Infer what a column holds from keywords in its name."""

import re

from scrm_core.tables.normalization import normalize_name
from scrm_core.tables.table import DateOrder

_MONEY_WORDS = "price|cost|value|amount|revenue|spend|fee|usd|eur|gbp"
_QUANTITY_WORDS = (
    f"{_MONEY_WORDS}|qty|quantity|count|total|sum|avg|average|mean|min|max|per"
    "|(no|number|num|nr) of"
    "|sales|demand|forecast|units|weight|volume|distance|dist|days|weeks|months|hours|rate"
    "|rating|score|share|pct|percent|tax|size|age|inventory|balance|on (hand|order)|capacity"
)
_UNIT_COUNT_WORDS = (
    r"qty|quantity|units|pieces|demand|sales|sold|usage|consumption|forecast|stock|inventory|inv"
    r"|on ?(hand|order)|qoh|soh|available|balance|backorders?|reserved|in transit|ordered|received"
    r"|\w*(menge|bestand|bedarf|verbrauch|absatz)|quantité|ventes|cantidad|ventas|demanda"
)
_RATIO_WORDS = "(days|weeks|months) (of|on|in|to|since)|(stock|inventory) days|cover(age)?|age|rank"
# These indicate a code anywhere in the name.
_CODE_WORDS = (
    r"id|ids|code|codes|cd|zip|zipcode|postcode|postal|sku|uuid|ean|upc|gtin|isbn|barcode|plz"
    r"|naics|sic|nace|sctg|fips|unspsc|phone$|(order|item|part|product|store|customer|stock)"
    r"(id|no|code)"
)
# These indicate a code only as the last word: "store" and "ship mode", but not "store visits".
_CODE_SUFFIX_WORDS = (
    "no|nr|num|number|nbr|key|ref|reference|state|mode|type|class|category|group|status|segment"
    "|region|zone|district|country|county|city|msa|ma|store|shop|site|plant|warehouse|depot|dc"
    "|location|branch|dept|department|supplier|vendor|customer|carrier|route|lane|channel|brand"
    "|account|item|part|product|material|article|batch|lot|serial|invoice|po|origin|destination"
)
_DATE_WORDS = "date|dates|dt|datetime|timestamp|datum|fecha|eta|etd|deadline|dob|[a-z]+date"
_TIME_WORDS = "day|week|month|period|time|when|due|at|on|data|expiry|start|end|[a-z]{3,}ed"
_WEEK_WORDS = "(cal|year|yr|iso|fisc|fiscal)?(week|wk)|[kc]w|y+w+|(kalender)?woche|semaine|semana"
_MONTH_WORDS = "(cal|year|yr|fisc|fiscal)?(month|mth)|y+m+|(kalender)?monat|mois|mes|mês|maand"
_PERIOD_WORDS = f"{_WEEK_WORDS}|{_MONTH_WORDS}|periode?|période|per[ií]odo|bucket"
_COMMITTED_DATE_WORDS = (
    "promised?|promise?date|due|duedate|deadline|commit(ted)?|commitment|confirmed|agreed"
    "|(liefer)?termin|zugesagt|zusage|fällig|promise?[ae]?|prometid[ao]|compromiso|échéance"
)
_PLANNED_DATE_WORDS = (
    "sched(uled?)?|plan(ned)?|request(ed)?|req|required|expected|est(imated)?|quoted|target|sla"
    "|contracted|(need(ed)?|deliver|ship) by|eta|etd|edd|soll|wunschtermin|prévue?|previst[ao]"
)
_ACTUAL_WORDS = "actual|act|real|ist"
_EVENT_WORDS = (
    f"{_ACTUAL_WORDS}|delivered|received?|receipt|arrived|arrival|ata|atd|grn?|pod|shipped"
    "|completed|order(ed)?|created|placed|booked|updated|modified"
)
_DEPARTURE_WORDS = "ship(ped|ping|ment)?|dispatch(ed)?|depart(ed|ure)|pick ?up|picked|atd|etd"


def _extract_words(name: str) -> str:
    """Return the normalized `name` without bracketed text or trailing numbers."""
    return re.sub(r"( \d+)+$", "", normalize_name(re.sub(r"[(\[].*[)\]]", "", name)))


def _contains_word(pattern: str, name: str) -> bool:
    return bool(re.search(rf"\b({pattern})\b", _extract_words(name)))


def is_unbounded_name(name: str) -> bool:
    """Return whether `name` indicates money or a number of units, in which 999 is a real value.

    "Days of stock" and "Stock cover" are not: there 999 stands for "no demand".
    """
    is_unit_count = _contains_word(_UNIT_COUNT_WORDS, name) and not _contains_word(
        _RATIO_WORDS, name
    )
    return is_unit_count or _contains_word(_MONEY_WORDS, name)


def is_quantity_name(name: str) -> bool:
    """Return whether `name` indicates a measured quantity, monetary amounts included."""
    return _contains_word(_QUANTITY_WORDS, name)


def is_identifier_name(name: str) -> bool:
    """Return whether `name` indicates an identifier, even for values like 2024.0310 or 10-12-14."""
    is_code = re.search(
        rf"\b({_CODE_WORDS}|ref|reference|no|number|version)$", _extract_words(name)
    )
    return bool(is_code) and not is_quantity_name(name) and not is_date_name(name)


def is_code_name(name: str) -> bool:
    """Return whether `name` indicates a code, so that integers in the column are labels."""
    normalized_name = _extract_words(name)
    if re.search(rf"\b({_CODE_WORDS})$", normalized_name) and not _contains_word(
        "per|by|of|count|total", name
    ):
        return True
    is_code = (
        _contains_word(_CODE_WORDS, name)
        or re.search(rf"\b({_CODE_SUFFIX_WORDS})$|^(order|shipment|delivery)$", normalized_name)
        or name.endswith("#")
    )
    return (
        bool(is_code)
        and not is_quantity_name(name)
        and not _contains_word("at|in|from|to|by", name)
    )


def is_date_name(name: str) -> bool:
    """Return whether `name` has a date keyword and no quantity keyword."""
    return _contains_word(_DATE_WORDS, name) and not is_quantity_name(name)


def is_possible_date_name(name: str) -> bool:
    """Return whether `name` may indicate a date; "promised" and "week" also suit quantities."""
    return is_date_name(name) or (_contains_word(_TIME_WORDS, name) and not is_quantity_name(name))


def is_period_name(name: str) -> bool:
    """Return whether `name` indicates a calendar period: "Sales month", not "Sales per month"."""
    if is_quantity_name(name):
        is_last_word = re.search(rf"\b({_PERIOD_WORDS})$", _extract_words(name))
        return bool(is_last_word) and not _contains_word("per|last|this|next|previous|prior", name)
    return _contains_word(_PERIOD_WORDS, normalize_name(name))


def get_period_format(name: str) -> DateOrder | None:
    """Return `year-week` or `year-month` if `name` mentions exactly one of the two periods."""
    is_week = _contains_word(_WEEK_WORDS, normalize_name(name))
    is_month = _contains_word(_MONTH_WORDS, normalize_name(name))
    if is_week == is_month:
        return None
    return "year-week" if is_week else "year-month"


def rank_promised_date_name(name: str) -> int:
    """Return 2 for a promised or due date, 1 for a planned or requested one, and otherwise 0."""
    normalized_name = normalize_name(name)
    if _contains_word(f"{_ACTUAL_WORDS}|payment|invoice", normalized_name):
        return 0
    return (
        2
        if _contains_word(_COMMITTED_DATE_WORDS, normalized_name)
        else int(_contains_word(_PLANNED_DATE_WORDS, normalized_name))
    )


def is_event_name(name: str) -> bool:
    """Return whether `name` indicates the time of a past event, such as an order or a receipt."""
    return _contains_word(_EVENT_WORDS, name)


def is_departure_name(name: str) -> bool:
    """Return whether `name` refers to shipping, as opposed to arrival."""
    return _contains_word(_DEPARTURE_WORDS, name)
