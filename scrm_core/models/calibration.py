"""Calibration of scores into probabilities on held-out rows, whatever resampling was used.

The mapping is a sigmoid of a piecewise-linear function of the score. Every slope is positive, so
unlike isotonic regression it has no plateaus and preserves the estimator's ranking.
"""

from dataclasses import dataclass

import numpy as np
import scipy
from scipy.special import expit

from scrm_core.arrays import BoolArray, FloatArray, IntArray

_MIN_SLOPE = 0.01
_MAX_SEGMENTS = 5
_EVENTS_PER_SEGMENT = 50
# The penalty on differences between adjacent slopes, in units of log likelihood.
_SMOOTHNESS_PENALTY = 10.0


@dataclass(frozen=True)
class CalibrationCurve:
    """A monotonic mapping from one class's score to its probability.

    Attributes:
        knots: The ascending scores at which the slope changes.
        slopes: Log odds per unit of score in each segment; one more than `knots`.
        intercept: The log odds at the first knot, or at score 0 if there are no knots.
    """

    knots: tuple[float, ...]
    slopes: tuple[float, ...]
    intercept: float

    def predict_proba(self, scores: FloatArray) -> FloatArray:
        """Return the probability for each element of the one-dimensional `scores`."""
        return np.asarray(
            expit(_build_segment_basis(scores, self.knots) @ self.slopes + self.intercept)
        )


@dataclass(frozen=True)
class Calibration:
    """A mapping from a scorer's output to class probabilities.

    Attributes:
        curves: One curve if binary, otherwise one per class.
    """

    curves: tuple[CalibrationCurve, ...]

    def predict_proba(self, scores: FloatArray) -> FloatArray:
        """Map `scores`, shape (rows, curves), to (rows, classes), with each row summing to 1."""
        outputs = np.column_stack(
            [curve.predict_proba(scores[:, index]) for index, curve in enumerate(self.curves)]
        )
        if len(self.curves) == 1:
            return np.column_stack([1 - outputs[:, 0], outputs[:, 0]])
        return np.asarray(outputs / outputs.sum(axis=1, keepdims=True))


def make_identity_calibration(scores: FloatArray) -> Calibration:
    """Return the identity calibration, for `scores` that are calibrated log odds already."""
    return Calibration((CalibrationCurve((), (1.0,), 0.0),) * scores.shape[1])


def fit_calibration(scores: FloatArray, labels: IntArray) -> Calibration:
    """Fit a calibration on validation rows.

    Args:
        scores: Shape (rows, 1) if binary, otherwise (rows, classes).
        labels: The true class index of each row.
    """
    class_indices = [1] if scores.shape[1] == 1 else range(scores.shape[1])
    return Calibration(
        tuple(
            _fit_curve(scores[:, index], labels == class_index)
            for index, class_index in enumerate(class_indices)
        )
    )


def _build_segment_basis(scores: FloatArray, knots: tuple[float, ...]) -> FloatArray:
    """Return the signed extent of each score along each segment, shape (rows, segments)."""
    edges = np.array([-np.inf, *knots, np.inf])
    starts = np.array([knots[0] if knots else 0.0, *knots])
    return np.asarray(np.clip(scores[:, None], edges[:-1], edges[1:]) - starts)


def _fit_curve(scores: FloatArray, is_event: BoolArray) -> CalibrationCurve:
    positive_count, negative_count = int(is_event.sum()), int((~is_event).sum())
    segment_count = int(
        np.clip(min(positive_count, negative_count) // _EVENTS_PER_SEGMENT, 1, _MAX_SEGMENTS)
    )
    # Knots are quantiles of the minority class, where a change of slope can be estimated.
    minority_scores = scores[is_event if positive_count < negative_count else ~is_event]
    quantile_levels = np.arange(1, segment_count) / segment_count
    knots = (
        tuple(np.unique(np.quantile(minority_scores, quantile_levels)).tolist())
        if segment_count > 1
        else ()
    )
    design_matrix = np.column_stack([_build_segment_basis(scores, knots), np.ones(len(scores))])
    # Platt's smoothed targets keep a perfect separation of few rows from giving 0 or 1.
    targets = np.where(
        is_event, (positive_count + 1) / (positive_count + 2), 1 / (negative_count + 2)
    )
    slope_differences = np.diff(np.eye(design_matrix.shape[1])[:-1], axis=0)
    penalty = _SMOOTHNESS_PENALTY * slope_differences.T @ slope_differences

    def compute_loss_and_gradient(weights: FloatArray) -> tuple[float, FloatArray]:
        logits = design_matrix @ weights
        loss = np.logaddexp(0, logits).sum() - targets @ logits + weights @ penalty @ weights / 2
        return float(loss), design_matrix.T @ (expit(logits) - targets) + penalty @ weights

    slope_count = len(knots) + 1
    bounds = [(_MIN_SLOPE, None)] * slope_count + [(None, None)]
    solution = scipy.optimize.minimize(
        compute_loss_and_gradient,
        [1.0] * slope_count + [0.0],
        jac=True,
        method="L-BFGS-B",
        bounds=bounds,
    ).x
    return CalibrationCurve(knots, tuple(solution[:-1].tolist()), float(solution[-1]))
