"""LogitBoost with single-feature linear regressions (Friedman, Hastie and Tibshirani, 2000).

`coefficients` has shape (classes, features + 1), with the intercept last.
"""

from collections.abc import Iterator

import numpy as np

from scrm_core.arrays import FloatArray, IntArray

_MAX_RESPONSE = 3
_MIN_WEIGHT = 1e-10


def compute_linear_scores(coefficients: FloatArray, features: FloatArray) -> FloatArray:
    """Return the additive scores F, shape (classes, rows)."""
    return np.asarray(coefficients[:, :-1] @ features.T + coefficients[:, -1:])


def compute_softmax(scores: FloatArray) -> FloatArray:
    """Return the class probabilities for `scores`, both of shape (classes, rows)."""
    exponentials = np.exp(scores - scores.max(axis=0))
    return np.asarray(exponentials / exponentials.sum(axis=0))


def compute_log_loss(coefficients: FloatArray, features: FloatArray, labels: IntArray) -> float:
    """Return the log loss summed over the rows, with probabilities floored at 1e-4."""
    true_class_probabilities = compute_softmax(compute_linear_scores(coefficients, features))[
        labels, np.arange(len(labels))
    ]
    return float(-np.log(np.maximum(true_class_probabilities, 1e-4)).sum())


def iterate_logitboost(
    coefficients: FloatArray, features: FloatArray, labels: IntArray
) -> Iterator[FloatArray]:
    """Continue boosting from `coefficients`, and yield them after each round, indefinitely.

    For each of the J classes, with probability q and indicator y, the response z = (y − q)/(q(1 −
    q)) is clipped to ±3 and fitted by the best single-feature line f under the weights q(1 − q).
    Then F ← F + (J − 1)/J · (f − mean f), which is F + f/2 for two classes.

    As in Weka, a clipped row's weight is raised to compensate; otherwise the model would not
    converge to the optimum.
    """
    # Reading the features dominates a round's time, so they are stored in single precision.
    class_count, columns = len(coefficients), np.ascontiguousarray(features.T, dtype=np.float32)
    one_hot, squares = labels == np.arange(class_count)[:, None], columns**2
    scores = compute_linear_scores(coefficients, features)
    # With two classes the first regression is the negative of the second, so it is skipped.
    fitted_classes = np.arange(class_count)[class_count == 2 :]
    while True:
        q = compute_softmax(scores)[fitted_classes]
        residuals = one_hot[fitted_classes] - q
        variances = q * (1 - q)
        min_weights = np.abs(residuals) / _MAX_RESPONSE
        weights = np.maximum(variances, min_weights).clip(min=_MIN_WEIGHT)
        z = residuals / weights
        weights /= weights.sum(axis=1, keepdims=True)
        mean_z = (weights * z).sum(axis=1, keepdims=True)
        weights_float32 = weights.astype(np.float32)
        mean_x = weights_float32 @ columns.T
        variance = np.maximum(weights_float32 @ squares.T - mean_x**2, 1e-4)
        covariance = (weights * (z - mean_z)).astype(np.float32) @ columns.T
        best_features = (covariance**2 / variance).argmax(axis=1)
        fit_indices = np.arange(len(fitted_classes))
        slope = covariance[fit_indices, best_features] / variance[fit_indices, best_features]
        intercept = mean_z[:, 0] - slope * mean_x[fit_indices, best_features]

        updates = np.zeros((len(fitted_classes), coefficients.shape[1]))
        updates[fit_indices, best_features], updates[:, -1] = slope, intercept
        coefficients = coefficients + _center_updates(updates, class_count)
        scores += _center_updates(
            slope[:, None] * columns[best_features] + intercept[:, None], class_count
        )
        yield coefficients


def _center_updates(updates: FloatArray, class_count: int) -> FloatArray:
    if class_count == 2:
        return np.asarray(updates * [[-0.5], [0.5]])
    return np.asarray((class_count - 1) / class_count * (updates - updates.mean(axis=0)))
