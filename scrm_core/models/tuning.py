"""A time-limited greedy search that changes one or two hyperparameters per trial."""

import itertools
import time
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from scrm_core.models.callbacks import StepCallback
from scrm_core.models.hyperparameters import HyperparameterValue
from scrm_core.models.recipe import Recipe

_MAX_TRIALS = 60


def search_hyperparameters(
    recipe: Recipe,
    evaluate_recipe: Callable[[Recipe], float],
    row_count: int,
    seed: int,
    on_step: StepCallback,
) -> tuple[Recipe, str]:
    """Search for better hyperparameter values within `recipe.search_seconds`.

    After the first trial, none starts if the slowest so far would exceed the time left. The number
    of trials therefore depends on the machine.

    Args:
        recipe: The starting point, which is evaluated first.
        evaluate_recipe: Returns a validation score; higher is better.
        row_count: The training rows available. `row_budget` is searched only if it is lower.
        seed: Determines the order of the trials.
        on_step: Called after each trial with the elapsed fraction of the time limit.

    Returns:
        The best recipe, and a note for the user that describes it.
    """
    start_time, rng = time.monotonic(), np.random.default_rng(seed)
    single_changes = [
        (hyperparameter.name, value)
        for hyperparameter in recipe.spec.hyperparameters
        if hyperparameter.name in recipe.settings
        and (hyperparameter.name != "row_budget" or row_count > (recipe.row_budget or row_count))
        for value in hyperparameter.search_values
    ]
    pairs = [pair for pair in itertools.combinations(single_changes, 2) if pair[0][0] != pair[1][0]]
    queue: list[dict[str, HyperparameterValue]] = [{}]
    for group in ([(single_change,) for single_change in single_changes], pairs):
        queue += [dict(group[index]) for index in rng.permutation(len(group))]

    best_recipe, best_score, max_trial_seconds = recipe, -np.inf, 0.0
    evaluated_recipes: list[Recipe] = []
    for change in queue[:_MAX_TRIALS]:
        trial_start_time = time.monotonic()
        if (
            evaluated_recipes
            and trial_start_time - start_time + max_trial_seconds > recipe.search_seconds
        ):
            break
        if (
            candidate := replace(best_recipe, settings=best_recipe.settings | change)
        ) in evaluated_recipes:
            continue
        evaluated_recipes.append(candidate)
        if (validation_score := evaluate_recipe(candidate)) > best_score:
            best_recipe, best_score = candidate, validation_score
        max_trial_seconds = max(max_trial_seconds, time.monotonic() - trial_start_time)
        on_step(min(1, (time.monotonic() - start_time) / recipe.search_seconds), None)
    changes_text = ", ".join(best_recipe.format_changes(recipe)) or "the usual ones"
    return (
        best_recipe,
        f"Tried {len(evaluated_recipes)} settings of {recipe.model}, and chose {changes_text}.",
    )
