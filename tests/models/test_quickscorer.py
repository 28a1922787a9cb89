import subprocess
import sys

import numpy as np
import pytest

import scrm_core
from scrm_core.models.boosting import Boosting


def make_mixed_features(row_count, seed):
    """Return features and a noisy continuous target.

    There are two numeric features with NaN, one without, and a categorical one with NaN.
    """
    rng = np.random.default_rng(seed)
    features = np.c_[rng.normal(size=(row_count, 3)).round(1), rng.integers(12, size=row_count)]
    features[:, [0, 1, 3]] = np.where(
        rng.random((row_count, 3)) < 0.1, np.nan, features[:, [0, 1, 3]]
    )
    signal = np.nan_to_num(features, nan=1) @ [1, -1, 1, 0] + 2 * np.isin(features[:, 3], [0, 5, 7])
    return features, signal + rng.normal(size=row_count)


@pytest.mark.parametrize("class_thresholds", [[0.5], [-1, 0, 2]])
@pytest.mark.parametrize("leaves", [2, 32, 40])
def test_scores_match_lightgbm(class_thresholds, leaves):
    features, signal = make_mixed_features(4000, seed=0)
    model = Boosting(trees=60, leaves=leaves, categorical=(3,)).fit(
        features, np.digitize(signal, class_thresholds)
    )
    test_features = make_mixed_features(5000, seed=1)[0]
    test_features[::9, 2] = np.nan
    test_features[::11, 3] = 250
    test_features[::13, 0] = 1e30
    test_features[::17, 1] = -1e30
    assert model.predictor_.uses_quickscorer == (leaves <= 32)
    expected = model.booster_.predict(test_features, raw_score=True)
    np.testing.assert_allclose(model.decision_function(test_features), expected, atol=1e-12)


def test_model_without_splits_predicts_the_base_rate():
    model = Boosting().fit(np.zeros((40, 2)), np.arange(40) % 4 // 3)
    np.testing.assert_allclose(model.predict_proba(np.ones((3, 2)))[:, 1], 0.25)


def test_stored_model_scores_without_importing_lightgbm_or_sklearn(stock_run):
    scrm_core.Workspace().runs.add(stock_run, "run")
    program = """import sys, scrm_core
runs = scrm_core.Workspace().runs
run = runs.open(runs.find("run"))
print(scrm_core.score(run, run.table)["risk"].sum(), {"lightgbm", "sklearn"} & set(sys.modules))"""
    total_risk, imported_modules = subprocess.check_output(
        [sys.executable, "-c", program], text=True
    ).split()
    assert float(total_risk) == pytest.approx(
        scrm_core.score(stock_run, stock_run.table)["risk"].sum()
    )
    assert imported_modules == "set()"
