"""Baselines for a run's models: the majority class, and the best single-feature rule."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from scrm_core.arrays import FloatArray, IntArray
from scrm_core.evaluation.bootstrap import compute_ranking_metrics
from scrm_core.features.encoding import FeatureEncoder, FeatureSpec
from scrm_core.features.engineering import MAX_LABELS, compute_cover_ratios, has_cover_features
from scrm_core.features.sampling import sample_stratified
from scrm_core.questions.split import Fold
from scrm_core.runs.run import Run

MAJORITY_CLASS = "commonest class"
SINGLE_FEATURE_RULE = "one-column rule"

_MAX_ROWS = 60_000
_SHORTLIST_SIZE, _MAX_SCREENING_ROWS = 30, 2500
_BIN_COUNT = 20
_TAIL_QUANTILES = np.array([0.0025, 0.005, 0.01, 0.025])
_PRIOR_ROW_COUNT = 10

_RuleFeature = tuple[Callable[[IntArray], FloatArray], int | None]
"""A function from row indices to feature values, and the category count (None if numeric)."""


@dataclass(frozen=True, eq=False)
class Baseline:
    """A baseline's predictions.

    Attributes:
        description: Display text, such as "on_hand alone".
        validation_probabilities: For the run's validation rows, shape (rows, classes).
        test_probabilities: For the run's test rows, shape (rows, classes).
    """

    description: str
    validation_probabilities: FloatArray
    test_probabilities: FloatArray


def fit_baselines(run: Run) -> dict[str, Baseline]:
    """Fit the single-feature and majority-class baselines of `run`, keyed by name.

    Like a model, the rule is fitted on training rows and selected on validation rows.
    """
    class_counts = run.count_rows_by_class(run.split.development)
    class_priors = class_counts / class_counts.sum()
    partitions = (run.validation_indices, run.split.test)
    validation, test = (np.tile(class_priors, (len(row_indices), 1)) for row_indices in partitions)
    majority_baseline = Baseline(
        f"always {run.question.classes[class_priors.argmax()]}", validation, test
    )
    return {
        SINGLE_FEATURE_RULE: _fit_best_rule(run, _build_rule_features(run)),
        MAJORITY_CLASS: majority_baseline,
    }


def fit_sorting_baseline(run: Run) -> Baseline:
    """Fit the best rule that a planner could sort by: one feature, or stock against demand."""
    rule_features = _build_rule_features(run)
    if has_cover_features(
        stock_encoder := FeatureEncoder(
            tuple(feature for feature in run.encoder.inputs if feature.meaning)
        )
    ):
        frame = run.table.frame[stock_encoder.names]
        rule_features["stock against demand"] = (
            lambda row_indices: next(
                compute_cover_ratios(stock_encoder.encode(frame.iloc[row_indices]), stock_encoder)
            ),
            None,
        )
    return _fit_best_rule(run, rule_features)


def _build_rule_features(run: Run) -> dict[str, _RuleFeature]:
    def build_rule_feature(feature: FeatureSpec) -> _RuleFeature:
        values, category_count = (
            run.table.frame[feature.name],
            min(len(feature.labels), MAX_LABELS),
        )
        if feature.kind == "number":
            return values.to_numpy().take, None
        return lambda row_indices: feature.encode(
            values.iloc[row_indices]
        ), category_count if feature.is_categorical else None

    return {f"{feature.name} alone": build_rule_feature(feature) for feature in run.encoder.inputs}


def _fit_best_rule(run: Run, rule_features: dict[str, _RuleFeature]) -> Baseline:
    def predict_out_of_fold(name: str, folds: Sequence[Fold], stride: int = 1) -> FloatArray:
        return np.concatenate(
            [
                _fit_predict_rule(run, rule_features[name], fold.train, fold.validation[::stride])
                for fold in folds
            ]
        )

    def rank_rules(names: Iterable[str], folds: Sequence[Fold]) -> list[str]:
        stride = 1 + sum(len(fold.validation) for fold in folds) // _MAX_ROWS
        labels = np.concatenate([run.labels[fold.validation[::stride]] for fold in folds])
        metrics = {
            name: compute_ranking_metrics(predict_out_of_fold(name, folds, stride), labels)
            for name in names
        }
        return sorted(metrics, key=lambda name: -metrics[name][run.selection_metric])

    shortlist = list(rule_features)
    if len(shortlist) > _SHORTLIST_SIZE:
        # In a wide table, a sample of one fold is enough to eliminate most features.
        train_indices, validation_indices = (
            row_indices[sample_stratified(run.labels[row_indices], _MAX_SCREENING_ROWS, run.seed)]
            for row_indices in (run.folds[0].train, run.folds[0].validation)
        )
        shortlist = rank_rules(shortlist, [Fold(train_indices, validation_indices)])[
            :_SHORTLIST_SIZE
        ]
    best_name = rank_rules(shortlist, run.folds)[0]
    test_probabilities = _fit_predict_rule(
        run, rule_features[best_name], run.split.development, run.split.test
    )
    return Baseline(best_name, predict_out_of_fold(best_name, run.folds), test_probabilities)


def _fit_predict_rule(
    run: Run, rule_feature: _RuleFeature, train_indices: IntArray, predict_indices: IntArray
) -> FloatArray:
    """Predict the smoothed training class frequencies of each row's category or quantile bin."""
    train_indices = train_indices[:: 1 + len(train_indices) // _MAX_ROWS]
    get_values, category_count = rule_feature
    train_values, predict_values = get_values(train_indices), get_values(predict_indices)
    edges: FloatArray = np.arange(float(category_count or 0))
    if category_count is None and len(
        sorted_values := np.sort(train_values[~np.isnan(train_values)])
    ):
        quantiles = np.arange(_BIN_COUNT) / _BIN_COUNT
        # Rare events concentrate in the tails, so bins are finer there if the row count allows.
        tails = _TAIL_QUANTILES[_TAIL_QUANTILES * len(sorted_values) >= 10 * _PRIOR_ROW_COUNT]
        edges = np.unique(
            sorted_values[(np.r_[quantiles, tails, 1 - tails] * len(sorted_values)).astype(int)]
        )

    def assign_bins(values: FloatArray) -> IntArray:
        return np.where(np.isnan(values), len(edges) + 1, np.searchsorted(edges, values, "right"))

    class_count = len(run.question.classes)
    cell_indices = assign_bins(train_values) * class_count + run.labels[train_indices]
    counts = np.bincount(cell_indices, minlength=(len(edges) + 2) * class_count).reshape(
        -1, class_count
    )
    smoothed_counts = counts + _PRIOR_ROW_COUNT * counts.sum(axis=0) / len(train_indices)
    return np.asarray(
        (smoothed_counts / smoothed_counts.sum(axis=1, keepdims=True))[assign_bins(predict_values)]
    )
