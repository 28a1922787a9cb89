"""Rough estimates of training time on two cores."""

import math
from collections.abc import Sequence

from scrm_core.models.recipe import Recipe

_REFERENCE_ROW_COUNT, _REFERENCE_FEATURE_COUNT = 10_000, 25
_GLOBAL_IMPORTANCE_SECONDS = 1.5
_SEQUENCE_STEP_COST = 1.1
"""The cost of one sequence step, relative to a published-layout row, where most weights idle."""
_TYPICAL_EARLY_STOPPING_EPOCH = 60
_FITS_PER_HEAD = 3


def estimate_recipe_seconds(
    recipes: Sequence[Recipe],
    trained_recipes: Sequence[Recipe],
    row_count: int,
    feature_count: int,
    fold_count: int,
) -> list[float]:
    """Return the estimated training time of each of `recipes`, in seconds.

    A shared network is counted once, and not at all if one of `trained_recipes` uses it.
    """
    counted_networks = [recipe.network_recipe for recipe in trained_recipes]
    seconds = []
    for recipe in recipes:
        total_seconds, network = _GLOBAL_IMPORTANCE_SECONDS, recipe.network_recipe
        if not recipe.member_names and (network is None or network not in counted_networks):
            base_recipe = network or recipe
            fit_count = fold_count + 2 * (
                base_recipe.spec.supports_refit
                and row_count <= (base_recipe.row_budget or row_count)
            )
            total_seconds += (
                fit_count * _estimate_fit_seconds(base_recipe, row_count, feature_count)
                + base_recipe.search_seconds
            )
            counted_networks.append(network)
        if recipe.spec.components:
            head_seconds = _estimate_fit_seconds(
                recipe.classifier_recipe, row_count // 5, feature_count=2 * _REFERENCE_FEATURE_COUNT
            )
            total_seconds += fold_count * _FITS_PER_HEAD * head_seconds + recipe.search_seconds
        seconds.append(total_seconds)
    return seconds


def _estimate_fit_seconds(recipe: Recipe, row_count: int, feature_count: int) -> float:
    row_count = min(row_count, recipe.row_budget or row_count) * (
        2 if recipe.resampling in ("smote", "adasyn") else 1
    )
    seconds = recipe.spec.fit_seconds * max(row_count / _REFERENCE_ROW_COUNT, 0.1)
    for hyperparameter in recipe.spec.hyperparameters:
        if hyperparameter.cost_exponent and hyperparameter.name in recipe.settings:
            value = float(recipe.settings[hyperparameter.name])
            value = (
                min(value, _TYPICAL_EARLY_STOPPING_EPOCH)
                if hyperparameter.name == "epochs"
                else value
            )
            seconds *= math.pow(value / float(hyperparameter.default), hyperparameter.cost_exponent)
    if recipe.settings.get("layout") == "sequence":
        # The batch size matters less here: even a batch of few rows is a large tensor.
        return (
            seconds
            * feature_count
            * _SEQUENCE_STEP_COST
            * math.pow(float(recipe.settings["batch"]) / 256, 0.6)
        )
    has_wide_layers = recipe.spec.is_feature_extractor and "layout" in recipe.settings
    return seconds * (1 if has_wide_layers else max(0.5, feature_count / _REFERENCE_FEATURE_COUNT))
