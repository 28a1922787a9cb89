"""Statistics of a run's training rows. No test row is read."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import pandas as pd

from scrm_core.arrays import IntArray
from scrm_core.decisions.display_names import get_row_name
from scrm_core.decisions.exposure import TableSchema
from scrm_core.features.engineering import has_cover_features
from scrm_core.runs.baselines import Baseline, fit_sorting_baseline
from scrm_core.runs.run import Run
from scrm_core.schema.meanings import Meaning, SemanticType

_MAX_SAMPLE_ROWS = 60_000
_MIN_AGREEMENT = 0.98
_NEAR_CONSTANT_FRACTION = 0.9
_MIN_ROWS_PER_LABEL = 5


@dataclass(frozen=True, eq=False)
class TrainingStatistics:
    """Lazily computed statistics of the development rows of a run.

    Attributes:
        run: Supplies the rows, the split and the features.
    """

    run: Run
    _dependent_features_cache: dict[str, dict[str, pd.Series]] = field(default_factory=dict)

    @cached_property
    def schema(self) -> TableSchema:
        """The schema of the run's table."""
        question = self.run.question
        row_name, horizon_days = get_row_name(question), question.choices.within_days
        return TableSchema(self.run.table.rules, question.meanings, row_name, horizon_days)

    @cached_property
    def row_indices(self) -> IntArray:
        """The indices of a systematic sample of at most 60,000 development rows."""
        development_indices = self.run.split.development
        return development_indices[:: 1 + len(development_indices) // _MAX_SAMPLE_ROWS]

    @cached_property
    def frame(self) -> pd.DataFrame:
        """The rows at `row_indices`."""
        return self.run.get_rows(self.row_indices)

    @property
    def labels(self) -> IntArray:
        """The class index of each row of `frame`."""
        return self.run.labels[self.row_indices]

    @cached_property
    def baseline(self) -> Baseline:
        """The simple rule that the model is compared with."""
        return fit_sorting_baseline(self.run)

    @cached_property
    def predicts_shortage(self) -> bool:
        """Whether stock arithmetic applies: the event is a shortage, of known stock and demand."""
        return has_cover_features(self.run.encoder) and self.run.shortage_sign > 0

    @cached_property
    def meanings(self) -> dict[str, Meaning]:
        """The meaning of each feature that has one, by name."""
        return {
            feature.name: feature.meaning for feature in self.run.encoder.inputs if feature.meaning
        }

    def find_feature(self, semantic_type: SemanticType) -> str | None:
        """Return the name of the first feature with `semantic_type`, or None."""
        return next(
            (name for name, meaning in self.meanings.items() if meaning.sense == semantic_type),
            None,
        )

    def find_features(self, *semantic_types: SemanticType) -> list[str | None]:
        """Return the result of `find_feature` for each of `semantic_types`."""
        return [self.find_feature(semantic_type) for semantic_type in semantic_types]

    def get_median(self, column: str) -> float:
        """Return the median of `column` in `frame`, or 0 if all its values are missing."""
        return float(np.nan_to_num(self.frame[column].median()))

    def get_range(self, column: str) -> tuple[float, float]:
        """Return the minimum and the maximum of `column` over all development rows."""
        values = self.run.table.frame[column].iloc[self.run.split.development]
        return values.min(), values.max()

    def get_dependent_features(self, column: str) -> dict[str, pd.Series]:
        """Return the features that are functionally dependent on the categorical `column`.

        For example, a shipping mode determines the promised days. Each feature's name maps to its
        most frequent value per label of `column`.
        """
        if column not in self._dependent_features_cache:
            other_features = [
                feature for feature in self.run.encoder.inputs if feature.name != column
            ]
            candidates = {
                feature.name: self._find_dependent_values(column, feature.name)
                for feature in other_features
                if feature.kind != "date"
            }
            self._dependent_features_cache[column] = {
                name: value_by_label
                for name, value_by_label in candidates.items()
                if value_by_label is not None
            }
        return self._dependent_features_cache[column]

    def is_order_level(self, column: str) -> bool:
        """Return whether the lines of an order share their value of `column`, such as a carrier."""
        order_column = self.run.question.get_column("group")
        if order_column is None:
            return False
        if column == self.find_feature("shipping mode"):
            return True
        values = self.frame.groupby(order_column, observed=True)[column]
        distinct_counts = values.nunique()[values.count() > 1]
        return len(distinct_counts) > 0 and bool((distinct_counts == 1).mean() >= _MIN_AGREEMENT)

    def _find_dependent_values(self, column: str, other_column: str) -> pd.Series | None:
        """Return the mode of `other_column` per label of `column`; None if it is not dependent."""
        pair_counts = self.frame.groupby([column, other_column], observed=True).size().sort_values()
        modal_counts = pair_counts.groupby(level=0, observed=True).tail(1)
        if len(modal_counts) < 2:
            return None
        is_promise = (column, other_column) == tuple(
            self.find_features("shipping mode", "promised days")
        )
        is_dependent = (
            modal_counts.sum()
            >= _MIN_AGREEMENT * pair_counts.sum()
            >= _MIN_ROWS_PER_LABEL * len(modal_counts)
            and pair_counts.groupby(level=1, observed=True).sum().max()
            < _NEAR_CONSTANT_FRACTION * pair_counts.sum()
        )
        labels, values = (
            np.asarray(modal_counts.index.get_level_values(level)) for level in (0, 1)
        )
        return pd.Series(values, labels) if is_dependent or is_promise else None
