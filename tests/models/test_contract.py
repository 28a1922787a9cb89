"""The contract of every model in the registry, for binary and multiclass targets."""

from dataclasses import replace
from functools import cache

import numpy as np
import pytest

import scrm_core
from scrm_core.evaluation.bootstrap import compute_ranking_metrics
from scrm_core.models.registry import ESTIMATOR_SPECS
from scrm_core.models.serialization import deserialize_model, serialize_model
from tests.synthetic_data import make_synthetic_table

TARGET_CHOICES = scrm_core.Choices(target="outcome")


FAST_HYPERPARAMETERS = {"epochs": 6, "head_epochs": 15, "trees": 25, "head_trees": 25, "rounds": 20}
SEQUENCE_MODEL_NAMES = [
    f"{name}-2" for name in ESTIMATOR_SPECS if name in ("lstm", "bilstm", "gru", "tcn")
]


def make_fast_recipe(name, **overrides):
    """Return a recipe for model `name` with few epochs, trees or rounds, plus `overrides`."""
    hyperparameter_names = {
        hyperparameter.name for hyperparameter in ESTIMATOR_SPECS[name].hyperparameters
    }
    fast_values = (
        {}
        if name == "boosting"
        else {
            key: value for key, value in FAST_HYPERPARAMETERS.items() if key in hyperparameter_names
        }
    )
    return scrm_core.make_recipe(name, settings=fast_values | overrides)


@cache
def train_all_models(class_count, cache_key=1):
    """Train the whole registry in one run, so that each network is trained once.

    A different `cache_key` forces an independent run.
    """
    recipes = [*map(make_fast_recipe, ESTIMATOR_SPECS)]
    recipes += [
        make_fast_recipe(name[:-2], layout="sequence", epochs=3) for name in SEQUENCE_MODEL_NAMES
    ]
    frame = make_synthetic_table(1200, class_count=class_count)
    with pytest.MonkeyPatch.context() as patch:
        # Use one fold and few rows for global importance: these tests check behavior, not
        # precision.
        patch.setattr("scrm_core.runs.creation._MIN_VALIDATION_ROWS_PER_CLASS", 1)
        patch.setattr("scrm_core.explanations.global_importance._ROW_LIMITS", (40, 40))
        return scrm_core.train(frame, TARGET_CHOICES, recipes)


@pytest.fixture(
    params=[
        (name, class_count)
        for class_count in (2, 3)
        for name in [*ESTIMATOR_SPECS, *SEQUENCE_MODEL_NAMES]
    ],
    ids=str,
)
def run(request):
    """A run restricted to one model, for each model and class count."""
    name, class_count = request.param
    full_run = train_all_models(class_count)
    return replace(full_run, models={name: full_run.models[name]})


@pytest.fixture
def frame(run):
    """The first 100 rows of the run's table."""
    return run.table.frame.head(100)


def test_probabilities_sum_to_one(run, frame):
    probabilities = run.get_model().load_final_model().predict_proba(frame)
    assert probabilities.shape == (100, len(run.question.classes))
    assert probabilities.min() > 0
    np.testing.assert_allclose(probabilities.sum(axis=1), 1)


def test_model_learns_synthetic_signal_and_ranks_it_first(run):
    assert (
        compute_ranking_metrics(run.get_model().test_probabilities, run.labels[run.split.test])[
            "roc_auc"
        ]
        > 0.75
    )
    assert (
        run.get_model().global_importance.compute_importance(run.get_class_index()).index[0]
        == "pressure"
    )


def test_training_is_reproducible(run):
    repeated_run = train_all_models(len(run.question.classes), cache_key=2)
    np.testing.assert_allclose(
        repeated_run.get_model(run.ranking[0]).test_probabilities,
        run.get_model().test_probabilities,
        atol=1e-9,
    )


def test_serialization_round_trip_preserves_predictions(run, frame):
    model = run.get_model().load_final_model()
    loaded_model = deserialize_model(*serialize_model(model), run.encoder)
    np.testing.assert_allclose(
        loaded_model.predict_proba(frame), model.predict_proba(frame), atol=1e-9
    )


def test_predict_proba_accepts_missing_and_unseen_values(run, frame):
    edge_case_frame = frame.head(3).assign(
        pressure=[np.nan, 1e12, -1e12], route=["moon", None, "NORTH"]
    )
    probabilities = run.get_model().load_final_model().predict_proba(edge_case_frame)
    np.testing.assert_allclose(probabilities.sum(axis=1), 1)


def test_prediction_is_independent_of_batch_and_row_order(run, frame):
    model = run.get_model().load_final_model()
    expected = model.predict_proba(frame)
    np.testing.assert_allclose(model.predict_proba(frame[::-1])[::-1], expected, atol=1e-5)
    np.testing.assert_allclose(model.predict_proba(frame.iloc[[7]])[0], expected[7], atol=1e-5)


def test_shap_is_additive_and_lime_is_deterministic(run, frame, monkeypatch):
    model, row, class_index = (
        run.get_model().load_final_model(),
        frame.iloc[[5]],
        run.get_class_index(),
    )
    monkeypatch.setitem(model.__dict__, "evaluation_budget", 800)
    explainer = run.build_explainer(model)
    explanation = explainer.explain_with_shap(row, class_index)
    assert explanation.risk == pytest.approx(model.predict_proba(row)[0, class_index])
    assert explanation.base + sum(explanation.contributions.values()) == pytest.approx(
        explanation.risk, abs=1e-5
    )
    assert set(explanation.contributions) == {"pressure", "route", "qty, kg", "a:b"}
    first_contributions, second_contributions = (
        explainer.explain_with_lime(row, class_index).contributions for _ in range(2)
    )
    assert first_contributions == pytest.approx(second_contributions, abs=1e-9)


def test_scenario_moves_risk_in_the_synthetic_direction(run, frame):
    worklist = scrm_core.worklist(run, frame)
    scenario = scrm_core.Scenario(changes=(scrm_core.parse_change(run, "pressure += 1"),))
    result = scrm_core.play(worklist, scenario)
    assert result.after.expected > 1.2 * result.before.expected
