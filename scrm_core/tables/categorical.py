"""Detect and convert flag, category and text columns.

In every function, `is_missing` is a mask over the distinct values, not over the rows.
"""

import re
import unicodedata
from collections.abc import Iterable, Sequence

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from scrm_core.arrays import BoolArray
from scrm_core.errors import ReadError
from scrm_core.tables.column import DistinctValues, RawColumn, match_regex, to_mask
from scrm_core.tables.normalization import normalize_label
from scrm_core.tables.table import ColumnRule, ParseWarning

TypedColumn = tuple[pd.Series, ColumnRule, list[ParseWarning]]

# "NA" and "None" are excluded on purpose: they are also a region code and a valid answer.
MISSING_TOKENS = frozenset(
    {"", "?", "??", "???", "-", "--", "---", "–", "—", ".", "n/a", "n.a.", "nan", "nat", "<na>"}
    | {"null", "(null)", "\\n", "#n/a", "#value!", "#ref!", "#div/0!", "#name?", "#num!", "#null!"}
)
_BLANK_LABEL = "(blank)"
_NEGATIVE_BY_POSITIVE = {
    **{"yes": "no", "y": "n", "true": "false", "1": "0", "t": "f"},
    **{"ja": "nein", "j": "n", "oui": "non", "sí": "no", "si": "no", "sim": "não"},
    **{"wahr": "falsch", "vrai": "faux", "verdadero": "falso"},
}
_CHECK_MARKS = frozenset({"x", "✓", "✔", "✔️", "☑", "✅", "√", "*"})
_POSITIVE_KEYS = _CHECK_MARKS | set(_NEGATIVE_BY_POSITIVE)
_NEGATIVE_KEYS = {*_NEGATIVE_BY_POSITIVE.values(), _BLANK_LABEL}
_MAX_SPELLINGS = 10_000


def match_missing_tokens(texts: pa.Array, tokens: Iterable[str]) -> BoolArray:
    """Return a mask of the `texts` that are empty or equal one of `tokens`, ignoring case."""
    keys = pa.array(["", *(token.strip().lower() for token in tokens)])
    return to_mask(pc.is_in(pc.utf8_lower(texts), keys))


def strip_zero_decimals(texts: pa.Array) -> pa.Array:
    """Strip zero decimals from integers in `texts`, such as the code 7 exported as 7.0."""
    if (
        not pc.any(pc.ends_with(texts, ".0")).as_py()
        and not match_regex(texts[:99], r"[.,]0+$").any()
    ):
        return texts
    return pc.replace_substring_regex(texts, r"^(-?\d+)(\.0+|,00?)$", r"\1")


def _make_label_key(label: str) -> str:
    normalized_label = label if label.isascii() else unicodedata.normalize("NFKC", label)
    return normalize_label(normalized_label).removesuffix(".")


def find_label_indices(labels: Sequence[str], known_labels: Sequence[str]) -> list[int]:
    """Return the index of each of `labels` in `known_labels`, or -1 if it has no match.

    Matching ignores case, whitespace and a final period. A decimal label with no exact match also
    matches a single known label that differs only in leading zeros: 7 matches 007.
    """
    index_by_key = {_make_label_key(label): index for index, label in enumerate(known_labels)}
    index_by_unpadded_key: dict[str, int] = {}
    for key, index in index_by_key.items():
        if key.isdecimal():
            index_by_unpadded_key[key.lstrip("0")] = (
                -1 if key.lstrip("0") in index_by_unpadded_key else index
            )
    return [
        index_by_key.get(
            key, index_by_unpadded_key.get(key.lstrip("0"), -1) if key.isdecimal() else -1
        )
        for key in map(_make_label_key, labels)
    ]


def _make_flag_keys(values: DistinctValues, is_missing: BoolArray) -> list[str]:
    texts = strip_zero_decimals(values.texts).to_pylist()
    keys = [_make_label_key(text) for text in texts]
    return [
        "" if is_missing_value or key == "na" else key
        for key, is_missing_value in zip(keys, is_missing, strict=True)
    ]


