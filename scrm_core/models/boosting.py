"""Gradient-boosted trees (LightGBM) with monotonic constraints."""

import math
from collections.abc import Callable
from typing import Any, Self

import lightgbm
import numpy as np
from lightgbm.callback import CallbackEnv, EarlyStopException
from scipy.special import expit, softmax
from sklearn.base import BaseEstimator, ClassifierMixin

from scrm_core.arrays import FloatArray, IntArray
from scrm_core.features.sampling import sample_stratified
from scrm_core.models.callbacks import EpochMetrics, StepCallback, ValidationSet, ignore_step
from scrm_core.models.lightgbm_predictor import TYPICAL_ROUND_COUNT, LightGBMPredictor

_EARLY_STOPPING_ROUNDS = 40
_MIN_RELATIVE_IMPROVEMENT = 3e-4
_MAX_LEARNING_RATE_FACTOR = 6
_MIN_CUMULATIVE_LEARNING_RATE = 5.0  # rounds times learning rate
_REFIT_TREE_FACTOR = 1.3  # a refit has more rows, which support more trees
_DOWNSAMPLING_ROW_THRESHOLD = 30_000
_DOWNSAMPLING_EVENT_RATE_THRESHOLD = 0.1
_MIN_SAMPLING_PROBABILITY = 0.05
_MAX_TRAINING_LOSS_ROWS = 20_000
_LEARNING_RATE_REFERENCE_ROWS = 250_000


