"""Pairwise leakage, which appears only when one column is compared with another."""

from collections.abc import Iterator, Sequence
from itertools import compress, product

import numpy as np
import pandas as pd

from scrm_core.arrays import FloatArray, IntArray
from scrm_core.formatting import format_percent
from scrm_core.questions.dependence import MAX_REFERENCE_COLUMNS, screen_pairs
from scrm_core.questions.leakage_candidates import NUMERIC_U_THRESHOLD, LeakageCandidates
from scrm_core.questions.time_column import is_promised
from scrm_core.schema import keywords
from scrm_core.schema.keywords import matches_keywords
from scrm_core.tables.arrays import compute_key_agreement, factorize_column

_MAX_EVENTS = 4
_MAX_SPAN_ROWS = 500
_MAX_SPAN_DATES = 25
_MAX_LABEL_COLUMNS = 50


def find_leaking_pairs(
    candidates: LeakageCandidates, names: list[str]
) -> Iterator[tuple[str, str]]:
    """Yield the (actual, promised) pairs of `names` whose difference or ratio leaks the target."""
    if len(names) < 2:
        return
    if len(names) > MAX_REFERENCE_COLUMNS:
        names = sorted(names, key=is_promised, reverse=True)
    compute_theils_u = candidates.sample.compute_threshold_theils_u
    raw_values = np.column_stack([candidates.numeric_values[name] for name in names])
    transforms = (raw_values, np.log(np.where(raw_values > 0, raw_values, np.nan)))
    scored_pairs = []
    for is_event in sorted(candidates.event_masks, key=np.count_nonzero, reverse=True)[
        :_MAX_EVENTS
    ]:
        for values in transforms:
            for a, b in screen_pairs(values, is_event):
                theils_u = compute_theils_u((values[:, a] - values[:, b]).round(9), is_event)
                if (
                    theils_u < NUMERIC_U_THRESHOLD
                    or {names[a], names[b]} <= candidates.stock_columns
                ):
                    continue
                # A strong column plus noise must not be reported as a pair.
                if 1 - theils_u < 0.6 * (
                    1 - max(compute_theils_u(values[:, index], is_event) for index in (a, b))
                ):
                    scored_pairs.append(
                        (-theils_u, _order_actual_first(candidates, names[a], names[b]))
                    )
    yield from (pair for _, pair in sorted(scored_pairs))
    # Dates are relative to the time column, so a promised date that leaks on its own implicates the
    # time column.
    for name in candidates.date_columns:
        if (
            candidates.time_column
            and is_promised(name)
            and candidates.compute_leakage_score(name) >= 1
        ):
            yield candidates.time_column, name


def _order_actual_first(
    candidates: LeakageCandidates, first_name: str, second_name: str
) -> tuple[str, str]:
    """Order two columns as (actual, promised), by their headers or else by their dispersion.

    An actual value is the promised value plus noise, so it has the higher dispersion.
    """
    pair = np.array([candidates.numeric_values[first_name], candidates.numeric_values[second_name]])
    dispersions = dict(zip((first_name, second_name), _compute_dispersions(pair), strict=True))
    choices = candidates.question.choices

    def get_sort_key(name: str) -> tuple[bool, bool, float]:
        is_known_in_advance = is_promised(name) or name in (choices.promised, choices.stock)
        is_post_outcome = matches_keywords(name, keywords.POST_OUTCOME) or matches_keywords(
            name, keywords.ARRIVAL
        )
        return not is_known_in_advance, is_post_outcome, dispersions[name]

    return (
        (first_name, second_name)
        if get_sort_key(first_name) >= get_sort_key(second_name)
        else (second_name, first_name)
    )


def _compute_dispersions(pair: FloatArray) -> list[float]:
    pair = pair[:, ~np.isnan(pair).any(axis=0)]
    distinct_counts = [float(np.unique(values).size) for values in pair]
    if (pair % 1 == 0).all() and min(distinct_counts) < max(distinct_counts) / 2:
        return distinct_counts  # promised values have low cardinality
    # Noise is additive for a lead time, but multiplicative for a quantity.
    is_positive = (pair > 0).all(axis=0)
    if is_positive.mean() > 0.8:
        pair = min(pair, np.log(pair[:, is_positive]), key=_compute_heteroscedasticity)
    return list(pair.var(axis=1))


def _compute_heteroscedasticity(pair: FloatArray) -> float:
    """Return the relative change in the spread of `pair`'s difference from low to high values."""
    differences = (pair[0] - pair[1])[np.argsort(pair.sum(axis=0))]
    lower_std, upper_std = (float(half.std()) for half in np.array_split(differences, 2))
    return abs(upper_std - lower_std) / (upper_std + lower_std or 1)


def encode_low_cardinality_columns(
    candidates: LeakageCandidates, names: Sequence[str]
) -> list[IntArray]:
    """Return the codes of the non-date columns among `names` that have the lowest cardinality."""
    code_arrays = [
        factorize_column(candidates.frame[name])
        for name in names
        if name not in candidates.date_columns
    ]
    return sorted(code_arrays, key=lambda value_codes: int(value_codes.max()))[:_MAX_LABEL_COLUMNS]


def check_post_decision_date(
    candidates: LeakageCandidates, name: str, label_codes: Sequence[IntArray]
) -> str | None:
    """Return the evidence that the date column `name` follows the decision date, or None.

    A date is exempt if it is promised, or if one of `label_codes` determines its offset.
    """
    days = candidates.numeric_values[name]
    is_observed = ~np.isnan(days)
    if candidates.time_column is None or is_promised(name) or np.unique(days[is_observed]).size < 2:
        return None
    later_fraction = float(
        np.average(days[is_observed] > 0, weights=candidates.sample.weights[is_observed])
    )
    if later_fraction < 0.05:
        return None
    # An offset that another column determines, such as the shipping mode, was known in advance.
    offset_codes = factorize_column(pd.Series(days[is_observed]))
    for column_codes in label_codes:
        observed_codes = column_codes[is_observed]
        if (
            observed_codes.max() < is_observed.sum() / 10
            and compute_key_agreement(observed_codes, offset_codes) > 0.98
        ):
            return None
    return (
        f"It falls after {candidates.time_column} in {format_percent(later_fraction)} of rows, "
        "too late to decide on."
    )


def find_duration_columns(
    candidates: LeakageCandidates, end_columns: Sequence[str], names: Sequence[str]
) -> Iterator[tuple[str, str]]:
    """Yield (name, end column) if one of `names` holds the days from a date to an end column."""
    if not names:
        return
    numeric_values = {
        name: values[:_MAX_SPAN_ROWS] for name, values in candidates.numeric_values.items()
    }
    candidate_values = np.array([numeric_values[name] for name in names])
    start_columns = sorted(
        candidates.date_columns,
        key=lambda name: (name != candidates.time_column, not is_promised(name)),
    )
    for end_column, start_column in product(
        end_columns[:_MAX_SPAN_DATES], start_columns[:_MAX_SPAN_DATES]
    ):
        span_days = numeric_values[end_column] - numeric_values[start_column]
        observed_indices = np.flatnonzero(~np.isnan(span_days))
        if len(observed_indices) >= 20 and np.unique(span_days[observed_indices]).size >= 4:
            match_rates = (candidate_values == span_days).sum(axis=1) / len(observed_indices)
            yield from ((name, end_column) for name in compress(names, match_rates > 0.97))
