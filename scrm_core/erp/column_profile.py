"""What a sample of a column's cells could be read as."""

import re
from collections.abc import Callable
from dataclasses import dataclass

import pandas as pd

from scrm_core.erp.quarters import split_quarter
from scrm_core.schema import keywords
from scrm_core.schema.fields import FIELDS, NUMERIC_TYPES, YEAR_PART_FIELDS
from scrm_core.schema.header_units import find_currency, normalize_text, parse_price_unit
from scrm_core.tables.categorical import MISSING_TOKENS
from scrm_core.tables.dates import looks_like_date
from scrm_core.tables.numbers import looks_like_number
from scrm_core.tables.raw_table import to_text_array

_SAMPLE_SIZE = 60
_SPARSE_SAMPLE_SIZE = 20_000
# A spreadsheet serial from 1982 to 2064, a year and week or month, or a year, month and day.
_NUMERIC_DATE = re.compile(r"[3-5]\d{4}([.,]\d+)?|(19|20)\d\d[0-5]\d(\d\d)?|\d\d?[./](19|20)\d\d")
_NUMBER_WITH_UNIT = re.compile(r"<?\d[\d.,]*(\s*(-|–|to)\s*\d+)?\s*[^\W\d]+\.?( \w+)?>?")
_WHOLE_NUMBER = re.compile(r"\d+([., ]000)*([.,]0+)?")
_POWER_OF_TEN = re.compile(r"1[0., ]*")
_CODE = re.compile(r"(?=\S+$)(?:(?=.*\d)(?=.*[^\W\d]).*|.*\d{4}.*|[A-Z]+[-_][-_A-Z]+)")
_ZERO_DATE = re.compile(r"0{8}|0+[-./]0+[-./]0+")
_PLACEHOLDERS = MISSING_TOKENS | {"na", "none", "tbd", "unknown"}
# An empty column of these says that nothing has been received.
_INFORMATIVE_IF_EMPTY = ("receipt_date", "received_quantity")
_TEXT_FIELDS = ("unit", "purchase_unit", "currency", "description")


@dataclass(frozen=True)
class ColumnProfile:
    """A column's sampled values.

    Attributes:
        samples: Distinct filled cells, as text, in the order of the source.
        is_number: Most samples are numbers, with or without a unit.
        is_date: Most samples are dates, or numbers that can be.
        is_flag: Every sample is a word or digit for yes or no.
        currency: A currency that the samples state, or "".
        has_repeats: A value occurs in more than one of the sampled rows.
    """

    samples: tuple[str, ...]
    is_number: bool
    is_date: bool
    is_flag: bool
    currency: str
    has_repeats: bool = False

    @property
    def is_code(self) -> bool:
        """Most samples look like ids, such as "A-100" or "40017", and not like names or counts."""
        return self.is_mostly(_CODE.fullmatch)

    @property
    def is_price_basis(self) -> bool:
        """The samples are labels such as "each" and "per 100", and one is for several units."""
        counts = set(map(parse_price_unit, self.samples))
        has_words = not all(map(looks_like_number, self.samples))
        return has_words and not self.currency and None not in counts and bool(counts - {1})

    def is_mostly(self, predicate: Callable[[str], object]) -> bool:
        """Return whether there are samples, and `predicate` holds for at least half of them."""
        return 2 * sum(map(bool, map(predicate, self.samples))) >= len(self.samples) > 0

    def suits(self, field_name: str) -> bool:
        """Return whether the values can be those of the field `field_name`."""
        if field_name not in FIELDS:
            return True
        if not self.samples:
            return field_name in _INFORMATIVE_IF_EMPTY
        field_type = FIELDS[field_name].type
        if field_name == "price_unit":
            # "Price unit" also heads prices, which must not divide a cost.
            is_whole = all(map(_WHOLE_NUMBER.fullmatch, self.samples))
            is_power = any(map(_POWER_OF_TEN.fullmatch, self.samples))
            return self.is_price_basis or (is_whole and is_power)
        if field_type in NUMERIC_TYPES:
            return self.is_number and (field_type == "money" or not self.currency)
        if field_type == "flag":
            # Any mark, reason or date cancels a line, but a number is a cancelled quantity.
            is_mark = field_name == "cancelled" and (self.is_date or not self.is_number)
            return self.is_flag or is_mark
        if field_name in _TEXT_FIELDS:
            return not all(map(looks_like_number, self.samples))
        if field_name in YEAR_PART_FIELDS:
            return not self.is_date
        return self.is_date if field_type == "date" else True


# Stands in for a column that is known to hold quantities.
NUMERIC_PROFILE = ColumnProfile(("5",), is_number=True, is_date=False, is_flag=False, currency="")


def profile_column(cells: pd.Series) -> ColumnProfile:
    """Profile the distinct values in a sample that is spread over all of `cells`."""
    samples: list[str] = []
    has_repeats = False
    # A column may be blank in all but a few rows.
    for step in dict.fromkeys((len(cells) // _SPARSE_SAMPLE_SIZE + 1, 1)):
        filled_cells = cells.iloc[::step].dropna()
        values = filled_cells.drop_duplicates()
        has_repeats = len(values) < len(filled_cells)
        stride = len(values) // _SAMPLE_SIZE + 1
        if stride > 1:
            values = pd.concat([values.head(3), values.iloc[3::stride]])
        texts = (text.strip() for text in to_text_array(values).to_pylist())
        if samples := [text for text in texts if not _is_placeholder(text)]:
            break
    dates = [
        bool(looks_like_date(text) or _NUMERIC_DATE.fullmatch(text) or split_quarter(text))
        for text in samples
    ]
    numbers = [
        looks_like_number(text) or bool(_NUMBER_WITH_UNIT.fullmatch(text)) for text in samples
    ]
    words = (normalize_text(text.removesuffix(".0")) for text in samples)
    return ColumnProfile(
        tuple(samples),
        is_number=2 * sum(numbers) >= len(samples) > 0,
        is_date=2 * sum(dates) >= len(samples) > 0,
        is_flag=all(keywords.YES.search(word) or keywords.NO.search(word) for word in words),
        currency=next(filter(None, map(find_currency, samples)), ""),
        has_repeats=has_repeats,
    )


def _is_placeholder(text: str) -> bool:
    return text.casefold() in _PLACEHOLDERS or bool(_ZERO_DATE.fullmatch(text))
