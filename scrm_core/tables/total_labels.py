"""Define the keywords that mark a total row. The word lists suit both `re` and Arrow's RE2."""

import re

_UNAMBIGUOUS_WORDS = (
    r"(?:grand|sub|sous|overall)[- ]?totals?|total g[eé]n?[eé]ral|(?:gesamt|zwischen|end)summe"
    r"|gesamtergebnis|overall result|subtotale|subtotaal|eindtotaal"
)
_AVERAGE_WORDS = "average|avg|mean|durchschnitt|mittelwert|moyenne|promedio"
_TOTAL_WORDS = (
    rf"{_UNAMBIGUOUS_WORDS}|{_AVERAGE_WORDS}|totals?|totale?s?|totaal|totalt|totaux"
    r"|sum|summe|summa|suma|soma|somme|gesamt|insgesamt|ergebnis|result|razem|celkem|toplam|i alt"
)
_STOP_WORDS = (
    r"all|for|of|overall|(\d+ )?(items?|products?|skus?|rows?|lines?|orders?)|stock|inventory"
    r"|company|report|quantity|qty|units|value|amount|sales|demand"
)
_NON_LATIN_WORDS = "合計|合计|小計|小计|総計|总计|итого|всего"

TOTAL_LABEL_PATTERN = (
    rf"(?i)^[^\pL\pN]*({_TOTAL_WORDS})([^\pL]|$)|[^\pL]({_TOTAL_WORDS})[^\pL\pN]*$"
    rf"|{_NON_LATIN_WORDS}|^\s*all \w+s\s*$"
)
"""Matches a total keyword at the start or end of a cell. Valid only in Arrow's RE2."""


def get_qualifier(label: str) -> str:
    """Return the casefolded `label` without total keywords: "acme" for "Total for Acme:"."""
    text = re.sub(rf"\b({_TOTAL_WORDS}|{_STOP_WORDS})\b|{_NON_LATIN_WORDS}", " ", label.casefold())
    return " ".join(re.findall(r"\w+", text))


def is_unambiguous(label: str) -> bool:
    """Return whether `label` has a keyword like Subtotal, which unlike Total is never a name."""
    return bool(re.search(rf"(?i)\b({_UNAMBIGUOUS_WORDS})\b|{_NON_LATIN_WORDS}", label))


def is_average(label: str) -> bool:
    """Return whether `label` indicates a mean instead of a sum."""
    return bool(re.search(rf"(?i)\b({_AVERAGE_WORDS})\b", label))
