"""The Compare page's controls and tabs.

A `metric_table` has a row per candidate (model or baseline) and a column per metric. A `threshold`
of None gives each candidate its own decision threshold.
"""

from collections.abc import Sequence

import numpy as np
import pandas as pd
import streamlit as st

from scrm_core.charts import curves, metrics, model_grid
from scrm_core.evaluation.bootstrap import RESAMPLE_COUNT
from scrm_core.evaluation.metrics import METRICS
from scrm_core.evaluation.ranking_metrics import compute_calibration_curve, compute_ranking_curve
from scrm_core.formatting import format_percent
from scrm_core.runs.baselines import MAJORITY_CLASS
from scrm_core.runs.comparison import Comparison, build_network_grid
from scrm_core.ui.components.display import escape_markdown, render_chart, render_section
from scrm_core.ui.components.job_progress import get_step_label

_THRESHOLDS = (0.001, 0.002, 0.003, 0.005, 0.0075, *(np.arange(1, 100) / 100).tolist())
_DEFAULT_PLOTTED_MODEL_COUNT, _MAX_PLOTTED_MODELS = 5, 9
_THRESHOLD_FREE_METRICS = ("roc_auc", "pr_auc", "brier")


def select_threshold(comparison: Comparison, run_id: str) -> float | None:
    """Render the threshold controls and return the threshold that all models share.

    Returns None if each model uses its own, or if the run has more than two classes.
    """
    if not comparison.run.has_two_classes:
        return None
    default_threshold = comparison.candidates[comparison.best_name].threshold
    slider_column, toggle_column = st.columns([3, 1], vertical_alignment="center")
    is_per_model = toggle_column.toggle(
        "Each model's own",
        key=f"per-model thresholds {run_id}",
        persist_state="session",
        help="Give every model the threshold that suited it best on the validation rows.",
    )
    other_thresholds = [
        value for value in _THRESHOLDS if format_percent(value) != format_percent(default_threshold)
    ]
    threshold = slider_column.select_slider(
        "Flag a row from this risk up",
        sorted([*other_thresholds, default_threshold]),
        default_threshold,
        format_func=format_percent,
        disabled=is_per_model,
        key=f"threshold {run_id} {default_threshold}",
        persist_state="session",
        help=f"It starts at {format_percent(default_threshold)}, "
        f"the best for {comparison.best_name} on the validation rows. "
        "Lower finds more events and raises more false alarms. Moving it changes this page only.",
    )
    return None if is_per_model else float(threshold)


def select_candidates(comparison: Comparison, run_id: str) -> list[str]:
    """Return the models and baselines to plot, rendering a selector if there are many models."""
    model_names = comparison.run.ranking
    baseline_names = [name for name in comparison.candidates if name not in model_names]
    if len(model_names) <= _MAX_PLOTTED_MODELS:
        return [*model_names, *baseline_names]
    selected = st.multiselect(
        "Models to draw",
        model_names,
        model_names[:_DEFAULT_PLOTTED_MODEL_COUNT],
        max_selections=_MAX_PLOTTED_MODELS,
        select_all=False,
        key=f"plotted models {run_id} {len(model_names)}",
        persist_state="session",
        help=f"At first, the best {_DEFAULT_PLOTTED_MODEL_COUNT} on the validation rows. "
        "The Leaderboard has them all.",
    )
    return [*(selected or model_names[:1]), *baseline_names]


def render_model_grid(comparison: Comparison, metric_table: pd.DataFrame) -> None:
    """Render a selected metric for each pair of network and classifier."""
    metric_name = _select_metric(comparison)
    scores = build_network_grid(metric_table[metric_name])
    render_section(f"{METRICS[metric_name].title} on the test rows", "Darker is better.")
    render_chart(model_grid.plot_heatmap(scores, metric_name), "Heat map of the grid")
    left_column, right_column = st.columns(2)
    with left_column:
        render_section(
            "Each network under each classifier", "The centre is the lowest score, not zero."
        )
        render_chart(model_grid.plot_radar(scores), "Radar of the grid")
    with right_column:
        render_section("Each classifier across the networks")
        render_chart(model_grid.plot_boxes(scores, metric_name), "Box plots of the grid")


