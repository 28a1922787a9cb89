"""The columns that leakage detection examines, restricted to a sample of development rows."""

from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property

import pandas as pd

from scrm_core.arrays import BoolArray, FloatArray
from scrm_core.questions.dependence import WeightedSample
from scrm_core.questions.question import Question
from scrm_core.schema.meanings import STOCK_POSITION_TYPES
from scrm_core.tables.arrays import factorize_column, to_day_array
from scrm_core.tables.table import Table

# Values of Theil's U that indicate leakage. With balanced classes, 0.75 is a copy of the target
# that is wrong in one row of 25, and 0.8 is one threshold on a column with ROC AUC 0.996.
CATEGORICAL_U_THRESHOLD = 0.75
NUMERIC_U_THRESHOLD = 0.8
STRICT_U_THRESHOLD = 0.95
MAX_CARDINALITY = 30


@dataclass(frozen=True, eq=False)
class LeakageCandidates:
    """Cached views of the candidate columns on the sampled rows.

    Attributes:
        table: The whole training table.
        question: The question before leaking columns are excluded.
        sample: The sampled development rows.
    """

    table: Table
    question: Question
    sample: WeightedSample

    @cached_property
    def names(self) -> list[str]:
        """Candidate features and user-excluded columns, which can still reveal a leaking pair."""
        user_roles = self.question.choices.roles
        return [
            name
            for name, role in self.question.roles.items()
            if role in ("input", "time") or role == user_roles.get(name) == "excluded"
        ]

    @cached_property
    def frame(self) -> pd.DataFrame:
        """The sampled rows of `table`."""
        return self.table.frame.iloc[self.sample.row_indices]

    @cached_property
    def date_columns(self) -> Collection[str]:
        """The date columns, in order, with a constant-time membership test."""
        return dict.fromkeys(
            name for name in self.numeric_values if self.table.get_kind(name) == "date"
        )

    @cached_property
    def time_column(self) -> str | None:
        """The time column if it holds dates, else None. It marks the decision date."""
        time_column = self.question.get_column("time")
        return time_column if time_column and self.table.get_kind(time_column) == "date" else None

    @cached_property
    def numeric_values(self) -> dict[str, FloatArray]:
        """Numeric columns, and date columns as days from the decision, so both are comparable."""
        decision_days = to_day_array(self.frame[self.time_column]) if self.time_column else 0
        values_by_name = {}
        for name in self.names:
            kind, series = self.table.get_kind(name), self.frame[name]
            if kind in ("number", "date") and series.notna().any():
                values_by_name[name] = to_day_array(series) - (
                    decision_days if kind == "date" else 0
                )
        return values_by_name

    @cached_property
    def event_masks(self) -> list[BoolArray]:
        """The positive mask for two classes; else one mask per class with at least 20 rows."""
        event_masks = self.sample.event_masks
        return (
            event_masks[1:]
            if len(event_masks) == 2
            else [mask for mask in event_masks if mask.sum() >= 20]
        )

    @cached_property
    def stock_columns(self) -> set[str]:
        """Stock and demand columns, which are valid causes of stock-outs however predictive."""
        return set(self.question.get_columns_by_semantic_type(*STOCK_POSITION_TYPES))

    def compute_leakage_score(self, name: str) -> float:
        """Return Theil's U of the column `name` over its threshold; 1 or more indicates leakage."""
        sample, is_multiclass = self.sample, len(self.question.classes) > 2
        scores = [0.0]
        if name in self.numeric_values:
            threshold = (
                STRICT_U_THRESHOLD
                if is_multiclass or name in self.stock_columns
                else NUMERIC_U_THRESHOLD
            )
            scores += [
                sample.compute_threshold_theils_u(self.numeric_values[name], mask) / threshold
                for mask in self.event_masks
            ]
        value_codes = factorize_column(self.frame[name])
        if name not in self.numeric_values or (
            value_codes.max() < MAX_CARDINALITY and name not in self.stock_columns
        ):
            threshold = (
                NUMERIC_U_THRESHOLD if name in self.numeric_values else CATEGORICAL_U_THRESHOLD
            )
            scores.append(sample.compute_categorical_theils_u(value_codes) / threshold)
            if is_multiclass:
                scores += [
                    sample.compute_categorical_theils_u(value_codes, mask) / STRICT_U_THRESHOLD
                    for mask in self.event_masks
                ]
        return max(scores)
