from dataclasses import replace

import numpy as np
import pytest

import scrm_core
from scrm_core import Choices, Run, make_recipe
from scrm_core.models.registry import HEAD_NAMES, STANDALONE_SPECS
from scrm_core.runs.batch_training import assign_model_names, train_batch
from tests.synthetic_data import make_synthetic_table

CHOICES = Choices("outcome")
FAST_MLP_RECIPE = make_recipe("mlp", settings={"epochs": 3})


@pytest.mark.parametrize(
    "recipe",
    [
        make_recipe(resampling="smote"),
        FAST_MLP_RECIPE,
        make_recipe("gru+knn", settings={"epochs": 2}),
    ],
    ids=lambda recipe: recipe.model,
)
def test_reported_predictions_do_not_leak_from_test_rows(recipe):
    run = scrm_core.train(make_synthetic_table(), CHOICES, [recipe])
    labels, frame = run.labels.copy(), run.table.frame.copy()
    labels[run.split.test] = 1 - labels[run.split.test]
    perturbed_indices, unchanged_slice = run.split.test[::2], slice(1, None, 2)
    frame.loc[perturbed_indices, "pressure"] = 1e6
    perturbed_run = replace(run, table=replace(run.table, frame=frame), labels=labels, models={})
    (retrained_model,) = train_batch(perturbed_run, [recipe], lambda progress: None)
    np.testing.assert_array_equal(
        retrained_model.validation_probabilities, run.get_model().validation_probabilities
    )
    np.testing.assert_allclose(
        retrained_model.test_probabilities[unchanged_slice],
        run.get_model().test_probabilities[unchanged_slice],
        atol=1e-6,
    )


def test_separate_test_table_is_scored_but_not_trained_on():
    test_frame = make_synthetic_table(400, seed=1)
    run = scrm_core.train(
        make_synthetic_table(), CHOICES, test=test_frame[test_frame.columns[::-1]]
    )
    flipped_frame = test_frame.assign(outcome=test_frame["outcome"].map({"Yes": "No", "No": "Yes"}))
    flipped_run = scrm_core.train(make_synthetic_table(), CHOICES, test=flipped_frame)
    assert (run.split.method, len(run.split.test), len(run.split.development)) == (
        "file",
        400,
        1500,
    )
    np.testing.assert_array_equal(
        scrm_core.score(flipped_run, test_frame)["risk"], run.get_model().test_probabilities[:, 1]
    )


def test_final_model_is_refitted_after_testing(stock_run: Run):
    trained_model, frame = stock_run.get_model("boosting"), stock_run.get_rows(stock_run.split.test)
    np.testing.assert_array_equal(
        trained_model.load_tested_model().predict_proba(frame), trained_model.test_probabilities
    )
    assert not np.allclose(
        trained_model.load_final_model().predict_proba(frame), trained_model.test_probabilities
    )


def test_train_continues_after_one_model_fails():
    invalid_recipe = replace(
        make_recipe("tree"), settings=make_recipe("tree").settings | {"depth": -1}
    )
    with pytest.warns(UserWarning, match="tree could not be trained"):
        run = scrm_core.train(
            make_synthetic_table(), CHOICES, ["logistic", invalid_recipe, "naive-bayes"]
        )
    assert set(run.models) == {"logistic", "naive-bayes"}
    with pytest.raises(scrm_core.ScrmError, match="tree could not be trained"):
        scrm_core.train(make_synthetic_table(), CHOICES, [invalid_recipe])


def test_notes_report_row_budget():
    recipe = make_recipe("forest", settings={"row_budget": 300, "trees": 10})
    metadata = scrm_core.train(make_synthetic_table(), CHOICES, [recipe]).get_model().metadata
    assert metadata.notes == ("Learnt from 300 of 960 rows: its row budget.",)


def test_progress_is_monotonic_and_includes_losses():
    updates = []
    scrm_core.train(
        make_synthetic_table(), CHOICES, ["boosting", "logistic"], on_status=updates.append
    )
    fractions = [progress.share for progress in updates]
    assert fractions == sorted(fractions)
    assert updates[-1].finished == ("boosting", "logistic")
    steps = max((progress.steps for progress in updates), key=len)
    assert steps[-1].training_loss < steps[0].training_loss


def test_assign_model_names_numbers_variants_and_skips_duplicates(stock_run: Run):
    smote_recipe = make_recipe(resampling="smote")
    assert assign_model_names(stock_run, [make_recipe(), smote_recipe, smote_recipe]) == {
        "boosting-2": smote_recipe
    }


def test_every_model_trains_on_forty_rows():
    names = [*STANDALONE_SPECS, *(f"lstm+{head}" for head in HEAD_NAMES)]
    assert set(
        scrm_core.train(make_synthetic_table(40, intercept=0), CHOICES, names).models
    ) == set(names)
