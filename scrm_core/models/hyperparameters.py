"""User-editable hyperparameters and their validation."""

from dataclasses import dataclass

from scrm_core.errors import ModelError
from scrm_core.formatting import format_list

HyperparameterValue = bool | int | float | str


@dataclass(frozen=True)
class Hyperparameter:
    """The definition of one hyperparameter.

    Attributes:
        name: The key in `Recipe.settings`, which is stored and matches any factory parameter.
        title: The label shown to users.
        default: Also determines the type of the value.
        help: The help text shown to users.
        limits: The inclusive range of a numeric value.
        options: The allowed strings. If empty, a string value is a comma-separated list of names.
        search_values: The alternatives that a thorough search evaluates.
        cost_exponent: Training time is proportional to the value raised to this power.
    """

    name: str
    title: str
    default: HyperparameterValue
    help: str
    limits: tuple[float, float] = (0, 1)
    options: tuple[str, ...] = ()
    search_values: tuple[HyperparameterValue, ...] = ()
    cost_exponent: float = 0

    def parse_value(self, value: HyperparameterValue) -> HyperparameterValue:
        """Convert `value`, which may be command-line text, to the type of the default.

        Raises:
            ModelError: If `value` cannot be parsed, or is outside `limits` or `options`.
        """
        text = str(value).strip().lower()
        if isinstance(self.default, bool):
            if text not in ("true", "false"):
                raise self._make_error("true or false", value)
            return text == "true"
        if isinstance(self.default, str) and not self.options:
            return ",".join(dict.fromkeys(filter(None, "".join(text.split()).split(","))))
        if isinstance(self.default, str):
            if text not in self.options:
                raise self._make_error(f"one of {format_list(self.options)}", value)
            return text
        min_value, max_value = self.limits
        type_name = "whole number" if isinstance(self.default, int) else "number"
        error = self._make_error(f"a {type_name} from {min_value:,} to {max_value:,}", value)
        try:
            number = type(self.default)(text)
        except ValueError:
            raise error from None
        if not min_value <= number <= max_value:
            raise error
        return number

    def _make_error(self, requirement: str, value: HyperparameterValue) -> ModelError:
        return ModelError(f"The setting {self.name} must be {requirement}, not {value}.")
