"""Dependence between columns and the target, estimated on a sample that preserves rare classes.

The metric is Theil's U, the fraction of the target's entropy that a column removes. Unlike
accuracy, it is comparable between rare and common classes.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations

import numpy as np

from scrm_core.arrays import BoolArray, FloatArray, IntArray
from scrm_core.questions.split import Split

_SAMPLE_ROW_COUNT = 6_000
_COMPARISON_COUNT = 200
"""The number of (event, non-event) row pairs on which column pairs are screened."""
_MAX_PAIRS = 12
MAX_REFERENCE_COLUMNS = 300
_SUBSETS_PER_SIZE = 3
_MIN_SUBSET_GAIN = 1.3
_ERROR_PRIOR = 3
_EPSILON = 1e-12


@dataclass(frozen=True, eq=False)
class WeightedSample:
    """A class-balanced sample of development rows, in random order.

    Attributes:
        row_indices: The table row index of each sampled row.
        labels: The class index of each sampled row.
        weights: The number of development rows that each sampled row represents.
    """

    row_indices: IntArray
    labels: IntArray
    weights: FloatArray

    @classmethod
    def from_split(cls, labels: IntArray, split: Split) -> WeightedSample:
        """Sample `split.development` with a fixed seed, and at most one row per group and class."""
        rng = np.random.default_rng(0)
        development_labels = labels[split.development]
        class_counts = np.bincount(development_labels)
        class_samples = []
        for class_index, class_count in enumerate(class_counts):
            sample_size = min(int(class_count), max(_SAMPLE_ROW_COUNT // len(class_counts), 500))
            row_indices = rng.choice(
                split.development[development_labels == class_index], sample_size, replace=False
            )
            class_samples.append(
                row_indices[np.unique(split.clusters[row_indices], return_index=True)[1]]
            )
        row_indices = rng.permutation(np.concatenate(class_samples))
        class_weights = class_counts / [len(class_sample) for class_sample in class_samples]
        return cls(row_indices, labels[row_indices], class_weights[labels[row_indices]])

    @cached_property
    def event_masks(self) -> list[BoolArray]:
        """The one-vs-rest mask of each class."""
        return [self.labels == class_index for class_index in range(self.labels.max() + 1)]

    def compute_categorical_theils_u(
        self, value_codes: IntArray, is_event: BoolArray | None = None
    ) -> float:
        """Return Theil's U of a categorical column, by leave-one-out so that IDs score about 0.

        Args:
            value_codes: One code per sampled row; -1 if blank.
            is_event: A binary target to use instead of `labels`.
        """
        labels = self.labels if is_event is None else is_event.astype(int)
        value_codes = np.where(
            np.bincount(value_codes + 1)[value_codes + 1] < 3, 0, value_codes + 2
        )
        prior = (np.bincount(labels, self.weights) / self.weights.sum())[labels]
        joint_keys = value_codes * (labels.max() + 1) + labels
        joint_weights = np.bincount(joint_keys, self.weights)[joint_keys] - self.weights
        value_weights = np.bincount(value_codes, self.weights)[value_codes] - self.weights
        prior_weight = self.weights.min() / 2
        likelihood = (joint_weights + prior_weight * prior) / (value_weights + prior_weight)
        return float(1 - (self.weights @ np.log(likelihood)) / (self.weights @ np.log(prior)))

    def compute_threshold_theils_u(self, values: FloatArray, is_event: BoolArray) -> float:
        """Return Theil's U of `is_event` for the best threshold on `values`, ignoring NaN rows."""
        order = np.argsort(values)[: np.count_nonzero(~np.isnan(values))]
        values, is_event, weights = values[order], is_event[order], self.weights[order]
        boundaries = np.flatnonzero(values[1:] > values[:-1])
        if not len(boundaries) or min(is_event.sum(), (~is_event).sum()) < 5:
            return 0.0
        event_totals, row_totals = np.cumsum(weights * is_event), np.cumsum(weights)
        left_totals, right_totals = (
            (event_totals[boundaries], row_totals[boundaries]),
            (event_totals[-1] - event_totals[boundaries], row_totals[-1] - row_totals[boundaries]),
        )
        total_entropy = _compute_total_entropy(event_totals[-1:], row_totals[-1:])[0]
        # Penalize the threshold search: on few rows, the best of many thresholds overfits.
        penalty = np.log(len(boundaries)) / 2 * self.weights.min()
        entropies = _compute_total_entropy(*left_totals) + _compute_total_entropy(*right_totals)
        return float(1 - (entropies.min() + penalty) / total_entropy)

    def compute_exclusive_recall(self, is_flagged: BoolArray, is_event: BoolArray) -> float:
        """Return the fraction of events in `is_flagged` if almost no other row is in it, else 0."""
        recall, false_positive_rate = is_flagged[is_event].mean(), is_flagged[~is_event].mean()
        expected_count = recall * (~is_event).sum()
        precision = self.weights[is_flagged & is_event].sum() / max(
            float(self.weights[is_flagged].sum()), _EPSILON
        )
        has_support = min(expected_count, is_flagged[is_event].sum()) >= 10
        is_exclusive = false_positive_rate <= 0.02 * recall and precision >= 0.9
        return float(recall) if has_support and is_exclusive else 0.0


