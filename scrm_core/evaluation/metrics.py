"""Metrics derived from a confusion matrix, and the titles and descriptions of all metrics."""

from dataclasses import dataclass

import numpy as np

from scrm_core.arrays import FloatArray, IntArray


@dataclass(frozen=True)
class Metric:
    """Display metadata of one metric.

    Attributes:
        title: The name shown to users.
        description: The help text shown to users.
        is_count: Whether the value is a number of rows.
        higher_is_better: False for losses and error counts.
    """

    title: str
    description: str
    is_count: bool = False
    higher_is_better: bool = True


METRICS = {
    "roc_auc": Metric("ROC AUC", "How often an event ranks above a non-event. Chance is 0.5."),
    "pr_auc": Metric("PR AUC", "Mean precision down the ranked list. Chance is the event share."),
    "brier": Metric("Brier score", "Mean squared error of the risks.", higher_is_better=False),
    "balanced_accuracy": Metric("Balanced accuracy", "Each class's share found, averaged."),
    "accuracy": Metric("Accuracy", "Share of rows called right. It flatters a rare outcome."),
    "error": Metric("Error", "Share of rows called wrong.", higher_is_better=False),
    "precision": Metric("Precision", "Of the rows flagged, the share that were events."),
    "recall": Metric("Recall", "Of the events, the share that were flagged."),
    "specificity": Metric("Specificity", "Of the non-events, the share left unflagged."),
    "fpr": Metric("False positive rate", "Non-events flagged.", higher_is_better=False),
    "fnr": Metric("False negative rate", "Events missed.", higher_is_better=False),
    "f1": Metric("F1", "The harmonic mean of precision and recall."),
    "mcc": Metric("MCC", "Correlation between calls and outcomes. Chance is 0."),
    "kappa": Metric("Kappa", "Accuracy beyond what chance gives. Chance is 0."),
    "tp": Metric("TP", "Events flagged.", is_count=True),
    "fp": Metric("FP", "False alarms.", is_count=True, higher_is_better=False),
    "fn": Metric("FN", "Events missed.", is_count=True, higher_is_better=False),
    "tn": Metric("TN", "Non-events left unflagged.", is_count=True),
}


def predict_classes(probabilities: FloatArray, threshold: float) -> IntArray:
    """Return each row's class index: `risk >= threshold` if binary, otherwise the argmax."""
    if probabilities.shape[1] == 2:
        return (probabilities[:, 1] >= threshold).astype(int)
    return np.asarray(probabilities.argmax(axis=1))


def compute_metrics(confusion: FloatArray) -> dict[str, FloatArray]:
    """Compute the threshold-dependent metrics of one or more confusion matrices.

    Multiclass metrics are one-vs-rest: counts are summed, and rates are averaged over the classes
    that occur. MCC and kappa use their multiclass forms.

    Args:
        confusion: Counts of shape (..., actual class, predicted class).

    Returns:
        An array of shape (...) per metric name. An undefined binary rate is NaN; an undefined MCC
        or kappa is 0.
    """
    actual_counts, predicted_counts = confusion.sum(axis=-1), confusion.sum(axis=-2)
    row_count = actual_counts.sum(axis=-1)
    tp = np.diagonal(confusion, axis1=-2, axis2=-1)
    fp, fn = predicted_counts - tp, actual_counts - tp
    tn = row_count[..., None] - tp - fp - fn
    is_binary = confusion.shape[-1] == 2

    def compute_rate(numerator: FloatArray, denominator: FloatArray) -> FloatArray:
        if is_binary:
            return _divide_or_nan(numerator[..., 1], denominator[..., 1])
        return compute_macro_average(np.nan_to_num(_divide_or_nan(numerator, denominator)))

    def compute_macro_average(values: FloatArray) -> FloatArray:
        return _divide_or_nan(
            np.where(actual_counts > 0, values, 0).sum(axis=-1), (actual_counts > 0).sum(axis=-1)
        )

    accuracy = tp.sum(axis=-1) / row_count
    chance_accuracy = (actual_counts * predicted_counts).sum(axis=-1) / row_count**2
    variance_product = (1 - (actual_counts**2).sum(axis=-1) / row_count**2) * (
        1 - (predicted_counts**2).sum(axis=-1) / row_count**2
    )
    recall, specificity = compute_rate(tp, actual_counts), compute_rate(tn, tn + fp)
    counts = {"tp": tp, "fp": fp, "fn": fn, "tn": tn}
    return {
        "balanced_accuracy": compute_macro_average(_divide_or_nan(tp, actual_counts)),
        "accuracy": accuracy,
        "error": 1 - accuracy,
        "precision": compute_rate(tp, predicted_counts),
        "recall": recall,
        "specificity": specificity,
        "fpr": 1 - specificity,
        "fnr": 1 - recall,
        "f1": compute_rate(2 * tp, actual_counts + predicted_counts),
        "mcc": np.nan_to_num(_divide_or_nan(accuracy - chance_accuracy, np.sqrt(variance_product))),
        "kappa": np.nan_to_num(_divide_or_nan(accuracy - chance_accuracy, 1 - chance_accuracy)),
        **{
            name: class_counts[..., 1] if is_binary else class_counts.sum(axis=-1)
            for name, class_counts in counts.items()
        },
    }


def _divide_or_nan(numerator: FloatArray, denominator: FloatArray | IntArray) -> FloatArray:
    return np.asarray(numerator / np.where(denominator > 0, denominator, np.nan))
