"""Search for a rule over a few columns, such as `a > 5 and b = X`, that determines the target.

A rule is a small decision tree. Trees are implemented here because importing scikit-learn or
LightGBM takes longer than all of leakage detection.
"""

from collections.abc import Iterator, Sequence

import numpy as np

from scrm_core.arrays import BoolArray, FloatArray, IntArray
from scrm_core.questions.dependence import draw_balanced_sample, screen_subsets

_MAX_LEAVES = 8
_SAMPLE_ROWS_PER_CLASS = 400
_MAX_CANDIDATES = 8
_MAX_SUBSET_SIZE = 4
_MAX_SCREENING_ERROR_RATE = 0.08
_MIN_LEAF_ROWS = 5


class RuleSearch:
    """A search for rules that predict `is_event` from `values` (rows by columns, NaN if blank)."""

    def __init__(self, values: FloatArray, is_event: BoolArray) -> None:
        self._values, self._is_event = np.nan_to_num(values, nan=np.finfo(float).min), is_event
        self._sample_indices = draw_balanced_sample(is_event, _SAMPLE_ROWS_PER_CLASS)

    def propose_subsets(self) -> Iterator[tuple[int, ...]]:
        """Yield candidate column subsets, or none if all columns together predict poorly."""
        sample, is_event = self._values[self._sample_indices], self._is_event[self._sample_indices]
        error_count, gains = _grow_tree(sample, is_event)
        if error_count > _MAX_SCREENING_ERROR_RATE * 2 * min(is_event.sum(), (~is_event).sum()):
            return
        yield from screen_subsets(
            np.argsort(-gains)[:_MAX_CANDIDATES].tolist(),
            _MAX_SUBSET_SIZE,
            lambda subsets: np.array(
                [_grow_tree(sample[:, subset], is_event)[0] for subset in subsets]
            ),
        )

    def count_errors(self, column_indices: Sequence[int], row_mask: BoolArray) -> float:
        """Return how many rows in `row_mask` a tree over `column_indices` misclassifies."""
        return _grow_tree(self._values[row_mask][:, column_indices], self._is_event[row_mask])[0]


def _grow_tree(values: FloatArray, is_event: BoolArray) -> tuple[int, FloatArray]:
    """Grow a tree leaf-wise, by Gini impurity.

    Returns:
        The number of misclassified rows, and per column the sum of its best gain at every split.
    """
    column_gains = np.zeros(values.shape[1])
    leaves = [_find_split(values, is_event, np.argsort(values, axis=0).T)]
    while len(leaves) < _MAX_LEAVES:
        best_index = max(range(len(leaves)), key=lambda index: leaves[index][1].max())
        order, gains, left_indices = leaves[best_index]
        if gains.max() <= 0:
            break
        column_gains += gains
        is_left = np.zeros(len(is_event), dtype=bool)
        is_left[left_indices] = True
        leaves[best_index : best_index + 1] = [
            _find_split(values, is_event, order[side_mask[order]].reshape(len(order), -1))
            for side_mask in (is_left, ~is_left)
        ]
    leaf_targets = [is_event[order[0]] for order, _, _ in leaves]
    return sum(int(min(targets.sum(), (~targets).sum())) for targets in leaf_targets), column_gains


def _find_split(
    values: FloatArray, is_event: BoolArray, order: IntArray
) -> tuple[IntArray, FloatArray, IntArray]:
    """Evaluate a leaf whose row indices, sorted by each column, are `order` (columns by rows).

    Returns:
        `order`, each column's best gain, and the row indices to the left of the best split.
    """
    row_count, event_count = order.shape[1], int(is_event[order[0]].sum())
    if row_count < 2 * _MIN_LEAF_ROWS or event_count in (0, row_count):
        return order, np.zeros(len(order)), order[0]
    sorted_values = np.take_along_axis(values.T, order, axis=1)
    left_sizes = np.arange(1, row_count)
    excess_events = (
        np.cumsum(is_event[order], axis=1)[:, :-1] - left_sizes * event_count / row_count
    )
    right_sizes = left_sizes[::-1]
    scale = (np.minimum(left_sizes, right_sizes) >= _MIN_LEAF_ROWS) / (left_sizes * right_sizes)
    gains = excess_events**2 * (row_count * scale) * (sorted_values[:, 1:] > sorted_values[:, :-1])
    column_index, split_index = divmod(int(gains.argmax()), row_count - 1)
    return order, gains.max(axis=1), order[column_index, : split_index + 1]
