"""The objective for voting weights: the squared error on out-of-fold rows."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import scipy

from scrm_core.arrays import FloatArray, IntArray
from scrm_core.optimizers.base import Problem


@dataclass(frozen=True, eq=False)
class VotingLoss:
    """The mean of (p − one-hot label)² over rows and classes, as a function of voting weights.

    For weights w that sum to 1 it equals wᵀGw, so its cost is independent of the row count.

    Attributes:
        gram_matrix: G, the mean products of the members' errors, shape (members, members).
    """

    gram_matrix: FloatArray

    def __call__(self, weights: FloatArray) -> FloatArray:
        """Return the loss of `weights`, shape (..., members), after normalizing them."""
        normalized_weights = normalize_weights(weights)
        return np.asarray(
            ((normalized_weights @ self.gram_matrix) * normalized_weights).sum(axis=-1)
        )

    @property
    def problem(self) -> Problem:
        """The minimization of this loss over weights in [0, 1]."""
        return Problem(self, np.zeros(len(self.gram_matrix)), np.ones(len(self.gram_matrix)))

    def solve_exact_weights(self) -> FloatArray:
        """Return the optimal weights, by non-negative least squares.

        With RᵀR = G, the u ≥ 0 that minimizes ‖Ru‖² + (Σu − 1)² is proportional to the optimum.
        """
        eigenvalues, eigenvectors = np.linalg.eigh(self.gram_matrix)
        gram_root = (
            np.sqrt(np.maximum(eigenvalues, 0) / max(eigenvalues.max(), 1e-300))[:, None]
            * eigenvectors.T
        )
        ones = np.ones(len(gram_root))
        return normalize_weights(
            scipy.optimize.nnls(np.vstack([gram_root, ones]), np.r_[0 * ones, 1])[0]
        )


def build_voting_loss(probabilities: Sequence[FloatArray], labels: IntArray) -> VotingLoss:
    """Return the loss for each member's `probabilities`, shape (rows, classes), and `labels`."""
    one_hot = np.arange(probabilities[0].shape[1]) == labels[:, None]
    errors = np.array(
        [(member_probabilities - one_hot).ravel() for member_probabilities in probabilities]
    )
    return VotingLoss(errors @ errors.T / errors.shape[1])


def normalize_weights(weights: FloatArray) -> FloatArray:
    """Scale `weights` to sum to 1 along the last axis. All zeros become equal weights."""
    total = weights.sum(axis=-1, keepdims=True)
    return np.asarray(
        np.where(total > 0, weights / np.maximum(total, 1e-300), 1 / weights.shape[-1])
    )
