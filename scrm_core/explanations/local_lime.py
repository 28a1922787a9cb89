"""LIME: a weighted linear surrogate of the risk around one row, using the lime package."""

from dataclasses import dataclass

import numpy as np
lazy from lime.lime_tabular import LimeTabularExplainer

from scrm_core.arrays import FloatArray, IntArray
from scrm_core.explanations.background import ReferenceSample
from scrm_core.features.encoding import FeatureSpec
from scrm_core.models.model import Model

_MAX_SAMPLES = 5000
_MIN_SAMPLES = 400  # for a model too slow to score the published 5,000 interactively
_MAX_FEATURES = 10
_POOL_ROW_COUNT = 2000
_MISSING_BIN = -1


@dataclass(frozen=True)
class LimeExplanation:
    """A local linear surrogate of one class's probability.

    The field names are JSON keys of `scrm explain`.

    Attributes:
        risk: The model's probability for the row.
        base: The surrogate's intercept.
        contributions: The coefficients of up to ten features, by descending magnitude.
        fit: The surrogate's weighted R². 1 means that it matches the model around this row.
    """

    risk: float
    base: float
    contributions: dict[str, float]
    fit: float


def explain_with_lime(
    model: Model,
    reference: ReferenceSample,
    row: FloatArray,
    class_index: int,
    *,
    sample_nearby: bool = True,
) -> LimeExplanation:
    """Fit a LIME surrogate around one row.

    Numeric features are binned at their quartiles, and lime samples and weights the bins as
    published. Departures: missing values have their own bin, and a bin is mapped back to a value
    observed in it, not to a draw from a normal distribution.

    Args:
        model: Its evaluation budget sets the number of samples.
        reference: Supplies the bins and the observed values.
        row: One encoded row, shape (features,).
        class_index: The class whose probability is explained.
        sample_nearby: Whether half of the draws keep the row's value. Otherwise draws follow the
            training frequencies, so few samples resemble a rare high-risk row and the fit is poor.
    """
    rng = np.random.default_rng(0)
    pool = reference.matrix[rng.choice(len(reference.matrix), _POOL_ROW_COUNT, p=reference.weights)]
    pool = np.vstack([row, pool])
    bins = np.column_stack(
        [
            _assign_bins(pool[:, index], feature)
            for index, feature in enumerate(model.encoder.inputs)
        ]
    )
    row_bins = bins[0]
    if sample_nearby:
        # The row's value gets a separate bin, so a matching bin means an identical value.
        row_bins = bins.max(axis=0) + 1
        bins = np.where((pool == row) | (np.isnan(pool) & np.isnan(row)), row_bins, bins)

    def predict_risk(sampled_bins: FloatArray) -> FloatArray:
        matrix = np.column_stack(
            [
                _sample_bin_values(sampled_bins[:, index], bins[:, index], pool[:, index], rng)
                for index in range(len(row))
            ]
        )
        matrix[0] = row
        return model.predict_proba_encoded(matrix)[:, class_index]

    # Create an explainer per call: a reused one gives different results.
    explainer = LimeTabularExplainer(
        np.vstack([bins, np.tile(row_bins, (len(bins) * sample_nearby, 1))]),
        mode="regression",
        categorical_features=range(len(row)),
        discretize_continuous=False,
        feature_selection="highest_weights",
        random_state=0,
    )
    sample_count = int(np.clip(model.evaluation_budget // 2, _MIN_SAMPLES, _MAX_SAMPLES))
    explanation = explainer.explain_instance(
        row_bins, predict_risk, num_features=_MAX_FEATURES, num_samples=sample_count
    )
    feature_names = model.encoder.names
    return LimeExplanation(
        risk=float(model.predict_proba_encoded(row[None])[0, class_index]),
        base=float(explanation.intercept[1]),
        contributions={
            feature_names[index]: float(weight) for index, weight in explanation.local_exp[1]
        },
        fit=float(explanation.score),
    )


def _assign_bins(values: FloatArray, feature: FeatureSpec) -> IntArray:
    is_known = ~np.isnan(values)
    if feature.is_categorical or not is_known.any():
        return np.where(is_known, values, _MISSING_BIN).astype(int)
    edges = np.unique(np.quantile(values[is_known], [0.25, 0.5, 0.75]))
    return np.where(is_known, np.searchsorted(edges, values), _MISSING_BIN)


def _sample_bin_values(
    sampled_bins: FloatArray, bins: IntArray, values: FloatArray, rng: np.random.Generator
) -> FloatArray:
    """Return a random element of `values` from each bin in `sampled_bins`."""
    order = np.argsort(bins, kind="stable")
    starts = np.searchsorted(bins[order], sampled_bins, "left")
    stops = np.searchsorted(bins[order], sampled_bins, "right")
    return np.asarray(values[order[rng.integers(starts, stops)]])
