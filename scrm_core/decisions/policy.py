"""The user's costs, capacity and levers. Changing them requires no retraining."""

import math
from dataclasses import dataclass

from scrm_core.errors import QuestionError


@dataclass(frozen=True)
class Policy:
    """The costs and constraints that turn risks into bands and actions.

    The field names are stored.

    Attributes:
        miss_cost: The cost of one event, as an amount or a column name; by default the row's value.
        action_cost: The cost of acting on one row, as an amount or a column name.
        capacity: The maximum number of rows of one list that can be acted on.
        pack: The pack size in units, for items that have none in the file.
        minimum: The minimum order in units, for items that have none in the file.
        levers: The features that the user can change, besides stock and the shipping mode.

    Raises:
        QuestionError: A numeric cost, `capacity` or `pack` is not positive and finite, or `minimum`
            is negative or not finite.
    """

    miss_cost: float | str | None = None
    action_cost: float | str | None = None
    capacity: int | None = None
    pack: float = 1
    minimum: float = 0
    levers: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        for description, value in (
            ("The cost of a miss", self.miss_cost),
            ("The cost of acting", self.action_cost),
            ("The capacity", self.capacity),
            ("The pack size", self.pack),
        ):
            if isinstance(value, int | float) and not 0 < value < math.inf:
                raise QuestionError(f"{description} must be above zero, not {value:g}.")
        if not 0 <= self.minimum < math.inf:
            raise QuestionError(f"The minimum order must be zero or more, not {self.minimum:g}.")
