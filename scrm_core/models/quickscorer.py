"""Tree ensemble scoring by table lookup, after QuickScorer (Lucchese and others, 2015).

A tree's leaves are the bits of a mask, from left to right. Each condition that a row fails clears
the leaves of its left subtree, and the row's leaf is the first bit that remains set. The masks of
one feature value for all trees form one table row, so scoring is one AND per feature, with no
branches.
"""

import os
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from scrm_core.arrays import FloatArray, IntArray

MAX_LEAVES = 32
_CELLS_IN_CACHE = 120_000
_ROWS_PER_THREAD = 2000


class SplitCondition(NamedTuple):
    """The condition of one node. A row that satisfies it goes to the left child.

    Attributes:
        feature: The index of the tested feature.
        left_values: An inclusive upper threshold, or an array of category codes.
        missing_goes_left: Whether NaN satisfies the condition.
    """

    feature: int
    left_values: Any
    missing_goes_left: bool


class Tree(NamedTuple):
    """A binary tree. A negative child index refers to the leaf `~child`.

    Attributes:
        conditions: One per internal node.
        left: The left child of each internal node.
        right: The right child of each internal node.
        leaf_values: The score of each leaf.
    """

    conditions: list[SplitCondition]
    left: list[int]
    right: list[int]
    leaf_values: list[float]


_TreeNode = tuple[SplitCondition, int, int]
"""A condition, the index of its tree, and the bit mask of its left subtree's leaves."""


@dataclass(frozen=True, eq=False)
class _MaskTable:
    """The leaf masks of one feature.

    Attributes:
        feature: The feature's index.
        edges: Values between two edges satisfy the same conditions. The last edge is infinite.
        leaf_masks: Shape (bins, trees). The bin after the last edge is for missing values.
    """

    feature: int
    edges: FloatArray
    leaf_masks: NDArray[np.uint32]

    def find_bins(self, features: FloatArray) -> IntArray:
        """Return each row's index into `leaf_masks`."""
        return np.searchsorted(self.edges, features[:, self.feature])


class QuickScorer:
    """Scores `trees` of at most `MAX_LEAVES` leaves. Tree i adds to output i % `output_count`."""

    def __init__(self, trees: list[Tree], output_count: int) -> None:
        self._output_count = output_count
        self._leaf_values = np.zeros((len(trees), MAX_LEAVES))
        nodes_by_feature: dict[int, list[_TreeNode]] = defaultdict(list)

        def visit_node(tree_index: int, node: int, first_leaf: int) -> int:
            tree = trees[tree_index]
            if node < 0:
                self._leaf_values[tree_index, first_leaf] = tree.leaf_values[~node]
                return first_leaf + 1
            first_right_leaf = visit_node(tree_index, tree.left[node], first_leaf)
            nodes_by_feature[tree.conditions[node].feature].append(
                (tree.conditions[node], tree_index, 2**first_right_leaf - 2**first_leaf)
            )
            return visit_node(tree_index, tree.right[node], first_right_leaf)

        for tree_index, tree in enumerate(trees):
            visit_node(tree_index, 0 if tree.conditions else ~0, 0)
        self._mask_tables = [
            _build_mask_table(feature, nodes, len(trees))
            for feature, nodes in nodes_by_feature.items()
        ]

    def compute_scores(self, features: FloatArray) -> FloatArray:
        """Return the summed leaf values, shape (rows, outputs)."""
        thread_count = min(os.cpu_count() or 1, 1 + len(features) // _ROWS_PER_THREAD)
        with ThreadPoolExecutor(thread_count) as pool:
            return np.concatenate(
                list(pool.map(self._score_chunk, np.array_split(features, thread_count)))
            )

    def _score_chunk(self, features: FloatArray) -> FloatArray:
        tree_count, scores = len(self._leaf_values), np.empty((len(features), self._output_count))
        feature_bins = [table.find_bins(features) for table in self._mask_tables]
        leaf_offsets = np.arange(tree_count) * MAX_LEAVES - 1
        block_size = 1 + _CELLS_IN_CACHE // tree_count
        for start in range(0, len(features), block_size):
            block = slice(start, start + block_size)
            leaf_masks = np.full((len(scores[block]), tree_count), 2**32 - 1, np.uint32)
            for table, bins in zip(self._mask_tables, feature_bins, strict=True):
                leaf_masks &= table.leaf_masks.take(bins[block], axis=0)
            leaf_values = self._leaf_values.take(
                np.bitwise_count(leaf_masks ^ (leaf_masks - 1)) + leaf_offsets
            )
            for output in range(self._output_count):
                scores[block, output] = leaf_values[:, output :: self._output_count].sum(axis=1)
        return scores


def _build_mask_table(feature: int, nodes: list[_TreeNode], tree_count: int) -> _MaskTable:
    conditions, tree_indices, left_leaf_masks = zip(*nodes, strict=True)
    if isinstance(conditions[0].left_values, float):
        thresholds = np.array([condition.left_values for condition in conditions])
        edges = np.r_[np.unique(thresholds), np.inf]
        goes_left = np.c_[
            edges <= thresholds[:, None], [condition.missing_goes_left for condition in conditions]
        ]
    else:
        edges = np.r_[
            np.arange(max(condition.left_values.max() for condition in conditions) + 1), np.inf
        ]
        goes_left = np.zeros((len(conditions), len(edges) + 1), dtype=bool)
        for row, condition in zip(goes_left, conditions, strict=True):
            row[condition.left_values] = True
    leaf_masks = np.full((tree_count, len(edges) + 1), 2**32 - 1, np.uint32)
    np.bitwise_and.at(
        leaf_masks,
        list(tree_indices),
        ~(np.array(left_leaf_masks, np.uint32)[:, None] * ~goes_left),
    )
    return _MaskTable(feature, edges, np.ascontiguousarray(leaf_masks.T))
