import pytest

from scrm_core import ScrmError, make_recipe


def test_make_recipe_parses_string_values():
    recipe = make_recipe("Boosting", settings={"leaves": "8", "l2": "2", "cover": "False"})
    assert [recipe.settings[name] for name in ("leaves", "l2", "cover")] == [8, 2.0, False]


@pytest.mark.parametrize(
    ("model", "settings", "message"),
    [
        ("xgboost", {}, "Choose from boosting"),
        ("tree", {"trees": 5}, "no setting trees"),
        ("tree", {"depth": 0}, "whole number from 1 to 64"),
        ("tree", {"depth": "deep"}, "whole number"),
        ("boosting", {"l2": "nan"}, "must be a number"),
        ("svm", {"kernel": "wavy"}, "one of rbf"),
    ],
)
def test_make_recipe_rejects_invalid_input_and_lists_allowed_values(model, settings, message):
    with pytest.raises(ScrmError, match=message):
        make_recipe(model, settings=settings)
