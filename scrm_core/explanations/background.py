"""Background samples: the real rows that supply the values of masked features."""

from dataclasses import dataclass

import numpy as np

from scrm_core.arrays import FloatArray, IntArray
from scrm_core.features.sampling import compute_sample_weights, sample_stratified
from scrm_core.models.model import Model

_MAX_REFERENCE_ROWS = 4000


@dataclass(frozen=True, eq=False)
class ReferenceSample:
    """A weighted sample of encoded rows, with a model's predictions for them.

    Attributes:
        matrix: Shape (rows, features).
        weights: One per row, summing to 1.
        probabilities: Shape (rows, classes).
    """

    matrix: FloatArray
    weights: FloatArray
    probabilities: FloatArray

    @property
    def mean_probabilities(self) -> FloatArray:
        """The weighted mean probability of each class."""
        return np.asarray(self.weights @ self.probabilities)

    def condense(self, max_rows: int) -> ReferenceSample:
        """Return at most `max_rows` rows with nearly the same mean probabilities.

        A small random sample misses the few high-risk rows that hold most of a rare class's
        probability mass. So rows are sorted by risk and split into strata, narrower where risk is
        high. Each stratum contributes the row nearest its centroid, with the stratum's weight.
        """
        if len(self.weights) <= max_rows:
            return self
        majority_class = self.mean_probabilities.argmax()
        risk = 1 - self.probabilities[:, majority_class]
        is_multiclass = self.probabilities.shape[1] > 2
        order = np.lexsort((risk, self.probabilities.argmax(axis=1) * is_multiclass))
        mass = (self.weights * (1 + risk / (self.weights @ risk)))[order]
        stratum_indices = ((mass.cumsum() - mass) / mass.sum() * max_rows).astype(int)
        selected_indices, weights = [], []
        for row_indices in np.split(order, np.flatnonzero(np.diff(stratum_indices)) + 1):
            centroid = np.average(
                self.probabilities[row_indices], axis=0, weights=self.weights[row_indices]
            )
            selected_indices.append(
                row_indices[np.abs(self.probabilities[row_indices] - centroid).sum(axis=1).argmin()]
            )
            weights.append(self.weights[row_indices].sum())
        return ReferenceSample(
            self.matrix[selected_indices], np.array(weights), self.probabilities[selected_indices]
        )


def sample_reference_rows(labels: IntArray, seed: int) -> tuple[IntArray, FloatArray]:
    """Return row indices and weights of a representative sample that oversamples rare classes."""
    row_indices = sample_stratified(labels, _MAX_REFERENCE_ROWS, seed)
    return row_indices, compute_sample_weights(labels[row_indices], np.bincount(labels)) / len(
        row_indices
    )


def build_background(model: Model, reference: ReferenceSample) -> ReferenceSample:
    """Condense `reference` to a size that fits the evaluation budget of `model`.

    Local and global SHAP share this background, and therefore their base value.
    """
    return reference.condense(int(np.clip(model.evaluation_budget // 1100, 8, 36)))
