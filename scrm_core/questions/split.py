"""The partition of rows into training, validation and test sets."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from scrm_core.arrays import IntArray

OPEN = -1
"""The label of a row whose outcome is not known yet, and which is only scored."""
LEFT_OUT = -2
"""The label of an excluded row, such as one that is filtered out or whose class is dropped."""


@dataclass(frozen=True, eq=False)
class Fold:
    """One cross-validation fold.

    Attributes:
        train: The table row indices of the training rows.
        validation: The table row indices of the validation rows.
    """

    train: IntArray
    validation: IntArray


@dataclass(frozen=True, eq=False)
class Split:
    """A partition of a table's labeled rows, fixed for the lifetime of a run.

    Attributes:
        method: How the test rows were selected; "file" means the user's test file.
        reason: A message that tells the user which rows are the test set, and why.
        development: The row indices for training and model selection. They contain every fold.
        test: The row indices of the test set.
        folds: Folds with disjoint validation rows. Use the first if only one is needed.
        clusters: Per table row, a group ID shared by rows that must stay in one partition.
    """

    method: Literal["stratified", "grouped", "time", "file"]
    reason: str
    development: IntArray
    test: IntArray
    folds: tuple[Fold, ...]
    clusters: IntArray

    @property
    def validation(self) -> IntArray:
        """The validation row indices of all folds, concatenated in fold order."""
        return np.concatenate([fold.validation for fold in self.folds])
