"""Resolution of a semantic type to the columns of a table that have it."""

from collections.abc import Container, Mapping
from dataclasses import dataclass, field

import pandas as pd

from scrm_core.arrays import FloatArray
from scrm_core.schema.keywords import ID, NUMBER_SUFFIX, matches_keywords
from scrm_core.schema.meanings import Meaning, SemanticType, get_semantic_types
from scrm_core.tables.table import ColumnRule

_LABEL_TYPES = frozenset(get_semantic_types("category"))


@dataclass(frozen=True, eq=False)
class TableSchema:
    """A table's column meanings and rules, with its row name and risk horizon.

    Every look-up returns columns in one order: that of `meanings`, except that a label column
    whose header denotes a code ("Supplier ID") follows the others ("Supplier name"). The header
    of a quantity or a date never affects its order, since the features of stored models are in
    that order.

    Attributes:
        meanings: The meaning by column name.
        rules: The parsing rule by column name; only `get_currency` and row filters need it.
        row_name: What one row represents, such as "item".
        horizon_days: The prediction horizon of a risk; 0 if the table has none.
    """

    meanings: Mapping[str, Meaning]
    rules: Mapping[str, ColumnRule] = field(default_factory=dict)
    row_name: str = "row"
    horizon_days: int = 0

    def find_columns(
        self, *semantic_types: SemanticType, among: Container[str] | None = None
    ) -> list[str]:
        """Find the columns that have any of `semantic_types`.

        Args:
            *semantic_types: The types to match. Their order does not affect the result.
            among: If given, only these columns match; typically a frame that may lack some.

        Returns:
            The column names, in the order that the class docstring defines.
        """
        names = [
            name
            for name, meaning in self.meanings.items()
            if meaning.sense in semantic_types and (among is None or name in among)
        ]
        return sorted(names, key=self._is_code_column)

    def find_column(
        self, semantic_type: SemanticType, *, among: Container[str] | None = None
    ) -> str | None:
        """Return the first result of `find_columns`, or None if there is none."""
        return next(iter(self.find_columns(semantic_type, among=among)), None)

    def get_amounts(self, frame: pd.DataFrame, semantic_type: SemanticType) -> FloatArray | None:
        """Return the column of `frame` with `semantic_type`, clipped at 0; None if absent."""
        name = self.find_column(semantic_type, among=frame)
        return None if name is None else get_nonnegative_values(frame, name)

    def get_currency(self, column: str | None) -> str:
        """Return the currency symbol or code of `column`; empty if it has none."""
        return self.rules[column].unit if column and column in self.rules else ""

    def _is_code_column(self, name: str) -> bool:
        return self.meanings[name].sense in _LABEL_TYPES and (
            matches_keywords(name, ID) or matches_keywords(name, NUMBER_SUFFIX)
        )


def get_nonnegative_values(frame: pd.DataFrame, column: str) -> FloatArray:
    """Return `column` of `frame` clipped at 0, since a return or a credit has no exposure."""
    return frame[column].clip(lower=0).to_numpy(float)
