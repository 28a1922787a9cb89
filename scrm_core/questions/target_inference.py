"""Inference of the target when the user has not chosen one."""

from itertools import product

import numpy as np

from scrm_core.questions.question import Choices, Deadline
from scrm_core.questions.roles import sample_rows
from scrm_core.questions.snapshots import compute_snapshot_interval_days, find_item_key
from scrm_core.questions.time_column import is_promised, suggest_time_column
from scrm_core.schema import keywords
from scrm_core.schema.keywords import matches_keywords
from scrm_core.schema.meanings import suggest_meanings
from scrm_core.tables.arrays import factorize_labels, to_day_array
from scrm_core.tables.normalization import normalize_name
from scrm_core.tables.table import Table

_MIN_CONFIDENT_SCORE = 3
"""A column with this target score takes precedence over a target derived from other columns."""
_MIN_AGREEMENT = 0.98
_MAX_CANDIDATES = 40
"""The maximum number of actual columns, of promised columns, and of pairs to evaluate."""


def suggest_target(table: Table) -> Choices | None:
    """Return the choices that define the most likely target of `table`, or None.

    The order of preference is a column with a target-like header, lateness from an actual and a
    promised column, stock-outs in snapshots, and a weaker match such as a flag in the last column.
    """
    # Ties go to the later column, since outcomes are usually appended to an export.
    scores = {name: _score_target_column(table, name) for name in reversed(table.rules)}
    best_name = max(scores, key=scores.__getitem__, default=None)
    if best_name and scores[best_name] >= _MIN_CONFIDENT_SCORE:
        return Choices(target=best_name)
    fallback = Choices(target=best_name) if best_name and scores[best_name] >= 1 else None
    return _suggest_lateness_target(table) or _suggest_stockout_target(table) or fallback


def is_likely_target(table: Table, name: str) -> bool:
    """Return whether the column `name` of `table` has a target-like header and few classes."""
    return _score_target_column(table, name) >= _MIN_CONFIDENT_SCORE


def _score_target_column(table: Table, name: str) -> float:
    kind = table.get_kind(name)
    if kind in ("date", "text") or matches_keywords(name, keywords.HISTORY):
        return 0
    header_score = max(
        4 * matches_keywords(name, keywords.OUTCOME),
        3
        * (matches_keywords(name, keywords.ADVERSE) or matches_keywords(name, keywords.FAVORABLE)),
        2 * matches_keywords(name, keywords.RISK),
    )
    if kind == "number" and not (header_score and matches_keywords(name, keywords.GRADE)):
        return 0
    observed_values = table.frame[name].dropna()
    distinct_values = observed_values.unique()
    is_sparse = len(observed_values) < len(table.frame) / 2
    has_blanks = len(observed_values) < len(table.frame)
    if not (1 if header_score and has_blanks else 2) <= len(distinct_values) <= 10 or (
        is_sparse and not header_score
    ):
        return 0
    is_last_column = name == next(reversed(table.rules))
    if matches_keywords(
        name, keywords.OUTCOME_DETAIL
    ):  # "delay reason" describes a target but is not one
        return 0.5 * bool(header_score)
    if kind == "flag":
        return header_score + 0.5 + is_last_column / 2
    has_adverse_label = len(distinct_values) <= 6 and any(
        matches_keywords(str(value), keywords.ADVERSE) for value in distinct_values
    )
    is_risk_grade = header_score == 2 and is_last_column
    return max(
        header_score + is_risk_grade,
        1.5 * has_adverse_label,
        float(is_last_column and len(distinct_values) == 2),
    )


