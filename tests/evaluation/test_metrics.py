import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics

from scrm_core.evaluation.bootstrap import BootstrappedMetrics, draw_bootstrap
from scrm_core.evaluation.ranking_metrics import (
    compute_calibration_curve,
    compute_ranking_curve,
    find_best_threshold,
)


def make_predictions(row_count, class_count, seed=0, decimals=2):
    """Return random probabilities, and labels sampled from them."""
    rng = np.random.default_rng(seed)
    scores = np.round(rng.dirichlet(np.ones(class_count), row_count), decimals) + 0.01
    probabilities = scores / scores.sum(axis=1, keepdims=True)
    labels = (rng.random((row_count, 1)) > probabilities.cumsum(axis=1)).sum(axis=1)
    return probabilities, labels


def build_metrics(probabilities, labels, clusters=None):
    """Return bootstrapped metrics, by default with one cluster per row."""
    clusters = np.arange(len(labels)) if clusters is None else clusters
    return BootstrappedMetrics(probabilities, labels, draw_bootstrap(clusters, 0))


def test_metrics_match_hand_computed_values():
    risk = np.repeat([0.9, 0.9, 0.1, 0.1], [30, 10, 20, 40])
    labels = np.repeat([1, 0, 1, 0], [30, 10, 20, 40])
    actual = build_metrics(np.c_[1 - risk, risk], labels).compute_metrics(0.5)
    expected = {"tp": 30, "fp": 10, "fn": 20, "tn": 40, "accuracy": 0.7, "error": 0.3}
    expected |= {"precision": 0.75, "recall": 0.6, "specificity": 0.8, "fpr": 0.2, "fnr": 0.4}
    expected |= {"f1": 2 / 3, "mcc": 1000 / np.sqrt(40 * 50 * 50 * 60), "kappa": 0.4}
    expected |= {"balanced_accuracy": 0.7, "roc_auc": 0.7, "pr_auc": 0.65, "brier": 0.25}
    assert actual == pytest.approx(expected)


@given(seed=st.integers(0, 100), class_count=st.integers(2, 4))
def test_metrics_match_scikit_learn(seed, class_count):
    probabilities, labels = make_predictions(300, class_count, seed)
    actual = build_metrics(probabilities, labels).compute_metrics(0.4)
    is_binary = class_count == 2
    predicted_labels = (
        (probabilities[:, 1] >= 0.4).astype(int) if is_binary else probabilities.argmax(axis=1)
    )
    scores, average = (probabilities[:, 1], "binary") if is_binary else (probabilities, "macro")
    expected = {
        "roc_auc": metrics.roc_auc_score(labels, scores, multi_class="ovr"),
        "pr_auc": metrics.average_precision_score(labels, scores),
        "brier": metrics.brier_score_loss(labels, scores, scale_by_half=True),
        "balanced_accuracy": metrics.balanced_accuracy_score(labels, predicted_labels),
        "precision": metrics.precision_score(labels, predicted_labels, average=average),
        "recall": metrics.recall_score(labels, predicted_labels, average=average),
        "f1": metrics.f1_score(labels, predicted_labels, average=average),
        "mcc": metrics.matthews_corrcoef(labels, predicted_labels),
        "kappa": metrics.cohen_kappa_score(labels, predicted_labels),
    }
    assert {name: actual[name] for name in expected} == pytest.approx(expected)


def test_precision_is_undefined_when_nothing_is_flagged():
    actual = build_metrics(*make_predictions(100, 2)).compute_metrics(1.0)
    assert np.isnan(actual["precision"])
    assert (actual["recall"], actual["mcc"]) == (0, 0)


def test_block_bootstrap_matches_row_bootstrap():
    probabilities, labels = make_predictions(4000, 2, decimals=6)
    draws = np.random.default_rng(1).integers(4000, size=(300, 4000))
    actual = build_metrics(probabilities, labels).compute_resampled_metrics(0.5)
    for name, metric in (
        ("roc_auc", metrics.roc_auc_score),
        ("pr_auc", metrics.average_precision_score),
    ):
        expected = [
            metric(labels[row_indices], probabilities[row_indices, 1]) for row_indices in draws
        ]
        assert actual[name].std() == pytest.approx(np.std(expected), rel=0.2)
        assert actual[name].mean() == pytest.approx(np.mean(expected), abs=0.003)


def test_duplicate_rows_in_a_cluster_do_not_narrow_the_interval():
    probabilities, labels = make_predictions(400, 2)
    row_indices = np.repeat(np.arange(400), 9)
    expected_std = (
        build_metrics(probabilities, labels).compute_resampled_metrics(0.5)["roc_auc"].std()
    )
    actual_std = (
        build_metrics(probabilities[row_indices], labels[row_indices], row_indices)
        .compute_resampled_metrics(0.5)["roc_auc"]
        .std()
    )
    assert actual_std == pytest.approx(expected_std, rel=0.05)


def test_best_threshold_maximizes_mcc():
    probabilities, labels = make_predictions(300, 2)
    risk = probabilities[:, 1]
    expected = max(
        metrics.matthews_corrcoef(labels, risk >= threshold) for threshold in np.unique(risk)
    )
    actual = metrics.matthews_corrcoef(labels, risk >= find_best_threshold(risk, labels == 1))
    assert actual == pytest.approx(expected)


def test_downsampled_curves_preserve_auc_and_calibration():
    probabilities, labels = make_predictions(50_000, 2, decimals=6)
    curve = compute_ranking_curve(probabilities[:, 1], labels == 1)
    assert len(curve) <= 301
    expected_auc = metrics.roc_auc_score(labels, probabilities[:, 1])
    assert metrics.auc(curve["fpr"], curve["recall"]) == pytest.approx(expected_auc, abs=0.005)
    reliability = compute_calibration_curve(probabilities[:, 1], labels == 1)
    np.testing.assert_allclose(reliability["observed"], reliability["stated"], atol=0.025)
