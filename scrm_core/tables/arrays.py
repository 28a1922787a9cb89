"""Convert a typed column to NumPy arrays."""

import numpy as np
import pandas as pd

from scrm_core.arrays import FloatArray, IntArray


def to_float_array(column: pd.Series) -> FloatArray:
    """Return `column` as floats, with dates in days since 1970-01-01 and NaN for missing values."""
    if column.dtype.kind == "M":
        return np.asarray((column.to_numpy() - np.datetime64(0, "D")) / np.timedelta64(1, "D"))
    return column.to_numpy(dtype=float)


def to_day_array(column: pd.Series) -> FloatArray:
    """Return `to_float_array(column)`, with dates rounded down to whole days."""
    return np.floor(to_float_array(column)) if column.dtype.kind == "M" else to_float_array(column)


def factorize_column(column: pd.Series) -> IntArray:
    """Return one integer per row: a code from 0 per distinct value, or -1 for a missing value."""
    if isinstance(column.dtype, pd.CategoricalDtype):
        return column.cat.codes.to_numpy()
    return column.factorize()[0]


def factorize_labels(column: pd.Series) -> tuple[IntArray, list[str]]:
    """Return each row's code (-1 if missing) and each code's label; 3.0 has the label "3"."""
    if isinstance(column.dtype, pd.CategoricalDtype):
        return factorize_column(column), column.cat.categories.tolist()
    row_codes, distinct_values = column.factorize()
    return row_codes, [
        f"{value:.15g}" if isinstance(value, float) else str(value) for value in distinct_values
    ]


def factorize_rows(frame: pd.DataFrame) -> IntArray:
    """Return one code per row for its combination of values in `frame`, missing values included."""
    return frame.groupby(list(frame.columns), dropna=False, sort=False).ngroup().to_numpy()


def compute_key_agreement(key_codes: IntArray, value_codes: IntArray) -> float:
    """Measure how often rows with equal `key_codes` also have equal `value_codes`.

    Both arguments hold one code per row, with -1 for a missing value.

    Returns:
        The chance-corrected agreement of consecutive rows with the same key: 0 at chance level and
        1 if they always agree. It is 0 with fewer than 5 such pairs, or if the chance level exceeds
        0.9.
    """
    order = np.argsort(key_codes, kind="stable")
    key_codes, value_codes = key_codes[order], value_codes[order]
    is_same_key = (key_codes[1:] == key_codes[:-1]) & (key_codes[1:] >= 0)
    chance_agreement = float(np.square(np.bincount(value_codes + 1) / len(value_codes)).sum())
    if is_same_key.sum() < 5 or chance_agreement > 0.9:
        return 0.0
    return (float((value_codes[1:] == value_codes[:-1])[is_same_key].mean()) - chance_agreement) / (
        1 - chance_agreement
    )
