"""Leakage detection: find the columns that are known only after the outcome.

It reads no test row. Detection is based on the data; a header only lowers a threshold, or indicates
which of two columns was known first.
"""

import numpy as np

from scrm_core.arrays import IntArray
from scrm_core.formatting import format_list
from scrm_core.questions.dependence import WeightedSample
from scrm_core.questions.leakage_candidates import MAX_CARDINALITY, LeakageCandidates
from scrm_core.questions.multivariate_leakage import find_combined_leaks
from scrm_core.questions.pairwise_leakage import (
    check_post_decision_date,
    encode_low_cardinality_columns,
    find_duration_columns,
    find_leaking_pairs,
)
from scrm_core.questions.question import Question
from scrm_core.questions.receipt_columns import find_receipt_columns
from scrm_core.questions.split import Split
from scrm_core.questions.time_column import is_closing_date, is_promised
from scrm_core.schema import keywords
from scrm_core.schema.keywords import matches_keywords
from scrm_core.tables.arrays import factorize_column
from scrm_core.tables.table import Table

_MIN_SCORE_WITH_KEYWORD = 0.03
"""The minimum leakage score of a column whose header has a post-outcome keyword."""


def find_leaks(table: Table, question: Question, labels: IntArray, split: Split) -> dict[str, str]:
    """Return the columns known only after the outcome, in table order, with one-line evidence.

    Args:
        table: The training table.
        question: The question, with its roles and classes resolved.
        labels: The class index of each row, or `OPEN` or `LEFT_OUT`.
        split: Identifies the development rows to sample and the test rows to avoid.
    """
    candidates = LeakageCandidates(table, question, WeightedSample.from_split(labels, split))
    choices = question.choices
    exempt_names = {choices.promised, choices.stock}
    leaks = {}
    if choices.actual:
        leaks[choices.actual] = f"The outcome is worked out from it and {choices.promised}."

    def get_remaining_names() -> list[str]:
        return [name for name in candidates.names if name not in leaks and name not in exempt_names]

    leaks |= {
        name: evidence
        for name in get_remaining_names()
        if (evidence := _check_single_column(candidates, name))
    }
    single_leaks = set(leaks)
    pair_candidates = [name for name in candidates.numeric_values if name not in leaks]
    for actual, promised in find_leaking_pairs(candidates, pair_candidates):
        if actual not in leaks and actual not in exempt_names and promised not in leaks:
            leaks[actual] = f"Set against {promised}, it gives the outcome away."
            exempt_names.add(promised)
    combination_candidates = [name for name in candidates.names if name not in single_leaks]
    protected_names = {*filter(None, exempt_names), *candidates.stock_columns}
    leaks = find_combined_leaks(candidates, combination_candidates, protected_names, leaks) | leaks
    for name in get_remaining_names():
        if _is_post_outcome_column(candidates, name):
            leaks[name] = "By its name it records what happened, and it moves with the outcome."
    leaks |= find_receipt_columns(candidates, labels, split, get_remaining_names())
    label_codes = encode_low_cardinality_columns(
        candidates, [name for name in candidates.names if name not in leaks]
    )
    for name in get_remaining_names():
        if name in candidates.date_columns and (
            evidence := check_post_decision_date(candidates, name, label_codes)
        ):
            leaks[name] = evidence
    numeric_names = [
        name
        for name in get_remaining_names()
        if name in candidates.numeric_values
        and name not in candidates.date_columns
        and not is_promised(name)
    ]
    leaking_dates = [name for name in candidates.date_columns if name in leaks]
    for name, date_column in find_duration_columns(candidates, leaking_dates, numeric_names):
        leaks[name] = f"It counts the days to {date_column}, which is known too late."
    return {name: leaks[name] for name in table.rules if name in leaks}


def _check_single_column(candidates: LeakageCandidates, name: str) -> str | None:
    """Return the evidence that the column `name` leaks the target on its own, or None."""
    is_date = name in candidates.date_columns
    if is_date and is_closing_date(name):
        return "By its name, this date is recorded after the outcome."
    if name == candidates.question.get_column("time") or (is_date and is_promised(name)):
        return None
    value_codes = factorize_column(candidates.frame[name])
    for class_label, is_event in zip(
        candidates.question.classes, candidates.sample.event_masks, strict=True
    ):
        if candidates.sample.compute_exclusive_recall(value_codes >= 0, is_event) >= 0.05:
            return f'It is filled in only when the outcome is "{class_label}".'
    if candidates.compute_leakage_score(name) >= 1:
        return "It gives the outcome away almost by itself, as only hindsight can."
    return _check_non_modal_values(candidates, name, value_codes) or _check_final_status(
        candidates, name, value_codes
    )


def _is_post_outcome_column(candidates: LeakageCandidates, name: str) -> bool:
    is_known_in_advance = (
        matches_keywords(name, keywords.HISTORY)
        or is_promised(name)
        or name in candidates.stock_columns
    )
    return (
        matches_keywords(name, keywords.POST_OUTCOME)
        and not is_known_in_advance
        and candidates.compute_leakage_score(name) >= _MIN_SCORE_WITH_KEYWORD
    )


def _check_non_modal_values(
    candidates: LeakageCandidates, name: str, value_codes: IntArray
) -> str | None:
    """Return the evidence that the column differs from its mode in one class only, or None."""
    sample, question = candidates.sample, candidates.question
    is_non_modal = value_codes + 1 != np.bincount(value_codes + 1, sample.weights).argmax()
    majority_index = np.bincount(sample.labels, sample.weights).argmax()
    for class_index, (class_label, is_event) in enumerate(
        zip(question.classes, sample.event_masks, strict=True)
    ):
        # A valid feature can rule out the event, as goods in transit rule out a stock-out, but none
        # varies only when the event occurs.
        is_checked = class_label == question.positive or class_index != majority_index
        if is_checked and sample.compute_exclusive_recall(is_non_modal, is_event) >= 0.25:
            return f'It leaves its usual value only when the outcome is "{class_label}".'
    return None


def _check_final_status(
    candidates: LeakageCandidates, name: str, value_codes: IntArray
) -> str | None:
    """Return the evidence that the column `name` holds a final status, or None."""
    if name in candidates.numeric_values or value_codes.max() >= MAX_CARDINALITY:
        return None
    labels = candidates.frame[name].dropna().unique().tolist()
    final_labels = sorted(
        label for label in labels if matches_keywords(label, keywords.FINAL_STATUS)
    )
    has_status_keywords = (
        len(final_labels) + matches_keywords(name, keywords.STATUS) >= 2
        and len(final_labels) >= len(labels) / 5
    )
    if has_status_keywords and not matches_keywords(name, keywords.HISTORY):
        return f"It holds final statuses, such as {format_list(final_labels[:2])}."
    # A valid feature can make one class certain. A final status does so for two.
    label_masks = [value_codes == code for code in np.unique(value_codes)]
    exclusive_recalls = [
        sum(
            candidates.sample.compute_exclusive_recall(label_mask, is_event)
            for label_mask in label_masks
        )
        for is_event in candidates.sample.event_masks
    ]
    if sorted(exclusive_recalls)[-2] >= 0.4:
        return "Most of its labels go with one outcome only, as a final status does."
    return None
