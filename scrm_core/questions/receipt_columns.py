"""Detection of columns that are set when a row is closed, such as the received quantity."""

import numpy as np
import pandas as pd

from scrm_core.arrays import IntArray
from scrm_core.questions.leakage_candidates import LeakageCandidates
from scrm_core.questions.order_lines import find_cancellation_columns, read_schedule
from scrm_core.questions.split import LEFT_OUT, OPEN, Split
from scrm_core.questions.time_column import is_promised
from scrm_core.schema import keywords
from scrm_core.schema.keywords import matches_keywords

_MAX_OPEN_ROWS = 1_000
_MIN_OPEN_ROWS = 10
_MAX_STATE_LABELS = 8


def find_receipt_columns(
    candidates: LeakageCandidates, labels: IntArray, split: Split, names: list[str]
) -> dict[str, str]:
    """Return the columns among `names` that are set on receipt, each with its evidence.

    Open rows, overdue or not, are compared with closed development rows. No test row is compared.
    """
    table, question = candidates.table, candidates.question
    if question.choices.stock:
        return {}
    names = [name for name in names if not is_promised(name)]
    evidence = {}
    is_delivery = bool(question.deadline) or matches_keywords(
        question.outcome, keywords.DELIVERY_OUTCOME
    )
    if is_delivery:
        cancellation_columns = set(find_cancellation_columns(table))
        for name in names:
            if matches_keywords(name, keywords.SET_ON_RECEIPT) and not matches_keywords(
                name, keywords.HISTORY
            ):
                evidence[name] = "By its name, it is filled in on receipt."
            elif name in cancellation_columns:
                evidence[name] = "By its name, it is filled in on cancellation."

    is_open = labels == OPEN
    if question.deadline:
        schedule = read_schedule(table, question.deadline, question.get_column("time"))
        is_open = schedule.is_unreceived & (labels != LEFT_OUT)
        is_open[split.test] = False
    open_frame = table.frame.iloc[np.flatnonzero(is_open)[-_MAX_OPEN_ROWS:]]
    # A mostly blank row is corrupt, and is no evidence about any single column.
    open_frame = open_frame[open_frame.notna().mean(axis=1) > 1 / 3]
    closed_frame = candidates.frame[~is_open[candidates.sample.row_indices]]
    if min(len(open_frame), len(closed_frame)) >= _MIN_OPEN_ROWS:
        for name in names:
            open_values, closed_values = open_frame[name], closed_frame[name]
            is_state_candidate = is_delivery and name not in question.meanings
            if open_values.notna().mean() < 0.05 and closed_values.notna().mean() > 0.6:
                evidence[name] = "It is blank until the outcome is known."
            elif is_state_candidate and (reason := _compare_values(open_values, closed_values)):
                evidence[name] = reason
    return evidence


def _compare_values(open_values: pd.Series, closed_values: pd.Series) -> str | None:
    """Return the evidence that a column's value changes on receipt, or None."""
    if open_values.dtype.kind == "f":
        open_nonzero_rate, closed_nonzero_rate = (
            (series.fillna(0) != 0).mean() for series in (open_values, closed_values)
        )
        # Partial deliveries give some open rows a nonzero value, and short deliveries some closed
        # rows.
        if (open_nonzero_rate < 0.05 and closed_nonzero_rate > 0.6) or (
            open_nonzero_rate < 0.3 and closed_nonzero_rate > 0.97
        ):
            return "It is zero or blank until the outcome is known."
        if open_nonzero_rate > 0.97 and closed_nonzero_rate < 0.15:
            return "It falls to zero or blank once the outcome is known."
    elif isinstance(open_values.dtype, pd.CategoricalDtype):
        open_frequencies, closed_frequencies = (
            series.value_counts(normalize=True, dropna=False)
            for series in (open_values, closed_values)
        )
        overlap = (
            pd.concat([open_frequencies, closed_frequencies], axis=1).fillna(0).min(axis=1).sum()
        )
        if len(open_frequencies) <= _MAX_STATE_LABELS and overlap < 0.02:
            return "It says whether the row is still open."
    return None
