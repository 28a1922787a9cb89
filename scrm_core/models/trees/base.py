"""Array-based tree storage and entropy-based split search, shared by the tree estimators."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import safetensors.numpy
from numpy.typing import NDArray
from scipy.special import xlogy
from sklearn.base import BaseEstimator, ClassifierMixin

from scrm_core.arrays import FloatArray, IntArray

LEAF = -1
MIN_GAIN = 1e-9


class ArrayTree(ClassifierMixin, BaseEstimator):
    """The base class of trees stored as arrays. Subclasses implement `fit` and `predict_proba`.

    Attributes:
        nodes_: The whole fitted state, set by `fit`. The keys are stored.
    """

    nodes_: dict[str, NDArray[Any]]

    @property
    def classes_(self) -> IntArray:
        """The sorted class labels seen in `fit`."""
        return self.nodes_["classes"]

    def predict_proba(self, features: FloatArray) -> FloatArray:
        """Return uncalibrated probabilities, shape (rows, classes)."""
        raise NotImplementedError

    def predict(self, features: FloatArray) -> IntArray:
        """Return the most probable class of each row."""
        return np.asarray(self.classes_[self.predict_proba(features).argmax(axis=1)])

    def to_bytes(self) -> bytes:
        """Serialize `nodes_` as safetensors."""
        return safetensors.numpy.save(
            {name: np.ascontiguousarray(array) for name, array in self.nodes_.items()}
        )

    def from_bytes(self, data: bytes) -> Self:
        """Load the output of `to_bytes` into this tree, and return it."""
        self.nodes_ = safetensors.numpy.load(data)
        return self


@dataclass(frozen=True, eq=False)
class BestSplits:
    """The best binary split of each feature.

    Attributes:
        gain: The information gain in nats per row; 0 if the feature has no valid split.
        threshold: Rows with a greater value go right.
        left_row_counts: The number of rows that go left.
    """

    gain: FloatArray
    threshold: FloatArray
    left_row_counts: IntArray


def compute_weighted_entropy(counts: FloatArray | IntArray) -> FloatArray:
    """Return the entropy in nats times the row count, for class `counts` along the last axis."""
    total = counts.sum(axis=-1)
    return np.asarray(xlogy(total, total) - xlogy(counts, counts).sum(axis=-1))


def find_best_splits(
    features: FloatArray, labels: IntArray, class_count: int, min_leaf_rows: int
) -> BestSplits:
    """Return each feature's split with the highest information gain.

    Args:
        features: Shape (rows, features), without NaN.
        labels: Class indices below `class_count`.
        class_count: The minimum length of the class histogram.
        min_leaf_rows: The minimum number of rows on each side.
    """
    row_count, order = len(labels), features.argsort(axis=0)
    sorted_values, sorted_labels = np.take_along_axis(features, order, axis=0), labels[order[:-1]]
    n_log_n, left_sizes = xlogy(*[np.arange(row_count + 1)] * 2), np.arange(1, row_count)[:, None]
    class_counts = np.bincount(labels, minlength=class_count)
    child_entropy = (
        n_log_n[left_sizes] + n_log_n[row_count - left_sizes] + np.zeros(sorted_labels.shape)
    )
    for class_index in np.flatnonzero(class_counts):
        left_counts = (sorted_labels == class_index).cumsum(axis=0)
        child_entropy -= n_log_n[left_counts] + n_log_n[class_counts[class_index] - left_counts]
    is_valid = (
        (sorted_values[1:] > sorted_values[:-1])
        & (left_sizes >= min_leaf_rows)
        & (row_count - left_sizes >= min_leaf_rows)
    )
    gains = np.where(
        is_valid, (compute_weighted_entropy(class_counts) - child_entropy) / row_count, 0
    )
    best_indices, columns = gains.argmax(axis=0), np.arange(features.shape[1])
    # A double-precision midpoint lies strictly between any two distinct single-precision values.
    threshold = (
        sorted_values[best_indices, columns].astype(float)
        + sorted_values[best_indices + 1, columns]
    ) / 2
    return BestSplits(gains[best_indices, columns], threshold, best_indices + 1)


def find_leaves(
    features: FloatArray, feature: IntArray, threshold: FloatArray, left: IntArray
) -> IntArray:
    """Return the leaf index of each row of `features` in a binary tree.

    Args:
        features: Shape (rows, features).
        feature: The split feature of each node, or `LEAF`.
        threshold: The split threshold of each node. Rows with a greater value go right.
        left: The left child of each node. The right child has the next index.
    """
    node_indices = np.zeros(len(features), dtype=int)
    active_rows = np.flatnonzero(feature[node_indices] != LEAF)
    while len(active_rows):
        current_nodes = node_indices[active_rows]
        node_indices[active_rows] = left[current_nodes] + (
            features[active_rows, feature[current_nodes]] > threshold[current_nodes]
        )
        active_rows = active_rows[feature[node_indices[active_rows]] != LEAF]
    return node_indices
