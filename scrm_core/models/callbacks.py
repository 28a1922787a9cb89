"""The validation data and progress callback of estimators that train iteratively."""

from collections.abc import Callable
from dataclasses import dataclass

from scrm_core.arrays import FloatArray, IntArray


@dataclass(frozen=True, eq=False)
class ValidationSet:
    """Held-out rows for early stopping.

    Attributes:
        features: Preprocessed, shape (rows, features).
        labels: The class index of each row.
        weights: Row weights that match the class proportions of the training data.
    """

    features: FloatArray
    labels: IntArray
    weights: FloatArray


@dataclass(frozen=True)
class EpochMetrics:
    """The log loss after one boosting round or epoch.

    Attributes:
        number: The round or epoch, starting at 1.
        training_loss: The weighted mean on training rows.
        validation_loss: The weighted mean on the validation set.
    """

    number: int
    training_loss: float
    validation_loss: float


StepCallback = Callable[[float, EpochMetrics | None], None]
"""Called with the completed fraction of a fit and, after a validation pass, its losses."""


def ignore_step(fraction: float, metrics: EpochMetrics | None) -> None:
    """Do nothing. This is the default `StepCallback`."""
