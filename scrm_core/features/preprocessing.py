"""The fitted transformation from the encoded matrix to an estimator's design matrix."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from scrm_core.arrays import FloatArray, IntArray
from scrm_core.features.encoding import FeatureEncoder
from scrm_core.features.engineering import derive_features
from scrm_core.features.scaling import (
    PiecewiseLinearScaler,
    Scaling,
    fit_categorical_scaler,
    fit_numeric_scaler,
)

Layout = Literal["native", "compact", "wide"]
"""The form of the design matrix.

"native" leaves missing values and category codes to the estimator. "compact" has one scaled column
per feature. "wide" adds one-hot columns for frequent labels, and missing-value indicators.
"""

_MAX_ONE_HOT_LABELS = 20
_MIN_ROWS_PER_LABEL = 5


@dataclass(frozen=True)
class Preprocessor:
    """A fitted preprocessor. The field names are part of the storage format.

    Attributes:
        cover: Whether to derive the stock cover ratios.
        scales: One scaler per derived feature; empty for the "native" layout.
        one_hot: The (feature index, label code) pairs that get a one-hot column.
        gaps: The indices of the features that get a missing-value indicator.
    """

    cover: bool
    scales: tuple[PiecewiseLinearScaler, ...] = ()
    one_hot: tuple[tuple[int, int], ...] = ()
    gaps: tuple[int, ...] = ()

    def transform(self, matrix: FloatArray, encoder: FeatureEncoder) -> FloatArray:
        """Transform `matrix`, encoded by `encoder`, to a design matrix with the same rows."""
        unscaled_columns = [
            feature.values for feature in derive_features(matrix, encoder, include_cover=self.cover)
        ]
        if not self.scales:
            return np.array(unscaled_columns).T
        columns = [
            *(
                scaler.transform(values)
                for scaler, values in zip(self.scales, unscaled_columns, strict=True)
            ),
            *(unscaled_columns[index] == code for index, code in self.one_hot),
            *(np.isnan(unscaled_columns[index]) for index in self.gaps),
        ]
        return np.ascontiguousarray(np.array(columns, dtype=float).T)


def fit_preprocessor(
    matrix: FloatArray,
    labels: IntArray,
    encoder: FeatureEncoder,
    layout: Layout,
    scaling: Scaling,
    *,
    include_cover: bool,
) -> Preprocessor:
    """Fit a preprocessor to training rows.

    Args:
        matrix: The output of `encoder.encode`.
        labels: The class index of each row, for target encoding of categories.
        encoder: Gives the type and meaning of each column.
        layout: The form of the design matrix.
        scaling: The scaling method; ignored for the "native" layout.
        include_cover: Whether to derive the stock cover ratios.
    """
    if layout == "native":
        return Preprocessor(include_cover)
    features = derive_features(matrix, encoder, include_cover=include_cover)
    scalers = tuple(
        fit_categorical_scaler(feature.values, labels, scaling)
        if feature.is_categorical
        else fit_numeric_scaler(feature.values, scaling)
        for feature in features
    )
    if layout == "compact":
        return Preprocessor(include_cover, scalers)
    one_hot = tuple(
        (index, code)
        for index, feature in enumerate(features)
        if feature.is_categorical
        for code in range(_MAX_ONE_HOT_LABELS)
        if np.count_nonzero(feature.values == code) >= _MIN_ROWS_PER_LABEL
    )
    missing_value_indices = tuple(
        index for index, feature in enumerate(features) if np.isnan(feature.values).any()
    )
    return Preprocessor(include_cover, scalers, one_hot, missing_value_indices)
