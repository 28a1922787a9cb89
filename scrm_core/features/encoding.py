"""Encoding of raw rows as a matrix with one column per feature, in the original units.

Explanations perturb this matrix and call the model again, so they refer to the table's own columns
whatever preprocessing an estimator applies afterwards.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from scrm_core.arrays import BoolArray, FloatArray, IntArray
from scrm_core.errors import QuestionError
from scrm_core.formatting import format_list, format_number
from scrm_core.questions.question import Question
from scrm_core.schema.meanings import DURATION_TYPES, Meaning, SemanticType
from scrm_core.tables.normalization import normalize_label
from scrm_core.tables.table import ColumnKind, Table

_EPOCH = pd.Timestamp(0)
_DAY = pd.Timedelta(days=1)


@dataclass(frozen=True)
class FeatureSpec:
    """The encoding of one column.

    Numbers are unchanged, dates become days since 1970-01-01, and labels become indices.

    Attributes:
        name: The column name.
        kind: The column type.
        labels: For a flag, no then yes; for a category, by descending frequency.
        meaning: The column's semantic type and unit, if any.
        has_hours: Whether a date column has times of day.
    """

    name: str
    kind: ColumnKind
    labels: tuple[str, ...] = ()
    meaning: Meaning | None = None
    has_hours: bool = False

    @property
    def is_categorical(self) -> bool:
        """Whether the feature holds labels rather than numbers or dates."""
        return self.kind not in ("number", "date")

    @cached_property
    def _label_indices(self) -> dict[str, int]:
        return {normalize_label(label): index for index, label in enumerate(self.labels)}

    def encode(self, values: pd.Series) -> FloatArray:
        """Encode `values` as floats, with NaN for missing values and unseen labels."""
        if self.kind == "number":
            return values.to_numpy(float, na_value=np.nan)
        if self.kind == "date":
            return ((values - _EPOCH) / _DAY).to_numpy(float, na_value=np.nan)
        codes, labels = pd.factorize(values)
        label_indices = [
            self._label_indices.get(normalize_label(str(label)), np.nan) for label in labels
        ]
        return np.array([*label_indices, np.nan])[codes]

    def decode(self, values: FloatArray) -> pd.Series:
        """Invert `encode`; dates are rounded to the second."""
        if self.kind == "number":
            return pd.Series(values)
        if self.kind == "date":
            return pd.Series(pd.to_datetime(values, unit="D").round("s"))
        codes = np.nan_to_num(values, nan=-1).astype(int)
        return pd.Series(pd.Categorical.from_codes(codes, pd.Index(self.labels)))

    def format_value(self, value: object) -> str:
        """Format a raw `value` for display, such as "8 weeks", "2024-03-01" or "missing"."""
        if isinstance(value, pd.Timestamp):
            return value.strftime("%Y-%m-%d %H:%M" if self.has_hours else "%Y-%m-%d")
        if isinstance(value, str):
            return value
        if not isinstance(value, float) or np.isnan(value):
            return "missing"
        unit = self.unit or ""
        return f"{format_number(value)} {unit[:-1] if value == 1 else unit}".strip()

    @property
    def unit(self) -> str | None:
        """The unit of a duration feature; None for any other feature."""
        return self.meaning.unit if self.meaning and self.meaning.sense in DURATION_TYPES else None


@dataclass(frozen=True)
class FeatureEncoder:
    """The encoder from a frame to a feature matrix.

    Attributes:
        inputs: The feature specs, in matrix column order.
    """

    inputs: tuple[FeatureSpec, ...]

    @property
    def names(self) -> list[str]:
        """The feature names, in matrix column order."""
        return [feature.name for feature in self.inputs]

    def get_feature(self, name: str) -> FeatureSpec:
        """Return the feature called `name`, or raise ValueError if there is none."""
        return self.inputs[self.names.index(name)]

    def get_indices(self, *semantic_types: SemanticType) -> list[int]:
        """Return the matrix column indices of the numeric features with any of `semantic_types`."""
        return [
            index
            for index, feature in enumerate(self.inputs)
            if feature.kind == "number"
            and feature.meaning
            and feature.meaning.sense in semantic_types
        ]

    def encode(self, frame: pd.DataFrame) -> FloatArray:
        """Encode `frame` as a column-major matrix shaped (rows, features).

        Raises:
            QuestionError: `frame` lacks a feature's column.
        """
        if missing_names := [name for name in self.names if name not in frame.columns]:
            raise QuestionError(
                f"The file lacks {format_list(missing_names)}, which the model reads. Add what is "
                "missing to the file (blank cells are fine), or train a new run without it."
            )
        matrix = np.empty((len(frame), len(self.inputs)), order="F")
        for index, feature in enumerate(self.inputs):
            matrix[:, index] = feature.encode(frame[feature.name])
        return matrix

    def find_unseen_labels(self, frame: pd.DataFrame) -> dict[str, BoolArray]:
        """Return a row mask for each column of `frame` that holds labels unseen in training."""
        masks = {
            feature.name: frame[feature.name].notna().to_numpy()
            & np.isnan(feature.encode(frame[feature.name]))
            for feature in self.inputs
            if feature.is_categorical
        }
        return {name: mask for name, mask in masks.items() if mask.any()}


def fit_encoder(table: Table, question: Question, row_indices: IntArray) -> FeatureEncoder:
    """Fit an encoder for `question.inputs`, taking category labels from `row_indices` only."""
    features = []
    for name in question.inputs:
        rule, values = table.rules[name], table.frame[name].iloc[row_indices]
        labels = rule.labels
        if rule.kind in ("category", "text"):
            counts = values.value_counts().sort_index().sort_values(ascending=False, kind="stable")
            labels = tuple(map(str, counts.index[counts > 0]))
        has_hours = rule.kind == "date" and bool((values.dt.hour > 0).any())
        features.append(
            FeatureSpec(name, rule.kind, labels, question.meanings.get(name), has_hours)
        )
    return FeatureEncoder(tuple(features))