def render_leaderboard(comparison: Comparison, metric_table: pd.DataFrame) -> None:
    """Render the candidates' main metrics with their bootstrap intervals."""

    def format_with_interval(name: str, metric_name: str) -> str:
        lower, upper = comparison.interval(name, metric_name)
        return f"{metric_table[metric_name][name]:.3f} ({lower:.3f} to {upper:.3f})"

    selection_metric = comparison.run.selection_metric
    models = comparison.run.models
    intervals = {name: comparison.interval(name, selection_metric) for name in metric_table.index}
    render_chart(metrics.plot_leaderboard(metric_table[selection_metric], intervals), "Leaderboard")
    leaderboard = metric_table[["balanced_accuracy", "precision", "recall"]].copy()
    for metric_name in ("pr_auc", "roc_auc"):
        leaderboard.insert(
            0, metric_name, [format_with_interval(name, metric_name) for name in metric_table.index]
        )
    leaderboard.insert(
        0, "Details", [candidate.description for candidate in comparison.candidates.values()]
    )
    leaderboard["Seconds"] = pd.Series(
        {name: round(model.metadata.seconds, 1) for name, model in models.items()}
    )
    _render_leaderboard_table(leaderboard)
    st.caption(
        f"Models are ordered by {METRICS[selection_metric].title} on the validation rows, so "
        "that the test rows choose nothing. Brackets hold 95% bootstrap intervals."
    )


def render_metric_table(comparison: Comparison, metric_table: pd.DataFrame) -> None:
    """Render every metric of every candidate, with its definition."""
    cells = {
        metric.title: [
            "–" if np.isnan(value) else f"{value:,.0f}" if metric.is_count else f"{value:.4f}"
            for value in metric_table[metric_name]
        ]
        for metric_name, metric in METRICS.items()
    }
    frame = pd.DataFrame(cells, index=metric_table.index).T
    frame["What it means"] = [metric.description for metric in METRICS.values()]
    st.dataframe(frame.rename_axis("Measure"), height="content")
    if not comparison.run.has_two_classes:
        st.caption("Each class is set against the rest: shares are averaged, and counts summed.")


def render_confusion_matrices(
    comparison: Comparison, candidate_names: Sequence[str], threshold: float | None
) -> None:
    """Render the confusion matrix of each of `candidate_names` at `threshold`."""
    classes = comparison.run.question.classes
    columns = st.columns(3 if len(classes) == 2 else 2 if len(classes) <= 4 else 1)
    for index, name in enumerate(candidate_names):
        confusion_matrix = comparison.candidates[name].metrics.compute_confusion_matrix(
            comparison.get_threshold(name, threshold)
        )
        with columns[index % len(columns)]:
            render_section(name)
            render_chart(
                metrics.plot_confusion_matrix(confusion_matrix, classes),
                f"Confusion matrix of {name}",
            )


def render_ranking_curves(
    comparison: Comparison, metric_table: pd.DataFrame, class_index: int
) -> None:
    """Render the ROC and precision-recall curves of the class `class_index`."""
    curve_points = {
        name: compute_ranking_curve(
            *comparison.candidates[name].metrics.get_one_vs_rest(class_index)
        )
        for name in metric_table.index
    }
    operating_points = metric_table if comparison.run.has_two_classes else metric_table.iloc[:0]
    left_column, right_column = st.columns(2)
    with left_column:
        render_section("ROC", "Closer to the top left is better. Dots mark the threshold.")
        render_chart(
            curves.plot_ranking_curves(curve_points, operating_points, "fpr", "recall"),
            "ROC curves",
        )
    with right_column:
        render_section(
            "Precision and recall", "Higher is better. For a rare event, trust this one."
        )
        render_chart(
            curves.plot_ranking_curves(curve_points, operating_points, "recall", "precision"),
            "Precision-recall curves",
        )


