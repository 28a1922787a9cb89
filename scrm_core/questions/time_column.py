"""Inference of the decision date column, and classification of date headers."""

from collections.abc import Collection

import pandas as pd

from scrm_core.schema import keywords
from scrm_core.schema.keywords import matches_keywords
from scrm_core.tables.arrays import to_float_array

_MIN_FILL_RATE = 0.9
_MAX_OFFSET_STD_DAYS = 90
_MAX_NEIGHBORS = 8
"""Each date column is compared with this many of those that follow it most closely."""


def is_promised(name: str) -> bool:
    """Return whether the header `name` indicates a value that was set in advance."""
    return matches_keywords(name, keywords.PROMISED) and not matches_keywords(name, keywords.ACTUAL)


def is_closing_date(name: str) -> bool:
    """Return whether the header `name` indicates a date that is recorded with the outcome."""
    if is_promised(name) or matches_keywords(name, keywords.DECISION_DATE):
        return False
    is_arrival = matches_keywords(name, keywords.ARRIVAL) and not matches_keywords(
        name, keywords.HISTORY
    )
    return is_arrival or matches_keywords(name, keywords.CLOSURE)


def suggest_time_column(sample: pd.DataFrame, excluded_names: Collection[str]) -> str | None:
    """Return the decision date column of `sample`, else a promised date column, else None.

    Columns in `excluded_names` are not considered.
    """
    date_names = [
        name
        for name in sample
        if isinstance(name, str)
        and name not in excluded_names
        and sample[name].dtype.kind == "M"
        and sample[name].notna().mean() >= _MIN_FILL_RATE
        and sample[name].nunique() > 1
        and not (
            is_closing_date(name)
            or matches_keywords(name, keywords.HISTORY)
            or matches_keywords(name, keywords.EXPIRY)
        )
    ]
    non_promised_names = [name for name in date_names if not is_promised(name)]
    decision_names = [
        name for name in non_promised_names if matches_keywords(name, keywords.DECISION_DATE)
    ]
    date_names = decision_names or non_promised_names or date_names
    if not date_names:
        return None
    days = pd.DataFrame({name: to_float_array(sample[name]) for name in date_names})
    # The dates of one order are closely correlated. A date that correlates with no other, such as a
    # customer's sign-up date, predates the row. So select the earliest date that correlates with
    # another, or else the latest date.
    names_by_mean = days.mean().sort_values(kind="stable").index
    for index, name in enumerate(names_by_mean[:-1]):
        for later_name in names_by_mean[index + 1 :][:_MAX_NEIGHBORS]:
            if (days[name] - days[later_name]).std() < _MAX_OFFSET_STD_DAYS and days[name].corr(
                days[later_name]
            ) > 0.3:
                return str(name)
    return str(days.mean().idxmax())
