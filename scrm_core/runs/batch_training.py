"""Training of several models, in which one model's failure does not stop the others."""

import itertools
import logging
import re
import time
from collections.abc import Iterator, Sequence
from dataclasses import replace

from scrm_core.cluster import Cluster
from scrm_core.errors import OUT_OF_MEMORY_MESSAGE
from scrm_core.models.duration_estimate import estimate_recipe_seconds
from scrm_core.models.recipe import Recipe, make_recipe
from scrm_core.models.registry import ESTIMATOR_SPECS
from scrm_core.runs.job_progress import (
    JobProgress,
    ProgressCallback,
    ProgressTracker,
    ignore_progress,
)
from scrm_core.runs.run import Run, TrainedModel
from scrm_core.runs.training import Trainer
from scrm_core.runs.training_progress import TrainingProgress

_logger = logging.getLogger(__name__)


def assign_model_names(run: Run, recipes: Sequence[Recipe]) -> dict[str, Recipe]:
    """Assign unique model names ("forest", then "forest-2") to the `recipes` that `run` lacks.

    Returns:
        The recipes by name in training order, including the missing members of voting ensembles.
    """
    recipes_by_name = {
        name: trained_model.metadata.recipe for name, trained_model in run.models.items()
    }
    # Ensembles come last, after any members that were not requested separately.
    ensemble_recipes = [recipe for recipe in recipes if recipe.member_names]
    base_recipes = [recipe for recipe in recipes if not recipe.member_names]
    for ensemble in ensemble_recipes:
        for name in ensemble.member_names:
            if (
                name not in {*recipes_by_name, *(recipe.model for recipe in base_recipes)}
                and name in ESTIMATOR_SPECS
            ):
                options = {"effort": ensemble.effort, "search_seconds": ensemble.search_seconds}
                base_recipes.append(make_recipe(name, resampling=ensemble.resampling, **options))  # type: ignore[arg-type]
    for recipe in [*base_recipes, *ensemble_recipes]:
        if recipe not in recipes_by_name.values():
            names = (
                f"{recipe.model}-{suffix}" if suffix > 1 else recipe.model
                for suffix in itertools.count(1)
            )
            recipes_by_name[next(name for name in names if name not in recipes_by_name)] = recipe
    new_recipes = {
        name: recipe for name, recipe in recipes_by_name.items() if name not in run.models
    }
    # Models that share a network are adjacent, because only one network's features are cached.
    group_keys = [recipe.network_recipe or recipe for recipe in new_recipes.values()]
    return dict(
        sorted(
            new_recipes.items(),
            key=lambda item: group_keys.index(item[1].network_recipe or item[1]),
        )
    )


def estimate_training_seconds(run: Run, recipes: Sequence[Recipe]) -> list[float]:
    """Estimate the training time in seconds of each of `recipes`, given the models of `run`."""
    trained_recipes = [trained_model.metadata.recipe for trained_model in run.models.values()]
    row_count, feature_count = len(run.folds[0].train), len(run.encoder.inputs)
    return estimate_recipe_seconds(
        recipes, trained_recipes, row_count, feature_count, len(run.folds)
    )


def train_batch(
    run: Run,
    recipes: Sequence[Recipe],
    on_progress: ProgressCallback,
    cluster: Cluster | None = None,
) -> Iterator[TrainedModel]:
    """Train the `recipes` that `run` lacks, on `cluster` if given, and yield each finished model.

    A model that fails is not raised: it is listed in the `failures` that `on_progress` receives.
    """
    recipes_by_name = assign_model_names(run, recipes)
    return (
        _train_on_cluster(run, recipes_by_name, on_progress, cluster)
        if cluster
        else _train_sequentially(run, recipes_by_name, on_progress)
    )


def train_named_recipes(
    run: Run, recipes_by_name: dict[str, Recipe], on_progress: ProgressCallback = ignore_progress
) -> tuple[list[TrainedModel], JobProgress]:
    """Train `recipes_by_name` in order, and return the trained models and the final progress."""
    tracker = ProgressTracker(on_progress)
    return list(_train_sequentially(run, recipes_by_name, tracker)), tracker.latest


def _train_on_cluster(
    run: Run, recipes_by_name: dict[str, Recipe], on_progress: ProgressCallback, cluster: Cluster
) -> Iterator[TrainedModel]:
    """Train each network with its heads on one worker. Ensembles fit no estimator, so run here."""
    ensemble_recipes = {
        name: recipe for name, recipe in recipes_by_name.items() if recipe.member_names
    }
    base_items = (item for item in recipes_by_name.items() if item[0] not in ensemble_recipes)
    groups = [
        dict(items)
        for _, items in itertools.groupby(
            base_items, lambda item: item[1].network_recipe or item[0]
        )
    ]
    progress = JobProgress("The cluster", "training")

    def train_groups() -> Iterator[tuple[list[TrainedModel], JobProgress]]:
        yield from cluster.map(train_named_recipes, replace(run, models={}), groups)
        yield train_named_recipes(run, ensemble_recipes)

    on_progress(progress)
    for models, group_progress in train_groups():
        for trained_model in models:
            run = run.with_model(trained_model)
            yield trained_model
        finished_names, failures = (
            progress.finished + group_progress.finished,
            progress.failures | group_progress.failures,
        )
        fraction = (len(finished_names) + len(failures)) / max(len(recipes_by_name), 1)
        stage = f"{len(finished_names)} of {len(recipes_by_name)} models trained"
        on_progress(
            progress := JobProgress(
                progress.model, stage, fraction, finished=finished_names, failures=failures
            )
        )


def _train_sequentially(
    run: Run, recipes_by_name: dict[str, Recipe], on_progress: ProgressCallback
) -> Iterator[TrainedModel]:
    trainer, estimates = (
        Trainer(run),
        estimate_training_seconds(run, list(recipes_by_name.values())),
    )
    total_seconds = sum(estimates)
    start_time, completed_fraction, progress = time.monotonic(), 0.0, JobProgress()
    for (name, recipe), estimated_seconds in zip(recipes_by_name.items(), estimates, strict=True):
        model_fraction = estimated_seconds / total_seconds

        def report_progress(
            model_progress: TrainingProgress,
            completed_fraction: float = completed_fraction,
            model_fraction: float = model_fraction,
        ) -> None:
            fraction = completed_fraction + model_fraction * model_progress.fraction
            elapsed_seconds = time.monotonic() - start_time
            remaining_seconds = (
                elapsed_seconds * (1 - fraction) / fraction if fraction > 0.03 else total_seconds
            )
            on_progress(
                replace(
                    progress,  # noqa: B023
                    stage=model_progress.stage,
                    share=fraction,
                    seconds_left=remaining_seconds,
                    steps=model_progress.steps,
                )
            )

        progress = replace(progress, model=name)
        try:
            trained_model = trainer.train_model(name, recipe, report_progress)
        except Exception as error:
            _logger.debug("Training %s failed", name, exc_info=True)
            progress = replace(progress, failures={**progress.failures, name: _format_error(error)})
        else:
            yield trained_model
            progress = replace(progress, finished=(*progress.finished, name))
        completed_fraction += model_fraction
    on_progress(replace(progress, stage="done", share=1.0, seconds_left=0.0))


def _format_error(error: Exception) -> str:
    # torch and LightGBM report a failed allocation only in the message, not as a MemoryError.
    if isinstance(error, MemoryError) or re.search("allocate memory|bad.alloc", str(error)):
        return OUT_OF_MEMORY_MESSAGE
    return f"{str(error).splitlines()[0] if str(error) else type(error).__name__}"