def render_calibration(
    comparison: Comparison, candidate_names: Sequence[str], class_index: int
) -> None:
    """Render the calibration curves of `candidate_names` for the class `class_index`."""
    render_section(
        "Do the risks come true?", "On the diagonal, a stated 20% happens one time in five."
    )
    metrics_by_name = {
        name: comparison.candidates[name].metrics
        for name in candidate_names
        if name != MAJORITY_CLASS
    }
    curve_points = {
        name: compute_calibration_curve(*candidate_metrics.get_one_vs_rest(class_index))
        for name, candidate_metrics in metrics_by_name.items()
    }
    render_chart(curves.plot_calibration_curves(curve_points), "Calibration curves")


def render_metric_profiles(metric_table: pd.DataFrame) -> None:
    """Render `metric_table` as a radar chart and as grouped bars."""
    left_column, right_column = st.columns([2, 3])
    with left_column:
        render_chart(metrics.plot_radar(metric_table), "Radar of measures")
    with right_column:
        render_chart(metrics.plot_grouped_bars(metric_table), "Bars of measures")


def render_count_metrics(metric_table: pd.DataFrame) -> None:
    """Render a chart for each metric of `metric_table` that is a count."""
    columns = st.columns(2)
    for index, metric_name in enumerate(
        metric_name for metric_name, metric in METRICS.items() if metric.is_count
    ):
        with columns[index % 2]:
            render_section(METRICS[metric_name].title, METRICS[metric_name].description)
            render_chart(
                metrics.plot_confusion_counts(metric_table, metric_name),
                f"{METRICS[metric_name].title} by model",
            )


def render_metric_distribution(
    comparison: Comparison, candidate_names: Sequence[str], threshold: float | None
) -> None:
    """Render box plots of a selected metric over bootstrap resamples of the test rows."""
    metric_name = _select_metric(comparison)
    render_chart(
        metrics.plot_boxes(
            comparison.compute_resampled_metric(metric_name, candidate_names, threshold),
            metric_name,
        ),
        "Box plots",
    )
    st.caption(
        f"Each box holds {RESAMPLE_COUNT} resamples of the test rows: how much is down to luck."
    )


def render_training_curves(comparison: Comparison, candidate_names: Sequence[str]) -> None:
    """Render the loss curve of each model in `candidate_names` that has one."""
    model_metadata = [
        comparison.run.models[name].metadata
        for name in candidate_names
        if name in comparison.run.models
    ]
    iterative_metadata = [metadata for metadata in model_metadata if metadata.steps]
    columns = st.columns(2)
    for index, metadata in enumerate(iterative_metadata):
        with columns[index % 2]:
            render_section(metadata.name)
            figure = curves.plot_loss_curves(
                metadata.name, metadata.steps, get_step_label(metadata.name)
            )
            render_chart(figure, f"Training curve of {metadata.name}")
    if names_without_curve := [metadata.name for metadata in model_metadata if not metadata.steps]:
        st.caption(
            escape_markdown(f"No curve for {', '.join(names_without_curve)}: trained in one step.")
        )


def _select_metric(comparison: Comparison) -> str:
    return st.selectbox(
        "Measure",
        list(METRICS),
        list(METRICS).index(comparison.run.selection_metric),
        format_func=lambda name: METRICS[name].title,
        help="Measures other than the first three move with the threshold.",
        width=260,
    )


def _render_leaderboard_table(frame: pd.DataFrame) -> None:
    column_config = {
        metric_name: st.column_config.TextColumn(metric.title, help=metric.description)
        if metric_name in _THRESHOLD_FREE_METRICS
        else st.column_config.NumberColumn(metric.title, help=metric.description, format="%.3f")
        for metric_name, metric in METRICS.items()
    }
    column_config["Details"] = st.column_config.TextColumn(width="medium")
    st.dataframe(
        frame.rename_axis("Model"), column_config=column_config, height="content", placeholder="–"
    )