def draw_balanced_sample(is_event: BoolArray, rows_per_class: int) -> IntArray:
    """Return the indices of the first `rows_per_class` events and non-events of shuffled rows."""
    return np.concatenate([np.flatnonzero(mask)[:rows_per_class] for mask in (is_event, ~is_event)])


def screen_subsets(
    column_indices: Sequence[int],
    max_size: int,
    count_errors: Callable[[IntArray], FloatArray | IntArray],
) -> Iterator[tuple[int, ...]]:
    """Yield, by ascending size, the column subsets that most outperform their best subset.

    Args:
        column_indices: The candidate columns.
        max_size: The maximum number of columns in a subset.
        count_errors: Takes subsets of one size, one per row, and returns each one's error count.
    """
    previous_errors: dict[tuple[int, ...], float] = {}
    for size in range(1, min(max_size, len(column_indices)) + 1):
        subsets = list(combinations(sorted(column_indices), size))
        errors = dict(zip(subsets, count_errors(np.array(subsets)).tolist(), strict=True))
        if previous_errors:
            gains = {
                subset: min(map(previous_errors.__getitem__, combinations(subset, size - 1)))
                / (errors[subset] + _ERROR_PRIOR)
                for subset in subsets
            }
            best_subsets = sorted(subsets, key=gains.__getitem__, reverse=True)[:_SUBSETS_PER_SIZE]
            yield from (subset for subset in best_subsets if gains[subset] >= _MIN_SUBSET_GAIN)
        previous_errors = errors


def _compute_total_entropy(event_totals: FloatArray, row_totals: FloatArray) -> FloatArray:
    event_rate = np.clip(event_totals / row_totals, _EPSILON, 1 - _EPSILON)
    return np.asarray(
        -row_totals * (event_rate * np.log(event_rate) + (1 - event_rate) * np.log1p(-event_rate))
    )


def screen_pairs(values: FloatArray, is_event: BoolArray) -> list[tuple[int, int]]:
    """Return the column index pairs whose difference ranks events best, and better than each alone.

    An event outranks a non-event on a - b if its margin on a exceeds its margin on b. One
    subtraction per column therefore screens every pair, whatever its threshold. To keep the time
    linear, one column of each pair is among the first `MAX_REFERENCE_COLUMNS`.
    """
    event_values, non_event_values = (
        values[is_event][:_COMPARISON_COUNT],
        values[~is_event][:_COMPARISON_COUNT],
    )
    pair_indices = np.arange(_COMPARISON_COUNT)
    margins = (
        event_values[pair_indices % len(event_values)]
        - non_event_values[pair_indices % len(non_event_values)]
    ).T.astype(np.float32)
    is_observed = (~np.isnan(margins)).astype(np.float32)
    references = slice(MAX_REFERENCE_COLUMNS)
    concordance = np.array(
        [
            (margin > margins).sum(axis=1) - (margin < margins).sum(axis=1)
            for margin in margins[references]
        ]
    )
    pair_scores = np.abs(concordance) / np.maximum(is_observed[references] @ is_observed.T, 20)
    single_scores = np.abs(np.nansum(np.sign(margins), axis=1)) / np.maximum(
        is_observed.sum(axis=1), 20
    )
    gain = np.triu(
        (pair_scores - np.maximum.outer(single_scores[references], single_scores))
        * (pair_scores > 0.7),
        1,
    )
    best_indices = np.argsort(-gain, axis=None)[:_MAX_PAIRS]
    return [
        divmod(int(flat_index), len(margins))
        for flat_index in best_indices
        if gain.flat[flat_index] > 0
    ]
