"""Inference of column roles: IDs, the group column, and columns to exclude from the features."""

import re
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from scrm_core.arrays import IntArray
from scrm_core.questions.question import Role
from scrm_core.schema import keywords
from scrm_core.schema.keywords import matches_keywords
from scrm_core.tables.arrays import compute_key_agreement
from scrm_core.tables.table import ColumnKind, Table

_SAMPLE_ROW_COUNT = 10_000
_MAX_CATEGORY_CARDINALITY = 500
"""A code column with more distinct values is an ID; with fewer it can be a category."""
_ID_REASON = "An id: it names things and says nothing about them."
_CONTACT_PATTERN = re.compile(r"\S+@\S+\.\w+|(https?://|www\.)\S+|\+\d[\d ()./-]{7,}")


def sample_rows(table: Table, row_indices: IntArray) -> pd.DataFrame:
    """Return a deterministic sample of up to 10,000 of `row_indices` as a frame, in table order."""
    if len(row_indices) > _SAMPLE_ROW_COUNT:
        row_indices = np.sort(
            np.random.default_rng(0).choice(row_indices, _SAMPLE_ROW_COUNT, replace=False)
        )
    return table.frame.iloc[row_indices]


@dataclass(frozen=True, eq=False)
class _ColumnProfile:
    name: str
    kind: ColumnKind
    series: pd.Series
    table_row_count: int

    @cached_property
    def codes(self) -> IntArray:
        return self.series.factorize()[0]

    @cached_property
    def distinct_count(self) -> int:
        return int(self.codes.max()) + 1

    @cached_property
    def observed_values(self) -> pd.Series:
        return self.series.dropna()

    @property
    def distinct_ratio(self) -> float:
        return self.distinct_count / max(len(self.observed_values), 1)

    @cached_property
    def examples(self) -> list[str]:
        return self.observed_values.head(100).tolist() if self.kind in ("category", "text") else []

    @cached_property
    def has_code_values(self) -> bool:
        """Whether the values are labels such as "PO-1042", or sequential integers."""
        if self.kind != "number":
            code_flags = [
                bool(re.search(r"\d", example)) and example.count(" ") < 2
                for example in self.examples
            ]
            return sum(code_flags) > 0.8 * len(code_flags)
        values = self.observed_values.to_numpy()
        if self.distinct_ratio < 0.05 or self.distinct_count < 30 or (values % 1 != 0).any():
            return False
        distinct_values = np.unique(values)
        uniform_grid = np.linspace(distinct_values[0], distinct_values[-1], len(distinct_values))
        if np.abs(distinct_values - uniform_grid).max() > 0.1 * np.ptp(distinct_values):
            return False
        max_range = 1.05 * len(distinct_values) * self.table_row_count / len(self.series)
        is_contiguous = np.ptp(distinct_values) < max_range
        return bool(is_contiguous or (np.diff(values) >= 0).all())

    @property
    def has_id_header(self) -> bool:
        if self.kind in ("date", "flag"):
            return False
        if matches_keywords(self.name, keywords.ID):  # but a price index is a quantity
            return (
                self.kind != "number"
                or self.distinct_ratio > 0.9
                or not matches_keywords(self.name, keywords.INDEX)
            )
        return matches_keywords(self.name, keywords.NUMBER_SUFFIX) and (
            self.kind != "number" or self.distinct_ratio > 0.2
        )


def suggest_roles(
    table: Table,
    row_indices: IntArray,
    sample: pd.DataFrame,
    time_column: str | None,
    target: str | None,
) -> dict[str, tuple[Role, str]]:
    """Suggest a role for each column that should not be a feature.

    Args:
        table: The training table.
        row_indices: The rows that pass the filter.
        sample: The result of `sample_rows` for `row_indices`.
        time_column: The time column, if any, used to recognize the lines of one order.
        target: The target column, if any, which is skipped.

    Returns:
        (role, reason) by column name, starting with the best column to look rows up by.
    """
    columns = [
        _ColumnProfile(name, table.get_kind(name), sample[name], len(table.frame))
        for name in table.rules
        if name != target
    ]
    exclusion_reasons = {
        column.name: _get_exclusion_reason(column, table, row_indices) for column in columns
    }
    usable_columns = [column for column in columns if not exclusion_reasons[column.name]]
    group_column = _suggest_group(usable_columns, time_column)
    suggestions: dict[str, tuple[Role, str]] = {}
    for column in sorted(columns, key=_compute_search_rank, reverse=True):
        if column.name == group_column:
            suggestions[column.name] = "group", "Ties together the lines of one order."
        elif reason := exclusion_reasons[column.name]:
            suggestions[column.name] = "excluded", reason
        elif reason := _get_id_reason(column, usable_columns):
            suggestions[column.name] = "id", reason
        elif column.kind == "text":
            suggestions[column.name] = "excluded", "Free text, which differs from row to row."
    return suggestions