def _find_blanks(values: DistinctValues) -> BoolArray:
    return match_regex(values.texts, "^-?$")


def is_flag(values: DistinctValues, is_missing: BoolArray) -> bool:
    """Return whether the non-missing `values` are yes/no labels, or one marker and blanks."""
    if len(values.texts) > 50:
        return False
    keys = set(_make_flag_keys(values, is_missing)) - {""}
    if not keys or not keys <= _POSITIVE_KEYS | _NEGATIVE_KEYS:
        return False
    if keys & _NEGATIVE_KEYS and keys & _POSITIVE_KEYS:
        # X, Y and N together are part classes, and F is not the negative of Y.
        pairs = {frozenset(pair) for pair in _NEGATIVE_BY_POSITIVE.items()}
        return frozenset(keys) in pairs or not keys & {"x", "t", "f", "j"} or _BLANK_LABEL in keys
    if keys & _NEGATIVE_KEYS:
        return not keys & {"0", "f"}
    if _find_blanks(values).any():
        return keys != {"t"} and not {"x", "y"} <= keys
    return not keys & {"1", "t", "j", "x", "y", "si"}


def convert_to_flag(
    column: RawColumn, values: DistinctValues, is_missing: BoolArray, rule: ColumnRule | None
) -> TypedColumn:
    """Convert `column` to a categorical with a negative and a positive label.

    The labels are those of `rule`, if it has any. Unrecognized values become missing.

    Raises:
        ReadError: The labels must be inferred, and the values do not reduce to two.
    """
    keys = np.array(_make_flag_keys(values, is_missing), object)
    labels = rule.labels if rule and rule.labels else _infer_flag_labels(column, values, keys)
    negative_key, positive_key = (_make_label_key(label) for label in labels)
    code_by_key = {
        **dict.fromkeys(_NEGATIVE_KEYS, 0),
        **dict.fromkeys(_POSITIVE_KEYS, 1),
        negative_key: 0,
        positive_key: 1,
    }
    codes = np.array([code_by_key.get(key, -1) for key in keys], np.int8)
    is_unrecognized = (codes < 0) & (keys != "")
    notes = column.build_notes(
        f"Read {{cells}} as missing, being neither {labels[0]} nor {labels[1]}.",
        is_unrecognized[values.codes],
    )
    is_blank = _find_blanks(values)
    blank_is_no = not (codes == 0).any() and (
        rule.blank_is_no or bool(set(keys) & _CHECK_MARKS) if rule else bool(is_blank.any())
    )
    if blank_is_no and is_blank.any():
        codes[is_blank] = 0
        notes.append(
            ParseWarning(f"Read {values.count_rows(is_blank):,} blank cells as no.", column.name)
        )
    flags = pd.Categorical.from_codes(codes[values.codes], pd.Index(labels, dtype="str"))
    return pd.Series(flags), ColumnRule("flag", labels, blank_is_no), notes


def _infer_flag_labels(
    column: RawColumn, values: DistinctValues, keys: np.ndarray
) -> tuple[str, ...]:
    texts = strip_zero_decimals(values.texts).to_pylist()
    spelling_by_key: dict[str, str] = {}
    for index in np.argsort(-values.counts, kind="stable"):
        if keys[index]:
            spelling_by_key.setdefault(keys[index], texts[index])
    negative_labels = [text for key, text in spelling_by_key.items() if key in _NEGATIVE_KEYS]
    positive_labels = [text for key, text in spelling_by_key.items() if key in _POSITIVE_KEYS]
    other_labels = [
        text for key, text in spelling_by_key.items() if key not in _POSITIVE_KEYS | _NEGATIVE_KEYS
    ]
    if not (negative_labels and positive_labels) and len(spelling_by_key) > 2 and other_labels:
        raise ReadError(
            f"'{column.name}' has {len(spelling_by_key):,} different values, and a flag has two. "
            "Read it as a category."
        )
    # Of two unrecognized labels, the less frequent one is the positive label.
    positive_labels = positive_labels or other_labels[-1:]
    negative_labels = negative_labels or [
        text for text in other_labels if text not in positive_labels
    ]
    if not positive_labels:
        opposites = {
            negative: positive for positive, negative in reversed(_NEGATIVE_BY_POSITIVE.items())
        }
        return (
            (negative_labels[0], _get_opposite_label(negative_labels[0], opposites, "Yes"))
            if negative_labels
            else ("No", "Yes")
        )
    return negative_labels[0] if negative_labels else _get_opposite_label(
        positive_labels[0], _NEGATIVE_BY_POSITIVE, _BLANK_LABEL
    ), positive_labels[0]


