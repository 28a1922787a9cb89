"""Search for a formula over a few columns whose sign determines the target.

A formula is linear in the columns (a sum or difference), in their logarithms (a product or ratio),
or in the columns with one product or ratio among them. Logistic regressions are fitted to many
column subsets at once on a small sample, and the best are refitted on every row.
"""

from collections.abc import Iterator, Sequence
from functools import partial
from itertools import permutations

import numpy as np

from scrm_core.arrays import BoolArray, FloatArray, IntArray
from scrm_core.questions.dependence import draw_balanced_sample, screen_subsets

_SAMPLE_ROWS_PER_CLASS = 150
_MAX_CANDIDATES = 11
_MAX_REGRESSORS = 80
_MAX_SUBSET_SIZE = 5
_MAX_SCREENING_ERROR_RATE = 0.1
_RIDGE_PENALTY = 1e-3
_MAX_MARGIN = 30
_UNWEIGHTED_STEP_COUNT = 6
_LABEL_NOISE = 0.05


class FormulaSearch:
    """A search for formulas of `values` (rows by columns, NaN if blank) that give `is_event`."""

    def __init__(self, values: FloatArray, is_event: BoolArray) -> None:
        self._values, self._is_event = values, is_event
        self._log_values = np.log(np.where(values > 0, values, np.nan))
        self._sample_indices = draw_balanced_sample(is_event, _SAMPLE_ROWS_PER_CLASS)

    def propose_subsets(self) -> Iterator[tuple[int, ...]]:
        """Yield candidate column subsets, or none if all columns together predict poorly."""
        is_event = self._is_event[self._sample_indices]
        for values in (self._values, self._log_values):
            candidates = _select_candidates(values, self._is_event)
            sample = _standardize(values[self._sample_indices])
            imputed_sample = np.nan_to_num(sample[:, candidates])
            if _fit_logistic(imputed_sample[None], is_event, 8)[1][
                0
            ] <= _MAX_SCREENING_ERROR_RATE * len(is_event):
                count_errors = partial(_count_subset_errors, sample, is_event)
                yield from screen_subsets(candidates.tolist(), _MAX_SUBSET_SIZE, count_errors)

    def count_errors(self, column_indices: Sequence[int], row_mask: BoolArray) -> float:
        """Return how many rows in `row_mask` the best formula over `column_indices` gets wrong."""
        values, is_event = self._values[row_mask][:, column_indices], self._is_event[row_mask]
        designs = _standardize(np.array([values, self._log_values[row_mask][:, column_indices]]))
        error_count = _fit_logistic(designs, is_event, 12)[1].min()
        if error_count > 0 and len(column_indices) in (3, 4):
            sample_indices = draw_balanced_sample(is_event, _SAMPLE_ROWS_PER_CLASS)
            designs = _standardize(_build_mixed_designs(values[sample_indices]))
            best_index = _fit_logistic(designs, is_event[sample_indices], 8)[1].argmin()
            design = _standardize(_build_mixed_designs(values)[[best_index]])
            error_count = min(error_count, _fit_logistic(design, is_event, 12)[1][0])
        return float(error_count)

    def find_limit_column(self, column_indices: Sequence[int], row_mask: BoolArray) -> int | None:
        """Return the index of the column that bounds the others, as `c` in `a + b > c`, or None."""
        design = _standardize(self._values[row_mask][:, column_indices])
        weights = _fit_logistic(design[None], self._is_event[row_mask], 8)[0][0, :-1]
        negative_indices = np.flatnonzero(weights < 0)
        return (
            column_indices[negative_indices[0]]
            if len(negative_indices) == 1 and len(column_indices) > 1
            else None
        )


def _count_subset_errors(values: FloatArray, is_event: BoolArray, subsets: IntArray) -> FloatArray:
    return _fit_logistic(values.T[subsets].mT, is_event, 6)[1]


