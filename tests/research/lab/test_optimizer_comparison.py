import numpy as np
import pandas as pd
import pytest
from scipy import optimize, stats

import scrm_core
from scrm_core import Run, ScrmError, Workspace, make_recipe
from scrm_core.evaluation import statistical_tests
from scrm_core.models.registry import DEFAULT_VOTING_MEMBERS
from scrm_core.models.voting import build_voting_loss
from scrm_core.runs.batch_training import assign_model_names
from tests.synthetic_data import make_synthetic_table


@pytest.fixture(scope="module")
def run() -> Run:
    return scrm_core.train(
        scrm_core.demo_table("suppliers", rows=5000), models=["vote-scdg", "vote-majority"]
    )


def compute_test_mse(run: Run, probabilities):
    return (
        (probabilities - np.eye(probabilities.shape[1])[run.labels[run.split.test]]) ** 2
    ).mean()


def test_suppliers_demo_has_nine_graded_classes_and_no_leakage(run: Run):
    grades = [name.rpartition("(")[2] for name in run.question.classes]
    assert grades == ["low)"] * 3 + ["medium)"] * 3 + ["high)"] * 3
    assert run.table.simulated
    assert not run.question.leaks


def test_ensemble_trains_missing_members_once_and_predicts_weighted_mean(run: Run):
    assert list(run.models) == [*DEFAULT_VOTING_MEMBERS, "vote-scdg", "vote-majority"]
    assert list(assign_model_names(run, [make_recipe("vote-pso")])) == ["vote-pso"]
    ensemble, frame = run.get_model("vote-scdg").load_final_model(), run.table.frame.head(20)
    member_probabilities = [
        run.get_model(name).load_final_model().predict_proba(frame)
        for name in DEFAULT_VOTING_MEMBERS
    ]
    expected = np.average(
        member_probabilities, axis=0, weights=ensemble.scorer.voting_weights.weights
    )
    np.testing.assert_allclose(ensemble.predict_proba(frame), expected, atol=1e-9)


def test_weighted_vote_beats_majority_vote_and_matches_best_member(run: Run):
    errors = {
        name: compute_test_mse(run, model.test_probabilities) for name, model in run.models.items()
    }
    assert errors["vote-scdg"] < errors["vote-majority"]
    assert errors["vote-scdg"] <= 1.01 * min(errors[name] for name in DEFAULT_VOTING_MEMBERS)


def test_ensemble_round_trips_through_workspace(run: Run):
    repository, frame = Workspace().runs, run.table.frame.head(5)
    reopened_run = repository.open(repository.add(run))
    for name in ("vote-scdg", "vote-majority"):
        pd.testing.assert_frame_equal(
            *(scrm_core.score(variant, frame, model=name) for variant in (run, reopened_run))
        )


def test_quadratic_objective_equals_row_mse_and_has_exact_optimum(run: Run):
    member_probabilities, labels = (
        [run.models[name].validation_probabilities for name in DEFAULT_VOTING_MEMBERS],
        run.labels[run.validation_indices],
    )
    objective, weights = (
        build_voting_loss(member_probabilities, labels),
        np.array([0.2, 0.9, 0.0, 0.4]),
    )
    expected = (
        (np.average(member_probabilities, axis=0, weights=weights) - np.eye(9)[labels]) ** 2
    ).mean()
    assert objective(weights) == pytest.approx(expected)
    assert objective(np.zeros(4)) == pytest.approx(objective(np.ones(4)))
    scipy_result = optimize.minimize(
        lambda x: 100 * objective(x), np.full(4, 0.5), bounds=[(0, 1)] * 4, tol=1e-13
    )
    assert objective(objective.solve_exact_weights()) == pytest.approx(
        scipy_result.fun / 100, rel=1e-7
    )


def test_vote_contest_reaches_optimum_and_reports_both_verdicts(run: Run):
    comparison = scrm_core.vote_contest(run, DEFAULT_VOTING_MEMBERS)
    assert comparison.optimal_value <= comparison.final_objectives.min().min() * (1 + 1e-12)
    assert comparison.final_objectives["SCDG"].median() <= 1.001 * comparison.optimal_value
    assert "tie" in comparison.format_objective_verdict()
    assert "held-out" in comparison.format_holdout_verdict()
    assert comparison.holdout_summary["loss"]["mlp alone"] == pytest.approx(
        compute_test_mse(run, run.models["mlp"].test_probabilities)
    )


def test_ensemble_accepts_run_models_and_rejects_unknown_or_single_member():
    ensemble_recipe = make_recipe("vote-gwo", settings={"members": "Tree-2, logistic"})
    run = scrm_core.train(
        make_synthetic_table(),
        models=["tree", make_recipe("tree", settings={"depth": 2}), ensemble_recipe],
    )
    assert list(run.models) == ["tree", "tree-2", "logistic", "vote-gwo"]
    for members, expected_message in (
        ("oracle,seer", "no trained oracle"),
        ("oracle", "two or more"),
    ):
        with pytest.raises(ScrmError, match=expected_message):
            scrm_core.train(
                make_synthetic_table(),
                models=[make_recipe("vote-ga", settings={"members": members})],
            )


def test_anova_and_rank_sums_match_scipy_with_holm_correction():
    rng = np.random.default_rng(0)
    values = pd.DataFrame(rng.normal([0, 0.1, 1.2], 1, (20, 3)), columns=list("abc"))
    actual, expected = statistical_tests.compute_anova(values), stats.f_oneway(*values.to_numpy().T)
    assert (actual.f_statistic, actual.p_value) == pytest.approx(
        (expected.statistic, expected.pvalue)
    )
    test_results = statistical_tests.compute_rank_sum_tests(values, "a")
    p_value_b, p_value_c = (
        stats.mannwhitneyu(values[name], values["a"], use_continuity=False).pvalue for name in "bc"
    )
    assert test_results["corrected"].tolist() == pytest.approx(
        [max(p_value_b, 2 * p_value_c), 2 * p_value_c]
    )
    assert statistical_tests.compute_anova(values * 0).p_value == 1
