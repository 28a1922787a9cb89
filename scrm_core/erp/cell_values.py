"""Convert columns of cells to labels, and separate numbers from the units written beside them."""

import re
import unicodedata
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from scrm_core.schema.header_units import find_currency
from scrm_core.tables.categorical import MISSING_TOKENS, match_missing_tokens
from scrm_core.tables.column import RawColumn, is_text, match_regex, to_arrow
from scrm_core.tables.numbers import looks_like_number

_UNIT_CHARACTER = r"[^\d\s\pZ.,+\-−–()%'’?/]"
_RANGE = r"\d\s*(?:-|–|to|bis)\s*\d"
_NUMBER = re.compile(r"\d(?:[\d.,'’]|\s(?=\d{3}\b))*")
_SCIENTIFIC = re.compile(r"[-+]?[\d.,]+[eE][-+]?\d+")
_UNIT_WORD = re.compile(r"\bm[23]\b|(?:[^\W\d]|[$€£¥₹])+\.?")
_APPROXIMATION = re.compile(r"(?i)^(?:~|(?:ca|circa|approx|about)\b\.?)\s*|^<(?=.*>$)|>$")
_MULTIPLIERS = frozenset({"k", "mio", "mn", "bn"})
_UNREADABLE = "unreadable"


def to_labels(cells: pd.Series) -> pd.Series:
    """Return `cells` as categorical text without surrounding spaces. Placeholders become NaN."""
    values = RawColumn("", to_arrow(cells), ()).encode_distinct()
    texts = pd.Series(values.texts, dtype="str")
    label_codes, labels = pd.factorize(
        texts.mask(match_missing_tokens(values.texts, MISSING_TOKENS))
    )
    categorical = pd.Categorical.from_codes(label_codes[values.codes], labels, validate=False)
    return pd.Series(categorical, cells.index)


def map_labels[Value](
    labels: pd.Series, function: Callable[[Any], Value], default: Value
) -> pd.Series:
    """Apply `function` once to each distinct label, and return `default` for a blank."""
    codes, distinct_labels = pd.factorize(labels)
    values = pd.Series([*map(function, distinct_labels), default])
    return pd.Series(values.array.take(codes), labels.index)


def split_units(cells: pd.Series, allow_range: bool) -> tuple[pd.Series, pd.Series | None]:
    """Separate cells such as "14 days" or "$12" into their number and their unit.

    Args:
        cells: A column as written.
        allow_range: "2-3 weeks" gives its upper bound.

    Returns:
        The cells without units, and each cell's unit or NaN. The latter is None if no cell has one.
        A cell that is not one number with one unit is returned as the word "unreadable".
    """
    column = RawColumn("", to_arrow(cells), ())
    if not is_text(column.cells):
        return cells, None
    values = column.encode_distinct()
    pattern = f"{_UNIT_CHARACTER}|{_RANGE}" if allow_range else _UNIT_CHARACTER
    marked_indices = np.flatnonzero(match_regex(values.texts, pattern))
    if not len(marked_indices):
        return cells, None
    numbers, units = values.texts.to_pylist(), [""] * len(values.texts)
    for index in marked_indices:
        numbers[index], units[index] = _split_cell(numbers[index], allow_range)
    row_numbers, row_units = (
        pd.Series(pd.array(texts, dtype="str").take(values.codes), cells.index)
        for texts in (numbers, units)
    )
    return row_numbers, to_labels(row_units) if any(units) else None


def _split_cell(text: str, allow_range: bool) -> tuple[str, str]:
    text = _APPROXIMATION.sub("", unicodedata.normalize("NFKC", text))
    words, remainder = _UNIT_WORD.findall(text), _UNIT_WORD.sub(" ", text).strip()
    numbers = _NUMBER.findall(remainder)
    if not numbers or _SCIENTIFIC.fullmatch(text):
        return text, ""
    if allow_range and len(numbers) == 2 and re.search(_RANGE, text):
        return numbers[1], " ".join(word for word in words if word not in ("to", "bis"))
    is_code = text[0].isalpha() and not (looks_like_number(text) or find_currency(text))
    if is_code or len(numbers) > 1 or _MULTIPLIERS & {word.lower() for word in words}:
        return _UNREADABLE, ""
    # The slash of "10 kg/week" belongs to the unit.
    return remainder.rstrip("/ "), " ".join(words)
