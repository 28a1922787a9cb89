"""The ranked list that is displayed and exported, built from a model or from stock arithmetic."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import date
from functools import partial

import numpy as np
import pandas as pd

from scrm_core.arrays import FloatArray, IntArray
from scrm_core.decisions.annotations import Annotation
from scrm_core.decisions.exposure import Exposure, ValueUnit
from scrm_core.decisions.recommendations import get_cost_unit, recommend
from scrm_core.decisions.refills import add_refills
from scrm_core.decisions.row_keys import RowKeys
from scrm_core.decisions.worklist import Worklist
from scrm_core.erp.stock import StockPosition
from scrm_core.explanations.reason_codes import format_top_reasons
from scrm_core.formatting import format_count
from scrm_core.runs.notices import get_notices
from scrm_core.schema.meanings import SemanticType

FACETS: tuple[SemanticType, ...] = ("supplier", "site", "category", "region", "shipping mode")
ABC_COLUMN = "ABC class"
MAX_EXPLAINED_ROWS = 2000
"""Reason codes take a few milliseconds per row, so an export limits them to its first rows."""


@dataclass(frozen=True, eq=False)
class ActionList:
    """A ranked table whose actions and reasons are computed on demand.

    Attributes:
        table: Display columns in rank order, indexed by row index (the position in
            `row_keys.frame`).
        row_keys: The ids, names and keys of the rows.
        value_unit: The unit of the amounts at risk.
        cost_unit: The unit of action costs.
        compute_actions: Maps row indices and quantity overrides (NaN for none) to an actions frame.
        describe_reasons: Maps row indices to one explanation each.
        notices: Warnings that accompany every display and export of the list.
        keys: Annotation keys, aligned with `table`; NaN for a row without an id.
    """

    table: pd.DataFrame
    row_keys: RowKeys
    value_unit: ValueUnit
    cost_unit: ValueUnit
    compute_actions: Callable[[IntArray, FloatArray], pd.DataFrame]
    describe_reasons: Callable[[IntArray], list[str]]
    notices: tuple[str, ...]
    keys: pd.Series

    @property
    def facets(self) -> list[str]:
        """The categorical columns of `table` that can be used to filter and group."""
        return [
            name
            for name in (*map(str.capitalize, FACETS), ABC_COLUMN, "XYZ class")
            if name in self.table
        ]

    def flag_new_rows(self, previous: ActionList) -> ActionList:
        """Return a copy whose `New` column flags high-band rows that were not high in `previous`.

        The list is returned unchanged unless both lists have ids.
        """
        if not (self.row_keys.has_ids and previous.row_keys.has_ids):
            return self
        previous_high_keys = previous.keys[previous.table["Band"] == "high"].dropna()
        is_new = (
            (self.table["Band"] == "high") & self.keys.notna() & ~self.keys.isin(previous_high_keys)
        )
        return replace(self, table=self.table.assign(New=is_new))

    def with_annotations(
        self, annotations: Mapping[str, Annotation], today: date, file_id: str
    ) -> ActionList:
        """Return a copy with the columns `Status`, `ParseWarning` and `Own quantity`.

        Args:
            annotations: The latest annotation by key.
            today: The day on which the statuses are evaluated.
            file_id: Identifies the source file. A row without an id is keyed by this and its row
                index, so its annotation applies to that file only.
        """
        keys = self.keys
        if keys.hasnans:
            keys = keys.fillna(f"{file_id}\n" + keys.index.to_series().astype("str"))
        annotated_keys = keys[keys.isin(list(annotations))] if annotations else keys.iloc[:0]
        row_annotations = [annotations[key] for key in annotated_keys]
        is_annotated = (
            self.table.index.isin(annotated_keys.index)
            if row_annotations
            else np.zeros(len(keys), dtype=bool)
        )

        def build_categorical(default: str, overrides: list[str]) -> pd.Categorical[str]:
            """Build the column from codes, since allocating millions of equal strings is slow."""
            label_codes, labels = pd.factorize(np.array([default, *overrides], dtype=object))
            codes = np.zeros(len(keys), np.int32)
            codes[is_annotated] = label_codes[1:]
            return pd.Categorical.from_codes(codes, pd.Index(labels))

        quantities = np.full(len(keys), np.nan)
        quantities[is_annotated] = np.array(
            [annotation.quantity for annotation in row_annotations], dtype=float
        )
        table = self.table.assign(
            Status=build_categorical(
                "To do", [annotation.get_status(today) for annotation in row_annotations]
            ),
            Note=build_categorical("", [annotation.note for annotation in row_annotations]),
            **{"Own quantity": quantities},
        )
        return replace(self, table=table, keys=keys)

    def filter_rows(self, filters: Mapping[str, Sequence[object]], search: str = "") -> IntArray:
        """Return the indices, in rank order, of the rows that match `filters` and `search`.

        Args:
            filters: The allowed labels by column of `table`; an empty sequence allows all.
            search: Text for `RowKeys.match_text`; ignored if blank.
        """
        is_selected = np.ones(len(self.table), dtype=bool)
        for column, allowed_labels in filters.items():
            if len(allowed_labels):
                is_selected &= self.table[column].isin(allowed_labels).to_numpy()
        if search.strip():
            is_selected &= self.row_keys.match_text(search)[self.table.index]
        return self.table.index[is_selected].to_numpy()

    def get_detailed_rows(self, row_indices: IntArray) -> pd.DataFrame:
        """Return the rows at `row_indices` with their reason and action columns.

        Only the first `MAX_EXPLAINED_ROWS` rows outside the low band get a reason.
        """
        table = self.table.loc[row_indices]
        table = table.astype(dict.fromkeys(table.columns.intersection(["Status", "Note"]), "str"))
        quantity_overrides = table.get("Own quantity", pd.Series(np.nan, table.index)).to_numpy(
            float
        )
        actions = self.compute_actions(row_indices, quantity_overrides)
        explained_indices = row_indices[(table["Band"] != "low").to_numpy()][:MAX_EXPLAINED_ROWS]
        added_columns = {
            "Why": pd.Series(
                self.describe_reasons(explained_indices), explained_indices, dtype="str"
            ),
            "Action": actions["action"],
            "Quantity": actions["quantity"],
            "By": actions["by"],
        }
        if "refill" in actions:
            added_columns["Refill"] = actions["refill"]
        if "Days of cover" not in table:
            del added_columns["Quantity"]
        if self.cost_unit.is_money:
            added_columns["Cost"] = actions["cost"]
        if "Risk" in table:
            added_columns["Risk after"] = actions["new_risk"]
        detailed_table = table.drop(columns="Own quantity", errors="ignore").assign(**added_columns)
        trailing_columns = [
            name for name in ("Status", "Note", *self.facets) if name in detailed_table
        ]
        return detailed_table[[*detailed_table.columns.drop(trailing_columns), *trailing_columns]]


def build_action_list(worklist: Worklist) -> ActionList:
    """Build the action list of `worklist`, in rank order."""
    score_columns = {"Risk": worklist.risk, "Band": worklist.bands}
    table = build_base_table(
        worklist.row_keys, worklist.exposure, worklist.stock, score_columns, worklist.at_risk
    )
    return ActionList(
        table.iloc[worklist.ranked],
        worklist.row_keys,
        worklist.exposure.value_unit,
        get_cost_unit(worklist),
        lambda row_indices, quantity_overrides: add_refills(
            worklist, recommend(worklist, row_indices, quantity_overrides)
        ),
        partial(describe_reasons, worklist),
        tuple(get_notices(worklist.run)),
        worklist.row_keys.keys.reset_index(drop=True).iloc[worklist.ranked],
    )


def describe_reasons(worklist: Worklist, row_indices: IntArray) -> list[str]:
    """Explain the risk of each row at `row_indices`: its days overdue, or its top reason codes."""
    frame, is_overdue = worklist.frame.iloc[row_indices], worklist.is_overdue[row_indices]
    reasons = np.empty(len(frame), dtype=object)
    if rule := worklist.overdue_rule:
        reasons[is_overdue] = [
            f"Overdue by {format_count(int(days), 'day')} on {rule.as_of}, so certain to be late"
            for days in rule.count_days_overdue(frame[is_overdue])
        ]
    if not is_overdue.all():
        reasons[~is_overdue] = format_top_reasons(
            worklist.explainer,
            worklist.trained_model.global_importance,
            frame[~is_overdue],
            worklist.class_index,
        )
    return list(reasons)


def build_base_table(
    row_keys: RowKeys,
    exposure: Exposure,
    stock: StockPosition | None,
    score_columns: Mapping[str, object],
    at_risk: FloatArray,
) -> pd.DataFrame:
    """Build the columns that all action lists share, in source row order.

    Args:
        row_keys: Supplies the rows, their schema, ids and names.
        exposure: Supplies the value unit and the ABC classes.
        stock: If given, adds the days of cover and the shortfall.
        score_columns: Columns to insert after the id and name, such as `Risk` and `Band`.
        at_risk: The expected loss per row; omitted if the value unit only counts rows.
    """
    frame, schema = row_keys.frame, row_keys.schema
    columns: dict[str, object] = {"Id": row_keys.ids.array}
    if row_keys.names is not None:
        columns["Name"] = row_keys.names.array
    columns |= score_columns
    if exposure.value_unit.unit_name != schema.row_name:
        columns[exposure.value_unit.at_risk_title] = at_risk
    if stock:
        columns["Days of cover"] = np.where(
            np.isinf(cover_days := stock.days_of_cover), np.nan, cover_days
        )
        columns["Shortfall"] = np.ceil(stock.compute_shortfall(schema.horizon_days).round(6))
    for semantic_type in FACETS:
        if name := schema.find_column(frame, semantic_type):
            columns[semantic_type.capitalize()] = frame[name].astype("category").array
    if (abc_classes := exposure.compute_abc_classes()) is not None:
        columns[ABC_COLUMN] = abc_classes
    return pd.DataFrame(columns)
