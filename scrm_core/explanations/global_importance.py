"""Global feature importance from SHAP values of many rows."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from scrm_core.arrays import FloatArray, IntArray
from scrm_core.explanations.background import ReferenceSample
from scrm_core.features.encoding import FeatureEncoder
from scrm_core.models.callbacks import StepCallback, ignore_step
from scrm_core.models.model import Model

_ROW_LIMITS = (12, 400)
_MIN_RELIABLE_ROWS = 100
_BUDGET_IN_LOCAL_EXPLANATIONS = 10
_CELLS_PER_BATCH = 1_000_000


@dataclass(frozen=True, eq=False)
class GlobalImportance:
    """SHAP values of a weighted sample of rows.

    Attributes:
        encoder: Names and decodes the features.
        matrix: The explained rows, shape (rows, features). High-risk rows are oversampled.
        weights: The fraction of the table that each row represents.
        values: SHAP values in probability units, shape (rows, features, classes).
    """

    encoder: FeatureEncoder
    matrix: FloatArray
    weights: FloatArray
    values: FloatArray

    @property
    def has_small_sample(self) -> bool:
        """Whether too few rows were explained for a reliable estimate, as with a slow model."""
        return len(self.matrix) < _MIN_RELIABLE_ROWS

    def compute_importance(self, class_index: int) -> pd.Series:
        """Return each feature's weighted mean |SHAP value| for `class_index`, largest first."""
        means = self.weights @ np.abs(self.values[:, :, class_index])
        return pd.Series(means, index=self.encoder.names).sort_values(
            ascending=False, kind="stable"
        )

    def select_top_features(self, class_index: int, max_features: int) -> IntArray:
        """Return the sorted indices of the features with the largest max |SHAP value|."""
        return np.sort(
            np.argsort(-np.abs(self.values[:, :, class_index]).max(axis=0))[:max_features]
        )

    def get_effects(self, name: str, class_index: int) -> pd.DataFrame:
        """Return the decoded `value`, SHAP `effect` and `weight` of feature `name` in each row."""
        feature_index = self.encoder.names.index(name)
        feature_values = self.encoder.inputs[feature_index].decode(self.matrix[:, feature_index])
        shap_values = self.values[:, feature_index, class_index]
        return pd.DataFrame(
            {"value": feature_values, "effect": shap_values, "weight": self.weights}
        )


def compute_global_importance(
    model: Model,
    reference: ReferenceSample,
    background: ReferenceSample,
    seed: int,
    on_step: StepCallback = ignore_step,
    budget_multiplier: int = 1,
) -> GlobalImportance:
    """Estimate SHAP values of many rows by antithetic permutation sampling, in few model calls.

    Each background row is changed into the explained row one feature at a time, in its own random
    order and again in reverse. Each step's change in probability is attributed to that feature, so
    the values sum to the row's probability minus the background mean.

    Args:
        model: Its evaluation budget sets how many rows are explained.
        reference: The sample that the explained rows are condensed from.
        background: Supplies the values of masked features.
        seed: Seeds the permutations.
        on_step: Called after each batch with the completed fraction.
        budget_multiplier: Scales the number of explained rows, within fixed limits.
    """
    feature_count = reference.matrix.shape[1]
    evaluations_per_row = 2 * len(background.weights) * feature_count
    max_rows = (
        budget_multiplier
        * _BUDGET_IN_LOCAL_EXPLANATIONS
        * model.evaluation_budget
        // evaluations_per_row
    )
    sample = reference.condense(int(np.clip(max_rows, *_ROW_LIMITS)))
    rng = np.random.default_rng(seed)
    batch_count = min(
        len(sample.matrix),
        1 + len(sample.matrix) * evaluations_per_row * feature_count // _CELLS_PER_BATCH,
    )
    values = []
    for batch_number, batch in enumerate(np.array_split(sample.matrix, batch_count), start=1):
        permutations = rng.random((len(batch), *background.matrix.shape)).argsort(axis=2)
        values.append(
            _evaluate_permutations(model, batch, background, permutations, np.arange(feature_count))
        )
        on_step(batch_number / batch_count, None)
    return GlobalImportance(model.encoder, sample.matrix, sample.weights, np.concatenate(values))


def estimate_shap_values(
    model: Model, matrix: FloatArray, background: ReferenceSample, feature_indices: IntArray
) -> FloatArray:
    """Estimate SHAP values for `feature_indices`, treating all other features as one group.

    All rows of `matrix` use the same permutations, so no row's values depend on another row.

    Returns:
        An array of shape (rows, len(feature_indices), classes).
    """
    feature_groups = np.full(matrix.shape[1], len(feature_indices))
    feature_groups[feature_indices] = np.arange(len(feature_indices))
    permutations = (
        np.random.default_rng(0)
        .random((len(background.matrix), feature_groups.max() + 1))
        .argsort(1)
    )
    batch_count = 1 + 2 * matrix.size * permutations.size // _CELLS_PER_BATCH
    values = [
        _evaluate_permutations(
            model, batch, background, np.tile(permutations, (len(batch), 1, 1)), feature_groups
        )
        for batch in np.array_split(matrix, batch_count)
    ]
    return np.concatenate(values)[:, : len(feature_indices)]


def _evaluate_permutations(
    model: Model,
    matrix: FloatArray,
    background: ReferenceSample,
    permutations: IntArray,
    feature_groups: IntArray,
) -> FloatArray:
    """Return SHAP values of shape (rows, groups, classes) from permutations and their reverses.

    `feature_groups` maps each feature to its group. `permutations` holds group indices in unmasking
    order, with shape (rows, background rows, groups).
    """
    background_size, group_count = permutations.shape[1:]
    background_indices = np.tile(np.arange(background_size), 2)
    start_matrix = background.matrix[background_indices]
    weights = background.weights[background_indices] / 2
    permutations = np.concatenate([permutations, permutations[:, :, ::-1]], axis=1)
    is_equal = (matrix[:, None] == start_matrix) | (
        np.isnan(matrix)[:, None] & np.isnan(start_matrix)
    )
    has_change = (~is_equal).astype(np.float32) @ np.eye(group_count, dtype=np.float32)[
        feature_groups
    ] > 0
    # A step that changes no feature value contributes zero, so it is not evaluated.
    row_indices, start_indices, step_indices = np.nonzero(
        np.take_along_axis(has_change, permutations, axis=2)
    )
    is_unmasked = (
        permutations.argsort(axis=2).astype(np.int16)[:, :, feature_groups][
            row_indices, start_indices
        ]
        <= step_indices[:, None]
    )
    values = np.zeros((len(matrix), group_count, background.probabilities.shape[1]))
    if len(row_indices):
        probabilities_after = model.predict_proba_encoded(
            np.where(is_unmasked, matrix[row_indices], start_matrix[start_indices])
        )
        is_first_step = np.diff(row_indices * len(start_matrix) + start_indices, prepend=-1) != 0
        probabilities_before = np.where(
            is_first_step[:, None],
            background.probabilities[background_indices[start_indices]],
            np.roll(probabilities_after, 1, axis=0),
        )
        contributions = (probabilities_after - probabilities_before) * weights[start_indices, None]
        np.add.at(
            values,
            (row_indices, permutations[row_indices, start_indices, step_indices]),
            contributions,
        )
    return values
