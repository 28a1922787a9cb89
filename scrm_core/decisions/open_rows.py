"""Select the rows of a table that are still open, and find the overdue ones among them."""

from dataclasses import dataclass
from datetime import date

import numpy as np
import pandas as pd

from scrm_core.arrays import BoolArray, FloatArray, IntArray
from scrm_core.errors import QuestionError
from scrm_core.formatting import format_count, format_list
from scrm_core.questions.class_labels import BLANK
from scrm_core.questions.order_lines import (
    count_days_past_due,
    find_cancelled_rows,
    read_due_days,
    read_schedule,
)
from scrm_core.questions.outcomes import find_undecided_rows, read_outcome
from scrm_core.questions.question import Deadline, Question
from scrm_core.questions.split import LEFT_OUT, OPEN
from scrm_core.runs.run import Run
from scrm_core.schema.filters import compute_filter_mask, get_condition_column
from scrm_core.tables.table import Table


@dataclass(frozen=True)
class OverdueRule:
    """The rule that an open row is overdue if its due date is before `as_of`.

    Attributes:
        deadline: Defines each row's due date.
        time_column: The order date column, if there is one.
        as_of: The reference day.
        last_activity: The day of the table's latest order or receipt.
    """

    deadline: Deadline
    time_column: str | None
    as_of: date
    last_activity: date | None

    def count_days_overdue(self, frame: pd.DataFrame) -> FloatArray:
        """Return `as_of` minus each row's due date, in days; NaN without a due date."""
        return count_days_past_due(
            read_due_days(frame, self.deadline, self.time_column), self.as_of
        )

    def find_overdue_rows(self, frame: pd.DataFrame) -> BoolArray:
        """Return a mask of the overdue rows of `frame`, which holds open rows."""
        return self.count_days_overdue(frame) > 0


@dataclass(frozen=True, eq=False)
class RowSelection:
    """The rows of a table that belong on a worklist.

    Attributes:
        indices: The indices of the selected rows in the table.
        notes: Messages that count the excluded rows by reason, or name filters that were skipped.
        overdue_rule: None unless the rows are open orders with due dates.
    """

    indices: IntArray
    notes: tuple[str, ...] = ()
    overdue_rule: OverdueRule | None = None


def select_run_rows(run: Run, today: date | None = None) -> RowSelection:
    """Select the open rows of the run's own table, including overdue rows used in training.

    Args:
        run: Supplies the table and the question.
        today: The day on which the table was supplied; by default the current day.
    """
    table, question = run.table, run.question
    is_open, overdue_rule = run.labels == OPEN, None
    if question.deadline:
        is_open, overdue_rule = _find_open_rows(table, question, today or date.today())
    if is_open.any() and not question.choices.stock:
        is_open &= ~find_cancelled_rows(table, question.choices.target)
    return RowSelection(np.flatnonzero(is_open & (run.labels != LEFT_OUT)), (), overdue_rule)


def select_file_rows(table: Table, question: Question, today: date | None = None) -> RowSelection:
    """Select the rows of a later file that match the question's filter and are still open.

    If none is open, the closed rows are selected instead, so that a past file can be evaluated.

    Args:
        table: The file, read by the run's rules. It may lack the target columns.
        question: The run's question.
        today: The day on which the file was supplied; by default the current day.

    Raises:
        QuestionError: Every row is filtered out or cancelled.
    """
    is_selected, notes = _apply_filter(table, question)
    is_cancelled = np.zeros_like(is_selected)
    if not question.choices.stock:
        is_cancelled = is_selected & find_cancelled_rows(table, question.choices.target)
    is_open, overdue_rule = _find_open_rows(table, question, today or date.today())
    is_eligible = is_selected & ~is_cancelled
    is_listed = is_eligible & is_open
    has_open_rows = bool(is_listed.any())
    if not has_open_rows:
        is_listed, overdue_rule = is_eligible, None
    exclusion_masks = {
        f"outside the filter {format_list(question.choices.where)}": ~is_selected,
        "cancelled": is_cancelled,
        "closed, with the outcome already decided": is_eligible & ~is_listed,
    }
    exclusion_texts = [
        f"{format_count(int(mask.sum()), 'row')} {reason}"
        for reason, mask in exclusion_masks.items()
        if mask.any()
    ]
    if exclusion_texts and not is_listed.any():
        raise QuestionError(
            f"{table.name} has no row for this run: {format_list(exclusion_texts)}. "
            "Choose another file, or a run with another filter."
        )
    if exclusion_texts:
        notes.append(f"Left out of {table.name}: {'; '.join(exclusion_texts)}.")
    if is_listed.any() and not has_open_rows:
        notes.append(f"No row of {table.name} is open, so its closed rows are shown as if new.")
    return RowSelection(np.flatnonzero(is_listed), tuple(notes), overdue_rule)


def _apply_filter(table: Table, question: Question) -> tuple[BoolArray, list[str]]:
    """Return a mask of the rows that match the filter, and a note per skipped condition."""
    is_selected, notes = np.ones(len(table.frame), dtype=bool), []
    for condition in question.choices.where:
        try:
            column = get_condition_column(table, condition)
        except QuestionError:
            notes.append(f"The filter {condition} is not applied: the file lacks its column.")
            continue
        is_match = compute_filter_mask(table, [condition], strict=False)
        if column == question.get_column("time") and not is_match.any():
            notes.append(f"The filter {condition} is not applied: it chose the training period.")
        else:
            is_selected &= is_match
    return is_selected, notes


def _find_open_rows(
    table: Table, question: Question, today: date
) -> tuple[BoolArray, OverdueRule | None]:
    """Return a mask of the undecided rows, including cancelled ones, and their overdue rule."""
    time_column, deadline = question.get_column("time"), question.deadline
    try:
        codes, class_names = read_outcome(table, question.choices, time_column, question.items)
    except QuestionError:  # a later file need not have the target columns
        codes, class_names = np.full(len(table.frame), OPEN), ()
    if deadline is None:
        is_open: BoolArray = codes == OPEN
        # If the target is one code versus blank, blank is a class, so no row can be open.
        has_no_outcome = (codes < 0).all() or BLANK in question.classes
        return is_open | has_no_outcome, None
    schedule = read_schedule(table, deadline, time_column)
    is_open = find_undecided_rows(schedule, codes, class_names, deadline)
    # With a target column, the dates apply only to a file that records receipts.
    if question.choices.target and not schedule.has_actual_column:
        return is_open, None
    as_of, last_activity = schedule.get_worklist_date(today), schedule.get_last_activity(today)
    return is_open, OverdueRule(deadline, time_column, as_of, last_activity) if as_of else None
