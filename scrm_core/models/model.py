"""A trained model, which maps raw table rows to calibrated probabilities."""

import copy
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import logit, logsumexp

from scrm_core.arrays import FloatArray
from scrm_core.features.encoding import FeatureEncoder
from scrm_core.features.preprocessing import Preprocessor
from scrm_core.models.calibration import Calibration
from scrm_core.models.recipe import Recipe

_MAX_BATCH_ROWS, _MIN_PARALLEL_ROWS = 20_000, 1000
_ENSEMBLE_BUDGET_FACTOR = 0.6  # switching between libraries' thread pools costs time
_REFERENCE_FEATURE_COUNT = 30
_REFERENCE_FOREST_DEPTH = 2500  # summed over all trees
_REFERENCE_KNN_CELLS = 500_000  # stored values that one row is compared with
_PROBABILITY_SMOOTHING = 1e-3
_LINEAR_RANGE = 5.0


@dataclass(frozen=True, eq=False)
class Scorer:
    """A fitted estimator with its preprocessor, before calibration.

    Attributes:
        encoder: Converts raw rows to the matrix that the methods take.
        preprocessor: Converts that matrix to the estimator's features.
        estimator: A fitted classifier or predictor.
        head: An optional classifier on the activations of `estimator`, which is then a network.
    """

    encoder: FeatureEncoder
    preprocessor: Preprocessor
    estimator: Any
    head: Any = None

    def compute_scores(self, matrix: FloatArray) -> FloatArray:
        """Return scores that rise with class probability: one column if binary, else one each."""
        if self.head is not None:
            return np.concatenate(
                [
                    self.compute_head_scores(self.extract_features(batch))
                    for batch in _split_batches(matrix)
                ]
            )
        preprocessed_batches = (
            self.preprocessor.transform(batch, self.encoder) for batch in _split_batches(matrix)
        )
        return _compress_scores(
            [_compute_log_odds(self.estimator, batch) for batch in preprocessed_batches]
        )

    def extract_features(self, matrix: FloatArray) -> FloatArray:
        """Return the network's extracted features for the encoded rows in `matrix`."""
        preprocessed_batches = (
            self.preprocessor.transform(batch, self.encoder) for batch in _split_batches(matrix)
        )
        return np.concatenate([self.estimator.transform(batch) for batch in preprocessed_batches])

    def compute_head_scores(self, features: FloatArray) -> FloatArray:
        """Return the head's scores for `features`, the output of `extract_features`."""
        return _compress_scores(
            [
                _compute_log_odds(self.head, batch.astype(float))
                for batch in _split_batches(features)
            ]
        )


@dataclass(frozen=True)
class VotingWeights:
    """The combination rule of a voting ensemble: p = Σ wₖpₖ.

    Attributes:
        weights: One per member, summing to 1.
        thresholds: One per member for a majority vote, in which each member's whole weight goes to
            its predicted class. Empty for a weighted vote.
    """

    weights: tuple[float, ...]
    thresholds: tuple[float, ...] = ()

    def compute_scores(self, probabilities: Sequence[FloatArray]) -> FloatArray:
        """Return the log odds of p, from each member's `probabilities` of shape (rows, classes).

        The result has one column if binary. For a weighted vote it needs no further calibration.
        """
        class_count, epsilon = probabilities[0].shape[1], 1e-15
        if self.thresholds:
            pairs = zip(probabilities, self.thresholds, strict=True)
            predictions = [
                member_probabilities[:, 1] >= threshold
                if class_count == 2
                else member_probabilities.argmax(axis=1)
                for member_probabilities, threshold in pairs
            ]
            probabilities = [
                np.eye(class_count)[prediction.astype(int)] for prediction in predictions
            ]
            epsilon = 0.05
        weighted_mean = np.tensordot(self.weights, np.array(probabilities), 1)
        return np.asarray(
            logit(weighted_mean.clip(epsilon, 1 - epsilon))[:, int(class_count == 2) :]
        )


@dataclass(frozen=True, eq=False)
class VotingEnsemble:
    """A scorer that combines the probabilities of several models.

    Attributes:
        members: Calibrated models that share one encoder.
        voting_weights: The combination rule, in the order of `members`.
    """

    members: tuple[Model, ...]
    voting_weights: VotingWeights

    @property
    def encoder(self) -> FeatureEncoder:
        """The encoder that the members share."""
        return self.members[0].encoder

    def compute_scores(self, matrix: FloatArray) -> FloatArray:
        """Return the log odds of the vote for the encoded rows in `matrix`."""
        return self.voting_weights.compute_scores(
            [member.predict_proba_encoded(matrix) for member in self.members]
        )


