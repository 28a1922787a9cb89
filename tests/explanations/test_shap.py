import itertools
import math

import numpy as np
import pytest

import scrm_core
from scrm_core.explanations.global_importance import compute_global_importance

FEATURE_NAMES = [
    "on_hand",
    "in_transit",
    "forecast_3_months",
    "lead_time_weeks",
    "site",
    "sales_1_month",
]


@pytest.fixture(scope="module")
def small_run(stock_table):
    """A run with few enough features to enumerate every coalition."""
    return scrm_core.train(stock_table.frame[[*FEATURE_NAMES, "backorder"]])


def compute_exact_shapley(model, background, row):
    """Return the Shapley values of `row` by enumerating every subset of the features."""
    feature_count = len(row)

    def evaluate_coalition(coalition):
        matrix = background.matrix.copy()
        matrix[:, list(coalition)] = row[list(coalition)]
        return background.weights @ model.predict_proba_encoded(matrix)[:, 1]

    subsets = [
        subset
        for size in range(feature_count + 1)
        for subset in itertools.combinations(range(feature_count), size)
    ]
    payoffs = {frozenset(subset): evaluate_coalition(subset) for subset in subsets}
    return np.array(
        [
            sum(
                (payoffs[subset | {index}] - payoffs[subset])
                / (feature_count * math.comb(feature_count - 1, len(subset)))
                for subset in payoffs
                if index not in subset
            )
            for index in range(feature_count)
        ]
    )


def get_riskiest_row(run, rank=0):
    """Return the test row at `rank` in descending order of risk, as a one-row frame."""
    return run.get_rows(
        run.split.test[[np.argsort(-run.get_model().test_probabilities[:, 1])[rank]]]
    )


@pytest.mark.parametrize("lead_time", [4.0, np.nan])
def test_shap_equals_exact_shapley_values(small_run, lead_time):
    model = small_run.get_model().load_final_model()
    row = get_riskiest_row(small_run).assign(lead_time_weeks=lead_time)
    explainer = small_run.build_explainer(model)
    expected = compute_exact_shapley(model, explainer.background, small_run.encoder.encode(row)[0])
    actual = explainer.explain_with_shap(row, 1).contributions
    np.testing.assert_allclose([actual[name] for name in FEATURE_NAMES], expected, atol=1e-9)


def test_sampled_shap_approximates_exact_shapley_values(stock_table):
    extra_features = [
        "past_due",
        "safety_stock",
        "unit_price",
        "supplier",
        "sales_3_months",
        "pack_size",
    ]
    run = scrm_core.train(stock_table.frame[[*FEATURE_NAMES, *extra_features, "backorder"]])
    model, row = run.get_model().load_final_model(), get_riskiest_row(run)
    explainer = run.build_explainer(model)
    expected = compute_exact_shapley(model, explainer.background, run.encoder.encode(row)[0])
    explanation = explainer.explain_with_shap(row, 1)
    actual = [explanation.contributions[name] for name in run.encoder.names]
    np.testing.assert_allclose(
        actual, expected, atol=0.01
    )  # one percentage point; the risk is near 90%
    assert explainer.explain_with_shap(row, 1) == explanation


def test_global_shap_is_additive_and_approximates_exact_values(small_run):
    model = small_run.get_model().load_final_model()
    explainer = small_run.build_explainer(model)
    background, sample = explainer.background, explainer.reference.condense(40)
    global_importance = compute_global_importance(model, sample, background, seed=0)
    np.testing.assert_allclose(
        background.mean_probabilities + global_importance.values.sum(axis=1), sample.probabilities
    )
    expected = np.array([compute_exact_shapley(model, background, row) for row in sample.matrix])
    assert np.corrcoef(global_importance.values[:, :, 1].ravel(), expected.ravel())[0, 1] > 0.97
    importance = global_importance.compute_importance(1)[FEATURE_NAMES]
    np.testing.assert_allclose(importance, sample.weights @ np.abs(expected), rtol=0.15, atol=0.001)


def test_shap_base_equals_mean_risk_for_a_rare_event(stock_run):
    model = stock_run.get_model("boosting").load_final_model()
    mean_risk = model.predict_proba(stock_run.get_rows(stock_run.split.development))[:, 1].mean()
    assert stock_run.build_explainer(model).explain_with_shap(
        get_riskiest_row(stock_run), 1
    ).base == pytest.approx(mean_risk, rel=0.08)


def test_shap_preserves_global_rng_state(small_run):
    expected_state = np.random.get_state()[1].copy()  # noqa: NPY002
    small_run.build_explainer(small_run.get_model().load_final_model()).explain_with_shap(
        get_riskiest_row(small_run), 1
    )
    np.testing.assert_array_equal(np.random.get_state()[1], expected_state)  # noqa: NPY002
