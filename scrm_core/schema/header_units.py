"""Split a header into its words and the units that it states."""

import re
import unicodedata
from dataclasses import dataclass
from functools import lru_cache

from scrm_core.tables.normalization import normalize_name

DAYS_PER_YEAR = 365.25
WORKING_DAY = "working day"

_TIME_UNITS: dict[str, tuple[float, str]] = {
    WORKING_DAY: (
        7 / 5,
        r"(?:working|business|work|bus|week) ?days|(?:working|business|work) ?day|wd|"
        r"(?:arbeits|werk)tag(?:en?)?"
        r"|jours? (?:ouvres?|ouvrables?)|dias? (?:habil(?:es)?|laborables?)",
    ),
    "hour": (1 / 24, r"hours?|hrs?|stunden|heures?|horas?"),
    "day": (
        1,
        r"(?:calendar )?days?|daily|(?:kalender)?tag(?:e|en|es)?|jours?|journalier(?:e|es|s)?"
        r"|taglich\w*|quotidien\w*|dias?(?: naturales)?|diari[oa]s?",
    ),
    "week": (
        7,
        r"weeks?|wks?|weekly|wochen?|wochentlich\w*|semaines?|hebdo\w*|semanas?|semanal(?:es)?",
    ),
    "fortnight": (14, r"fortnights?|fortnightly|quincenal|quinzaine"),
    "month": (
        DAYS_PER_YEAR / 12,
        r"months?|mths?|mos?|monthly|monat(?:e|en|s)?|monatlich\w*|mois|mensuel\w*|mes(?:es)?"
        r"|mensual(?:es)?",
    ),
    "quarter": (DAYS_PER_YEAR / 4, r"quarters?|quarterly|qtr|quartals?|trimestres?"),
    "year": (
        DAYS_PER_YEAR,
        r"years?|yrs?|yearly|annual\w*|annum|p a|ttm|ltm|jahr(?:e|es)?|jahrlich\w*|ans?|annees?"
        r"|annuel\w*|anos?|anual(?:es)?",
    ),
}
# With those of German, French and Spanish date formulas, such as "5T" or "2S".
_UNIT_LETTERS = {
    letter: unit
    for letters, unit in {"dtj": "day", "ws": "week", "m": "month", "y": "year"}.items()
    for letter in letters
}
_TIME_WORDS = "|".join(pattern for _, pattern in _TIME_UNITS.values())
_WINDOW_WORDS = (
    r"last|past|next|previous|prior|trailing|rolling|l|t|per|in|over|pro|je|im|letzte[nr]?"
    r"|par|sur|por|en|al|ultim[oa]s?"
)
_TIME_SPAN = re.compile(
    rf"\b(?:(?:{_WINDOW_WORDS}) ){{0,2}}(?:(?P<count>[1-9]\d{{0,2}}) (?:derniers? )?)?"
    rf"(?P<unit>{_TIME_WORDS}|(?<=\d )[dwmyj]"
    r"|(?:(?<=time )|(?<=lt )|(?<=zeit )|(?<=delai ))[dwmtj]$)\b"
)
# With no count, these are what the values measure, as in "Days of sales", and not a window.
_PLURAL_TIME_UNIT = re.compile(
    r"(?:(?:in|en) )?(?:days|weeks|wks|months|years|tagen?|jours|semaines|dias|semanas|meses)"
)
_PRICE_UNIT = re.compile(
    r"\b(?:per|pro|je|par|por|pour) (?P<count>\d+(?: 000)?|hundred|thousand)\b"
)
_PRICE_BASIS = re.compile(r"(?:[a-z]+ )?(?P<count>10*(?: 000)?|hundred|thousand)(?: [a-z]+)?")
_YEAR = re.compile(r"\b(?:fy )?(?P<year>(?:19|20)\d\d)\b")
_CURRENCY_CODES = (
    "usd|eur|gbp|chf|cad|aud|nzd|jpy|cny|rmb|inr|mxn|brl|sek|nok|dkk|pln|czk|huf|zar|sgd|hkd|aed"
)
_CURRENCY_SIGNS = {"€": "EUR", "£": "GBP", "₹": "INR", "us$": "USD", "$": "$", "¥": "¥"}
_CURRENCY = re.compile(rf"\b(?:in |en )?(?P<code>{_CURRENCY_CODES})\b")
_PER_SLASH = re.compile(
    r"/\s*(?=\d{2}|1[,.]000|(?:unit|pc|piece|ea|case|box|pack)$)", re.IGNORECASE
)
# ADU is average daily usage, and AMC average monthly consumption. "Ads" and "Add" are words.
_RATE_ACRONYM = re.compile(r"^a([dwm])(?:u|(?<=[wm])[sdc])$")
_ACRONYM_WINDOWS = {"d": "daily", "w": "weekly", "m": "monthly"}
# German writes the window into the noun, as in "Monatsbedarf".
_COMPOUND = re.compile(r"\b(tages|wochen|monats|quartals|jahres)(?=\w{5})")


