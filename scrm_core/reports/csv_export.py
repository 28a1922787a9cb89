"""CSV export with protection against formula injection."""

from collections.abc import Sequence

import pandas as pd

# Text that a spreadsheet would evaluate as a formula. Signed numbers and dashes are exempt.
_FORMULA_START_PATTERN = r"\s*[=@+\-]|[\t\r]"
_SAFE_VALUE_PATTERN = r"\s*(-+|[+\-]\s?[$€£]?[\d.,' ]+([eE][+\-]?\d+)?\s?[%$€£]?)\s*"


def format_csv(frame: pd.DataFrame) -> str:
    """Format `frame` as CSV without its index, prefixing formula-like text with an apostrophe."""
    escaped_frame: pd.DataFrame = frame.apply(
        lambda values: values if values.dtype.kind in "biufM" else _escape_formulas(values)
    )
    header = _escape_formulas(frame.columns.to_series()).tolist()
    return escaped_frame.to_csv(
        index=False, header=header, float_format="%.15g", lineterminator="\n"
    )


def encode_csv(frame: pd.DataFrame, warnings: Sequence[str] = ()) -> bytes:
    """Encode `frame` as CSV, with any `warnings` in an extra column of every row.

    The bytes start with a byte-order mark, by which Excel detects UTF-8.
    """
    output_frame = frame.assign(warning=" ".join(warnings)) if warnings else frame
    return format_csv(output_frame).encode("utf-8-sig")


def _escape_formulas(values: pd.Series) -> pd.Series:
    # Do not convert Arrow strings: the conversion takes longer than the scoring.
    is_arrow_string = isinstance(values.dtype, pd.ArrowDtype) and values.dtype.kind == "U"
    text = values if is_arrow_string else values.astype("str")
    distinct_values = pd.Series(text.unique()).dropna().astype("str")
    formula_values = distinct_values[
        distinct_values.str.match(f"(?:{_FORMULA_START_PATTERN})")
        & ~distinct_values.str.fullmatch(_SAFE_VALUE_PATTERN)
    ]
    if formula_values.empty:
        return text
    text = text.astype("str")
    return text.mask(text.isin(formula_values), "'" + text)
