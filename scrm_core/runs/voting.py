"""Fitting of a voting ensemble over models that a run has already trained."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from scrm_core.errors import ModelError
from scrm_core.evaluation.ranking_metrics import find_best_threshold
from scrm_core.formatting import format_list, format_percent
from scrm_core.models.model import VotingWeights
from scrm_core.models.recipe import Recipe
from scrm_core.models.voting import build_voting_loss, normalize_weights
from scrm_core.optimizers.registry import OPTIMIZERS, minimize
from scrm_core.runs.run import Run, TrainedModel


@dataclass(frozen=True, eq=False)
class VotingFit:
    """The fitted parameters of a voting ensemble.

    Attributes:
        members: The member models, in the recipe's order.
        weights: Their weights and, for a majority vote, their decision thresholds.
        note: Display text that states the weights.
    """

    members: list[TrainedModel]
    weights: VotingWeights
    note: str


def get_members(run: Run, names: Sequence[str]) -> list[TrainedModel]:
    """Return the models of `run` that are called `names`.

    Raises:
        ModelError: If `names` has fewer than two distinct names, or one that `run` lacks.
    """
    if len(set(names)) < 2:
        raise ModelError("A vote needs two or more members.")
    if missing_names := [name for name in names if name not in run.models]:
        raise ModelError(f"This run has no trained {format_list(missing_names)} to vote.")
    return [run.models[name] for name in names]


def fit_voting_weights(run: Run, recipe: Recipe) -> VotingFit:
    """Fit the ensemble `recipe` to its members' validation predictions.

    The weights are those of the optimizer's best repetition, or equal if `recipe` has no optimizer.

    Raises:
        ModelError: If there are fewer than two members, or `run` lacks one.
    """
    names, labels = recipe.member_names, run.labels[run.validation_indices]
    members = get_members(run, names)
    if not (optimizer_name := recipe.spec.optimizer):
        # A rare event is never the most probable class, so each member votes at its own threshold.
        thresholds = [
            find_best_threshold(member.validation_probabilities[:, 1], labels == 1)
            for member in members
        ]
        equal_weights = VotingWeights(tuple([1 / len(names)] * len(names)), tuple(thresholds))
        return VotingFit(members, equal_weights, f"One vote each for {format_list(names, 50)}.")
    objective = build_voting_loss([member.validation_probabilities for member in members], labels)
    result = minimize(OPTIMIZERS[optimizer_name][1], objective.problem, seed=run.seed)
    weights = normalize_weights(result.points[np.argmin(result.values)]).tolist()
    weight_labels = (
        f"{name} {format_percent(round(weight, 3))}"
        for name, weight in zip(names, weights, strict=True)
    )
    return VotingFit(
        members, VotingWeights(tuple(weights)), f"Weights: {format_list(weight_labels, 50)}."
    )