@dataclass(frozen=True)
class TimeSpan:
    """A number of time units, such as 3 months."""

    unit: str
    count: int = 1

    @property
    def days(self) -> float:
        """The length in calendar days. A working day is 7/5 of one."""
        return self.count * _TIME_UNITS[self.unit][0]

    def __str__(self) -> str:
        return self.unit if self.count == 1 else f"{self.count} {self.unit}s"


@dataclass(frozen=True)
class Header:
    """A parsed header.

    Attributes:
        text: Its words, in lower case and without accents or punctuation.
        core_text: `text` without the units below.
        time_span: The unit of a duration, or the window of a demand.
        is_duration: `time_span` is the unit of the values, and cannot be a window.
        year: A calendar year, as in "Sales 2025".
        price_unit: The number of units that a price is for, as in "Price per 100".
        currency: An ISO code or a currency sign, or "".
    """

    text: str
    core_text: str
    time_span: TimeSpan | None
    is_duration: bool
    year: int | None
    price_unit: float | None
    currency: str


def normalize_text(text: str) -> str:
    """Return the words of `text` in lower case, without accents or punctuation."""
    text = text.replace("#", " no ").replace("%", " percent ").replace("°", "o ")
    text = text.replace("UdM", "UDM").replace("MvT", "MVT")
    text = text.replace("UoM", "UOM").replace("SKUs", "SKUS").replace("POs", "POS")
    if text.isascii():
        return normalize_name(text)
    letters = unicodedata.normalize("NFKD", text)
    return normalize_name(
        "".join(letter for letter in letters if not unicodedata.combining(letter))
    )


@lru_cache(maxsize=8192)
def parse_header(name: str) -> Header:
    """Separate the units in the header `name` from its other words."""
    text = _COMPOUND.sub(r"\1 ", normalize_text(_PER_SLASH.sub(" per ", name)))
    text = _RATE_ACRONYM.sub(lambda match: f"average {_ACRONYM_WINDOWS[match[1]]} demand", text)
    core_text = text

    def extract(pattern: re.Pattern[str]) -> re.Match[str] | None:
        nonlocal core_text
        match = pattern.search(core_text)
        core_text = " ".join(pattern.sub(" ", core_text).split())
        return match

    # "Daily demand, last 30 days" is per day: the first span is the unit.
    time_match, price_match, year_match = map(extract, (_TIME_SPAN, _PRICE_UNIT, _YEAR))
    extract(_CURRENCY)
    price_unit = (_parse_count(price_match["count"]) or None) if price_match else None
    return Header(
        text,
        core_text,
        parse_time_span(time_match[0]) if time_match else None,
        bool(time_match and _PLURAL_TIME_UNIT.fullmatch(time_match[0])),
        int(year_match["year"]) if year_match else None,
        price_unit,
        find_currency(name),
    )


def parse_time_span(text: str) -> TimeSpan | None:
    """Parse `text` such as "weeks", "3 months" or "W". Return None if it holds no time unit."""
    words = normalize_text(text)
    match = _TIME_SPAN.search(words)
    unit_word = match["unit"] if match else words.split(" ")[-1]
    unit = _UNIT_LETTERS.get(unit_word) or next(
        (unit for unit, (_, pattern) in _TIME_UNITS.items() if re.fullmatch(pattern, unit_word)),
        None,
    )
    return TimeSpan(unit, int(match["count"] or 1) if match else 1) if unit else None


def parse_price_unit(label: str) -> float | None:
    """Return the number of units in a price basis such as "per 100", or 1 for "each".

    The result is None if `label` holds any other number, and may be a price.
    """
    text = normalize_text(label)
    if match := _PRICE_BASIS.fullmatch(text):
        return _parse_count(match["count"])
    return None if re.search(r"\d", text) else 1


def _parse_count(text: str) -> float:
    return float({"hundred": "100", "thousand": "1000"}.get(text, text.replace(" ", "")))


def find_currency(text: str) -> str:
    """Return the ISO code or the currency sign in `text`, or "" if it has none."""
    if match := _CURRENCY.search(normalize_text(text)):
        return match["code"].upper()
    return next((code for sign, code in _CURRENCY_SIGNS.items() if sign in text.lower()), "")
