"""Parse formatted numbers, and detect sentinel values that encode "unknown"."""

import re
from collections import Counter
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from scrm_core.arrays import FloatArray
from scrm_core.tables.ambiguity import AmbiguousValues
from scrm_core.tables.column import DistinctValues, match_regex, normalize_unicode

_CURRENCY_PATTERN = (
    r"(?:us|r|a|c|ca|au|nz|hk|s|mx)?\$|[€£¥₹₩₽₺₪฿₫₦₱]|zł|kč|kr\.?|rs\.?"
    r"|usd|eur|gbp|chf|jpy|cny|rmb|inr|cad|aud|nzd|brl|mxn|sek|nok|dkk|pln|czk|zar|sgd|hkd|aed"
)
_MEASURE_UNIT_PATTERN = (
    r"%|kgs?|g|mg|lbs?|oz|tons?|tonnes?|km|cm|mm|mi|miles?|ft|m[23]|ml|lit(?:er|re)s?|gal|°[cf]"
    r"|pcs?|pieces?|ea|each|units?|box(?:es)?|cases?|pallets?|stk"
    r"|days?|weeks?|wks?|months?|years?|hours?|hrs?|mins?|minutes?"
)
_HEADER_UNIT_PATTERN = (
    r"(?:working|business|calendar|work) ?(?:day|week)s?|percent|pct|euros?|dollars?"
    r"|m[²³]|cartons?|packs?|stück|st|tage?|wochen?|monate?|jours?|pièces?|días?|unidades|uds?"
)
# A one-letter unit requires a preceding space: 85123L is a part number.
_UNIT_PATTERN = rf" ?(?:{_CURRENCY_PATTERN}|{_MEASURE_UNIT_PATTERN})| [mltdhs]"
_NUMBER_PATTERN = (
    rf"(?i)^(?P<open>[-+(]?) ?(?P<currency>{_CURRENCY_PATTERN})? ?(?P<sign>[-+(]?)"
    r"(?P<digits>[.,]?\d(?:[\d.,' ]*\d)?\.?)(?P<power>e[-+]?\d{1,3})?"
    rf"(?P<close>[-)]?)(?P<unit>{_UNIT_PATTERN})? ?(?P<end>[-)]?)$"
)
_VALID_SIGNS = ["", "+", "-", "()"]
_INTEGER_PATTERN = r"^-?\d+$"
_SENTINELS = [sign * (10.0**digits - 1) for digits in range(2, 10) for sign in (-1, 1)]
_SENTINELS.remove(99)  # too common as a real amount


@dataclass(frozen=True, eq=False)
class ParsedNumbers(AmbiguousValues):
    """A column's distinct values, parsed with a decimal `point` and with a decimal `comma`.

    Attributes:
        units: Each value's currency or unit, or an empty string; None if no value has one.
    """

    units: NDArray[np.object_] | None = None


def looks_like_number(cell: str) -> bool:
    """Return whether `cell` has the form of a number, with an optional sign, currency or unit."""
    return bool(re.match(_NUMBER_PATTERN, _normalize_punctuation(cell)))


def looks_like_unit(cell: str) -> bool:
    """Return whether `cell` is a unit, a type name or bracketed text, as in a units row."""
    unit_pattern = (
        rf"(?:in |per |/ ?)?(?:[kmt]?(?:{_CURRENCY_PATTERN})|{_MEASURE_UNIT_PATTERN}"
        rf"|{_HEADER_UNIT_PATTERN}|[mltdhs#]"
        r"|date|text|qty|count|[dmy./-]{8,10})"
    )
    return bool(re.fullmatch(rf"(?i)[(\[].*[)\]]|{unit_pattern}\.?(?:(?: ?/ ?| per )\w+)?", cell))


def _normalize_punctuation(cell: str) -> str:
    return cell.translate(str.maketrans("−–’\xa0\u202f\u2009", "--'   "))