def _get_opposite_label(label: str, opposites: dict[str, str], default: str) -> str:
    opposite = opposites.get(_make_label_key(label))
    if opposite is None:
        return default
    return (
        opposite.upper() if label.isupper() else opposite.title() if label.istitle() else opposite
    )


def is_free_text(values: DistinctValues, is_missing: BoolArray) -> bool:
    """Return whether the non-missing `values` are nearly unique, or rarely repeated sentences."""
    texts, row_count = values.texts.filter(~is_missing), values.count_rows(~is_missing)
    distinct_count = (
        len(texts) if len(texts) > 1000 else len(set(map(_make_label_key, texts.to_pylist())))
    )
    if distinct_count <= 1:
        return distinct_count == 0
    has_sentences = pc.mean(pc.count_substring(texts[:1000], " ")).as_py() >= 5
    return bool(
        distinct_count > row_count * (0.3 if has_sentences and distinct_count > 20 else 0.8)
    )


def convert_to_text(values: DistinctValues, is_missing: BoolArray) -> TypedColumn:
    """Convert `values` to a `str` Series with one element per row."""
    texts = pc.if_else(is_missing, None, strip_zero_decimals(values.texts))
    return pd.Series(texts.take(values.codes), dtype="str"), ColumnRule("text"), []


def convert_to_category(
    column: RawColumn, values: DistinctValues, is_missing: BoolArray, rule: ColumnRule | None
) -> TypedColumn:
    """Convert `column` to a categorical, merging spelling variants of a label.

    A label takes its spelling from `rule.spellings`, or else from its most frequent variant.
    """
    present_indices = np.flatnonzero(~is_missing)
    present_indices = present_indices[np.argsort(-values.counts[present_indices], kind="stable")]
    texts = strip_zero_decimals(values.texts).take(present_indices)
    raw_labels = pc.replace_substring_regex(texts, r"[\s\pZ]+", " ").to_pylist()
    known_labels = rule.spellings if rule else ()
    known_indices = (
        find_label_indices(raw_labels, known_labels) if known_labels else [-1] * len(raw_labels)
    )
    most_frequent_by_key: dict[str, str] = {}
    labels = [
        known_labels[index]
        if index >= 0
        else most_frequent_by_key.setdefault(_make_label_key(text), text)
        for text, index in zip(raw_labels, known_indices, strict=True)
    ]
    category_codes, categories = pd.factorize(pd.Index(labels, dtype="str"), sort=True)
    codes = np.full(len(is_missing), -1, np.int32)
    codes[present_indices] = category_codes
    is_respelled = np.zeros(len(is_missing), bool)
    is_respelled[present_indices] = [
        label != text for label, text in zip(labels, raw_labels, strict=True)
    ]
    notes = column.build_notes(
        "Gave {cells} the usual spelling of the same label.", is_respelled[values.codes]
    )
    spellings = [
        label for label in dict.fromkeys(labels) if not re.fullmatch(r"[1-9][0-9]*", label)
    ]
    inferred_rule = ColumnRule("category", spellings=tuple(spellings[:_MAX_SPELLINGS]))
    return (
        pd.Series(pd.Categorical.from_codes(codes[values.codes], categories)),
        inferred_rule,
        notes,
    )
