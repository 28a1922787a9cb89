"""Column scaling as a piecewise-linear map that can be serialized and inverted."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from scipy.special import ndtri

from scrm_core.arrays import FloatArray, IntArray

Scaling = Literal["quantile", "min-max"]

_QUANTILES = np.linspace(0, 1, 201)
# The weight, in rows, with which a label's class rate is shrunk toward the overall rate.
_PRIOR_ROW_COUNT = 30


@dataclass(frozen=True)
class PiecewiseLinearScaler:
    """A piecewise-linear scaler. The field names are part of the storage format.

    Attributes:
        knots: Input values, in ascending order.
        levels: The output value at each knot.
        fill: The output for a missing value.
    """

    knots: tuple[float, ...]
    levels: tuple[float, ...]
    fill: float

    def transform(self, values: FloatArray) -> FloatArray:
        """Scale `values`, clamping them to the range of `knots` and mapping NaN to `fill`."""
        return np.where(np.isnan(values), self.fill, np.interp(values, self.knots, self.levels))

    def inverse_transform(self, scaled_values: FloatArray) -> FloatArray:
        """Map `scaled_values` back to the original units; `levels` must be ascending."""
        return np.asarray(np.interp(scaled_values, self.levels, self.knots))


def fit_numeric_scaler(values: FloatArray, scaling: Scaling) -> PiecewiseLinearScaler:
    """Fit a scaler to numeric `values`, under which NaN is scaled like the median.

    "quantile" maps to normal scores, which spreads out heavy-tailed quantities. "min-max" maps to
    [0, 1], which compresses most such values near 0.
    """
    observed_values = np.sort(values[~np.isnan(values)])
    if not len(observed_values):
        return PiecewiseLinearScaler((0.0,), (0.0,), 0.0)
    if scaling == "min-max":
        knots = np.unique(observed_values[[0, -1]])
        levels = np.arange(len(knots), dtype=float)
    else:
        knots = np.unique(observed_values[(_QUANTILES * (len(observed_values) - 1)).astype(int)])
        doubled_midranks = np.searchsorted(observed_values, knots, "left") + np.searchsorted(
            observed_values, knots, "right"
        )
        levels = ndtri(doubled_midranks / (2 * len(observed_values))).clip(-5, 5)
    fill_value = float(np.interp(np.median(observed_values), knots, levels))
    return PiecewiseLinearScaler(tuple(knots.tolist()), tuple(levels.tolist()), fill_value)


def fit_categorical_scaler(
    codes: FloatArray, labels: IntArray, scaling: Scaling
) -> PiecewiseLinearScaler:
    """Fit a target encoder that maps `codes` to their scaled, smoothed majority-class rate.

    `labels` holds each row's class index. Missing and unseen higher codes get the overall rate.
    """
    is_observed = ~np.isnan(codes)
    observed_codes = codes[is_observed].astype(int)
    is_majority = labels == np.bincount(labels).argmax()
    majority_counts = (
        np.bincount(observed_codes, is_majority[is_observed], minlength=1)
        + _PRIOR_ROW_COUNT * is_majority.mean()
    )
    rates = majority_counts / (np.bincount(observed_codes, minlength=1) + _PRIOR_ROW_COUNT)
    rate_scaler = fit_numeric_scaler(rates[observed_codes], scaling)
    levels = rate_scaler.transform(np.append(rates, is_majority.mean())).tolist()
    return PiecewiseLinearScaler(tuple(map(float, range(len(levels)))), tuple(levels), levels[-1])
