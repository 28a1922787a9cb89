"""Cyclopts parameter definitions, and the parsers of their values."""

import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from datetime import date
from typing import Literal, get_args, get_origin

from cyclopts import CoercionError, Group, Parameter, Token

ESCAPE_PREFIX = "\0"
"""Marks a value that begins with a hyphen. A real command-line argument cannot contain NUL."""

_NEGATIVE_NUMBER_PATTERN = re.compile(r"-\.?\d")
_OPTION_ASSIGNMENT_PATTERN = re.compile(r"--[\w-]+=")
_DATE_RANGE = (date(1900, 1, 1), date(2199, 12, 31))


def make_parameter(
    metavar: str | None = None,
    description: str | None = None,
    *,
    parse: Callable[[str], object] = str,
    name: str | None = None,
    group: Group | None = None,
) -> Parameter:
    """Return the definition of an option or positional argument that takes one value.

    The annotated type may be a `Literal`, which restricts the value, or a variadic tuple, which
    makes the option repeatable. Cyclopts's built-in conversion is not used, because it reads
    "none" and "null" as None, and those can be column names or class labels.

    Args:
        metavar: The placeholder of the value in the help text.
        description: The help text.
        parse: Converts one value, and raises `ValueError` if it is invalid.
        name: The option's flag, if it differs from the name of the parameter or field.
        group: The help section, if it differs from that of the enclosing dataclass.
    """

    def convert_tokens(hint: object, tokens: Sequence[Token]) -> object:
        values = []
        for token in tokens:
            text = token.value.removeprefix(ESCAPE_PREFIX)
            if get_origin(hint) is Literal and text not in get_args(hint):
                message = f"{text} is not one of {', '.join(get_args(hint))}"
                raise CoercionError(msg=message, token=token)
            try:
                values.append(parse(text))
            except ValueError as error:
                raise CoercionError(msg=str(error), token=token) from error
        return tuple(values) if get_origin(hint) is tuple else values[-1]

    parameter = Parameter(
        name, converter=convert_tokens, n_tokens=1, metavar=metavar, help=description
    )
    return Parameter.combine(parameter, Parameter(group=group) if group else None)


def escape_value(argument: str) -> str:
    """Add `ESCAPE_PREFIX` to `argument` if it is a value that Cyclopts would read as an option.

    Such a value begins like a negative number ("-99;-1"), or begins with a hyphen and contains a
    space (SQL with a leading comment). Any other needs the form `--option=value`.
    """
    is_value = _NEGATIVE_NUMBER_PATTERN.match(argument) or (
        argument.startswith("-")
        and " " in argument
        and not _OPTION_ASSIGNMENT_PATTERN.match(argument)
    )
    return ESCAPE_PREFIX + argument if is_value else argument


def parse_pair(text: str) -> tuple[str, str]:
    """Split `text` at its last "=" into a stripped name and value, or raise `ValueError`."""
    name, separator, value = text.rpartition("=")
    if not separator:
        raise ValueError(f"{text} needs the form NAME=VALUE")
    return name.strip(), value.strip()


def parse_integer(text: str) -> int:
    """Parse `text` as an integer of either sign, or raise `ValueError`."""
    try:
        return int(text)
    except ValueError:
        raise ValueError(f"{text} is not a whole number") from None


def parse_nonnegative_integer(text: str) -> int:
    """Parse `text` as an integer from 0 to 2**31 - 1, or raise `ValueError`."""
    return _parse_bounded_integer(text, 0, 2**31 - 1)


def parse_positive_integer(text: str) -> int:
    """Parse `text` as an integer from 1 to 10**9, or raise `ValueError`."""
    return _parse_bounded_integer(text, 1, 10**9)


def parse_port(text: str) -> int:
    """Parse `text` as a TCP port from 1 to 65,535, or raise `ValueError`."""
    return _parse_bounded_integer(text, 1, 65_535)


def parse_amount(text: str) -> float:
    """Parse `text` as a decimal number with no sign or exponent, or raise `ValueError`."""
    if not re.fullmatch(r"\d{1,15}(\.\d+)?", text):
        raise ValueError(f"{text} is not a number of zero or more, such as 1250.5")
    return float(text)


def parse_amount_or_column(text: str) -> float | str:
    """Parse `text` as `parse_amount` does, unless it has a letter and so names a column."""
    return text if any(map(str.isalpha, text)) else parse_amount(text)


def parse_date(text: str) -> date:
    """Parse `text` as an ISO date from 1900 to 2199, or raise `ValueError`."""
    with suppress(ValueError):
        if _DATE_RANGE[0] <= (day := date.fromisoformat(text)) <= _DATE_RANGE[1]:
            return day
    raise ValueError(f"{text} is not a date from 1900 to 2199, written as 2027-01-31")


def _parse_bounded_integer(text: str, min_value: int, max_value: int) -> int:
    if not text.isdecimal() or not min_value <= int(text) <= max_value:
        raise ValueError(f"{text} is not a whole number from {min_value} to {max_value}")
    return int(text)
