"""SHAP values of one row's calibrated probability, using the shap package."""

import threading
from dataclasses import dataclass

import numpy as np
lazy import shap

from scrm_core.arrays import FloatArray
from scrm_core.explanations.background import ReferenceSample
from scrm_core.models.model import Model

# shap draws its coalitions from NumPy's global generator.
_GLOBAL_RNG_LOCK = threading.Lock()


@dataclass(frozen=True)
class ShapExplanation:
    """An additive explanation: `base` plus the contributions equals `risk`.

    Attributes:
        risk: The model's probability for the row.
        base: The weighted mean probability of the background rows.
        contributions: The SHAP value of each feature, by descending magnitude.
    """

    risk: float
    base: float
    contributions: dict[str, float]


def explain_with_shap(
    model: Model, background: ReferenceSample, row: FloatArray, class_index: int
) -> ShapExplanation:
    """Compute Kernel SHAP values, exactly if the evaluation budget covers every coalition.

    shap is passed the coalition value function, not the model: 1 means that a feature keeps the
    row's value, and the result is the weighted mean over the background. This supports background
    weights, missing values and categorical features.

    Args:
        model: Its evaluation budget sets the number of coalitions.
        background: Supplies the values of masked features.
        row: One encoded row, shape (features,).
        class_index: The class whose probability is explained.
    """

    def evaluate_coalitions(coalitions: FloatArray) -> FloatArray:
        matrix = np.where(coalitions[:, None, :] == 1, row, background.matrix).reshape(-1, len(row))
        risks = model.predict_proba_encoded(matrix)[:, class_index].reshape(len(coalitions), -1)
        return np.asarray(risks @ background.weights)

    feature_count = len(row)
    coalition_count = max(model.evaluation_budget // len(background.weights), 3 * feature_count)
    explainer = shap.KernelExplainer(evaluate_coalitions, np.zeros((1, feature_count)))
    with _GLOBAL_RNG_LOCK:
        rng_state = np.random.get_state()  # noqa: NPY002
        np.random.seed(0)  # noqa: NPY002
        try:
            values = explainer.shap_values(
                np.ones(feature_count), nsamples=coalition_count, l1_reg=False
            )
        finally:
            np.random.set_state(rng_state)  # noqa: NPY002
    feature_names = model.encoder.names
    return ShapExplanation(
        risk=float(model.predict_proba_encoded(row[None])[0, class_index]),
        base=float(explainer.expected_value),
        contributions={
            feature_names[index]: float(values[index]) for index in np.argsort(-np.abs(values))
        },
    )
