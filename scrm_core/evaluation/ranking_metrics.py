"""Curves and areas that depend on the ranking of the risks, not on one threshold."""

import numpy as np
import pandas as pd

from scrm_core.arrays import BoolArray, FloatArray

_CURVE_POINT_COUNT = 300
_CALIBRATION_BIN_COUNT = 10


def count_by_threshold(
    risk: FloatArray, is_event: BoolArray
) -> tuple[FloatArray, FloatArray, FloatArray]:
    """Return the distinct risks in descending order, and the event and non-event count of each."""
    negated_risks, threshold_indices = np.unique(-risk, return_inverse=True)
    positive_counts, negative_counts = (
        np.bincount(threshold_indices, mask).astype(float) for mask in (is_event, ~is_event)
    )
    return -negated_risks, positive_counts, negative_counts


def compute_auc(positive_counts: FloatArray, negative_counts: FloatArray) -> dict[str, FloatArray]:
    """Compute ROC AUC and PR AUC (average precision) from the output of `count_by_threshold`.

    Args:
        positive_counts: Events per risk level, shape (..., levels), highest risk first.
        negative_counts: Non-events, with the same shape.

    Returns:
        `roc_auc` and `pr_auc`, each of shape (...). Both are NaN without events, and `roc_auc` is
        also NaN without non-events.
    """
    true_positives = positive_counts.cumsum(axis=-1)
    false_positives = negative_counts.cumsum(axis=-1)
    positive_total = np.where(true_positives[..., -1] > 0, true_positives[..., -1], np.nan)
    negative_total = np.where(false_positives[..., -1] > 0, false_positives[..., -1], np.nan)
    precision = true_positives / np.maximum(true_positives + false_positives, 1)
    return {
        "roc_auc": (negative_counts * (true_positives - positive_counts / 2)).sum(axis=-1)
        / (positive_total * negative_total),
        "pr_auc": (positive_counts * precision).sum(axis=-1) / positive_total,
    }


def compute_ranking_curve(risk: FloatArray, is_event: BoolArray) -> pd.DataFrame:
    """Return `threshold`, `recall`, `fpr` and `precision` columns, downsampled for plotting."""
    thresholds, positive_counts, negative_counts = count_by_threshold(risk, is_event)
    true_positives, false_positives = positive_counts.cumsum(), negative_counts.cumsum()
    recall = true_positives / np.maximum(true_positives[-1], 1)
    fpr = false_positives / np.maximum(false_positives[-1], 1)
    _, retained_indices = np.unique(
        np.floor((recall + fpr) * _CURVE_POINT_COUNT / 2), return_index=True
    )
    curve = {
        "threshold": thresholds,
        "recall": recall,
        "fpr": fpr,
        "precision": true_positives / (true_positives + false_positives),
    }
    return pd.DataFrame(curve).iloc[retained_indices].reset_index(drop=True)


def compute_calibration_curve(risk: FloatArray, is_event: BoolArray) -> pd.DataFrame:
    """Return a reliability curve whose bins have about equal expected event counts.

    Returns:
        One row per non-empty bin: `stated` (mean risk), `observed` (event rate) and `rows`.
    """
    risk_levels, positive_counts, negative_counts = count_by_threshold(risk, is_event)
    row_counts = positive_counts + negative_counts
    expected_events = risk_levels * row_counts
    cumulative_fraction = (expected_events.cumsum() - expected_events) / max(
        expected_events.sum(), np.finfo(float).tiny
    )
    bin_indices = np.minimum(
        (cumulative_fraction * _CALIBRATION_BIN_COUNT).astype(int), _CALIBRATION_BIN_COUNT - 1
    )
    sums = (
        pd.DataFrame({"stated": expected_events, "observed": positive_counts, "rows": row_counts})
        .groupby(bin_indices)
        .sum()
    )
    return sums.assign(stated=sums.stated / sums.rows, observed=sums.observed / sums.rows)


def find_best_threshold(risk: FloatArray, is_event: BoolArray) -> float:
    """Return the threshold that maximizes MCC, which suits both rare and common events.

    The result is 0.5 if `risk` is constant or there are no events.
    """
    thresholds, positive_counts, negative_counts = count_by_threshold(risk, is_event)
    if len(thresholds) == 1 or not is_event.any():
        return 0.5
    true_positives = positive_counts.cumsum()[:-1]
    flagged_counts = (positive_counts + negative_counts).cumsum()[:-1]
    mcc = (true_positives - flagged_counts * is_event.mean()) / np.sqrt(
        flagged_counts * (len(risk) - flagged_counts)
    )
    best_index = int(mcc.argmax())
    return float(thresholds[best_index : best_index + 2].mean())