class Boosting(ClassifierMixin, BaseEstimator):
    """A LightGBM classifier with early stopping and downsampling of low-risk rows.

    Args:
        trees: The maximum number of trees, over all classes.
        learning_rate: The base shrinkage. It is raised for several classes or very many rows.
        leaves: The maximum number of leaves per tree.
        l2: The L2 penalty on leaf values.
        categorical: The indices of the categorical features.
        directions: The monotonic constraint of each feature: -1, 0 or 1.
        random_state: Seeds the downsampling and LightGBM.

    Attributes:
        booster_: The fitted LightGBM booster.
        predictor_: Scores the fitted trees.
        refit_hyperparameters_: The values to use for a refit without a validation set.
    """

    def __init__(
        self,
        trees: int = 1000,
        learning_rate: float = 0.05,
        leaves: int = 31,
        l2: float = 10.0,
        categorical: tuple[int, ...] = (),
        directions: tuple[int, ...] = (),
        random_state: int = 0,
    ) -> None:
        self.trees = trees
        self.learning_rate = learning_rate
        self.leaves = leaves
        self.l2 = l2
        self.categorical = categorical
        self.directions = directions
        self.random_state = random_state

    def fit(
        self,
        features: FloatArray,
        labels: IntArray,
        sample_weight: FloatArray | None = None,
        validation: ValidationSet | None = None,
        on_step: StepCallback = ignore_step,
    ) -> Self:
        """Fit the trees, stopping early on `validation` if it is set, and report to `on_step`."""
        self.classes_ = np.unique(labels)
        weights = np.ones(len(labels)) if sample_weight is None else sample_weight
        sampling_probabilities = self._compute_sampling_probabilities(features, labels)
        is_sampled = (
            np.random.default_rng(self.random_state).random(len(labels)) < sampling_probabilities
        )
        training_set = self._build_dataset(
            features[is_sampled], labels[is_sampled], (weights / sampling_probabilities)[is_sampled]
        )

        evaluation_sets: list[lightgbm.Dataset] = []
        if validation:
            validation_arrays = (validation.features, validation.labels, validation.weights)
            loss_indices = np.flatnonzero(is_sampled)[
                :: 1 + is_sampled.sum() // _MAX_TRAINING_LOSS_ROWS
            ]
            training_subset = training_set.create_valid(
                features[loss_indices],
                labels[loss_indices],
                (weights / sampling_probabilities)[loss_indices],
            )
            evaluation_sets = [training_subset, training_set.create_valid(*validation_arrays)]
        parameters = self._build_parameters(int(is_sampled.sum()))
        callback = self._make_callback(on_step, parameters["learning_rate"])
        self.booster_ = lightgbm.train(
            parameters, training_set, self._max_rounds, evaluation_sets, callbacks=[callback]
        )
        self.predictor_ = LightGBMPredictor(self.booster_.model_to_string().encode())
        self.refit_hyperparameters_ = {
            "trees": min(round(self.predictor_.tree_count * _REFIT_TREE_FACTOR), self.trees)
        }
        return self

    @property
    def scoring_cost(self) -> float:
        """The cost of scoring one row, relative to a typical boosted model."""
        return self.predictor_.scoring_cost

    def decision_function(self, features: FloatArray) -> FloatArray:
        """Return raw scores: shape (rows,) if binary, otherwise (rows, classes)."""
        return self.predictor_.decision_function(features)

    def predict_proba(self, features: FloatArray) -> FloatArray:
        """Return uncalibrated probabilities, shape (rows, classes)."""
        scores = self.decision_function(features)
        is_binary = scores.ndim == 1
        return np.asarray(expit(np.c_[-scores, scores]) if is_binary else softmax(scores, axis=1))

    def predict(self, features: FloatArray) -> IntArray:
        """Return the most probable class of each row."""
        return np.asarray(self.classes_[self.predict_proba(features).argmax(axis=1)])

    def to_bytes(self) -> bytes:
        """Return the LightGBM model text."""
        return self.predictor_.to_bytes()

    @property
    def _max_rounds(self) -> int:
        """The round limit. A multiclass round adds one tree per class, so there are fewer."""
        return max(1, self.trees // (len(self.classes_) if len(self.classes_) > 2 else 1))

    def _compute_learning_rate(self, row_count: int) -> float:
        """Raise the learning rate for several classes (fewer rounds) or many rows (less noise)."""
        factor = max(len(self.classes_) / 2, math.sqrt(row_count / _LEARNING_RATE_REFERENCE_ROWS))
        return min(1.0, self.learning_rate * min(factor, _MAX_LEARNING_RATE_FACTOR))

    def _make_callback(
        self, on_step: StepCallback, learning_rate: float
    ) -> Callable[[CallbackEnv], None]:
        """Return a callback that reports each round and stops when the validation loss plateaus.

        No round before `min_rounds` can be the best. Under drift, the loss rises almost immediately
        while the ranking still improves, and calibration corrects the probabilities afterwards.
        """
        min_rounds = min(self._max_rounds, round(_MIN_CUMULATIVE_LEARNING_RATE / learning_rate))
        best_metrics = EpochMetrics(min_rounds, np.inf, np.inf)

        def on_round_end(env: CallbackEnv) -> None:
            nonlocal best_metrics
            round_number, results = env.iteration + 1, env.evaluation_result_list
            if not results:
                return on_step(round_number / self._max_rounds, None)
            metrics = EpochMetrics(round_number, results[0][2], results[1][2])
            # The stopping round is unknown, so progress approaches 1 asymptotically.
            on_step(
                max(
                    round_number / self._max_rounds,
                    1 - 0.15 ** (round_number / TYPICAL_ROUND_COUNT),
                ),
                metrics,
            )
            if (
                round_number >= min_rounds
                and metrics.validation_loss
                < best_metrics.validation_loss * (1 - _MIN_RELATIVE_IMPROVEMENT)
            ):
                best_metrics = metrics
            if round_number - best_metrics.number >= _EARLY_STOPPING_ROUNDS:
                raise EarlyStopException(best_metrics.number - 1, results)
            return None

        return on_round_end

    def _build_dataset(
        self, features: FloatArray, labels: IntArray, weights: FloatArray | None
    ) -> lightgbm.Dataset:
        return lightgbm.Dataset(
            features, labels, weight=weights, categorical_feature=list(self.categorical)
        )

    def _build_parameters(self, row_count: int) -> dict[str, Any]:
        is_multiclass = len(self.classes_) > 2
        return {
            "objective": "multiclass" if is_multiclass else "binary",
            "num_class": len(self.classes_) if is_multiclass else 1,
            "learning_rate": self._compute_learning_rate(row_count),
            "num_leaves": self.leaves,
            "lambda_l2": self.l2,
            # Scale the minimums so that a small table can split on any type of feature.
            "min_data_in_leaf": int(np.clip(row_count // 20, 2, 20)),
            "min_data_per_group": int(np.clip(row_count // 50, 5, 100)),
            "min_sum_hessian_in_leaf": min(1.0, row_count / 5000),
            # A split on many categories at once mostly fits noise.
            "max_cat_threshold": 4,
            "feature_fraction": 0.6,
            "bagging_fraction": 0.8,
            "bagging_freq": 1,
            "max_bin": 127,
            "monotone_constraints": list(self.directions),
            "seed": self.random_state,
            "deterministic": True,
            "force_col_wise": True,
            "verbose": -1,
        }

    def _compute_sampling_probabilities(self, features: FloatArray, labels: IntArray) -> FloatArray:
        """Return each row's probability of being sampled for training.

        With a rare event, most rows are redundant easy negatives. A small pilot model identifies
        them, and they are downsampled with inverse-probability weights. The expected loss is
        unchanged, and training is several times faster.
        """
        is_large_and_imbalanced = (
            len(labels) > _DOWNSAMPLING_ROW_THRESHOLD
            and labels.mean() < _DOWNSAMPLING_EVENT_RATE_THRESHOLD
        )
        if len(self.classes_) > 2 or not is_large_and_imbalanced:
            return np.ones(len(labels))
        row_indices = sample_stratified(labels, 6 * int(labels.sum()) + 2000, self.random_state)
        pilot_parameters = self._build_parameters(len(row_indices)) | {
            "learning_rate": 0.3,
            "num_leaves": 15,
        }
        pilot_model = lightgbm.train(
            pilot_parameters,
            self._build_dataset(features[row_indices], labels[row_indices], None),
            12,
        )
        risk = np.asarray(pilot_model.predict(features))
        return np.where(labels == 1, 1.0, np.clip(4 * risk, _MIN_SAMPLING_PROBABILITY, 1))