def _compute_search_rank(column: _ColumnProfile) -> tuple[bool, bool, bool, float]:
    has_entity_header = any(
        matches_keywords(column.name, pattern)
        for pattern in (keywords.ORDER, keywords.CONSIGNMENT, keywords.ITEM)
    )
    is_entity_key = has_entity_header and column.distinct_ratio > 0.2
    is_named_id = column.has_id_header and not matches_keywords(column.name, keywords.UNNAMED)
    is_order_key = (
        is_entity_key
        and matches_keywords(column.name, keywords.ORDER)
        and not matches_keywords(column.name, keywords.PARTY_OR_LINE)
    )
    has_header = not matches_keywords(column.name, keywords.UNNAMED)
    return (
        is_order_key and is_named_id,
        is_entity_key and is_named_id,
        has_header,
        round(column.distinct_ratio, 1) + is_named_id,
    )


def _get_exclusion_reason(
    column: _ColumnProfile, table: Table, row_indices: IntArray
) -> str | None:
    # A sample can miss a rare value, so a constant is confirmed on all selected rows.
    if column.series.nunique(dropna=False) == 1:
        full_series = table.frame[column.name].iloc[row_indices]
        if full_series.nunique(dropna=False) == 1:
            return "Empty in every row." if full_series.isna().all() else "The same in every row."
    contact_count = sum(bool(_CONTACT_PATTERN.fullmatch(example)) for example in column.examples)
    has_contact_header = matches_keywords(column.name, keywords.CONTACT) and column.kind != "flag"
    if column.kind == "number":  # a count of phone calls is not a phone number
        has_contact_header = has_contact_header and column.observed_values.median() > 1e5
    elif matches_keywords(column.name, keywords.GEOGRAPHY):
        has_contact_header = False
    has_contact_values = contact_count > len(column.examples) / 2
    if (has_contact_header and column.distinct_count > 10) or has_contact_values:
        return "A name, contact detail or link."
    return None


def _get_id_reason(column: _ColumnProfile, columns: list[_ColumnProfile]) -> str | None:
    if column.kind in ("date", "flag"):
        return None
    is_high_cardinality = (
        column.distinct_count > _MAX_CATEGORY_CARDINALITY or column.distinct_ratio > 0.1
    )
    if column.has_id_header and not matches_keywords(column.name, keywords.GEOGRAPHY):
        if is_high_cardinality or column.kind != "category":
            return _ID_REASON
        for other_column in columns:
            if (
                other_column.kind == "category"
                and not other_column.has_id_header
                and _is_equivalent(column, other_column)
            ):
                return f"An id for what {other_column.name} already says."
    # Mostly blank text may be a remark entered after the outcome, so it is not an ID.
    if len(column.observed_values) > 0.9 * len(column.series):
        is_mostly_unique = column.distinct_ratio > (0.98 if column.kind == "number" else 0.5)
        if is_mostly_unique and column.has_code_values:
            return "An id: nearly every row has its own."
        if column.kind != "number" and not matches_keywords(column.name, keywords.GEOGRAPHY):
            if column.has_code_values and column.distinct_count > _MAX_CATEGORY_CARDINALITY:
                return _ID_REASON
            if is_mostly_unique and (
                matches_keywords(column.name, keywords.ITEM)
                or matches_keywords(column.name, keywords.NAME)
            ):
                return "A name: nearly every row has its own."
    if column.kind == "category" and column.distinct_ratio > 0.9 and column.distinct_count > 30:
        return "An id: nearly every row has its own."
    return None


def _is_equivalent(first_column: _ColumnProfile, second_column: _ColumnProfile) -> bool:
    if not 0.9 < first_column.distinct_count / max(second_column.distinct_count, 1) < 1.1:
        return False
    return compute_key_agreement(first_column.codes, second_column.codes) > 0.95


def _suggest_group(columns: list[_ColumnProfile], time_column: str | None) -> str | None:
    """Return the order number column, identified by its header or by rows that share a date."""
    candidates = []
    for column in columns:
        if (
            column.kind in ("date", "flag")
            or column.distinct_count < 10
            or column.distinct_ratio == 1
        ):
            continue
        max_group_size = np.bincount(column.codes + 1)[1:].max()
        if column.distinct_ratio < 0.01 or max_group_size > max(0.05 * len(column.series), 10):
            continue
        is_code = column.has_id_header or column.has_code_values
        is_document_key = (
            is_code
            and not matches_keywords(column.name, keywords.PARTY_OR_LINE)
            and not matches_keywords(column.name, keywords.GEOGRAPHY)
        )
        is_order, is_consignment = (
            is_document_key and matches_keywords(column.name, pattern)
            for pattern in (keywords.ORDER, keywords.CONSIGNMENT)
        )
        if column.kind == "number" and not column.has_id_header:  # "order quantity"
            is_order = is_consignment = False
        if (
            is_order
            or is_consignment
            or (is_document_key and _is_order_key(column, columns, time_column))
        ):
            candidates.append((is_order, is_consignment, -column.distinct_count, column.name))
    return max(candidates)[-1] if candidates else None


def _is_order_key(
    key_column: _ColumnProfile, columns: list[_ColumnProfile], time_column: str | None
) -> bool:
    if key_column.distinct_ratio < 0.05:
        return False
    dependent_names = [
        column.name
        for column in columns
        if column is not key_column and compute_key_agreement(key_column.codes, column.codes) > 0.9
    ]
    return (
        time_column in dependent_names
        if time_column
        else len(dependent_names) >= (2 if key_column.kind == "number" else 1)
    )
