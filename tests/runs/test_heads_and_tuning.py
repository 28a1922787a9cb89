from dataclasses import replace
from inspect import signature

import numpy as np
import pytest

import scrm_core
from scrm_core import Run, Workspace, make_recipe
from scrm_core.models.networks.base import Network
from scrm_core.models.registry import STANDALONE_SPECS
from scrm_core.models.tuning import search_hyperparameters
from scrm_core.runs.batch_training import estimate_training_seconds, train_batch
from tests.synthetic_data import make_synthetic_table


@pytest.fixture
def network_calls(monkeypatch):
    """The row count of each call to `Network.fit` and `Network.transform`, by method name."""
    row_counts_by_method = {"fit": [], "transform": []}
    for name, row_counts in row_counts_by_method.items():

        def record_call(
            self,
            features,
            *args,
            row_counts=row_counts,
            original_method=getattr(Network, name),  # noqa: B008
            **kwargs,
        ):
            row_counts.append(len(features))
            return original_method(self, features, *args, **kwargs)

        record_call.__signature__ = signature(getattr(Network, name))
        monkeypatch.setattr(Network, name, record_call)
    return row_counts_by_method


def test_heads_share_one_network_fit_and_feature_extraction(network_calls):
    run = scrm_core.train(
        make_synthetic_table(4001), models=["lstm+knn", "logistic", "lstm+svm", "lstm"]
    )
    assert len(network_calls["fit"]) == len(run.folds)
    for row_indices in (run.folds[0].validation, run.split.test):
        assert network_calls["transform"].count(len(row_indices)) == 1

    repository = Workspace().runs
    reopened_run = repository.open(repository.add(run))
    (added_model,) = train_batch(
        reopened_run, [make_recipe("lstm+random-tree")], lambda progress: None
    )
    assert len(network_calls["fit"]) == len(run.folds)
    assert "Shares the network" in added_model.metadata.notes[0]


def test_head_does_not_inherit_network_overfitting():
    rng = np.random.default_rng(5)
    noise_columns = {f"c{index}": rng.normal(size=1500) for index in range(30)}
    frame = make_synthetic_table(1500, intercept=-0.5)[["outcome"]].assign(**noise_columns)
    hyperparameters = {"epochs": 15, "patience": 15, "head_neighbours": 5}
    run = scrm_core.train(frame, models=[make_recipe("gru+knn", settings=hyperparameters)])
    trained_model = run.get_model()
    assert trained_model.metadata.steps[-1].training_loss < 0.3
    assert trained_model.metadata.validation["roc_auc"] < 0.58
    assert (
        np.abs(trained_model.test_probabilities[:, 1] - np.mean(frame["outcome"] == "Yes")).max()
        < 0.15
    )
    assert trained_model.load_final_model().scorer.head.n_samples_fit_ == len(
        run.folds[0].validation
    )


def test_search_improves_poor_hyperparameter_and_records_it():
    stump = make_recipe("tree", settings={"depth": 1})
    thorough_recipe = replace(stump, effort="thorough", search_seconds=600)
    run = scrm_core.train(make_synthetic_table(3000), models=[stump, thorough_recipe])
    assert run.ranking == ["tree-2", "tree"]
    assert run.get_model("tree-2").load_final_model().recipe.settings["depth"] > 1
    assert "and chose depth" in run.get_model("tree-2").metadata.notes[0]


def test_search_starts_no_trial_that_would_exceed_time_limit(monkeypatch):
    trials = []
    monkeypatch.setattr("scrm_core.models.tuning.time.monotonic", lambda: 10.0 * len(trials))
    recipe = make_recipe("boosting", effort="thorough", search_seconds=45)
    search_hyperparameters(
        recipe, lambda candidate: trials.append(candidate) or 0, 100, 0, lambda fraction, step: None
    )
    assert len(trials) == 4


@pytest.mark.parametrize("effort", ["published", "thorough"])
def test_every_estimator_trains_at_every_effort(effort, monkeypatch):
    monkeypatch.setattr("scrm_core.runs.creation._MIN_VALIDATION_ROWS_PER_CLASS", 1)
    monkeypatch.setattr("scrm_core.explanations.global_importance._ROW_LIMITS", (12, 12))
    recipes = []
    for name in [*STANDALONE_SPECS, "gru+mlp", "gru+forest"]:
        defaults = make_recipe(name).settings
        overrides = {key: 2 for key in ("epochs", "head_epochs", "rounds") if key in defaults}
        recipes.append(make_recipe(name, effort=effort, settings=overrides, search_seconds=0.2))
    assert len(scrm_core.train(make_synthetic_table(200), models=recipes).models) == len(recipes)


def test_duration_estimate_counts_shared_network_once_and_grows_with_effort(stock_run: Run):
    first_seconds, second_seconds = estimate_training_seconds(
        stock_run, [make_recipe("tcn+knn"), make_recipe("tcn+knn")]
    )
    assert second_seconds < first_seconds / 2
    for options in (
        {"effort": "published"},
        {"effort": "thorough"},
        {"settings": {"layout": "sequence"}},
    ):
        assert (
            estimate_training_seconds(stock_run, [make_recipe("tcn+knn", **options)])[0]
            > first_seconds
        )
