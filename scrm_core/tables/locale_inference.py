"""Resolve a column's decimal mark, date format and day order, or raise `AmbiguousError`."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from scrm_core.arrays import BoolArray
from scrm_core.errors import AmbiguousError
from scrm_core.tables.ambiguity import AmbiguousValues
from scrm_core.tables.column import DistinctValues, RawColumn, match_regex
from scrm_core.tables.date_formats import DateFormats
from scrm_core.tables.dates import is_better_fit
from scrm_core.tables.table import ColumnRule, DateOrder, DecimalMark, ParseWarning, ReadOptions

_DECIMAL_CHOICES = {
    "point": "Decimal point: 1,234.5",
    "comma": "Decimal comma: 1.234,5",
}
DAY_ORDER_CHOICES = {
    "day-first": "Day first: 01/02 is 1 February",
    "month-first": "Month first: 01/02 is January 2",
}
_FORMAT_CHOICES = {
    "year-first": "Year first: 26-07-06 is 6 July 2026",
    "year-week": "Year and week: 202605 is week 5 of 2026",
    "year-month": "Year and month: 202605 is May 2026",
}


@dataclass(frozen=True)
class LocaleEvidence:
    """The evidence of all of a file's columns for one convention, such as the decimal mark.

    Attributes:
        observed_convention: The convention that the columns prove; None if they prove none or
            disagree.
        changed_convention: The same, counting only evidence that differs from a column's earlier
            rule.
    """

    observed_convention: Any
    changed_convention: Any

    @classmethod
    def from_columns(cls, column_evidence: Iterable[tuple[set[Any], Any]]) -> LocaleEvidence:
        """Pool one pair per column: its proven conventions, and the one in its earlier rule."""
        pairs = [
            (convention, expected)
            for proven_conventions, expected in column_evidence
            for convention in proven_conventions
        ]
        return cls(
            _get_unanimous({convention for convention, _ in pairs}),
            _get_unanimous(
                {convention for convention, expected in pairs if convention != expected}
            ),
        )

    def resolve_convention(self, expected: Any) -> Any:
        """Return the first that is set of `changed_convention`, `expected` and the observed one."""
        return self.changed_convention or expected or self.observed_convention


@dataclass(frozen=True)
class FileConventions:
    """The file-level information that resolves a column's ambiguous values.

    Attributes:
        options: The user's read options.
        decimal_evidence: The columns' evidence for the decimal mark.
        day_order_evidence: The columns' evidence for day-first or month-first dates.
        default_decimal_mark: The decimal mark that the file format implies, if any.
        proven_date_formats: The formats that the values of some column prove.
    """

    options: ReadOptions
    decimal_evidence: LocaleEvidence
    day_order_evidence: LocaleEvidence
    default_decimal_mark: DecimalMark | None
    proven_date_formats: frozenset[DateOrder]


def _get_unanimous(candidates: set[Any]) -> Any:
    return next(iter(candidates)) if len(candidates) == 1 else None


def find_proven_decimal_marks(values: DistinctValues, numbers: AmbiguousValues) -> set[DecimalMark]:
    """Return the decimal marks that `numbers` proves.

    Values such as 1.234.567 are not counted, because a spreadsheet may have corrupted them.
    """
    return {
        decimal_mark
        for decimal_mark in numbers.proven_conventions
        if (numbers.get_exclusive_mask(decimal_mark) & ~_find_multi_group_numbers(values)).any()
    }


def _find_multi_group_numbers(values: DistinctValues) -> BoolArray:
    return match_regex(values.texts, r"^[^.,]*((\.\d{3}){2,}|(,\d{3}){2,})[^.,]*$")


def find_corrupted_numbers(
    values: DistinctValues, numbers: AmbiguousValues, evidence: LocaleEvidence
) -> BoolArray:
    """Return a mask of values such as 2.110.963 in a file that uses that mark for decimals."""
    if evidence.observed_convention is None:
        return np.zeros(len(values.texts), bool)
    return numbers.get_exclusive_mask(numbers.get_other_convention(evidence.observed_convention))


def resolve_decimal_mark(
    column: RawColumn,
    values: DistinctValues,
    numbers: AmbiguousValues,
    rule: ColumnRule | None,
    conventions: FileConventions,
) -> tuple[DecimalMark | None, list[ParseWarning]]:
    """Return the decimal mark for `numbers` (None if no value depends on it), and notes.

    The precedence is: the column's values, the read options, the other columns and `rule` (see
    `LocaleEvidence.resolve_convention`), and the file format's default.

    Raises:
        AmbiguousError: Some value is ambiguous and none of these decides.
    """
    proven_conventions, is_ambiguous = numbers.proven_conventions, numbers.is_ambiguous
    decimal_mark = _get_unanimous(proven_conventions) or conventions.options.decimal
    if not decimal_mark and not proven_conventions:
        decimal_mark = conventions.decimal_evidence.resolve_convention(rule and rule.decimal)
    if decimal_mark or not is_ambiguous.any():
        return decimal_mark, _build_override_notes(
            column, is_ambiguous, conventions.options.decimal, decimal_mark, _DECIMAL_CHOICES
        )
    # Programs write 1.2 with 950, or 1.200 with 950.000. A column with both 1.200 and 950 was
    # probably typed by hand, so its point may be a thousands separator.
    is_padded = (is_ambiguous & match_regex(values.texts, r"\.\d\d0\b")).any()
    has_integers = match_regex(values.texts, r"^[1-9]\d*$").any()
    if (
        conventions.default_decimal_mark
        and not proven_conventions
        and not (is_padded and has_integers)
    ):
        is_assumed = is_ambiguous & match_regex(values.texts, ",")
        notes = column.build_notes(
            "Read the comma in {cells} as a thousands mark.", is_assumed[values.codes]
        )
        return conventions.default_decimal_mark, notes
    index = int(np.argmax(is_ambiguous))
    raise AmbiguousError(
        f"In '{column.name}', {values.texts[index]} is "
        f"{numbers.by_convention['point'][index]:g} with a decimal point and "
        f"{numbers.by_convention['comma'][index]:g} with a decimal comma, and the file "
        "does not settle which. Choose the decimal mark: point or comma.",
        "decimal",
        _DECIMAL_CHOICES,
    )


def resolve_date_format(
    column: RawColumn,
    values: DistinctValues,
    formats: DateFormats,
    dates: AmbiguousValues,
    rule: ColumnRule | None,
    conventions: FileConventions,
) -> DateOrder | None:
    """Return the key of `formats.dates_by_format` to use, or None to keep the year-last `dates`.

    Raises:
        AmbiguousError: No option, value, earlier rule or other column decides the format.
    """
    is_short_date = "year-first" in formats.dates_by_format
    allowed_formats = {*formats.dates_by_format, *(DAY_ORDER_CHOICES if is_short_date else ())}
    preferences = (
        conventions.options.date_orders.get(column.name),
        formats.proven_format,
        conventions.options.dates,
        rule.dates if rule else None,
        _get_unanimous(set(conventions.proven_date_formats & allowed_formats)),
        formats.likely_format,
    )
    for preference in preferences:
        if preference in allowed_formats:
            return preference if preference in formats.dates_by_format else None

    dates_by_format = {
        name: timestamps
        for name, timestamps in (
            formats.dates_by_format | (dates.by_convention if is_short_date else {})
        ).items()
        if not np.isnat(timestamps[formats.is_affected]).all()
    }
    candidate_dates = np.array(list(dates_by_format.values()))
    is_ambiguous = np.fmax.reduce(candidate_dates) > np.fmin.reduce(candidate_dates)
    if not (is_ambiguous & formats.is_affected).any():
        return next((name for name in formats.dates_by_format if name in dates_by_format), None)
    index = int(np.argmax(is_ambiguous & formats.is_affected))
    alternatives = " or ".join(
        f"{pd.Timestamp(timestamps[index]):%d %B %Y} ({name})".lstrip("0")
        for name, timestamps in dates_by_format.items()
        if not np.isnat(timestamps[index])
    )
    raise AmbiguousError(
        f"In '{column.name}', {values.texts[index]} could be {alternatives}, and the file does "
        "not settle which. Choose the date format.",
        "dates",
        {name: (DAY_ORDER_CHOICES | _FORMAT_CHOICES)[name] for name in dates_by_format},
    )


def _filter_day_order(order: DateOrder | None) -> DateOrder | None:
    return order if order in DAY_ORDER_CHOICES else None


def resolve_date_order(
    column: RawColumn,
    values: DistinctValues,
    dates: AmbiguousValues,
    rule: ColumnRule | None,
    conventions: FileConventions,
) -> tuple[DateOrder | None, bool, list[ParseWarning]]:
    """Resolve whether the ambiguous `dates` are day-first or month-first.

    Returns:
        The day order (None if no value depends on it), whether the column mixes both orders, and
        the notes.

    Raises:
        AmbiguousError: Some date is ambiguous, and no option, value, earlier rule or other column
            decides the order.
    """
    proven_conventions, is_ambiguous, options = (
        dates.proven_conventions,
        dates.is_ambiguous,
        conventions.options,
    )
    observed_order = _get_unanimous(proven_conventions)
    expected_order = _filter_day_order(rule.dates if rule else None)
    requested_order = _filter_day_order(options.dates)
    was_mixed = rule is not None and rule.mixed_dates
    is_mixed = len(proven_conventions) > 1
    if observed_order and was_mixed and observed_order != expected_order:
        is_mixed = not is_better_fit(dates, values, observed_order)
    elif observed_order:
        is_mixed = is_better_fit(dates, values, dates.get_other_convention(observed_order))

    day_order: DateOrder | None
    if _filter_day_order(options.date_orders.get(column.name)):
        day_order = options.date_orders[column.name]
        is_mixed = bool(proven_conventions - {day_order})
    elif is_mixed:
        day_order = requested_order or (expected_order if was_mixed else None)
    elif observed_order:
        return (
            observed_order,
            False,
            _build_override_notes(
                column, is_ambiguous, requested_order, observed_order, DAY_ORDER_CHOICES
            ),
        )
    else:
        day_order = requested_order or conventions.day_order_evidence.resolve_convention(
            expected_order
        )
    if day_order or not is_ambiguous.any():
        text = f"Read {{cells}} that could be either day-first or month-first as {day_order}."
        return day_order, is_mixed, column.build_notes(text, is_ambiguous[values.codes])

    index = int(np.argmax(is_ambiguous))
    alternatives = " or ".join(
        f"{pd.Timestamp(timestamps[index]):%d %B %Y}".lstrip("0")
        for timestamps in dates.by_convention.values()
    )
    cause = "no date in the file settles which"
    if is_mixed:
        proven_order = observed_order or "month-first"
        unambiguous_text = values.texts[int(np.argmax(dates.get_exclusive_mask(proven_order)))]
        cause = (
            "the column seems to mix both orders, although "
            f"{unambiguous_text} can only be {proven_order}"
        )
    raise AmbiguousError(
        f"In '{column.name}', {values.texts[index]} could be {alternatives}, and {cause}. "
        "Choose how to read the dates that could be either: day-first or month-first.",
        "dates",
        DAY_ORDER_CHOICES,
    )


def _build_override_notes(
    column: RawColumn,
    is_ambiguous: BoolArray,
    requested_convention: str | None,
    applied_convention: str | None,
    choices: dict[str, str],
) -> list[ParseWarning]:
    if (
        requested_convention is None
        or applied_convention is None
        or requested_convention == applied_convention
        or not is_ambiguous.any()
    ):
        return []
    return [
        ParseWarning(
            f"This column's own values overrule the choice. {choices[applied_convention]}.",
            column.name,
        )
    ]
