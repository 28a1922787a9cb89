"""Replication of Shajalal et al. (2022): a CNN for a rare event, explained by SHAP and LIME."""

from scrm_core.charts import curves, explanations, profiling
from scrm_core.explanations.reason_codes import format_feature_values
from scrm_core.models.recipe import make_recipe
from scrm_core.questions.question import Choices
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
from scrm_core.runs.training import Trainer
from scrm_core.tables.table import Table

_SCALING_EXPLANATION = (
    "Here the study's protocol does worse, so the gap is no leak. Its scaling squeezes heavy-"
    "tailed quantities into a sliver near zero; SCRM scales by rank, and adds days of cover."
)
_MIN_AUC_GAP = 0.02


def replicate_study(
    table: Table, choices: Choices | None, budget: ComputeBudget, seed: int, on_stage: StageCallback
) -> StudyResult:
    """Train the CNN on `table` under both protocols, and explain the leak-free one."""
    leak_free_run = make_leak_free_run(table, choices, budget.rows, seed)
    published_run = make_published_run(leak_free_run, [])
    hyperparameters = {"row_budget": budget.learnt, "epochs": budget.epochs}
    on_stage("the network, as published", 0.15)
    recipe = make_recipe("cnn", effort="published", settings=hyperparameters)
    published_holdout = evaluate_holdout(
        recipe, Trainer(published_run).training_data, published_run.split
    )
    on_stage("the network, leak-free", 0.55)
    leak_free_holdout = evaluate_holdout(
        make_recipe("cnn", settings=hyperparameters),
        Trainer(leak_free_run).training_data,
        leak_free_run.split,
    )
    published_predictions = HoldoutPredictions(
        published_run.labels[published_run.split.test],
        {"the study's protocol": published_holdout.test_probabilities},
    )
    leak_free_predictions = HoldoutPredictions(
        leak_free_run.labels[leak_free_run.split.test],
        {"cnn": leak_free_holdout.test_probabilities},
    )
    metrics_by_protocol = (
        published_predictions.compute_metrics().iloc[0],
        leak_free_predictions.compute_metrics().iloc[0],
    )
    results = (
        ReplicatedMetric(
            "ROC AUC", "0.9489", *(metrics["roc_auc"] for metrics in metrics_by_protocol)
        ),
        ReplicatedMetric(
            "Precision-recall AUC", "–", *(metrics["pr_auc"] for metrics in metrics_by_protocol)
        ),
        ReplicatedMetric(
            "Accuracy, always the usual answer",
            "0.993",
            published_predictions.majority_fraction,
            leak_free_predictions.majority_fraction,
        ),
    )
    on_stage("explaining", 0.75)
    class_index, explainer = (
        leak_free_run.get_class_index(),
        leak_free_run.build_explainer(leak_free_holdout.model),
    )
    riskiest_row = leak_free_run.get_rows(
        leak_free_run.split.test[[leak_free_holdout.test_probabilities[:, class_index].argmax()]]
    )
    formatted_values = format_feature_values(riskiest_row, leak_free_run.encoder)
    class_sizes = leak_free_run.count_rows_by_class(leak_free_run.split.development)
    roc_curves = published_predictions.compute_curves(
        class_index
    ) | leak_free_predictions.compute_curves(class_index)
    figures = {
        "The classes": profiling.plot_class_balance(
            leak_free_run.question.classes, class_sizes.tolist()
        ),
        "ROC of both networks": curves.plot_ranking_curves(
            roc_curves, leak_free_predictions.compute_metrics().iloc[:0], "fpr", "recall"
        ),
        "The riskiest row, by SHAP": explanations.plot_waterfall(
            explainer.explain_with_shap(riskiest_row, class_index), formatted_values
        ),
        "The same row, by LIME": explanations.plot_lime_weights(
            explainer.explain_with_lime(riskiest_row, class_index), formatted_values
        ),
        "What drives risk overall": explanations.plot_importance(
            explainer.compute_global_importance(seed).compute_importance(class_index).head(10)
        ),
    }
    is_published_worse = (
        metrics_by_protocol[1]["roc_auc"] - metrics_by_protocol[0]["roc_auc"] > _MIN_AUC_GAP
    )
    explanation = (
        _SCALING_EXPLANATION
        if is_published_worse
        else format_leakage_sources(find_leakage_sources(published_run, leak_free_run))
    )
    return StudyResult("backorders", results, explanation, serialize_figures(figures))
