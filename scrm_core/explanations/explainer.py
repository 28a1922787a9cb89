"""The explanations of one model, all against the same reference sample."""

from dataclasses import dataclass
from functools import cached_property

import pandas as pd

from scrm_core.arrays import FloatArray
from scrm_core.explanations.background import ReferenceSample, build_background
from scrm_core.explanations.global_importance import GlobalImportance, compute_global_importance
from scrm_core.explanations.local_lime import LimeExplanation, explain_with_lime
from scrm_core.explanations.local_shap import ShapExplanation, explain_with_shap
from scrm_core.models.callbacks import StepCallback, ignore_step
from scrm_core.models.model import Model

_MIN_REFERENCE_ROWS = 200


@dataclass(frozen=True, eq=False)
class Explainer:
    """Computes local and global explanations of one model.

    Attributes:
        model: The model whose calibrated probabilities are explained.
        reference_matrix: Encoded reference rows, shape (rows, features).
        reference_weights: One per reference row.
    """

    model: Model
    reference_matrix: FloatArray
    reference_weights: FloatArray

    @cached_property
    def reference(self) -> ReferenceSample:
        """The reference rows with the model's probabilities for them."""
        # Subsample further for a model with a small evaluation budget.
        stride = 1 + len(self.reference_matrix) // max(
            self.model.evaluation_budget // 3, _MIN_REFERENCE_ROWS
        )
        matrix, weights = self.reference_matrix[::stride], self.reference_weights[::stride]
        return ReferenceSample(
            matrix, weights / weights.sum(), self.model.predict_proba_encoded(matrix)
        )

    @cached_property
    def background(self) -> ReferenceSample:
        """The condensed reference sample that SHAP masks features with."""
        return build_background(self.model, self.reference)

    def explain_with_shap(self, row: pd.DataFrame, class_index: int) -> ShapExplanation:
        """Explain the probability of `class_index` for `row`, a raw one-row frame, with SHAP."""
        return explain_with_shap(self.model, self.background, self._encode_row(row), class_index)

    def explain_with_lime(
        self, row: pd.DataFrame, class_index: int, *, sample_nearby: bool = True
    ) -> LimeExplanation:
        """Explain the probability of `class_index` for `row`, a raw one-row frame, with LIME.

        See `local_lime.explain_with_lime` for `sample_nearby`.
        """
        return explain_with_lime(
            self.model,
            self.reference,
            self._encode_row(row),
            class_index,
            sample_nearby=sample_nearby,
        )

    def compute_global_importance(
        self, seed: int, on_step: StepCallback = ignore_step, budget_multiplier: int = 1
    ) -> GlobalImportance:
        """Estimate SHAP values across the reference sample.

        See `global_importance.compute_global_importance` for the parameters.
        """
        return compute_global_importance(
            self.model, self.reference, self.background, seed, on_step, budget_multiplier
        )

    def _encode_row(self, row: pd.DataFrame) -> FloatArray:
        return self.model.encoder.encode(row)[0]  # type: ignore[no-any-return]