def find_target_deadline(table: Table, target: str) -> Deadline | None:
    """Return the actual and promised columns whose comparison the column `target` records.

    The result is None unless one class of `target` matches "actual is past promised", and one
    other class matches the opposite, in 98% of the rows that have all three values.
    """
    codes, names = factorize_labels(table.frame[target])
    if len(names) != 2:
        return None
    for actual, promised in _rank_pairs(table):
        overrun = to_day_array(table.frame[actual]) - to_day_array(table.frame[promised])
        is_known = ~np.isnan(overrun) & (codes >= 0)
        is_late, known_codes = overrun[is_known] > 0, codes[is_known]
        if is_late.all() or not is_late.any():
            continue
        for code, name in enumerate(names):
            is_match = (known_codes == code) == is_late
            if min(is_match[is_late].mean(), is_match[~is_late].mean()) >= _MIN_AGREEMENT:
                return Deadline(actual, promised, name)
    return None


def _suggest_lateness_target(table: Table) -> Choices | None:
    pairs = (pair for pair in _rank_pairs(table) if _has_late_and_on_time_rows(table, *pair))
    return next((Choices(actual=actual, promised=promised) for actual, promised in pairs), None)


def _rank_pairs(table: Table) -> list[tuple[str, str]]:
    """Return the (actual, promised) pairs that the headers suggest, most likely first."""
    ranks = {}
    for kind in ("date", "number"):
        names = [name for name in table.rules if table.get_kind(name) == kind]
        if kind == "date":
            actual_names = [
                name
                for name in names
                if (
                    matches_keywords(name, keywords.ARRIVAL)
                    or matches_keywords(name, keywords.DEPARTURE)
                )
                and not matches_keywords(name, keywords.DECISION_DATE)
            ]
        else:
            names = [name for name in names if matches_keywords(name, keywords.DURATION)]
            actual_names = [name for name in names if matches_keywords(name, keywords.ACTUAL)]
        actual_names = [
            name
            for name in actual_names
            if not (is_promised(name) or matches_keywords(name, keywords.HISTORY))
        ]
        # Next to a receipt date, an unqualified "delivery date" is the promised date.
        promised_names = [
            name
            for name in names
            if (is_promised(name) or matches_keywords(name, keywords.UNQUALIFIED_DELIVERY_DATE))
            and not matches_keywords(name, keywords.EXPIRY)
        ]
        for promised, actual in product(
            promised_names[:_MAX_CANDIDATES], actual_names[:_MAX_CANDIDATES]
        ):
            is_departure = matches_keywords(actual, keywords.DEPARTURE)
            ranks[actual, promised] = (
                is_promised(promised),
                kind == "date",
                is_departure == matches_keywords(promised, keywords.DEPARTURE),
                not matches_keywords(actual, keywords.CLOSURE),
                matches_keywords(actual, keywords.ARRIVAL),
                not is_departure,
                len(set(normalize_name(actual).split()) & set(normalize_name(promised).split())),
            )
    pairs = [pair for pair in ranks if pair[0] != pair[1]]
    return sorted(pairs, key=ranks.__getitem__, reverse=True)[:_MAX_CANDIDATES]


def _has_late_and_on_time_rows(table: Table, actual: str, promised: str) -> bool:
    actual_days, due_days = (to_day_array(table.frame[name]) for name in (actual, promised))
    if not (actual_days <= due_days).any():
        return False
    if (
        table.get_kind(actual) == "date"
    ):  # an unreceived row is at least as late as the last receipt
        actual_days = np.where(np.isnan(actual_days), np.nanmax(actual_days), actual_days)
    return bool((actual_days > due_days).any())


def _suggest_stockout_target(table: Table) -> Choices | None:
    meanings = suggest_meanings(table)
    stock_column = next(
        (name for name, meaning in meanings.items() if meaning.sense == "on hand"), None
    )
    time_column = suggest_time_column(
        sample_rows(table, np.arange(len(table.frame))), excluded_names=()
    )
    if stock_column and time_column and find_item_key(table, time_column, {}):
        return Choices(
            stock=stock_column,
            within_days=max(
                Choices.within_days, compute_snapshot_interval_days(table, time_column)
            ),
        )
    return None
