"""The weight of each metric in APSO's fitness, from its invariance properties.

The eight transformations of a confusion matrix are those of Sokolova and Lapalme (2009).
"""

from functools import cache

import numpy as np

from scrm_core.evaluation.metrics import compute_metrics

FITNESS_METRICS = ("accuracy", "precision", "recall", "specificity", "f1", "balanced_accuracy")

# Actual by predicted: [[TN, FP], [FN, TP]], with four distinct values.
_BASE_MATRIX = np.array([[61.0, 13.0], [7.0, 29.0]])
_TRANSFORMED_MATRICES = (
    _BASE_MATRIX[::-1, ::-1],  # swap the classes
    _BASE_MATRIX * [[2, 1], [1, 1]],  # scale TN
    _BASE_MATRIX * [[1, 1], [1, 2]],  # scale TP
    _BASE_MATRIX * [[1, 1], [2, 1]],  # scale FN
    _BASE_MATRIX * [[1, 2], [1, 1]],  # scale FP
    _BASE_MATRIX * 3,  # scale all cells
    _BASE_MATRIX * [2, 3],  # scale by predicted class
    _BASE_MATRIX * [[2], [3]],  # scale by actual class
)


@cache
def compute_metric_weights() -> dict[str, float]:
    """Return, for each of `FITNESS_METRICS`, the fraction of transformations that change it."""
    base_metrics, transformed_metrics = (
        compute_metrics(_BASE_MATRIX),
        compute_metrics(np.array(_TRANSFORMED_MATRICES)),
    )
    return {
        name: float(np.mean(~np.isclose(transformed_metrics[name], base_metrics[name])))
        for name in FITNESS_METRICS
    }
