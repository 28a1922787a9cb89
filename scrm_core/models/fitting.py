"""One fit of one recipe: row budget, preprocessing, resampling and estimator."""

import inspect
import pkgutil
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, cast

import numpy as np

from scrm_core.arrays import FloatArray, IntArray
from scrm_core.features.encoding import FeatureEncoder
from scrm_core.features.engineering import derive_features
from scrm_core.features.preprocessing import fit_preprocessor
from scrm_core.features.resampling import resample
from scrm_core.features.sampling import compute_sample_weights, sample_stratified
from scrm_core.features.scaling import Scaling
from scrm_core.models.callbacks import StepCallback, ValidationSet, ignore_step
from scrm_core.models.estimator_spec import COVER_RATIOS
from scrm_core.models.model import Scorer
from scrm_core.models.recipe import Recipe

_MAX_EARLY_STOPPING_ROWS = 20_000


@dataclass(frozen=True, eq=False)
class TrainingData:
    """The encoded rows of a table, with their labels.

    Attributes:
        encoder: The encoder that produced `matrix`.
        matrix: Shape (rows, features).
        labels: The class index of each row.
        shortage_sign: Multiplies each feature's monotonic direction.
        seed: Seeds sampling, resampling and the estimator.
    """

    encoder: FeatureEncoder
    matrix: FloatArray
    labels: IntArray
    shortage_sign: int
    seed: int


def build_estimator(recipe: Recipe, **context: Any) -> Any:
    """Return an unfitted estimator, passing the hyperparameters and `context` that it accepts."""
    factory = pkgutil.resolve_name(f"scrm_core.models.{recipe.spec.factory_path}")
    parameters = inspect.signature(factory).parameters
    arguments = recipe.settings | context
    return factory(**{name: value for name, value in arguments.items() if name in parameters})


def fit_scorer(
    recipe: Recipe,
    training_data: TrainingData,
    train_indices: IntArray,
    validation_indices: IntArray | None,
    on_step: StepCallback,
) -> tuple[Scorer, list[str]]:
    """Fit the preprocessor and the estimator of `recipe`.

    Args:
        recipe: A recipe that is neither a voting ensemble nor a head on a network.
        training_data: The whole table.
        train_indices: The rows to fit on, subsampled to the recipe's row budget.
        validation_indices: The rows for early stopping. None disables it.
        on_step: Receives progress, if the estimator reports any.

    Returns:
        The uncalibrated scorer, and notes for the user.
    """
    encoder, seed, notes = training_data.encoder, training_data.seed, []
    sampled_indices = train_indices[
        sample_stratified(training_data.labels[train_indices], recipe.row_budget, seed)
    ]
    if len(sampled_indices) < len(train_indices):
        notes.append(
            f"Learnt from {len(sampled_indices):,} of {len(train_indices):,} rows: its row budget."
        )
    matrix, labels = training_data.matrix[sampled_indices], training_data.labels[sampled_indices]

    scaling = cast(Scaling, recipe.settings.get("scaling", "quantile"))
    derive_cover_ratios = bool(recipe.settings.get("cover", COVER_RATIOS.default))
    layout = recipe.spec.layout
    preprocessor = fit_preprocessor(
        matrix, labels, encoder, layout, scaling, include_cover=derive_cover_ratios
    )
    resampled_data = resample(matrix, labels, encoder, recipe.resampling, scaling, seed)
    notes += filter(None, [resampled_data.note])

    def build_validation_set() -> ValidationSet | None:
        if validation_indices is None:
            return None
        row_indices = validation_indices[
            sample_stratified(
                training_data.labels[validation_indices], _get_max_validation_rows(recipe), seed
            )
        ]
        labels = training_data.labels[row_indices]
        weights = compute_sample_weights(
            labels, np.bincount(resampled_data.labels, resampled_data.weights)
        )
        return ValidationSet(
            preprocessor.transform(training_data.matrix[row_indices], encoder), labels, weights
        )

    features = derive_features(matrix[:0], encoder, include_cover=derive_cover_ratios)
    estimator, estimator_notes = fit_estimator(
        recipe,
        preprocessor.transform(resampled_data.matrix, encoder),
        resampled_data.labels,
        seed,
        build_validation_set,
        on_step,
        resampled_data.weights,
        categorical=tuple(
            index for index, feature in enumerate(features) if feature.is_categorical
        ),
        directions=tuple(feature.direction * training_data.shortage_sign for feature in features),
    )
    return Scorer(encoder, preprocessor, estimator), notes + estimator_notes


def fit_estimator(
    recipe: Recipe,
    features: FloatArray,
    labels: IntArray,
    seed: int,
    build_validation_set: Callable[[], ValidationSet | None],
    on_step: StepCallback = ignore_step,
    weights: FloatArray | None = None,
    **context: Any,
) -> tuple[Any, list[str]]:
    """Build and fit an estimator, passing only the arguments that it accepts.

    Args:
        recipe: Names the estimator and its hyperparameters.
        features: Preprocessed, shape (rows, features).
        labels: The class index of each row.
        seed: Assigned to every `random_state` parameter, including nested ones.
        build_validation_set: Called only if the estimator supports early stopping.
        on_step: Receives progress, if the estimator reports any.
        weights: Row weights. If the estimator accepts none, a note says so.
        **context: Further arguments for the estimator's factory.

    Returns:
        The fitted estimator, and notes for the user.
    """
    estimator = build_estimator(
        recipe, row_count=len(labels), feature_count=features.shape[1], **context
    )
    seed_parameters = [name for name in estimator.get_params() if name.endswith("random_state")]
    estimator.set_params(**dict.fromkeys(seed_parameters, seed))
    fit_kwargs, notes = _build_weight_kwargs(estimator, weights), []
    if weights is not None and not fit_kwargs:
        notes.append("It takes no class weights; its calibration does the same job.")
    fit_parameters = inspect.signature(estimator.fit).parameters
    if "on_step" in fit_parameters:
        fit_kwargs["on_step"] = on_step
    if "validation" in fit_parameters:
        fit_kwargs["validation"] = build_validation_set()
    return estimator.fit(features, labels, **fit_kwargs), notes


def _get_max_validation_rows(recipe: Recipe) -> int:
    """Return a row limit that keeps validation cheaper than training."""
    is_sequence_layout = recipe.settings.get("layout") == "sequence"
    return _MAX_EARLY_STOPPING_ROWS // (
        20 if is_sequence_layout else 3 if "layout" in recipe.settings else 1
    )


def _build_weight_kwargs(estimator: Any, weights: FloatArray | None) -> dict[str, Any]:
    step_name, final_estimator = getattr(estimator, "steps", [(None, estimator)])[-1]
    if weights is None or "sample_weight" not in inspect.signature(final_estimator.fit).parameters:
        return {}
    return {f"{step_name}__sample_weight" if step_name else "sample_weight": weights}
