"""Replication of Salamai et al. (2021): a voting ensemble with weights optimized by SCDG."""

import numpy as np
import pandas as pd

from scrm_core.arrays import FloatArray, IntArray
from scrm_core.charts import curves
from scrm_core.evaluation import statistical_tests
from scrm_core.evaluation.ranking_metrics import find_best_threshold
from scrm_core.models.recipe import make_recipe
from scrm_core.models.registry import DEFAULT_VOTING_MEMBERS
from scrm_core.models.voting import normalize_weights
from scrm_core.questions.question import Choices
from scrm_core.research.charts import optimizers
from scrm_core.research.lab.optimizer_comparison import (
    OptimizerComparison,
    compare_weight_optimizers,
)
from scrm_core.research.studies.protocols import (
    HoldoutPredictions,
    find_leakage_sources,
    format_leakage_sources,
    make_leak_free_run,
    make_published_run,
)
from scrm_core.research.studies.registry import ComputeBudget, StageCallback
from scrm_core.research.studies.results import ReplicatedMetric, StudyResult, serialize_figures
from scrm_core.runs.holdout import evaluate_holdout
from scrm_core.runs.run import Run
from scrm_core.runs.training import Trainer
from scrm_core.tables.table import Table

_PUBLISHED_BALANCED_ACCURACY = {
    "SCDG": "0.989",
    "PSO": "0.931",
    "GWO": "0.925",
    "WOA": "0.913",
    "GA": "0.872",
    "forest": "0.823",
}
_PUBLISHED_SQUARED_ERROR = {"SCDG": "0.0000033", "forest": "0.043", "bagging": "0.048"}


def replicate_study(
    table: Table, choices: Choices | None, budget: ComputeBudget, seed: int, on_stage: StageCallback
) -> StudyResult:
    """Fit the ensemble to `table` under both protocols. The published one tunes on test rows."""
    leak_free_run = make_leak_free_run(table, choices, budget.rows, seed)
    published_run = make_published_run(leak_free_run, [])
    on_stage("the voters, as published", 0.1)
    published_scores = _evaluate_ensembles(published_run, budget, tune_on_test=True)[0]
    on_stage("the voters, leak-free", 0.5)
    leak_free_scores, comparison, predictions = _evaluate_ensembles(
        leak_free_run, budget, tune_on_test=False
    )
    results = tuple(
        ReplicatedMetric(
            f"{metric}, {name}",
            value,
            published_scores[metric][name],
            leak_free_scores[metric][name],
        )
        for metric, published_values in zip(
            leak_free_scores.columns,
            (_PUBLISHED_BALANCED_ACCURACY, _PUBLISHED_SQUARED_ERROR),
            strict=True,
        )
        for name, value in published_values.items()
    )
    residuals = statistical_tests.compute_residuals(comparison.final_objectives)
    roc_curves = predictions.compute_curves(
        leak_free_run.get_class_index(), *DEFAULT_VOTING_MEMBERS, "SCDG"
    )
    figures = {
        "Convergence": optimizers.plot_convergence(comparison),
        "The weights found": optimizers.plot_member_weights(comparison.weights),
        "The objective by optimiser": optimizers.plot_gap_boxes(comparison),
        "ROC of the vote and its members": curves.plot_ranking_curves(
            roc_curves, leak_free_scores.iloc[:0], "fpr", "recall"
        ),
        "Residuals": optimizers.plot_residuals(residuals),
        "Heteroscedasticity": optimizers.plot_heteroscedasticity(residuals),
        "QQ plot": optimizers.plot_normal_quantiles(residuals),
    }
    leakage_sources = [
        "has its weights searched on the test rows",
        *find_leakage_sources(published_run, leak_free_run),
    ]
    explanation = (
        f"{format_leakage_sources(leakage_sources)} Four weights can gain little from that. "
        f"{comparison.format_objective_verdict()}"
    )
    return StudyResult("voting", results, explanation, serialize_figures(figures))


def _evaluate_ensembles(
    run: Run, budget: ComputeBudget, tune_on_test: bool
) -> tuple[pd.DataFrame, OptimizerComparison, HoldoutPredictions]:
    training_data, test_indices, holdouts = Trainer(run).training_data, run.split.test, {}
    for name in (*DEFAULT_VOTING_MEMBERS, "bagging"):
        hyperparameters = {"row_budget": budget.learnt} | (
            {"epochs": budget.epochs} if name == "mlp" else {}
        )
        holdouts[name] = evaluate_holdout(
            make_recipe(name, settings=hyperparameters), training_data, run.split
        )
    test_probabilities = {name: holdout.test_probabilities for name, holdout in holdouts.items()}
    tuning_probabilities = (
        dict(test_probabilities)
        if tune_on_test
        else {name: holdout.validation_probabilities for name, holdout in holdouts.items()}
    )
    tuning_labels = run.labels[test_indices if tune_on_test else run.validation_indices]
    comparison = compare_weight_optimizers(
        run,
        {name: tuning_probabilities[name] for name in DEFAULT_VOTING_MEMBERS},
        tuning_labels,
        test_probabilities,
    )
    for name, weights in comparison.median_solutions.items():
        for probabilities in (test_probabilities, tuning_probabilities):
            probabilities[name] = np.tensordot(
                normalize_weights(weights),
                np.array([probabilities[member] for member in DEFAULT_VOTING_MEMBERS]),
                1,
            )
    predictions = HoldoutPredictions(run.labels[test_indices], test_probabilities)
    scores = {
        name: _compute_scores(predictions, name, tuning_probabilities[name], tuning_labels)
        for name in test_probabilities
    }
    return pd.DataFrame(scores, ["Balanced accuracy", "Squared error"]).T, comparison, predictions


def _compute_scores(
    predictions: HoldoutPredictions,
    name: str,
    tuning_probabilities: FloatArray,
    tuning_labels: IntArray,
) -> tuple[float, float]:
    metrics = predictions.evaluate_model(name).compute_metrics(
        find_best_threshold(tuning_probabilities[:, 1], tuning_labels == 1)
    )
    # The Brier score is half the sum over the classes, whereas the paper uses their mean.
    return metrics["balanced_accuracy"], 2 * metrics["brier"] / tuning_probabilities.shape[1]
