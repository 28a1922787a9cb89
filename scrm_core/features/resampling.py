"""Class balancing by weights, under-sampling or over-sampling, for training rows only."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
lazy from imblearn.over_sampling import ADASYN, SMOTE
lazy from sklearn.metrics import pairwise_distances_argmin

from scrm_core.arrays import FloatArray, IntArray
from scrm_core.features.encoding import FeatureEncoder
from scrm_core.features.sampling import compute_sample_weights, sample_stratified
from scrm_core.features.scaling import Scaling, fit_categorical_scaler, fit_numeric_scaler

Resampling = Literal["none", "weights", "under", "smote", "adasyn"]

RESAMPLING_TITLES: dict[Resampling, str] = {
    "none": "No resampling",
    "weights": "Class weights",
    "under": "Under-sampling",
    "smote": "SMOTE",
    "adasyn": "ADASYN",
}
_MAX_NEIGHBORS = 5


@dataclass(frozen=True, eq=False)
class ResamplingResult:
    """Training rows after class balancing.

    Attributes:
        matrix: The encoded rows; any synthetic rows follow the original ones.
        labels: The class index of each row.
        weights: Sample weights, or None for equal weights.
        note: A message for the user if the requested method could not be applied.
    """

    matrix: FloatArray
    labels: IntArray
    weights: FloatArray | None = None
    note: str | None = None


def resample(
    matrix: FloatArray,
    labels: IntArray,
    encoder: FeatureEncoder,
    method: Resampling,
    scaling: Scaling,
    seed: int,
) -> ResamplingResult:
    """Balance the classes of an encoded matrix.

    Args:
        matrix: The output of `encoder.encode`. The result has the same encoding.
        labels: The class index of each row.
        encoder: Identifies the label columns, which cannot be interpolated.
        method: The balancing method. ADASYN falls back to SMOTE, and both are skipped if a class
            has fewer than two rows; the result's `note` reports either case.
        scaling: The scaling under which SMOTE and ADASYN measure distances.
        seed: The random seed of the samplers.
    """
    class_counts = np.bincount(labels)
    if method == "none":
        return ResamplingResult(matrix, labels)
    if method == "weights":
        return ResamplingResult(
            matrix, labels, compute_sample_weights(labels, np.ones(len(class_counts)))
        )
    if method == "under":
        retained_indices = sample_stratified(
            labels, int(class_counts.min()) * len(class_counts), seed
        )
        return ResamplingResult(matrix[retained_indices], labels[retained_indices])
    if class_counts.min() < 2:
        return ResamplingResult(matrix, labels, note="Not resampled: a class has only one row.")
    return _oversample(matrix, labels, encoder, method, scaling, seed)


def _oversample(
    matrix: FloatArray,
    labels: IntArray,
    encoder: FeatureEncoder,
    method: Resampling,
    scaling: Scaling,
    seed: int,
) -> ResamplingResult:
    """Interpolate synthetic rows in scaled space, then convert them to the original units.

    Flags, labels and missing values cannot be interpolated, so a synthetic row copies them from the
    nearest original row of its class.
    """
    scalers = [
        fit_categorical_scaler(values, labels, scaling)
        if feature.is_categorical
        else fit_numeric_scaler(values, scaling)
        for feature, values in zip(encoder.inputs, matrix.T, strict=True)
    ]
    scaled_matrix = np.column_stack(
        [scaler.transform(matrix[:, index]) for index, scaler in enumerate(scalers)]
    )
    neighbor_count = min(_MAX_NEIGHBORS, int(np.bincount(labels).min()) - 1)
    smote, note = SMOTE(k_neighbors=neighbor_count, random_state=seed), None
    sampler = ADASYN(n_neighbors=neighbor_count, random_state=seed) if method == "adasyn" else smote
    try:
        resampled_matrix, resampled_labels = sampler.fit_resample(scaled_matrix, labels)
    except RuntimeError, ValueError:
        # ADASYN raises if no minority row has a majority neighbor, or if all per-row sample counts
        # round to zero.
        resampled_matrix, resampled_labels = smote.fit_resample(scaled_matrix, labels)
        note = "ADASYN found no hard rows to favour, so SMOTE spread the new rows evenly."

    scaled_synthetic, synthetic_labels = (
        resampled_matrix[len(labels) :],
        resampled_labels[len(labels) :],
    )
    synthetic_matrix = np.empty_like(scaled_synthetic)
    for class_index in np.unique(synthetic_labels):
        original_mask, synthetic_mask = labels == class_index, synthetic_labels == class_index
        synthetic_matrix[synthetic_mask] = matrix[original_mask][
            pairwise_distances_argmin(
                scaled_synthetic[synthetic_mask], scaled_matrix[original_mask]
            )
        ]
    for index, feature in enumerate(encoder.inputs):
        if not feature.is_categorical:
            synthetic_matrix[:, index] = np.where(
                np.isnan(synthetic_matrix[:, index]),
                np.nan,
                scalers[index].inverse_transform(scaled_synthetic[:, index]),
            )
    return ResamplingResult(np.vstack([matrix, synthetic_matrix]), resampled_labels, note=note)