def parse_numbers(values: DistinctValues) -> ParsedNumbers:
    """Parse `values` under both decimal marks, with NaN where a value is invalid.

    A percentage becomes a fraction. Parentheses or a trailing minus sign make a value negative.
    """
    texts = values.texts
    is_integer = match_regex(texts, _INTEGER_PATTERN)
    integers = _to_floats(texts, is_integer)
    is_formatted = ~is_integer & match_regex(texts, r"\pN")
    if not is_formatted.any():
        return ParsedNumbers({"point": integers, "comma": integers})
    texts = normalize_unicode(texts.filter(is_formatted), "NFKC")
    if not pc.all(pc.string_is_ascii(texts)).as_py():
        texts = pa.array(map(_normalize_punctuation, texts.to_pylist()), pa.string())
    match_groups = pc.extract_regex(texts, _NUMBER_PATTERN)
    groups = {
        field.name: pc.struct_field(match_groups, field.name).fill_null("")
        for field in match_groups.type
    }
    signs = pc.binary_join_element_wise(
        groups["open"], groups["sign"], groups["close"], groups["end"], ""
    )
    unit = pc.utf8_lower(pc.utf8_ltrim(_concatenate_texts(groups["currency"], groups["unit"]), " "))
    # An exponent in the text makes 12.3% exactly equal to 0.123, which division by 100 does not.
    exponent = pc.if_else(pc.equal(unit, "%"), _divide_by_100(groups["power"]), groups["power"])
    has_valid_sign = pc.is_in(signs, pa.array(_VALID_SIGNS)).to_numpy(zero_copy_only=False)
    by_convention = {}
    for convention, decimal_mark, thousands_mark in (("point", ".", ","), ("comma", ",", ".")):
        digits = pc.replace_substring_regex(groups["digits"], f"[{thousands_mark}' ]", "")
        digits = _concatenate_texts(pc.replace_substring(digits, decimal_mark, "."), exponent)
        amounts = _to_floats(
            digits,
            has_valid_sign
            & match_regex(groups["digits"], _build_digits_pattern(decimal_mark, thousands_mark)),
        )
        by_convention[convention] = integers.copy()
        by_convention[convention][is_formatted] = np.where(
            match_regex(signs, "[-(]"), -amounts, amounts
        )
    if not match_regex(unit, ".").any():
        return ParsedNumbers(by_convention)
    # The unit "s" is seconds, and "rs" is rupees: neither is a plural.
    singular_units = pc.replace_substring_regex(unit, r"(box)es$|(..)s$|\.$", r"\1\2")
    units = np.full(len(integers), "", object)
    units[is_formatted] = singular_units.to_numpy(zero_copy_only=False)
    return ParsedNumbers(by_convention, units)


def _divide_by_100(powers: pa.Array) -> pa.Array:
    """Lower each of `powers`, such as "e3" or "", by two."""
    encoded = powers.dictionary_encode()
    lowered_powers = [f"e{int(power[1:] or 0) - 2}" for power in encoded.dictionary.to_pylist()]
    return pa.array(lowered_powers, pa.string()).take(encoded.indices)


def _build_digits_pattern(decimal_mark: str, thousands_mark: str) -> str:
    indian_grouping = r"|[1-9]\d?(,\d\d)+,\d{3}" if thousands_mark == "," else ""
    return (
        rf"^(\d*|[1-9]\d{{0,2}}([{thousands_mark}' ]\d{{3}})+{indian_grouping})"
        rf"([{decimal_mark}]\d*)?$"
    )


def _concatenate_texts(first: pa.Array, second: pa.Array) -> pa.Array:
    return pc.binary_join_element_wise(first, second, "")


def _to_floats(texts: pa.Array, is_valid: NDArray[np.bool_]) -> FloatArray:
    floats = np.full(len(texts), np.nan)
    is_valid = is_valid & (pc.binary_length(texts).to_numpy() > 0)
    floats[is_valid] = texts.filter(is_valid).cast(pa.float64()).to_numpy()
    floats[np.isinf(floats)] = np.nan
    return floats


def find_sentinels(amounts: FloatArray, is_unbounded: bool) -> tuple[float, ...]:
    """Return the values such as -99 and 9999 that are outliers in `amounts`, in ascending order.

    NaN is ignored. With `is_unbounded`, as for money, demand and stock, only negative values
    qualify.
    """
    if np.fmin.reduce(amounts) not in _SENTINELS and np.fmax.reduce(amounts) not in _SENTINELS:
        return ()
    is_candidate = np.isin(amounts, _SENTINELS)
    other_amounts = amounts[~is_candidate & ~np.isnan(amounts)]
    if not len(other_amounts):
        return ()
    minimum, maximum = float(other_amounts.min()), float(other_amounts.max())
    sentinels = []
    for value, row_count in sorted(Counter(amounts[is_candidate].tolist()).items()):
        if value < 0:
            is_outlier = minimum - value > 2 * (maximum - minimum)
            is_sentinel = value < 3 * min(minimum, 0) and (
                is_outlier or row_count >= (2 if minimum >= 0 else 5)
            )
        else:
            # Quantities have long tails and prices end in 99, so a positive sentinel requires
            # stronger evidence.
            is_outlier = value > 10 * maximum > 0 and (row_count > 1 or len(other_amounts) >= 30)
            is_sentinel = is_outlier and not is_unbounded
        if is_sentinel:
            sentinels.append(float(value))
    return tuple(sentinels)