def _build_mixed_designs(values: FloatArray) -> FloatArray:
    """Replace each column pair by its product or ratios; the shape is (formulas, rows, terms)."""
    inverses = np.divide(1, values, out=np.full_like(values, np.nan), where=values != 0)
    return np.array(
        [
            np.c_[values[:, a] * factors[:, b], np.delete(values, [a, b], axis=1)]
            for a, b in permutations(range(values.shape[1]), 2)
            for factors in ((values, inverses) if a < b else (inverses,))
        ]
    )


def _select_candidates(values: FloatArray, is_event: BoolArray) -> IntArray:
    """Return the columns with the largest ridge t-statistics, after screening by correlation."""
    design, target = np.nan_to_num(_standardize(values)), is_event - is_event.mean()
    marginal_scores = np.abs(design.T @ target)
    column_indices = np.argsort(-marginal_scores)[: min(_MAX_REGRESSORS, len(is_event) // 4)]
    design = design[:, column_indices]
    inverse_gram = np.linalg.inv(design.T @ design + np.eye(len(column_indices)))
    t_values = np.abs(inverse_gram @ design.T @ target) / np.sqrt(np.diag(inverse_gram))
    return column_indices[np.argsort(-t_values)[:_MAX_CANDIDATES]]


def _standardize(values: FloatArray) -> FloatArray:
    """Give each column (last axis) mean 0 and variance 1 over its rows, ignoring NaN."""
    is_filled = ~np.isnan(values)
    row_count = np.maximum(is_filled.sum(axis=-2, keepdims=True), 1)
    deviations = values - np.nansum(values, axis=-2, keepdims=True) / row_count
    std = np.sqrt(np.nansum(deviations**2, axis=-2, keepdims=True) / row_count)
    return np.asarray(deviations / np.where(std > 0, std, 1))


def _fit_logistic(
    designs: FloatArray, is_event: BoolArray, step_count: int
) -> tuple[FloatArray, FloatArray]:
    """Fit one logistic regression per design by Newton's method.

    A few mislabeled rows far from the boundary would bias the fit. After `_UNWEIGHTED_STEP_COUNT`
    steps, each row is therefore weighted by the posterior probability that its label is correct.

    Args:
        designs: Shaped (formulas, rows, terms). A formula ignores its rows that hold NaN.
        is_event: The binary target of each row.
        step_count: The number of Newton steps.

    Returns:
        The weights, intercept last, and the error counts extrapolated to all rows. The count is all
        rows for a formula that ignores over half the rows of either class.
    """
    is_used = ~np.isnan(designs).any(axis=2)
    signs = np.where(is_event, 1.0, -1.0)
    ones = np.ones((*designs.shape[:2], 1))
    signed_designs = (
        np.concatenate([np.nan_to_num(designs), ones], axis=2) * (is_used * signs)[..., None]
    )
    weights = np.zeros((len(designs), signed_designs.shape[2], 1))
    margins, error_counts = np.zeros_like(ones), np.full(len(designs), np.inf)
    for step in range(step_count):
        error_probability = 1 / (1 + np.exp(np.clip(margins, -_MAX_MARGIN, _MAX_MARGIN)))
        label_probability = 1 - error_probability
        residual = (
            error_probability
            if step < _UNWEIGHTED_STEP_COUNT
            else error_probability * label_probability / (label_probability + _LABEL_NOISE)
        )
        hessian = (
            signed_designs * (residual * label_probability)
        ).mT @ signed_designs + _RIDGE_PENALTY * np.eye(signed_designs.shape[2])
        weights += np.linalg.solve(hessian, signed_designs.mT @ residual - _RIDGE_PENALTY * weights)
        margins = signed_designs @ weights
        error_counts = np.minimum(error_counts, ((margins[..., 0] <= 0) & is_used).sum(axis=1))
    coverage = np.minimum(is_used[:, is_event].mean(axis=1), is_used[:, ~is_event].mean(axis=1))
    return weights[..., 0], np.where(
        coverage < 0.5, len(is_event), error_counts / np.maximum(coverage, 0.5)
    )
