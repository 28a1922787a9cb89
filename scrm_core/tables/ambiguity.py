"""Represent values such as 1.234 and 01/02/2024, which parse under two conventions."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from scrm_core.arrays import BoolArray


@dataclass(frozen=True, eq=False)
class AmbiguousValues:
    """A column's distinct values, parsed under each of two conventions.

    Attributes:
        by_convention: Exactly two arrays of equal length, keyed by convention, such as `point` and
            `comma`. An element is NaN or NaT where the value is invalid under that convention.
    """

    by_convention: dict[Any, NDArray[Any]]

    @property
    def is_parsed(self) -> BoolArray:
        """Mask of the values that are valid under at least one convention."""
        first_values, second_values = self.by_convention.values()
        return np.asarray(~np.isnan(first_values) | ~np.isnan(second_values))

    @property
    def is_ambiguous(self) -> BoolArray:
        """Mask of the values that are valid under both conventions, with different results."""
        first_values, second_values = self.by_convention.values()
        return np.asarray(
            ~np.isnan(first_values) & ~np.isnan(second_values) & (first_values != second_values)
        )

    def get_exclusive_mask(self, convention: str) -> BoolArray:
        """Return a mask of the values that are valid under `convention` and no other."""
        return np.asarray(
            ~np.isnan(self.by_convention[convention])
            & np.isnan(self.by_convention[self.get_other_convention(convention)])
        )

    @property
    def proven_conventions(self) -> set[Any]:
        """The conventions for which some value is invalid under the other convention."""
        return {
            convention
            for convention in self.by_convention
            if self.get_exclusive_mask(convention).any()
        }

    def get_other_convention(self, convention: str) -> Any:
        """Return the key of `by_convention` that is not `convention`."""
        return next(candidate for candidate in self.by_convention if candidate != convention)

    def resolve_values(self, convention: str | None) -> NDArray[Any]:
        """Return each value under `convention`, or under the other one where that is invalid.

        A `convention` of None selects the first key of `by_convention`.
        """
        convention = convention or next(iter(self.by_convention))
        return np.where(
            np.isnan(self.by_convention[convention]),
            self.by_convention[self.get_other_convention(convention)],
            self.by_convention[convention],
        )
