"""Per-row outcomes, read from a target column or derived from two columns or from snapshots."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date

import numpy as np

from scrm_core.arrays import BoolArray, IntArray
from scrm_core.errors import QuestionError
from scrm_core.questions.class_labels import BLANK, MAX_CLASSES
from scrm_core.questions.order_lines import (
    Schedule,
    count_days_past_due,
    find_cancelled_rows,
    read_schedule,
)
from scrm_core.questions.question import Choices, Deadline, Question
from scrm_core.questions.snapshots import compute_stockout_labels
from scrm_core.questions.split import LEFT_OUT, OPEN
from scrm_core.schema.filters import compute_filter_mask
from scrm_core.schema.lookup import find_column
from scrm_core.tables.arrays import factorize_labels, to_day_array
from scrm_core.tables.normalization import normalize_label
from scrm_core.tables.table import Table

LATENESS_CLASSES = ("on time", "late")
STOCKOUT_CLASSES = ("stays in stock", "runs out")
_CANCELLED_REASON = "Left out as cancelled"


@dataclass(frozen=True, eq=False)
class Outcomes:
    """Per-row outcomes, before the filter is applied and classes are selected.

    Attributes:
        codes: Per row, an index into `names`, or `OPEN` or `LEFT_OUT`.
        names: The label of each code.
        adjustments: Masks of the rows that were excluded or counted as late, keyed by reason.
    """

    codes: IntArray
    names: Sequence[str]
    adjustments: dict[str, BoolArray]


def labels_of(table: Table, question: Question) -> IntArray:
    """Compute the class index of each row.

    Args:
        table: The table that `question` was built from, or another with the same columns.
        question: Defines the target, its classes and the row filter.

    Returns:
        Per row, an index into `question.classes`; `OPEN` (-1) if the outcome is not known yet; or
        `LEFT_OUT` (-2) if the row is excluded, as by the filter or by having another class.

    Raises:
        QuestionError: A column of the target or the filter is absent, or has the wrong type.
    """
    outcomes = resolve_outcomes(table, question)
    labels = map_to_classes(outcomes.codes, outcomes.names, question.classes)
    labels[~compute_filter_mask(table, question.choices.where, strict=False)] = LEFT_OUT
    return labels


def resolve_outcomes(table: Table, question: Question) -> Outcomes:
    """Read each row's outcome, count overdue rows as late, and exclude cancelled rows.

    An outcome that the `target` column states is never changed.

    Raises:
        QuestionError: A column that defines the target is absent, or has the wrong type.
    """
    choices, deadline = question.choices, question.deadline
    codes, names = read_outcome(table, choices, question.get_column("time"), question.items)
    if choices.stock:
        reason = "Left out as out of stock already, or not seen to the end of the horizon"
        return Outcomes(codes, names, {reason: codes == LEFT_OUT})
    is_cancelled = find_cancelled_rows(table, choices.target)
    if deadline is None:
        is_cancelled &= codes == OPEN
        codes = np.where(is_cancelled, LEFT_OUT, codes)
        return Outcomes(codes, names, {_CANCELLED_REASON: is_cancelled})

    names = [*names, deadline.late_class] if deadline.late_class not in names else names
    late_code = names.index(deadline.late_class)
    schedule = read_schedule(table, deadline, question.get_column("time"))
    is_undecided = find_undecided_rows(schedule, codes, names, deadline)
    if choices.target:
        is_cancelled &= is_undecided | (codes == OPEN)
    is_open = is_undecided & ~is_cancelled
    as_of_date = schedule.get_label_date(date.today())
    days_past_due = count_days_past_due(schedule.due_days, as_of_date)
    is_overdue = is_open & (days_past_due > 0)
    is_undated = (codes == OPEN) & ~is_open & ~is_cancelled
    # Before its due date a row can only be observed as on time. Keeping early receipts while open
    # rows with such due dates are unlabeled would bias the latest rows toward on time.
    is_censored = (days_past_due <= 0) & ~is_open & ~is_cancelled & ~is_undated
    is_censored &= (is_open & (days_past_due <= 0)).any()
    is_left_out = is_cancelled | is_undated | is_censored
    return Outcomes(
        np.select([is_left_out, is_overdue, is_open], [LEFT_OUT, late_code, OPEN], codes),
        names,
        {
            _CANCELLED_REASON: is_cancelled,
            "Left out as closed with no recorded outcome": is_undated,
            f"Open and past the promise as of {as_of_date}, so counted as late": is_overdue,
            f"Left out as received but not yet due on {as_of_date}, which would flatter the "
            "on-time rate": is_censored,
        },
    )


def find_undecided_rows(
    schedule: Schedule, codes: IntArray, names: Sequence[str], deadline: Deadline
) -> BoolArray:
    """Return the unreceived rows for which `codes` and `names` state no outcome.

    A formula such as IF(actual > promised) gives "not late" for every unreceived row. Their
    values therefore count as stated only if at least one is late.
    """
    late_codes = [code for code, name in enumerate(names) if name == deadline.late_class]
    has_late_row = np.isin(codes[schedule.is_unreceived], late_codes).any()
    is_stated = (codes != OPEN) & (has_late_row or not schedule.has_actual_column)
    return np.asarray(schedule.is_unreceived & ~is_stated)


def has_outcomes(table: Table, question: Question) -> bool:
    """Return whether any row of `table` has an outcome, even one outside `question.classes`."""
    try:
        codes, _ = read_outcome(
            table, question.choices, question.get_column("time"), question.items
        )
    except QuestionError:
        return False
    return bool((codes >= 0).any())


def map_to_classes(codes: IntArray, names: Sequence[str], classes: Sequence[str]) -> IntArray:
    """Map `codes`, which index `names`, to indices into `classes`.

    A name outside `classes` maps to `LEFT_OUT`. `OPEN` maps to the class `BLANK`, if there is one.
    """
    index_by_key = {normalize_label(label): index for index, label in enumerate(classes)}
    class_indices = [index_by_key.get(normalize_label(name), LEFT_OUT) for name in names]
    # OPEN and LEFT_OUT are negative, so they index the last two entries.
    return np.array([*class_indices, LEFT_OUT, index_by_key.get(BLANK, OPEN)])[codes]


def read_outcome(
    table: Table, choices: Choices, time_column: str | None, item_key: Sequence[str]
) -> tuple[IntArray, Sequence[str]]:
    """Read or derive each row's outcome as `choices` defines it, with no adjustments.

    `time_column` and `item_key` identify a snapshot, and are used only with `choices.stock`.

    Returns:
        Per row a code, `OPEN` or `LEFT_OUT`; and the label of each code.

    Raises:
        QuestionError: A column that defines the target is absent, or has the wrong type.
    """
    if choices.target:
        return factorize_labels(table.frame[find_column(table, choices.target)])
    if choices.actual and choices.promised:
        return _compute_lateness_codes(table, choices.actual, choices.promised), LATENESS_CLASSES
    stock_column, time_column, *item_key = (
        find_column(table, name or "") for name in (choices.stock, time_column, *item_key)
    )
    if table.get_kind(stock_column) != "number" or table.get_kind(time_column) != "date":
        raise QuestionError(
            f"To see stock run out, {stock_column} must hold quantities and {time_column} must "
            "hold dates. Choose other columns, or change how these are read."
        )
    return compute_stockout_labels(
        table, stock_column, time_column, item_key, choices.within_days
    ), STOCKOUT_CLASSES


def validate_target(table: Table, target: str) -> None:
    """Check that the column `target` can be a classification target.

    Raises:
        QuestionError: It holds dates, continuous numbers, or over `MAX_CLASSES` distinct values.
    """
    kind, values = table.get_kind(target), table.frame[target].dropna().unique()
    is_continuous = kind == "number" and len(values) > 10 and bool((values % 1 != 0).any())
    if kind == "date" or is_continuous or (kind == "number" and len(values) > MAX_CLASSES):
        raise QuestionError(
            f"{target} holds {'dates' if kind == 'date' else 'a continuous number'}, and an "
            "outcome needs classes such as late and on time. Choose it as the actual value "
            "against a promised one, or add a column that says yes or no."
        )
    if len(values) > MAX_CLASSES:
        raise QuestionError(
            f"{target} has {len(values):,} different values, and an outcome can have at most "
            f"{MAX_CLASSES} classes. Merge them into fewer, or choose another outcome."
        )


def _compute_lateness_codes(table: Table, actual: str, promised: str) -> IntArray:
    pair = [find_column(table, actual), find_column(table, promised)]
    if pair[0] == pair[1] or {table.get_kind(name) for name in pair} not in ({"date"}, {"number"}):
        raise QuestionError(
            f"{actual} cannot be compared with {promised}. Choose two different columns that "
            "both hold dates, or both hold numbers."
        )
    overrun = to_day_array(table.frame[pair[0]]) - to_day_array(table.frame[pair[1]])
    return np.where(np.isnan(overrun), OPEN, overrun > 0)
