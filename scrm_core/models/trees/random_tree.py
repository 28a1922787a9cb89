"""Weka's RandomTree."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from scrm_core.arrays import FloatArray, IntArray
from scrm_core.models.trees.base import LEAF, MIN_GAIN, ArrayTree, find_best_splits, find_leaves


@dataclass(eq=False, repr=False)
class RandomTree(ArrayTree):
    """An unpruned tree of unlimited depth that splits on random subsets of the features.

    Each node takes the highest information gain among ⌊log₂ p⌋ + 1 of the p features. If none has a
    gain, it tries further features until one does.

    Attributes:
        leaf_rows: The minimum number of rows in a leaf, reduced for a small table.
        random_state: Seeds the feature subsets.
    """

    leaf_rows: int = 1
    random_state: int = 0

    def fit(self, features: FloatArray, labels: IntArray) -> Self:
        """Grow the tree breadth-first."""
        classes, labels = np.unique(labels, return_inverse=True)
        rng = np.random.default_rng(self.random_state)
        # A small table must still be able to split.
        min_leaf_rows = min(self.leaf_rows, max(1, len(labels) // 10))
        node_queue, nodes, class_fractions = [np.arange(len(labels))], [], []
        for row_indices in node_queue:  # Splits append to it.
            counts = np.bincount(labels[row_indices], minlength=len(classes))
            class_fractions.append(counts / len(row_indices))
            is_splittable = counts.max() < len(row_indices) >= 2 * min_leaf_rows
            feature, threshold = (
                _find_random_split(features, labels, row_indices, min_leaf_rows, rng)
                if is_splittable
                else (LEAF, 0)
            )
            nodes.append((feature, threshold, len(node_queue)))
            if feature != LEAF:
                goes_right = features[row_indices, feature] > np.float64(threshold)
                node_queue += [row_indices[~goes_right], row_indices[goes_right]]
        columns = map(np.array, zip(*nodes, strict=True))
        self.nodes_ = dict(zip(("feature", "threshold", "left"), columns, strict=True))
        self.nodes_ |= {"shares": np.array(class_fractions), "classes": classes}
        return self

    def predict_proba(self, features: FloatArray) -> FloatArray:
        """Return the class proportions of each row's leaf."""
        splits = (self.nodes_[name] for name in ("feature", "threshold", "left"))
        return np.asarray(self.nodes_["shares"][find_leaves(features, *splits)])


def _find_random_split(
    features: FloatArray,
    labels: IntArray,
    row_indices: IntArray,
    min_leaf_rows: int,
    rng: np.random.Generator,
) -> tuple[int, float]:
    order = rng.permutation(features.shape[1])
    for batch_index, candidates in enumerate(np.split(order, [len(order).bit_length()])):
        if not len(candidates):
            break
        splits = find_best_splits(
            features[np.ix_(row_indices, candidates)],
            labels[row_indices],
            int(labels[row_indices].max()) + 1,
            min_leaf_rows,
        )
        # Beyond the first batch, the first feature with any gain is taken.
        best_index = (splits.gain > MIN_GAIN).argmax() if batch_index else splits.gain.argmax()
        if splits.gain[best_index] > MIN_GAIN:
            return int(candidates[best_index]), float(splits.threshold[best_index])
    return LEAF, 0.0
