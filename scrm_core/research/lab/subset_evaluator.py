"""Five-fold cross-validation of a feature subset with APSO's seven classifiers."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
import pandas as pd
import sklearn
from threadpoolctl import threadpool_limits

from scrm_core.arrays import FloatArray, IntArray
from scrm_core.evaluation.metrics import compute_metrics
from scrm_core.features.encoding import FeatureEncoder
from scrm_core.features.preprocessing import fit_preprocessor
from scrm_core.features.sampling import sample_stratified
from scrm_core.models.fitting import build_estimator
from scrm_core.models.hyperparameters import HyperparameterValue
from scrm_core.models.recipe import make_recipe
from scrm_core.research.lab.metric_weights import FITNESS_METRICS, compute_metric_weights

_FOLD_COUNT = 5
# The paper gives no hyperparameters. These keep the models small, as each subset takes 35 fits.
_CLASSIFIERS: dict[str, dict[str, HyperparameterValue]] = {
    "tree": {"depth": 8, "leaf_rows": 15},
    "forest": {"trees": 10, "leaf_rows": 10},
    "naive-bayes": {},
    "lmt": {"depth": 1, "rounds": 10},
    "knn": {"neighbours": 25},
    "svm": {"kernel": "linear"},
    "id3": {"bins": 3, "split_rows": 40},
}


@dataclass(frozen=True, eq=False)
class _PreparedFold:
    train_labels: IntArray
    holdout_labels: IntArray
    features: dict[str, tuple[FloatArray, FloatArray]]
    """Per feature, its (training, holdout) columns, preprocessed as fitted on the training rows."""


@dataclass(frozen=True, eq=False)
class SubsetEvaluator:
    """Cross-validates feature subsets and caches the results.

    Attributes:
        folds: The preprocessed folds.
        class_count: Number of target classes.
        seed: Random seed of the classifiers.
    """

    folds: list[_PreparedFold]
    class_count: int
    seed: int
    _cache: dict[frozenset[str], pd.DataFrame] = field(default_factory=dict)

    @property
    def evaluation_count(self) -> int:
        """The number of distinct subsets evaluated so far."""
        return len(self._cache)

    def compute_metrics(self, feature_names: Sequence[str]) -> pd.DataFrame:
        """Return classifiers by metrics, from confusion matrices summed over the folds.

        An undefined metric is 0.
        """
        if (key := frozenset(feature_names)) not in self._cache:
            # In fits this small, starting threads and validating input cost more than they save.
            with (
                threadpool_limits(1),
                sklearn.config_context(assume_finite=True, skip_parameter_validation=True),
            ):
                confusion_matrices = np.sum(
                    [self._compute_confusion_matrices(fold, sorted(key)) for fold in self.folds],
                    axis=0,
                )
            metrics = compute_metrics(confusion_matrices.astype(float))
            self._cache[key] = pd.DataFrame(
                {name: metrics[name] for name in FITNESS_METRICS}, list(_CLASSIFIERS)
            ).fillna(0)
        return self._cache[key]

    def compute_scores(self, feature_names: Sequence[str]) -> pd.Series:
        """Return each classifier's weighted mean metric, Σwm / Σw. The fitness is their minimum."""
        weights = pd.Series(compute_metric_weights())
        return self.compute_metrics(feature_names) @ weights / weights.sum()

    def _compute_confusion_matrices(
        self, fold: _PreparedFold, feature_names: list[str]
    ) -> IntArray:
        x_train, x_holdout = (
            np.hstack([fold.features[name][partition] for name in feature_names])
            for partition in (0, 1)
        )
        flat_matrices = []
        for name, hyperparameters in _CLASSIFIERS.items():
            classifier = build_estimator(
                make_recipe(name, settings=hyperparameters),
                row_count=len(x_train),
                feature_count=x_train.shape[1],
            )
            overrides = {
                "random_state": self.seed,
                "n_jobs": None,
                "algorithm": "auto" if x_train.shape[1] < 6 else "brute",
            }
            classifier.set_params(
                **{key: value for key, value in overrides.items() if key in classifier.get_params()}
            )
            # Naive Bayes divides by zero on a constant feature.
            with np.errstate(divide="ignore", invalid="ignore"):
                y_pred = classifier.fit(x_train, fold.train_labels).predict(x_holdout)
            flat_matrices.append(
                np.bincount(
                    fold.holdout_labels * self.class_count + y_pred, minlength=self.class_count**2
                )
            )
        return np.reshape(flat_matrices, (-1, self.class_count, self.class_count))


def make_subset_evaluator(
    matrix: FloatArray, labels: IntArray, encoder: FeatureEncoder, seed: int
) -> SubsetEvaluator:
    """Split the rows into stratified folds, balance each training set, and preprocess them.

    Args:
        matrix: Encoded features, shape (rows, features). The rows must already be shuffled.
        labels: Class index of each row.
        encoder: The encoder that produced `matrix`.
        seed: Random seed of the undersampling and the classifiers.
    """
    fold_indices = np.argsort(np.argsort(labels, kind="stable")) % _FOLD_COUNT
    folds = []
    for is_holdout in (fold_indices == fold_index for fold_index in range(_FOLD_COUNT)):
        train_indices = np.flatnonzero(~is_holdout)
        class_sizes = np.bincount(labels[train_indices])
        # With more than two classes, one tiny class must not set the size of all the others.
        max_class_size = class_sizes.min() if len(class_sizes) == 2 else np.median(class_sizes)
        train_indices = train_indices[
            sample_stratified(
                labels[train_indices], int(np.minimum(class_sizes, max_class_size).sum()), seed
            )
        ]
        features = {}
        for column_index, feature in enumerate(encoder.inputs):
            feature_encoder, values = FeatureEncoder((feature,)), matrix[:, [column_index]]
            preprocessor = fit_preprocessor(
                values[train_indices],
                labels[train_indices],
                feature_encoder,
                "compact",
                "quantile",
                include_cover=False,
            )
            features[feature.name] = (
                preprocessor.transform(values[train_indices], feature_encoder),
                preprocessor.transform(values[is_holdout], feature_encoder),
            )
        folds.append(_PreparedFold(labels[train_indices], labels[is_holdout], features))
    return SubsetEvaluator(folds, int(labels.max()) + 1, seed)
