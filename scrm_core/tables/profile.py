"""Compute summary statistics for each column, and correlations between columns."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import pandas as pd

from scrm_core.arrays import FloatArray
from scrm_core.formatting import format_number
from scrm_core.tables.table import ColumnKind, Table

STRONG_CORRELATION = 0.8
_MAX_BINS = 12
_MAX_HISTOGRAM_ROWS = 100_000
_MAX_CORRELATION_CELLS = 6_000_000
_MIN_CORRELATION_ROWS = 10


@dataclass(frozen=True)
class ColumnProfile:
    """Summary statistics of one column.

    Attributes:
        name: The column's name.
        kind: The column's kind.
        missing_fraction: The fraction of rows with no value, from 0 to 1.
        minimum: The smallest number or earliest date; None for other kinds or if all are missing.
        maximum: The largest number or latest date; None in the same cases.
        bin_counts: The counts from `compute_histogram`, on a sample of at most 100,000 rows.
    """

    name: str
    kind: ColumnKind
    missing_fraction: float
    minimum: float | pd.Timestamp | None
    maximum: float | pd.Timestamp | None
    bin_counts: tuple[int, ...]


def profile_columns(table: Table) -> list[ColumnProfile]:
    """Return the profile of each column of `table`, in column order."""
    profiles = []
    for name, rule in table.rules.items():
        values = table.frame[name]
        missing_fraction = float(values.isna().mean())
        has_range = rule.kind in ("number", "date") and missing_fraction < 1
        minimum, maximum = (values.min(), values.max()) if has_range else (None, None)
        bin_counts = compute_histogram(
            values.iloc[:: 1 + len(values) // _MAX_HISTOGRAM_ROWS], rule.kind
        )
        profiles.append(
            ColumnProfile(
                name, rule.kind, missing_fraction, minimum, maximum, tuple(bin_counts.tolist())
            )
        )
    return profiles


def compute_histogram(values: pd.Series, kind: ColumnKind) -> pd.Series:
    """Return the row counts of at most 12 labels or bins of `values`, indexed by display text.

    Missing values are ignored. Labels are the most frequent ones. Heavy-tailed numbers get bins of
    equal width on an arcsinh scale.
    """
    observed_values = values.dropna()
    if kind not in ("number", "date") or observed_values.empty:
        counts = observed_values.value_counts()
        return counts[counts > 0].head(_MAX_BINS)
    numbers = observed_values.to_numpy("datetime64[D]" if kind == "date" else float).astype(float)
    distinct_values, row_counts = np.unique(numbers, return_counts=True)
    if len(distinct_values) <= _MAX_BINS:
        return pd.Series(
            row_counts, index=[_format_bin_edge(value, kind) for value in distinct_values]
        )
    minimum, median, maximum = np.quantile(numbers, [0, 0.5, 1])
    edges = np.linspace(minimum, maximum, _MAX_BINS + 1)
    if (
        kind == "number"
        and np.mean(np.abs(numbers - median) < (maximum - minimum) / _MAX_BINS / 2) > 0.8
    ):
        edges = np.sinh(np.linspace(np.arcsinh(minimum), np.arcsinh(maximum), _MAX_BINS + 1))
        edges[[0, -1]] = minimum, maximum
    if np.all(distinct_values == np.round(distinct_values)):
        edges = np.unique(np.round(edges))
    bin_labels = [
        f"{_format_bin_edge(left_edge, kind)} to {_format_bin_edge(right_edge, kind)}"
        for left_edge, right_edge in pairwise(edges)
    ]
    return pd.Series(np.histogram(numbers, edges)[0], index=bin_labels)


def find_correlated_pairs(table: Table) -> pd.DataFrame:
    """Return the pairs of number or flag columns with an absolute Pearson correlation above 0.8.

    Each pair uses the rows where both values are present, and needs at least 10. A table with over
    6 million such cells is sampled at a fixed stride.

    Returns:
        A frame with the columns `first`, `second` and `correlation`, strongest first.
    """
    names = [name for name, rule in table.rules.items() if rule.kind in ("number", "flag")]
    frame = table.frame.iloc[:: 1 + len(table.frame) * len(names) // _MAX_CORRELATION_CELLS]
    values = np.array([_to_floats(table, frame[name], name) for name in names], ndmin=2)
    correlation = _compute_pairwise_correlation(values) if names else np.empty((0, 0))
    first_indices, second_indices = np.nonzero(
        np.triu(np.abs(correlation) > STRONG_CORRELATION, k=1)
    )
    pairs = pd.DataFrame(
        {
            "first": [names[index] for index in first_indices],
            "second": [names[index] for index in second_indices],
            "correlation": correlation[first_indices, second_indices],
        }
    )
    return pairs.sort_values("correlation", key=np.abs, ascending=False, ignore_index=True)


def _format_bin_edge(value: float, kind: ColumnKind) -> str:
    return str(np.datetime64(int(value), "D")) if kind == "date" else format_number(value)


def _to_floats(table: Table, values: pd.Series, name: str) -> FloatArray:
    if table.get_kind(name) == "flag":
        return np.where(values.isna(), np.nan, values == table.rules[name].labels[1])
    return values.to_numpy(float)


def _compute_pairwise_correlation(columns: FloatArray) -> FloatArray:
    """Compute `DataFrame.corr` by matrix products, which is fast for hundreds of columns."""
    observed_mask = np.isfinite(columns).astype(float)
    zero_filled = np.where(observed_mask, columns, 0)
    centered = (
        zero_filled - (zero_filled.sum(axis=1) / np.maximum(observed_mask.sum(axis=1), 1))[:, None]
    ) * observed_mask
    pair_counts, sums = observed_mask @ observed_mask.T, centered @ observed_mask.T
    scaled_variance = np.maximum(pair_counts * (centered**2 @ observed_mask.T) - sums**2, 0)
    denominator = np.sqrt(scaled_variance * scaled_variance.T)
    is_defined = (denominator > 0) & (pair_counts >= _MIN_CORRELATION_ROWS)
    scaled_covariance = pair_counts * (centered @ centered.T) - sums * sums.T
    return np.asarray(
        np.divide(scaled_covariance, denominator, out=np.zeros_like(denominator), where=is_defined)
    )
