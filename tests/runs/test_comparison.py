import numpy as np
import pytest

import scrm_core
from scrm_core import Choices, Run, make_recipe
from scrm_core.runs.baselines import MAJORITY_CLASS, SINGLE_FEATURE_RULE
from tests.synthetic_data import make_synthetic_table

CHOICES = Choices("outcome")


def test_verdict_reports_significant_difference():
    stump = make_recipe("tree", settings={"depth": 1})
    comparison = scrm_core.compare(
        scrm_core.train(make_synthetic_table(8000), CHOICES, [stump, "logistic"])
    )
    assert comparison.verdict().startswith("logistic wins")
    assert comparison.verdict().endswith("over tree is real.")


def test_verdict_reports_tie_for_nearly_identical_models():
    variant = make_recipe("logistic", settings={"l2": 1.01})
    comparison = scrm_core.compare(
        scrm_core.train(make_synthetic_table(8000), CHOICES, ["logistic", variant])
    )
    assert "too close to call" in comparison.verdict()


def test_verdict_reports_no_gain_over_baseline_for_random_target():
    frame = make_synthetic_table().assign(outcome=make_synthetic_table(seed=5)["outcome"])
    assert "not clearly better" in scrm_core.compare(scrm_core.train(frame, CHOICES)).verdict()


def test_baselines_are_majority_class_and_most_predictive_feature():
    run = scrm_core.train(make_synthetic_table(intercept=-2), CHOICES, ["logistic"])
    comparison = scrm_core.compare(run)
    metrics = comparison.measures(threshold=0.01)
    assert comparison.candidates[SINGLE_FEATURE_RULE].description == "pressure alone"
    assert comparison.candidates[MAJORITY_CLASS].description == "always No"
    assert metrics.loc[MAJORITY_CLASS, "roc_auc"] == 0.5
    assert metrics.loc[MAJORITY_CLASS, "accuracy"] == pytest.approx(
        np.mean(run.labels[run.split.test] == 0)
    )


def test_threshold_changes_only_threshold_dependent_metrics(stock_run: Run):
    comparison = scrm_core.compare(stock_run)
    low_threshold_metrics, high_threshold_metrics = (
        comparison.measures(threshold).loc["boosting"] for threshold in (0.02, 0.3)
    )
    assert low_threshold_metrics["recall"] > high_threshold_metrics["recall"]
    assert low_threshold_metrics["fp"] > high_threshold_metrics["fp"]
    assert low_threshold_metrics["roc_auc"] == high_threshold_metrics["roc_auc"]
