"""The logistic model tree of Landwehr, Hall and Frank (2005)."""

from collections import deque
from dataclasses import dataclass
from itertools import islice
from typing import Self

import numpy as np

from scrm_core.arrays import BoolArray, FloatArray, IntArray
from scrm_core.models.callbacks import StepCallback, ignore_step
from scrm_core.models.trees.base import (
    LEAF,
    MIN_GAIN,
    ArrayTree,
    compute_weighted_entropy,
    find_best_splits,
    find_leaves,
)
from scrm_core.models.trees.logitboost import (
    compute_linear_scores,
    compute_log_loss,
    compute_softmax,
    iterate_logitboost,
)

_FOLD_COUNT = 5
_EARLY_STOPPING_ROUNDS = 50
_MIN_SPLIT_ROWS = 15
_MIN_BOOSTING_ROWS = 5
_LEAF_PENALTIES = np.r_[np.geomspace(1e-5, 0.3, 24), 1e9]
"""Cost-complexity penalties per leaf, in log loss per row. The last prunes to the root."""


@dataclass(eq=False)
class _Node:
    coefficients: FloatArray
    loss: float
    holdout_loss: float
    feature: int = LEAF
    threshold: float = 0.0
    children: tuple[_Node, ...] = ()


@dataclass(eq=False, repr=False)
class LogisticModelTree(ArrayTree):
    """A tree in which each node continues boosting its parent's LogitBoost model.

    Five-fold cross-validation selects the number of rounds once. Nodes with at least 15 rows split
    by gain ratio, and the tree is pruned by cross-validated cost-complexity.

    Departure: validation and pruning use log loss. Weka uses the error count, which is insensitive
    to a rare class.

    Attributes:
        depth: The maximum depth.
        rounds: The maximum number of boosting rounds per node.
        random_state: Seeds the assignment of rows to folds.
    """

    depth: int = 64
    rounds: int = 500
    random_state: int = 0

    def fit(
        self, features: FloatArray, labels: IntArray, on_step: StepCallback = ignore_step
    ) -> Self:
        """Select the round count and the leaf penalty, then grow and prune the final tree."""
        classes, labels = np.unique(labels, return_inverse=True)
        permutation = np.random.default_rng(self.random_state).permutation(len(labels))
        row_folds = (
            np.argsort(permutation[np.argsort(labels[permutation], kind="stable")]) % _FOLD_COUNT
        )
        zero_model = np.zeros((len(classes), features.shape[1] + 1))
        self.round_count_ = self._select_round_count(zero_model, features, labels, row_folds)

        holdout_losses = np.zeros(len(_LEAF_PENALTIES))
        for fold in range(_FOLD_COUNT):
            on_step((fold + 1) / (_FOLD_COUNT + 2), None)
            root = self._grow_subtree(zero_model, features, labels, row_folds == fold, self.depth)
            holdout_losses += _compute_pruned_costs(
                root, _LEAF_PENALTIES * np.sum(row_folds != fold)
            )[1]
        root = self._grow_subtree(zero_model, features, labels, row_folds < 0, self.depth)
        # Break ties toward the highest penalty, which gives the smallest tree.
        penalty = _LEAF_PENALTIES[::-1][holdout_losses[::-1].argmin()] * len(labels)
        self.nodes_ = _prune_to_arrays(root, penalty) | {"classes": classes}
        return self

    def predict_proba(self, features: FloatArray) -> FloatArray:
        """Return the probabilities from the logistic model in each row's leaf."""
        leaf_indices = find_leaves(
            features, *(self.nodes_[name] for name in ("feature", "threshold", "left"))
        )
        scores = np.empty((len(self.classes_), len(features)))
        for node in np.unique(leaf_indices):
            scores[:, leaf_indices == node] = compute_linear_scores(
                self.nodes_["models"][node], features[leaf_indices == node]
            )
        return compute_softmax(scores).T

    def _select_round_count(
        self, zero_model: FloatArray, features: FloatArray, labels: IntArray, row_folds: IntArray
    ) -> int:
        fold_masks = [row_folds == fold for fold in range(_FOLD_COUNT)]
        holdouts = [(features[fold_mask], labels[fold_mask]) for fold_mask in fold_masks]
        boosters = [
            iterate_logitboost(zero_model, features[~fold_mask], labels[~fold_mask])
            for fold_mask in fold_masks
        ]
        best_round, best_loss = 1, np.inf
        for round_number, models in enumerate(
            islice(zip(*boosters, strict=True), self.rounds), start=1
        ):
            loss = sum(
                compute_log_loss(coefficients, *holdout)
                for coefficients, holdout in zip(models, holdouts, strict=True)
            )
            if loss < best_loss:
                best_round, best_loss = round_number, loss
            if round_number - best_round >= _EARLY_STOPPING_ROUNDS:
                break
        return best_round

    def _grow_subtree(
        self,
        coefficients: FloatArray,
        features: FloatArray,
        labels: IntArray,
        is_holdout: BoolArray,
        depth: int,
    ) -> _Node:
        """Grow a subtree. Rows in `is_holdout` are not fitted, only scored at each node."""
        train_features, train_labels = features[~is_holdout], labels[~is_holdout]
        if len(train_labels) >= _MIN_BOOSTING_ROWS:
            coefficients = deque(
                islice(
                    iterate_logitboost(coefficients, train_features, train_labels),
                    self.round_count_,
                ),
                maxlen=1,
            ).pop()
        node = _Node(
            coefficients,
            compute_log_loss(coefficients, train_features, train_labels),
            compute_log_loss(coefficients, features[is_holdout], labels[is_holdout]),
        )
        if not depth or len(train_labels) < _MIN_SPLIT_ROWS:
            return node
        splits = find_best_splits(train_features, train_labels, len(coefficients), min_leaf_rows=2)
        if not (has_gain := splits.gain > MIN_GAIN).any():
            return node
        # As in C4.5, the best gain ratio among the splits with at least the average gain.
        child_sizes = np.column_stack(
            [splits.left_row_counts, len(train_labels) - splits.left_row_counts]
        )
        gain_ratio = (
            splits.gain
            / compute_weighted_entropy(child_sizes)
            * (splits.gain >= splits.gain[has_gain].mean() - MIN_GAIN)
        )
        node.feature = int(gain_ratio.argmax())
        node.threshold = float(splits.threshold[node.feature])
        goes_right = features[:, node.feature] > node.threshold
        node.children = tuple(
            self._grow_subtree(
                coefficients,
                features[child_mask],
                labels[child_mask],
                is_holdout[child_mask],
                depth - 1,
            )
            for child_mask in (~goes_right, goes_right)
        )
        return node


