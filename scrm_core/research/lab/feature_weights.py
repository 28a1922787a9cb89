"""APSO's first step: six filter weights for every feature."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy.special import entr

from scrm_core.arrays import BoolArray, FloatArray, IntArray
from scrm_core.evaluation.statistical_tests import compute_chi_square

WEIGHT_NAMES = (
    "Information gain",
    "Gain ratio",
    "Symmetric uncertainty",
    "Gini gain",
    "Chi-square",
    "ReliefF",
)
_RELIEF_NEIGHBOR_COUNT = 10
_MAX_RELIEF_QUERY_ROWS = 600


def compute_contingency_weights(counts: FloatArray) -> tuple[float, ...]:
    """Compute the first five of `WEIGHT_NAMES` from `counts`, of shape (levels, classes).

    A constant feature scores 0 on all five.
    """
    if len(counts) < 2:
        return (0.0,) * 5
    p_xy = counts / counts.sum()
    p_x, p_y = p_xy.sum(axis=1), p_xy.sum(axis=0)
    h_x, h_y = entr(p_x).sum(), entr(p_y).sum()
    gain = max(h_x + h_y - entr(p_xy).sum(), 0)
    gini_gain = (p_xy**2 / p_x[:, None]).sum() - (p_y**2).sum()
    return (
        gain,
        gain / h_x,
        2 * gain / (h_x + h_y),
        float(gini_gain),
        compute_chi_square(counts).statistic,
    )


def compute_relief_weights(
    matrix: FloatArray, is_categorical: BoolArray, labels: IntArray
) -> FloatArray:
    """Compute each feature's ReliefF weight, with the first 600 rows as query rows.

    The weight is the mean range-scaled difference to the ten nearest rows of other classes, minus
    that to the ten nearest rows of the same class. Categories differ by 0 or 1.

    Args:
        matrix: Shape (rows, features), with no NaN.
        is_categorical: Per feature, whether its values are category codes.
        labels: Class index of each row.
    """
    value_ranges = np.ptp(matrix, axis=0)
    scaled_matrix = np.where(
        is_categorical, matrix, matrix / np.where(value_ranges > 0, value_ranges, 1)
    ).astype(np.float32)
    query_indices = np.arange(min(len(matrix), _MAX_RELIEF_QUERY_ROWS))
    distances = np.zeros((len(query_indices), len(matrix)), dtype=np.float32)
    for column in scaled_matrix.T:
        distances += np.minimum(np.abs(column[query_indices, None] - column), 1)
    distances[query_indices, query_indices] = np.inf
    neighbor_count = min(_RELIEF_NEIGHBOR_COUNT, int(np.bincount(labels)[labels].min()) - 1) or 1
    mean_differences = []
    for is_eligible in (
        labels != labels[query_indices, None],
        labels == labels[query_indices, None],
    ):
        neighbor_indices = np.argpartition(
            np.where(is_eligible, distances, np.inf), neighbor_count - 1, axis=1
        )[:, :neighbor_count]
        differences = np.abs(scaled_matrix[neighbor_indices] - scaled_matrix[query_indices, None])
        mean_differences.append(differences.clip(max=1).mean(axis=(0, 1)))
    return np.asarray(mean_differences[0] - mean_differences[1], dtype=float)


def normalize_by_rank(raw_weights: pd.DataFrame) -> pd.DataFrame:
    """Map each column to (rank − 1)/(p − 1) over its p features, with ties averaged; 1 if p = 1."""
    return (
        (raw_weights.rank() - 1) / (len(raw_weights) - 1)
        if len(raw_weights) > 1
        else raw_weights * 0 + 1
    )


def assign_grades(weights: pd.DataFrame, threshold: float) -> pd.Series:
    """Grade each feature by its weights above `threshold`: 6 strong, 4 or 5 weak, else rejected."""
    pass_counts = (weights > threshold).sum(axis=1)
    return pd.Series(
        np.select([pass_counts == 6, pass_counts >= 4], ["strong", "weak"], "rejected"),
        weights.index,
    )


def order_candidates(weights: pd.DataFrame, grades: pd.Series) -> Sequence[str]:
    """Return the strong features, then the weak ones, each in descending order of mean weight.

    If every feature is rejected, return them all.
    """
    ranked_names = weights.mean(axis=1).sort_values(ascending=False, kind="stable").index
    candidates = [
        name for grade in ("strong", "weak") for name in ranked_names if grades[name] == grade
    ]
    return candidates or list(ranked_names)
