"""Quinlan's ID3 decision tree."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from scrm_core.arrays import FloatArray, IntArray
from scrm_core.models.trees.base import LEAF, MIN_GAIN, ArrayTree, compute_weighted_entropy

_BRANCH_KEY_STRIDE = 256  # exceeds the number of bins of any feature


@dataclass(eq=False, repr=False)
class ID3(ArrayTree):
    """An unpruned tree with one branch per value of the feature with the highest information gain.

    Each feature is used at most once on a path. A value that a node did not see in training gets
    that node's class proportions. Numeric features are binned by quantile, and missing values have
    their own bin.

    Attributes:
        bins: The maximum number of bins of a numeric feature.
        labels: The maximum number of bins of a categorical feature. Higher codes share the last.
        split_rows: The minimum number of rows to split a node, reduced for a small table.
        categorical: The indices of the categorical features.
    """

    bins: int = 10
    labels: int = 250
    split_rows: int = 2
    categorical: tuple[int, ...] = ()

    def fit(self, features: FloatArray, labels: IntArray) -> Self:
        """Compute the bin edges and grow the tree breadth-first."""
        classes, labels = np.unique(labels, return_inverse=True)
        edges = np.full((features.shape[1], max(self.bins, self.labels)), np.inf)
        for index, column in enumerate(features.T):
            feature_edges = self._compute_bin_edges(
                column[~np.isnan(column)], index in self.categorical
            )
            edges[index, : len(feature_edges)] = feature_edges
        self.nodes_ = {"classes": classes, "edges": edges}
        bin_indices = self._assign_bins(features)
        min_split_rows = min(self.split_rows, max(2, len(labels) // 5))

        node_queue = [(np.arange(len(labels)), np.arange(features.shape[1]))]
        split_features, class_fractions, branch_keys = [], [], []
        for node, (row_indices, unused_features) in enumerate(node_queue):  # Splits append to it.
            counts = np.bincount(labels[row_indices], minlength=len(classes))
            class_fractions.append(counts / len(row_indices))
            split_features.append(LEAF)
            if (
                counts.max() == len(row_indices)
                or len(row_indices) < min_split_rows
                or not len(unused_features)
            ):
                continue
            gains = compute_information_gains(
                bin_indices[np.ix_(row_indices, unused_features)], labels[row_indices]
            )
            if gains.max() > MIN_GAIN:
                split_features[node] = best_feature = int(unused_features[gains.argmax()])
                for value in np.unique(column := bin_indices[row_indices, best_feature]):
                    branch_keys.append(node * _BRANCH_KEY_STRIDE + value)
                    node_queue.append(
                        (
                            row_indices[column == value],
                            unused_features[unused_features != best_feature],
                        )
                    )
        # `branch_keys` is ascending, and branch n leads to node n + 1.
        self.nodes_ |= {"feature": np.array(split_features), "shares": np.array(class_fractions)}
        self.nodes_["branches"] = np.array([*branch_keys, np.iinfo(np.int64).max])
        return self

    def predict_proba(self, features: FloatArray) -> FloatArray:
        """Return the class proportions of the deepest node that each row reaches."""
        bin_indices = self._assign_bins(features)
        feature = self.nodes_["feature"]
        branch_keys = self.nodes_["branches"]
        node_indices = np.zeros(len(bin_indices), dtype=int)
        active_rows = np.flatnonzero(feature[node_indices] != LEAF)
        while len(active_rows):
            row_keys = (
                node_indices[active_rows] * _BRANCH_KEY_STRIDE
                + bin_indices[active_rows, feature[node_indices[active_rows]]]
            )
            branch_indices = np.searchsorted(branch_keys, row_keys)
            has_branch = branch_keys[branch_indices] == row_keys
            active_rows = active_rows[has_branch]
            node_indices[active_rows] = branch_indices[has_branch] + 1
            active_rows = active_rows[feature[node_indices[active_rows]] != LEAF]
        return np.asarray(self.nodes_["shares"][node_indices])

    def _compute_bin_edges(self, observed_values: FloatArray, is_categorical: bool) -> FloatArray:
        if is_categorical:
            return np.arange(self.labels - 1.0)
        unique_values = np.unique(observed_values)
        if len(unique_values) <= self.bins:
            return unique_values[:-1]
        return np.unique(
            np.quantile(observed_values, np.arange(1, self.bins) / self.bins, method="lower")
        )

    def _assign_bins(self, features: FloatArray) -> IntArray:
        """Return the bin index of each value. Bin 0 is for missing values."""
        bin_columns = [
            np.searchsorted(*pair) for pair in zip(self.nodes_["edges"], features.T, strict=True)
        ]
        return np.where(np.isnan(features), 0, 1 + np.column_stack(bin_columns))


def compute_information_gains(bin_indices: IntArray, labels: IntArray) -> FloatArray:
    """Return the information gain of each column of `bin_indices`, in nats per row."""
    column_count = bin_indices.shape[1]
    bin_count = int(bin_indices.max()) + 1
    class_count = int(labels.max()) + 1
    cell_indices = np.arange(column_count) * bin_count + bin_indices
    flat_indices = cell_indices * class_count + labels[:, None]
    counts = np.bincount(flat_indices.ravel(), minlength=column_count * bin_count * class_count)
    child_entropy = compute_weighted_entropy(
        counts.reshape(column_count, bin_count, class_count)
    ).sum(axis=1)
    return np.asarray((compute_weighted_entropy(np.bincount(labels)) - child_entropy) / len(labels))
