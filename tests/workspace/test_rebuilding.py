import shutil

import numpy as np
import pytest

import scrm_core
from scrm_core import Workspace
from scrm_core.models.lightgbm_predictor import LightGBMPredictor


def predict_risks(run, model_name):
    return scrm_core.score(run, run.table.frame.head(200), model=model_name)["risk"]


def change_one_digit(directory):
    text = (directory / "final" / "estimator").read_text()
    digit_index = text.rindex("leaf_value=") + 15
    (directory / "final" / "estimator").write_text(
        f"{text[:digit_index]}{(int(text[digit_index]) + 1) % 10}{text[digit_index + 1 :]}"
    )


CORRUPTIONS = {
    "one digit changed": change_one_digit,
    "truncated estimator": lambda directory: (directory / "final" / "estimator").write_text(
        "tree\nversion=v4"
    ),
    "invalid results": lambda directory: (directory / "results.safetensors").write_bytes(b"junk"),
    "final model deleted": lambda directory: shutil.rmtree(directory / "final"),
    "directory deleted": shutil.rmtree,
}


@pytest.mark.parametrize("corruption", CORRUPTIONS)
def test_corrupt_model_is_rebuilt_once_with_a_notice(stock_run, caplog, corruption):
    runs = Workspace().runs
    entry = runs.add(stock_run)
    CORRUPTIONS[corruption](Workspace().home / "entries" / runs.list_model_entries(entry)[0].id)
    for _ in range(2):
        np.testing.assert_allclose(
            predict_risks(runs.open(entry), "boosting"), predict_risks(stock_run, "boosting")
        )
    assert caplog.text.count("boosting no longer loaded, and was rebuilt") == 1
    is_rebuilt = {
        name: bool(trained_model.metadata.rebuilt)
        for name, trained_model in runs.open(entry).models.items()
    }
    assert is_rebuilt == {"boosting": True, "logistic": False}


def test_model_with_changed_probe_scores_is_rebuilt(stock_run, monkeypatch):
    runs = Workspace().runs
    entry, original_method = runs.add(stock_run), LightGBMPredictor.decision_function
    expected = predict_risks(stock_run, "boosting")
    monkeypatch.setattr(
        LightGBMPredictor,
        "decision_function",
        lambda self, matrix: original_method(self, matrix) + 1,
    )
    np.testing.assert_allclose(predict_risks(runs.open(entry), "boosting"), expected, atol=0.05)
    assert runs.open(entry).models["boosting"].metadata.rebuilt


def test_voting_ensemble_is_rebuilt_with_its_corrupt_members(stock_table):
    ensemble_recipe = scrm_core.make_recipe("vote-scdg", settings={"members": "logistic,tree"})
    run, runs = scrm_core.train(stock_table, models=[ensemble_recipe]), Workspace().runs
    entry = runs.add(run)
    for path in Workspace().home.glob("entries/*/*/*estimator"):
        path.write_bytes(b"junk")
    assert scrm_core.compare(runs.open(entry)).measures().equals(scrm_core.compare(run).measures())
    np.testing.assert_allclose(
        predict_risks(runs.open(entry), "vote-scdg"), predict_risks(run, "vote-scdg")
    )
