from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.stats import chi2_contingency
from sklearn.metrics import mutual_info_score

import scrm_core
from scrm_core import SelectionSettings, select
from scrm_core.research.lab import feature_weights
from scrm_core.research.lab.apso import is_accepted, run_forward_selection
from scrm_core.research.lab.metric_weights import compute_metric_weights
from scrm_core.research.lab.selection_result import restrict_features
from scrm_core.runs.creation import create_run
from tests.synthetic_data import make_sparse_signal_table, make_synthetic_table

APSO_ONLY_SETTINGS = SelectionSettings(swarm_iterations=0)


def make_run(frame):
    table = scrm_core.read_table(frame)
    return create_run(table, scrm_core.ask(table))


def test_contingency_weights_match_reference_values():
    counts = np.array([[30.0, 10.0], [10.0, 50.0]])
    gain, gain_ratio, symmetric_uncertainty, gini_gain, chi_square = (
        feature_weights.compute_contingency_weights(counts)
    )
    entropy = -0.4 * np.log(0.4) - 0.6 * np.log(0.6)
    assert gain == pytest.approx(mutual_info_score(None, None, contingency=counts.astype(int)))
    assert (gain_ratio, symmetric_uncertainty) == pytest.approx((gain / entropy, gain / entropy))
    assert gini_gain == pytest.approx(0.48 - 0.4 * 0.375 - 0.6 * 10 / 36)
    assert chi_square == pytest.approx(chi2_contingency(counts, correction=False).statistic)
    assert feature_weights.compute_contingency_weights(counts[:1]) == (0, 0, 0, 0, 0)


def test_relief_detects_xor_interaction():
    matrix = np.random.default_rng(0).random((800, 5))
    matrix[:, 4] = 7
    labels = ((matrix[:, 0] > 0.5) ^ (matrix[:, 1] > 0.5)).astype(int)
    weights = feature_weights.compute_relief_weights(matrix, np.zeros(5, dtype=bool), labels)
    assert weights[:2].min() > 5 * weights[2:4].max()
    assert weights[4] == 0


def test_order_candidates_puts_strong_first_and_falls_back_to_all():
    weights = pd.DataFrame([[0.6] * 6, [1] * 5 + [0.5], [1] * 3 + [0] * 3, [0.7] * 6], list("abcd"))
    grades = feature_weights.assign_grades(weights, 0.5)
    assert grades.tolist() == ["strong", "weak", "rejected", "strong"]
    assert feature_weights.order_candidates(weights, grades) == ["d", "a", "b"]
    assert (
        len(
            feature_weights.order_candidates(
                weights, feature_weights.assign_grades(weights * 0, 0.5)
            )
        )
        == 4
    )


def test_metric_weights_match_invariance_properties():
    assert list(compute_metric_weights().values()) == [0.75, 0.5, 0.5, 0.5, 0.75, 0.625]


def test_forward_selection_accepts_interacting_feature_on_second_sweep():
    fitness = {"a": 0.6, "ab": 0.6005, "ac": 0.7, "acd": 0.7, "acb": 0.8, "acbd": 0.8}
    trials = list(
        run_forward_selection(
            "abcd", lambda names: pd.Series([fitness["".join(names)], 1]), "gain", 0
        )
    )
    assert [(trial.sweep, trial.input, trial.kept) for trial in trials] == [
        (1, "a", True), (1, "b", False), (1, "c", True), (1, "d", False),
        (2, "b", True), (2, "d", False),
    ]  # fmt: skip


def test_fitness_and_majority_rules_differ_on_one_weak_classifier():
    scores = pd.Series([0.1, *[0.72] * 6])
    assert (is_accepted(scores, 0, "fitness", 0.7), is_accepted(scores, 0, "majority", 0.7)) == (
        False,
        True,
    )
    assert is_accepted(pd.Series([0.65] * 4 + [0.9] * 3), 0, "majority", 0.7)


def test_select_recovers_informative_features_among_forty():
    selection = select(make_run(make_sparse_signal_table(seed=9)), APSO_ONLY_SETTINGS)
    informative_count = sum(name.startswith("cause") for name in selection.selected_features)
    assert informative_count >= 4
    assert len(selection.selected_features) - informative_count <= 2
    assert selection.subsets["APSO"].roc_auc > selection.subsets["All inputs"].roc_auc - 0.04


def test_select_ignores_test_rows_and_yields_valid_feature_subset():
    run = make_run(make_synthetic_table(700, class_count=3))
    labels, frame = run.labels.copy(), run.table.frame.copy()
    labels[run.split.test] = np.roll(labels[run.split.test], 1)
    frame.loc[run.split.test, "qty, kg"] = labels[run.split.test]
    settings = SelectionSettings(threshold=0.2, swarm_iterations=1)
    expected, actual = (
        select(variant, settings)
        for variant in (run, replace(run, labels=labels, table=replace(run.table, frame=frame)))
    )
    assert (expected.trials, expected.profiles) == (actual.trials, actual.profiles)
    assert expected.subsets["Binary PSO"].inputs == actual.subsets["Binary PSO"].inputs
    assert expected.selected_features[0] == "pressure"
    assert set(restrict_features(run, expected.selected_features).encoder.names) == set(
        expected.selected_features
    )
