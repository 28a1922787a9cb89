"""Replication of Bassiouni et al. (2023): four networks, each with six classifier heads."""

from dataclasses import replace

from scrm_core.arrays import FloatArray
from scrm_core.charts import curves, metrics, model_grid
from scrm_core.features.sampling import sample_stratified
from scrm_core.models.calibration import fit_calibration
from scrm_core.models.callbacks import EpochMetrics
from scrm_core.models.fitting import TrainingData, fit_estimator
from scrm_core.models.hyperparameters import HyperparameterValue
from scrm_core.models.model import Scorer
from scrm_core.models.recipe import Recipe, make_recipe
from scrm_core.models.registry import HEAD_NAMES, get_grid_model_name
from scrm_core.questions.question import Choices
from scrm_core.research.studies.protocols import (
    HoldoutPredictions,
    find_leakage_sources,
    format_leakage_sources,
    get_leaking_columns,
    make_leak_free_run,
    make_published_run,
)
from scrm_core.research.studies.registry import ComputeBudget, StageCallback
from scrm_core.research.studies.results import ReplicatedMetric, StudyResult, serialize_figures
from scrm_core.runs.comparison import build_network_grid
from scrm_core.runs.holdout import evaluate_holdout
from scrm_core.runs.run import Run
from scrm_core.runs.training import Trainer
from scrm_core.tables.table import Table

_NETWORK_NAMES = ("lstm", "bilstm", "gru", "tcn")
_MAX_HEAD_ROWS = 1000
_HEAD_HYPERPARAMETERS: dict[str, dict[str, HyperparameterValue]] = {
    "random-tree": {"leaf_rows": 1},
    "forest": {"trees": 20},
    "knn": {"neighbours": 1},
    "mlp": {"epochs": 10, "batch": 128},
    "svm": {"kernel": "linear"},
}
_PUBLISHED_ACCURACY = {
    "lstm": ("LSTM", "0.946"),
    "bilstm": ("BiLSTM", "0.961"),
    "gru": ("GRU", "0.961"),
    "tcn": ("TCN", "0.963"),
    "tcn+forest": ("TCN with a forest", "1.000"),
}


def replicate_study(
    table: Table, choices: Choices | None, budget: ComputeBudget, seed: int, on_stage: StageCallback
) -> StudyResult:
    """Train every network and head on `table` under both protocols."""
    leak_free_run = make_leak_free_run(table, choices, budget.rows, seed)
    published_run = make_published_run(leak_free_run, get_leaking_columns(leak_free_run))
    published_predictions, _ = _evaluate_grid(
        published_run,
        budget,
        lambda name, fraction: on_stage(f"{name}, as published", fraction / 2),
    )
    leak_free_predictions, steps = _evaluate_grid(
        leak_free_run,
        budget,
        lambda name, fraction: on_stage(f"{name}, leak-free", 0.5 + fraction / 2),
    )
    scores_by_protocol = (
        published_predictions.compute_metrics(),
        leak_free_predictions.compute_metrics(),
    )
    results = (
        *(
            ReplicatedMetric(
                f"Accuracy, {title}",
                value,
                *(scores["accuracy"][name] for scores in scores_by_protocol),
            )
            for name, (title, value) in _PUBLISHED_ACCURACY.items()
        ),
        ReplicatedMetric(
            "Accuracy, always the usual answer",
            "0.959",
            published_predictions.majority_fraction,
            leak_free_predictions.majority_fraction,
        ),
        ReplicatedMetric(
            "Share of events found, GRU",
            "0.10 to 0.21",
            *(scores["recall"]["gru"] for scores in scores_by_protocol),
        ),
    )
    published_grid, leak_free_grid = (
        build_network_grid(scores["accuracy"]) for scores in scores_by_protocol
    )
    network_scores, roc_curves = (
        scores_by_protocol[1].loc[list(_NETWORK_NAMES)],
        leak_free_predictions.compute_curves(leak_free_run.get_class_index(), *_NETWORK_NAMES),
    )
    figures = {
        "Accuracy, the study's protocol": model_grid.plot_heatmap(published_grid, "accuracy"),
        "Accuracy, leak-free": model_grid.plot_heatmap(leak_free_grid, "accuracy"),
        "Each network under each classifier": model_grid.plot_radar(leak_free_grid),
        "Each classifier across the networks": model_grid.plot_boxes(leak_free_grid, "accuracy"),
        "ROC of the networks": curves.plot_ranking_curves(
            roc_curves, network_scores.iloc[:0], "fpr", "recall"
        ),
        "Measures of the networks": metrics.plot_grouped_bars(network_scores),
        "The TCN's calls": metrics.plot_confusion_matrix(
            leak_free_predictions.evaluate_model("tcn").compute_confusion_matrix(0.5),
            leak_free_run.question.classes,
        ),
        "Events found": metrics.plot_confusion_counts(network_scores, "tp"),
        "The TCN's training": curves.plot_loss_curves("tcn", steps, "Epochs"),
    }
    return StudyResult(
        "shipments",
        results,
        format_leakage_sources(find_leakage_sources(published_run, leak_free_run)),
        serialize_figures(figures),
    )


def _evaluate_grid(
    run: Run, budget: ComputeBudget, on_stage: StageCallback
) -> tuple[HoldoutPredictions, list[EpochMetrics]]:
    """Return the test predictions of every network and head, and the last network's losses."""
    training_data, probabilities = Trainer(run).training_data, {}
    hyperparameters = {"row_budget": budget.learnt, "epochs": budget.epochs, "batch": 128}
    for index, name in enumerate(_NETWORK_NAMES):
        on_stage(name, index / len(_NETWORK_NAMES))
        holdout = evaluate_holdout(
            make_recipe(name, settings=hyperparameters), training_data, run.split
        )
        assert isinstance(holdout.model.scorer, Scorer)
        probabilities[name] = holdout.test_probabilities
        for head, head_probabilities in _evaluate_heads(
            holdout.model.scorer, training_data, run
        ).items():
            probabilities[get_grid_model_name(name, head)] = head_probabilities
    return HoldoutPredictions(run.labels[run.split.test], probabilities), holdout.steps


def _evaluate_heads(
    network: Scorer, training_data: TrainingData, run: Run
) -> dict[str, FloatArray]:
    """Return each head's test probabilities.

    A head is fitted once, on training rows as in the paper, and calibrated on validation rows.
    """
    fold, labels = run.folds[0], training_data.labels
    train_indices = fold.train[sample_stratified(labels[fold.train], _MAX_HEAD_ROWS, run.seed)]
    x_train, x_validation, x_test = (
        network.extract_features(training_data.matrix[row_indices])
        for row_indices in (train_indices, fold.validation, run.split.test)
    )

    def fit_predict_head(recipe: Recipe) -> FloatArray:
        head, _ = fit_estimator(
            recipe, x_train.astype(float), labels[train_indices], run.seed, lambda: None
        )
        score_features = replace(network, head=head).compute_head_scores
        return fit_calibration(score_features(x_validation), labels[fold.validation]).predict_proba(
            score_features(x_test)
        )

    return {
        head: fit_predict_head(make_recipe(head, settings=_HEAD_HYPERPARAMETERS[head]))
        for head in HEAD_NAMES
    }
