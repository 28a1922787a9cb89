"""Heads: classifiers trained on the features that a network extracts.

A network's features are overfitted to its training rows. A head is therefore trained on the
validation rows, and is itself cross-validated over three inner folds of them.
"""

from dataclasses import dataclass, replace

import numpy as np

from scrm_core.arrays import FloatArray, IntArray
from scrm_core.features.sampling import compute_sample_weights, sample_stratified
from scrm_core.models.callbacks import StepCallback, ValidationSet, ignore_step
from scrm_core.models.fitting import TrainingData, fit_estimator
from scrm_core.models.model import Scorer
from scrm_core.models.recipe import Recipe
from scrm_core.questions.split import Fold

_INNER_FOLD_COUNT = 3
_MIN_ROWS_PER_CLASS = 6


@dataclass(frozen=True, eq=False)
class HeadData:
    """One fold's extracted features, computed once for all heads of a network.

    Attributes:
        network: The scorer that extracted `features`.
        features: Shape (rows, extracted features).
        labels: The class index of each row.
        inner_folds: The inner fold of each row. -1 marks the network's training rows that were
            added because a class has too few validation rows.
    """

    network: Scorer
    features: FloatArray
    labels: IntArray
    inner_folds: IntArray

    @property
    def notes(self) -> list[str]:
        """A note for the user if any of the network's training rows were added."""
        message = "A class was so small that the head also learnt from some of the network's rows."
        return [message] if (self.inner_folds < 0).any() else []


def build_head_data(
    network: Scorer, training_data: TrainingData, fold: Fold, clusters: IntArray
) -> HeadData:
    """Extract the features of `fold`'s validation rows, and assign the rows to inner folds.

    `clusters` has one cluster ID for each row of `training_data`.
    """
    labels = training_data.labels[fold.validation]
    # Assign whole clusters round-robin, class by class, so that no order spans two inner folds.
    _, first_row_indices, cluster_indices = np.unique(
        clusters[fold.validation], return_index=True, return_inverse=True
    )
    inner_folds = (
        np.argsort(np.argsort(labels[first_row_indices], kind="stable")) % _INNER_FOLD_COUNT
    )[cluster_indices]
    extra_indices = [
        fold.train[training_data.labels[fold.train] == class_index][:_MIN_ROWS_PER_CLASS]
        for class_index in np.unique(training_data.labels[fold.train])
        if min(
            np.sum((labels == class_index) & (inner_folds != inner_fold))
            for inner_fold in range(_INNER_FOLD_COUNT)
        )
        < _MIN_ROWS_PER_CLASS
    ]
    row_indices = np.concatenate([fold.validation, *extra_indices])
    inner_folds = np.r_[inner_folds, np.full(len(row_indices) - len(inner_folds), -1)]
    return HeadData(
        network,
        network.extract_features(training_data.matrix[row_indices]),
        training_data.labels[row_indices],
        inner_folds,
    )


def fit_head(
    recipe: Recipe, head_data: HeadData, seed: int, on_step: StepCallback = ignore_step
) -> tuple[Scorer, FloatArray]:
    """Fit the head that `recipe` describes.

    Returns:
        The network's scorer with the head attached, and the out-of-fold scores of the validation
        rows, in their original order.
    """

    def fit_excluding_fold(inner_fold: int | None) -> Scorer:
        train_indices = np.flatnonzero(head_data.inner_folds != inner_fold)
        # Every fit samples the same fraction of its rows, so that all scores have one scale.
        max_rows = recipe.row_budget and round(
            recipe.row_budget * len(train_indices) / len(head_data.inner_folds)
        )
        train_indices = train_indices[
            sample_stratified(head_data.labels[train_indices], max_rows, seed)
        ]
        validation_indices = np.flatnonzero(head_data.inner_folds == inner_fold)
        validation_indices = validation_indices[
            sample_stratified(head_data.labels[validation_indices], max_rows, seed)
        ]
        weights = (
            compute_sample_weights(
                head_data.labels[validation_indices], np.bincount(head_data.labels[train_indices])
            )
            if len(validation_indices)
            else None
        )
        validation = (
            None
            if weights is None
            else ValidationSet(
                head_data.features[validation_indices],
                head_data.labels[validation_indices],
                weights,
            )
        )
        head, _ = fit_estimator(
            recipe,
            head_data.features[train_indices].astype(float),
            head_data.labels[train_indices],
            seed,
            lambda: validation,
        )
        return replace(head_data.network, head=head)

    inner_folds = np.unique(head_data.inner_folds[head_data.inner_folds >= 0]).tolist()
    scorers, scores = [], []
    for fold_number, inner_fold in enumerate(inner_folds, start=1):
        scorers.append(fit_excluding_fold(inner_fold))
        scores.append(
            scorers[-1].compute_head_scores(head_data.features[head_data.inner_folds == inner_fold])
        )
        on_step(fold_number / (len(inner_folds) + 1), None)
    order = np.argsort(head_data.inner_folds[head_data.inner_folds >= 0], kind="stable")
    scorer = fit_excluding_fold(None) if recipe.spec.supports_refit else scorers[0]
    return scorer, np.concatenate(scores)[order.argsort()]
