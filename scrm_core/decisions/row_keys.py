"""Display names for rows, and keys that identify the same item across files."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from scrm_core.arrays import BoolArray
from scrm_core.decisions.exposure import TableSchema


@dataclass(frozen=True, eq=False)
class RowKeys:
    """The ids, names and keys of a set of rows.

    Attributes:
        frame: The rows, indexed by their position in the source table.
        schema: Identifies the name and site columns.
        id_column: The name of the id column, which `frame` may lack.
    """

    frame: pd.DataFrame
    schema: TableSchema
    id_column: str | None

    @property
    def has_ids(self) -> bool:
        """Whether `frame` has the id column."""
        return self.id_column in self.frame.columns

    @cached_property
    def ids(self) -> pd.Series:
        """Each row's id as text, or "row N" (1-based) if it has none."""
        if self.has_ids and not self._raw_ids.hasnans:
            return self._raw_ids
        return self._raw_ids.fillna("row " + (self.frame.index.to_series() + 1).astype("str"))

    @cached_property
    def names(self) -> pd.Series | None:
        """Each row's item name; None if there is no non-empty name column besides the id."""
        column = self.schema.find_column(self.frame, "item name")
        if column is None or column == self.id_column or self.frame[column].isna().all():
            return None
        return self.frame[column].astype("str").fillna("")

    @cached_property
    def keys(self) -> pd.Series:
        """Each row's id, plus its site for stock, in lower case without spaces; NaN if no id."""
        keys = self._raw_ids
        if self.schema.row_name == "item" and (
            site_column := self.schema.find_column(self.frame, "site")
        ):
            keys = keys + "\t" + self.frame[site_column].astype("str").fillna("")
        return keys.str.lower().str.replace(" ", "")

    def format_title(self, row_index: int) -> str:
        """Format the id and the name of the row at `row_index`."""
        name = "" if self.names is None else self.names.iloc[row_index]
        row_id = self.ids.iloc[row_index]
        # Prefix a numeric id with its column name, so that it is recognizable as an id.
        return f"{self.id_column if row_id.isdigit() else ''} {row_id} {name}".strip()

    def match_text(self, text: str) -> BoolArray:
        """Return a mask of the rows whose id equals `text`, ignoring case.

        If there is none, match the rows whose id or name contains `text`.
        """
        query, ids = text.strip().lower(), self.ids.str.lower()
        is_match = ids == query
        if not is_match.any():
            is_match = ids.str.contains(query, regex=False)
            if self.names is not None:
                is_match |= self.names.str.lower().str.contains(query, regex=False)
        return is_match.to_numpy()

    @cached_property
    def _raw_ids(self) -> pd.Series:
        if not self.has_ids:
            return pd.Series(np.nan, self.frame.index, dtype="str")
        ids = self.frame[str(self.id_column)]
        if ids.dtype.kind == "f":
            ids = ids.map("{:.15g}".format, na_action="ignore")
        return ids.astype("str")
