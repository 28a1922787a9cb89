"""Replication of Hachaichi et al. (2024): APSO, then classifiers on the selected features."""

from dataclasses import replace

import numpy as np

from scrm_core.charts import metrics
from scrm_core.features.resampling import resample
from scrm_core.features.sampling import sample_stratified
from scrm_core.models.fitting import TrainingData
from scrm_core.models.hyperparameters import HyperparameterValue
from scrm_core.models.recipe import make_recipe
from scrm_core.questions.question import Choices
from scrm_core.questions.split import Split
from scrm_core.research.charts import feature_selection
from scrm_core.research.lab.feature_selection import select
from scrm_core.research.lab.selection_result import Selection, SelectionSettings, restrict_features
from scrm_core.research.studies.protocols import (
    HoldoutPredictions,
    find_leakage_sources,
    format_leakage_sources,
    get_leaking_columns,
    make_leak_free_run,
    make_published_run,
    make_random_split,
)
from scrm_core.research.studies.registry import ComputeBudget, StageCallback
from scrm_core.research.studies.results import ReplicatedMetric, StudyResult, serialize_figures
from scrm_core.runs.holdout import evaluate_holdout
from scrm_core.runs.run import Run
from scrm_core.runs.training import Trainer
from scrm_core.tables.table import Table

_MAX_SELECTION_ROWS = 1500


def replicate_study(
    table: Table, choices: Choices | None, budget: ComputeBudget, seed: int, on_stage: StageCallback
) -> StudyResult:
    """Select features and train five classifiers on `table` under both protocols.

    The published protocol selects features and applies SMOTE before it splits the rows.
    """
    leak_free_run = make_leak_free_run(table, choices, budget.rows, seed)
    published_run = make_published_run(
        leak_free_run,
        [
            name
            for name in get_leaking_columns(leak_free_run)
            if not _determines_target(leak_free_run, name)
        ],
    )
    on_stage("selecting, as published", 0.15)
    all_indices = np.union1d(published_run.split.development, published_run.split.test)
    published_selection = _select_features(
        replace(published_run, split=replace(published_run.split, development=all_indices))
    )
    on_stage("balancing and learning, as published", 0.4)
    training_data = Trainer(
        restrict_features(published_run, published_selection.selected_features)
    ).training_data
    original_data = training_data.matrix[all_indices], training_data.labels[all_indices]
    resampled_data = resample(*original_data, training_data.encoder, "smote", "min-max", seed)
    split = make_random_split(resampled_data.labels, np.arange(len(resampled_data.labels)), seed)
    published_predictions = _evaluate_classifiers(
        replace(training_data, matrix=resampled_data.matrix, labels=resampled_data.labels),
        split,
        budget,
    )
    on_stage("selecting, leak-free", 0.55)
    leak_free_selection = _select_features(leak_free_run)
    on_stage("learning, leak-free", 0.85)
    leak_free_predictions = _evaluate_classifiers(
        Trainer(
            restrict_features(leak_free_run, leak_free_selection.selected_features)
        ).training_data,
        leak_free_run.split,
        budget,
    )
    scores_by_protocol = (
        published_predictions.compute_metrics(),
        leak_free_predictions.compute_metrics(),
    )
    results = (
        ReplicatedMetric(
            "Accuracy, neural network",
            "0.993",
            *(scores["accuracy"]["mlp"] for scores in scores_by_protocol),
        ),
        ReplicatedMetric(
            "Accuracy, forest",
            "0.943",
            *(scores["accuracy"]["forest"] for scores in scores_by_protocol),
        ),
        ReplicatedMetric(
            "Columns offered",
            "18",
            len(published_selection.profiles),
            len(leak_free_selection.profiles),
        ),
        ReplicatedMetric(
            "Columns kept",
            "10",
            len(published_selection.selected_features),
            len(leak_free_selection.selected_features),
        ),
    )
    figures = {}
    for title, selection, scores in (
        ("the study's protocol", published_selection, scores_by_protocol[0]),
        ("leak-free", leak_free_selection, scores_by_protocol[1]),
    ):
        top_feature = selection.selected_features[0]
        figures[f"Classifiers, {title}"] = metrics.plot_grouped_bars(scores)
        figures[f"APSO's steps, {title}"] = feature_selection.plot_trials(selection.trials)
        figures[f"{top_feature} by class, {title}"] = feature_selection.plot_class_distributions(
            selection.profiles[top_feature], leak_free_run.question.classes
        )
    figures["Six weights per column"] = feature_selection.plot_feature_weights(leak_free_selection)
    leakage_sources = [
        *find_leakage_sources(
            restrict_features(published_run, published_selection.selected_features), leak_free_run
        ),
        "is tested partly on made-up rows",
    ]
    return StudyResult(
        "deliveries", results, format_leakage_sources(leakage_sources), serialize_figures(figures)
    )


def _determines_target(run: Run, name: str) -> bool:
    """Return whether the column `name` only recodes the target. The paper drops such columns."""
    row_indices = run.split.development
    frame = run.table.frame[name].iloc[row_indices].reset_index(drop=True).to_frame("cell")
    classes_per_value = (
        frame.assign(label=run.labels[row_indices])
        .groupby("cell", observed=True)["label"]
        .nunique()
    )
    return run.table.get_kind(name) in ("category", "flag") and bool(classes_per_value.max() == 1)


def _select_features(run: Run) -> Selection:
    row_indices = run.split.development
    sample_indices = row_indices[
        sample_stratified(run.labels[row_indices], _MAX_SELECTION_ROWS, run.seed)
    ]
    sampled_run = replace(run, split=replace(run.split, development=sample_indices))
    return select(sampled_run, SelectionSettings(swarm_iterations=0))


def _evaluate_classifiers(
    training_data: TrainingData, split: Split, budget: ComputeBudget
) -> HoldoutPredictions:
    classifiers: dict[str, dict[str, HyperparameterValue]] = {
        "tree": {},
        "forest": {"trees": 50, "leaf_rows": 1},
        "naive-bayes": {},
        "knn": {},
        "mlp": {"epochs": budget.epochs},
    }
    recipes = (
        make_recipe(name, settings=hyperparameters | {"row_budget": budget.learnt})
        for name, hyperparameters in classifiers.items()
    )
    probabilities = {
        recipe.model: evaluate_holdout(recipe, training_data, split).test_probabilities
        for recipe in recipes
    }
    return HoldoutPredictions(training_data.labels[split.test], probabilities)