def _compute_pruned_costs(node: _Node, penalties: FloatArray) -> tuple[FloatArray, FloatArray]:
    """Return, per leaf penalty, the subtree's minimum penalized loss and its holdout loss."""
    leaf_cost = node.loss + penalties
    if not node.children:
        return leaf_cost, np.full(len(penalties), node.holdout_loss)
    subtree_cost, holdout_losses = np.sum(
        [_compute_pruned_costs(child, penalties) for child in node.children], axis=0
    )
    pruned_losses = np.where(leaf_cost <= subtree_cost, node.holdout_loss, holdout_losses)
    return np.minimum(leaf_cost, subtree_cost), pruned_losses


def _prune_to_arrays(root: _Node, penalty: float) -> dict[str, FloatArray | IntArray]:
    nodes, splits = [root], []
    for node in nodes:  # Retained splits append to it.
        keep_split = _compute_pruned_costs(node, np.array([penalty]))[0][0] < node.loss + penalty
        splits.append((node.feature if keep_split else LEAF, node.threshold, len(nodes)))
        nodes += node.children if keep_split else ()
    feature, threshold, left = map(np.array, zip(*splits, strict=True))
    models = np.array([node.coefficients for node in nodes])
    return {"feature": feature, "threshold": threshold, "left": left, "models": models}