@dataclass(frozen=True, eq=False)
class Model:
    """A fitted and calibrated classifier.

    Attributes:
        recipe: What is needed to train it again.
        scorer: Computes uncalibrated scores.
        calibration: Maps those scores to probabilities.
    """

    recipe: Recipe
    scorer: Scorer | VotingEnsemble
    calibration: Calibration

    @property
    def encoder(self) -> FeatureEncoder:
        """The encoder that converts raw rows to the model's matrix."""
        return self.scorer.encoder

    @cached_property
    def evaluation_budget(self) -> int:
        """The number of rows that one explanation may score.

        It depends on the model's size, not on measured time, so explanations are reproducible.
        """
        recipe, scorer = self.recipe, self.scorer
        if isinstance(scorer, VotingEnsemble):
            return int(
                _ENSEMBLE_BUDGET_FACTOR
                / sum(1 / member.evaluation_budget for member in scorer.members)
            )
        relative_width = len(self.encoder.inputs) / _REFERENCE_FEATURE_COUNT
        row_cost = (
            max(relative_width, _estimate_scoring_cost(scorer.estimator))
            / recipe.spec.evaluation_budget
        )
        if scorer.head is not None:
            row_cost += (
                _estimate_scoring_cost(scorer.head)
                / recipe.classifier_recipe.spec.evaluation_budget
            )
        return int(1 / row_cost)

    def predict_proba(self, frame: pd.DataFrame) -> FloatArray:
        """Return calibrated probabilities, shape (rows, classes), for the raw rows in `frame`."""
        return self.predict_proba_encoded(self.encoder.encode(frame))

    def predict_proba_encoded(self, matrix: FloatArray) -> FloatArray:
        """Return calibrated probabilities, shape (rows, classes), for the encoded `matrix`.

        Every risk that the application displays is computed by this method.
        """
        return self.calibration.predict_proba(self.scorer.compute_scores(matrix))


def _estimate_scoring_cost(estimator: Any) -> float:
    """Return the cost of scoring one row, relative to a typical estimator of the same type."""
    trees = getattr(estimator, "estimators_", ())
    relative_depth = sum(tree.get_depth() for tree in trees) / _REFERENCE_FOREST_DEPTH
    stored_cell_count = getattr(estimator, "n_samples_fit_", 0) * (
        getattr(estimator, "n_features_in_", 0) + _REFERENCE_FEATURE_COUNT
    )
    return float(
        max(
            1,
            getattr(estimator, "scoring_cost", 0),
            relative_depth,
            stored_cell_count / _REFERENCE_KNN_CELLS,
        )
    )


def _split_batches(matrix: FloatArray) -> list[FloatArray]:
    return np.array_split(matrix, 1 + len(matrix) // _MAX_BATCH_ROWS)


def _compress_scores(batches: list[FloatArray]) -> FloatArray:
    """Concatenate `batches` and compress them monotonically, as log odds can reach 1,000."""
    scores = np.concatenate(batches, dtype=float)
    return np.asarray(_LINEAR_RANGE * np.arcsinh(scores / _LINEAR_RANGE))


def _compute_log_odds(estimator: Any, features: FloatArray) -> FloatArray:
    if len(features) < _MIN_PARALLEL_ROWS and getattr(estimator, "n_jobs", None):
        estimator = copy.copy(estimator).set_params(n_jobs=None)
    if hasattr(estimator, "predict_joint_log_proba"):
        scores = estimator.predict_joint_log_proba(features)
    elif hasattr(estimator, "decision_function"):
        scores = estimator.decision_function(features)
    else:
        probabilities = estimator.predict_proba(features)
        scores = logit((probabilities + _PROBABILITY_SMOOTHING) / (1 + 2 * _PROBABILITY_SMOOTHING))
        return np.asarray(scores[:, 1:] if probabilities.shape[1] == 2 else scores)
    if scores.ndim == 1:
        return np.asarray(scores[:, None])
    class_count = scores.shape[1]
    return np.column_stack(
        [
            scores[:, class_index] - logsumexp(np.delete(scores, class_index, axis=1), axis=1)
            for class_index in ([1] if class_count == 2 else range(class_count))
        ]
    )
