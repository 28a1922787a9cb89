"""Multivariate leakage: a formula or a rule over several columns that determines the target."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from scrm_core.arrays import BoolArray, FloatArray
from scrm_core.formatting import format_list
from scrm_core.questions.decision_rules import RuleSearch
from scrm_core.questions.dependence import draw_balanced_sample
from scrm_core.questions.formulas import FormulaSearch
from scrm_core.questions.leakage_candidates import MAX_CARDINALITY, LeakageCandidates
from scrm_core.questions.time_column import is_promised
from scrm_core.schema import keywords
from scrm_core.schema.keywords import matches_keywords
from scrm_core.tables.arrays import factorize_column

_MAX_ERROR_RATE = 0.03
"""The maximum fraction of rows that a combination may misclassify."""
_MAX_IMBALANCE = 10
_MAX_CLASS_ROWS = 1_000
_STRONG_AUC = 0.84
"""Columns with this ROC AUC can mask a combination of others, so one search omits them."""
_ERROR_RATIO = 4
_ERROR_MARGIN = 10
"""Without any one column, errors must exceed `_ERROR_RATIO` times the full count plus this."""
_MAX_EVENTS = 3
_MAX_ROUNDS = 3


@dataclass(frozen=True)
class _Combination:
    names: list[str]
    error_count: float
    limit_column: str | None
    """In a formula such as `a + b > c`, the column `c`."""


def find_combined_leaks(
    candidates: LeakageCandidates,
    names: list[str],
    protected_names: Collection[str],
    pair_leaks: Collection[str],
) -> dict[str, str]:
    """Return the columns that jointly determine the target, each with its evidence.

    Args:
        candidates: The sampled development rows.
        names: The columns to search.
        protected_names: Columns that may be part of a combination, but are known in advance.
        pair_leaks: Those of `names` that already leak the target when paired with another column.
    """
    leaks: dict[str, str] = {}
    for event_mask in sorted(candidates.event_masks, key=np.count_nonzero, reverse=True)[
        :_MAX_EVENTS
    ]:
        minority_count = int(min(event_mask.sum(), (~event_mask).sum()))
        row_indices = draw_balanced_sample(
            event_mask, min(_MAX_IMBALANCE * minority_count, _MAX_CLASS_ROWS)
        )
        is_event = event_mask[row_indices]
        features = {
            name: values[row_indices]
            for name, values in _encode_columns(candidates, names, event_mask)
        }
        for _ in range(_MAX_ROUNDS):
            features = {name: values for name, values in features.items() if name not in leaks}
            combination = _find_combination(features, is_event)
            if combination is None:
                weak_features = {
                    name: values
                    for name, values in features.items()
                    if _compute_auc(values, is_event) < _STRONG_AUC
                }
                combination = (
                    _find_combination(weak_features, is_event)
                    if len(weak_features) < len(features)
                    else None
                )
            leaking_names = (
                _select_leaking_columns(candidates, combination, protected_names)
                if combination
                else []
            )
            if not combination or not leaking_names:
                break
            if any(name in pair_leaks for name in combination.names):
                # Labels that only mark the exceptions to a leaking pair are not part of it.
                leaking_names = [
                    name for name in leaking_names if name in candidates.numeric_values
                ]
            for name in leaking_names:
                other_names_text = format_list(
                    other_name for other_name in combination.names if other_name != name
                )
                leaks[name] = f"Together with {other_names_text}, it determines the outcome."
    return leaks


def _encode_columns(
    candidates: LeakageCandidates, names: list[str], is_event: BoolArray
) -> Iterator[tuple[str, FloatArray]]:
    """Yield numeric values, and low-cardinality categories as their log odds of `is_event`."""
    for name in names:
        if name in candidates.numeric_values:
            if name != candidates.time_column:
                yield name, candidates.numeric_values[name]
        elif (
            len(np.unique(label_codes := factorize_column(candidates.frame[name]).astype(int) + 1))
            <= MAX_CARDINALITY
        ):
            odds = (np.bincount(label_codes, is_event) + 0.5) / (
                np.bincount(label_codes, ~is_event) + 0.5
            )
            yield name, np.log(odds)[label_codes]


def _find_combination(features: dict[str, FloatArray], is_event: BoolArray) -> _Combination | None:
    """Return the subset of `features` that determines `is_event` most accurately, or None."""
    if len(features) < 2:
        return None
    names, values = list(features), np.column_stack(list(features.values()))
    best_combination, formula_search = None, FormulaSearch(values, is_event)
    for search in (formula_search, RuleSearch(values, is_event)):
        for column_indices in dict.fromkeys(search.propose_subsets()):
            row_mask = np.ones(len(is_event), dtype=bool)
            if search is formula_search:
                row_mask = ~np.isnan(values[:, column_indices]).any(axis=1)
            error_count = search.count_errors(column_indices, row_mask)
            if error_count > _MAX_ERROR_RATE * row_mask.sum():
                continue
            if best_combination and error_count >= best_combination.error_count:
                continue
            # Independent valid features each remove a fraction of the errors. The columns of a
            # formula or a rule remove nearly all of them, and only jointly.
            min_ablation_errors = _ERROR_RATIO * error_count + _ERROR_MARGIN
            subsets = (
                [index for index in column_indices if index != dropped_index]
                for dropped_index in column_indices
            )
            if all(
                search.count_errors(subset, row_mask) >= min_ablation_errors for subset in subsets
            ):
                limit_index = (
                    formula_search.find_limit_column(column_indices, row_mask)
                    if search is formula_search
                    else None
                )
                limit_column = None if limit_index is None else names[limit_index]
                best_combination = _Combination(
                    [names[index] for index in column_indices], error_count, limit_column
                )
                if error_count == 0:
                    return best_combination
    return best_combination


def _compute_auc(values: FloatArray, is_event: BoolArray) -> float:
    """Return the ROC AUC of `values` in the better direction; NaN gets the middle rank."""
    ranks = pd.Series(values).rank(pct=True).fillna(0.5).to_numpy()
    return 0.5 + abs(float(ranks[is_event].mean() - ranks[~is_event].mean()))


def _select_leaking_columns(
    candidates: LeakageCandidates, combination: _Combination, protected_names: Collection[str]
) -> list[str]:
    """Return the members of `combination` with no evidence of being known in advance."""
    names, meanings = combination.names, candidates.question.meanings
    if len(candidates.stock_columns.intersection(names)) >= 2:
        return []  # stock versus demand is a valid cause
    promised_names = [name for name in names if name in protected_names or is_promised(name)]
    promised_names = promised_names or [combination.limit_column or ""]
    post_outcome_names = [name for name in names if matches_keywords(name, keywords.POST_OUTCOME)]
    return [
        name
        for name in names
        if name not in promised_names and (name not in meanings or name in post_outcome_names)
    ]
