import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import expit

import scrm_core
from scrm_core.features.resampling import RESAMPLING_TITLES
from scrm_core.models.calibration import fit_calibration
from tests.synthetic_data import compute_true_risk, make_synthetic_table


def test_calibration_corrects_piecewise_linear_distortion():
    rng = np.random.default_rng(0)
    logits = rng.normal(-1, 2, 40_000)
    labels = (rng.random(len(logits)) < expit(logits)).astype(int)
    scores = np.where(logits > 0, 4 * logits, logits)[:, None] + 3
    actual = fit_calibration(scores, labels).predict_proba(scores)[:, 1]
    assert np.abs(actual - expit(logits)).mean() < 0.01


@given(seed=st.integers(0, 1000), slope=st.floats(-2, 2))
def test_calibration_is_strictly_increasing(seed, slope):
    rng = np.random.default_rng(seed)
    scores = rng.normal(size=(600, 1))
    labels = (rng.random(600) < expit(slope * scores[:, 0])).astype(int)
    risks = fit_calibration(scores, labels).predict_proba(np.linspace(-6, 6, 200)[:, None])[:, 1]
    assert (np.diff(risks) > 0).all()


def test_calibration_smooths_perfect_separation_of_few_rows():
    scores, labels = np.array([[-3.0], [-2], [-2.5], [2], [3], [2.5]]), np.array([0, 0, 0, 1, 1, 1])
    assert fit_calibration(scores, labels).predict_proba(scores)[:, 1].max() < 0.9


@pytest.mark.parametrize("resampling", RESAMPLING_TITLES)
@pytest.mark.parametrize("model", ["boosting", "svm", "knn"])
def test_risk_is_calibrated_for_every_resampling_method(model, resampling):
    recipe = scrm_core.make_recipe(model, resampling=resampling)
    run = scrm_core.train(
        make_synthetic_table(3000, intercept=-4.5), scrm_core.Choices("outcome"), [recipe]
    )
    holdout_frame = make_synthetic_table(5000, seed=9, intercept=-4.5)
    actual = scrm_core.score(run, holdout_frame)["risk"]
    expected = compute_true_risk(holdout_frame, intercept=-4.5)
    assert actual.mean() == pytest.approx(expected.mean(), rel=0.2)
    assert np.abs(actual - expected).mean() < 0.05
