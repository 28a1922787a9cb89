"""Parsing and validation of column changes such as "lead_time += 4" or "Shipping Mode = Air"."""

import math
import re
from dataclasses import dataclass
from typing import Literal, cast

from scrm_core.errors import QuestionError
from scrm_core.runs.run import Run
from scrm_core.schema.lookup import find_column, find_name
from scrm_core.tables.normalization import normalize_label

Operator = Literal["+=", "-=", "*=", "="]

OPERATOR_LABELS: dict[Operator, str] = {
    "+=": "up by",
    "-=": "down by",
    "*=": "times",
    "=": "set to",
}

_OPERATOR_PATTERN = re.compile(r"[+\-*]?=")
_MAX_MAGNITUDE = 1e12


@dataclass(frozen=True)
class Change:
    """An operation on one column. The field names are stored.

    Attributes:
        column: The name of a feature.
        sign: The operator.
        value: The operand: a number in the column's unit, days for a date column, or a label.
    """

    column: str
    sign: Operator
    value: float | str

    def __str__(self) -> str:
        value = self.value if isinstance(self.value, str) else f"{self.value:,.10g}"
        return f"{self.column} {OPERATOR_LABELS[self.sign]} {value}"


def parse_change(run: Run, text: str) -> Change:
    """Parse `text` into a change to one of the features of `run`.

    Args:
        run: The run whose features can be changed.
        text: A column name, one of `+=`, `-=`, `*=` and `=`, and a value, as in "lead_time += 4".

    Returns:
        The change, with the column and any label spelled as in the run's table.

    Raises:
        QuestionError: `text` has no operator, its column is not a feature of `run`, or its operator
            or value does not suit the column.
    """
    splits = [
        (text[: match.start()], match[0], text[match.end() :])
        for match in _OPERATOR_PATTERN.finditer(text)
    ]
    if not splits:
        raise QuestionError(
            f'"{text}" is not a change. Write a column, one of += -= *= =, and a value, '
            'as in "lead_time += 4".'
        )
    # A column name or a label may itself contain "=".
    normalized_columns = set(map(normalize_label, run.table.rules))
    name, operator, value = next(
        (split for split in splits if normalize_label(split[0]) in normalized_columns), splits[0]
    )
    return make_change(run, name.strip(), cast(Operator, operator), value.strip())


def make_change(run: Run, name: str, operator: Operator, value: float | str) -> Change:
    """Validate a change to the column `name`, and spell its column and label as `run` does.

    Raises:
        QuestionError: `name` is not a feature, `operator` does not suit its type, or `value` is an
            unknown label, not a number, too large, or a negative factor.
    """
    column = find_column(run.table, name)
    if column not in run.encoder.names:
        exclusion_reason = run.question.reasons.get(column, "")
        raise QuestionError(
            f"The model does not read {column}, so no change to it counts. {exclusion_reason}"
        )
    feature = run.encoder.get_feature(column)
    if feature.is_categorical:
        if operator != "=":
            raise QuestionError(f"{column} holds labels. Set it with =, not {operator}.")
        return Change(
            column, operator, find_name(str(value), feature.labels, f"{column} never held")
        )
    if feature.kind == "date" and operator in ("=", "*="):
        raise QuestionError(f"{column} holds dates. Move them by a number of days, with += or -=.")
    try:
        operand = float(value)
    except ValueError:
        operand = math.nan
    max_magnitude = 36_500 if feature.kind == "date" else _MAX_MAGNITUDE
    if not abs(operand) <= max_magnitude:
        raise QuestionError(
            f"{column} needs a number up to {max_magnitude:,.0f}, written like 1250.5; "
            f'not "{value}".'
        )
    if operator == "*=" and operand < 0:
        raise QuestionError(f"Multiply {column} by zero or more, not by {value}.")
    return Change(column, operator, operand)
